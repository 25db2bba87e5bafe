package driver

import (
	"math/bits"

	"durans/internal/api/cuda/abi"
)

// maxStaged is the largest copy from pageable memory that returns before the device has the data.
const maxStaged = 1 << 20

// extent is the size of a copy or a fill. Its width is in bytes.
type extent struct{ width, height, depth uint64 }

func line(size uint64) extent { return extent{size, 1, 1} }

func (e extent) empty() bool { return e.width == 0 || e.height == 0 || e.depth == 0 }

// memoryKind is what decides when a copy happens.
type memoryKind uint8

const (
	pageableMemory memoryKind = iota
	pinnedMemory
	deviceMemory
)

// A side is the source or the destination of a copy.
type side struct {
	kind              memoryKind
	address           uint64
	pitch, slicePitch uint64
	staged            []byte // if not nil, the address is an offset in these bytes
	syncMemops        bool
}

// multiplyAdd returns a*b + c, and fails the call if that overflows.
func multiplyAdd(a, b, c uint64) uint64 {
	high, low := bits.Mul64(a, b)
	sum, carry := bits.Add64(low, c, 0)
	require(high == 0 && carry == 0, invalidValue)
	return sum
}

// classify finds out what memory a side is in, and fails the call unless all of the side lies in one allocation or in adjacent mappings.
func (c *call) classify(s side, memoryType abi.CUmemorytype, e extent) side {
	size := multiplyAdd(e.depth-1, s.slicePitch, multiplyAdd(e.height-1, s.pitch, e.width))
	end := multiplyAdd(1, s.address, size)
	r := c.space.known(s.address)
	if r == nil {
		require(memoryType != abi.CU_MEMORYTYPE_DEVICE && s.address != 0 && !c.space.isDeviceAddress(s.address), invalidValue)
		return s
	}
	s.kind, s.syncMemops = deviceMemory, r.syncMemops
	if r.onHost() {
		s.kind = pinnedMemory
	} else {
		require(memoryType != abi.CU_MEMORYTYPE_HOST, invalidValue)
	}
	for {
		require(r.access != abi.CU_MEM_ACCESS_FLAGS_PROT_NONE, invalidValue)
		if end <= r.end() {
			return s
		}
		next := c.space.known(r.end())
		require(r.kind == mapped && next != nil && next.kind == mapped, invalidValue)
		r = next
	}
}

// piece returns the bytes at an offset in the side, as far as they are contiguous, or nil for a fault.
func (s side) piece(a *access, offset, size uint64, plan intent) []byte {
	switch {
	case s.staged != nil:
		return s.staged[offset:][:size]
	case s.kind == pageableMemory:
		return abi.Pointer(s.address + offset).Bytes(size)
	}
	return a.piece(s.address+offset, size, plan)
}

// copyRows does a copy now. It is called without the lock.
func copyRows(ctx *context, to, from side, e extent) abi.CUresult {
	writer, reader := access{context: ctx}, access{context: ctx}
	finish := func(result abi.CUresult) abi.CUresult { return writer.finish(reader.finish(result)) }
	for z := range e.depth {
		for y := range e.height {
			for x := uint64(0); x < e.width; {
				source := from.piece(&reader, z*from.slicePitch+y*from.pitch+x, e.width-x, reading)
				target := to.piece(&writer, z*to.slicePitch+y*to.pitch+x, uint64(len(source)), overwriting)
				if len(target) == 0 {
					return finish(illegalAddress)
				}
				x += uint64(copy(target, source))
			}
		}
	}
	return finish(success)
}

// transfer queues a copy, and waits as little as the documentation of the driver's synchronisation behaviour allows.
func (c *call) transfer(s *stream, async bool, to, from side, e extent) abi.CUresult {
	ctx := s.context
	var waits bool
	switch {
	case from.kind == pageableMemory && to.kind == deviceMemory && e.width*e.height*e.depth <= maxStaged:
		if !async && ctx.synchronize(append(s.implicitOrder(), s.end())...) != success {
			return ctx.sticky
		}
		staging := side{pitch: e.width, slicePitch: e.width * e.height, staged: make([]byte, e.width*e.height*e.depth)}
		copyRows(ctx, staging, from, e) // neither side needs the lock
		from = staging
	case from.kind == pageableMemory || to.kind == pageableMemory || from.kind == pinnedMemory && to.kind == pinnedMemory:
		waits = true
	case from.kind == pinnedMemory || to.kind == pinnedMemory:
		waits = !async
	}
	run := func() abi.CUresult { return copyRows(ctx, to, from, e) }
	kind := uploadCommand
	if from.kind == deviceMemory {
		kind = copyCommand
	}
	if to.kind == deviceMemory && c.drops(kind) {
		run = nil
	}
	end := s.enqueue(work{run: run})
	if waits || !async && (to.syncMemops || from.syncMemops || ctx.syncsMemops()) {
		return ctx.synchronize(end)
	}
	return success
}

func (ctx *context) syncsMemops() bool { return ctx.flags&uint32(abi.CU_CTX_SYNC_MEMOPS) != 0 }

// timing says on which stream a copy or a fill runs, and whether it is one of the calls whose names end in Async.
type timing struct {
	stream abi.CUstream
	async  bool
}

var blocking = timing{}

func on(stream abi.CUstream) timing { return timing{stream, true} }

func (c *call) streamFor(when timing) *stream {
	if when.async {
		return c.capturable(when.stream)
	}
	return c.stream(when.stream)
}

// fill queues a fill of rows of count elements. Only a blocking fill of host memory waits.
func fill[T byte | uint16 | uint32](c *call, when timing, address abi.CUdeviceptr, pitch uint64, value T, count, height uint64) abi.CUresult {
	s := c.streamFor(when)
	p := abi.CUDA_MEMSET_NODE_PARAMS{Dst: address, Pitch: pitch, Value: uint32(value), ElementSize: uint32(len(abi.BytesOf(&value))), Width: count, Height: height}
	switch {
	case count == 0 || height == 0 || c.drops(fillCommand):
		return success
	case s.capture != nil:
		return s.record(c.fillTask(&p))
	}
	to, run := c.prepareFill(s.context, p)
	end := s.enqueue(work{run: run})
	if !when.async && (to.kind == pinnedMemory || to.syncMemops || s.context.syncsMemops()) {
		return s.context.synchronize(end)
	}
	return success
}

// prepareFill checks a fill that is not empty, and returns its memory and the function that runs it in a context.
func (c *call) prepareFill(ctx *context, p abi.CUDA_MEMSET_NODE_PARAMS) (side, func() abi.CUresult) {
	unit, pattern := uint64(p.ElementSize), abi.BytesOf(&p.Value)[:p.ElementSize]
	e := extent{multiplyAdd(p.Width, unit, 0), p.Height, 1}
	require(uint64(p.Dst)%unit == 0 && (p.Height == 1 || p.Pitch%unit == 0 && p.Pitch >= e.width), invalidValue)
	to := c.classify(side{address: uint64(p.Dst), pitch: p.Pitch}, abi.CU_MEMORYTYPE_DEVICE, e)
	plan := overwriting
	if p.Value == 0 && to.kind == deviceMemory {
		plan = zeroing
	}
	return to, func() abi.CUresult {
		a := access{context: ctx}
		for y := range e.height {
			for x := uint64(0); x < e.width; {
				target := to.piece(&a, y*p.Pitch+x, e.width-x, plan)
				if target == nil {
					return a.finish(illegalAddress)
				}
				if plan != zeroing {
					repeat(target, pattern)
				}
				x += uint64(len(target))
			}
		}
		return a.finish(success)
	}
}
