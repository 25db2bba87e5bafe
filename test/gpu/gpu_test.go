// Package gpu tests the folder of `make gpu-check` with no GPU: on PoCL, and on stand-ins for NVIDIA's libraries.
package gpu

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"durans/internal/node/health/healthtest"
	"durans/test/harness"
	"durans/test/harness/tier"
)

func TestMain(m *testing.M) { harness.MainParallel(m, 4) }

// Exit statuses of `run`.
const allPassed, someFailed, wrongUsage, someSkipped = 0, 1, 2, 3

func TestFolder_Extra(t *testing.T) {
	// The folder is moved, to show that it does not depend on where it was built.
	built, folder := t.TempDir(), filepath.Join(t.TempDir(), "moved here")
	harness.CUDASim(t)
	tier.Program(t, "clang-15")
	harness.New("./build", filepath.Dir(filepath.Dir(harness.Durans(t))), built).Succeed(t)
	must(t, os.Rename(filepath.Join(built, "gpu-check"), folder))

	for name, test := range map[string]func(*testing.T, string){
		"size": testSize, "bare machine": testBareMachine, "clang and PyTorch": testClangAndPyTorch, "quarantine": testQuarantine,
		"healthy driver": testHealthyDriver, "unwelcome answers": testUnwelcomeAnswers, "no GPU": testNoGPU, "bad programs": testBadPrograms,
		"crash": testCrash, "hang": testHang, "NVML": testNVML, "killed step": testKilledStep, "interrupt": testInterrupt, "usage": testUsage,
		"no PyTorch": testNoPyTorch, "CUDA": testCUDA, "CUDA with a wrong answer": testCUDAWithAWrongAnswer,
	} {
		t.Run(name, func(t *testing.T) { test(t, folder) })
	}
}

func testSize(t *testing.T, folder string) {
	var size int64
	must(t, filepath.Walk(folder, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		if info.Mode()&fs.ModeSymlink != 0 {
			t.Errorf("%s is a link, which a copy may not keep", path)
		}
		size += info.Size()
		return nil
	}))
	if size >= 50<<20 {
		t.Errorf("the folder has %d MiB, and must stay under 50", size>>20)
	}
}

// The machine has NVIDIA's OpenCL driver, but no loader, no .icd file for it, no Python and no clang.
func testBareMachine(t *testing.T, folder string) {
	m := newMachine(t, folder, "OCL_ICD_VENDORS=", "OPENCL_VENDOR_PATH="+t.TempDir(), "DURANS_FAULT=not a drill")
	m.install("libnvidia-opencl.so.1", testdata(t, "opencl.c"))
	m.remove("libOpenCL.so.1")
	m.provide("ld") // PoCL links each kernel
	m.run(someSkipped, "--time-factor", "3", "--skip", "bench-(finish|launches|recovery|small-read|write|read|stencil)", "1").
		want("1/versions", "passed", "durans ").
		want("1/pytorch", "skipped", "python3 is not in PATH").
		want("1/nvidia-opencl", "passed", "using ").
		want("1/demo", "passed", "the native result").
		want("1/programs", "passed", "12 of 12").
		want("1/doctor", "passed", "the folder's own loader").
		want("1/campaign", "skipped", "clang is not installed").
		want("1/bench-start", "passed", "more than natively")
}

func testClangAndPyTorch(t *testing.T, folder string) {
	packages := t.TempDir()
	m := newMachine(t, folder, "PATH=/usr/bin:/bin", "PYTHONPATH="+packages)
	tier.Program(t, "/usr/bin/python3")
	must(t, os.MkdirAll(filepath.Join(packages, "torch", "lib"), 0o755))
	must(t, os.Mkdir(filepath.Join(packages, "torch-2.11.0.dist-info"), 0o755))
	must(t, os.WriteFile(filepath.Join(packages, "torch", "__init__.py"), []byte("raise SystemExit(1)\n"), 0o644))
	must(t, os.Symlink(harness.Library(t, "libtorch_cuda.so", testdata(t, "torch.c")), filepath.Join(packages, "torch", "lib", "libtorch_cuda.so")))
	m.run(allPassed, "--time-factor", "3", "--skip", "nvidia-opencl|demo|programs|doctor|bench", "1").
		want("1/pytorch", "passed", "torch-2.11.0 imports 1 cu*, 1 cublasLt*, 2 cuda*").
		want("1/campaign", "passed", "40 runs")
}

