// Package control is the slow path between Durans's processes: who gets which worker, and what happened.
// Device commands never pass through it.
//
// Each conversation has one type for each direction, and a message sets exactly one of that type's pointers:
//
//	between                        types                 carried by
//	any process and a coordinator  Opening               the coordinator's Unix socket (opening.go)
//	a client and its coordinator   FromClient, ToClient  the same connection, from Hello on (client.go)
//	a coordinator and a node       ToNode, FromNode      calls, or package remote across a network (node.go)
//	a node and its worker          ToWorker, FromWorker  the socket at WorkerFD (worker.go)
//
// The coordinator is the private server inside `durans run`. A node runs the workers of one machine,
// inside either `durans run` or `durans serve`.
package control

// Version changes whenever two builds could misunderstand each other: in these messages, a link, a command or a payload.
//
// For one build to refuse another in words, some JSON names must never change: those of the ticket, of Hello and
// Ready with their Version, of Welcome with its Refusal, and of List, Query and Status.
const Version = 9
