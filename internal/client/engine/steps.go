package engine

import (
	"slices"

	"durans/internal/base/fifo"
	"durans/internal/client/checkpoint"
	"durans/internal/protocol/command"
)

// checkpointStep is what a command does for a checkpoint.
type checkpointStep struct {
	of    *draft
	piece int // of a Read: its index in what Saver.Begin returned
	// background says that the step is about a copy already made on the device, so the program's commands need not wait for it.
	background bool
	hashes     []checkpoint.Want // of a Hash: the pieces whose digests it brings
}

// checkpointSteps is one worker's share of checkpoints.
type checkpointSteps struct {
	unsent           fifo.Queue[*entry]
	unansweredCopies int    // Creates of copies on the device that have been sent and not answered
	copyBytes        uint64 // the size of those copies, from their planning until they have been destroyed
	foreground       int    // steps in flight on the program's own memory
	backgroundBytes  uint64 // the data of the background steps in flight
}

func (w *checkpointSteps) noteSent(e *entry) {
	w.unsent.Pop()
	switch {
	case e.Kind == command.Create:
		w.unansweredCopies++
	case e.Tag.step.background:
		w.backgroundBytes += uint64(e.Size)
	default:
		w.foreground++
	}
}

// holdUpProgram reports whether there are steps, sent or not, that the program's commands wait for.
func (w *checkpointSteps) holdUpProgram() bool {
	return w.foreground > 0 || w.unsent.Len() > 0 && !w.unsent.At(0).Tag.step.background
}

// planSteps gives each slot the commands that read its share of a checkpoint.
//
// Where there is much to read and the device has room, the memory is first copied on the device, which takes
// a small part of the time that the way to the host does. The program's later commands wait only for that copy.
func (c *checkpointer) planSteps(k *draft, wants []checkpoint.Want) {
	var toRead [command.MaxSlots]uint64
	for _, w := range wants {
		toRead[w.Mem.Slot()] += w.Size
	}
	var creates, foreground, background []*entry
	for start, end := 0, 0; start < len(wants); start = end {
		run := command.Range{Mem: wants[start].Mem, Offset: wants[start].Offset}
		for ; end < len(wants) && wants[end].Mem == run.Mem && wants[end].Offset == run.End(); end++ {
			run.Size += wants[end].Size
		}
		owner, queue := c.journal.Object(run.Mem).Tag, wants[start].Queue
		step := func(st checkpointStep, cmd command.Command) *entry { return c.newStep(k, owner, st, cmd) }
		s, reads, source := owner.slot, &foreground, run
		overlaps := run.Size >= c.limits.minDeviceCopyBytes() && toRead[s.number] >= c.limits.minOverlapBytes() && c.hasDeviceRoom(s, toRead[s.number])
		overlaps = overlaps && !k.holdsForTrial(s)
		if overlaps {
			reads, source = &background, command.Range{Mem: c.newID(), Size: run.Size, Mode: command.Writes}
			creates = append(creates, step(checkpointStep{}, command.Command{Kind: command.Create, Queue: queue, Object: source.Mem, Size: run.Size}))
			foreground = append(foreground, step(checkpointStep{}, command.Command{Kind: command.Copy, Queue: queue, Object: queue, Access: []command.Range{run, source}}))
			s.steps.copyBytes += run.Size
			k.overlapped = true
		}
		for i := start; i < end; i++ {
			p := wants[i].Piece
			p.Mem, p.Offset = source.Mem, source.Offset+p.Offset-run.Offset
			read := pieceCommand(command.Read, p)
			read.Flags |= command.Digest
			read.Had = [2]uint64{wants[i].Had.Hi, wants[i].Had.Lo}
			*reads = append(*reads, step(checkpointStep{piece: wants[i].Index, background: overlaps}, read))
		}
		if overlaps {
			background = append(background, step(checkpointStep{background: true}, command.Command{Kind: command.Destroy, Object: source.Mem, Size: run.Size}))
		}
	}
	for _, e := range slices.Concat(creates, foreground, background) {
		e.Tag.slot.steps.unsent.Push(e)
	}
}

// hasDeviceRoom reports whether a slot can have so many bytes beside its allocations. Half of the device is left for the driver and other programs.
func (c *checkpointer) hasDeviceRoom(s *slot, bytes uint64) bool {
	return c.store.AtSlot(s.number).Live+bytes <= s.room/2
}

