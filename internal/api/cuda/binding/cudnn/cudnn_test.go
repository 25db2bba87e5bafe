package cudnn

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/abi/dnn"
	"durans/internal/api/cuda/binding"
	"durans/internal/api/cuda/native"
	"durans/internal/api/cuda/op"
	"durans/internal/api/cuda/table"
	"durans/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func values(name, kind int32, words ...uint64) attribute {
	return attribute{name: name, kind: kind, words: words}
}

func scalarTensor(uid uint64, more ...attribute) node {
	return node{dnn.CUDNN_BACKEND_TENSOR_DESCRIPTOR, append([]attribute{
		values(dnn.CUDNN_ATTR_TENSOR_DIMENSIONS, dnn.CUDNN_TYPE_INT64, 1, 1, 1),
		values(dnn.CUDNN_ATTR_TENSOR_STRIDES, dnn.CUDNN_TYPE_INT64, 1, 1, 1),
		values(dnn.CUDNN_ATTR_TENSOR_DATA_TYPE, dnn.CUDNN_TYPE_DATA_TYPE, dnn.CUDNN_DATA_FLOAT),
		values(dnn.CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, dnn.CUDNN_TYPE_INT64, 4),
		values(dnn.CUDNN_ATTR_TENSOR_UNIQUE_ID, dnn.CUDNN_TYPE_INT64, uid),
	}, more...)}
}

var byValue = values(dnn.CUDNN_ATTR_TENSOR_IS_BY_VALUE, dnn.CUDNN_TYPE_BOOLEAN, 1)

// The stand-in's engine 2 needs a workspace of this size.
const engine, workspace = 2, 1024

// scaling returns a plan that stores a value from the host, times a factor.
func scaling(factor float32) tree {
	return tree{
		scalarTensor(1, byValue),
		scalarTensor(2),
		{dnn.CUDNN_BACKEND_POINTWISE_DESCRIPTOR, []attribute{values(dnn.CUDNN_ATTR_POINTWISE_MODE, dnn.CUDNN_TYPE_POINTWISE_MODE, dnn.CUDNN_POINTWISE_IDENTITY)}},
		{dnn.CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR, []attribute{
			references(dnn.CUDNN_ATTR_OPERATION_POINTWISE_XDESC, 0),
			references(dnn.CUDNN_ATTR_OPERATION_POINTWISE_YDESC, 1),
			references(dnn.CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, 2),
			values(dnn.CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, dnn.CUDNN_TYPE_FLOAT, uint64(math.Float32bits(factor))),
		}},
		{dnn.CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, []attribute{references(dnn.CUDNN_ATTR_OPERATIONGRAPH_OPS, 3)}},
		{dnn.CUDNN_BACKEND_ENGINE_DESCRIPTOR, []attribute{
			references(dnn.CUDNN_ATTR_ENGINE_OPERATION_GRAPH, 4), values(dnn.CUDNN_ATTR_ENGINE_GLOBAL_INDEX, dnn.CUDNN_TYPE_INT64, engine),
		}},
		{dnn.CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, []attribute{references(dnn.CUDNN_ATTR_ENGINECFG_ENGINE, 5)}},
		{dnn.CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, []attribute{references(dnn.CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, 6)}},
	}
}

func begin(number uint32, numbers ...uint64) []byte {
	return appendNumbers(binary.LittleEndian.AppendUint32(nil, number), numbers...)
}

// fixture is a binding on the stand-in, with one word of device memory.
type fixture struct {
	*bound
	t    *testing.T
	word abi.CUdeviceptr
}

func newFixture(t *testing.T) *fixture {
	folder := harness.CUDASim(t)
	runtime.LockOSThread() // the thread ends with the test
	file, err := native.Open(filepath.Join(folder, "libcudnn.so.9"))
	if err := errors.Join(err, native.Load(filepath.Join(folder, "libcuda.so.1"))); err != nil {
		t.Fatal(err)
	}
	f := &fixture{t: t}
	var context abi.CUcontext
	var stream abi.CUstream
	f.check(native.Init(0))
	f.check(native.DevicePrimaryCtxRetain(&context, 0))
	f.check(native.CtxSetCurrent(context))
	f.check(native.StreamCreate(&stream, 0))
	f.check(native.MemAlloc(&f.word, 2*workspace))
	b, err := Library{}.Bind(file, stream)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	f.bound = b.(*bound)
	return f
}

func (f *fixture) check(result abi.CUresult) {
	f.t.Helper()
	if result != abi.CUDA_SUCCESS {
		f.t.Fatal(result)
	}
}

