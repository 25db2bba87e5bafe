package core

import (
	"durans/internal/api/cuda/abi"
	"durans/internal/base/wire"
)

// anyRegion returns the memory that holds an address which may be the host's or a device's. It returns nil for ordinary host memory.
func (c *call) anyRegion(address uint64) (*region, abi.CUresult) {
	r := c.deviceRegion(address)
	switch {
	case r == nil:
		return c.host.find(address), success
	case r.ambiguous:
		return nil, c.refuse("a call that does not say where a pointer points", "a variable whose address is also that of host memory",
			"give the direction of the copy, or run the job again")
	}
	return r, success
}

// pointerAttribute returns the value of an attribute and its size in bytes, which is zero for an attribute that is not known.
// For a nil region the value is what cuPointerGetAttributes gives for memory that CUDA does not know.
func pointerAttribute(r *region, attribute abi.CUpointer_attribute, address uint64) (value, size uint64) {
	known := r != nil
	if !known {
		r = new(region)
	}
	when := func(condition bool, value uint64) uint64 { return value * uint64(wire.Bool(condition)) }
	whole, mapping := r.addresses(), r.addresses()
	access := when(r.onDevice(), uint64(abi.CU_MEM_ACCESS_FLAGS_PROT_READWRITE))
	if r.mapped != nil {
		whole, access = r.mapped.reservation.span, uint64(r.mapped.access)
	}
	if r.slab != nil {
		mapping = r.slab.span
	}
	switch attribute {
	case abi.CU_POINTER_ATTRIBUTE_CONTEXT:
		if r.context != nil {
			value = uint64(r.context.handle)
		}
		return value, 8
	case abi.CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
		if r.onDevice() {
			return uint64(abi.CU_MEMORYTYPE_DEVICE), 4
		}
		return when(known, uint64(abi.CU_MEMORYTYPE_HOST)), 4
	case abi.CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
		return when(r.onDevice(), address), 8
	case abi.CU_POINTER_ATTRIBUTE_HOST_POINTER:
		return when(!r.onDevice(), address), 8
	case abi.CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
		return when(r.syncsOperations, 1), 4
	case abi.CU_POINTER_ATTRIBUTE_BUFFER_ID, abi.CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID:
		return r.number, 8
	case abi.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
		return uint64(r.ordinal()), 4
	case abi.CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
		return whole.From, 8
	case abi.CU_POINTER_ATTRIBUTE_RANGE_SIZE:
		return whole.To - whole.From, 8
	case abi.CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
		return mapping.From, 8
	case abi.CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
		return mapping.To - mapping.From, 8
	case abi.CU_POINTER_ATTRIBUTE_MAPPED:
		return when(known, 1), 4
	case abi.CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
		return access, 4
	case abi.CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
		if r.pool != nil {
			value = uint64(r.pool.handle)
		}
		return value, 8
	case abi.CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
		return 0, 8
	case abi.CU_POINTER_ATTRIBUTE_IS_MANAGED, abi.CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, abi.CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
		return 0, 4
	}
	return 0, 0
}

// noDevice is the ordinal that the driver gives for memory that it does not know.
const noDevice = -2

func (r *region) ordinal() int32 {
	switch {
	case r.onDevice():
		return r.session.device.ordinal
	case r.context != nil:
		return r.context.device.ordinal
	}
	return noDevice
}

// store writes the first bytes of a value into the program's memory.
func store(to abi.Pointer, value, size uint64) abi.CUresult {
	if to == 0 || size == 0 {
		return invalidValue
	}
	copy(to.Bytes(size), abi.BytesOf(&value))
	return success
}

// PointerGetAttribute is cuPointerGetAttribute.
func (c *call) PointerGetAttribute(to abi.Pointer, attribute abi.CUpointer_attribute, address abi.CUdeviceptr) abi.CUresult {
	r, result := c.anyRegion(uint64(address))
	if result != success {
		return result
	}
	value, size := pointerAttribute(r, attribute, uint64(address))
	isPointer := attribute == abi.CU_POINTER_ATTRIBUTE_DEVICE_POINTER || attribute == abi.CU_POINTER_ATTRIBUTE_HOST_POINTER
	if r == nil || isPointer && value == 0 {
		return invalidValue
	}
	return store(to, value, size)
}

// PointerGetAttributes is cuPointerGetAttributes.
func (c *call) PointerGetAttributes(count uint32, attributes *abi.CUpointer_attribute, values *abi.Pointer, address abi.CUdeviceptr) abi.CUresult {
	r, result := c.anyRegion(uint64(address))
	if result != success {
		return result
	}
	if count == 0 || attributes == nil || values == nil {
		return invalidValue
	}
	for i, attribute := range listAt(attributes, count) {
		value, size := pointerAttribute(r, attribute, uint64(address))
		if result := store(listAt(values, count)[i], value, size); result != success {
			return result
		}
	}
	return success
}

// PointerSetAttribute is cuPointerSetAttribute. Its one attribute concerns other hardware's access to the memory, and there is none.
func (c *call) PointerSetAttribute(value abi.Pointer, attribute abi.CUpointer_attribute, address abi.CUdeviceptr) abi.CUresult {
	r, result := c.anyRegion(uint64(address))
	if result != success {
		return result
	}
	if r == nil || value == 0 || attribute != abi.CU_POINTER_ATTRIBUTE_SYNC_MEMOPS {
		return invalidValue
	}
	r.syncsOperations = *abi.At[byte](value) != 0
	return success
}
