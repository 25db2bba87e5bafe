package opaque

import (
	"encoding/binary"
	"math"
	"regexp"
	"strings"
)

// element is the type of a number, or of a tensor's elements. One whose size is zero is unknown, and counts as floating-point.
type element struct {
	size    uint64
	isFloat bool
}

var elements = map[string]element{
	"bool": {size: 1}, "char": {size: 1}, "signed char": {size: 1}, "unsigned char": {size: 1},
	"short": {size: 2}, "unsigned short": {size: 2}, "int": {size: 4}, "unsigned int": {size: 4},
	"long": {size: 8}, "unsigned long": {size: 8}, "long long": {size: 8}, "unsigned long long": {size: 8},
	"c10::Half": {2, true}, "c10::BFloat16": {2, true}, "__half": {2, true}, "__nv_bfloat16": {2, true}, "float": {4, true}, "double": {8, true},
}

// elementName matches a type that PyTorch's tensors may have, as a whole argument of a template or a lambda.
var elementName = regexp.MustCompile(`(?:^|[<(]|, )(bool|(?:un)?signed char|short|int|long|float|double|c10::Half|c10::BFloat16|c10::complex|c10::Float8)`)

// firstElement returns the first type of elements that a text names.
func firstElement(text string) string {
	if m := elementName.FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return ""
}

// elementOf also knows the types by which PyTorch's kernels move data that they do not interpret. Indices are what it moves in 8 bytes.
func elementOf(kind string) element {
	if strings.HasSuffix(kind, "OpaqueType<8>") || strings.HasSuffix(kind, "OpaqueType<8u>") {
		return elements["long"]
	}
	if kind == "char" {
		return element{}
	}
	return elements[kind]
}

// blockSize is the unit of PyTorch's allocator, so the bytes from an address to the next multiple belong to one tensor.
const blockSize = 512

// writeTensor makes an output of count elements or, if count is zero, of the rest of the block. Every integer becomes 1, which is valid
// both as a count and as an index.
func (m *Mixer) writeTensor(address uint64, e element, count uint64) {
	o := output{address: address, size: count * e.size}
	if o.size == 0 {
		o.size = blockSize - address%blockSize
	}
	if e.size != 0 && !e.isFloat {
		o.pattern = binary.LittleEndian.AppendUint64(nil, 1)[:e.size]
	}
	m.add(o)
}

// writeFlags makes an output of count bools, or of one if count is zero.
func (m *Mixer) writeFlags(address uint64, value bool, count uint64) {
	o := output{address: address, size: max(count, 1), pattern: []byte{0}}
	if value {
		o.pattern[0] = 1
	}
	m.add(o)
}

// valueOf returns the number with which some bytes begin, or zero if it cannot.
func valueOf(kind string, data []byte) float64 {
	var word [wordSize]byte
	copy(word[:elements[kind].size], data)
	bits := binary.LittleEndian.Uint64(word[:])
	switch kind {
	case "double":
		return math.Float64frombits(bits)
	case "float":
		return float64(math.Float32frombits(uint32(bits)))
	case "c10::BFloat16":
		return float64(math.Float32frombits(uint32(bits) << 16))
	case "c10::Half": // infinity comes out as 65,536, which is still above every other half
		return float64(math.Float32frombits(uint32(bits&0x8000)<<16|uint32(bits&0x7fff)<<13)) * 0x1p112
	}
	unused := 64 - 8*elements[kind].size
	return float64(int64(bits<<unused) >> unused)
}
