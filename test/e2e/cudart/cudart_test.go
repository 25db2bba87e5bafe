// Package cudart_test checks our libcudart with test/programs/cudart, on the stand-in's libcuda and on Durans's.
package cudart_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"durans/test/harness"
)

func TestMain(m *testing.M) { harness.MainParallel(m, 2) }

var majors = []int{12, 13}

var scenarios = []string{
	"devices", "current_device", "foreign_context", "reset", "entry_points", "last_error",
	"launches", "functions", "variables", "registry", "exit", "threads", "streams", "memory", "boxes", "arrays", "textures", "graphs",
}

func ourLibrary(t *testing.T, name string) string { return harness.Built(t, "lib/durans/cuda/"+name) }

func runtimeName(major int) string { return fmt.Sprint("libcudart.so.", major) }

// scenario returns the command for a scenario, on a machine that has no CUDA library.
func scenario(t *testing.T, major int, name string) harness.Command {
	t.Helper()
	sources, _ := filepath.Glob(filepath.Join(harness.Source("cudart"), "*.c"))
	args := append(sources, fmt.Sprint("-DCUDART_MAJOR=", major), ourLibrary(t, runtimeName(major)))
	return harness.New(harness.CompileCUDA(t, fmt.Sprint("cudart", major), args...), name).With(harness.TwoCUDADevices)
}

func underDurans(t *testing.T, c harness.Command, flags ...string) harness.Command {
	t.Helper()
	return c.Under(append(flags, "--cuda-libs", harness.CUDASim(t))...)
}

func TestScenariosOnTheStandIn(t *testing.T) {
	for _, major := range majors {
		for _, name := range append([]string{"sticky_error"}, scenarios...) {
			t.Run(fmt.Sprint(major, "/", name), func(t *testing.T) {
				t.Parallel()
				scenario(t, major, name).OnCUDASim(t).Succeed(t).WantStdout("ok\n")
			})
		}
	}
}

// Only Durans lets a program fork after it has listed the devices. NVIDIA's driver does not, and so neither does the stand-in.
func TestScenariosUnderDurans(t *testing.T) {
	for _, name := range append([]string{"fork"}, scenarios...) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			underDurans(t, scenario(t, 13, name)).Succeed(t).WantStdout("ok\n")
		})
	}
}

// The program resets the device and carries on, but its kernel's work was lost, which `durans run` reports in its status.
func TestAStickyErrorUnderDurans(t *testing.T) {
	underDurans(t, scenario(t, 13, "sticky_error")).Run(t).WantStatus(125).WantStdout("ok\n").WantMessage(`kernel "add" crashed`)
}

// The runtime keeps handles of libraries and kernels, which must outlast a worker.
func TestScenariosSurviveKills(t *testing.T) {
	for _, name := range []string{"functions", "variables", "registry", "graphs"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			underDurans(t, scenario(t, 12, name), "--fault", "kill@every=2").Succeed(t).WantStdout("ok\n").WantAtLeast("recovered", 1)
		})
	}
}

func TestEachRefusedFeatureHasOneMessage(t *testing.T) {
	r := scenario(t, 12, "refusals").OnCUDASim(t).Succeed(t).
		WantMessage("durans: cudaMallocManaged is refused: Durans does not support managed memory; allocate with cudaMalloc, and copy explicitly").
		WantMessage("cudaDeviceGraphMemTrim", "graphs").
		WantMessage("cudaChannelFormatDesc", "planar").
		WantMessage("__managed__ variables")
	if len(r.Messages()) != 4 {
		r.Fatalf("there are %d messages, want 4", len(r.Messages()))
	}
}

func TestTheRuntimeWithNoDriver(t *testing.T) {
	folder := t.TempDir()
	if err := os.Symlink(ourLibrary(t, runtimeName(13)), filepath.Join(folder, runtimeName(13))); err != nil {
		t.Fatal(err)
	}
	// An empty file ends the search before it can find a driver that this machine may have.
	if err := os.WriteFile(filepath.Join(folder, "libcuda.so.1"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	scenario(t, 13, "no_driver").With("LD_LIBRARY_PATH=" + folder).Succeed(t).WantStdout("ok\n")
}
