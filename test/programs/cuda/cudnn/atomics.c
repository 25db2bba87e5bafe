// Makes one call that may or may not use atomics, in opaque mode, and reads its result. CALL names the call, and CHOICE its algorithm or mode.
#include "common.h"

void one_call(void) {
	start();
	const char *call = getenv("CALL");
	const int choice = atoi(getenv("CHOICE"));
	const float one = 1;
	void *p;
	CALL(cuMemAlloc_v2, (CUdeviceptr *)&p, 1 << 16);
	const struct convolution c = {{'x', 4, {1, 1, 2, 2}}, {'w', 4, {1, 1, 1, 1}}, {'y', 4, {1, 1, 2, 2}}, {0, 0}, {1, 1}, {1, 1}};
	cudnnTensorDescriptor_t t = older_tensor(c.x);
	cudnnFilterDescriptor_t w;
	cudnnConvolutionDescriptor_t convolution;
	cudnnPoolingDescriptor_t pooling;
	DNN(cudnnCreateFilterDescriptor(&w));
	DNN(cudnnSetFilter4dDescriptor(w, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 1, 1, 1, 1));
	DNN(cudnnCreateConvolutionDescriptor(&convolution));
	DNN(cudnnSetConvolution2dDescriptor(convolution, 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
	DNN(cudnnCreatePoolingDescriptor(&pooling));
	DNN(cudnnSetPooling2dDescriptor(pooling, choice, CUDNN_PROPAGATE_NAN, 1, 1, 0, 0, 1, 1));

	if (!strcmp(call, "engine")) {
		descriptor configs[MAX_CONFIGS];
		int count = propose(GRAPH(convolution_operation(&c, FORWARD, NULL, 1, 0)), CUDNN_HEUR_MODE_FALLBACK, configs);
		DNN(try_execute(try_plan(configs[choice % count]), 3, (int64_t[]){'x', 'w', 'y'}, (void *[]){p, p, p}, p));
	} else if (!strcmp(call, "products")) {
		// cudnn-frontend spells attention with two matrix products, and its gradient with five.
		descriptor products[5];
		for (int i = 0; i < choice; i++) {
			products[i] = create(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR);
			SET_DESCRIPTORS(products[i], OPERATION_MATMUL_ADESC, tensor(c.x));
			SET_DESCRIPTORS(products[i], OPERATION_MATMUL_BDESC, tensor(c.w));
			SET_DESCRIPTORS(products[i], OPERATION_MATMUL_CDESC, tensor(c.y));
			finalize(products[i]);
		}
		DNN(try_execute(first_plan(graph_of(choice, products)), 3, (int64_t[]){'x', 'w', 'y'}, (void *[]){p, p, p}, p));
	} else if (!strcmp(call, "data")) {
		DNN(cudnnConvolutionBackwardData(handle, &one, w, p, t, p, convolution, choice, NULL, 0, &one, t, p));
	} else if (!strcmp(call, "filter")) {
		DNN(cudnnConvolutionBackwardFilter(handle, &one, t, p, t, p, convolution, choice, NULL, 0, &one, w, p));
	} else if (!strcmp(call, "pooling")) {
		DNN(cudnnPoolingBackward(handle, pooling, &one, t, p, t, p, t, p, &one, t, p));
	} else if (!strcmp(call, "loss")) {
		DNN(cudnnCTCLoss(handle, t, p, (int[]){1}, (int[]){1}, (int[]){1}, p, t, p, choice, NULL, NULL, 0));
	} else if (!strcmp(call, "loss_v8")) {
		DNN(cudnnCTCLoss_v8(handle, choice, NULL, t, p, p, p, p, p, t, p, 0, NULL));
	} else {
		DNN(cudnnSpatialTfSamplerBackward(handle, NULL, &one, t, p, &one, t, p, &one, t, p, p, &one, p));
	}
	print_word((CUdeviceptr)p);
}
