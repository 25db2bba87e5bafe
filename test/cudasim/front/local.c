// The calls that never enter Go.
#include "../../../internal/api/cuda/include/errors_gen.h"
#include "front.h"

#include <stdio.h>
#include <stdlib.h>

__thread struct thread this_thread;
int32_t context_slots[CONTEXT_SLOTS];

CUresult refuse(const char *call, struct feature *feature) {
	if (!atomic_exchange(&feature->told, true)) fprintf(stderr, "cuda-sim: %s: the stand-in does not support %s\n", call, feature->name);
	return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult local_cuDriverGetVersion(int *version) {
	if (!version) return CUDA_ERROR_INVALID_VALUE;
	const char *chosen = getenv("CUDA_SIM_DRIVER_VERSION");
	*version = chosen && *chosen ? atoi(chosen) : TABLE_VERSION;
	return CUDA_SUCCESS;
}

static CUresult describe_error(CUresult error, bool by_name, const char **out) {
	if (!out) return CUDA_ERROR_INVALID_VALUE;
	*out = NULL;
#define DESCRIBE(code, text) \
	if (error == code) *out = by_name ? #code : text;
	DRIVER_ERRORS(DESCRIBE)
	return *out ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult local_cuGetErrorName(CUresult error, const char **name) { return describe_error(error, true, name); }

CUresult local_cuGetErrorString(CUresult error, const char **text) { return describe_error(error, false, text); }

// The second version reports an unknown name only through the null function and the outcome.
CUresult local_cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags, CUdriverProcAddressQueryResult *outcome) {
	if (!name || !function || flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) return CUDA_ERROR_INVALID_VALUE;
	CUdriverProcAddressQueryResult ignored;
	*function = find_entry_point(name, version, flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, outcome ? outcome : &ignored);
	return CUDA_SUCCESS;
}

CUresult local_cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags) {
	CUresult result = local_cuGetProcAddress_v2(name, function, version, flags, NULL);
	return result == CUDA_SUCCESS && !*function ? CUDA_ERROR_NOT_FOUND : result;
}

static int32_t slot_of(CUcontext context) {
	uintptr_t offset = (uintptr_t)context - (uintptr_t)context_slots;
	if (offset >= sizeof context_slots || offset % sizeof *context_slots) return SLOT_UNUSED;
	return __atomic_load_n((int32_t *)context, __ATOMIC_RELAXED);
}

static CUcontext current(void) { return this_thread.depth ? (CUcontext)this_thread.contexts[this_thread.depth - 1] : NULL; }

CUresult local_cuCtxPushCurrent_v2(CUcontext context) {
	if (!initialised) return CUDA_ERROR_NOT_INITIALIZED;
	if (!context) return CUDA_ERROR_INVALID_VALUE;
	if (slot_of(context) == SLOT_UNUSED) return CUDA_ERROR_INVALID_CONTEXT;
	if (this_thread.depth == CONTEXT_STACK_DEPTH) return CUDA_ERROR_OUT_OF_MEMORY;
	this_thread.contexts[this_thread.depth++] = (uintptr_t)context;
	return CUDA_SUCCESS;
}

CUresult local_cuCtxPopCurrent_v2(CUcontext *context) {
	if (!initialised) return CUDA_ERROR_NOT_INITIALIZED;
	if (context) *context = current();
	if (!this_thread.depth) return CUDA_ERROR_INVALID_CONTEXT;
	this_thread.depth--;
	return CUDA_SUCCESS;
}

CUresult local_cuCtxSetCurrent(CUcontext context) {
	if (!initialised) return CUDA_ERROR_NOT_INITIALIZED;
	if (context && slot_of(context) == SLOT_UNUSED) return CUDA_ERROR_INVALID_CONTEXT;
	if (this_thread.depth) this_thread.depth--;
	if (context) this_thread.contexts[this_thread.depth++] = (uintptr_t)context;
	return CUDA_SUCCESS;
}

CUresult local_cuCtxGetCurrent(CUcontext *context) {
	if (!initialised) return CUDA_ERROR_NOT_INITIALIZED;
	if (!context) return CUDA_ERROR_INVALID_VALUE;
	*context = current();
	return CUDA_SUCCESS;
}

CUresult local_cuCtxGetDevice_v2(CUdevice *device, CUcontext context) {
	if (!initialised) return CUDA_ERROR_NOT_INITIALIZED;
	if (!device) return CUDA_ERROR_INVALID_VALUE;
	int32_t slot = slot_of(context ? context : current());
	if (slot == SLOT_UNUSED) return CUDA_ERROR_INVALID_CONTEXT;
	if (slot == SLOT_DESTROYED) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
	*device = slot - 1;
	return CUDA_SUCCESS;
}

CUresult local_cuCtxGetDevice(CUdevice *device) { return local_cuCtxGetDevice_v2(device, NULL); }

CUresult local_cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
	if (!mode || *mode > CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_ERROR_INVALID_VALUE;
	CUstreamCaptureMode old = this_thread.capture_mode;
	this_thread.capture_mode = *mode;
	*mode = old;
	return CUDA_SUCCESS;
}
