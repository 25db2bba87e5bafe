package engine

import (
	"math"
	"slices"
	"time"

	"durans/internal/client/checkpoint"
	"durans/internal/client/journal"
	"durans/internal/protocol/command"
)

const (
	// agreementsToTrust is how many trials a kernel must pass before they become rare, and its output is saved only if that is cheap.
	agreementsToTrust = 8
	// maxPrecautions ends precautions sooner for a kernel that has passed a trial, and is queued faster than it can have the other trials.
	maxPrecautions = 32
	// Each budget begins with initialBudget, and gets budgetShare of the run's time.
	initialBudget = 50 * time.Millisecond
	budgetShare   = 0.005
	// firstTrialsBudget is for the first trials of kernels that are too large for that budget, once the program reads their results.
	firstTrialsBudget = 200 * time.Millisecond
	// Before the first checkpoint, a program that reads a result in every earlyReadInterval launches keeps precautions for
	// trusted kernels too. Those take at most half of initialBudget, and end once the journal has earlyJournalBytes.
	earlyReadInterval = 32
	earlyJournalBytes = 6 << 20
	// trialPasses is how often a trial moves the launch's memory, and trialCost what a trial takes apart from that and the kernel.
	trialPasses = 3
	trialCost   = 200 * time.Microsecond
	// steadyTrials spaces the trials of a trusted kernel, which may begin to race only later: they end up at one part in so many of its time.
	steadyTrials = 1000
	// maxSuspectLaunches is when a kernel that trials have not cleared is reported like a kernel that they cannot clear.
	maxSuspectLaunches = 64
)

// trials gathers evidence about which kernels repeat, since a kernel's code does not show every race, and a binary may show nothing.
//
// In a trial the worker runs a launch twice and compares. Until a kernel has passed several trials, its output is saved as a
// precaution, which no result waits for and which a replay uses only if it has differed without. Trials and
// precautions each have a budget, so that a program whose kernels repeat is not held up.
type trials struct {
	*common
	checkpoints *checkpoints
	suspects    *suspects

	trialBudget, precautionBudget budget
	firstTrials                   budget // this budget does not grow
	readAt                        uint64 // how many launches the program had made at its latest read
}

// budget is time that may be spent on evidence.
type budget struct{ spent time.Duration }

// evidence is what running a kernel has shown about whether it repeats.
type evidence struct {
	differs    bool
	agreements int    // trials passed
	items      uint64 // the size of launch that those trials vouch for; few work-items may never run side by side
	launches   uint64
	firstAt    uint64        // how many launches the program had made before this kernel's first
	nextTrial  uint64        // no launch of the kernel before this one is tried
	pause      uint64        // how many launches to pass over if the next trial is given up
	run        time.Duration // of one launch, as the last trial found it
	// unsavedAt is one more than the count of checkpoints when an output last went unsaved. Later outputs are of no use before the next checkpoint.
	unsavedAt   uint64
	precautions int // outputs saved
	// cheapToSave says that the kernel's output costs so little beside its own time that the precaution need never end.
	cheapToSave bool
	listed      bool // the kernel is in savingPolicy.kernels
	intervals   intervalEvidence
}

// noteLaunch counts a launch of so many work-items, which follows so many earlier launches of the program's.
func (v *evidence) noteLaunch(items, earlier uint64) {
	if v.launches == 0 {
		v.firstAt = earlier
	}
	v.launches++
	if items/2 > v.items { // the evidence so far is about launches that were too small
		v.items = items
		v.agreements, v.precautions, v.nextTrial, v.pause = 0, 0, 0, 0
	}
}

// notePrecaution counts a launch that is to be saved as a precaution, at this cost.
func (v *evidence) notePrecaution(cost time.Duration) {
	v.precautions++
	v.cheapToSave = float64(cost) < budgetShare*float64(v.run)
}

func (v *evidence) needsPrecautions() bool {
	return v.agreements == 0 || v.agreements < agreementsToTrust && v.precautions < maxPrecautions || v.cheapToSave
}

// left is what remains of a budget that grows as the run goes on.
func (t *trials) left(b budget) time.Duration {
	return initialBudget + time.Duration(budgetShare*float64(t.env.Now())) - b.spent
}

