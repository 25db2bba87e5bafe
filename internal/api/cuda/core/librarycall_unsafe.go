package core

// #include "shared.h"
import "C"

import (
	"unsafe"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
	"durans/internal/protocol/command"
)

// callLibrary is duransCallLibrary.
func (c *call) callLibrary(r *C.struct_library_request) abi.CUresult {
	library, result := op.Library(r.library), invalidValue
	switch r.kind {
	case C.LIBRARY_VERSION:
		*(*uint64)(&r.version), result = c.currentLibraryVersion(library)
	case C.LIBRARY_QUESTION:
		var data []byte
		data, result = c.askLibrary(library, libraryBytes(r.description))
		r.answer_size = C.size_t(len(data))
		if r.answer_size <= r.room {
			copy(unsafe.Slice((*byte)(r.answer), r.room), data)
		}
	case C.LIBRARY_WORK:
		w := libraryWork{name: textAt((*byte)(unsafe.Pointer(r.name))), ordering: orderingOf(r), stream: *(*abi.CUstream)(unsafe.Pointer(&r.stream))}
		w.Library, w.Description, w.Scalars = library, libraryBytes(r.description), libraryBytes(r.scalars)
		w.Pointers = unsafe.Slice((*byte)(unsafe.Pointer(r.pointers)), 8*r.pointer_count)
		result = c.runLibrary(&w)
	}
	r.status = 0
	if result > op.LibraryStatusBase {
		r.status = C.int32_t(result - op.LibraryStatusBase)
		return success
	}
	return result
}

func orderingOf(r *C.struct_library_request) command.Ordering {
	switch {
	case bool(r.may_differ):
		return command.OrderedAtomics
	case bool(r.needs_trials):
		return command.Unreadable
	}
	return command.NoAtomics
}

func libraryBytes(b C.struct_library_bytes) []byte { return unsafe.Slice((*byte)(b.data), b.size) }

// textAt returns one of the program's strings, without copying it.
func textAt(first *byte) string {
	length := 0
	for *(*byte)(unsafe.Add(unsafe.Pointer(first), length)) != 0 {
		length++
	}
	return unsafe.String(first, length)
}
