//go:build compat

package compat

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"durans/test/harness"
	"durans/test/harness/tier"
)

// pythonOnStandIn is a python3 that runs on the stand-in when it is not under Durans. Only a preloaded library beats conda's RPATH.
const pythonOnStandIn = `#!/bin/sh
export CUDA_SIM_MODE=opaque
[ -n "$LD_AUDIT" ] || export LD_PRELOAD="$STAND_IN/libcuda.so.1 $STAND_IN/libcudart.so.12 $STAND_IN/libcublasLt.so.12 $STAND_IN/libcublas.so.12 $STAND_IN/libcudnn.so.9"
exec "$PREFIX/bin/python" "$@"
`

// This tests the GPU check's own steps, at small sizes. It shows nothing about PyTorch's numbers or speed.
func TestGPUCheckWithPyTorch_Extra(t *testing.T) {
	prefix, standIn, folder := harness.PyTorch(t), harness.CUDASim(t), t.TempDir()
	tier.Program(t, "clang-15")
	harness.New("../gpu/build", harness.Built(t, ""), folder).Within(slow).Succeed(t)
	if err := os.WriteFile(filepath.Join(folder, "python3"), []byte(pythonOnStandIn), 0o755); err != nil {
		t.Fatal(err)
	}
	env := []string{
		"PATH=" + folder + ":" + os.Getenv("PATH") + ":" + prefix + "/bin", "PREFIX=" + prefix, "STAND_IN=" + standIn, "OUT=" + folder,
	}
	for step, checks := range map[int]string{
		5: "deterministic default",
		6: "deterministic-protected deterministic-killed deterministic-server default-protected default-killed default-server",
		7: "step-gpt2 step-small rates checkpoint-1gib checkpoint-20gib step-gpt2-default",
		8: "own-blas own-cudnn own-graphs graph expandable triton numba compile",
	} {
		t.Run(fmt.Sprint("step ", step), func(t *testing.T) {
			mode := "CUDA_SIM_MODE=opaque" // for the server
			if step == 8 {
				mode = "CUDA_SIM_MODE=exact" // for the programs that check their own numbers
			}
			result := harness.New(filepath.Join(folder, "gpu-check", "run"), "--small", "--time-factor", "10", "--cuda-libs", standIn, fmt.Sprint(step)).
				OnCUDASim(t).With(env...).With(mode).Within(slow).Run(t)
			text, _ := os.ReadFile(filepath.Join(folder, fmt.Sprintf("step%d.json", step)))
			var found struct {
				Checks []struct{ Name, Status string }
			}
			if err := json.Unmarshal(text, &found); err != nil {
				result.Fatalf("%v", err)
			}
			statuses := map[string]string{}
			for _, check := range found.Checks {
				statuses[check.Name] = check.Status
			}
			for name := range strings.FieldsSeq(checks) {
				if statuses[name] != "passed" {
					result.Fatalf("%s is %q", name, statuses[name])
				}
			}
		})
	}
}
