//go:build compat

package compat

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"durans/test/harness"
)

// The stand-in's opaque mode runs no kernel, so this shows what Durans does about a kernel that differs, and not which of PyTorch's do.
func TestWhetherPyTorchRepeats_Extra(t *testing.T) {
	const steps, frozenBytes = 60, 16 << 20
	prefix := harness.PyTorch(t)
	job := harness.New(filepath.Join(prefix, "bin", "python"), harness.Source("cuda/pytorch/repeating.py")).Within(slow).
		With("CUDA_SIM_MODE=opaque", "PATH="+os.Getenv("PATH")+":"+filepath.Join(prefix, "bin"))
	flags := []string{"--cuda-libs", harness.CUDASim(t)}
	kills := slices.Concat(flags, []string{"--fault", "kill@every=1500"})

	t.Run("repeats", func(t *testing.T) {
		result := job.Under(flags...).Succeed(t).WantAtLeast("trial", 3)
		if result.Events.Count("checkpoint") > steps/3 || strings.Contains(result.Stderr, "other results") {
			result.Fatalf("want few checkpoints, and no message")
		}
		job.Under(kills...).Succeed(t).WantStdout(result.Stdout).WantAtLeast("fault", 3).WantEvents("diverged", 0)
	})
	t.Run("does not repeat", func(t *testing.T) {
		job := job.With("CUDA_SIM_UNREPEATABLE=nll_loss_backward")
		result := job.Under(flags...).Succeed(t).WantAtLeast("checkpoint", steps)
		result.WantMessage("::nll_loss_backward", "each such read takes", "torch.use_deterministic_algorithms(True)", ".item()")
		for _, e := range result.Events.Named("checkpoint")[1:] {
			if e.Bytes >= frozenBytes {
				result.Fatalf("a checkpoint read %d bytes, so the frozen weights were read again", e.Bytes)
			}
		}
		job.Under(kills...).Succeed(t).WantAtLeast("fault", 3).WantEvents("diverged", 0)
	})
}
