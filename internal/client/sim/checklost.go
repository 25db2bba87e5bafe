package sim

import (
	"slices"
	"strings"

	"durans/internal/client/engine"
	"durans/internal/protocol/control"
)

// LossReason is a circumstance in which it is right to give up on work.
type LossReason uint8

// The reasons.
const (
	WrongBeforeAlarm LossReason = iota // a result was delivered ahead of a late alarm, and is wrong
	HiddenRace                         // a kernel does not repeat, and nothing showed that in time
	KernelBug                          // a kernel crashes every worker
	RepeatedCrash                      // three crashes have fallen on one command by chance
	NoProgress                         // twenty workers in a row got nothing done
	NoSpace                            // the disk is full, and memory has reached twice its limit
	DamagedSpill                       // the spill file has changed
	NoFitWorker                        // eight workers in a row could not give the program's memory its addresses
	LossReasons
)

func (r LossReason) String() string {
	return [...]string{
		"a wrong result ahead of a late alarm", "a race that nothing showed", "a kernel that always crashes", "three crashes at one command",
		"twenty faults with no progress", "a full disk at twice --memory", "a damaged spill file", "eight workers with other addresses",
	}[r]
}

// noteReport checks what the engine tells the user, at the moment that it does so.
func (c *checker) noteReport(slot int, r *control.Report) {
	switch r.Kind {
	case control.Checkpoint:
		c.checkCommit()
	case control.Fault:
		c.noteFault(slot, r.Cause)
	case control.Recovered:
		c.counts.Recoveries++
	case control.Trial:
		c.checkTrial(r)
	case control.Diverged:
		if !c.leaked && !c.raceMayHaveEscaped() {
			violate(noNeedlessLoss, "a replay differs, though every kernel that does not repeat is known for that (%v)", r.Kernels)
		}
	case control.Failed:
		c.failures++
		c.counts.Losses[c.excuse(r.Text)]++
	}
}

// checkTrial checks that a trial of an interval finds a difference only where there can be one, and blames only a kernel that races.
func (c *checker) checkTrial(r *control.Report) {
	switch r.Outcome {
	case control.Repeated:
		c.counts.TrialsRepeated++
		if c.trialHasRace {
			c.racesPassed++
		}
	case control.Differed:
		c.counts.TrialsDiffered++
		blamesSound := len(r.Kernels) > 0 && !strings.HasSuffix(r.Kernels[0], "-race")
		if c.faults.injected[MemoryError] == 0 && (blamesSound || !c.trialHasRace && !c.launched(hiddenRace)) {
			violate(rightBytes, "a trial finds that kernels which repeat do not (%v)", r.Kernels)
		}
	default:
		c.counts.TrialsInterrupted++
	}
	c.trialHasRace = false
}

// raceMayHaveEscaped reports whether the engine can have trusted a kernel that does not repeat.
func (c *checker) raceMayHaveEscaped() bool { return c.launched(hiddenRace) || c.racesPassed >= 3 }

// noteFault checks that a worker which the engine gives up has had something wrong with it.
func (c *checker) noteFault(slot int, cause control.Cause) {
	w := c.workers[workerKey{slot, c.engine.Slot(slot).Incarnation}]
	if w != nil && !w.disturbed && (strings.HasPrefix(cause.Text, "no heartbeat") || strings.Contains(cause.Text, "nonsense")) {
		violate(protocol, "%v, which is sound, was given up: %v", w, cause)
	}
}

func (c *checker) noteLost(d *domain, why string) {
	if c.failures == 0 {
		violate(noNeedlessLoss, "a domain is lost, and the user has not been told")
	}
	switch blamed := strings.Contains(why, `kernel "crashing" crashed`); {
	case !d.Anywhere || c.faults.injected[Crash] > 0: // a crash by chance may have been the last, or have fallen on another command
	case blamed:
		c.checkSticky(d)
	case d.Status() != 0:
		violate(noNeedlessLoss, "a domain has the status %d, and was lost because %s", d.Status(), why)
	}
}

// checkSticky checks that a domain which was lost to its own kernel has the device's error, and has had every result from before that kernel.
func (c *checker) checkSticky(d *domain) {
	c.counts.StickyErrors++
	if d.Status() != stickyStatus || d.Printed() != stickyPrinted {
		violate(rightBytes, "a domain that was lost to its kernel has the status %d and the text %q", d.Status(), d.Printed())
	}
	first := d.ops[slices.IndexFunc(d.ops, func(o *op) bool { return o.State == engine.Lost })]
	if first.launch == nil || first.launch.kind != crashing {
		violate(noNeedlessLoss, "op %d is lost, and came before the kernel that crashed", first.number)
	}
}

func (c *checker) launched(kind kernelKind) bool {
	return slices.ContainsFunc(c.model.launches, func(l *launch) bool { return l.kind == kind })
}

// mayBlameCall reports whether crashes can have fallen on one call so often that the call alone has failed.
func (c *checker) mayBlameCall() bool {
	return c.faults.injected[Crash] >= 3 || c.faults.injected[Crash] > 0 && c.launched(crashing)
}

// excuse returns the reason that makes a loss right. The reason must be true of the run, and be the one that the user is given.
func (c *checker) excuse(message string) LossReason {
	says := func(phrase string) bool { return strings.Contains(message, phrase) }
	switch {
	case says("before an alarm") && c.leaked:
		return WrongBeforeAlarm
	case (says("a replay differs") || says("before an alarm")) && c.raceMayHaveEscaped():
		return HiddenRace
	case says(`kernel "crashing" crashed`):
		return KernelBug
	case says(" crashed ") && c.mayBlameCall():
		return RepeatedCrash
	case says("without progress") && c.workersLost() >= 20:
		return NoProgress
	case says("twice --memory") && c.faults.injected[DiskFull] > 0:
		return NoSpace
	case says("cannot go on in any") && (says("has moved") || says("is taken")) && c.unfitWorkers >= 8:
		return NoFitWorker
	case says("is damaged") && c.faults.injected[DiskDamage] > 0:
		return DamagedSpill
	}
	violate(noNeedlessLoss, "%s", message)
	return LossReasons
}

func (c *checker) workersLost() int { return len(c.workers) - c.plan.slots + 1 }
