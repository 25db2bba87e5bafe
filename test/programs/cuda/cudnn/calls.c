// Makes each call that is older than the graph backend, in opaque mode, with arguments that all differ.
#include "common.h"

enum { MEMORY = 1 << 18, SPACE = 8192 };

static char *memory;
static cudnnDataType_t type;

// P(n) is a device address, and S(n) a scale in the host's memory that has the type which the tensors call for.
#define P(n) ((void *)(memory + 16 * (n)))
#define S(n) (type == CUDNN_DATA_DOUBLE ? (void *)&(double){n + 0.1} : (void *)&(float){n + 0.1f})
// The workspace is not aligned, so that the worker passes it on.
#define WORKSPACE P(1001)
#define RESERVE P(2000)

// ASK prints what a query stores in size.
static size_t size;
#define ASK(call) \
	do { \
		DNN(call); \
		printf("line %d: %zu\n", __LINE__, size); \
	} while (0)

// sparse returns a tensor whose gaps tell it from others of the same dimensions.
static cudnnTensorDescriptor_t sparse(int gap, int n, int c, int h, int w) {
	cudnnTensorDescriptor_t d;
	DNN(cudnnCreateTensorDescriptor(&d));
	DNN(cudnnSetTensor4dDescriptorEx(d, type, n, c, h, w, c * h * w + gap, h * w, w, 1));
	return d;
}

static void print_tensor(cudnnTensorDescriptor_t d) {
	cudnnDataType_t its_type = 0;
	int rank, dims[8], strides[8];
	DNN(cudnnGetTensorNdDescriptor(d, 8, &its_type, &rank, dims, strides));
	printf("type %d:", its_type);
	for (int i = 0; i < rank; i++) printf(" %d/%d", dims[i], strides[i]);
	puts("");
}

static cudnnActivationDescriptor_t activation(void) {
	cudnnActivationDescriptor_t d;
	DNN(cudnnCreateActivationDescriptor(&d));
	DNN(cudnnSetActivationDescriptor(d, CUDNN_ACTIVATION_CLIPPED_RELU, CUDNN_PROPAGATE_NAN, 6.5));
	return d;
}

