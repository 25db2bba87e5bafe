// How Durans's libcublas, libcublasLt and libcudnn reach a worker: through one private call of Durans's libcuda.
// Those libraries keep their handles and descriptors themselves, and make this call only to compute or to ask.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// These are the numbers of op.Library.
enum library { LIBRARY_CUBLAS_12 = 1, LIBRARY_CUBLAS_13, LIBRARY_CUBLASLT_12, LIBRARY_CUBLASLT_13, LIBRARY_CUDNN_9 };

enum library_request_kind {
	// Gives the version of the worker's library. It is the one kind that needs no context.
	LIBRARY_VERSION,
	// Puts the description to the library as a question, for the current context's device. Answers are remembered, and so are
	// refusals that cannot pass.
	LIBRARY_QUESTION,
	// Queues a compute call on a stream. Only the first call with each description and alignment waits, for the library's verdict.
	LIBRARY_WORK,
	// Only gives the thread a context that it can use.
	LIBRARY_CONTEXT,
};

struct library_bytes {
	const void *data;
	size_t size;
};

// op.LibraryCall says what the description, the scalars and the pointers are.
struct library_request {
	uint32_t kind, library;
	struct library_bytes description;

	// For work.
	const char *name;   // what messages call the work
	bool may_differ;    // the library says that the algorithm does not give the same bits each time
	bool needs_trials;  // the library may use atomics here without saying so
	void *stream;
	struct library_bytes scalars;
	const uint64_t *pointers;
	size_t pointer_count;

	// For a question. If the answer is larger than the room, only its size is given.
	void *answer;
	size_t room;

	// The results.
	int32_t status; // the library's own
	uint64_t version;
	size_t answer_size;
};

// duransCallLibrary returns a CUresult. If that is success, the request's status says what the library made of the request.
// As NVIDIA's libraries do, it starts the driver, and gives a thread with no context the first device's primary one.
// It also starts the thread's primary context again after a reset.
// The result is CUDA_ERROR_NOT_SUPPORTED if the worker has no such library, and the user has then been told why.
int duransCallLibrary(struct library_request *request);
