package core

import (
	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
	"durans/internal/protocol/command"
)

type array struct {
	context    *context
	handle     uintptr
	id         command.ID
	descriptor abi.CUDA_ARRAY3D_DESCRIPTOR
	extent     command.Extent
}

func (a *array) elementSize() uint64 {
	return a.descriptor.Format.ElementSize() * uint64(a.descriptor.NumChannels)
}

func (a *array) destroy() {
	delete(a.context.owned, a)
	a.context.handles.remove(a.handle)
	a.context.destroyMemory(a.id)
}

// ArrayCreate is cuArrayCreate.
func (c *call) ArrayCreate(handle *abi.CUarray, d *abi.CUDA_ARRAY_DESCRIPTOR) abi.CUresult {
	if d == nil {
		return invalidValue
	}
	return c.Array3DCreate(handle, &abi.CUDA_ARRAY3D_DESCRIPTOR{Width: d.Width, Height: d.Height, Format: d.Format, NumChannels: d.NumChannels})
}

// firstPackedFormat is the lowest of the formats for video and for compressed blocks.
const firstPackedFormat = 0x50

// Array3DCreate is cuArray3DCreate.
func (c *call) Array3DCreate(handle *abi.CUarray, d *abi.CUDA_ARRAY3D_DESCRIPTOR) abi.CUresult {
	if result := c.checkUnsafeCall(); result != success {
		return result
	}
	const plain = abi.CUDA_ARRAY3D_LAYERED | abi.CUDA_ARRAY3D_SURFACE_LDST | abi.CUDA_ARRAY3D_CUBEMAP | abi.CUDA_ARRAY3D_TEXTURE_GATHER
	x, result := c.context()
	switch {
	case result != success:
		return result
	case handle == nil || d == nil:
		return invalidValue
	case d.Format >= firstPackedFormat || d.Flags&^plain != 0:
		return c.refuse("cuArray3DCreate", "sparse arrays, or formats for video, graphics and compressed blocks", "use plain arrays of integers or floats")
	}
	a := &array{context: x, descriptor: *d}
	a.extent = command.Extent{product(d.Width, a.elementSize()), max(d.Height, 1), max(d.Depth, 1)}
	size := product(product(a.extent[0], a.extent[1]), a.extent[2])
	if size == 0 || size == tooLarge {
		return invalidValue
	}
	spec := &op.Array{
		Device: x.queue.ID(), Width: d.Width, Height: d.Height, Depth: d.Depth, Format: uint32(d.Format), Channels: d.NumChannels, Flags: d.Flags,
	}
	if a.id, result = c.createMemory(x.session, op.Spec{Array: spec}, size); result != success {
		return result
	}
	a.handle = c.handles.add(a)
	x.owned[a] = true
	return answerHandle(handle, a.handle)
}

// Array3DGetDescriptor is cuArray3DGetDescriptor.
func (c *call) Array3DGetDescriptor(to *abi.CUDA_ARRAY3D_DESCRIPTOR, handle abi.CUarray) abi.CUresult {
	a := lookup[array](c.driver, handle)
	if a == nil {
		return invalidHandle
	}
	return answer(to, a.descriptor)
}

// ArrayGetDescriptor is cuArrayGetDescriptor.
func (c *call) ArrayGetDescriptor(to *abi.CUDA_ARRAY_DESCRIPTOR, handle abi.CUarray) abi.CUresult {
	var d abi.CUDA_ARRAY3D_DESCRIPTOR
	if result := c.Array3DGetDescriptor(&d, handle); result != success {
		return result
	}
	if d.Depth != 0 {
		return invalidValue
	}
	return answer(to, abi.CUDA_ARRAY_DESCRIPTOR{Width: d.Width, Height: d.Height, Format: d.Format, NumChannels: d.NumChannels})
}

// ArrayDestroy is cuArrayDestroy, which waits for the device as the driver's does.
func (c *call) ArrayDestroy(handle abi.CUarray) abi.CUresult {
	if result := c.checkUnsafeCall(); result != success {
		return result
	}
	a := lookup[array](c.driver, handle)
	if a == nil {
		return invalidHandle
	}
	return c.finishAndDestroy(a.context, a)
}
