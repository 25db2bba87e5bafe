package driver

import (
	"os"

	"durans/internal/api/cuda/abi"
)

// LibrarySettings is what the environment says of the libraries. ../README.md describes each variable.
type LibrarySettings struct {
	// Patch is added to each library's version.
	Patch int
	// MovingHeuristics says that another process may rank algorithms in another order.
	MovingHeuristics bool
	// CuDNNVersion is cuDNN's version without the patch.
	CuDNNVersion int
	// CuDNNAtomics is where cuDNN's heuristics put the engines that do not repeat: "last", "first" or "only".
	CuDNNAtomics string
	// InOrder says that atomics happen in a fixed order, and so repeat.
	InOrder bool
	// Seed differs from process to process, unless the environment fixes it.
	Seed  uint64
	trace string
}

// Settings returns the libraries' settings.
func (c Caller) Settings() LibrarySettings {
	s := c.call.settings.libraries
	s.Seed, s.InOrder = c.call.settings.seed, c.call.settings.inOrder
	return s
}

// Traces reports whether Trace does anything.
func (c Caller) Traces() bool { return c.call.settings.libraries.trace != "" }

// Trace appends a line to the file that CUDA_SIM_TRACE names. Each line is one write, so processes can share the file.
func (c Caller) Trace(line string) {
	if !c.Traces() {
		return
	}
	file, err := os.OpenFile(c.call.settings.libraries.trace, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err == nil {
		defer func() { _ = file.Close() }()
		_, err = file.WriteString(line + "\n")
	}
	if err != nil {
		c.ComplainOnce("cannot write the trace: " + err.Error())
	}
}

// ComplainOnce prints a line that a real library would not, unless it has been printed.
func (c Caller) ComplainOnce(text string) {
	c.call.mu.Lock()
	defer c.call.mu.Unlock()
	c.call.complainOnce(text)
}

// UseContext returns the thread's context. As NVIDIA's libraries do, it gives a thread that has none the first device's primary one.
func (c Caller) UseContext() (handle abi.CUcontext, result abi.CUresult) {
	result = c.call.locked(func() abi.CUresult {
		if c.call.thread.current() == 0 {
			c.call.DevicePrimaryCtxRetain(&handle, 0)
			c.call.thread.push(handle)
		}
		handle = c.call.context().handle
		return success
	})
	return handle, result
}

// SynchronizeContext waits for all work of the thread's context.
func (c Caller) SynchronizeContext() abi.CUresult {
	return c.call.locked(func() abi.CUresult {
		ctx := c.call.context()
		ctx.synchronize(ctx.unfinished()...)
		return ctx.sticky
	})
}

// Copy makes a copy on a stream or, with none, as a call that blocks.
func (c Caller) Copy(shape *abi.CUDA_MEMCPY2D, stream *abi.CUstream) abi.CUresult {
	return c.call.locked(func() abi.CUresult {
		if stream == nil {
			return c.call.Memcpy2DUnaligned(shape)
		}
		return c.call.Memcpy2DAsync(shape, *stream)
	})
}
