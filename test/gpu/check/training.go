package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// torchRun is a step that has found PyTorch.
type torchRun struct {
	*stepRun
	// libraries is the folder or the environment that has PyTorch's cuBLAS and cuDNN.
	libraries string
	cudaMajor string // of the CUDA that PyTorch was built for
	parallel  int
}

// caseResult is a line from train.py or features.py.
type caseResult struct {
	Case          string   `json:"case"`
	Error         string   `json:"error,omitempty"`
	Losses        []string `json:"losses,omitempty"`
	Digest        string   `json:"digest,omitempty"`
	WarmUpSeconds float64  `json:"warm_up_seconds,omitempty"`
	MeanSeconds   float64  `json:"mean_step_seconds,omitempty"`
	MedianSeconds float64  `json:"median_step_seconds,omitempty"`
}

// difference says where a result first differs from another, or is empty if both have the same bits.
func (r caseResult) difference(other caseResult) string {
	for i := range min(len(r.Losses), len(other.Losses)) {
		if r.Losses[i] != other.Losses[i] {
			return fmt.Sprintf("%s differs at the loss of step %d", r.Case, i+1)
		}
	}
	if r.Digest != other.Digest || len(r.Losses) != len(other.Losses) {
		return r.Case + " differs in its final values"
	}
	return ""
}

// casesRun is a run of a script that reports cases.
type casesRun struct {
	loggedRun
	Cases []caseResult `json:"cases"`
}

// readCases gives the run an error unless all of the cases have a result.
func readCases(run loggedRun, wanted ...string) casesRun {
	r := casesRun{loggedRun: run}
	for line := range strings.Lines(run.stdout) {
		var result caseResult
		if json.Unmarshal([]byte(line), &result) == nil && result.Case != "" {
			r.Cases = append(r.Cases, result)
		}
	}
	for _, name := range wanted {
		if result := r.find(name); result.Digest == "" {
			r.err = cmp.Or(r.err, fmt.Errorf("%s: %s", name, cmp.Or(result.Error, "no result")))
		}
	}
	return r
}

// find returns the result of a case, which has no Digest if the case did not end.
func (r casesRun) find(name string) caseResult {
	if i := slices.IndexFunc(r.Cases, func(c caseResult) bool { return c.Case == name }); i >= 0 {
		return r.Cases[i]
	}
	return caseResult{Case: name}
}

func (s *stepRun) python(script string, args ...string) command {
	return s.command(append([]string{"python3", "-B", s.path("python/" + script)}, args...)...)
}

// requirePyTorch checks that the Python in PATH has a PyTorch that sees a device.
func (s *stepRun) requirePyTorch() (t torchRun, ok bool) {
	device, ok := s.requireCUDA()
	if !ok {
		return t, false
	}
	t.stepRun, t.parallel = s, device.parallelRuns()
	ok = s.require("pytorch", 60*time.Second, func(ctx context.Context) outcome {
		if _, err := s.packageFolders(ctx, "torch"); err != nil {
			return fromError(nil, err)
		}
		found, run := measure(s.runLogged(ctx, "versions", s.python("measure.py", "versions")))
		if run.err != nil {
			return fromError(run, run.err)
		}
		t.libraries, _ = found["libraries"].(string)
		t.cudaMajor, _, _ = strings.Cut(fmt.Sprint(found["cuda"]), ".")
		return pass(found, "PyTorch %v for CUDA %v, with cuDNN %v", found["torch"], found["cuda"], found["cudnn"])
	})
	return t, ok
}

// trainingModes are the values of mode.
var trainingModes = []string{"deterministic", "default"}

func (t torchRun) trainingCases() []string {
	if t.Small {
		return []string{"mlp-fp32", "cnn-fp16", "transformer-bf16"}
	}
	return strings.Fields("mlp-fp32 mlp-fp16 mlp-bf16 cnn-fp32 cnn-fp16 cnn-bf16 transformer-fp32 transformer-fp16 transformer-bf16 gpt2-bf16")
}

func (t torchRun) training(mode string, args ...string) command {
	if mode == "deterministic" {
		args = append([]string{"--deterministic"}, args...)
	}
	if t.Small {
		args = append([]string{"--small"}, append(args, "--warm-up", "1", "--steps", "2")...)
	}
	return t.python("train.py", args...)
}

// trainNatively returns two native runs. A later step of the same command takes them from the scratch folder.
func (t torchRun) trainNatively(ctx context.Context, mode string) (runs [2]casesRun, err error) {
	saved := filepath.Join(t.Scratch, "native-"+mode+".json")
	if text, err := os.ReadFile(saved); err == nil && json.Unmarshal(text, &runs) == nil {
		return runs, nil
	}
	for i := range runs {
		runs[i] = readCases(t.runLogged(ctx, fmt.Sprintf("%s-native-%d", mode, i+1), t.training(mode, t.trainingCases()...)), t.trainingCases()...)
	}
	if err := cmp.Or(runs[0].err, runs[1].err); err != nil {
		return runs, err
	}
	text, _ := json.Marshal(runs) // plain data
	return runs, os.WriteFile(saved, text, 0o600)
}

