// Durans's libcublas. A handle is a few settings, which go with each call. The table describes the calls that the worker makes.
#pragma once

#include "../thin/thin.h"
#include "encoders_gen.h"

#include "common.h"

// gemm_scalar_size returns the bytes of alpha and beta, or zero if the compute type is not known.
size_t gemm_scalar_size(cublasComputeType_t compute, cudaDataType result);

// With CUBLAS_GEMM_AUTOTUNE the library times its algorithms, so another worker could choose another. Any choice is a valid outcome.
static inline cublasGemmAlgo_t repeatable_algorithm(cublasGemmAlgo_t algorithm) {
	return algorithm == CUBLAS_GEMM_AUTOTUNE ? CUBLAS_GEMM_DEFAULT : algorithm;
}
