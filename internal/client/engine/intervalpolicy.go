package engine

import (
	"slices"
	"time"

	"durans/internal/protocol/control"
	"durans/internal/protocol/settings"
)

const (
	// While trials of intervals are young, they may take earlyCredit times what saving has cost, since
	// they are likely to end that cost for good. After earlyIntervalTrials of them, they may take as much as saving has.
	earlyCredit         = 8
	earlyIntervalTrials = 16
	// searchOverdraft is how far the search for a kernel that has differed may go beyond that, so that the user hears its name early.
	searchOverdraft = 10 * time.Second
	// A retrial takes up to retrialCheckpoints: one to begin a short interval, and one to end it.
	retrialCheckpoints = 2
	// The first retrial does not wait for the budget, once the job has run firstRetrialAfter times its cost since the last trial.
	// A kernel is likeliest to have repeated by luck in a job's first steps, whose data are often zeros or small whole numbers.
	firstRetrialAfter = 50
)

// intervalPolicy decides which intervals are tried (intervaltrial.go), and draws the conclusions.
//
// A job with a hundred kernels and gigabytes of memory would never get through its trials of single launches. But while its launches
// are suspect it has a checkpoint for each result, so the commands between two checkpoints can be run again, and vouch for all their kernels.
// Those trials are paid for out of what the saving costs. Once the kernels are cleared, a rare retrial is paid for out of the budget for trials.
type intervalPolicy struct {
	*common
	checkpoints *checkpoints
	suspects    *suspects
	trials      *trials

	credit time.Duration // what saving has earned and trials have not spent, beyond firstTrialsBudget
	tried  int
	took   time.Duration // by all trials of intervals
}

// intervalHistory is how the trials of one domain's intervals have gone.
type intervalHistory struct {
	// untriable says that the last interval could not be tried, so that its kernels need trials of single launches.
	untriable bool
	// unexplained says that an interval has differed, and that the cause has not been found.
	unexplained bool
	// After a trial that settles nothing, passOver intervals go without. pause is that number for the next such trial.
	passOver, pause int

	// longest is the most entries in an interval that has repeated, and longestTook is what its trial took. A retrial covers as many.
	longest     uint64
	longestTook time.Duration
	// A retrial is due once the program has made retryAtLaunch launches, or at retryAtTime.
	retryAtLaunch uint64
	retryAtTime   time.Duration
	retryLeft     int  // checkpoints that the retrial in progress may yet ask for
	retryAsked    bool // the next checkpoint is for the retrial
	retried       bool // some retrial has begun
	// repeatedAt is when the last trial that repeated ended.
	repeatedAt time.Duration
}

// choose surveys the intervals that a new checkpoint ends, and picks the one to be tried after it, if any.
func (p *intervalPolicy) choose(k *draft) {
	if !k.forDelivery || !p.suspects.savesBeforeDelivery() {
		return
	}
	for _, s := range k.slots {
		k.intervals = append(k.intervals, p.surveyIntervals(s, k.cut)...)
	}
	if i := slices.IndexFunc(k.intervals, p.worthTrying); i >= 0 && !k.forMigration {
		k.toTry = k.intervals[i]
	}
}

// worthTrying reports whether an interval is to be tried. Kernels that are launched only once, as at a job's start, are not worth it.
func (p *intervalPolicy) worthTrying(v *journalInterval) bool {
	h := &v.domain.history
	recurs := slices.ContainsFunc(v.kernels, func(l launched) bool { return l.unproven() && l.evidence.intervals.saved > 0 })
	possible := v.triable() && !p.guarded && !slices.ContainsFunc(v.kernels, launched.neverRepeats)
	return possible && (h.retryAsked || recurs && h.passOver == 0) && p.affords(v)
}

// affords reports whether there is time for an interval's trial, which takes about as long as the interval and its checkpoint have.
func (p *intervalPolicy) affords(v *journalInterval) bool {
	if v.domain.history.retryAsked {
		return p.checkpoints.workAtRisk() <= p.trials.spareTime()
	}
	return p.checkpoints.workAtRisk() <= firstTrialsBudget+p.credit
}

// affordsSearch reports whether the search for the kernel that has differed may go on, in a trial that will then have taken so long.
func (p *intervalPolicy) affordsSearch(total time.Duration) bool {
	return total <= p.credit+searchOverdraft
}