static void tensors(void) {
	cudnnTensorDescriptor_t x = sparse(0, 2, 3, 4, 5), y = sparse(1, 2, 3, 4, 5), dx = sparse(2, 2, 3, 4, 5), dy = sparse(3, 2, 3, 4, 5);
	// The last setting counts, whichever calls made the earlier ones.
	DNN(cudnnSetTensor4dDescriptor(x, CUDNN_TENSOR_NCHW, type, 9, 9, 9, 9));
	DNN(cudnnSetTensorNdDescriptorEx(x, CUDNN_TENSOR_NHWC, type, 5, (int[]){2, 3, 4, 5, 6}));
	print_tensor(x);
	ASK(cudnnGetTensorSizeInBytes(x, &size));
	DNN(cudnnSetTensor4dDescriptor(x, CUDNN_TENSOR_NHWC, type, 2, 3, 4, 5));
	int n[8];
	cudnnDataType_t its_type;
	DNN(cudnnGetTensor4dDescriptor(x, &its_type, n, n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7));
	printf("type %d: %d %d %d %d, %d %d %d %d\n", its_type, n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7]);

	cudnnActivationDescriptor_t function = activation();
	DNN(cudnnAddTensor(handle, S(1), x, P(1), S(2), y, P(2)));
	DNN(cudnnTransformTensor(handle, S(1), x, P(1), S(2), y, P(2)));
	DNN(cudnnActivationForward(handle, function, S(1), x, P(1), S(2), y, P(2)));
	DNN(cudnnActivationBackward(handle, function, S(1), y, P(1), dy, P(2), x, P(3), S(2), dx, P(4)));
	DNN(cudnnSoftmaxForward(handle, CUDNN_SOFTMAX_LOG, CUDNN_SOFTMAX_MODE_CHANNEL, S(1), x, P(1), S(2), y, P(2)));
	DNN(cudnnSoftmaxBackward(handle, CUDNN_SOFTMAX_LOG, CUDNN_SOFTMAX_MODE_CHANNEL, S(1), y, P(1), dy, P(2), S(2), dx, P(3)));
	DNN(cudnnDestroyActivationDescriptor(function));

	cudnnPoolingDescriptor_t pooling;
	DNN(cudnnCreatePoolingDescriptor(&pooling));
	DNN(cudnnSetPooling2dDescriptor(pooling, CUDNN_POOLING_MAX_DETERMINISTIC, CUDNN_PROPAGATE_NAN, 3, 4, 1, 2, 5, 6));
	DNN(cudnnGetPooling2dForwardOutputDim(pooling, x, n, n + 1, n + 2, n + 3));
	DNN(cudnnPoolingForward(handle, pooling, S(1), x, P(1), S(2), y, P(2)));
	DNN(cudnnSetPoolingNdDescriptor(pooling, CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING, 0, 2, (int[]){2, 3}, (int[]){0, 1}, (int[]){1, 2}));
	DNN(cudnnGetPoolingNdForwardOutputDim(pooling, x, 4, n + 4));
	printf("pooled %d %d %d %d, %d %d %d %d\n", n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7]);
	DNN(cudnnPoolingBackward(handle, pooling, S(1), y, P(1), dy, P(2), x, P(3), S(2), dx, P(4)));
	DNN(cudnnDestroyPoolingDescriptor(pooling));

	cudnnSpatialTransformerDescriptor_t transformer;
	DNN(cudnnCreateSpatialTransformerDescriptor(&transformer));
	DNN(cudnnSetSpatialTransformerNdDescriptor(transformer, CUDNN_SAMPLER_BILINEAR, type, 4, (int[]){2, 3, 4, 5}));
	DNN(cudnnSpatialTfGridGeneratorForward(handle, transformer, P(1), P(2)));
	DNN(cudnnSpatialTfGridGeneratorBackward(handle, transformer, P(1), P(2)));
	DNN(cudnnSpatialTfSamplerForward(handle, transformer, S(1), x, P(1), P(2), S(2), y, P(3)));
	DNN(cudnnSpatialTfSamplerBackward(handle, transformer, S(1), x, P(1), S(2), dx, P(2), S(3), dy, P(3), P(4), S(4), P(5)));
	DNN(cudnnDestroySpatialTransformerDescriptor(transformer));
	DNN(cudnnDestroyTensorDescriptor(x));
}

static void batch_normalization(void) {
	const cudnnBatchNormMode_t mode = CUDNN_BATCHNORM_SPATIAL;
	const cudnnBatchNormOps_t ops = CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION;
	cudnnTensorDescriptor_t x = sparse(0, 2, 3, 4, 5), y = sparse(1, 2, 3, 4, 5), z = sparse(2, 2, 3, 4, 5), dx = sparse(3, 2, 3, 4, 5);
	cudnnTensorDescriptor_t dy = sparse(4, 2, 3, 4, 5), scale = sparse(0, 1, 1, 1, 1);
	cudnnActivationDescriptor_t function = activation();
	DNN(cudnnDeriveBNTensorDescriptor(scale, x, CUDNN_BATCHNORM_PER_ACTIVATION));
	print_tensor(scale);
	DNN(cudnnDeriveBNTensorDescriptor(scale, x, mode));
	print_tensor(scale);
	ASK(cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(handle, mode, ops, x, z, y, scale, function, &size));
	ASK(cudnnGetBatchNormalizationBackwardExWorkspaceSize(handle, mode, ops, x, y, dy, z, dx, scale, function, &size));
	ASK(cudnnGetBatchNormalizationTrainingExReserveSpaceSize(handle, mode, ops, function, x, &size));
	DNN(cudnnBatchNormalizationForwardInference(handle, mode, S(1), S(2), x, P(1), y, P(2), scale, P(3), P(4), P(5), P(6), 0.25));
	DNN(cudnnBatchNormalizationForwardTraining(handle, mode, S(1), S(2), x, P(1), y, P(2), scale, P(3), P(4), 0.3, P(5), P(6), 0.25, P(7), P(8)));
	DNN(cudnnBatchNormalizationForwardTrainingEx(handle, mode, ops, S(1), S(2), x, P(1), z, P(2), y, P(3), scale, P(4), P(5), 0.3, P(6), P(7), 0.25, P(8),
		P(9), function, WORKSPACE, SPACE, RESERVE, SPACE + 1));
	DNN(cudnnBatchNormalizationBackward(handle, mode, S(1), S(2), S(3), S(4), x, P(1), dy, P(2), dx, P(3), scale, P(4), P(5), P(6), 0.25, P(7), P(8)));
	DNN(cudnnBatchNormalizationBackwardEx(handle, mode, ops, S(1), S(2), S(3), S(4), x, P(1), y, P(2), dy, P(3), z, P(4), dx, P(5), scale, P(6), P(7), P(8),
		P(9), 0.25, P(10), P(11), function, WORKSPACE, SPACE, RESERVE, SPACE + 1));
}

