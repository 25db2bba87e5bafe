// The older calls of convolution, pooling and sampling that need more than the table says: the choice of an algorithm, and whether it repeats.
#include "cudnn.h"

cudnnStatus_t cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t convolution, int h_padding, int w_padding, int h_stride, int w_stride,
	int h_dilation, int w_dilation, cudnnConvolutionMode_t mode, cudnnDataType_t compute_type) {
	return cudnnSetConvolutionNdDescriptor(
		convolution, 2, (int[]){h_padding, w_padding}, (int[]){h_stride, w_stride}, (int[]){h_dilation, w_dilation}, mode, compute_type);
}

// The three types of result differ only in the enumeration of their algorithms.
typedef cudnnConvolutionFwdAlgoPerf_t algorithm_result;

// MAX_RESULTS is more than any direction has algorithms, with and without tensor cores.
enum { MAX_RESULTS = 32 };

struct ranking {
	algorithm_result results[MAX_RESULTS];
	int count;
};

// The order in which results are offered.
enum standing { PREFERRED, USABLE, UNUSABLE, STANDINGS };

static enum standing standing_of(const algorithm_result *result, bool prefer_repeating) {
	if (result->status) return UNUSABLE;
	return prefer_repeating && result->determinism == CUDNN_DETERMINISTIC ? PREFERRED : USABLE;
}

// offer asks an encoded question, which fills the ranking, and gives the program the best results whose workspace fits.
static cudnnStatus_t offer(struct encoder *e, struct ranking *ranking, size_t workspace_size, int room, int *count, void *results) {
	if (room < 1 || !count || !results) return fail(CUDNN_STATUS_BAD_PARAM, "there is no room for the results");
	TRY(ask(e));
	int found = ranking->count < MAX_RESULTS ? ranking->count : MAX_RESULTS;
	for (int i = 0; i < found; i++) {
		algorithm_result *result = &ranking->results[i];
		if (!result->status && result->memory > workspace_size) result->status = CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED;
	}
	*count = 0;
	bool prefer_repeating = prefers_repeating();
	for (enum standing standing = PREFERRED; standing < STANDINGS; standing++) {
		for (int i = 0; i < found && *count < room; i++) {
			if (standing_of(&ranking->results[i], prefer_repeating) != standing) continue;
			memcpy((char *)results + *count * sizeof(algorithm_result), &ranking->results[i], sizeof(algorithm_result));
			++*count;
		}
	}
	return CUDNN_STATUS_SUCCESS;
}

// CHOICES defines the three calls that choose an algorithm for one direction. The calls that would time the algorithms give the
// heuristic's order, since a question may not write to the program's memory.
#define CHOICES(direction, result_type, first_type, second_type, output_type) \
	cudnnStatus_t cudnnFindConvolution##direction##AlgorithmEx(cudnnHandle_t handle, first_type first, const void *first_data, second_type second, \
		const void *second_data, cudnnConvolutionDescriptor_t convolution, output_type output, void *output_data, int room, int *count, \
		result_type *results, void *workspace, size_t workspace_size) { \
		(void)first_data, (void)second_data, (void)output_data, (void)workspace; \
		struct ranking ranking; \
		ENCODER(e); \
		encode_cudnnGetConvolution##direction##Algorithm_v7( \
			e, handle, first, second, convolution, output, MAX_RESULTS, &ranking.count, (void *)ranking.results); \
		return offer(e, &ranking, workspace_size, room, count, results); \
	} \
	cudnnStatus_t cudnnGetConvolution##direction##Algorithm_v7(cudnnHandle_t handle, first_type first, second_type second, \
		cudnnConvolutionDescriptor_t convolution, output_type output, int room, int *count, result_type *results) { \
		return cudnnFindConvolution##direction##AlgorithmEx( \
			handle, first, NULL, second, NULL, convolution, output, NULL, room, count, results, NULL, SIZE_MAX); \
	} \
	cudnnStatus_t cudnnFindConvolution##direction##Algorithm(cudnnHandle_t handle, first_type first, second_type second, \
		cudnnConvolutionDescriptor_t convolution, output_type output, int room, int *count, result_type *results) { \
		return cudnnGetConvolution##direction##Algorithm_v7(handle, first, second, convolution, output, room, count, results); \
	}

