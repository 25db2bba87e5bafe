// The way in for Durans's libcublas, libcublasLt and libcudnn.
#include "front.h"

static CUresult use_first_device(void) {
	CUcontext primary;
	TRY(cuDevicePrimaryCtxRetain(&primary, 0));
	return local_cuCtxSetCurrent(primary);
}

// The program may have loaded the library after the core started.
static void survey_at_first_use(uint32_t library) {
	static atomic_bool surveyed[LIBRARY_CUDNN_9 + 1];
	if (library > LIBRARY_CUDNN_9 || surveyed[library]) return;
	survey_program_files();
	surveyed[library] = true;
}

EXPORT int duransCallLibrary(struct library_request *request) {
	TRY(local_cuInit(0));
	survey_at_first_use(request->library);
	if (request->kind != LIBRARY_VERSION && !this_thread.current) TRY(use_first_device());
	return forward(CALL_LIBRARY, false, (uint64_t[]){(uintptr_t)request});
}
