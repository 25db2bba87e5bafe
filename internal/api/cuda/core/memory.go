package core

import (
	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
	"durans/internal/base/interval"
	"durans/internal/protocol/command"
)

// region is a range of addresses that CUDA knows of: an allocation of linear memory, a mapping, a module's variable, or pinned host memory.
type region struct {
	address, size uint64
	number        uint64
	// context is nil for a mapping and for memory from a pool, which outlive contexts.
	context *context

	// For device memory: the bytes start at offset in the allocation mem.
	session *session
	mem     command.ID
	offset  uint64
	slab    *slab    // nil for a variable or a mapping
	mapped  *mapping // nil unless the region is from cuMemMap
	pool    *pool
	ofGraph *graphMemory
	freed   bool // by a call that has not taken effect yet
	// ambiguous says that a variable's address is also that of some host memory.
	ambiguous bool
	// driverAddress is where a variable really is, if the program has been given another address: see expose.
	driverAddress uint64

	// For host memory. mapping is nil if the memory is the program's own.
	mapping []byte
	flags   uint32

	syncsOperations bool
}

func (d *driver) newRegion(address, size uint64) *region {
	d.made++
	return &region{address: address, size: size, number: d.made}
}

func (r *region) addresses() interval.Span {
	return interval.Span{From: r.address, To: r.address + r.size}
}

func (r *region) onDevice() bool { return r.session != nil }

func (r *region) destroy() {
	if r.onDevice() {
		r.session.release(r)
	} else {
		r.context.unpin(r)
	}
}

// deviceRegion returns the device memory that holds an address, or nil.
func (c *call) deviceRegion(address uint64) *region {
	if b := c.slabs.find(address); b != nil {
		if r := b.regions.find(address); r != nil && !r.freed {
			return r
		}
		return nil
	}
	if r := c.mappings.find(address); r != nil {
		return r
	}
	return c.variables.find(address)
}

// MemAlloc is cuMemAlloc.
func (c *call) MemAlloc(address *abi.CUdeviceptr, size uint64) abi.CUresult {
	if result := c.checkUnsafeCall(); result != success {
		return result
	}
	x, result := c.context()
	if result != success {
		return result
	}
	if address == nil || size == 0 {
		return invalidValue
	}
	r, result := c.allocate(x.session, size)
	if result != success {
		return result
	}
	r.context = x
	x.owned[r] = true
	return answer(address, abi.CUdeviceptr(r.address))
}

// MemAllocPitch is cuMemAllocPitch.
func (c *call) MemAllocPitch(address *abi.CUdeviceptr, pitch *uint64, width, height uint64, elementSize uint32) abi.CUresult {
	if _, result := c.context(); result != success {
		return result
	}
	if pitch == nil || elementSize != 4 && elementSize != 8 && elementSize != 16 {
		return invalidValue
	}
	row := roundUp(min(width, op.ArenaSize), alignment)
	if result := c.MemAlloc(address, product(row, height)); result != success {
		return result
	}
	return answer(pitch, row)
}

// MemFree is cuMemFree, which waits for the device as the driver's does.
func (c *call) MemFree(address abi.CUdeviceptr) abi.CUresult {
	if result := c.checkUnsafeCall(); result != success {
		return result
	}
	r := c.deviceRegion(uint64(address))
	if r == nil || r.slab == nil || r.address != uint64(address) {
		if _, result := c.context(); result != success || address == 0 {
			return result
		}
		return invalidValue
	}
	if r.ofGraph != nil {
		return r.ofGraph.freeOutsideGraph()
	}
	s := r.session
	r.freed = true
	result := c.finishSession(s)
	if r.slab.regions.find(r.address) == r { // another thread may have destroyed the context meanwhile
		s.release(r)
		s.trimSlabs(s.keptIdleBytes())
	}
	return result
}

// MemGetInfo is cuMemGetInfo.
func (c *call) MemGetInfo(free, total *uint64) abi.CUresult {
	x, result := c.context()
	if result != success {
		return result
	}
	numbers, result := c.askNumbers(x.session, op.Question{Memory: &op.MemoryQuestion{Device: x.queue.ID()}})
	if result == success {
		answerIfAsked(free, min(numbers[0], x.device.info.Memory))
		answerIfAsked(total, x.device.info.Memory)
	}
	return result
}

// MemGetAddressRange is cuMemGetAddressRange.
func (c *call) MemGetAddressRange(base *abi.CUdeviceptr, size *uint64, address abi.CUdeviceptr) abi.CUresult {
	if _, result := c.context(); result != success {
		return result
	}
	r := c.deviceRegion(uint64(address))
	if r == nil {
		return abi.CUDA_ERROR_NOT_FOUND
	}
	answerIfAsked(base, abi.CUdeviceptr(r.address))
	answerIfAsked(size, r.size)
	return success
}
