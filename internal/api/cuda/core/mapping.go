package core

import (
	"cmp"
	"slices"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
	"durans/internal/client/engine"
	"durans/internal/protocol/command"
)

// mapping is the part of a region that only cuMemMap's regions have. Nothing can use a mapping until its device is given access,
// so only then does it become an object in the worker. The object never changes: other access needs another object.
type mapping struct {
	physical    *physical
	reservation *reservation
	access      abi.CUmemAccess_flags
	id          command.ID // zero while there is no access
}

// MemMap is cuMemMap. Like the driver, it maps only the whole of the memory.
func (c *call) MemMap(address abi.CUdeviceptr, size, offset uint64, handle abi.CUmemGenericAllocationHandle, flags uint64) abi.CUresult {
	p, span := c.findPhysical(handle), spanAt(address, size)
	reserved := c.reservations.find(span.From)
	switch {
	case p == nil || flags != 0 || size == 0 || size > p.size || size%op.SlabUnit != 0 || span.From%op.SlabUnit != 0:
		return invalidValue
	case offset != 0 || size != p.size:
		return abi.CUDA_ERROR_NOT_SUPPORTED
	case reserved == nil || span.To > reserved.span.To || c.mappings.overlapping(span) != nil:
		return invalidValue
	}
	r := c.newRegion(span.From, size)
	r.session, r.mem, r.mapped = p.session, p.id, &mapping{physical: p, reservation: reserved}
	p.mappings++
	c.mappings.add(r)
	return success
}

// wholeMappings returns the mappings that make up a range exactly, or nil.
func (c *call) wholeMappings(address abi.CUdeviceptr, size uint64) []*region {
	span := spanAt(address, size)
	regions := c.mappingsOver(span)
	if regions == nil || regions[0].address != span.From || regions[len(regions)-1].addresses().To != span.To {
		return nil
	}
	return regions
}

// withdrawAccess destroys the worker's objects for some mappings, once the work that may use them has ended.
// It does so even if that work is lost, and then returns the error.
func (c *call) withdrawAccess(regions []*region) (result abi.CUresult) {
	var finished *session
	for _, r := range regions {
		if r.mapped.id != 0 && r.session != finished {
			finished = r.session
			result = cmp.Or(result, c.finishSession(finished))
		}
	}
	for _, r := range regions {
		m := r.mapped
		if m.id == 0 {
			continue
		}
		r.session.destroyMemory(m.id)
		m.id, m.access = 0, abi.CU_MEM_ACCESS_FLAGS_PROT_NONE
		m.reservation.retired = m.reservation.retired || r.session.domain.IsLost()
	}
	return result
}

// MemUnmap is cuMemUnmap. It waits for the device, which the driver's may do.
func (c *call) MemUnmap(address abi.CUdeviceptr, size uint64) abi.CUresult {
	regions := c.wholeMappings(address, size)
	if regions == nil {
		return invalidValue
	}
	result := c.withdrawAccess(regions)
	for _, r := range slices.Backward(regions) {
		if c.mappings.find(r.address) != r { // another thread has unmapped it meanwhile
			continue
		}
		c.mappings.remove(r)
		r.mapped.physical.mappings--
		r.mapped.physical.freeIfUnused()
	}
	return result
}

// MemSetAccess is cuMemSetAccess.
func (c *call) MemSetAccess(address abi.CUdeviceptr, size uint64, wanted *abi.CUmemAccessDesc, count uint64) abi.CUresult {
	regions := c.wholeMappings(address, size)
	if regions == nil || wanted == nil || count == 0 {
		return invalidValue
	}
	accessOf := map[*device]abi.CUmemAccess_flags{}
	for _, w := range listAt(wanted, count) {
		d, result := c.deviceAt(w.Location)
		switch {
		case result != success:
			return result
		case w.Flags == abi.CU_MEM_ACCESS_FLAGS_PROT_NONE:
		case w.Flags != abi.CU_MEM_ACCESS_FLAGS_PROT_READ && w.Flags != abi.CU_MEM_ACCESS_FLAGS_PROT_READWRITE:
			return invalidValue
		case slices.ContainsFunc(regions, func(r *region) bool { return r.session.device != d }):
			c.refuse("cuMemSetAccess", "one device's access to another's memory", "copy between the devices")
			return abi.CUDA_ERROR_INVALID_DEVICE // as for devices that are not peers
		}
		accessOf[d] = w.Flags
	}
	regions = slices.DeleteFunc(regions, func(r *region) bool {
		access, named := accessOf[r.session.device]
		return !named || access == r.mapped.access
	})
	if result := c.withdrawAccess(regions); result != success || len(regions) == 0 {
		return result
	}
	// Access other than none can only have been asked for if all the regions are one device's.
	if access := accessOf[regions[0].session.device]; access != abi.CU_MEM_ACCESS_FLAGS_PROT_NONE {
		return c.grantAccess(regions, access)
	}
	return success
}

// grantAccess makes the worker's objects for mappings that have none, in one round trip.
func (c *call) grantAccess(regions []*region, access abi.CUmemAccess_flags) (result abi.CUresult) {
	requests := make([]engine.Call, len(regions))
	for i, r := range regions {
		spec := op.Mapping{Physical: r.mem, Address: r.address, ReadOnly: access == abi.CU_MEM_ACCESS_FLAGS_PROT_READ}
		requests[i] = r.session.request(op.Spec{Mapping: &spec}.Encode())
	}
	ids, answers := c.client.CreateAll(requests)
	for i, r := range regions {
		switch {
		case ids[i] == 0:
			result = cmp.Or(result, c.result(r.session, answers[i]))
		case c.mappings.find(r.address) != r: // another thread has unmapped it meanwhile
			c.client.Destroy(ids[i])
		default:
			r.mapped.id, r.mapped.access = ids[i], access
		}
	}
	return result
}

// MemGetAccess is cuMemGetAccess.
func (c *call) MemGetAccess(access *uint64, location *abi.CUmemLocation, address abi.CUdeviceptr) abi.CUresult {
	r := c.mappings.find(uint64(address))
	if r == nil || location == nil {
		return invalidValue
	}
	d, result := c.deviceAt(*location)
	switch {
	case result != success:
		return result
	case d != r.session.device:
		return answer(access, uint64(abi.CU_MEM_ACCESS_FLAGS_PROT_NONE))
	}
	return answer(access, uint64(r.mapped.access))
}
