package driver

import (
	"fmt"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/native"
	"durans/internal/api/cuda/op"
	"durans/internal/protocol/command"
	"durans/internal/worker"
)

// memory is an allocation.
type memory struct {
	kind     memoryKind
	device   *device
	size     uint64
	address  uint64 // zero for an array
	array    *array
	physical abi.CUmemGenericAllocationHandle // only physicalMemory keeps its handle
	// substitutes lists the words whose value on the device is not the one that the client knows. Slabs and arrays have none.
	substitutes []substitute
	// initial is the substitutes that a variable starts with, for the addresses in its initial data.
	initial []substitute
}

type memoryKind uint8

const (
	plainMemory memoryKind = iota // the client's or a detector's own, which no kernel of the program's can reach
	slabMemory
	physicalMemory
	arrayMemory
	variableMemory
)

// array is the shape of a CUDA array. A dimension that the array lacks counts as 1.
type array struct {
	handle  abi.CUarray
	element uint64
	extent  command.Extent
}

// allocate runs the Create of an allocation, whose memory it leaves to obtain.
func (d *Driver) allocate(c *command.Command, deviceID command.ID, obtain func(*memory) *worker.Failure) *worker.Failure {
	dev := lookUp[device](d, deviceID)
	if dev == nil {
		return missing(deviceID)
	}
	if f := d.charge(c.Size); f != nil {
		return f
	}
	defer dev.enter()()
	m := &memory{device: dev, size: c.Size}
	if f := obtain(m); f != nil {
		d.refund(c.Size)
		return f
	}
	d.add(c.Object, m)
	if m.kind == plainMemory && c.Flags&command.Reachable == 0 {
		return nil
	}
	return broken(m.zero(0, m.size))
}

func (m *memory) allocatePlain() *worker.Failure {
	return classify(native.MemAlloc((*abi.CUdeviceptr)(&m.address), m.size))
}

func (d *Driver) mapSlab(m *memory, address uint64) *worker.Failure {
	if at := address - op.ArenaStart; at >= op.ArenaSize || m.size > op.ArenaSize-at {
		return malformed(fmt.Errorf("a slab at %#x lies outside the arena", address))
	}
	m.kind, m.address = slabMemory, address
	return m.device.mapAt(address, m.size)
}

func (m *memory) allocateArray(spec *op.Array) *worker.Failure {
	format := abi.CUarray_format(spec.Format)
	a := &array{element: format.ElementSize() * uint64(spec.Channels)}
	a.extent = command.Extent{spec.Width * a.element, max(spec.Height, 1), max(spec.Depth, 1)}
	if m.size == 0 || a.extent.Bytes() != m.size {
		return classify(abi.CUDA_ERROR_INVALID_VALUE)
	}
	if m.device.scratch == 0 {
		var scratch abi.CUdeviceptr
		if r := native.MemAlloc(&scratch, scratchSize); r != success {
			return classify(r)
		}
		m.device.scratch = uint64(scratch)
	}
	m.kind, m.array = arrayMemory, a
	return classify(native.Array3DCreate(&a.handle, &abi.CUDA_ARRAY3D_DESCRIPTOR{
		Width: spec.Width, Height: spec.Height, Depth: spec.Depth, Format: format, NumChannels: spec.Channels, Flags: spec.Flags,
	}))
}

// zero queues the clearing of some of the allocation.
func (m *memory) zero(offset, size uint64) abi.CUresult {
	dev := m.device
	if m.array == nil {
		return native.MemsetD8Async(abi.CUdeviceptr(m.address+offset), 0, size, dev.stream)
	}
	r := native.MemsetD8Async(abi.CUdeviceptr(dev.scratch), 0, min(size, command.PieceSize), dev.stream)
	for at := uint64(0); at < size && r == success; at += command.PieceSize {
		r = dev.copyBytes(m.at(offset+at), side{at: dev.scratch}, min(size-at, command.PieceSize))
	}
	return r
}

func (d *Driver) free(m *memory) {
	switch m.kind {
	case plainMemory:
		native.MemFree(abi.CUdeviceptr(m.address))
	case slabMemory:
		native.MemUnmap(abi.CUdeviceptr(m.address), m.size)
	case physicalMemory:
		m.freePhysical()
	case arrayMemory:
		native.ArrayDestroy(m.array.handle)
	case variableMemory:
		d.stale.forget(m) // the memory is its module's
		return
	}
	d.refund(m.size)
}
