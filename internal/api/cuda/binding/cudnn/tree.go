package cudnn

import (
	"encoding/binary"
	"math"

	"durans/internal/api/cuda/abi/dnn"
	"durans/internal/base/wire"
)

// A tree is a descriptor of the graph backend, with all that it refers to. Each node comes after those that it refers to,
// so the last is the root. Everything crosses as unsigned varints, which keeps the command for an attention graph small:
//
//	tree       the number of nodes, and each node
//	node       its type, the number of attributes, and each attribute
//	attribute  twice its name (plus one if it is learned), its type, the number of words, and each word
type tree []node

type node struct {
	kind       int32
	attributes []attribute
}

type attribute struct {
	name, kind int32
	// learned marks, in an answer, an attribute that the library gives and that cannot be set.
	learned bool
	// words has the bits of each element. A descriptor is the index of its node, a handle is zero, and a fraction is two words.
	words []uint64
}

// wordSize returns the bytes that one word of a type of attribute takes in the library's calls, or zero if the type never crosses.
func wordSize(kind int32) int {
	switch kind {
	case dnn.CUDNN_TYPE_BOOLEAN, dnn.CUDNN_TYPE_CHAR:
		return 1
	case dnn.CUDNN_TYPE_HANDLE, dnn.CUDNN_TYPE_INT64, dnn.CUDNN_TYPE_DOUBLE, dnn.CUDNN_TYPE_BACKEND_DESCRIPTOR, dnn.CUDNN_TYPE_FRACTION:
		return 8
	case dnn.CUDNN_TYPE_VOID_PTR:
		return 0
	}
	if kind < 0 || kind > dnn.CUDNN_TYPE_MOE_GROUPED_MATMUL_MODE {
		return 0
	}
	return 4
}

func wordsPerElement(kind int32) int {
	if kind == dnn.CUDNN_TYPE_FRACTION {
		return 2
	}
	return 1
}

// find returns the words of an attribute, or nil if the node does not have it with that type.
func (n node) find(name, kind int32) []uint64 {
	for _, a := range n.attributes {
		if a.name == name && a.kind == kind {
			return a.words
		}
	}
	return nil
}

// word returns the first word of an attribute, or zero.
func (n node) word(name, kind int32) uint64 {
	if words := n.find(name, kind); len(words) > 0 {
		return words[0]
	}
	return 0
}

func (t tree) root() node { return t[len(t)-1] }

// reader reads varints. After a fault it returns zeros.
type reader struct {
	rest []byte
	bad  bool
}

func (r *reader) require(ok bool) { r.bad = r.bad || !ok }

func (r *reader) number() uint64 {
	n, size := binary.Uvarint(r.rest)
	r.require(size > 0)
	if r.bad {
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// upTo reads a number that has a bound.
func (r *reader) upTo(most int) int {
	n := r.number()
	r.require(n <= uint64(most))
	if r.bad {
		return 0
	}
	return int(n)
}

// count reads the length of a list, which is safe to allocate by.
func (r *reader) count() int { return r.upTo(len(r.rest)) }

// end returns an error unless all has been read with no fault.
func (r *reader) end() error {
	if r.bad || len(r.rest) > 0 {
		return wire.ErrMalformed
	}
	return nil
}

// decodeTree reads a client's tree. No attribute of the result is an address, and each reference is to an earlier node.
func decodeTree(text []byte) (tree, error) {
	r := reader{rest: text}
	var t tree
	for count := r.count(); len(t) < count && !r.bad; {
		n := node{kind: int32(r.upTo(math.MaxInt32))}
		r.require(n.kind != dnn.CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
		names := map[int32]bool{}
		for count := r.count(); len(n.attributes) < count && !r.bad; {
			a := r.attribute(len(t))
			// The library would take the last attribute of a name, and node.find the first.
			r.require(!names[a.name])
			names[a.name] = true
			n.attributes = append(n.attributes, a)
		}
		t = append(t, n)
	}
	r.require(len(t) > 0)
	return t, r.end()
}

func (r *reader) attribute(earlierNodes int) attribute {
	name := r.upTo(2 * math.MaxUint32)
	a := attribute{name: int32(name / 2), kind: int32(r.upTo(math.MaxInt32))}
	a.words = make([]uint64, r.count())
	size := wordSize(a.kind)
	r.require(name%2 == 0 && size > 0 && len(a.words)%wordsPerElement(a.kind) == 0)
	// A plan from JSON would hide which of its tensors the library reads on the host.
	r.require(a.name != dnn.CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION)
	for i := range a.words {
		a.words[i] = r.number()
		r.require(size == 8 || a.words[i]>>(8*size) == 0)
		r.require(a.kind != dnn.CUDNN_TYPE_BACKEND_DESCRIPTOR || a.words[i] < uint64(earlierNodes))
	}
	return a
}

func appendNumbers(b []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

func (a attribute) append(b []byte) []byte {
	b = appendNumbers(b, uint64(uint32(a.name))<<1|uint64(wire.Bool(a.learned)), uint64(a.kind), uint64(len(a.words)))
	return appendNumbers(b, a.words...)
}

func appendAttributes(b []byte, attributes []attribute) []byte {
	b = appendNumbers(b, uint64(len(attributes)))
	for _, a := range attributes {
		b = a.append(b)
	}
	return b
}

func (t tree) append(b []byte) []byte {
	b = appendNumbers(b, uint64(len(t)))
	for _, n := range t {
		b = appendAttributes(appendNumbers(b, uint64(n.kind)), n.attributes)
	}
	return b
}
