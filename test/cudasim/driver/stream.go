package driver

import "durans/internal/api/cuda/abi"

// streamNamed returns a stream, even one whose context has a sticky error. The thread needs a current context for any stream.
func (c *call) streamNamed(handle abi.CUstream) *stream {
	ctx := c.contextNamed(0)
	switch {
	case handle == abi.CU_STREAM_PER_THREAD || handle == 0 && c.perThread:
		if ctx.threadStreams[c.thread.id()] == nil {
			ctx.threadStreams[c.thread.id()] = ctx.newStream(0, 0)
		}
		return ctx.threadStreams[c.thread.id()]
	case handle == abi.CU_STREAM_LEGACY || handle == 0:
		return ctx.legacy
	}
	return lookup[stream](c, handle)
}

// stream returns a stream that can take work which no capture can record.
func (c *call) stream(handle abi.CUstream) *stream { return c.notCapturing(c.usableStream(handle)) }

func (c *call) usableStream(handle abi.CUstream) *stream {
	s := c.streamNamed(handle)
	s.context.usable()
	return s
}

func (c *call) StreamCreate(out *abi.CUstream, flags uint32) abi.CUresult {
	return c.StreamCreateWithPriority(out, flags, 0)
}

func (c *call) StreamCreateWithPriority(out *abi.CUstream, flags uint32, priority int32) abi.CUresult {
	ctx := c.context()
	require(out != nil && flags <= uint32(abi.CU_STREAM_NON_BLOCKING), invalidValue)
	s := ctx.newStream(flags, min(max(priority, greatestPriority), leastPriority))
	return put(out, abi.CUstream(c.register(s, ctx)))
}

// StreamDestroy returns at once, and the stream's work still runs.
func (c *call) StreamDestroy(handle abi.CUstream) abi.CUresult {
	s := lookup[stream](c, handle)
	ctx := s.context
	if p := s.capture; p != nil && p.origin == s {
		c.closeCapture(p, false)
	} else if p != nil {
		delete(p.tips, s)
	}
	c.unregister(uint64(handle), ctx)
	return ctx.sticky
}

func (c *call) StreamGetFlags(handle abi.CUstream, flags *uint32) abi.CUresult {
	return put(flags, c.usableStream(handle).flags)
}

func (c *call) StreamGetPriority(handle abi.CUstream, priority *int32) abi.CUresult {
	return put(priority, c.usableStream(handle).priority)
}

func (c *call) StreamGetId(handle abi.CUstream, id *uint64) abi.CUresult {
	return put(id, c.usableStream(handle).id)
}

func (c *call) StreamGetDevice(handle abi.CUstream, ordinal *abi.CUdevice) abi.CUresult {
	return put(ordinal, c.usableStream(handle).context.device.ordinal)
}

func (c *call) StreamGetCtx(handle abi.CUstream, out *abi.CUcontext) abi.CUresult {
	return put(out, c.usableStream(handle).context.handle)
}

func (c *call) StreamGetCtxV2(handle abi.CUstream, out *abi.CUcontext, green *abi.CUgreenCtx) abi.CUresult {
	putOptional(out, c.usableStream(handle).context.handle)
	putOptional(green, 0)
	return success
}

// drained returns the marks that make a stream idle. The legacy stream is idle only when the blocking streams are.
func (s *stream) drained() []mark {
	if s == s.context.legacy {
		return append(s.implicitOrder(), s.end())
	}
	return []mark{s.end()}
}

func (c *call) StreamQuery(handle abi.CUstream) abi.CUresult {
	s := c.notCapturing(c.streamNamed(handle))
	c.potentiallyUnsafe()
	return s.context.query(s.drained()...)
}

func (c *call) StreamSynchronize(handle abi.CUstream) abi.CUresult {
	s := c.notCapturing(c.streamNamed(handle))
	c.potentiallyUnsafe()
	return s.context.synchronize(s.drained()...)
}

// beforeCallback prints what kernels have printed, and returns the context's sticky error.
func (ctx *context) beforeCallback() abi.CUresult {
	ctx.mu.Lock()
	defer ctx.mu.Unlock()
	ctx.flushOutput()
	return ctx.sticky
}

// LaunchHostFunc queues a function that does not run if the context fails first.
func (c *call) LaunchHostFunc(handle abi.CUstream, function abi.CUhostFn, data abi.Pointer) abi.CUresult {
	s, t := c.capturable(handle), hostTask(&abi.CUDA_HOST_NODE_PARAMS{Fn: function, UserData: data})
	if s.capture != nil {
		return s.record(t)
	}
	s.callHost(t.host)
	return success
}

func (s *stream) callHost(host abi.CUDA_HOST_NODE_PARAMS) {
	s.enqueue(work{run: func() abi.CUresult {
		s.context.beforeCallback()
		callProgram(uintptr(host.Fn), uintptr(host.UserData), 0, 0)
		return success
	}})
}

// StreamAddCallback queues a function that runs in any case, and is told the context's error.
func (c *call) StreamAddCallback(handle abi.CUstream, function abi.CUstreamCallback, data abi.Pointer, flags uint32) abi.CUresult {
	s := c.stream(handle)
	require(function != 0 && flags == 0, invalidValue)
	s.enqueue(work{always: true, run: func() abi.CUresult {
		callProgram(uintptr(function), uintptr(handle), uintptr(s.context.beforeCallback()), uintptr(data))
		return success
	}})
	return success
}
