// What a capture forbids.
#include "graphs.h"

// check_spoiled ends a capture that a call has invalidated.
static void check_spoiled(void) {
	CUstreamCaptureStatus status;
	CUgraph graph = (CUgraph)1;
	CALL(cuStreamIsCapturing, stream, &status);
	CHECK(status == CU_STREAM_CAPTURE_STATUS_INVALIDATED);
	CHECK(launch_on(stream, mix, 0, 0) == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
	FAILS(STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture, stream, &graph);
	CHECK(!graph);
}

// SPOILS checks a call's error during a new capture, and that the call invalidates the capture.
#define SPOILS(...) \
	do { \
		begin(); \
		mix_on(stream, a, 1); \
		CALL(cuEventRecord, inside, stream); \
		FAILS(__VA_ARGS__); \
		check_spoiled(); \
	} while (0)

static void callback(CUstream on, CUresult status, void *data) {}

void capture_errors(void) {
	set_up();
	CUdeviceptr a = new_words(), other;
	CUevent inside = new_event(), outside = new_event();
	CUstream side = new_stream(CU_STREAM_NON_BLOCKING);
	CUgraph graph;
	CUstreamCaptureStatus status;
	FAILS(STREAM_CAPTURE_UNSUPPORTED, cuStreamBeginCapture_v2, NULL, CU_STREAM_CAPTURE_MODE_GLOBAL);
	FAILS(INVALID_VALUE, cuStreamBeginCapture_v2, stream, 3);
	FAILS(ILLEGAL_STATE, cuStreamEndCapture, stream, &graph);
	CALL(cuEventRecord, outside, side);

	SPOILS(STREAM_CAPTURE_UNSUPPORTED, cuStreamSynchronize, stream);
	SPOILS(STREAM_CAPTURE_UNSUPPORTED, cuStreamQuery, stream);
	SPOILS(STREAM_CAPTURE_UNSUPPORTED, cuCtxSynchronize);
	SPOILS(STREAM_CAPTURE_UNSUPPORTED, cuStreamAddCallback, stream, callback, NULL, 0);
	SPOILS(STREAM_CAPTURE_UNSUPPORTED, cuMemAlloc_v2, &other, BYTES);
	SPOILS(STREAM_CAPTURE_UNSUPPORTED, cuMemFree_v2, a);
	SPOILS(STREAM_CAPTURE_UNSUPPORTED, cuEventQuery, outside);
	SPOILS(CAPTURED_EVENT, cuEventSynchronize, inside);
	SPOILS(STREAM_CAPTURE_ISOLATION, cuStreamWaitEvent, stream, outside, 0);
	SPOILS(INVALID_VALUE, cuMemsetD32Async, a, 0, 1 << 30, stream);
	// Only the driver knows how many blocks can run at once.
	SPOILS(COOPERATIVE_LAUNCH_TOO_LARGE, cuLaunchCooperativeKernel, mix, 1 << 20, 1, 1, WORDS, 1, 1, 0, stream, (void *[]){&a, &(uint32_t){1}});

	begin();
	FAILS(ILLEGAL_STATE, cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
	mix_on(NULL, a, 1); // the legacy stream does not wait for this one
	CALL(cuEventRecord, inside, stream);
	CALL(cuStreamWaitEvent, side, inside, 0);
	mix_on(side, a, 2);
	FAILS(STREAM_CAPTURE_UNJOINED, cuStreamEndCapture, stream, &graph);

	begin();
	CALL(cuEventRecord, inside, stream);
	CALL(cuStreamWaitEvent, side, inside, 0);
	FAILS(STREAM_CAPTURE_UNMATCHED, cuStreamEndCapture, side, &graph);
	check_spoiled();

	CALL(cuStreamBeginCapture_v2, side, CU_STREAM_CAPTURE_MODE_RELAXED);
	SPOILS(STREAM_CAPTURE_MERGE, cuStreamWaitEvent, side, inside, 0);
	FAILS(STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture, side, &graph);

	stream = new_stream(0);
	SPOILS(STREAM_CAPTURE_IMPLICIT, cuMemsetD32_v2, a, 0, WORDS);
	begin();
	FAILS(STREAM_CAPTURE_IMPLICIT, cuStreamIsCapturing, NULL, &status);
	CALL(cuStreamDestroy_v2, stream); // the query has not spoiled the capture, and this ends it
	mix_on(NULL, a, 3);
	check_words(a, mixed(1, 3));
}

static CUcontext context;

struct attempt {
	CUstreamCaptureMode mode;
	CUresult status;
};

static void *allocate(void *argument) {
	struct attempt *attempt = argument;
	CUdeviceptr address;
	CALL(cuCtxSetCurrent, context);
	CALL(cuThreadExchangeStreamCaptureMode, &attempt->mode);
	attempt->status = TRY(cuMemAlloc_v2, &address, BYTES);
	CALL(cuThreadExchangeStreamCaptureMode, &attempt->mode);
	return NULL;
}

static void *end_elsewhere(void *status) {
	CUgraph graph;
	CALL(cuCtxSetCurrent, context);
	*(CUresult *)status = TRY(cuStreamEndCapture, stream, &graph);
	return NULL;
}

static void on_new_thread(void *(*function)(void *), void *argument) {
	pthread_t thread;
	pthread_create(&thread, NULL, function, argument);
	pthread_join(thread, NULL);
}

void capture_modes(void) {
	enum { GLOBAL, LOCAL, RELAXED };
	set_up();
	CALL(cuCtxGetCurrent, &context);
	for (int capture = GLOBAL; capture <= RELAXED; capture++) {
		for (int thread = GLOBAL; thread <= RELAXED; thread++) {
			for (int same = 0; same < 2; same++) {
				struct attempt attempt = {thread};
				CALL(cuStreamBeginCapture_v2, stream, capture);
				if (same) allocate(&attempt);
				else on_new_thread(allocate, &attempt);
				int forbidden = same ? capture != RELAXED && thread != RELAXED : capture == GLOBAL && thread == GLOBAL;
				CHECK(attempt.status == (forbidden ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS));
				if (forbidden) check_spoiled();
				else end();
			}
		}
		CUresult status;
		CALL(cuStreamBeginCapture_v2, stream, capture);
		on_new_thread(end_elsewhere, &status);
		CHECK(status == (capture == RELAXED ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD));
	}
}
