/* What the examples share: arguments, one device with one queue, a hash, and the lines that they print. */
#ifndef COMMON_H
#define COMMON_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define FAIL(...) (fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), exit(1))
#define CHECK(call) check(call, #call)
#define SET(kernel, index, value) CHECK(clSetKernelArg(kernel, index, sizeof(value), &(value)))

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static unsigned long launches;
static uint64_t hash;

static inline void check(cl_int status, const char *what)
{
	if (status != CL_SUCCESS)
		FAIL("OpenCL error %d from %s", status, what);
}

/* Returns argument i, which must be a positive multiple of unit and at most limit. */
static inline cl_uint argument(int argc, char **argv, int i, cl_uint fallback, cl_uint unit, cl_uint limit)
{
	if (i >= argc)
		return fallback;
	char *end;
	const long long n = strtoll(argv[i], &end, 10);
	if (*end || n < 1 || n > limit || n % unit)
		FAIL("%s: argument %d must be from %u to %u, in steps of %u", argv[0], i, unit, limit, unit);
	return n;
}

static inline void *allocate(size_t bytes)
{
	void *memory = calloc(1, bytes);
	if (!memory)
		FAIL("cannot allocate %zu bytes", bytes);
	return memory;
}

static inline double now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec * 1e-9;
}

/* Unlike rand(), this gives the same numbers with every C library. */
static inline uint32_t next_random(void)
{
	static uint64_t state = 1;
	state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return state >> 32;
}

/* Adds 32-bit words to the hash. */
static inline void digest(const void *data, size_t bytes)
{
	for (size_t i = 0; i < bytes; i += sizeof(uint32_t)) {
		uint32_t word;
		memcpy(&word, (const char *)data + i, sizeof word);
		hash = (hash + word + 1) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 32;
	}
}

static inline cl_device_id choose_device(void)
{
	enum { MOST = 64 };
	const char *wanted = getenv("OPENCL_DEVICE");
	cl_platform_id platforms[MOST];
	cl_device_id devices[MOST];
	cl_uint platform_count, device_count;
	CHECK(clGetPlatformIDs(MOST, platforms, &platform_count));
	for (cl_uint p = 0; p < platform_count && p < MOST; p++) {
		if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MOST, devices, &device_count) != CL_SUCCESS)
			continue;
		for (cl_uint d = 0; d < device_count && d < MOST; d++) {
			char id[32];
			snprintf(id, sizeof id, "%u.%u", p, d);
			if (!wanted || !*wanted || !strcmp(wanted, id))
				return devices[d];
		}
	}
	FAIL("there is no OpenCL device %s", wanted ? wanted : "at all");
}

/* The source is NULL if a library brings the kernels. */
static inline void open_device(const char *source)
{
	cl_int status;
	device = choose_device();
	context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
	check(status, "clCreateContext");
	queue = clCreateCommandQueue(context, device, 0, &status);
	check(status, "clCreateCommandQueue");
	if (!source)
		return;
	program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
	check(status, "clCreateProgramWithSource");
	CHECK(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
}

static inline cl_kernel new_kernel(const char *name)
{
	cl_int status;
	cl_kernel kernel = clCreateKernel(program, name, &status);
	check(status, "clCreateKernel");
	return kernel;
}

/* The buffer starts as a copy of data, unless that is NULL. */
static inline cl_mem new_buffer(cl_mem_flags flags, size_t bytes, void *data)
{
	cl_int status;
	cl_mem buffer = clCreateBuffer(context, flags | (data ? CL_MEM_COPY_HOST_PTR : 0), bytes, data, &status);
	check(status, "clCreateBuffer");
	return buffer;
}

static inline void launch(cl_kernel kernel, size_t width, size_t height)
{
	CHECK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){width, height}, NULL, 0, NULL, NULL));
	launches++;
}

static inline void launch_groups(cl_kernel kernel, size_t across, size_t down, size_t width, size_t height)
{
	const size_t global[] = {across * width, down * height}, local[] = {width, height};
	CHECK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 0, NULL, NULL));
	launches++;
}

static inline void download(cl_mem buffer, size_t bytes, void *data)
{
	CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, data, 0, NULL, NULL));
}

static inline void report_and_close(double seconds)
{
	char name[1024];
	CHECK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
	printf("device %s\nlaunches %lu\nseconds %.9f\nhash %016" PRIx64 "\n", name, launches, seconds, hash);
	if (program)
		CHECK(clReleaseProgram(program));
	CHECK(clReleaseCommandQueue(queue));
	CHECK(clReleaseContext(context));
}

#endif
