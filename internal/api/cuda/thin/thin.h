// What Durans's libcublas, libcublasLt and libcudnn have in common: the encoding of a call, and its way to the worker.
// ../table/role.go describes the encoding. The generated exports call the function put_ROLE for each parameter.
#pragma once

#include <stdatomic.h>
#include <string.h>

#include "../include/driver_gen.h"
#include "../include/library.h"

// TRY returns from the function if a call fails.
#define TRY(call) \
	do { \
		int failure = (call); \
		if (failure) return failure; \
	} while (0)

// Each library defines this_library, which has its statuses, and put_handle.
extern const struct thin_library {
	enum library number;
	int not_initialized, no_memory, invalid_value, not_supported, execution_failed;
} this_library;

// encode.c

// A byte_list moves from first to the heap when it has to.
struct byte_list {
	uint8_t *data;
	size_t size, room;
	_Alignas(8) uint8_t first[512];
};

struct output {
	void *address;
	size_t size;
};

enum { MAX_OUTPUTS = 8 };

// An encoder collects one call. The functions that take it do not fail: the first failure is kept, for the function that ends the call.
struct encoder {
	struct byte_list description, scalars, pointers;
	int failure;

	// put_handle or a descriptor sets these.
	void *stream;
	bool may_differ;
	uint32_t scalars_on_device; // a bit for each scalar or result that is still to come, starting with the lowest

	// What the call stores in host memory.
	struct output outputs[MAX_OUTPUTS], result;
	size_t output_count, result_offset; // the offset is in pointers
	int *info;
};

// ENCODER declares a pointer to an empty encoder, which lasts until the end of the block.
#define ENCODER(name) \
	struct encoder name##_storage __attribute__((cleanup(end_encoder))); \
	struct encoder *name = begin_encoder(&name##_storage)

struct encoder *begin_encoder(struct encoder *e);
void end_encoder(struct encoder *e);
void set_failure(struct encoder *e, int status);
void append(struct encoder *e, struct byte_list *list, const void *data, size_t size);

// put_handle checks the handle, and calls put_state.
void put_handle(struct encoder *e, void *handle);
void put_state(struct encoder *e, const void *state, size_t size, const void *workspace);

void put_call(struct encoder *e, uint32_t id);
void put_number(struct encoder *e, uint64_t number);
void put_float(struct encoder *e, float number);
void put_double(struct encoder *e, double number);
void put_pointer(struct encoder *e, const void *address);
// For these three, a size of zero says that the type of the value is not known.
void put_scalar(struct encoder *e, const void *value, size_t size);
void put_scalars(struct encoder *e, const void *values, size_t size, int64_t count);
void put_result(struct encoder *e, void *result, size_t size);
void put_info(struct encoder *e, int *info);
// For these four, a negative count is an empty list, and the worker's library judges it.
void put_array(struct encoder *e, const void *list, size_t size, int64_t count);
void put_out(struct encoder *e, void *list, size_t size, int64_t count);
void put_optional(struct encoder *e, void *list, size_t size, int64_t count);
void put_inout(struct encoder *e, void *list, size_t size, int64_t count);

// An attribute has a size of zero if it is refused, and no name if the table lacks it. The offsets pack an enum's values with no gaps.
struct attribute {
	const char *name;
	uint16_t offset, size;
	bool on_device;
	int64_t initial;
};

enum { MAX_ATTRIBUTES = 64 };

void put_attribute(struct encoder *e, const struct attribute *attribute, const void *value);

// recording.c

// A recording is a descriptor: the calls that made and set it.
struct recording {
	uint32_t creator; // the ID of the first call, which stands for the descriptor's type
	struct recorded_call *calls;
	// notes is zero at first, and is for a library's custom exports: they may keep there what the program can read back.
	_Alignas(8) uint8_t notes[256];
};

int begin_recording(struct encoder *e, void **made);
int record(struct encoder *e, void *descriptor, uint32_t creator);
void put_recording(struct encoder *e, const void *descriptor, uint32_t creator);
// clear_recording makes a descriptor as it was when it was made.
void clear_recording(void *descriptor);
int end_recording(void *descriptor);

// driver.c

#define THIN_DRIVER_SYMBOLS(X) \
	X(duransCallLibrary) X(cuCtxGetDevice) X(cuCtxGetId) \
	X(cuCtxSynchronize) X(cuStreamSynchronize) X(cuMemAlloc_v2) X(cuMemcpy) X(cuMemcpyAsync) X(cuMemcpy2DUnaligned_v2) X(cuMemcpy2DAsync_v2)

// driver has the calls of Durans's libcuda, once need_driver or need_context has succeeded.
extern struct driver {
#define DECLARE(symbol) __typeof__(symbol) *symbol;
	THIN_DRIVER_SYMBOLS(DECLARE)
#undef DECLARE
} driver;

// These return the library's status.
int need_driver(void);
int need_context(void);
int status_of(CUresult result);
int send_request(struct library_request *request);
int get_version(uint64_t *version);

// A feature is something that the library does not support.
struct feature {
	const char *name, *remedy;
};

// refuse returns the status for "not supported". It prints a line unless told is set, and sets it.
int refuse(const char *call, const struct feature *feature, atomic_bool *told);

// The C function of a refused symbol has another name, since the header may declare the symbol with its parameters.
#define REFUSED(symbol, feature) \
	__attribute__((visibility("default"))) int refused_##symbol(void) __asm__(#symbol); \
	int refused_##symbol(void) { \
		static atomic_bool told; \
		return refuse(#symbol, &feature, &told); \
	}

// submit.c

// submit queues an encoded call of the class work, and fills in its host results.
int submit(struct encoder *e, const char *name);

// ask.c

// ask puts an encoded query to the worker's library, and fills in its outputs. A query that was put lately does not enter Go.
int ask(struct encoder *e);
