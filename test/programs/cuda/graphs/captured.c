// Graphs that come from captures.
#include "graphs.h"

// Host memory is read and written at each launch, and nothing runs during the capture.
void captured(void) {
	set_up();
	CUdeviceptr a = new_words(), b = new_words(), c = new_words();
	uint32_t *in = pinned_words(), *out = pinned_words(), k = 4;
	CUlaunchAttribute cooperative = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
	begin();
	CALL(cuMemcpyHtoDAsync_v2, a, in, BYTES, stream);
	mix_on(stream, a, 1);
	CALL(cuMemcpyDtoDAsync_v2, b, a, BYTES, stream);
	CALL(cuLaunchKernelEx, &(CUlaunchConfig){1, 1, 1, WORDS, 1, 1, 0, stream, &cooperative, 1}, mix, (void *[]){&b, &k}, NULL);
	CALL(cuMemsetD2D32Async, c, BYTES / 2, 7, WORDS / 2, 2, stream);
	mix_on(stream, c, 2);
	CALL(cuMemcpyDtoHAsync_v2, out, b, BYTES, stream);
	CUgraph graph = end();
	CHECK(node_count(graph) == 7);
	CUgraphExec exec = instantiate(graph);
	CALL(cuGraphDestroy, graph);
	CALL(cuGraphUpload, exec, stream);
	check_words(c, 0);
	for (uint32_t round = 0; round < 6; round++) {
		for (int i = 0; i < WORDS; i++) in[i] = round * 100 + i;
		CALL(cuGraphLaunch, exec, round % 2 ? stream : NULL);
		if (round == 5) CALL(cuGraphExecDestroy, exec);
		check_words(c, mixed(7, 2));
		for (int i = 0; i < WORDS; i++) CHECK(out[i] == mixed(mixed(in[i], 1), 4));
	}
	FAILS(INVALID_VALUE, cuGraphLaunch, exec, stream);
}

void forked(void) {
	set_up();
	CUdeviceptr a = new_words(), b = new_words();
	CUstream side = new_stream(0);
	CUevent fork = new_event(), join = new_event();
	CUstreamCaptureStatus status;
	cuuint64_t id, side_id;
	CUgraph building;
	const CUgraphNode *tips;
	size_t count;
	begin();
	mix_on(stream, a, 1);
	CALL(cuMemcpyDtoDAsync_v2, b, a, BYTES, stream);
	CALL(cuEventRecord, fork, stream);
	CALL(cuStreamWaitEvent, side, fork, 0);
	mix_on(side, b, 2);
	mix_on(stream, a, 3);
	CALL(cuStreamGetCaptureInfo_v2, side, &status, &side_id, NULL, &tips, &count);
	CHECK(status == CU_STREAM_CAPTURE_STATUS_ACTIVE && count == 1);
	CUgraphNode side_tip = tips[0];
	CALL(cuEventRecord, join, side);
	CALL(cuStreamWaitEvent, stream, join, 0);
	CALL(cuStreamGetCaptureInfo_v2, stream, &status, &id, &building, &tips, &count);
	CHECK(id == side_id && count == 2 && tips[1] == side_tip);

	// A library may add a node of its own to the graph that is being captured.
	CUgraphNode added;
	uint32_t k = 5;
	CALL(cuGraphAddKernelNode_v2, &added, building, tips, count, MIX_PARAMS(b, k));
	CALL(cuStreamUpdateCaptureDependencies, stream, &added, 1, CU_STREAM_SET_CAPTURE_DEPENDENCIES);
	CALL(cuMemcpyDtoDAsync_v2, a, b, BYTES, stream);
	CHECK(end() == building && node_count(building) == 6);
	CALL(cuGraphGetEdges, building, NULL, NULL, &count);
	CHECK(count == 6);
	CALL(cuStreamIsCapturing, side, &status);
	CHECK(status == CU_STREAM_CAPTURE_STATUS_NONE);

	CUgraphExec exec = instantiate(building);
	uint32_t want = 0;
	for (int round = 0; round < 5; round++) {
		CALL(cuGraphLaunch, exec, side);
		want = mixed(mixed(mixed(want, 1), 2), 5);
	}
	check_words(a, want);
}

static int host_calls;

static void mix_on_host(void *words) {
	for (int i = 0; i < WORDS; i++) ((uint32_t *)words)[i] = mixed(((uint32_t *)words)[i], 9);
	host_calls++;
}

