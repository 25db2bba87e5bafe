// Package blas is the worker's side of cuBLAS and cuBLASLt: their handles, and where their scalars are. Package forwarded makes the calls.
package blas

import (
	"encoding/binary"
	"errors"
	"math"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/binding"
	"durans/internal/api/cuda/binding/forwarded"
	"durans/internal/api/cuda/native"
)

// Two values of cublasStatus_t.
const (
	allocFailed  = 3
	notSupported = 15
)

// CuBLAS implements binding.Library.
type CuBLAS struct{}

var cublasRules = &forwarded.Rules{
	Table: "cublas", NotSupported: notSupported, NoMemory: allocFailed,
	// One pointer mode holds for all of a call's scalars.
	OnDevice: func(c *forwarded.Call) uint32 { return math.MaxUint32 * (c.OnDevice & 1) },
}

// Version implements binding.Library.
func (CuBLAS) Version(file native.File) uint64 {
	return versionOf(cublasRules, file, "cublasGetProperty")
}

// versionOf puts together the major version, the minor version and the patch level, as the libraries do. It returns zero if it cannot get them.
func versionOf(rules *forwarded.Rules, file native.File, getProperty string) (version uint64) {
	b, err := forwarded.New(rules, file, 0)
	if err != nil {
		return 0
	}
	for property := range uintptr(3) {
		part, err := forwarded.Fetch[uint32](b, getProperty, property)
		if err != nil {
			return 0
		}
		version = 100*version + uint64(part)
	}
	return version
}

// cublas has one handle, which takes on the state of each call in turn.
type cublas struct {
	*forwarded.Binding
	handle uintptr
	stream abi.CUstream

	// What the handle has now.
	settings  [len(setters)]int32
	workspace workspace
}

type workspace struct {
	isSet         bool // otherwise the library uses its own
	address, size uint64
}

// setters has the call for each setting of a handle. All are zero in a new handle. The last is not part of a client's state.
var setters = [...]string{"cublasSetMathMode", "cublasSetAtomicsMode", "cublasSetSmCountTarget", "cublasSetEmulationStrategy", "cublasSetPointerMode_v2"}

// handleState is the state in cublas/handle.c.
type handleState struct {
	workspaceSize uint64
	hasWorkspace  bool
	settings      [len(setters)]int32
}

const handleStateSize = 32

func readState(c *forwarded.Call, data []byte) (s handleState, err error) {
	if len(data) != handleStateSize {
		return s, errors.New("the state of a handle of cuBLAS is malformed")
	}
	s.workspaceSize, s.hasWorkspace = binary.LittleEndian.Uint64(data), data[8] != 0
	pointerMode := len(setters) - 1
	for i := range pointerMode {
		s.settings[i] = int32(binary.LittleEndian.Uint32(data[12+4*i:]))
	}
	s.settings[pointerMode] = int32(c.OnDevice & 1)
	return s, nil
}

// Bind implements binding.Library.
func (CuBLAS) Bind(file native.File, stream abi.CUstream) (binding.Binding, error) {
	calls, err := forwarded.New(cublasRules, file, stream)
	if err != nil {
		return nil, err
	}
	b := &cublas{Binding: calls, stream: stream}
	b.Handle = b.prepare
	if b.handle, err = forwarded.Fetch[uintptr](calls, "cublasCreate_v2"); err != nil {
		return nil, err
	}
	if err := b.setWorkspace(workspace{}); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func (b *cublas) prepare(c *forwarded.Call, data []byte, programsWorkspace uint64) (uintptr, error) {
	state, err := readState(c, data)
	if err != nil {
		return 0, err
	}
	for i, value := range state.settings {
		if value == b.settings[i] {
			continue
		}
		if err := b.Call(setters[i], b.handle, uintptr(value)); err != nil {
			return 0, err
		}
		b.settings[i] = value
	}
	var wanted workspace
	if state.hasWorkspace {
		wanted = workspace{true, b.Workspace.InPlaceOf(programsWorkspace, state.workspaceSize), state.workspaceSize}
	}
	if wanted == b.workspace {
		return b.handle, nil
	}
	return b.handle, b.setWorkspace(wanted)
}

// setWorkspace goes back to the library's own workspace in the one documented way, which is to set the stream.
func (b *cublas) setWorkspace(w workspace) (err error) {
	if w.isSet {
		err = b.Call("cublasSetWorkspace_v2", b.handle, uintptr(w.address), uintptr(w.size))
	} else {
		err = b.Call("cublasSetStream_v2", b.handle, uintptr(b.stream))
	}
	if err == nil {
		b.workspace = w
	}
	return err
}

func (b *cublas) Close() {
	_ = b.Call("cublasDestroy_v2", b.handle) // it fails only if the context has ended
	b.Binding.Close()
}
