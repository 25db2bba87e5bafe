package cuda

import (
	"slices"
	"strings"
	"testing"

	"durans/test/harness"
)

// The job has 40 steps of 72 launches, and 16 MiB of frozen weights.
const trainingSteps = 40

func trainingJob(t *testing.T) harness.Command {
	t.Helper()
	return harness.CUDAProgram(t, "training", "train").With("CUDA_SIM_MODE=opaque")
}

func trialsThat(result harness.Result, outcome string) harness.Events {
	return slices.DeleteFunc(result.Events.Named("trial"), func(e harness.Event) bool { return e.Outcome != outcome })
}

func TestTrainingThatRepeatsStopsPaying(t *testing.T) {
	t.Parallel()
	want := direct(t, trainingJob(t)).Stdout
	run(t, "no fault", func(t *testing.T) {
		result := under(t, trainingJob(t)).Succeed(t).WantStdout(want)
		// Five checkpoints are enough, but a busy machine can make a trial wait until more have paid for it.
		if len(trialsThat(result, "repeated")) < 3 || result.Events.Count("checkpoint") > trainingSteps/4 || strings.Contains(result.Stderr, "other results") {
			result.Fatalf("want three trials that repeat, few checkpoints and no message")
		}
	})
	run(t, "kills", func(t *testing.T) {
		under(t, trainingJob(t), "--fault", "kill@every=500").Succeed(t).WantStdout(want).WantEvents("fault", 5).WantExactReplay()
	})
}

func TestTrainingThatDoesNotRepeatIsKept(t *testing.T) {
	t.Parallel()
	job := trainingJob(t).With("CUDA_SIM_UNREPEATABLE=layer17")
	run(t, "no fault", func(t *testing.T) {
		result := under(t, job).Succeed(t).WantEvents("trial", 1).WantEvents("checkpoint", trainingSteps)
		result.WantMessage(`kernel "model::layer17" may give other results`, "each such read takes", "read results less often")
		for _, e := range result.Events.Named("checkpoint")[1:] {
			if e.Bytes > 1<<20 {
				result.Fatalf("a checkpoint read %d bytes, so the frozen weights were read again", e.Bytes)
			}
		}
	})
	run(t, "kills", func(t *testing.T) {
		under(t, job, "--fault", "kill@every=500,kill@checkpoint=2").Succeed(t).WantEvents("fault", 6).WantEvents("diverged", 0)
	})
	run(t, "the check can fail", func(t *testing.T) {
		under(t, job, "--fault", "kill@launch=500", "--on-divergence", "continue").Run(t).WantStatus(1).WantEvents("diverged", 1)
	})
}

func TestTrialsOfIntervalsLeaveNoTrace(t *testing.T) {
	t.Parallel()
	repeating, racing := harness.CUDAProgram(t, "rewound", "repeating"), harness.CUDAProgram(t, "rewound", "racing")
	want := direct(t, repeating).Stdout
	for _, flags := range [][]string{{"--checkpoint", "never"}, {"--fault", "kill@every=35"}} {
		run(t, flags[0], func(t *testing.T) {
			result := under(t, repeating, flags...).Succeed(t).WantStdout(want)
			if len(trialsThat(result, "repeated")) == 0 || len(trialsThat(result, "differed")) > 0 {
				result.Fatalf("want trials, all of which repeat")
			}
			result = under(t, racing, flags...).Succeed(t).WantEvents("diverged", 0)
			if len(trialsThat(result, "differed")) == 0 || strings.Count(result.Stdout, "\n") != strings.Count(want, "\n") {
				result.Fatalf("want a trial that differs, and each line once")
			}
		})
	}
}
