package forwarded

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"durans/internal/api/cuda/binding"
	"durans/internal/api/cuda/op"
	"durans/internal/api/cuda/table"
)

const (
	// These are the bounds of native.Function.
	maxWords   = 32
	maxDoubles = 4
	// infoUnit times the position of a bad argument is added to the status of a call that reports one. thin/submit.c has the same number.
	infoUnit = 1 << 14
	// maxAlignmentBits is the logarithm of the largest alignment that a question tells apart. A larger number stands for a null pointer.
	maxAlignmentBits = 8
)

// inputs is what a command has besides its description.
type inputs struct{ pointers, scalars []byte }

func (in inputs) pointer(a *Arg) uint64 { return binary.LittleEndian.Uint64(in.pointers[8*a.place:]) }

// pointersAligned returns device addresses for a question, whose library looks only at their alignment.
func pointersAligned(alignments []byte) (pointers []byte) {
	for _, bits := range alignments {
		var address uint64
		if bits <= maxAlignmentBits {
			address = op.ArenaStart + 1<<bits
		}
		pointers = binary.LittleEndian.AppendUint64(pointers, address)
	}
	return pointers
}

// invoke makes a call. The target is the descriptor that the call sets, if it sets one.
func (b *Binding) invoke(c *Call, target uintptr, in inputs) error {
	words, doubles := make([]uintptr, 0, maxWords), make([]float64, 0, maxDoubles)
	var info []byte
	for i := range c.Params {
		v, a := &c.Params[i], &c.Args[i]
		if kind := v.Unqualified(); v.Role == table.AsValue && (kind == "double" || kind == "float") {
			doubles = append(doubles, math.Float64frombits(a.Value))
			continue
		}
		if v.Role == table.AsVarying {
			doubles = append(doubles, math.Float64frombits(binary.LittleEndian.Uint64(in.scalars[a.place:])))
			continue
		}
		if v.Role == table.AsInfo {
			info = a.Bytes
			clear(info)
		}
		word, err := b.word(c, v, a, target, in)
		if err != nil {
			return err
		}
		a.Passed = word
		words = append(words, word)
	}
	return withInfo(c, info, b.CallWithDoubles(c.Symbol, doubles, words))
}

// word returns what the library gets for an argument. Host memory stays alive, since the call holds it.
func (b *Binding) word(c *Call, v *table.Variable, a *Arg, target uintptr, in inputs) (uintptr, error) {
	switch v.Role {
	case table.AsValue:
		return uintptr(a.Value), nil
	case table.AsHandle:
		return b.Handle(c, a.Bytes, in.pointer(a))
	case table.AsStream:
		return uintptr(b.stream), nil
	case table.AsTarget:
		return target, nil
	case table.AsDescriptor:
		err := b.prepareDescriptor(a, in)
		return a.made, err
	case table.AsDevice, table.AsResult:
		return uintptr(in.pointer(a)), nil
	case table.AsWorkspace:
		if c.Class != table.Work {
			return uintptr(in.pointer(a)), nil
		}
		return uintptr(b.Workspace.InPlaceOf(in.pointer(a), c.Arg(v.Given).Value)), nil
	case table.AsScalar:
		if a.onDevice {
			return uintptr(in.pointer(a)), nil
		}
		copy(a.Bytes, in.scalars[a.place:][:a.length])
	case table.AsAttribute:
		if a.onDevice {
			binary.LittleEndian.PutUint64(a.Bytes, in.pointer(a))
		}
	}
	return addressOf(a.Bytes), nil
}

// prepareDescriptor makes a descriptor at its first use. After that it repeats only the calls that give the descriptor device addresses.
func (b *Binding) prepareDescriptor(a *Arg, in inputs) error {
	if len(a.Steps) == 0 {
		return nil
	}
	isNew := a.made == 0
	if creator := a.Steps[0]; isNew {
		if err := b.invoke(creator, 0, in); err != nil {
			return err
		}
		a.made = uintptr(binary.LittleEndian.Uint64(creator.Args[creator.WithRole(table.AsMade)].Bytes))
	}
	for _, step := range a.Steps[1:] {
		if isNew || step.varies {
			if err := b.invoke(step, a.made, in); err != nil {
				return err
			}
		}
	}
	return nil
}

// release destroys the descriptors that were made for a call.
func (b *Binding) release(c *Call) {
	for i := range c.Args {
		a := &c.Args[i]
		if a.made != 0 {
			ender, _ := b.table.DescriptorCall(c.Params[i].Unqualified(), table.AsEnded)
			_ = b.Call(ender.Symbol, a.made) // a failure leaks a little of the host's memory
		}
		for _, step := range a.Steps {
			b.release(step)
		}
	}
}

// withInfo adds to a call's outcome the bad argument that the library has reported in info, if it has.
func withInfo(c *Call, info []byte, err error) error {
	if info == nil {
		return err
	}
	position := -int32(binary.LittleEndian.Uint32(info))
	if position <= 0 || position > maxWords {
		return err
	}
	refusal := &binding.Refusal{Text: fmt.Sprintf("argument %d of %s is not valid", position, c.Symbol)}
	errors.As(err, &refusal)
	refusal.Status += position * infoUnit
	return refusal
}
