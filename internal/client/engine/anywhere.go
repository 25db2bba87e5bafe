package engine

import (
	"durans/internal/client/checkpoint"
	"durans/internal/protocol/command"
)

// A launch with the Anywhere flag lists no ranges, so what works by ranges in other domains works by the whole domain here:
//
//   - The domain has one queue, whose order is the order of all its commands. Its Changes and Destroys name that queue.
//   - The launch makes all memory possibly dirty, and a checkpoint hashes it to find what has changed (hashing.go).
//   - A suspect launch can have fed every later result of the domain, and only a checkpoint saves it (savingpolicy.go).
//   - The commands between two checkpoints can be tried as a whole (intervaltrial.go).
//   - The journal never prunes the launch, or the writes before it.

// anywhere is the state of a domain whose kernels follow pointers. It is zero in any other domain.
type anywhere struct {
	queue *Queue // the domain's only queue
	space checkpoint.Space
	// unproven is the newest launch of a kernel that is not suspect, but has not been seen to repeat either.
	unproven uint64
	kernels  int // how many different kernels have been launched
	history  intervalHistory
}

// queueID is the queue whose commands may use any of the domain's objects, or zero.
func (a *anywhere) queueID() command.ID {
	if a.queue == nil {
		return 0
	}
	return a.queue.id
}

// Queue returns the queue of an Anywhere domain, or nil.
func (d *Domain) Queue() *Queue { return d.queue }

// makeReachable turns the Create of an allocation into one that the domain's launches can reach.
func (a *anywhere) makeReachable(create *command.Command, preset bool) {
	if a.queue == nil {
		panic("durans: an Anywhere domain needs its queue before any allocation")
	}
	create.Queue = a.queue.id
	create.Flags |= command.Reachable
	if preset {
		create.Flags |= command.Preset
	}
}

// touchAll follows the dispatch of a command with the Anywhere flag.
func (a *anywhere) touchAll() {
	if a.queue == nil {
		panic("durans: only an Anywhere domain may have a command with the Anywhere flag")
	}
	a.space.TouchAll()
}

// writtenBytes is how many bytes the op may write, at most.
func (op *Op) writtenBytes() uint64 {
	if op.Flags&command.Anywhere != 0 {
		return op.queue.domain.space.Live()
	}
	return command.Written(op.Access)
}
