package core

import (
	"maps"
	"slices"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
)

// context is one of the program's contexts. It decides what is freed together, and which streams wait for which.
type context struct {
	*session
	handle uintptr
	users  int // counts cuCtxCreate and cuCtxAttach against cuCtxDetach

	legacy    stream
	perThread map[uint64]*stream
	// lastBlocking is the newest op of the legacy stream, or of a stream that it waits for.
	lastBlocking uint64

	owned map[resource]bool
}

// resource is something that ends with its context.
type resource interface {
	// destroy frees the resource, which no unfinished work may use.
	destroy()
}

// context returns the thread's current context, with an error unless the context can take more work.
func (c *call) context() (*context, abi.CUresult) {
	x, result := c.findContext(abi.CUcontext(c.current))
	if result != success {
		return nil, result
	}
	return x, c.status(x.session)
}

func (c *call) findContext(handle abi.CUcontext) (*context, abi.CUresult) {
	if x := lookup[context](c.driver, handle); x != nil {
		return x, success
	}
	if handle != 0 && uintptr(handle) == c.current {
		return nil, abi.CUDA_ERROR_CONTEXT_IS_DESTROYED
	}
	return nil, abi.CUDA_ERROR_INVALID_CONTEXT
}

func (s *session) addContext(handle uintptr, flags uint32) *context {
	x := &context{session: s, handle: handle, users: 1, perThread: map[uint64]*stream{}, owned: map[resource]bool{}}
	x.legacy = stream{session: s, context: x, blocking: true}
	s.contexts = append(s.contexts, x)
	s.handles.bind(handle, x, record{kind: contextRecord, device: s.device.ordinal, flags: flags})
	return x
}

func (c *call) newContext(d *device, flags uint32) (*context, abi.CUresult) {
	s, result := c.openSession(d)
	if result != success {
		return nil, result
	}
	handle := c.handles.reserve()
	if handle == 0 {
		return nil, abi.CUDA_ERROR_OUT_OF_MEMORY
	}
	return s.addContext(handle, flags), success
}

// destroyContext waits for a context's work, and frees all that the context has. It succeeds even if the work is lost.
func (c *call) destroyContext(x *context) {
	for _, p := range slices.Clone(c.captures) {
		if p.uses(x) {
			c.dropCapture(p)
		}
	}
	c.handles.endContext(x.handle)
	c.batch.revokePermits()
	c.finishContext(x)
	for r := range x.owned {
		r.destroy()
	}
	x.contexts = slices.DeleteFunc(x.contexts, func(other *context) bool { return other == x })
	if x.isUnused() {
		x.close()
	} else {
		x.trimSlabs(0)
	}
}

// DevicePrimaryCtxRetain is cuDevicePrimaryCtxRetain.
func (c *call) DevicePrimaryCtxRetain(handle *abi.CUcontext, ordinal abi.CUdevice) abi.CUresult {
	d, result := c.device(ordinal)
	if result != success {
		return result
	}
	if handle == nil {
		return invalidValue
	}
	if lookup[context](c.driver, d.primary) == nil {
		s, result := c.openSession(d)
		if result != success {
			return result
		}
		if lookup[context](c.driver, d.primary) == nil { // another thread may have been waiting for the session too
			s.addContext(d.primary, c.handles.record(d.primary).flags)
		}
	}
	d.retains++
	return answer(handle, abi.CUcontext(d.primary))
}

// DevicePrimaryCtxReleaseV2 is cuDevicePrimaryCtxRelease.
func (c *call) DevicePrimaryCtxReleaseV2(ordinal abi.CUdevice) abi.CUresult {
	d, result := c.device(ordinal)
	if result != success {
		return result
	}
	if d.retains == 0 {
		return abi.CUDA_ERROR_INVALID_CONTEXT
	}
	d.retains--
	if d.retains > 0 {
		return success
	}
	return c.DevicePrimaryCtxResetV2(ordinal)
}

// DevicePrimaryCtxRelease is the same call before CUDA 11.
func (c *call) DevicePrimaryCtxRelease(ordinal abi.CUdevice) abi.CUresult {
	return c.DevicePrimaryCtxReleaseV2(ordinal)
}

// DevicePrimaryCtxResetV2 is cuDevicePrimaryCtxReset.
func (c *call) DevicePrimaryCtxResetV2(ordinal abi.CUdevice) abi.CUresult {
	d, result := c.device(ordinal)
	if result != success {
		return result
	}
	if x := lookup[context](c.driver, d.primary); x != nil {
		c.destroyContext(x)
	}
	return success
}

// DevicePrimaryCtxReset is the same call before CUDA 11.
func (c *call) DevicePrimaryCtxReset(ordinal abi.CUdevice) abi.CUresult {
	return c.DevicePrimaryCtxResetV2(ordinal)
}

