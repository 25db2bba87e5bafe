package core

import (
	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
)

// pool is a pool of stream-ordered memory. All of a device's pools take their memory from the same slabs, so a pool only keeps counts.
type pool struct {
	device    *device
	handle    uintptr
	threshold uint64 // how much idle memory outlasts a wait
	limit     uint64 // the most that the pool may hold, unless it is zero
	// policies holds the attributes that say when freed memory may be used again. Any of them is kept by the order of the one queue.
	policies                     map[abi.CUmemPool_attribute]int32
	used, mostUsed, mostReserved uint64
}

func (d *driver) newPool(dev *device) *pool {
	p := &pool{device: dev, policies: map[abi.CUmemPool_attribute]int32{
		abi.CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES:   1,
		abi.CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC:         1,
		abi.CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES: 1,
	}}
	p.handle = d.handles.add(p)
	return p
}

// currentPool returns the pool that a device's streams allocate from.
func (d *driver) currentPool(dev *device) *pool {
	if dev.defaultPool == nil {
		dev.defaultPool = d.newPool(dev)
		dev.pool = dev.defaultPool
	}
	return dev.pool
}

// reserved counts the device's idle slabs as the current pool's, apart from the one that is kept in any case.
func (p *pool) reserved() uint64 {
	var idle uint64
	if s := p.device.session; s != nil && p == p.device.pool {
		for _, b := range s.idleSlabs {
			idle += b.size()
		}
	}
	if p.threshold == 0 && idle <= op.SlabUnit {
		idle = 0
	}
	return roundUp(p.used, op.SlabUnit) + idle
}

// MemAllocAsync is cuMemAllocAsync.
func (c *call) MemAllocAsync(address *abi.CUdeviceptr, size uint64, stream abi.CUstream) abi.CUresult {
	st, result := c.workStream(stream)
	if result != success {
		return result
	}
	return c.MemAllocFromPoolAsync(address, size, abi.CUmemoryPool(c.currentPool(st.session.device).handle), stream)
}

// MemAllocFromPoolAsync is cuMemAllocFromPoolAsync. The memory can be used at once.
func (c *call) MemAllocFromPoolAsync(address *abi.CUdeviceptr, size uint64, handle abi.CUmemoryPool, stream abi.CUstream) abi.CUresult {
	st, result := c.workStream(stream)
	p := lookup[pool](c.driver, handle)
	switch {
	case result != success:
		return result
	case address == nil || p == nil:
		return invalidValue
	case size == 0:
		return answer(address, 0)
	case st.capture != nil:
		return c.captureAllocation(st, address, size, p.device)
	case p.device.session == nil:
		return abi.CUDA_ERROR_INVALID_CONTEXT
	case p.limit != 0 && size > p.limit-p.used:
		return abi.CUDA_ERROR_OUT_OF_MEMORY
	}
	r, result := c.allocate(p.device.session, size)
	if result != success {
		return result
	}
	r.pool = p
	p.used += size
	p.mostUsed = max(p.mostUsed, p.used)
	p.mostReserved = max(p.mostReserved, p.reserved())
	return answer(address, abi.CUdeviceptr(r.address))
}

// MemFreeAsync is cuMemFreeAsync.
func (c *call) MemFreeAsync(address abi.CUdeviceptr, stream abi.CUstream) abi.CUresult {
	st, result := c.workStream(stream)
	if result != success || address == 0 {
		return result
	}
	if st.capture != nil {
		w, result := c.freeWork(address)
		return c.captureNode(st, w, result)
	}
	r := c.deviceRegion(uint64(address))
	if r == nil || r.slab == nil || r.address != uint64(address) {
		return invalidValue
	}
	if r.ofGraph != nil {
		return r.ofGraph.freeOutsideGraph()
	}
	if !st.mustDefer() {
		r.destroy()
		return success
	}
	r.freed = true
	st.push(&step{action: func() {
		if r.slab.regions.find(r.address) == r { // the memory's context may have been destroyed meanwhile
			r.destroy()
		}
	}})
	return success
}

// DeviceGetMemPool is cuDeviceGetMemPool.
func (c *call) DeviceGetMemPool(handle *abi.CUmemoryPool, ordinal abi.CUdevice) abi.CUresult {
	d, result := c.device(ordinal)
	if result != success {
		return result
	}
	return answerHandle(handle, c.currentPool(d).handle)
}

// DeviceGetDefaultMemPool is cuDeviceGetDefaultMemPool.
func (c *call) DeviceGetDefaultMemPool(handle *abi.CUmemoryPool, ordinal abi.CUdevice) abi.CUresult {
	d, result := c.device(ordinal)
	if result != success {
		return result
	}
	c.currentPool(d)
	return answerHandle(handle, d.defaultPool.handle)
}

// DeviceSetMemPool is cuDeviceSetMemPool.
func (c *call) DeviceSetMemPool(ordinal abi.CUdevice, handle abi.CUmemoryPool) abi.CUresult {
	d, result := c.device(ordinal)
	if result != success {
		return result
	}
	p := lookup[pool](c.driver, handle)
	if p == nil || p.device != d {
		return invalidValue
	}
	c.currentPool(d)
	d.pool = p
	return success
}

