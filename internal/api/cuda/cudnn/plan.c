// Executes a plan of the graph backend. All that does not change from call to call is prepared when the plan is finalized.
#include "descriptor.h"

enum {
	// Each tensor that is passed by value takes this much of a command's scalars. The binding's valueSlot is the same.
	VALUE_SLOT = 16,
	// A plan with more tensors than this has its arguments on the heap.
	TENSORS_ON_STACK = 64,
};

struct plan_tensor {
	int64_t uid;
	size_t value_size; // zero for a tensor in device memory
};

struct plan {
	struct library_bytes description;
	char name[96];
	bool may_differ, needs_trials;
	size_t tensor_count;
	struct plan_tensor tensors[]; // in the order in which a command has them
};

struct plan *read_plan(struct reader *in, struct node *node) {
	size_t count = read_count(in);
	struct plan *plan = calloc(1, sizeof *plan + count * sizeof *plan->tensors);
	if (!plan) {
		in->failed = true;
		return NULL;
	}
	plan->tensor_count = count;
	for (size_t i = 0; i < count; i++) {
		plan->tensors[i].uid = read_number(in);
		plan->tensors[i].value_size = read_number(in);
		if (plan->tensors[i].value_size > VALUE_SLOT) in->failed = true;
	}
	plan->may_differ = read_number(in);
	plan->needs_trials = read_number(in);
	read_text(in, plan->name, sizeof plan->name);

	struct tree tree = {0};
	ENCODER(e);
	put_call(e, REQUEST_EXECUTE);
	put_number(e, read_number(in)); // the size of the workspace, which a worker on another model of device might exceed
	put_tree(e, &tree, node);
	free_tree(&tree);
	void *kept = e->failure ? NULL : malloc(e->description.size);
	if (kept) plan->description = (struct library_bytes){memcpy(kept, e->description.data, e->description.size), e->description.size};
	else in->failed = true;
	if (!in->failed) return plan;
	free_plan(plan);
	return NULL;
}

void free_plan(struct plan *plan) {
	if (plan) free((void *)plan->description.data);
	free(plan);
}

cudnnStatus_t check_variant_pack(const struct node *pack) {
	const struct node_attribute *uids = find_attribute(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
	const struct node_attribute *pointers = find_attribute(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS);
	if ((uids ? uids->count : 0) != (pointers ? pointers->count : 0)) return fail(CUDNN_STATUS_BAD_PARAM, "a variant pack needs one pointer for each id");
	return CUDNN_STATUS_SUCCESS;
}

// find_pointer returns the place of a tensor's pointer in a variant pack, or NULL if the pack does not name the tensor.
static void *const *find_pointer(const struct node_attribute *uids, const struct node_attribute *pointers, int64_t uid) {
	for (size_t i = 0; uids && i < uids->count; i++) {
		if (((const int64_t *)uids->elements)[i] == uid) return (void *const *)pointers->elements + i;
	}
	return NULL;
}

// queue_plan queues the command, whose pointers are the tensors in device memory and then the workspace. The two arrays have room for it.
static cudnnStatus_t queue_plan(cudnnHandle_t handle, const struct plan *plan, const struct node *pack, uint64_t *addresses, unsigned char *values) {
	const struct node_attribute *uids = find_attribute(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
	const struct node_attribute *pointers = find_attribute(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS);
	const struct node_attribute *workspace = find_attribute(pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE);
	struct library_request request = {
		.kind = LIBRARY_WORK,
		.description = plan->description,
		.stream = handle->stream,
		.name = plan->name,
		.may_differ = plan->may_differ,
		.needs_trials = plan->needs_trials,
		.scalars = {values, 0},
		.pointers = addresses,
	};
	for (size_t i = 0; i < plan->tensor_count; i++) {
		const struct plan_tensor *tensor = &plan->tensors[i];
		void *const *pointer = find_pointer(uids, pointers, tensor->uid);
		if (!pointer || (tensor->value_size && !*pointer)) return fail(CUDNN_STATUS_BAD_PARAM, "the variant pack lacks tensor %lld", (long long)tensor->uid);
		if (!tensor->value_size) {
			addresses[request.pointer_count++] = (uintptr_t)*pointer;
			continue;
		}
		unsigned char *slot = values + request.scalars.size;
		memset(slot, 0, VALUE_SLOT);
		memcpy(slot, *pointer, tensor->value_size);
		request.scalars.size += VALUE_SLOT;
	}
	addresses[request.pointer_count++] = workspace ? *(const uintptr_t *)workspace->elements : 0;
	return send_request(&request);
}

static cudnnStatus_t check_argument(const struct descriptor *descriptor, int32_t type, const char *what) {
	if (!descriptor) return fail(CUDNN_STATUS_BAD_PARAM_NULL_POINTER, "the %s is null", what);
	if (descriptor->node->type != type) return fail(CUDNN_STATUS_BAD_PARAM_DESCRIPTOR_TYPE, "the %s is another type of descriptor", what);
	if (!descriptor->node->finalized) return fail(CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED, "the %s is not finalized", what);
	return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan_descriptor, cudnnBackendDescriptor_t pack_descriptor) {
	if (!handle) return fail(CUDNN_STATUS_BAD_PARAM_NULL_POINTER, "the handle is null");
	TRY(check_argument(plan_descriptor, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, "execution plan"));
	TRY(check_argument(pack_descriptor, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, "variant pack"));
	const struct plan *plan = ((struct descriptor *)plan_descriptor)->node->plan;
	const struct node *pack = ((struct descriptor *)pack_descriptor)->node;
	if (plan->tensor_count <= TENSORS_ON_STACK) {
		uint64_t addresses[TENSORS_ON_STACK + 1];
		unsigned char values[TENSORS_ON_STACK * VALUE_SLOT];
		return queue_plan(handle, plan, pack, addresses, values);
	}
	uint64_t *addresses = calloc(plan->tensor_count + 1, sizeof *addresses);
	unsigned char *values = calloc(plan->tensor_count, VALUE_SLOT);
	cudnnStatus_t status = addresses && values ? queue_plan(handle, plan, pack, addresses, values) : out_of_memory();
	free(addresses);
	free(values);
	return status;
}
