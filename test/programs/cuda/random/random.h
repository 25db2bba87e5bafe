// A seeded random sequence of calls to CUDA's driver API. It prints every status, and a hash of every result that CUDA defines.
// The sequence is free of races: memory is set before it is read, and order.c puts each use of memory after the last one.
#pragma once

#include <stdbool.h>

#include "driver.h"

enum { CONTEXTS = 3, STREAMS = 4, MODULES = 2, TEXTURES = 3, MEMORIES = 32, MOST_BYTES = 24 << 10 };

#define COUNT(array) (sizeof(array) / sizeof *(array))

// SHOW makes a call that may fail, prints its status and returns it.
#define SHOW(name, ...) show(#name, TRY(name, __VA_ARGS__))

struct stream {
	struct context *context;
	CUstream handle; // NULL for a context's first stream, which is the legacy default stream
	bool non_blocking;
	unsigned host_functions_queued, host_functions_run;
};

enum kind { UNUSED, LINEAR = 1, VARIABLE = 2, ARRAY = 4, PINNED = 8, PAGEABLE = 16, ON_DEVICE = LINEAR | VARIABLE, ON_HOST = PINNED | PAGEABLE };

struct memory {
	enum kind kind;
	struct context *context; // NULL for pageable memory
	struct stream *last_use; // NULL if no work that uses the memory can be unfinished
	size_t bytes;
	CUdeviceptr address, allocation; // the memory may be only the end of its allocation
	char *host;
	CUarray array;
	size_t width, height, depth; // of an array, in elements of four bytes; at least 1
	bool stream_ordered, registered, mapped;
	CUmemGenericAllocationHandle handles[2]; // of mapped memory, which starts in the first
	int textures; // that read the memory
};

struct module {
	CUmodule handle;
	CUlibrary library; // or NULL
	struct memory *state, *table;
	int shared_limit; // of its kernel `staged`
};

struct texture {
	CUtexObject handle;
	struct memory *memory; // NULL if the texture is unused
};

struct context {
	CUcontext handle;
	CUdevice device;
	bool primary;
	struct stream streams[STREAMS];
	struct module modules[MODULES];
	struct texture textures[TEXTURES];
	CUgraphExec graph;      // of the last launch that was captured, or NULL
	struct memory pointers; // device addresses, which differ from run to run and so are never hashed
};

extern struct context contexts[CONTEXTS], *current;
extern struct memory memories[MEMORIES];
extern unsigned long launches;

// main.c
uint32_t random_word(void);
size_t below(size_t limit);
bool one_in(size_t n);
void randomize(void *data, size_t bytes);
CUresult show(const char *call, CUresult status);

// order.c
void make_current(struct context *context);
struct stream *any_stream(void);
void open_stream(struct stream *stream);
void close_stream(struct stream *stream);
void use_on(struct stream *stream, struct memory *memory);
void use_on_host(struct memory *memory);
void step_replace_stream(void), step_synchronize(void), step_time(void), step_host_function(void);

// memory.c
struct memory *unused_memory(void);
struct memory *any_memory(enum kind kinds, const struct context *context, const struct memory *except);
void print_memory(struct memory *memory);
void release_memory(struct memory *memory);
void step_allocate(void), step_allocate_array(void), step_allocate_host(void), step_free(void), step_print(void), step_fill(void), step_describe(void);
void step_remap(void);

// copies.c
CUDA_MEMCPY3D whole_array(const struct memory *array);
void step_copy_1d(void), step_copy_3d(void);

// kernels.c
void load_module(struct module *module);
void unload_module(struct module *module);
void destroy_texture(struct texture *texture);
CUfunction function_of(const struct module *module, const char *name);
void step_replace_module(void), step_launch(void), step_launch_indirect(void), step_launch_staged(void), step_set_attribute(void);
void step_replace_texture(void), step_sample(void), step_write_surface(void);

// invalid.c
void step_invalid(void);
