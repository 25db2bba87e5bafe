//go:build compat

package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"durans/test/harness"
)

// askForVersions loses its worker at the second launch, after it has used each library.
const askForVersions = `
import ctypes, torch
one = torch.zeros(1, device="cuda")
version = ctypes.c_int()
assert ctypes.CDLL("libcublas.so.12").cublasGetVersion_v2(ctypes.c_void_p(torch.cuda.current_blas_handle()), ctypes.byref(version)) == 0
assert version.value // 10000 == 12 and torch.backends.cudnn.version() // 10000 == 9
one.add_(1).item()
print("ready", flush=True)
input()
`

// NVIDIA's real libraries cannot compute on the stand-in, but they load and give their versions.
func TestAWorkerFindsTheLibrariesOfAnEnvironmentThatIsNotActivated_Extra(t *testing.T) {
	prefix, machine := harness.PyTorch(t), t.TempDir()
	harness.New("cp", filepath.Join(harness.CUDASim(t), "libcuda.so.1"), filepath.Join(harness.CUDASim(t), "libcudasim-core.so"), machine).Succeed(t)
	if err := os.Symlink(filepath.Join(prefix, "bin", "cuobjdump"), filepath.Join(machine, "cuobjdump")); err != nil { // for the stand-in itself
		t.Fatal(err)
	}
	p := harness.New(filepath.Join(prefix, "bin", "python"), "-c", askForVersions).Within(slow).
		With("LD_LIBRARY_PATH="+machine, "PATH="+machine+":/usr/bin:/bin", "CONDA_PREFIX=", "CUDA_SIM_MODE=opaque").
		Under("--api", "cuda", "--fault", "kill@launch=2").Start(t)
	p.AwaitLine("ready")
	maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", p.Events().Worker().PID))
	for name := range strings.FieldsSeq("libcublas.so.12 libcublasLt.so.12 libcudnn.so.9 libcudnn_graph.so.9 libcudnn_engines_precompiled.so.9 libnvrtc.so.12") {
		if path, err := filepath.EvalSymlinks(filepath.Join(prefix, "lib", name)); err != nil || !strings.Contains(string(maps), path) {
			t.Errorf("the new worker has not loaded the environment's %s (%v)", name, err)
		}
	}
	p.Send("")
	p.Wait().WantStatus(0).WantEvents("recovered", 1)
}
