package op

import (
	"iter"

	"durans/internal/api/cuda/abi"
	"durans/internal/base/wire"
	"durans/internal/protocol/command"
)

// Place is the device's side of a transfer, in a slab, an array or a variable.
type Place struct {
	Mem command.ID
	// Offset is that of the first byte. RowPitch and SlicePitch are the bytes from one row or slice to the next.
	Offset, RowPitch, SlicePitch uint64
}

// Range returns the part of the allocation from the first byte of a transfer to its last. The extent must not be empty.
func (p Place) Range(e command.Extent, mode command.Mode) command.Range {
	return command.Range{Mem: p.Mem, Offset: p.Offset, Size: (e[2]-1)*p.SlicePitch + (e[1]-1)*p.RowPitch + e[0], Mode: mode}
}

func (p Place) append(b []byte) []byte {
	return wire.Uint64(b, uint64(p.Mem), p.Offset, p.RowPitch, p.SlicePitch)
}

func readPlace(r *wire.Reader) Place {
	return Place{command.ID(r.Uint64()), r.Uint64(), r.Uint64(), r.Uint64()}
}

// Transfer is the payload of a Read or a Write whose bytes have gaps on the device. One with no gaps has no payload.
type Transfer struct {
	Place
	Extent command.Extent
}

// Append appends the payload to b.
func (t Transfer) Append(b []byte) []byte { return wire.Uint64(t.append(b), t.Extent[:]...) }

// Decode is the reverse of Append.
func (t *Transfer) Decode(payload []byte) error {
	r := wire.NewReader(payload)
	t.Place = readPlace(&r)
	r.Fill(t.Extent[:])
	return r.Err()
}

// Work is the first byte of an Exec's payload, which says what the rest is.
type Work byte

// The kinds of work.
const (
	CopyWork Work = iota + 1
	FillWork
	LaunchWork
	LibraryWork
	GraphWork
)

// WorkOf returns the kind of an Exec's payload, or zero if the payload is empty.
func WorkOf(payload []byte) Work {
	r := wire.NewReader(payload)
	return Work(r.Byte())
}

func readWork(payload []byte, kind Work) wire.Reader {
	r := wire.NewReader(payload)
	r.Require(Work(r.Byte()) == kind)
	return r
}

// Copy copies within one device.
type Copy struct {
	From, To Place
	Extent   command.Extent
}

// Append appends the payload to b.
func (c Copy) Append(b []byte) []byte {
	return wire.Uint64(c.To.append(c.From.append(append(b, byte(CopyWork)))), c.Extent[:]...)
}

// Decode is the reverse of Append.
func (c *Copy) Decode(payload []byte) error {
	r := readWork(payload, CopyWork)
	c.From, c.To = readPlace(&r), readPlace(&r)
	r.Fill(c.Extent[:])
	return r.Err()
}

// Fill sets rows of linear memory to copies of one element, which has 1, 2 or 4 bytes.
type Fill struct {
	Place
	// Width counts the elements of a row.
	Width, Rows        uint64
	ElementSize, Value uint32
}

// Append appends the payload to b.
func (f Fill) Append(b []byte) []byte {
	b = wire.Uint64(f.append(append(b, byte(FillWork))), f.Width, f.Rows)
	return wire.Uint32(wire.Uint32(b, f.ElementSize), f.Value)
}

// Decode is the reverse of Append.
func (f *Fill) Decode(payload []byte) error {
	r := readWork(payload, FillWork)
	*f = Fill{readPlace(&r), r.Uint64(), r.Uint64(), r.Uint32(), r.Uint32()}
	r.Require(f.ElementSize == 1 || f.ElementSize == 2 || f.ElementSize == 4)
	return r.Err()
}

// Launch runs a kernel.
type Launch struct {
	Function     command.ID
	Grid, Block  [3]uint32
	SharedMemory uint32
	// Attributes is the bytes of an array of CUlaunchAttribute, none of which holds a handle or a pointer.
	// A cooperative launch is one with the attribute for that.
	Attributes []byte
	// Params is the kernel's parameters, laid out as FunctionInfo.Params says, with zeros between them.
	Params []byte
}

// LaunchAttributes yields each of a launch's Attributes.
func LaunchAttributes(list []byte) iter.Seq[abi.CUlaunchAttribute] {
	return func(yield func(abi.CUlaunchAttribute) bool) {
		for rest := list; len(rest) > 0; {
			var attribute abi.CUlaunchAttribute
			rest = rest[copy(abi.BytesOf(&attribute), rest):]
			if !yield(attribute) {
				return
			}
		}
	}
}

// Append appends the payload to b. Params comes last, so a caller may leave it out and append the parameters itself.
func (l *Launch) Append(b []byte) []byte {
	b = wire.Uint64(append(b, byte(LaunchWork)), uint64(l.Function))
	for i := range l.Grid {
		b = wire.Uint32(wire.Uint32(b, l.Grid[i]), l.Block[i])
	}
	return append(wire.Bytes(wire.Uint32(b, l.SharedMemory), l.Attributes), l.Params...)
}

// Decode is the reverse of Append. The slices point into the payload.
func (l *Launch) Decode(payload []byte) error {
	r := readWork(payload, LaunchWork)
	l.Function = command.ID(r.Uint64())
	for i := range l.Grid {
		l.Grid[i], l.Block[i] = r.Uint32(), r.Uint32()
	}
	l.SharedMemory = r.Uint32()
	l.Attributes = r.Bytes()
	l.Params = r.Rest()
	return r.Err()
}
