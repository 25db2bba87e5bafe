// Launches in all their forms, and the configurations that the compilers pass from a launch's angle brackets to the kernel's stub.
#include <limits.h>

#include "runtime.h"

// A launch's arguments may launch kernels themselves, so configurations form a stack. An argument that throws an exception leaves its
// configuration behind for good, so a full stack drops its oldest entry.
enum { STACK_DEPTH = 32 };

static _Thread_local struct {
	unsigned top, depth;
	struct configuration {
		dim3 grid, block;
		size_t shared_bytes;
		cudaStream_t stream;
	} entries[STACK_DEPTH];
} stack;

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t sharedBytes, cudaStream_t stream) {
	stack.top++;
	stack.entries[stack.top % STACK_DEPTH] = (struct configuration){grid, block, sharedBytes, stream};
	if (stack.depth < STACK_DEPTH) stack.depth++;
	return 0;
}

// A stub from clang ignores the result and launches anyway, so a missing configuration is given as an empty grid, which fails too.
cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *sharedBytes, void *stream) {
	bool missing = stack.depth == 0;
	struct configuration popped = missing ? (struct configuration){0} : stack.entries[stack.top % STACK_DEPTH];
	*grid = popped.grid;
	*block = popped.block;
	*sharedBytes = popped.shared_bytes;
	*(cudaStream_t *)stream = popped.stream;
	if (missing) return record(cudaErrorMissingConfiguration);
	stack.top--;
	stack.depth--;
	return cudaSuccess;
}

static bool exceeds(uint64_t value, int attribute, int device) {
	int limit;
	return value == 0 || (!driver.cuDeviceGetAttribute(&limit, attribute, device) && value > (uint64_t)limit);
}

static bool is_bad_shape(dim3 grid, dim3 block) {
	int device;
	if (driver.cuCtxGetDevice(&device)) return false;
	unsigned blocks[] = {grid.x, grid.y, grid.z}, threads[] = {block.x, block.y, block.z};
	for (int i = 0; i < 3; i++) {
		if (exceeds(blocks[i], CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + i, device)) return true;
		if (exceeds(threads[i], CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + i, device)) return true;
	}
	return exceeds((uint64_t)block.x * block.y * block.z, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, device);
}

// launch_error turns the driver's answer to a launch into the runtime's. CUDA 13 no longer has a code of its own for a bad shape.
static outcome launch_error(outcome failure, const void *kernel, dim3 grid, dim3 block) {
	if (failure != CUDA_ERROR_INVALID_VALUE && failure != CUDA_ERROR_INVALID_HANDLE) return failure;
	CUfunction function;
	TRY(find_function(kernel, &function));
	if (CUDART_MAJOR == 12 && failure == CUDA_ERROR_INVALID_VALUE && is_bad_shape(grid, block)) return cudaErrorInvalidConfiguration;
	return failure;
}

// prepare returns what the driver's launches take as a function: they accept a kernel in its place, and use the current context's.
static outcome prepare(const void *kernel, size_t shared_bytes, CUfunction *function) {
	CUkernel handle;
	TRY(find_kernel(kernel, &handle));
	*function = (CUfunction)handle;
	return shared_bytes > UINT_MAX ? cudaErrorInvalidValue : cudaSuccess;
}

outcome serve_cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **params, size_t sharedBytes, cudaStream_t stream) {
	CUfunction function;
	TRY(prepare(kernel, sharedBytes, &function));
	outcome failure = driver.cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, sharedBytes, stream, params, NULL);
	return launch_error(failure, kernel, grid, block);
}

outcome serve_cudaLaunchCooperativeKernel(const void *kernel, dim3 grid, dim3 block, void **params, size_t sharedBytes, cudaStream_t stream) {
	CUfunction function;
	TRY(prepare(kernel, sharedBytes, &function));
	outcome failure = driver.cuLaunchCooperativeKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, sharedBytes, stream, params);
	return launch_error(failure, kernel, grid, block);
}

_Static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute), "the driver reads the runtime's attributes as its own");

// convert gives the driver's form of a configuration and of its kernel.
static outcome convert(const cudaLaunchConfig_t *config, const void *kernel, CUlaunchConfig *converted, CUfunction *function) {
	if (!config) return cudaErrorInvalidValue;
	dim3 grid = config->gridDim, block = config->blockDim;
	*converted = (CUlaunchConfig){
		grid.x, grid.y, grid.z, block.x, block.y, block.z, config->dynamicSmemBytes, config->stream, (CUlaunchAttribute *)config->attrs, config->numAttrs,
	};
	return prepare(kernel, config->dynamicSmemBytes, function);
}

outcome serve_cudaLaunchKernelExC(bool per_thread, const cudaLaunchConfig_t *config, const void *kernel, void **params) {
	CUlaunchConfig converted;
	CUfunction function;
	TRY(convert(config, kernel, &converted, &function));
	outcome failure = (per_thread ? driver.cuLaunchKernelEx_ptsz : driver.cuLaunchKernelEx)(&converted, function, params, NULL);
	return launch_error(failure, kernel, config->gridDim, config->blockDim);
}

outcome serve_cudaOccupancyMaxActiveClusters(int *clusters, const void *kernel, const cudaLaunchConfig_t *config) {
	CUlaunchConfig converted;
	CUfunction function;
	TRY(convert(config, kernel, &converted, &function));
	return driver.cuOccupancyMaxActiveClusters(clusters, function, &converted);
}

outcome serve_cudaOccupancyMaxPotentialClusterSize(int *blocks, const void *kernel, const cudaLaunchConfig_t *config) {
	CUlaunchConfig converted;
	CUfunction function;
	TRY(convert(config, kernel, &converted, &function));
	return driver.cuOccupancyMaxPotentialClusterSize(blocks, function, &converted);
}

// A stub from nvcc 13 asks for its handle once, ignores any failure, and passes the handle only to __cudaLaunchKernel.
// With the stub itself as the handle, each launch reports its own failure.
cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *stub) {
	if (!kernel) return record(cudaErrorInvalidValue);
	*kernel = (cudaKernel_t)stub;
	return cudaSuccess;
}

outcome serve___cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **params, size_t sharedBytes, cudaStream_t stream) {
	return serve_cudaLaunchKernel(kernel, grid, block, params, sharedBytes, stream);
}
