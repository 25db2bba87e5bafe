package sim

import (
	"strings"
	"testing"
)

// quickRuns have about 20,000 faults.
const quickRuns = 1500

func TestSeededRunsKeepThePromises(t *testing.T) {
	t.Parallel()
	var simulator Simulator
	var total Counts
	for seed := range uint64(quickRuns) {
		result := simulator.Run(seed, nil)
		if result.Violation != nil {
			t.Fatalf("%v\nTo see it: make simulate SEED=%d TRACE=1", result.Violation, seed)
		}
		total.Add(result.Counts)
	}
	for kind := range FaultKinds {
		for activity := range Activities {
			if total.Faults[kind][activity] == 0 {
				t.Errorf("no %v fault struck during: %v", kind, activity)
			}
		}
	}
	if min(total.Checkpoints, total.SavedOutputs, total.Recoveries, total.Migrations, total.Hashes, total.StickyErrors,
		total.TrialsRepeated, total.TrialsDiffered, total.TrialsInterrupted) == 0 {
		t.Errorf("some part of the engine was never reached: %+v", total)
	}
}

func TestOneSeedGivesOneTrace(t *testing.T) {
	t.Parallel()
	var used Simulator
	var last string
	for seed := range uint64(60) {
		var first, second strings.Builder
		traced := new(Simulator).Run(seed, &first)
		used.Run(seed, &second)
		if first.String() != second.String() || first.String() == last {
			t.Fatalf("seed %d gave two traces, or the trace of the seed before", seed)
		}
		if untraced := used.Run(seed, nil); untraced != traced {
			t.Fatalf("seed %d goes another way when it is traced: %+v and %+v", seed, traced, untraced)
		}
		last = first.String()
	}
}
