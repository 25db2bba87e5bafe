package driver

import "durans/internal/api/cuda/abi"

// A pool keeps no freed memory, so what it has reserved is what it has in use.
type pool struct {
	handle  abi.CUmemoryPool
	device  *device
	maxSize uint64 // zero for no limit

	used, usedHigh, reservedHigh uint64
	releaseThreshold             uint64
	reuse                        map[abi.CUmemPool_attribute]int32
}

func (d *driver) newPool(dev *device, maxSize uint64) *pool {
	p := &pool{device: dev, maxSize: maxSize, reuse: map[abi.CUmemPool_attribute]int32{
		abi.CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES:   1,
		abi.CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC:         1,
		abi.CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES: 1,
	}}
	p.handle = abi.CUmemoryPool(d.register(p, nil))
	return p
}

func (c *call) pool(handle abi.CUmemoryPool) *pool {
	p, ok := c.objects[uint64(handle)].(*pool)
	require(ok, invalidValue)
	return p
}

func (c *call) MemAllocAsync(out *abi.CUdeviceptr, size uint64, handle abi.CUstream) abi.CUresult {
	return c.MemAllocFromPoolAsync(out, size, c.capturable(handle).context.device.currentPool.handle, handle)
}

// MemAllocFromPoolAsync returns an address that faults until the stream has reached the allocation.
func (c *call) MemAllocFromPoolAsync(out *abi.CUdeviceptr, size uint64, poolHandle abi.CUmemoryPool, handle abi.CUstream) abi.CUresult {
	s, p := c.capturable(handle), c.pool(poolHandle)
	require(out != nil, invalidValue)
	if size == 0 {
		return put(out, 0)
	}
	if s.capture != nil {
		params := abi.CUDA_MEM_ALLOC_NODE_PARAMS{Bytesize: size}
		params.PoolProps.AllocType = abi.CU_MEM_ALLOCATION_TYPE_PINNED
		params.PoolProps.Location = abi.CUmemLocation{Type: abi.CU_MEM_LOCATION_TYPE_DEVICE, Id: int32(p.device.ordinal)}
		s.record(c.allocationTask(&params))
		return put(out, params.Dptr)
	}
	r := p.allocate(s.context, size)
	if r == nil {
		// Frees that are still queued may make room.
		c.wait(s.context.unfinished()...)
		r = p.allocate(s.context, size)
	}
	require(r != nil, outOfMemory)
	s.enqueueChange(func() { r.notYet = false })
	return put(out, abi.CUdeviceptr(r.base))
}

func (p *pool) allocate(ctx *context, size uint64) *region {
	if p.maxSize != 0 && (p.used > p.maxSize || size > p.maxSize-p.used) {
		return nil
	}
	r := ctx.allocateOn(p.device, pooled, size)
	if r == nil {
		return nil
	}
	r.pool, r.notYet = p, true
	p.used += r.reach
	p.usedHigh = max(p.usedHigh, p.used)
	p.reservedHigh = max(p.reservedHigh, p.used)
	return r
}

// enqueueChange queues a change to the driver's own state, which is made under the lock.
func (s *stream) enqueueChange(change func()) {
	s.enqueue(work{always: true, run: func() abi.CUresult {
		s.context.mu.Lock()
		defer s.context.mu.Unlock()
		change()
		return success
	}})
}

func (c *call) MemFreeAsync(address abi.CUdeviceptr, handle abi.CUstream) abi.CUresult {
	s := c.capturable(handle)
	if address == 0 {
		return success
	}
	if s.capture != nil {
		return s.record(c.freeTask(address))
	}
	r := c.regionStartingAt(uint64(address), invalidValue, allocated, pooled)
	if r.ofGraph != nil {
		require(r.ofGraph.allocated, invalidValue)
		r.ofGraph.setOn(s, false)
		return success
	}
	r.freeQueued = true
	s.enqueueChange(func() { s.context.removeRegion(r) })
	return success
}

func (c *call) DeviceGetDefaultMemPool(out *abi.CUmemoryPool, ordinal abi.CUdevice) abi.CUresult {
	return put(out, c.device(ordinal).defaultPool.handle)
}

