// These tests call the stand-in's libcuda.so.1 from C, with no Durans between.
package cudasim

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"durans/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// scenario returns the command for a scenario in testdata. Its work never starts by itself.
func scenario(t *testing.T, name ...string) harness.Command {
	t.Helper()
	folder, _ := os.Getwd()
	sources, _ := filepath.Glob(filepath.Join(folder, "testdata", "*.c"))
	program := harness.CompileCUDA(t, "scenarios", append(sources, "-L"+harness.CUDASim(t), "-lcuda")...)
	return harness.New(program, name...).OnCUDASim(t).With("CUDA_SIM_DELAY=1h")
}

func TestScenarios(t *testing.T) {
	names := strings.Fields(scenario(t).Succeed(t).Stdout)
	if len(names) == 0 {
		t.Fatal("there are no scenarios")
	}
	for _, name := range names {
		if !strings.HasPrefix(name, "show_") {
			t.Run(name, func(t *testing.T) { scenario(t, name).Succeed(t) })
		}
	}
}

func wantStderr(r harness.Result, part string, times int) {
	if strings.Count(r.Stderr, part) != times {
		r.Fatalf("want %q %d times on standard error", part, times)
	}
}

func TestTheEnvironmentChoosesTheDevices(t *testing.T) {
	const first, second = "Durans CUDA stand-in (not a GPU) 13000 0000:10:00.0 51000000\n", "Durans CUDA stand-in (not a GPU) 13000 0000:11:00.0 51000001\n"
	for env, want := range map[string]string{
		"":                                    first + second,
		"CUDA_SIM_DEVICES=0":                  "error 100\n",
		"CUDA_VISIBLE_DEVICES=":               "error 100\n",
		"CUDA_VISIBLE_DEVICES=1,0":            second + first,
		"CUDA_VISIBLE_DEVICES=1,7,0":          second,
		"CUDA_VISIBLE_DEVICES=GPU-51000001-6": second,
		"CUDA_VISIBLE_DEVICES=GPU-51":         "error 100\n",
		"CUDA_SIM_DEVICES=1 CUDA_SIM_MACHINE=3 CUDA_SIM_MODEL=B CUDA_SIM_DRIVER_VERSION=12040": "Durans CUDA stand-in B (not a GPU) 12040 0003:10:00.0 51000300\n",
	} {
		scenario(t, "show_devices").With(harness.TwoCUDADevices).With(strings.Fields(env)...).Succeed(t).WantStdout(want)
	}
}

func TestABadSettingIsNamed(t *testing.T) {
	for _, env := range []string{"CUDA_SIM_MODE=fast", "CUDA_SIM_DEVICES=-1", "CUDA_SIM_REFUSE_HINT=NaN", "CUDA_SIM_FAULT=1@3", "CUDA_SIM_DELAY=3"} {
		wantStderr(scenario(t, "show_devices").With(env).Succeed(t).WantStdout("error 1\n"), env, 1)
	}
}

func TestWhatDiffersBetweenProcesses(t *testing.T) {
	for env, want := range map[string]string{
		"CUDA_SIM_MODE=exact":      "",
		"CUDA_SIM_VARIABLES=fixed": "variable",
		"CUDA_SIM_ORDER=fixed":     "order",
		"CUDA_SIM_SEED=7":          "allocation variable handle garbage order",
	} {
		command := scenario(t, "show_choices").With(env)
		first, second := command.Succeed(t).Stdout, command.Succeed(t).Stdout
		var same []string
		for line := range strings.Lines(first) {
			if strings.Contains(second, line) {
				same = append(same, strings.Fields(line)[0])
			}
		}
		if got := strings.Join(same, " "); got != want {
			t.Errorf("with %s, two processes agree on %q, want %q:\n%s\n%s", env, got, want, first, second)
		}
	}
}

func TestKernelsPrintOnlyAtASynchronisation(t *testing.T) {
	wantStderr(scenario(t, "show_output").Succeed(t).WantStdout("finished\nhello\nsynchronised\n"), "Assertion", 1)
}

func TestAnInjectedFault(t *testing.T) {
	const struck, spared = "3 launches, then 214\n", "5 launches, then 0\n"
	command := scenario(t, "show_injected_fault").With("CUDA_SIM_FAULT=214@3")
	command.Succeed(t).WantStdout(struck)
	command.With("CUDA_SIM_FAULT_DEVICE=1").Succeed(t).WantStdout(spared)
	once := command.With("CUDA_SIM_FAULT_ONCE=" + filepath.Join(t.TempDir(), "struck"))
	once.Succeed(t).WantStdout(struck)
	once.Succeed(t).WantStdout(spared)
}

// Launch 0 has no pointer, so it can show only in a variable.
func TestOpaqueModeShowsALostRepeatedOrReorderedLaunch(t *testing.T) {
	seen := map[string]string{}
	for _, launches := range []string{"102", "12", "10", "02", "1002", "1022", "201", "012", "103"} {
		command := scenario(t, "show_opaque").With("CUDA_SIM_MODE=opaque", "LAUNCHES="+launches)
		result := command.Succeed(t).Stdout
		command.Succeed(t).WantStdout(result)
		if other, ok := seen[result]; ok {
			t.Errorf("launches %s and %s both give %s", launches, other, result)
		}
		seen[result] = launches
	}
}

func TestADroppedLaunchIsLikeOneThatWasNeverMade(t *testing.T) {
	command := scenario(t, "show_opaque").With("CUDA_SIM_MODE=opaque")
	want := command.With("LAUNCHES=12").Succeed(t).Stdout
	wantStderr(command.With("LAUNCHES=132", "CUDA_SIM_DROP=launch@2").Succeed(t).WantStdout(want), "dropped launch 2", 1)
}

func TestOnlyOpaqueModeLoadsNVIDIAsImages(t *testing.T) {
	command := scenario(t, "show_foreign").With("PATH=" + t.TempDir())
	wantStderr(command.Succeed(t).WantStdout("ptx 209\nfatbin 209\nmangled 500\nplain 500\n"), "CUDA_SIM_MODE=opaque", 1)
	wantStderr(command.With("CUDA_SIM_MODE=opaque").Succeed(t).WantStdout("ptx 0\nfatbin 0\nmangled 0\nplain 801\n"), "cuobjdump", 1)
}
