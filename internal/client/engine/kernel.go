package engine

import (
	"cmp"
	"math"

	"durans/internal/base/printed"
	"durans/internal/client/chooser"
	"durans/internal/protocol/command"
)

// Kernel is what the engine knows of one kernel function.
type Kernel struct {
	// Name is for events and predictions. Label, unless it is empty, takes its place in messages.
	Name, Label string
	// Source is a checksum of the text of the kernel's program, or zero if there is no text.
	Source   uint64
	Ordering command.Ordering
	// Races says that several of the kernel's work-items update one place with no atomics. It may become true at any launch.
	Races bool
	// Varies says that the kernel reads a clock or the like, so that even a launch of one work-item does not repeat.
	Varies bool
	// Breaks is zero unless the formats that the kernel prints with are known.
	Breaks printed.Breaks
	// Indirect says that the kernel may write memory that is not among its arguments, so running it twice is not safe.
	Indirect bool
	// Exposes says that the kernel may leave an address where a later launch or the host finds it.
	Exposes bool
	// Opaque says that nothing shows which of its arguments the kernel writes, so those that it declares read-only are audited.
	Opaque bool

	ranLong     bool // the last wait for this kernel outlasted the spin, so the next one sleeps at once
	evidence    evidence
	audited     audited
	duplication duplication
	predicted   *chooser.Kernel // what --protect knows of the kernel
}

// label is what messages call the kernel.
func (k *Kernel) label() string { return cmp.Or(k.Label, k.Name) }

// Include makes a Kernel that stands for several, which are launched as one, at least as suspect as one of them is now.
func (k *Kernel) Include(part *Kernel) {
	k.Ordering = max(k.Ordering, part.Ordering)
	k.Races = k.Races || part.Races
	k.Varies = k.Varies || part.Varies
	k.evidence.differs = k.evidence.differs || part.evidence.differs
}

// dependsOnOrder reports whether the kernel's code shows that the order of its work-items matters.
// Runs that agree then prove little, since other data or timing can change that order.
func (k *Kernel) dependsOnOrder() bool { return k.Ordering == command.OrderedAtomics || k.Races }

// racy reports whether the kernel's code has atomics or a race that could explain two runs that differ.
func (k *Kernel) racy() bool { return k.Ordering == command.CommutingAtomics || k.dependsOnOrder() }

// commutingLaunches is how long a kernel whose atomics commute is suspect if it can have no trial. Its code is good evidence already.
const commutingLaunches = 4

// suspect reports whether a launch of so many work-items must be saved before the program sees what it computed.
func (k *Kernel) suspect(items uint64) bool {
	switch {
	case k.evidence.differs, k.Varies:
		return true
	case items == 1: // the work-item has nothing to race with
		return false
	case k.dependsOnOrder():
		return true
	case k.evidence.intervals.vouchesFor(sizeOf(items)):
		return false
	case k.Ordering == command.Unreadable:
		return k.evidence.agreements < agreementsToTrust
	case k.Ordering == command.CommutingAtomics:
		return k.evidence.agreements == 0 && k.evidence.launches <= commutingLaunches
	}
	return false
}

// staysSuspect reports whether there is little hope that trials will clear a kernel.
func (k *Kernel) staysSuspect() bool {
	return k.suspect(math.MaxUint64) && (k.evidence.differs || k.dependsOnOrder() || k.Indirect || k.evidence.launches > maxSuspectLaunches)
}
