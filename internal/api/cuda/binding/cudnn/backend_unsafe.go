package cudnn

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/abi/dnn"
	"durans/internal/api/cuda/binding"
	"durans/internal/api/cuda/binding/forwarded"
	"durans/internal/api/cuda/native"
)

// descriptor is one of the library's own descriptors of the graph backend.
type descriptor uintptr

// backend is the library's graph backend on one device.
type backend struct {
	library *forwarded.Binding
	handle  uintptr
	stream  abi.CUstream
	ordinal int32 // the device's, in this process
}

// call is forwarded.Binding.Call. A refusal gains the library's reason, which the library keeps for each thread until its next failure.
//
//go:uintptrescapes
func (b *backend) call(symbol string, words ...uintptr) error {
	err := b.library.Call(symbol, words...)
	if err == nil {
		return nil
	}
	if refusal := (*binding.Refusal)(nil); errors.As(err, &refusal) {
		reason := make([]byte, 256)
		_ = b.library.Call("cudnnGetLastErrorString", uintptr(unsafe.Pointer(&reason[0])), uintptr(len(reason))) // it returns nothing
		if text := strings.Join(strings.Fields(unix.ByteSliceToString(reason)), " "); text != "" {
			refusal.Text += ": " + text
		}
	}
	return err
}

func (b *backend) capturing() bool {
	var status abi.CUstreamCaptureStatus
	return native.StreamIsCapturing(b.stream, &status) != abi.CUDA_SUCCESS || status != abi.CU_STREAM_CAPTURE_STATUS_NONE
}

// descriptors is some of the library's descriptors, which are destroyed together. A later one may refer to an earlier one.
type descriptors struct {
	backend *backend
	list    []descriptor
}

func (ds *descriptors) create(kind int32) (descriptor, error) {
	var d descriptor
	if err := ds.backend.call("cudnnBackendCreateDescriptor", uintptr(kind), uintptr(unsafe.Pointer(&d))); err != nil {
		return 0, err
	}
	ds.list = append(ds.list, d)
	return d, nil
}

func (ds *descriptors) last() descriptor { return ds.list[len(ds.list)-1] }

func (ds *descriptors) destroy() {
	for _, d := range slices.Backward(ds.list) {
		_ = ds.backend.library.Call("cudnnBackendDestroyDescriptor", uintptr(d)) // a failure leaks a little of the host's memory
	}
	ds.list = nil
}

// spareBytes follows the elements that the library is given, since it may read one element when there is none, or look for a string's end.
const spareBytes = 16

// pack lays out words as the library's elements of a type.
func pack(kind int32, words []uint64) []byte {
	size := wordSize(kind)
	elements := make([]byte, len(words)*size+spareBytes)
	for i, word := range words {
		binary.LittleEndian.PutUint64(elements[i*size:], word)
	}
	return elements
}

func unpack(kind int32, elements []byte, count int) []uint64 {
	size := wordSize(kind)
	words := make([]uint64, count*wordsPerElement(kind))
	for i := range words {
		var word [8]byte
		copy(word[:size], elements[i*size:])
		words[i] = binary.LittleEndian.Uint64(word[:])
	}
	return words
}

func (b *backend) setElements(d descriptor, name, kind int32, count int, elements unsafe.Pointer) error {
	return b.call("cudnnBackendSetAttribute", uintptr(d), uintptr(name), uintptr(kind), uintptr(count), uintptr(elements))
}

func (b *backend) setWords(d descriptor, name, kind int32, words []uint64) error {
	return b.setElements(d, name, kind, len(words)/wordsPerElement(kind), unsafe.Pointer(&pack(kind, words)[0]))
}

// getElements lets the library fill some elements, or only count them if there is no room. It returns the count that the library reports.
func (b *backend) getElements(d descriptor, name, kind int32, room int, elements []byte) (int, error) {
	var first *byte
	if room > 0 {
		first = &elements[0]
	}
	var count int64
	err := b.call("cudnnBackendGetAttribute", uintptr(d), uintptr(name), uintptr(kind), uintptr(room), uintptr(unsafe.Pointer(&count)), uintptr(unsafe.Pointer(first)))
	return int(max(count, 0)), err
}

// getValues returns at most some elements of an attribute, and the count that the library reports.
func (b *backend) getValues(d descriptor, name, kind int32, room int) (attribute, int, error) {
	elements := make([]byte, room*wordsPerElement(kind)*wordSize(kind)+spareBytes)
	count, err := b.getElements(d, name, kind, room, elements)
	return attribute{name: name, kind: kind, learned: true, words: unpack(kind, elements, min(count, room))}, count, err
}

