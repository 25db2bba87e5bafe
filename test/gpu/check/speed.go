package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// stepTimeGoal is the most that a GPT-2-sized step in deterministic mode should take under Durans, as a multiple of its native time.
const stepTimeGoal = 1.03

// measure merges the lines of measure.py, and gives the run the error that they report, if any.
func measure(run loggedRun) (map[string]any, loggedRun) {
	found := map[string]any{}
	mergeLines(run.stdout, &found)
	if text, ok := found["absent"].(string); ok {
		run.err = absentError(text)
	} else if text, ok := found["error"].(string); ok {
		run.err = errors.New(text)
	}
	return found, run
}

// mib returns an argument for measure.py: the size itself, or a small one with --small.
func (c config) mib(size int) string {
	if c.Small {
		return "8"
	}
	return strconv.Itoa(size)
}

// checkSpeed is step 7.
func checkSpeed(s *stepRun) {
	t, ok := s.requirePyTorch()
	if !ok || !s.requireDurans() {
		return
	}
	s.check("step-gpt2", 120*time.Second, func(ctx context.Context) outcome {
		return t.stepTime(ctx, "step-gpt2", t.training("deterministic", "gpt2-bf16", "--warm-up", "30", "--steps", "150"), "gpt2-bf16", stepTimeGoal)
	})
	s.check("step-small", 60*time.Second, func(ctx context.Context) outcome {
		return t.stepTime(ctx, "step-small", t.training("deterministic", "transformer-bf16", "--warm-up", "50", "--steps", "300"), "transformer-bf16", 0)
	})
	s.check("rates", 60*time.Second, t.rates)
	for _, gib := range []int{1, 20} {
		name := fmt.Sprintf("checkpoint-%dgib", gib)
		s.check(name, time.Duration(45+6*gib)*time.Second, func(ctx context.Context) outcome { return t.checkpoints(ctx, name, gib) })
	}
	s.check("step-gpt2-default", 0, func(ctx context.Context) outcome {
		return t.stepTime(ctx, "step-gpt2-default", t.training("default", "gpt2-bf16", "--warm-up", "10", "--steps", "20"), "gpt2-bf16", 0)
	})
}

// stepTime compares mean times, which include the checkpoints. A goal of zero is none, and there is none with --small.
func (t torchRun) stepTime(ctx context.Context, name string, training command, model string, goal float64) outcome {
	native := readCases(t.runLogged(ctx, name+"-native", training), model)
	if native.err != nil {
		return fromError(native, fmt.Errorf("natively: %w", native.err))
	}
	protected := readCases(t.runProtected(ctx, name+"-protected", training), model)
	data := map[string]any{"native": native, "protected": protected}
	if protected.err != nil {
		return fromError(data, protected.err)
	}
	before, after := native.find(model), protected.find(model)
	ratio := after.MeanSeconds / before.MeanSeconds
	data["ratio"] = ratio
	summary := fmt.Sprintf("%.3f times the native %.2f ms a step (%.3f by the medians), after a warm-up of %.1f s against %.1f s; %s",
		ratio, 1e3*before.MeanSeconds, after.MedianSeconds/before.MedianSeconds, after.WarmUpSeconds, before.WarmUpSeconds,
		cmp.Or(after.difference(before), "the same bits"))
	if goal > 0 && ratio > goal && !t.Small {
		return fail(data, "over the goal of %g: %s", goal, summary)
	}
	return pass(data, "%s", summary)
}

func (t torchRun) rates(ctx context.Context) outcome {
	program := t.python("measure.py", "rates", t.mib(256))
	native, nativeRun := measure(t.runLogged(ctx, "rates-native", program))
	protected, protectedRun := measure(t.runProtected(ctx, "rates-protected", program))
	data := map[string]any{"native": native, "protected": protected, "runs": []loggedRun{nativeRun, protectedRun}}
	if err := cmp.Or(nativeRun.err, protectedRun.err); err != nil {
		return fromError(data, err)
	}
	var shares []string
	for _, name := range slices.Sorted(maps.Keys(native)) {
		shares = append(shares, fmt.Sprintf("%s %.2f", strings.TrimSuffix(strings.TrimSuffix(name, "_per_second"), "_mib"), number(protected, name)/number(native, name)))
	}
	return pass(data, "as shares of the native rates: %s", strings.Join(shares, ", "))
}

// number returns the number at a path of names in decoded JSON, or zero.
func number(value any, path ...string) float64 {
	for _, name := range path {
		object, _ := value.(map[string]any)
		value = object[name]
	}
	found, _ := value.(float64)
	return found
}

func (t torchRun) checkpoints(ctx context.Context, name string, gib int) outcome {
	interval := "3s"
	if t.Small {
		interval = "200ms"
	}
	program := t.python("measure.py", "checkpoints", t.mib(gib<<10), t.logPath(name+".events"))
	found, run := measure(t.runProtected(ctx, name, program, "--checkpoint", interval))
	found["run"] = run
	switch {
	case run.err != nil:
		return fromError(found, run.err)
	case found["intact"] != true:
		return fail(found, "the memory differs after a recovery")
	}
	return pass(found, "checkpoint: dirty %.2f s for %.0f MiB, clean %.2f s for %.0f MiB; recovery: clean %.2f s, dirty %.2f s; the memory is intact",
		number(found, "dirty_checkpoint", "seconds"), number(found, "dirty_checkpoint", "bytes")/(1<<20),
		number(found, "clean_checkpoint", "seconds"), number(found, "clean_checkpoint", "bytes")/(1<<20),
		number(found, "clean_restore", "seconds"), number(found, "dirty_restore", "seconds"))
}