func (t *trials) noteRead() { t.readAt = t.launches }

func (t *trials) chargePrecaution(cost time.Duration) { t.precautionBudget.spent += cost }

// affordsPrecaution reports whether there is so much time and memory to spare. A precaution must never be what makes the journal spill.
func (t *trials) affordsPrecaution(cost time.Duration, bytes uint64) bool {
	return cost <= t.left(t.precautionBudget) && t.blobs.Stats().Memory+bytes <= t.settings.Memory/4
}

// creditTrials adds the time that a suspect kernel has cost to the budget for trials, since a trial may end that cost.
func (t *trials) creditTrials(cost time.Duration) { t.trialBudget.spent -= cost }

// chargeTrials and spareTime let trials of intervals use the budget for trials.
func (t *trials) chargeTrials(cost time.Duration) { t.trialBudget.spent += cost }
func (t *trials) spareTime() time.Duration        { return t.left(t.trialBudget) }

// gathersEvidence reports whether more could be learnt of a kernel. Duplication learns the same, and drills would mislead.
func (t *trials) gathersEvidence(k *Kernel) bool {
	return !t.guarded && !k.evidence.differs && !k.dependsOnOrder() && k.evidence.items > 1
}

func (t *trials) wantsPrecaution(k *Kernel) bool {
	checkpoints := t.checkpoints.begun()
	early := checkpoints == 0 && t.readAt > 0 && t.launches-t.readAt < earlyReadInterval
	return (early || k.evidence.needsPrecautions()) && k.evidence.unsavedAt <= checkpoints && t.gathersEvidence(k)
}

// payForPrecaution takes the cost of a launch's output from the budget, and reports whether it could: saving the output must be
// possible, and there must be that much time and memory to spare.
func (t *trials) payForPrecaution(k *Kernel, estimate time.Duration, bytes uint64, possible bool) bool {
	v, needed := &k.evidence, estimate
	if !v.needsPrecautions() {
		needed += initialBudget / 2
		possible = possible && t.journal.Bytes()+bytes <= earlyJournalBytes
	}
	if !possible || !t.affordsPrecaution(needed, bytes) {
		v.unsavedAt = t.checkpoints.begun() + 1
		return false
	}
	t.precautionBudget.spent += estimate
	v.notePrecaution(estimate)
	return true
}

// trialPlan is how a launch is to be tried. Its budget is nil if the launch is to have no trial.
type trialPlan struct {
	budget    *budget
	allowance time.Duration // how long the first run may take
	scope     uint64        // see command.SetTrial
}

// plan decides on a trial of an entry that is being sent.
func (t *trials) plan(s *slot, e *entry, flags command.Flags) (p trialPlan) {
	k := e.Tag.kernel
	if k == nil || k.evidence.launches < k.evidence.nextTrial || s.trial != nil || s.phase != running || e.Seq <= s.newestSent {
		return p
	}
	// A call waits for the driver to take a launch with Confirm, and that is also when the driver compiles the kernel.
	v, op := &k.evidence, e.Tag.op
	if flags&(command.Confirm|command.Guarded|command.Audit) != 0 || e.State != journal.Pending || op.Items < v.items/2 {
		return p
	}
	if !t.suspects.savesBeforeDelivery() || !t.gathersEvidence(k) || k.Indirect {
		v.nextTrial = math.MaxUint64
		return p
	}
	if t.leftToIntervals(op) {
		return p
	}
	if op.Flags&command.Anywhere != 0 {
		p = t.planAnywhere(v, &op.queue.domain.space)
	} else {
		bytes, overhead := t.estimateTrial(op)
		p = t.fund(v, bytes, overhead)
		p.scope = op.Inputs
	}
	if p.budget == nil {
		v.nextTrial = v.launches + 1 + v.launches/16
	}
	return p
}

// leftToIntervals reports whether trials of intervals have cleared a launch, or are expected to.
func (t *trials) leftToIntervals(op *Op) bool {
	d := op.queue.domain
	return op.Kernel.evidence.intervals.vouchesFor(sizeOf(op.Items)) || op.suspect && t.triesIntervals(d) && !d.history.untriable
}

