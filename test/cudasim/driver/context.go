package driver

import (
	"maps"
	"slices"
	"sync/atomic"

	"durans/internal/api/cuda/abi"
)

// context is one life of a context. A primary context that is retained again after its end is a new context with the old handle.
type context struct {
	*driver
	handle   abi.CUcontext
	id       uint64
	device   *device
	flags    uint32
	attaches int // of a context that is not primary

	destroyed bool
	sticky    abi.CUresult
	cancel    atomic.Bool // set with sticky, to stop a running kernel

	handles       map[uint64]bool // of the objects that end with the context
	legacy        *stream
	threadStreams map[uint64]*stream
	busy          []*stream // the streams that have unfinished work

	cacheConfig abi.CUfunc_cache
	limits      map[abi.CUlimit]uint64
	heapUsed    uint64 // by malloc in kernels
	heapIsFixed bool   // a kernel has called malloc

	history   *region // nil until opaque mode needs it
	lastMixed mark    // the newest launch or library call

	output          deviceOutput
	retiredTextures []*texture
}

func (c *call) newContext(dev *device, flags uint32, handle abi.CUcontext) *context {
	ctx := &context{
		driver: c.driver, handle: handle, id: c.newID(), device: dev, flags: flags, attaches: 1,
		handles: map[uint64]bool{}, threadStreams: map[uint64]*stream{},
		limits: map[abi.CUlimit]uint64{
			abi.CU_LIMIT_STACK_SIZE: 1024, abi.CU_LIMIT_PRINTF_FIFO_SIZE: 1 << 20, abi.CU_LIMIT_MALLOC_HEAP_SIZE: 8 << 20,
			abi.CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH: 2, abi.CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT: 2048,
			abi.CU_LIMIT_MAX_L2_FETCH_GRANULARITY: 64, abi.CU_LIMIT_PERSISTING_L2_CACHE_SIZE: 0,
		},
	}
	ctx.legacy = ctx.newStream(0, 0)
	c.contexts[handle] = ctx
	publishContext(handle, dev.ordinal)
	return ctx
}

// freeContextHandle goes round the front's slots, so that a destroyed context's handle stays invalid for as long as possible.
func (c *call) freeContextHandle() abi.CUcontext {
	for range contextSlots {
		c.nextSlot = (c.nextSlot + 1) % contextSlots
		handle := slotHandle(c.nextSlot)
		if old := c.contexts[handle]; old == nil || old.destroyed && !old.isPrimary() {
			return handle
		}
	}
	panic(failure(outOfMemory))
}

func (ctx *context) isPrimary() bool { return ctx.device.primary == ctx }

// contextNamed returns a context that exists, even one with a sticky error. The null handle means the current context.
func (c *call) contextNamed(handle abi.CUcontext) *context {
	if handle == 0 {
		handle = c.thread.current()
	}
	ctx := c.contexts[handle]
	require(ctx != nil, invalidContext)
	require(!ctx.destroyed, abi.CUDA_ERROR_CONTEXT_IS_DESTROYED)
	return ctx
}

// context returns the current context, and fails the call unless that context can work.
func (c *call) context() *context { return c.contextNamed(0).usable() }

func (ctx *context) usable() *context {
	require(ctx.sticky == success, ctx.sticky)
	return ctx
}

// setSticky makes the context return an error from now on, and skip its queued work. The first error stays.
func (ctx *context) setSticky(result abi.CUresult) {
	if ctx.sticky == success {
		ctx.sticky = result
		ctx.cancel.Store(true)
	}
}

// destroy finishes the context's work, and frees all that the context owns.
func (ctx *context) destroy() {
	ctx.synchronize(ctx.unfinished()...)
	for _, p := range slices.Clone(ctx.captures) {
		if ctx.isIn(p) {
			ctx.closeCapture(p, false)
		}
	}
	ctx.destroyed = true
	ctx.setSticky(abi.CUDA_ERROR_CONTEXT_IS_DESTROYED)
	withdrawContext(ctx.handle)
	for _, handle := range slices.Sorted(maps.Keys(ctx.handles)) {
		if m, ok := ctx.objects[handle].(*module); ok {
			m.unload()
		}
		delete(ctx.objects, handle)
	}
	for _, r := range slices.Clone(ctx.space.regions) {
		if r.context == ctx {
			ctx.removeRegion(r)
		}
	}
}

func checkContextFlags(flags uint32) {
	schedule := flags & uint32(abi.CU_CTX_SCHED_MASK)
	require(flags <= uint32(abi.CU_CTX_FLAGS_MASK) && schedule&(schedule-1) == 0, invalidValue)
}

func (dev *device) primaryIsActive() bool { return dev.primary != nil && !dev.primary.destroyed }

