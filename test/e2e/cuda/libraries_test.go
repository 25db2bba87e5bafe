package cuda

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"durans/test/harness"
	"durans/test/harness/tier"
)

const cuBLAS, cuBLASLt = "libcublas.so.13", "libcublasLt.so.13"

// libraryUserOutput has the sums 4 × (1 + 3 + 9 + ...) of four and eight terms.
var libraryUserOutput = fmt.Sprintf("word %d\npause 1\nword %d\n", math.Float32bits(160), math.Float32bits(13120))

// install copies some of the stand-in's files into a new folder, and returns that folder.
func install(t *testing.T, folder string, names ...string) string {
	t.Helper()
	folder = filepath.Join(t.TempDir(), folder)
	args := []string{"-D", "-t", folder}
	for _, name := range names {
		args = append(args, filepath.Join(harness.CUDASim(t), name))
	}
	harness.New("install", args...).Succeed(t)
	return folder
}

// onlyDriver returns the variable of a machine that has the stand-in's driver, and none of its other libraries.
func onlyDriver(t *testing.T) string {
	t.Helper()
	folder := install(t, "driver", "libcuda.so.1")
	if err := os.Symlink(filepath.Join(harness.CUDASim(t), "libcudasim-core.so"), filepath.Join(folder, "libcudasim-core.so")); err != nil {
		t.Fatal(err)
	}
	return "LD_LIBRARY_PATH=" + folder
}

func TestALocalWorkerLoadsWhatTheProgramWould(t *testing.T) {
	t.Parallel()
	own, other := install(t, "own", cuBLAS, cuBLASLt), install(t, "other", cuBLAS, cuBLASLt)
	environment := t.TempDir()
	wheel := filepath.Join(environment, "lib/python3.12/site-packages/nvidia/cu13/lib")
	harness.New("install", "-D", "-t", wheel, filepath.Join(own, cuBLAS), filepath.Join(own, cuBLASLt)).Succeed(t)
	linked := harness.CompileCUDA(t, "linked_library_user", harness.Source("cuda/library_user.c"), "-L"+own, "-Wl,--no-as-needed,--allow-shlib-undefined",
		"-l:"+cuBLAS, "-Wl,--disable-new-dtags,-rpath,"+own)
	opener := func(name string) harness.Command { return harness.CUDAProgram(t, "library_user", name) }
	for name, c := range map[string]struct {
		program harness.Command
		flags   []string
		want    string
	}{
		"RPATH, through a shell": {harness.New("sh", "-c", `"$0" "$1"; exit`, linked, cuBLAS), nil, own},
		"dlopen by path":         {opener(filepath.Join(own, cuBLAS)), nil, own},
		"the usual search":       {opener(cuBLAS), nil, other},
		"--cuda-libs":            {harness.New(linked, cuBLAS), []string{"--cuda-libs", environment}, wheel},
	} {
		run(t, name, func(t *testing.T) {
			p := c.program.With(onlyDriver(t) + ":" + other).Under(append(c.flags, "--api", "cuda", "--fault", "kill@launch=2")...).Start(t)
			p.AwaitLine("pause 1")
			maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", p.Events().Worker().PID))
			for line := range strings.Lines(string(maps)) {
				if strings.Contains(line, "/libcublas") && !strings.Contains(line, c.want+"/libcublas") {
					t.Errorf("the worker has mapped %s", line)
				}
			}
			if !strings.Contains(string(maps), filepath.Join(c.want, cuBLAS)) {
				t.Errorf("the worker has not loaded the cuBLAS in %s", c.want)
			}
			p.Wait().WantStatus(0).WantEvents("recovered", 1).WantStdout(libraryUserOutput)
		})
	}
}

func serveWithNoLibraries(t *testing.T) *harness.Server {
	t.Helper()
	return harness.ServerConfig{Flags: []string{"--api", "cuda"}, Env: []string{onlyDriver(t)}}.Start(t)
}

func TestAServerLoadsNoPathOfTheClient(t *testing.T) {
	t.Parallel()
	program := harness.CUDAProgram(t, "library_user", filepath.Join(harness.CUDASim(t), cuBLAS))
	program.Remote(t, "--server", serveWithNoLibraries(t).Address).Run(t).WantStatus(1).WantMessage("has no "+cuBLAS, "--cuda-libs")
}

const otherVersion = "CUDA_SIM_LIBRARY_PATCH=77"

// awaitWarning waits until a run has warned that a standby is of no use.
func awaitWarning(p *harness.Process, standby *harness.Server, why string) {
	p.Await("a warning about "+standby.Address, func() bool {
		return slices.ContainsFunc(strings.Split(p.Stderr(), "\n"), func(line string) bool {
			return strings.Contains(line, "standby "+standby.Address+" could not take over") && strings.Contains(line, why)
		})
	})
}

func wantMoveTo(result harness.Result, server *harness.Server) {
	result.WantStatus(0).WantStdout(libraryUserOutput).WantEvents("migrated", 1).WantMessage("to server " + server.Address)
}

