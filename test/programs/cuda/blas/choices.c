// The choice of algorithms, mistakes, and calls that have been made before.
#include "blas.h"

enum { SIZE = 16, ELEMENTS = SIZE * SIZE, WORKSPACE_SIZE = 4096 };

static cublasLtHandle_t lt;
static cublasLtMatmulDesc_t operation;
static cublasLtMatrixLayout_t layout;
static cublasLtMatmulPreference_t preference;
static float *input, *output;
static void *workspace;
static const float one = 1, zero = 0;

#define LAYOUTS layout, layout, layout, layout

// The input's values are not integers, so the order of a sum shows in its low bits.
static void prepare(void) {
	start();
	lt = (cublasLtHandle_t)handle;
	OK(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
	OK(cublasLtMatrixLayoutCreate(&layout, CUDA_R_32F, SIZE, SIZE, SIZE));
	OK(cublasLtMatmulPreferenceCreate(&preference));
	OK(cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &(uint64_t){WORKSPACE_SIZE}, 8));
	CALL(cuMemAlloc_v2, (CUdeviceptr *)&input, ELEMENTS * sizeof *input);
	CALL(cuMemAlloc_v2, (CUdeviceptr *)&output, ELEMENTS * sizeof *output);
	CALL(cuMemAlloc_v2, (CUdeviceptr *)&workspace, WORKSPACE_SIZE);
	CALL(cuMemsetD8Async, (uintptr_t)workspace, 0, WORKSPACE_SIZE, stream);
	static float values[ELEMENTS];
	for (int i = 0; i < ELEMENTS; i++) values[i] = 1.0f / (3 + pick(1000));
	OK(cublasSetVectorAsync(ELEMENTS, sizeof *values, values, 1, input, 1, stream));
}

static cublasStatus_t multiply(const cublasLtMatmulAlgo_t *algorithm, size_t workspace_size) {
	return cublasLtMatmul(lt, operation, &one, input, layout, input, layout, &zero, output, layout, output, layout, algorithm, workspace, workspace_size,
		stream);
}

static uint64_t digest_of(const void *memory) {
	char bytes[ELEMENTS * sizeof(float)];
	OK(cublasGetVectorAsync(sizeof bytes, 1, memory, 1, bytes, 1, stream));
	CALL(cuStreamSynchronize, stream);
	return digest(0, bytes, sizeof bytes);
}

// algorithms prints what the library says, for the tester to compare with another run.
void algorithms(void) {
	prepare();
	int version, major, ids[8], count;
	OK(cublasGetVersion_v2(handle, &version));
	OK(cublasLtGetProperty(MAJOR_VERSION, &major));
	printf("versions %d %zu %d\n", version, cublasLtGetVersion(), major);

	cublasLtMatmulHeuristicResult_t results[8];
	OK(cublasLtMatmulAlgoGetHeuristic(lt, operation, LAYOUTS, preference, COUNT(results), results, &count));
	for (int i = 0; i < count; i++) {
		OK(multiply(&results[i].algo, WORKSPACE_SIZE));
		printf("ranked %" PRIx64 " %zu %" PRIx64 "\n", digest(0, &results[i].algo, sizeof results[i].algo), results[i].workspaceSize, digest_of(output));
	}
	OK(cublasLtMatmulAlgoGetIds(lt, CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, COUNT(ids), ids, &count));
	for (int i = 0; i < count; i++) {
		cublasLtMatmulHeuristicResult_t r;
		int32_t id, split, can_split;
		size_t written;
		OK(cublasLtMatmulAlgoInit(lt, CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, ids[i], &r.algo));
		OK(cublasLtMatmulAlgoCapGetAttribute(&r.algo, CUBLASLT_ALGO_CAP_SPLITK_SUPPORT, &can_split, sizeof can_split, NULL));
		OK(cublasLtMatmulAlgoConfigSetAttribute(&r.algo, CUBLASLT_ALGO_CONFIG_SPLITK_NUM, &(int32_t){i + 5}, 4));
		OK(cublasLtMatmulAlgoCheck(lt, operation, LAYOUTS, &r.algo, &r));
		OK(cublasLtMatmulAlgoConfigGetAttribute(&r.algo, CUBLASLT_ALGO_CONFIG_ID, &id, sizeof id, NULL));
		OK(cublasLtMatmulAlgoConfigGetAttribute(&r.algo, CUBLASLT_ALGO_CONFIG_SPLITK_NUM, &split, sizeof split, NULL));
		OK(cublasLtMatmulAlgoConfigGetAttribute(&r.algo, CUBLASLT_ALGO_CONFIG_INNER_SHAPE_ID, NULL, 0, &written));
		printf("made %d %d %d %zu %zu %d\n", id, can_split, split, written, r.workspaceSize, multiply(&r.algo, 1024));
	}

	int32_t fill, bias_type;
	int64_t ld;
	size_t written;
	OK(cublasLtMatmulDescGetAttribute(operation, CUBLASLT_MATMUL_DESC_FILL_MODE, &fill, sizeof fill, &written));
	OK(cublasLtMatmulDescGetAttribute(operation, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, &bias_type, sizeof bias_type, NULL));
	OK(cublasLtMatrixLayoutGetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_LD, &ld, sizeof ld, NULL));
	printf("attributes %d %zu %d %" PRId64 "\n", fill, written, bias_type, ld);
}

