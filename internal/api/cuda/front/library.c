// The way in for Durans's libcublas, libcublasLt and libcudnn.
#include "front.h"

// need_context does what the runtime inside NVIDIA's libraries does for a thread that has no context, or whose primary context has been reset.
static CUresult need_context(void) {
	const struct record *current = this_thread.current;
	bool was_reset = record_kind(current) == RECORD_ENDED_CONTEXT && current < front.records + inventory->count;
	if (current && !was_reset) return CUDA_SUCCESS;
	CUcontext primary;
	TRY(cuDevicePrimaryCtxRetain(&primary, was_reset ? current - front.records : 0));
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
	if (request->kind != LIBRARY_VERSION) TRY(need_context());
	if (request->kind == LIBRARY_CONTEXT) return CUDA_SUCCESS;
	return forward(CALL_LIBRARY, false, (uint64_t[]){(uintptr_t)request});
}
