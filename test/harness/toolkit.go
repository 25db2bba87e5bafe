package harness

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"durans/test/harness/tier"
)

// toolkitPackages lists conda-forge's packages of NVIDIA's toolkit, for each major version of CUDA.
var toolkitPackages = map[int][]string{
	12: {"cuda-cudart-dev=12.9", "cuda-driver-dev=12.9", "cuda-crt-dev_linux-64=12.9"},
	13: {"cuda-nvcc-impl=13.0", "cuda-cudart-dev=13.0", "cuda-cuobjdump=13.0", "cuda-driver-dev=13.0"},
}

// Toolkit is the folder of an installation of NVIDIA's toolkit.
type Toolkit string

// Include returns the folder of the toolkit's headers.
func (k Toolkit) Include() string {
	return filepath.Join(string(k), "targets", "x86_64-linux", "include")
}

// Lib returns the folder of the toolkit's libcudart. Its folder stubs has a libcuda.so to link against.
func (k Toolkit) Lib() string { return filepath.Join(string(k), "targets", "x86_64-linux", "lib") }

// Tool returns the path of a program such as nvcc or cuobjdump. Only the toolkit of CUDA 13 has programs.
func (k Toolkit) Tool(name string) string { return filepath.Join(string(k), "bin", name) }

// CUDAToolkit returns the toolkit of CUDA 12 or 13, which it installs from conda-forge into the user's cache if need be.
// DURANS_TEST_CUDA12 or DURANS_TEST_CUDA13 may name an installation of the same packages instead.
func CUDAToolkit(t testing.TB, major int) Toolkit {
	t.Helper()
	version := strconv.Itoa(major)
	return Toolkit(condaPrefix(t, "NVIDIA's toolkit", "cuda"+version, toolkitPackages[major]...))
}

// CuBLASHeaders returns a folder with the headers of cuBLAS for CUDA 12 or 13, and no library. They need those of the toolkit too.
// DURANS_TEST_CUBLAS12 or DURANS_TEST_CUBLAS13 may name an installation that has them instead.
func CuBLASHeaders(t testing.TB, major int) string {
	t.Helper()
	version := map[int]string{12: "12.9", 13: "13.1.0"}[major]
	return Toolkit(condaPrefix(t, "the headers of cuBLAS", "cublas"+strconv.Itoa(major), "--no-deps", "libcublas-dev="+version)).Include()
}

// CuDNNHeaders is CuBLASHeaders for cuDNN: version 9.10 for CUDA 12, and 9.20 for CUDA 13. The variables are DURANS_TEST_CUDNN12 and DURANS_TEST_CUDNN13.
func CuDNNHeaders(t testing.TB, major int) string {
	t.Helper()
	version := map[int]string{12: "9.10.2", 13: "9.20.0"}[major]
	return filepath.Join(condaPrefix(t, "the headers of cuDNN", "cudnn"+strconv.Itoa(major), "--no-deps", "libcudnn-dev="+version), "include")
}

// PyTorch returns a conda prefix with Python, PyTorch for CUDA 12, Triton, numba and nvcc. The installation takes 8 GB, so it is
// only for `make compat`. DURANS_TEST_PYTORCH may name an installation of the same packages instead.
func PyTorch(t testing.TB) string {
	t.Helper()
	return condaPrefix(t, "PyTorch", "pytorch", "pytorch=2.10.0=cuda129*", "python=3.13", "numba", "cuda-nvcc-impl=12.9")
}

// LlamaCpp returns a conda prefix with llama.cpp for CUDA 13, and cuobjdump. It is only for `make compat`.
// DURANS_TEST_LLAMA may name an installation of the same packages instead.
func LlamaCpp(t testing.TB) string {
	t.Helper()
	return condaPrefix(t, "llama.cpp", "llama", "llama.cpp=7700=cuda130*", "cuda-cuobjdump")
}

// condaPrefix returns the folder that DURANS_TEST_<NAME> gives, or else installs the packages from conda-forge into the user's cache.
func condaPrefix(t testing.TB, what, name string, packages ...string) string {
	t.Helper()
	tier.Extra(t, what)
	if folder := os.Getenv("DURANS_TEST_" + strings.ToUpper(name)); folder != "" {
		return folder
	}
	// The tests of several packages run at once, and each would remove the other's unfinished installation.
	script := filepath.Join(repository(), "scripts", "conda-prefix")
	lock, err := os.Open(script)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		t.Fatal(err)
	}

	cmd := exec.Command(script, append([]string{name}, packages...)...)
	cmd.Env = append(os.Environ(), "CONDA_OVERRIDE_CUDA=13.0") // some packages ask for a driver, which no test needs
	folder, err := cmd.Output()
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) {
		tier.Unable(t, "cannot install %s from conda-forge, which takes micromamba and a network: %v\n%s", what, err, exit.Stderr)
	} else if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(folder))
}
