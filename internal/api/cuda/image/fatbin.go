package image

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"durans/internal/base/scratch"
)

// Cuobjdump is the name of NVIDIA's tool that takes a fatbin apart.
const Cuobjdump = "cuobjdump"

// ErrNoCuobjdump names the packages that have the tool.
var ErrNoCuobjdump = errors.New("cuobjdump was not found on the machine that has the GPU; install it there, with `pip install nvidia-cuda-cuobjdump` " +
	"or `conda install cuda-cuobjdump` in the program's environment, or with the CUDA toolkit")

// ReadFatbin has cuobjdump take a fatbin apart, and reads the part that the driver uses on a device of a compute capability.
// It tries each copy of the tool in turn, since one may be too old for the fatbin.
func ReadFatbin(tools []string, data []byte, major, minor int) (*Contents, error) {
	var firstErr error
	for _, tool := range tools {
		contents, err := readFatbinWith(tool, data, major, minor)
		if !errors.As(err, new(*exec.ExitError)) {
			return contents, err
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, cmp.Or(firstErr, fmt.Errorf("it is a fatbin, and %w", ErrNoCuobjdump))
}

func readFatbinWith(tool string, data []byte, major, minor int) (*Contents, error) {
	temporary, err := scratch.New(func(path string) error { return os.WriteFile(filepath.Join(path, "module.fatbin"), data, 0o600) })
	if err != nil {
		return nil, err
	}
	defer temporary.Remove()
	// A fatbin may have code for ten architectures, so the device's own family is tried first.
	var family []string
	for older := range minor + 1 {
		family = append(family, fmt.Sprintf("sm_%d%d", major, older))
	}
	wanted := strings.Join(family, ",")
	names, err := extract(tool, temporary.Path, "-xelf", wanted, "-xptx", wanted)
	cubins, texts := choose(names, major*10+minor)
	if err != nil || len(cubins) == 0 {
		if names, err = extract(tool, temporary.Path, "-xelf", wanted, "-xptx", "all"); err != nil {
			return nil, err
		}
		cubins, texts = choose(names, major*10+minor)
	}
	return readParts(temporary.Path, cubins, texts)
}

// extract runs cuobjdump on the fatbin in a folder, and returns the names of all files that are then there.
func extract(tool, folder string, options ...string) (names []string, err error) {
	// The tool's own temporary files go in the folder too. It ends with the thread that starts it, and so writes nothing after a kill.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd := exec.Command(tool, append(options, "module.fatbin")...)
	cmd.Dir = folder
	cmd.Env = append(os.Environ(), "TMPDIR="+folder)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s failed (%w: %s); install a cuobjdump that is as new as the program's compiler", tool, err, strings.TrimSpace(string(output)))
	}
	files, err := os.ReadDir(folder)
	for _, file := range files {
		names = append(names, file.Name())
	}
	return names, err
}

// partName matches the end of the name of a file from cuobjdump, such as "module.2.sm_90a.cubin".
var partName = regexp.MustCompile(`(?:sm|compute)_(\d+)([a-z]?)\.(cubin|ptx)$`)

// choose returns the files with the code that the driver prefers for an architecture, such as 86: the newest cubins that run on it, with
// the PTX that they were made from, or else the newest PTX. The PTX for another architecture may have been compiled from other code.
func choose(names []string, architecture int) (cubins, texts []string) {
	best, ranks := map[string][]string{}, map[string]int{}
	byRank := map[int][]string{} // of the PTX
	for _, name := range names {
		m := partName.FindStringSubmatch(name)
		if m == nil {
			continue
		}
		target, _ := strconv.Atoi(m[1]) // a number that is too long is no architecture
		variant, kind := m[2], m[3]
		sameFamily := target/10 == architecture/10
		if target > architecture || variant == "a" && target != architecture || (kind == "cubin" || variant != "") && !sameFamily {
			continue
		}
		rank := 3*target + map[string]int{"f": 1, "a": 2}[variant]
		if kind == "ptx" {
			byRank[rank] = append(byRank[rank], name)
		}
		if rank > ranks[kind] {
			best[kind], ranks[kind] = nil, rank
		}
		if rank == ranks[kind] {
			best[kind] = append(best[kind], name)
		}
	}
	if len(best["cubin"]) > 0 {
		return best["cubin"], byRank[ranks["cubin"]]
	}
	return nil, best["ptx"]
}

// readParts takes the variables from the cubins, if there are any, and what it can of the kernels from the PTX.
func readParts(folder string, cubins, texts []string) (*Contents, error) {
	if len(cubins)+len(texts) == 0 {
		return nil, errors.New("cuobjdump shows no code for this device in its fatbin; install a cuobjdump that is as new as the program's compiler")
	}
	var units []string
	for _, name := range texts {
		text, err := os.ReadFile(filepath.Join(folder, name))
		if err != nil {
			return nil, err
		}
		units = append(units, string(text))
	}
	if len(cubins) == 0 {
		return ReadPTX(units...)
	}
	whole := &Contents{Kernels: map[string]Kernel{}, fromText: readOnDemand(units)}
	for _, name := range cubins {
		data, err := os.ReadFile(filepath.Join(folder, name))
		if err != nil {
			return nil, err
		}
		part, err := ReadCubin(data)
		if err != nil {
			return nil, err
		}
		whole.Variables = append(whole.Variables, part.Variables...)
		whole.Others.merge(part.Others)
		maps.Copy(whole.Kernels, part.Kernels)
	}
	whole.distinguish()
	return whole, nil
}