CHOICES(Forward, cudnnConvolutionFwdAlgoPerf_t, cudnnTensorDescriptor_t, cudnnFilterDescriptor_t, cudnnTensorDescriptor_t)
CHOICES(BackwardData, cudnnConvolutionBwdDataAlgoPerf_t, cudnnFilterDescriptor_t, cudnnTensorDescriptor_t, cudnnTensorDescriptor_t)
CHOICES(BackwardFilter, cudnnConvolutionBwdFilterAlgoPerf_t, cudnnTensorDescriptor_t, cudnnTensorDescriptor_t, cudnnFilterDescriptor_t)

// cuDNN's guide lists the calls that use atomics. They are the four below, and one algorithm of the CTC loss.

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void *alpha, cudnnFilterDescriptor_t w_desc, const void *w,
	cudnnTensorDescriptor_t dy_desc, const void *dy, cudnnConvolutionDescriptor_t convolution, cudnnConvolutionBwdDataAlgo_t algorithm, void *workspace,
	size_t workspace_size, const void *beta, cudnnTensorDescriptor_t dx_desc, void *dx) {
	ENCODER(e);
	encode_cudnnConvolutionBackwardData(e, handle, alpha, w_desc, w, dy_desc, dy, convolution, algorithm, workspace, workspace_size, beta, dx_desc, dx);
	e->may_differ = algorithm == CUDNN_CONVOLUTION_BWD_DATA_ALGO_0;
	return submit(e, __func__);
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void *alpha, cudnnTensorDescriptor_t x_desc, const void *x,
	cudnnTensorDescriptor_t dy_desc, const void *dy, cudnnConvolutionDescriptor_t convolution, cudnnConvolutionBwdFilterAlgo_t algorithm, void *workspace,
	size_t workspace_size, const void *beta, cudnnFilterDescriptor_t dw_desc, void *dw) {
	ENCODER(e);
	encode_cudnnConvolutionBackwardFilter(e, handle, alpha, x_desc, x, dy_desc, dy, convolution, algorithm, workspace, workspace_size, beta, dw_desc, dw);
	e->may_differ = algorithm == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0 || algorithm == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3;
	return submit(e, __func__);
}

cudnnStatus_t cudnnSpatialTfSamplerBackward(cudnnHandle_t handle, cudnnSpatialTransformerDescriptor_t transformer, const void *alpha,
	cudnnTensorDescriptor_t x_desc, const void *x, const void *beta, cudnnTensorDescriptor_t dx_desc, void *dx, const void *grid_alpha,
	cudnnTensorDescriptor_t dy_desc, const void *dy, const void *grid, const void *grid_beta, void *d_grid) {
	ENCODER(e);
	encode_cudnnSpatialTfSamplerBackward(e, handle, transformer, alpha, x_desc, x, beta, dx_desc, dx, grid_alpha, dy_desc, dy, grid, grid_beta, d_grid);
	e->may_differ = true;
	return submit(e, __func__);
}

cudnnStatus_t cudnnPoolingBackward(cudnnHandle_t handle, cudnnPoolingDescriptor_t pooling, const void *alpha, cudnnTensorDescriptor_t y_desc,
	const void *y, cudnnTensorDescriptor_t dy_desc, const void *dy, cudnnTensorDescriptor_t x_desc, const void *x, const void *beta,
	cudnnTensorDescriptor_t dx_desc, void *dx) {
	ENCODER(e);
	encode_cudnnPoolingBackward(e, handle, pooling, alpha, y_desc, y, dy_desc, dy, x_desc, x, beta, dx_desc, dx);
	e->may_differ = pooling && *(const cudnnPoolingMode_t *)notes_of(pooling) == CUDNN_POOLING_MAX;
	return submit(e, __func__);
}

cudnnStatus_t cudnnSetPoolingNdDescriptor(cudnnPoolingDescriptor_t pooling, cudnnPoolingMode_t mode, cudnnNanPropagation_t nans, int rank,
	const int *window, const int *padding, const int *strides) {
	ENCODER(e);
	encode_cudnnSetPoolingNdDescriptor(e, pooling, mode, nans, rank, window, padding, strides);
	TRY(record(e, pooling, cudnnPoolingDescriptor_t_creator));
	*(cudnnPoolingMode_t *)notes_of(pooling) = mode;
	return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetPooling2dDescriptor(cudnnPoolingDescriptor_t pooling, cudnnPoolingMode_t mode, cudnnNanPropagation_t nans, int height, int width,
	int h_padding, int w_padding, int h_stride, int w_stride) {
	return cudnnSetPoolingNdDescriptor(pooling, mode, nans, 2, (int[]){height, width}, (int[]){h_padding, w_padding}, (int[]){h_stride, w_stride});
}
