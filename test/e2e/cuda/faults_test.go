package cuda

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"durans/test/harness"
)

type drill struct {
	faults, flags string
	count         int
	cause         string
}

func TestDrills(t *testing.T) {
	testDrills(t, []drill{
		{"kill@launch=120", "", 1, "drill"},
		{"kill@every=130", "--checkpoint never", 3, "drill"},
		{"kill@checkpoint=2,kill@launch=300,kill@recovery=2", "--checkpoint sync", 3, "drill"},
		{"hang@launch=120", "--heartbeat-timeout 1s", 1, "drill"},
		{"hang@checkpoint=2,hang@recovery=1", "--checkpoint sync --heartbeat-timeout 1s", 2, "drill"},
		{"ecc@every=190", "", 2, "simulated ECC error"},
		{"ecc@checkpoint=3,ecc@recovery=1,kill@launch=300", "--checkpoint sync", 3, "ecc drill at checkpoint 3"},
	})
}

// Detectors are slow on the stand-in, which interprets their kernels.
func TestDrillsWithDetectors_Extra(t *testing.T) {
	testDrills(t, []drill{
		{"flip@launch=120", "--detect scrub", 1, "scrub found"},
		{"flip@checkpoint=3,kill@launch=300", "--detect scrub --checkpoint sync", 2, "scrub found"},
		{"kill@launch=120,flip@recovery=1", "--detect scrub --checkpoint never", 2, "scrub found"},
		{"flip@every=190", "--detect duplicate", 2, "flip drill"},
	})
}

func testDrills(t *testing.T, drills []drill) {
	t.Parallel()
	want := value(direct(t, checkJob(t)), "hash")
	for _, c := range drills {
		run(t, c.faults, func(t *testing.T) {
			result := under(t, checkJob(t), append(strings.Fields(c.flags), "--fault", c.faults)...).Succeed(t)
			wantCause(result.WantEvents("fault", c.count).WantEvents("diverged", 0), c.cause)
			if value(result, "hash") != want || strings.Contains(result.Stderr, "never fired") {
				result.Fatalf("want the hash %s, and every drill fired", want)
			}
		})
	}
}

// The drills with detectors would show nothing if a flip were harmless.
func TestFlipWithNoDetectorChangesTheAnswer(t *testing.T) {
	t.Parallel()
	result := under(t, checkJob(t), "--fault", "flip@launch=120").Run(t).WantStatus(1).WantNoFault()
	if !strings.Contains(result.Stderr, "differ after 150 steps") {
		result.Fatalf("the job failed for another reason")
	}
}

func TestDriversErrorThatPassesIsSurvived(t *testing.T) {
	t.Parallel()
	for _, code := range []string{"214", "700", "999"} {
		run(t, code, func(t *testing.T) {
			job := checkJob(t).With("CUDA_SIM_FAULT="+code+"@120", "CUDA_SIM_FAULT_ONCE="+filepath.Join(t.TempDir(), "struck"))
			result := under(t, job).Succeed(t).WantEvents("fault", 1).WantExactReplay()
			if strings.Contains(result.Stderr, "bug") {
				result.Fatalf("the program was blamed")
			}
		})
	}
}

func TestDriversErrorThatReturnsIsNotTakenForAKernelsBug(t *testing.T) {
	t.Parallel()
	result := under(t, checkJob(t).With("CUDA_SIM_FAULT=214@10"), "--checkpoint", "never").Run(t).WantStatus(1)
	if text := result.WantMessage("fault of the device or its driver").Stderr; strings.Contains(text, "bug") || !strings.Contains(text, "returned 214") {
		result.Fatalf("want the driver's code, and no blame on the program")
	}
}

func TestKernelsBugIsNamedAndItsErrorStays(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ scenario, checkpoint, kernel, code string }{
		{"wild_write", "auto", "scribble", "700"},
		{"wild_write", "sync", "scribble", "700"},
		{"misaligned_write", "never", "scribble", "716"},
		{"failed_assert", "auto", "doubt", "710"},
	} {
		run(t, c.scenario+" "+c.checkpoint, func(t *testing.T) {
			program := harness.CUDAProgram(t, "failing", c.scenario)
			want := direct(t, program)
			if strings.Count(want.Stdout, " "+c.code+"\n") != 9 {
				want.Fatalf("want the error %s from every call", c.code)
			}
			result := under(t, program, "--checkpoint", c.checkpoint).Run(t).WantStatus(125).WantStdout(want.Stdout).WantAtLeast("fault", 2)
			result.WantMessage(`"`+c.kernel+`"`, "bug")
			if strings.Contains(result.Stderr, `"advance"`) {
				result.Fatalf("an innocent kernel was named")
			}
			if c.code == "710" && strings.Count(result.Stdout, "hmm\n") != 1 {
				result.Fatalf("want, once, what the kernel printed before it failed")
			}
			const text = "Assertion `x < 0` failed"
			if c.code == "710" && (strings.Count(want.Stderr, text) != 1 || strings.Count(result.Stderr, text) != 1) {
				result.Fatalf("want the text of the assert once, as here:\n%s", want.Stderr)
			}
		})
	}
}

