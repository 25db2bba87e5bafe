// The CTC loss, whose older form takes its labels in host memory.
#include "cudnn.h"

int batch_size(cudnnTensorDescriptor_t probabilities) { return probabilities ? ((const struct shape *)notes_of(probabilities))->dims[1] : 0; }

// For a negative length the count is one that no list can have, which makes the call fail.
int64_t label_count(cudnnTensorDescriptor_t probabilities, const int *lengths) {
	int64_t count = 0;
	for (int i = 0; lengths && i < batch_size(probabilities); i++) {
		if (lengths[i] < 0) return INT64_MAX;
		count += lengths[i];
	}
	return count;
}

cudnnStatus_t cudnnCTCLoss(cudnnHandle_t handle, cudnnTensorDescriptor_t x_desc, const void *x, const int *labels, const int *label_lengths,
	const int *input_lengths, void *costs, cudnnTensorDescriptor_t dx_desc, void *dx, cudnnCTCLossAlgo_t algorithm, cudnnCTCLossDescriptor_t loss,
	void *workspace, size_t workspace_size) {
	ENCODER(e);
	encode_cudnnCTCLoss(e, handle, x_desc, x, labels, label_lengths, input_lengths, costs, dx_desc, dx, algorithm, loss, workspace, workspace_size);
	e->may_differ = algorithm != CUDNN_CTC_LOSS_ALGO_DETERMINISTIC;
	return submit(e, __func__);
}

cudnnStatus_t cudnnCTCLoss_v8(cudnnHandle_t handle, cudnnCTCLossAlgo_t algorithm, cudnnCTCLossDescriptor_t loss, cudnnTensorDescriptor_t x_desc,
	const void *x, const int *labels, const int *label_lengths, const int *input_lengths, void *costs, cudnnTensorDescriptor_t dx_desc, void *dx,
	size_t workspace_size, void *workspace) {
	ENCODER(e);
	encode_cudnnCTCLoss_v8(e, handle, algorithm, loss, x_desc, x, labels, label_lengths, input_lengths, costs, dx_desc, dx, workspace_size, workspace);
	e->may_differ = algorithm != CUDNN_CTC_LOSS_ALGO_DETERMINISTIC;
	return submit(e, __func__);
}
