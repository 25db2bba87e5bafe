package engine

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"durans/internal/client/journal"
	"durans/internal/client/retry"
	"durans/internal/protocol/command"
	"durans/internal/protocol/control"
)

// replayer replaces a worker that has failed (this file), and brings the new worker to the state that the program has seen (replay.go).
type replayer struct {
	*common
	checkpoints *checkpoints
	memoryLimit *memoryLimit
	objects     *objects
	trials      *trials
	drills      *drills
	scheduler   *scheduler
	delivery    *delivery
	losses      *losses

	recoveries       uint64
	toldOfDivergence bool
}

// outage is the time from the loss of a worker until another is up to date, however many workers that takes.
type outage struct {
	faulted bool          // false while a slot's first worker starts
	cause   control.Cause // of the first fault
	start   time.Duration
	// withoutFault says that the worker was sound: it was rolled back with its group, or restarted on another device.
	withoutFault    bool
	unfit           bool          // the first fault was Unrecoverable; the user hears of those once, if the work is given up
	unverifiedAlarm control.Cause // see control.Started

	// waited is how long there has been no worker, and delay how long it is until the next try.
	// Both count ticks, so that time for which the program was stopped is left out.
	waited, delay time.Duration
	// starved is why the last try failed, and starvedAt the oldest command that had no result then. A worker that gets through
	// the replay may starve at the next command, so these two and waited are kept until that command has been passed.
	starved   control.Cause
	starvedAt uint64
	stalls    int // workers that have missed a deadline
}

// recover replaces a worker that has failed, and the workers of its group.
func (p *replayer) recover(s *slot) {
	rolledBack := p.rollBackGroup(s)
	p.replace(s)
	for _, other := range rolledBack {
		if other.phase == pausing {
			p.losses.requestNextWorker(other, 0)
		}
	}
}

// rollBackGroup drops the workers that are tied to one that is about to be dropped, and returns their slots, which need new workers.
// That is no fault of theirs. A worker that has a failure of its own is left to be recovered in its turn, and does nothing until then.
func (p *replayer) rollBackGroup(lost *slot) (rolledBack []*slot) {
	others := p.group(lost)[1:]
	if len(others) == 0 || lost.link == nil || len(p.domainsAt(lost)) == 0 {
		return nil
	}
	for _, s := range others {
		if s.drill != "" {
			s.fail(failure{class: retry.Outside, cause: because("rolled back with another server")})
		}
		if s.link != nil && s.failure == nil {
			p.losses.dropWorker(s)
			s.become(pausing)
			s.outage.withoutFault = true
			rolledBack = append(rolledBack, s)
		}
	}
	return rolledBack
}

// replace drops a failed worker, and acts on what the retry policy decides.
func (p *replayer) replace(s *slot) {
	f := *s.failure
	if f.restart || !f.final && len(p.domainsAt(s)) == 0 {
		p.losses.dropWorker(s)
		p.losses.requestNextWorker(s, 0)
		return
	}
	if s.drill != "" && f.class == retry.Outside {
		f.class = retry.Drill
		f.cause.Text = s.drill + ", " + f.cause.Text
	}
	if f.final && f.entry == nil {
		p.losses.loseAll(f.cause.Text)
		return
	}
	if f.entry == nil {
		f.entry = s.inFlight.oldest()
	}
	if f.entry != nil && isOfTrial(f.entry.Seq) && (f.class == retry.Suspect || f.class == retry.Unrecoverable) {
		f.class = retry.Outside // no worker runs that command again, so nothing is to be blamed
	}
	fault, undelivered := p.assess(s, f), slices.Concat(s.peers.aheadOfSend, s.withheld)
	p.losses.dropWorker(s)
	if f.final {
		p.losses.loseDomain(f.entry.Tag.domain, f.cause.Text+"; the program gets errors from this context from now on")
		p.losses.requestNextWorker(s, 0)
		return
	}
	decision := s.retries.Fault(fault)
	if decision.Starved && f.class == retry.Suspect {
		f.class = retry.Starved
		f.cause.Text = fmt.Sprintf("%s, which had succeeded before, now fails: %s", describe(f.entry), f.cause.Text)
	}
	p.noteOutage(s, f, fault.Frontier)
	s.elsewhere = decision.Elsewhere
	if f.class == retry.Stalled {
		s.chargeStall(f.entry, p.settings.RecoveryTimeout)
		if s.outage.waited >= p.settings.RecoveryTimeout {
			p.losses.stopWaiting(s)
			return
		}
	}
	switch decision.Action {
	case retry.GiveUp:
		p.losses.loseSlots(fmt.Sprintf("lost %d workers in a row without progress (the last: %s); "+
			"giving up, so check the device, its driver and the machine's free memory", decision.Count, f.cause), s)
	case retry.Blame:
		p.blame(f, decision.Count, undelivered)
	}
	p.losses.requestNextWorker(s, decision.Delay)
}

