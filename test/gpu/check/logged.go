package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// loggedRun is a run whose output and events are kept among the results, as logs/NAME.stdout, .stderr and .events.
type loggedRun struct {
	Log     string  `json:"log"`
	Seconds float64 `json:"seconds"`
	// Refusals has each of Durans's messages that refuses something.
	Refusals []string   `json:"refusals,omitempty"`
	Totals   *jobTotals `json:"totals,omitempty"`

	stdout string
	err    error
}

// jobTotals has fields that only the summary event has.
type jobTotals struct {
	Launches        int     `json:"launches"`
	Faults          int     `json:"faults"`
	Divergences     int     `json:"divergences"`
	Checkpoints     int     `json:"checkpoints"`
	RecoverySeconds float64 `json:"recovery_seconds"`
	DelaySeconds    float64 `json:"protection_delay_seconds"`
}

// logPath returns where a log is kept. If its folder cannot be made, writing the log says so.
func (c config) logPath(name string) string {
	folder := filepath.Join(c.Out, "logs")
	_ = os.MkdirAll(folder, 0o755)
	return filepath.Join(folder, name)
}

func (c config) keepOutput(name string, out output) error {
	return errors.Join(os.WriteFile(c.logPath(name+".stdout"), []byte(out.stdout), 0o644), os.WriteFile(c.logPath(name+".stderr"), []byte(out.stderr), 0o644))
}

// runLogged runs a program as it is. Each run has caches of its own, so that a compiler is tested every time.
func (s *stepRun) runLogged(ctx context.Context, name string, program command) loggedRun {
	cache := filepath.Join(s.Scratch, "cache-"+name)
	start := time.Now()
	out, err := program.with("TRITON_CACHE_DIR="+cache, "TORCHINDUCTOR_CACHE_DIR="+cache, "PYTORCH_KERNEL_CACHE_PATH="+s.Scratch).run(ctx)
	run := loggedRun{Log: "logs/" + name, Seconds: time.Since(start).Seconds(), stdout: out.stdout, err: cmp.Or(err, s.keepOutput(name, out))}
	for line := range strings.Lines(out.stderr) {
		if _, message, ours := strings.Cut(line, "durans: "); ours && strings.Contains(message, " refused") {
			run.Refusals = append(run.Refusals, strings.TrimSpace(message))
		}
	}
	return run
}

// runProtected runs a program under Durans. A refusal is an error even if the program goes on.
func (s *stepRun) runProtected(ctx context.Context, name string, program command, flags ...string) loggedRun {
	events := s.logPath(name + ".events")
	if s.CUDALibs != "" {
		flags = append(slices.Clone(flags), "--cuda-libs", s.CUDALibs)
	}
	program.args = slices.Concat([]string{s.installed("bin/durans"), "run", "--api", "cuda", "--events", events}, flags, []string{"--"}, program.args)
	run := s.runLogged(ctx, name, program)
	run.Totals = new(jobTotals)
	text, _ := os.ReadFile(events) // without the file, nothing is counted
	for line := range strings.Lines(string(text)) {
		var totals jobTotals
		if strings.Contains(line, `"event":"summary"`) { // a job's helper processes have summaries too
			mergeLines(line, &totals)
		}
		if totals.Launches > run.Totals.Launches {
			*run.Totals = totals
		}
	}
	if len(run.Refusals) > 0 {
		run.err = fmt.Errorf("%d refused, first: %s", len(run.Refusals), run.Refusals[0])
	} else if run.err == nil && run.Totals.Launches == 0 && !strings.Contains(run.stdout, `"absent"`) {
		run.err = errors.New("no launch went through Durans")
	}
	return run
}

// killFlags returns the flags with which a job of so many launches loses about that many workers.
func killFlags(launches, kills int) []string {
	return []string{"--fault", fmt.Sprint("kill@every=", launches/(kills+1)+1)}
}

// killsAt returns the flags with which a job loses its worker at each of these launches that it gets to.
func killsAt(launches ...int) (flags []string) {
	for _, launch := range launches {
		flags = append(flags, "--fault", fmt.Sprint("kill@launch=", launch))
	}
	return flags
}

// loopbackServer is a `durans serve` on this machine.
type loopbackServer struct {
	*process
	flags []string // for `durans run`
}

// startServer starts a server whose workers look for NVIDIA's libraries in a folder. The caller must stop it, even after an error.
func (s *stepRun) startServer(ctx context.Context, libraries string) (loopbackServer, error) {
	durans, key := s.installed("bin/durans"), filepath.Join(s.Scratch, fmt.Sprint("key-", time.Now().UnixNano()))
	_, keyErr := s.command(durans, "keygen", key).run(ctx)
	server := loopbackServer{process: s.command(durans, "serve", "--api", "cuda", "--listen", "127.0.0.1:0", "--key", key, "--cuda-libs", libraries).start()}
	for keyErr == nil && ctx.Err() == nil && !server.hasEnded() {
		var listening struct{ Address string }
		out := server.output()
		mergeLines(out.stdout+out.stderr, &listening)
		if listening.Address != "" {
			server.flags = []string{"--server", listening.Address, "--key", key}
			return server, nil
		}
		sleep(ctx, 20*time.Millisecond)
	}
	return server, cmp.Or(keyErr, context.Cause(ctx), fmt.Errorf("the server ended: %s", lastLines(server.output().stderr, 1)))
}