// fund finds the budget for a trial that copies so many bytes, and takes so long apart from the kernel.
func (t *trials) fund(v *evidence, bytes uint64, overhead time.Duration) trialPlan {
	allowance, firstAllowance := t.left(t.trialBudget)-overhead, firstTrialsBudget-t.firstTrials.spent-overhead
	switch {
	case bytes > t.settings.Memory/4:
	case allowance > v.run: // the worker does nothing else meanwhile, so it does not wait much longer than the kernel is likely to take
		return trialPlan{budget: &t.trialBudget, allowance: min(allowance, max(4*v.run, initialBudget))}
	case firstAllowance > v.run && v.agreements == 0 && t.readAt > v.firstAt:
		return trialPlan{budget: &t.firstTrials, allowance: firstAllowance}
	}
	return trialPlan{}
}

// planAnywhere plans the largest trial that can be paid for: one that copies all of the space, or else only some of it.
// The worker reads those bytes once, puts back what has changed, and compares by hashes.
func (t *trials) planAnywhere(v *evidence, space *checkpoint.Space) trialPlan {
	costs, live, room := t.checkpoints.costs(), space.Live(), t.settings.Memory/4
	fixed := trialCost + time.Duration(space.Allocations())*outputReadCost + trialPasses*costs.HashTime(live)
	if p := t.fund(v, live, fixed+costs.ReadTime(live+space.LikelyChanged())); p.budget != nil {
		return p
	}
	for bytes := min(live/2, room); bytes >= command.PieceSize; bytes /= 2 {
		if p := t.fund(v, bytes, fixed+costs.ReadTime(2*bytes)); p.budget != nil {
			p.scope = bytes
			return p
		}
	}
	return trialPlan{}
}

// estimateTrial returns the memory that a trial copies, which is all of each allocation that the launch may write,
// and the time that the trial takes apart from the kernel.
func (t *trials) estimateTrial(op *Op) (bytes uint64, overhead time.Duration) {
	costs := t.checkpoints.costs()
	var counted []command.ID
	for i, r := range op.Access {
		if !op.isInput(i) && !slices.Contains(counted, r.Mem) {
			bytes += t.journal.Object(r.Mem).Size
			counted = append(counted, r.Mem)
		}
	}
	return bytes, trialCost + trialPasses*costs.ReadTime(bytes)
}

// handleOutcome takes a worker's word on a trial, and reports whether the reply made sense.
func (t *trials) handleOutcome(s *slot, r *command.Reply) bool {
	e := s.inFlight.find(r.Seq)
	if e == nil || s.trial == nil {
		return false
	}
	extra := time.Duration(r.Times[command.CostExtra])
	s.trial.spent += extra
	s.trial = nil
	t.spent += extra
	if e.Tag.kernel == nil || e.State == journal.Void {
		return true
	}
	k, outcome := e.Tag.kernel, command.TrialOutcome(r.Status)
	v := &k.evidence
	v.run = time.Duration(r.Times[command.CostRun])
	switch {
	case outcome == command.Differed:
		t.noteDiffering(s, k)
	case outcome == command.Untried, outcome == command.Idle && k.Ordering == command.Unreadable: // the kernel may work only now and then
		v.nextTrial = v.launches + v.pause
		v.pause = 2*v.pause + 1
	default:
		v.agreements++
		v.pause = 0
		if v.agreements >= agreementsToTrust {
			v.nextTrial = v.launches + min(v.launches, uint64(extra*steadyTrials/max(v.run, 1)))
		}
	}
	return true
}

// noteDiffering acts on two runs of a launch that gave different results.
func (t *trials) noteDiffering(s *slot, k *Kernel) {
	if !k.evidence.differs && k.Ordering != command.OrderedAtomics {
		t.suspects.distrustJournal(s)
	}
	k.evidence.differs = true
}

// noteDivergence acts on a replay that differs, of which any of these kernels may be the cause.
func (t *trials) noteDivergence(s *slot, kernels []*Kernel) {
	for _, k := range kernels {
		k.evidence.differs = true
	}
	t.suspects.distrustJournal(s)
}
