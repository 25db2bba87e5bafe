// The calls that need no device: the names of errors, the addresses of calls, and refusals.
#include "front.h"

#include "../include/callers.h"
#include "../include/errors_gen.h"

static CUresult describe(CUresult error, bool by_name, const char **text) {
	if (!text) return CUDA_ERROR_INVALID_VALUE;
	switch (error) {
#define DESCRIBE(name, words) \
	case name: ANSWER(text, by_name ? #name : words);
		DRIVER_ERRORS(DESCRIBE)
	}
	*text = NULL;
	return CUDA_ERROR_INVALID_VALUE;
}

CUresult local_cuGetErrorName(CUresult error, const char **name) { return describe(error, true, name); }

CUresult local_cuGetErrorString(CUresult error, const char **text) { return describe(error, false, text); }

CUresult refuse(const char *call, struct feature *feature) {
	struct nvidia_library *library = strcmp(call, "cuGetExportTable") ? NULL : calling_library();
	if (library) {
		if (is_first_refusal(library)) complain(LIBRARY_REFUSAL, library->name, library->remedy);
		return CUDA_ERROR_NOT_SUPPORTED;
	}
	if (atomic_exchange(&feature->told, true)) return CUDA_ERROR_NOT_SUPPORTED;
	if (!strcmp(call, "cuGetExportTable") && refuse_unserved_library()) return CUDA_ERROR_NOT_SUPPORTED;
	complain("%s is refused: Durans does not support %s; %s", call, feature->name, feature->remedy);
	return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult local_cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags, CUdriverProcAddressQueryResult *outcome) {
	// A later major version may give the same name other parameters.
	static struct feature later = {.name = "calls of CUDA 14 and later", .remedy = "build the program with CUDA 12 or 13"};
	if (!name || !function || flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) return CUDA_ERROR_INVALID_VALUE;
	*function = NULL;
	if (version / 1000 > TABLE_VERSION / 1000) {
		refuse("cuGetProcAddress", &later);
		return CUDA_ERROR_INVALID_VALUE;
	}
	CUdriverProcAddressQueryResult found;
	*function = find_entry_point(name, version, flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, &found);
	if (outcome) *outcome = found;
	return CUDA_SUCCESS;
}

CUresult local_cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags) {
	TRY(local_cuGetProcAddress_v2(name, function, version, flags, NULL));
	return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

// With no profiler attached, the driver's calls do nothing either.
CUresult local_cuProfilerStart(void) { return find_context(NULL, &(struct record *){0}); }

CUresult local_cuProfilerStop(void) { return find_context(NULL, &(struct record *){0}); }

CUresult local_cuModuleGetLoadingMode(CUmoduleLoadingMode *mode) {
	if (!inventory) return CUDA_ERROR_NOT_INITIALIZED;
	ANSWER(mode, CU_MODULE_LAZY_LOADING);
}
