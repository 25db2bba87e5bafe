package core

import (
	"slices"

	"golang.org/x/sys/unix"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
	"durans/internal/base/interval"
)

// reservation is a range of addresses from cuMemAddressReserve. No worker hears of it, since each holds the whole of op's virtual range.
type reservation struct {
	span interval.Span
	// retired says that a worker may still have a lost session's mapping here, so the addresses are not given out again.
	retired bool
}

func (r *reservation) addresses() interval.Span { return r.span }

// reservationStep is how far the search for free addresses moves on when it meets memory of the host's.
const reservationStep = 1 << 30

// tryReserve reports whether a span can become a reservation. If so, the host can no longer use its addresses.
func (d *driver) tryReserve(span interval.Span) bool {
	inRange := span.From >= op.VirtualStart && span.From < span.To && span.To <= op.VirtualStart+op.VirtualSize
	return inRange && d.unreserved.Covers(span.From, span.To) && d.arena.reserve(span)
}

// findAddresses returns the start of a new reservation, which is the hint if possible, or zero if there is no room.
func (d *driver) findAddresses(size, alignment, hint uint64) uint64 {
	if hint%alignment == 0 && d.tryReserve(interval.Span{From: hint, To: hint + size}) {
		return hint
	}
	for _, free := range d.unreserved {
		for at := roundUp(free.From, alignment); at+size <= free.To; at += max(alignment, reservationStep) {
			if d.tryReserve(interval.Span{From: at, To: at + size}) {
				return at
			}
		}
	}
	return 0
}

// MemAddressReserve is cuMemAddressReserve.
func (c *call) MemAddressReserve(address *abi.CUdeviceptr, size, alignment uint64, hint abi.CUdeviceptr, flags uint64) abi.CUresult {
	page := uint64(unix.Getpagesize())
	if address == nil || flags != 0 || size == 0 || size%page != 0 || uint64(hint)%page != 0 || alignment&(alignment-1) != 0 {
		return invalidValue
	}
	if max(size, alignment) > op.VirtualSize {
		return abi.CUDA_ERROR_OUT_OF_MEMORY
	}
	start := c.findAddresses(size, max(alignment, op.SlabUnit), uint64(hint))
	if start == 0 {
		c.refuseWith("reserved addresses", "cuMemAddressReserve has failed: a program may reserve 16 TiB of addresses at most, and less under `ulimit -v`")
		return abi.CUDA_ERROR_OUT_OF_MEMORY
	}
	c.unreserved = c.unreserved.Without(start, start+size)
	c.reservations.add(&reservation{span: interval.Span{From: start, To: start + size}})
	return answer(address, abi.CUdeviceptr(start))
}

// MemAddressFree is cuMemAddressFree.
func (c *call) MemAddressFree(address abi.CUdeviceptr, size uint64) abi.CUresult {
	r := c.reservations.find(uint64(address))
	if r == nil || r.span != spanAt(address, size) || c.mappings.overlapping(r.span) != nil {
		return invalidValue
	}
	c.reservations.remove(r)
	if !r.retired {
		c.unreserved = c.unreserved.With(r.span.From, r.span.To)
	}
	return success
}

// spanAt returns a range that the program has named. One that would wrap around is empty.
func spanAt(address abi.CUdeviceptr, size uint64) interval.Span {
	return interval.Span{From: uint64(address), To: max(uint64(address), uint64(address)+size)}
}

// mappingsOver returns the adjacent mappings that hold all of a span, or nil if the span is empty or any of it is not mapped.
func (d *driver) mappingsOver(span interval.Span) []*region {
	first, next := d.mappings.after(span.From), span.From
	last := first
	for ; next < span.To; last++ {
		if last == len(d.mappings.items) || d.mappings.items[last].address > next {
			return nil
		}
		next = d.mappings.items[last].addresses().To
	}
	if last == first {
		return nil
	}
	return slices.Clone(d.mappings.items[first:last])
}
