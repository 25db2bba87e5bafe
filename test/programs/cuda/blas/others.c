// Vectors, results in host memory, copies with gaps, and solvers.
#include <math.h>

#include "blas.h"

enum { LENGTH = 6, ORDER = 4, SIDES = 3, BATCH = 2 };

// A result is in host memory, or in device memory if the pointer mode says so.
struct result {
	cudaDataType type;
	number wanted;
	void *pointer;
};

static struct result new_result(cudaDataType type, number wanted) {
	if (!on_device) return (struct result){type, wanted, memset(malloc(32), 0x5a, 32)};
	struct buffer *b = new_buffer(type, 2, NULL);
	b->values[0] = wanted;
	b->tolerance = 1e-5;
	return (struct result){type, wanted, b->device};
}

// A result in host memory is there when the call returns, and nothing after it has been touched.
static void check_result(struct result r, const char *call) {
	if (on_device) return;
	if (cabs(decode(r.type, r.pointer) - r.wanted) > 1e-5 || ((char *)r.pointer)[size_of(r.type)] != 0x5a) FAIL("%s gave a wrong result", call);
}

#define RESULT(type, wanted, call) \
	do { \
		struct result r = new_result(type, wanted); \
		void *result = r.pointer; \
		OK(call); \
		check_result(r, #call); \
	} while (0)

static void reduce(cudaDataType type) {
	case_name = "a reduction";
	struct buffer *x = new_buffer(type, 2 * LENGTH, NULL), *y = new_buffer(type, LENGTH, NULL);
	number plain = 0, conjugated = 0;
	double squares = 0, magnitudes = 0, largest = -1;
	int position = 0;
	for (int i = 0; i < LENGTH; i++) {
		number value = x->values[2 * i];
		double magnitude = fabs(creal(value)) + fabs(cimag(value));
		plain += value * y->values[LENGTH - 1 - i];
		conjugated += conj(value) * y->values[LENGTH - 1 - i];
		squares += value * conj(value);
		magnitudes += magnitude;
		if (magnitude > largest) position = i + 1;
		largest = fmax(largest, magnitude);
	}
	if (type == CUDA_R_32F) {
		RESULT(type, plain, cublasSdot_v2(handle, LENGTH, x->device, 2, y->device, -1, result));
		RESULT(type, sqrt(squares), cublasSnrm2_v2(handle, LENGTH, x->device, 2, result));
		RESULT(CUDA_R_32I, position, cublasIsamax_v2(handle, LENGTH, x->device, 2, result));
	} else if (type == CUDA_C_64F) {
		RESULT(type, plain, cublasZdotu_v2(handle, LENGTH, x->device, 2, y->device, -1, result));
		RESULT(type, conjugated, cublasZdotc_v2(handle, LENGTH, x->device, 2, y->device, -1, result));
		RESULT(CUDA_R_64F, magnitudes, cublasDzasum_v2(handle, LENGTH, x->device, 2, result));
		RESULT(CUDA_R_64I, position, cublasIzamax_v2_64(handle, LENGTH, x->device, 2, result));
	} else {
		RESULT(type, plain, cublasDotEx(handle, LENGTH, x->device, type, 2, y->device, type, -1, result, type, CUDA_R_32F));
	}
}

static void update_vectors(void) {
	case_name = "axpy, scal, swap and copy";
	struct buffer *x = new_buffer(CUDA_C_32F, LENGTH, NULL), *y = new_buffer(CUDA_C_32F, LENGTH, NULL), *z = new_buffer(CUDA_C_32F, LENGTH, NULL);
	struct scalar alpha = new_scalar(CUDA_C_32F), factor = new_scalar(CUDA_R_32F);
	OK(cublasCaxpy_v2(handle, LENGTH, where(alpha), x->device, 1, y->device, 1));
	OK(cublasCsscal_v2(handle, LENGTH, where(factor), x->device, 1));
	OK(cublasCswap_v2(handle, LENGTH, x->device, 1, y->device, 1));
	OK(cublasCcopy_v2(handle, LENGTH, x->device, 1, z->device, 1));
	for (int i = 0; i < LENGTH; i++) {
		z->values[i] = y->values[i] + alpha.value * x->values[i];
		y->values[i] = factor.value * x->values[i];
		x->values[i] = z->values[i];
	}
}

static void multiply_vectors(cublasOperation_t operation) {
	case_name = "gemv";
	struct matrix a = new_operand(CUDA_C_64F, operation, ORDER, LENGTH, BATCH, false);
	struct matrix x = new_matrix(CUDA_C_64F, 1, LENGTH, BATCH, false), y = new_matrix(CUDA_C_64F, 1, ORDER, BATCH, false);
	struct scalar alpha = new_scalar(CUDA_C_64F), beta = new_scalar(CUDA_C_64F);
	OK(cublasZgemv_v2(handle, operation, a.rows, a.columns, where(alpha), a.device, a.ld, x.device, x.ld, where(beta), y.device, y.ld));
	OK(cublasZgemvStridedBatched(handle, operation, a.rows, a.columns, where(alpha), a.device, a.ld, a.stride, x.device, x.ld, x.stride, where(beta),
		y.device, y.ld, y.stride, BATCH));
	for (int step = 0; step <= BATCH; step++)
		for (int row = 0, member = step ? step - 1 : 0; row < ORDER; row++) {
			number sum = 0;
			for (int i = 0; i < LENGTH; i++) sum += operand(a, operation, member, row, i) * *at(x, member, 0, i);
			*at(y, member, 0, row) = alpha.value * sum + beta.value * *at(y, member, 0, row);
		}
}

static void combine_matrices(void) {
	case_name = "geam and syrk";
	struct matrix a = new_matrix(CUDA_R_64F, SIDES, ORDER, 1, false), b = new_matrix(CUDA_R_64F, ORDER, SIDES, 1, false);
	struct matrix sum = new_matrix(CUDA_R_64F, ORDER, SIDES, 1, false), square = new_matrix(CUDA_R_64F, ORDER, ORDER, 1, false);
	struct scalar alpha = new_scalar(CUDA_R_64F), beta = new_scalar(CUDA_R_64F);
	OK(cublasDgeam(handle, CUBLAS_OP_T, CUBLAS_OP_N, ORDER, SIDES, where(alpha), a.device, a.ld, where(beta), b.device, b.ld, sum.device, sum.ld));
	OK(cublasDsyrk_v2(handle, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, ORDER, SIDES, where(alpha), b.device, b.ld, where(beta), square.device, square.ld));
	for (int row = 0; row < ORDER; row++) {
		for (int i = 0; i < SIDES; i++) *at(sum, 0, row, i) = alpha.value * *at(a, 0, i, row) + beta.value * *at(b, 0, row, i);
		for (int column = 0; column <= row; column++) {
			*at(square, 0, row, column) *= beta.value;
			for (int i = 0; i < SIDES; i++) *at(square, 0, row, column) += alpha.value * *at(b, 0, row, i) * *at(b, 0, column, i);
		}
	}
}

static void copy_with_gaps(void) {
	case_name = "cublasSetMatrix";
	struct matrix m = new_matrix(CUDA_R_32I, 2, 3, 1, false);
	CALL(cuStreamSynchronize, stream);
	int32_t sent[] = {1, 2, -1, 3, 4, -1, 5, 6}, received[] = {0, 9, 0, 9, 0};
	OK(cublasSetMatrix(2, 3, sizeof *sent, sent, 3, m.device, m.ld));
	for (int i = 0; i < 6; i++) *at(m, 0, i % 2, i / 2) = i + 1;
	OK(cublasGetVector(3, sizeof *sent, m.device, m.ld, received, 2));
	if (memcmp(received, (int32_t[]){1, 9, 3, 9, 5}, sizeof received)) FAIL("cublasGetVector gave a wrong row");
}

void vectors(void) {
	start();
	for (int device = 0; device < 2; device++) {
		set_pointer_mode(device);
		reduce(CUDA_R_32F);
		reduce(CUDA_C_64F);
		reduce(CUDA_R_16F);
		update_vectors();
		for (cublasOperation_t operation = CUBLAS_OP_N; operation <= CUBLAS_OP_C; operation++) multiply_vectors(operation);
		combine_matrices();
	}
	copy_with_gaps();
	finish();
}

// pose replaces the matrices x by their products with a, and goes on expecting x, which a solver is to find again.
static void pose(struct matrix a, cublasOperation_t operation, cublasSideMode_t side, struct matrix x) {
	struct buffer product = *x.buffer;
	product.values = memcpy(malloc(product.count * sizeof(number)), x.buffer->values, product.count * sizeof(number));
	struct matrix b = x;
	b.buffer = &product;
	for (int member = 0; member < x.batch; member++)
		for (int row = 0; row < x.rows; row++)
			for (int column = 0; column < x.columns; column++) {
				number *sum = at(b, member, row, column);
				*sum = 0;
				for (int i = 0; i < ORDER; i++) {
					if (side == CUBLAS_SIDE_LEFT) *sum += operand(a, operation, member, row, i) * *at(x, member, i, column);
					else *sum += *at(x, member, row, i) * operand(a, operation, member, i, column);
				}
			}
	upload(&product);
	x.buffer->tolerance = 1e-4;
}

static void solve_triangle(cublasSideMode_t side, cublasFillMode_t half, cublasOperation_t operation, cublasDiagType_t diagonal) {
	case_name = "trsm";
	bool batched = pick(2), left = side == CUBLAS_SIDE_LEFT;
	struct matrix a = new_matrix(CUDA_C_64F, ORDER, ORDER, batched ? BATCH : 1, false);
	struct matrix x = new_matrix(CUDA_C_64F, left ? ORDER : SIDES, left ? SIDES : ORDER, a.batch, false);
	for (int member = 0; member < a.batch; member++)
		for (int row = 0; row < ORDER; row++) {
			*at(a, member, row, row) = diagonal == CUBLAS_DIAG_UNIT ? 1 : 2 + I;
			for (int i = 0; i < row; i++) *(half == CUBLAS_FILL_MODE_UPPER ? at(a, member, row, i) : at(a, member, i, row)) = 0;
		}
	upload(a.buffer);
	pose(a, operation, side, x);
	struct scalar alpha = new_scalar(CUDA_C_64F);
	for (int member = 0; member < x.batch; member++)
		for (int i = 0; i < x.rows * x.columns; i++) *at(x, member, i % x.rows, i / x.rows) *= alpha.value;
	if (batched) OK(cublasZtrsmBatched(handle, side, half, operation, diagonal, x.rows, x.columns, where(alpha), a.list, a.ld, x.list, x.ld, BATCH));
	else OK(cublasZtrsm_v2(handle, side, half, operation, diagonal, x.rows, x.columns, where(alpha), a.device, a.ld, x.device, x.ld));
}

static void factor_and_solve(cublasOperation_t operation) {
	case_name = "getrf and getrs";
	struct matrix a = new_matrix(CUDA_R_64F, ORDER, ORDER, BATCH, false), x = new_matrix(CUDA_R_64F, ORDER, SIDES, BATCH, false);
	for (int member = 0; member < BATCH; member++)
		for (int row = 0; row < ORDER; row++) *at(a, member, row, (row + 1 + member) % ORDER) = 9; // the rows must be exchanged
	upload(a.buffer);
	pose(a, operation, CUBLAS_SIDE_LEFT, x);
	struct buffer *pivots = new_buffer(CUDA_R_32I, ORDER * BATCH, NULL), *infos = new_buffer(CUDA_R_32I, BATCH, NULL);
	a.buffer->tolerance = pivots->tolerance = INFINITY; // the solution checks these
	infos->values[0] = infos->values[1] = 0;
	OK(cublasDgetrfBatched(handle, ORDER, a.list, a.ld, pivots->device, infos->device, BATCH));
	int info = 77;
	FAILS(cublasDgetrsBatched(handle, operation, ORDER, SIDES, a.list, 1, pivots->device, x.list, x.ld, &info, BATCH), INVALID_VALUE);
	if (info != -5) FAIL("a short leading dimension gave the info %d", info);
	OK(cublasDgetrsBatched(handle, operation, ORDER, SIDES, a.list, a.ld, pivots->device, x.list, x.ld, &info, BATCH));
	if (info) FAIL("a valid call gave the info %d", info);
}

void solvers(void) {
	start();
	for (int form = 0; form < 24; form++) {
		set_pointer_mode(pick(2));
		solve_triangle(form % 2, form / 2 % 2, form / 8, form / 4 % 2);
	}
	factor_and_solve(CUBLAS_OP_N);
	factor_and_solve(CUBLAS_OP_T);
	finish();
}