// blame gives the program a failure that has kept coming back at one command. A call fails alone, and an op with its domain.
// undelivered has the results that the last worker gave, and that the program has not got.
func (p *replayer) blame(f failure, times int, undelivered []result) {
	e, text := f.entry, p.explainBlame(f, times)
	if d := e.Tag.domain; e.Tag.answer == nil || f.class == retry.Unrecoverable {
		if f.class == retry.Suspect {
			d.status, d.printed = f.status, f.printed
			p.delivery.deliverLast(e, undelivered, f.output)
		}
		p.losses.loseDomain(d, text)
		return
	}
	p.say(text)
	if f.class == retry.Refused {
		p.objects.settle(e, Answer{Status: f.status})
	} else {
		p.objects.settle(e, Answer{Lost: true})
	}
}

// assess describes a failure for the retry policy.
func (p *replayer) assess(s *slot, f failure) retry.Fault {
	fault := retry.Fault{Class: f.class, Frontier: p.journal.Next(), Newest: s.newestSent, Idle: s.phase == running}
	for e := range p.journal.Recent() {
		if e.Tag.slot == s && e.State == journal.Pending {
			fault.Frontier, fault.Idle = e.Seq, false
			break
		}
	}
	if f.entry == nil {
		return fault
	}
	fault.Running, fault.Alone = f.entry.Seq, s.alone
	if f.entry.Tag.step != nil { // all checkpoint steps count as one command, so that crashes in them are seen to repeat
		fault.Running = stepBit
	}
	succeeded := f.entry.State == journal.Delivered
	likeStrayAccess := f.kernelSuspected || f.crashed && !f.entry.Tag.domain.ReportsKernelBugs // which a kernel can get away with once
	fault.Proven = succeeded && (!likeStrayAccess || !p.followsLaunch(s, f.entry))
	fault.SecondOpinion = p.mayBeRemote && !f.timeout && (succeeded || !likeStrayAccess)
	return fault
}

// followsLaunch reports whether a replay has run a kernel by the time that it has run e.
func (p *replayer) followsLaunch(s *slot, e *entry) bool {
	if e.Seq&restoreBit != 0 {
		return false
	}
	for earlier := range p.journal.Entries() {
		if earlier.Seq > e.Seq {
			break
		}
		if earlier.Seq > s.savedCut && earlier.Tag.slot == s && earlier.Tag.kernel != nil && wanted(earlier) {
			return true
		}
	}
	return false
}

// noteOutage records a failure, and tells the coordinator or the user. frontier is the oldest command that has no result.
func (p *replayer) noteOutage(s *slot, f failure, frontier uint64) {
	o := &s.outage
	if !o.faulted && frontier > o.starvedAt && !o.starved.IsZero() {
		*o = outage{}
	}
	switch f.class {
	case retry.Starved, retry.Stalled:
		if o.starved.IsZero() {
			p.say(fmt.Sprintf("cannot use the device (%s); trying again for up to %v", f.cause, p.settings.RecoveryTimeout))
		}
		o.starved, o.starvedAt = f.cause, frontier
	case retry.Diverged:
	default:
		p.reportOn(s, control.Report{Kind: control.Fault, Cause: f.cause})
		if !o.faulted {
			o.faulted, o.cause, o.start = true, f.cause, p.env.Now()
			o.unfit = f.class == retry.Unrecoverable
		}
	}
}

// A device that another process holds refuses a new context. A job that has not begun can use a standby instead.
// If no standby will do, the program gets the driver's code, since it may be trying one device after another.

// findsDeviceBusy reports whether a reply is such a refusal, in a run with standbys.
func (p *replayer) findsDeviceBusy(s *slot, e *entry, r *command.Reply) bool {
	if !r.Scarce || p.standbys == 0 || p.launches > 0 {
		return false
	}
	opensContext := e.Kind == command.Create && e.State == journal.Pending && e.Tag.domain.objects == 0
	// After a fault it may be the lost worker that holds the device, which is worth a longer wait.
	return opensContext && (s.busyRefusals > 0 || !s.inheritsScarcity(e, r))
}

// tryAnotherDevice tries one more worker where the work is, and then one on each standby.
func (p *replayer) tryAnotherDevice(s *slot, e *entry, r *command.Reply) {
	s.busyRefusals++
	if s.busyRefusals <= 1+p.standbys {
		s.fail(refusalFailure(e, r, fmt.Sprintf("status %d", r.Status)))
		return
	}
	if s.busyRefusals == 2+p.standbys {
		p.say("no standby could take the work either, so the program gets the driver's error; check whether other processes hold the devices")
	}
	p.objects.settle(e, Answer{Status: r.Status, Data: bytes.Clone(r.Data)})
}
