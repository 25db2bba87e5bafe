package core

// #include "batch.h"
import "C"

import (
	"sync/atomic"
	"unsafe"

	"durans/internal/api/cuda/abi"
	"durans/internal/base/interval"
)

// batch is the core's side of the front's struct batch.
type batch struct{ shared *C.struct_batch }

type permit = C.struct_permit

// batchedLaunch has the layout of a struct batched_launch.
type batchedLaunch struct {
	function      abi.CUfunction
	stream        abi.CUstream
	context       uintptr
	thread        uint64
	grid, block   [3]uint32
	shared        uint32
	attributeList uint32
	perThread     bool
	params        [C.BATCH_PARAM_BYTES]byte
}

var _ [unsafe.Sizeof(batchedLaunch{})]byte = [C.sizeof_struct_batched_launch]byte{}

func atomicWord(p *C.uint64_t) *atomic.Uint64 { return (*atomic.Uint64)(unsafe.Pointer(p)) }

func (b batch) state() *atomic.Uint32 { return (*atomic.Uint32)(unsafe.Pointer(&b.shared.state)) }

func (b batch) isOpen() bool { return b.state().Load() != C.BATCH_CLOSED }

// open must be called under the client's lock, and only if the batch is closed.
func (b batch) open() { b.state().Store(C.BATCH_OPEN) }

// close reports whether it could close the batch, which it cannot while a thread is adding a launch.
func (b batch) close() bool { return b.state().CompareAndSwap(C.BATCH_OPEN, C.BATCH_CLOSED) }

func (b batch) added() uint64 { return atomicWord(&b.shared.added).Load() }

// next returns the oldest launch, or nil. The launch is valid until pop.
func (b batch) next() *batchedLaunch {
	taken := atomicWord(&b.shared.taken).Load()
	if taken == b.added() {
		return nil
	}
	return (*batchedLaunch)(unsafe.Pointer(&b.shared.slots[taken%C.BATCH_SLOTS]))
}

func (b batch) pop() { atomicWord(&b.shared.taken).Add(1) }

// revokePermits follows any change after which the core might not take a launch that it took before.
func (b batch) revokePermits() { atomicWord(&b.shared.epoch).Add(1) }

func (b batch) setPinned(hull interval.Span) {
	atomicWord(&b.shared.pinned_from).Store(hull.From)
	atomicWord(&b.shared.pinned_to).Store(hull.To)
}

// permitLimits is the launches of a function that a permit covers: see struct permit.
type permitLimits struct {
	gridUnit, maxGrid    [3]uint32
	minShared, maxShared uint32
	attributeList        uint32
}

// fillPermit does nothing if the call has no room for a permit, or the batch none for the function's parameters.
func (b batch) fillPermit(p *permit, f *function, limits *permitLimits) {
	if p == nil || len(f.info.Params) > len(p.params) || f.paramSize > C.BATCH_PARAM_BYTES {
		return
	}
	p.epoch, p.function = C.uint64_t(atomicWord(&b.shared.epoch).Load()), C.uint64_t(f.handle)
	p.min_shared, p.max_shared, p.attribute_list = C.uint32_t(limits.minShared), C.uint32_t(limits.maxShared), C.uint32_t(limits.attributeList)
	p.param_count, p.param_bytes = C.uint32_t(len(f.info.Params)), C.uint32_t(f.paramSize)
	for i := range limits.maxGrid {
		p.grid_unit[i], p.max_grid[i] = C.uint32_t(limits.gridUnit[i]), C.uint32_t(limits.maxGrid[i])
	}
	for i, param := range f.info.Params {
		p.params[i].offset, p.params[i].size = C.uint16_t(param.Offset), C.uint16_t(param.Size)
	}
}
