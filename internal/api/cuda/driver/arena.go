package driver

import (
	"fmt"
	"sync"

	"golang.org/x/sys/unix"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/image"
	"durans/internal/api/cuda/native"
	"durans/internal/api/cuda/op"
	"durans/internal/base/interval"
	"durans/internal/base/prose"
	"durans/internal/worker"
)

// reservedSize covers the client's arena and, after it, the range for the variables of modules.
const reservedSize = image.FixedStart + image.FixedSize - op.ArenaStart

// arena is what the backend has given out of the addresses that are the same in every worker.
type arena struct {
	blocks  interval.Set // the addresses that modules have
	modules int          // how many modules have some
}

// fixedRange is addresses that are the same in every worker. The driver grants them for the whole process.
type fixedRange struct {
	start, size uint64
	mu          sync.Mutex
	granted     bool
}

var (
	arenaRange   = fixedRange{start: op.ArenaStart, size: reservedSize}
	virtualRange = fixedRange{start: op.VirtualStart, size: op.VirtualSize}
)

func (x *fixedRange) holds(address, size uint64) bool {
	at := address - x.start
	return at < x.size && size <= x.size-at
}

// reserve hands the range from the process to the driver, the first time that it is needed.
func (x *fixedRange) reserve() *worker.Failure {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.granted {
		return nil
	}
	releaseRange(x.start)
	var got abi.CUdeviceptr
	r := native.MemAddressReserve(&got, x.size, op.SlabUnit, abi.CUdeviceptr(x.start), 0)
	x.granted = r == success && uint64(got) == x.start
	if x.granted || severity(r) == worker.Broken {
		return classify(r)
	}
	cause := r.String()
	if r == success {
		native.MemAddressFree(got, x.size)
		cause = fmt.Sprintf("it offered %#x instead", got)
	}
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &limit) == nil && limit.Cur < 2*x.size {
		cause += "; set `ulimit -v unlimited`"
	}
	return &worker.Failure{Severity: worker.Unwell, Status: int32(abi.CUDA_ERROR_OUT_OF_MEMORY), Text: fmt.Sprintf(
		"the CUDA driver did not grant the %s of addresses at %#x that keep device pointers the same in every worker (%s)",
		prose.Bytes(x.size), x.start, cause)}
}

func (dev *device) location() abi.CUmemLocation {
	return abi.CUmemLocation{Type: abi.CU_MEM_LOCATION_TYPE_DEVICE, Id: dev.ordinal}
}

func (dev *device) createPhysical(handle *abi.CUmemGenericAllocationHandle, size uint64) abi.CUresult {
	return native.MemCreate(handle, size, &abi.CUmemAllocationProp{Type: abi.CU_MEM_ALLOCATION_TYPE_PINNED, Location: dev.location()}, 0)
}

// mapPhysical maps memory at a reserved address, and gives the device access to it.
func (dev *device) mapPhysical(address, size uint64, handle abi.CUmemGenericAllocationHandle, access abi.CUmemAccess_flags) abi.CUresult {
	r := native.MemMap(abi.CUdeviceptr(address), size, 0, handle, 0)
	if r != success {
		return r
	}
	r = native.MemSetAccess(abi.CUdeviceptr(address), size, &abi.CUmemAccessDesc{Location: dev.location(), Flags: access}, 1)
	if r != success {
		native.MemUnmap(abi.CUdeviceptr(address), size)
	}
	return r
}

// mapAt puts new memory of the device at an address in the arena. The memory has any contents.
func (dev *device) mapAt(address, size uint64) *worker.Failure {
	if f := arenaRange.reserve(); f != nil {
		return f
	}
	var handle abi.CUmemGenericAllocationHandle
	r := dev.createPhysical(&handle, size)
	if r == success {
		r = dev.mapPhysical(address, size, handle, abi.CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
		native.MemRelease(handle) // the mapping keeps the memory
	}
	f := classify(r)
	if f != nil && f.Severity == worker.Refused { // the request is Durans's own, and not the program's
		f.Severity = worker.Unwell
		f.Text = fmt.Sprintf("the CUDA driver did not map %s at %#x (%v)", prose.Bytes(size), address, r)
	}
	return f
}
