package core

import (
	"durans/internal/api/cuda/abi"
	"durans/internal/protocol/command"
)

// These are the driver's many copies and fills, each in the terms of transfer.go.

func (c *call) copyBytes(to, from side, size uint64, turn order) abi.CUresult {
	return c.transfer(to, from, command.Extent{size, 1, 1}, turn)
}

func (c *call) copy2D(s *abi.CUDA_MEMCPY2D, turn order) abi.CUresult {
	if s == nil {
		return invalidValue
	}
	to := describedSide(s.DstMemoryType, s.DstHost, s.DstDevice, s.DstArray, [3]uint64{s.DstXInBytes, s.DstY}, s.DstPitch, 0)
	from := describedSide(s.SrcMemoryType, s.SrcHost, s.SrcDevice, s.SrcArray, [3]uint64{s.SrcXInBytes, s.SrcY}, s.SrcPitch, 0)
	return c.transfer(to, from, command.Extent{s.WidthInBytes, s.Height, 1}, turn)
}

func (c *call) copy3D(s *abi.CUDA_MEMCPY3D, turn order) abi.CUresult {
	if s == nil || s.SrcLOD != 0 || s.DstLOD != 0 {
		return invalidValue
	}
	to, from, e := sidesOf(s)
	return c.transfer(to, from, e, turn)
}

func sidesOf(s *abi.CUDA_MEMCPY3D) (to, from side, e command.Extent) {
	to = describedSide(s.DstMemoryType, s.DstHost, s.DstDevice, s.DstArray, [3]uint64{s.DstXInBytes, s.DstY, s.DstZ}, s.DstPitch, s.DstHeight)
	from = describedSide(s.SrcMemoryType, s.SrcHost, s.SrcDevice, s.SrcArray, [3]uint64{s.SrcXInBytes, s.SrcY, s.SrcZ}, s.SrcPitch, s.SrcHeight)
	return to, from, command.Extent{s.WidthInBytes, s.Height, s.Depth}
}

// withoutContexts gives the other fields of a copy between contexts, which have the same places. The pointers say where the memory is.
func withoutContexts(s *abi.CUDA_MEMCPY3D_PEER) *abi.CUDA_MEMCPY3D {
	return abi.At[abi.CUDA_MEMCPY3D](abi.Pointer(addressOf(s)))
}

// Memcpy is cuMemcpy.
func (c *call) Memcpy(to, from abi.CUdeviceptr, size uint64) abi.CUresult {
	return c.copyBytes(eitherSide(to), eitherSide(from), size, synchronous)
}

// MemcpyAsync is cuMemcpyAsync.
func (c *call) MemcpyAsync(to, from abi.CUdeviceptr, size uint64, stream abi.CUstream) abi.CUresult {
	return c.copyBytes(eitherSide(to), eitherSide(from), size, on(stream))
}

// MemcpyPeer is cuMemcpyPeer.
func (c *call) MemcpyPeer(to abi.CUdeviceptr, _ abi.CUcontext, from abi.CUdeviceptr, _ abi.CUcontext, size uint64) abi.CUresult {
	return c.copyBytes(deviceSide(to), deviceSide(from), size, synchronous)
}

// MemcpyPeerAsync is cuMemcpyPeerAsync.
func (c *call) MemcpyPeerAsync(to abi.CUdeviceptr, _ abi.CUcontext, from abi.CUdeviceptr, _ abi.CUcontext, size uint64, stream abi.CUstream) abi.CUresult {
	return c.copyBytes(deviceSide(to), deviceSide(from), size, on(stream))
}

// MemcpyHtoD is cuMemcpyHtoD.
func (c *call) MemcpyHtoD(to abi.CUdeviceptr, from abi.Pointer, size uint64) abi.CUresult {
	return c.copyBytes(deviceSide(to), hostSide(from), size, synchronous)
}

// MemcpyHtoDAsync is cuMemcpyHtoDAsync.
func (c *call) MemcpyHtoDAsync(to abi.CUdeviceptr, from abi.Pointer, size uint64, stream abi.CUstream) abi.CUresult {
	return c.copyBytes(deviceSide(to), hostSide(from), size, on(stream))
}

