// What the generated exports of the stand-in's cuBLAS and the like need. Each library is built with LIBRARY defined as its number.
#pragma once

#include <stdio.h>
#include <string.h>

#include "../../../internal/api/cuda/include/library.h"

int cudasimCallLibrary(enum library library, uint32_t number, uint64_t *args);

static inline int status_of(uint32_t number, uint64_t *args) {
	enum { NOT_INITIALIZED = LIBRARY == LIBRARY_CUDNN_9 ? 1001 : 1 };
	int status = cudasimCallLibrary(LIBRARY, number, args);
	return status < 0 ? NOT_INITIALIZED : status;
}

// A call whose result is not a status leaves it in the word after its arguments.
static inline uint64_t result_of(uint32_t number, uint64_t *args, int count) {
	cudasimCallLibrary(LIBRARY, number, args);
	return args[count];
}

static inline uint64_t float_word(float value) {
	uint64_t word = 0;
	memcpy(&word, &value, sizeof value);
	return word;
}

static inline uint64_t double_word(double value) {
	uint64_t word;
	memcpy(&word, &value, sizeof value);
	return word;
}

struct feature {
	const char *name, *remedy;
};

#define REFUSED(symbol, feature) \
	int refused_##symbol(void) __asm__(#symbol); \
	int refused_##symbol(void) { \
		fprintf(stderr, "cuda-sim: %s is refused: the stand-in does not support %s\n", #symbol, feature.name); \
		return NOT_SUPPORTED; \
	}