// knobRoom is the number of types of knob in cuDNN 9.20, which is far more than any one engine has.
const knobRoom = 44

// getDescriptors returns all the descriptors in an attribute, which have the given type.
func (ds *descriptors) getDescriptors(d descriptor, name, kind int32) ([]descriptor, error) {
	// NVIDIA's library counts no knobs unless it has room for them. A plan would then silently get its engine's default knobs.
	if name == dnn.CUDNN_ATTR_ENGINECFG_KNOB_CHOICES || name == dnn.CUDNN_ATTR_ENGINE_KNOB_INFO {
		return ds.getSome(d, name, kind, knobRoom)
	}
	room, err := ds.backend.getElements(d, name, dnn.CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nil)
	if err != nil || room == 0 {
		return nil, err
	}
	return ds.getSome(d, name, kind, room)
}

// getSome returns at most some of the descriptors in an attribute.
func (ds *descriptors) getSome(d descriptor, name, kind int32, room int) ([]descriptor, error) {
	words := make([]uint64, room)
	for i := range words {
		empty, err := ds.create(kind)
		if err != nil {
			return nil, err
		}
		words[i] = uint64(empty)
	}
	count, err := ds.backend.getElements(d, name, dnn.CUDNN_TYPE_BACKEND_DESCRIPTOR, room, pack(dnn.CUDNN_TYPE_BACKEND_DESCRIPTOR, words))
	return slices.Clone(ds.list[len(ds.list)-room:][:min(count, room)]), err
}

// build makes and finalizes a descriptor for each node of a tree.
func (b *backend) build(t tree) (*descriptors, error) {
	ds := &descriptors{backend: b}
	for _, n := range t {
		if err := ds.add(n); err != nil {
			ds.destroy()
			return nil, err
		}
	}
	return ds, nil
}

func (ds *descriptors) add(n node) error {
	d, err := ds.create(n.kind)
	if err != nil {
		return err
	}
	for _, a := range n.attributes {
		words := make([]uint64, len(a.words))
		for i, word := range a.words {
			words[i] = ds.translate(a, word)
		}
		if err := ds.backend.setWords(d, a.name, a.kind, words); err != nil {
			return err
		}
	}
	return ds.backend.call("cudnnBackendFinalize", uintptr(d))
}

// translate returns what an element of a client's attribute is in this process.
func (ds *descriptors) translate(a attribute, word uint64) uint64 {
	switch {
	case a.kind == dnn.CUDNN_TYPE_BACKEND_DESCRIPTOR:
		return uint64(ds.list[word])
	case a.kind == dnn.CUDNN_TYPE_HANDLE:
		return uint64(ds.backend.handle)
	case a.name == dnn.CUDNN_ATTR_DEVICEPROP_DEVICE_ID:
		return uint64(ds.backend.ordinal)
	}
	return word
}

// run executes a plan. The pointers are those of its tensors, in the order of their uids, and then that of the workspace.
func (b *backend) run(plan descriptor, uids []int64, pointers []uint64) error {
	ds := descriptors{backend: b}
	defer ds.destroy()
	d, err := ds.create(dnn.CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
	if err != nil {
		return err
	}
	count := len(uids)
	if err := b.setElements(d, dnn.CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, dnn.CUDNN_TYPE_VOID_PTR, count, unsafe.Pointer(&pointers[0])); err != nil {
		return err
	}
	if err := b.setElements(d, dnn.CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, dnn.CUDNN_TYPE_INT64, count, unsafe.Pointer(unsafe.SliceData(uids))); err != nil {
		return err
	}
	if err := b.setElements(d, dnn.CUDNN_ATTR_VARIANT_PACK_WORKSPACE, dnn.CUDNN_TYPE_VOID_PTR, 1, unsafe.Pointer(&pointers[count])); err != nil {
		return err
	}
	if err := b.call("cudnnBackendFinalize", uintptr(d)); err != nil {
		return err
	}
	return b.call("cudnnBackendExecute", b.handle, uintptr(plan), uintptr(d))
}

// addressOf returns the address of memory that is on Go's heap, where it never moves.
func addressOf(data []byte) uint64 { return uint64(uintptr(unsafe.Pointer(&data[0]))) }
