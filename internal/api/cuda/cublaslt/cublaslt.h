// Durans's libcublasLt. A descriptor is the values of its attributes, and goes with each call that takes it.
#pragma once

#include "../thin/thin.h"
#include "encoders_gen.h"

#include "../cublas/common.h"

// descriptors.c

// These return the value of an attribute of up to eight bytes, with no sign. A null descriptor has zeros.
uint64_t layout_value(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t attribute);
uint64_t matmul_value(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t attribute);
uint64_t transform_value(cublasLtMatrixTransformDesc_t operation, cublasLtMatrixTransformDescAttributes_t attribute);

// Each of these encodes the call that makes the descriptor, and one call for each attribute that the program has set.
void put_cublasLtMatrixLayout_t(struct encoder *e, cublasLtMatrixLayout_t layout);
void put_cublasLtMatmulDesc_t(struct encoder *e, cublasLtMatmulDesc_t operation);
void put_cublasLtMatrixTransformDesc_t(struct encoder *e, cublasLtMatrixTransformDesc_t operation);
void put_cublasLtMatmulPreference_t(struct encoder *e, cublasLtMatmulPreference_t preference);

static inline size_t matmul_scalar_size(cublasLtMatmulDesc_t operation) { return data_size(matmul_value(operation, CUBLASLT_MATMUL_DESC_SCALE_TYPE)); }

static inline size_t transform_scalar_size(cublasLtMatrixTransformDesc_t operation) {
	return data_size(transform_value(operation, CUBLASLT_MATRIX_TRANSFORM_DESC_SCALE_TYPE));
}
