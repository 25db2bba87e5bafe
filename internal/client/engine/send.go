package engine

import (
	"durans/internal/client/journal"
	"durans/internal/protocol/command"
	"durans/internal/protocol/settings"
)

// sender gives workers their commands.
type sender struct {
	*common
	checkpoints    *checkpoints
	printer        *printer
	peerLinks      *peerLinks
	trials         *trials
	intervalTrials *intervalTrials
	drills         *drills
	detection      *detection
	replayer       *replayer
	checkpointer   *checkpointer
}

// send gives a slot's worker all that it can take now.
func (n *sender) send(s *slot) {
	if s.link == nil {
		return
	}
	s.full = !s.link.Flush()
	if s.full {
		return
	}
	sent := false
	for s.drill == "" && s.failure == nil && n.sendNext(s) {
		sent = true
	}
	n.drills.sendCorruptions(s)
	if sent {
		s.link.Wake()
	}
	if s.phase == replaying && s.caughtUp() {
		n.replayer.finish(s)
		if s.phase == running {
			n.send(s)
		}
	}
}

// awaitsWorker reports whether more is to be done for a slot as soon as its worker has replied or made room.
func (n *sender) awaitsWorker(s *slot) bool {
	if s.link == nil {
		return false
	}
	hasUnsent := n.nextEntry(s) != nil || s.steps.unsent.Len() > 0 || s.watches.Len() > 0 || !s.link.Flush()
	mayFillLink := s.inFlight.bytes > command.PieceSize // and so stall the worker
	migrating := s.migration != nil && s.migration.stage > requesting
	return hasUnsent || mayFillLink || migrating || s.phase == replaying || s.printing || s.awaitsPeers()
}

// sendNext sends one message, if there is one and the worker has room for it.
func (n *sender) sendNext(s *slot) bool {
	switch {
	case s.watches.Len() > 0:
		return n.sendWatch(s)
	case s.peers.unsent.Len() > 0:
		return n.peerLinks.sendNext(s)
	case s.watchAfter != 0 && s.cursor > s.watchAfter:
		return n.watchAll(s)
	case n.checkpoints.current().wantsHealthCheck(s):
		return n.checkpointer.sendHealthCheck(s)
	}
	e := n.nextEntry(s)
	if step, hold := n.checkpointer.nextStep(s); step != nil || hold {
		e = step
	}
	if ofTrial, hold := n.intervalTrials.next(s); hold {
		e = ofTrial
	}
	switch {
	case e != nil && n.admits(s, e):
		return n.sendEntry(s, e)
	case s.unwatched && (e != nil || s.phase == replaying): // what comes next waits for the commands in flight
		return n.watchAll(s)
	}
	return false
}

func (n *sender) sendWatch(s *slot) bool {
	p := s.watches.At(0)
	sent := n.sendUntracked(s, command.Command{Kind: command.Watch, Queue: p.Queue, Seq: p.Seq})
	if sent {
		s.watches.Pop()
	}
	return sent
}

// watchAll asks the worker to report the end of each queue's last command at once.
func (n *sender) watchAll(s *slot) bool {
	if !n.sendUntracked(s, command.Command{Kind: command.Watch}) {
		return false
	}
	s.unwatched = false
	if s.cursor > s.watchAfter {
		s.watchAfter = 0
	}
	return true
}

// admits reports whether e may join the commands in flight.
func (n *sender) admits(s *slot, e *entry) bool {
	switch {
	case e.Tag.step == nil && n.checkpointer.holdsBack(s, e), n.printer.holdsBack(e):
		return false
	case e.Kind == command.Send && !n.peerLinks.admitsSend(s, e):
		return false
	case s.inFlight.count == 0:
		return true
	case s.alone || s.mustRunAlone(e):
		return false
	case e.Kind == command.Destroy && s.phase == replaying:
		// The first time, the object's users had finished. Running ahead would hold more
		// device memory than the program ever did, and some drivers free what is still in use.
		return false
	case s.printing && e.Flags&command.Prints != 0:
		return false
	}
	return s.inFlight.count < n.limits.maxInFlight() && s.inFlight.bytes < n.limits.maxInFlightBytes()
}

