package cuda

import (
	"strings"
	"testing"

	"durans/test/harness"
)

const hopper = "CUDA_SIM_CAPABILITY=9.0"

func TestClustersAndTensorMaps(t *testing.T) {
	t.Parallel()
	for name, period := range map[string]string{"clusters": "97", "tensor_maps": "13"} {
		run(t, name, func(t *testing.T) {
			program := harness.CUDAProgram(t, "hopper", name).With(hopper)
			want := direct(t, program).Stdout
			under(t, program).Succeed(t).WantNoFault().WantStdout(want)
			for _, mode := range []string{"sync", "never"} {
				under(t, program, "--checkpoint", mode, "--fault", "kill@every="+period).Succeed(t).WantAtLeast("recovered", 3).WantStdout(want)
			}
		})
	}
}

func TestStreamAttributes(t *testing.T) {
	t.Parallel()
	program := harness.CUDAProgram(t, "hopper", "stream_attributes")
	under(t, program).Succeed(t).WantStdout(direct(t, program).Stdout)
}

func TestTensorMapsMoveBetweenServers(t *testing.T) {
	t.Parallel()
	program := harness.CUDAProgram(t, "hopper", "tensor_maps").With(hopper)
	acrossServers(t, program, hopper).WantStdout(direct(t, program).Stdout)
}

func TestATensorMapThatANewWorkerEncodesDifferentlyEndsTheJob(t *testing.T) {
	t.Parallel()
	program := harness.CUDAProgram(t, "hopper", "tensor_maps").With(hopper, "CUDA_SIM_TENSOR_MAPS=moving")
	result := under(t, program, "--checkpoint", "sync", "--fault", "kill@launch=20").Run(t).WantMessage("tensor map", "same driver")
	if result.Status == 0 || strings.Count(result.Stdout, "word") != 3 {
		result.Fatalf("want a failure, and no result after the first step's")
	}
}

func TestKnownMapsAndNewGridsNeedNoWorker(t *testing.T) {
	t.Parallel()
	program := harness.CUDAProgram(t, "hopper", "warm_step").With(hopper)
	process := under(t, program).Start(t)
	process.AwaitLine("pause 1")
	queueWithTheWorkerStopped(process)
	process.Wait().WantStatus(0).WantStdout(direct(t, program).Stdout).WantNoFault()
}
