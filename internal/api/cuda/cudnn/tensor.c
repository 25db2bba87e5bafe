// The older descriptors of tensors and filters, which a program can read back.
#include <limits.h>

#include "cudnn.h"

_Static_assert(sizeof(struct shape) <= sizeof((struct recording *)0)->notes, "a shape is kept in a descriptor's notes");

enum { LEAST_TENSOR_RANK = 2, LEAST_FILTER_RANK = 3 };

static cudnnStatus_t null_argument(void) { return fail(CUDNN_STATUS_BAD_PARAM, "a descriptor or a list is null"); }

static cudnnStatus_t take_dims(struct shape *shape, int least_rank, const int *dims) {
	if (!dims) return null_argument();
	if (shape->rank < least_rank) return fail(CUDNN_STATUS_BAD_PARAM, "the descriptor needs at least %d dimensions", least_rank);
	if (shape->rank > MAX_RANK) return fail(CUDNN_STATUS_NOT_SUPPORTED, "a descriptor has at most %d dimensions", MAX_RANK);
	if ((unsigned)shape->type > CUDNN_DATA_COMPLEX_FP64) return fail(CUDNN_STATUS_BAD_PARAM, "there is no data type %d", shape->type);
	if ((unsigned)shape->format > CUDNN_TENSOR_NCHW_VECT_C) return fail(CUDNN_STATUS_BAD_PARAM, "there is no format %d", shape->format);
	for (int i = 0; i < shape->rank; i++) {
		if (dims[i] <= 0) return fail(CUDNN_STATUS_BAD_PARAM, "dimension %d is not positive", i);
		shape->dims[i] = dims[i];
	}
	return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t take_strided(struct shape *shape, const int *dims, const int *strides) {
	TRY(take_dims(shape, LEAST_TENSOR_RANK, dims));
	if (!strides) return null_argument();
	for (int i = 0; i < shape->rank; i++) {
		if (!strides[i]) return fail(CUDNN_STATUS_BAD_PARAM, "stride %d is zero", i);
		shape->strides[i] = strides[i];
	}
	return CUDNN_STATUS_SUCCESS;
}

// channels_in_element is more than one for the types that hold several channels.
static int channels_in_element(cudnnDataType_t type) {
	return type == CUDNN_DATA_INT8x32 ? 32 : type == CUDNN_DATA_INT8x4 || type == CUDNN_DATA_UINT8x4 ? 4 : 1;
}

// take_packed gives a shape the strides that its format implies.
static cudnnStatus_t take_packed(struct shape *shape, const int *dims) {
	TRY(take_dims(shape, LEAST_TENSOR_RANK, dims));
	int together = channels_in_element(shape->type);
	if ((shape->format == CUDNN_TENSOR_NCHW_VECT_C) != (together > 1) || dims[1] % together) {
		return fail(CUDNN_STATUS_BAD_PARAM, "the format does not suit the data type and the channels");
	}
	bool channels_last = shape->format == CUDNN_TENSOR_NHWC;
	int64_t stride = channels_last ? dims[1] : 1;
	for (int i = shape->rank - 1; i >= 0; i--) {
		if (i == 1 && channels_last) {
			shape->strides[i] = 1;
			continue;
		}
		if (stride > INT_MAX) return fail(CUDNN_STATUS_NOT_SUPPORTED, "the tensor is too large");
		shape->strides[i] = stride;
		stride *= i == 1 ? dims[i] / together : dims[i];
	}
	return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t keep_shape(struct encoder *e, void *descriptor, uint32_t creator, const struct shape *shape) {
	TRY(record(e, descriptor, creator));
	memcpy(notes_of(descriptor), shape, sizeof *shape);
	return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t tensor, cudnnDataType_t type, int rank, const int *dims, const int *strides) {
	struct shape shape = {.type = type, .rank = rank};
	TRY(take_strided(&shape, dims, strides));
	ENCODER(e);
	encode_cudnnSetTensorNdDescriptor(e, tensor, type, rank, dims, strides);
	return keep_shape(e, tensor, cudnnTensorDescriptor_t_creator, &shape);
}

cudnnStatus_t cudnnSetTensorNdDescriptorEx(cudnnTensorDescriptor_t tensor, cudnnTensorFormat_t format, cudnnDataType_t type, int rank, const int *dims) {
	struct shape shape = {.type = type, .format = format, .rank = rank};
	TRY(take_packed(&shape, dims));
	ENCODER(e);
	encode_cudnnSetTensorNdDescriptorEx(e, tensor, format, type, rank, dims);
	return keep_shape(e, tensor, cudnnTensorDescriptor_t_creator, &shape);
}

cudnnStatus_t cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t tensor, cudnnTensorFormat_t format, cudnnDataType_t type, int n, int c, int h, int w) {
	struct shape shape = {.type = type, .format = format, .rank = 4};
	TRY(take_packed(&shape, (int[]){n, c, h, w}));
	ENCODER(e);
	encode_cudnnSetTensor4dDescriptor(e, tensor, format, type, n, c, h, w);
	return keep_shape(e, tensor, cudnnTensorDescriptor_t_creator, &shape);
}

cudnnStatus_t cudnnSetTensor4dDescriptorEx(cudnnTensorDescriptor_t tensor, cudnnDataType_t type, int n, int c, int h, int w, int n_stride, int c_stride,
	int h_stride, int w_stride) {
	struct shape shape = {.type = type, .rank = 4};
	TRY(take_strided(&shape, (int[]){n, c, h, w}, (int[]){n_stride, c_stride, h_stride, w_stride}));
	ENCODER(e);
	encode_cudnnSetTensor4dDescriptorEx(e, tensor, type, n, c, h, w, n_stride, c_stride, h_stride, w_stride);
	return keep_shape(e, tensor, cudnnTensorDescriptor_t_creator, &shape);
}

static void give_list(int *to, const int *from, int room, int rank) {
	for (int i = 0; to && i < room && i < rank; i++) to[i] = from[i];
}

cudnnStatus_t cudnnGetTensorNdDescriptor(cudnnTensorDescriptor_t tensor, int room, cudnnDataType_t *type, int *rank, int *dims, int *strides) {
	if (!tensor || room < 0) return null_argument();
	const struct shape *shape = notes_of(tensor);
	if (type) *type = shape->type;
	if (rank) *rank = shape->rank;
	give_list(dims, shape->dims, room, shape->rank);
	give_list(strides, shape->strides, room, shape->rank);
	return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetTensor4dDescriptor(cudnnTensorDescriptor_t tensor, cudnnDataType_t *type, int *n, int *c, int *h, int *w, int *n_stride,
	int *c_stride, int *h_stride, int *w_stride) {
	if (!tensor) return null_argument();
	const struct shape *shape = notes_of(tensor);
	int *dims[] = {n, c, h, w}, *strides[] = {n_stride, c_stride, h_stride, w_stride};
	if (type) *type = shape->type;
	for (int i = 0; i < 4; i++) {
		if (dims[i]) *dims[i] = shape->dims[i];
		if (strides[i]) *strides[i] = shape->strides[i];
	}
	return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDeriveBNTensorDescriptor(cudnnTensorDescriptor_t derived, cudnnTensorDescriptor_t x, cudnnBatchNormMode_t mode) {
	if (!x) return null_argument();
	struct shape shape = *(const struct shape *)notes_of(x);
	if (shape.rank < 4 || shape.rank > 5 || (unsigned)mode > CUDNN_BATCHNORM_SPATIAL_PERSISTENT) {
		return fail(CUDNN_STATUS_BAD_PARAM, "batch normalisation needs one of its modes, and a tensor of four or five dimensions");
	}
	shape.dims[0] = 1;
	for (int i = 2; i < shape.rank && mode != CUDNN_BATCHNORM_PER_ACTIVATION; i++) shape.dims[i] = 1;
	cudnnDataType_t type = shape.type == CUDNN_DATA_DOUBLE ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
	return cudnnSetTensorNdDescriptorEx(derived, CUDNN_TENSOR_NCHW, type, shape.rank, shape.dims);
}

cudnnStatus_t cudnnSetFilterNdDescriptor(cudnnFilterDescriptor_t filter, cudnnDataType_t type, cudnnTensorFormat_t format, int rank, const int *dims) {
	struct shape shape = {.type = type, .format = format, .rank = rank};
	TRY(take_dims(&shape, LEAST_FILTER_RANK, dims));
	ENCODER(e);
	encode_cudnnSetFilterNdDescriptor(e, filter, type, format, rank, dims);
	return keep_shape(e, filter, cudnnFilterDescriptor_t_creator, &shape);
}

cudnnStatus_t cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t filter, cudnnDataType_t type, cudnnTensorFormat_t format, int k, int c, int h, int w) {
	return cudnnSetFilterNdDescriptor(filter, type, format, 4, (int[]){k, c, h, w});
}

cudnnStatus_t cudnnGetFilterNdDescriptor(cudnnFilterDescriptor_t filter, int room, cudnnDataType_t *type, cudnnTensorFormat_t *format, int *rank, int *dims) {
	if (!filter || room < 0) return null_argument();
	const struct shape *shape = notes_of(filter);
	if (type) *type = shape->type;
	if (format) *format = shape->format;
	if (rank) *rank = shape->rank;
	give_list(dims, shape->dims, room, shape->rank);
	return CUDNN_STATUS_SUCCESS;
}

size_t scale_size(cudnnTensorDescriptor_t tensor) {
	const struct shape *shape = tensor ? notes_of(tensor) : NULL;
	return shape && shape->type == CUDNN_DATA_DOUBLE ? sizeof(double) : sizeof(float);
}
