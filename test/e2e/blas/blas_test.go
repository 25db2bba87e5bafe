// Package blas tests cuBLAS and cuBLASLt under the built product, on the stand-in for NVIDIA's libraries. Nothing here says anything about a GPU.
package blas

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"durans/internal/api/cuda/table"
	"durans/test/harness"
)

func TestMain(m *testing.M) { harness.MainParallel(m, 3) }

// compile builds a program that is linked against a major version of the libraries.
func compile(t testing.TB, name string, major int, sources ...string) string {
	t.Helper()
	folder := harness.CUDASim(t)
	flags := []string{"-O0", "-D_GNU_SOURCE", fmt.Sprintf(`-DMAJOR="%d"`, major), "-Wl,-rpath-link," + folder, "-lm"}
	for _, library := range []string{"cublas", "cublasLt"} {
		flags = append(flags, filepath.Join(folder, fmt.Sprintf("lib%s.so.%d", library, major)))
	}
	return harness.CompileCUDA(t, fmt.Sprint(name, major), append(sources, flags...)...)
}

func scenario(t testing.TB, major int, name string) harness.Command {
	t.Helper()
	sources, _ := filepath.Glob(filepath.Join(harness.Source("cuda"), "blas", "*.c")) // the pattern is well formed
	return harness.New(compile(t, "blas", major, sources...), name)
}

// direct runs a program on the stand-in, with no Durans.
func direct(t *testing.T, program harness.Command) harness.Result {
	t.Helper()
	return program.OnCUDASim(t).Succeed(t)
}

func under(t testing.TB, program harness.Command, flags ...string) harness.Command {
	t.Helper()
	return program.Under(slices.Concat([]string{"--cuda-libs", harness.CUDASim(t)}, flags)...)
}

// traced returns a program whose calls the stand-in notes, and a function that returns the lines so far.
func traced(t *testing.T, program harness.Command) (harness.Command, func() []string) {
	path := filepath.Join(t.TempDir(), "trace")
	return program.With("CUDA_SIM_TRACE=" + path), func() []string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return strings.Split(strings.TrimSpace(string(text)), "\n")
	}
}

func count(trace []string, symbol string) (calls int) {
	for _, line := range trace {
		if strings.HasPrefix(line, symbol+" ") {
			calls++
		}
	}
	return calls
}

func load(t *testing.T, name string) *table.Library {
	t.Helper()
	l, err := table.Load(name)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// The program compares each result with a sum of its own, and fails if one is wrong.
func TestResultsAreRightUnderKills(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name              string
		major             int
		every, checkpoint string
	}{
		{"products", 12, "45", "never"}, {"products", 13, "45", "sync"}, {"lt_products", 12, "20", "sync"}, {"lt_products", 13, "20", "never"},
		{"vectors", 13, "11", "auto"}, {"solvers", 12, "8", "auto"}, {"captured", 12, "2", "auto"}, {"captured_products", 13, "45", "auto"},
	} {
		t.Run(fmt.Sprint(c.name, " ", c.major), func(t *testing.T) {
			t.Parallel()
			program := scenario(t, c.major, c.name)
			result := under(t, program, "--fault", "kill@every="+c.every, "--checkpoint", c.checkpoint).Succeed(t)
			result.WantStdout(direct(t, program).Stdout).WantAtLeast("fault", 3).WantExactReplay()
		})
	}
}

func TestEveryFormOfGEMMIsChecked(t *testing.T) {
	t.Parallel()
	program, trace := traced(t, scenario(t, 12, "products"))
	direct(t, program)
	lines := trace()
	for _, c := range load(t, "cublas").Forwarded() {
		if strings.Contains(strings.ToLower(c.Symbol), "gemm") && count(lines, c.Symbol) == 0 {
			t.Errorf("the program does not call %s", c.Symbol)
		}
	}
}

func TestResultsAreRightAcrossAFailOver(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"products", "lt_products", "captured_products"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var servers []*harness.Server
			for machine := range 2 {
				config := harness.ServerConfig{Flags: []string{"--api", "cuda", "--cuda-libs", harness.CUDASim(t)}}
				config.Env = []string{fmt.Sprint("CUDA_SIM_MACHINE=", machine), "CUDA_SIM_HEURISTICS=moving", fmt.Sprint("CUDA_SIM_SEED=", machine)}
				servers = append(servers, config.Start(t))
			}
			program := scenario(t, 13, name)
			process := program.Remote(t, append(harness.FailOver(servers[0], servers[1]), "--checkpoint", "never")...).Start(t)
			process.AwaitLine("pause 1")
			servers[0].Kill()
			process.Send("")
			process.Wait().WantStatus(0).WantStdout(direct(t, program).Stdout).WantEvents("migrated", 1).WantExactReplay()
		})
	}
}

