// Scenarios on the graph backend's descriptors.
#define _GNU_SOURCE
#include "common.h"

enum { MEMORY = 1 << 16 };

static char *memory;

static void start_with_memory(void) {
	start();
	CALL(cuMemAlloc_v2, (CUdeviceptr *)&memory, MEMORY);
	CALL(cuMemsetD8_v2, (CUdeviceptr)memory, 0, MEMORY);
}

static void print_memory(void) {
	static char copy[MEMORY];
	CALL(cuMemcpyDtoH_v2, copy, (CUdeviceptr)memory, MEMORY);
	printf("memory %016" PRIx64 "\n", digest(0, copy, MEMORY));
}

static const struct convolution small = {{'x', 4, {1, 2, 4, 4}}, {'w', 4, {2, 2, 3, 3}}, {'y', 4, {1, 2, 2, 2}}, {0, 0}, {1, 1}, {1, 1}};

static cudnnStatus_t try_small(descriptor plan, int count, void *workspace) {
	return try_execute(plan, count, (int64_t[]){'x', 'w', 'y'}, (void *[]){memory, memory + 256, memory + 512}, workspace);
}

static void print_list(descriptor d, cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const char *label) {
	int32_t list[16];
	int64_t counted, count;
	DNN(cudnnBackendGetAttribute(d, name, type, COUNT(list), &counted, NULL));
	DNN(cudnnBackendGetAttribute(d, name, type, COUNT(list), &count, list));
	printf(" %s(%" PRId64 ")", label, counted);
	for (int i = 0; i < count; i++) printf(" %d", list[i]);
}

static void print_engine(descriptor engine) {
	descriptor items[8];
	printf("engine %" PRId64, get_number(engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX));
	print_list(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, "numerical");
	print_list(engine, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, "behavior");
	for (int i = 0, count = get_descriptors(engine, CUDNN_ATTR_ENGINE_KNOB_INFO, CUDNN_BACKEND_KNOB_INFO_DESCRIPTOR, COUNT(items), items); i < count; i++) {
		print_list(items[i], CUDNN_ATTR_KNOB_INFO_TYPE, CUDNN_TYPE_KNOB_TYPE, "knob");
		printf(" from %" PRId64 " to %" PRId64 " by %" PRId64, get_number(items[i], CUDNN_ATTR_KNOB_INFO_MINIMUM_VALUE),
			get_number(items[i], CUDNN_ATTR_KNOB_INFO_MAXIMUM_VALUE), get_number(items[i], CUDNN_ATTR_KNOB_INFO_STRIDE));
	}
	for (int i = 0, count = get_descriptors(engine, CUDNN_ATTR_ENGINE_LAYOUT_INFO, CUDNN_BACKEND_LAYOUT_INFO_DESCRIPTOR, 2, items); i < count; i++) {
		printf(" tensor %" PRId64, get_number(items[i], CUDNN_ATTR_LAYOUT_INFO_TENSOR_UID));
		print_list(items[i], CUDNN_ATTR_LAYOUT_INFO_TYPES, CUDNN_TYPE_LAYOUT_TYPE, "layouts");
	}
}

// print_config prints all that can be asked of a configuration, and runs its plan if it has one.
static void print_config(descriptor config) {
	descriptor engine, choices[8];
	get_descriptors(config, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1, &engine);
	print_engine(engine);
	int count = get_descriptors(config, CUDNN_ATTR_ENGINECFG_KNOB_CHOICES, CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR, COUNT(choices), choices);
	for (int i = 0; i < count; i++) {
		print_list(choices[i], CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, CUDNN_TYPE_KNOB_TYPE, "choice");
		printf(" = %" PRId64, get_number(choices[i], CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE));
	}
	printf(" workspace %" PRId64, get_number(config, CUDNN_ATTR_ENGINECFG_WORKSPACE_SIZE));
	descriptor plan = try_plan(config);
	if (!plan) {
		puts(" refused");
		return;
	}
	char json[256] = "";
	int64_t length;
	DNN(cudnnBackendGetAttribute(plan, CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, 0, &length, NULL));
	DNN(cudnnBackendGetAttribute(plan, CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, length, &length, json));
	printf(" plan %" PRId64 " %s\n", get_number(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE), json);
	DNN(try_small(plan, 3, memory + 1024));
}

