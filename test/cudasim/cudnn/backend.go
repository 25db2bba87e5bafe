package cudnn

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/abi/dnn"
)

// slot is what a cudnnBackendDescriptor_t names. cudnnBackendGetAttribute may give it another value.
type slot struct{ *descriptor }

func newDescriptor(kind int32) *descriptor {
	return &descriptor{kind: kind, attributes: map[int32]attribute{}}
}

func (c *call) slot(param string) *slot { return lookUp[slot](c.Word(param)) }

func (c *call) serveBackend(name string) {
	switch name {
	case "CreateDescriptor":
		kind := c.Int("type")
		require(kind >= 0 && kind <= dnn.CUDNN_BACKEND_OPERATION_SOFTMAX_DESCRIPTOR, dnn.CUDNN_STATUS_NOT_SUPPORTED, "no descriptor has the type %d", kind)
		c.register("made", &slot{newDescriptor(int32(kind))})
	case "DestroyDescriptor":
		c.slot("target")
		objects.Delete(c.Word("target"))
	case "Initialize":
		s := c.slot("target")
		s.descriptor = newDescriptor(s.kind)
	case "SetAttribute":
		c.slot("target").set(int32(c.Int("name")), c.receiveAttribute())
	case "Finalize":
		c.finalize(c.slot("target").descriptor)
	case "GetAttribute":
		c.giveAttribute(c.slot("target").descriptor)
	case "Execute":
		c.execute(c.handle(), c.slot("plan").descriptor, c.slot("pack").descriptor)
	}
}

// elementForm returns how many words an element of a type has, and the bytes of each.
func elementForm(kind int32) (words, size int) {
	require(kind >= 0 && kind <= dnn.CUDNN_TYPE_MOE_GROUPED_MATMUL_MODE, dnn.CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE, "no attribute has the type %d", kind)
	switch kind {
	case dnn.CUDNN_TYPE_FRACTION:
		return 2, 8
	case dnn.CUDNN_TYPE_INT64, dnn.CUDNN_TYPE_DOUBLE, dnn.CUDNN_TYPE_VOID_PTR, dnn.CUDNN_TYPE_HANDLE, dnn.CUDNN_TYPE_BACKEND_DESCRIPTOR:
		return 1, 8
	case dnn.CUDNN_TYPE_CHAR, dnn.CUDNN_TYPE_BOOLEAN:
		return 1, 1
	}
	return 1, 4
}

func (c *call) receiveAttribute() attribute {
	a, count := attribute{kind: int32(c.Int("type"))}, int(c.Int("count"))
	require(count >= 0 && (count == 0 || c.Word("elements") != 0), dnn.CUDNN_STATUS_BAD_PARAM, "the attribute has no elements")
	words, size := elementForm(a.kind)
	for element := range slices.Chunk(c.Host("elements", count*words*size), size) {
		var bits [8]byte
		copy(bits[:], element)
		word := binary.LittleEndian.Uint64(bits[:])
		if a.kind == dnn.CUDNN_TYPE_BACKEND_DESCRIPTOR {
			a.descriptors = append(a.descriptors, lookUp[slot](word).descriptor)
			continue
		}
		if a.kind == dnn.CUDNN_TYPE_HANDLE {
			lookUp[handle](word)
		}
		a.words = append(a.words, word)
	}
	return a
}

func (c *call) giveAttribute(d *descriptor) {
	require(d.finalized, dnn.CUDNN_STATUS_NOT_INITIALIZED, "the descriptor is not finalized")
	a, found := d.attributes[int32(c.Int("name"))]
	require(found, dnn.CUDNN_STATUS_BAD_PARAM, "the descriptor has no attribute %d", c.Int("name"))
	require(int64(a.kind) == c.Int("type"), dnn.CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE, "the attribute has the type %d", a.kind)
	words, size := elementForm(a.kind)
	count := len(a.words)/words + len(a.descriptors)
	if c.Int("room") <= 0 || c.Word("elements") == 0 {
		if c.Int("name") == dnn.CUDNN_ATTR_ENGINECFG_KNOB_CHOICES { // as NVIDIA's library is reported to do
			count = 0
		}
		putOptional(c, "count", int64(count))
		return
	}
	count = min(count, int(c.Int("room")))
	elements := c.Host("elements", count*words*size)
	for i := range count * words {
		if a.kind != dnn.CUDNN_TYPE_BACKEND_DESCRIPTOR {
			copy(elements[i*size:][:size], abi.BytesOf(&a.words[i]))
			continue
		}
		place := lookUp[slot](binary.LittleEndian.Uint64(elements[i*size:]))
		require(place.kind == a.descriptors[i].kind, dnn.CUDNN_STATUS_BAD_PARAM_DESCRIPTOR_TYPE, "the attribute holds another type of descriptor")
		place.descriptor = a.descriptors[i]
	}
	putOptional(c, "count", int64(count))
}

// spell writes all that the program has said in a descriptor as TYPE{NAME:TYPE[ELEMENT,...];...}, which is the same in every process.
func (d *descriptor) spell(text *strings.Builder) {
	fmt.Fprintf(text, "%d{", d.kind)
	for _, name := range slices.Sorted(maps.Keys(d.attributes)) {
		a := d.attributes[name]
		if slices.Contains(computed, name) {
			continue
		}
		fmt.Fprintf(text, "%d:%d[", name, a.kind)
		for _, word := range a.words {
			if a.kind != dnn.CUDNN_TYPE_HANDLE && name != dnn.CUDNN_ATTR_DEVICEPROP_DEVICE_ID {
				fmt.Fprintf(text, "%x,", word)
			}
		}
		for _, child := range a.descriptors {
			child.spell(text)
		}
		text.WriteString("];")
	}
	text.WriteString("}")
}
