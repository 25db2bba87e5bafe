//go:build compat

package compat

import (
	"fmt"
	"math"
	"strconv"
	"testing"

	"durans/test/harness"
)

// The steps that a longer run adds are all warm.
func TestAWarmStepOfPyTorchSeldomEntersGoOrWaits_Extra(t *testing.T) {
	const few, more = 50, 100
	summary := func(steps int) harness.Event {
		return newTorchJob(t, "steps.py", strconv.Itoa(steps)).under().Succeed(t).WantNoFault().Events.Named("summary")[0]
	}
	short, long := summary(few), summary(few+more)
	launches, entries, trips := float64(long.Launches-short.Launches)/more, float64(long.Entries-short.Entries)/more, float64(long.RoundTrips-short.RoundTrips)/more
	t.Logf("a step has %.1f launches, %.1f entries and %.2f round trips", launches, entries, trips)
	if launches < 100 || entries < 1 || entries >= 1000 || trips < 0.5 || trips > 2 {
		t.Error("want fewer than 1,000 entries and at most 2 round trips")
	}
}

func TestFrozenWeightsCostACheckpointNoTransfer_Extra(t *testing.T) {
	const frozen = 64 << 20
	job := newTorchJob(t, "frozen.py")
	process := job.under("--checkpoint", "20ms").Start(t)
	process.AwaitLine("warm")
	saved := func(events harness.Events) (all, most int64) {
		for _, e := range events {
			all, most = all+e.Bytes, max(most, e.Bytes)
		}
		return all, most
	}
	process.Await("the weights are saved", func() bool {
		all, _ := saved(process.Events().Named("checkpoint"))
		return all >= frozen
	})
	before := process.Events().Count("checkpoint")
	result := process.Wait().WantStatus(0).WantNoFault()
	later := result.Events.Named("checkpoint")[before:]
	_, most := saved(later)
	t.Logf("%d later checkpoints read at most %d bytes", len(later), most)
	// The small tensors that do change lie in a few MiB.
	if len(later) == 0 || most > frozen/8 {
		result.Fatalf("want later checkpoints, which read none of the frozen weights")
	}
}

// importCost is what imported.py prints.
type importCost struct {
	seconds, processorSeconds, kibibytes float64
	startsGo                             bool
}

func measureImport(t testing.TB, command harness.Command) (cost importCost) {
	result := command.Succeed(t)
	if _, err := fmt.Sscan(result.Stdout, &cost.seconds, &cost.processorSeconds, &cost.kibibytes, &cost.startsGo); err != nil {
		result.Fatalf("%v", err)
	}
	return cost
}

func TestImportingPyTorchStartsNothing_Extra(t *testing.T) {
	job := newTorchJob(t, "imported.py")
	native, protected := measureImport(t, job.native()), measureImport(t, job.under())
	t.Logf("natively %+v, and under Durans %+v", native, protected)
	if protected.startsGo || protected.kibibytes > native.kibibytes+50<<10 {
		t.Error("want no Go, and at most 50 MiB more")
	}
}

// BenchmarkImportTorch gives the least that each measure has been, under Durans and natively on the stand-in.
func BenchmarkImportTorch(b *testing.B) {
	job := newTorchJob(b, "imported.py")
	least := map[string]float64{}
	for b.Loop() {
		for name, command := range map[string]harness.Command{"native": job.native(), "durans": job.under()} {
			cost := measureImport(b, command)
			for unit, value := range map[string]float64{"-s": cost.seconds, "-cpu-s": cost.processorSeconds, "-MiB": cost.kibibytes / 1024} {
				if old, measured := least[name+unit]; measured {
					value = math.Min(old, value)
				}
				least[name+unit] = value
			}
		}
	}
	for unit, value := range least {
		b.ReportMetric(value, unit)
	}
}
