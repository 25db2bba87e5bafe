package harness

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"durans/test/harness/tier"
)

// TwoCUDADevices is the environment entry that makes the stand-in show two devices.
const TwoCUDADevices = "CUDA_SIM_DEVICES=2"

// Built returns the path of a file in the build under test, such as "lib/durans/example-stencil".
func Built(t testing.TB, name string) string {
	t.Helper()
	return filepath.Join(filepath.Dir(filepath.Dir(Durans(t))), name)
}

// CUDASim returns the folder of the stand-in for NVIDIA's libraries.
func CUDASim(t testing.TB) string {
	t.Helper()
	folder := Built(t, "cuda-sim")
	if os.Getenv("DURANS_TEST_BIN") == "" {
		return buildOnce(t, folder, tier.Program(t, "make"), "cuda-sim", "BUILD="+filepath.Dir(folder))
	}
	if _, err := os.Stat(folder); err != nil {
		t.Fatalf("%v; run `make cuda-sim`", err)
	}
	return folder
}

// OnCUDASim returns the command on a machine whose CUDA driver is the stand-in, for the program or for Durans's workers.
func (c Command) OnCUDASim(t testing.TB) Command {
	t.Helper()
	return c.With("LD_LIBRARY_PATH=" + CUDASim(t))
}

// CompileCUDA runs cc with our own headers of CUDA, and returns the path of the output, which has the given name.
func CompileCUDA(t testing.TB, name string, args ...string) string {
	t.Helper()
	output := filepath.Join(scratch, "cuda-"+name)
	cc := []string{tier.Program(t, "cc"), "-std=gnu11", "-O1", "-g", "-Wall", "-Iinternal/api/cuda/include", "-Iexamples/cuda", "-pthread", "-o", output}
	return buildOnce(t, output, slices.Concat(cc, args, []string{"-ldl"})...)
}

// CUDAProgram is Program for test/programs/cuda, whose programs load the driver by name.
func CUDAProgram(t testing.TB, name string, args ...string) Command {
	t.Helper()
	sources, _ := filepath.Glob(filepath.Join(Source("cuda"), name, "*.c"))
	if len(sources) == 0 {
		sources = []string{Source("cuda/" + name + ".c")}
	}
	return New(CompileCUDA(t, name, sources...), args...)
}

// CuDNNProgram returns a scenario of test/programs/cuda/cudnn. It is linked against Durans's libcudnn, and loads whichever has that name.
func CuDNNProgram(t testing.TB, scenario string) Command {
	t.Helper()
	sources, _ := filepath.Glob(filepath.Join(Source("cuda"), "cudnn", "*.c"))
	return New(CompileCUDA(t, "cudnn", append(sources, Built(t, "lib/durans/cuda/libcudnn.so.9"), "-lm")...), scenario)
}

// RandomCUDA is Random for CUDA's driver API.
func RandomCUDA(t testing.TB, seed uint64, steps int) Command {
	t.Helper()
	return CUDAProgram(t, "random", strconv.FormatUint(seed, 10), strconv.Itoa(steps)).OnCUDASim(t)
}

// CUDAExample builds examples/cuda/NAME.cu with clang, and returns a command that runs it.
func CUDAExample(t testing.TB, name string, args ...string) Command {
	t.Helper()
	folder := filepath.Join(scratch, "cuda-examples")
	build := []string{"env", "NVCC=", "CLANG=" + tier.Program(t, "clang-15"), "CUDA_LIBS=" + Built(t, "lib/durans/cuda"), "examples/cuda/build", folder, name}
	return New(buildOnce(t, filepath.Join(folder, name), build...), args...)
}
