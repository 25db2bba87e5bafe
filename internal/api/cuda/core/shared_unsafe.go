package core

// #include "shared.h"
import "C"

import (
	"runtime"
	"sync/atomic"
	"unsafe"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/shim"
)

// process is set once, by duransStartCUDA, before the front forwards any call.
var process *driver

//export duransStartCUDA
func duransStartCUDA(argument unsafe.Pointer) bool {
	return shim.Start(argument, func(program shim.Program) (err error) {
		process, err = start(program, front{program.Call, (*C.struct_front)(program.APIData)})
		return err
	})
}

//export duransCallCUDA
func duransCallCUDA(frame *C.struct_frame) int32 {
	c := call{driver: process, thread: uint64(frame.thread), current: uintptr(unsafe.Pointer(frame.current)), perThread: bool(frame.per_thread)}
	c.permit, c.captureMode = frame.permit, abi.CUstreamCaptureMode(frame.capture_mode)
	c.client.Enter()
	c.takeBatch()
	var result abi.CUresult
	if args := abi.Args(frame.args); frame.number == C.CALL_LIBRARY {
		result = c.callLibrary(abi.Arg[*C.struct_library_request](args, 0))
	} else {
		result = c.dispatch(uint32(frame.number), args)
	}
	if c.synchronized {
		c.bursts.launches = 0
	}
	c.client.Leave()
	c.speak()
	frame.pop = C.bool(c.pop)
	frame.push = abi.At[C.struct_record](abi.Pointer(c.push))
	return int32(result)
}

// record is what a handle points to: see shared.h.
type record struct {
	kind     recordKind
	device   int32
	flags    uint32
	priority int32
	id       uint64
	context  uintptr
	_        [2]int32 // the front's own

	capture          captureView
	blockingCaptures uint32
	nextThreadStream uintptr
	thread           uint64
}

type captureView struct {
	status              abi.CUstreamCaptureStatus
	id                  uint64
	graph, nodes, edges uintptr
	count               uint64
}

// The two layouts must have the same size.
var _ [unsafe.Sizeof(record{})]byte = [C.sizeof_struct_record]byte{}

type recordKind uint32

const (
	freeRecord         recordKind = C.RECORD_FREE
	contextRecord      recordKind = C.RECORD_CONTEXT
	endedContextRecord recordKind = C.RECORD_ENDED_CONTEXT
	streamRecord       recordKind = C.RECORD_STREAM
	otherRecord        recordKind = C.RECORD_OTHER

	leastPriority    = C.LEAST_PRIORITY
	greatestPriority = C.GREATEST_PRIORITY
	recordSize       = unsafe.Sizeof(record{})
)

// front calls the front's functions. None may be called under the client's lock, since each runs code that can block.
type front struct {
	call  func(fn, a, b, c, d uintptr)
	table *C.struct_front
}

func (f front) records() []record {
	return unsafe.Slice((*record)(unsafe.Pointer(f.table.records)), C.RECORD_COUNT)
}

func (f front) batch() batch { return batch{f.table.batch} }

func (f front) programFiles() string {
	return C.GoString((*C.char)(atomic.LoadPointer((*unsafe.Pointer)(unsafe.Pointer(&f.table.program_files)))))
}

// say prints one line for the user.
func (f front) say(line string) {
	text := cString(line)
	f.call(uintptr(unsafe.Pointer(f.table.say)), addressOf(&text[0]), 0, 0, 0)
	runtime.KeepAlive(text)
}

// write prints what kernels have printed.
func (f front) write(text []byte, toStderr bool) {
	if len(text) == 0 {
		return
	}
	var flag uintptr
	if toStderr {
		flag = 1
	}
	f.call(uintptr(unsafe.Pointer(f.table.write_output)), addressOf(&text[0]), uintptr(len(text)), flag, 0)
	runtime.KeepAlive(text)
}

func (f front) runHostFunction(function uintptr, args [3]uintptr) {
	f.call(uintptr(unsafe.Pointer(f.table.run_host_function)), function, args[0], args[1], args[2])
}

func (f front) runSizeFunction(function abi.CUoccupancyB2DSize, threads int32) uint64 {
	size := new(uint64)
	f.call(uintptr(unsafe.Pointer(f.table.run_size_function)), uintptr(function), uintptr(threads), addressOf(size), 0)
	return *size
}

// escaped makes the compiler keep a value on the heap, since a goroutine's stack can move.
var escaped struct {
	ever bool
	to   any
}

// addressOf returns an address that stays valid for as long as the caller keeps the value alive.
func addressOf[T any](p *T) uintptr {
	if escaped.ever {
		escaped.to = p
	}
	return uintptr(unsafe.Pointer(p))
}

func cString(text string) []byte { return append([]byte(text), 0) }

// listAt returns one of the program's arrays, which is empty if the pointer is nil.
func listAt[T any, N uint32 | uint64 | int](first *T, count N) []T {
	if first == nil {
		return nil
	}
	return unsafe.Slice(first, count)
}

// answerText gives the program a text that the caller keeps alive. Go's collector must not see the pointer being stored in C's memory.
func answerText(to **byte, text []byte) abi.CUresult {
	return answer((*uintptr)(unsafe.Pointer(to)), addressOf(&text[0]))
}
