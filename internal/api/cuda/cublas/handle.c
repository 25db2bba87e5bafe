// Handles, their settings, and the calls about versions.
#include <stdlib.h>

#include "cublas.h"

const struct thin_library this_library = BLAS_LIBRARY(MAJOR == 12 ? LIBRARY_CUBLAS_12 : LIBRARY_CUBLAS_13);

struct cublasHandle_t_st {
	// The worker gets these bytes: see handleState in package blas. It tells the pointer mode from the call's scalars.
	struct state {
		uint64_t workspace_size;
		int32_t has_workspace, math_mode, atomics_mode, sm_count_target, emulation_strategy, unused;
	} state;
	void *workspace;
	cudaStream_t stream;
	cublasPointerMode_t pointer_mode;
};

enum { WORKSPACE_ALIGNMENT = 256 };
// These bits of a math mode are a number, and the rest are flags.
enum { MATH_FOR_SINGLE = 7 };

void put_handle(struct encoder *e, void *opaque) {
	cublasHandle_t handle = opaque;
	if (!handle) return set_failure(e, CUBLAS_STATUS_NOT_INITIALIZED);
	struct state state = handle->state;
	if ((state.math_mode & MATH_FOR_SINGLE) == CUBLAS_TF32_TENSOR_OP_MATH && !allows_tf32()) state.math_mode &= ~MATH_FOR_SINGLE;
	put_state(e, &state, sizeof state, handle->workspace);
	e->stream = handle->stream;
	e->scalars_on_device = handle->pointer_mode == CUBLAS_POINTER_MODE_DEVICE ? UINT32_MAX : 0;
	// On one stream, cuBLAS promises the same bits from each run unless it may use atomics.
	e->may_differ = handle->state.atomics_mode == CUBLAS_ATOMICS_ALLOWED;
}

size_t gemm_scalar_size(cublasComputeType_t compute, cudaDataType result) {
	size_t parts = result == CUDA_C_32F || result == CUDA_C_64F ? 2 : 1;
	switch (compute) {
	case CUBLAS_COMPUTE_16F:
	case CUBLAS_COMPUTE_16F_PEDANTIC:
		return 2;
	case CUBLAS_COMPUTE_32I:
	case CUBLAS_COMPUTE_32I_PEDANTIC:
		return 4;
	case CUBLAS_COMPUTE_32F:
	case CUBLAS_COMPUTE_32F_PEDANTIC:
	case CUBLAS_COMPUTE_32F_FAST_16F:
	case CUBLAS_COMPUTE_32F_FAST_16BF:
	case CUBLAS_COMPUTE_32F_FAST_TF32:
	case CUBLAS_COMPUTE_32F_EMULATED_16BFX9:
		return 4 * parts;
	case CUBLAS_COMPUTE_64F:
	case CUBLAS_COMPUTE_64F_PEDANTIC:
	case CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT:
		return 8 * parts;
	default:
		return data_size((cudaDataType)compute); // before CUDA 11 this parameter was a data type, and C programs still pass one
	}
}

cublasStatus_t cublasCreate_v2(cublasHandle_t *handle) {
	if (!handle) return CUBLAS_STATUS_INVALID_VALUE;
	uint64_t version;
	TRY(need_context());
	TRY(get_version(&version));
	*handle = calloc(1, sizeof **handle);
	return *handle ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_ALLOC_FAILED;
}

// NVIDIA documents that this call waits for the device. A failure of earlier work stays for the driver's next call to return.
cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
	if (!handle) return CUBLAS_STATUS_NOT_INITIALIZED;
	driver.cuCtxSynchronize();
	free(handle);
	return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetVersion_v2(cublasHandle_t handle, int *version) {
	(void)handle; // it may be null
	if (!version) return CUBLAS_STATUS_INVALID_VALUE;
	uint64_t known;
	TRY(get_version(&known));
	*version = known;
	return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetProperty(libraryPropertyType property, int *value) { return get_property(property, value); }
size_t cublasGetCudartVersion(void) { return RUNTIME_VERSION; }
const char *cublasGetStatusName(cublasStatus_t status) { return status_name(status); }
const char *cublasGetStatusString(cublasStatus_t status) { return status_text(status); }

static cublasStatus_t check(cublasHandle_t handle, bool valid) {
	if (!handle) return CUBLAS_STATUS_NOT_INITIALIZED;
	return valid ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void *workspace, size_t size) {
	TRY(check(handle, (uintptr_t)workspace % WORKSPACE_ALIGNMENT == 0));
	handle->workspace = workspace;
	handle->state.workspace_size = size;
	handle->state.has_workspace = true;
	return CUBLAS_STATUS_SUCCESS;
}

// Setting the stream also puts the handle back on the library's own workspace.
cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
	TRY(check(handle, true));
	handle->stream = stream;
	handle->workspace = NULL;
	handle->state.workspace_size = 0;
	handle->state.has_workspace = false;
	return CUBLAS_STATUS_SUCCESS;
}

static bool is_math_mode(cublasMath_t mode) {
	unsigned flags = CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION | (MAJOR >= 13 ? CUBLAS_FP64_EMULATED_FIXEDPOINT_MATH : 0);
	return (mode & ~flags) <= CUBLAS_FP32_EMULATED_BF16X9_MATH;
}

#define SETTER(symbol, type, field, valid) \
	cublasStatus_t symbol(cublasHandle_t handle, type value) { \
		TRY(check(handle, valid)); \
		handle->field = value; \
		return CUBLAS_STATUS_SUCCESS; \
	}

#define GETTER(symbol, type, field) \
	cublasStatus_t symbol(cublasHandle_t handle, type *value) { \
		TRY(check(handle, value)); \
		*value = handle->field; \
		return CUBLAS_STATUS_SUCCESS; \
	}

SETTER(cublasSetPointerMode_v2, cublasPointerMode_t, pointer_mode, (unsigned)value <= CUBLAS_POINTER_MODE_DEVICE)
SETTER(cublasSetAtomicsMode, cublasAtomicsMode_t, state.atomics_mode, (unsigned)value <= CUBLAS_ATOMICS_ALLOWED)
SETTER(cublasSetMathMode, cublasMath_t, state.math_mode, is_math_mode(value))
SETTER(cublasSetSmCountTarget, int, state.sm_count_target, value >= 0)
SETTER(cublasSetEmulationStrategy, cublasEmulationStrategy_t, state.emulation_strategy, (unsigned)value <= CUBLAS_EMULATION_STRATEGY_EAGER)

GETTER(cublasGetStream_v2, cudaStream_t, stream)
GETTER(cublasGetPointerMode_v2, cublasPointerMode_t, pointer_mode)
GETTER(cublasGetAtomicsMode, cublasAtomicsMode_t, state.atomics_mode)
GETTER(cublasGetMathMode, cublasMath_t, state.math_mode)
GETTER(cublasGetSmCountTarget, int, state.sm_count_target)
GETTER(cublasGetEmulationStrategy, cublasEmulationStrategy_t, state.emulation_strategy)