func TestAStandbyWithOtherLibrariesIsPassedOver(t *testing.T) {
	t.Parallel()
	lacking, differing := serveWithNoLibraries(t), serve(t, otherVersion)
	for name, lose := range map[string]func(*harness.Server){"loss": (*harness.Server).Kill, "drain": (*harness.Server).Terminate} {
		run(t, name, func(t *testing.T) {
			server, matching := serve(t), serve(t)
			p := harness.CUDAProgram(t, "library_user", cuBLAS).Remote(t, harness.FailOver(server, lacking, differing, matching)...).Start(t)
			p.AwaitLine("pause 1")
			awaitWarning(p, lacking, "has no "+cuBLAS)
			awaitWarning(p, differing, ".77, and the job began with")
			lose(server)
			if name == "drain" { // which the program's end would cut short
				p.Await("the move", func() bool { return p.Events().Count("migrated") > 0 })
			}
			wantMoveTo(p.Wait(), matching)
		})
	}
	run(t, "a job that uses no library", func(t *testing.T) {
		server := serve(t)
		p := harness.CUDAProgram(t, "large_module", "plain").Remote(t, append(harness.FailOver(server, lacking), "--server", serve(t).Address)...).Start(t)
		p.AwaitLine("pause 1")
		server.Kill()
		if result := p.Wait().WantStatus(0).WantMessage("to server " + lacking.Address); strings.Contains(result.Stderr, "could not take over") {
			result.Fatalf("there was a warning")
		}
	})
	run(t, "doctor", func(t *testing.T) {
		server := serve(t)
		result := harness.New(harness.Durans(t), "doctor", "--api", "cuda", "--key", harness.Key(t), "--server", server.Address, "--standby", differing.Address).Succeed(t)
		for _, want := range []string{filepath.Join(harness.CUDASim(t), cuBLAS), differing.Address + " could not take over a job that uses " + cuBLASLt} {
			if !strings.Contains(result.Stdout, want) {
				result.Fatalf("the report lacks %q", want)
			}
		}
	})
}

func TestAnyModelAllowsAnotherCuBLASOnly(t *testing.T) {
	t.Parallel()
	differing := serve(t, otherVersion)
	start := func(t *testing.T, program harness.Command, flags ...string) *harness.Process {
		p := program.Remote(t, append(flags, "--failover", "any-model")...).Start(t)
		p.AwaitLine("pause 1")
		return p
	}
	run(t, "the same version comes first", func(t *testing.T) {
		server, matching := serve(t), serve(t)
		p := start(t, harness.CUDAProgram(t, "library_user", cuBLAS), harness.FailOver(server, differing, matching)...)
		server.Kill()
		wantMoveTo(p.Wait(), matching)
	})
	run(t, "cuBLAS", func(t *testing.T) {
		server := serve(t)
		p := start(t, harness.CUDAProgram(t, "library_user", cuBLAS), harness.FailOver(server, differing)...)
		server.Kill()
		wantMoveTo(p.Wait(), differing)
	})
	run(t, "cuBLASLt", func(t *testing.T) {
		server := serve(t)
		p := start(t, harness.CUDAProgram(t, "library_user", cuBLAS, cuBLASLt), append(harness.FailOver(server, differing), "--recovery-timeout", "2s")...)
		awaitWarning(p, differing, cuBLASLt)
		server.Kill()
		p.Wait().WantStatus(1).WantEvents("migrated", 0)
	})
}

func TestDevicesListsTheLibraries(t *testing.T) {
	t.Parallel()
	result := harness.New(harness.Durans(t), "devices", "--api", "cuda", "--cuda-libs", harness.CUDASim(t)).With(otherVersion).Succeed(t)
	if !strings.Contains(result.Stdout, ".77 is "+filepath.Join(harness.CUDASim(t), cuBLAS)) {
		result.Fatalf("cuBLAS is not listed")
	}
}

func TestAnOldCuBLASIsNamed(t *testing.T) {
	t.Parallel()
	old := filepath.Join(t.TempDir(), "libcublas.so.11")
	harness.New("cp", harness.CompileCUDA(t, "empty.so", "-shared", "-x", "c", os.DevNull), old).Succeed(t)
	under(t, harness.New("env", "LD_PRELOAD="+old, harness.CUDAProgram(t, "refused").Args[0], "export_table")).Run(t).
		WantMessage("libcublas.so.11", "cuBLAS 12 and 13")
}

func TestALibraryThatLoadsSlowlyIsNoHang_Extra(t *testing.T) {
	tier.Extra(t, "six seconds of waiting")
	t.Parallel()
	folder := install(t, "slow", cuBLAS)
	slow := harness.CompileCUDA(t, "slow.so", "-shared", "-fPIC", "-Wl,-soname,"+cuBLASLt, harness.Source("cuda/slow_start.c"))
	harness.New("cp", slow, filepath.Join(folder, cuBLASLt)).Succeed(t)
	harness.CUDAProgram(t, "library_user", filepath.Join(folder, cuBLAS)).With(onlyDriver(t)).
		Under("--api", "cuda", "--heartbeat-timeout", harness.LossTimeout.String(), "--fault", "kill@launch=6").
		Succeed(t).WantEvents("fault", 1).WantStdout(libraryUserOutput)
}
