package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"durans/internal/base/cudapath"
)

// libraryPrograms has the scenarios of the programs in test/programs/cuda that assume nothing of the stand-in. Each checks its own results.
var libraryPrograms = []struct{ name, scenarios string }{
	{"blas", "products lt_products vectors solvers"},
	{"cudnn", "numbers"},
	{"graphs", "captured forked host_nodes external_events variables allocations built updates children"},
}

// scenarioRuns is what became of one scenario natively and under kills.
type scenarioRuns struct {
	Scenario string    `json:"scenario"`
	Native   loggedRun `json:"native"`
	Killed   loggedRun `json:"killed"`
	outcome
}

// ownProgram runs the scenarios of one of libraryPrograms on PyTorch's cuBLAS and cuDNN.
func (t torchRun) ownProgram(ctx context.Context, name string, scenarios []string) outcome {
	if name == "blas" {
		name += t.cudaMajor
	}
	search := searchFirst(strings.Join(cudapath.Within(cmp.Or(t.CUDALibs, t.libraries)), ":"))
	all := make([]scenarioRuns, len(scenarios))
	inParallel(len(all), t.parallel, func(i int) {
		all[i].Scenario = scenarios[i]
		all[i].outcome = t.ownScenario(ctx, name+"-"+scenarios[i], t.command(t.path("cuda/"+name), scenarios[i]).with(search), &all[i])
	})
	agreed := len(slices.DeleteFunc(slices.Clone(all), func(runs scenarioRuns) bool { return runs.Status != passed }))
	summary := fmt.Sprintf("%d of %d gave the native output under kills", agreed, len(all))
	for _, worst := range []status{failed, skipped} {
		if i := slices.IndexFunc(all, func(runs scenarioRuns) bool { return runs.Status == worst }); i >= 0 {
			return outcome{worst, fmt.Sprintf("%s; %s: %s", summary, all[i].Scenario, all[i].Summary), all}
		}
	}
	return pass(all, "%s", summary)
}

// ownScenario makes both runs even if the native one fails, since the logs then show whether Durans fails in the same way.
func (t torchRun) ownScenario(ctx context.Context, log string, program command, runs *scenarioRuns) outcome {
	runs.Native = t.runLogged(ctx, log+"-native", program)
	runs.Killed = t.runProtected(ctx, log+"-killed", program, killsAt(2, 10, 40)...)
	switch {
	case errors.Is(runs.Native.err, errOutOfTime):
		return fromError(nil, runs.Native.err)
	case runs.Native.err != nil:
		return skip(nil, "it fails without Durans, so the stand-in may differ from NVIDIA's library: %v", runs.Native.err)
	case runs.Killed.err != nil:
		return fromError(nil, runs.Killed.err)
	case runs.Killed.stdout != runs.Native.stdout:
		return fail(nil, "its output differs from the native one")
	case runs.Killed.Totals.Faults == 0:
		return fail(nil, "no kill fired")
	}
	return pass(nil, "the native output")
}
