package driver

import (
	"bytes"

	"durans/internal/api/cuda/abi"
)

// An access is one running operation's view of memory. It looks addresses up when the operation runs, and not when it was queued.
// Its methods are called without the lock.
type access struct {
	context *context
	held    map[*region]bool
	last    *region
	joins   []join
}

// hold returns the region at an address, or nil if the address faults. The region's bytes stay in place until finish.
func (a *access) hold(address uint64) *region {
	if r := a.last; r != nil && address-r.base < r.reach {
		return r
	}
	a.context.mu.Lock()
	defer a.context.mu.Unlock()
	r := a.context.space.at(address)
	if r == nil || r.notYet || r.access == abi.CU_MEM_ACCESS_FLAGS_PROT_NONE {
		return nil
	}
	if a.held == nil {
		a.held = map[*region]bool{}
	}
	if !a.held[r] {
		a.held[r] = true
		r.store.users++
	}
	a.last = r
	return r
}

// finish ends the operation. It is a fault if the program has freed memory that the operation was using.
func (a *access) finish(result abi.CUresult) abi.CUresult {
	for _, j := range a.joins {
		j.writeBack()
	}
	if len(a.held) == 0 {
		return result
	}
	a.context.mu.Lock()
	defer a.context.mu.Unlock()
	for r := range a.held {
		if r.removed && r.kind != kernelMalloc && result == success {
			result = illegalAddress
		}
		r.store.dropUser()
	}
	return result
}

// piece returns as much of the start of a range as lies in one region, or nil if the first address faults.
func (a *access) piece(address, size uint64, plan intent) []byte {
	r := a.hold(address)
	if r == nil {
		return nil
	}
	start := address - r.base
	return r.store.bytes(start, start+min(size, r.reach-start), plan)
}

// join is a copy of a range that lies in several mappings.
type join struct {
	pieces       [][]byte
	given, first []byte // the operation's copy, and what it held at the start
}

// joined returns a copy of a range in adjacent mappings, or nil if any of it would fault. finish writes the changes to the copy back.
func (a *access) joined(address, size uint64) []byte {
	var j join
	for done := uint64(0); done < size; done = uint64(len(j.first)) {
		if r := a.forKernel(address + done); r == nil || r.kind != mapped {
			return nil
		}
		piece := a.piece(address+done, size-done, reading)
		j.pieces = append(j.pieces, piece)
		j.first = append(j.first, piece...)
	}
	j.given = bytes.Clone(j.first)
	a.joins = append(a.joins, j)
	return j.given
}

func (j join) writeBack() {
	at := 0
	for _, piece := range j.pieces {
		for i := range piece {
			if j.given[at] != j.first[at] {
				piece[i] = j.given[at]
			}
			at++
		}
	}
}

// forKernel is hold for an address that a kernel uses. No other device or context can be reached.
func (a *access) forKernel(address uint64) *region {
	r := a.hold(address)
	switch {
	case r == nil || r.kind == pinned:
		return r
	case r.kind == registered || r.kind == arrayData || r.device != a.context.device || r.context != nil && r.context != a.context:
		return nil
	}
	return r
}

// Region serves the interpreter.
func (a *access) Region(address uint64) (uint64, []byte) {
	r := a.forKernel(address)
	if r == nil {
		return 0, nil
	}
	start, end := r.store.around(address - r.base)
	end = min(end, r.reach)
	return r.base + start, r.store.data[start:end:end]
}

// malloc and free serve kernels.
func (a *access) malloc(size uint64) uint64 {
	ctx := a.context
	ctx.mu.Lock()
	defer ctx.mu.Unlock()
	ctx.heapIsFixed = true
	if size > ctx.limits[abi.CU_LIMIT_MALLOC_HEAP_SIZE]-ctx.heapUsed {
		return 0
	}
	r := ctx.allocate(kernelMalloc, size)
	if r == nil {
		return 0
	}
	ctx.heapUsed += size
	return r.base
}

func (a *access) free(address uint64) bool {
	ctx := a.context
	ctx.mu.Lock()
	defer ctx.mu.Unlock()
	r := ctx.space.at(address)
	if r == nil || r.kind != kernelMalloc || r.base != address || r.context != ctx {
		return false
	}
	ctx.heapUsed -= r.size
	ctx.removeRegion(r)
	a.last = nil
	return true
}
