package cuda

import (
	"testing"

	"durans/test/harness"
)

// moduleSize is that of the image in large_module.c.
const moduleSize = 4 << 20

func wantOneCrossing(t *testing.T, relay *harness.Relay) {
	t.Helper()
	if sent := relay.Passed(harness.ToServer); sent < moduleSize || sent > moduleSize*5/4 {
		t.Errorf("the server was sent %d bytes, for a module of %d", sent, moduleSize)
	}
}

func TestAModuleCrossesToAServerOnce(t *testing.T) {
	t.Parallel()
	for _, scenario := range []string{"plain", "rewritten"} {
		run(t, scenario, func(t *testing.T) {
			program := harness.CUDAProgram(t, "large_module", scenario).With(harness.TwoCUDADevices)
			relay := harness.NewRelay(t, serve(t, harness.TwoCUDADevices).Address)
			program.Remote(t, "--server", relay.Address, "--fault", "kill@every=5").Succeed(t).
				WantAtLeast("recovered", 3).WantStdout(direct(t, program).Stdout)
			wantOneCrossing(t, relay)
		})
	}
}

func TestAModuleCrossesToAStandbyOnce(t *testing.T) {
	t.Parallel()
	program := harness.CUDAProgram(t, "large_module", "plain").With(harness.TwoCUDADevices)
	server, relay := serve(t, harness.TwoCUDADevices), harness.NewRelay(t, serve(t, harness.TwoCUDADevices, "CUDA_SIM_MACHINE=1").Address)
	p := program.Remote(t, append(harness.FailOver(server), "--standby", relay.Address, "--fault", "kill@launch=14")...).Start(t)
	p.AwaitLine("pause 1")
	server.Kill()
	p.Wait().WantStatus(0).WantAtLeast("recovered", 2).WantStdout(direct(t, program).Stdout)
	wantOneCrossing(t, relay)
}
