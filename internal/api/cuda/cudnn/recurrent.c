// Recurrent networks, and the dropout between their layers. A generator's states are in the program's device memory, so a worker
// needs only their address to restore its own descriptor.
#include <pthread.h>
#include <sys/queue.h>

#include "cudnn.h"

// A network refers to its dropout, and so follows later changes to it. Since a recording holds a copy, it is then recorded again.
struct network {
	LIST_ENTRY(network) others; // that have the same dropout
	cudnnRNNDescriptor_t descriptor;
	cudnnDropoutDescriptor_t dropout;
	cudnnRNNAlgo_t algorithm;
	cudnnRNNMode_t cell;
	cudnnRNNBiasMode_t bias_mode;
	cudnnDirectionMode_t directions;
	cudnnRNNInputMode_t input_mode;
	cudnnDataType_t data_type, compute_type;
	cudnnMathType_t math_type;
	int32_t input_size, hidden_size, projection_size, layers;
	uint32_t flags;
};

// These two are the notes of the two descriptors.
LIST_HEAD(networks, network);
_Static_assert(sizeof(struct network) <= sizeof((struct recording *)0)->notes, "a network is kept in a descriptor's notes");

static pthread_mutex_t networks_lock = PTHREAD_MUTEX_INITIALIZER;

static cudnnStatus_t record_network(const struct network *n) {
	ENCODER(e);
	encode_cudnnSetRNNDescriptor_v8(e, n->descriptor, n->algorithm, n->cell, n->bias_mode, n->directions, n->input_mode, n->data_type, n->compute_type,
		n->math_type, n->input_size, n->hidden_size, n->projection_size, n->layers, n->dropout, n->flags);
	return record(e, n->descriptor, cudnnRNNDescriptor_t_creator);
}

// leave_dropout is called with the lock held.
static void leave_dropout(struct network *n) {
	if (n->dropout) LIST_REMOVE(n, others);
	n->dropout = NULL;
}

