// Handles, versions and errors.
#include <stdarg.h>
#include <stdio.h>

#include "cudnn.h"

const struct thin_library this_library = {
	.number = LIBRARY_CUDNN_9,
	.not_initialized = CUDNN_STATUS_NOT_INITIALIZED,
	.no_memory = CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED,
	.invalid_value = CUDNN_STATUS_BAD_PARAM,
	.not_supported = CUDNN_STATUS_NOT_SUPPORTED,
	.execution_failed = CUDNN_STATUS_EXECUTION_FAILED,
};

static __thread char last_error[256];

cudnnStatus_t fail(cudnnStatus_t status, const char *format, ...) {
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(last_error, sizeof last_error, format, arguments);
	va_end(arguments);
	return status;
}

cudnnStatus_t out_of_memory(void) { return fail(this_library.no_memory, "the program is out of host memory"); }

#define ORDER_VARIABLE "DURANS_CUDNN_ORDER"

static const char *wanted_order(void) {
	const char *value = getenv(ORDER_VARIABLE);
	return value && *value ? value : "repeatable";
}

bool prefers_repeating(void) { return !strcmp(wanted_order(), "repeatable"); }

static cudnnStatus_t check_order(void) {
	if (prefers_repeating() || !strcmp(wanted_order(), "native")) return CUDNN_STATUS_SUCCESS;
	fprintf(stderr, "durans: " ORDER_VARIABLE " is \"%s\"; it must be repeatable or native\n", wanted_order());
	return fail(CUDNN_STATUS_NOT_INITIALIZED, ORDER_VARIABLE " has a bad value");
}

void cudnnGetLastErrorString(char *text, size_t room) {
	if (text) snprintf(text, room, "%s", last_error);
	last_error[0] = 0;
}

const char *cudnnGetErrorString(cudnnStatus_t status) {
#define NAME_OF(name, text) \
	if (status == name) return #name;
	STATUSES(NAME_OF)
	return "CUDNN_UNKNOWN_STATUS";
}

// cudnn-frontend asks for the version at nearly every step.
size_t cudnnGetVersion(void) {
	static _Atomic uint64_t known;
	uint64_t version = known;
	if (!version && !get_version(&version)) known = version;
	return version;
}

cudnnStatus_t cudnnGetProperty(libraryPropertyType property, int *value) {
	if (!value || (unsigned)property > PATCH_LEVEL) return fail(CUDNN_STATUS_INVALID_VALUE, "there is no property %d, or no place for it", property);
	size_t version = cudnnGetVersion();
	if (!version) return CUDNN_STATUS_NOT_INITIALIZED;
	*value = property == MAJOR_VERSION ? version / 10000 : property == MINOR_VERSION ? version / 100 % 100 : version % 100;
	return CUDNN_STATUS_SUCCESS;
}

// build_facts is what the worker's library was built for.
struct build_facts {
	size_t runtime_version, newest_device;
};

static cudnnStatus_t get_build_facts(struct build_facts *facts) {
	ENCODER(e);
	put_call(e, REQUEST_BUILD_FACTS);
	struct reader answer;
	TRY(ask_for_answer(e, &answer));
	facts->runtime_version = read_number(&answer);
	facts->newest_device = read_number(&answer);
	return end_answer(&answer);
}

size_t cudnnGetCudartVersion(void) {
	struct build_facts facts;
	return get_build_facts(&facts) ? 0 : facts.runtime_version;
}

size_t cudnnGetMaxDeviceVersion(void) {
	struct build_facts facts;
	return get_build_facts(&facts) ? 0 : facts.newest_device;
}

// The parts of NVIDIA's library are in the worker, which reports a mismatch between them when it uses one.
cudnnStatus_t cudnnGraphVersionCheck(void) { return cudnnGetVersion() ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_INITIALIZED; }
cudnnStatus_t cudnnOpsVersionCheck(void) { return cudnnGraphVersionCheck(); }
cudnnStatus_t cudnnCnnVersionCheck(void) { return cudnnGraphVersionCheck(); }
cudnnStatus_t cudnnAdvVersionCheck(void) { return cudnnGraphVersionCheck(); }

static cudnnStatus_t null_handle(void) { return fail(CUDNN_STATUS_BAD_PARAM, "the handle is null"); }

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) {
	if (!handle) return null_handle();
	TRY(check_order());
	// The worker makes its own handle for the first question, so a library that cannot start fails here.
	struct build_facts facts;
	TRY(cudnnGraphVersionCheck());
	TRY(get_build_facts(&facts));
	*handle = calloc(1, sizeof **handle);
	return *handle ? CUDNN_STATUS_SUCCESS : out_of_memory();
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
	free(handle);
	return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
	if (!handle) return null_handle();
	handle->stream = stream;
	return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetStream(cudnnHandle_t handle, cudaStream_t *stream) {
	if (!handle || !stream) return null_handle();
	*stream = handle->stream;
	return CUDNN_STATUS_SUCCESS;
}

void put_handle(struct encoder *e, void *handle) {
	if (!handle) return set_failure(e, null_handle());
	e->stream = ((cudnnHandle_t)handle)->stream;
	put_state(e, NULL, 0, NULL);
}
