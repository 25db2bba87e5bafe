package engine

import (
	"slices"
	"time"

	"github.com/zeebo/xxh3"
)

const (
	// A pass has as many probes as take about as long as the rest of the pass, within these bounds.
	minProbes, maxProbes = 8, 512
	// maxSearchPasses bounds the whole search, and maxRoundPasses the passes with the same probes, for a kernel that differs only now and then.
	maxSearchPasses = 12
	maxRoundPasses  = 5
)

// culpritSearch looks for the first launch of an interval that does not repeat.
//
// A probe hashes all memory after one launch. A round makes passes with the same probes until two passes
// differ. The launch is then after the last probe that agrees, and the next round has its probes from there to the first that does not.
type culpritSearch struct {
	culprit *Kernel

	launches    []int // where the interval's launches are among its commands
	first, last int   // the launches that may be the one
	plainPass   time.Duration
	passes      int

	// These are about the present round.
	probed      []int          // the launches that have a probe after them
	commands    []*entry       // the interval's, with the probes
	probeOf     map[*entry]int // for each Hash of a probe, the probe's place in probed
	firstSums   []uint64       // what the probes found in the round's first pass
	sums        []uint64       // and in this pass
	roundPasses int
}

func (c *culpritSearch) isProbe(e *entry) bool {
	_, found := c.probeOf[e]
	return found
}

func (c *culpritSearch) takeProbe(e *entry, digests []byte) {
	sum := &c.sums[c.probeOf[e]]
	*sum = xxh3.HashSeed(digests, *sum)
}

// searchOn follows a pass of an interval that has differed. It returns the commands of the next pass, or nil if the search is over.
func (r *intervalTrials) searchOn(t *intervalTrial) []*entry {
	c := &t.search
	switch {
	case c.passes == 0:
		c.plainPass = r.since(t.batchStart)
		for i, e := range t.commands {
			if e.Tag.kernel != nil {
				c.launches = append(c.launches, i)
			}
		}
		if len(c.launches) == 0 || len(t.variable) == 0 {
			return nil
		}
		c.last = len(c.launches) - 1
		r.planRound(t)
	case c.roundPasses == 1:
		c.firstSums = c.sums
	case !slices.Equal(c.sums, c.firstSums):
		c.narrow()
		if c.first == c.last {
			c.culprit = t.commands[c.launches[c.first]].Tag.kernel
			return nil
		}
		r.planRound(t)
	}
	if c.passes == maxSearchPasses || c.roundPasses == maxRoundPasses || !r.policy.affordsSearch(r.since(t.start)+2*c.plainPass) {
		return nil
	}
	c.passes++
	c.roundPasses++
	c.sums = make([]uint64, len(c.probed))
	return c.commands
}

// narrow keeps the launches between the last probe that agrees and the first that does not.
func (c *culpritSearch) narrow() {
	c.first = 0
	for i, launch := range c.probed {
		if c.sums[i] != c.firstSums[i] {
			c.last = launch
			return
		}
		c.first = launch + 1
	}
}

// planRound spreads probes evenly over the launches that are left. One more comes before them, in case an earlier launch differs this time.
func (r *intervalTrials) planRound(t *intervalTrial) {
	c := &t.search
	left := c.last - c.first + 1
	affordable := c.plainPass / (r.checkpoints.costs().HashTime(t.domain.space.Live()) + trialCost)
	probes := min(max(int(affordable), minProbes), maxProbes, left)
	c.probed, c.commands, c.probeOf, c.roundPasses = nil, nil, map[*entry]int{}, 0
	if c.first > 0 {
		c.probed = append(c.probed, c.first-1)
	}
	for i := 1; i <= probes; i++ {
		c.probed = append(c.probed, c.first+i*left/probes-1)
	}
	copied := 0
	for place, launch := range c.probed {
		c.commands = append(c.commands, t.commands[copied:c.launches[launch]+1]...)
		copied = c.launches[launch] + 1
		for _, hash := range r.hashes(t, t.variable) {
			c.probeOf[hash] = place
			c.commands = append(c.commands, hash)
		}
	}
	c.commands = append(c.commands, t.commands[copied:]...)
}
