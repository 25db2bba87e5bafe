// Has steps that use each kind of state that the trial of an interval must put back: mappings that alias and grow, an array, a variable,
// a graph that is updated, printed text and a host function. It runs in the stand-in's exact mode.
#include <stdbool.h>

#include "scenario.h"

#define UNIT (UINT64_C(2) << 20)

enum { STEPS = 12, KERNELS = 9, BLOCKS = 16, WORDS = 16 };

// Each kernel stores at an index from a remainder, which makes it suspect as a kernel from a binary is. Only its first block works.
#define MIX \
	".visible .entry mix%d(.param .u64 from, .param .u64 to) {\n" \
	"	.reg .u64 %%from, %%to, %%at;\n" \
	"	.reg .u32 %%index, %%old, %%new;\n" \
	"	.reg .pred %%idle;\n" \
	"	mov.u32 %%index, %%ctaid.x;\n" \
	"	setp.ne.u32 %%idle, %%index, 0;\n" \
	"	@%%idle ret;\n" \
	"	ld.param.u64 %%from, [from];\n" \
	"	ld.param.u64 %%to, [to];\n" \
	"	mov.u32 %%index, %%tid.x;\n" \
	"	rem.u32 %%index, %%index, 2;\n" \
	"	mad.wide.u32 %%at, %%index, 4, %%to;\n" \
	"	ld.global.u32 %%old, [%%at];\n" \
	"	ld.global.u32 %%new, [%%from];\n" \
	"	mad.lo.u32 %%new, %%old, 33, %%new;\n" \
	"	ld.global.u32 %%old, [variable];\n" \
	"	add.u32 %%new, %%new, %%old;\n" \
	"	st.global.u32 [%%at], %%new;\n" \
	"	ret;\n" \
	"}\n"

// In scramble, every block folds its number into one word, so the result shows the order of the blocks.
#define OTHERS \
	".version 7.0\n.target sm_70\n.address_size 64\n" \
	".extern .func (.param .u32 count) vprintf(.param .u64 format, .param .u64 arguments);\n" \
	".visible .global .align 4 .u32 variable = 7;\n" \
	".global .align 1 .b8 $str[4] = {37, 120, 10, 0};\n" \
	".visible .entry speak(.param .u64 from, .param .u64 to) {\n" \
	"	.reg .u64 %at;\n" \
	"	.param .u64 format;\n" \
	"	.param .u64 arguments;\n" \
	"	.param .u32 count;\n" \
	"	cvta.global.u64 %at, $str;\n" \
	"	st.param.u64 [format], %at;\n" \
	"	ld.param.u64 %at, [from];\n" \
	"	st.param.u64 [arguments], %at;\n" \
	"	call (count), vprintf, (format, arguments);\n" \
	"	ret;\n" \
	"}\n" \
	".visible .entry scramble(.param .u64 from, .param .u64 to) {\n" \
	"	.reg .u64 %at;\n" \
	"	.reg .u32 %block, %index, %word;\n" \
	"	ld.param.u64 %at, [to];\n" \
	"	mov.u32 %block, %ctaid.x;\n" \
	"	rem.u32 %index, %block, 1;\n" \
	"	mad.wide.u32 %at, %index, 4, %at;\n" \
	"	ld.global.u32 %word, [%at];\n" \
	"	mad.lo.u32 %word, %word, 33, %block;\n" \
	"	st.global.u32 [%at], %word;\n" \
	"	ret;\n" \
	"}\n"

static const CUmemAllocationProp on_device = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};

static CUstream stream;
static CUfunction mix[KERNELS], speak, scramble;
static CUdeviceptr variable;
static int host_calls;

static void count_call(void *unused) {
	(void)unused;
	host_calls++;
}

static void load_kernels(void) {
	static char ptx[sizeof OTHERS + KERNELS * sizeof MIX] = OTHERS;
	for (int i = 0; i < KERNELS; i++) snprintf(ptx + strlen(ptx), sizeof ptx - strlen(ptx), MIX, i);
	CUmodule module = load(ptx);
	for (int i = 0; i < KERNELS; i++) CALL(cuModuleGetFunction, &mix[i], module, (char[]){'m', 'i', 'x', '0' + i, 0});
	CALL(cuModuleGetFunction, &speak, module, "speak");
	CALL(cuModuleGetFunction, &scramble, module, "scramble");
	CALL(cuModuleGetGlobal_v2, &variable, NULL, module, "variable");
}

static void run_kernel(CUfunction kernel, unsigned blocks, CUdeviceptr from, CUdeviceptr to) {
	CALL(cuLaunchKernel, kernel, blocks, 1, 1, 1, 1, 1, 0, stream, (void *[]){&from, &to}, NULL);
}

