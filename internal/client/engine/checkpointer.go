package engine

import (
	"slices"
	"time"

	"durans/internal/protocol/command"
	"durans/internal/protocol/control"
	"durans/internal/protocol/settings"
)

// checkpointer takes checkpoints: it begins one, has its pieces read (steps.go), asks for a health check, and commits it.
type checkpointer struct {
	*common
	checkpoints    *checkpoints
	suspects       *suspects
	savingPolicy   *savingPolicy
	drills         *drills
	delivery       *delivery
	intervalPolicy *intervalPolicy
	intervalTrials *intervalTrials

	stepCount   uint64        // how many steps all checkpoints have had
	overlapTime time.Duration // the part of common.spent in which checkpoints did not delay the program
}

func (c *checkpointer) overlapped() time.Duration { return c.overlapTime }

// advance commits the checkpoint in progress if it is complete, and begins one if one is due.
func (c *checkpointer) advance() {
	if k := c.checkpoints.current(); k != nil && k.checking && len(k.unheard) == 0 {
		c.commit(k)
	}
	c.beginIfDue()
	k := c.checkpoints.current()
	if k == nil {
		return
	}
	reachedCut := !slices.ContainsFunc(k.slots, c.behindCut)
	if !k.checking && k.piecesLeft == 0 && reachedCut {
		k.noteStarted(c.env)
		k.checking = true
		k.unasked = slices.DeleteFunc(slices.Clone(k.slots), func(s *slot) bool { return s.link == nil })
		k.unheard = slices.Clone(k.unasked)
	}
	c.timeDelay(k, reachedCut)
}

func (c *checkpointer) beginIfDue() {
	draining := c.savableGroups(c.savesForMigration)
	if k := c.checkpoints.current(); draining != nil && k != nil && len(k.slots) > 1 && !k.forMigration {
		c.checkpoints.abort() // it may be waiting for a long kernel at another slot
	}
	switch {
	case c.checkpoints.current() != nil, c.intervalTrials.running():
	case draining != nil:
		c.begin(draining, true)
	case !c.checkpoints.due(slices.ContainsFunc(c.slots, c.suspects.awaitsCheckpoint)):
	case c.allSavable():
		c.begin(c.slots, false)
	default:
		if slots := c.savableGroups(c.savesForDelivery); slots != nil {
			c.begin(slots, false)
		}
	}
}

func (s *slot) savable() bool { return s.healthy() && !s.pausedForMigration() }

// savesForMigration reports whether a draining slot needs a checkpoint. A slot that has found nowhere to go
// needs one in order to leave its group, since its server would give it no new worker after a roll-back.
func (c *checkpointer) savesForMigration(s *slot) bool {
	m := s.migration
	return m != nil && s.savable() && (m.stage == wantingCheckpoint || m.delay > 0 && len(c.group(s)) > 1)
}

func (c *checkpointer) savesForDelivery(s *slot) bool {
	return c.suspects.awaitsCheckpoint(s) && s.savable()
}

// allSavable reports whether there is a worker to save from, and no worker is being replaced.
func (c *checkpointer) allSavable() (someWorker bool) {
	for _, s := range c.slots {
		if s.phase != running && s.phase != absent && s.phase != gone || s.drill != "" || s.pausedForMigration() {
			return false
		}
		someWorker = someWorker || s.phase == running
	}
	return someWorker
}

// savableGroups returns the slots that want a checkpoint, each with its group, where all of the group can take part.
func (c *checkpointer) savableGroups(wants func(*slot) bool) (slots []*slot) {
	for _, s := range c.slots {
		if !wants(s) || slices.Contains(slots, s) {
			continue
		}
		if group := c.group(s); !slices.ContainsFunc(group, func(s *slot) bool { return !s.savable() && s.phase != absent }) {
			slots = append(slots, group...)
		}
	}
	return slots
}

