/*
 * What the two LU decompositions share: PROGRAM [SIDE [BLOCK [FILE]]], the matrix, one read of the result, and its check.
 * They work in place, with no pivoting: U replaces the upper triangle and L, whose diagonal is all ones, the rest.
 */
#ifndef LU_H
#define LU_H

#include "common.h"
#include <errno.h>
#include <math.h>

#define TOLERANCE 1e-4

/* No element of a column exceeds its pivot, at any step, so no rows need exchanging. */
static inline float element(size_t y, size_t x)
{
	return 10 * exp(-0.001 * (y > x ? y - x : x - y));
}

static inline void check_product(const float *lu, size_t n)
{
	double *row = allocate(n * sizeof *row);
	for (size_t y = 0; y < n; y++) {
		memset(row, 0, n * sizeof *row);
		for (size_t k = 0; k <= y; k++) {
			const double l = k == y ? 1 : lu[y * n + k];
			for (size_t x = k; x < n; x++)
				row[x] += l * lu[k * n + x];
		}
		for (size_t x = 0; x < n; x++)
			if (!(fabs(row[x] - element(y, x)) <= TOLERANCE))
				FAIL("(L U)[%zu][%zu] is %.8g, but A has %.8g", y, x, row[x], element(y, x));
	}
	free(row);
}

static inline void save(const char *path, const void *data, size_t bytes)
{
	FILE *file = fopen(path, "wb");
	if (!file || fwrite(data, 1, bytes, file) != bytes || fclose(file))
		FAIL("cannot write %s: %s", path, strerror(errno));
}

static inline int run_lu(int argc, char **argv, const char *source, void (*decompose)(cl_mem a, cl_int n, cl_int block))
{
	const cl_uint block = argument(argc, argv, 2, 16, 1, 64);
	const size_t n = argument(argc, argv, 1, 512 / block * block, block, 4096 / block * block), bytes = n * n * sizeof(float);
	float *host = allocate(bytes);
	for (size_t i = 0; i < n * n; i++)
		host[i] = element(i / n, i % n);
	open_device(source);
	size_t most;
	CHECK(clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof most, &most, NULL));
	if (block * block > most)
		FAIL("%s: this device takes blocks of at most %d", argv[0], (int)sqrt(most));

	const double start = now();
	cl_mem a = new_buffer(CL_MEM_READ_WRITE, bytes, host);
	decompose(a, n, block);
	download(a, bytes, host);
	const double seconds = now() - start;

	if (argc > 3)
		save(argv[3], host, bytes);
	check_product(host, n);
	digest(host, bytes);
	CHECK(clReleaseMemObject(a));
	free(host);
	report_and_close(seconds);
	return 0;
}

#endif