// MemcpyDtoH is cuMemcpyDtoH.
func (c *call) MemcpyDtoH(to abi.Pointer, from abi.CUdeviceptr, size uint64) abi.CUresult {
	return c.copyBytes(hostSide(to), deviceSide(from), size, synchronous)
}

// MemcpyDtoHAsync is cuMemcpyDtoHAsync.
func (c *call) MemcpyDtoHAsync(to abi.Pointer, from abi.CUdeviceptr, size uint64, stream abi.CUstream) abi.CUresult {
	return c.copyBytes(hostSide(to), deviceSide(from), size, on(stream))
}

// MemcpyDtoD is cuMemcpyDtoD.
func (c *call) MemcpyDtoD(to abi.CUdeviceptr, from abi.CUdeviceptr, size uint64) abi.CUresult {
	return c.copyBytes(deviceSide(to), deviceSide(from), size, synchronous)
}

// MemcpyDtoDAsync is cuMemcpyDtoDAsync.
func (c *call) MemcpyDtoDAsync(to abi.CUdeviceptr, from abi.CUdeviceptr, size uint64, stream abi.CUstream) abi.CUresult {
	return c.copyBytes(deviceSide(to), deviceSide(from), size, on(stream))
}

// MemcpyDtoA is cuMemcpyDtoA.
func (c *call) MemcpyDtoA(to abi.CUarray, toOffset uint64, from abi.CUdeviceptr, size uint64) abi.CUresult {
	return c.copyBytes(arraySide(to, toOffset), deviceSide(from), size, synchronous)
}

// MemcpyAtoD is cuMemcpyAtoD.
func (c *call) MemcpyAtoD(to abi.CUdeviceptr, from abi.CUarray, fromOffset uint64, size uint64) abi.CUresult {
	return c.copyBytes(deviceSide(to), arraySide(from, fromOffset), size, synchronous)
}

// MemcpyHtoA is cuMemcpyHtoA.
func (c *call) MemcpyHtoA(to abi.CUarray, toOffset uint64, from abi.Pointer, size uint64) abi.CUresult {
	return c.copyBytes(arraySide(to, toOffset), hostSide(from), size, synchronous)
}

// MemcpyHtoAAsync is cuMemcpyHtoAAsync.
func (c *call) MemcpyHtoAAsync(to abi.CUarray, toOffset uint64, from abi.Pointer, size uint64, stream abi.CUstream) abi.CUresult {
	return c.copyBytes(arraySide(to, toOffset), hostSide(from), size, on(stream))
}

// MemcpyAtoH is cuMemcpyAtoH.
func (c *call) MemcpyAtoH(to abi.Pointer, from abi.CUarray, fromOffset uint64, size uint64) abi.CUresult {
	return c.copyBytes(hostSide(to), arraySide(from, fromOffset), size, synchronous)
}

// MemcpyAtoHAsync is cuMemcpyAtoHAsync.
func (c *call) MemcpyAtoHAsync(to abi.Pointer, from abi.CUarray, fromOffset uint64, size uint64, stream abi.CUstream) abi.CUresult {
	return c.copyBytes(hostSide(to), arraySide(from, fromOffset), size, on(stream))
}

// MemcpyAtoA is cuMemcpyAtoA.
func (c *call) MemcpyAtoA(to abi.CUarray, toOffset uint64, from abi.CUarray, fromOffset uint64, size uint64) abi.CUresult {
	return c.copyBytes(arraySide(to, toOffset), arraySide(from, fromOffset), size, synchronous)
}

// Memcpy2D is cuMemcpy2D.
func (c *call) Memcpy2D(shape *abi.CUDA_MEMCPY2D) abi.CUresult {
	return c.copy2D(shape, synchronous)
}

// Memcpy2DAsync is cuMemcpy2DAsync.
func (c *call) Memcpy2DAsync(shape *abi.CUDA_MEMCPY2D, stream abi.CUstream) abi.CUresult {
	return c.copy2D(shape, on(stream))
}

// Memcpy2DUnaligned is cuMemcpy2DUnaligned.
func (c *call) Memcpy2DUnaligned(shape *abi.CUDA_MEMCPY2D) abi.CUresult {
	return c.copy2D(shape, synchronous)
}

// Memcpy3D is cuMemcpy3D.
func (c *call) Memcpy3D(shape *abi.CUDA_MEMCPY3D) abi.CUresult {
	return c.copy3D(shape, synchronous)
}

