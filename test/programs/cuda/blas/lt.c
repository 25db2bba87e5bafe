// The products and transforms of cuBLASLt: types, orders, batches, pointer modes, scales and epilogues.
#include <math.h>

#include "blas.h"

#define SET(kind, descriptor, attribute, type, value) OK(cublasLt##kind##SetAttribute(descriptor, attribute, &(type){value}, sizeof(type)))
#define SET_LAYOUT(attribute, type, value) SET(MatrixLayout, layout, CUBLASLT_MATRIX_LAYOUT_##attribute, type, value)
#define SET_OPERATION(attribute, type, value) SET(MatmulDesc, operation, CUBLASLT_MATMUL_DESC_##attribute, type, value)

enum { M = 5, N = 3, K = 8, WORKSPACE_SIZE = 4096, MASK_LD = 128, INPUT_LD = 8 };

static cublasLtHandle_t lt;
static void *workspace;

struct lt_case {
	const char *name;
	cudaDataType input, result, scalar;
	cublasComputeType_t compute;
	cublasLtEpilogue_t epilogue;
	cublasLtPointerMode_t mode;
	int batch;
	bool by_rows, listed, scaled;
};

#define SINGLE .input = CUDA_R_32F, .result = CUDA_R_32F, .scalar = CUDA_R_32F, .compute = CUBLAS_COMPUTE_32F

static cublasLtMatrixLayout_t layout_of(struct matrix m, bool listed) {
	cublasLtMatrixLayout_t layout;
	OK(cublasLtMatrixLayoutCreate(&layout, m.buffer->type, m.rows, m.columns, m.ld));
	if (m.by_rows) SET_LAYOUT(ORDER, int32_t, CUBLASLT_ORDER_ROW);
	if (m.batch > 1) SET_LAYOUT(BATCH_COUNT, int32_t, m.batch);
	if (listed) SET_LAYOUT(BATCH_MODE, uint32_t, CUBLASLT_BATCH_MODE_POINTER_ARRAY);
	else SET_LAYOUT(STRIDED_BATCH_OFFSET, int64_t, m.stride);
	return layout;
}

static double gelu(double x) { return x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2; }

// The bits of an epilogue.
enum { RELU = 2, BIAS = 4, RELU_GRADIENT = 8, BIAS_GRADIENT = 16, GELU = 32, GELU_GRADIENT = 64, AUXILIARY = 128 };

// add_epilogue sets an operation's epilogue, and changes the expected values to match. d must have the values before the epilogue.
static void add_epilogue(cublasLtMatmulDesc_t operation, cublasLtEpilogue_t e, struct matrix d) {
	SET_OPERATION(EPILOGUE, uint32_t, e);
	struct buffer *bias = NULL, *aux = NULL;
	if (e & (BIAS | BIAS_GRADIENT)) {
		bias = new_buffer(d.buffer->type, M * d.batch, NULL);
		SET_OPERATION(BIAS_POINTER, void *, bias->device);
		SET_OPERATION(BIAS_BATCH_STRIDE, int64_t, M);
	}
	bool has_mask = e & (RELU | RELU_GRADIENT);
	if (e & AUXILIARY) {
		aux = has_mask ? new_buffer(CUDA_R_8I, N * MASK_LD / 8, NULL) : new_buffer(d.buffer->type, N * INPUT_LD, NULL);
		SET_OPERATION(EPILOGUE_AUX_POINTER, void *, aux->device);
		SET_OPERATION(EPILOGUE_AUX_LD, int64_t, has_mask ? MASK_LD : INPUT_LD);
	}
	if (e & (GELU | GELU_GRADIENT)) d.buffer->tolerance = 1e-3;
	if (e & GELU_GRADIENT && bias) bias->tolerance = 1e-3;
	for (int member = 0; member < d.batch; member++)
		for (int row = 0; row < M; row++) {
			number total = 0;
			for (int column = 0; column < N; column++) {
				number *x = at(d, member, row, column);
				number *kept = !aux ? NULL : has_mask ? &aux->values[column * MASK_LD / 8] : &aux->values[column * INPUT_LD + row];
				if (e & BIAS) *x += bias->values[member * M + row];
				if (e & RELU && aux) *kept = ((int)*kept & ~(1 << row)) | (creal(*x) > 0) << row;
				if (e & GELU && aux) *kept = *x;
				if (e & RELU) *x = fmax(creal(*x), 0);
				if (e & GELU) *x = gelu(creal(*x));
				if (e & RELU_GRADIENT) *x *= (int)*kept >> row & 1;
				if (e & GELU_GRADIENT) *x *= (gelu(creal(*kept) + 1e-6) - gelu(creal(*kept) - 1e-6)) / 2e-6;
				total += *x;
			}
			if (e & BIAS_GRADIENT) bias->values[row] = total;
		}
}

