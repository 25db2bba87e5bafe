package engine

import (
	"durans/internal/protocol/command"
)

// scheduler decides when each held op can be dispatched, and ends ops. dispatch.go has the journalling itself.
type scheduler struct {
	*common
	checkpoints    *checkpoints
	memoryLimit    *memoryLimit
	held           *heldOps
	mirrors        *mirrors
	events         *events
	transfers      *transfers
	auditor        *auditor
	suspects       *suspects
	trials         *trials
	intervalPolicy *intervalPolicy
	savingPolicy   *savingPolicy
	protector      *protector

	scratch command.Command
}

// accept holds an op of the program's, and reports whether it could. An op that can never run ends at once.
func (s *scheduler) accept(op *Op) bool {
	switch q := op.queue; {
	case q.domain.lost:
		s.end(op, Lost)
		return false
	case op.waitsForFailure():
		s.end(op, Cancelled)
		return false
	case q != q.home: // an op on a home queue could not wait for a mirror's transfers, which would queue behind it
		s.mirrors.stamp(op)
	}
	s.held.add(op)
	return true
}

// advanceTransfers moves staged copies on, and ends the ops for whose memory the driver has no room.
func (s *scheduler) advanceTransfers() {
	for _, op := range s.transfers.advance() {
		s.held.remove(op)
		s.end(op, Refused)
	}
}

// dispatchHeld dispatches every op that is ready, and returns nil. But after each piece of a long transfer it returns the
// transfer's slot, and must be called again once that piece has been sent. So the worker starts on one piece while the next is copied.
func (s *scheduler) dispatchHeld() (toSend *slot) {
	for s.needsDispatch {
		s.needsDispatch = false
		s.mirrors.startWriteBacks()
		if s.needsReview {
			s.events.reviewUnseen()
		}
		for _, q := range s.held.holding() {
			if s.dispatchQueue(q) == dispatchedPiece {
				s.needsDispatch = true
				return q.slot
			}
		}
		s.held.dropEmpty()
	}
	return nil
}

// progress is how far the dispatch of an op, or of a queue's ops, has got.
type progress uint8

const (
	dispatchedAll   progress = iota
	dispatchedPiece          // a piece of a transfer has been journalled, and more are to come
	mustWait
)

func (s *scheduler) dispatchQueue(q *Queue) progress {
	onlyTransfers := false // an op held on a home queue may be waiting for the staged copies that are queued behind it
	for i := 0; i < q.held.Len(); {
		if !s.hasRoom(q) {
			return mustWait
		}
		op := q.held.At(i)
		ready := (op.betweenSlots || !onlyTransfers) && s.prepare(op, i)
		switch {
		case !ready && q.outOfOrder && !op.Barrier:
			i++
		case !ready && q == q.home && q.domain.Spans && !op.betweenSlots:
			onlyTransfers = true
			i++
		case !ready:
			return mustWait
		default:
			if got := s.dispatch(op); got != dispatchedAll {
				return got
			}
			q.held.Remove(i)
		}
	}
	return dispatchedAll
}

func (s *scheduler) hasRoom(q *Queue) bool {
	return q.open < q.window && q.openBytes < s.limits.WindowBytes && !s.checkpoints.overdue() && !s.memoryLimit.overMemory()
}

// prepare reports whether an op, which has ahead others held before it, can be dispatched. If not, it starts what the op waits for.
func (s *scheduler) prepare(op *Op, ahead int) bool {
	if op.dispatchedBytes > 0 {
		return true
	}
	if op.Kernel != nil && s.protector.measuring() {
		return false
	}
	for _, e := range op.Wait {
		if e.State == Held {
			return false
		}
		if e.State == Dispatched && e.queue.slot != op.queue.slot && !s.transfers.signalsDirectly(e, op) {
			s.events.watch(e)
			return false
		}
	}
	if op.Fence && ahead > 0 || op.Kind == command.Write && s.held.readWillFill(op.Memory.addresses()) || awaitsAudit(op) {
		return false
	}
	if op.Kernel != nil && !op.queue.domain.Anywhere && !s.auditor.prepareLaunch(op) {
		return false
	}
	if !s.mirrors.syncHost(op) {
		return false
	}
	return !op.usesSharedMemory() || s.transfers.provide(op)
}

// end gives an op its final state. The op must no longer be held, nor be named by an entry.
func (s *scheduler) end(op *Op, state State) {
	if op.Kind == command.Read && op.dispatchedBytes > 0 {
		s.held.endRead(op)
	}
	if op.Flags&command.Audit != 0 {
		s.auditor.endAudit(op)
	}
	s.protector.dropChoice(op)
	s.mirrors.setDelaysUpload(op, false)
	s.transfers.release(op)
	if op.Event != nil {
		s.events.setState(op.Event, state)
	}
	s.needsDispatch = true
	s.changed = true
	s.held.discard(op)
	if s.needsReview { // at once, so that observers hear of a queue's events in order
		s.events.reviewUnseen()
	}
}

// endCommand follows the delivery or the loss of one of an op's commands, and ends the op with the last.
func (s *scheduler) endCommand(op *Op, state State) {
	op.open--
	if op.open == 0 && op.whole {
		s.end(op, state)
	}
}

func (s *scheduler) endUserEvent(e *Event, state State) {
	s.events.setState(e, state)
	s.held.noteUserEventEnded(e)
	s.mirrors.forgetComparisons() // the program may have prepared its memory for the ops that waited
	if state != Done {
		s.cancelFollowers()
	}
}

// cancelFollowers ends the ops that wait for an event that has failed, and the ops queued to follow
// them, which may count on what they would have done. It does so at once, and not when their
// turn comes, so that which ops end depends on the program alone and not on the device's speed.
func (s *scheduler) cancelFollowers() {
	for again := true; again; {
		again = false
		for _, q := range s.held.holding() {
			for i, allTheRest := 0, false; i < q.held.Len(); {
				op := q.held.At(i)
				if !allTheRest && !op.waitsForFailure() {
					i++
					continue
				}
				allTheRest = allTheRest || !q.outOfOrder || op.Barrier
				again = true
				s.end(q.held.Remove(i), Cancelled)
			}
		}
	}
}

// loseHeld ends the held ops of a domain that has been lost.
func (s *scheduler) loseHeld(d *Domain) {
	for _, q := range s.held.holding() {
		for q.domain == d && q.held.Len() > 0 {
			s.end(q.held.Pop(), Lost)
		}
	}
	s.held.dropEmpty()
}

// noteAccepted follows the driver's taking of a command that has the Confirm flag.
func (s *scheduler) noteAccepted(e *entry) {
	e.Flags &^= command.Confirm
	e.Tag.op.Event.accepted = true
	s.needsDispatch = true
	s.changed = true
}

// refuse gives the driver's error to the call that waits for it. The op stays in its queue's order as a Mark.
func (s *scheduler) refuse(e *entry, status int32) {
	op, event := e.Tag.op, e.Tag.op.Event
	event.Refusal = status
	op.Event = nil
	e.Tag.kernel = nil
	if !op.whole { // its other pieces were waiting for this verdict
		op.whole = true
		s.held.remove(op)
		s.transfers.release(op)
	}
	if e.Flags&command.Prints != 0 {
		e.Tag.slot.printing = false
	}
	s.checkpoints.abort() // the checkpoint may have taken the data of a write for what the device holds
	for _, r := range s.journal.Disarm(e) {
		s.store.Touch(r, op.queue.home.id)
	}
	s.events.setState(event, Refused)
}
