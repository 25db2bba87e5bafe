// Package image reads what programs give to the stand-in as modules, and writes what its linker returns.
//
// An image is foreign if it came from NVIDIA's tools: a fatbin, a cubin that this package did not write, or PTX whose header says so.
// A foreign image is never interpreted, and a binary one is never opened here: only the user's cuobjdump looks inside it.
package image

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/ptx"
	"durans/test/cudasim/interp"
)

// Architecture is the stand-in's compute capability, as in sm_80. The driver sets it as it starts.
var Architecture = 80

// HelperPrefix begins the names of the worker's own kernels, which run even in opaque mode, and of its own variables.
const HelperPrefix = "durans_"

const (
	fatbinMagic      = "\x50\xed\x55\xba"
	fatbinHeaderSize = 16
	newestPTX        = 90
)

// Error is a reason to reject an image, with the driver's code for it.
type Error struct {
	Code abi.CUresult
	Text string
}

func (e *Error) Error() string { return e.Text }

// ErrForeign is the error for a foreign image in exact mode.
var ErrForeign = &Error{abi.CUDA_ERROR_NO_BINARY_FOR_GPU,
	"this module is from NVIDIA's compiler, whose output the stand-in never runs; build it with clang, or set CUDA_SIM_MODE=opaque to run no kernels"}

// Image is a module, or the inputs of the linker.
type Image struct {
	sources []string // PTX that may be interpreted
	modules []*ptx.Module
	foreign []func() (Symbols, error) // one for each foreign part

	// Unopened says that the image has a foreign binary, in which any kernel is taken to exist.
	Unopened bool
	// Program is set by Link if any of the image's kernels are to run.
	Program *interp.Program
}

// Size returns the length of the image whose first bytes read returns. It reads no further than the image's end.
func Size(read func(size uint64) []byte) uint64 {
	startsWith := func(magic string) bool {
		for i := range len(magic) {
			if read(uint64(i + 1))[i] != magic[i] {
				return false
			}
		}
		return true
	}
	switch {
	case startsWith(fatbinMagic):
		header := read(fatbinHeaderSize)
		return uint64(binary.LittleEndian.Uint16(header[6:])) + binary.LittleEndian.Uint64(header[8:])
	case startsWith(elf.ELFMAG):
		var h elf.Header64
		_, _ = binary.Decode(read(uint64(binary.Size(h))), binary.LittleEndian, &h) // the size is right
		return max(h.Shoff+uint64(h.Shnum)*uint64(h.Shentsize), h.Phoff+uint64(h.Phnum)*uint64(h.Phentsize))
	}
	var size uint64
	for read(size + 1)[size] != 0 {
		size++
	}
	return size
}

// Add adds PTX text, a cubin or a fatbin. It keeps no reference to the data, and changes nothing if it fails.
func (im *Image) Add(data []byte, opaque bool) error {
	switch {
	case isOurCubin(data):
		return im.addOurCubin(data, opaque)
	case bytes.HasPrefix(data, []byte(fatbinMagic)) || isCubin(data):
		if !opaque {
			return ErrForeign
		}
		im.foreign = append(im.foreign, foreignSymbols(data))
		im.Unopened = true
		return nil
	case bytes.HasPrefix(data, []byte(elf.ELFMAG)) || !bytes.Contains(data, []byte(".version")):
		return &Error{abi.CUDA_ERROR_INVALID_IMAGE, "the image is not PTX, a cubin or a fatbin"}
	}
	return im.addPTX(string(data), opaque)
}

func (im *Image) addPTX(text string, opaque bool) error {
	text, _, _ = strings.Cut(text, "\x00")
	header, _, _ := strings.Cut(text, ".version")
	isForeign := strings.Contains(header, "NVIDIA") || strings.Contains(header, "Cuda compilation tools")
	if isForeign && !opaque {
		return ErrForeign
	}
	m, err := ptx.Parse(text)
	if err != nil {
		return &Error{abi.CUDA_ERROR_INVALID_PTX, err.Error()}
	}
	if isForeign {
		symbols := declared(m)
		im.foreign = append(im.foreign, func() (Symbols, error) { return symbols, nil })
		return nil
	}
	if err := checkTarget(m); err != nil && !opaque {
		return err
	}
	im.sources = append(im.sources, text)
	im.modules = append(im.modules, m)
	return nil
}

func checkTarget(m *ptx.Module) error {
	if m.Major*10+m.Minor > newestPTX {
		return &Error{abi.CUDA_ERROR_UNSUPPORTED_PTX_VERSION, fmt.Sprintf("PTX %d.%d is newer than the driver", m.Major, m.Minor)}
	}
	for _, target := range m.Target {
		if n, err := strconv.Atoi(strings.TrimRight(strings.TrimPrefix(target, "sm_"), "af")); err == nil && n > Architecture {
			return &Error{abi.CUDA_ERROR_INVALID_PTX, fmt.Sprintf("the PTX is for %s, and the device is sm_%d", target, Architecture)}
		}
	}
	return nil
}

// Link ends the adding of parts. Opaque mode links what it can, for the addresses in variables' initial data.
// There, only an image that has a kernel of the worker's must link.
func (im *Image) Link(opaque bool) error {
	if len(im.modules) == 0 && len(im.foreign) == 0 {
		return &Error{abi.CUDA_ERROR_INVALID_IMAGE, "there is nothing to link"}
	}
	isHelper := func(f *ptx.Function) bool { return f.Entry && strings.HasPrefix(f.Name, HelperPrefix) }
	mustLink := !opaque || slices.ContainsFunc(im.modules, func(m *ptx.Module) bool { return slices.ContainsFunc(m.Functions, isHelper) })
	if !mustLink && len(im.foreign) > 0 {
		return nil
	}
	program, err := interp.Link(im.modules...)
	if err == nil {
		im.Program = program
	} else if mustLink {
		return &Error{abi.CUDA_ERROR_INVALID_PTX, err.Error()}
	}
	return nil
}

// Symbols describes a linked image. If Program is set, its variables come first and in its order.
// Symbols may run cuobjdump, and its error says why that was of no use.
func (im *Image) Symbols() (Symbols, error) {
	all := declared(im.modules...)
	if im.Program != nil {
		all = linked(im.Program, all)
	}
	for _, part := range im.foreign {
		more, err := part()
		if err != nil {
			return all, err
		}
		all.merge(more)
	}
	all.resolve(im.modules)
	return all, nil
}
