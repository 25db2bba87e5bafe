package blas

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
	"durans/internal/api/cuda/table"
	"durans/test/cudasim/maths"
)

// handle is a cublasHandle_t or a cublasLtHandle_t. The first kind serves as either.
type handle struct {
	isLt                     bool
	context                  abi.CUcontext
	stream                   abi.CUstream
	hasWorkspace             bool
	workspace, workspaceSize uint64
	settings                 [len(settings)]int32
}

// settings has, for each of a handle's settings, its name in the calls that set and get it, and what values it may have.
var settings = [...]struct {
	name  string
	valid func(int32) bool
}{
	{"PointerMode_v2", func(v int32) bool { return v == 0 || v == 1 }},
	{"MathMode", func(v int32) bool { return v >= 0 && v&^(8|16) <= 4 }},
	{"AtomicsMode", func(v int32) bool { return v == 0 || v == 1 }},
	{"SmCountTarget", func(v int32) bool { return v >= 0 }},
	{"EmulationStrategy", func(v int32) bool { return v >= 0 && v <= 2 }},
}

func (h *handle) scalarsOnDevice() bool { return h.settings[0] == 1 }

func (h *handle) usesTF32() bool { return h.settings[1]&7 == 3 }

// record leaves out the pointer mode, which shows in the scalars.
func (h *handle) record(r *maths.Record) {
	for i := 1; i < len(settings); i++ {
		r.Number(settings[i].name, int64(h.settings[i]))
	}
	if h.hasWorkspace {
		r.Note("workspace", "@%x", h.workspace)
		r.Number("workspaceSize", int64(h.workspaceSize))
	}
}

// objects has the handles and the descriptors that the libraries have made, by numbers that differ from process to process.
var (
	objects    sync.Map
	lastObject atomic.Uint64
)

// register gives an object a number, and stores the number where a parameter points.
func register(c *maths.Call, param string, object any) {
	valid(c.Word(param) != 0)
	number := 1<<41 + c.Settings().Seed>>32<<4 + lastObject.Add(16)
	objects.Store(number, object)
	binary.LittleEndian.PutUint64(c.Host(param, 8), number)
}

func anyHandleOf(c *maths.Call) *handle {
	object, _ := objects.Load(c.Word("handle"))
	h, ok := object.(*handle)
	maths.Require(ok, notInitialized)
	return h
}

func handleOf(c *maths.Call) *handle {
	h := anyHandleOf(c)
	maths.Require(!h.isLt, notInitialized)
	return h
}

func putInt(c *maths.Call, param string, value int32) {
	valid(c.Word(param) != 0)
	binary.LittleEndian.PutUint32(c.Host(param, 4), uint32(value))
}

func version(c *maths.Call) int32 {
	if c.Library == op.CuBLAS12 || c.Library == op.CuBLASLt12 {
		return 120900 + int32(c.Settings().Patch)
	}
	return 130100 + int32(c.Settings().Patch)
}

// serveCommon serves a call that both libraries have, by its name after their prefix, and reports whether it is one.
func serveCommon(c *maths.Call, name string) bool {
	switch strings.TrimSuffix(name, "_v2") {
	case "Create":
		context, result := c.UseContext()
		maths.Require(result == abi.CUDA_SUCCESS, notInitialized)
		register(c, "handle", &handle{context: context, isLt: name == "Create"})
	case "Destroy":
		anyHandleOf(c)
		c.SynchronizeContext()
		objects.Delete(c.Word("handle"))
	case "GetVersion":
		if c.Has("version") {
			putInt(c, "version", version(c))
		} else {
			c.Return(uint64(version(c)))
		}
	case "GetCudartVersion":
		c.Return(map[int32]uint64{12: 12090, 13: 13000}[version(c)/10000])
	case "GetProperty":
		valid(c.Int("property") >= 0 && c.Int("property") <= 2)
		putInt(c, "value", []int32{version(c) / 10000, version(c) / 100 % 100, version(c) % 100}[c.Int("property")])
	case "GetStatusName", "GetStatusString":
		statuses, text := c.Table.Type(c.Table.Status).Members, "an unknown status"
		if i := slices.IndexFunc(statuses, func(m table.Constant) bool { return m.Value == c.Int("status") }); i >= 0 {
			text = map[string]string{"GetStatusName": statuses[i].Name, "GetStatusString": statuses[i].Text}[name]
		}
		c.ReturnText(text)
	default:
		return false
	}
	return true
}

func serveLocal(c *maths.Call) {
	name := strings.TrimPrefix(c.Symbol, "cublas")
	if serveCommon(c, name) {
		return
	}
	if c.Has("elementSize") {
		copyMatrix(c)
		return
	}
	h, last := handleOf(c), c.Params[len(c.Params)-1].Name
	switch name {
	case "SetStream_v2":
		h.stream, h.hasWorkspace, h.workspace, h.workspaceSize = abi.CUstream(c.Word("stream")), false, 0, 0
	case "GetStream_v2":
		valid(c.Word("stream") != 0)
		binary.LittleEndian.PutUint64(c.Host("stream", 8), uint64(h.stream))
	case "SetWorkspace_v2":
		valid(c.Word("workspace")%256 == 0)
		h.hasWorkspace, h.workspace, h.workspaceSize = true, c.Word("workspace"), c.Word("size")
	}
	for i, setting := range settings {
		switch name {
		case "Get" + setting.name:
			putInt(c, last, h.settings[i])
		case "Set" + setting.name:
			valid(setting.valid(int32(c.Int(last))))
			h.settings[i] = int32(c.Int(last))
		}
	}
}

// copyMatrix serves the copies between the host and a device. A vector is a matrix with one row.
func copyMatrix(c *maths.Call) {
	rows, columns, size := c.IntOr("rows", 1), c.IntOr("columns", c.IntOr("n", 0)), c.Int("elementSize")
	valid(rows >= 0 && columns >= 0 && size > 0 && c.Int("fromStep") > 0 && c.Int("toStep") > 0)
	if rows == 0 || columns == 0 {
		return
	}
	shape := abi.CUDA_MEMCPY2D{
		SrcMemoryType: abi.CU_MEMORYTYPE_HOST, SrcHost: abi.Pointer(c.Word("from")), SrcDevice: abi.CUdeviceptr(c.Word("from")),
		DstMemoryType: abi.CU_MEMORYTYPE_DEVICE, DstHost: abi.Pointer(c.Word("to")), DstDevice: abi.CUdeviceptr(c.Word("to")),
		SrcPitch: uint64(c.Int("fromStep") * size), DstPitch: uint64(c.Int("toStep") * size), WidthInBytes: uint64(rows * size), Height: uint64(columns),
	}
	if strings.HasPrefix(c.Symbol, "cublasGet") {
		shape.SrcMemoryType, shape.DstMemoryType = shape.DstMemoryType, shape.SrcMemoryType
	}
	var stream *abi.CUstream
	if c.Has("stream") {
		given := abi.CUstream(c.Word("stream"))
		stream = &given
	}
	_, result := c.UseContext()
	maths.Require(result == abi.CUDA_SUCCESS && c.Copy(&shape, stream) == abi.CUDA_SUCCESS, mappingError)
}
