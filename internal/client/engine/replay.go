package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"durans/internal/base/prose"
	"durans/internal/client/journal"
	"durans/internal/client/retry"
	"durans/internal/protocol/command"
	"durans/internal/protocol/control"
	"durans/internal/protocol/settings"
)

// replay is the progress of bringing a new worker up to date.
type replay struct {
	number     uint64 // which of the client's recoveries this is, or zero for a start with no fault
	start      time.Duration
	end        uint64 // the newest delivered entry of the slot's group
	sentBefore uint64 // the newest entry that an earlier worker was sent
	// total counts the commands of the restore, and the delivered entries. So many of them have been sent, and are left to finish.
	total, sent, left int
	commands, bytes   uint64 // for the user: entries sent again, and memory restored
	diverged          bool
	// substitution is the saved outputs that this worker is given. It holds also for the entries that are sent after the replay has ended.
	substitution substitution
}

// adopt takes the coordinator's answer to a request for a slot's next worker.
func (p *replayer) adopt(s *slot, started *control.Started, attachment Attachment) {
	s.migration = nil // any Leave so far was about the last server, and one about this server is still to come
	o := &s.outage
	o.unverifiedAlarm = cmp.Or(started.UnverifiedAlarm, o.unverifiedAlarm)
	if o.withoutFault && !o.faulted && !o.unverifiedAlarm.IsZero() { // the slot had a fault after all, and only a recovery settles that
		p.noteOutage(s, failure{class: retry.Outside, cause: o.unverifiedAlarm}, 0)
	}
	if started.Error != "" {
		s.fail(failure{class: retry.Starved, cause: because(started.Error)})
		return
	}
	opened, err := p.openConnection(started, attachment)
	if err != nil {
		s.fail(failure{class: retry.Starved, cause: because(err.Error())})
		return
	}
	p.memoryLimit.prune()
	s.takeOver(opened)
	s.become(replaying)
	p.begin(s)
}

// begin plans the work of a new worker. A slot's first worker is no different: it has an empty checkpoint, and the journal to run.
func (p *replayer) begin(s *slot) {
	s.replay = replay{start: p.env.Now(), sentBefore: s.newestSent, substitution: s.substitution}
	r := &s.replay
	if s.outage.faulted {
		p.recoveries++
		r.number = p.recoveries
	}
	r.total, r.bytes = s.restorer.plan(p.checkpointObjects(s), p.store)
	group := p.group(s)
	for e := range p.journal.Entries() {
		if !wanted(e) || !slices.Contains(group, e.Tag.slot) || e.Seq <= e.Tag.slot.savedCut || r.substitution.omits(e) {
			continue
		}
		if e.State == journal.Delivered {
			r.end = e.Seq
		}
		if e.Tag.slot != s {
			continue
		}
		if e.State == journal.Delivered {
			r.total++
		}
		if e.Seq <= s.newestSent && e.Flags&(command.Before|command.After) == 0 {
			r.commands++
		}
	}
	r.left = r.total
	if err := p.journal.Damage(); err != nil {
		s.fail(failure{cause: because(err.Error()), final: true})
	}
}

// verify compares a replayed result with the result that the program has. It never touches the program's memory.
func (p *replayer) verify(s *slot, r result) {
	e := r.entry
	s.replay.left--
	if e.Flags&command.Unverified != 0 || s.replay.substitution.replaces(e) || r.hash() == e.Hash {
		return
	}
	accepting := p.settings.ContinueOnDivergence
	if s.replay.diverged && (!accepting || !e.Tag.mustMatch) {
		return
	}
	if alarmed := p.alarmedInGroup(s); alarmed != nil {
		p.condemnResult(s, e, alarmed)
		return
	}
	s.replay.diverged = true
	likely := p.likelyKernels(e)
	report := divergenceReport(likely)
	if !accepting || e.Tag.mustMatch {
		// The next replay uses other saved outputs. If one gets through, the kernels that may be the cause stay suspect.
		p.trials.noteDivergence(s, p.feedingKernels(e))
		s.substitution = s.substitution.next()
		s.fail(failure{class: retry.Diverged, cause: because(divergence(likely)), entry: e})
	} else if !p.toldOfDivergence {
		p.toldOfDivergence = true
		report.Text = divergence(likely) + "; going on from the replayed state, as --on-divergence continue asks"
	}
	p.reportOn(s, report)
}

// alarmedInGroup returns a slot of the group whose results may have been delivered ahead of a detector's alarm, or nil.
func (p *replayer) alarmedInGroup(s *slot) *slot {
	for _, other := range p.group(s) {
		if !other.outage.unverifiedAlarm.IsZero() {
			return other
		}
	}
	return nil
}

// condemnResult acts on a replay that differs at e after a late alarm. The program holds a wrong result, which no retry can take back.
func (p *replayer) condemnResult(s *slot, e *entry, alarmed *slot) {
	remedy := "run it again, with --checkpoint sync so that every result waits for a check"
	if cause := e.Tag.domain.strayCause(true); cause != "" { // that flag would hide this cause
		remedy = "check the device and the kernels; " + cause
	}
	s.fail(failure{entry: e, final: true, cause: because(fmt.Sprintf(
		"a result that the program has already seen is wrong: it was released before an alarm (%s), and its replay differs; "+
			"discard the program's output and %s", alarmed.outage.unverifiedAlarm, remedy))})
	p.reportOn(alarmed, divergenceReport(p.likelyKernels(e)))
}

// caughtUp reports whether a slot holds up no replay of its group.
func (s *slot) caughtUp() bool {
	return s.phase != starting && s.phase != pausing && s.replay.left == 0 && s.drill == "" && s.failure == nil
}

// finish ends the replays of a slot's group, if all have caught up. They end together,
// since a new result at one slot may rest on a state that the replay at another finds to differ.
func (p *replayer) finish(s *slot) {
	group := p.group(s)
	if slices.ContainsFunc(group, func(s *slot) bool { return !s.caughtUp() }) {
		return
	}
	group = slices.DeleteFunc(group, func(s *slot) bool { return s.phase != replaying })
	for _, s := range group {
		p.drills.fire(s, settings.AtRecovery, s.replay.number) // the drill fires halfway through the replay or, with an empty replay, here
		if s.drill != "" {
			return
		}
	}
	if i := slices.IndexFunc(group, func(s *slot) bool { return s.outage.faulted }); i >= 0 {
		for _, s := range group {
			if !s.outage.faulted { // its work is a cost of that fault
				group[i].replay.commands += s.replay.commands
				group[i].replay.bytes += s.replay.bytes
			}
		}
	}
	for _, s := range group {
		p.resume(s)
	}
}

// resume lets a slot run new commands, and tells the user of the recovery.
func (p *replayer) resume(s *slot) {
	s.become(running)
	p.delivery.deliverWithheld(s)
	o := &s.outage
	if o.faulted {
		seconds := p.since(o.start).Seconds()
		p.checkpoints.noteReplay(p.since(s.replay.start))
		report := control.Report{Kind: control.Recovered, Seconds: seconds, Replayed: s.replay.commands, Bytes: s.replay.bytes}
		if !o.unfit {
			report.Text = fmt.Sprintf("%s; restored %s and replayed %s in %.2f s",
				workerLost(o.cause), prose.Bytes(s.replay.bytes), prose.Count(s.replay.commands, "command"), seconds)
		}
		p.reportOn(s, report)
	}
	o.faulted = false
	o.withoutFault = false
	if o.starved.IsZero() {
		*o = outage{}
	}
	p.needsDispatch = true
}
