// The graph backend's calls on descriptors. Only the worker's library knows which attributes a descriptor may have, so a wrong
// attribute is reported when its descriptor is finalized.
#include "descriptor.h"

static const struct feature
	serialized_plans = {.name = "execution plans that are loaded from JSON", .remedy = "build the plan from its operation graph"},
	host_pointers = {.name = "attributes that point to objects on the host, such as shapes that override a plan's", .remedy = "build a plan for each shape"},
	newer_types = {.name = "the types of attribute that came after cuDNN 9.20", .remedy = "use cuDNN 9.20 or an earlier version"};

#define REFUSE(call, feature) \
	({ \
		static atomic_bool told; \
		fail(refuse(call, &feature, &told), "Durans does not support %s", feature.name); \
	})

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type, cudnnBackendDescriptor_t *result) {
	if (!result) return fail(CUDNN_STATUS_BAD_PARAM_NULL_POINTER, "there is no place for the descriptor");
	if ((int)type < 0) return fail(CUDNN_STATUS_NOT_SUPPORTED, "no descriptor has the type %d", type);
	struct descriptor *descriptor = malloc(sizeof *descriptor);
	struct node *node = new_node(type);
	if (!descriptor || !node) {
		free(descriptor);
		release_node(node);
		return out_of_memory();
	}
	*descriptor = (struct descriptor){.node = node};
	*result = descriptor;
	return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t null_descriptor(void) { return fail(CUDNN_STATUS_BAD_PARAM_NULL_POINTER, "a descriptor is null"); }

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t given) {
	struct descriptor *descriptor = given;
	if (!descriptor) return null_descriptor();
	release_node(descriptor->node);
	free(descriptor);
	return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendInitialize(cudnnBackendDescriptor_t given) {
	struct descriptor *descriptor = given;
	if (!descriptor) return null_descriptor();
	struct node *empty = new_node(descriptor->node->type);
	if (!empty) return out_of_memory();
	release_node(descriptor->node);
	*descriptor = (struct descriptor){.node = empty};
	return CUDNN_STATUS_SUCCESS;
}

// check_support refuses an attribute that would not mean the same in a worker.
static cudnnStatus_t check_support(const struct node *node, int32_t name, int32_t type, int64_t count) {
	const char *call = "cudnnBackendSetAttribute";
	if (!element_size(type)) return REFUSE(call, newer_types);
	if (name == CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION) return REFUSE(call, serialized_plans);
	if (node->type != CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR) return type == CUDNN_TYPE_VOID_PTR ? REFUSE(call, host_pointers) : CUDNN_STATUS_SUCCESS;

	// A variant pack is never shown to the worker's library as it is, so it is checked here.
	// cudnn-frontend may set these two with no tensor to override. They mean nothing without a list of such tensors, which is refused.
	if (name == CUDNN_ATTR_VARIANT_PACK_OVERRIDE_SHAPES || name == CUDNN_ATTR_VARIANT_PACK_OVERRIDE_STRIDES) return CUDNN_STATUS_SUCCESS;
	bool has_pointers = name == CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS || name == CUDNN_ATTR_VARIANT_PACK_WORKSPACE;
	if (!has_pointers && name != CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS) return count ? REFUSE(call, host_pointers) : CUDNN_STATUS_SUCCESS;
	if (type != (has_pointers ? CUDNN_TYPE_VOID_PTR : CUDNN_TYPE_INT64)) return fail(CUDNN_STATUS_NOT_SUPPORTED, "attribute %d has another type", name);
	if (name == CUDNN_ATTR_VARIANT_PACK_WORKSPACE && count != 1) return fail(CUDNN_STATUS_BAD_PARAM, "a variant pack has one workspace");
	return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t given, cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
	int64_t count, const void *elements) {
	struct descriptor *descriptor = given;
	if (!descriptor) return null_descriptor();
	if (count < 0 || (count && !elements)) return fail(CUDNN_STATUS_BAD_PARAM, "attribute %d has no elements", name);
	if (descriptor->node->finalized) return fail(CUDNN_STATUS_BAD_PARAM, "the descriptor is already finalized");
	TRY(check_support(descriptor->node, name, type, count));
	struct descriptor *const *others = elements;
	if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR || type == CUDNN_TYPE_HANDLE) {
		for (int64_t i = 0; i < count; i++) {
			if (!others[i]) return fail(CUDNN_STATUS_BAD_PARAM_NULL_POINTER, "an element of attribute %d is null", name);
		}
	}

	struct node_attribute *attribute = new_attribute(name, type, count);
	if (!attribute) return out_of_memory();
	if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
		for (int64_t i = 0; i < count; i++) nodes_in(attribute)[i] = retain_node(others[i]->node);
	} else if (count) {
		memcpy(attribute->elements, elements, count * element_size(type));
	}
	keep_attribute(descriptor->node, attribute);
	return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t check_references(const struct node *node) {
	for (const struct node_attribute *a = node->attributes; a; a = a->next) {
		if (a->type != CUDNN_TYPE_BACKEND_DESCRIPTOR) continue;
		for (size_t i = 0; i < a->count; i++) {
			if (!nodes_in(a)[i]->finalized) return fail(CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED, "the descriptor in attribute %d is not finalized", a->name);
		}
	}
	return CUDNN_STATUS_SUCCESS;
}

