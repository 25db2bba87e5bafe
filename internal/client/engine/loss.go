package engine

import (
	"cmp"
	"fmt"
	"time"

	"durans/internal/client/journal"
	"durans/internal/protocol/control"
	"durans/internal/protocol/settings"
)

// losses drops workers, asks for the next ones, and gives up on work that cannot be recovered.
type losses struct {
	*common
	checkpoints    *checkpoints
	peerLinks      *peerLinks
	transfers      *transfers
	objects        *objects
	suspects       *suspects
	intervalTrials *intervalTrials
	drills         *drills
	scheduler      *scheduler
}

// dropWorker forgets a slot's worker and all that was under way with it. The caller must then give the slot its next phase or its next worker.
func (l *losses) dropWorker(s *slot) {
	if l.checkpoints.current().covers(s) {
		l.checkpoints.abort()
	}
	if s.inFlight.count > 0 {
		l.checkpoints.noteIdle()
	}
	l.intervalTrials.drop(s)
	s.stopTiming()
	s.close()
	s.migration.dropTarget()
	l.peerLinks.dropAll(s)
	l.drills.passOnFlips(s.corruptions.unansweredFlips)
	l.suspects.restartOutputs()
	s.worker = worker{}
	l.active = true
	l.changed = true
}

// requestNextWorker asks for another worker after delay, if the slot still has work.
func (l *losses) requestNextWorker(s *slot, delay time.Duration) {
	switch {
	case len(l.domainsAt(s)) == 0:
		s.become(absent)
		// The last worker may be in an endless kernel, and no Start is coming to end it.
		l.tell(s, control.FromClient{Signal: &control.Signal{Incarnation: s.incarnation, Kind: settings.Kill, Unwanted: true}})
	case delay > 0:
		s.become(pausing)
		s.outage.delay = delay
	default:
		l.startWorker(s)
	}
}

// stopWaiting gives up on a slot once the recovery timeout has passed.
func (l *losses) stopWaiting(s *slot) {
	text := fmt.Sprintf("no usable worker within %v", l.settings.RecoveryTimeout)
	if why := cmp.Or(s.outage.starved, s.outage.cause); !why.IsZero() {
		text += " (" + why.String() + ")"
	}
	remedy := "check the device with `durans doctor`"
	if l.mayBeRemote {
		remedy = "check the servers, give the run others to go to"
	}
	l.dropWorker(s)
	l.loseSlots(text+"; "+remedy+", or raise --recovery-timeout", s)
	l.requestNextWorker(s, 0)
}

// loseDomain gives up on a domain's work, and tells the user why.
func (l *losses) loseDomain(d *Domain, why string) {
	l.report(control.Report{Kind: control.Failed, Text: why})
	l.abandon(d, why)
}

// loseSlots is loseDomain for every domain that has work at any of the slots, with one message.
func (l *losses) loseSlots(why string, slots ...*slot) {
	told := false
	for _, s := range slots {
		for _, d := range l.domainsAt(s) {
			if !told {
				l.report(control.Report{Kind: control.Failed, Text: why})
			}
			told = true
			l.abandon(d, why)
		}
	}
}

// loseAll gives up on all work, and empties the journal so that new work can begin.
func (l *losses) loseAll(why string) {
	for _, s := range l.slots {
		l.dropWorker(s)
	}
	l.loseSlots(why, l.slots...)
	for _, s := range l.slots {
		if s.phase != gone {
			l.requestNextWorker(s, 0)
		}
	}
	l.checkpoints.abort()
	l.journal.Trim(l.journal.Next()-1, l.store.Forget)
	for _, s := range l.slots {
		s.savedCut = l.journal.Next() - 1 // an empty checkpoint
		l.suspects.noteSaved(s, s.savedCut)
	}
}

// abandon ends all of a domain's ops and calls as lost, and takes the domain out of the journal and the checkpoint.
func (l *losses) abandon(d *Domain, why string) {
	l.checkpoints.abort()
	d.lost = true
	l.suspects.dropOutputs(func(o *savedOutput) bool { return o.domain == d })
	for e := range l.journal.Recent() {
		if e.Tag.domain != d {
			continue
		}
		if e.Tag.answer != nil {
			l.objects.settle(e, Answer{Lost: true})
		}
		if op := e.Tag.op; op != nil {
			e.Tag.op = nil
			l.scheduler.endCommand(op, Lost)
		}
		e.State = journal.Void
	}
	l.scheduler.loseHeld(d)
	for _, o := range l.journal.Objects() {
		if o.Tag.domain != d {
			continue
		}
		l.journal.Forget(o.ID)
		l.store.Forget(o.ID)
		l.transfers.forget(o.ID)
		if s := o.Tag.slot; s.link != nil {
			s.fail(failure{restart: true})
		}
	}
	l.changed = true
	if d.Lost != nil {
		d.Lost(why)
	}
}
