// The calls that Durans's library answers by itself. NVIDIA's answers them with no device, so the two can be compared.
#include "common.h"

static void show_tensor(cudnnStatus_t status, cudnnTensorDescriptor_t tensor) {
	cudnnDataType_t type = 0;
	int rank = 0, dims[8] = {0}, strides[8] = {0};
	if (!status) DNN(cudnnGetTensorNdDescriptor(tensor, 8, &type, &rank, dims, strides));
	printf("status %d, type %d:", status, type);
	for (int i = 0; i < rank; i++) printf(" %d/%d", dims[i], strides[i]);
	puts("");
}

static void older_descriptors(void) {
	static const cudnnDataType_t types[] = {CUDNN_DATA_FLOAT, CUDNN_DATA_DOUBLE, CUDNN_DATA_HALF, CUDNN_DATA_BFLOAT16, 99};
	const int dims[] = {2, 8, 3, 4, 5, 1, 1, 2, 1}, strides[] = {999, 1, 64, 16, 3, 1, 1, 7, 1};
	cudnnTensorDescriptor_t tensor, derived;
	cudnnFilterDescriptor_t filter;
	DNN(cudnnCreateTensorDescriptor(&tensor));
	DNN(cudnnCreateTensorDescriptor(&derived));
	DNN(cudnnCreateFilterDescriptor(&filter));
	show_tensor(CUDNN_STATUS_SUCCESS, tensor);
	for (size_t i = 0; i < COUNT(types); i++) {
		for (int rank = 0; rank <= 9; rank++) {
			printf("type %d, rank %d\n", types[i], rank);
			if (types[i] != 99 || rank <= 8) show_tensor(cudnnSetTensorNdDescriptor(tensor, types[i], rank, dims, strides), tensor);
			if (types[i] == 99) continue;
			for (cudnnTensorFormat_t format = CUDNN_TENSOR_NCHW; format <= CUDNN_TENSOR_NHWC; format++) {
				if (rank == 2 && format == CUDNN_TENSOR_NHWC) continue; // NVIDIA's library leaves a stride unset
				show_tensor(cudnnSetTensorNdDescriptorEx(tensor, format, types[i], rank, dims), tensor);
				printf("filter %d\n", cudnnSetFilterNdDescriptor(filter, types[i], format, rank, dims));
				for (int mode = 0; mode < 3 && (rank == 4 || rank == 5); mode++) show_tensor(cudnnDeriveBNTensorDescriptor(derived, tensor, mode), derived);
			}
		}
	}
	show_tensor(cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW_VECT_C, CUDNN_DATA_INT8x4, 2, 8, 4, 5), tensor);
	show_tensor(cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW_VECT_C, CUDNN_DATA_INT8x32, 2, 64, 4, 5), tensor);
	show_tensor(cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW_VECT_C, CUDNN_DATA_FLOAT, 2, 8, 4, 5), tensor);
	show_tensor(cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 2, 0, 4, 5), tensor);
	show_tensor(cudnnSetTensor4dDescriptorEx(tensor, CUDNN_DATA_FLOAT, 2, 3, 4, 5, 70, 20, 5, 1), tensor);
	show_tensor(cudnnSetTensor4dDescriptorEx(tensor, CUDNN_DATA_FLOAT, 2, 3, 4, 5, 70, 0, 5, 1), tensor);
}

static void variant_packs(void) {
	int64_t uids[] = {7, 8, 9};
	void *pointers[] = {uids, uids + 1, NULL};
	for (int pointer_count = 2; pointer_count <= 3; pointer_count++) {
		descriptor pack = create(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
		printf("wrong type %d\n", cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT32, 3, uids));
		DNN(cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, 3, uids));
		DNN(cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, pointer_count, pointers));
		printf("finalize %d\n", cudnnBackendFinalize(pack));
		printf("set again %d\n", cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, 3, pointers));
		printf("finalize again %d\n", cudnnBackendFinalize(pack));
		DNN(cudnnBackendDestroyDescriptor(pack));
	}
	printf("destroy nothing %d %d\n", cudnnBackendDestroyDescriptor(NULL), cudnnDestroyTensorDescriptor(NULL));
}

void without_a_device(void) {
	for (int status = 0; status < 6000; status++) {
		// cuDNN 9.10 lacks one status.
		if (status % 1000 < 20 && status != CUDNN_STATUS_NOT_SUPPORTED_INVALID_DYNAMIC_SHAPE) printf("%d %s\n", status, cudnnGetErrorString(status));
	}
	older_descriptors();
	variant_packs();
}
