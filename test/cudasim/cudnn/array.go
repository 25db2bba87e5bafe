package cudnn

import (
	"encoding/binary"
	"math"

	"github.com/x448/float16"

	"durans/internal/api/cuda/abi/dnn"
)

// layout is how a tensor lies in memory.
type layout struct {
	dataType      int32
	dims, strides []int
}

var elementSizes = map[int32]int{
	dnn.CUDNN_DATA_FLOAT: 4, dnn.CUDNN_DATA_DOUBLE: 8, dnn.CUDNN_DATA_HALF: 2, dnn.CUDNN_DATA_BFLOAT16: 2, dnn.CUDNN_DATA_INT8: 1, dnn.CUDNN_DATA_UINT8: 1,
	dnn.CUDNN_DATA_INT32: 4, dnn.CUDNN_DATA_INT64: 8, dnn.CUDNN_DATA_BOOLEAN: 1, dnn.CUDNN_DATA_FP8_E4M3: 1, dnn.CUDNN_DATA_FP8_E5M2: 1,
}

// computable reports whether exact mode can read and write a type.
func computable(dataType int32) bool {
	return dataType == dnn.CUDNN_DATA_FLOAT || dataType == dnn.CUDNN_DATA_DOUBLE || dataType == dnn.CUDNN_DATA_HALF || dataType == dnn.CUDNN_DATA_BFLOAT16
}

func product(numbers []int) int {
	n := 1
	for _, factor := range numbers {
		n *= factor
	}
	return n
}

// packed returns the strides of a tensor with no gaps, whose last dimension is innermost.
func packed(dims []int) []int {
	strides := make([]int, len(dims))
	for i := range dims {
		strides[i] = product(dims[i+1:])
	}
	return strides
}

// channelsLast is packed for a tensor whose second dimension is innermost.
func channelsLast(dims []int) []int {
	strides := packed(dims)
	for i := 2; i < len(dims); i++ {
		strides[i] *= dims[1]
	}
	strides[1] = 1
	return strides
}

// position fills in the indices of an element, from its place in a packed tensor.
func position(indices, dims []int, place int) {
	for i := len(dims) - 1; i >= 0; i-- {
		indices[i] = place % dims[i]
		place /= dims[i]
	}
}

// size returns the bytes from a tensor's first element to the end of its last.
func (l layout) size() uint64 {
	last := 0
	for i, n := range l.dims {
		last += (n - 1) * l.strides[i]
	}
	return uint64((last + 1) * elementSizes[l.dataType])
}

// each calls visit with the place of each element in a packed tensor, and with its bytes.
func (l layout) each(memory []byte, visit func(place int, element []byte)) {
	indices := make([]int, len(l.dims))
	for place := range product(l.dims) {
		position(indices, l.dims, place)
		offset := 0
		for i, index := range indices {
			offset += index * l.strides[i]
		}
		visit(place, memory[offset*elementSizes[l.dataType]:])
	}
}

// array is a tensor's values, packed.
type array struct {
	dims   []int
	values []float64
}

func zeros(dims []int) array { return array{dims, make([]float64, product(dims))} }

// broadcastPlace returns the place of the element that stands for some indices, which are ignored where the array has one element.
func (a array) broadcastPlace(indices []int) (place int) {
	for i, n := range a.dims {
		place = place*n + indices[i]%n
	}
	return place
}

func (l layout) load(memory []byte) array {
	a := zeros(l.dims)
	l.each(memory, func(place int, element []byte) { a.values[place] = decode(l.dataType, element) })
	return a
}

// blend stores alpha times an array, plus beta times what was there. With no beta, what was there may be garbage.
func (l layout) blend(memory []byte, a array, alpha, beta float64) {
	l.each(memory, func(place int, element []byte) {
		value := alpha * a.values[place]
		if beta != 0 {
			value += beta * decode(l.dataType, element)
		}
		encode(l.dataType, element, value)
	})
}

func decode(dataType int32, element []byte) float64 {
	switch dataType {
	case dnn.CUDNN_DATA_DOUBLE:
		return math.Float64frombits(binary.LittleEndian.Uint64(element))
	case dnn.CUDNN_DATA_HALF:
		return float64(float16.Frombits(binary.LittleEndian.Uint16(element)).Float32())
	case dnn.CUDNN_DATA_BFLOAT16:
		return float64(math.Float32frombits(uint32(binary.LittleEndian.Uint16(element)) << 16))
	}
	return float64(math.Float32frombits(binary.LittleEndian.Uint32(element)))
}

func encode(dataType int32, element []byte, value float64) {
	bits := math.Float32bits(float32(value))
	switch dataType {
	case dnn.CUDNN_DATA_DOUBLE:
		binary.LittleEndian.PutUint64(element, math.Float64bits(value))
	case dnn.CUDNN_DATA_HALF:
		binary.LittleEndian.PutUint16(element, float16.Fromfloat32(float32(value)).Bits())
	case dnn.CUDNN_DATA_BFLOAT16:
		binary.LittleEndian.PutUint16(element, uint16((bits+0x7fff+bits>>16&1)>>16))
	default:
		binary.LittleEndian.PutUint32(element, bits)
	}
}