// noteSaved follows a checkpoint that has ended these intervals at this cost, and reports whether it was a retrial's.
func (p *intervalPolicy) noteSaved(intervals []*journalInterval, cost time.Duration) (forRetrial bool) {
	for _, v := range intervals {
		h := &v.domain.history
		h.untriable = !v.triable()
		h.passOver = max(h.passOver-1, 0)
		forRetrial = forRetrial || h.retryAsked
		h.retryAsked = false
		for _, l := range v.kernels {
			if l.unproven() {
				l.evidence.intervals.saved++
			}
		}
	}
	switch {
	case len(intervals) == 0:
	case forRetrial:
		p.trials.chargeTrials(cost)
	case slices.ContainsFunc(intervals, func(v *journalInterval) bool { return !v.triable() }):
		p.trials.creditTrials(cost)
	case p.tried < earlyIntervalTrials:
		p.credit += earlyCredit * cost
	default:
		p.credit += cost
	}
	return forRetrial
}

// askForRetrial makes the next result of a queue wait for a checkpoint, if a retrial needs one.
// A kernel may have repeated only because of its data so far.
func (p *intervalPolicy) askForRetrial(q *Queue) {
	h, saved := &q.domain.history, q.slot.savedCut
	if q.launch <= saved || p.journal.Next()-saved < h.longest || p.suspects.feederOf(q) > saved {
		return
	}
	if h.retryLeft == 0 {
		due := p.launches >= h.retryAtLaunch || p.env.Now() >= h.retryAtTime
		if !due || p.settings.Checkpoint.Mode == settings.Never {
			return
		}
		cost := (retrialCheckpoints + 1) * h.longestTook
		if lacking := cost + initialBudget - p.trials.spareTime(); lacking > 0 {
			if h.retried || p.trials.spareTime() < 0 || p.since(h.repeatedAt) < firstRetrialAfter*(cost+initialBudget) {
				return
			}
			p.trials.creditTrials(lacking)
		}
		h.retryLeft, h.retried = retrialCheckpoints, true
		p.scheduleRetrial(h)
	}
	h.retryLeft--
	h.retryAsked = true
	p.suspects.distrustLaunch(q, q.launch)
}

func (p *intervalPolicy) scheduleRetrial(h *intervalHistory) {
	h.retryAtLaunch, h.retryAtTime = 2*p.launches, p.env.Now()+steadyTrials*h.longestTook
}

// timeInTrials is how long all trials of intervals have taken.
func (p *intervalPolicy) timeInTrials() time.Duration { return p.took }

// conclude takes what a trial has found, however it ended.
func (p *intervalPolicy) conclude(t *intervalTrial) {
	h, took := &t.domain.history, p.since(t.start)
	p.tried++
	p.took += took
	p.spent += took
	charged := took
	if t.unfinished > 0 { // the wait for a lost worker or server must not keep the next trial from being paid for
		charged = t.batchStart - t.start
	}
	if t.isRetrial {
		p.trials.chargeTrials(charged)
		h.retryLeft = 0
	} else {
		p.credit -= charged
	}
	report := control.Report{Kind: control.Trial, Outcome: t.outcome, Seconds: took.Seconds(), Bytes: t.differingBytes}
	if t.search.culprit != nil {
		report.Kernels = []string{t.search.culprit.Name}
	}
	p.reportOn(t.slot, report)
	switch t.outcome {
	case control.Differed:
		p.noteDifference(t)
	case control.Repeated:
		for _, l := range t.kernels {
			l.evidence.intervals.noteAgreement(l.size)
		}
		if t.to-t.from >= h.longest {
			h.longest, h.longestTook = t.to-t.from, took
		}
		h.repeatedAt = p.env.Now()
		h.unexplained = h.unexplained && slices.ContainsFunc(t.kernels, launched.unproven)
		p.scheduleRetrial(h)
		return
	}
	if t.search.culprit == nil {
		h.passOver, h.pause = h.pause, 2*h.pause+1
	}
}

// noteDifference makes all of an interval's kernels earn their trust again, since more than one of them may not repeat.
func (p *intervalPolicy) noteDifference(t *intervalTrial) {
	culprit := t.search.culprit
	for _, l := range t.kernels {
		l.evidence.agreements = 0
		clear(l.evidence.intervals.agreed[:])
		if culprit == nil {
			l.evidence.intervals.owed = intervalsAfterDoubt
		}
	}
	if culprit != nil {
		culprit.evidence.differs = true
	}
	t.domain.history.unexplained = culprit == nil
	p.suspects.distrustJournal(t.slot)
}
