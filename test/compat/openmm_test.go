//go:build compat

package compat

import (
	"regexp"
	"strings"
	"testing"

	"durans/test/harness"
)

func openMM(t *testing.T) harness.Client {
	command := harness.New(harness.NeedPython(t, "openmm", "python3-simtk"), harness.Source("with_openmm.py"))
	command.Timeout = slow
	// The last positions depend on all the others.
	return harness.Client{Name: "OpenMM", Command: command, Verdict: func(r harness.Result) string {
		hashes := regexp.MustCompile(`(?m)^[0-9a-f]{16}$`).FindAllString(r.Stdout, -1)
		if len(hashes) != 5 {
			r.Fatalf("it printed %d hashes, want 5", len(hashes))
		}
		return "positions " + hashes[4]
	}}
}

// OpenMM's positions repeat bit for bit, but its energies do not, so a replay may diverge.
func TestOpenMM(t *testing.T) {
	const drill = "kill@every=150"
	client := openMM(t)
	command := client.Command
	t.Run("sync", func(t *testing.T) { client.Check(t, drill, "--checkpoint", "sync") })
	t.Run("continue", func(t *testing.T) { client.Check(t, drill, "--on-divergence", "continue") })

	t.Run("defaults", func(t *testing.T) {
		native := command.Succeed(t)
		result := command.Under("--fault", drill).Run(t).WantAtLeast("fault", 1)
		verdict := "stopped by a diverging replay"
		if result.Status == 0 {
			verdict = client.Verdict(result.WantStdout(native.Stdout).WantReplay())
		} else {
			result.WantAtLeast("diverged", 1).WantMessage("--checkpoint sync", "--on-divergence continue")
			if !strings.HasPrefix(native.Stdout, result.Stdout) {
				result.Fatalf("it printed wrong positions before it stopped")
			}
		}
		harness.LogRow(t, client.Name, "durans run --fault "+drill, verdict, result.Events)
		t.Logf("with %d divergences; the last messages: %q", result.Events.Count("diverged"), result.Messages()[max(0, len(result.Messages())-2):])
	})
}
