package cudnn

import (
	"encoding/binary"
	"math"
	"unsafe"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/abi/dnn"
	"durans/internal/api/cuda/binding/forwarded"
	"durans/internal/api/cuda/op"
)

// This file has what the table cannot say about the calls that are older than the graph backend.

// impossibleLength makes a call malformed.
const impossibleLength = math.MaxInt64

// listLength implements forwarded.Rules.Count.
func listLength(c *forwarded.Call, param string) int64 {
	switch param {
	case "fill":
		return fillSize(c)
	case "labels":
		return labelCount(c.Arg("labelLengths").Bytes)
	}
	return batchSize(c.Arg("xDesc"))
}

var fillSizes = map[uint64]int64{dnn.CUDNN_DATA_FLOAT: 4, dnn.CUDNN_DATA_DOUBLE: 8, dnn.CUDNN_DATA_HALF: 2, dnn.CUDNN_DATA_BFLOAT16: 2}

func fillSize(c *forwarded.Call) int64 {
	if len(c.Arg("fill").Bytes) == 0 {
		return 0
	}
	if size, known := fillSizes[c.Arg("dataType").Value]; known {
		return size
	}
	return 4 // the library refuses the type
}

func labelCount(lengths []byte) (count int64) {
	for ; len(lengths) >= 4; lengths = lengths[4:] {
		length := int32(binary.LittleEndian.Uint32(lengths))
		if length < 0 {
			return impossibleLength
		}
		count += int64(length)
	}
	return count
}

// batchSize returns the second dimension of a tensor, as its last setting has it.
func batchSize(tensor *forwarded.Arg) int64 {
	if len(tensor.Steps) < 2 {
		return 0
	}
	last := tensor.Steps[len(tensor.Steps)-1]
	if last.Named("c") >= 0 {
		return int64(last.Arg("c").Value)
	}
	if dims := last.Arg("dims").Bytes; len(dims) >= 8 {
		return int64(int32(binary.LittleEndian.Uint32(dims[4:])))
	}
	return impossibleLength
}

// seedDropout has the library fill the states of its generator. Each call that uses them restores a descriptor of its own.
func (b *bound) seedDropout(description []byte, call *op.LibraryCall) error {
	r := reader{rest: description}
	probability, size, seed := r.upTo(math.MaxUint32), r.number(), r.number()
	r.require(len(call.Pointers) == 8 && len(call.Scalars) == 0)
	if err := r.end(); err != nil {
		return err
	}
	dropout, err := forwarded.Fetch[uintptr](b.older, "cudnnCreateDropoutDescriptor")
	if err != nil {
		return err
	}
	defer func() { _ = b.older.Call("cudnnDestroyDropoutDescriptor", dropout) }() // a failure leaks a little of the host's memory
	words := []uintptr{dropout, b.backend.handle, uintptr(binary.LittleEndian.Uint64(call.Pointers)), uintptr(size), uintptr(seed)}
	return b.older.CallWithDoubles("cudnnSetDropoutDescriptor", []float64{math.Float64frombits(uint64(probability))}, words)
}

const maxRank = 8

// weightPart has the layout of struct weight_part in ../../cudnn/recurrent.c.
type weightPart struct {
	offset            int64
	dataType, _, rank int32
	dims, strides     [maxRank]int32
	_                 int32
}

// weightParts implements forwarded.Binding.MoreOutputs. cudnnGetRNNWeightParams gives its results as addresses and in descriptors.
func (b *bound) weightParts(c *forwarded.Call) (outputs []byte, err error) {
	if c.Symbol != "cudnnGetRNNWeightParams" {
		return nil, nil
	}
	for _, name := range []string{"matrix", "bias"} {
		part := &weightPart{offset: -1}
		if address := binary.LittleEndian.Uint64(c.Arg(name).Bytes); address != 0 {
			part.offset = int64(address - uint64(c.Arg("weights").Passed))
		}
		err := b.older.Call("cudnnGetTensorNdDescriptor", c.Arg(name+"Desc").Passed, maxRank, uintptr(unsafe.Pointer(&part.dataType)),
			uintptr(unsafe.Pointer(&part.rank)), uintptr(unsafe.Pointer(&part.dims)), uintptr(unsafe.Pointer(&part.strides)))
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, abi.BytesOf(part)...)
	}
	return outputs, nil
}
