package blas

import (
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"durans/internal/api/cuda/binding"
	"durans/internal/api/cuda/binding/forwarded"
	"durans/internal/api/cuda/native"
	"durans/internal/api/cuda/op"
	"durans/internal/api/cuda/table"
)

// These tests have no library, so a request that the worker accepts ends in a refusal that names the first function which it would call.

// encode takes a symbol for a call's ID, a number, or bytes that are already encoded.
func encode(parts ...any) (text []byte) {
	for _, part := range parts {
		switch part := part.(type) {
		case string:
			text = binary.LittleEndian.AppendUint32(text, table.Call{Symbol: part}.ID())
		case int:
			text = binary.AppendUvarint(text, uint64(part))
		case []byte:
			text = append(text, part...)
		}
	}
	return text
}

// sized returns a string of some size that begins with a byte.
func sized(size int, first byte) []byte {
	data := make([]byte, size)
	copy(data, []byte{first})
	return encode(size, data)
}

type request struct {
	name string
	lt   bool
	// description is a question if pointers is negative.
	description       []byte
	pointers, scalars int
}

func (r request) send(t testing.TB) error {
	rules := cublasRules
	if r.lt {
		rules = ltRules
	}
	b, err := forwarded.New(rules, native.File{}, 0)
	if err != nil {
		t.Fatal(err)
	}
	b.Handle = func(c *forwarded.Call, state []byte, _ uint64) (_ uintptr, err error) {
		if !r.lt {
			_, err = readState(c, state)
		}
		return 1, err
	}
	if r.pointers < 0 {
		_, err = b.Answer(r.description)
		return err
	}
	return b.Run(&op.LibraryCall{Description: r.description, Pointers: make([]byte, 8*r.pointers), Scalars: make([]byte, r.scalars)})
}

var (
	state  = sized(handleStateSize, 0)
	layout = encode(1, "cublasLtMatrixLayoutCreate", 0, 2, 2, 2)
)

func rotation(c, s int) []byte { return encode("cublasSrot_v2", state, 3, 1, 1, c, s) }

func groups(count, listSize, scalarSize int) []byte {
	list := sized(listSize, 1)
	return encode("cublasSgemmGroupedBatched", state, list, list, list, list, list, scalarSize, list, list, scalarSize, list, count, list)
}

func operation(attribute int, value []byte, size int) []byte {
	return encode(2, "cublasLtMatmulDescCreate", 68, 0, "cublasLtMatmulDescSetAttribute", attribute, value, size)
}

func matmul(operation []byte, alpha, beta, algorithmSize int) []byte {
	return encode("cublasLtMatmul", 0, operation, alpha, layout, layout, beta, layout, layout, sized(algorithmSize, 0), 0)
}

func ids(room, outputSize int) []byte {
	return encode("cublasLtMatmulAlgoGetIds", 0, 68, 0, 0, 0, 0, 0, room, outputSize, 4, []byte{0xff})
}

const pointerMode, biasPointer, emulationDescriptor = 2, 8, 38

var wellFormed = []request{
	{"scalars on the host", false, rotation(4, 4), 3, 8},
	{"scalars on the device", false, rotation(0, 0), 5, 0},
	{"lists", false, groups(2, 8, 4), 4, 16},
	{"a negative count", false, groups(-1, 0, 4), 4, 0},
	{"alpha alone on the device", true, matmul(operation(pointerMode, sized(4, 4), 4), 0, 4, 64), 7, 4},
	{"an address in a descriptor", true, matmul(operation(biasPointer, nil, 8), 4, 4, 64), 7, 8},
	{"a question", true, ids(3, 12), -1, 0},
}

var malformed = []request{
	{"an unknown call", false, encode("cublasXtSgemm"), 0, 0},
	{"a local call", false, encode("cublasSetWorkspace_v2", state, 1, 1), 1, 0},
	{"a descriptor's call as work", true, encode("cublasLtMatrixLayoutDestroy"), 0, 0},
	{"work as a question", false, append(rotation(0, 0), 0, 0, 0, 0, 0), -1, 0},
	{"bytes after the end", false, append(rotation(4, 4), 0), 3, 8},
	{"too few pointers", false, rotation(4, 4), 2, 8},
	{"too few scalars", false, rotation(4, 4), 3, 7},
	{"a huge scalar", false, rotation(65, 4), 3, 69},
	{"one scalar on the device", false, rotation(4, 0), 4, 4},
	{"a short state", false, encode("cublasSrot_v2", sized(8, 0), 3, 1, 1, 4, 4), 3, 8},
	{"short lists", false, groups(3, 8, 4), 4, 24},
	{"a count that only looks negative", false, groups(-1<<63|2, 0, 4), 4, 0},
	{"a list of scalars on the device", false, groups(2, 8, 0), 6, 0},
	{"an address for a scalar on the host", true, matmul(operation(pointerMode, sized(4, 0), 4), 0, 0, 64), 8, 0},
	{"an address for beta on the host", true, matmul(operation(pointerMode, sized(4, 4), 4), 0, 0, 64), 8, 0},
	{"an attribute that is a host address", true, matmul(operation(emulationDescriptor, sized(8, 1), 8), 4, 4, 64), 6, 8},
	{"an attribute that is shorter than its size", true, matmul(operation(pointerMode, sized(4, 0), 400), 4, 4, 64), 6, 8},
	{"a short algorithm", true, matmul(operation(pointerMode, sized(4, 0), 4), 4, 4, 8), 6, 8},
	{"another kind of descriptor", true, matmul(layout, 4, 4, 64), 6, 8},
	{"a descriptor that is not made", true, matmul(encode(1, "cublasLtMatmulDescSetAttribute", pointerMode, sized(4, 0), 4), 4, 4, 64), 6, 8},
	{"a short output", true, ids(300, 12), -1, 0},
	{"a huge output", true, ids(1<<28, 1<<30), -1, 0},
}

func isRefusal(err error) bool {
	var refusal *binding.Refusal
	return errors.As(err, &refusal)
}

func TestOnlyWellFormedRequestsReachTheLibrary(t *testing.T) {
	for _, r := range wellFormed {
		if err := r.send(t); !isRefusal(err) {
			t.Errorf("%s: got %v, want a call of the library", r.name, err)
		}
		for size := range r.description {
			if err := (request{r.name, r.lt, r.description[:size], r.pointers, r.scalars}).send(t); err == nil || isRefusal(err) {
				t.Errorf("%s: the first %d bytes were accepted", r.name, size)
			}
		}
	}
	for _, r := range malformed {
		if err := r.send(t); err == nil || isRefusal(err) {
			t.Errorf("%s was accepted", r.name)
		}
	}
}

func FuzzRequest(f *testing.F) {
	for _, r := range slices.Concat(wellFormed, malformed) {
		f.Add(r.lt, r.description, int8(r.pointers), uint8(r.scalars))
	}
	f.Fuzz(func(t *testing.T, lt bool, description []byte, pointers int8, scalars uint8) {
		if (request{"", lt, description, int(pointers), int(scalars)}).send(t) == nil {
			t.Error("a request succeeded with no library")
		}
	})
}