#define PRINT_RESULTS(results) \
	for (int i = 0; i < count; i++) printf("algorithm %d: %d %zu %d\n", results[i].algo, results[i].status, results[i].memory, results[i].determinism)

static void convolutions(void) {
	cudnnTensorDescriptor_t x = sparse(0, 2, 4, 7, 6), y = sparse(0, 2, 6, 4, 4), z = sparse(1, 2, 6, 4, 4), bias = sparse(0, 1, 6, 1, 1);
	cudnnFilterDescriptor_t w;
	cudnnConvolutionDescriptor_t c;
	DNN(cudnnCreateFilterDescriptor(&w));
	DNN(cudnnSetFilterNdDescriptor(w, type, CUDNN_TENSOR_NHWC, 4, (int[]){6, 2, 3, 2}));
	DNN(cudnnCreateConvolutionDescriptor(&c));
	DNN(cudnnSetConvolutionNdDescriptor(c, 2, (int[]){1, 0}, (int[]){2, 1}, (int[]){1, 2}, CUDNN_CROSS_CORRELATION, type));
	DNN(cudnnSetConvolutionGroupCount(c, 2));
	DNN(cudnnSetConvolutionMathType(c, CUDNN_FMA_MATH));
	int n[8], count;
	cudnnDataType_t its_type;
	cudnnTensorFormat_t format;
	DNN(cudnnGetFilterNdDescriptor(w, 4, &its_type, &format, &count, n));
	printf("filter %d %d %d: %d %d %d %d\n", its_type, format, count, n[0], n[1], n[2], n[3]);
	DNN(cudnnGetConvolution2dForwardOutputDim(c, x, w, n, n + 1, n + 2, n + 3));
	DNN(cudnnGetConvolutionNdForwardOutputDim(c, x, w, 4, n + 4));
	printf("convolved %d %d %d %d, %d %d %d %d\n", n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7]);
	DNN(cudnnGetConvolutionForwardAlgorithmMaxCount(handle, n));
	DNN(cudnnGetConvolutionBackwardDataAlgorithmMaxCount(handle, n + 1));
	DNN(cudnnGetConvolutionBackwardFilterAlgorithmMaxCount(handle, n + 2));
	printf("algorithms %d %d %d\n", n[0], n[1], n[2]);

	cudnnConvolutionFwdAlgoPerf_t forward[8];
	cudnnConvolutionBwdDataAlgoPerf_t data[8];
	cudnnConvolutionBwdFilterAlgoPerf_t filter[8];
	DNN(cudnnGetConvolutionForwardAlgorithm_v7(handle, x, w, c, y, 2, &count, forward));
	PRINT_RESULTS(forward);
	DNN(cudnnFindConvolutionForwardAlgorithmEx(handle, x, P(1), w, P(2), c, y, P(3), 8, &count, forward, WORKSPACE, SPACE));
	PRINT_RESULTS(forward);
	DNN(cudnnGetConvolutionBackwardDataAlgorithm_v7(handle, w, y, c, x, 8, &count, data));
	PRINT_RESULTS(data);
	DNN(cudnnGetConvolutionBackwardFilterAlgorithm_v7(handle, x, y, c, w, 8, &count, filter));
	PRINT_RESULTS(filter);
	ASK(cudnnGetConvolutionForwardWorkspaceSize(handle, x, w, c, y, 2, &size));
	ASK(cudnnGetConvolutionBackwardDataWorkspaceSize(handle, w, y, c, x, 1, &size));
	ASK(cudnnGetConvolutionBackwardFilterWorkspaceSize(handle, x, y, c, w, 2, &size));
	DNN(cudnnConvolutionForward(handle, S(1), x, P(1), w, P(2), c, 2, WORKSPACE, SPACE, S(2), y, P(3)));
	DNN(cudnnConvolutionBiasActivationForward(handle, S(1), x, P(1), w, P(2), c, 1, WORKSPACE, SPACE, S(2), z, P(3), bias, P(4), activation(), y, P(5)));
	DNN(cudnnConvolutionBackwardData(handle, S(1), w, P(1), y, P(2), c, 1, WORKSPACE, SPACE, S(2), x, P(3)));
	DNN(cudnnConvolutionBackwardFilter(handle, S(1), x, P(1), y, P(2), c, 2, WORKSPACE, SPACE, S(2), w, P(3)));
	DNN(cudnnConvolutionBackwardBias(handle, S(1), y, P(1), S(2), bias, P(2)));
	DNN(cudnnDestroyFilterDescriptor(w));
	DNN(cudnnDestroyConvolutionDescriptor(c));
}