// factors returns what alpha or beta is for each row, and sets the pointer to pass.
static number *factors(struct lt_case c, bool is_alpha, void **pointer) {
	bool is_vector = c.mode == CUBLASLT_POINTER_MODE_DEVICE_VECTOR || (is_alpha && c.mode > CUBLASLT_POINTER_MODE_DEVICE_VECTOR);
	if (is_vector) {
		struct buffer *vector = new_buffer(c.scalar, M, NULL);
		*pointer = vector->device;
		return vector->values;
	}
	struct scalar s = new_scalar(c.scalar);
	*pointer = c.mode == CUBLASLT_POINTER_MODE_DEVICE ? s.device : s.host;
	if (c.mode == CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO) {
		*pointer = NULL;
		s.value = 0;
	}
	number *values = malloc(M * sizeof *values);
	for (int row = 0; row < M; row++) values[row] = s.value;
	return values;
}

// Every other product has an algorithm from the heuristic, and the rest leave the choice to the library.
static const cublasLtMatmulAlgo_t *choose(cublasLtMatmulDesc_t operation, const cublasLtMatrixLayout_t *layouts) {
	static cublasLtMatmulHeuristicResult_t results[3];
	static bool asks;
	asks = !asks;
	if (!asks) return NULL;
	cublasLtMatmulPreference_t preference;
	OK(cublasLtMatmulPreferenceCreate(&preference));
	SET(MatmulPreference, preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t, WORKSPACE_SIZE);
	int count;
	OK(cublasLtMatmulAlgoGetHeuristic(lt, operation, layouts[0], layouts[1], layouts[2], layouts[3], preference, COUNT(results), results, &count));
	OK(cublasLtMatmulPreferenceDestroy(preference));
	return &results[pick(count)].algo;
}

static void multiply(struct lt_case c) {
	case_name = c.name;
	c.batch = c.batch ?: 1;
	cublasOperation_t transa = c.scaled ? CUBLAS_OP_T : pick(3), transb = c.scaled ? CUBLAS_OP_N : pick(3);
	struct matrix a = new_operand(c.input, transa, M, K, c.batch, c.by_rows), b = new_operand(c.input, transb, K, N, c.batch, c.by_rows);
	struct matrix old = new_matrix(c.result, M, N, c.batch, c.by_rows), d = new_matrix(c.result, M, N, c.batch, c.by_rows);
	cublasLtMatmulDesc_t operation;
	OK(cublasLtMatmulDescCreate(&operation, c.compute, c.scalar));
	SET_OPERATION(TRANSA, int32_t, transa);
	SET_OPERATION(TRANSB, int32_t, transb);
	SET_OPERATION(POINTER_MODE, int32_t, c.mode);
	number scale = 1;
	if (c.scaled) {
		struct scalar of_a = new_scalar(CUDA_R_32F), of_b = new_scalar(CUDA_R_32F);
		SET_OPERATION(A_SCALE_POINTER, void *, of_a.device);
		SET_OPERATION(B_SCALE_POINTER, void *, of_b.device);
		scale = of_a.value * of_b.value;
	}
	void *alpha, *beta;
	number *alphas = factors(c, true, &alpha), *betas = factors(c, false, &beta);
	for (int member = 0; member < c.batch; member++)
		for (int row = 0; row < M; row++)
			for (int column = 0; column < N; column++) {
				number sum = 0;
				for (int i = 0; i < K; i++) sum += operand(a, transa, member, row, i) * operand(b, transb, member, i, column);
				*at(d, member, row, column) = scale * alphas[row] * sum + betas[row] * *at(old, member, row, column);
			}
	if (c.epilogue == CUBLASLT_EPILOGUE_BGRADA || c.epilogue == CUBLASLT_EPILOGUE_BGRADB) {
		bool of_a = c.epilogue == CUBLASLT_EPILOGUE_BGRADA;
		struct buffer *sums = new_buffer(c.result, of_a ? M : N, NULL);
		SET_OPERATION(BIAS_POINTER, void *, sums->device);
		for (int line = 0; line < sums->count; line++) {
			sums->values[line] = 0;
			for (int i = 0; i < K; i++) sums->values[line] += of_a ? operand(a, transa, 0, line, i) : operand(b, transb, 0, i, line);
		}
	}
	if (c.epilogue) add_epilogue(operation, c.epilogue, d);

	cublasLtMatrixLayout_t layouts[] = {layout_of(a, c.listed), layout_of(b, c.listed), layout_of(old, c.listed), layout_of(d, c.listed)};
#define MATRIX(m, i) c.listed ? m.list : m.device, layouts[i]
	OK(cublasLtMatmul(lt, operation, alpha, MATRIX(a, 0), MATRIX(b, 1), beta, MATRIX(old, 2), MATRIX(d, 3), choose(operation, layouts), workspace,
		WORKSPACE_SIZE, stream));
	for (int i = 0; i < COUNT(layouts); i++) OK(cublasLtMatrixLayoutDestroy(layouts[i]));
	OK(cublasLtMatmulDescDestroy(operation));
}