cudnnStatus_t cudnnSetRNNDescriptor_v8(cudnnRNNDescriptor_t rnn, cudnnRNNAlgo_t algorithm, cudnnRNNMode_t cell, cudnnRNNBiasMode_t bias_mode,
	cudnnDirectionMode_t directions, cudnnRNNInputMode_t input_mode, cudnnDataType_t data_type, cudnnDataType_t compute_type, cudnnMathType_t math_type,
	int32_t input_size, int32_t hidden_size, int32_t projection_size, int32_t layers, cudnnDropoutDescriptor_t dropout, uint32_t flags) {
	struct network given = {
		{0}, rnn, dropout, algorithm, cell, bias_mode, directions, input_mode, data_type, compute_type, math_type,
		input_size, hidden_size, projection_size, layers, flags,
	};
	TRY(record_network(&given));
	struct network *kept = notes_of(rnn);
	pthread_mutex_lock(&networks_lock);
	leave_dropout(kept);
	*kept = given;
	if (dropout) LIST_INSERT_HEAD((struct networks *)notes_of(dropout), kept, others);
	pthread_mutex_unlock(&networks_lock);
	return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroyRNNDescriptor(cudnnRNNDescriptor_t rnn) {
	pthread_mutex_lock(&networks_lock);
	if (rnn) leave_dropout(notes_of(rnn));
	pthread_mutex_unlock(&networks_lock);
	return end_recording(rnn);
}

cudnnStatus_t cudnnDestroyDropoutDescriptor(cudnnDropoutDescriptor_t dropout) {
	pthread_mutex_lock(&networks_lock);
	struct networks *users = dropout ? notes_of(dropout) : NULL;
	while (users && !LIST_EMPTY(users)) leave_dropout(LIST_FIRST(users));
	pthread_mutex_unlock(&networks_lock);
	return end_recording(dropout);
}

static cudnnStatus_t record_dropout(struct encoder *e, cudnnDropoutDescriptor_t dropout) {
	TRY(record(e, dropout, cudnnDropoutDescriptor_t_creator));
	cudnnStatus_t status = CUDNN_STATUS_SUCCESS;
	struct network *n;
	pthread_mutex_lock(&networks_lock);
	LIST_FOREACH(n, (struct networks *)notes_of(dropout), others) status = record_network(n) ?: status;
	pthread_mutex_unlock(&networks_lock);
	return status;
}

cudnnStatus_t cudnnRestoreDropoutDescriptor(cudnnDropoutDescriptor_t dropout, cudnnHandle_t handle, float probability, void *states, size_t size,
	unsigned long long seed) {
	ENCODER(e);
	encode_cudnnRestoreDropoutDescriptor(e, dropout, handle, probability, states, size, seed);
	return record_dropout(e, dropout);
}

// seed_states queues the one part of cudnnSetDropoutDescriptor that is work. It must not be repeated at each use of the descriptor.
static cudnnStatus_t seed_states(cudnnHandle_t handle, float probability, void *states, size_t size, unsigned long long seed) {
	if (!handle) return fail(CUDNN_STATUS_BAD_PARAM, "the handle is null");
	ENCODER(e);
	e->stream = handle->stream;
	put_call(e, REQUEST_SEED_DROPOUT);
	put_float(e, probability);
	put_number(e, size);
	put_number(e, seed);
	put_pointer(e, states);
	return submit(e, "cudnnSetDropoutDescriptor");
}

cudnnStatus_t cudnnSetDropoutDescriptor(cudnnDropoutDescriptor_t dropout, cudnnHandle_t handle, float probability, void *states, size_t size,
	unsigned long long seed) {
	if (!dropout) return fail(CUDNN_STATUS_BAD_PARAM, "the descriptor is null");
	if (states) {
		TRY(seed_states(handle, probability, states, size, seed));
		return cudnnRestoreDropoutDescriptor(dropout, handle, probability, states, size, seed);
	}
	ENCODER(e);
	encode_cudnnSetDropoutDescriptor(e, dropout, handle, probability, NULL, size, seed);
	return record_dropout(e, dropout);
}

size_t fill_size(cudnnDataType_t type, const void *fill) {
	if (!fill) return 0;
	return type == CUDNN_DATA_DOUBLE ? 8 : type == CUDNN_DATA_HALF || type == CUDNN_DATA_BFLOAT16 ? 2 : 4;
}

// A weight_part is a matrix or a bias of a network. Package binding/cudnn gives two after the call's own outputs.
struct weight_part {
	int64_t offset; // from the start of the weights, or -1 if the network has no such part
	struct shape shape;
};

static cudnnStatus_t give_part(const struct weight_part *part, const void *weights, cudnnTensorDescriptor_t tensor, void **address) {
	if (address) *address = part->offset < 0 ? NULL : (void *)((uintptr_t)weights + part->offset);
	if (!tensor) return CUDNN_STATUS_SUCCESS;
	if (part->shape.rank) return cudnnSetTensorNdDescriptor(tensor, part->shape.type, part->shape.rank, part->shape.dims, part->shape.strides);
	clear_recording(tensor);
	return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetRNNWeightParams(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn, int32_t layer, size_t size, const void *weights, int32_t part,
	cudnnTensorDescriptor_t matrix_desc, void **matrix, cudnnTensorDescriptor_t bias_desc, void **bias) {
	// The worker's library fills in new descriptors, so that the question does not depend on what the program's hold now.
	cudnnTensorDescriptor_t empty;
	TRY(cudnnCreateTensorDescriptor(&empty));
	void *in_worker[2];
	struct weight_part parts[2];
	ENCODER(e);
	encode_cudnnGetRNNWeightParams(e, handle, rnn, layer, size, weights, part, empty, &in_worker[0], empty, &in_worker[1]);
	cudnnDestroyTensorDescriptor(empty);
	e->outputs[e->output_count++] = (struct output){parts, sizeof parts};
	TRY(ask(e));
	TRY(give_part(&parts[0], weights, matrix_desc, matrix));
	return give_part(&parts[1], weights, bias_desc, bias);
}
