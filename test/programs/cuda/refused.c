// Things that Durans does not support. Each scenario tries its thing three times, and then shows that ordinary work goes on.
#include "scenario.h"

static const char plain_ptx[] = PTX_HEADER ADVANCE;

static const char allocating_ptx[] = PTX_HEADER
	".extern .func (.param .b64 address) malloc(.param .b64 bytes);\n"
	".visible .entry allocate(.param .u64 cell) {\n"
	"	.reg .u64 %cell, %address;\n"
	"	{\n"
	"		.param .b64 bytes, address;\n"
	"		st.param.b64 [bytes], 64;\n"
	"		call.uni (address), malloc, (bytes);\n"
	"		ld.param.b64 %address, [address];\n"
	"	}\n"
	"	ld.param.u64 %cell, [cell];\n"
	"	st.global.u64 [%cell], %address;\n"
	"	ret;\n"
	"}\n";

static const char managed_ptx[] = PTX_HEADER
	".visible .global .attribute(.managed) .align 4 .u32 shared_with_host;\n"
	".visible .entry share(.param .u64 unused) {\n"
	"	st.global.u32 [shared_with_host], 1;\n"
	"	ret;\n"
	"}\n";

// UNDECLARED calls a function that our header leaves out. All of its arguments must be words.
#define UNDECLARED(name, ...) ((CUresult(*)())driver_symbol(#name))(__VA_ARGS__)

static CUdeviceptr word;

static void attempt(CUresult (*refused)(void)) {
	open_device();
	CUmodule module = load(plain_ptx);
	word = new_word(1);
	for (int i = 0; i < 3; i++) puts(refused() ? "refused" : "accepted");
	advance(module, word, 2);
}

#define REFUSED(name) \
	static CUresult try_##name(void); \
	static void name(void) { attempt(try_##name); } \
	static CUresult try_##name(void)

// This is the first thing that a static CUDA runtime does.
REFUSED(export_table) {
	const void *table;
	return UNDECLARED(cuGetExportTable, &table, &(CUuuid){{1}});
}

REFUSED(managed_memory) {
	CUdeviceptr address;
	return UNDECLARED(cuMemAllocManaged, &address, 64L, 1L);
}

REFUSED(ipc) {
	char handle[64];
	return UNDECLARED(cuIpcGetMemHandle, handle, word);
}

REFUSED(mapped_host_memory) {
	void *host;
	CUdeviceptr address;
	CUresult status = TRY(cuMemHostAlloc, &host, 64, CU_MEMHOSTALLOC_DEVICEMAP);
	return status ? status : UNDECLARED(cuMemHostGetDevicePointer_v2, &address, host, 0L);
}

REFUSED(conditional_node) {
	CUgraph graph;
	CUgraphNode node;
	CALL(cuGraphCreate, &graph, 0);
	return TRY(cuGraphAddNode, &node, graph, NULL, 0, &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_CONDITIONAL});
}

REFUSED(device_graph) {
	CUgraph graph;
	CUgraphExec exec;
	CALL(cuGraphCreate, &graph, 0);
	return TRY(cuGraphInstantiateWithFlags, &exec, graph, CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH);
}

static CUresult load_and_launch(const char *ptx, const char *kernel, uint64_t argument) {
	CUmodule module;
	CUresult status = TRY(cuModuleLoadData, &module, ptx);
	return status ? status : launch(module, kernel, argument);
}

REFUSED(device_malloc) { return load_and_launch(allocating_ptx, "allocate", new_word(0)); }

REFUSED(managed_variable) { return load_and_launch(managed_ptx, "share", 0); }

// With NVIDIA's driver, a kernel can use any pinned memory through the host's own pointer.
REFUSED(pinned_argument) {
	void *host;
	CALL(cuMemAllocHost_v2, &host, 64);
	return load_and_launch(plain_ptx, "advance", (uintptr_t)host);
}

RUN_SCENARIO(SCENARIO(export_table), SCENARIO(managed_memory), SCENARIO(ipc), SCENARIO(mapped_host_memory), SCENARIO(conditional_node),
	SCENARIO(device_graph), SCENARIO(device_malloc), SCENARIO(managed_variable), SCENARIO(pinned_argument))