func (f *fixture) call(factor, value float32) *op.LibraryCall {
	call := &op.LibraryCall{Description: scaling(factor).append(begin(requestExecute, workspace)), Scalars: make([]byte, valueSlot)}
	binary.LittleEndian.PutUint32(call.Scalars, math.Float32bits(value))
	call.Pointers = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, uint64(f.word)), uint64(f.word+workspace))
	return call
}

func (f *fixture) run(factor float32) {
	f.t.Helper()
	if err := f.Run(f.call(factor, 3)); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) has(factor float32) bool {
	return f.plans.built[string(scaling(factor).append(nil))] != nil
}

func TestPlansAreBoundedAndBuiltAgain(t *testing.T) {
	f := newFixture(t)
	f.plans.limit = 8
	const captured, favourite = -1, -2
	var graph abi.CUgraph
	f.check(native.StreamBeginCaptureV2(f.backend.stream, abi.CU_STREAM_CAPTURE_MODE_RELAXED))
	f.run(captured)
	f.check(native.StreamEndCapture(f.backend.stream, &graph))
	for i := range 60 {
		factor := float32(i % 20)
		f.run(favourite)
		kept := f.plans.built[string(scaling(favourite).append(nil))]
		f.run(factor)
		result := new(float32)
		f.check(native.MemcpyDtoH(unsafe.Pointer(result), f.word, 4))
		if *result != 3*factor {
			t.Fatalf("3 times %v is %v", factor, *result)
		}
		if len(f.plans.built) > f.plans.limit+1 || !f.has(captured) || f.plans.built[string(scaling(favourite).append(nil))] != kept {
			t.Fatalf("after %d rounds there are %d plans, or one that had to stay has gone", i+1, len(f.plans.built))
		}
	}
	for i := range 40 {
		if _, err := f.Answer(scaling(float32(100 + i)).append(begin(requestFinalize))); err != nil {
			t.Fatal(err)
		}
	}
	if len(f.plans.built) != 2*f.plans.limit+1 {
		t.Errorf("questions have left %d plans", len(f.plans.built))
	}
}

func TestCommandThatDoesNotFitItsPlanIsNotRun(t *testing.T) {
	f := newFixture(t)
	for name, spoil := range map[string]func(*op.LibraryCall){
		"no value":           func(c *op.LibraryCall) { c.Scalars = nil },
		"a pointer too few":  func(c *op.LibraryCall) { c.Pointers = c.Pointers[8:] },
		"a value as pointer": func(c *op.LibraryCall) { c.Scalars, c.Pointers = nil, append(c.Pointers, c.Pointers[:8]...) },
		"not a plan":         func(c *op.LibraryCall) { c.Description = scaling(1)[:5].append(begin(requestExecute, workspace)) },
	} {
		call := f.call(1, 1)
		spoil(call)
		if err, refusal := f.Run(call), (*binding.Refusal)(nil); err == nil || errors.As(err, &refusal) {
			t.Errorf("%s: got %v, and want a malformed command", name, err)
		}
	}
	call := f.call(1, 1)
	call.Description = scaling(1).append(begin(requestExecute, workspace-1))
	if err := f.Run(call); err == nil || !strings.Contains(err.Error(), "needs a workspace of 1024 bytes") {
		t.Errorf("with a small workspace, got %v", err)
	}
}

func TestNoTreeGivesTheLibraryAnAddress(t *testing.T) {
	with := func(more ...attribute) tree { return tree{scalarTensor(1, more...)} }
	for name, bad := range map[string]tree{
		"a pointer":             with(values(5000, dnn.CUDNN_TYPE_VOID_PTR, 4096)),
		"a type that is newer":  with(values(5000, dnn.CUDNN_TYPE_MOE_GROUPED_MATMUL_MODE+1, 1)),
		"a reference to itself": with(references(dnn.CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC, 0)),
		"half of a fraction":    with(values(5000, dnn.CUDNN_TYPE_FRACTION, 1)),
		"a wide element":        with(values(dnn.CUDNN_ATTR_TENSOR_IS_BY_VALUE, dnn.CUDNN_TYPE_BOOLEAN, 256)),
		"one name twice":        with(values(dnn.CUDNN_ATTR_TENSOR_IS_BY_VALUE, dnn.CUDNN_TYPE_BOOLEAN, 0), byValue),
		"a plan in JSON":        with(values(dnn.CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION, dnn.CUDNN_TYPE_CHAR, '{', '}')),
		"a variant pack":        {{kind: dnn.CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR}},
		"nothing":               {},
	} {
		if _, err := decodeTree(bad.append(nil)); err == nil {
			t.Errorf("a tree with %s was accepted", name)
		}
	}

	tensors, err := tensorsOf([]node{scalarTensor(1), scalarTensor(1, byValue), scalarTensor(0)})
	if err != nil || !slices.Equal(tensors, []tensor{{0, 0}, {1, 4}}) {
		t.Errorf("with a uid that is also passed by value, the tensors are %v (%v)", tensors, err)
	}
	long := scalarTensor(1, byValue)
	long.attributes[0].words = []uint64{1, 64, 1}
	if _, err := tensorsOf([]node{long}); err == nil {
		t.Error("a long tensor may be passed by value")
	}
}