func (c *call) DevicePrimaryCtxRetain(out *abi.CUcontext, ordinal abi.CUdevice) abi.CUresult {
	dev := c.device(ordinal)
	require(out != nil, invalidValue)
	if dev.primary == nil {
		dev.primary = c.newContext(dev, dev.primaryFlags, c.freeContextHandle())
	} else if dev.primary.destroyed {
		dev.primary = c.newContext(dev, dev.primaryFlags, dev.primary.handle)
	}
	dev.primaryRetains++
	return put(out, dev.primary.handle)
}

func (c *call) DevicePrimaryCtxReleaseV2(ordinal abi.CUdevice) abi.CUresult {
	dev := c.device(ordinal)
	require(dev.primaryRetains > 0, invalidContext)
	dev.primaryRetains--
	if dev.primaryRetains > 0 {
		return success
	}
	return c.DevicePrimaryCtxResetV2(ordinal)
}

// DevicePrimaryCtxResetV2 leaves the context's retains, and the context inactive until it is retained once more.
func (c *call) DevicePrimaryCtxResetV2(ordinal abi.CUdevice) abi.CUresult {
	dev := c.device(ordinal)
	if dev.primaryIsActive() {
		dev.primary.destroy()
	}
	dev.primaryFlags = 0
	return success
}

func (c *call) DevicePrimaryCtxSetFlagsV2(ordinal abi.CUdevice, flags uint32) abi.CUresult {
	dev := c.device(ordinal)
	checkContextFlags(flags)
	dev.primaryFlags = flags
	if dev.primaryIsActive() {
		dev.primary.flags = flags
	}
	return success
}

func (c *call) DevicePrimaryCtxRelease(ordinal abi.CUdevice) abi.CUresult {
	return c.DevicePrimaryCtxReleaseV2(ordinal)
}

func (c *call) DevicePrimaryCtxReset(ordinal abi.CUdevice) abi.CUresult {
	return c.DevicePrimaryCtxResetV2(ordinal)
}

func (c *call) DevicePrimaryCtxSetFlags(ordinal abi.CUdevice, flags uint32) abi.CUresult {
	require(!c.device(ordinal).primaryIsActive(), abi.CUDA_ERROR_PRIMARY_CONTEXT_ACTIVE)
	return c.DevicePrimaryCtxSetFlagsV2(ordinal, flags)
}

func (c *call) DevicePrimaryCtxGetState(ordinal abi.CUdevice, flags *uint32, active *int32) abi.CUresult {
	dev := c.device(ordinal)
	*present(flags), *present(active) = dev.primaryFlags, boolToInt(dev.primaryIsActive())
	return success
}

func (c *call) CtxCreateV2(out *abi.CUcontext, flags uint32, ordinal abi.CUdevice) abi.CUresult {
	dev := c.device(ordinal)
	require(out != nil, invalidValue)
	checkContextFlags(flags)
	require(c.thread.hasRoom(), outOfMemory)
	*out = c.newContext(dev, flags, c.freeContextHandle()).handle
	c.thread.push(*out)
	return success
}

func (c *call) CtxCreateV3(out *abi.CUcontext, _ *abi.CUexecAffinityParam, affinities int32, flags uint32, ordinal abi.CUdevice) abi.CUresult {
	require(affinities == 0, abi.CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY)
	return c.CtxCreateV2(out, flags, ordinal)
}

func (c *call) CtxCreateV4(out *abi.CUcontext, params *abi.CUctxCreateParams, flags uint32, ordinal abi.CUdevice) abi.CUresult {
	if params == nil {
		return c.CtxCreateV2(out, flags, ordinal)
	}
	require(params.CigParams == nil, notSupported)
	return c.CtxCreateV3(out, params.ExecAffinityParams, params.NumExecAffinityParams, flags, ordinal)
}

func (c *call) CtxDestroy(handle abi.CUcontext) abi.CUresult {
	require(handle != 0, invalidValue)
	ctx := c.contextNamed(handle)
	require(!ctx.isPrimary(), invalidContext)
	ctx.destroy()
	if c.thread.current() == handle {
		c.thread.pop()
	}
	return success
}

func (c *call) CtxAttach(out *abi.CUcontext, flags uint32) abi.CUresult {
	ctx := c.contextNamed(0)
	require(out != nil && flags == 0, invalidValue)
	ctx.attaches++
	return put(out, ctx.handle)
}

func (c *call) CtxDetach(handle abi.CUcontext) abi.CUresult {
	ctx := c.contextNamed(0)
	require(ctx.handle == handle, invalidContext)
	if ctx.attaches == 1 {
		return c.CtxDestroy(handle)
	}
	ctx.attaches--
	return success
}

func (c *call) CtxSynchronize() abi.CUresult { return c.CtxSynchronizeV2(0) }

func (c *call) CtxSynchronizeV2(handle abi.CUcontext) abi.CUresult {
	ctx := c.contextNamed(handle)
	c.spoilCaptures(abi.CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, ctx.isIn)
	return ctx.synchronize(ctx.unfinished()...)
}