// repeats leaves the algorithms to the libraries, and prints the same line each time if they keep to their first choice.
void repeats(void) {
	prepare();
	for (int i = 0; i < 12; i++) {
		OK(multiply(NULL, WORKSPACE_SIZE));
		uint64_t first = digest_of(output);
		OK(cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, SIZE, SIZE, SIZE, &one, input, CUDA_R_32F, SIZE, input, CUDA_R_32F, SIZE, &zero, output, CUDA_R_32F,
			SIZE, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_AUTOTUNE));
		printf("%" PRIx64 " %" PRIx64 " %" PRIx64 "\n", first, digest_of(output), digest_of(workspace));
	}
}

// After each mistake the handle still works.
void mistakes(void) {
	prepare();
#define SGEMM(handle, m, alpha, lda) cublasSgemm_v2(handle, CUBLAS_OP_N, CUBLAS_OP_N, m, SIZE, SIZE, alpha, input, lda, input, SIZE, &zero, output, SIZE)
	for (int i = 0; i < 2; i++) {
		FAILS(SGEMM(NULL, SIZE, &one, SIZE), NOT_INITIALIZED);
		FAILS(SGEMM(handle, -1, &one, SIZE), INVALID_VALUE);
		FAILS(SGEMM(handle, SIZE, NULL, SIZE), INVALID_VALUE);
		FAILS(SGEMM(handle, SIZE, &one, SIZE - 1), INVALID_VALUE);
		FAILS(cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &one, input, CUDA_R_32F, 1, input, CUDA_R_16F, 1, &zero, output, CUDA_R_32F, 1,
			CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT), NOT_SUPPORTED);
		FAILS(cublasSetWorkspace_v2(handle, (char *)workspace + 8, 64), INVALID_VALUE);
		FAILS(cublasSetPointerMode_v2(handle, 2), INVALID_VALUE);
		FAILS(cublasSetVector(1, 4, &one, 0, output, 1), INVALID_VALUE);
		FAILS(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_LD, &(int32_t){1}, 4), INVALID_VALUE);
		FAILS(cublasLtMatmulAlgoGetHeuristic(lt, operation, LAYOUTS, preference, 0, NULL, &(int){0}), INVALID_VALUE);
		FAILS(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_EMULATION_DESCRIPTOR, &layout, 8), NOT_SUPPORTED);
		if (cublasLtMatmulDescSetAttribute(operation, 1234, &layout, 8) == CUBLAS_STATUS_SUCCESS) FAIL("an unknown attribute was taken");
		cublasStatus_t (*refused)(void) = dlvsym(RTLD_DEFAULT, "cublasXtCreate", "libcublas.so." MAJOR);
		FAILS(refused(), NOT_SUPPORTED);
		OK(SGEMM(handle, SIZE, &one, SIZE));
		printf("%" PRIx64 "\n", digest_of(output));
	}
}

