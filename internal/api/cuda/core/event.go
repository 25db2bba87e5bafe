package core

import (
	"durans/internal/api/cuda/abi"
	"durans/internal/client/engine"
	"durans/internal/protocol/command"
)

type event struct {
	context *context
	handle  uintptr
	timed   bool
	// mark follows the newest record, and is nil before the first. step is that record, if it was deferred.
	mark *engine.Event
	step *step
	// captured is zero unless the newest record was made in a capture.
	captured capturePoint
}

func (e *event) destroy() {
	delete(e.context.owned, e)
	e.context.handles.remove(e.handle)
}

// event finds an event, with an error unless its context can take more work.
func (c *call) event(handle abi.CUevent) (*event, abi.CUresult) {
	e := lookup[event](c.driver, handle)
	if e == nil {
		return nil, invalidHandle
	}
	return e, c.status(e.context.session)
}

// EventCreate is cuEventCreate.
func (c *call) EventCreate(handle *abi.CUevent, flags uint32) abi.CUresult {
	x, result := c.context()
	if result != success {
		return result
	}
	given := abi.CUevent_flags(flags)
	timed := given&abi.CU_EVENT_DISABLE_TIMING == 0
	// An event may be made for sharing between processes. The call that would share it is refused.
	const known = abi.CU_EVENT_BLOCKING_SYNC | abi.CU_EVENT_DISABLE_TIMING | abi.CU_EVENT_INTERPROCESS
	if handle == nil || given&^known != 0 || given&abi.CU_EVENT_INTERPROCESS != 0 && timed {
		return invalidValue
	}
	e := &event{context: x, timed: timed}
	e.handle = c.handles.add(e)
	x.owned[e] = true
	return answerHandle(handle, e.handle)
}

// EventDestroy is cuEventDestroy.
func (c *call) EventDestroy(handle abi.CUevent) abi.CUresult {
	e, result := c.event(handle)
	if e != nil {
		e.destroy()
	}
	return result
}

// EventRecord is cuEventRecord.
func (c *call) EventRecord(handle abi.CUevent, stream abi.CUstream) abi.CUresult {
	return c.EventRecordWithFlags(handle, stream, 0)
}

// EventRecordWithFlags is cuEventRecordWithFlags. Its one flag is for use during a capture.
func (c *call) EventRecordWithFlags(handle abi.CUevent, stream abi.CUstream, flags uint32) abi.CUresult {
	st, result := c.workStream(stream)
	if result != success {
		return result
	}
	e := lookup[event](c.driver, handle)
	switch {
	case e == nil || e.context != st.context:
		return invalidHandle
	case flags > uint32(abi.CU_EVENT_RECORD_EXTERNAL):
		return invalidValue
	case flags != 0 && st.capture == nil:
		return abi.CUDA_ERROR_ILLEGAL_STATE
	case flags != 0:
		return c.captureNode(st, work{kind: abi.CU_GRAPH_NODE_TYPE_EVENT_RECORD, event: e}, success)
	case st.capture != nil:
		e.captured = st.capturePoint
	default:
		e.record(st)
	}
	return success
}

func (e *event) record(st *stream) {
	o := st.newOp(command.Mark)
	if e.timed {
		o.Flags = command.Profile
	}
	o.Event = new(engine.Event)
	e.mark = o.Event
	e.step, e.captured = nil, capturePoint{}
	if !st.mustDefer() {
		st.submit(o)
		return
	}
	e.step = &step{op: o}
	st.push(e.step)
}

// poll returns success if the event's newest record has been delivered, or if it has none.
func (c *call) poll(e *event) abi.CUresult {
	if result := c.checkHostUse(e); result != success {
		return result
	}
	if e.mark != nil && c.client.Seen(e.mark) < engine.Done {
		c.client.Watch(e.mark)
		c.client.Advance()
	}
	if result := c.status(e.context.session); result != success || e.mark == nil || c.client.Seen(e.mark) == engine.Done {
		return result
	}
	return abi.CUDA_ERROR_NOT_READY
}

// EventQuery is cuEventQuery.
func (c *call) EventQuery(handle abi.CUevent) abi.CUresult {
	e, result := c.event(handle)
	if result != success {
		return result
	}
	return c.poll(e)
}

// EventSynchronize is cuEventSynchronize.
func (c *call) EventSynchronize(handle abi.CUevent) abi.CUresult {
	e, result := c.event(handle)
	if result == success {
		result = c.checkHostUse(e)
	}
	if result != success || e.mark == nil {
		return result
	}
	c.client.Wait(e.mark)
	c.synchronized = true
	return c.status(e.context.session)
}

// EventElapsedTimeV2 is cuEventElapsedTime.
func (c *call) EventElapsedTimeV2(milliseconds *float32, first, second abi.CUevent) abi.CUresult {
	start, end := lookup[event](c.driver, first), lookup[event](c.driver, second)
	if milliseconds == nil {
		return invalidValue
	}
	for _, e := range []*event{start, end} {
		if e == nil || e.mark == nil || !e.timed || e.context != start.context {
			return invalidHandle
		}
	}
	for _, e := range []*event{start, end} {
		if result := c.poll(e); result != success {
			return result
		}
	}
	const ended = 3 // the index in command.Times
	return answer(milliseconds, float32(float64(int64(end.mark.Times[ended]-start.mark.Times[ended]))/1e6))
}

// EventElapsedTime is the same call before CUDA 12.8.
func (c *call) EventElapsedTime(milliseconds *float32, first, second abi.CUevent) abi.CUresult {
	return c.EventElapsedTimeV2(milliseconds, first, second)
}

// StreamWaitEvent is cuStreamWaitEvent.
func (c *call) StreamWaitEvent(stream abi.CUstream, handle abi.CUevent, flags uint32) abi.CUresult {
	st, result := c.workStream(stream)
	if result != success {
		return result
	}
	e, result := c.event(handle)
	switch {
	case result != success:
		return result
	case flags > uint32(abi.CU_EVENT_WAIT_EXTERNAL):
		return invalidValue
	case flags != 0 || st.capture != nil || e.captured.capture != nil:
		return c.waitInCapture(st, e, flags != 0)
	}
	st.waitFor(e)
	return success
}

// waitFor makes a stream's later work follow an event's newest record. A record that is in the stream's own queue already needs no wait.
func (st *stream) waitFor(e *event) {
	if e.mark == nil || e.mark.Ended() {
		return
	}
	var wait step
	if e.step != nil && !e.step.done.Ended() {
		wait.after = []*step{e.step}
	}
	switch {
	case e.context.session != st.session:
		wait.awaited = e.context.session
	case wait.after != nil || st.mustDefer():
		wait.op = st.newOp(command.Mark) // so that the stream is not idle before the record is delivered
	default:
		st.followQueue()
		return
	}
	st.push(&wait)
}
