// Runs the scenario of stream capture and graphs that its argument names.
#include "graphs.h"

static const char ptx[] = PTX_HEADER
	".extern .func (.param .b32 status) vprintf(.param .b64 format, .param .b64 values);\n"
	".global .align 1 .b8 format[9] = {115, 97, 105, 100, 32, 37, 117, 10, 0};\n"
	".visible .global .align 4 .u32 kept[32];\n"
	".visible .entry mix(.param .u64 words, .param .u32 k) {\n"
	"	.reg .u64 %at, %offset;\n"
	"	.reg .u32 %value, %k, %thread;\n"
	"	ld.param.u64 %at, [words];\n"
	"	ld.param.u32 %k, [k];\n"
	"	mov.u32 %thread, %tid.x;\n"
	"	mul.wide.u32 %offset, %thread, 4;\n"
	"	add.u64 %at, %at, %offset;\n"
	"	ld.u32 %value, [%at];\n"
	"	mad.lo.u32 %value, %value, 3, %k;\n"
	"	st.u32 [%at], %value;\n"
	"	ret;\n"
	"}\n"
	".visible .entry draw(.param .u64 words, .param .u64 counter) {\n"
	"	.reg .u64 %at, %counter, %offset;\n"
	"	.reg .u32 %ticket, %block;\n"
	"	ld.param.u64 %at, [words];\n"
	"	ld.param.u64 %counter, [counter];\n"
	"	atom.add.u32 %ticket, [%counter], 1;\n"
	"	mov.u32 %block, %ctaid.x;\n"
	"	mul.wide.u32 %offset, %block, 4;\n"
	"	add.u64 %at, %at, %offset;\n"
	"	st.u32 [%at], %ticket;\n"
	"	ret;\n"
	"}\n"
	".visible .entry _Z8scribblePj(.param .u64 words, .param .u32 k) {\n"
	"	.reg .u64 %at;\n"
	"	mov.u64 %at, 16;\n"
	"	st.global.u32 [%at], 1;\n"
	"	ret;\n"
	"}\n"
	".visible .entry say(.param .u64 words, .param .u32 k) {\n"
	"	.local .align 8 .b8 values[8];\n"
	"	.reg .u64 %format, %values;\n"
	"	.reg .u32 %k;\n"
	"	ld.param.u32 %k, [k];\n"
	"	st.local.u32 [values], %k;\n"
	"	cvta.local.u64 %values, values;\n"
	"	cvta.global.u64 %format, format;\n"
	"	{\n"
	"		.param .b64 first, second;\n"
	"		.param .b32 status;\n"
	"		st.param.b64 [first], %format;\n"
	"		st.param.b64 [second], %values;\n"
	"		call (status), vprintf, (first, second);\n"
	"	}\n"
	"	ret;\n"
	"}\n";

CUmodule module;
CUfunction mix, say;
CUstream stream;

void set_up(void) {
	open_device();
	module = load(ptx);
	CALL(cuModuleGetFunction, &mix, module, "mix");
	CALL(cuModuleGetFunction, &say, module, "say");
	stream = new_stream(CU_STREAM_NON_BLOCKING);
}

CUdeviceptr new_words(void) {
	CUdeviceptr words;
	CALL(cuMemAlloc_v2, &words, BYTES);
	CALL(cuMemsetD32_v2, words, 0, WORDS);
	CALL(cuCtxSynchronize);
	return words;
}

uint32_t *pinned_words(void) {
	void *words;
	CALL(cuMemHostAlloc, &words, BYTES, 0);
	return memset(words, 0, BYTES);
}

CUstream new_stream(unsigned flags) {
	CUstream made;
	CALL(cuStreamCreate, &made, flags);
	return made;
}

CUevent new_event(void) {
	CUevent event;
	CALL(cuEventCreate, &event, 0);
	return event;
}

CUresult launch_on(CUstream on, CUfunction function, CUdeviceptr words, uint32_t k) {
	return TRY(cuLaunchKernel, function, 1, 1, 1, function == mix ? WORDS : 1, 1, 1, 0, on, (void *[]){&words, &k}, NULL);
}

int all_are(CUdeviceptr words, uint32_t value) {
	uint32_t read[WORDS];
	CALL(cuCtxSynchronize);
	CALL(cuMemcpyDtoH_v2, read, words, BYTES);
	for (int i = 0; i < WORDS; i++) {
		if (read[i] != value) return fprintf(stderr, "word %d is %u, and not %u\n", i, read[i], value), 0;
	}
	return 1;
}

CUgraph end(void) {
	CUgraph graph;
	CALL(cuStreamEndCapture, stream, &graph);
	return graph;
}

CUgraphExec instantiate(CUgraph graph) {
	CUgraphExec exec;
	CALL(cuGraphInstantiateWithFlags, &exec, graph, 0);
	return exec;
}

size_t node_count(CUgraph graph) {
	size_t count;
	CALL(cuGraphGetNodes, graph, NULL, &count);
	return count;
}

RUN_SCENARIO(
	SCENARIO(captured), SCENARIO(forked), SCENARIO(host_nodes), SCENARIO(external_events), SCENARIO(blocked_launches), SCENARIO(thread_stream),
	SCENARIO(after_burst), SCENARIO(printing), SCENARIO(variables), SCENARIO(allocations), SCENARIO(long_run), SCENARIO(wild_write),
	SCENARIO(unloaded), SCENARIO(built), SCENARIO(updates), SCENARIO(refused_updates), SCENARIO(children), SCENARIO(user_objects),
	SCENARIO(capture_errors), SCENARIO(capture_modes), SCENARIO(unrepeatable), SCENARIO(paused_updates), SCENARIO(beside_burst),
	SCENARIO(refused_attributes), SCENARIO(own_parent))
