// Answers questions about streams.
#include "front.h"

// thread_id returns a number that no other thread has had.
static uint64_t thread_id(void) {
	static _Atomic uint64_t threads;
	if (!this_thread.id) this_thread.id = ++threads;
	return this_thread.id;
}

// describe gives a stream's record. A default stream has none of its own, so one is made up from the current context.
static CUresult describe(bool per_thread, CUstream stream, struct record *record) {
	if (!stream) stream = per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
	if (stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD) {
		if (!inventory) return CUDA_ERROR_NOT_INITIALIZED;
		if (record_kind(stream) != RECORD_STREAM) return CUDA_ERROR_INVALID_HANDLE;
		*record = *(const struct record *)stream;
		return CUDA_SUCCESS;
	}
	struct record *context;
	TRY(find_context(NULL, &context));
	uint64_t owner = stream == CU_STREAM_PER_THREAD ? thread_id() : 0;
	*record = (struct record){.device = context->device, .context = context, .id = owner << 40 | context->id};
	return CUDA_SUCCESS;
}

// DESCRIBE declares the variable record, or returns the error of describe.
#define DESCRIBE() \
	struct record record; \
	TRY(describe(per_thread, stream, &record))

CUresult local_cuStreamGetFlags(bool per_thread, CUstream stream, unsigned *flags) {
	DESCRIBE();
	ANSWER(flags, record.flags);
}

CUresult local_cuStreamGetPriority(bool per_thread, CUstream stream, int *priority) {
	DESCRIBE();
	ANSWER(priority, record.priority);
}

CUresult local_cuStreamGetId(bool per_thread, CUstream stream, unsigned long long *id) {
	DESCRIBE();
	ANSWER(id, record.id);
}

CUresult local_cuStreamGetDevice(bool per_thread, CUstream stream, CUdevice *device) {
	DESCRIBE();
	ANSWER(device, record.device);
}

CUresult local_cuStreamGetCtx(bool per_thread, CUstream stream, CUcontext *context) {
	DESCRIBE();
	ANSWER(context, (CUcontext)record.context);
}

CUresult local_cuStreamGetCtx_v2(bool per_thread, CUstream stream, CUcontext *context, CUgreenCtx *green) {
	if (green) *green = NULL;
	return local_cuStreamGetCtx(per_thread, stream, context ? context : &(CUcontext){0});
}

static struct capture_view own_capture(const struct record *context) {
	for (const struct record *own = context->next_thread_stream; own; own = own->next_thread_stream) {
		if (own->thread == (uintptr_t)&this_thread) return own->capture;
	}
	return (struct capture_view){0};
}

CUresult local_cuStreamGetCaptureInfo_v3(bool per_thread, CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
	const CUgraphNode **nodes, const CUgraphEdgeData **edges, size_t *count) {
	DESCRIBE();
	if (!status || (edges && !nodes)) return CUDA_ERROR_INVALID_VALUE;
	if (!stream) stream = per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
	if (stream == CU_STREAM_LEGACY && record.context->blocking_captures) return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
	struct capture_view view = stream == CU_STREAM_PER_THREAD ? own_capture(record.context) : record.capture;
	*status = view.status;
	if (view.status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return CUDA_SUCCESS;
	static const CUgraphEdgeData plain;
	for (size_t i = 0; nodes && !edges && i < view.count; i++) {
		if (memcmp((const CUgraphEdgeData *)view.edges + i, &plain, sizeof plain)) return CUDA_ERROR_LOSSY_QUERY;
	}
	if (id) *id = view.id;
	if (graph) *graph = view.graph;
	if (nodes) *nodes = view.nodes;
	if (edges) *edges = view.edges;
	if (count) *count = view.count;
	return CUDA_SUCCESS;
}

CUresult local_cuStreamGetCaptureInfo_v2(bool per_thread, CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
	const CUgraphNode **nodes, size_t *count) {
	return local_cuStreamGetCaptureInfo_v3(per_thread, stream, status, id, graph, nodes, NULL, count);
}

CUresult local_cuStreamGetCaptureInfo(bool per_thread, CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id) {
	return local_cuStreamGetCaptureInfo_v3(per_thread, stream, status, id, NULL, NULL, NULL, NULL);
}

CUresult local_cuStreamIsCapturing(bool per_thread, CUstream stream, CUstreamCaptureStatus *status) {
	return local_cuStreamGetCaptureInfo(per_thread, stream, status, NULL);
}

CUresult local_cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
	if (!mode || (unsigned)*mode > CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_ERROR_INVALID_VALUE;
	CUstreamCaptureMode old = this_thread.capture_mode;
	this_thread.capture_mode = *mode;
	ANSWER(mode, old);
}
