// Package native calls a CUDA driver, and NVIDIA's libraries, which are loaded at run time. Only a worker may use it.
//
// The driver keeps the current context for each thread, so a goroutine must be locked to its thread while it depends on one.
package native

/*
#include <stdint.h>

typedef uintptr_t word;

struct words {
	word words[16];
};

// A function may be given more integer arguments than it takes.
static int invoke(word function, struct words given) {
	word *w = given.words;
	return ((int (*)(word, word, word, word, word, word, word, word, word, word, word, word, word, word, word, word))function)(
		w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13], w[14], w[15]);
}
*/
import "C"

import (
	"slices"

	"durans/internal/api/cuda/abi"
)

// functions holds the address of each of symbols, or zero if the driver lacks it.
var functions [len(symbols)]uintptr

// Load opens the driver, by a path or by the name that the dynamic linker searches for. It must succeed before any other call.
func Load(library string) error {
	file, err := Open(library)
	if err != nil {
		return err
	}
	for i, symbol := range symbols {
		functions[i] = uintptr(file.Function(symbol))
	}
	return nil
}

// Has reports whether the driver has a symbol. A call of one that it lacks returns CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER.
func Has(symbol string) bool {
	i := slices.Index(symbols[:], symbol)
	return i >= 0 && functions[i] != 0
}

// call keeps whatever its arguments point to on the heap, and alive, until the driver returns.
//
//go:uintptrescapes
func call(index int, args ...uintptr) abi.CUresult {
	if functions[index] == 0 {
		return abi.CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER
	}
	var given C.struct_words
	for i, arg := range args {
		given.words[i] = C.word(arg)
	}
	return abi.CUresult(C.invoke(C.word(functions[index]), given))
}