// Memcpy3DAsync is cuMemcpy3DAsync.
func (c *call) Memcpy3DAsync(shape *abi.CUDA_MEMCPY3D, stream abi.CUstream) abi.CUresult {
	return c.copy3D(shape, on(stream))
}

// Memcpy3DPeer is cuMemcpy3DPeer.
func (c *call) Memcpy3DPeer(shape *abi.CUDA_MEMCPY3D_PEER) abi.CUresult {
	return c.copy3D(withoutContexts(shape), synchronous)
}

// Memcpy3DPeerAsync is cuMemcpy3DPeerAsync.
func (c *call) Memcpy3DPeerAsync(shape *abi.CUDA_MEMCPY3D_PEER, stream abi.CUstream) abi.CUresult {
	return c.copy3D(withoutContexts(shape), on(stream))
}

// MemsetD8 is cuMemsetD8.
func (c *call) MemsetD8(to abi.CUdeviceptr, value byte, count uint64) abi.CUresult {
	return c.fill(to, 0, uint32(value), 1, count, 1, synchronous)
}

// MemsetD8Async is cuMemsetD8Async.
func (c *call) MemsetD8Async(to abi.CUdeviceptr, value byte, count uint64, stream abi.CUstream) abi.CUresult {
	return c.fill(to, 0, uint32(value), 1, count, 1, on(stream))
}

// MemsetD2D8 is cuMemsetD2D8.
func (c *call) MemsetD2D8(to abi.CUdeviceptr, pitch uint64, value byte, width, rows uint64) abi.CUresult {
	return c.fill(to, pitch, uint32(value), 1, width, rows, synchronous)
}

// MemsetD2D8Async is cuMemsetD2D8Async.
func (c *call) MemsetD2D8Async(to abi.CUdeviceptr, pitch uint64, value byte, width, rows uint64, stream abi.CUstream) abi.CUresult {
	return c.fill(to, pitch, uint32(value), 1, width, rows, on(stream))
}

// MemsetD16 is cuMemsetD16.
func (c *call) MemsetD16(to abi.CUdeviceptr, value uint16, count uint64) abi.CUresult {
	return c.fill(to, 0, uint32(value), 2, count, 1, synchronous)
}

// MemsetD16Async is cuMemsetD16Async.
func (c *call) MemsetD16Async(to abi.CUdeviceptr, value uint16, count uint64, stream abi.CUstream) abi.CUresult {
	return c.fill(to, 0, uint32(value), 2, count, 1, on(stream))
}

// MemsetD2D16 is cuMemsetD2D16.
func (c *call) MemsetD2D16(to abi.CUdeviceptr, pitch uint64, value uint16, width, rows uint64) abi.CUresult {
	return c.fill(to, pitch, uint32(value), 2, width, rows, synchronous)
}

// MemsetD2D16Async is cuMemsetD2D16Async.
func (c *call) MemsetD2D16Async(to abi.CUdeviceptr, pitch uint64, value uint16, width, rows uint64, stream abi.CUstream) abi.CUresult {
	return c.fill(to, pitch, uint32(value), 2, width, rows, on(stream))
}

// MemsetD32 is cuMemsetD32.
func (c *call) MemsetD32(to abi.CUdeviceptr, value uint32, count uint64) abi.CUresult {
	return c.fill(to, 0, value, 4, count, 1, synchronous)
}

// MemsetD32Async is cuMemsetD32Async.
func (c *call) MemsetD32Async(to abi.CUdeviceptr, value uint32, count uint64, stream abi.CUstream) abi.CUresult {
	return c.fill(to, 0, value, 4, count, 1, on(stream))
}

// MemsetD2D32 is cuMemsetD2D32.
func (c *call) MemsetD2D32(to abi.CUdeviceptr, pitch uint64, value uint32, width, rows uint64) abi.CUresult {
	return c.fill(to, pitch, value, 4, width, rows, synchronous)
}

// MemsetD2D32Async is cuMemsetD2D32Async.
func (c *call) MemsetD2D32Async(to abi.CUdeviceptr, pitch uint64, value uint32, width, rows uint64, stream abi.CUstream) abi.CUresult {
	return c.fill(to, pitch, value, 4, width, rows, on(stream))
}
