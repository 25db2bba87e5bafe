// Builds and runs graphs. The scenarios are short, so most descriptors are never destroyed.
#include "common.h"

descriptor create(cudnnBackendDescriptorType_t type) {
	descriptor d;
	DNN(cudnnBackendCreateDescriptor(type, &d));
	return d;
}

descriptor finalize(descriptor d) {
	DNN(cudnnBackendFinalize(d));
	return d;
}

int64_t get_number(descriptor d, cudnnBackendAttributeName_t name) {
	int64_t number;
	DNN(cudnnBackendGetAttribute(d, name, CUDNN_TYPE_INT64, 1, NULL, &number));
	return number;
}

int get_descriptors(descriptor d, cudnnBackendAttributeName_t name, cudnnBackendDescriptorType_t type, int room, descriptor *list) {
	int64_t count;
	for (int i = 0; i < room; i++) list[i] = create(type);
	DNN(cudnnBackendGetAttribute(d, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, room, &count, list));
	return count;
}

size_t element_count(struct tensor t) {
	size_t count = 1;
	for (int i = 0; i < t.rank; i++) count *= t.dims[i];
	return count;
}

void fill_strides(struct tensor t, int64_t *strides) {
	int64_t stride = t.channels_last ? t.dims[1] : 1;
	for (int i = t.rank - 1; i >= 0; i--) {
		bool innermost = i == 1 && t.channels_last;
		strides[i] = innermost ? 1 : stride;
		if (!innermost) stride *= t.dims[i];
	}
}

