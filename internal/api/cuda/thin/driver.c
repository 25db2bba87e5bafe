// Finds Durans's libcuda, and turns its results into the library's statuses.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "thin.h"

struct driver driver;

// The library's run path is its own folder, so the libcuda.so.1 beside it comes before the system's.
static void load(void) {
	void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
	if (!library || !dlsym(library, "duransCallLibrary")) {
		fprintf(stderr, "durans: this library works only with Durans's libcuda.so.1; start the program with `durans run`\n");
		return;
	}
#define BIND(symbol) driver.symbol = dlsym(library, #symbol);
	THIN_DRIVER_SYMBOLS(BIND)
}

int need_driver(void) {
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, load);
	return driver.duransCallLibrary ? 0 : this_library.not_initialized;
}

int need_context(void) { return send_request(&(struct library_request){.kind = LIBRARY_CONTEXT}); }

int status_of(CUresult result) {
	switch (result) {
	case CUDA_SUCCESS:
		return 0;
	case CUDA_ERROR_OUT_OF_MEMORY:
		return this_library.no_memory;
	case CUDA_ERROR_INVALID_VALUE:
		return this_library.invalid_value;
	case CUDA_ERROR_NOT_SUPPORTED:
		return this_library.not_supported;
	case CUDA_ERROR_NOT_INITIALIZED:
	case CUDA_ERROR_DEINITIALIZED:
	case CUDA_ERROR_NO_DEVICE:
		return this_library.not_initialized;
	default:
		return this_library.execution_failed;
	}
}

int send_request(struct library_request *request) {
	TRY(need_driver());
	request->library = this_library.number;
	return status_of(driver.duransCallLibrary(request)) ?: request->status;
}

int get_version(uint64_t *version) {
	struct library_request request = {.kind = LIBRARY_VERSION};
	if (send_request(&request)) return this_library.not_initialized;
	*version = request.version;
	return 0;
}

int refuse(const char *call, const struct feature *feature, atomic_bool *told) {
	if (!atomic_exchange(told, true)) fprintf(stderr, "durans: %s is refused: Durans does not support %s; %s\n", call, feature->name, feature->remedy);
	return this_library.not_supported;
}