static void map(CUdeviceptr address, CUmemGenericAllocationHandle handle, CUmemAccess_flags access) {
	CALL(cuMemMap, address, UNIT, 0, handle, 0);
	CALL(cuMemSetAccess, address, UNIT, &(CUmemAccessDesc){on_device.location, access}, 1);
}

// launch_graph gives the graph's kernels other arguments at each step.
static void launch_graph(CUdeviceptr from, CUdeviceptr to) {
	static CUgraphExec exec;
	CUgraph graph;
	CALL(cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
	run_kernel(mix[0], BLOCKS, from, to);
	run_kernel(mix[1], BLOCKS, to, from);
	CALL(cuStreamEndCapture, stream, &graph);
	if (exec) CALL(cuGraphExecUpdate_v2, exec, graph, &(CUgraphExecUpdateResultInfo){0});
	else CALL(cuGraphInstantiateWithFlags, &exec, graph, 0);
	CALL(cuGraphDestroy, graph);
	CALL(cuGraphLaunch, exec, stream);
}

// swap_with_array exchanges a word of linear memory with the array's first, by way of the next word.
static void swap_with_array(CUarray array, CUdeviceptr word) {
	CUDA_MEMCPY2D out = {.srcMemoryType = CU_MEMORYTYPE_ARRAY, .srcArray = array, .dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstDevice = word + 4};
	CUDA_MEMCPY2D in = {.dstMemoryType = CU_MEMORYTYPE_ARRAY, .dstArray = array, .srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = word};
	out.WidthInBytes = out.dstPitch = in.WidthInBytes = in.srcPitch = 4;
	out.Height = in.Height = 1;
	CALL(cuMemcpy2DAsync_v2, &out, stream);
	CALL(cuMemcpy2DAsync_v2, &in, stream);
}

// run_steps fails unless each step starts from the state that the program read at the end of the last.
static void run_steps(bool races) {
	open_device();
	CALL(cuStreamCreate, &stream, 0);
	load_kernels();
	CUdeviceptr base, sum = new_word(1), copy = new_word(0), started = new_word(0), grown = new_word(0);
	CALL(cuMemAddressReserve, &base, 2 * STEPS * UNIT, 0, 0, 0);
	CUarray array;
	CALL(cuArrayCreate_v2, &array, &(CUDA_ARRAY_DESCRIPTOR){.Width = WORDS, .Height = 1, .Format = CU_AD_FORMAT_UNSIGNED_INT32, .NumChannels = 1});
	swap_with_array(array, copy);
	CALL(cuMemsetD32_v2, copy, 0, 2);
	uint64_t seen = 1;
	for (int step = 0; step < STEPS; step++) {
		CALL(cuMemcpyDtoDAsync_v2, started, sum, sizeof seen, stream);
		run_kernel(mix[2], BLOCKS, grown, sum);
		CUmemGenericAllocationHandle handle;
		CALL(cuMemCreate, &handle, UNIT, &on_device, 0);
		grown = base + 2 * step * UNIT;
		map(grown, handle, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
		map(grown + UNIT, handle, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
		CALL(cuMemRelease, handle);
		CALL(cuMemsetD32Async, grown + UNIT - 4, step, 3, stream); // ends in the second mapping, and so at the start of the first
		if (races) run_kernel(scramble, BLOCKS, sum, sum);
		for (int i = 3; i < KERNELS; i++) run_kernel(mix[i], BLOCKS, i % 2 ? sum : grown + UNIT, i % 2 ? grown : sum);
		launch_graph(sum, grown + 4 * (step / 2 % 2));
		CALL(cuMemcpyDtoDAsync_v2, copy, sum, 4, stream);
		swap_with_array(array, copy);
		run_kernel(mix[2], BLOCKS, copy + 4, sum);
		CALL(cuMemcpyDtoDAsync_v2, variable, sum, 4, stream);
		CALL(cuLaunchHostFunc, stream, count_call, NULL);
		run_kernel(speak, 1, sum, sum);
		uint64_t start, last = seen;
		CALL(cuMemcpyDtoH_v2, &seen, sum, sizeof seen);
		CALL(cuMemcpyDtoH_v2, &start, started, sizeof start);
		if (start != last || host_calls != step + 1) FAIL("the device disagrees with what was read");
	}
	printf("sum %" PRIx64 "\n", seen);
}

static void repeating(void) { run_steps(false); }
static void racing(void) { run_steps(true); }

RUN_SCENARIO(SCENARIO(repeating), SCENARIO(racing))
