package core

import (
	"encoding/binary"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
	"durans/internal/base/interval"
)

// addVariables makes the objects that a new module needs before any of its kernels runs.
func (c *call) addVariables(m *module, variables []op.VariableInfo) abi.CUresult {
	m.listed = make(map[string]uint64, len(variables))
	var literals []string
	for _, v := range variables {
		m.listed[v.Name] = v.Size
		if v.Literal {
			literals = append(literals, v.Name)
		}
		if v.OnDemand || v.Size == 0 {
			continue
		}
		if _, result := c.variableNamed(m, v.Name); result != success {
			return result
		}
	}
	if len(literals) == 0 {
		return success
	}
	id, _, result := c.create(m.context.session, op.Spec{Literals: &op.Literals{Module: m.id, Names: literals}}, 0)
	m.literals = id
	return result
}

// variableNamed returns a variable's allocation, which it makes if there is none yet.
func (c *call) variableNamed(m *module, name string) (*region, abi.CUresult) {
	if v := m.variables[name]; v != nil {
		return v, success
	}
	s, size := m.context.session, m.listed[name]
	if size == 0 {
		return nil, abi.CUDA_ERROR_NOT_FOUND
	}
	id, data, result := c.create(s, op.Spec{Variable: &op.Variable{Module: m.id, Name: name}}, size)
	if result != success {
		return nil, result
	}
	if first := m.variables[name]; first != nil { // another thread has asked for the variable meanwhile
		c.client.Destroy(id)
		return first, success
	}
	v := c.newRegion(binary.LittleEndian.Uint64(data), size)
	v.context, v.session, v.mem = m.context, s, id
	m.variables[name] = v
	return v, success
}

// expose makes a variable's address one that the program can use.
//
// The drivers of two workers, on two servers or before and after a recovery, may give two variables the same address. A copy could not
// tell those apart, so the program gets an alias for the second: an address in the arena, at which a kernel would fault.
func (d *driver) expose(v *region) abi.CUresult {
	switch d.variables.overlapping(v.addresses()) {
	case v:
		return success
	case nil:
		v.ambiguous = !d.arena.reserve(v.addresses())
	default:
		alias := d.arena.take(roundUp(v.size, op.SlabUnit))
		if alias == 0 {
			return abi.CUDA_ERROR_OUT_OF_MEMORY
		}
		v.driverAddress, v.address = v.address, alias
		d.aliases++
		d.batch.revokePermits()
	}
	d.variables.add(v)
	return success
}

// withdraw undoes expose, if that has been done.
func (d *driver) withdraw(v *region) {
	d.variables.remove(v)
	if v.driverAddress != 0 {
		d.aliases--
		d.arena.give(interval.Span{From: v.address, To: v.address + roundUp(v.size, op.SlabUnit)})
	}
}

// replaceAliases gives a launch's parameters the driver's addresses.
func (d *driver) replaceAliases(params []byte) {
	for ; len(params) >= 8; params = params[8:] {
		word := binary.LittleEndian.Uint64(params)
		if v := d.variables.find(word); v != nil && v.driverAddress != 0 {
			binary.LittleEndian.PutUint64(params, v.driverAddress+word-v.address)
		}
	}
}
