package engine

import (
	"cmp"
	"math/bits"
	"slices"

	"durans/internal/protocol/command"
)

const (
	// intervalsToTrust is how many trials of intervals a kernel must pass. One would not do, since a job's first step often works on zeros.
	intervalsToTrust = 3
	// intervalsAfterDoubt is how many more it must pass after a difference whose cause was not found.
	intervalsAfterDoubt = 32
	// An interval with more commands than maxIntervalCommands, or more bytes in their heads than maxIntervalBytes, is not copied for a trial.
	maxIntervalCommands = 1 << 18
	maxIntervalBytes    = 256 << 20
)

// sizeClass is the number of bits in a launch's count of work-items.
type sizeClass uint8

const oneItem sizeClass = 1

func sizeOf(items uint64) sizeClass { return sizeClass(bits.Len64(items)) }

// intervalEvidence is what the trials of intervals have shown about one kernel.
type intervalEvidence struct {
	// agreed has the kernel's largest launch in each of the intervals that have repeated, as far as there is room, the largest first.
	// So one very large launch, as at a job's start, takes nothing from the evidence about the others.
	agreed [intervalsToTrust]sizeClass
	owed   int // intervals that must repeat before any more count
	saved  int // intervals that have been saved with an unproven launch of the kernel
}

// vouchesFor reports whether enough intervals have repeated with a launch of about this size, or a larger one.
func (v *intervalEvidence) vouchesFor(size sizeClass) bool {
	smallest := v.agreed[intervalsToTrust-1]
	return smallest != 0 && size <= smallest+1
}

func (v *intervalEvidence) noteAgreement(size sizeClass) {
	if v.owed > 0 {
		v.owed--
		return
	}
	v.agreed[intervalsToTrust-1] = max(v.agreed[intervalsToTrust-1], size)
	slices.SortFunc(v.agreed[:], func(a, b sizeClass) int { return cmp.Compare(b, a) })
}

// journalInterval is an Anywhere domain's part of the journal between two checkpoints.
type journalInterval struct {
	domain   *Domain
	from, to uint64     // the cuts of the two checkpoints
	kernels  []launched // in the order of their first launches
	destroys bool       // some command is a Destroy
	tooLong  bool
}

// triable reports whether the commands can be run again in the same worker.
func (v *journalInterval) triable() bool { return !v.destroys && !v.tooLong }

// launched is a kernel, and its largest launch in an interval.
type launched struct {
	*Kernel
	size sizeClass
}

// neverRepeats reports whether no trial can clear the launch.
func (l launched) neverRepeats() bool {
	return l.evidence.differs || l.Varies || l.dependsOnOrder() && l.size != oneItem
}

// unproven reports whether a trial could clear the launch, or end its precautions.
func (l launched) unproven() bool {
	return !l.neverRepeats() && l.size > oneItem && l.evidence.agreements < agreementsToTrust && !l.evidence.intervals.vouchesFor(l.size)
}

// triesIntervals reports whether a domain's kernels are cleared by trials of intervals.
func (c *common) triesIntervals(d *Domain) bool {
	return d.kernels >= c.limits.ManyKernels || d.space.Live() >= c.limits.MuchMemory
}

// surveyIntervals returns the intervals that a checkpoint of a slot with this cut would end, in the domains that try intervals.
func (c *common) surveyIntervals(s *slot, cut uint64) (intervals []*journalInterval) {
	if c.store.AtSlot(s.number).Hashed == 0 {
		return nil
	}
	first := max(s.savedCut, cut-min(cut, maxIntervalCommands)) + 1
	type use struct {
		domain *Domain
		kernel *Kernel
	}
	placeOf := map[use]int{}
	bytes := 0
	for seq := first; seq <= cut; seq++ {
		e := c.journal.At(seq)
		if e.Tag.slot != s || !wanted(e) || !c.triesIntervals(e.Tag.domain) {
			continue
		}
		i := slices.IndexFunc(intervals, func(v *journalInterval) bool { return v.domain == e.Tag.domain })
		if i < 0 {
			i = len(intervals)
			intervals = append(intervals, &journalInterval{domain: e.Tag.domain, from: s.savedCut, to: cut, tooLong: first > s.savedCut+1})
		}
		v := intervals[i]
		bytes += len(e.Head)
		v.destroys = v.destroys || e.Kind == command.Destroy
		v.tooLong = v.tooLong || bytes > maxIntervalBytes
		k := e.Tag.kernel
		if k == nil {
			continue
		}
		place, listed := placeOf[use{v.domain, k}]
		if !listed {
			place = len(v.kernels)
			placeOf[use{v.domain, k}] = place
			v.kernels = append(v.kernels, launched{Kernel: k})
		}
		v.kernels[place].size = max(v.kernels[place].size, e.Tag.size)
	}
	return intervals
}