func (n *sender) sendEntry(s *slot, e *entry) bool {
	head, flags := n.headOf(e), n.flagsFor(s, e)
	trial := n.trials.plan(s, e, flags)
	if trial.budget != nil {
		flags |= command.Trial
		command.SetTrial(head, trial.allowance, trial.scope)
	}
	if s.replay.substitution.replaces(e) {
		head = n.markInPlaceOf(e)
		flags &= command.Notify | command.Replay
	}
	sent, err := n.transmit(s, &s.endpoint, e, head, flags)
	if err != nil {
		s.fail(failure{cause: because(err.Error()), entry: e, final: true})
	}
	if !sent {
		return false
	}
	if trial.budget != nil {
		s.trial = trial.budget
	}
	n.noteSent(s, e)
	n.fireDrillAfter(s, e)
	return true
}

// flagsFor returns the flags with which an entry is sent this time.
func (n *sender) flagsFor(s *slot, e *entry) command.Flags {
	flags := e.Flags
	if e.State == journal.Delivered {
		flags = flags&^(command.Slow|command.Confirm|command.Profile|command.Timed) | command.Replay
	}
	if !e.Kind.OnQueue() && (s.phase == replaying || s.mustRunAlone(e) || n.checkpoints.current() != nil) {
		flags |= command.Notify
	}
	if e.Kind == command.Create && s.mustRunAlone(e) {
		flags |= command.FromSource
	} else if e.Kind == command.Create && e.State == journal.Delivered && s.pace.buildStalled {
		flags |= command.NoAmend
	}
	if flags&command.Launch != 0 && s.mustRunAlone(e) {
		flags |= command.Isolated
	}
	if flags&command.Launch != 0 && n.guarded && !s.replay.substitution.replaces(e) {
		flags |= n.detection.guardFlags(e)
	}
	if k := e.Tag.kernel; k != nil && k.duplication.skipped {
		flags &^= command.Duplicate | command.Timed
	}
	return flags
}

// markInPlaceOf returns the head of the Mark that keeps a launch's place in the order.
func (n *sender) markInPlaceOf(launch *entry) []byte {
	var cmd command.Command
	_ = cmd.DecodeHead(launch.Head) // the journal encoded the head
	n.head = cmd.AppendMark(n.head[:0])
	return n.head
}

func (n *sender) noteSent(s *slot, e *entry) {
	if e.Tag.step != nil {
		s.steps.noteSent(e)
	}
	if isOfTrial(e.Seq) {
		n.intervalTrials.noteSent()
	}
	if inJournal(e.Seq) {
		s.cursor = e.Seq + 1
		s.newestSent = max(s.newestSent, e.Seq)
	}
	if e.Kind == command.Send {
		n.peerLinks.noteSend(s, e)
	}
	if s.inFlight.count == 1 {
		n.checkpoints.noteBusy()
	}
	s.printing = s.printing || e.Flags&command.Prints != 0
	s.alone = s.mustRunAlone(e)
	s.unwatched = true
}

// fireDrillAfter fires the drill, if any, that is due now that e is on its way.
// A drill at a checkpoint or a recovery fires halfway through it.
func (n *sender) fireDrillAfter(s *slot, e *entry) {
	if e.Launch != 0 {
		n.drills.fire(s, settings.AtLaunch, e.Launch)
	}
	switch step := e.Tag.step; {
	case s.drill != "":
	case step != nil && e.Kind == command.Read && 2*(step.piece+1) >= step.of.pieces:
		n.drills.fire(s, settings.AtCheckpoint, n.checkpoints.begun())
	case step == nil && e.State == journal.Delivered && s.phase == replaying:
		s.replay.sent++
		if 2*s.replay.sent >= s.replay.total {
			n.drills.fire(s, settings.AtRecovery, s.replay.number)
		}
	}
}
