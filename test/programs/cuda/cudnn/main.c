// Scenarios on cuDNN. Each prints only what must be the same with Durans and without.
#include "common.h"

cudnnHandle_t handle;
CUstream stream;

void check_status(cudnnStatus_t status, const char *call) {
	if (!status) return;
	char reason[256];
	cudnnGetLastErrorString(reason, sizeof reason);
	FAIL("%s returned %s (%s)", call, cudnnGetErrorString(status), reason);
}

void start(void) {
	open_device();
	CALL(cuStreamCreate, &stream, 0);
	DNN(cudnnCreate(&handle));
	DNN(cudnnSetStream(handle, stream));
}

// after_a_reset runs only under Durans. The first call after each reset is a question of another kind.
static void after_a_reset(void) {
	CUcontext primary;
	CUdevice device;
	size_t size;
	CALL(cuInit, 0);
	CALL(cuDevicePrimaryCtxRetain, &primary, 1);
	CALL(cuCtxSetCurrent, primary);
	for (int round = 0; round < 2; round++) {
		CALL(cuDevicePrimaryCtxReset_v2, 1);
		DNN(round ? cudnnDropoutGetStatesSize(handle, &size) : cudnnCreate(&handle));
		CALL(cuCtxGetDevice, &device);
		printf("device %d\n", device);
	}
}

RUN_SCENARIO(SCENARIO(numbers), SCENARIO(numbers_with_a_pause), SCENARIO(warm_calls), SCENARIO(engines), SCENARIO(every_attribute), SCENARIO(every_call),
	SCENARIO(mistakes), SCENARIO(refusals), SCENARIO(captured), SCENARIO(one_call), SCENARIO(without_a_device), SCENARIO(after_a_reset))
