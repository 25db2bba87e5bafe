package driver

import (
	"slices"
	"sort"

	"durans/internal/api/cuda/abi"
)

// allocationUnit is the alignment of allocations. A kernel may reach to the end of an allocation's last unit, and the next unit faults.
const allocationUnit = 512

type regionKind uint8

const (
	allocated    regionKind = iota // by cuMemAlloc
	pooled                         // by cuMemAllocAsync
	mapped                         // by cuMemMap
	variable                       // of a module
	kernelMalloc                   // by malloc in a kernel
	arrayData                      // the texels of an array, whose address the program is never told
	pinned                         // host memory from cuMemHostAlloc
	registered                     // host memory given to cuMemHostRegister
)

// A region is a range of addresses with memory behind it.
type region struct {
	span            // as the program asked for it
	reach    uint64 // the bytes that a kernel may touch, at least size
	kind     regionKind
	id       uint64
	store    *store
	context  *context // the only one whose kernels may use it; nil for a pooled or mapped region
	device   *device
	heap     *heap // that its addresses came from, if any
	pool     *pool
	ofGraph  *graphMemory
	physical *physical // of a mapped region

	access     abi.CUmemAccess_flags // the device's
	hostFlags  uint32                // of pinned or registered memory
	syncMemops bool
	notYet     bool // a pooled region's stream has not reached the allocation
	freeQueued bool // the program has called cuMemFreeAsync
	removed    bool
}

func (r *region) onHost() bool { return r.kind == pinned || r.kind == registered }

// addressSpace is the one range of addresses that the host and all devices share.
type addressSpace struct {
	regions        []*region // sorted by address
	reservations   []span    // by cuMemAddressReserve
	allocationHeap heap
	moduleHeap     heap // for variables, code and malloc in kernels, whose addresses the driver alone decides
}

// after returns the index of the first region that reaches past an address.
func (s *addressSpace) after(address uint64) int {
	return sort.Search(len(s.regions), func(i int) bool { return s.regions[i].base+s.regions[i].reach > address })
}

// overlapping returns the regions that have a part of a range.
func (s *addressSpace) overlapping(address, size uint64) []*region {
	first := s.after(address)
	last := first
	for last < len(s.regions) && s.regions[last].base < address+size {
		last++
	}
	return s.regions[first:last]
}

// at returns the region that reaches an address, or nil.
func (s *addressSpace) at(address uint64) *region {
	if i := s.after(address); i < len(s.regions) && s.regions[i].base <= address {
		return s.regions[i]
	}
	return nil
}

// known returns the region that holds an address as far as the API's calls are concerned, or nil.
func (s *addressSpace) known(address uint64) *region {
	if r := s.at(address); r != nil && r.holds(address, 1) && r.kind != arrayData && r.kind != kernelMalloc {
		return r
	}
	return nil
}

// isDeviceAddress reports whether an address is set aside for devices, whether or not it has memory behind it.
func (s *addressSpace) isDeviceAddress(address uint64) bool {
	holds := func(reserved span) bool { return reserved.holds(address, 1) }
	return holds(s.allocationHeap.whole) || holds(s.moduleHeap.whole) || slices.ContainsFunc(s.reservations, holds)
}

func (d *driver) addRegion(r *region) *region {
	r.id = d.newID()
	r.store.owners++
	d.space.regions = slices.Insert(d.space.regions, d.space.after(r.base), r)
	return r
}

// allocate makes a region of device memory that belongs to the context, or returns nil if there is no room.
func (ctx *context) allocate(kind regionKind, size uint64) *region {
	r := ctx.allocateOn(ctx.device, kind, size)
	if r != nil {
		r.context = ctx
	}
	return r
}

func (d *driver) allocateOn(dev *device, kind regionKind, size uint64) *region {
	if size > d.settings.memory {
		return nil
	}
	r := &region{kind: kind, device: dev, access: abi.CU_MEM_ACCESS_FLAGS_PROT_READWRITE}
	r.size, r.reach, r.heap = size, roundUp(max(size, 1), allocationUnit), &d.space.allocationHeap
	if kind == variable || kind == kernelMalloc {
		r.reach, r.heap = roundUp(max(size, 1), 16), &d.space.moduleHeap
	}
	r.base = r.heap.take(r.footprint())
	if r.base == 0 {
		return nil
	}
	r.store = d.newStore(dev, r.reach)
	if r.store == nil {
		r.heap.give(span{r.base, r.footprint()})
		return nil
	}
	return d.addRegion(r)
}

// footprint is the addresses that a region takes from its heap, with the gap after it.
func (r *region) footprint() uint64 { return roundUp(r.reach, allocationUnit) + allocationUnit }

// removeRegion frees a region at once, whatever work still needs it.
func (d *driver) removeRegion(r *region) {
	if r.removed {
		return
	}
	r.removed = true
	i := d.space.after(r.base)
	d.space.regions = slices.Delete(d.space.regions, i, i+1)
	r.store.dropOwner()
	if r.heap != nil {
		r.heap.give(span{r.base, r.footprint()})
	}
	if r.pool != nil {
		r.pool.used -= r.reach
	}
}
