// Device memory with the values that it must end with.
#include <math.h>

#include "blas.h"

cublasHandle_t handle;
cudaStream_t stream;
bool on_device;
const char *case_name;

static struct buffer *buffers;
static char *pool;
enum { POOL_SIZE = 4 << 20 };

void require_status(cublasStatus_t got, cublasStatus_t wanted, const char *call) {
	if (got != wanted) FAIL("%s returned %s, and not %s", call, cublasGetStatusName(got), cublasGetStatusName(wanted));
}

void start(void) {
	OK(cublasCreate_v2(&handle));
	CALL(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
	OK(cublasSetStream_v2(handle, stream));
	CALL(cuMemAlloc_v2, (CUdeviceptr *)&pool, POOL_SIZE);
}

static void *allocate(size_t size) {
	static size_t used;
	void *memory = pool + used;
	used += (size + 255) / 256 * 256;
	if (used > POOL_SIZE) FAIL("the pool is too small");
	return memory;
}

void set_pointer_mode(bool device) {
	on_device = device;
	OK(cublasSetPointerMode_v2(handle, device ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST));
}

int pick(int choices) {
	static uint64_t state = 1;
	state = state * 6364136223846793005u + 1442695040888963407u;
	return (state >> 33) % choices;
}

static bool is_complex(cudaDataType type) { return type == CUDA_C_32F || type == CUDA_C_64F; }

// An integer has no exponent.
static const struct format {
	int size, exponent_bits;
} formats[] = {
	[CUDA_R_8I] = {1, 0}, [CUDA_R_32I] = {4, 0}, [CUDA_R_64I] = {8, 0}, [CUDA_R_8F_E4M3] = {1, 4}, [CUDA_R_8F_E5M2] = {1, 5}, [CUDA_R_16F] = {2, 5},
	[CUDA_R_16BF] = {2, 8}, [CUDA_R_32F] = {4, 8}, [CUDA_R_64F] = {8, 11}, [CUDA_C_32F] = {4, 8}, [CUDA_C_64F] = {8, 11},
};

int size_of(cudaDataType type) { return formats[type].size * (is_complex(type) ? 2 : 1); }

// encode_part takes zero, or a normal number that the format holds exactly.
static void encode_part(struct format f, void *bytes, double value) {
	uint64_t bits = (int64_t)value;
	if (f.exponent_bits && value) {
		int fraction_bits = 8 * f.size - 1 - f.exponent_bits, exponent;
		uint64_t fraction = ldexp(2 * frexp(fabs(value), &exponent) - 1, fraction_bits);
		uint64_t biased = exponent - 2 + (1 << (f.exponent_bits - 1));
		bits = (uint64_t)(value < 0) << (8 * f.size - 1) | biased << fraction_bits | fraction;
	}
	memcpy(bytes, &bits, f.size);
}

static double decode_part(struct format f, const void *bytes) {
	uint64_t bits = 0;
	memcpy((char *)&bits + sizeof bits - f.size, bytes, f.size);
	if (!f.exponent_bits) return (int64_t)bits >> (64 - 8 * f.size);
	int biased = bits << 1 >> (64 - f.exponent_bits), bias = (1 << (f.exponent_bits - 1)) - 1;
	double fraction = ldexp(bits << (1 + f.exponent_bits), -64);
	return (bits >> 63 ? -1 : 1) * (biased ? ldexp(1 + fraction, biased - bias) : ldexp(fraction, 1 - bias));
}

static void encode(cudaDataType type, char *bytes, number value) {
	encode_part(formats[type], bytes, creal(value));
	if (is_complex(type)) encode_part(formats[type], bytes + formats[type].size, cimag(value));
}

number decode(cudaDataType type, const void *bytes) {
	struct format f = formats[type];
	return CMPLX(decode_part(f, bytes), is_complex(type) ? decode_part(f, (const char *)bytes + f.size) : 0);
}

void upload(struct buffer *b) {
	int size = size_of(b->type);
	char *bytes = malloc(b->count * size); // it is never freed, since the copy may read it late
	for (int i = 0; i < b->count; i++) encode(b->type, bytes + i * size, b->values[i]);
	OK(cublasSetVectorAsync(b->count, size, bytes, 1, b->device, 1, stream));
}

struct buffer *new_buffer(cudaDataType type, int count, const number *values) {
	struct buffer *b = malloc(sizeof *b);
	*b = (struct buffer){buffers, case_name, type, count, malloc(count * sizeof(number)), 0, allocate(count * size_of(type))};
	buffers = b;
	for (int i = 0; i < count; i++) {
		b->values[i] = values ? values[i] : pick(5) - 2;
		if (!values && is_complex(type)) b->values[i] += (pick(5) - 2) * I;
	}
	upload(b);
	return b;
}

struct matrix new_matrix(cudaDataType type, int rows, int columns, int batch, bool by_rows) {
	// Products of bytes need multiples of four.
	struct matrix m = {.rows = rows, .columns = columns, .batch = batch, .by_rows = by_rows};
	m.ld = ((by_rows ? columns : rows) / 4 + 1 + pick(3)) * 4;
	m.stride = m.ld * (by_rows ? rows : columns) + 16 * pick(3);
	m.buffer = new_buffer(type, batch * m.stride, NULL);
	m.device = m.buffer->device;
	void **pointers = malloc(batch * sizeof *pointers);
	for (int i = 0; i < batch; i++) pointers[i] = (char *)m.device + i * m.stride * size_of(type);
	m.list = allocate(batch * sizeof *pointers);
	OK(cublasSetVectorAsync(batch, sizeof *pointers, pointers, 1, m.list, 1, stream));
	return m;
}

struct matrix new_operand(cudaDataType type, cublasOperation_t operation, int rows, int columns, int batch, bool by_rows) {
	return operation == CUBLAS_OP_N ? new_matrix(type, rows, columns, batch, by_rows) : new_matrix(type, columns, rows, batch, by_rows);
}

number *at(struct matrix m, int batch, int row, int column) {
	return &m.buffer->values[batch * m.stride + (m.by_rows ? row * m.ld + column : column * m.ld + row)];
}

number operand(struct matrix m, cublasOperation_t operation, int batch, int row, int column) {
	if (operation == CUBLAS_OP_N) return *at(m, batch, row, column);
	return operation == CUBLAS_OP_T ? *at(m, batch, column, row) : conj(*at(m, batch, column, row));
}

struct scalar new_scalar(cudaDataType type) {
	static const int choices[] = {-3, -2, -1, 2, 3};
	struct scalar s = {choices[pick(COUNT(choices))], malloc(size_of(type)), NULL};
	if (is_complex(type)) s.value += choices[pick(COUNT(choices))] * I;
	encode(type, s.host, s.value);
	s.device = new_buffer(type, 1, &s.value)->device;
	return s;
}

void *where(struct scalar s) { return on_device ? s.device : s.host; }

void finish(void) {
	pause_for_tester(1);
	char *all = malloc(POOL_SIZE);
	OK(cublasGetVectorAsync(POOL_SIZE, 1, pool, 1, all, 1, stream));
	CALL(cuStreamSynchronize, stream);
	uint64_t hash = 0;
	int count = 0;
	for (const struct buffer *b = buffers; b; b = b->next, count++) {
		const char *bytes = all + ((char *)b->device - pool);
		for (int i = 0; i < b->count; i++) {
			number got = decode(b->type, bytes + i * size_of(b->type)), wanted = b->values[i];
			if (!(cabs(got - wanted) <= b->tolerance))
				FAIL("%s: element %d is %g%+gi, and not %g%+gi", b->name, i, creal(got), cimag(got), creal(wanted), cimag(wanted));
		}
		hash = digest(hash, bytes, b->count * size_of(b->type));
	}
	printf("%d buffers are right, with the digest %" PRIx64 "\n", count, hash);
	OK(cublasDestroy_v2(handle));
}

RUN_SCENARIO(SCENARIO(products), SCENARIO(lt_products), SCENARIO(vectors), SCENARIO(solvers), SCENARIO(algorithms), SCENARIO(repeats),
	SCENARIO(mistakes), SCENARIO(captured), SCENARIO(captured_products), SCENARIO(tf32), SCENARIO(warm))
