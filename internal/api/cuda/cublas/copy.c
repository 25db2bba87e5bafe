// The calls that copy a vector or a matrix between the host and a device. They are the driver's copies.
#include "cublas.h"

struct matrix_copy {
	int64_t rows, columns, element_size;
	const void *from;
	int64_t from_step; // the elements from one column to the next
	void *to;
	int64_t to_step;
};

// copy waits for the copy unless it is given a stream.
static cublasStatus_t copy(struct matrix_copy c, const cudaStream_t *stream) {
	if (c.rows < 0 || c.columns < 0 || c.element_size <= 0 || c.from_step <= 0 || c.to_step <= 0) return CUBLAS_STATUS_INVALID_VALUE;
	if (!c.rows || !c.columns) return CUBLAS_STATUS_SUCCESS;
	TRY(need_context());
	CUDA_MEMCPY2D shape = {
		.srcMemoryType = CU_MEMORYTYPE_UNIFIED, .srcDevice = (uintptr_t)c.from, .srcPitch = c.from_step * c.element_size,
		.dstMemoryType = CU_MEMORYTYPE_UNIFIED, .dstDevice = (uintptr_t)c.to, .dstPitch = c.to_step * c.element_size,
		.WidthInBytes = c.rows * c.element_size, .Height = c.columns,
	};
	CUresult result;
	if (c.columns == 1 || (c.from_step == c.rows && c.to_step == c.rows)) {
		size_t size = shape.WidthInBytes * shape.Height;
		result = stream ? driver.cuMemcpyAsync(shape.dstDevice, shape.srcDevice, size, *stream) : driver.cuMemcpy(shape.dstDevice, shape.srcDevice, size);
	} else {
		result = stream ? driver.cuMemcpy2DAsync_v2(&shape, *stream) : driver.cuMemcpy2DUnaligned_v2(&shape);
	}
	return result ? CUBLAS_STATUS_MAPPING_ERROR : CUBLAS_STATUS_SUCCESS;
}

// A vector is a matrix with one row.
#define PLACES(number) number size, const void *from, number from_step, void *to, number to_step
#define COPY(rows, columns, stream) copy((struct matrix_copy){rows, columns, size, from, from_step, to, to_step}, stream)
#define COPIES(verb, suffix, number) \
	cublasStatus_t cublas##verb##Vector##suffix(number n, PLACES(number)) { return COPY(1, n, NULL); } \
	cublasStatus_t cublas##verb##VectorAsync##suffix(number n, PLACES(number), cudaStream_t stream) { return COPY(1, n, &stream); } \
	cublasStatus_t cublas##verb##Matrix##suffix(number rows, number columns, PLACES(number)) { return COPY(rows, columns, NULL); } \
	cublasStatus_t cublas##verb##MatrixAsync##suffix(number rows, number columns, PLACES(number), cudaStream_t stream) { \
		return COPY(rows, columns, &stream); \
	}

COPIES(Set, , int)
COPIES(Get, , int)
COPIES(Set, _64, int64_t)
COPIES(Get, _64, int64_t)
