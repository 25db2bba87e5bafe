package engine_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"durans/internal/client/engine"
	"durans/internal/protocol/command"
	"durans/internal/protocol/control"
	"durans/internal/protocol/settings"
	remote "durans/internal/worker"
	"durans/internal/worker/workertest"
)

// trainer is a job of many kernels that cannot be read, which reads a result at each step.
type trainer struct {
	*roamer
	weights command.ID
	kernels []*engine.Kernel
	// erratic is the kernel that does not repeat, if any. It must be among the last four, since each launch shifts two bits of a difference out.
	erratic *engine.Kernel
}

func unreadable(name string) *engine.Kernel {
	return &engine.Kernel{Name: name, Ordering: command.Unreadable}
}

func newTrainer(t *testing.T, how plan) *trainer {
	how.backend = hashing
	j := &trainer{roamer: start(t, mode(settings.Auto), how).openAnywhere()}
	j.weights = j.allocate(100, 0)
	for i := range 40 {
		j.kernels = append(j.kernels, unreadable(fmt.Sprint("k", i)))
	}
	j.do(func() {
		j.c.SetBudgets(-patience, -patience)
		j.c.SetIntervalCredit(patience)
	})
	return j
}

func (j *trainer) steps(n int) {
	j.Helper()
	for range n {
		for i, k := range j.kernels {
			if k == j.erratic {
				j.submit(j.queue, roam(k, workertest.Erratic, 1))
			} else {
				j.launch(k, byte(i))
			}
		}
		if j.erratic != nil {
			j.want[j.weights] = j.contents(j.weights)
		}
		j.check()
		j.until("no trial is in progress", func() bool { return !j.c.TryingInterval() })
	}
}

func (j *trainer) checkpointsIn(work func()) int {
	before := len(j.reports(control.Checkpoint))
	work()
	return len(j.reports(control.Checkpoint)) - before
}

func (j *trainer) trials(outcome control.TrialOutcome) []control.Report {
	return slices.DeleteFunc(j.reports(control.Trial), func(r control.Report) bool { return r.Outcome != outcome })
}

// warmSteps is the first step, which no trial follows, and those that are tried.
const warmSteps = 1 + engine.IntervalsToTrust

func TestJobThatRepeatsIsClearedInItsFirstSteps(t *testing.T) {
	j := newTrainer(t, plan{})
	j.submit(j.queue, roam(j.kernels[0], workertest.Plain, 0), func(op *engine.Op) { op.Items = 1 << 30 }) // never again so large
	if got := j.checkpointsIn(func() { j.steps(20) }); got != warmSteps {
		t.Errorf("%d checkpoints, want %d", got, warmSteps)
	}
	j.expect(engine.IntervalsToTrust, control.Trial)
	j.expect(0, control.Notice)
	j.kill(0)
	j.check()
}

func TestKernelsThatRunOnceAreNotTried(t *testing.T) {
	j := newTrainer(t, plan{})
	for _, k := range j.kernels {
		j.launch(k, 1)
		j.check()
	}
	j.expect(0, control.Trial)
}

func TestJobThatDoesNotRepeatIsKeptAndToldOnce(t *testing.T) {
	j := newTrainer(t, plan{})
	j.erratic = j.kernels[37]
	j.domain.RepeatAdvice, j.erratic.Label = "ask the framework", "K37"
	j.steps(2)
	j.check() // the device is back at the execution that the program saw
	if got := j.trials(control.Differed); len(got) != 1 || !slices.Equal(got[0].Kernels, []string{"k37"}) {
		t.Fatalf("trials: %+v", j.reports(control.Trial))
	}
	j.steps(10)
	j.expect(1, control.Notice, `kernel "K37" may give other results`, "saves 100 B", "ask the framework", "--on-divergence continue")
	for range 3 {
		j.steps(1)
		j.kill(0)
		j.check()
	}
	j.expect(1, control.Trial)
	j.expect(0, control.Diverged)
}

func TestKernelThatDiffersOnlyAtTheStartCondemnsNoOther(t *testing.T) {
	j := newTrainer(t, plan{})
	j.erratic = j.kernels[39]
	j.steps(2)
	j.erratic, j.kernels = nil, j.kernels[:39]
	if got := j.checkpointsIn(func() { j.steps(10) }); got != engine.IntervalsToTrust {
		t.Errorf("%d checkpoints", got)
	}
	j.expect(0, control.Notice)
}

func TestJobThatFreesMemoryAtEachStepIsKeptAndToldWhy(t *testing.T) {
	j := newTrainer(t, plan{})
	for range 2 * engine.MaxUnprovenIntervals {
		scratch := j.allocate(8, 0)
		j.do(func() {
			j.c.Destroy(scratch)
			j.c.SetBudgets(-patience, -patience) // no trials of single launches
		})
		j.ids = j.ids[:1]
		j.steps(1)
	}
	j.expect(0, control.Trial)
	j.expect(1, control.Notice, "frees device memory")
}

