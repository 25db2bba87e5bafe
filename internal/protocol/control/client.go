package control

import (
	"golang.org/x/sys/unix"

	"durans/internal/protocol/protection"
	"durans/internal/protocol/settings"
)

// FromClient is a message from a client to its coordinator. Exactly one field other than Slot is set.
type FromClient struct {
	// Slot says which of the client's workers the message is about.
	Slot int `json:"slot,omitempty"`

	// Ticket, which came in Listed, is the client's first message, and Hello its second. Neither is sent again.
	Ticket []byte `json:"ticket,omitempty"`
	Hello  *Hello `json:"hello,omitempty"`

	Start    *Start      `json:"start,omitempty"`
	Signal   *Signal     `json:"signal,omitempty"`
	Report   *Report     `json:"report,omitempty"`
	Progress *Progress   `json:"progress,omitempty"`
	Relink   *Relink     `json:"relink,omitempty"`
	Moved    *Moved      `json:"moved,omitempty"`
	Vacate   *Vacate     `json:"vacate,omitempty"`
	Uses     *LibraryUse `json:"uses,omitempty"`
}

// ToClient is a message from a coordinator to one of its clients. Exactly one field other than Slot is set.
type ToClient struct {
	// Slot says which of the client's workers the message is about.
	Slot int `json:"slot,omitempty"`

	Welcome *Welcome `json:"welcome,omitempty"`
	Started *Started `json:"started,omitempty"`
	Exited  *Exited  `json:"exited,omitempty"`
	Alarm   *Alarm   `json:"alarm,omitempty"`
	Linked  *Linked  `json:"linked,omitempty"`
	Leave   *Leave   `json:"leave,omitempty"`
}

// Hello asks to become a client. It carries the descriptor of the client's doorbell.
type Hello struct {
	Version int `json:"version"`
}

// Welcome answers Hello.
type Welcome struct {
	// Refusal says why the process cannot be a client, and the coordinator then hangs up.
	// No other field is sent with it, so that a library of any version can read it.
	Refusal  string            `json:"refusal,omitempty"`
	Settings settings.Settings `json:"settings,omitzero"`
	// Slots is how many workers the client may have: one for each server whose devices the client is shown.
	Slots int `json:"slots,omitempty"`
	// Places says where each device of the client's inventory is, in the inventory's order.
	Places []Place `json:"places,omitempty"`
	// MayBeRemote says that a worker may be on another machine, now or later.
	MayBeRemote bool `json:"may_be_remote,omitempty"`
	// Standbys is how many other servers could take the first slot's work.
	Standbys int `json:"standbys,omitempty"`
	// Plan, unless nil, chooses the launches to duplicate.
	Plan *protection.Plan `json:"plan,omitempty"`
}

// Place is the slot that a device belongs to, and the ID that the device has in that slot.
type Place struct {
	Slot   int    `json:"slot"`
	Device string `json:"device"`
}

// Start asks for a worker. The node kills the slot's last worker, and does not wait for it to exit.
type Start struct {
	// Incarnation numbers the slot's workers from 1. A message about a worker that the client has given up is stale.
	Incarnation uint32 `json:"incarnation"`
	// Beside asks for a migration target: a worker on another server, while the present worker goes on until Moved.
	Beside bool `json:"beside,omitempty"`
	// Elsewhere puts the present server last in the search, since its workers have been of no use.
	// A node that is sent such a Start only ends its worker, and refuses.
	Elsewhere bool `json:"elsewhere,omitempty"`
	// AnyModel lets a node use another model of device, if the settings allow that.
	// Without AnyModel, a node that has only another model refuses with OtherModel.
	AnyModel bool `json:"any_model,omitempty"`
	// Devices and Memory are what the worker will need: the IDs of the devices in use, and the bytes allocated.
	Devices []string `json:"devices,omitempty"`
	Memory  uint64   `json:"memory,omitempty"`
	// Libraries are those that the work has used, with their versions. Program says where a worker on the program's machine finds them.
	Libraries []Library    `json:"libraries,omitempty"`
	Program   ProgramFiles `json:"program,omitzero"`
	// UnverifiedAlarm is as in Started. The coordinator sets it, to pass on an alarm that another node raised.
	UnverifiedAlarm Cause `json:"unverified_alarm,omitzero"`
}

