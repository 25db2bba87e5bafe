package op

import (
	"fmt"

	"durans/internal/base/wire"
	"durans/internal/protocol/command"
	"durans/internal/protocol/control"
)

// Library is one of NVIDIA's libraries that the worker runs for the program. include/library.h has the same numbers.
type Library uint8

// The libraries.
const (
	CuBLAS12 Library = iota + 1
	CuBLAS13
	CuBLASLt12
	CuBLASLt13
	CuDNN9
)

// Libraries lists every Library.
var Libraries = []Library{CuBLAS12, CuBLAS13, CuBLASLt12, CuBLASLt13, CuDNN9}

var sonames = map[Library]string{
	CuBLAS12: "libcublas.so.12", CuBLAS13: "libcublas.so.13", CuBLASLt12: "libcublasLt.so.12", CuBLASLt13: "libcublasLt.so.13", CuDNN9: "libcudnn.so.9",
}

// String returns the name under which the library is loaded.
func (l Library) String() string {
	if name, ok := sonames[l]; ok {
		return name
	}
	return fmt.Sprintf("library %d", uint8(l))
}

// Describe returns what identifies a version of the library when the work needs another worker.
func (l Library) Describe(version uint64) control.Library {
	return control.Library{Name: l.String(), Version: fmt.Sprintf("%d.%d.%d", version/10000, version/100%100, version%100), Portable: l.Portable()}
}

// Portable is as in control.Library. A call of cuBLASLt or cuDNN has an algorithm in a form that only one version is documented to read.
func (l Library) Portable() bool { return l == CuBLAS12 || l == CuBLAS13 }

// LibraryStatusBase is added to a library's own status in a failure, which could otherwise be taken for one of the driver's.
const LibraryStatusBase = 1 << 20

// RefusalLasts reports whether one of the library's statuses is about the request itself, so that the same request would get it again.
// A failed allocation, an internal error or a failure to start may pass.
func (l Library) RefusalLasts(status int32) bool {
	if l == CuDNN9 {
		const badParam, notSupported = 2, 3 // a status's thousands are its category
		return status/1000 == badParam || status/1000 == notSupported
	}
	const invalidValue, archMismatch, notSupported = 7, 8, 15
	return status == invalidValue || status == archMismatch || status == notSupported
}

// LibraryCall is one compute call of a library. It depends on no handle or descriptor in the worker, so any worker can run it.
// The library's front and its binding agree on the form of Description and Scalars, and nothing between them looks inside.
type LibraryCall struct {
	Library Library
	// Version is what the first worker's library reported. Another version may compute other bits.
	Version uint64
	// Description is the function, its descriptors, its modes and its algorithm: all that the library's choice of kernels can depend on,
	// apart from the alignment of the pointers.
	Description []byte
	// Pointers is the call's device addresses, in eight bytes each.
	Pointers []byte
	// Scalars is the values from the host that may change from call to call, such as a GEMM's alpha.
	Scalars []byte
}

// Append appends the payload to b.
func (l *LibraryCall) Append(b []byte) []byte {
	b = wire.Uint64(append(b, byte(LibraryWork), byte(l.Library)), l.Version)
	return append(wire.Bytes(wire.Bytes(b, l.Description), l.Scalars), l.Pointers...)
}

// Decode is the reverse of Append. The slices point into the payload.
func (l *LibraryCall) Decode(payload []byte) error {
	r := readWork(payload, LibraryWork)
	*l = LibraryCall{Library: Library(r.Byte()), Version: r.Uint64(), Description: r.Bytes(), Scalars: r.Bytes(), Pointers: r.Rest()}
	r.Require(len(l.Pointers)%8 == 0)
	return r.Err()
}

// LibraryQuestion is a call of a library that changes nothing on the device, such as a heuristic. The answer is the binding's own bytes.
// A question with no Device asks for the library's version, as [Numbers].
type LibraryQuestion struct {
	Library Library
	Device  command.ID `json:",omitempty"`
	Version uint64     `json:",omitempty"`
	Text    []byte     `json:",omitempty"`
	// Program comes with the question for the version, which is the first that needs the library.
	Program *control.ProgramFiles `json:",omitempty"`
}