static descriptor choose(descriptor graph, int64_t index, cudnnBackendKnobType_t knob, int64_t value) {
	descriptor engine = create(CUDNN_BACKEND_ENGINE_DESCRIPTOR), choice = create(CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR);
	descriptor config = create(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
	SET_DESCRIPTORS(engine, ENGINE_OPERATION_GRAPH, graph);
	SET_NUMBERS(engine, ENGINE_GLOBAL_INDEX, index);
	SET(choice, KNOB_CHOICE_KNOB_TYPE, KNOB_TYPE, cudnnBackendKnobType_t, knob);
	SET_NUMBERS(choice, KNOB_CHOICE_KNOB_VALUE, value);
	SET_DESCRIPTORS(config, ENGINECFG_ENGINE, finalize(engine));
	SET_DESCRIPTORS(config, ENGINECFG_KNOB_CHOICES, finalize(choice));
	return config;
}

// engines prints a line for each of the heuristic's results, for each of the fallback's, and for a configuration of the program's own.
void engines(void) {
	start_with_memory();
	descriptor graph = GRAPH(convolution_operation(&small, BACKWARD_FILTER, NULL, 1, 0)), configs[MAX_CONFIGS];
	printf("version %zu, engines %" PRId64 "\n", cudnnGetVersion(), get_number(graph, CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT));
	for (int i = 0, count = propose(graph, CUDNN_HEUR_MODE_A, configs); i < count; i++) print_config(configs[i]);
	puts("fallback");
	for (int i = 0, count = propose(graph, CUDNN_HEUR_MODE_FALLBACK, configs); i < count; i++) print_config(configs[i]);
	puts("chosen");
	print_config(finalize(choose(graph, 2, CUDNN_KNOB_TYPE_TILE_SIZE, 3)));
	CALL(cuStreamSynchronize, stream);
}

// odd_descriptor has an attribute of every type that holds values. The stand-in lets such a descriptor have any attribute.
static descriptor odd_descriptor(void) {
	descriptor d = create(CUDNN_BACKEND_RESAMPLE_DESCRIPTOR);
	SET(d, RESAMPLE_STRIDES, FRACTION, cudnnFraction_t, {1, 2}, {-3, INT64_MAX});
	unsigned char bytes[3 * 8];
	for (int type = 0; type <= CUDNN_TYPE_MOE_GROUPED_MATMUL_MODE; type++) {
		if (type == CUDNN_TYPE_HANDLE || type == CUDNN_TYPE_VOID_PTR || type == CUDNN_TYPE_BACKEND_DESCRIPTOR || type == CUDNN_TYPE_FRACTION) continue;
		for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = type == CUDNN_TYPE_BOOLEAN ? i % 2 : 0x80 + 5 * type + i;
		DNN(cudnnBackendSetAttribute(d, 5000 + type, type, 3, bytes));
	}
	// The later of two settings counts, and a list may be empty.
	SET_NUMBERS(d, RESAMPLE_SPATIAL_DIMS, 7);
	SET_NUMBERS(d, RESAMPLE_SPATIAL_DIMS, INT64_MIN, -1);
	DNN(cudnnBackendSetAttribute(d, CUDNN_ATTR_RESAMPLE_PRE_PADDINGS, CUDNN_TYPE_INT64, 0, bytes));
	return finalize(d);
}

// every_attribute needs opaque mode. Its graph has more tensors than most, ragged offsets, and values of each size from the host.
void every_attribute(void) {
	enum { TENSORS = 80 };
	static const cudnnDataType_t value_types[] = {CUDNN_DATA_INT8, CUDNN_DATA_BFLOAT16, CUDNN_DATA_FLOAT, CUDNN_DATA_INT64};
	start_with_memory();
	descriptor tensors[TENSORS], operations[TENSORS / 2];
	int64_t uids[TENSORS + 1];
	uint64_t values[TENSORS];
	void *pointers[TENSORS + 1];
	for (int i = 0; i < TENSORS; i++) {
		struct tensor t = {(i % 2 ? -1 : 1) * ((int64_t)i << 40), 4, {1, 1, 1, 1}, .by_value = i % 8 == 2, .type = value_types[i / 8 % 4]};
		t.ragged_offsets = i == 5 ? tensors[0] : NULL;
		tensors[i] = tensor(t);
		values[i] = 0x0102030405060708 * (i + 1);
		uids[i] = t.uid;
		pointers[i] = t.by_value ? (void *)&values[i] : memory + 16 * i;
	}
	// Tensor 0 is reached only as ragged offsets, and the pack has a tensor that the graph lacks.
	uids[TENSORS] = 1;
	pointers[TENSORS] = values;
	operations[0] = create(CUDNN_BACKEND_OPERATION_RESAMPLE_FWD_DESCRIPTOR);
	SET_DESCRIPTORS(operations[0], OPERATION_RESAMPLE_FWD_DESC, odd_descriptor());
	SET_DESCRIPTORS(operations[0], OPERATION_RESAMPLE_FWD_YDESC, tensors[1]);
	finalize(operations[0]);
	for (int i = 1; i < TENSORS / 2; i++) operations[i] = pointwise(CUDNN_POINTWISE_ADD, tensors[2 * i - 1], tensors[2 * i], tensors[2 * i + 1]);
	descriptor graph = graph_of(TENSORS / 2, operations);

	descriptor properties = create(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR), cache = create(CUDNN_BACKEND_KERNEL_CACHE_DESCRIPTOR);
	SET(properties, DEVICEPROP_DEVICE_ID, INT32, int32_t, 0);
	SET_DESCRIPTORS(cache, KERNEL_CACHE_OPERATION_GRAPH, GRAPH(convolution_operation(&small, FORWARD, NULL, 1, 0)));
	descriptor heuristic = create(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR), configs[2], plan = create(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
	SET_DESCRIPTORS(heuristic, ENGINEHEUR_OPERATION_GRAPH, graph);
	SET(heuristic, ENGINEHEUR_MODE, HEUR_MODE, cudnnBackendHeurMode_t, CUDNN_HEUR_MODE_B);
	SET(heuristic, ENGINEHEUR_SM_COUNT_TARGET, INT32, int32_t, 3);
	SET_DESCRIPTORS(heuristic, ENGINEHEUR_DEVICEPROP, finalize(properties));
	get_descriptors(finalize(heuristic), CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, 2, configs);
	SET_DESCRIPTORS(plan, EXECUTION_PLAN_ENGINE_CONFIG, configs[1]);
	SET_DESCRIPTORS(plan, EXECUTION_PLAN_KERNEL_CACHE, finalize(cache));
	finalize(plan);
	for (int pass = 0; pass < 2; pass++) {
		DNN(try_execute(plan, TENSORS + 1, uids, pointers, memory + 4096 + 16));
		values[2]++;
		print_memory();
	}
}

#define STATUS(call) printf("line %d: %s\n", __LINE__, cudnnGetErrorString(call))

// mistakes prints the status of calls that are wrong, and then shows that the library still works.
void mistakes(void) {
	start_with_memory();
	int64_t numbers[4] = {0}, count;
	descriptor empty = create(CUDNN_BACKEND_TENSOR_DESCRIPTOR), x = tensor(small.x);
	STATUS(cudnnBackendGetAttribute(empty, CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, 4, &count, numbers));
	STATUS(cudnnBackendFinalize(empty));
	char reason[256];
	cudnnGetLastErrorString(reason, sizeof reason);
	printf("the reason names the attribute: %d\n", strstr(reason, "901") != NULL);
	STATUS(cudnnBackendFinalize(x));
	STATUS(cudnnBackendSetAttribute(x, CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, 1, numbers));
	STATUS(cudnnBackendGetAttribute(x, CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT32, 4, &count, numbers));
	STATUS(cudnnBackendGetAttribute(x, CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, 3, &count, numbers));
	printf("%" PRId64 " of the dimensions: %" PRId64 " %" PRId64 "\n", count, numbers[2], numbers[3]);

	descriptor early = create(CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR);
	SET_DESCRIPTORS(early, OPERATION_RESHAPE_XDESC, empty);
	STATUS(cudnnBackendFinalize(early));
	descriptor graph = GRAPH(convolution_operation(&small, FORWARD, NULL, 1, 0)), plan = first_plan(graph);
	STATUS(cudnnBackendFinalize(choose(graph, 2, CUDNN_KNOB_TYPE_TILE_SIZE, 99)));
	STATUS(cudnnBackendExecute(handle, graph, x));
	STATUS(try_small(plan, 2, memory + 1024));
	STATUS(try_small(plan, 3, NULL));

	float one = 1;
	cudnnTensorDescriptor_t older = older_tensor(small.x);
	STATUS(cudnnSetTensorNdDescriptor(older, CUDNN_DATA_FLOAT, 3, (int[]){2, 0, 2}, (int[]){4, 2, 1}));
	STATUS(cudnnBatchNormalizationForwardInference(handle, CUDNN_BATCHNORM_SPATIAL, &one, &one, older, memory, older, memory, older, memory, memory, memory, memory, 1));
	STATUS(try_small(plan, 3, memory + 1024));
	print_memory();
}

// refusals runs only under Durans.
void refusals(void) {
	start();
	descriptor plan = create(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR), pack = create(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
	cudnnStatus_t (*create_attention)(void **) = dlsym(RTLD_DEFAULT, "cudnnCreateAttnDescriptor");
	void *pointer = &pointer;
	for (int again = 0; again < 2; again++) {
		puts(cudnnGetErrorString(cudnnBackendSetAttribute(plan, CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, 3, "{}")));
		DNN(cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_OVERRIDE_UNIQUE_IDS, CUDNN_TYPE_INT64, 0, NULL));
		DNN(cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_OVERRIDE_SHAPES, CUDNN_TYPE_VOID_PTR, 1, &pointer));
		puts(cudnnGetErrorString(cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_OVERRIDE_UNIQUE_IDS, CUDNN_TYPE_INT64, 1, &(int64_t){'x'})));
		puts(cudnnGetErrorString(create_attention(&pointer)));
	}
}
