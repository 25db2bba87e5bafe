package core

import (
	"math/bits"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
	"durans/internal/base/interval"
	"durans/internal/client/engine"
	"durans/internal/protocol/command"
)

// side is one end of a copy or a fill, as the program has described it.
type side struct {
	kind    abi.CUmemorytype
	address uint64
	array   abi.CUarray
	// origin is the bytes into a row, the row and the slice at which the transfer starts.
	origin [3]uint64
	// pitch is the bytes from one row to the next, and height the rows from one slice to the next. An array has its own.
	pitch, height uint64
}

func hostSide(p abi.Pointer) side { return side{kind: abi.CU_MEMORYTYPE_HOST, address: uint64(p)} }

func deviceSide(p abi.CUdeviceptr) side {
	return side{kind: abi.CU_MEMORYTYPE_DEVICE, address: uint64(p)}
}

func eitherSide(p abi.CUdeviceptr) side {
	return side{kind: abi.CU_MEMORYTYPE_UNIFIED, address: uint64(p)}
}

func arraySide(a abi.CUarray, offset uint64) side {
	return side{kind: abi.CU_MEMORYTYPE_ARRAY, array: a, origin: [3]uint64{offset}}
}

// describedSide is a side from the fields of a CUDA_MEMCPY3D.
func describedSide(kind abi.CUmemorytype, host abi.Pointer, device abi.CUdeviceptr, a abi.CUarray, origin [3]uint64, pitch, height uint64) side {
	s := side{kind: kind, address: uint64(device), array: a, origin: origin, pitch: pitch, height: height}
	if kind == abi.CU_MEMORYTYPE_HOST {
		s.address = uint64(host)
	}
	return s
}

// end is a side that has been found and checked. In host memory it has no session, and the Offset of its Place is an address.
type end struct {
	op.Place
	session *session
	pinned  bool
	// spanned is nil unless the side lies in several mappings. It then lists them, and the Place is in the first: see eachPart.
	spanned  []*region
	readOnly bool
}

// tooLarge is more than any size or offset that can be valid, and small enough that a few can be added.
const tooLarge = 1 << 60

// product multiplies, and gives tooLarge in place of anything larger.
func product(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	if high != 0 {
		return tooLarge
	}
	return min(low, tooLarge)
}

// resolve finds the memory of a side, and checks that a transfer, which must not be empty, lies within it.
func (c *call) resolve(s side, e command.Extent) (end, abi.CUresult) {
	if max(s.origin[0], s.origin[1], s.origin[2], e[0], e[1], e[2]) >= tooLarge {
		return end{}, invalidValue
	}
	if s.kind == abi.CU_MEMORYTYPE_ARRAY {
		return c.resolveArray(s, e)
	}
	severalSlices := s.origin[2]+e[2] > 1
	severalRows := s.origin[1]+e[1] > 1 || severalSlices
	if severalRows && s.pitch < s.origin[0]+e[0] || severalSlices && s.height < s.origin[1]+e[1] {
		return end{}, invalidValue
	}
	place := op.Place{RowPitch: s.pitch, SlicePitch: product(s.pitch, s.height)}
	start := s.origin[0] + product(s.origin[1], place.RowPitch) + product(s.origin[2], place.SlicePitch)
	size := e[0] + product(e[1]-1, place.RowPitch) + product(e[2]-1, place.SlicePitch)
	if s.address == 0 || max(s.address, start, size) >= tooLarge {
		return end{}, invalidValue
	}
	start += s.address
	place = tighten(place, e)

	r, result := c.regionOf(s.kind, start)
	switch {
	case result != success:
		return end{}, result
	case r != nil && r.mapped != nil:
		return c.resolveMapped(place, interval.Span{From: start, To: start + size})
	case r != nil && r.onDevice() && start+size > r.address+r.size:
		return end{}, invalidValue
	case r != nil && r.onDevice():
		place.Mem, place.Offset = r.mem, r.offset+start-r.address
		return end{Place: place, session: r.session}, c.status(r.session)
	}
	place.Offset = start
	return end{Place: place, pinned: r != nil && start+size <= r.address+r.size}, success
}

// regionOf returns the memory at an address that the program says is of a kind, or nil for ordinary host memory.
// Like the driver, it goes by what the memory really is where it can tell.
func (c *call) regionOf(kind abi.CUmemorytype, address uint64) (r *region, result abi.CUresult) {
	switch {
	case kind == abi.CU_MEMORYTYPE_HOST && !c.arena.holds(address):
		return c.host.find(address), success
	case kind == abi.CU_MEMORYTYPE_HOST, kind == abi.CU_MEMORYTYPE_UNIFIED:
		r, result = c.anyRegion(address)
	case kind == abi.CU_MEMORYTYPE_DEVICE:
		if r = c.deviceRegion(address); r == nil {
			r = c.host.find(address)
		}
	default:
		return nil, invalidValue
	}
	if result == success && r == nil && (kind == abi.CU_MEMORYTYPE_DEVICE || c.arena.holds(address)) {
		return nil, invalidValue
	}
	return r, result
}

func (c *call) resolveArray(s side, e command.Extent) (end, abi.CUresult) {
	a := lookup[array](c.driver, s.array)
	if a == nil {
		return end{}, invalidHandle
	}
	for i, size := range a.extent {
		if s.origin[i]+e[i] > size {
			return end{}, invalidValue
		}
	}
	if element := a.elementSize(); s.origin[0]%element != 0 || e[0]%element != 0 {
		return end{}, invalidValue
	}
	place := op.Place{Mem: a.id, RowPitch: a.extent[0], SlicePitch: a.extent[0] * a.extent[1]}
	place.Offset = s.origin[0] + s.origin[1]*place.RowPitch + s.origin[2]*place.SlicePitch
	return end{Place: place, session: a.context.session}, c.status(a.context.session)
}

// tighten replaces the pitches that a transfer has no use for with those of its packed form.
func tighten(p op.Place, e command.Extent) op.Place {
	if e[1] == 1 && e[2] == 1 {
		p.RowPitch = e[0]
	}
	if e[2] == 1 {
		p.SlicePitch = p.RowPitch * e[1]
	}
	return p
}

// memory returns the host's side of a transfer.
func (h end) memory(e command.Extent) engine.Memory {
	bytes := abi.Pointer(h.Offset).Bytes(h.Range(e, command.Reads).Size)
	return engine.Memory{Bytes: bytes, Extent: e, RowPitch: h.RowPitch, SlicePitch: h.SlicePitch}
}

// eachRow calls f with the bytes of each row of a transfer, and the row's place in the packed form.
func eachRow(m engine.Memory, f func(row []byte, packed uint64)) {
	for z := range m.Extent[2] {
		for y := range m.Extent[1] {
			f(m.Bytes[z*m.SlicePitch+y*m.RowPitch:][:m.Extent[0]], (z*m.Extent[1]+y)*m.Extent[0])
		}
	}
}

// packed returns memory of our own for the packed form of a transfer.
func packed(e command.Extent) engine.Memory {
	return engine.Memory{Bytes: make([]byte, e.Bytes()), Extent: e, RowPitch: e[0], SlicePitch: e[0] * e[1]}
}

// snapshot returns a copy of host memory.
func snapshot(m engine.Memory) engine.Memory {
	own := packed(m.Extent)
	eachRow(m, func(row []byte, at uint64) { copy(own.Bytes[at:], row) })
	return own
}
