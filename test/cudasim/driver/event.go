package driver

import (
	"time"

	"durans/internal/api/cuda/abi"
)

type event struct {
	context *context
	timed   bool
	mark    mark       // of the last record, or zero
	time    *time.Time // of the last record of a timed event; valid once mark is reached
	// capture is that of the last record, if any, and tips is where the stream was in it.
	capture *capture
	tips    []graphEdge
}

func (c *call) EventCreate(out *abi.CUevent, flags uint32) abi.CUresult {
	ctx := c.context()
	require(out != nil && flags < 2*uint32(abi.CU_EVENT_INTERPROCESS), invalidValue)
	timed := flags&uint32(abi.CU_EVENT_DISABLE_TIMING) == 0
	require(!timed || flags&uint32(abi.CU_EVENT_INTERPROCESS) == 0, invalidValue)
	return put(out, abi.CUevent(c.register(&event{context: ctx, timed: timed}, ctx)))
}

func (c *call) EventDestroy(handle abi.CUevent) abi.CUresult {
	ctx := lookup[event](c, handle).context
	c.unregister(uint64(handle), ctx)
	return ctx.sticky
}

func (c *call) EventRecord(handle abi.CUevent, streamHandle abi.CUstream) abi.CUresult {
	s, e := c.capturable(streamHandle), lookup[event](c, handle)
	require(e.context == s.context, invalidHandle)
	e.record(s)
	return success
}

func (e *event) record(s *stream) {
	e.capture = s.capture
	if s.capture != nil {
		e.tips = s.capture.tips[s]
		return
	}
	if !e.timed {
		e.mark = s.enqueue(work{})
		return
	}
	when := new(time.Time)
	e.mark = s.enqueue(work{run: func() abi.CUresult {
		*when = time.Now()
		return success
	}})
	e.time = when
}

func (c *call) EventRecordWithFlags(handle abi.CUevent, streamHandle abi.CUstream, flags uint32) abi.CUresult {
	if flags == uint32(abi.CU_EVENT_RECORD_EXTERNAL) {
		return c.recordExternal(streamHandle, abi.CU_GRAPH_NODE_TYPE_EVENT_RECORD, handle)
	}
	require(flags == 0, invalidValue)
	return c.EventRecord(handle, streamHandle)
}

func (c *call) StreamWaitEvent(streamHandle abi.CUstream, handle abi.CUevent, flags uint32) abi.CUresult {
	s, e := c.capturable(streamHandle), lookup[event](c, handle)
	require(flags <= uint32(abi.CU_EVENT_WAIT_EXTERNAL), invalidValue)
	switch {
	case flags != 0:
		return c.recordExternal(streamHandle, abi.CU_GRAPH_NODE_TYPE_WAIT_EVENT, handle)
	case e.capture != nil:
		return c.waitForCapturedEvent(s, e)
	case s.capture != nil:
		require(e.mark.stream == nil, abi.CUDA_ERROR_STREAM_CAPTURE_ISOLATION)
	default:
		s.enqueue(work{after: []mark{e.mark}})
	}
	return success
}

func (c *call) recordExternal(streamHandle abi.CUstream, kind abi.CUgraphNodeType, handle abi.CUevent) abi.CUresult {
	s := c.capturable(streamHandle)
	require(s.capture != nil, abi.CUDA_ERROR_ILLEGAL_STATE)
	return s.record(c.eventTask(kind, handle))
}

func (c *call) EventQuery(handle abi.CUevent) abi.CUresult {
	e := c.observable(lookup[event](c, handle))
	return e.context.query(e.mark)
}

func (c *call) EventSynchronize(handle abi.CUevent) abi.CUresult {
	c.contextNamed(0)
	e := c.observable(lookup[event](c, handle))
	return e.context.synchronize(e.mark)
}

func (c *call) EventElapsedTime(milliseconds *float32, startHandle, endHandle abi.CUevent) abi.CUresult {
	c.contextNamed(0)
	start, end := lookup[event](c, startHandle), lookup[event](c, endHandle)
	require(start.time != nil && end.time != nil && start.context == end.context, invalidHandle)
	c.observable(start)
	c.observable(end)
	if result := start.context.query(start.mark, end.mark); result != success {
		return result
	}
	return put(milliseconds, float32(end.time.Sub(*start.time).Seconds()*1000))
}

func (c *call) EventElapsedTimeV2(milliseconds *float32, start, end abi.CUevent) abi.CUresult {
	return c.EventElapsedTime(milliseconds, start, end)
}