func (c *checkpointer) newStep(k *draft, owner tag, step checkpointStep, cmd command.Command) *entry {
	c.stepCount++
	cmd.Seq = stepBit | c.stepCount
	step.of = k
	e := &entry{
		Seq: cmd.Seq, Queue: cmd.Queue, Kind: cmd.Kind, Flags: cmd.Flags | command.Notify, Head: cmd.AppendHead(nil),
		Tag: tag{domain: owner.domain, slot: owner.slot, step: &step},
	}
	if cmd.Kind == command.Read || cmd.Kind == command.Hash {
		e.Size = uint32(cmd.Size)
	} else if !cmd.Kind.OnQueue() {
		e.Object = &object{ID: cmd.Object, Size: cmd.Size}
	}
	return e
}

// nextStep returns the step to send to a slot now, if any, and whether the journal must wait for the steps.
func (c *checkpointer) nextStep(s *slot) (e *entry, hold bool) {
	w := &s.steps
	for w.unsent.Len() > 0 {
		e = w.unsent.At(0)
		step := e.Tag.step
		aborted := step.of != c.checkpoints.current()
		switch {
		case aborted && e.Kind != command.Destroy:
			w.unsent.Pop()
		case !aborted && s.cursor <= step.of.cut:
			return nil, false
		case e.Kind == command.Copy && w.unansweredCopies > 0: // the device may have no room after all
			return nil, true
		case step.background && (w.backgroundBytes >= c.limits.maxBackgroundBytes() || w.backgroundBytes > 0 && e.Kind == command.Destroy):
			// After an abort, the next checkpoint's steps may be behind this one. On the program's own queue, each read may be behind long kernels.
			return nil, aborted || e.Tag.domain.Anywhere && c.since(step.of.start) > c.limits.OverlapTime
		default:
			return e, !step.background
		}
	}
	k := c.checkpoints.current()
	return nil, k.awaitsDigests(s) || k.holdsForTrial(s) && s.cursor > k.cut
}

// holdsBack reports whether an entry must wait for steps: it may destroy the
// memory or the queue that they use, or need the room that the copies on the device take.
func (c *checkpointer) holdsBack(s *slot, e *entry) bool {
	switch k, w := c.checkpoints.current(), &s.steps; {
	case k != nil && e.Seq <= k.cut: // the steps wait for the entry
	case e.Kind == command.Destroy:
		return w.foreground > 0 || e.Object.Size == 0 && (w.unsent.Len() > 0 || w.backgroundBytes > 0)
	case e.Kind == command.Create:
		return w.copyBytes > 0 && !c.hasDeviceRoom(s, w.copyBytes+e.Object.Size)
	}
	return false
}

// completeStep takes the result of a step on a queue.
func (c *checkpointer) completeStep(s *slot, r result) {
	e, step := r.entry, r.entry.Tag.step
	if step.background {
		s.steps.backgroundBytes -= uint64(e.Size)
	} else {
		s.steps.foreground--
	}
	k := step.of
	k.noteStarted(c.env)
	switch {
	case k != c.checkpoints.current():
		return
	case step.hashes != nil:
		c.takeDigests(s, k, r)
		return
	case e.Kind != command.Read:
		return
	}
	if len(r.data) == 0 { // the piece has the checksum that it was expected to have
		r.data = nil
	}
	k.piecesLeft--
	k.readBytes += uint64(e.Size)
	if c.saver.Put(step.piece, r.data, r.digest()) {
		k.storedBytes += uint64(e.Size)
	}
}

// answerStep takes the answer to the Create or the Destroy of a copy on the device.
func (c *checkpointer) answerStep(s *slot, e *entry, status int32) {
	if e.Kind == command.Destroy {
		s.steps.copyBytes -= e.Object.Size
		return
	}
	s.steps.unansweredCopies--
	if status != 0 {
		c.stopOverlapping(s)
	}
}

// stopOverlapping is for a device that has less room than it seemed to. The checkpoint is still due, and begins again.
func (c *checkpointer) stopOverlapping(s *slot) {
	s.room = 0
	c.checkpoints.abort()
}
