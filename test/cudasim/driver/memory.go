package driver

import (
	"math/bits"
	"slices"

	"durans/internal/api/cuda/abi"
)

func (c *call) MemGetInfo(free, total *uint64) abi.CUresult {
	putOptional(free, c.settings.memory-c.context().device.used)
	putOptional(total, c.settings.memory)
	return success
}

func (c *call) MemAlloc(out *abi.CUdeviceptr, size uint64) abi.CUresult {
	c.potentiallyUnsafe()
	ctx := c.context()
	require(out != nil && size > 0, invalidValue)
	r := ctx.allocate(allocated, size)
	require(r != nil, outOfMemory)
	return put(out, abi.CUdeviceptr(r.base))
}

func (c *call) MemAllocPitch(out *abi.CUdeviceptr, pitch *uint64, width, height uint64, elementSize uint32) abi.CUresult {
	c.context()
	require(width <= maxPitch && (elementSize == 4 || elementSize == 8 || elementSize == 16), invalidValue)
	*present(pitch) = roundUp(width, textureAlignment)
	overflow, size := bits.Mul64(*pitch, height)
	require(overflow == 0, outOfMemory)
	return c.MemAlloc(out, size)
}

// regionStartingAt fails the call with an error unless a region of one of the kinds starts at the address.
func (c *call) regionStartingAt(address uint64, otherwise abi.CUresult, kinds ...regionKind) *region {
	r := c.space.at(address)
	require(r != nil && r.base == address && !r.freeQueued && slices.Contains(kinds, r.kind), otherwise)
	return r
}

// freeWhenIdle waits for all work of the region's context, and then frees the region.
func (c *call) freeWhenIdle(r *region) abi.CUresult {
	c.wait(r.context.unfinished()...)
	c.removeRegion(r)
	return r.context.sticky
}

// MemFree waits for the context's work, unless the memory is from a pool.
func (c *call) MemFree(address abi.CUdeviceptr) abi.CUresult {
	c.potentiallyUnsafe()
	c.context()
	if address == 0 {
		return success
	}
	r := c.regionStartingAt(uint64(address), invalidValue, allocated, pooled)
	if r.ofGraph != nil {
		require(r.ofGraph.allocated, invalidValue)
		r.ofGraph.allocated, r.notYet = false, true
		return success
	}
	if r.kind == allocated {
		return c.freeWhenIdle(r)
	}
	c.removeRegion(r)
	return success
}

func (c *call) MemGetAddressRange(base *abi.CUdeviceptr, size *uint64, address abi.CUdeviceptr) abi.CUresult {
	c.context()
	r := c.space.known(uint64(address))
	require(r != nil, abi.CUDA_ERROR_NOT_FOUND)
	putOptional(base, abi.CUdeviceptr(r.base))
	putOptional(size, r.size)
	return success
}

func (ctx *context) addHostRegion(kind regionKind, at span, data []byte, flags uint32) {
	ctx.addRegion(&region{
		span: at, reach: at.size, kind: kind, store: &store{data: data}, context: ctx, device: ctx.device,
		access: abi.CU_MEM_ACCESS_FLAGS_PROT_READWRITE, hostFlags: flags,
	})
}

func (c *call) MemAllocHost(out *abi.Pointer, size uint64) abi.CUresult {
	return c.MemHostAlloc(out, size, 0)
}

// MemHostAlloc puts garbage only at the start of a large allocation, since the program's first touch of the rest cannot be seen.
func (c *call) MemHostAlloc(out *abi.Pointer, size uint64, flags uint32) abi.CUresult {
	c.potentiallyUnsafe()
	ctx := c.context()
	require(out != nil && flags < 2*abi.CU_MEMHOSTALLOC_WRITECOMBINED, invalidValue)
	if size == 0 {
		return put(out, 0)
	}
	data := mapMemory(size, 0)
	require(data != nil, outOfMemory)
	fillGarbage(data[:min(size, chunkSize)], c.newGarbage())
	ctx.addHostRegion(pinned, span{addressOf(data), size}, data, flags)
	return put(out, abi.Pointer(addressOf(data)))
}

func (c *call) MemFreeHost(pointer abi.Pointer) abi.CUresult {
	c.potentiallyUnsafe()
	c.context()
	if pointer == 0 {
		return success
	}
	return c.freeWhenIdle(c.regionStartingAt(uint64(pointer), invalidValue, pinned))
}

func (c *call) MemHostRegister(pointer abi.Pointer, size uint64, flags uint32) abi.CUresult {
	c.potentiallyUnsafe()
	ctx := c.context()
	at := span{uint64(pointer), size}
	require(pointer != 0 && at.end() > at.base && flags < 2*abi.CU_MEMHOSTREGISTER_READ_ONLY, invalidValue)
	if others := c.space.overlapping(at.base, size); len(others) > 0 {
		require(others[0].kind == registered, invalidValue)
		return abi.CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED
	}
	require(isMapped(at), invalidValue)
	ctx.addHostRegion(registered, at, pointer.Bytes(size), flags)
	return success
}

func (c *call) MemHostUnregister(pointer abi.Pointer) abi.CUresult {
	c.potentiallyUnsafe()
	c.context()
	require(pointer != 0, invalidValue)
	return c.freeWhenIdle(c.regionStartingAt(uint64(pointer), abi.CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, registered))
}

func (c *call) MemHostGetFlags(flags *uint32, pointer abi.Pointer) abi.CUresult {
	c.context()
	r := c.space.known(uint64(pointer))
	require(r != nil && r.onHost(), invalidValue)
	return put(flags, r.hostFlags)
}
