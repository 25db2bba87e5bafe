package driver

import (
	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
)

// Libraries has the stand-in for each of NVIDIA's libraries, which serves one call by its number and returns the call's result.
// It runs without the driver's lock, on the caller's thread.
var Libraries = map[op.Library]func(c Caller, number uint32, args abi.Args) int32{}

// libraryShift is where a call's number has its library: see cudasimCallLibrary in the front.
const libraryShift = 16

// Caller is what a library's stand-in can do for the thread that has called it.
type Caller struct{ call *call }

// Work is one compute call of a library. It counts as a launch.
type Work struct {
	Name string
	// Run computes the call in exact mode. It runs later, on the stream's goroutine, and an error that it returns ends the context.
	Run func(Memory) abi.CUresult
	// Values and Pointers are what opaque mode mixes. Values must hold no address, handle or padding.
	Values   []byte
	Pointers []uint64
	// Inputs are mixed like Pointers, but are not written.
	Inputs []uint64
	// Follow, if set, returns more inputs and pointers, which it finds in device memory.
	Follow func(Memory) (inputs, pointers []uint64)
	// Mixed, if set, gets opaque mode's hash of the work, for an output whose earlier contents must not count.
	Mixed func(m Memory, hash uint64)
}

// Memory is running work's view of its device.
type Memory struct{ access *access }

// Bytes returns a range of device memory, or nil if any of it would fault.
func (m Memory) Bytes(address, size uint64) []byte {
	if m.access.forKernel(address) == nil {
		return nil
	}
	if piece := m.access.piece(address, size, reading); uint64(len(piece)) == size {
		return piece
	}
	return m.access.joined(address, size)
}

// Opaque reports whether the stand-in is in opaque mode.
func (c Caller) Opaque() bool { return c.call.settings.opaque }

// Enqueue puts work on a stream.
func (c Caller) Enqueue(handle abi.CUstream, w Work) abi.CUresult {
	return c.call.locked(func() abi.CUresult {
		s := c.call.capturable(handle)
		run := func() abi.CUresult { return s.context.runLibraryWork(&w) }
		if s.capture != nil {
			return s.record(task{kind: abi.CU_GRAPH_NODE_TYPE_KERNEL, context: s.context, library: run})
		}
		s.callLibrary(run)
		return success
	})
}

func (s *stream) callLibrary(run func() abi.CUresult) {
	if !s.context.drops(libraryCommand) {
		s.enqueueLaunch(work{run: run})
	}
}

// Synchronize waits for a stream.
func (c Caller) Synchronize(handle abi.CUstream) abi.CUresult {
	return c.call.locked(func() abi.CUresult { return c.call.StreamSynchronize(handle) })
}

// runLibraryWork is called without the lock.
func (ctx *context) runLibraryWork(w *Work) abi.CUresult {
	ctx.device.running.Lock()
	defer ctx.device.running.Unlock()
	ctx.mu.Lock()
	result := ctx.countLaunch(w.Name)
	ctx.mu.Unlock()
	if result != success {
		return result
	}
	a := &access{context: ctx}
	if !ctx.settings.opaque {
		return a.finish(w.Run(Memory{a}))
	}
	w.mix(a)
	return a.finish(success)
}
