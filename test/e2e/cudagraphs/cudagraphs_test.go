// Package cudagraphs_test checks stream capture and graphs with test/programs/cuda/graphs. The stand-in, used directly, must pass the same checks.
package cudagraphs_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"durans/test/harness"
)

func TestMain(m *testing.M) { harness.MainParallel(m, 2) }

// Each of these makes at least two launches, so that a drill can kill a worker.
var launching = []string{
	"captured", "forked", "host_nodes", "external_events", "blocked_launches", "thread_stream", "printing", "variables", "allocations",
	"unloaded", "built", "updates", "refused_updates", "children", "user_objects", "unrepeatable",
}

func scenario(t *testing.T, name string) harness.Command {
	t.Helper()
	return harness.CUDAProgram(t, "graphs", name)
}

func under(t *testing.T, program harness.Command, flags ...string) harness.Command {
	t.Helper()
	return program.Under(append([]string{"--cuda-libs", harness.CUDASim(t)}, flags...)...)
}

func serve(t *testing.T, env ...string) *harness.Server {
	t.Helper()
	return harness.ServerConfig{Flags: []string{"--api", "cuda", "--cuda-libs", harness.CUDASim(t)}, Env: env}.Start(t)
}

func TestScenarios(t *testing.T) {
	for _, name := range append([]string{"capture_errors", "capture_modes", "after_burst", "beside_burst", "refused_attributes", "own_parent"}, launching...) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want := scenario(t, name).OnCUDASim(t).Succeed(t).Stdout
			under(t, scenario(t, name)).Succeed(t).WantEvents("fault", 0).WantStdout(want)
		})
	}
}

func TestScenariosSurviveKills(t *testing.T) {
	for _, name := range launching {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result := under(t, scenario(t, name), "--fault", "kill@every=2").Succeed(t).WantAtLeast("recovered", 1)
			if name == "printing" {
				result.WantStdout("said 41\nsaid 41\n")
			}
		})
	}
}

func TestUpdatedGraphsSurviveKillsInEachCheckpointMode(t *testing.T) {
	for _, mode := range []string{"auto", "sync", "never"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			under(t, scenario(t, "long_run"), "--checkpoint", mode, "--fault", "kill@every=67").Succeed(t).WantAtLeast("recovered", 4).WantExactReplay()
		})
	}
}

func TestTheWorkerLaunchesGraphsOfTheDrivers(t *testing.T) {
	t.Parallel()
	log := filepath.Join(t.TempDir(), "graphs")
	under(t, scenario(t, "long_run").With("CUDA_SIM_GRAPH_LOG="+log)).Succeed(t).WantEvents("fault", 0)
	text, err := os.ReadFile(log)
	if launches := strings.Count(string(text), "60\n"); err != nil || launches < 300 {
		t.Fatalf("the driver launched the graph of 60 nodes %d times (%v); want at least the program's 300", launches, err)
	}
}

func TestAKernelsBugInAGraphIsNamed(t *testing.T) {
	t.Parallel()
	result := under(t, scenario(t, "wild_write")).Run(t).WantStatus(125).WantStdout("cuCtxSynchronize 700\n").WantMessage(`kernel "scribble"`, "bug")
	if strings.Contains(result.Stderr, "mix") {
		result.Fatalf("an innocent kernel was named")
	}
}

func TestUpdatedGraphsSurviveAFailOver(t *testing.T) {
	t.Parallel()
	first, standby := serve(t, "CUDA_SIM_MACHINE=1"), serve(t, "CUDA_SIM_MACHINE=2")
	p := scenario(t, "long_run").Remote(t, harness.FailOver(first, standby)...).Start(t)
	p.AwaitLine("pause 1")
	first.Kill()
	p.Send("")
	p.Wait().WantStatus(0).WantEvents("migrated", 1).WantExactReplay()
}

func TestUpdatesMakeNoRoundTrip(t *testing.T) {
	t.Parallel()
	p := under(t, scenario(t, "paused_updates"), "--checkpoint", "never").Start(t)
	p.AwaitLine("pause 1")
	worker := p.Events().Worker().PID
	p.Signal(worker, syscall.SIGSTOP)
	p.Send("")
	p.AwaitLine("pause 2")
	p.Signal(worker, syscall.SIGCONT)
	p.Send("")
	p.Wait().WantStatus(0).WantNoFault()
}

// If every launch carried the 45 commands that have changed since the first, the run would send over 800 KB.
func TestLaunchesStopCarryingAnUpdate(t *testing.T) {
	t.Parallel()
	relay := harness.NewRelay(t, serve(t).Address)
	result := scenario(t, "long_run").Remote(t, "--server", relay.Address, "--checkpoint", "never").Succeed(t)
	sent := relay.Passed(harness.ToServer)
	t.Logf("sent %d bytes", sent)
	if sent > 550_000 {
		result.Fatalf("the run sent %d bytes", sent)
	}
}