static cudnnRNNDataDescriptor_t sequences(int vector_size, void *fill) {
	cudnnRNNDataDescriptor_t d;
	DNN(cudnnCreateRNNDataDescriptor(&d));
	DNN(cudnnSetRNNDataDescriptor(d, type, CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED, 5, 3, vector_size, (int[]){5, 4, 2}, fill));
	return d;
}

static void print_weights(cudnnRNNDescriptor_t rnn, size_t weights_size, int layer, int part) {
	cudnnTensorDescriptor_t matrix_desc = sparse(0, 1, 1, 1, 1), bias_desc = sparse(0, 1, 1, 1, 1);
	void *matrix, *bias;
	DNN(cudnnGetRNNWeightParams(handle, rnn, layer, weights_size, P(3001), part, matrix_desc, &matrix, bias_desc, &bias));
	printf("matrix at %td, bias at %td\n", matrix ? (char *)matrix - memory : -1, bias ? (char *)bias - memory : -1);
	print_tensor(matrix_desc);
	print_tensor(bias_desc);
}

static void recurrent_networks(void) {
	cudnnDropoutDescriptor_t dropout;
	cudnnRNNDescriptor_t rnn;
	cudnnTensorDescriptor_t h = sparse(0, 4, 3, 2, 1), c = sparse(0, 4, 3, 6, 1);
	cudnnRNNDataDescriptor_t x = sequences(7, NULL), y = sequences(4, S(7));
	DNN(cudnnCreateDropoutDescriptor(&dropout));
	ASK(cudnnDropoutGetStatesSize(handle, &size));
	size_t states_size = size, weights_size, reserve_size;
	DNN(cudnnSetDropoutDescriptor(dropout, handle, 0, NULL, 0, 0));
	DNN(cudnnCreateRNNDescriptor(&rnn));
	DNN(cudnnSetRNNDescriptor_v8(rnn, CUDNN_RNN_ALGO_PERSIST_STATIC, CUDNN_LSTM, CUDNN_RNN_DOUBLE_BIAS, CUDNN_BIDIRECTIONAL, CUDNN_LINEAR_INPUT, type, type,
		CUDNN_FMA_MATH, 7, 6, 2, 2, dropout, 1));
	DNN(cudnnGetRNNWeightSpaceSize(handle, rnn, &weights_size));
	ASK(cudnnGetRNNTempSpaceSizes(handle, rnn, CUDNN_FWD_MODE_INFERENCE, x, &size, NULL));
	ASK(cudnnGetRNNTempSpaceSizes(handle, rnn, CUDNN_FWD_MODE_TRAINING, x, &size, &reserve_size));
	printf("weights %zu, reserve %zu\n", weights_size, reserve_size);
	print_weights(rnn, weights_size, 0, 1);
	print_weights(rnn, weights_size, 3, 8);
	DNN(cudnnRNNForward(handle, rnn, CUDNN_FWD_MODE_INFERENCE, NULL, x, P(1), y, P(2), h, NULL, P(3), c, NULL, P(4), weights_size, P(3001), SPACE, WORKSPACE, 0, NULL));

	// The network follows a change to its dropout. The states are seeded once, and then advance.
	DNN(cudnnSetDropoutDescriptor(dropout, handle, 0.25f, P(4000), states_size, 0x123456789a));
	for (int step = 0; step < 2; step++) {
		DNN(cudnnRNNForward(handle, rnn, CUDNN_FWD_MODE_TRAINING, P(1), x, P(2), y, P(3), h, P(4), P(5), c, P(6), P(7), weights_size, P(3001), SPACE, WORKSPACE,
			reserve_size, RESERVE));
	}
	DNN(cudnnRNNBackwardData_v8(handle, rnn, P(1), y, P(2), P(3), x, P(4), h, P(5), P(6), P(7), c, P(8), P(9), P(10), weights_size, P(3001), SPACE, WORKSPACE,
		reserve_size, RESERVE));
	DNN(cudnnRNNBackwardWeights_v8(handle, rnn, CUDNN_WGRAD_MODE_SET, P(1), x, P(2), h, P(3), y, P(4), weights_size, P(3001), SPACE, WORKSPACE, reserve_size, RESERVE));
	DNN(cudnnDestroyRNNDescriptor(rnn));
	DNN(cudnnDestroyRNNDataDescriptor(x));

	DNN(cudnnRestoreDropoutDescriptor(dropout, handle, 0.5f, P(4100), states_size, 77));
	ASK(cudnnDropoutGetReserveSpaceSize(h, &size));
	DNN(cudnnDropoutForward(handle, dropout, h, P(1), c, P(2), RESERVE, size));
	DNN(cudnnDropoutBackward(handle, dropout, h, P(1), c, P(2), RESERVE, size));
	DNN(cudnnDestroyDropoutDescriptor(dropout));
}

