// Package cudnn runs the calls of Durans's libcudnn (../../cudnn) on NVIDIA's. Package forwarded makes the older calls, from the table.
// The graph backend's descriptors cross as trees (tree.go), from which this package builds the library's own.
package cudnn

import (
	"encoding/binary"
	"errors"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/abi/dnn"
	"durans/internal/api/cuda/binding"
	"durans/internal/api/cuda/binding/forwarded"
	"durans/internal/api/cuda/native"
	"durans/internal/api/cuda/op"
)

// These begin a description in place of a call's ID. ../../cudnn/cudnn.h has the same numbers.
const (
	requestFinalize = iota + 1
	requestGet
	requestExecute
	requestSeedDropout
	requestBuildFacts
	requestFinalizeInOrder // keeps the order of a heuristic's results
)

// request returns the number that begins a description, and the rest.
func request(description []byte) (uint32, []byte) {
	if len(description) < 4 {
		return 0, nil
	}
	return binary.LittleEndian.Uint32(description), description[4:]
}

// Library implements binding.Library.
type Library struct{}

// Version implements binding.Library.
func (Library) Version(file native.File) uint64 { return callForNumber(file, "cudnnGetVersion") }

func callForNumber(file native.File, symbol string) uint64 {
	if function := file.Function(symbol); function != 0 {
		return uint64(function.Call())
	}
	return 0
}

// Bind implements binding.Library.
func (Library) Bind(file native.File, stream abi.CUstream) (binding.Binding, error) {
	b, err := newBound(file, stream)
	if err != nil {
		return nil, err
	}
	var device abi.CUdevice
	native.CtxGetDevice(&device) // without a context, cudnnCreate fails
	b.backend.ordinal = int32(device)
	if b.backend.handle, err = forwarded.Fetch[uintptr](b.older, "cudnnCreate"); err != nil {
		return nil, err
	}
	if err := b.older.Call("cudnnSetStream", b.backend.handle, uintptr(stream)); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// bound is the library on one device.
type bound struct {
	file    native.File
	older   *forwarded.Binding
	backend backend
	plans   plans
}

// newBound returns a binding that has no handle yet.
func newBound(file native.File, stream abi.CUstream) (*bound, error) {
	older, err := forwarded.New(&rules, file, stream)
	if err != nil {
		return nil, err
	}
	b := &bound{file: file, older: older, backend: backend{library: older, stream: stream}}
	b.plans = plans{backend: &b.backend, limit: maxPlans, built: map[string]*plan{}}
	older.Handle = func(*forwarded.Call, []byte, uint64) (uintptr, error) { return b.backend.handle, nil }
	older.MoreOutputs = b.weightParts
	return b, nil
}

func (b *bound) Run(call *op.LibraryCall) error {
	switch number, rest := request(call.Description); number {
	case requestExecute:
		return b.plans.run(rest, call)
	case requestSeedDropout:
		return b.seedDropout(rest, call)
	}
	return b.older.Run(call)
}

// Plan implements binding.Planner.
func (b *bound) Plan(call *op.LibraryCall) error {
	number, rest := request(call.Description)
	if number != requestExecute {
		return nil
	}
	_, text, err := splitExecution(rest)
	if err != nil {
		return err
	}
	_, done, err := b.plans.borrow(text)
	if err == nil {
		done()
	}
	return err
}

// Answer gives the reason for a refusal as the answer, so that cudnnGetLastErrorString has it.
func (b *bound) Answer(question []byte) (answer []byte, err error) {
	switch number, rest := request(question); number {
	case requestFinalize, requestFinalizeInOrder:
		answer, err = b.finalize(rest, number == requestFinalize)
	case requestGet:
		answer, err = b.get(rest)
	case requestBuildFacts:
		answer = appendNumbers(nil, callForNumber(b.file, "cudnnGetCudartVersion"), callForNumber(b.file, "cudnnGetMaxDeviceVersion"))
	default:
		return b.older.Answer(question)
	}
	if refusal := (*binding.Refusal)(nil); errors.As(err, &refusal) {
		return []byte(refusal.Text), refusal
	}
	return answer, err
}

func (b *bound) Close() {
	b.plans.close()
	b.older.Close()
	_ = b.older.Call("cudnnDestroy", b.backend.handle) // a failure leaks until the context ends
}

var rules = forwarded.Rules{
	Table:        "cudnn",
	NotSupported: dnn.CUDNN_STATUS_NOT_SUPPORTED,
	NoMemory:     dnn.CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED,
	Count:        listLength,
}