// repeating sorts the cases that both native runs ended into those that gave the same bits and the rest.
func repeating(native [2]casesRun) (same, differing []string) {
	for _, first := range native[0].Cases {
		switch second := native[1].find(first.Case); {
		case first.Digest == "" || second.Digest == "":
		case first.difference(second) == "":
			same = append(same, first.Case)
		default:
			differing = append(differing, first.Case)
		}
	}
	return same, differing
}

// checkRepeating is step 5.
func checkRepeating(s *stepRun) {
	t, ok := s.requirePyTorch()
	if !ok {
		return
	}
	for _, mode := range trainingModes {
		s.check(mode, 90*time.Second, func(ctx context.Context) outcome {
			native, err := t.trainNatively(ctx, mode)
			same, differing := repeating(native)
			data := map[string]any{"runs": native, "repeat": same, "differ": differing}
			if err != nil {
				return fromError(data, err)
			}
			return pass(data, "%d of %d repeat; those that do not: %s", len(same), len(t.trainingCases()), cmp.Or(strings.Join(differing, ", "), "none"))
		})
	}
}

// checkTraining is step 6.
func checkTraining(s *stepRun) {
	t, ok := s.requirePyTorch()
	if !ok || !s.requireDurans() {
		return
	}
	for _, mode := range trainingModes {
		p := protectedTraining{torchRun: t, mode: mode}
		s.check(mode+"-protected", 180*time.Second, func(ctx context.Context) outcome { return p.train(ctx, "protected", 0) })
		s.check(mode+"-killed", 150*time.Second, func(ctx context.Context) outcome { return p.train(ctx, "killed", 5) })
		s.check(mode+"-server", 150*time.Second, p.trainOnServer)
	}
}

// protectedTraining compares runs under Durans with the native runs of one mode.
type protectedTraining struct {
	torchRun
	mode     string
	native   *[2]casesRun // nil until the first check needs them
	launches int          // in the last run that ended, or zero
}

func (p *protectedTraining) trainOnServer(ctx context.Context) outcome {
	server, err := p.startServer(ctx, cmp.Or(p.CUDALibs, p.libraries))
	defer func() {
		server.stop()
		_ = p.keepOutput(p.mode+"-serve", server.output()) // the job's own log meets the same error
	}()
	if err != nil {
		return fromError(nil, err)
	}
	return p.train(ctx, "server", 1, server.flags...)
}

func (p *protectedTraining) train(ctx context.Context, name string, kills int, flags ...string) outcome {
	if p.native == nil {
		native, _ := p.trainNatively(ctx, p.mode) // a case that fails natively is left out, and step 5 reports it
		p.native = &native
	}
	same, differing := repeating(*p.native)
	cases := slices.DeleteFunc(p.trainingCases(), func(c string) bool { return !slices.Contains(same, c) && !slices.Contains(differing, c) })
	if len(cases) == 0 {
		return skip(p.native, "no case works without Durans: %v", cmp.Or(p.native[0].err, p.native[1].err))
	}
	if kills > 0 && p.launches > 0 {
		flags = append(killFlags(p.launches, kills), flags...)
	} else if kills > 0 {
		flags = append(killsAt([]int{100, 300, 1000, 3000, 10000}[:kills]...), flags...)
	}
	run := readCases(p.runProtected(ctx, p.mode+"-"+name, p.training(p.mode, cases...), flags...), cases...)
	if run.err == nil {
		p.launches = run.Totals.Launches
	}
	return judgeCases(run, p.native[0], same, kills)
}

// judgeCases compares the named cases, which repeat natively, with a native run. For the others it is enough that they end.
func judgeCases(run, native casesRun, compared []string, kills int) outcome {
	data := map[string]any{"run": run, "native": native, "compared": compared}
	var wrong []error
	for _, name := range compared {
		if result := run.find(name); result.Digest != "" && result.difference(native.find(name)) != "" {
			wrong = append(wrong, errors.New(result.difference(native.find(name))))
		}
	}
	switch faults := run.Totals.Faults; {
	case len(wrong) > 0:
		return fail(data, "%d of %d do not have the native bits: %v", len(wrong), len(compared), errors.Join(append(wrong, run.err)...))
	case run.err != nil:
		return fromError(data, run.err)
	case (faults > 0) != (kills > 0):
		return fail(data, "there were %d faults, with about %d kills planned", faults, kills)
	}
	return pass(data, "%d have the native bits, and %d do not repeat natively; %d kills, %d replays that differed, no refusal",
		len(compared), len(run.Cases)-len(compared), run.Totals.Faults, run.Totals.Divergences)
}