// begin starts a checkpoint of some slots, with its cut at the end of the journal.
func (c *checkpointer) begin(slots []*slot, forMigration bool) {
	start := c.env.Now()
	k := &draft{slots: slots, cut: c.journal.Next() - 1, forMigration: forMigration}
	k.forDelivery = slices.ContainsFunc(slots, c.suspects.awaitsCheckpoint)
	for _, s := range slots {
		k.dirtyBytes += c.store.AtSlot(s.number).Dirty
		s.watchAfter = k.cut
	}
	c.intervalPolicy.choose(k)
	wants := c.saver.Begin(func(id command.ID) bool { return k.covers(c.slots[id.Slot()]) })
	k.pieces, k.piecesLeft = len(wants), len(wants)
	c.checkpoints.noteBegun(k)
	c.planSteps(k, c.planHashes(k, wants))
	k.planning = c.since(start)
}

// behindCut reports whether a slot has yet to finish some entry that the checkpoint in progress covers.
func (c *checkpointer) behindCut(s *slot) bool {
	if s.link == nil { // the slot may await its first worker; losing a worker would have aborted the checkpoint
		return s.phase == starting || s.phase == pausing
	}
	return c.firstUnfinished(s) <= c.checkpoints.current().cut
}

// sendHealthCheck sends the check that the checkpoint wants of a slot, and reports whether the link had room.
func (c *checkpointer) sendHealthCheck(s *slot) bool {
	k := c.checkpoints.current()
	if !c.sendUntracked(s, command.Command{Kind: command.Check, Seq: checkBit | k.number}) {
		return false
	}
	k.unasked = slices.DeleteFunc(k.unasked, func(other *slot) bool { return other == s })
	c.drills.fire(s, settings.AtCheckpoint, k.number) // the drill fires halfway through the reads or, with no reads, here
	return true
}

// noteHealthy takes a worker's answer to the check numbered seq.
func (c *checkpointer) noteHealthy(s *slot, seq uint64) {
	if k := c.checkpoints.current(); k != nil && seq == checkBit|k.number {
		k.unheard = slices.DeleteFunc(k.unheard, func(other *slot) bool { return other == s })
	}
}

// commit makes a complete checkpoint the one that a recovery starts from, and drops the journal up to its cut if it covers every slot.
func (c *checkpointer) commit(k *draft) {
	trial := c.intervalTrials.prepare(k)
	if !c.store.Commit() {
		c.intervalTrials.release(trial)
		c.checkpoints.abort()
		return
	}
	now := c.env.Now()
	cost := now - k.start
	c.checkpoints.noteCommitted(cost)
	for _, s := range k.slots {
		s.savedCut = k.cut
		c.suspects.noteSaved(s, k.cut)
	}
	for _, s := range c.slots { // every result up to the cut is delivered now, since its command is never sent again
		c.delivery.deliverWithheld(s)
	}
	if trial != nil {
		c.intervalTrials.begin(trial)
	}
	if len(k.slots) == len(c.slots) {
		c.journal.Trim(k.cut, c.store.Forget)
	}
	c.report(control.Report{Kind: control.Checkpoint, Bytes: k.readBytes, Stored: k.storedBytes, Overlapped: k.overlapped, Seconds: cost.Seconds()})

	delay := min(cost, k.delay.read(c.env))
	bookkeeping := k.planning + k.hashing.took + c.since(now) // most of the cost, where there is a checkpoint for each small result
	c.spent += cost + bookkeeping
	c.overlapTime += cost - delay
	c.savingPolicy.chargeCheckpoint(k, delay+bookkeeping)
}

// timeDelay runs a checkpoint's stopwatch while the checkpoint holds up the program. Only that delay is what protection has cost.
//
// A checkpoint can take far longer: once memory has been copied on the device, the copy is read a little at a time between
// the program's kernels, and the program may be busy on the host. Until the cut is reached, the device does the program's own work.
func (c *checkpointer) timeDelay(k *draft, reachedCut bool) {
	commandsWait := c.journal.Next() > k.cut+1 && slices.ContainsFunc(k.slots, func(s *slot) bool { return s.steps.holdUpProgram() })
	delaying := reachedCut && (k.forDelivery || c.checkpoints.overdue() || commandsWait)
	switch {
	case delaying && !k.delay.running():
		k.delay.start(c.env)
	case !delaying && k.delay.running():
		k.delay.stop(c.env)
	}
}