func TestKernelTimeoutEndsAnEndlessKernel_Extra(t *testing.T) {
	t.Parallel()
	result := under(t, harness.CUDAProgram(t, "failing", "endless_kernel"), "--kernel-timeout", "700ms").Run(t).WantStatus(125)
	if strings.Contains(result.WantMessage(`"forever"`, "--kernel-timeout").Stdout, " 0\n") {
		result.Fatalf("a call succeeded after the work was lost")
	}
}

func TestRefusedAddressHintGivesNoWrongResult(t *testing.T) {
	t.Parallel()
	want := value(direct(t, checkJob(t)), "hash")
	run(t, "always", func(t *testing.T) {
		result := under(t, checkJob(t).With("CUDA_SIM_REFUSE_HINT=1")).Run(t).WantStdout("")
		if result.WantMessage("did not grant", "addresses").Status == 0 {
			result.Fatalf("want a failure")
		}
	})
	// A job that has launched nothing tries only eight workers, so the chance of a refusal is low, and runs are made until there has been one.
	run(t, "sometimes", func(t *testing.T) {
		for range 20 {
			result := under(t, checkJob(t).With("CUDA_SIM_REFUSE_HINT=0.2"), "--fault", "kill@every=50").Succeed(t).WantExactReplay()
			if value(result, "hash") != want {
				result.Fatalf("want the hash %s", want)
			}
			if strings.Contains(result.Stderr, "did not grant") {
				return
			}
		}
		t.Fatal("the user was never told of a refused hint")
	})
}

func TestWhatTheDriverPlacesAfresh(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		scenario string
		// subject is empty if the program must survive. Otherwise it may also end with one message about the subject.
		subject string
	}{
		{"only_copied", ""}, {"given_to_a_kernel", "counter"}, {"stored_by_the_host", "counter"}, {"stored_by_a_kernel", "counter"},
		{"stored_late", "counter"}, {"stored_by_the_module", "counter"}, {"texture_in_memory", "texture"},
	} {
		for _, checkpoint := range []string{"never", "sync"} {
			run(t, c.scenario+" "+checkpoint, func(t *testing.T) {
				program := harness.CUDAProgram(t, "addresses", c.scenario)
				want := direct(t, program).Stdout
				result := under(t, program, "--checkpoint", checkpoint, "--fault", "kill@launch=7").Run(t)
				if result.Status == 0 || c.subject == "" {
					result.WantStatus(0).WantStdout(want).WantEvents("fault", 1)
					return
				}
				t.Log(result.Messages())
				if !strings.HasPrefix(want, result.Stdout) || result.Status > 125 {
					result.Fatalf("it crashed, or printed a wrong result; the right ones are\n%s", want)
				}
				if strings.Contains(result.WantMessage(c.subject).Stderr, "has a bug") {
					result.Fatalf("the program was blamed")
				}
			})
		}
	}
	run(t, "variables that do not move", func(t *testing.T) {
		program := harness.CUDAProgram(t, "addresses", "stored_by_a_kernel").With("CUDA_SIM_VARIABLES=fixed")
		under(t, program, "--checkpoint", "sync", "--fault", "kill@every=3").Succeed(t).WantStdout(direct(t, program).Stdout).WantEvents("fault", 3)
	})
}

// queueWithTheWorkerStopped lets a paused program go on while its worker is stopped. The program prints "queued" only if it makes no round trip.
func queueWithTheWorkerStopped(process *harness.Process) {
	worker := process.Events().Worker().PID
	process.Signal(worker, syscall.SIGSTOP)
	process.Await("the worker stopped", func() bool { return harness.Status(worker, "State") == "T" })
	process.Send("")
	process.AwaitLine("queued")
	process.Signal(worker, syscall.SIGCONT)
}

func TestQueuedLaunchesMakeNoRoundTrip(t *testing.T) {
	t.Parallel()
	program := harness.CUDAProgram(t, "process", "launches_after_a_pause")
	process := under(t, program, "--heartbeat-timeout", "1h").Start(t)
	process.AwaitLine("paused")
	queueWithTheWorkerStopped(process)
	process.Wait().WantStatus(0).WantStdout(direct(t, program).Stdout).WantNoFault()
}

func TestServerIsLostAndThenDrained(t *testing.T) {
	t.Parallel()
	program := harness.CUDAProgram(t, "process", "launches_after_a_pause")
	first, second, third := serve(t), serve(t, "CUDA_SIM_MACHINE=1"), serve(t, "CUDA_SIM_MACHINE=2")
	process := program.Remote(t, "--server", first.Address, "--standby", second.Address, "--standby", third.Address).Start(t)
	process.AwaitLine("paused")
	first.Kill()
	process.Await("it recovered", func() bool { return process.Events().Count("recovered") == 1 })
	second.Subcommand("drain").Succeed(t)
	result := process.Wait().WantStatus(0).WantStdout(direct(t, program).Stdout).WantEvents("fault", 1).WantEvents("migrated", 2)
	if result.Events.Worker().Server != third.Address {
		result.Fatalf("the job did not end on %s", third.Address)
	}
}
