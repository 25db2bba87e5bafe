package driver

import "durans/internal/api/cuda/abi"

// A place is one side of a copy as the program describes it.
type place struct {
	memoryType    abi.CUmemorytype
	host          abi.Pointer
	device        abi.CUdeviceptr // also for CU_MEMORYTYPE_UNIFIED
	array         abi.CUarray
	x, y, z       uint64 // x is in bytes
	pitch, height uint64
}

func onHost(p abi.Pointer) place { return place{memoryType: abi.CU_MEMORYTYPE_HOST, host: p} }

func onDevice(p abi.CUdeviceptr) place { return place{memoryType: abi.CU_MEMORYTYPE_DEVICE, device: p} }

func anywhere(p abi.CUdeviceptr) place {
	return place{memoryType: abi.CU_MEMORYTYPE_UNIFIED, device: p}
}

func inArray(a abi.CUarray, x uint64) place {
	return place{memoryType: abi.CU_MEMORYTYPE_ARRAY, array: a, x: x}
}

// resolve checks a place against the extent of a copy.
func (c *call) resolve(p place, e extent) side {
	base := uint64(p.device)
	switch p.memoryType {
	case abi.CU_MEMORYTYPE_ARRAY:
		return lookup[array](c, p.array).side(p, e)
	case abi.CU_MEMORYTYPE_HOST:
		base = uint64(p.host)
	default:
		require(p.memoryType == abi.CU_MEMORYTYPE_DEVICE || p.memoryType == abi.CU_MEMORYTYPE_UNIFIED, invalidValue)
	}
	if e.height > 1 || e.depth > 1 {
		require(p.pitch >= multiplyAdd(1, p.x, e.width) && p.pitch <= maxPitch, invalidValue)
	}
	if e.depth > 1 {
		require(p.height >= multiplyAdd(1, p.y, e.height), invalidValue)
	}
	s := side{pitch: p.pitch, slicePitch: multiplyAdd(p.pitch, p.height, 0)}
	s.address = multiplyAdd(p.z, s.slicePitch, multiplyAdd(p.y, p.pitch, multiplyAdd(1, p.x, base)))
	return c.classify(s, p.memoryType, e)
}

func (c *call) copy(when timing, to, from place, e extent) abi.CUresult {
	s := c.streamNamed(when.stream)
	if s.context.sticky != success && !when.async {
		return s.context.synchronize() // it prints the message of a failed assert
	}
	c.streamFor(when)
	switch {
	case e.empty():
		return success
	case s.capture != nil:
		return s.record(c.copyTask(to, from, e))
	}
	return c.transfer(s, when.async, c.resolve(to, e), c.resolve(from, e), e)
}

func (c *call) copy2D(when timing, m *abi.CUDA_MEMCPY2D) abi.CUresult {
	require(m != nil, invalidValue)
	to := place{m.DstMemoryType, m.DstHost, m.DstDevice, m.DstArray, m.DstXInBytes, m.DstY, 0, m.DstPitch, 0}
	from := place{m.SrcMemoryType, m.SrcHost, m.SrcDevice, m.SrcArray, m.SrcXInBytes, m.SrcY, 0, m.SrcPitch, 0}
	return c.copy(when, to, from, extent{m.WidthInBytes, m.Height, 1})
}

func (c *call) copy3D(when timing, m *abi.CUDA_MEMCPY3D) abi.CUresult {
	to, from, e := placesOf(m)
	return c.copy(when, to, from, e)
}

func placesOf(m *abi.CUDA_MEMCPY3D) (to, from place, e extent) {
	require(m != nil && m.SrcLOD == 0 && m.DstLOD == 0, invalidValue)
	to = place{m.DstMemoryType, m.DstHost, m.DstDevice, m.DstArray, m.DstXInBytes, m.DstY, m.DstZ, m.DstPitch, m.DstHeight}
	from = place{m.SrcMemoryType, m.SrcHost, m.SrcDevice, m.SrcArray, m.SrcXInBytes, m.SrcY, m.SrcZ, m.SrcPitch, m.SrcHeight}
	return to, from, extent{m.WidthInBytes, m.Height, m.Depth}
}

func (c *call) copy3DPeer(when timing, m *abi.CUDA_MEMCPY3D_PEER) abi.CUresult {
	require(m != nil && m.SrcLOD == 0 && m.DstLOD == 0, invalidValue)
	to := place{m.DstMemoryType, m.DstHost, m.DstDevice, m.DstArray, m.DstXInBytes, m.DstY, m.DstZ, m.DstPitch, m.DstHeight}
	from := place{m.SrcMemoryType, m.SrcHost, m.SrcDevice, m.SrcArray, m.SrcXInBytes, m.SrcY, m.SrcZ, m.SrcPitch, m.SrcHeight}
	return c.copyPeer(when, to, m.DstContext, from, m.SrcContext, extent{m.WidthInBytes, m.Height, m.Depth})
}

// copyPeer orders a blocking copy after the earlier work, and before the later work, of both contexts' legacy streams.
func (c *call) copyPeer(when timing, to place, toContext abi.CUcontext, from place, fromContext abi.CUcontext, e extent) abi.CUresult {
	s := c.streamFor(when)
	peers := []*stream{c.contextNamed(toContext).usable().legacy, c.contextNamed(fromContext).usable().legacy}
	if when.async {
		return c.copy(when, to, from, e)
	}
	s.enqueue(work{after: append(peers[0].drained(), peers[1].drained()...)})
	result := c.copy(when, to, from, e)
	for _, peer := range peers {
		peer.enqueue(work{after: []mark{s.end()}})
	}
	return result
}
