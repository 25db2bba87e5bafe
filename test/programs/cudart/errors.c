// The last error, sticky errors, and refusals.
#include <semaphore.h>

#include "cudart.h"

// Our header declares only the calls that are supported.
cudaError_t cudaMallocManaged(void **address, size_t bytes, unsigned flags);
cudaError_t cudaMemRangeGetAttribute(void *value, size_t room, int attribute, const void *address, size_t bytes);
cudaError_t cudaDeviceGraphMemTrim(int device);

static void *fail_differently(void *unused) {
	OK(cudaPeekAtLastError());
	GIVES(cudaMalloc(NULL, 1), cudaErrorInvalidValue);
	return unused;
}

static void wait_for(void *semaphore) {
	while (sem_wait(semaphore)) continue;
}

void check_last_error(void) {
	GIVES(cudaSetDevice(9), cudaErrorInvalidDevice);
	in_thread(fail_differently, NULL);
	OK(cudaFree(NULL));
	GIVES(cudaPeekAtLastError(), cudaErrorInvalidDevice);
	GIVES(cudaGetLastError(), cudaErrorInvalidDevice);
	OK(cudaGetLastError());

	void *address = &address;
	FAILS(cudaMalloc(&address, (size_t)1 << 50), cudaErrorMemoryAllocation);
	CHECK(!address);

	static sem_t go;
	sem_init(&go, 0, 0);
	OK(cudaLaunchHostFunc(NULL, wait_for, &go));
	GIVES(cudaStreamQuery(NULL), cudaErrorNotReady);
	OK(cudaPeekAtLastError());
	sem_post(&go);
	OK(cudaStreamSynchronize(NULL));

	CHECK(!strcmp(cudaGetErrorName(2), "cudaErrorMemoryAllocation") && !strcmp(cudaGetErrorString(2), "out of memory"));
	CHECK(!strcmp(cudaGetErrorName(10), "unrecognized error code") && !strcmp(cudaGetErrorString(-1), "unrecognized error code"));
}

void check_sticky_error(void) {
	OK(launch_add(&add_kernel, (int *)64, 1, 1, NULL));
	GIVES(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
	GIVES(cudaGetLastError(), cudaErrorIllegalAddress);
	GIVES(cudaGetLastError(), cudaErrorIllegalAddress);
	void *address;
	GIVES(cudaMalloc(&address, 4), cudaErrorIllegalAddress);
	GIVES(launch_add(&add_kernel, NULL, 1, 1, NULL), cudaErrorIllegalAddress);
	GIVES(cudaGetLastError(), cudaErrorIllegalAddress);
	OK(cudaDeviceReset());
	OK(cudaGetLastError());
	CHECK(read_int(zeroed(1)) == 0);
}

// The test counts the messages.
void check_refusals(void) {
	void *address;
	FAILS(cudaMallocManaged(&address, 4, cudaMemAttachGlobal), cudaErrorNotSupported);
	FAILS(cudaMallocManaged(&address, 4, cudaMemAttachGlobal), cudaErrorNotSupported);
	FAILS(cudaMemRangeGetAttribute(&address, 4, 1, NULL, 4), cudaErrorNotSupported);
	FAILS(cudaDeviceGraphMemTrim(0), cudaErrorNotSupported);
	cudaArray_t array;
	FAILS(cudaMallocArray(&array, &(cudaChannelFormatDesc){8, 8, 8, 0, cudaChannelFormatKindNV12}, 4, 4, 0), cudaErrorNotSupported);

	static char stub;
	int *managed = NULL;
	void **handle = register_add(&stub);
	__cudaRegisterManagedVar(handle, (void **)&managed, "counter", "counter", 0, sizeof *managed, 0, 0);
	CHECK(!__cudaInitModule(handle));
	*managed = 1;
	int *value = zeroed(1);
	FAILS(launch_add(&stub, value, 1, 1, NULL), cudaErrorNotSupported);
	OK(launch_add(&add_kernel, value, 1, 2, NULL));
	CHECK(read_int(value) == 2);
}

// This scenario runs with a libcuda.so.1 that cannot be loaded.
void check_no_driver(void) {
	int count = 7, version = 7;
	OK(cudaDriverGetVersion(&version));
	FAILS(cudaGetDeviceCount(&count), cudaErrorInsufficientDriver);
	CHECK(count == 0 && version == 0);
	GIVES(cudaGetLastError(), cudaErrorInsufficientDriver);
	GIVES(launch_add(&add_kernel, NULL, 1, 1, NULL), cudaErrorInsufficientDriver);
}
