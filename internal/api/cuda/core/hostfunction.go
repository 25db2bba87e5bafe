package core

import (
	"runtime"

	"durans/internal/api/cuda/abi"
	"durans/internal/base/fifo"
	"durans/internal/client/engine"
)

// hostFunction is one of the program's functions that a stream runs. It runs when the work before it has been delivered, so never twice.
type hostFunction struct {
	address, data uintptr
	// isCallback says that the function is from cuStreamAddCallback. It is then given its stream and a status, and runs after an error too.
	isCallback bool
	stream     abi.CUstream
}

// hostFunctions runs host functions one at a time, on a thread of its own and without the lock.
type hostFunctions struct {
	due  fifo.Queue[dueStep]
	wake chan struct{}
}

// dueStep is a stream whose first step has waited for a queue, and how the queue's work ended.
type dueStep struct {
	stream *stream
	state  engine.State
}

func (h *hostFunctions) add(d *driver, s dueStep) {
	h.due.Push(s)
	if h.wake == nil {
		h.wake = make(chan struct{}, 1)
		go h.run(d)
	}
	select {
	case h.wake <- struct{}{}:
	default:
	}
}

func (h *hostFunctions) run(d *driver) {
	runtime.LockOSThread()
	for range h.wake {
		d.client.EnterInBackground()
		for h.due.Len() > 0 {
			due := h.due.Pop()
			s := due.stream.deferred.At(0)
			status := success
			if due.state != engine.Done {
				status = s.awaited.lossStatus()
			}
			d.client.Leave()
			s.function.run(d, status)
			d.client.EnterInBackground()
			due.stream.endStep()
			d.advanceStreams()
		}
		d.client.Leave()
	}
}

func (f hostFunction) run(d *driver, status abi.CUresult) {
	if f.address == 0 {
		return
	}
	d.printed.flush(d.front)
	switch {
	case f.isCallback:
		d.front.runHostFunction(f.address, [3]uintptr{uintptr(f.stream), uintptr(status), f.data})
	case status == success:
		d.front.runHostFunction(f.address, [3]uintptr{f.data})
	}
}

func (c *call) addHostFunction(handle abi.CUstream, f hostFunction) abi.CUresult {
	st, result := c.workStream(handle)
	if result != success {
		return result
	}
	switch {
	case f.address == 0:
		return invalidValue
	case st.capture != nil && f.isCallback:
		return st.capture.invalidate(unsupportedInCapture)
	case st.capture != nil:
		return c.captureNode(st, work{kind: abi.CU_GRAPH_NODE_TYPE_HOST, host: f}, success)
	}
	st.push(&step{awaited: st.session, function: f})
	return success
}

// LaunchHostFunc is cuLaunchHostFunc.
func (c *call) LaunchHostFunc(handle abi.CUstream, function abi.CUhostFn, data abi.Pointer) abi.CUresult {
	return c.addHostFunction(handle, hostFunction{address: uintptr(function), data: uintptr(data)})
}

// StreamAddCallback is cuStreamAddCallback.
func (c *call) StreamAddCallback(handle abi.CUstream, function abi.CUstreamCallback, data abi.Pointer, flags uint32) abi.CUresult {
	if flags != 0 {
		return invalidValue
	}
	return c.addHostFunction(handle, hostFunction{address: uintptr(function), data: uintptr(data), isCallback: true, stream: handle})
}
