package engine

import (
	"fmt"
	"slices"
	"time"

	"durans/internal/base/prose"
	"durans/internal/protocol/command"
	"durans/internal/protocol/settings"
)

const (
	// outputReadCost is about what one Before or After read takes, apart from its bytes.
	outputReadCost = 15 * time.Microsecond
	// outputsPerCheckpoint is how many checkpoints' worth of time may go on outputs before a checkpoint
	// is taken, which shows whether checkpoints still cost as much as they did.
	outputsPerCheckpoint = 4

	// The user is told once saving has taken over costlyShare of the time, but not before so many savings and so much time.
	costlyShare   = 0.1
	costlySavings = 3
	costlyTime    = 200 * time.Millisecond
)

// savingPolicy chooses between outputs and checkpoints for the saving of suspect launches, and follows what the saving costs.
//
// Outputs cost time at each launch, and a checkpoint at each delivery. The choice falls due at the launch,
// before the next delivery is known, so it goes by the launches between the last two deliveries.
type savingPolicy struct {
	*common
	checkpoints    *checkpoints
	suspects       *suspects
	trials         *trials
	intervalPolicy *intervalPolicy

	// What outputs would have cost for the launches since the last delivery, and for the launches between the two deliveries before.
	sinceDelivery, lastInterval time.Duration
	delivered                   uint64 // the newest suspect launch that the last delivery waited for
	// sinceCheckpoint is what outputs have cost since the last checkpoint, and lastDirty is the memory that that checkpoint covered.
	sinceCheckpoint time.Duration
	lastDirty       uint64
	// precautionDue says that the next checkpoint for a delivery is a precaution, and precautionCost is what the last such one took.
	precautionDue  bool
	precautionCost time.Duration

	// savings counts the savings so far. start is when the first ended, and cost is what the others have taken.
	// The first is left out, since it also has all that came before it to save.
	savings     int
	start, cost time.Duration
	kernels     []*Kernel   // those with suspect launches
	lasting     lastingCost // the same, for the domains that try intervals
	told        bool
}

// noteDelivery follows the dispatch of a read whose result will wait for a suspect launch.
func (p *savingPolicy) noteDelivery(launch uint64) {
	if launch > p.delivered {
		p.delivered = launch
		p.lastInterval = p.sinceDelivery
		p.sinceDelivery = 0
	}
}

// planOutput returns the saving of a launch's own output, or nil if a checkpoint is cheaper or nothing need be saved.
func (p *savingPolicy) planOutput(op *Op) *savedOutput {
	if !op.suspect && !p.trials.wantsPrecaution(op.Kernel) {
		return nil
	}
	estimate, bytes := p.estimateOutput(op)
	possible := len(p.slots) == 1 && op.queue.slot.unsaved.first == 0 && bytes > 0
	if !op.suspect {
		if !p.trials.payForPrecaution(op.Kernel, estimate, bytes, possible) {
			return nil
		}
		return &savedOutput{precaution: true, estimate: estimate}
	}
	p.sinceDelivery += estimate
	p.listSuspect(op.Kernel)
	if !possible || !p.prefersOutput(op) {
		return nil
	}
	p.sinceCheckpoint += estimate
	return &savedOutput{estimate: estimate}
}

func (p *savingPolicy) listSuspect(k *Kernel) {
	if !k.evidence.listed {
		k.evidence.listed = true
		p.kernels = append(p.kernels, k)
	}
}

// planAnywhere is planOutput for a launch in an Anywhere domain, which is about to be journalled. Such a launch is left to a checkpoint.
// Its own output would take two passes over all of the domain's memory, and a checkpoint takes one, for any number of launches.
func (p *savingPolicy) planAnywhere(op *Op) {
	switch {
	case op.suspect:
		p.listSuspect(op.Kernel)
	case op.Kernel.evidence.intervals.vouchesFor(sizeOf(op.Items)):
	case p.settings.Checkpoint.Mode != settings.Never && p.trials.wantsPrecaution(op.Kernel):
		op.queue.domain.unproven = p.journal.Next()
		op.Kernel.evidence.notePrecaution(p.precautionCost)
	}
}

