// Package binding is what the worker's backend asks of the code that calls one of NVIDIA's libraries for a client.
package binding

import (
	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/native"
	"durans/internal/api/cuda/op"
)

// Library is the worker's side of one of op.Libraries.
type Library interface {
	// Version returns what the library's own call for its version gives. It needs no context.
	Version(file native.File) uint64
	// Bind makes the library's handles for a device, whose context is current.
	Bind(file native.File, stream abi.CUstream) (Binding, error)
}

// Binding is a library on one device. Its methods are called one at a time, with the device's context current.
// Their error is a *Refusal if it is the library's own, and otherwise says that the request cannot be read.
type Binding interface {
	// Run puts a compute call on the stream.
	Run(call *op.LibraryCall) error
	// Answer answers the Text of an op.LibraryQuestion.
	Answer(question []byte) ([]byte, error)
	// Close frees the handles. The stream is idle.
	Close()
}

// Planner is a Binding whose first Run of a call may compile and load kernels, which no library promises to do during a capture.
type Planner interface {
	// Plan does that part of Run, and queues nothing.
	Plan(call *op.LibraryCall) error
}

// Refusal is a status other than success that a library has returned.
type Refusal struct {
	Status int32
	// Text names the function and the status.
	Text string
	// OutOfMemory says that the status is the library's own for a failed allocation.
	OutOfMemory bool
}

func (r *Refusal) Error() string { return r.Text }
