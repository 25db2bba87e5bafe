package sim

import (
	"maps"
	"slices"
	"time"

	"durans/internal/protocol/command"
	"durans/internal/protocol/control"
)

// FaultKind is one way in which the world goes wrong.
type FaultKind uint8

// The kinds of fault.
const (
	Kill          FaultKind = iota // a worker is killed
	Crash                          // a worker crashes, or its device reports an error
	Hang                           // a worker falls silent
	Stall                          // a worker's driver hangs, and its heartbeats go on
	MemoryError                    // a cell changes, and a check or a late alarm finds that
	Disconnect                     // the connection to a worker breaks, and another can be made at once
	Partition                      // a server is out of reach for a while, which may be longer than the timeout
	PeersApart                     // the workers cannot reach each other for a while
	ServerLoss                     // a server ends, and comes back later
	Shortage                       // the next worker's device has no memory left
	Drain                          // a server asks its clients to leave, and may then end
	DeviceDrain                    // a device is to be left for another on the same server
	DiskFull                       // the spill file takes no more for a while
	DiskDamage                     // a byte of the spill file changes
	AddressTaken                   // the next worker, or the next several, cannot put a slab at its address
	VariableMoved                  // the next worker, or the next several, cannot run a kernel that follows pointers
	FaultKinds
)

var faultNames = []string{
	"kill", "crash", "hang", "stall", "memory-error", "disconnect", "partition", "peers-apart",
	"server-loss", "shortage", "drain", "device-drain", "disk-full", "disk-damage", "address-taken", "variable-moved",
}

func (k FaultKind) String() string { return faultNames[k] }

// Activity is what the engine is doing when a fault strikes. If it is doing several things, the last in this list counts.
type Activity uint8

// The activities.
const (
	Running Activity = iota
	Checkpointing
	Migrating
	Recovering
	Activities
)

func (a Activity) String() string {
	return [...]string{"running", "checkpoint", "migration", "recovery"}[a]
}

// maxStalls is how many stalls fit in the recovery timeout, wherever they fall.
const maxStalls = 2

// faults injects them. Each one heals in a bounded time, and there are at most plan.faults of them.
type faults struct {
	*world
	injected [FaultKinds]int
	total    int
	healedAt time.Duration // when the last fault so far ends

	peersApart bool
	// So many of the next workers have a Shortage, an AddressTaken and a VariableMoved.
	shortages, misplacements, moves int
	// trap, if it is set, is called before each command that a worker takes. Scenarios use it to strike at a chosen point.
	trap func(*worker, *task)
}

func (f *faults) activity() (a Activity) {
	if f.engine.Checkpointing() || f.engine.TryingInterval() {
		a = Checkpointing
	}
	for number := range f.plan.slots {
		switch s := f.engine.Slot(number); {
		case s.Phase != "running" && s.Phase != "absent":
			a = Recovering
		case s.Migrating:
			a = max(a, Migrating)
		}
	}
	return a
}

// maybeInject follows every step.
func (f *faults) maybeInject() {
	if f.total >= f.plan.faults || f.process.running == 0 || !f.oneIn(f.plan.faultOdds) {
		return
	}
	if workers := f.coordinator.workers(); len(workers) > 0 {
		f.inject(pick(f.random, f.plan.kinds...), pick(f.random, workers...), f.duration())
	}
}

// duration is how long a fault lasts: from a small part of the heartbeat timeout to twice that timeout.
func (f *faults) duration() time.Duration {
	return 2 * f.plan.settings.HeartbeatTimeout >> f.random.IntN(12)
}

// inject causes a fault at a worker or its server, if the fault could have any effect there.
func (f *faults) inject(kind FaultKind, w *worker, duration time.Duration) {
	if !f.applies(kind, w) {
		return
	}
	f.log("FAULT", "%v at %v", kind, w)
	f.injected[kind]++
	f.total++
	f.counts.Faults[kind][f.activity()]++
	f.healedAt = max(f.healedAt, f.now+2*duration)
	if kind <= MemoryError {
		w.disturbed = true
		f.strikeWorker(kind, w, duration)
	} else {
		f.strikeSurroundings(kind, w, duration)
	}
}

func (f *faults) applies(kind FaultKind, w *worker) bool {
	switch kind {
	case Crash, Hang:
		return w.state == working
	case Stall:
		return w.state == working && !w.willStall && f.injected[Stall] < maxStalls
	case MemoryError:
		return f.plan.health != unwatched && !w.corrupt && len(w.memory) > 0
	case Disconnect:
		return f.plan.remote && w.link.connected
	case Partition:
		return f.plan.remote && !w.server.cutOff
	case PeersApart:
		return f.plan.slots > 1 && !f.peersApart
	case ServerLoss, Drain:
		return f.plan.remote
	case DiskFull:
		return !f.disk.Full && f.blobs.Stats().Spilled > 0
	case AddressTaken, VariableMoved:
		return f.plan.anywhere > 0
	case DiskDamage:
		return len(f.disk.Bytes) > 0 && f.oneIn(4)
	}
	return true
}

