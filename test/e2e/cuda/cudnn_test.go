package cuda

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"durans/internal/api/cuda/table"
	"durans/test/harness"
)

func TestCuDNNGivesRightNumbersUnderKills(t *testing.T) {
	t.Parallel()
	program := harness.CuDNNProgram(t, "numbers")
	want := direct(t, program)
	for _, checkpoint := range []string{"never", "sync"} {
		run(t, checkpoint, func(t *testing.T) {
			result := under(t, program, "--checkpoint", checkpoint, "--fault", "kill@every=23").Succeed(t)
			result.WantStdout(want.Stdout).WantEvents("fault", launchesOf(want)/23).WantEvents("diverged", 0)
		})
	}
}

func TestCapturedCuDNNCallsSurviveKills(t *testing.T) {
	t.Parallel()
	program := harness.CuDNNProgram(t, "captured")
	under(t, program, "--fault", "kill@every=3").Succeed(t).WantStdout(direct(t, program).Stdout).WantAtLeast("fault", 2)
}

// The standby would propose other engines, whose bits differ.
func TestCuDNNKeepsItsEnginesAcrossAFailOver(t *testing.T) {
	t.Parallel()
	program := harness.CuDNNProgram(t, "numbers_with_a_pause")
	want := direct(t, program).Stdout
	var otherOrder []string
	for seed := 1; otherOrder == nil; seed++ {
		settings := []string{"CUDA_SIM_HEURISTICS=moving", "CUDA_SIM_SEED=" + strconv.Itoa(seed)}
		if direct(t, program.With(settings...)).Stdout != want {
			otherOrder = settings
		} else if seed == 10 {
			t.Fatal("the order of the heuristic's results never changes the hashes")
		}
	}
	first, second := serve(t), serve(t, append(otherOrder, "CUDA_SIM_MACHINE=1")...)
	process := program.Remote(t, "--server", first.Address, "--standby", second.Address, "--checkpoint", "never").Start(t)
	process.AwaitLine("paused")
	first.Kill()
	if result := process.Wait().WantStatus(0).WantStdout(want).WantEvents("fault", 1).WantExactReplay(); result.Events.Worker().Server != second.Address {
		result.Fatalf("the job did not end on the standby")
	}
}

func TestCuDNNEnginesThatRepeatComeFirst(t *testing.T) {
	t.Parallel()
	for _, scenario := range []string{"numbers", "engines"} {
		run(t, scenario, func(t *testing.T) {
			program := harness.CuDNNProgram(t, scenario)
			want := direct(t, program).Stdout
			program = program.With("CUDA_SIM_CUDNN_ATOMICS=first")
			if direct(t, program).Stdout == want {
				t.Fatal("the setting changes nothing without Durans")
			}
			under(t, program).Succeed(t).WantStdout(want)
		})
	}
}

func TestCuDNNKeepsItsOwnOrderOfEnginesOnRequest(t *testing.T) {
	t.Parallel()
	for _, scenario := range []string{"numbers", "engines"} {
		program := harness.CuDNNProgram(t, scenario).With("CUDA_SIM_CUDNN_ATOMICS=first", "CUDA_SIM_ORDER=fixed")
		under(t, program.With("DURANS_CUDNN_ORDER=native")).Succeed(t).WantStdout(direct(t, program).Stdout)
	}
	result := under(t, harness.CuDNNProgram(t, "engines").With("DURANS_CUDNN_ORDER=fast")).Run(t)
	if !strings.Contains(result.Stderr, "it must be repeatable or native") {
		result.Fatalf("want the variable's values")
	}
}

func TestCuDNNStartsThePrimaryContextAgainAfterAReset(t *testing.T) {
	t.Parallel()
	under(t, harness.CuDNNProgram(t, "after_a_reset").With("CUDA_SIM_DEVICES=2")).Succeed(t).WantStdout("device 1\ndevice 1\n")
}

// The program checks its numbers.
func TestCuDNNEngineThatDoesNotRepeatIsSurvived(t *testing.T) {
	t.Parallel()
	result := under(t, harness.CuDNNProgram(t, "numbers").With("CUDA_SIM_CUDNN_ATOMICS=only"), "--fault", "kill@every=23").Succeed(t)
	result.WantEvents("fault", launchesOf(result)/23).WantEvents("diverged", 0)
}

// With a fixed order the stand-in's atomics repeat, so only what is known of a call beforehand can make Durans save its result.
func TestCuDNNCallsWithAtomicsAreSavedBeforeTheyAreRead(t *testing.T) {
	t.Parallel()
	for c, saved := range map[string]bool{
		"engine 0": false, "engine 1": true, "data 0": true, "data 1": false, "filter 0": true, "filter 1": false, "filter 3": true,
		"pooling 0": true, "pooling 3": false, "loss 0": false, "loss 1": true, "loss_v8 0": false, "loss_v8 1": true, "sampler 0": true,
		"products 2": false, "products 5": true,
	} {
		call, choice, _ := strings.Cut(c, " ")
		program := harness.CuDNNProgram(t, "one_call").With("CALL="+call, "CHOICE="+choice, "CUDA_SIM_MODE=opaque", "CUDA_SIM_ORDER=fixed")
		if got := under(t, program, "--checkpoint", "never").Succeed(t).Events.Count("checkpoint"); got > 0 != saved {
			t.Errorf("%s: %d checkpoints", c, got)
		}
	}
}

