// Each thread's last error, the names and texts of errors, and refusals.
#define _GNU_SOURCE
#include <stdio.h>

#include "callers.h"
#include "runtime.h"

static _Thread_local cudaError_t last_error;
static _Thread_local bool reported; // cudaGetLastError has returned last_error, which is kept only for as long as it lasts

// describe finds an error's name and text, and reports whether the runtime has that error.
static bool describe(outcome error, const char **name, const char **text) {
	switch (error) {
#define DESCRIBE(code, words) \
	case code: \
		*name = #code; \
		*text = words; \
		return true;
		RUNTIME_ERRORS(DESCRIBE)
	}
	*name = *text = "unrecognized error code";
	return false;
}

const char *cudaGetErrorName(cudaError_t error) {
	const char *name, *text;
	describe(error, &name, &text);
	return name;
}

const char *cudaGetErrorString(cudaError_t error) {
	const char *name, *text;
	describe(error, &name, &text);
	return text;
}

cudaError_t record_failure(outcome failure) {
	if (failure == cudaErrorNotReady) return cudaErrorNotReady; // an answer, which is never the last error
	const char *name, *text;
	last_error = describe(failure, &name, &text) ? failure : cudaErrorUnknown;
	reported = false;
	return last_error;
}

static bool may_end_context(cudaError_t error) {
	switch (error) {
	case cudaErrorECCUncorrectable:
	case cudaErrorContained:
	case cudaErrorIllegalAddress:
	case cudaErrorLaunchTimeout:
	case cudaErrorAssert:
	case cudaErrorHardwareStackError ... cudaErrorLaunchFailure:
	case cudaErrorTensorMemoryLeak:
	case cudaErrorMpsClientTerminated:
	case cudaErrorExternalDevice:
	case cudaErrorUnknown:
		return true;
	default:
		return false;
	}
}

// lasts reports whether an error still holds: the driver did not start, or the error has ended the current context.
static bool lasts(cudaError_t error) {
	if (!atomic_load(&driver_started)) return (outcome)error == atomic_load(&start_failure);
	return may_end_context(error) && (outcome)driver.cuStreamQuery(NULL) == (outcome)error;
}

cudaError_t cudaPeekAtLastError(void) {
	if (last_error && reported && !lasts(last_error)) last_error = cudaSuccess;
	return last_error;
}

cudaError_t cudaGetLastError(void) {
	cudaError_t error = cudaPeekAtLastError();
	reported = true;
	return error;
}

CUresult refuse(const char *call, struct feature *feature) {
	bool is_private = !strcmp(call, "cudaGetExportTable") || !strcmp(call, "__cudaGetProcAddress");
	struct nvidia_library *library = is_private ? calling_library() : NULL;
	if (library) {
		if (is_first_refusal(library)) fprintf(stderr, "durans: " LIBRARY_REFUSAL "\n", library->name, library->remedy);
	} else if (!atomic_exchange(&feature->told, true)) {
		fprintf(stderr, "durans: %s is refused: Durans does not support %s; %s\n", call, feature->name, feature->remedy);
	}
	return (CUresult)record(cudaErrorNotSupported);
}
