package driver

import (
	"slices"

	"golang.org/x/sys/unix"

	"durans/internal/api/cuda/abi"
)

// granularity divides every size and address of the virtual memory calls.
const granularity = 2 << 20

func (c *call) allocationDevice(properties *abi.CUmemAllocationProp) *device {
	require(properties != nil && properties.Type == abi.CU_MEM_ALLOCATION_TYPE_PINNED, invalidValue)
	require(properties.RequestedHandleTypes&^abi.CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR == 0, notSupported)
	return c.deviceAt(properties.Location)
}

func (c *call) MemGetAllocationGranularity(out *uint64, properties *abi.CUmemAllocationProp, which abi.CUmemAllocationGranularity_flags) abi.CUresult {
	c.allocationDevice(properties)
	require(which == abi.CU_MEM_ALLOC_GRANULARITY_MINIMUM || which == abi.CU_MEM_ALLOC_GRANULARITY_RECOMMENDED, invalidValue)
	return put(out, granularity)
}

// MemAddressReserve succeeds at another address if it does not honour the hint.
func (c *call) MemAddressReserve(out *abi.CUdeviceptr, size, alignment uint64, hint abi.CUdeviceptr, flags uint64) abi.CUresult {
	require(out != nil && flags == 0 && size > 0 && size%granularity == 0, invalidValue)
	require(alignment&(alignment-1) == 0 && uint64(hint)%uint64(unix.Getpagesize()) == 0, invalidValue)
	require(size < 1<<47 && alignment < 1<<47, outOfMemory)
	alignment = max(alignment, granularity)
	var base uint64
	if hint != 0 && uint64(hint)%alignment == 0 {
		base = reserveAddresses(uint64(hint), size)
	}
	if base == 0 {
		base = reserveAligned(size, alignment)
	} else if c.random.Float64() < c.settings.refuseHint {
		// The hinted range is still held, so the new range cannot be the same.
		base = reserveAligned(size, alignment)
		releaseAddresses(span{uint64(hint), size})
	}
	require(base != 0, outOfMemory)
	c.space.reservations = append(c.space.reservations, span{base, size})
	return put(out, abi.CUdeviceptr(base))
}

func (c *call) MemAddressFree(address abi.CUdeviceptr, size uint64) abi.CUresult {
	at := span{uint64(address), size}
	i := slices.Index(c.space.reservations, at)
	require(i >= 0 && len(c.space.overlapping(at.base, size)) == 0, invalidValue)
	c.space.reservations = slices.Delete(c.space.reservations, i, i+1)
	releaseAddresses(at)
	return success
}

// reservationHolding returns the index of the reservation that holds all of a range.
func (c *call) reservationHolding(at span) int {
	i := slices.IndexFunc(c.space.reservations, func(s span) bool { return s.holds(at.base, at.size) })
	require(i >= 0, invalidValue)
	return i
}

func (c *call) MemCreate(out *abi.CUmemGenericAllocationHandle, size uint64, properties *abi.CUmemAllocationProp, flags uint64) abi.CUresult {
	dev := c.allocationDevice(properties)
	require(out != nil && flags == 0 && size > 0 && size%granularity == 0, invalidValue)
	s := c.newStore(dev, size)
	require(s != nil, outOfMemory)
	s.owners++
	p := &physical{store: s, properties: *properties, references: 1}
	p.handle = abi.CUmemGenericAllocationHandle(c.register(p, nil))
	return put(out, p.handle)
}

// physical is memory from cuMemCreate. Each of its references is an owner of the store.
type physical struct {
	*store
	handle     abi.CUmemGenericAllocationHandle
	properties abi.CUmemAllocationProp
	references int
}

func (c *call) physical(handle abi.CUmemGenericAllocationHandle) *physical {
	p, ok := c.objects[uint64(handle)].(*physical)
	require(ok, invalidValue)
	return p
}

func (c *call) mappingAt(address uint64) *region {
	r := c.space.known(address)
	require(r != nil && r.kind == mapped, invalidValue)
	return r
}

func (c *call) MemRetainAllocationHandle(out *abi.CUmemGenericAllocationHandle, address abi.Pointer) abi.CUresult {
	p := c.mappingAt(uint64(address)).physical
	*present(out) = p.handle
	p.references++
	p.owners++
	c.objects[uint64(p.handle)] = p
	return success
}

func (c *call) MemGetAllocationPropertiesFromHandle(out *abi.CUmemAllocationProp, handle abi.CUmemGenericAllocationHandle) abi.CUresult {
	return put(out, c.physical(handle).properties)
}

func (c *call) MemGetAccess(out *uint64, location *abi.CUmemLocation, address abi.CUdeviceptr) abi.CUresult {
	r := c.mappingAt(uint64(address))
	if c.deviceAt(*present(location)) != r.device {
		return put(out, uint64(abi.CU_MEM_ACCESS_FLAGS_PROT_NONE))
	}
	return put(out, uint64(r.access))
}

// MemRelease leaves the memory allocated while it is mapped.
func (c *call) MemRelease(handle abi.CUmemGenericAllocationHandle) abi.CUresult {
	p := c.physical(handle)
	p.dropOwner()
	p.references--
	if p.references == 0 {
		c.unregister(uint64(handle), nil)
	}
	return success
}

// MemMap maps a whole allocation, as real drivers insist, and gives no device access to it.
func (c *call) MemMap(address abi.CUdeviceptr, size, offset uint64, handle abi.CUmemGenericAllocationHandle, flags uint64) abi.CUresult {
	s, at := c.physical(handle), span{uint64(address), size}
	require(flags == 0 && size > 0 && size%granularity == 0 && at.base%granularity == 0 && size <= uint64(len(s.data)), invalidValue)
	require(offset == 0 && size == uint64(len(s.data)), notSupported)
	c.reservationHolding(at)
	require(len(c.space.overlapping(at.base, size)) == 0, invalidValue)
	c.addRegion(&region{span: at, reach: size, kind: mapped, store: s.store, physical: s, device: s.device})
	return success
}

// mappings returns the mappings that make up a range exactly.
func (c *call) mappings(address abi.CUdeviceptr, size uint64) []*region {
	regions := slices.Clone(c.space.overlapping(uint64(address), size))
	next := uint64(address)
	for _, r := range regions {
		require(r.kind == mapped && r.base == next, invalidValue)
		next = r.end()
	}
	require(size > 0 && next == uint64(address)+size, invalidValue)
	return regions
}

// MemUnmap does not wait for work that uses the range.
func (c *call) MemUnmap(address abi.CUdeviceptr, size uint64) abi.CUresult {
	for _, r := range c.mappings(address, size) {
		c.removeRegion(r)
	}
	return success
}

func (c *call) MemSetAccess(address abi.CUdeviceptr, size uint64, wanted *abi.CUmemAccessDesc, count uint64) abi.CUresult {
	regions := c.mappings(address, size)
	require(count > 0, invalidValue)
	for _, w := range elements(wanted, count) {
		// The interpreter cannot tell memory that a kernel may only read.
		require(w.Flags != abi.CU_MEM_ACCESS_FLAGS_PROT_READ, notSupported)
		require(w.Flags == abi.CU_MEM_ACCESS_FLAGS_PROT_NONE || w.Flags == abi.CU_MEM_ACCESS_FLAGS_PROT_READWRITE, invalidValue)
		for _, r := range regions {
			require(c.deviceAt(w.Location) == r.device, abi.CUDA_ERROR_INVALID_DEVICE)
		}
	}
	for _, r := range regions {
		r.access = element(wanted, int(count-1)).Flags
	}
	return success
}