// MemPoolCreate is cuMemPoolCreate.
func (c *call) MemPoolCreate(handle *abi.CUmemoryPool, properties *abi.CUmemPoolProps) abi.CUresult {
	switch {
	case handle == nil || properties == nil || properties.AllocType == abi.CU_MEM_ALLOCATION_TYPE_INVALID:
		return invalidValue
	case properties.HandleTypes != abi.CU_MEM_HANDLE_TYPE_NONE:
		return c.refuse("cuMemPoolCreate", "memory and events that are shared between processes", "pass the data through host memory")
	case properties.AllocType != abi.CU_MEM_ALLOCATION_TYPE_PINNED || properties.Location.Type > abi.CU_MEM_LOCATION_TYPE_DEVICE:
		return c.refuse("cuMemPoolCreate", "pools of host or managed memory", "make the pool on a device, and copy explicitly")
	}
	d, result := c.device(abi.CUdevice(properties.Location.Id))
	if result != success || properties.Location.Type != abi.CU_MEM_LOCATION_TYPE_DEVICE {
		return invalidValue
	}
	p := c.newPool(d)
	p.limit = properties.MaxSize
	return answerHandle(handle, p.handle)
}

// MemPoolDestroy is cuMemPoolDestroy. The pool's allocations last until they are freed.
func (c *call) MemPoolDestroy(handle abi.CUmemoryPool) abi.CUresult {
	p := lookup[pool](c.driver, handle)
	if p == nil || p == p.device.defaultPool {
		return invalidValue
	}
	if p == p.device.pool {
		p.device.pool = p.device.defaultPool
	}
	c.handles.remove(p.handle)
	return success
}

// MemPoolGetAttribute is cuMemPoolGetAttribute.
func (c *call) MemPoolGetAttribute(handle abi.CUmemoryPool, attribute abi.CUmemPool_attribute, to abi.Pointer) abi.CUresult {
	p := lookup[pool](c.driver, handle)
	if p == nil {
		return invalidValue
	}
	if value, isPolicy := p.policies[attribute]; isPolicy {
		return store(to, uint64(value), 4)
	}
	value, known := map[abi.CUmemPool_attribute]uint64{
		abi.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD:    p.threshold,
		abi.CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT: p.reserved(),
		abi.CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH:    p.mostReserved,
		abi.CU_MEMPOOL_ATTR_USED_MEM_CURRENT:     p.used,
		abi.CU_MEMPOOL_ATTR_USED_MEM_HIGH:        p.mostUsed,
	}[attribute]
	if !known {
		return invalidValue
	}
	return store(to, value, 8)
}

// MemPoolSetAttribute is cuMemPoolSetAttribute.
func (c *call) MemPoolSetAttribute(handle abi.CUmemoryPool, attribute abi.CUmemPool_attribute, from abi.Pointer) abi.CUresult {
	p := lookup[pool](c.driver, handle)
	if p == nil || from == 0 {
		return invalidValue
	}
	switch _, isPolicy := p.policies[attribute]; {
	case isPolicy:
		p.policies[attribute] = *abi.At[int32](from)
	case attribute == abi.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD:
		p.threshold = *abi.At[uint64](from)
	case attribute == abi.CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH && *abi.At[uint64](from) == 0:
		p.mostReserved = p.reserved()
	case attribute == abi.CU_MEMPOOL_ATTR_USED_MEM_HIGH && *abi.At[uint64](from) == 0:
		p.mostUsed = p.used
	default:
		return invalidValue
	}
	return success
}

// access is what a place may do with a pool's memory: only the pool's own device may use it.
func (p *pool) access(location abi.CUmemLocation) abi.CUmemAccess_flags {
	if location == (abi.CUmemLocation{Type: abi.CU_MEM_LOCATION_TYPE_DEVICE, Id: p.device.ordinal}) {
		return abi.CU_MEM_ACCESS_FLAGS_PROT_READWRITE
	}
	return abi.CU_MEM_ACCESS_FLAGS_PROT_NONE
}

// MemPoolGetAccess is cuMemPoolGetAccess.
func (c *call) MemPoolGetAccess(flags *abi.CUmemAccess_flags, handle abi.CUmemoryPool, location *abi.CUmemLocation) abi.CUresult {
	p := lookup[pool](c.driver, handle)
	if p == nil || location == nil {
		return invalidValue
	}
	return answer(flags, p.access(*location))
}

// MemPoolSetAccess is cuMemPoolSetAccess, which can only confirm the access that there is.
func (c *call) MemPoolSetAccess(handle abi.CUmemoryPool, list *abi.CUmemAccessDesc, count uint64) abi.CUresult {
	p := lookup[pool](c.driver, handle)
	if p == nil || list == nil && count > 0 {
		return invalidValue
	}
	for _, wanted := range listAt(list, count) {
		if wanted.Flags != p.access(wanted.Location) {
			return abi.CUDA_ERROR_INVALID_DEVICE
		}
	}
	return success
}

// MemPoolTrimTo is cuMemPoolTrimTo.
func (c *call) MemPoolTrimTo(handle abi.CUmemoryPool, keep uint64) abi.CUresult {
	p := lookup[pool](c.driver, handle)
	if p == nil {
		return invalidValue
	}
	if s := p.device.session; s != nil {
		s.trimSlabs(keep - min(keep, p.used))
	}
	return success
}