// finalize_in_worker has the worker's library finalize a node, which keeps the attributes that programs ask for next.
static cudnnStatus_t finalize_in_worker(struct node *node) {
	ENCODER(e);
	struct tree tree = {0};
	struct reader answer;
	bool in_order = node->type == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR && !prefers_repeating();
	put_call(e, in_order ? REQUEST_FINALIZE_IN_ORDER : REQUEST_FINALIZE);
	put_tree(e, &tree, node);
	cudnnStatus_t status = ask_for_answer(e, &answer);
	if (!status) {
		read_nodes(&answer, &tree);
		for (size_t count = read_count(&answer); count > 0 && !answer.failed; count--) {
			struct node_attribute *learned = read_attribute(&answer, &tree);
			if (learned) keep_attribute(node, learned);
		}
		if (node->type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR) node->plan = read_plan(&answer, node);
		status = end_answer(&answer);
	}
	free_tree(&tree);
	return status;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t given) {
	struct descriptor *descriptor = given;
	if (!descriptor) return null_descriptor();
	if (descriptor->fetched) return CUDNN_STATUS_SUCCESS;
	struct node *node = descriptor->node;
	if (node->finalized) return fail(CUDNN_STATUS_BAD_PARAM, "the descriptor is already finalized");
	TRY(check_references(node));
	TRY(node->type == CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR ? check_variant_pack(node) : finalize_in_worker(node));
	node->finalized = true;
	return CUDNN_STATUS_SUCCESS;
}

// give_elements copies the first elements of an attribute to the program. A descriptor among the program's gets the element's node.
static cudnnStatus_t give_elements(const struct node_attribute *attribute, size_t count, void *elements) {
	if (attribute->type != CUDNN_TYPE_BACKEND_DESCRIPTOR) {
		memcpy(elements, attribute->elements, count * element_size(attribute->type));
		return CUDNN_STATUS_SUCCESS;
	}
	for (size_t i = 0; i < count; i++) {
		struct descriptor *place = ((struct descriptor **)elements)[i];
		struct node *node = nodes_in(attribute)[i];
		if (!place) return null_descriptor();
		if (place->node->type != node->type) return fail(CUDNN_STATUS_BAD_PARAM_DESCRIPTOR_TYPE, "attribute %d needs descriptors of type %d", attribute->name, node->type);
		struct node *old = place->node;
		*place = (struct descriptor){.node = retain_node(node), .fetched = true};
		release_node(old);
	}
	return CUDNN_STATUS_SUCCESS;
}

// give answers from an attribute. A program that has no room for elements is asking how many there are.
static cudnnStatus_t give(const struct node_attribute *attribute, size_t room, int64_t *count, void *elements) {
	size_t given = room && room < attribute->count ? room : attribute->count;
	if (room) TRY(give_elements(attribute, given, elements));
	if (count) *count = given;
	return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t get_from_worker(struct node *node, int32_t name, int32_t type, size_t room, int64_t *count, void *elements) {
	ENCODER(e);
	struct tree tree = {0};
	struct reader answer;
	bool has_descriptors = type == CUDNN_TYPE_BACKEND_DESCRIPTOR; // the worker gives them all
	put_call(e, REQUEST_GET);
	put_number(e, (uint32_t)name);
	put_number(e, type);
	put_number(e, has_descriptors ? 0 : room);
	put_tree(e, &tree, node);
	cudnnStatus_t status = ask_for_answer(e, &answer);
	if (!status) {
		read_nodes(&answer, &tree);
		struct node_attribute *attribute = read_attribute(&answer, &tree);
		int64_t reported = read_number(&answer);
		if (attribute && attribute->type != type) answer.failed = true;
		status = end_answer(&answer) ?: give(attribute, room, count, elements);
		if (!status && count && !has_descriptors) *count = reported;
		free_attribute(attribute);
	}
	free_tree(&tree);
	return status;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t given, cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
	int64_t requested, int64_t *count, void *elements) {
	struct descriptor *descriptor = given;
	if (!descriptor) return null_descriptor();
	struct node *node = descriptor->node;
	if (!node->finalized) return fail(CUDNN_STATUS_NOT_INITIALIZED, "the descriptor is not finalized");
	if (requested < 0) return fail(CUDNN_STATUS_BAD_PARAM, "the number of elements is negative");
	if (!element_size(type)) return REFUSE(__func__, newer_types);
	size_t room = elements ? requested : 0;

	const struct node_attribute *known = find_attribute(node, name);
	if (known && known->type == (int32_t)type) return give(known, room, count, elements);
	if (node->type == CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR || type == CUDNN_TYPE_HANDLE || type == CUDNN_TYPE_VOID_PTR) {
		return fail(CUDNN_STATUS_BAD_PARAM, "the descriptor has no attribute %d of type %d", name, type);
	}
	return get_from_worker(node, name, type, room, count, elements);
}
