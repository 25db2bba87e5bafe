package engine

import (
	"bytes"
	"fmt"

	"durans/internal/client/journal"
	"durans/internal/client/retry"
	"durans/internal/protocol/command"
	"durans/internal/protocol/control"
)

// receiver takes workers' replies, and passes each to the component that it is for.
type receiver struct {
	*common
	checkpoints    *checkpoints
	peerLinks      *peerLinks
	auditor        *auditor
	objects        *objects
	trials         *trials
	intervalTrials *intervalTrials
	protector      *protector
	detection      *detection
	scheduler      *scheduler
	delivery       *delivery
	replayer       *replayer
	checkpointer   *checkpointer
	watchdog       *watchdog
}

// receive acts on the replies that have arrived from a slot's worker.
func (v *receiver) receive(s *slot) {
	for s.link != nil && s.failure == nil {
		message, err := s.link.Receive()
		if message != nil {
			err = v.handleMessage(s, message)
		}
		if err != nil {
			s.fail(failure{class: retry.Suspect, cause: because("it sent nonsense: " + err.Error())})
		}
		if message == nil {
			return
		}
	}
}

func (v *receiver) handleMessage(s *slot, message []byte) error {
	var r command.Reply
	if err := r.Decode(message); err != nil {
		return err
	}
	s.silence = 0
	v.countBytes(s, len(message), !inJournal(r.Seq) && r.Kind == command.Done)
	if s.heeds(r.Kind) && !v.handle(s, &r) {
		return notInFlight(&r)
	}
	return nil
}

func notInFlight(r *command.Reply) error {
	return fmt.Errorf("reply of kind %d about command %d, which is not in flight", r.Kind, r.Seq)
}

// handle reports whether the reply made sense, as do the other methods whose names begin so.
func (v *receiver) handle(s *slot, r *command.Reply) bool {
	switch r.Kind {
	case command.Done:
		return v.handleDone(s, r)
	case command.Answer:
		return v.handleAnswer(s, r)
	case command.Accepted, command.Rejected:
		return v.handleVerdict(s, r)
	case command.Healthy:
		v.checkpointer.noteHealthy(s, r.Seq)
	case command.Heartbeat:
		v.watchdog.noteHeartbeat(s, r.Times)
	case command.Broken:
		cause := control.Cause{Device: r.Device, Text: "device error: " + string(r.Data)}
		s.fail(failure{class: retry.Suspect, cause: cause, kernelSuspected: !r.Unwell, status: r.Status, printed: r.Printed, output: r.Output})
	case command.Unrecoverable:
		e := s.inFlight.find(r.Seq)
		if e == nil {
			return false
		}
		s.fail(failure{class: retry.Unrecoverable, cause: because(string(r.Data)), entry: e})
	case command.Alarm:
		s.fail(failure{class: retry.Outside, cause: control.Cause{Device: r.Device, Text: string(r.Data)}})
		v.detection.noteAlarm(s, r)
	case command.Found:
		return v.detection.handleFindings(s, r)
	case command.Cost:
		return v.protector.handleCost(s, r)
	case command.Tried:
		return v.trials.handleOutcome(s, r)
	case command.Stray:
		return v.auditor.handleFindings(s, r)
	case command.Amend:
		v.amend(r)
		s.migration.noteAmended(command.ID(r.Seq))
	default:
		v.peerLinks.noteReply(s, r)
	}
	return true
}

// noteFinished follows a command that is no longer in flight.
func (v *receiver) noteFinished(s *slot, e *entry) {
	if s.inFlight.count == 0 {
		v.checkpoints.noteIdle()
	}
	if e.Flags&command.Prints != 0 {
		s.printing = false
	}
	if e.Kind == command.Receive {
		v.peerLinks.noteReceived(s, e)
	}
}

// handleDone takes the results of a queue's commands, up to the one that the reply names.
func (v *receiver) handleDone(s *slot, r *command.Reply) bool {
	q := s.inFlight.queueWith(r.Queue, r.Seq)
	if q == nil {
		return false
	}
	for last := false; !last && s.failure == nil; {
		e := q.At(0)
		res := result{entry: e}
		last = e.Seq == r.Seq
		if last {
			res.data, res.times = r.Data, r.Times
		}
		hasItsData := len(res.data) == int(e.Size) || len(res.data) == 0 && e.Flags&command.Digest != 0
		if (e.Kind == command.Read || e.Kind == command.Hash) && (!last || !hasItsData) {
			return false
		}
		s.inFlight.remove(q, 0)
		v.noteFinished(s, e)
		switch {
		case e.Tag.step != nil:
			v.checkpointer.completeStep(s, res)
		case isOfTrial(e.Seq):
			v.intervalTrials.complete(res)
		case e.State == journal.Void:
		case e.State == journal.Delivered:
			v.replayer.verify(s, res)
		default:
			v.delivery.offer(s, res)
		}
	}
	return true
}

// handleAnswer takes the answer to a Create, a Change, a Destroy or a Query.
func (v *receiver) handleAnswer(s *slot, r *command.Reply) bool {
	e := s.inFlight.removeCall(r.Seq)
	if e == nil {
		return false
	}
	v.noteFinished(s, e)
	switch {
	case e.Tag.step != nil:
		v.checkpointer.answerStep(s, e, r.Status)
	case isOfTrial(e.Seq) && r.Status == 0:
		v.intervalTrials.complete(result{entry: e})
	case isOfTrial(e.Seq):
		v.intervalTrials.startAfresh(s)
	case e.State == journal.Void:
	case r.Unwell && e.Tag.domain.Anywhere && e.Kind == command.Create && e.Object.Flags&(command.Reachable|command.Slow) != 0:
		s.fail(v.placementFailure(e, r))
	case v.replayer.findsDeviceBusy(s, e, r):
		v.replayer.tryAnotherDevice(s, e, r)
	case e.State == journal.Delivered && r.Status != 0, s.inheritsScarcity(e, r), r.Unwell && e.Flags&command.Slow == 0:
		s.fail(refusalFailure(e, r, fmt.Sprintf("status %d", r.Status)))
	case e.State == journal.Delivered:
		s.replay.left--
		if e.Kind == command.Create && e.Object.Size > 0 && !e.Tag.domain.Anywhere {
			checkPlacement(s, e.Object, r.Data)
		}
	case e.Kind == command.Destroy:
		v.objects.noteDestroyed(e)
	default:
		v.objects.settle(e, Answer{Status: r.Status, Data: bytes.Clone(r.Data)})
	}
	return true
}

// handleVerdict acts on the driver's taking or refusing a command on a queue.
func (v *receiver) handleVerdict(s *slot, r *command.Reply) bool {
	e := s.inFlight.find(r.Seq)
	if e == nil || !e.Kind.OnQueue() {
		return false
	}
	asked := e.Flags&command.Confirm != 0 && e.State == journal.Pending
	switch {
	case e.State == journal.Void:
	case asked && r.Kind == command.Accepted:
		v.scheduler.noteAccepted(e)
	case asked && e.Tag.op.Event.confirming && !s.inheritsScarcity(e, r) && !r.Unwell:
		v.scheduler.refuse(e, r.Status)
	case e.Kind == command.Hash: // its Done brings no digests, so the pieces are read
		e.Kind = command.Mark
	case isOfTrial(e.Seq):
		v.intervalTrials.startAfresh(s)
	case e.Tag.step != nil && (e.Kind == command.Copy || e.Tag.step.background):
		e.Kind = command.Mark
		v.checkpointer.stopOverlapping(s)
	case r.Kind == command.Rejected:
		s.fail(refusalFailure(e, r, string(r.Data)))
	}
	return true
}
