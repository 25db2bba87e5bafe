// Clusters, tensor maps and cuLaunchKernelEx, on a device of compute capability 9.0. Each scenario prints the same on the stand-in as under Durans.
#include "scenario.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

// Only the first block of each kernel works. `shaped` adds the sizes of its grid and its cluster to a word. `mapped` does so with the
// last word of a tensor map, and finds the word by the map's first, where the stand-in keeps the tensor's address.
static const char ptx[] = ".version 8.0\n.target sm_90\n.address_size 64\n"
	".visible .entry shaped(.param .u64 word, .param .align 4 .b8 large[4000]) {\n"
	"	.reg .u64 %at; .reg .u32 %value, %more; .reg .pred %other;\n"
	"	mov.u32 %more, %ctaid.x; setp.ne.u32 %other, %more, 0; @%other ret;\n"
	"	ld.param.u64 %at, [word]; ld.u32 %value, [%at];\n"
	"	mov.u32 %more, %nctaid.x; mad.lo.u32 %value, %value, 3, %more;\n"
	"	mov.u32 %more, %cluster_nctarank; mad.lo.u32 %value, %value, 3, %more;\n"
	"	mov.u32 %more, %dynamic_smem_size; mad.lo.u32 %value, %value, 3, %more;\n"
	"	ld.param.u32 %more, [large+3996]; mad.lo.u32 %value, %value, 3, %more;\n"
	"	st.u32 [%at], %value; ret;\n}\n"
	".visible .entry mapped(.param .align 64 .b8 map[128]) {\n"
	"	.reg .u64 %at; .reg .u32 %value, %more;\n"
	"	ld.param.u64 %at, [map]; ld.param.u32 %more, [map+120];\n"
	"	ld.u32 %value, [%at]; mad.lo.u32 %value, %value, 3, %more; st.u32 [%at], %value; ret;\n}\n";

static CUfunction shaped, mapped;
static CUdeviceptr words;

static void start(void) {
	open_device();
	CUmodule module = load(ptx);
	CALL(cuModuleGetFunction, &shaped, module, "shaped");
	CALL(cuModuleGetFunction, &mapped, module, "mapped");
	CALL(cuMemAlloc_v2, &words, 1024);
	CALL(cuMemsetD8_v2, words, 0, 1024);
}

static CUresult try_shaped(unsigned blocks, unsigned cluster, int cooperative, unsigned shared) {
	static uint32_t large[1000];
	large[999]++;
	CUlaunchAttribute attributes[] = {
		{CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, .value.programmaticStreamSerializationAllowed = 1},
		{CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = cooperative},
		{CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {cluster, 1, 1}},
	};
	CUlaunchConfig config = {blocks, 1, 1, 1, 1, 1, shared, NULL, attributes, cluster ? 3 : 2};
	return TRY(cuLaunchKernelEx, &config, shaped, (void *[]){&words, large}, NULL);
}

// burst alternates between shapes of cluster, with grids of ever new sizes.
static void burst(unsigned first, unsigned launches) {
	for (unsigned i = first; i < first + launches; i++) check(try_shaped(4 * (1 + i / 16), 2 * (i % 3), 0, 16 * (i % 4 == 0)), "a launch");
}

static void clusters(void) {
	start();
	burst(0, 300);
	printf("uneven %d\n", try_shaped(5, 2, 0, 0));
	printf("too large %d\n", try_shaped(16, 16, 0, 0));
	for (int i = 0; i < 40; i++) check(try_shaped(8, 0, 1, 0), "a cooperative launch");
	printf("not resident %d\n", try_shaped(8000, 0, 1, 0));
	print_word(words);

	int count;
	CUlaunchAttribute cluster = {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {4, 1, 1}};
	CUlaunchConfig config = {64, 1, 1, 256, 1, 1, 20000, NULL, &cluster, 1};
	CALL(cuOccupancyMaxActiveClusters, &count, shaped, &config);
	printf("clusters %d\n", count);
	config.numAttrs = 0;
	SHOW(cuOccupancyMaxActiveClusters, &count, shaped, &config);
	for (int allowed = 0; allowed < 2; allowed++) {
		CALL(cuFuncSetAttribute, shaped, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, allowed);
		CALL(cuOccupancyMaxPotentialClusterSize, &count, shaped, &config);
		printf("largest %d, %d\n", count, try_shaped(16, 16, 0, 0));
	}

	// The kernel itself now asks for clusters.
	for (int i = 0; i < 3; i++) CALL(cuFuncSetAttribute, shaped, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + i, i ? 1 : 2);
	for (unsigned i = 1; i < 40; i++) check(try_shaped(2 * i, 0, 0, 0), "a launch");
	printf("uneven %d\n", try_shaped(3, 0, 0, 0));
	print_word(words);
}