// olderCall encodes a symbol's ID, numbers, and bytes that are already encoded.
func olderCall(symbol string, parts ...any) []byte {
	text := begin(table.Call{Symbol: symbol}.ID())
	for _, part := range parts {
		switch part := part.(type) {
		case int:
			text = appendNumbers(text, uint64(part))
		case []int32:
			text, _ = binary.Append(appendNumbers(text, uint64(4*len(part))), binary.LittleEndian, part) // the type has a fixed size
		case []byte:
			text = append(text, part...)
		}
	}
	return text
}

// lossQuestion asks for the workspace of a CTC loss, whose batch has two sequences.
func lossQuestion(labels, labelLengths, inputLengths []int32) []byte {
	x := slices.Concat([]byte{2}, olderCall("cudnnCreateTensorDescriptor"), olderCall("cudnnSetTensorNdDescriptor", 0, 3, []int32{9, 2, 5}, []int32{10, 5, 1}))
	const nullHandleState, nullDescriptor, nullPointer = 0, 0, 0xff
	return olderCall("cudnnGetCTCLossWorkspaceSize", nullHandleState, x, x, labels, labelLengths, inputLengths, 0, nullDescriptor, 8, []byte{nullPointer})
}

// withNoLibrary returns a binding that refuses whatever it accepts, since it has no function to call.
func withNoLibrary(t testing.TB) *bound {
	empty, err := native.Open("libm.so.6")
	if err != nil {
		t.Fatal(err)
	}
	b, err := newBound(empty, 0)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestListsInHostMemoryMustHaveTheirLengths(t *testing.T) {
	b := withNoLibrary(t)
	for _, c := range []struct {
		labels, labelLengths, inputLengths []int32
		accepted                           bool
	}{
		{[]int32{1, 2, 3}, []int32{1, 2}, []int32{9, 9}, true},
		{[]int32{1, 2}, []int32{1, 2}, []int32{9, 9}, false},
		{[]int32{1, 2, 3}, []int32{3}, []int32{9, 9}, false},
		{[]int32{1, 2, 3}, []int32{1, 2}, []int32{9}, false},
		{[]int32{1, 2, 3}, []int32{9, -6}, []int32{9, 9}, false},
	} {
		_, err := b.Answer(lossQuestion(c.labels, c.labelLengths, c.inputLengths))
		if refusal := (*binding.Refusal)(nil); errors.As(err, &refusal) != c.accepted {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func FuzzRequest(f *testing.F) {
	f.Add(scaling(1).append(begin(requestExecute, workspace)), uint8(2), uint8(valueSlot))
	f.Add(scaling(1).append(begin(requestFinalize)), uint8(0), uint8(0))
	f.Add(scaling(1)[:6].append(begin(requestGet, dnn.CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, dnn.CUDNN_TYPE_NUMERICAL_NOTE, 10)), uint8(0), uint8(0))
	f.Add(begin(requestSeedDropout, 0, 1024, 7), uint8(1), uint8(0))
	f.Add(lossQuestion([]int32{1, 2, 3}, []int32{1, 2}, []int32{9, 9}), uint8(0), uint8(0))
	b := withNoLibrary(f)
	f.Fuzz(func(t *testing.T, text []byte, pointers, scalars uint8) {
		number, rest := request(text)
		if _, err := b.Answer(text); err == nil && number != requestBuildFacts {
			t.Error("a question was answered with no library")
		}
		if b.Run(&op.LibraryCall{Description: text, Pointers: make([]byte, 8*int(pointers)), Scalars: make([]byte, scalars)}) == nil {
			t.Error("a call was run with no library")
		}
		decoded, err := decodeTree(rest)
		if err != nil {
			return
		}
		encoded := decoded.append(nil)
		if again, err := decodeTree(encoded); err != nil || !bytes.Equal(again.append(nil), encoded) {
			t.Errorf("a tree does not survive being encoded again: %v", err)
		}
	})
}
