package driver

import "durans/internal/api/cuda/abi"

// An array keeps its texels in rows with no padding.
type array struct {
	abi.CUDA_ARRAY3D_DESCRIPTOR
	region *region
}

// texelSize fails the call for a format that does not exist.
func texelSize(format abi.CUarray_format, channels uint32) uint64 {
	require(format.ElementSize() != 0 && (channels == 1 || channels == 2 || channels == 4), invalidValue)
	return format.ElementSize() * uint64(channels)
}

func (a *array) extent() extent {
	return extent{a.Width * texelSize(a.Format, a.NumChannels), max(a.Height, 1), max(a.Depth, 1)}
}

// side returns a part of the array for a copy.
func (a *array) side(p place, e extent) side {
	whole, texel := a.extent(), texelSize(a.Format, a.NumChannels)
	fits := func(start, size, limit uint64) bool { return start <= limit && size <= limit-start }
	require(fits(p.x, e.width, whole.width) && fits(p.y, e.height, whole.height) && fits(p.z, e.depth, whole.depth), invalidValue)
	require(p.x%texel == 0 && e.width%texel == 0, invalidValue)
	s := side{kind: deviceMemory, pitch: whole.width, slicePitch: whole.width * whole.height}
	s.address = a.region.base + p.z*s.slicePitch + p.y*s.pitch + p.x
	return s
}

func checkArrayShape(d *abi.CUDA_ARRAY3D_DESCRIPTOR) {
	require(d.Width > 0 && d.Flags < 2*abi.CUDA_ARRAY3D_TEXTURE_GATHER, invalidValue)
	require(d.Flags&abi.CUDA_ARRAY3D_CUBEMAP == 0, notSupported)
	require(d.Flags&abi.CUDA_ARRAY3D_TEXTURE_GATHER == 0 || d.Height > 0 && d.Depth == 0, invalidValue)
	switch {
	case d.Flags&abi.CUDA_ARRAY3D_LAYERED != 0:
		require(d.Depth > 0 && d.Depth <= maxLayers && max(d.Width, d.Height) <= maxLayerSide, invalidValue)
	case d.Depth > 0:
		require(d.Height > 0 && max(d.Width, d.Height, d.Depth) <= maxVolumeSide, invalidValue)
	default:
		require(d.Width <= maxArrayWidth && d.Height <= maxArrayHeight, invalidValue)
	}
}

func (c *call) Array3DCreate(out *abi.CUarray, descriptor *abi.CUDA_ARRAY3D_DESCRIPTOR) abi.CUresult {
	c.potentiallyUnsafe()
	ctx := c.context()
	require(out != nil && descriptor != nil, invalidValue)
	checkArrayShape(descriptor)
	a := &array{CUDA_ARRAY3D_DESCRIPTOR: *descriptor}
	e := a.extent()
	a.region = ctx.allocate(arrayData, e.width*e.height*e.depth)
	require(a.region != nil, outOfMemory)
	return put(out, abi.CUarray(c.register(a, ctx)))
}

func (c *call) ArrayCreate(out *abi.CUarray, d *abi.CUDA_ARRAY_DESCRIPTOR) abi.CUresult {
	require(d != nil, invalidValue)
	return c.Array3DCreate(out, &abi.CUDA_ARRAY3D_DESCRIPTOR{Width: d.Width, Height: d.Height, Format: d.Format, NumChannels: d.NumChannels})
}

func (c *call) Array3DGetDescriptor(out *abi.CUDA_ARRAY3D_DESCRIPTOR, handle abi.CUarray) abi.CUresult {
	c.context()
	return put(out, lookup[array](c, handle).CUDA_ARRAY3D_DESCRIPTOR)
}

func (c *call) ArrayGetDescriptor(out *abi.CUDA_ARRAY_DESCRIPTOR, handle abi.CUarray) abi.CUresult {
	c.context()
	a := lookup[array](c, handle)
	require(a.Depth == 0, invalidValue)
	return put(out, abi.CUDA_ARRAY_DESCRIPTOR{Width: a.Width, Height: a.Height, Format: a.Format, NumChannels: a.NumChannels})
}

// ArrayDestroy waits for the context's work, as MemFree does.
func (c *call) ArrayDestroy(handle abi.CUarray) abi.CUresult {
	c.potentiallyUnsafe()
	c.context()
	r := lookup[array](c, handle).region
	c.unregister(uint64(handle), r.context)
	return c.freeWhenIdle(r)
}
