package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"durans/internal/base/prose"
)

const (
	// The user of a domain that tries intervals is told once saving takes over noticeableShare of the time.
	noticeableShare = 0.02
	// maxUnprovenIntervals is when a kernel that trials of intervals have not cleared is reported like one that they cannot clear.
	maxUnprovenIntervals = 32

	skippingSaving = "--on-divergence continue skips the saving, but after a fault the device may then disagree with what the program has read"
	repeatAdvice   = "read results less often, or make the kernel repeat (no races, and no atomics whose order matters)"
)

// lastingCost is what the checkpoints of intervals that will go on needing one have cost. The first only starts the clock.
type lastingCost struct {
	savings     int
	start, time time.Duration // start leaves out the time of all trials of intervals
	bytes       uint64
}

// chargeIntervals follows a checkpoint that results of a domain that tries intervals have waited for.
// It tells the user, once and early, if such checkpoints will go on and their cost is noticeable.
func (p *savingPolicy) chargeIntervals(k *draft, cost time.Duration) {
	i := slices.IndexFunc(k.intervals, func(v *journalInterval) bool { return !p.told && v.lastingCause() != "" })
	if i < 0 {
		return
	}
	c, now := &p.lasting, p.env.Now()-p.intervalPolicy.timeInTrials()
	c.savings++
	if c.savings == 1 {
		c.start = now
		return
	}
	c.time += cost
	c.bytes += k.readBytes
	share := c.time.Seconds() / (now - c.start).Seconds()
	if c.savings <= costlySavings || share <= noticeableShare {
		return
	}
	p.told = true
	v, reads := k.intervals[i], c.savings-1
	p.say(fmt.Sprintf("%s may give other results when it is replayed, so device memory is saved before the program sees a result; "+
		"the job is safe, but each such read takes %.3f s and saves %s, which is %s%% of the time; to pay less, %s; %s",
		v.lastingCause(), c.time.Seconds()/float64(reads), prose.Bytes(c.bytes/uint64(reads)), prose.Percent(min(share, 1)),
		cmp.Or(v.domain.RepeatAdvice, repeatAdvice), skippingSaving))
}

// lastingCause names what will make intervals like this one need a checkpoint for good. It returns nothing while trials may yet clear them.
func (v *journalInterval) lastingCause() string {
	if names := v.names(launched.neverRepeats); len(names) > 0 {
		return "kernel " + anyOf(names)
	}
	if v.domain.history.unexplained {
		return "some kernel"
	}
	hopeless := func(l launched) bool { return l.unproven() && l.evidence.intervals.saved > maxUnprovenIntervals }
	switch names := v.names(hopeless); {
	case len(names) == 0:
		return ""
	case v.destroys:
		return "kernel " + anyOf(names) + ", which cannot be tried since the program frees device memory between its reads,"
	default:
		return "kernel " + anyOf(names)
	}
}

func (v *journalInterval) names(wanted func(launched) bool) (names []string) {
	for _, l := range v.kernels {
		if !wanted(l) {
			continue
		}
		if name := l.label(); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
