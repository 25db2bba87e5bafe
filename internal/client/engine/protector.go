package engine

import (
	"time"

	"durans/internal/client/chooser"
	"durans/internal/protocol/command"
	"durans/internal/protocol/protection"
)

// protector chooses the launches that --protect duplicates. A launch is chosen once, when it is dispatched, and its replays keep the choice.
type protector struct {
	*common
	chooser *chooser.Chooser // nil without --protect

	launched    bool
	firstLaunch time.Duration
	probe       *Op // no launch is dispatched until this one has been measured
	duplicates  uint64
	scripted    bool // as far as the user knows, the run follows the predicted one
}

func newProtector(c *common, plan *protection.Plan) *protector {
	p := &protector{common: c}
	if plan != nil {
		p.chooser = chooser.New(plan)
		p.scripted = p.chooser.Scripted()
	}
	return p
}

func (p *protector) enabled() bool { return p.chooser != nil }

// measuring reports whether launches must wait for the cost of an earlier one.
func (p *protector) measuring() bool { return p.probe != nil }

// duplicated is how many launches have run more than once.
func (p *protector) duplicated() uint64 { return p.duplicates }

// choose returns the flags that protection gives a launch.
func (p *protector) choose(op *Op) (flags command.Flags) {
	if !p.enabled() {
		return 0
	}
	k := op.Kernel
	if k.predicted == nil {
		var unknown bool
		k.predicted, unknown = p.chooser.Lookup(k.Name, k.Source)
		if unknown {
			p.sayOnce(chooser.UnknownKernelMessage(k.label()))
		}
	}
	if !p.launched {
		p.launched, p.firstLaunch = true, p.env.Now()
	}
	op.choice = p.chooser.Choose(k.predicted, op.Items, op.writtenBytes(), !k.duplication.skipped, p.since(p.firstLaunch).Seconds())
	if p.scripted && !p.chooser.Scripted() {
		p.scripted = false
		p.sayOnce("this run has other launches or times than the predicted one, so from here on they are chosen as they come")
	}
	if op.choice == nil {
		return 0
	}
	if op.choice.Probe {
		p.probe = op
		flags |= command.Notify
	}
	if op.choice.Duplicate {
		flags |= command.Duplicate
	}
	return flags | command.Timed
}

// handleCost takes a Cost reply, and reports whether it made sense. The cost of a replay is recovery's time, and does not count.
func (p *protector) handleCost(s *slot, r *command.Reply) bool {
	e := s.inFlight.find(r.Seq)
	if e == nil {
		return false
	}
	if op := e.Tag.op; op != nil && op.choice != nil {
		if r.Times[command.CostRuns] > 1 {
			p.duplicates++
		}
		run, extra := time.Duration(r.Times[command.CostRun]), time.Duration(r.Times[command.CostExtra])
		p.chooser.Measure(op.choice, run.Seconds(), extra.Seconds(), p.since(p.firstLaunch).Seconds())
		op.choice = nil
		p.dropChoice(op)
	}
	return true
}

// dropChoice is for a launch that has been measured, or never will be.
func (p *protector) dropChoice(op *Op) {
	if op.choice != nil {
		p.chooser.Drop(op.choice)
		op.choice = nil
	}
	if p.probe == op {
		p.probe = nil
		p.needsDispatch = true
	}
}
