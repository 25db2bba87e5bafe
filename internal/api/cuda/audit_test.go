package cuda

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"durans/internal/base/layout"
	"durans/internal/protocol/control"
	"durans/test/harness/tier"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// buildTree makes an installation whose libraries say "durans NAME", a folder nvidia whose libraries say "nvidia NAME", and two programs.
// linked has RPATH, and a library with as much static thread-local data as jemalloc. opener opens each of its arguments.
const buildTree = `set -e
library() { echo "const char *whose(void) { return \"$2 $3\"; }" | $CC -shared -fPIC -x c - -Wl,-soname,$3 -o "$1/${4:-$3}"; }
mkdir -p "$LIB/cuda" nvidia/links
$CC -O2 -shared -fPIC -fvisibility=hidden -ffreestanding -fno-stack-protector -nostdlib -Wl,-z,defs "$SOURCE" -o "$LIB/libdurans-audit.so"
for name in libcuda.so.1 libcudart.so.12 libcudart.so.13 libcublas.so.12 libcublas.so.13 libcublasLt.so.12 libcudnn.so.9; do
	library "$LIB/cuda" durans $name
done
library nvidia nvidia libcuda.so.1 libcuda.so.580.65.06
library nvidia nvidia libcudart.so.12 libcudart.so.12.9.79
for name in libcudart.so.11.0 libcublas.so.11 libcublasLt.so.13 libcudnn.so.8 libcudnn_graph.so.9; do library nvidia nvidia $name; done
library nvidia nvidia libnvidia-ml.so.1
library nvidia pytorch libc10_cuda.so
echo 'char linked;' | $CC -shared -fPIC -x c - -Lnvidia -Wl,--no-as-needed -l:libnvidia-ml.so.1 -o nvidia/libmonitor.so
ln -s libcublas.so.13.1.0.3 nvidia/libcublas.so
ln -s libcublasLt.so.12 nvidia/libcublasLt.so
ln -s libcudnn.so.9.10.2 nvidia/libcudnn.so
ln -s libcuda.so.580.65.06 nvidia/libcuda.so.1
ln -s libcudart.so.12.9.79 nvidia/libcudart.so
ln -s ../libcudart.so nvidia/links/libcudart.so
mkdir old && ln -s ../nvidia/libcudart.so.11.0 old/libcudart.so
echo '__thread char room[3000]; char *use(void) { return room; }' | $CC -shared -fPIC -ftls-model=initial-exec -x c - -o nvidia/libtls.so
echo 'int puts(const char *); const char *whose(void); char *use(void); int main(void) { puts(whose()); return *use(); }' |
	$CC -x c - -o linked -Lnvidia -l:libcuda.so.1 -ltls -Wl,--disable-new-dtags,-rpath,"$PWD/nvidia"
$CC -x c - -o opener -ldl <<END
#include <dlfcn.h>
#include <stdio.h>
int main(int count, char **names) {
	for (int i = 1; i < count; i++) {
		void *library = dlopen(names[i], RTLD_NOW);
		puts(library ? ((const char *(*)(void))dlsym(library, "whose"))() : "none");
	}
}
END
`

func TestAuditLibrary(t *testing.T) {
	root := t.TempDir()
	source, err := filepath.Abs("audit/audit.c")
	must(t, err)
	lib := filepath.Join(root, "a prefix")
	build := exec.Command("sh", "-c", buildTree)
	build.Dir, build.Env = root, append(os.Environ(), "CC="+tier.Program(t, "cc"), "SOURCE="+source, "LIB="+lib)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	awkward := filepath.Join(root, "a:$LIB")
	must(t, os.Symlink(lib, awkward))

	for _, lib := range []string{lib, awkward} {
		redirect := API{}.NewRedirect(layout.Layout{Lib: lib})
		must(t, redirect.Prepare(t.TempDir()))
		outsideRun := append(redirect.Variables(), "LD_LIBRARY_PATH="+root+"/nvidia")
		inRun := append([]string{"DURANS_PRIVATE_ADDED_" + outsideRun[0]}, outsideRun...)
		want := func(env []string, command, want string) {
			t.Helper()
			args := strings.Fields(command)
			program := exec.Command(filepath.Join(root, args[0]), args[1:]...)
			program.Dir, program.Env = root, env
			if output, err := program.CombinedOutput(); err != nil || strings.TrimSpace(string(output)) != want {
				t.Errorf("%s, installed in %s: got %v and %q, want %q", command, lib, err, output, want)
			}
		}
		want(inRun, "linked", "durans libcuda.so.1")
		want(outsideRun, "linked", "nvidia libcuda.so.1")
		const pytorch, nvml = "pytorch libc10_cuda.so\n", "nvidia libnvidia-ml.so.1"
		onServers := append([]string{control.UsesServersVariable + "=1"}, inRun...)
		want(onServers, "opener libc10_cuda.so libnvidia-ml.so.1", pytorch+"none")
		want(onServers, "opener libc10_cuda.so libmonitor.so", pytorch+nvml)
		want(onServers, "opener libnvidia-ml.so.1", nvml)
		want(inRun, "opener libc10_cuda.so libnvidia-ml.so.1", pytorch+nvml)
		for name, whose := range map[string]string{
			"libcuda.so":                          "durans libcuda.so.1",
			root + "/nvidia/libcuda.so.580.65.06": "durans libcuda.so.1",
			"libcudart.so.13":                     "durans libcudart.so.13",
			"nvidia/libcudart.so.12.9.79":         "durans libcudart.so.12",
			"libcudart.so":                        "durans libcudart.so.12",
			"nvidia/links/libcudart.so":           "durans libcudart.so.12",
			"old/libcudart.so":                    "nvidia libcudart.so.11.0",
			"libcudart.so.11.0":                   "nvidia libcudart.so.11.0",
			"libcudart-09af.so.12.4.127":          "durans libcudart.so.12",
			"libcudart-other.so.12":               "none",
			"libcudart.so.120":                    "none",
			root + "/nvidia/libcublas.so.12":      "durans libcublas.so.12",
			"libcublas.so":                        "durans libcublas.so.13",
			"libcublasLt.so":                      "durans libcublasLt.so.12",
			"libcublasLt-3f.so.12.9.2.10":         "durans libcublasLt.so.12",
			"libcublasLt.so.13":                   "nvidia libcublasLt.so.13", // this installation lacks it
			"libcublas.so.11":                     "nvidia libcublas.so.11",
			"libcudnn.so":                         "durans libcudnn.so.9",
			"libcudnn.so.9.20.0":                  "durans libcudnn.so.9",
			"libcudnn.so.8":                       "nvidia libcudnn.so.8",
			"libcudnn_graph.so.9":                 "nvidia libcudnn_graph.so.9",
			"libcuda.so.1.debug":                  "none",
		} {
			want(inRun, "opener "+name, whose)
		}
	}
}
