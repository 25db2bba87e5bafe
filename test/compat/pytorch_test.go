//go:build compat

package compat

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"durans/test/harness"
)

// These tests run stock PyTorch on the opaque stand-in. They show that every command runs once and in order, and nothing about a model's numbers.

var torchKills = flag.Int("torch-kills", 100, "the least kills for each of PyTorch's models in each precision")

// torchJob is a Python program, and the stand-in that it runs on.
type torchJob struct {
	t       testing.TB
	program harness.Command
	device  []string // the environment entries for the stand-in
}

// newTorchJob takes a script in test/programs/cuda/pytorch.
func newTorchJob(t testing.TB, script string, args ...string) torchJob {
	prefix := harness.PyTorch(t)
	path := "PATH=" + filepath.Join(prefix, "bin") + ":" + os.Getenv("PATH")
	program := harness.New(filepath.Join(prefix, "bin", "python"), append([]string{"-B", harness.Source("cuda/pytorch/" + script)}, args...)...)
	return torchJob{t, program.Within(slow).With(path, "OMP_NUM_THREADS=1"), []string{path, "CUDA_SIM_MODE=opaque"}}
}

func (j torchJob) onDevice(env ...string) torchJob {
	j.device = slices.Concat(j.device, env)
	return j
}

// native preloads the stand-in's libraries, since PyTorch's RPATH would find NVIDIA's first.
func (j torchJob) native() harness.Command {
	var files []string
	for _, name := range []string{"libcublasLt.so.12", "libcublas.so.12", "libcudnn.so.9", "libcudart.so.12", "libcuda.so.1"} {
		files = append(files, filepath.Join(harness.CUDASim(j.t), name))
	}
	return j.program.With(j.device...).With("LD_PRELOAD=" + strings.Join(files, ":")).OnCUDASim(j.t)
}

func (j torchJob) under(flags ...string) harness.Command {
	return j.program.With(j.device...).Under(append(flags, "--cuda-libs", harness.CUDASim(j.t))...)
}

func (j torchJob) serve(machine int) *harness.Server { return serveStandIn(j.t, j.device, machine) }

// likeNative runs the job natively and under Durans, and returns the second run.
func (j torchJob) likeNative(flags ...string) harness.Result {
	want := j.native().Succeed(j.t).Stdout
	return wantNoRefusal(j.under(flags...).Succeed(j.t)).WantStdout(want)
}

func TestPyTorchTrainsThroughKillsAndFailOvers_Extra(t *testing.T) {
	for _, model := range []struct {
		name string
		// launches is a little less than the steps have in fp32, which has the fewest.
		steps, launches int
	}{{"mlp", 18, 300}, {"cnn", 10, 300}, {"transformer", 2, 300}} {
		t.Run(model.name, func(t *testing.T) {
			runs := []string{model.name + "-fp32", model.name + "-fp16", model.name + "-bf16"}
			job := newTorchJob(t, "models.py", append([]string{strconv.Itoa(model.steps)}, runs...)...)
			want := job.likeNative().WantNoFault().Stdout

			killed := job.under("--fault", fmt.Sprint("kill@every=", max(model.launches / *torchKills, 1))).Start(t)
			before := 0
			for _, run := range runs {
				killed.Send("")
				killed.AwaitLine(run + " has ended")
				kills := killed.Events().Count("recovered") - before
				t.Logf("%s: %d kills", run, kills)
				if kills < *torchKills {
					t.Errorf("%s had only %d kills", run, kills)
				}
				before += kills
				killed.Send("")
			}
			wantNoRefusal(killed.Wait()).WantStatus(0).WantExactReplay().WantStdout(want)

			servers := []*harness.Server{job.serve(0), job.serve(1), job.serve(2), job.serve(3)}
			flags := []string{"--server", servers[0].Address}
			for _, standby := range servers[1:] {
				flags = append(flags, "--standby", standby.Address)
			}
			moved := job.program.Remote(t, flags...).Start(t)
			for _, run := range runs {
				moved.AwaitLine(run + " has begun")
				servers[slices.IndexFunc(servers, func(s *harness.Server) bool { return s.Address == moved.Events().Worker().Server })].Kill()
				moved.Send("")
				moved.Send("")
			}
			wantNoRefusal(moved.Wait()).WantStatus(0).WantEvents("migrated", len(runs)).WantStdout(want)
		})
	}
}

func TestPyTorchTrainsOtherModels_Extra(t *testing.T) {
	runs := strings.Fields("2 resnet-fp32 resnet-fp16 lstm-fp32 lstm-fp16 gpt-fp32 gpt-fp16 gpt-bf16 vit-bf16 unet-fp16")
	for _, capability := range []string{"8.0", "9.0"} {
		t.Run(capability, func(t *testing.T) {
			job := newTorchJob(t, "models.py", runs...).onDevice("CUDA_SIM_CAPABILITY=" + capability)
			job.likeNative("--fault", "kill@every=300").WantAtLeast("recovered", 5).WantExactReplay()
		})
	}
}

func TestADroppedCommandChangesPyTorchsResult_Extra(t *testing.T) {
	for run, counts := range map[string]map[string]int{
		"transformer-fp16": {"launch": 356, "call": 50, "upload": 30},
		"cnn-fp32":         {"launch": 40, "call": 15},
		"mlp-fp32":         {"upload": 7, "copy": 4},
	} {
		settings := []string{"", ""}
		for kind, count := range counts {
			for n := 1; n <= count; n += max(count/5, 1) {
				settings = append(settings, fmt.Sprint(kind, "@", n))
			}
		}
		result := newTorchJob(t, "dropped.py", append([]string{run}, settings...)...).native().Succeed(t)
		values := slices.Collect(strings.Lines(result.Stdout))
		if len(values) != len(settings) || values[0] != values[1] || strings.Count(result.Stderr, "dropped") != len(settings)-2 {
			result.Fatalf("want the same value twice, and then %d runs that each drop a command", len(settings)-2)
		}
		for i, setting := range settings[2:] {
			if values[i+2] == values[0] {
				t.Errorf("%s gives %s with %s dropped too", run, strings.TrimSpace(values[0]), setting)
			}
		}
	}
}

func TestPyTorchsExampleSurvivesKills_Extra(t *testing.T) {
	job := newTorchJob(t, "../../../../examples/pytorch/train.py", "--steps", "6", "--save", filepath.Join(t.TempDir(), "weights"))
	job.likeNative("--fault", "kill@every=400").WantExactReplay()
}