void host_nodes(void) {
	set_up();
	CUdeviceptr a = new_words();
	uint32_t *words = pinned_words(), want = 0;
	begin();
	mix_on(stream, a, 1);
	mix_on(stream, a, 2);
	CALL(cuMemcpyDtoHAsync_v2, words, a, BYTES, stream);
	CALL(cuLaunchHostFunc, stream, mix_on_host, words);
	CALL(cuMemcpyHtoDAsync_v2, a, words, BYTES, stream);
	mix_on(stream, a, 3);
	CUgraphExec exec = instantiate(end());
	for (int round = 0; round < 4; round++) {
		CALL(cuGraphLaunch, exec, stream);
		want = mixed(mixed(mixed(mixed(want, 1), 2), 9), 3);
	}
	check_words(a, want);
	CHECK(host_calls == 4);
}

static sem_t gate;

static void wait_at_gate(void *unused) {
	while (sem_wait(&gate)) {}
}

void external_events(void) {
	set_up();
	sem_init(&gate, 0, 0);
	CUdeviceptr a = new_words();
	CUstream before = new_stream(CU_STREAM_NON_BLOCKING), after = new_stream(CU_STREAM_NON_BLOCKING);
	CUevent ready = new_event(), done = new_event();
	FAILS(ILLEGAL_STATE, cuEventRecordWithFlags, done, stream, CU_EVENT_RECORD_EXTERNAL);
	begin();
	CALL(cuStreamWaitEvent, stream, ready, CU_EVENT_WAIT_EXTERNAL);
	mix_on(stream, a, 2);
	CALL(cuEventRecordWithFlags, done, stream, CU_EVENT_RECORD_EXTERNAL);
	CUgraphExec exec = instantiate(end());
	uint32_t want = 0;
	for (int round = 0; round < 2; round++) {
		CALL(cuLaunchHostFunc, before, wait_at_gate, NULL);
		mix_on(before, a, 1);
		CALL(cuEventRecord, ready, before);
		CALL(cuGraphLaunch, exec, stream);
		FAILS(NOT_READY, cuEventQuery, done);
		CALL(cuStreamWaitEvent, after, done, 0);
		mix_on(after, a, 3);
		sem_post(&gate);
		want = mixed(mixed(mixed(want, 1), 2), 3);
		check_words(a, want);
	}
}

// A launch that is still waiting keeps its parameters through an update, and a launch on another stream follows it.
void blocked_launches(void) {
	set_up();
	sem_init(&gate, 0, 0);
	CUdeviceptr a = new_words();
	CUstream other = new_stream(CU_STREAM_NON_BLOCKING);
	begin();
	mix_on(stream, a, 1);
	CUgraph graph = end();
	CUgraphNode node;
	CALL(cuGraphGetNodes, graph, &node, &(size_t){1});
	CUgraphExec exec = instantiate(graph);
	CALL(cuLaunchHostFunc, stream, wait_at_gate, NULL);
	CALL(cuGraphLaunch, exec, stream);
	uint32_t k = 7;
	CALL(cuGraphExecKernelNodeSetParams_v2, exec, node, MIX_PARAMS(a, k));
	CALL(cuGraphLaunch, exec, other);
	CALL(cuGraphExecDestroy, exec);
	sem_post(&gate);
	check_words(a, mixed(mixed(0, 1), 7));
}

static void *own_stream_is_idle(void *context) {
	CUstreamCaptureStatus status;
	CALL(cuCtxSetCurrent, context);
	CALL(cuStreamIsCapturing, CU_STREAM_PER_THREAD, &status);
	CHECK(status == CU_STREAM_CAPTURE_STATUS_NONE);
	return NULL;
}

void thread_stream(void) {
	set_up();
	CUdeviceptr a = new_words();
	CUcontext context;
	CALL(cuCtxGetCurrent, &context);
	stream = CU_STREAM_PER_THREAD;
	for (uint32_t round = 0, want = 0; round < 3; round++) {
		CUstreamCaptureStatus status;
		begin();
		mix_on(stream, a, round + 1);
		CALL(cuStreamIsCapturing_ptsz, NULL, &status);
		CHECK(status == CU_STREAM_CAPTURE_STATUS_ACTIVE);
		pthread_t thread;
		pthread_create(&thread, NULL, own_stream_is_idle, context);
		pthread_join(thread, NULL);
		CALL(cuGraphLaunch_ptsz, instantiate(end()), NULL);
		want = mixed(want, round + 1);
		check_words(a, want);
	}
}