// takePrecaution makes the next results of an Anywhere domain's queue wait for a checkpoint
// of its unproven launches, if no checkpoint is due anyway and the budget for precautions has room for one.
func (p *savingPolicy) takePrecaution(q *Queue) {
	d, saved := q.domain, q.slot.savedCut
	if d.unproven <= saved {
		d.unproven = 0
		return
	}
	usage, costs := p.store.Total(), p.checkpoints.costs()
	if p.suspects.feederOf(q) <= saved && p.trials.affordsPrecaution(costs.Time(usage.Dirty)+costs.HashTime(usage.Hashed), usage.Dirty) {
		p.suspects.distrustLaunch(q, d.unproven)
		p.precautionDue = true
	}
}

// estimateOutput returns how long the saving of a launch's output would take, and how many bytes the output can have.
func (p *savingPolicy) estimateOutput(op *Op) (cost time.Duration, bytes uint64) {
	for i, r := range op.Access {
		pass := time.Duration(1+r.Size/command.PieceSize)*outputReadCost + p.checkpoints.costs().ReadTime(r.Size)
		switch {
		case op.computes(i):
			cost += 2 * pass
			bytes += r.Size
		case p.suspects.mayDiffer(op, i):
			cost += pass
		}
	}
	return cost, bytes
}

// prefersOutput reports whether a suspect launch's own output is the cheaper way to save it.
func (p *savingPolicy) prefersOutput(op *Op) bool {
	switch {
	case p.settings.Checkpoint.Mode == settings.Never:
		return true
	case p.settings.Detect.Scrub: // the health check that ends an output goes over all memory
		return false
	}
	checkpoint := p.checkpoints.costs().Time(max(p.lastDirty, p.store.Total().Dirty, command.Written(op.Access)))
	return max(p.sinceDelivery, p.lastInterval) <= checkpoint && p.sinceCheckpoint <= outputsPerCheckpoint*checkpoint
}

// chargeOutput follows the saving of a launch's output.
func (p *savingPolicy) chargeOutput(o *savedOutput) {
	p.spent += o.took
	if o.precaution {
		p.trials.chargePrecaution(o.took - o.estimate) // the estimate has been paid
		p.checkpoints.notePrecaution(o.bytes)
	} else {
		p.charge(o.took)
	}
}

// chargeCheckpoint follows every checkpoint, with the time for which it held up the program.
func (p *savingPolicy) chargeCheckpoint(k *draft, cost time.Duration) {
	p.sinceCheckpoint = 0
	p.lastDirty = k.dirtyBytes
	forRetrial := p.intervalPolicy.noteSaved(k.intervals, cost)
	switch {
	case !k.forDelivery || !p.suspects.savesBeforeDelivery() || forRetrial:
	case p.precautionDue:
		p.precautionDue, p.precautionCost = false, cost
		p.trials.chargePrecaution(cost)
	case len(k.intervals) > 0:
		p.chargeIntervals(k, cost)
	case k.hashing.bytes > 0 && p.savings < earlyIntervalTrials: // a trial of one launch costs several such checkpoints
		p.trials.creditTrials((earlyCredit - 1) * cost)
		p.charge(cost)
	default:
		p.charge(cost)
	}
}

// charge counts time that a suspect kernel has cost, and tells the user once that is much.
func (p *savingPolicy) charge(cost time.Duration) {
	p.trials.creditTrials(cost)
	p.savings++
	if p.savings == 1 {
		p.start = p.env.Now()
		return
	}
	p.cost += cost
	share := p.cost.Seconds() / p.since(p.start).Seconds()
	if p.told || p.savings <= costlySavings || p.cost < costlyTime || share <= costlyShare {
		return
	}
	var names []string
	for _, k := range p.kernels {
		if k.staysSuspect() && !slices.Contains(names, k.label()) {
			names = append(names, k.label())
		}
	}
	if len(names) == 0 {
		return
	}
	p.told = true
	p.say(fmt.Sprintf("kernel %s may give other results when it is replayed, so what it computes is saved before the program sees it, "+
		"which has taken %s%% of the time so far; to pay less, %s; %s", anyOf(names), prose.Percent(min(share, 1)), repeatAdvice, skippingSaving))
}