func (f *faults) strikeWorker(kind FaultKind, w *worker, duration time.Duration) {
	switch kind {
	case Kill:
		f.coordinator.end(w, sigkill)
	case Crash:
		if f.oneIn(2) {
			w.fail(command.Broken, "fell off the bus")
		} else {
			f.coordinator.end(w, sigsegv)
		}
	case Hang:
		w.state = silent
	case Stall:
		w.willStall = true
	case MemoryError:
		ids := slices.Sorted(maps.Keys(w.memory))
		cells := w.memory[ids[f.random.IntN(len(ids))]].cells
		cells[f.random.IntN(len(cells))] = garbage
		w.corrupt = true
		f.after(duration, func() { f.coordinator.condemn(w, "memory error") })
	}
}

func (f *faults) strikeSurroundings(kind FaultKind, w *worker, duration time.Duration) {
	switch kind {
	case Disconnect:
		w.disturbed = true // the client notices at a tick, and several in a row can outlast the timeout
		w.link.connected = false
	case Partition:
		f.partition(w.server, duration)
	case PeersApart:
		f.separatePeers(duration)
	case ServerLoss:
		f.closeServer(w.server, duration)
		f.coordinator.loseServer(w.server)
	case Shortage:
		f.shortages++
	case AddressTaken:
		f.misplacements = max(f.misplacements, f.unfitWorkers())
	case VariableMoved:
		f.moves = max(f.moves, f.unfitWorkers())
	case Drain:
		f.drain(w.server, duration, f.oneIn(2))
	case DeviceDrain:
		leave := control.Leave{Incarnation: w.incarnation, Restart: true, Cause: control.Cause{Text: "a device is failing"}}
		f.coordinator.tell(w.slot, control.ToClient{Leave: &leave}, nil)
	case DiskFull:
		f.disk.Full = true
		f.after(duration, func() { f.disk.Full = false })
	case DiskDamage:
		f.disk.Bytes[f.random.IntN(len(f.disk.Bytes))] ^= 1
	}
}

func (f *faults) closeServer(s *server, duration time.Duration) {
	s.refusals++
	f.after(duration, func() { s.refusals-- })
}

// partition cuts a server off. Its connections do not come back by themselves, and after ServerTimeout its workers are given up.
func (f *faults) partition(s *server, duration time.Duration) {
	s.cutOff = true
	for _, w := range f.coordinator.workers() {
		if w.server == s {
			w.disturbed = true
			w.link.connected = w.link.connected && f.oneIn(2) // a connection that seems to work is the harder case
			w.link.stale = true
		}
	}
	if timeout := f.plan.settings.ServerTimeout(); duration > timeout {
		f.after(timeout, func() { f.coordinator.loseServer(s) })
	}
	f.after(duration, func() { s.cutOff = false })
}

func (f *faults) separatePeers(duration time.Duration) {
	f.peersApart = true
	f.after(duration, func() { f.peersApart = false })
	for _, w := range f.coordinator.workers() {
		for _, end := range w.peers.ends {
			if end == nil {
				continue
			}
			end.connection.cut = true
			if f.oneIn(2) { // otherwise the worker notices only when a message gets no receipt
				f.after(f.vary(f.plan.network), end.close)
			}
		}
	}
}

// drain asks the clients of a server to leave it. After a final drain the server ends, whether or not they have.
func (f *faults) drain(s *server, duration time.Duration, final bool) {
	f.closeServer(s, 2*duration)
	s.draining++
	for _, slot := range f.coordinator.slots {
		if w := slot.worker; w != nil && w.server == s {
			f.coordinator.tell(w.slot, control.ToClient{Leave: &control.Leave{Incarnation: w.incarnation, Final: final}}, nil)
		}
	}
	f.after(duration, func() {
		s.draining--
		if final {
			f.coordinator.loseServer(s)
		}
	})
}

// unfitWorkers is how many workers in a row a fault spoils: now and then more than the client will try.
func (f *faults) unfitWorkers() int {
	if f.oneIn(10) {
		return 10
	}
	return 1
}

// takeOne reports whether a new worker gets a fault that so many workers are still to get.
func takeOne(left *int) bool {
	if *left == 0 {
		return false
	}
	*left--
	return true
}
