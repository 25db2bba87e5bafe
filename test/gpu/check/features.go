package main

import (
	"context"
	"errors"
	"strings"
	"time"
)

// checkFeatures is step 8.
func checkFeatures(s *stepRun) {
	t, ok := s.requirePyTorch()
	if !ok || !s.requireDurans() {
		return
	}
	for _, p := range libraryPrograms {
		s.check("own-"+p.name, 60*time.Second, func(ctx context.Context) outcome { return t.ownProgram(ctx, p.name, strings.Fields(p.scenarios)) })
	}
	for _, name := range []string{"graph", "expandable", "triton", "numba", "compile"} {
		s.check(name, 120*time.Second, func(ctx context.Context) outcome { return t.feature(ctx, name) })
	}
	s.check("peer-checkpoint", 0, t.peerCheckpoint) // last, since it is the driver's least tried code
}

// feature runs one of features.py's, natively and then under kills.
func (t torchRun) feature(ctx context.Context, name string) outcome {
	program := t.python("features.py", name)
	native := readCases(t.runLogged(ctx, name+"-native", program), name)
	if errors.Is(native.err, errOutOfTime) {
		return fromError(native, native.err)
	} else if native.err != nil {
		return skip(native, "it fails without Durans: %v", native.err)
	}
	// A feature may make a dozen launches or hundreds, so the kills are spread over both.
	return judgeCases(readCases(t.runProtected(ctx, name+"-killed", program, killsAt(8, 40, 100)...), name), native, []string{name}, 1)
}

// peerCheckpoint times NVIDIA's own checkpoint of a process, for comparison with step 7.
func (t torchRun) peerCheckpoint(ctx context.Context) outcome {
	found, run := measure(t.runLogged(ctx, "peer-checkpoint", t.python("measure.py", "peer", t.mib(10<<10))))
	found["run"] = run
	switch {
	case run.err != nil:
		return skip(found, "%v", run.err) // which says nothing about Durans
	case found["intact"] != true:
		return skip(found, "the process did not have its memory afterwards")
	}
	return pass(found, "for %s MiB, cuCheckpointProcess* takes %.2f s to lock and save, and %.2f s to restore and unlock", t.mib(10<<10),
		number(found, "lock_seconds")+number(found, "checkpoint_seconds"), number(found, "restore_seconds")+number(found, "unlock_seconds"))
}
