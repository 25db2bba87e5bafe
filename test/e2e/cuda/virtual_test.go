package cuda

import (
	"fmt"
	"testing"

	"durans/test/harness"
)

func TestVirtualMemoryCallsAnswerAsTheDriverDoes(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"errors", "full_device"} {
		program := harness.CUDAProgram(t, "virtual", name).With("CUDA_SIM_MEMORY_MIB=110")
		under(t, program).Succeed(t).WantNoFault().WantStdout(direct(t, program).Stdout)
	}
}

func TestVirtualMemorySurvivesKills(t *testing.T) {
	t.Parallel()
	for name, period := range map[string]string{"remapping": "31", "growing_pool": "11", "aliases": "7"} {
		program := harness.CUDAProgram(t, "virtual", name)
		want := direct(t, program).Stdout
		for _, mode := range []string{"auto", "sync", "never"} {
			run(t, name+"/"+mode, func(t *testing.T) {
				under(t, program, "--checkpoint", mode, "--fault", "kill@every="+period).Succeed(t).WantAtLeast("recovered", 3).WantStdout(want)
			})
		}
	}
}

func TestUnmappingFollowsQueuedWork(t *testing.T) {
	t.Parallel()
	program := harness.CUDAProgram(t, "virtual", "unmapping_behind_work").With("CUDA_SIM_DELAY=50ms")
	under(t, program).Succeed(t).WantNoFault().WantStdout("word 7174453\n") // (3¹⁵-1)/2
}

// acrossServers runs a program that loses its server at its pause 1, and whose next server is drained at its pause 3.
func acrossServers(t *testing.T, program harness.Command, env ...string) harness.Result {
	t.Helper()
	var servers []*harness.Server
	for machine := range 3 {
		servers = append(servers, serve(t, append(env, fmt.Sprint("CUDA_SIM_MACHINE=", machine))...))
	}
	process := program.Remote(t, "--server", servers[0].Address, "--standby", servers[1].Address, "--standby", servers[2].Address).Start(t)
	process.AwaitLine("pause 1")
	servers[0].Kill()
	process.Send("")
	process.AwaitLine("pause 3")
	servers[1].Subcommand("drain").Succeed(t)
	process.Send("")
	return process.Wait().WantStatus(0).WantEvents("fault", 1).WantEvents("migrated", 2)
}

func TestVirtualMemoryMovesBetweenServers(t *testing.T) {
	t.Parallel()
	program := harness.CUDAProgram(t, "virtual", "remapping")
	acrossServers(t, program).WantStdout(direct(t, program).Stdout)
}
