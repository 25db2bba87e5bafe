package gpu

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"durans/internal/node/health/healthtest"
	"durans/test/harness"
	"durans/test/harness/tier"
)

// machine is a place to run the folder, with stand-ins for NVIDIA's libraries and nothing in PATH.
type machine struct {
	*healthtest.Board
	t      *testing.T
	folder string
	// libraries is searched before the system's folders, so that no test reaches a real GPU.
	libraries, path, home, out string
	env                        []string
}

func newMachine(t *testing.T, folder string, env ...string) *machine {
	t.Parallel()
	m := &machine{Board: healthtest.NewBoard(t), t: t, folder: folder, env: env,
		libraries: t.TempDir(), path: t.TempDir(), home: t.TempDir(), out: t.TempDir()}
	m.install("libcuda.so.1", testdata(t, "cuda.c"))
	m.install("libcublas.so.13", testdata(t, "cublas.c"))
	m.install(healthtest.Library, healthtest.Source("nvml.c"))
	return m
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func testdata(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join("testdata", name))
	must(t, err)
	return path
}

func (m *machine) install(library, source string) {
	must(m.t, os.Symlink(harness.Library(m.t, library, source), filepath.Join(m.libraries, library)))
}

// remove makes a library impossible to load, even if the system has it: the dynamic linker stops at an empty file.
func (m *machine) remove(library string) {
	path := filepath.Join(m.libraries, library)
	must(m.t, os.RemoveAll(path))
	must(m.t, os.WriteFile(path, nil, 0o644))
}

// provide puts a program in PATH.
func (m *machine) provide(program string) {
	must(m.t, os.Symlink(tier.Program(m.t, program), filepath.Join(m.path, filepath.Base(program))))
}

func (m *machine) command(args ...string) harness.Command {
	cache, err := os.UserCacheDir() // PoCL's is kept, since compiling would take most of the time
	must(m.t, err)
	return harness.New(filepath.Join(m.folder, "run"), args...).With("PATH="+m.path, "HOME="+m.home, "XDG_STATE_HOME=",
		"XDG_CACHE_HOME="+cache, "OUT="+m.out, "LD_LIBRARY_PATH="+m.libraries, healthtest.Variable+"="+m.Path()).With(m.env...)
}

// run runs the folder, checks its exit status and that it left nothing in the user's home, and reads the results.
func (m *machine) run(status int, args ...string) results {
	m.t.Helper()
	result := m.command(args...).Run(m.t).WantStatus(status)
	left, _ := os.ReadDir(m.home)
	if len(left) > 0 {
		result.Fatalf("%s was left in the user's home", left[0].Name())
	}
	return readResults(m.t, result, m.out)
}

type check struct {
	Name, Status, Summary string
	Data                  json.RawMessage
}

// results has the checks by step and name, as "2/cuda".
type results struct {
	harness.Result
	t      *testing.T
	checks map[string]check
}

func readResults(t *testing.T, result harness.Result, folder string) results {
	r := results{result, t, map[string]check{}}
	files, _ := filepath.Glob(filepath.Join(folder, "*.json"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		var step struct {
			Step   json.Number
			Checks []check
		}
		must(t, json.Unmarshal(text, &step))
		for _, c := range step.Checks {
			r.checks[step.Step.String()+"/"+c.Name] = c
		}
	}
	return r
}

// want checks the status of a check, that its summary has all the parts, and that it was printed.
func (r results) want(name, status string, parts ...string) results {
	r.t.Helper()
	c := r.checks[name]
	if c.Status != status {
		r.Fatalf("%s is %q (%s), want %s", name, c.Status, c.Summary, status)
	}
	for _, part := range parts {
		if !strings.Contains(c.Summary, part) {
			r.Fatalf("%s says %q, which lacks %q", name, c.Summary, part)
		}
	}
	if !strings.Contains(strings.Join(strings.Fields(r.Stdout), " "), status+" "+c.Name+" ") {
		r.Fatalf("%s is not in the summary", name)
	}
	return r
}
