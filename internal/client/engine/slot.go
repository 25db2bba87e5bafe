package engine

import (
	"fmt"

	"durans/internal/base/fifo"
	"durans/internal/client/coherence"
	"durans/internal/client/retry"
	"durans/internal/protocol/command"
	"durans/internal/protocol/control"
)

// slot is the client's place for one worker. A run has a slot for each server that its work began on,
// and the slot's worker may later be on any other server.
type slot struct {
	number int
	phase  phase // changed only by become
	// badTransition describes the first change of phase that canBecome does not allow. VerifyState reports it.
	badTransition string

	incarnation uint32            // the number of the present worker
	requested   uint32            // the newest number asked for, which may be a migration target's
	devices     []string          // the devices that the program uses here
	libraries   []control.Library // those that the program uses here
	elsewhere   bool              // the next worker should come from another server
	// room is the memory of the smallest device, or zero if checkpoints are to make no copies on the device.
	room uint64

	newestSent uint64                   // the newest entry ever sent to a worker of this slot
	savedCut   uint64                   // the checkpoint covers the entries up to this one, so they are never sent again
	newestPair [command.MaxSlots]uint64 // by the other slot's number: the Receive of the newest direct transfer with it
	toldApart  coherence.SlotSet        // the slots that the user has been told this one cannot reach

	retries      retry.Machine
	outage       outage
	substitution substitution // which saved outputs the next replay uses
	busyRefusals int          // new contexts that were refused before the first launch
	migration    *migration   // nil unless the worker's server is draining
	unsaved      unsavedLaunches
	timestamps   timestamps
	pace         pace
	longRun      longRun

	worker
}

// worker is all that is forgotten when a slot's worker is lost.
type worker struct {
	endpoint
	failure *failure // found while sending or receiving; the next Advance replaces the worker
	// drill describes the drill that is ending the worker. Nothing more is sent to such a worker or taken from it.
	drill       string
	corruptions corruptions
	peers       peers

	cursor uint64 // the next journal entry to send
	replay replay
	steps  checkpointSteps

	printing bool    // a command in flight has the Prints flag
	alone    bool    // the newest command was sent with nothing else in flight, to find the cause of a crash
	trial    *budget // pays for the launch in flight that has the Trial flag
	// withheld has the results that cannot be delivered until something has been saved, or a replay has ended.
	withheld waitingResults

	watches    fifo.Queue[command.Point] // Watch commands that are yet to be sent
	watchAfter uint64                    // if not zero, all queues are to be watched once the cursor has passed this entry
	unwatched  bool                      // commands have been sent since all queues were last watched

	stall stall
}

// phase is where a slot is in getting and using a worker.
type phase uint8

const (
	absent    phase = iota // no worker, and nothing for one to do
	pausing                // no worker, and another try when outage.delay has passed
	starting               // the coordinator has been asked for a worker
	replaying              // the worker is being brought to the state that the program has seen
	running                // the worker runs new commands
	gone                   // the coordinator has ended, so there will be no more workers
)

func (p phase) String() string {
	return [...]string{"absent", "pausing", "starting", "replaying", "running", "gone"}[p]
}

// canBecome reports whether a slot may go from one phase to another. A worker can be lost in any phase.
func (p phase) canBecome(next phase) bool {
	switch {
	case p == gone:
		return next == gone
	case next == replaying:
		return p == starting
	case next == running:
		return p == replaying
	case next == pausing:
		return p != absent
	}
	return true
}

// become is the one place where a slot's phase changes. A slot has a link only while it is replaying or running.
func (s *slot) become(next phase) {
	hasWorker := next == replaying || next == running
	if s.badTransition == "" && (!s.phase.canBecome(next) || hasWorker != (s.link != nil)) {
		s.badTransition = fmt.Sprintf("slot %d went from %v to %v (with a link: %v)", s.number, s.phase, next, s.link != nil)
	}
	s.phase = next
	switch next {
	case absent:
		s.outage = outage{}
	case running:
		s.restorer = restorer{}
		s.substitution = ofSuspects
	case gone:
		s.migration = nil
	}
}

// takeOver gives a slot a new worker, which is to be sent the journal from the checkpoint on.
func (s *slot) takeOver(c connection) {
	s.connection = c
	s.cursor = s.savedCut + 1
	s.timestamps.restart()
}

// healthy reports whether the slot's worker runs new commands, and is not about to be replaced.
func (s *slot) healthy() bool { return s.phase == running && s.drill == "" && s.failure == nil }

// mustRunAlone reports whether a command must be alone on the worker, so that a crash shows which command caused it.
func (s *slot) mustRunAlone(e *entry) bool {
	if inJournal(e.Seq) {
		return s.retries.MustRunAlone(e.Seq)
	}
	return s.retries.MustRunAlone(max(s.cursor-1, 1))
}

// nextEntry returns the next command of a slot's restore or of the journal, or nil. New work waits until a replay has been checked.
func (c *common) nextEntry(s *slot) *entry {
	if s.restorer.hasMore() {
		if e := s.restorer.next(c.store); e != nil {
			return e
		}
	}
	for s.cursor = max(s.cursor, c.journal.First()); s.phase == running || s.cursor <= s.replay.end; s.cursor++ {
		if s.leavesToTarget(s.cursor) {
			break
		}
		e := c.journal.At(s.cursor)
		if err := c.journal.Damage(); err != nil {
			s.fail(failure{cause: because(err.Error()), final: true})
			return nil
		}
		if e == nil || e.Tag.slot == s && wanted(e) && !s.replay.substitution.omits(e) {
			return e
		}
	}
	return nil
}

// firstUnfinished is the number of the first entry that a slot's worker has yet to finish, or a number after all entries.
func (c *common) firstUnfinished(s *slot) uint64 {
	c.nextEntry(s) // moves the cursor past the entries of other slots
	return min(s.cursor, s.inFlight.firstOfJournal())
}

// watch makes the worker report an entry's end at once, and not at its convenience.
func watch(e *entry) {
	if e.Flags&command.Notify != 0 {
		return
	}
	e.Flags |= command.Notify
	if s := e.Tag.slot; s.link != nil && e.Seq < s.cursor {
		s.watches.Push(command.Point{Queue: e.Queue, Seq: e.Seq})
	}
}
