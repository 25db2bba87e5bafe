//go:build compat

package compat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"durans/test/harness"
)

// cuDNNPrefixes has NVIDIA's cuDNN 9.10 and 9.20.
func cuDNNPrefixes(t *testing.T) []string { return []string{harness.PyTorch(t), harness.LlamaCpp(t)} }

func TestEverySymbolOfCuDNNResolves_Extra(t *testing.T) {
	ours := exportsOf(t, harness.Built(t, "lib/durans/cuda/libcudnn.so.9"))
	for _, prefix := range cuDNNPrefixes(t) {
		theirs := exportsOf(t, filepath.Join(prefix, "lib", "libcudnn.so.9"))
		if !theirs["cudnnCreate@libcudnn.so.9"] {
			t.Fatal("the symbols of NVIDIA's library were not read")
		}
		for symbol := range theirs {
			if !ours[symbol] {
				t.Errorf("our library lacks %s", symbol)
			}
		}
	}
}

func TestCuDNNsLocalAnswersAreNVIDIAs_Extra(t *testing.T) {
	program := harness.CuDNNProgram(t, "without_a_device")
	ours := program.With("LD_LIBRARY_PATH=" + harness.Built(t, "lib/durans/cuda")).Succeed(t)
	for _, prefix := range cuDNNPrefixes(t) {
		ours.WantStdout(program.With("LD_LIBRARY_PATH=" + filepath.Join(prefix, "lib")).Succeed(t).Stdout)
	}
}

func TestPyTorchsUsesOfCuDNN_Extra(t *testing.T) {
	prefix := harness.PyTorch(t)
	// run returns the output, and how often the stand-in received each call.
	run := func(parts string, env []string, flags ...string) (harness.Result, map[string]int) {
		trace := filepath.Join(t.TempDir(), "trace")
		arguments := append([]string{"-B", harness.Source("cuda/pytorch/with_cudnn.py")}, strings.Fields(parts)...)
		program := harness.New(filepath.Join(prefix, "bin", "python"), arguments...).Within(slow).With(env...).With(
			"CUDA_SIM_MODE=opaque", "CUDA_SIM_CAPABILITY=9.0", "CUDA_SIM_ORDER=fixed",
			"CUDA_SIM_TRACE="+trace, "PATH="+filepath.Join(prefix, "bin")+":"+os.Getenv("PATH"))
		result := wantNoRefusal(program.Under(append(flags, "--cuda-libs", harness.CUDASim(t))...).Succeed(t))
		text, err := os.ReadFile(trace)
		if err != nil {
			t.Fatal(err)
		}
		calls := map[string]int{}
		for line := range strings.Lines(string(text)) {
			calls[strings.TrimPrefix(strings.Fields(line)[0], "cudnn")]++
		}
		return result, calls
	}
	// PyTorch has other ways to compute all of these, and would take one without a word.
	wantCalls := func(result harness.Result, calls map[string]int, names string) {
		for name := range strings.FieldsSeq(names) {
			if calls[name] == 0 {
				result.Fatalf("the stand-in never received cudnn%s, but only %v", name, calls)
			}
		}
	}

	const all = "convolutions batch_norms recurrent_networks losses attention captured spatial_transformers"
	want, calls := run(all, nil)
	wantCalls(want, calls, `BackendExecute BatchNormalizationForwardTrainingEx BatchNormalizationBackwardEx BatchNormalizationForwardInference
		SetDropoutDescriptor RNNForward RNNBackwardData_v8 RNNBackwardWeights_v8 CTCLoss CTCLoss_v8
		SpatialTfGridGeneratorForward SpatialTfGridGeneratorBackward SpatialTfSamplerForward SpatialTfSamplerBackward`)
	killed, _ := run(all, nil, "--fault", "kill@every=25")
	killed.WantAtLeast("recovered", 5).WantStdout(want.Stdout)

	timed, calls := run("benchmarked", nil)
	if calls["BackendExecute"] < 3*4 {
		timed.Fatalf("three directions were timed in only %d calls", calls["BackendExecute"])
	}
	older, calls := run("convolutions benchmarked", []string{"TORCH_CUDNN_V8_API_DISABLED=1"})
	wantCalls(older, calls, "ConvolutionForward ConvolutionBackwardData ConvolutionBackwardFilter ConvolutionBiasActivationForward")
}
