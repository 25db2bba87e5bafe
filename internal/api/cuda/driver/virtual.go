package driver

import (
	"cmp"
	"fmt"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/native"
	"durans/internal/api/cuda/op"
	"durans/internal/protocol/command"
	"durans/internal/worker"
)

// The program's physical memory may have no mapping, or one that cannot be written. So the backend maps it once more, at an
// address that the driver chooses, and copies, checkpoints and restores use only that mapping. CUDA allows several mappings of the
// same memory, provided that an operation which writes through one has ended before another is used. The one stream sees to that.

// mapping is physical memory at one of the program's addresses.
type mapping struct {
	device        *device
	address, size uint64
}

func (m *memory) allocatePhysical() *worker.Failure {
	// Until the driver has both ranges, it could choose an address in one of them.
	if f := cmp.Or(arenaRange.reserve(), virtualRange.reserve()); f != nil {
		return f
	}
	if r := m.device.createPhysical(&m.physical, m.size); r != success {
		return classify(r)
	}
	var address abi.CUdeviceptr
	r := native.MemAddressReserve(&address, m.size, 0, 0, 0)
	if r == success {
		r = m.device.mapPhysical(uint64(address), m.size, m.physical, abi.CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
		if r != success {
			native.MemAddressFree(address, m.size)
		}
	}
	if r != success {
		native.MemRelease(m.physical)
		return classify(r)
	}
	m.kind, m.address = physicalMemory, uint64(address)
	return nil
}

func (m *memory) freePhysical() {
	native.MemUnmap(abi.CUdeviceptr(m.address), m.size)
	native.MemAddressFree(abi.CUdeviceptr(m.address), m.size)
	native.MemRelease(m.physical)
}

func (d *Driver) createMapping(c *command.Command, spec *op.Mapping) *worker.Failure {
	f := d.addMapping(c.Object, spec)
	if f != nil && c.Flags&command.Replay != 0 {
		f.Severity = worker.Broken // the launches that the client has sent already would fault, and a kernel would be blamed
	}
	return f
}

func (d *Driver) addMapping(id command.ID, spec *op.Mapping) *worker.Failure {
	m := lookUp[memory](d, spec.Physical)
	if m == nil || m.kind != physicalMemory {
		return missing(spec.Physical)
	}
	if !virtualRange.holds(spec.Address, m.size) {
		return malformed(fmt.Errorf("a mapping at %#x lies outside the range for mappings", spec.Address))
	}
	access := abi.CU_MEM_ACCESS_FLAGS_PROT_READWRITE
	if spec.ReadOnly {
		access = abi.CU_MEM_ACCESS_FLAGS_PROT_READ
	}
	defer m.device.enter()()
	if r := m.device.mapPhysical(spec.Address, m.size, m.physical, access); r != success {
		return classify(r)
	}
	d.add(id, &mapping{device: m.device, address: spec.Address, size: m.size})
	return nil
}

func (m *mapping) unmap() { native.MemUnmap(abi.CUdeviceptr(m.address), m.size) }
