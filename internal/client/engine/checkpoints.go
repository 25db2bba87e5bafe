package engine

import (
	"slices"
	"time"

	"durans/internal/client/checkpoint"
	"durans/internal/protocol/settings"
)

// draft is a checkpoint in progress.
//
// It reads dirty memory with ordinary commands, sent right after the cut. The workers order those reads after earlier writes
// and before later ones, as they order all commands, so the copy is that of one moment though the program never stops.
//
// As a rule a checkpoint covers every slot, and empties the journal. A slot that is draining is saved with just its group, which
// is all that its replay needs. So is a slot that has results withheld while another cannot take part, as for want of a server.
type draft struct {
	number       uint64 // from 1, counting the checkpoints that a fault cut short
	slots        []*slot
	cut          uint64 // the last entry that the checkpoint covers
	forMigration bool
	forDelivery  bool // a result was waiting for a checkpoint when this one began
	overlapped   bool // some memory is copied on the device, and read while the program goes on

	// intervals are those that the checkpoint ends, if a result waits for it. toTry is the one that is to be tried after the commit, if any.
	intervals []*journalInterval
	toTry     *journalInterval

	pieces, piecesLeft                 int
	dirtyBytes, readBytes, storedBytes uint64
	hashing                            hashing

	// start is when the checkpoint's own work began, as apart from its wait for the program's commands before the cut.
	start    time.Duration
	started  bool
	planning time.Duration
	delay    stopwatch // the time for which the checkpoint has held up the program

	// Once all pieces have been read, each slot with a worker is asked whether its devices are healthy.
	checking         bool
	unasked, unheard []*slot
}

// These four methods accept a nil draft, which stands for no checkpoint.

func (k *draft) covers(s *slot) bool { return k != nil && slices.Contains(k.slots, s) }

func (k *draft) wantsHealthCheck(s *slot) bool { return k != nil && slices.Contains(k.unasked, s) }

func (k *draft) awaitsHealth(s *slot) bool { return k != nil && slices.Contains(k.unheard, s) }

// holdsForTrial reports whether a slot must be sent nothing from after the cut.
func (k *draft) holdsForTrial(s *slot) bool {
	return k != nil && k.toTry != nil && k.toTry.domain.queue.slot == s
}

func (k *draft) noteStarted(env Environment) {
	if !k.started {
		k.started, k.start = true, env.Now()
	}
}

// checkpoints knows which checkpoint is in progress, and when the next is due. Any component can abort one; only the checkpointer begins or commits one.
type checkpoints struct {
	*common
	policy     checkpoint.Policy
	inProgress *draft
	count      uint64 // how many checkpoints have begun

	// These describe the last checkpoint of all slots, and what has happened since.
	wholeCommits    uint64
	committedAt     time.Duration
	work            stopwatch     // see checkpoint.Risk
	replayTime      time.Duration // of the latest recovery
	precautionBytes uint64        // the outputs saved as a precaution since any checkpoint
}

func newCheckpoints(c *common) *checkpoints {
	return &checkpoints{common: c, policy: checkpoint.NewPolicy(c.settings)}
}

// current returns the checkpoint in progress, or nil.
func (c *checkpoints) current() *draft { return c.inProgress }

// begun is how many checkpoints have begun.
func (c *checkpoints) begun() uint64 { return c.count }

// epoch changes whenever a checkpoint of all slots is committed.
func (c *checkpoints) epoch() uint64 { return c.wholeCommits }

// costs predicts what checkpoints take.
func (c *checkpoints) costs() *checkpoint.Policy { return &c.policy }

func (c *checkpoints) age() time.Duration { return c.since(c.committedAt) }

func (c *checkpoints) workAtRisk() time.Duration { return c.work.read(c.env) }

// noteBusy and noteIdle follow a worker that gets its first command in flight, and that finishes its last.
func (c *checkpoints) noteBusy() { c.work.start(c.env) }
func (c *checkpoints) noteIdle() { c.work.stop(c.env) }

// forgetWork follows the trial of an interval, whose commands no replay runs.
func (c *checkpoints) forgetWork() { c.work.reset(c.env) }

func (c *checkpoints) noteReplay(took time.Duration) { c.replayTime = took }

func (c *checkpoints) notePrecaution(bytes uint64) { c.precautionBytes += bytes }

// journalBytes is the size of the journal without its first precautions, which should not make a short program take a checkpoint.
func (c *checkpoints) journalBytes() uint64 {
	const uncounted = 32 << 20
	bytes := c.journal.Bytes()
	if bytes == 0 {
		return 0
	}
	return bytes - min(c.precautionBytes, uncounted, bytes-1) // some precautions may have been pruned
}

// due reports whether a checkpoint should begin. withheld says that a result waits for one.
func (c *checkpoints) due(withheld bool) bool {
	usage := c.store.Total()
	r := checkpoint.Risk{Replay: c.replayTime, JournalBytes: c.journalBytes(), DirtyBytes: usage.Dirty, HashedBytes: usage.Hashed, Withheld: withheld}
	switch c.settings.Checkpoint.Mode { // each mode pays for one look at the clock, at most
	case settings.Periodic:
		r.Age = c.age()
	case settings.Auto:
		r.Work = c.workAtRisk()
	}
	return c.policy.Due(r)
}

// overdue reports whether the program should wait for the checkpoint in progress.
func (c *checkpoints) overdue() bool {
	k := c.inProgress
	return k != nil && c.policy.Overdue(checkpoint.Risk{JournalBytes: c.journalBytes(), DirtyBytes: k.dirtyBytes, HashedBytes: k.hashing.bytes})
}

// noteBegun makes k the checkpoint in progress.
func (c *checkpoints) noteBegun(k *draft) {
	c.count++
	k.number = c.count
	c.inProgress = k
	c.active = true
	for _, s := range k.slots {
		s.migration.noteCheckpointBegun(k)
	}
}

// noteCommitted follows the commit of the checkpoint in progress, whose own work took cost.
func (c *checkpoints) noteCommitted(cost time.Duration) {
	k := c.inProgress
	c.inProgress = nil
	c.needsDispatch = true
	c.precautionBytes = 0
	if k.hashing.bytes == 0 {
		c.policy.Learn(k.dirtyBytes, cost)
	} else { // dirtyBytes was only a guess
		c.policy.Learn(k.readBytes, cost)
		c.policy.LearnHash(k.hashing.bytes, k.hashing.took)
	}
	for _, s := range k.slots {
		s.migration.noteCheckpointCommitted()
	}
	if len(k.slots) == len(c.slots) {
		c.wholeCommits++
		c.committedAt = c.env.Now()
		c.replayTime = 0
		c.work.reset(c.env)
	}
}

// abort drops the checkpoint in progress, if any, and leaves the last one in force. Pieces from two workers are
// never mixed: a kernel that does not repeat would have left them in states that never existed together.
func (c *checkpoints) abort() {
	k := c.inProgress
	if k == nil {
		return
	}
	c.store.Abort()
	c.inProgress = nil
	c.needsDispatch = true
	for _, s := range k.slots {
		s.migration.noteCheckpointAborted()
	}
}
