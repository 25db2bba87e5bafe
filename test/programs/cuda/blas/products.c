// Every form of GEMM in cuBLAS, in both pointer modes.
#include "blas.h"

struct types {
	cudaDataType input, result, scalar;
	cublasComputeType_t compute;
};

static const struct types
	half = {CUDA_R_16F, CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_16F},
	single = {CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F},
	twice = {CUDA_R_64F, CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F},
	single_complex = {CUDA_C_32F, CUDA_C_32F, CUDA_C_32F, CUBLAS_COMPUTE_32F},
	twice_complex = {CUDA_C_64F, CUDA_C_64F, CUDA_C_64F, CUBLAS_COMPUTE_64F},
	half_in_single = {CUDA_R_16F, CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F};

struct product {
	cublasOperation_t transa, transb;
	int m, n, k, batch;
	struct matrix a, b, c;
	struct scalar alpha, beta;
};

// new_product also works out what the call must leave in c.
static struct product new_product(const char *name, struct types t, int batch) {
	case_name = name;
	struct product p = {pick(3), pick(3), 2 + pick(3), 5 + pick(3), 8, batch};
	p.a = new_operand(t.input, p.transa, p.m, p.k, batch, false);
	p.b = new_operand(t.input, p.transb, p.k, p.n, batch, false);
	p.c = new_matrix(t.result, p.m, p.n, batch, false);
	p.alpha = new_scalar(t.scalar);
	p.beta = new_scalar(t.scalar);
	for (int member = 0; member < batch; member++)
		for (int row = 0; row < p.m; row++)
			for (int column = 0; column < p.n; column++) {
				number sum = 0, *c = at(p.c, member, row, column);
				for (int i = 0; i < p.k; i++) sum += operand(p.a, p.transa, member, row, i) * operand(p.b, p.transb, member, i, column);
				*c = p.alpha.value * sum + p.beta.value * *c;
			}
	return p;
}

// graph_scratch is a word of device memory if the products are to run in graphs, and otherwise zero.
static CUdeviceptr graph_scratch;