// captured makes its first calls of both libraries during a capture. Each launch of the graph turns x into 3 * (2 * x + 1) + 5.
void captured(void) {
	prepare();
	case_name = "a captured product";
	struct buffer *x = new_buffer(CUDA_R_32F, 1, &(number){1}), *y = new_buffer(CUDA_R_32F, 1, &(number){0});
	struct buffer *unit = new_buffer(CUDA_R_32F, 1, &(number){1}), *bias = new_buffer(CUDA_R_32F, 1, &(number){5});
	OK(cublasLtMatrixLayoutCreate(&layout, CUDA_R_32F, 1, 1, 1));
	OK(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, &(uint32_t){CUBLASLT_EPILOGUE_BIAS}, 4));
	OK(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias->device, 8));
	OK(cublasSetWorkspace_v2(handle, workspace, WORKSPACE_SIZE));

	CUgraph graph;
	float alpha = 2;
	CALL(cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
	OK(cublasScopy_v2(handle, 1, unit->device, 1, y->device, 1));
	OK(cublasSgemm_v2(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &alpha, x->device, 1, unit->device, 1, &one, y->device, 1));
	alpha = 3;
	OK(cublasLtMatmul(lt, operation, &alpha, y->device, layout, unit->device, layout, &zero, x->device, layout, x->device, layout, NULL, workspace,
		WORKSPACE_SIZE, stream));
	CALL(cuStreamEndCapture, stream, &graph);
	alpha = 100; // the graph has the values that it was captured with

	CUgraphExec executable;
	CALL(cuGraphInstantiateWithFlags, &executable, graph, 0);
	for (int i = 0; i < 8; i++) {
		CALL(cuGraphLaunch, executable, stream);
		y->values[0] = 2 * x->values[0] + 1;
		x->values[0] = 3 * y->values[0] + 5;
	}
	finish();
}

// tf32 asks for TF32 in each of the three ways.
void tf32(void) {
	prepare();
	OK(cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH | CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
	OK(cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &one, input, CUDA_R_32F, 1, input, CUDA_R_32F, 1, &zero, output, CUDA_R_32F, 1,
		CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_GEMM_DEFAULT));
	OK(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, &(int32_t){CUBLAS_COMPUTE_32F_FAST_TF32}, 4));
	OK(multiply(NULL, 0));
}

// warm makes the calls of PyTorch's linear layer as often as STEPS says, with another bias and another alpha each time.
void warm(void) {
	prepare();
	OK(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, &(uint32_t){CUBLASLT_EPILOGUE_BIAS}, 4));
	int steps = atoi(getenv("STEPS") ?: "100");
	char *biases;
	CALL(cuMemAlloc_v2, (CUdeviceptr *)&biases, 256 * steps);
	CALL(cuMemsetD8Async, (uintptr_t)biases, 0, 256 * steps, stream);
	for (int step = 0; step < steps; step++) {
		OK(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &(void *){biases + 256 * step}, 8));
		cublasLtMatmulHeuristicResult_t best;
		OK(cublasLtMatmulAlgoGetHeuristic(lt, operation, LAYOUTS, preference, 1, &best, &(int){0}));
		OK(multiply(&best.algo, WORKSPACE_SIZE));
		OK(multiply(NULL, WORKSPACE_SIZE));
		OK(cublasSetStream_v2(handle, stream));
		OK(cublasSetWorkspace_v2(handle, workspace, WORKSPACE_SIZE));
		OK(SGEMM(handle, SIZE, &(float){step}, SIZE));
		if (step == 0) pause_for_tester(1);
	}
	pause_for_tester(2);
	printf("%" PRIx64 "\n", digest_of(output));
}
