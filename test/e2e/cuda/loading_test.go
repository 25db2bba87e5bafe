package cuda

import (
	"path/filepath"
	"strings"
	"testing"

	"durans/test/harness"
)

func TestUnsupportedThingsAreRefusedWithOneMessage(t *testing.T) {
	t.Parallel()
	for scenario, parts := range map[string][]string{
		"export_table":       {"static CUDA runtime", "-cudart shared"},
		"managed_memory":     {"managed memory", "cudaMalloc"},
		"managed_variable":   {"managed"},
		"ipc":                {"shared between processes", "host memory"},
		"mapped_host_memory": {"host memory", "copy"},
		"pinned_argument":    {"host memory", "copy"},
		"device_malloc":      {"malloc"},
		"conditional_node":   {"conditional", "host"},
		"device_graph":       {"graphs", "host"},
	} {
		run(t, scenario, func(t *testing.T) {
			result := under(t, harness.CUDAProgram(t, "refused", scenario)).Succeed(t).WantStdout("refused\nrefused\nrefused\nword 13\n")
			if len(result.WantNoFault().WantMessage(parts...).Messages()) != 1 {
				result.Fatalf("want one message in all")
			}
		})
	}
}

func TestDuransWinsOverTheProgramsOwnSearch(t *testing.T) {
	t.Parallel()
	sim := harness.CUDASim(t)
	driver := filepath.Join(sim, "libcuda.so.1")
	linked := func(name string, flags ...string) harness.Command {
		args := append([]string{harness.Source("cuda/process.c"), "-Wl,--no-as-needed", driver, "-Wl,-rpath," + sim}, flags...)
		return harness.New(harness.CompileCUDA(t, name, args...), "work")
	}
	work := harness.CUDAProgram(t, "process", "work")
	for name, program := range map[string]harness.Command{
		"RPATH":           linked("rpath", "-Wl,--disable-new-dtags"),
		"RUNPATH":         linked("runpath", "-Wl,--enable-new-dtags"),
		"absolute path":   work.With("CUDA_LIBRARY=" + driver),
		"LD_LIBRARY_PATH": work.OnCUDASim(t),
	} {
		run(t, name, func(t *testing.T) {
			want := program.Succeed(t).Stdout
			under(t, program, "--fault", "kill@launch=3").Succeed(t).WantStdout(want).WantEvents("fault", 1).WantExactReplay()
		})
	}
	run(t, "unless --api leaves CUDA out", func(t *testing.T) {
		result := work.OnCUDASim(t).Under("--api", "opencl").Succeed(t).WantStdout(direct(t, work).Stdout)
		result.WantEvents("worker_started", 0)
	})
}

func TestProgramSeesTheDevicesThatItWouldNatively(t *testing.T) {
	t.Parallel()
	look := harness.CUDAProgram(t, "process", "look")
	for name, c := range map[string]struct {
		env  []string
		want string
	}{
		"two":            {[]string{harness.TwoCUDADevices}, " 2 devices"},
		"the second":     {[]string{harness.TwoCUDADevices, "CUDA_VISIBLE_DEVICES=1"}, " 1 devices"},
		"none installed": {[]string{"CUDA_SIM_DEVICES=0"}, "cuInit 100"},
		"none visible":   {[]string{"CUDA_VISIBLE_DEVICES="}, "cuInit 100"},
	} {
		run(t, name, func(t *testing.T) {
			want := direct(t, look.With(c.env...))
			if !strings.Contains(want.Stdout, c.want) {
				want.Fatalf("the output lacks %q", c.want)
			}
			under(t, look.With(c.env...)).Succeed(t).WantStdout(want.Stdout)
		})
	}
	run(t, "no driver", func(t *testing.T) {
		look.Under().Succeed(t).WantStdout(look.Succeed(t).Stdout)
	})
}

func TestFork(t *testing.T) {
	t.Parallel()
	const work = "word 13\nword 121\n"
	run(t, "after listing devices", func(t *testing.T) {
		under(t, harness.CUDAProgram(t, "process", "fork_after_listing"), "--fault", "kill@launch=3").Succeed(t).
			WantStdout(work+work+work).WantEvents("fault", 3).WantEvents("summary", 3)
	})
	run(t, "after using a device", func(t *testing.T) {
		under(t, harness.CUDAProgram(t, "process", "fork_after_working"), "--fault", "kill@launch=6").Succeed(t).
			WantStdout(work+"the child gets an error\n"+work).WantEvents("fault", 1)
	})
}

func TestDoctorRunsACUDAJobThroughAKill(t *testing.T) {
	t.Parallel()
	result := harness.New(harness.Durans(t), "doctor", "--api", "cuda", "--cuda-libs", harness.CUDASim(t)).Succeed(t)
	if !strings.Contains(result.Stdout, "lost its worker") {
		result.Fatalf("no job was run")
	}
}
