package blas

import (
	"encoding/binary"
	"math"

	"github.com/x448/float16"
)

// dataType is a cudaDataType. Every number is computed as a complex128, and is rounded where the library would round it.
type dataType int64

const (
	real32    dataType = 0
	real64    dataType = 1
	real16    dataType = 2
	int8Type  dataType = 3
	complex32 dataType = 4
	complex64 dataType = 5
	complex8I dataType = 7
	int32Type dataType = 10
	bfloat16  dataType = 14
	e4m3      dataType = 28
	e5m2      dataType = 29
	e2m1      dataType = 33 // only opaque mode takes it
)

// typesInC has the type of each element that the table's parameters point to.
var typesInC = map[string]dataType{
	"float": real32, "double": real64, "__half": real16, "__nv_bfloat16": bfloat16, "cuComplex": complex32, "cuDoubleComplex": complex64, "int": int32Type,
}

// part returns the type of each half of a complex type, and any other type as it is.
func (t dataType) part() dataType {
	switch t {
	case complex32:
		return real32
	case complex64:
		return real64
	case complex8I:
		return int8Type
	}
	return t
}

func (t dataType) isComplex() bool { return t.part() != t }

// size is zero for a type that exact mode does not know.
func (t dataType) size() int {
	switch t {
	case int8Type, e4m3, e5m2:
		return 1
	case real16, bfloat16, complex8I:
		return 2
	case real32, int32Type:
		return 4
	case real64, complex32:
		return 8
	case complex64:
		return 16
	}
	return 0
}

func (t dataType) decode(data []byte) complex128 {
	if t.isComplex() {
		return complex(t.part().decodeReal(data), t.part().decodeReal(data[len(data)/2:]))
	}
	return complex(t.decodeReal(data), 0)
}

func (t dataType) encode(data []byte, value complex128) {
	t.part().encodeReal(data, real(value))
	if t.isComplex() {
		t.part().encodeReal(data[len(data)/2:], imag(value))
	}
}

// round returns the nearest value of the type.
func (t dataType) round(value complex128) complex128 {
	var data [16]byte
	t.encode(data[:t.size()], value)
	return t.decode(data[:t.size()])
}

func (t dataType) decodeReal(data []byte) float64 {
	order := binary.LittleEndian
	switch t {
	case real64:
		return math.Float64frombits(order.Uint64(data))
	case real32:
		return float64(math.Float32frombits(order.Uint32(data)))
	case real16:
		return float64(float16.Frombits(order.Uint16(data)).Float32())
	case bfloat16:
		return float64(math.Float32frombits(uint32(order.Uint16(data)) << 16))
	case e5m2:
		return float64(float16.Frombits(uint16(data[0]) << 8).Float32())
	case e4m3:
		if data[0]&0x7f == 0x7f {
			return math.NaN()
		}
		// A half with the same exponent and fraction has a bias that is larger by 8.
		return 256 * float64(float16.Frombits(uint16(data[0]&0x80)<<8|uint16(data[0]&0x7f)<<7).Float32())
	case int8Type:
		return float64(int8(data[0]))
	}
	return float64(int32(order.Uint32(data)))
}

func (t dataType) encodeReal(data []byte, value float64) {
	order := binary.LittleEndian
	switch t {
	case real64:
		order.PutUint64(data, math.Float64bits(value))
	case real32:
		order.PutUint32(data, math.Float32bits(float32(value)))
	case real16:
		order.PutUint16(data, float16.Fromfloat32(float32(value)).Bits())
	case bfloat16:
		order.PutUint16(data, uint16(math.Float32bits(float32(keepBits(value, 8)))>>16))
	case e4m3, e5m2:
		data[0] = t.nearestByte(value)
	case int8Type:
		data[0] = byte(int8(max(math.MinInt8, min(math.MaxInt8, math.RoundToEven(value)))))
	default:
		order.PutUint32(data, uint32(int64(value)))
	}
}

// keepBits rounds a number to some significant bits.
func keepBits(value float64, bits int) float64 {
	fraction, exponent := math.Frexp(value)
	return math.Ldexp(math.RoundToEven(math.Ldexp(fraction, bits)), exponent-bits)
}

// nearestByte encodes a number of eight bits. One that is too large becomes the largest finite one.
func (t dataType) nearestByte(value float64) (best byte) {
	if math.IsNaN(value) {
		return 0x7f
	}
	least := math.Inf(1)
	for code := range byte(0x7f) {
		distance := math.Abs(t.decodeReal([]byte{code}) - min(math.Abs(value), 1<<20))
		if distance < least || distance == least && code%2 == 0 {
			best, least = code, distance
		}
	}
	if math.Signbit(value) {
		best |= 0x80
	}
	return best
}
