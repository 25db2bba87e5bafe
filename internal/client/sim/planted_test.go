package sim

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

// plantedBugs are mistakes that the simulator must catch, each as a change to one file under internal/client.
var plantedBugs = map[string]struct {
	file, right, wrong string
	breaks             promise
}{
	"a checkpoint commits before its health check": {
		"engine/checkpointer.go", "k.checking && len(k.unheard) == 0", "k.checking", wholeCheckpoint,
	},
	"an aborted checkpoint's pieces stay clean": {
		"checkpoint/store.go", "; !a.retired {", "; !a.retired && false {", wholeCheckpoint,
	},
	"a slot is saved without its group": {
		"engine/checkpointer.go", "slots = append(slots, group...)", "slots = append(slots, s)", oneCut,
	},
	"a result does not wait for its racy kernel to be saved": {
		"engine/suspects.go", "if launch == 0 || u.isSaved(s, launch) {", "if launch != 1 {", noNeedlessLoss,
	},
	"a replayed kernel prints again": {
		"engine/replay.go", "s.replay.left--", "s.replay.left--\nif e.Kind == command.Exec && len(r.data) > 0 { p.delivery.printer.print(r.data) }", deliveredOnce,
	},
	"a migration does not send a piece that has changed again": {
		"engine/restorer.go", "if saved.Sum != o.sums[i] {", "if saved.Sum != o.sums[i] && o.sums[i] == (blob.Sum{}) {", rightBytes,
	},
	"a lost worker's half-saved output is not freed": {
		"engine/savedoutput.go", "blobs.Release(b)", "_ = b", memoryAccounted,
	},
	"a launch that lists no ranges leaves memory clean": {
		"engine/anywhere.go", "a.space.TouchAll()", "", wholeCheckpoint,
	},
	"the program goes on between a checkpoint's hashes and its reads": {
		"engine/steps.go", "k.awaitsDigests(s) || ", "", wholeCheckpoint,
	},
	"a slab is freed before the launches that may use it": {
		"engine/object.go", ", Queue: o.Tag.domain.queueID()}", "}", protocol,
	},
	"a trial that differs leaves its own results on the device": {
		"engine/intervaltrial.go", "r.planBatch(restoring, all)", "r.planBatch(restoring, all[:0])", rightBytes,
	},
	"a command that is waited for draws no timeout": {
		"engine/tick.go", "e.idle = !busy && !e.active", "e.idle = !e.active || !busy", progress,
	},
}

func TestPlantedBugsAreCaught_Extra(t *testing.T) {
	for name, bug := range plantedBugs {
		t.Run(name, func(t *testing.T) {
			path, _ := filepath.Abs(filepath.Join("..", bug.file))
			source, err := os.ReadFile(path)
			if err != nil || bytes.Count(source, []byte(bug.right)) != 1 {
				t.Fatalf("%s no longer has %q exactly once (%v)", bug.file, bug.right, err)
			}
			planted, overlay := filepath.Join(t.TempDir(), "planted.go"), filepath.Join(t.TempDir(), "overlay.json")
			replacement, _ := json.Marshal(map[string]any{"Replace": map[string]string{path: planted}})
			if err := errors.Join(os.WriteFile(planted, bytes.Replace(source, []byte(bug.right), []byte(bug.wrong), 1), 0o600),
				os.WriteFile(overlay, replacement, 0o600)); err != nil {
				t.Fatal(err)
			}
			output, err := exec.Command("go", "run", "-buildvcs=false", "-overlay", overlay, "./simulate", "-runs", "500").CombinedOutput()
			caught := regexp.MustCompile(`seed \d+ breaks a promise: ` + string(bug.breaks) + `.*`).Find(output)
			if err == nil || caught == nil {
				t.Fatalf("no run broke the promise %q:\n%s", bug.breaks, output)
			}
			t.Logf("%s; %s", regexp.MustCompile(`\d+ of \d+ runs`).Find(output), caught)
		})
	}
}