func testBadPrograms(t *testing.T, original string) {
	for _, c := range []struct {
		script, status, says string
		exit                 int
	}{
		{"echo $$", "failed", "its output differs", someFailed},
		{"echo the same", "failed", "no kill fired", someFailed},
		{"exit 1", "skipped", "it fails without Durans", someSkipped},
	} {
		t.Run(c.says, func(t *testing.T) {
			folder := filepath.Join(t.TempDir(), "copy")
			m := newMachine(t, folder)
			const replace = `cp -R "$1" "$2" && for program in "$2"/programs/*; do printf '#!/bin/sh\n%s\n' "$3" >"$program"; done`
			harness.New("sh", "-c", replace, "sh", original, folder, c.script).Succeed(t)
			m.run(c.exit, "--skip", "versions|pytorch|nvidia-opencl|demo|doctor|campaign|bench", "1").want("1/programs", c.status, "0 of 12", c.says)
		})
	}
}

// The method run checks that the quarantine has not reached the user's home.
func testQuarantine(t *testing.T, folder string) {
	m := newMachine(t, folder, "OPENCL_LAYERS="+harness.Library(t, "layer.so", healthtest.Source("layer.c")))
	m.Set(0, healthtest.Action, healthtest.NeedsReset)
	m.run(someFailed, "--skip", ".", "1").want("1/devices", "failed", "quarantined")
}

func testHealthyDriver(t *testing.T, folder string) {
	r := newMachine(t, folder).run(allPassed, "2", "3").
		want("2/cuda", "passed", `Paper "GPU", compute capability 9.0, driver for CUDA 12.4`).
		want("2/cublas", "passed", "libcublas.so.13, version 130100").
		want("2/processes", "passed", "20 of 20").
		want("2/address-hint", "passed", "1024 GiB", "before cuBLAS 20 of 20, after it 20 of 20, over a placeholder 0 of 20").
		want("2/variables", "passed", "before cuBLAS: 20 addresses in 20 processes; after it: 20 addresses").
		want("2/functions", "passed", "before cuBLAS: the same address in all 20").
		want("2/local-statics", "passed", "internal in 20 of 20, weak in 20 of 20").
		want("2/first-launch", "passed").
		want("3/nvml-idle", "passed", "µs", "changed 0 times").
		want("3/nvml-busy", "passed", " W by a counter").
		want("3/out-of-bounds", "passed", "700 (CUDA_ERROR_ILLEGAL_ADDRESS)", "NVML gave Xid 31").
		want("3/assert", "passed", "710 (CUDA_ERROR_ASSERT)", "NVML gave Xid 43").
		want("3/afterwards", "passed")

	// The stand-in uses 3 J in each launch, which takes at least 10 ms.
	var busy struct{ Energy struct{ Watts float64 } }
	must(t, json.Unmarshal(r.checks["3/nvml-busy"].Data, &busy))
	if busy.Energy.Watts < 3 || busy.Energy.Watts > 600 {
		t.Errorf("the power is %g W, want about 300", busy.Energy.Watts)
	}
}

// test/compat runs steps 5 to 8 with PyTorch.
func testNoPyTorch(t *testing.T, folder string) {
	newMachine(t, folder).run(someSkipped, "5", "7").want("5/pytorch", "skipped", "python3 is not in PATH").want("7/pytorch", "skipped")
}

// onInterpreter returns a machine whose driver is the stand-in that runs PTX.
func onInterpreter(t *testing.T, folder string) *machine {
	m := newMachine(t, folder)
	m.remove(healthtest.Library)
	m.env = []string{"LD_LIBRARY_PATH=" + harness.CUDASim(t) + ":" + m.libraries}
	return m
}