func TestAnswersAboutAlgorithmsAreTheLibrarys(t *testing.T) {
	t.Parallel()
	program := scenario(t, 13, "algorithms").With("CUDA_SIM_LIBRARY_PATCH=7")
	want := direct(t, program)
	if !strings.HasPrefix(want.Stdout, "versions 130107 130107 13\n") {
		want.Fatalf("want the version that the environment gives")
	}
	under(t, program, "--fault", "kill@every=3").Succeed(t).WantStdout(want.Stdout).WantExactReplay()
}

func TestEveryWorkerUsesTheFirstChoiceOfAlgorithm(t *testing.T) {
	t.Parallel()
	program := scenario(t, 12, "repeats").With("CUDA_SIM_HEURISTICS=moving")
	// The line has the digests of the two products and of the workspace.
	first, second := strings.Fields(direct(t, program.With("CUDA_SIM_SEED=1")).Stdout), strings.Fields(direct(t, program.With("CUDA_SIM_SEED=2")).Stdout)
	for i := range 3 {
		if first[i] == second[i] {
			t.Fatalf("two processes of the stand-in agree on digest %d, so this test could not fail", i)
		}
	}
	result := under(t, program, "--fault", "kill@every=4", "--checkpoint", "never").Succeed(t).WantAtLeast("fault", 5).WantExactReplay()
	if lines := slices.Compact(strings.Split(strings.TrimSpace(result.Stdout), "\n")); len(lines) != 1 {
		result.Fatalf("want the same line each time")
	}
}

func TestMistakesGetTheLibrarysStatusAndRefusalsOneLine(t *testing.T) {
	t.Parallel()
	program := scenario(t, 13, "mistakes")
	result := under(t, program, "--fault", "kill@launch=2").Succeed(t).WantStdout(direct(t, program).Stdout)
	for _, refusal := range []string{"cublasXtCreate is refused", "CUBLASLT_MATMUL_DESC_EMULATION_DESCRIPTOR", "attribute 1234"} {
		if strings.Count(result.Stderr, refusal) != 1 {
			result.Fatalf("want one line with %q", refusal)
		}
	}
}

// A call that waited for the stopped worker would go on only after a fault.
func TestWarmCallsMakeNoRoundTrip(t *testing.T) {
	t.Parallel()
	want := direct(t, scenario(t, 12, "warm")).Stdout
	program, trace := traced(t, scenario(t, 12, "warm"))
	process := under(t, program, "--checkpoint", "never").Start(t)
	process.AwaitLine("pause 1")
	worker := process.Events().Worker().PID
	process.Signal(worker, syscall.SIGSTOP)
	process.Send("")
	process.AwaitLine("pause 2")
	process.Signal(worker, syscall.SIGCONT)
	process.Send("")
	result := process.Wait().WantStatus(0).WantStdout(want).WantNoFault()
	if asked := count(trace(), "cublasLtMatmulAlgoGetHeuristic"); asked != 2 {
		result.Fatalf("the worker was asked %d times, and not once for each of the two preferences", asked)
	}
}

func TestTheProgramsEnvironmentCanForbidTF32(t *testing.T) {
	t.Parallel()
	for setting, wanted := range map[string]bool{"0": false, "": true} {
		program, trace := traced(t, scenario(t, 13, "tf32"))
		program.Args = slices.Concat([]string{"env", "NVIDIA_TF32_OVERRIDE=" + setting}, program.Args)
		result := under(t, program).Succeed(t)
		for _, mark := range []string{"MathMode=19", "computeType=77", "COMPUTE_TYPE=77"} {
			if strings.Contains(strings.Join(trace(), "\n"), mark) != wanted {
				result.Fatalf("with NVIDIA_TF32_OVERRIDE=%s, whether the library got %s must be %t", setting, mark, wanted)
			}
		}
	}
}

// The tests of PyTorch compare runs with and without Durans by their mixed values.
func TestOpaqueModeMixesTheSameUnderDurans(t *testing.T) {
	t.Parallel()
	program := scenario(t, 12, "algorithms").With("CUDA_SIM_MODE=opaque")
	under(t, program, "--fault", "kill@every=3").Succeed(t).WantStdout(direct(t, program).Stdout).WantExactReplay()
}

// A step is a heuristic and three products. The stand-in's own time is in both figures.
func BenchmarkWarmCalls(b *testing.B) {
	program := scenario(b, 12, "warm").With("CUDA_SIM_MODE=opaque")
	for name, command := range map[string]harness.Command{"direct": program.OnCUDASim(b), "protected": under(b, program)} {
		b.Run(name, func(b *testing.B) { command.With(fmt.Sprint("STEPS=", b.N)).Succeed(b) })
	}
}
