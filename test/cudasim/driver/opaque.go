package driver

import (
	"encoding/binary"
	"strings"

	"github.com/zeebo/xxh3"

	"durans/internal/api/cuda/abi"
	"durans/test/cudasim/image"
)

// maxMixedVariables bounds the cost of a launch from a module that has very many variables.
const maxMixedVariables = 64

// A mixer stands for work that opaque mode does not run. It hashes the work's description and the first word of each piece of
// device memory that the work is given, and then writes over those words with values from the hash.
//
// Nothing goes into the hash that may differ between two runs of a program, or between a run with Durans and one without:
// no address, no handle, no padding of a structure, and no garbage in new memory.
type mixer struct {
	access  *access
	input   []byte
	targets [][]byte
}

func (m *mixer) addNumber(n uint64) { m.input = binary.LittleEndian.AppendUint64(m.input, n) }

// addValue hashes a value, unless it may be an address or a handle.
func (m *mixer) addValue(value uint64) {
	if value >= 1<<32 && value < 1<<47 {
		value = 1 << 32
	}
	m.addNumber(value)
}

// addPointer hashes the word of device memory at an address, and returns the word. It returns nil for any other value.
func (m *mixer) addPointer(address uint64) []byte {
	if r := m.access.forKernel(address); r == nil || r.onHost() {
		return nil
	}
	word := m.access.piece(address&^7, 8, reading)
	var value [8]byte
	for i, b := range word {
		if b != opaqueGarbage {
			value[i] = b
		}
	}
	m.addValue(binary.LittleEndian.Uint64(value[:]))
	return word
}

// addArgument hashes a scalar, and makes a target of each word in the argument that points to device memory.
// An argument of one byte may be an empty structure, and one of more than eight may have padding.
func (m *mixer) addArgument(data []byte) {
	if size := len(data); size == 2 || size == 4 || size == 8 {
		var value [8]byte
		copy(value[:], data)
		m.addValue(binary.LittleEndian.Uint64(value[:]))
	}
	for ; len(data) >= 8; data = data[8:] {
		if word := m.addPointer(binary.LittleEndian.Uint64(data)); word != nil {
			m.targets = append(m.targets, word)
		}
	}
}

func (m *mixer) write() {
	for i, word := range m.targets {
		hash := xxh3.HashSeed(m.input, uint64(i))
		copy(word, abi.BytesOf(&hash))
	}
}

// mix stands for a launch. The module's variables are inputs too, and are the targets if no argument points to device memory.
func (l *launch) mix(a *access) abi.CUresult {
	f := l.function
	m := mixer{access: a, input: []byte(f.Name)}
	m.input = append(m.input, a.context.settings.noise(f.Name)...)
	for i := range 3 {
		m.addNumber(uint64(l.Grid[i])<<32 | uint64(l.Block[i]))
	}
	m.addNumber(uint64(l.DynamicShared))
	if f.noLayout {
		m.addArgument(l.Params)
	} else {
		for _, p := range f.Params {
			m.addArgument(l.Params[p.Offset:][:p.Size])
		}
	}

	a.context.mu.Lock()
	variables := f.module.variables
	a.context.mu.Unlock()
	writesVariables := len(m.targets) == 0
	for i, r := range variables[:min(len(variables), maxMixedVariables)] {
		v := f.module.symbols.Variables[i]
		if strings.HasPrefix(v.Name, image.HelperPrefix) {
			continue // the worker has added it
		}
		word := m.addPointer(r.base)
		if word == nil {
			return illegalAddress
		}
		if writesVariables && !v.Constant {
			m.targets = append(m.targets, word[:min(r.size, 8)])
		}
	}
	m.write()
	return success
}