// The worker gives the driver a graph only if it has several nodes. A call that cuBLAS refuses leaves the capture as it was.
static void begin_capture(void) {
	CALL(cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
	CALL(cuMemsetD32Async, graph_scratch, 0, 1, stream);
	void *scratch = (void *)graph_scratch, *one = on_device ? scratch : &(float){1};
	FAILS(cublasSgemm_v2(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 1, 1, one, scratch, 1, scratch, 1, one, scratch, 1), INVALID_VALUE);
}

// launch_capture updates one executable graph with each product in turn.
static void launch_capture(void) {
	static CUgraphExec exec;
	CUgraph graph;
	CALL(cuStreamEndCapture, stream, &graph);
	if (exec) CALL(cuGraphExecUpdate_v2, exec, graph, &(CUgraphExecUpdateResultInfo){0});
	else CALL(cuGraphInstantiateWithFlags, &exec, graph, 0);
	CALL(cuGraphDestroy, graph);
	CALL(cuGraphLaunch, exec, stream);
}

// These spell a matrix in each form of call.
#define PLAIN(x, type) x.device, x.ld
#define LISTED(x, type) x.list, x.ld
#define STRIDED(x, type) x.device, x.ld, x.stride
#define TYPED(x, type) x.device, type, x.ld
#define TYPED_LISTED(x, type) x.list, type, x.ld
#define TYPED_STRIDED(x, type) x.device, type, x.ld, x.stride

#define ONE_WIDTH(symbol, t, batch, FORM, ...) \
	do { \
		struct product p = new_product(#symbol, t, batch); \
		if (graph_scratch) begin_capture(); \
		OK(symbol(handle, p.transa, p.transb, p.m, p.n, p.k, where(p.alpha), FORM(p.a, t.input), FORM(p.b, t.input), where(p.beta), \
			FORM(p.c, t.result), ##__VA_ARGS__)); \
		if (graph_scratch) launch_capture(); \
	} while (0)

#define GEMM(symbol, ...) \
	ONE_WIDTH(symbol, __VA_ARGS__); \
	ONE_WIDTH(symbol##_64, __VA_ARGS__)

#define BATCHES(stem, t) \
	GEMM(stem##Batched, t, 3, LISTED, 3); \
	GEMM(stem##StridedBatched, t, 3, STRIDED, 3)

static void forms_with_types_in_their_names(void) {
	GEMM(cublasHgemm, half, 1, PLAIN);
	GEMM(cublasSgemm_v2, single, 1, PLAIN);
	GEMM(cublasDgemm_v2, twice, 1, PLAIN);
	GEMM(cublasCgemm_v2, single_complex, 1, PLAIN);
	GEMM(cublasZgemm_v2, twice_complex, 1, PLAIN);
	GEMM(cublasCgemm3m, single_complex, 1, PLAIN);
	GEMM(cublasZgemm3m, twice_complex, 1, PLAIN);
	BATCHES(cublasHgemm, half);
	BATCHES(cublasSgemm, single);
	BATCHES(cublasDgemm, twice);
	BATCHES(cublasCgemm, single_complex);
	BATCHES(cublasZgemm, twice_complex);
	BATCHES(cublasCgemm3m, single_complex);
	GEMM(cublasSgemmEx, half_in_single, 1, TYPED);
	GEMM(cublasCgemmEx, single_complex, 1, TYPED);
	GEMM(cublasCgemm3mEx, single_complex, 1, TYPED);
}

static void forms_with_types_as_arguments(void) {
	const struct types all[] = {
		half, single, twice, single_complex, twice_complex, half_in_single,
		{CUDA_R_16BF, CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F},
		{CUDA_R_16BF, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_PEDANTIC},
		{CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32},
		{CUDA_R_8I, CUDA_R_32I, CUDA_R_32I, CUBLAS_COMPUTE_32I},
	};
	for (const struct types *t = all; t < all + COUNT(all); t++) {
		GEMM(cublasGemmEx, (*t), 1, TYPED, t->compute, CUBLAS_GEMM_DEFAULT);
		GEMM(cublasGemmBatchedEx, (*t), 2, TYPED_LISTED, 2, t->compute, CUBLAS_GEMM_DEFAULT_TENSOR_OP);
		GEMM(cublasGemmStridedBatchedEx, (*t), 2, TYPED_STRIDED, 2, t->compute, CUBLAS_GEMM_DEFAULT_TENSOR_OP);
	}
}

// joined_lists returns one list, in device memory, of the members of two batches.
static void *joined_lists(struct matrix first, struct matrix second) {
	CUdeviceptr list;
	size_t size = first.batch * sizeof(void *);
	CALL(cuMemAlloc_v2, &list, size + second.batch * sizeof(void *));
	CALL(cuMemcpyDtoDAsync_v2, list, (uintptr_t)first.list, size, stream);
	CALL(cuMemcpyDtoDAsync_v2, list + size, (uintptr_t)second.list, second.batch * sizeof(void *), stream);
	return (void *)list;
}

#define BOTH(type, field) (type[]){p.field, q.field}
#define GROUP(integer, x, type) joined_lists(p.x, q.x), BOTH(integer, x.ld)
#define TYPED_GROUP(integer, x, type) joined_lists(p.x, q.x), type, BOTH(integer, x.ld)

#define GROUPS_OF_WIDTH(symbol, integer, t, real, FORM, ...) \
	do { \
		struct product p = new_product(#symbol, t, 2), q = new_product(#symbol, t, 3); \
		OK(symbol(handle, BOTH(cublasOperation_t, transa), BOTH(cublasOperation_t, transb), BOTH(integer, m), BOTH(integer, n), BOTH(integer, k), \
			BOTH(real, alpha.value), FORM(integer, a, t.input), FORM(integer, b, t.input), BOTH(real, beta.value), FORM(integer, c, t.result), \
			2, BOTH(integer, batch), ##__VA_ARGS__)); \
	} while (0)

#define GROUPS(symbol, ...) \
	GROUPS_OF_WIDTH(symbol, int, __VA_ARGS__); \
	GROUPS_OF_WIDTH(symbol##_64, int64_t, __VA_ARGS__)

void products(void) {
	start();
	GROUPS(cublasSgemmGroupedBatched, single, float, GROUP);
	GROUPS(cublasDgemmGroupedBatched, twice, double, GROUP);
	GROUPS(cublasGemmGroupedBatchedEx, half_in_single, float, TYPED_GROUP, CUBLAS_COMPUTE_32F);
	CUdeviceptr workspace;
	CALL(cuMemAlloc_v2, &workspace, 4096);
	for (int device = 0; device < 2; device++) {
		set_pointer_mode(device);
		OK(cublasSetWorkspace_v2(handle, (void *)workspace, 4096));
		forms_with_types_in_their_names();
		OK(cublasSetStream_v2(handle, stream));
		forms_with_types_as_arguments();
	}
	finish();
}

void captured_products(void) {
	open_device();
	CALL(cuMemAlloc_v2, &graph_scratch, sizeof(uint32_t));
	products();
}