static _Alignas(128) char map_bytes[128];
static CUtensorMap *const map = (CUtensorMap *)map_bytes;
static const uint64_t sizes[] = {64, 20, 10, 3}, strides[] = {256, 5120, 51200};
static const unsigned element_strides[] = {1, 2, 1, 3};

static CUresult encode(int way, CUdeviceptr address) {
	void *tensor = (void *)address;
	CUtensorMapDataType type = CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
	switch (way) {
	case 0:
	case 1:
		return TRY(cuTensorMapEncodeTiled, map, type, 2 + way, tensor, sizes, strides, (unsigned[]){8, 4, 2}, element_strides, 0, 2, 3, 1);
	case 2:
		return TRY(cuTensorMapEncodeIm2col, map, type, 4, tensor, sizes, strides, (int[]){-1, -2}, (int[]){3, 4}, 8, 16, element_strides, 0, 2, 3, 1);
	}
	return TRY(cuTensorMapEncodeIm2colWide, map, type, 3, tensor, sizes, strides, -1, 2, 8, 16, element_strides, 0, 1, 2, 3, 0);
}

static void map_step(void) {
	for (int i = 0; i < 12; i++) {
		check(encode(i % 4, words + 16 * (i % 3)), "encoding a map");
		if (i % 5 == 0) CALL(cuTensorMapReplaceAddress, map, (void *)words);
		CALL(cuLaunchKernel, mapped, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){map}, NULL);
	}
}

static void tensor_maps(void) {
	start();
	printf("misaligned %d\n", encode(0, words + 4));
	SHOW(cuTensorMapEncodeTiled, map, 0, 6, (void *)words, sizes, strides, element_strides, element_strides, 0, 0, 0, 0);
	SHOW(cuTensorMapEncodeTiled, map, 0, 2, (void *)words, sizes, strides, NULL, element_strides, 0, 0, 0, 0);
	for (int step = 0; step < 5; step++) {
		map_step();
		for (int i = 0; i < 3; i++) print_word(words + 16 * i);
		if (step == 1 || step == 3) pause_for_tester(step);
	}
}

// warm_step repeats a step, with larger grids, while the tester has stopped the worker.
static void warm_step(void) {
	start();
	map_step();
	burst(0, 24);
	print_word(words);
	pause_for_tester(1);
	map_step();
	burst(24, 60);
	puts("queued");
	print_word(words);
}

static void stream_attributes(void) {
	open_device();
	CUstream first, second;
	CALL(cuStreamCreateWithPriority, &first, 0, -2);
	CALL(cuStreamCreate, &second, 0);
	CALL(cuStreamSetAttribute, first, CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN, &(CUlaunchAttributeValue){.pad = {1}});
	CALL(cuStreamCopyAttributes, second, first);
	CUlaunchAttributeID ids[] = {CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN, CU_LAUNCH_ATTRIBUTE_PRIORITY, CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY};
	CUlaunchAttributeValue value;
	for (size_t i = 0; i < COUNT(ids); i++) {
		CALL(cuStreamGetAttribute, second, ids[i], &value);
		printf("%d\n", value.priority);
	}
	SHOW(cuStreamGetAttribute, second, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value);
}

RUN_SCENARIO(SCENARIO(clusters), SCENARIO(tensor_maps), SCENARIO(warm_step), SCENARIO(stream_attributes))
