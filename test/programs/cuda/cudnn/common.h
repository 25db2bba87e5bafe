// What the scenarios on cuDNN share. They build graphs in the way that cudnn-frontend does.
#pragma once

#include <stdbool.h>

#include "../scenario.h"
#include "cudnn_gen.h"

#define DNN(call) check_status(call, #call)
#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef cudnnBackendDescriptor_t descriptor;

extern cudnnHandle_t handle;
extern CUstream stream;

// start makes the handle, on a stream of its own.
void start(void);
void check_status(cudnnStatus_t status, const char *call);

// graph.c

descriptor create(cudnnBackendDescriptorType_t type);
descriptor finalize(descriptor d);

// SET sets an attribute to a list of values of a C type.
#define SET(d, name, type, c_type, ...) \
	DNN(cudnnBackendSetAttribute(d, CUDNN_ATTR_##name, CUDNN_TYPE_##type, COUNT(((c_type[]){__VA_ARGS__})), (c_type[]){__VA_ARGS__}))
#define SET_NUMBERS(d, name, ...) SET(d, name, INT64, int64_t, __VA_ARGS__)
#define SET_DESCRIPTORS(d, name, ...) SET(d, name, BACKEND_DESCRIPTOR, descriptor, __VA_ARGS__)

int64_t get_number(descriptor d, cudnnBackendAttributeName_t name);
// get_descriptors fills a list with new descriptors, and returns how many of them the attribute has.
int get_descriptors(descriptor d, cudnnBackendAttributeName_t name, cudnnBackendDescriptorType_t type, int room, descriptor *list);

struct tensor {
	int64_t uid;
	int rank;
	int64_t dims[5];
	bool channels_last, is_virtual, by_value;
	cudnnDataType_t type;
	descriptor ragged_offsets;
};

size_t element_count(struct tensor t);
void fill_strides(struct tensor t, int64_t *strides);
descriptor tensor(struct tensor t);
// pointwise returns an operation. The tensor b is NULL for a function of one argument.
descriptor pointwise(cudnnPointwiseMode_t mode, descriptor x, descriptor b, descriptor y);
descriptor graph_of(int count, descriptor *operations);
#define GRAPH(...) graph_of(COUNT(((descriptor[]){__VA_ARGS__})), (descriptor[]){__VA_ARGS__})

enum { MAX_CONFIGS = 16 };

int propose(descriptor graph, cudnnBackendHeurMode_t mode, descriptor configs[MAX_CONFIGS]);
// try_plan returns NULL if the library refuses the configuration.
descriptor try_plan(descriptor config);
// first_plan returns a plan for the first proposal that the library accepts.
descriptor first_plan(descriptor graph);
cudnnStatus_t try_execute(descriptor plan, int count, const int64_t *uids, void *const *pointers, void *workspace);

enum direction { FORWARD, BACKWARD_DATA, BACKWARD_FILTER };

// The lists have three elements, and a convolution in two dimensions uses the first two.
struct convolution {
	struct tensor x, w, y;
	int64_t padding[3], strides[3], dilations[3];
	bool flipped;
};

descriptor convolution_operation(const struct convolution *c, enum direction direction, descriptor y, float alpha, float beta);

// older_tensor returns a descriptor for the calls that are older than the graph backend.
cudnnTensorDescriptor_t older_tensor(struct tensor t);

// The scenarios.
void numbers(void), numbers_with_a_pause(void), warm_calls(void), engines(void), every_attribute(void), every_call(void), mistakes(void), refusals(void);
void captured(void), one_call(void), without_a_device(void);