static void transform(bool device, bool with_b) {
	case_name = "cublasLtMatrixTransform";
	struct matrix a = new_matrix(CUDA_R_16F, N, M, 2, false), b = new_matrix(CUDA_R_32F, M, N, 2, false), c = new_matrix(CUDA_R_32F, M, N, 2, true);
	struct scalar alpha = new_scalar(CUDA_R_32F), beta = new_scalar(CUDA_R_32F);
	for (int member = 0; member < 2; member++)
		for (int row = 0; row < M; row++)
			for (int column = 0; column < N; column++)
				*at(c, member, row, column) = alpha.value * *at(a, member, column, row) + with_b * beta.value * *at(b, member, row, column);
	cublasLtMatrixTransformDescOpaque_t operation;
	OK(cublasLtMatrixTransformDescInit_internal(&operation, sizeof operation, CUDA_R_32F));
	SET(MatrixTransformDesc, &operation, CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSA, int32_t, CUBLAS_OP_T);
	SET(MatrixTransformDesc, &operation, CUBLASLT_MATRIX_TRANSFORM_DESC_POINTER_MODE, int32_t, device);
	set_pointer_mode(device);
	OK(cublasLtMatrixTransform(lt, &operation, where(alpha), a.device, layout_of(a, false), with_b ? where(beta) : NULL, with_b ? b.device : NULL,
		with_b ? layout_of(b, false) : NULL, c.device, layout_of(c, false), stream));
}

// The same description must serve with another bias, and other scalars.
static void reuse_a_description(void) {
	case_name = "a description that is used again";
	struct matrix ones = new_matrix(CUDA_R_32F, 1, 1, 1, false);
	cublasLtMatrixLayout_t layout = layout_of(ones, false);
	cublasLtMatmulDescOpaque_t storage, *operation = &storage;
	OK(cublasLtMatmulDescInit_internal(operation, sizeof storage, CUBLAS_COMPUTE_32F, CUDA_R_32F));
	SET_OPERATION(EPILOGUE, uint32_t, CUBLASLT_EPILOGUE_BIAS);
	for (int i = 1; i <= 6; i++) {
		struct buffer *bias = new_buffer(CUDA_R_32F, 1, &(number){100 * i}), *input = new_buffer(CUDA_R_32F, 1, &(number){2});
		struct buffer *result = new_buffer(CUDA_R_32F, 1, NULL);
		result->values[0] = 104 * i;
		SET_OPERATION(BIAS_POINTER, void *, bias->device);
		OK(cublasLtMatmul((cublasLtHandle_t)handle, operation, &(float){i}, input->device, layout, input->device, layout, &(float){0}, result->device,
			layout, result->device, layout, NULL, NULL, 0, stream));
	}
}

void lt_products(void) {
	start();
	OK(cublasLtCreate(&lt));
	CALL(cuMemAlloc_v2, (CUdeviceptr *)&workspace, WORKSPACE_SIZE);
	static const struct lt_case types[] = {
		{"single", SINGLE},
		{"TF32", CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32},
		{"double", CUDA_R_64F, CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F, CUBLASLT_EPILOGUE_BIAS},
		{"half", CUDA_R_16F, CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_16F, CUBLASLT_EPILOGUE_RELU_BIAS},
		{"bfloat16", CUDA_R_16BF, CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F, CUBLASLT_EPILOGUE_BIAS},
		{"half to single", CUDA_R_16F, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F},
		{"complex", CUDA_C_32F, CUDA_C_32F, CUDA_C_32F, CUBLAS_COMPUTE_32F},
		{"double complex", CUDA_C_64F, CUDA_C_64F, CUDA_C_64F, CUBLAS_COMPUTE_64F},
		{"bytes", CUDA_R_8I, CUDA_R_32I, CUDA_R_32I, CUBLAS_COMPUTE_32I},
		{"FP8", CUDA_R_8F_E4M3, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F, .scaled = true},
	};
	for (int i = 0; i < COUNT(types); i++)
		for (int form = 0; form < 5; form++) {
			struct lt_case c = types[i];
			c.mode = form;
			c.batch = form % 3 + 1;
			c.by_rows = form % 2 && !c.epilogue;
			c.listed = form == 1 && !c.epilogue;
			multiply(c);
		}
#define EPILOGUE(name) multiply((struct lt_case){#name, SINGLE, .epilogue = CUBLASLT_EPILOGUE_##name});
	EPILOGUE(DEFAULT) EPILOGUE(BIAS) EPILOGUE(RELU) EPILOGUE(RELU_BIAS) EPILOGUE(RELU_AUX) EPILOGUE(RELU_AUX_BIAS) EPILOGUE(DRELU) EPILOGUE(DRELU_BGRAD)
	EPILOGUE(GELU) EPILOGUE(GELU_BIAS) EPILOGUE(GELU_AUX) EPILOGUE(GELU_AUX_BIAS) EPILOGUE(DGELU) EPILOGUE(DGELU_BGRAD) EPILOGUE(BGRADA) EPILOGUE(BGRADB)
	transform(false, false);
	transform(false, true);
	transform(true, true);
	reuse_a_description();
	finish();
	OK(cublasLtDestroy(lt));
}