// The stand-in may not run what nvcc makes, so a script takes nvcc's place and delivers what clang made.
func testCUDA(t *testing.T, folder string) {
	m := onInterpreter(t, folder)
	for _, program := range []string{"dirname", "mkdir", "cp"} {
		m.provide(program)
	}
	const nvcc = `#!/bin/sh
case $* in *"-cudart shared"*) ;; *) exit 1 ;; esac
while [ "$1" != -o ]; do shift; done
[ -s "$3" ] && cp "$PREBUILT/${2##*/}" "$2"
`
	must(t, os.WriteFile(filepath.Join(m.path, "nvcc"), []byte(nvcc), 0o755))
	m.env = append(m.env, "PREBUILT="+filepath.Join(folder, "cuda", "clang"))
	m.run(allPassed, "--time-factor", "3", "4").
		want("4/driver-api", "passed").
		want("4/clang", "passed", "11 of 11", "33 kills").
		want("4/nvcc", "passed", "11 of 11", "33 kills")
}

func testCUDAWithAWrongAnswer(t *testing.T, original string) {
	folder := filepath.Join(t.TempDir(), "copy")
	m := onInterpreter(t, folder)
	harness.New("cp", "-R", original, folder).Succeed(t)
	must(t, os.WriteFile(filepath.Join(folder, "cuda", "answers.txt"), []byte("stencil 8 20 launches 20 hash 0123456789abcdef\n"), 0o644))
	m.run(someFailed, "--skip", "driver-api|nvcc", "4").want("4/clang", "failed", "0 of 1", "natively: its hash differs")
}

func testUnwelcomeAnswers(t *testing.T, folder string) {
	for _, c := range []struct{ habit, check, says string }{
		{"refuse-hint", "2/address-hint", "before cuBLAS 0 of 20, after it 0 of 20"},
		{"refuse-hint-after-cublas", "2/address-hint", "before cuBLAS 20 of 20, after it 0 of 20"},
		{"lose-writes", "2/address-hint", "a kernel's write was not read back"},
		{"hide-statics", "2/local-statics", "cuModuleGetGlobal_v2 returned 500"},
		{"wrong-code", "3/assert", "returned 719 (no name), where 710 is documented"},
	} {
		t.Run(c.habit, func(t *testing.T) {
			m := newMachine(t, folder, "STANDIN_CUDA="+c.habit)
			m.run(someFailed, "--skip", "nvml|out-of-bounds", c.check[:1]).want(c.check, "failed", c.says)
		})
	}
}

func testNoGPU(t *testing.T, folder string) {
	m := newMachine(t, folder, "STANDIN_CUDA=no-device", "OCL_ICD_VENDORS="+t.TempDir(), "OUT=")
	m.remove("libnvidia-opencl.so.1")
	everything := m.command()
	everything.Dir = t.TempDir()
	readResults(t, everything.Run(t).WantStatus(someSkipped), filepath.Join(everything.Dir, "gpu-check-results")).
		want("1/nvidia-opencl", "skipped").want("1/devices", "skipped", "no OpenCL driver").
		want("2/cuda", "skipped", "cuInit returned 100").want("3/cuda", "skipped").want("4/cuda", "skipped").want("8/cuda", "skipped")
	m.remove("libcuda.so.1")
	m.run(someSkipped, "--out", m.out, "2").want("2/cuda", "skipped", "libcuda.so.1")
}

func testCrash(t *testing.T, folder string) {
	newMachine(t, folder, "STANDIN_CUDA=crash-at-reserve").run(someFailed, "--skip", "nvml", "2", "3").
		want("2/processes", "failed", "0 of 20", "in cuMemAddressReserve", "segmentation fault").
		want("2/address-hint", "skipped").
		want("2/local-statics", "passed", "20 of 20").
		want("3/out-of-bounds", "failed", "in cuMemAddressReserve").
		want("3/assert", "passed")
}

