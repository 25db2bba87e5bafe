// Package blas is the stand-in for cuBLAS and cuBLASLt. ../README.md describes its behaviour.
//
// A compute call is first recorded, then checked as NVIDIA documents, and then queued. In exact mode the work is a job.
package blas

import (
	"encoding/binary"
	"regexp"
	"strings"
	"sync"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
	"durans/internal/api/cuda/table"
	"durans/test/cudasim/driver"
	"durans/test/cudasim/maths"
)

// The values of cublasStatus_t.
const (
	notInitialized  = 1
	allocFailed     = 3
	invalidValue    = 7
	mappingError    = 11
	executionFailed = 13
	notSupported    = 15
)

func init() {
	maths.Register("cublas", serve, op.CuBLAS12, op.CuBLAS13)
	maths.Register("cublaslt", serveLt, op.CuBLASLt12, op.CuBLASLt13)
}

func valid(condition bool) { maths.Require(condition, invalidValue) }

// call is a compute call of cuBLAS.
type call struct {
	*maths.Call
	handle *handle
	// result is where a job leaves the call's one result, if it has one.
	result func(device) []byte
}

// operations has, for each operation that exact mode computes, the function that checks a call and returns its job.
var operations = map[string]func(*call) job{
	"gemm": gemm, "gemv": gemv, "geam": geam, "syrk": syrk, "trsm": trsm, "getrf": getrf, "getrs": getrs, "geqrf": geqrf, "gels": gels,
	"axpy": axpy, "scal": scal, "copy": copyVector, "swap": swap,
	"dot": dot(false), "dotu": dot(false), "dotc": dot(true), "nrm2": nrm2, "asum": asum, "amax": extreme(1), "amin": extreme(-1),
}

var (
	variantSuffix  = regexp.MustCompile(`(3m)?(Strided|Grouped)?(Batched)?(Ex)?(_v2)?(_64)?$`)
	operationNames sync.Map // by symbol
)

// operationOf returns a symbol's key in operations, or nothing.
func operationOf(symbol string) string {
	if name, ok := operationNames.Load(symbol); ok {
		return name.(string)
	}
	plain, found := strings.ToLower(variantSuffix.ReplaceAllString(symbol, "")), ""
	for name := range operations {
		if strings.HasSuffix(plain, name) {
			found = name
		}
	}
	operationNames.Store(symbol, found)
	return found
}

func serve(received *maths.Call) {
	if received.Class == table.Local {
		serveLocal(received)
		return
	}
	c := &call{Call: received, handle: handleOf(received)}
	work := c.record()
	var hostResult []byte
	if c.Has("result") {
		hostResult = c.placeResult()
		result := c.result
		work.Mixed = func(m driver.Memory, hash uint64) { fillResult(m, result, hash) }
	}
	var j job
	if prepare := operations[operationOf(c.Symbol)]; prepare != nil {
		j = prepare(c)
	}
	if c.Has("info") {
		clear(c.Host("info", 4))
	}
	h := c.handle
	enqueue(c.Call, h.context, h.stream, work, j, h.workspace, h.workspaceSize)
	if hostResult != nil {
		maths.Require(c.Synchronize(h.stream) == abi.CUDA_SUCCESS, executionFailed)
		copy(c.Host("result", len(hostResult)), hostResult)
	}
}

// enqueue queues a call's work. A handle of cuBLAS serves only the context that it was made in.
func enqueue(c *maths.Call, context abi.CUcontext, stream abi.CUstream, work driver.Work, j job, workspace, workspaceSize uint64) {
	if j == nil && !c.Opaque() {
		c.ComplainOnce("exact mode does not compute this form of " + c.Symbol)
		maths.Fail(notSupported)
	}
	current, result := c.UseContext()
	maths.Require(result == abi.CUDA_SUCCESS && (context == 0 || context == current), executionFailed)
	work.Run = j.run(workspace, workspaceSize, c.Settings().Seed)
	maths.Require(c.Enqueue(stream, work) == abi.CUDA_SUCCESS, executionFailed)
}

func (c *call) record() driver.Work {
	r := c.NewRecord()
	for _, v := range c.Params {
		switch {
		case r.Param(v):
		case v.Role == table.AsHandle:
			c.handle.record(r)
		case v.Role == table.AsArray:
			r.Bytes(v.Name, c.Host(v.Name, c.groupCount()*c.Table.SizeOf(v.Unqualified())))
		case v.Role == table.AsResult && c.handle.scalarsOnDevice():
			r.Note(v.Name, "@%x", c.Word(v.Name))
		case v.Role == table.AsScalar && c.handle.scalarsOnDevice():
			r.Memory(v.Name, c.Word(v.Name), false, false)
		case v.Role == table.AsScalar:
			count := c.groupCount()
			if v.Name == "param" {
				count = 5
			}
			r.Bytes(v.Name, c.Host(v.Name, count*c.typeOf(v.Name).size()))
		}
	}
	return r.Finish()
}

