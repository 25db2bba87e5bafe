//go:build compat

package compat

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"durans/test/harness"
)

// These tests run on the opaque stand-in. Equal logits show only that every command has run once, in order and with the same arguments.

// llamaTokens is how many tokens each run generates, with flash attention and again without. It passes 256, where llama.cpp updates its graph.
const llamaTokens = 270

var logitsLine = regexp.MustCompile(`logits ([0-9a-f]{16})`)

func logitsOf(r harness.Result) []string {
	return logitsLine.FindAllString(wantNoRefusal(r).Stdout, -1)
}

// graphLaunches counts the launches of the driver's graphs that CUDA_SIM_GRAPH_LOG has noted, among those with so many nodes.
func graphLaunches(t *testing.T, log string, minNodes int) (count int) {
	t.Helper()
	text, err := os.ReadFile(log)
	if err != nil {
		t.Fatalf("no graph was launched: %v", err)
	}
	for line := range strings.FieldsSeq(string(text)) {
		if nodes, _ := strconv.Atoi(line); nodes >= minNodes {
			count++
		}
	}
	return count
}

func TestLlamaBench_Extra(t *testing.T) {
	t.Run("f16", func(t *testing.T) { checkLlamaBench(t, randomModel(t, f16, f16)) })
	t.Run("quantised", func(t *testing.T) { checkLlamaBench(t, randomModel(t, q80, q4K)) })
}

func checkLlamaBench(t *testing.T, model string) {
	prefix := harness.LlamaCpp(t)
	observer := harness.CompileCUDA(t, "llama_observer.so", "-shared", "-fPIC", harness.Source("cuda/llama_observer.c"))
	program := harness.New("env", "LD_PRELOAD="+observer, filepath.Join(prefix, "bin", "llama-bench"),
		"-m", model, "-p", "64", "-n", strconv.Itoa(llamaTokens), "-fa", "0,1", "-r", "1", "-t", "1").Within(slow)
	device := []string{"CUDA_SIM_MODE=opaque", "PATH=" + filepath.Join(prefix, "bin") + ":" + os.Getenv("PATH")}
	local := func(setting string, flags ...string) harness.Result {
		return program.With(device...).With(setting).Under(append(flags, "--cuda-libs", harness.CUDASim(t))...).Succeed(t)
	}

	log := filepath.Join(t.TempDir(), "graphs")
	plain := local("CUDA_SIM_GRAPH_LOG=" + log).WantNoFault()
	want := logitsOf(plain)
	if different := len(slices.Compact(slices.Sorted(slices.Values(want)))); len(want) < 2*llamaTokens || different != len(want) {
		plain.Fatalf("%d batches gave %d different logits; want a batch for each token, and no two alike", len(want), different)
	}
	if launches := graphLaunches(t, log, 20); launches < 2*llamaTokens-10 {
		plain.Fatalf("the worker launched %d graphs; want one for nearly every token", launches)
	}
	wantSame := func(r harness.Result) {
		if !slices.Equal(logitsOf(r), want) {
			r.Fatalf("the logits differ from those of the run with no fault")
		}
	}
	t.Run("dropped launch", func(t *testing.T) {
		if got := logitsOf(local("CUDA_SIM_DROP=launch@5000", "--checkpoint", "never")); got[len(got)-1] == want[len(want)-1] {
			t.Error("the last logits do not show that a launch was lost")
		}
	})
	t.Run("kills", func(t *testing.T) {
		wantSame(local("CUDA_SIM_MACHINE=0", "--fault", "kill@every=8").WantAtLeast("recovered", 100))
	})
	t.Run("fail-over", func(t *testing.T) {
		first, standby := serveStandIn(t, device, 0), serveStandIn(t, device, 1)
		process := program.With("PAUSE_AT=100").Remote(t, "--server", first.Address, "--standby", standby.Address).Start(t)
		process.AwaitLine("pause 1")
		first.Kill()
		process.Send("")
		wantSame(process.Wait().WantStatus(0).WantEvents("migrated", 1))
	})
}
