package driver

/*
#include "host.h"

#include <stdio.h>
#include <stdlib.h>

static inline void sleep_on(struct host *host, uint32_t *word, uint32_t seen) { host->sleep(word, seen); }

static inline uintptr_t call_back(struct host *host, uintptr_t function, uintptr_t a, uintptr_t b, uintptr_t c) {
	return host->call(function, a, b, c);
}

static inline void print_to(bool errors, _GoString_ text) { fwrite(_GoStringPtr(text), 1, _GoStringLen(text), errors ? stderr : stdout); }
*/
import "C"

import (
	"fmt"
	"math"
	"runtime"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"durans/internal/api/cuda/abi"
)

const contextSlots = C.CONTEXT_SLOTS

var (
	host      *C.struct_host
	theDriver *driver
)

//export cudasimStart
func cudasimStart(h *C.struct_host) C.int {
	host = h
	// A caller that waits in C keeps its processor for a while, and the streams need others.
	runtime.GOMAXPROCS(max(4, runtime.GOMAXPROCS(0)))
	var result abi.CUresult
	theDriver, result = start()
	return C.int(result)
}

//export cudasimCall
func cudasimCall(number C.uint32_t, perThread C.bool, args *C.uint64_t, t *C.struct_thread) C.int {
	c := call{driver: theDriver, thread: thread{t}, perThread: bool(perThread)}
	return C.int(c.serve(uint32(number), abi.Args(unsafe.Pointer(args))))
}

// thread is the front's state for the calling thread.
type thread struct{ state *C.struct_thread }

func (t thread) id() uint64 { return uint64(t.state.id) }

func (t thread) current() abi.CUcontext {
	if t.state.depth == 0 {
		return 0
	}
	return abi.CUcontext(t.state.contexts[t.state.depth-1])
}

func (t thread) captureMode() abi.CUstreamCaptureMode {
	return abi.CUstreamCaptureMode(t.state.capture_mode)
}

func (t thread) hasRoom() bool { return t.state.depth < C.CONTEXT_STACK_DEPTH }

func (t thread) push(handle abi.CUcontext) {
	t.state.contexts[t.state.depth] = C.uintptr_t(handle)
	t.state.depth++
}

func (t thread) pop() { t.state.depth-- }

// slotHandle returns the handle of the context in one of the front's slots.
func slotHandle(slot int) abi.CUcontext {
	return abi.CUcontext(uintptr(unsafe.Pointer(host.context_slots)) + uintptr(4*slot))
}

// publishContext tells the front a context's device.
func publishContext(handle abi.CUcontext, device abi.CUdevice) {
	atomic.StoreInt32(abi.At[int32](abi.Pointer(handle)), int32(device)+1)
}

// withdrawContext tells the front that a context is destroyed.
func withdrawContext(handle abi.CUcontext) {
	atomic.StoreInt32(abi.At[int32](abi.Pointer(handle)), C.SLOT_DESTROYED)
}

// wakeups is the futex on which the program's threads wait for streams.
var wakeups uint32

func sleepUnlessWoken(seen uint32) { C.sleep_on(host, (*C.uint32_t)(&wakeups), C.uint32_t(seen)) }

func wakeSleepers() {
	const futexWakePrivate = 129
	atomic.AddUint32(&wakeups, 1)
	_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&wakeups)), futexWakePrivate, math.MaxInt32)
}

// callProgram runs one of the program's callbacks. The driver's lock must not be held.
func callProgram(function, a, b, c uintptr) uintptr {
	return uintptr(C.call_back(host, C.uintptr_t(function), C.uintptr_t(a), C.uintptr_t(b), C.uintptr_t(c)))
}

// printOutput and printErrors write to C's streams, which buffer the text as they do the program's own.
func printOutput(text string) { C.print_to(false, text) }
func printErrors(text string) { C.print_to(true, text) }

// complain prints a line that a real driver would not.
func complain(format string, args ...any) {
	printErrors("cuda-sim: " + fmt.Sprintf(format, args...) + "\n")
}

// lookupEnv asks C, since Go sees only the environment that the process started with.
func lookupEnv(name string) (string, bool) {
	key := C.CString(name)
	defer C.free(unsafe.Pointer(key))
	value := C.getenv(key)
	return C.GoString(value), value != nil
}

// goString copies a string of the program's, and fails the call if the pointer is null.
func goString(text *byte) string {
	require(text != nil, invalidValue)
	return unix.BytePtrToString(text)
}

// cCopy returns a copy of data, with a NUL after it, in memory that the program may keep until cFree.
func cCopy(data string) abi.Pointer { return abi.Pointer(unsafe.Pointer(C.CString(data))) }

func cFree(p abi.Pointer) { C.free(unsafe.Pointer(abi.At[byte](p))) }

// elements returns an array of the program's, and fails the call if the array is missing.
func elements[T any, N uint32 | int32 | uint64](first *T, count N) []T {
	require(count == 0 || count > 0 && first != nil, invalidValue)
	return unsafe.Slice(first, count)
}

// element returns an item of an array of the program's whose length is not known.
func element[T any](first *T, i int) T { return unsafe.Slice(first, i+1)[i] }

func addressOf(data []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(data)))) }

func pointerTo[T any](value *T) abi.Pointer { return abi.Pointer(unsafe.Pointer(value)) }
