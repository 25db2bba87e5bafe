package engine

import (
	"errors"
	"fmt"

	"durans/internal/client/blob"
	"durans/internal/protocol/command"
)

// This file lets the simulator and tests see the engine's state. No client calls it.

// SlotStatus is a slot's state.
type SlotStatus struct {
	Phase       string
	Incarnation uint32
	// SavedCut is the last entry that the slot's checkpoint covers.
	SavedCut  uint64
	Migrating bool
	// InFlight counts the commands that the slot's worker has been sent and has not reported on.
	InFlight int
}

// Slot returns the state of the slot with this number.
func (e *Engine) Slot(number int) SlotStatus {
	s := e.slots[number]
	return SlotStatus{Phase: s.phase.String(), Incarnation: s.incarnation, SavedCut: s.savedCut, Migrating: s.migration != nil, InFlight: s.inFlight.count}
}

// SavedAllocations returns the allocations in a slot's checkpoint.
func (e *Engine) SavedAllocations(slot int) (ids []command.ID) {
	for _, o := range e.checkpointObjects(e.slots[slot]) {
		if o.Size > 0 {
			ids = append(ids, o.ID)
		}
	}
	return ids
}

// Checkpointing reports whether a checkpoint is in progress.
func (e *Engine) Checkpointing() bool { return e.checkpoints.current() != nil }

// TryingInterval reports whether the commands between the last two checkpoints are being run again.
func (e *Engine) TryingInterval() bool { return e.intervalTrials.running() }

// VerifyState checks what must hold of the slots between any two calls.
func (e *Engine) VerifyState() error {
	for _, s := range e.slots {
		hasWorker := s.phase == replaying || s.phase == running
		switch {
		case s.badTransition != "":
			return errors.New(s.badTransition)
		case hasWorker != (s.link != nil):
			return fmt.Errorf("slot %d is %v (with a link: %v)", s.number, s.phase, s.link != nil)
		case s.replay.left < 0 || s.peers.unanswered < 0 || s.steps.foreground < 0 || s.steps.unansweredCopies < 0:
			return fmt.Errorf("slot %d has a count below zero", s.number)
		case s.inFlight.count > e.limits.maxInFlight():
			return fmt.Errorf("slot %d has %d commands in flight", s.number, s.inFlight.count)
		case s.savedCut+1 < e.journal.First() && len(e.domainsAt(s)) > 0:
			return fmt.Errorf("slot %d needs the entries after %d, and the journal starts at %d", s.number, s.savedCut, e.journal.First())
		}
	}
	return nil
}

// VerifyMemory checks that the memory which counts against --memory is exactly what the journal, the checkpoints and the saved outputs hold.
func (e *Engine) VerifyMemory() error {
	held, charged := e.journal.Holdings(nil)
	var ids []command.ID
	for _, o := range e.journal.Objects() {
		ids = append(ids, o.ID)
	}
	held, err := e.store.Verify(ids, held)
	if err != nil {
		return err
	}
	return e.blobs.Verify(e.intervalTrials.appendHeld(e.suspects.appendHeld(held)), charged)
}

// appendHeld appends the blobs of the outputs that are being saved.
func (u *suspects) appendHeld(held []*blob.Blob) []*blob.Blob {
	for _, o := range u.outputs {
		for _, b := range o.changed {
			if b != nil {
				held = append(held, b)
			}
		}
	}
	return held
}