// Launches that are like those of a burst just before must be captured too.
void after_burst(void) {
	set_up();
	CUdeviceptr a = new_words();
	uint32_t want = 0;
	for (int round = 0; round < 3; round++) {
		for (int i = 0; i < 100; i++, want = mixed(want, 1)) mix_on(stream, a, 1);
		begin();
		for (int i = 0; i < 100; i++) mix_on(stream, a, 2);
		CHECK(node_count(end()) == 100);
	}
	check_words(a, want);
}

static CUcontext burst_context;
static CUdeviceptr burst_words;

static void *burst_on_own_stream(void *unused) {
	CALL(cuCtxSetCurrent, burst_context);
	for (int i = 0; i < 100; i++) mix_on(CU_STREAM_PER_THREAD, burst_words, 1);
	return NULL;
}

// So must launches that are like those of another thread's burst on its own stream.
void beside_burst(void) {
	set_up();
	CUdeviceptr a = new_words(), b = new_words();
	CUstream other = stream;
	burst_words = new_words();
	CALL(cuCtxGetCurrent, &burst_context);
	stream = CU_STREAM_PER_THREAD;
	begin();
	for (int round = 0; round < 5; round++) {
		pthread_t thread;
		pthread_create(&thread, NULL, burst_on_own_stream, NULL);
		pthread_join(thread, NULL);
		for (int i = 0; i < 50; i++) mix_on(other, b, 2); // a burst is under way again
		mix_on(stream, a, 3);
	}
	CHECK(node_count(end()) == 5);
	check_words(a, 0);
}

void printing(void) {
	set_up();
	CUdeviceptr a = new_words();
	begin();
	mix_on(stream, a, 1);
	check(launch_on(stream, say, a, 41), "a launch");
	mix_on(stream, a, 2);
	CUgraphExec exec = instantiate(end());
	CALL(cuGraphLaunch, exec, stream);
	CALL(cuGraphLaunch, exec, stream);
	check_words(a, mixed(mixed(mixed(1, 2), 1), 2));
}

// The worker runs copies of a module's variable one by one.
void variables(void) {
	set_up();
	CUdeviceptr a = new_words(), kept;
	CALL(cuModuleGetGlobal_v2, &kept, NULL, module, "kept");
	begin();
	CALL(cuMemcpyDtoDAsync_v2, a, kept, BYTES, stream);
	mix_on(stream, a, 1);
	CALL(cuMemcpyDtoDAsync_v2, kept, a, BYTES, stream);
	CUgraphExec exec = instantiate(end());
	for (int round = 0; round < 3; round++) CALL(cuGraphLaunch, exec, stream);
	check_words(kept, 13);
}

