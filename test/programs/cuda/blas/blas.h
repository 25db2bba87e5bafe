// A program that checks cuBLAS and cuBLASLt against sums of its own. A scenario first queues all its calls, and only then reads the results,
// so that a worker which is lost in between leaves work to replay. Inputs are small integers, which every type holds exactly.
#pragma once

#include <complex.h>
#include <stdbool.h>

#include "../scenario.h"
#include "cublaslt_gen.h"

#define OK(call) require_status(call, CUBLAS_STATUS_SUCCESS, #call)
#define FAILS(call, status) require_status(call, CUBLAS_STATUS_##status, #call)
#define COUNT(list) (int)(sizeof list / sizeof *list)

typedef double complex number;

// buffers.c

// A buffer is device memory, with the values that it must have in the end.
struct buffer {
	struct buffer *next;
	const char *name;
	cudaDataType type;
	int count;
	number *values;
	double tolerance;
	void *device;
};

// A matrix is a batch of matrices in a buffer, with gaps between their columns and between one and the next.
struct matrix {
	struct buffer *buffer;
	int rows, columns, ld, stride, batch;
	bool by_rows;
	void *device;
	void *list; // a pointer to each member, in device memory
};

// A scalar is in host memory and in device memory.
struct scalar {
	number value;
	void *host, *device;
};

extern cublasHandle_t handle;
extern cudaStream_t stream;
// on_device is the pointer mode, and case_name what a failure of a new buffer will be called.
extern bool on_device;
extern const char *case_name;

void require_status(cublasStatus_t got, cublasStatus_t wanted, const char *call);
void start(void);
void set_pointer_mode(bool device);
// finish pauses for the tester, compares every buffer, and prints a digest of them.
void finish(void);

int pick(int choices);
int size_of(cudaDataType type);
number decode(cudaDataType type, const void *bytes);
// new_buffer has random values if it is given none.
struct buffer *new_buffer(cudaDataType type, int count, const number *values);
void upload(struct buffer *b);
struct matrix new_matrix(cudaDataType type, int rows, int columns, int batch, bool by_rows);
number *at(struct matrix m, int batch, int row, int column);
// operand returns an element of a matrix after an operation.
number operand(struct matrix m, cublasOperation_t operation, int batch, int row, int column);
struct matrix new_operand(cudaDataType type, cublasOperation_t operation, int rows, int columns, int batch, bool by_rows);
struct scalar new_scalar(cudaDataType type);
// where returns the pointer that the pointer mode calls for.
void *where(struct scalar s);

// The scenarios.
void products(void);
void captured_products(void);
void lt_products(void);
void vectors(void);
void solvers(void);
void algorithms(void);
void repeats(void);
void mistakes(void);
void captured(void);
void tf32(void);
void warm(void);
