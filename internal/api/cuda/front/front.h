// libcuda.so.1: the C front of Durans's CUDA library. It answers the table's local calls by itself, and forwards the rest to package core.
#pragma once

#include "../../shim/front/shim.h"

#include "../core/shared.h"
#include "../include/exports.h"

#pragma GCC visibility push(hidden)

#include "local_gen.h"

// start.c

// These two have the layout of package inventory.
struct inventory_device {
	char name[256];
	CUuuid uuid;
	char pci[16];
	uint64_t memory;
	char driver[32];
	int32_t attributes[256];
	bool known[256];
};

struct inventory {
	uint32_t version;
	int32_t status, driver_version;
	uint32_t count;
	struct inventory_device devices[];
};

// inventory is NULL until cuInit has succeeded.
extern const struct inventory *_Atomic inventory;
extern struct front front;

// check_device returns the error of a call that names a device, if it has one.
static inline CUresult check_device(CUdevice device) {
	if (!inventory) return CUDA_ERROR_NOT_INITIALIZED;
	return (unsigned)device < inventory->count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

// record_kind returns the kind of the record that a handle points to, or RECORD_FREE if it points to none.
static inline enum record_kind record_kind(const void *handle) {
	uintptr_t offset = (uintptr_t)handle - (uintptr_t)front.records;
	if (offset >= RECORD_COUNT * sizeof(struct record) || offset % sizeof(struct record)) return RECORD_FREE;
	return ((const struct record *)handle)->kind;
}

// batch.c

extern struct batch batch;
// batch_launch reports whether it has taken a call of cuLaunchKernel or cuLaunchKernelEx.
// If not, keep_permit should follow the core's taking of the call.
bool batch_launch(const struct frame *call);
void keep_permit(const struct frame *call);

// loaded.c

// survey_program_files sets front.program_files. It takes the dynamic linker's lock, and so must not be called from inside the core.
void survey_program_files(void);
// refuse_unserved_library tells the user, and returns true, if the program has a cuBLAS or a cuDNN that Durans has no library for.
bool refuse_unserved_library(void);

// context.c

extern __thread struct thread_state {
	struct record *current; // the top of the thread's stack of contexts
	struct stacked *below;
	uint64_t id;
	bool in_host_function;
	CUstreamCaptureMode capture_mode;
} this_thread;

// find_context gives the record of a context or, for NULL, of the thread's current context.
CUresult find_context(CUcontext handle, struct record **context);

// TRY returns from the function if a call fails.
#define TRY(call) \
	do { \
		CUresult failure = (call); \
		if (failure) return failure; \
	} while (0)

// ANSWER stores a call's one result, and returns from the function.
#define ANSWER(pointer, value) return (pointer) ? (*(pointer) = (value), CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE

#pragma GCC visibility pop
