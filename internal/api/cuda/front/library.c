// The way in for Durans's libcublas, libcublasLt and libcudnn.
#include "front.h"

static CUresult use_first_device(void) {
	CUcontext primary;
	TRY(cuDevicePrimaryCtxRetain(&primary, 0));
	return local_cuCtxSetCurrent(primary);
}

EXPORT int duransCallLibrary(struct library_request *request) {
	TRY(local_cuInit(0));
	if (request->kind != LIBRARY_VERSION && !this_thread.current) TRY(use_first_device());
	return forward(CALL_LIBRARY, false, (uint64_t[]){(uintptr_t)request});
}
