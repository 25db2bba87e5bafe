package core

import (
	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
	"durans/internal/protocol/command"
)

// physical is memory from cuMemCreate. It is one allocation in the worker, so its contents are saved and restored whether or not
// it is mapped. It belongs to no context.
type physical struct {
	session    *session
	id         command.ID
	size       uint64
	handle     uintptr
	properties abi.CUmemAllocationProp
	// The memory is freed when it has neither references, which the program's handles are, nor mappings.
	references, mappings int
}

func (p *physical) freeIfUnused() {
	if p.references > 0 || p.mappings > 0 {
		return
	}
	s := p.session
	s.handles.remove(p.handle)
	s.client.Destroy(p.id)
	s.physicals--
	if s.device.session == s && s.isUnused() {
		s.close()
	}
}

// findPhysical returns the memory of a handle that the program has not released, or nil.
func (c *call) findPhysical(handle abi.CUmemGenericAllocationHandle) *physical {
	if p := lookup[physical](c.driver, uintptr(handle)); p != nil && p.references > 0 {
		return p
	}
	return nil
}

// deviceAt returns the device of a location in one of the virtual memory calls.
func (c *call) deviceAt(location abi.CUmemLocation) (*device, abi.CUresult) {
	switch location.Type {
	case abi.CU_MEM_LOCATION_TYPE_DEVICE:
		return c.device(abi.CUdevice(location.Id))
	case abi.CU_MEM_LOCATION_TYPE_HOST, abi.CU_MEM_LOCATION_TYPE_HOST_NUMA:
		return nil, c.refuse("a virtual memory call for the host", hostMemoryFeature, hostMemoryRemedy)
	}
	return nil, invalidValue
}

// allocationDevice checks the properties of physical memory, and returns its device. Programs ask for memory that could be
// exported as a file descriptor just in case, so only the export is refused. They try the other kinds of handle to see whether
// the machine has them, so those fail with no message.
func (c *call) allocationDevice(properties *abi.CUmemAllocationProp) (*device, abi.CUresult) {
	switch {
	case properties == nil || properties.Type != abi.CU_MEM_ALLOCATION_TYPE_PINNED:
		return nil, invalidValue
	case properties.RequestedHandleTypes&^abi.CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR != 0:
		return nil, abi.CUDA_ERROR_NOT_SUPPORTED
	case properties.AllocFlags.Usage != 0:
		return nil, c.refuse("cuMemCreate", "memory for sparse arrays or for decompression", "leave the usage flags zero")
	}
	return c.deviceAt(properties.Location)
}

// MemGetAllocationGranularity is cuMemGetAllocationGranularity.
func (c *call) MemGetAllocationGranularity(size *uint64, properties *abi.CUmemAllocationProp, which abi.CUmemAllocationGranularity_flags) abi.CUresult {
	if _, result := c.allocationDevice(properties); result != success {
		return result
	}
	if which != abi.CU_MEM_ALLOC_GRANULARITY_MINIMUM && which != abi.CU_MEM_ALLOC_GRANULARITY_RECOMMENDED {
		return invalidValue
	}
	return answer(size, op.SlabUnit)
}

// MemCreate is cuMemCreate.
func (c *call) MemCreate(handle *abi.CUmemGenericAllocationHandle, size uint64, properties *abi.CUmemAllocationProp, flags uint64) abi.CUresult {
	d, result := c.allocationDevice(properties)
	switch {
	case result != success:
		return result
	case handle == nil || flags != 0 || size == 0 || size%op.SlabUnit != 0:
		return invalidValue
	case size > d.info.Memory:
		return abi.CUDA_ERROR_OUT_OF_MEMORY
	}
	s, result := c.openSession(d)
	if result != success {
		return result
	}
	p := &physical{session: s, size: size, properties: *properties, references: 1}
	p.properties.AllocFlags = abi.AllocationFlags{} // compression is only a hint, and a program looks here to see whether it was taken

	s.physicals++ // before the wait, so that no other thread closes the session
	p.id, result = c.createMemory(s, op.Spec{Physical: &op.Physical{Device: s.queue.ID()}}, size)
	if result != success {
		s.physicals--
		return result
	}
	p.handle = c.handles.add(p)
	if p.handle == 0 {
		p.references = 0
		p.freeIfUnused()
		return abi.CUDA_ERROR_OUT_OF_MEMORY
	}
	return answer(handle, abi.CUmemGenericAllocationHandle(p.handle))
}

// MemRelease is cuMemRelease.
func (c *call) MemRelease(handle abi.CUmemGenericAllocationHandle) abi.CUresult {
	p := c.findPhysical(handle)
	if p == nil {
		return invalidValue
	}
	p.references--
	p.freeIfUnused()
	return success
}

// MemRetainAllocationHandle is cuMemRetainAllocationHandle.
func (c *call) MemRetainAllocationHandle(handle *abi.CUmemGenericAllocationHandle, address abi.Pointer) abi.CUresult {
	r := c.mappings.find(uint64(address))
	if handle == nil || r == nil {
		return invalidValue
	}
	r.mapped.physical.references++
	return answer(handle, abi.CUmemGenericAllocationHandle(r.mapped.physical.handle))
}

// MemGetAllocationPropertiesFromHandle is cuMemGetAllocationPropertiesFromHandle.
func (c *call) MemGetAllocationPropertiesFromHandle(properties *abi.CUmemAllocationProp, handle abi.CUmemGenericAllocationHandle) abi.CUresult {
	p := c.findPhysical(handle)
	if p == nil {
		return invalidValue
	}
	return answer(properties, p.properties)
}
