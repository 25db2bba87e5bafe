// Handles, and the calls that compute. No work may differ between runs: every reduction scheme of cuBLASLt adds in a fixed order.
#include "cublaslt.h"

const struct thin_library this_library = BLAS_LIBRARY(MAJOR == 12 ? LIBRARY_CUBLASLT_12 : LIBRARY_CUBLASLT_13);

// A handle has no settings, so all are the same. A program may also pass a handle of cuBLAS.
static char the_handle;

void put_handle(struct encoder *e, void *handle) {
	if (!handle) set_failure(e, CUBLAS_STATUS_NOT_INITIALIZED);
	put_state(e, NULL, 0, NULL);
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle) {
	if (!handle) return CUBLAS_STATUS_INVALID_VALUE;
	uint64_t version;
	TRY(need_context());
	TRY(get_version(&version));
	*handle = (cublasLtHandle_t)&the_handle;
	return CUBLAS_STATUS_SUCCESS;
}

// NVIDIA documents that this call waits for the device.
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
	if (!handle) return CUBLAS_STATUS_NOT_INITIALIZED;
	TRY(need_driver());
	driver.cuCtxSynchronize();
	return CUBLAS_STATUS_SUCCESS;
}

size_t cublasLtGetVersion(void) {
	uint64_t version;
	return get_version(&version) ? 0 : version;
}

size_t cublasLtGetCudartVersion(void) { return RUNTIME_VERSION; }
cublasStatus_t cublasLtGetProperty(libraryPropertyType property, int *value) { return get_property(property, value); }
const char *cublasLtGetStatusName(cublasStatus_t status) { return status_name(status); }
const char *cublasLtGetStatusString(cublasStatus_t status) { return status_text(status); }

enum { ALPHA = 1, BETA = 2 };

static const cuDoubleComplex zero; // in every type

// place_scalars says where alpha and beta are, and returns the beta to encode.
static const void *place_scalars(struct encoder *e, cublasLtPointerMode_t mode, const void *beta) {
	switch (mode) {
	case CUBLASLT_POINTER_MODE_HOST:
		return beta;
	case CUBLASLT_POINTER_MODE_DEVICE:
	case CUBLASLT_POINTER_MODE_DEVICE_VECTOR:
		e->scalars_on_device = ALPHA | BETA;
		return beta;
	case CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO:
		e->scalars_on_device = ALPHA;
		return &zero;
	case CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST:
		e->scalars_on_device = ALPHA;
		return beta;
	}
	set_failure(e, CUBLAS_STATUS_INVALID_VALUE);
	return NULL;
}

// prefer_alignment tells a preference how far a matrix is aligned. For a list of pointers, only the least that cuBLASLt asks of them is known.
static void prefer_alignment(cublasLtMatmulPreference_t preference, cublasLtMatmulPreferenceAttributes_t attribute, const void *matrix,
	cublasLtMatrixLayout_t layout) {
	bool listed = layout_value(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_MODE) == CUBLASLT_BATCH_MODE_POINTER_ARRAY;
	uint32_t alignment = listed ? 16 : 1u << __builtin_ctzll((uintptr_t)matrix | 256);
	cublasLtMatmulPreferenceSetAttribute(preference, attribute, &alignment, sizeof alignment);
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, const void *alpha, const void *A, cublasLtMatrixLayout_t Adesc,
	const void *B, cublasLtMatrixLayout_t Bdesc, const void *beta, const void *C, cublasLtMatrixLayout_t Cdesc, void *D, cublasLtMatrixLayout_t Ddesc,
	const cublasLtMatmulAlgo_t *algorithm, void *workspace, size_t workspace_size, cudaStream_t stream) {
	if (!operation) return CUBLAS_STATUS_INVALID_VALUE;
	// The library would choose an algorithm in each worker. It is chosen once here instead, so that a replay has the same.
	cublasLtMatmulHeuristicResult_t best;
	if (!algorithm) {
		cublasLtMatmulPreferenceOpaque_t preference;
		cublasLtMatmulPreferenceInit_internal(&preference, sizeof preference);
		cublasLtMatmulPreferenceSetAttribute(&preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_size, sizeof workspace_size);
		prefer_alignment(&preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, A, Adesc);
		prefer_alignment(&preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, B, Bdesc);
		prefer_alignment(&preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, C, Cdesc);
		prefer_alignment(&preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, D, Ddesc);
		int count;
		TRY(cublasLtMatmulAlgoGetHeuristic(handle, operation, Adesc, Bdesc, Cdesc, Ddesc, &preference, 1, &best, &count));
		if (!count) return CUBLAS_STATUS_NOT_SUPPORTED;
		algorithm = &best.algo;
	}
	ENCODER(e);
	beta = place_scalars(e, matmul_value(operation, CUBLASLT_MATMUL_DESC_POINTER_MODE), beta);
	encode_cublasLtMatmul(e, handle, operation, alpha, A, Adesc, B, Bdesc, beta, C, Cdesc, D, Ddesc, algorithm, workspace, workspace_size, stream);
	return submit(e, __func__);
}

cublasStatus_t cublasLtMatrixTransform(cublasLtHandle_t handle, cublasLtMatrixTransformDesc_t operation, const void *alpha, const void *A,
	cublasLtMatrixLayout_t Adesc, const void *beta, const void *B, cublasLtMatrixLayout_t Bdesc, void *C, cublasLtMatrixLayout_t Cdesc,
	cudaStream_t stream) {
	if (!operation) return CUBLAS_STATUS_INVALID_VALUE;
	cublasLtPointerMode_t mode = transform_value(operation, CUBLASLT_MATRIX_TRANSFORM_DESC_POINTER_MODE);
	if (mode == CUBLASLT_POINTER_MODE_HOST && !beta && !B) beta = &zero;
	ENCODER(e);
	beta = place_scalars(e, mode, beta);
	encode_cublasLtMatrixTransform(e, handle, operation, alpha, A, Adesc, beta, B, Bdesc, C, Cdesc, stream);
	return submit(e, __func__);
}

// Some programs look only at the count, so it is zero after a failure.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t Adesc,
	cublasLtMatrixLayout_t Bdesc, cublasLtMatrixLayout_t Cdesc, cublasLtMatrixLayout_t Ddesc, cublasLtMatmulPreference_t preference, int room,
	cublasLtMatmulHeuristicResult_t *results, int *count) {
	if (count) *count = 0;
	ENCODER(e);
	encode_cublasLtMatmulAlgoGetHeuristic(e, handle, operation, Adesc, Bdesc, Cdesc, Ddesc, preference, room, results, count);
	return ask(e);
}

// The library leaves the result's algorithm as it is, and programs pass that very field as the algorithm to check.
cublasStatus_t cublasLtMatmulAlgoCheck(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t Adesc, cublasLtMatrixLayout_t Bdesc,
	cublasLtMatrixLayout_t Cdesc, cublasLtMatrixLayout_t Ddesc, const cublasLtMatmulAlgo_t *algorithm, cublasLtMatmulHeuristicResult_t *result) {
	if (!result) return CUBLAS_STATUS_INVALID_VALUE;
	cublasLtMatmulHeuristicResult_t checked;
	ENCODER(e);
	encode_cublasLtMatmulAlgoCheck(e, handle, operation, Adesc, Bdesc, Cdesc, Ddesc, algorithm, &checked);
	cublasStatus_t status = ask(e);
	if (status) {
		result->state = status;
		return status;
	}
	checked.algo = result->algo;
	*result = checked;
	return CUBLAS_STATUS_SUCCESS;
}
