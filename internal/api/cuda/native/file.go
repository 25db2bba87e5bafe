package native

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

typedef uintptr_t word;

enum { MAX_WORDS = 32, MAX_DOUBLES = 4 };

// Integers and floating-point numbers are passed in separate registers, and a function may be given more of each than it takes.
static word invoke_any(word function, const word *w, const double *d) {
#define EIGHT(i) w[i], w[i + 1], w[i + 2], w[i + 3], w[i + 4], w[i + 5], w[i + 6], w[i + 7]
#define EIGHT_WORDS word, word, word, word, word, word, word, word
	typedef word any_function(double, double, double, double, EIGHT_WORDS, EIGHT_WORDS, EIGHT_WORDS, EIGHT_WORDS);
	return ((any_function *)function)(d[0], d[1], d[2], d[3], EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24));
}

// The reason for a failure is kept for each thread, so it is fetched in the same call.
static void *open_library(const char *path, const char **reason) {
	void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	if (!library) *reason = dlerror();
	return library;
}
*/
import "C"

import (
	"errors"
	"runtime"
	"unsafe"
)

// File is a shared library, which stays loaded for the life of the process.
type File struct{ handle unsafe.Pointer }

// Open loads a library, by a path or by the name that the dynamic linker searches for.
func Open(library string) (File, error) {
	runtime.LockOSThread() // the reason is in memory of the thread's own
	defer runtime.UnlockOSThread()
	path := C.CString(library)
	defer C.free(unsafe.Pointer(path))
	var reason *C.char
	handle := C.open_library(path, &reason)
	if handle == nil {
		return File{}, errors.New(C.GoString(reason))
	}
	return File{handle}, nil
}

// Function returns one of the library's functions, or zero if it has none of that name.
func (f File) Function(symbol string) Function {
	name := C.CString(symbol)
	defer C.free(unsafe.Pointer(name))
	return Function(C.dlsym(f.handle, name))
}

// Function is the address of a C function.
type Function uintptr

// Call calls a function whose arguments are integers and pointers. If its result has 32 bits, the upper bits of the word mean nothing.
// Whatever the arguments point to is kept on the heap, and alive, until the function returns.
//
//go:uintptrescapes
func (f Function) Call(words ...uintptr) uintptr { return f.CallWithDoubles(nil, words...) }

// CallWithDoubles is Call for a function that also takes doubles. Each list is in the order of the parameters.
// A float is passed as the double whose low 32 bits are the float's.
//
//go:uintptrescapes
func (f Function) CallWithDoubles(doubles []float64, words ...uintptr) uintptr {
	var args struct {
		words   [C.MAX_WORDS]C.word
		doubles [C.MAX_DOUBLES]C.double
	}
	for i, word := range words {
		args.words[i] = C.word(word)
	}
	for i, double := range doubles {
		args.doubles[i] = C.double(double)
	}
	return uintptr(C.invoke_any(C.word(f), &args.words[0], &args.doubles[0]))
}
