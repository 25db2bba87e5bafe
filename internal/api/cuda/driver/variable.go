package driver

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/image"
	"durans/internal/api/cuda/native"
	"durans/internal/api/cuda/op"
	"durans/internal/base/interval"
	"durans/internal/protocol/command"
	"durans/internal/worker"
)

// minAddress is the least value that is taken for an address. Smaller ones cannot be told from a program's numbers.
const minAddress = 1 << 32

// createVariable finds a variable in its module, and compares where it is with where it was in earlier workers.
// No kernel that can write the variable has run yet, so the variable has its initial data.
func (d *Driver) createVariable(c *command.Command, spec *op.Variable) ([]byte, *worker.Failure) {
	mod := lookUp[module](d, spec.Module)
	if mod == nil {
		return nil, missing(spec.Module)
	}
	defer mod.device.enter()()
	address, size, r := mod.locate(spec.Name)
	if r == success && c.Size > size {
		r = abi.CUDA_ERROR_INVALID_VALUE
	}
	if r != success {
		return nil, classify(r)
	}
	if len(spec.Addresses) == 0 {
		spec.Pointers = mod.pointersIn(spec.Name)
	}
	m := &memory{kind: variableMemory, device: mod.device, size: c.Size, address: address}
	name := fmt.Sprintf("the device variable `%s`", spec.Name)
	changed := remember(&spec.Addresses, address)
	var former []place
	for _, old := range spec.Addresses {
		if old != address {
			former = append(former, place{placeAt(old, size), m, movedAddress(name)})
		}
	}
	target := movedAddress("what " + name + " first points to")
	if strings.HasPrefix(spec.Name, image.FunctionList) {
		target = "the address of a device function, and the driver has put that at another address in the new worker; " + functionRemedy
	}
	for _, offset := range slices.Sorted(maps.Keys(spec.Pointers)) {
		var word [wordSize]byte
		if r := native.MemcpyDtoH(pointerTo(word[:]), abi.CUdeviceptr(address+offset), wordSize); r != success {
			return nil, classify(r)
		}
		values, value := spec.Pointers[offset], binary.LittleEndian.Uint64(word[:])
		added := remember(&values, value)
		changed = changed || added
		spec.Pointers[offset] = values
		if values[0] != value {
			m.initial = append(m.initial, substitute{offset: offset, client: values[0], device: value})
		}
		for _, old := range values {
			if old != value && old >= minAddress {
				former = append(former, place{placeAt(old, 0), m, target})
			}
		}
	}
	m.substitutes = slices.Clone(m.initial)
	d.stale.former.add(former...)
	if address != spec.Addresses[0] {
		d.stale.present.add(place{placeAt(address, size), m, movedAddress(name)})
	}
	if changed {
		d.client.Amend(c.Object, op.Spec{Variable: spec}.Encode())
	}
	d.add(c.Object, m)
	return wordBytes(spec.Addresses[0]), nil
}

// placeAt returns the addresses that point into some bytes. C allows a pointer to their end.
func placeAt(address, size uint64) interval.Span {
	return interval.Span{From: address, To: address + size + 1}
}

// remember adds a value to a list that lacks it, and reports whether it did.
func remember(list *[]uint64, value uint64) bool {
	if slices.Contains(*list, value) {
		return false
	}
	*list = append(*list, value)
	return true
}