void allocations(void) {
	set_up();
	CUdeviceptr a = new_words(), temporary, result;
	begin();
	for (uint32_t k = 1; k <= 3; k++) {
		CALL(cuMemAllocAsync, &temporary, BYTES, stream);
		CALL(cuMemcpyDtoDAsync_v2, temporary, a, BYTES, stream);
		mix_on(stream, temporary, k);
		CALL(cuMemcpyDtoDAsync_v2, a, temporary, BYTES, stream);
		CALL(cuMemFreeAsync, temporary, stream);
	}
	CALL(cuMemAllocAsync, &result, BYTES, stream);
	CALL(cuMemcpyDtoDAsync_v2, result, a, BYTES, stream);
	CUgraph graph = end(), clone;
	FAILS(NOT_SUPPORTED, cuGraphClone, &clone, graph);
	CUgraphExec exec = instantiate(graph);
	CALL(cuGraphLaunch, exec, stream);
	uint32_t want = mixed(mixed(1, 2), 3);
	check_words(result, want);
	FAILS(INVALID_VALUE, cuGraphLaunch, exec, stream); // the result has not been freed
	CALL(cuMemFreeAsync, result, stream);
	CALL(cuGraphLaunch, exec, stream);
	CALL(cuGraphExecDestroy, exec);
	CALL(cuGraphInstantiateWithFlags, &exec, graph, CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
	CALL(cuGraphDestroy, graph);
	CALL(cuGraphLaunch, exec, stream);
	CALL(cuGraphExecDestroy, exec);
	for (int round = 0; round < 2; round++) want = mixed(mixed(mixed(want, 1), 2), 3);
	CALL(cuCtxSynchronize);
	new_words(); // the result outlasts its graph
	check_words(result, want);
	CALL(cuMemFree_v2, result);
}

// Like llama.cpp, this captures again and updates its graph: at first before each launch, and then now and then. It launches 300 times.
void long_run(void) {
	enum { NODES = 60 };
	set_up();
	CUdeviceptr a = new_words();
	CUgraphExec exec = NULL;
	uint32_t want = 0, version = 0;
	for (uint32_t round = 0; round < 300; round++) {
		if (round < 20 || round % 100 == 0) {
			version = round;
			begin();
			for (uint32_t i = 0; i < NODES; i++) mix_on(stream, a, i % 4 ? version + i : i);
			CUgraph graph = end();
			if (exec) CALL(cuGraphExecUpdate_v2, exec, graph, &(CUgraphExecUpdateResultInfo){0});
			else exec = instantiate(graph);
			CALL(cuGraphDestroy, graph);
		}
		CALL(cuGraphLaunch, exec, stream);
		for (uint32_t i = 0; i < NODES; i++) want = mixed(want, i % 4 ? version + i : i);
		if (round % 10 == 9) check_words(a, want);
		if (round == 155) pause_for_tester(1);
	}
	printf("word %u\n", want);
}

// Between its two pauses, this captures, updates and launches a graph ten times.
void paused_updates(void) {
	set_up();
	CUdeviceptr a = new_words();
	CUgraphExec exec = NULL;
	uint32_t want = 0;
	for (uint32_t k = 0; k <= 10; k++) {
		begin();
		mix_on(stream, a, k);
		mix_on(stream, a, 1);
		if (exec) CALL(cuGraphExecUpdate_v2, exec, end(), &(CUgraphExecUpdateResultInfo){0});
		else exec = instantiate(end());
		CALL(cuGraphLaunch, exec, stream);
		want = mixed(mixed(want, k), 1);
		if (k == 0) pause_for_tester(1);
	}
	pause_for_tester(2);
	check_words(a, want);
}

// Each block draws a ticket, so no two launches agree. The device must go on with the tickets that the host has seen.
void unrepeatable(void) {
	set_up();
	CUdeviceptr tickets = new_words(), counter = new_words();
	CUfunction draw;
	CALL(cuModuleGetFunction, &draw, module, "draw");
	begin();
	mix_on(stream, tickets, 1);
	CALL(cuLaunchKernel, draw, WORDS, 1, 1, 1, 1, 1, 0, stream, (void *[]){&tickets, &counter}, NULL);
	CUgraphExec exec = instantiate(end());
	for (int round = 0; round < 4; round++) {
		uint32_t seen[WORDS], later[WORDS];
		CALL(cuGraphLaunch, exec, NULL);
		CALL(cuMemcpyDtoH_v2, seen, tickets, BYTES);
		mix_on(NULL, tickets, 2);
		CALL(cuMemcpyDtoH_v2, later, tickets, BYTES);
		for (int i = 0; i < WORDS; i++) CHECK(later[i] == mixed(seen[i], 2));
	}
}

void wild_write(void) {
	set_up();
	CUdeviceptr a = new_words();
	CUfunction scribble;
	CALL(cuModuleGetFunction, &scribble, module, "_Z8scribblePj");
	begin();
	mix_on(stream, a, 1);
	check(launch_on(stream, scribble, a, 0), "a launch");
	mix_on(stream, a, 2);
	CALL(cuGraphLaunch, instantiate(end()), stream);
	SHOW(cuCtxSynchronize);
}

// CUDA does not define these launches. Both Durans and the stand-in refuse them.
void unloaded(void) {
	set_up();
	CUdeviceptr a = new_words(), b = new_words();
	begin();
	mix_on(stream, a, 1);
	CALL(cuMemcpyDtoDAsync_v2, b, a, BYTES, stream);
	CUgraphExec copying = instantiate(end());
	begin();
	mix_on(stream, a, 2);
	CUgraphExec exec = instantiate(end());
	CALL(cuGraphLaunch, copying, stream);
	CALL(cuGraphLaunch, exec, stream);
	CALL(cuMemFree_v2, b);
	FAILS(INVALID_VALUE, cuGraphLaunch, copying, stream);
	CALL(cuModuleUnload, module);
	set_up();
	FAILS(INVALID_HANDLE, cuGraphLaunch, exec, stream);
	mix_on(stream, a, 3);
	check_words(a, mixed(mixed(1, 2), 3));
}
