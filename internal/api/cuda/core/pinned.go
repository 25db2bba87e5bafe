package core

import (
	"golang.org/x/sys/unix"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
)

// Pinned memory is ordinary memory of the program's, which copies reach as they reach any other.
// It differs only in that an asynchronous copy need not be finished with it when the call returns.

func (x *context) pin(r *region) {
	r.context = x
	x.host.add(r)
	x.batch.setPinned(x.host.hull())
	x.owned[r] = true
}

func (x *context) unpin(r *region) {
	x.host.remove(r)
	x.batch.setPinned(x.host.hull())
	delete(x.owned, r)
	if r.mapping != nil {
		_ = unix.Munmap(r.mapping) // the mapping is whole, and ours
		r.mapping = nil
	}
}

// MemAllocHost is cuMemAllocHost.
func (c *call) MemAllocHost(pointer *abi.Pointer, size uint64) abi.CUresult {
	return c.MemHostAlloc(pointer, size, 0)
}

// MemHostAlloc is cuMemHostAlloc.
func (c *call) MemHostAlloc(pointer *abi.Pointer, size uint64, flags uint32) abi.CUresult {
	if result := c.checkUnsafeCall(); result != success {
		return result
	}
	x, result := c.context()
	switch {
	case result != success:
		return result
	case pointer == nil || flags&^(abi.CU_MEMHOSTALLOC_PORTABLE|abi.CU_MEMHOSTALLOC_DEVICEMAP|abi.CU_MEMHOSTALLOC_WRITECOMBINED) != 0:
		return invalidValue
	case size == 0:
		return answer(pointer, 0)
	}
	mapping, err := unix.Mmap(-1, 0, int(min(size, 1<<62)), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return abi.CUDA_ERROR_OUT_OF_MEMORY
	}
	r := c.newRegion(uint64(addressOf(&mapping[0])), size)
	r.mapping, r.flags = mapping, flags
	// The program may have unmapped registered memory without telling CUDA.
	for stale := c.host.overlapping(r.addresses()); stale != nil; stale = c.host.overlapping(r.addresses()) {
		stale.destroy()
	}
	x.pin(r)
	return answer(pointer, abi.Pointer(r.address))
}

// MemHostRegister is cuMemHostRegister.
func (c *call) MemHostRegister(pointer abi.Pointer, size uint64, flags uint32) abi.CUresult {
	if result := c.checkUnsafeCall(); result != success {
		return result
	}
	x, result := c.context()
	if result != success {
		return result
	}
	const known = abi.CU_MEMHOSTREGISTER_PORTABLE | abi.CU_MEMHOSTREGISTER_DEVICEMAP | abi.CU_MEMHOSTREGISTER_IOMEMORY | abi.CU_MEMHOSTREGISTER_READ_ONLY
	if pointer == 0 || size == 0 || size > op.ArenaSize<<8 || flags&^known != 0 || c.arena.holds(uint64(pointer)) {
		return invalidValue
	}
	r := c.newRegion(uint64(pointer), size)
	r.flags = flags
	if c.host.overlapping(r.addresses()) != nil {
		return abi.CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED
	}
	x.pin(r)
	return success
}

// MemFreeHost is cuMemFreeHost.
func (c *call) MemFreeHost(pointer abi.Pointer) abi.CUresult {
	if result := c.checkUnsafeCall(); result != success {
		return result
	}
	r := c.host.find(uint64(pointer))
	if r != nil && r.address == uint64(pointer) && r.mapping != nil {
		return c.releaseHost(r)
	}
	if _, result := c.context(); result != success || pointer == 0 {
		return result
	}
	return invalidValue
}

// MemHostUnregister is cuMemHostUnregister.
func (c *call) MemHostUnregister(pointer abi.Pointer) abi.CUresult {
	if result := c.checkUnsafeCall(); result != success {
		return result
	}
	switch r := c.host.find(uint64(pointer)); {
	case r == nil:
		return abi.CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED
	case r.address != uint64(pointer) || r.mapping != nil:
		return invalidValue
	default:
		return c.releaseHost(r)
	}
}

// releaseHost first waits for every device, since any may have a copy under way that uses the memory.
func (c *call) releaseHost(r *region) abi.CUresult {
	c.finishAll()
	r.destroy()
	return c.status(r.context.session)
}

func (c *call) finishAll() {
	for _, d := range c.devices {
		if s := d.session; s != nil && !s.domain.IsLost() {
			c.finishSession(s)
		}
	}
}

// MemHostGetFlags is cuMemHostGetFlags.
func (c *call) MemHostGetFlags(flags *uint32, pointer abi.Pointer) abi.CUresult {
	if _, result := c.context(); result != success {
		return result
	}
	r := c.host.find(uint64(pointer))
	if r == nil {
		return invalidValue
	}
	return answer(flags, r.flags)
}
