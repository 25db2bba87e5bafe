//go:build compat

package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"durans/test/harness"
)

// compiledJob is one of the programs in test/programs/cuda/compiled. They run on the opaque stand-in, so their results show
// only that every launch has run once, in order and with the same arguments.
type compiledJob struct {
	script string
	// killEvery is the launches between kills, of which the job must have at least 100.
	killEvery int
	// device and program are the environment entries for the stand-in, and for the program alone.
	device, program []string
	// graphs is how many graphs of several nodes the worker must launch, at least.
	graphs int
}

func TestNVRTC_Extra(t *testing.T) { compiledJob{script: "with_nvrtc.py", killEvery: 2}.check(t) }

func TestNumba_Extra(t *testing.T) { compiledJob{script: "with_numba.py", killEvery: 1}.check(t) }

func TestTriton_Extra(t *testing.T) {
	for _, capability := range []string{"8.0", "9.0"} {
		t.Run(capability, compiledJob{script: "with_triton.py", killEvery: 2, device: []string{"CUDA_SIM_CAPABILITY=" + capability}}.check)
	}
}

func TestTorchCompile_Extra(t *testing.T) {
	for mode, allocator := range map[string]string{"default": "expandable_segments:False", "reduce-overhead": "expandable_segments:True"} {
		t.Run(mode, compiledJob{
			script: "with_inductor.py", killEvery: 2, device: []string{"CUDA_SIM_CAPABILITY=9.0"},
			program: []string{"TORCHINDUCTOR_COMPILE_THREADS=2", "COMPILE_MODE=" + mode, "PYTORCH_CUDA_ALLOC_CONF=" + allocator},
		}.check)
	}
}

func TestTorchGraphs_Extra(t *testing.T) {
	compiledJob{script: "with_graphs.py", killEvery: 3, graphs: 100}.check(t)
}

func TestTorchCompileWithGraphs_Extra(t *testing.T) {
	compiledJob{script: "with_graphed_inductor.py", killEvery: 1, graphs: 60, program: []string{"TORCHINDUCTOR_COMPILE_THREADS=1"}}.check(t)
}

func TestExpandableSegments_Extra(t *testing.T) {
	compiledJob{
		script: "expandable_segments.py", killEvery: 1,
		device: []string{"CUDA_SIM_MEMORY_MIB=160"}, program: []string{"PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"},
	}.check(t)
}

func (j compiledJob) check(t *testing.T) {
	prefix, cache := harness.PyTorch(t), t.TempDir()
	device := append([]string{"CUDA_SIM_MODE=opaque", "PATH=" + filepath.Join(prefix, "bin") + ":" + os.Getenv("PATH")}, j.device...)
	graphLog := filepath.Join(t.TempDir(), "graphs")
	program := harness.New(filepath.Join(prefix, "bin", "python"), "-B", harness.Source("cuda/compiled/"+j.script)).Within(slow).With(j.program...).With(
		device[1], "CUDA_HOME="+prefix, "TRITON_CACHE_DIR="+cache, "TORCHINDUCTOR_CACHE_DIR="+cache, "PYTORCH_KERNEL_CACHE_PATH="+cache)
	local := func(flags ...string) harness.Result {
		return wantNoRefusal(program.With(device...).With("CUDA_SIM_GRAPH_LOG=" + graphLog).Under(append(flags, "--cuda-libs", harness.CUDASim(t))...).Succeed(t))
	}

	// The first run compiles everything, on a machine that has no driver. Inductor also times its kernels then, and keeps its choices.
	first, second := serveStandIn(t, device, 0), serveStandIn(t, device, 1)
	wantNoRefusal(program.Remote(t, "--server", first.Address).Succeed(t)).WantNoFault()

	want := local().WantNoFault()
	digests := map[string]bool{}
	for line := range strings.Lines(want.Stdout) {
		if fields := strings.Fields(line); len(fields) == 3 && fields[0] == "step" {
			digests[fields[2]] = true
		}
	}
	if len(digests) != 12 {
		want.Fatalf("want 12 steps that each change the result")
	}
	if j.graphs > 0 && graphLaunches(t, graphLog, 2) < j.graphs {
		want.Fatalf("want at least %d launches of graphs", j.graphs)
	}
	local("--fault", "kill@every="+strconv.Itoa(j.killEvery)).WantAtLeast("recovered", 100).WantStdout(want.Stdout)

	process := program.Remote(t, "--server", first.Address, "--standby", second.Address).Start(t)
	process.AwaitLine("pause 3")
	first.Kill()
	process.Send("")
	wantNoRefusal(process.Wait()).WantStatus(0).WantEvents("migrated", 1).WantStdout(want.Stdout)
}

// serveStandIn starts a server on the stand-in, with these environment entries, as one of several machines.
func serveStandIn(t testing.TB, device []string, machine int) *harness.Server {
	env := append(slices.Clone(device), fmt.Sprint("CUDA_SIM_MACHINE=", machine))
	return harness.ServerConfig{Flags: []string{"--api", "cuda", "--cuda-libs", harness.CUDASim(t)}, Env: env}.Start(t)
}

func wantNoRefusal(r harness.Result) harness.Result {
	if strings.Contains(r.Stderr, "is refused") {
		r.Fatalf("a call was refused")
	}
	return r
}
