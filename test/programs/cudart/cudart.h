// What the scenarios share. Each scenario checks some of the runtime's behaviour, with two devices, and exits at the first mistake.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime_gen.h"

#define CHECK(condition) \
	do { \
		if (condition) break; \
		fprintf(stderr, "%s:%d: false: %s\n", __FILE__, __LINE__, #condition); \
		_Exit(1); \
	} while (0)

#define GIVES(call, wanted) \
	do { \
		int got = (call); \
		if (got == (int)(wanted)) break; \
		fprintf(stderr, "%s:%d: %s gave %d (%s), and not %s\n", __FILE__, __LINE__, #call, got, cudaGetErrorName(got), #wanted); \
		_Exit(1); \
	} while (0)

#define OK(call) GIVES(call, cudaSuccess)

// FAILS also checks that the error is the last error, and clears it.
#define FAILS(call, wanted) \
	do { \
		GIVES(call, wanted); \
		GIVES(cudaGetLastError(), wanted); \
	} while (0)

// DRIVER is a call of the driver API, by its name and its symbol.
#define DRIVER(name, symbol) ((__typeof__(symbol) *)driver_function(#name))
void *driver_function(const char *name);

// The kernels' stubs and the variables' shadows. Only their addresses matter.
extern char add_kernel;   // (int *values, int amount) adds amount to each thread's value
extern char count_kernel; // () adds table[1] to counter
extern char fetch_kernel; // (int *values, cudaTextureObject_t texture) reads each thread's element of the texture's row 1
extern int counter, table[4];
extern const char kernels_ptx[];

// register_kernels registers the kernels' PTX as a compiler's code would, and returns the binary's handle.
void **register_kernels(void);
// register_add registers another binary with the same PTX, and one of its kernels under a stub.
void **register_add(const void *stub);
void **register_image(const char *image);

static inline dim3 line(unsigned length) { return (dim3){length, 1, 1}; }

cudaError_t launch_add(const void *kernel, int *values, int count, int amount, cudaStream_t stream);
int *zeroed(int count);
int read_int(const int *address);
void in_thread(void *(*function)(void *), void *argument);

void check_devices(void), check_fork(void), check_current_device(void), check_foreign_context(void), check_reset(void), check_entry_points(void);
void check_last_error(void), check_sticky_error(void), check_refusals(void), check_no_driver(void);
void check_launches(void), check_functions(void), check_variables(void), check_registry(void), check_exit(void), check_threads(void), check_streams(void);
void check_memory(void), check_boxes(void), check_arrays(void), check_textures(void), check_graphs(void);
