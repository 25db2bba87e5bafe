package core

import (
	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
	"durans/internal/base/interval"
	"durans/internal/protocol/command"
)

// A copy or a fill may span adjacent mappings, but a command names one allocation for each side. So such a transfer is cut into parts.

// resolveMapped is resolve for the bytes of a span that starts in a mapping.
func (c *call) resolveMapped(place op.Place, span interval.Span) (end, abi.CUresult) {
	regions := c.mappingsOver(span)
	if regions == nil {
		return end{}, invalidValue
	}
	first := regions[0]
	place.Mem, place.Offset = first.mem, span.From-first.address
	found := end{Place: place, session: first.session}
	if len(regions) > 1 {
		found.spanned = regions
	}
	for _, r := range regions {
		if result := c.status(r.session); result != success {
			return end{}, result
		}
		if r.mapped.access == abi.CU_MEM_ACCESS_FLAGS_PROT_NONE {
			return end{}, invalidValue
		}
		found.readOnly = found.readOnly || r.mapped.access == abi.CU_MEM_ACCESS_FLAGS_PROT_READ
	}
	return found, success
}

// plus returns the end that starts some bytes further on.
func (h end) plus(bytes uint64) end {
	h.Offset += bytes
	for len(h.spanned) > 1 && h.Offset >= h.spanned[0].size {
		h.Offset -= h.spanned[0].size
		h.spanned = h.spanned[1:]
		h.Mem, h.session = h.spanned[0].mem, h.spanned[0].session
	}
	return h
}

// pitch returns the bytes from one step along a dimension to the next.
func (h end) pitch(dimension int) uint64 { return [3]uint64{1, h.RowPitch, h.SlicePitch}[dimension] }

// fitting returns how many of a transfer's steps along its outermost dimension lie in the end's first allocation.
func (h end) fitting(e command.Extent, dimension int) uint64 {
	if h.spanned == nil {
		return e[dimension]
	}
	one := e
	one[dimension] = 1
	room, size := h.spanned[0].size-h.Offset, h.Range(one, command.Reads).Size
	if size > room {
		return 0
	}
	return min(e[dimension], (room-size)/h.pitch(dimension)+1)
}

// part returns the end for a transfer that lies in its first allocation.
func (h end) part(e command.Extent) end {
	if h.spanned != nil {
		h.Place, h.spanned = tighten(h.Place, e), nil
	}
	return h
}

// eachPart calls f for parts of a transfer that lie in one allocation on each side, until f returns an error.
func eachPart(to, from end, e command.Extent, f func(to, from end, e command.Extent) abi.CUresult) abi.CUresult {
	dimension := 2
	for dimension > 0 && e[dimension] == 1 {
		dimension--
	}
	for left := e[dimension]; left > 0; {
		var result abi.CUresult
		part := e
		part[dimension] = left
		part[dimension] = min(to.fitting(part, dimension), from.fitting(part, dimension))
		if part[dimension] > 0 {
			result = f(to.part(part), from.part(part), part)
		} else { // a mapping ends inside the first slice or row
			part[dimension] = 1
			result = eachPart(to, from, part, f)
		}
		if result != success {
			return result
		}
		left -= part[dimension]
		to, from = to.plus(part[dimension]*to.pitch(dimension)), from.plus(part[dimension]*from.pitch(dimension))
	}
	return success
}
