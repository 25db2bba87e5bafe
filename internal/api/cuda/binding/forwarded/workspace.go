package forwarded

import (
	"math/bits"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/native"
)

const (
	workspaceAlignment = 256
	minWorkspace       = 2 << 20
	// maxWorkspace bounds the device memory that the program does not know of. With the earlier blocks, it is less than twice this.
	maxWorkspace = 64 << 20
)

// Workspace is device memory that a library gets in place of the program's workspace. It lies outside the arena, so what the library leaves
// in it is never hashed or saved. One is enough for a device, whose work runs on one stream.
type Workspace struct {
	// blocks ends with the largest. A graph may still hold the address of an earlier one.
	blocks []abi.CUdeviceptr
	size   uint64
	// failed is the smallest size that could not be allocated, or zero.
	failed uint64
}

// InPlaceOf returns the address that the library is to get for a workspace of the program's.
// That is the program's own if the library may refuse it, or if there is no other.
func (w *Workspace) InPlaceOf(address, size uint64) uint64 {
	if address == 0 || address%workspaceAlignment != 0 || size == 0 || size > maxWorkspace {
		return address
	}
	if size > w.size && !w.grow(max(minWorkspace, uint64(1)<<bits.Len64(size-1))) {
		return address
	}
	return uint64(w.blocks[len(w.blocks)-1])
}

func (w *Workspace) grow(size uint64) bool {
	if w.failed != 0 && size >= w.failed {
		return false
	}
	// In any other mode, an allocation would end a capture that is under way.
	mode := abi.CU_STREAM_CAPTURE_MODE_RELAXED
	native.ThreadExchangeStreamCaptureMode(&mode)
	defer native.ThreadExchangeStreamCaptureMode(&mode)
	var block abi.CUdeviceptr
	if native.MemAlloc(&block, size) != abi.CUDA_SUCCESS {
		w.failed = size
		return false
	}
	w.blocks, w.size = append(w.blocks, block), size
	return true
}

// Close frees the memory.
func (w *Workspace) Close() {
	for _, block := range w.blocks {
		native.MemFree(block)
	}
	*w = Workspace{}
}