func testHang(t *testing.T, folder string) {
	t.Run("at the start", func(t *testing.T) {
		newMachine(t, folder, "STANDIN_CUDA=hang-at-start").run(someFailed, "--time-factor", "0.08", "2", "3").
			want("2/cuda", "failed", "in cuInit: no end within 2s").want("3/cuda", "failed", "in cuInit")
	})
	t.Run("in every process", func(t *testing.T) {
		newMachine(t, folder, "STANDIN_CUDA=hang-at-reserve").run(someFailed, "--time-factor", "0.05", "2").
			want("2/processes", "failed", "in cuMemAddressReserve: no end within 1s").want("2/first-launch", "passed")
	})
}

func testNVML(t *testing.T, folder string) {
	t.Run("missing", func(t *testing.T) {
		m := newMachine(t, folder)
		m.remove(healthtest.Library)
		m.run(someSkipped, "3").want("3/nvml-idle", "skipped", "cannot be loaded").want("3/assert", "skipped", "710", "NVML was not watched")
	})
	t.Run("with few features", func(t *testing.T) {
		m := newMachine(t, folder)
		m.Set(0, healthtest.ECC, -1)
		m.Set(0, healthtest.Energy, -1)
		m.Set(0, healthtest.Old, 1)
		m.run(allPassed, "--skip", "busy|bounds|assert", "3").
			want("3/nvml-idle", "passed", "ecc (not supported)", "recovery_action (newer than this driver)", "energy (not supported)")
	})
	t.Run("hung", func(t *testing.T) {
		m := newMachine(t, folder)
		m.Set(0, healthtest.Hang, 1)
		m.run(someFailed, "--time-factor", "0.3", "--skip", "busy|bounds", "3").
			want("3/nvml-idle", "failed", "in the query ecc: no end").want("3/assert", "passed")
	})
}

// startHung starts steps 2 and 3, and returns once step 2 has a probe that hangs, with the processes of the run.
func startHung(m *machine) (*harness.Process, []int) {
	process := m.command("--skip", "nvml|bounds|assert", "2", "3").With("STANDIN_CUDA=hang-at-reserve").Start(m.t)
	process.Await("the fresh processes began", func() bool {
		text, _ := os.ReadFile(filepath.Join(m.out, "step2.json"))
		return strings.Contains(string(text), `"processes"`)
	})
	return process, harness.ProcessTree(process.PID())
}

func testKilledStep(t *testing.T, folder string) {
	m := newMachine(t, folder)
	process, family := startHung(m)
	for _, pid := range family {
		if harness.StatusNumber(pid, "PPid") == process.PID() {
			process.Signal(pid, syscall.SIGKILL)
		}
	}
	readResults(t, process.Wait().WantStatus(someFailed), m.out).
		want("2/cublas", "passed").want("2/processes", "failed", "ended during").want("2/step", "failed", "killed").want("3/afterwards", "passed")
	for _, pid := range family {
		if harness.Alive(pid) {
			t.Errorf("process %d outlived its step", pid)
		}
	}
}

func testInterrupt(t *testing.T, folder string) {
	temporary := t.TempDir()
	m := newMachine(t, folder, "TMPDIR="+temporary)
	process, _ := startHung(m)
	process.Signal(process.PID(), syscall.SIGINT)
	r := readResults(t, process.Wait().WantStatus(someFailed), m.out).want("2/cublas", "passed")
	left, _ := os.ReadDir(temporary)
	if len(left) > 0 || r.checks["3/cuda"].Status != "" {
		r.Fatalf("it left %d temporary files, or went on to step 3", len(left))
	}
}

func testUsage(t *testing.T, folder string) {
	m := newMachine(t, folder)
	for args, says := range map[string]string{
		"99": "is not a step", "--skip (": "--skip", "--time-factor 0": "above 0", "--out /dev/null/results": "name another with --out",
	} {
		r := m.run(wrongUsage, strings.Fields(args)...)
		if !strings.Contains(r.Stderr, says) {
			r.Fatalf("the error does not say %q", says)
		}
	}
}
