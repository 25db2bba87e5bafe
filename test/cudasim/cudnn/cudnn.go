// Package cudnn is the stand-in for cuDNN. ../README.md describes its behaviour.
//
// It knows each parameter by its name and its type in C. It does not use the table's roles, so a wrong role shows as a difference.
package cudnn

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/abi/dnn"
	"durans/internal/api/cuda/op"
	"durans/internal/api/cuda/table"
	"durans/test/cudasim/driver"
	"durans/test/cudasim/maths"
)

func init() { maths.Register("cudnn", serve, op.CuDNN9) }

type call struct{ *maths.Call }

// lastErrors has the reason for each thread's last failure, by the thread's id.
var lastErrors sync.Map

// require ends the call with a status unless a condition holds.
func require(condition bool, otherwise int32, reason string, args ...any) {
	if !condition {
		lastErrors.Store(unix.Gettid(), fmt.Sprintf(reason, args...))
		maths.Fail(otherwise)
	}
}

// objects has the handles and the descriptors, by numbers that differ from process to process.
var (
	objects    sync.Map
	lastObject atomic.Uint64
)

// register gives an object a number, and stores the number where a parameter points.
func (c *call) register(param string, object any) {
	number := 1<<42 + c.Settings().Seed>>32<<4 + lastObject.Add(16)
	put(c, param, number)
	objects.Store(number, object)
}

func lookUp[T any](number uint64) *T {
	object, _ := objects.Load(number)
	found, ok := object.(*T)
	require(ok, dnn.CUDNN_STATUS_BAD_PARAM, "%#x is not a handle or a descriptor of the right type", number)
	return found
}

// put stores a result where a parameter points.
func put[T any](c *call, param string, value T) {
	require(c.Word(param) != 0, dnn.CUDNN_STATUS_BAD_PARAM, "%s is null", param)
	*abi.At[T](abi.Pointer(c.Word(param))) = value
}

func putOptional[T any](c *call, param string, value T) {
	if c.Word(param) != 0 {
		put(c, param, value)
	}
}

// handle is a cudnnHandle_t. It serves only the context that it was made in.
type handle struct {
	context abi.CUcontext
	stream  abi.CUstream
}

func (c *call) handle() *handle { return lookUp[handle](c.Word("handle")) }

func (c *call) version() int { return c.Settings().CuDNNVersion + c.Settings().Patch }

func serve(received *maths.Call) {
	c := &call{received}
	switch name := strings.TrimPrefix(c.Symbol, "cudnn"); name {
	case "Create":
		context, result := c.UseContext()
		require(result == abi.CUDA_SUCCESS, dnn.CUDNN_STATUS_NOT_INITIALIZED, "the driver returned %v", result)
		c.register("handle", &handle{context: context})
	case "Destroy":
		c.handle()
		objects.Delete(c.Word("handle"))
	case "SetStream":
		c.handle().stream = abi.CUstream(c.Word("stream"))
	case "GetStream":
		put(c, "stream", c.handle().stream)
	case "GetVersion":
		c.Return(uint64(c.version()))
	case "GetCudartVersion":
		c.Return(12090)
	case "GetMaxDeviceVersion":
		c.Return(1200)
	case "GetProperty":
		parts := []int{c.version() / 10000, c.version() / 100 % 100, c.version() % 100}
		require(c.Word("property") < uint64(len(parts)), dnn.CUDNN_STATUS_INVALID_VALUE, "there is no such property")
		put(c, "value", int32(parts[c.Word("property")]))
	case "GetErrorString":
		c.ReturnText(c.statusName())
	case "GetLastErrorString":
		reason, _ := lastErrors.LoadAndDelete(unix.Gettid())
		text, _ := reason.(string)
		if room := c.Host("text", int(c.Word("room"))); len(room) > 0 {
			room[copy(room[:len(room)-1], text)] = 0
		}
	default:
		if backendName, ok := strings.CutPrefix(name, "Backend"); ok {
			c.serveBackend(backendName)
		} else if !strings.HasSuffix(name, "VersionCheck") {
			c.serveOlder(name)
		}
	}
}

func (c *call) statusName() string {
	statuses := c.Table.Type(c.Table.Status).Members
	if i := slices.IndexFunc(statuses, func(m table.Constant) bool { return m.Value == c.Int("status") }); i >= 0 {
		return statuses[i].Name
	}
	return "CUDNN_UNKNOWN_STATUS"
}

func (c *call) enqueue(h *handle, w driver.Work) {
	current, result := c.UseContext()
	require(result == abi.CUDA_SUCCESS && current == h.context, dnn.CUDNN_STATUS_BAD_PARAM_STREAM_MISMATCH, "the handle is of another context")
	result = c.Enqueue(h.stream, w)
	require(result == abi.CUDA_SUCCESS, dnn.CUDNN_STATUS_EXECUTION_FAILED, "the driver returned %v", result)
}

// memory is the device's memory, for work in exact mode.
type memory struct{ driver.Memory }

// illegalAddress is the panic that ends such work.
type illegalAddress struct{}

func computing(compute func(memory)) func(driver.Memory) abi.CUresult {
	return func(m driver.Memory) (result abi.CUresult) {
		defer func() {
			switch reason := recover().(type) {
			case nil:
			case illegalAddress:
				result = abi.CUDA_ERROR_ILLEGAL_ADDRESS
			default:
				panic(reason)
			}
		}()
		compute(memory{m})
		return abi.CUDA_SUCCESS
	}
}

func (m memory) bytes(address, size uint64) []byte {
	if size == 0 {
		return nil
	}
	found := m.Bytes(address, size)
	if found == nil {
		panic(illegalAddress{})
	}
	return found
}

func (m memory) load(l layout, address uint64) array { return l.load(m.bytes(address, l.size())) }

func (m memory) store(l layout, address uint64, a array, alpha, beta float64) {
	l.blend(m.bytes(address, l.size()), a, alpha, beta)
}
