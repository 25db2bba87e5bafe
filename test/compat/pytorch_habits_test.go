//go:build compat

package compat

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"durans/test/harness"
)

func habits(t *testing.T, scenarios string) torchJob {
	return newTorchJob(t, "habits.py", strings.Fields(scenarios)...).onDevice("CUDA_SIM_MEMORY_MIB=512")
}

// wantOnlySummary checks that Durans has said nothing but what protection cost.
func wantOnlySummary(r harness.Result) {
	if slices.ContainsFunc(r.Messages(), func(line string) bool { return !strings.HasPrefix(line, "durans: protection cost") }) {
		r.Fatalf("Durans has said more than its summary")
	}
}

func TestPyTorchsHabitsAreAsNative_Extra(t *testing.T) {
	job := habits(t, "devices handlers forked_child forked_workers persistent_workers spawned_workers side_streams save_and_load counts_and_flags out_of_memory")
	want := job.likeNative().WantNoFault()
	wantOnlySummary(want)
	if strings.Contains(want.Stdout, "False") || !strings.Contains(want.Stdout, "forked_child (0,") {
		want.Fatalf("a scenario's check has failed")
	}
	job.under("--fault", "kill@every=200").Succeed(t).WantExactReplay().WantStdout(want.Stdout)
}

func TestPyTorchsAllocatorsHandleAFullDevice_Extra(t *testing.T) {
	for _, setting := range []string{"max_split_size_mb:64,garbage_collection_threshold:0.6", "backend:cudaMallocAsync"} {
		t.Run(setting, func(t *testing.T) {
			job := habits(t, "out_of_memory")
			job.program = job.program.With("PYTORCH_ALLOC_CONF="+setting, "PYTORCH_CUDA_ALLOC_CONF="+setting)
			if result := job.likeNative("--fault", "kill@launch=1").WantAtLeast("recovered", 1); !strings.HasSuffix(result.Stdout, "True, True)\n") {
				result.Fatalf("the scenario's check has failed")
			}
			job.program.Args[len(job.program.Args)-1] = "side_streams"
			wantNoRefusal(job.under("--fault", "kill@every=60").Succeed(t)).WantExactReplay()
		})
	}
}

func TestPyTorchSeesAServersDeviceWithNoDriver_Extra(t *testing.T) {
	job := habits(t, "devices")
	result := job.program.Remote(t, "--server", job.serve(0).Address).Succeed(t).WantStdout(job.native().Succeed(t).Stdout)
	if result.Stderr != "" {
		result.Fatalf("a clean run has a message")
	}
}

func TestPyTorchReportsAFailedAssertionAsNatively_Extra(t *testing.T) {
	job := habits(t, "failed_assertion").onDevice("CUDA_SIM_FAULT=710@0", "CUDA_SIM_FAULT_KERNEL=nll_loss_forward")
	native := job.native().Run(t).WantStatus(1)
	if !strings.Contains(native.Stdout, "device-side assert") {
		native.Fatalf("PyTorch did not report the assertion")
	}
	job.under().Run(t).WantStatus(1).WantStdout(native.Stdout).WantMessage("kernel", "nll_loss_forward")
}

func TestCtrlCInterruptsPyTorch_Extra(t *testing.T) {
	process := habits(t, "interrupted").under().Start(t)
	process.AwaitLine("training")
	process.Signal(process.PID(), syscall.SIGINT)
	result := process.Wait().WantStatus(128 + int(syscall.SIGINT)).WantStdout("training\nsaved\n").WantNoFault()
	wantOnlySummary(result)
}

func TestPyTorchIsToldWhatToUseForARefusedLibrary_Extra(t *testing.T) {
	job := habits(t, "other_libraries")
	result := job.under().With("GLOO_SOCKET_IFNAME=lo", "NCCL_SOCKET_IFNAME=lo").Succeed(t).WantNoFault()
	for library, remedy := range map[string]string{
		"cuSOLVER": "torch.linalg", "cuFFT": "torch.fft", "cuSPARSE": "to_dense", "NCCL": "gloo", "CUPTI": "ProfilerActivity.CPU", "cudaIpcGetMemHandle": "PyTorch",
	} {
		result.WantMessage(library+" is refused", remedy)
	}
	if strings.Contains(result.Stdout, "no error") || !strings.HasSuffix(result.Stdout, "other_libraries True\n") {
		result.Fatalf("want an error from each library, and training after them")
	}
}
