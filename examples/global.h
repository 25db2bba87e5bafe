/* What the examples' `global` modes share: a global space with a part for each device. It needs `durans run`. */
#ifndef GLOBAL_H
#define GLOBAL_H

#include "multi.h"

#include <durans/cl_space.h>

static clEnqueueFenceDURANS_fn enqueue_fence;

static inline void *extension_function(const char *name)
{
	cl_platform_id platform;
	CHECK(clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL));
	void *function = clGetExtensionFunctionAddressForPlatform(platform, name);
	if (!function)
		FAIL("the platform lacks cl_durans_global_space; run this mode under `durans run`");
	return function;
}

/* Call this before building kernels that include <durans/space.h>, for its message. */
static inline cl_mem new_space(const cl_mem parts[], size_t word_size, size_t capacity)
{
	cl_int status;
	const clCreateSpaceDURANS_fn create = extension_function("clCreateSpaceDURANS");
	enqueue_fence = extension_function("clEnqueueFenceDURANS");
	cl_mem space = create(device_count, queues, parts, word_size, capacity, &status);
	check(status, "clCreateSpaceDURANS");
	return space;
}

static inline void fence(cl_mem space)
{
	CHECK(enqueue_fence(space, 0, NULL, NULL));
}

#endif
