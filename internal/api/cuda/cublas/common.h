// What libcublas and libcublasLt share. Each is built with MAJOR defined as 12 or 13, and includes its encoders_gen.h first.
#pragma once

#include <stdlib.h>

#define BLAS_LIBRARY(number) \
	{number, CUBLAS_STATUS_NOT_INITIALIZED, CUBLAS_STATUS_ALLOC_FAILED, CUBLAS_STATUS_INVALID_VALUE, CUBLAS_STATUS_NOT_SUPPORTED, CUBLAS_STATUS_EXECUTION_FAILED}

// The version of Durans's libcudart.
enum { RUNTIME_VERSION = MAJOR == 12 ? 12090 : 13000 };

// data_size returns the bytes of a type that a scalar or a result may have, and zero for any other.
static inline size_t data_size(cudaDataType type) {
	switch (type) {
	case CUDA_R_16F:
	case CUDA_R_16BF:
		return 2;
	case CUDA_R_32F:
	case CUDA_R_32I:
	case CUDA_C_16F:
	case CUDA_C_16BF:
		return 4;
	case CUDA_R_64F:
	case CUDA_C_32F:
	case CUDA_C_32I:
		return 8;
	case CUDA_C_64F:
		return 16;
	default:
		return 0;
	}
}

// allows_tf32 applies NVIDIA_TF32_OVERRIDE here, because the worker may not have the program's environment. It reads the variable once.
static inline bool allows_tf32(void) {
	static _Atomic enum { UNKNOWN, ALLOWED, FORBIDDEN } known;
	if (known == UNKNOWN) known = strcmp(getenv("NVIDIA_TF32_OVERRIDE") ?: "", "0") ? ALLOWED : FORBIDDEN;
	return known == ALLOWED;
}

static inline cublasComputeType_t allowed_compute_type(cublasComputeType_t type) {
	return type == CUBLAS_COMPUTE_32F_FAST_TF32 && !allows_tf32() ? CUBLAS_COMPUTE_32F : type;
}

static inline const char *status_name(cublasStatus_t status) {
#define NAME(name, text) \
	if (status == name) return #name;
	STATUSES(NAME)
	return "an unknown status";
}

static inline const char *status_text(cublasStatus_t status) {
#define TEXT(name, text) \
	if (status == name) return text;
	STATUSES(TEXT)
	return "an unknown status";
}

static inline cublasStatus_t get_property(libraryPropertyType property, int *value) {
	if (!value || (unsigned)property > PATCH_LEVEL) return CUBLAS_STATUS_INVALID_VALUE;
	uint64_t version;
	TRY(get_version(&version));
	*value = property == MAJOR_VERSION ? version / 10000 : property == MINOR_VERSION ? version / 100 % 100 : version % 100;
	return CUBLAS_STATUS_SUCCESS;
}