static void losses(void) {
	cudnnTensorDescriptor_t x = older_tensor((struct tensor){0, 3, {9, 3, 5}}), dx = older_tensor((struct tensor){0, 3, {9, 3, 5}, true});
	const int labels[] = {1, 2, 3, 4, 1, 3}, label_lengths[] = {2, 3, 1}, input_lengths[] = {9, 8, 7};
	cudnnCTCLossDescriptor_t loss;
	DNN(cudnnCreateCTCLossDescriptor(&loss));
	DNN(cudnnSetCTCLossDescriptorEx(loss, CUDNN_DATA_FLOAT, CUDNN_LOSS_NORMALIZATION_SOFTMAX, CUDNN_PROPAGATE_NAN));
	ASK(cudnnGetCTCLossWorkspaceSize(handle, x, dx, labels, label_lengths, input_lengths, CUDNN_CTC_LOSS_ALGO_DETERMINISTIC, loss, &size));
	DNN(cudnnCTCLoss(handle, x, P(1), labels, label_lengths, input_lengths, P(2), dx, P(3), CUDNN_CTC_LOSS_ALGO_DETERMINISTIC, loss, WORKSPACE, SPACE));
	DNN(cudnnSetCTCLossDescriptor_v9(loss, CUDNN_DATA_FLOAT, CUDNN_LOSS_NORMALIZATION_NONE, CUDNN_CTC_SKIP_OOB_GRADIENTS, 255));
	ASK(cudnnGetCTCLossWorkspaceSize_v8(handle, CUDNN_CTC_LOSS_ALGO_DETERMINISTIC, loss, x, dx, &size));
	DNN(cudnnCTCLoss_v8(handle, CUDNN_CTC_LOSS_ALGO_DETERMINISTIC, loss, x, P(1), P(2), P(3), P(4), P(5), dx, P(6), SPACE, WORKSPACE));
	DNN(cudnnDestroyCTCLossDescriptor(loss));
}

void every_call(void) {
	start();
	CALL(cuMemAlloc_v2, (CUdeviceptr *)&memory, MEMORY);
	CALL(cuMemsetD8_v2, (CUdeviceptr)memory, 0, MEMORY);
	void (*const parts[])(void) = {tensors, batch_normalization, convolutions, recurrent_networks, losses};
	for (type = CUDNN_DATA_FLOAT; type <= CUDNN_DATA_HALF; type++) {
		for (size_t i = 0; i < COUNT(parts); i++) parts[i]();
		static char copy[MEMORY];
		CALL(cuMemcpyDtoH_v2, copy, (CUdeviceptr)memory, MEMORY);
		printf("memory %016" PRIx64 "\n", digest(0, copy, MEMORY));
	}
}