func (c *call) groupCount() int { return int(max(0, c.IntOr("groupCount", 1))) }

// placeResult sets where the result goes, and returns that memory if the program is to get a copy.
func (c *call) placeResult() (forHost []byte) {
	address, size := c.Word("result"), c.typeOf("result").size()
	if c.Param("result").Base == "int64_t" {
		size = 8
	}
	maths.Require(size > 0, notSupported)
	valid(address != 0)
	if c.handle.scalarsOnDevice() {
		c.result = func(d device) []byte { return d.Bytes(address, uint64(size)) }
		return nil
	}
	forHost = make([]byte, size)
	c.result = func(device) []byte { return forHost }
	return forHost
}

func fillResult(m driver.Memory, result func(device) []byte, hash uint64) {
	pattern := binary.LittleEndian.AppendUint64(nil, hash)
	copy(result(device{m}), append(pattern, pattern...))
}

// storing returns a job that stores the call's result.
func (c *call) storing(compute func(device) complex128) job {
	kind, isIndex, result := c.typeOf("result"), strings.HasPrefix(c.Param("result").Base, "int"), c.result
	return func(d device) {
		value, data := compute(d), result(d)
		switch {
		case data == nil:
			panic(abi.CUDA_ERROR_ILLEGAL_ADDRESS)
		case isIndex:
			copy(data, binary.LittleEndian.AppendUint64(nil, uint64(real(value))))
		default:
			kind.encode(data, value)
		}
	}
}

// typeOf returns the type of the elements that a parameter points to.
func (c *call) typeOf(name string) dataType {
	if base := c.Param(name).Unqualified(); base != "void" {
		return typesInC[base]
	}
	for _, typeParam := range []string{name + "type", name + "Type", "csType"} {
		if c.Has(typeParam) {
			return dataType(c.Int(typeParam))
		}
	}
	return computeType(c.Int("computeType")).accumulator(c.typeOf("C"))
}

// scalar returns a scalar of the call, or of one of its groups.
func (c *call) scalar(name string, group int) scalar {
	kind := c.typeOf(name)
	maths.Require(kind.size() > 0, notSupported)
	valid(c.Word(name) != 0)
	if c.handle.scalarsOnDevice() {
		maths.Require(!c.Has("groupCount"), notSupported)
		return scalar{onDevice: &operand{address: c.Word(name), kind: kind}}
	}
	return scalar{value: kind.decode(c.Host(name, (group+1)*kind.size())[group*kind.size():])}
}

// number returns an integer argument of the call, or of one of its groups.
func (c *call) number(name string, group int) int64 {
	v := c.Param(name)
	if v.Stars == 0 {
		return c.Int(name)
	}
	size := c.Table.SizeOf(v.Unqualified())
	list := c.Host(name, (group+1)*size)
	valid(list != nil)
	if size == 4 {
		return int64(int32(binary.LittleEndian.Uint32(list[group*size:])))
	}
	return int64(binary.LittleEndian.Uint64(list[group*size:]))
}

func (c *call) operand(name string) operand {
	o := operand{address: c.Word(name), kind: c.typeOf(name), batchStep: c.IntOr("stride"+name, 0), isList: c.Param(name).Stars == 2}
	maths.Require(o.kind.size() > 0, notSupported)
	return o
}

// matrix returns a matrix that has some rows and columns after an operation, and checks its leading dimension.
func (c *call) matrix(name string, operation, rows, columns int64, group int) operand {
	o := c.operand(name).applying(operation)
	o.rowStep, o.columnStep = 1, c.number("ld"+strings.ToLower(name), group)
	valid(rows >= 0 && columns >= 0)
	if o.transposed {
		rows = columns
	}
	valid(o.columnStep >= max(1, rows))
	return o
}

// vector returns a vector of some length. With a negative step, it runs backwards from its last element.
func (c *call) vector(name string, length int64) operand {
	o := c.operand(name)
	o.rowStep = c.Int("inc" + name)
	if o.rowStep < 0 && length > 0 {
		maths.Require(!o.isList, notSupported)
		o.address += uint64((1 - length) * o.rowStep * int64(o.kind.size()))
	}
	return o
}

func (c *call) batchCount() int64 {
	count := c.IntOr("batchCount", 1)
	valid(count >= 0)
	return count
}