// Started answers Start, once. Unless it has an Error or a Link, it carries the descriptor of the worker's rings.
type Started struct {
	Incarnation uint32 `json:"incarnation"`
	PID         int    `json:"pid,omitempty"`
	Error       string `json:"error,omitempty"`
	// OtherModel, with an Error, says that the node would have accepted the Start with AnyModel.
	OtherModel bool `json:"other_model,omitempty"`
	// Server is the address by which the run knows the worker's server.
	Server string `json:"server,omitempty"`
	// Link is set for a worker across the network. Linked follows.
	Link *Link `json:"link,omitempty"`
	// KeepsChunks says that the worker takes abridged payloads, and Chunks lists what its server has kept for it. See package chunks.
	KeepsChunks bool   `json:"keeps_chunks,omitempty"`
	Chunks      []byte `json:"chunks,omitempty"`
	// UnverifiedAlarm is an alarm that may have come after the results that it concerns were delivered, and that
	// no replay has checked those results against. A replay that differs then proves a delivered result wrong.
	UnverifiedAlarm Cause `json:"unverified_alarm,omitzero"`
	// Watched says that hardware detectors are live, so a later worker may come with an UnverifiedAlarm.
	Watched bool `json:"watched,omitempty"`
}

// Exited says that a worker has ended. It never comes before that worker's Started.
type Exited struct {
	Incarnation uint32 `json:"incarnation"`
	// Signal is the signal that ended the worker, or zero if the worker exited with Status.
	Signal int `json:"signal,omitempty"`
	Status int `json:"status,omitempty"`
}

// SignalName is the name of Signal, such as "SIGKILL".
func (e *Exited) SignalName() string { return unix.SignalName(unix.Signal(e.Signal)) }

// Alarm says that a detector has condemned a worker, or that the worker's server is lost.
// It never comes before that worker's Started.
type Alarm struct {
	Incarnation uint32 `json:"incarnation"`
	Cause       Cause  `json:"cause"`
}

// Signal asks for a worker to be killed or stopped, or says that a drill has corrupted the worker's memory.
type Signal struct {
	Incarnation uint32             `json:"incarnation"`
	Kind        settings.FaultKind `json:"kind"`
	// Unwanted says that this is no drill: the client has dropped the worker, and wants no other.
	Unwanted bool `json:"unwanted,omitempty"`
}

// Linked carries a new socket to a remote worker's server. Nothing has been sent on the socket yet.
type Linked struct {
	Incarnation uint32 `json:"incarnation"`
}

// Relink asks for another Linked, since the last socket has broken or gone quiet.
type Relink struct {
	Incarnation uint32 `json:"incarnation"`
}

// Leave asks a client to take its work off a worker, because the worker's server or one of its devices is draining.
type Leave struct {
	Incarnation uint32 `json:"incarnation"`
	// Final says that the server will end soon, whether or not the work has anywhere to go.
	Final bool `json:"final,omitempty"`
	// Cause is zero if the whole server is draining. Otherwise its Device is the one that drains,
	// and its Text says why in words that follow the device's name, such as "needs a reset".
	Cause Cause `json:"cause,omitzero"`
	// Restart says that the same machine has another device, so the client should take a checkpoint and ask for a new worker.
	Restart bool `json:"restart,omitempty"`
}

// Moved ends a migration: the migration target has taken over or, with a Cause, the client has given the target up.
type Moved struct {
	Incarnation uint32 `json:"incarnation"`
	Cause       Cause  `json:"cause,omitzero"`
	// Seconds is how long no worker ran the program's commands, and Bytes is all that the target was sent.
	Seconds float64 `json:"seconds,omitempty"`
	Bytes   uint64  `json:"bytes,omitempty"`
}

// Vacate answers Leave for a slot that has no work.
type Vacate struct{}
