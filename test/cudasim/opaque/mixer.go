// Package opaque stands for the work that the stand-in's opaque mode does not run. ../README.md describes what a program sees.
//
// A [Mixer] hashes the description of one piece of work with the first bytes of its inputs, and writes values from the hash to its outputs.
// A [Plan] says which of a kernel's parameters are numbers, inputs and outputs.
//
// Nothing may go into a hash that can differ between two runs of a program, or between a run with Durans and one without: no address, no
// handle, and no byte of a structure that the program may have left unset. Such bytes hold whatever was on the stack, which
// includes valid device pointers, so a word counts as a pointer only if the parameter's type says that it is one.
package opaque

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"
)

const wordSize = 8

// Memory returns as much of the start of a range as lies in one piece of device memory, and nil for any other address.
type Memory func(address, size uint64) []byte

// A Mixer is one piece of work.
type Mixer struct {
	memory  Memory
	input   []byte
	outputs []output
}

// output is a range that is to be filled with a pattern.
type output struct {
	address, size uint64
	pattern       []byte // nil for numbers from the hash
	raw           bool   // the hash is written as it is, and not as floating-point numbers
}

// NewMixer begins work that has a name.
func NewMixer(memory Memory, name string) *Mixer { return &Mixer{memory: memory, input: []byte(name)} }

// Add hashes bytes as they are.
func (m *Mixer) Add(data []byte) { m.input = append(m.input, data...) }

// AddNumber hashes a number as it is.
func (m *Mixer) AddNumber(n uint64) { m.input = binary.LittleEndian.AppendUint64(m.input, n) }

// addValue hashes up to 8 bytes, unless they may be an address or a handle.
func (m *Mixer) addValue(data []byte) {
	var word [wordSize]byte
	copy(word[:], data)
	value := binary.LittleEndian.Uint64(word[:])
	if value >= 1<<32 && value < 1<<47 {
		value = 1 << 32
	}
	m.AddNumber(value)
}

// Read hashes the word that holds an address, and reports whether that is device memory.
func (m *Mixer) Read(address uint64) bool {
	word := m.memory(address&^(wordSize-1), wordSize)
	if word != nil {
		m.addValue(word)
	}
	return word != nil
}

// Write makes an output of the word that holds an address. It gets a value that is finite as any floating-point type.
func (m *Mixer) Write(address uint64) {
	m.add(output{address: address &^ (wordSize - 1), size: wordSize})
}

// WriteRaw makes an output of up to 8 bytes, which get the hash as it is.
func (m *Mixer) WriteRaw(address, size uint64) {
	m.add(output{address: address, size: min(size, wordSize), raw: true})
}

func (m *Mixer) add(o output) {
	if m.memory(o.address, 1) != nil {
		m.outputs = append(m.outputs, o)
	}
}

// HasOutputs reports whether the work writes anything so far.
func (m *Mixer) HasOutputs() bool { return len(m.outputs) > 0 }

// Finish writes the outputs, and returns the hash.
func (m *Mixer) Finish() uint64 {
	hash := xxh3.Hash(m.input)
	for i, o := range m.outputs {
		if o.pattern == nil {
			word := xxh3.HashSeed(binary.LittleEndian.AppendUint64(nil, hash), uint64(i))
			if !o.raw {
				word = finite(word)
			}
			o.pattern = binary.LittleEndian.AppendUint64(nil, word)
		}
		m.fill(o)
	}
	return hash
}

// finite keeps 38 bits of a hash, in a word that holds only numbers above 0 and below 2, whether they are halves, bfloat16s, floats or a double.
func finite(hash uint64) uint64 { return hash&0x01ff_03ff_01ff_03ff | 0x3e00_3c00_3e00_3c00 }

func (m *Mixer) fill(o output) {
	for done := uint64(0); done < o.size; {
		piece := m.memory(o.address+done, o.size-done)
		if len(piece) == 0 {
			return
		}
		for n := copy(piece, o.pattern); n < len(piece); {
			n += copy(piece[n:], piece[:n])
		}
		done += uint64(len(piece))
	}
}