func (c *call) DeviceGetMemPool(out *abi.CUmemoryPool, ordinal abi.CUdevice) abi.CUresult {
	return put(out, c.device(ordinal).currentPool.handle)
}

func (c *call) DeviceSetMemPool(ordinal abi.CUdevice, handle abi.CUmemoryPool) abi.CUresult {
	dev, p := c.device(ordinal), c.pool(handle)
	require(p.device == dev, invalidValue)
	dev.currentPool = p
	return success
}

func (c *call) MemPoolCreate(out *abi.CUmemoryPool, properties *abi.CUmemPoolProps) abi.CUresult {
	require(out != nil && properties != nil && properties.AllocType == abi.CU_MEM_ALLOCATION_TYPE_PINNED, invalidValue)
	require(properties.HandleTypes == abi.CU_MEM_HANDLE_TYPE_NONE, notSupported)
	return put(out, c.newPool(c.deviceAt(properties.Location), properties.MaxSize).handle)
}

// MemPoolDestroy leaves the pool's allocations valid until they are freed.
func (c *call) MemPoolDestroy(handle abi.CUmemoryPool) abi.CUresult {
	p := c.pool(handle)
	require(p != p.device.defaultPool, invalidValue)
	if p.device.currentPool == p {
		p.device.currentPool = p.device.defaultPool
	}
	c.unregister(uint64(handle), nil)
	return success
}

func (c *call) MemPoolGetAttribute(handle abi.CUmemoryPool, attribute abi.CUmemPool_attribute, out abi.Pointer) abi.CUresult {
	p := c.pool(handle)
	switch attribute {
	case abi.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD:
		return putAt(out, p.releaseThreshold)
	case abi.CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, abi.CU_MEMPOOL_ATTR_USED_MEM_CURRENT:
		return putAt(out, p.used)
	case abi.CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH:
		return putAt(out, p.reservedHigh)
	case abi.CU_MEMPOOL_ATTR_USED_MEM_HIGH:
		return putAt(out, p.usedHigh)
	}
	value, ok := p.reuse[attribute]
	require(ok, invalidValue)
	return putAt(out, value)
}

func (c *call) MemPoolSetAttribute(handle abi.CUmemoryPool, attribute abi.CUmemPool_attribute, value abi.Pointer) abi.CUresult {
	p := c.pool(handle)
	require(value != 0, invalidValue)
	switch attribute {
	case abi.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD:
		p.releaseThreshold = *abi.At[uint64](value)
	case abi.CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH:
		require(*abi.At[uint64](value) == 0, invalidValue)
		p.reservedHigh = p.used
	case abi.CU_MEMPOOL_ATTR_USED_MEM_HIGH:
		require(*abi.At[uint64](value) == 0, invalidValue)
		p.usedHigh = p.used
	default:
		_, ok := p.reuse[attribute]
		require(ok, invalidValue)
		p.reuse[attribute] = boolToInt(*abi.At[int32](value) != 0)
	}
	return success
}

func (c *call) MemPoolGetAccess(flags *abi.CUmemAccess_flags, handle abi.CUmemoryPool, location *abi.CUmemLocation) abi.CUresult {
	require(location != nil, invalidValue)
	if c.deviceAt(*location) != c.pool(handle).device {
		return put(flags, abi.CU_MEM_ACCESS_FLAGS_PROT_NONE)
	}
	return put(flags, abi.CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
}

// MemPoolSetAccess can change nothing: a pool's own device always has access, and there are no peers.
func (c *call) MemPoolSetAccess(handle abi.CUmemoryPool, wanted *abi.CUmemAccessDesc, count uint64) abi.CUresult {
	for _, w := range elements(wanted, count) {
		var has abi.CUmemAccess_flags
		c.MemPoolGetAccess(&has, handle, &w.Location)
		require(w.Flags == has, abi.CUDA_ERROR_INVALID_DEVICE)
	}
	return success
}

func (c *call) MemPoolTrimTo(handle abi.CUmemoryPool, _ uint64) abi.CUresult {
	c.pool(handle)
	return success
}
