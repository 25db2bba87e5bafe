package image

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"durans/internal/api/cuda/ptx"
	"durans/test/cudasim/interp"
)

// dumpSymbols asks cuobjdump about a foreign binary: about its cubins for the device, or else all its cubins, or else its PTX.
func dumpSymbols(data []byte) (Symbols, error) {
	listing, err := cuobjdump(data, "-elf", "-arch", "sm_"+strconv.Itoa(Architecture))
	if err != nil || !strings.Contains(listing, symbolTableHeading) {
		listing, err = cuobjdump(data, "-elf")
	}
	if err != nil {
		return Symbols{}, err
	}
	if strings.Contains(listing, symbolTableHeading) {
		return parseELFListing(listing), nil
	}
	if listing, err = cuobjdump(data, "-ptx"); err != nil {
		return Symbols{}, err
	}
	return parsePTXListing(listing)
}

// findCuobjdump looks in PATH, and then beside each file that this process's command line or its parent's names. A worker's parent is
// `durans run`, so that finds the tool of a Python environment that is not activated.
var findCuobjdump = sync.OnceValue(func() string {
	const name = "cuobjdump"
	candidates := []string{name}
	for _, pid := range []int{os.Getpid(), os.Getppid()} {
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // the parent may have ended
		for argument := range strings.SplitSeq(string(line), "\x00") {
			candidates = append(candidates, filepath.Join(filepath.Dir(argument), name))
		}
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	return name
})

// cuobjdump passes the image in a file that has no name, so a process that is killed leaves nothing behind.
func cuobjdump(data []byte, options ...string) (string, error) {
	fd, err := unix.MemfdCreate("image", unix.MFD_CLOEXEC)
	if err != nil {
		return "", err
	}
	file := os.NewFile(uintptr(fd), "image")
	defer file.Close()
	if _, err := file.Write(data); err != nil {
		return "", err
	}
	var messages bytes.Buffer
	cmd := exec.Command(findCuobjdump(), append(options, "/proc/self/fd/3")...)
	cmd.ExtraFiles, cmd.Stderr = []*os.File{file}, &messages
	listing, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("only cuobjdump can list a module from NVIDIA's compiler: %s", strings.TrimSpace(err.Error()+" "+messages.String()))
	}
	return string(listing), nil
}

const symbolTableHeading = ".section .symtab"

var (
	sectionRow = regexp.MustCompile(`^\s*([0-9a-f]+)(?:\s+[0-9a-f]+){4}\s+\S+(?:\s+[0-9a-f]+){3}\s+(\.\S+)\s*$`)
	paramRow   = regexp.MustCompile(`Ordinal\s*:\s*(\w+)\s+Offset\s*:\s*(\w+)\s+Size\s*:\s*(\w+)`)
)

// parseELFListing reads the output of `cuobjdump -elf`. A symbol that several cubins have is taken from the first.
func parseELFListing(listing string) (all Symbols) {
	for _, cubin := range strings.Split(listing, "\nSections:\n")[1:] {
		all.merge(parseCubinListing(cubin))
	}
	return all
}

// number reads a decimal or 0x number of at most 40 bits. Anything else counts as zero.
func number(text string) int {
	n, err := strconv.ParseUint(text, 0, 40)
	if err != nil {
		return 0
	}
	return int(n)
}

func parseCubinListing(listing string) (s Symbols) {
	const maxParams = 1 << 15
	sections := map[int]string{}
	params := map[string][]interp.Param{}
	heading := ""
	for line := range strings.Lines(listing) {
		kernel, isKernelInfo := strings.CutPrefix(heading, ".nv.info.")
		switch {
		case strings.HasPrefix(line, "."):
			heading = strings.TrimSpace(line)
		case heading == "":
			if row := sectionRow.FindStringSubmatch(line); row != nil {
				sections[number("0x"+row[1])] = row[2]
			}
		case heading == symbolTableHeading:
			s.addListed(strings.Fields(line), sections)
		case isKernelInfo && strings.Contains(line, "Ordinal"):
			if row := paramRow.FindStringSubmatch(line); row != nil && number(row[1]) < maxParams {
				i, list := number(row[1]), params[kernel]
				list = append(list, make([]interp.Param, max(0, i+1-len(list)))...)
				list[i] = interp.Param{Offset: number(row[2]), Size: number(row[3])}
				params[kernel] = list
			}
		}
	}
	for i := range s.Kernels {
		s.Kernels[i].Params = params[s.Kernels[i].Name]
	}
	return s
}

// addListed takes a row of the symbol table: index, value, size, info, other, section and name.
func (s *Symbols) addListed(row []string, sections map[int]string) {
	if len(row) != 7 {
		return
	}
	size, kind, other, section, name := number(row[2]), elf.ST_TYPE(byte(number(row[3]))), number(row[4]), sections[number(row[5])], row[6]
	isConstant := section == ".nv.constant3"
	switch {
	case kind == elf.STT_FUNC && section == "":
		s.Undefined = append(s.Undefined, name)
	case kind == elf.STT_FUNC && other&entryFlag != 0:
		s.Kernels = append(s.Kernels, Kernel{Name: name})
	case kind != elf.STT_SECTION && size > 0 && (isConstant || strings.HasPrefix(section, ".nv.global")):
		s.Variables = append(s.Variables, Variable{Name: name, Size: uint64(size), Constant: isConstant})
	}
}

// parsePTXListing reads the declarations in the output of `cuobjdump -ptx`.
func parsePTXListing(listing string) (all Symbols, err error) {
	for _, part := range strings.Split(listing, "\nFatbin ") {
		if start := strings.Index(part, "\n.version"); start >= 0 {
			m, err := ptx.Parse(part[start:])
			if err != nil {
				return all, fmt.Errorf("in the output of cuobjdump: %w", err)
			}
			all.merge(declared(m))
		}
	}
	return all, nil
}