// CtxCreateV2 is cuCtxCreate.
func (c *call) CtxCreateV2(handle *abi.CUcontext, flags uint32, ordinal abi.CUdevice) abi.CUresult {
	d, result := c.device(ordinal)
	if result != success {
		return result
	}
	if handle == nil || flags&^uint32(abi.CU_CTX_FLAGS_MASK) != 0 {
		return invalidValue
	}
	x, result := c.newContext(d, flags)
	if result != success {
		return result
	}
	c.push = x.handle
	return answer(handle, abi.CUcontext(x.handle))
}

// CtxCreateV3 is cuCtxCreate with a share of the device.
func (c *call) CtxCreateV3(handle *abi.CUcontext, affinities *abi.CUexecAffinityParam, count int32, flags uint32, ordinal abi.CUdevice) abi.CUresult {
	if affinities != nil && count > 0 {
		return c.refuse("cuCtxCreate", "partitions of a device", "use an ordinary context")
	}
	return c.CtxCreateV2(handle, flags, ordinal)
}

// CtxCreateV4 is cuCtxCreate with further parameters.
func (c *call) CtxCreateV4(handle *abi.CUcontext, params *abi.CUctxCreateParams, flags uint32, ordinal abi.CUdevice) abi.CUresult {
	switch {
	case params == nil:
		return c.CtxCreateV2(handle, flags, ordinal)
	case params.CigParams != nil:
		return c.refuse("cuCtxCreate", "sharing with graphics and video interfaces", "use an ordinary context")
	}
	return c.CtxCreateV3(handle, params.ExecAffinityParams, params.NumExecAffinityParams, flags, ordinal)
}

// CtxDestroy is cuCtxDestroy.
func (c *call) CtxDestroy(handle abi.CUcontext) abi.CUresult {
	if handle == 0 {
		return invalidValue
	}
	x, result := c.findContext(handle)
	if result != success {
		return result
	}
	if x.handle == x.device.primary {
		return abi.CUDA_ERROR_INVALID_CONTEXT
	}
	c.destroyContext(x)
	c.pop = x.handle == c.current
	return success
}

// CtxAttach is cuCtxAttach.
func (c *call) CtxAttach(handle *abi.CUcontext, flags uint32) abi.CUresult {
	x, result := c.context()
	if result != success {
		return result
	}
	if handle == nil || flags != 0 {
		return invalidValue
	}
	x.users++
	return answer(handle, abi.CUcontext(x.handle))
}

// CtxDetach is cuCtxDetach.
func (c *call) CtxDetach(handle abi.CUcontext) abi.CUresult {
	x, result := c.findContext(handle)
	if result != success {
		return result
	}
	if x.users == 1 {
		return c.CtxDestroy(handle)
	}
	x.users--
	return success
}

// CtxSynchronize is cuCtxSynchronize.
func (c *call) CtxSynchronize() abi.CUresult { return c.CtxSynchronizeV2(0) }

// CtxSynchronizeV2 is cuCtxSynchronize for any context.
func (c *call) CtxSynchronizeV2(handle abi.CUcontext) abi.CUresult {
	if handle == 0 {
		handle = abi.CUcontext(c.current)
	}
	x, result := c.findContext(handle)
	if result != success {
		return result
	}
	if result := c.invalidateAny(unsupportedInCapture, func(p *capture) bool { return p.uses(x) }); result != success {
		return result
	}
	return c.finishContext(x)
}

// CtxGetLimit is cuCtxGetLimit.
func (c *call) CtxGetLimit(value *uint64, limit abi.CUlimit) abi.CUresult {
	x, result := c.context()
	if result != success {
		return result
	}
	numbers, result := c.askNumbers(x.session, op.Question{Limit: &op.LimitQuestion{Device: x.queue.ID(), Limit: int32(limit)}})
	if result != success {
		return result
	}
	return answer(value, numbers[0])
}

// CtxSetLimit is cuCtxSetLimit. A limit holds for all the contexts of a device.
func (c *call) CtxSetLimit(limit abi.CUlimit, value uint64) abi.CUresult {
	x, result := c.context()
	if result != success {
		return result
	}
	if result := c.finishContext(x); result != success {
		return result
	}
	limits := map[int32]uint64{}
	maps.Copy(limits, x.limits)
	limits[int32(limit)] = value
	_, result = c.change(x.session, x.queue.ID(), op.Spec{Device: &op.Device{ID: x.device.place.Device, Limits: limits}})
	if result == success {
		x.limits = limits
	}
	return result
}

// finishAndDestroy frees one of a context's resources once the device has finished all that may use it.
func (c *call) finishAndDestroy(x *context, r resource) abi.CUresult {
	result := c.finishSession(x.session)
	if x.owned[r] { // another thread may have destroyed it meanwhile
		r.destroy()
	}
	return result
}