func TestDifferenceWithNoKnownCauseIsNotSoonForgotten(t *testing.T) {
	var seen atomic.Int64
	j := newTrainer(t, plan{hook: func(_ *process, point workertest.Point, c *command.Command) *remote.Failure {
		if point == workertest.Submit && engine.IsOfTrial(c.Seq) && seen.Add(1) == 60 { // in the search
			return broken
		}
		return nil
	}})
	j.erratic = j.kernels[38]
	j.steps(2)
	j.erratic = nil
	if got, want := j.checkpointsIn(func() { j.steps(50) }), engine.IntervalsAfterDoubt+engine.IntervalsToTrust; got != want {
		t.Errorf("%d checkpoints, want %d", got, want)
	}
	j.expect(1, control.Notice, "some kernel may give other results")
}

func TestLaterKernelsAndLargerLaunchesAreSuspectAgain(t *testing.T) {
	j := newTrainer(t, plan{})
	j.steps(warmSteps)
	for items, want := range map[uint64]int{2: 0, 128: 0, 256: 1} {
		got := j.checkpointsIn(func() {
			workertest.Roam(j.want[j.weights], 1)
			j.submit(j.queue, roam(j.kernels[0], workertest.Plain, 1), func(op *engine.Op) { op.Items = items })
			j.check()
		})
		if got != want {
			t.Errorf("%d checkpoints after a launch of %d work-items", got, items)
		}
	}
	j.erratic = unreadable("evaluation")
	j.kernels = append(j.kernels, j.erratic)
	j.steps(1)
	j.kill(0)
	j.check()
	j.expect(0, control.Diverged)
}

func TestRetrialFindsAKernelThatBeginsToDifferLater(t *testing.T) {
	j := newTrainer(t, plan{})
	j.steps(warmSteps)
	j.erratic = j.kernels[38]
	j.do(func() { j.c.SetBudgets(patience, -patience) })
	j.steps(2 * warmSteps)
	if got := j.trials(control.Differed); len(got) != 1 || !slices.Equal(got[0].Kernels, []string{"k38"}) {
		t.Fatalf("trials: %+v", j.reports(control.Trial))
	}
	j.kill(0)
	j.check()
	j.expect(0, control.Diverged)
}

func TestOnlyTheFirstRetrialComesAheadOfTheBudget(t *testing.T) {
	j := newTrainer(t, plan{})
	j.steps(warmSteps)
	for _, want := range []bool{true, false} {
		j.do(func() {
			j.c.SetBudgets(0, -patience)
			j.domain.RecastLastTrial(patience, 1000*patience)
		})
		if got := j.checkpointsIn(func() { j.steps(4 * warmSteps) }); (got > 0) != want {
			t.Errorf("%d checkpoints; want a retrial: %v", got, want)
		}
	}
}

func TestKernelThatHasRepeatedByLuckLosesTheJobAloud(t *testing.T) {
	j := newTrainer(t, plan{})
	j.steps(warmSteps)
	j.submit(j.queue, roam(j.kernels[7], workertest.Racy, 1))
	j.contents(j.weights)
	j.kill(0)
	j.until("the domain is lost", j.domain.IsLost)
	j.expect(1, control.Failed, "a replay differs")
}

func TestTrialRepeatsChangesAndUploadsAndPrintsNothing(t *testing.T) {
	j := newTrainer(t, plan{})
	batch, printer := j.allocate(2*command.PieceSize, 0), unreadable("prints")
	for step := range byte(warmSteps) {
		j.launch(j.kernels[0], 1) // with the last step's setting and data
		j.setting = step + 1
		j.do(func() {
			j.c.WaitAllDispatched(j.queue)
			j.c.Change(j.function, engine.Call{Domain: j.domain, Payload: []byte{j.setting}})
		})
		for _, id := range []command.ID{j.weights, batch} {
			j.want[id] = bytes.Repeat([]byte{step}, len(j.want[id]))
			j.submit(j.queue, write(j.whole(id), bytes.Clone(j.want[id])))
		}
		j.submit(j.queue, roam(printer, workertest.Print, 'a'-j.setting), func(op *engine.Op) { op.Flags |= command.Prints })
		j.steps(1)
	}
	if len(j.trials(control.Repeated)) < engine.IntervalsToTrust || len(j.trials(control.Differed)) > 0 {
		t.Errorf("trials: %+v", j.reports(control.Trial))
	}
	j.do(func() {
		if got := j.output.String(); got != strings.Repeat("a", warmSteps) {
			t.Errorf("printed %q", got)
		}
	})
}

// The trial differs, so its commands are those of a pass, the search, and the return to the checkpoint.
// The shortest search has two passes, which makes 130 commands in all, not counting those that hash.
func TestFailureAtAnyCommandOfATrialIsOneMoreFault(t *testing.T) {
	for _, failure := range []*remote.Failure{broken, refused} {
		for _, at := range []int64{1, 2, 20, 42, 43, 100, 130} {
			var seen atomic.Int64
			j := newTrainer(t, plan{hook: func(_ *process, point workertest.Point, c *command.Command) *remote.Failure {
				if point == workertest.Submit && engine.IsOfTrial(c.Seq) && seen.Add(1) == at {
					return failure
				}
				return nil
			}})
			j.erratic = j.kernels[37]
			j.steps(2)
			j.check()
			if seen.Load() < at {
				t.Errorf("the trial had only %d commands: %+v", seen.Load(), j.reports(control.Trial))
			}
			j.expect(0, control.Failed)
			j.expect(0, control.Diverged)
		}
	}
}
