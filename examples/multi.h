/* What the multi-device examples share: a mode, one context with a queue for each device, and the division of work. */
#ifndef MULTI_H
#define MULTI_H

#include "common.h"

#define TEXT(...) #__VA_ARGS__
#define EXPANDED(...) TEXT(__VA_ARGS__)

enum { MOST_DEVICES = 64, GROUP = 64 };

static cl_uint device_count;
static cl_device_id devices[MOST_DEVICES];
static cl_command_queue queues[MOST_DEVICES];

/* Returns which of the names, which end with NULL, argument i is. The first is the default. */
static inline int mode_argument(int argc, char **argv, int i, const char *const names[])
{
	for (int m = 0; names[m]; m++)
		if (i >= argc || !strcmp(argv[i], names[m]))
			return m;
	fprintf(stderr, "%s: argument %d must be one of", argv[0], i);
	for (int m = 0; names[m]; m++)
		fprintf(stderr, " %s", names[m]);
	FAIL(".");
}

/* Takes the devices of the chosen device's platform, or the first OPENCL_DEVICE_COUNT.
 * Of more than most, it leaves out those before the last, so that two devices are as far apart as any. */
static inline void open_devices(cl_uint most)
{
	cl_int status;
	cl_platform_id platform;
	CHECK(clGetDeviceInfo(choose_device(), CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL));
	CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, devices, &device_count));
	if (device_count > MOST_DEVICES)
		device_count = MOST_DEVICES;
	const char *wanted = getenv("OPENCL_DEVICE_COUNT");
	if (wanted && *wanted) {
		char *end;
		const long n = strtol(wanted, &end, 10);
		if (*end || n < 1 || n > device_count)
			FAIL("OPENCL_DEVICE_COUNT must be from 1 to %u, which is how many devices the platform has", device_count);
		device_count = n;
	}
	if (device_count > most)
		devices[most - 1] = devices[device_count - 1], device_count = most;
	context = clCreateContext(NULL, device_count, devices, NULL, NULL, &status);
	check(status, "clCreateContext");
	for (cl_uint d = 0; d < device_count; d++) {
		queues[d] = clCreateCommandQueue(context, devices[d], 0, &status);
		check(status, "clCreateCommandQueue");
	}
	device = devices[0], queue = queues[0];
}

/* Builds the sources, which end with NULL, as one program for all the devices. */
static inline void build_sources(const char *sources[])
{
	cl_int status;
	cl_uint count = 0;
	while (sources[count])
		count++;
	program = clCreateProgramWithSource(context, count, sources, NULL, &status);
	check(status, "clCreateProgramWithSource");
	if ((status = clBuildProgram(program, device_count, devices, NULL, NULL, NULL)) == CL_SUCCESS)
		return;
	static char log[1 << 16];
	clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log - 1, log, NULL);
	FAIL("OpenCL error %d from clBuildProgram\n%s", status, log);
}

/* Device d has the items from first_of(d) up to first_of(d + 1). */
static inline size_t first_of(cl_uint d, size_t items)
{
	return items * d / device_count;
}

static inline size_t share_of(cl_uint d, size_t items)
{
	return first_of(d + 1, items) - first_of(d, items);
}

/* Work-groups are all of one size, since PoCL compiles a kernel again for each. */
static inline void launch_items(cl_uint d, cl_kernel kernel, size_t items)
{
	const size_t global = (items + GROUP - 1) / GROUP * GROUP;
	CHECK(clEnqueueNDRangeKernel(queues[d], kernel, 1, NULL, &global, &(size_t){GROUP}, 0, NULL, NULL));
	launches++;
}

/* Makes a buffer whose first use is on device d. It holds data or, if that is NULL, zeros. */
static inline cl_mem buffer_on(cl_uint d, cl_mem_flags flags, size_t bytes, const void *data)
{
	cl_mem buffer = new_buffer(flags, bytes, NULL);
	if (data)
		CHECK(clEnqueueWriteBuffer(queues[d], buffer, CL_TRUE, 0, bytes, data, 0, NULL, NULL));
	else
		CHECK(clEnqueueFillBuffer(queues[d], buffer, &(cl_uchar){0}, 1, 0, bytes, 0, NULL, NULL));
	return buffer;
}

static inline void download_from(cl_uint d, cl_mem buffer, size_t offset, size_t bytes, void *data)
{
	CHECK(clEnqueueReadBuffer(queues[d], buffer, CL_TRUE, offset, bytes, data, 0, NULL, NULL));
}

/* Makes the later commands of each device wait for the earlier ones of those within reach of it. The host does not wait. */
static inline void join_queues(cl_uint reach)
{
	cl_event done[MOST_DEVICES];
	for (cl_uint d = 0; d < device_count; d++) {
		CHECK(clEnqueueMarkerWithWaitList(queues[d], 0, NULL, &done[d]));
		CHECK(clFlush(queues[d]));
	}
	for (cl_uint d = 0; d < device_count; d++) {
		const cl_uint first = d > reach ? d - reach : 0, end = d + reach < device_count ? d + reach + 1 : device_count;
		CHECK(clEnqueueBarrierWithWaitList(queues[d], end - first, done + first, NULL));
	}
	for (cl_uint d = 0; d < device_count; d++)
		CHECK(clReleaseEvent(done[d]));
}

/* Returns the time at which every device had finished. */
static inline double finish_all(void)
{
	for (cl_uint d = 0; d < device_count; d++)
		CHECK(clFlush(queues[d]));
	for (cl_uint d = 0; d < device_count; d++)
		CHECK(clFinish(queues[d]));
	return now();
}

/* Takes step 0, in which a driver may still be compiling, and returns the seconds of the steps from 1 on. */
static inline double time_steps(void (*take_step)(cl_uint), cl_uint steps)
{
	take_step(0);
	const double start = finish_all();
	for (cl_uint step = 1; step <= steps; step++)
		take_step(step);
	return finish_all() - start;
}

/* Releases one buffer of each device. */
static inline void release_each(const cl_mem buffers[])
{
	for (cl_uint d = 0; d < device_count; d++)
		CHECK(clReleaseMemObject(buffers[d]));
}

static inline void report_and_close_all(double seconds)
{
	printf("devices %u\n", device_count);
	for (cl_uint d = 1; d < device_count; d++)
		CHECK(clReleaseCommandQueue(queues[d]));
	report_and_close(seconds);
}

#endif
