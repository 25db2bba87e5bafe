package opaque

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"durans/test/cudasim/interp"
)

// The device has a few of PyTorch's blocks.
const base, blocks = 1 << 40, 8

func block(i int) uint64 { return base + uint64(i)*blockSize }

func floats(values ...float32) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, values) // the type has a fixed size
	return data
}

func words(values ...uint64) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	return data
}

// launch runs one block of a kernel on a copy of the memory, and returns that copy with the hash.
func launch(memory []byte, name string, params ...[]byte) ([]byte, uint64) {
	memory = append(slices.Clone(memory), make([]byte, blocks*blockSize-len(memory))...)
	l := &interp.Launch{Grid: [3]uint32{1, 1, 1}, Block: [3]uint32{128, 1, 1}}
	var layout []interp.Param
	for _, p := range params {
		layout = append(layout, interp.Param{Offset: len(l.Params), Size: len(p)})
		l.Params = append(l.Params, p...)
	}
	m := NewMixer(func(address, size uint64) []byte {
		if at := address - base; at < uint64(len(memory)) {
			return memory[at : at+min(size, uint64(len(memory))-at)]
		}
		return nil
	}, name)
	NewPlan(name, layout).Apply(m, l)
	return memory, m.Finish()
}

// structure returns bytes with some fields set. The others hold valid pointers, as a stack does.
func structure(rng *rand.Rand, size int, fields map[int][]byte) []byte {
	var data []byte
	for len(data) < size {
		data = append(data, words(block(rng.IntN(blocks)))...)
	}
	for offset, field := range fields {
		copy(data[offset:], field)
	}
	return data[:size]
}

const (
	fillKernel    = "_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_11FillFunctorIfEESt5arrayIPcLm1EEEEviT0_T1_"
	equalKernel   = "_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_13BinaryFunctorIffbNS0_16CompareEqFunctorIfEEEESt5arrayIPcLm3EEEEviT0_T1_"
	listsKernel   = "_ZN2at6native25multi_tensor_apply_kernelINS0_18TensorListMetadataILi2EEENS0_14UnaryOpFunctorIfLi2ELi1ELi1EEEEEvT_T0_"
	argmaxKernel  = "_ZN2at6native13reduce_kernelILi512ELi1ENS0_8ReduceOpIfNS0_9ArgMaxOpsIfEEjlLi4ELi4EEEEEvT1_"
	stridedKernel = "_ZN2at6native18elementwise_kernelILi128ELi2EZNS0_22gpu_kernel_impl_nocastINS0_10AbsFunctorIfEEEEvRNS_18TensorIteratorBaseERKT_EUliE_EEviT1_"
	otherKernel   = "_Z5otherPfPKf6Params"
)

func TestOnlyThePointersThatAKernelUsesCount(t *testing.T) {
	const input, output = 1, 2
	in, out, four := words(block(input)), words(block(output)), []byte{4, 0, 0, 0}
	for name, params := range map[string]func(*rand.Rand) [][]byte{
		listsKernel: func(rng *rand.Rand) [][]byte {
			return [][]byte{structure(rng, 3144, map[int][]byte{0: in, 512: out, 1024: words(4), 1536: {0}}), structure(rng, 1, nil)}
		},
		argmaxKernel: func(rng *rand.Rand) [][]byte {
			return [][]byte{structure(rng, 1064, map[int][]byte{24: make([]byte, 68), 1000: slices.Concat(in, out, words(0, 0, 0, 0))})}
		},
		stridedKernel: func(rng *rand.Rand) [][]byte {
			return [][]byte{four, structure(rng, 536, map[int][]byte{504: out, 512: in})}
		},
		otherKernel: func(rng *rand.Rand) [][]byte { return [][]byte{out, in, structure(rng, 64, nil)} },
	} {
		rng := rand.New(rand.NewPCG(1, 2))
		before := make([]byte, blocks*blockSize)
		for i := range before {
			before[i] = byte(rng.Uint32())
		}
		after, hash := launch(before, name, params(rng)...)
		for i := range blocks {
			if changed := !bytes.Equal(after[i*blockSize:][:blockSize], before[i*blockSize:][:blockSize]); changed != (i == output) {
				t.Errorf("%s: block %d has changed: %t", name, i, changed)
			}
		}
		for range 20 {
			if again, other := launch(before, name, params(rng)...); other != hash || !bytes.Equal(again, after) {
				t.Fatalf("%s depends on stale pointers", name)
			}
		}
		before[input*blockSize]++
		if _, other := launch(before, name, params(rng)...); other == hash {
			t.Errorf("%s does not depend on its input", name)
		}
	}
}

func TestFillsAndComparisonsAreReal(t *testing.T) {
	memory, _ := launch(floats(9, 9, 9, 9), fillKernel, []byte{3, 0, 0, 0}, floats(0.5), words(base))
	if !bytes.HasPrefix(memory, floats(0.5, 0.5, 0.5, 9)) {
		t.Errorf("a fill left %x", memory[:16])
	}
	for operator, want := range []byte{1, 0} {
		after, _ := launch(memory, equalKernel, []byte{1, 0, 0, 0}, []byte{byte(operator), 0, 0, 0}, words(block(1), base, base))
		if after[blockSize] != want {
			t.Errorf("operator %d gives %d for a number and itself", operator, after[blockSize])
		}
	}
}

func TestAReductionGivesEveryIndexAValidValue(t *testing.T) {
	config := map[int][]byte{28: make([]byte, 64), 1000: words(block(1), base, 0, 0, 0, 0)}
	op := structure(rand.New(rand.NewPCG(1, 2)), 1064, config)
	for offset, value := range map[int]uint32{8: 100, 44: 128, 48: 1, 52: 128} {
		binary.LittleEndian.PutUint32(op[28+offset:], value)
	}
	memory, _ := launch(nil, argmaxKernel, op)
	if want := append(bytes.Repeat(words(1), 100), words(0)...); !bytes.HasPrefix(memory, want) {
		t.Errorf("the indices are %x", memory[:len(want)])
	}
}

func TestValuesAreFiniteInEveryType(t *testing.T) {
	for _, hash := range []uint64{0, math.MaxUint64} {
		data := words(finite(hash), finite(hash))
		for _, kind := range []string{"c10::Half", "c10::BFloat16", "float", "double"} {
			for at := uint64(0); at < wordSize; at += elements[kind].size {
				if value := valueOf(kind, data[at:]); !(value > 0 && value < 2) {
					t.Errorf("%x has the %s %g", data, kind, value)
				}
			}
		}
	}
}

func FuzzPlan(f *testing.F) {
	for _, name := range []string{fillKernel, equalKernel, listsKernel, argmaxKernel, stridedKernel, otherKernel} {
		f.Add(name, []byte{4, 0, 0, 0}, []byte{1}, words(base, base), uint8(3))
		f.Add(name, make([]byte, 3144), make([]byte, 536), words(base), uint8(2))
	}
	f.Fuzz(func(_ *testing.T, name string, a, b, c []byte, count uint8) {
		launch(nil, name, [][]byte{a, b, c}[:count%4]...)
	})
}