func TestWarmCuDNNCallsMakeNoRoundTrip(t *testing.T) {
	t.Parallel()
	process := under(t, harness.CuDNNProgram(t, "warm_calls"), "--heartbeat-timeout", "1h").Start(t)
	process.AwaitLine("paused")
	queueWithTheWorkerStopped(process)
	process.Wait().WantStatus(0).WantNoFault()
}

var tracedAddress = regexp.MustCompile(`@[1-9a-f][0-9a-f]*`)

// cuDNNTrace runs a program that has one allocation. It returns the calls that the stand-in received, with addresses counted from the lowest.
// Each is listed once, since Durans runs some again to see whether they repeat. The output shows that none took effect twice.
func cuDNNTrace(t *testing.T, program harness.Command) (stdout string, lines []string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "trace")
	result := program.With("CUDA_SIM_MODE=opaque", "CUDA_SIM_ORDER=fixed", "CUDA_SIM_TRACE="+path).Succeed(t)
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	parse := func(address string) uint64 {
		number, _ := strconv.ParseUint(address[1:], 16, 64) // the pattern has matched digits
		return number
	}
	lowest := ^uint64(0)
	for _, address := range tracedAddress.FindAllString(string(text), -1) {
		lowest = min(lowest, parse(address))
	}
	relative := tracedAddress.ReplaceAllStringFunc(string(text), func(address string) string { return "@+" + strconv.FormatUint(parse(address)-lowest, 10) })
	for line := range strings.Lines(relative) {
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return result.Stdout, lines
}

// Without Durans, the stand-in receives what the program passes. The answers to queries depend on their arguments, and are in the output.
func TestCuDNNReceivesWhatTheProgramPassed(t *testing.T) {
	t.Parallel()
	for _, scenario := range []string{"every_attribute", "every_call"} {
		run(t, scenario, func(t *testing.T) {
			program := harness.CuDNNProgram(t, scenario)
			wantOutput, want := cuDNNTrace(t, program.OnCUDASim(t))
			output, got := cuDNNTrace(t, under(t, program))
			if output != wantOutput {
				t.Errorf("the output is\n%s\nand without Durans it is\n%s", output, wantOutput)
			}
			if len(got) != len(want) {
				t.Fatalf("the stand-in received %d calls, and the program made %d", len(got), len(want))
			}
			for i := range want {
				if got[i] != want[i] {
					t.Errorf("the stand-in received\n%s\nand the program passed\n%s", got[i], want[i])
				}
			}
			t.Logf("compared %d calls", len(want))
		})
	}
}

func TestEveryForwardedCuDNNCallIsCompared(t *testing.T) {
	t.Parallel()
	library, err := table.Load("cudnn")
	if err != nil {
		t.Fatal(err)
	}
	var source []byte
	for _, name := range []string{"calls.c", "graph.c"} {
		text, err := os.ReadFile(harness.Source("cuda/cudnn/" + name))
		if err != nil {
			t.Fatal(err)
		}
		source = append(source, text...)
	}
	made := regexp.MustCompile(`cudnn\w+\(`).FindAllString(string(source), -1)
	for _, c := range library.Forwarded() {
		if !slices.Contains(made, c.Symbol+"(") {
			t.Errorf("the scenario every_call does not make %s", c.Symbol)
		}
	}
}

func TestCuDNNMistakesGetTheLibrarysStatuses(t *testing.T) {
	t.Parallel()
	program := harness.CuDNNProgram(t, "mistakes")
	want := direct(t, program)
	if strings.Count(want.Stdout, "CUDNN_STATUS_SUCCESS") != 2 {
		want.Fatalf("want all but two calls to fail")
	}
	under(t, program, "--fault", "kill@launch=1").Succeed(t).WantStdout(want.Stdout).WantEvents("fault", 1)
}

func TestCuDNNRefusalsAreNamedOnce(t *testing.T) {
	t.Parallel()
	result := under(t, harness.CuDNNProgram(t, "refusals")).Succeed(t).WantStdout(strings.Repeat("CUDNN_STATUS_NOT_SUPPORTED\n", 6))
	for _, part := range []string{"loaded from JSON", "override a plan's", "cudnnCreateAttnDescriptor is refused", "enable_cudnn_sdp(False)"} {
		if strings.Count(result.Stderr, part) != 1 {
			result.Fatalf("want %q once", part)
		}
	}
}