descriptor tensor(struct tensor t) {
	int64_t strides[5];
	fill_strides(t, strides);
	descriptor d = create(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
	SET(d, TENSOR_DATA_TYPE, DATA_TYPE, cudnnDataType_t, t.type);
	DNN(cudnnBackendSetAttribute(d, CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, t.rank, t.dims));
	DNN(cudnnBackendSetAttribute(d, CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, t.rank, strides));
	SET_NUMBERS(d, TENSOR_UNIQUE_ID, t.uid);
	SET_NUMBERS(d, TENSOR_BYTE_ALIGNMENT, 16);
	if (t.is_virtual) SET(d, TENSOR_IS_VIRTUAL, BOOLEAN, bool, true);
	if (t.by_value) SET(d, TENSOR_IS_BY_VALUE, BOOLEAN, bool, true);
	if (t.ragged_offsets) SET_DESCRIPTORS(d, TENSOR_RAGGED_OFFSET_DESC, t.ragged_offsets);
	return finalize(d);
}

cudnnTensorDescriptor_t older_tensor(struct tensor t) {
	int64_t wide[5];
	int dims[5], strides[5];
	fill_strides(t, wide);
	for (int i = 0; i < t.rank; i++) {
		dims[i] = t.dims[i];
		strides[i] = wide[i];
	}
	cudnnTensorDescriptor_t d;
	DNN(cudnnCreateTensorDescriptor(&d));
	DNN(cudnnSetTensorNdDescriptor(d, t.type, t.rank, dims, strides));
	return d;
}

descriptor pointwise(cudnnPointwiseMode_t mode, descriptor x, descriptor b, descriptor y) {
	descriptor settings = create(CUDNN_BACKEND_POINTWISE_DESCRIPTOR), d = create(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
	SET(settings, POINTWISE_MODE, POINTWISE_MODE, cudnnPointwiseMode_t, mode);
	SET(settings, POINTWISE_MATH_PREC, DATA_TYPE, cudnnDataType_t, CUDNN_DATA_FLOAT);
	SET_DESCRIPTORS(d, OPERATION_POINTWISE_PW_DESCRIPTOR, finalize(settings));
	SET_DESCRIPTORS(d, OPERATION_POINTWISE_XDESC, x);
	if (b) SET_DESCRIPTORS(d, OPERATION_POINTWISE_BDESC, b);
	SET_DESCRIPTORS(d, OPERATION_POINTWISE_YDESC, y);
	finalize(d);
	// An operation outlives the descriptors that it was made from.
	DNN(cudnnBackendDestroyDescriptor(settings));
	return d;
}

static descriptor convolution_settings(const struct convolution *c) {
	int rank = c->x.rank - 2;
	descriptor d = create(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
	SET(d, CONVOLUTION_COMP_TYPE, DATA_TYPE, cudnnDataType_t, CUDNN_DATA_FLOAT);
	SET(d, CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, cudnnConvolutionMode_t, c->flipped ? CUDNN_CONVOLUTION : CUDNN_CROSS_CORRELATION);
	SET_NUMBERS(d, CONVOLUTION_SPATIAL_DIMS, rank);
	DNN(cudnnBackendSetAttribute(d, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, rank, c->padding));
	DNN(cudnnBackendSetAttribute(d, CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, rank, c->padding));
	DNN(cudnnBackendSetAttribute(d, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, rank, c->strides));
	DNN(cudnnBackendSetAttribute(d, CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, rank, c->dilations));
	return finalize(d);
}

descriptor convolution_operation(const struct convolution *c, enum direction direction, descriptor y, float alpha, float beta) {
#define NAMES(operation, x, w, y) \
	{CUDNN_ATTR_OPERATION_CONVOLUTION_##operation##_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_##operation##_##x, \
		CUDNN_ATTR_OPERATION_CONVOLUTION_##operation##_##w, CUDNN_ATTR_OPERATION_CONVOLUTION_##operation##_##y, \
		CUDNN_ATTR_OPERATION_CONVOLUTION_##operation##_ALPHA, CUDNN_ATTR_OPERATION_CONVOLUTION_##operation##_BETA}
	static const cudnnBackendAttributeName_t names[][6] = {NAMES(FORWARD, X, W, Y), NAMES(BWD_DATA, DX, W, DY), NAMES(BWD_FILTER, X, DW, DY)};
	static const cudnnBackendDescriptorType_t types[] = {
		CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
		CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
		CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
	};
	descriptor d = create(types[direction]), parts[] = {convolution_settings(c), tensor(c->x), tensor(c->w), y ?: tensor(c->y)};
	for (int i = 0; i < 4; i++) DNN(cudnnBackendSetAttribute(d, names[direction][i], CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &parts[i]));
	DNN(cudnnBackendSetAttribute(d, names[direction][4], CUDNN_TYPE_FLOAT, 1, &alpha));
	DNN(cudnnBackendSetAttribute(d, names[direction][5], CUDNN_TYPE_FLOAT, 1, &beta));
	return finalize(d);
}

descriptor graph_of(int count, descriptor *operations) {
	descriptor d = create(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
	DNN(cudnnBackendSetAttribute(d, CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, count, operations));
	SET(d, OPERATIONGRAPH_HANDLE, HANDLE, cudnnHandle_t, handle);
	return finalize(d);
}

int propose(descriptor graph, cudnnBackendHeurMode_t mode, descriptor configs[MAX_CONFIGS]) {
	descriptor d = create(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
	SET_DESCRIPTORS(d, ENGINEHEUR_OPERATION_GRAPH, graph);
	SET(d, ENGINEHEUR_MODE, HEUR_MODE, cudnnBackendHeurMode_t, mode);
	int64_t count;
	DNN(cudnnBackendGetAttribute(finalize(d), CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &count, NULL));
	count = get_descriptors(d, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, count < MAX_CONFIGS ? count : MAX_CONFIGS, configs);
	DNN(cudnnBackendDestroyDescriptor(d));
	return count;
}

descriptor try_plan(descriptor config) {
	descriptor d = create(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
	SET_DESCRIPTORS(d, EXECUTION_PLAN_ENGINE_CONFIG, config);
	SET(d, EXECUTION_PLAN_HANDLE, HANDLE, cudnnHandle_t, handle);
	if (!cudnnBackendFinalize(d)) return d;
	DNN(cudnnBackendDestroyDescriptor(d));
	return NULL;
}

descriptor first_plan(descriptor graph) {
	descriptor configs[MAX_CONFIGS];
	int count = propose(graph, CUDNN_HEUR_MODE_A, configs);
	for (int i = 0; i < count; i++) {
		descriptor plan = try_plan(configs[i]);
		if (plan) return plan;
	}
	FAIL("none of %d engines can run the graph", count);
}

cudnnStatus_t try_execute(descriptor plan, int count, const int64_t *uids, void *const *pointers, void *workspace) {
	descriptor pack = create(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
	DNN(cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, count, pointers));
	DNN(cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, count, uids));
	SET(pack, VARIANT_PACK_WORKSPACE, VOID_PTR, void *, workspace);
	cudnnStatus_t status = cudnnBackendExecute(handle, plan, finalize(pack));
	DNN(cudnnBackendDestroyDescriptor(pack));
	return status;
}
