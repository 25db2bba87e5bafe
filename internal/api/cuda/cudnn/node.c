// Keeps the attributes of the graph backend's descriptors.
#include "descriptor.h"

size_t element_size(int32_t type) {
	switch (type) {
	case CUDNN_TYPE_BOOLEAN:
	case CUDNN_TYPE_CHAR:
		return 1;
	case CUDNN_TYPE_HANDLE:
	case CUDNN_TYPE_INT64:
	case CUDNN_TYPE_DOUBLE:
	case CUDNN_TYPE_VOID_PTR:
	case CUDNN_TYPE_BACKEND_DESCRIPTOR:
		return 8;
	case CUDNN_TYPE_FRACTION:
		return sizeof(cudnnFraction_t);
	}
	// The rest are float, int32_t and enumerations.
	return type >= 0 && type <= CUDNN_TYPE_MOE_GROUPED_MATMUL_MODE ? 4 : 0;
}

struct node *new_node(int32_t type) {
	struct node *node = malloc(sizeof *node);
	if (node) *node = (struct node){.references = 1, .type = type};
	return node;
}

struct node *retain_node(struct node *node) {
	node->references++;
	return node;
}

void release_node(struct node *node) {
	if (!node || --node->references) return;
	while (node->attributes) {
		struct node_attribute *first = node->attributes;
		node->attributes = first->next;
		free_attribute(first);
	}
	free_plan(node->plan);
	free(node);
}

struct node_attribute *new_attribute(int32_t name, int32_t type, size_t count) {
	struct node_attribute *attribute = count <= INT32_MAX ? calloc(1, sizeof *attribute + count * element_size(type)) : NULL;
	if (attribute) *attribute = (struct node_attribute){.name = name, .type = type, .count = count};
	return attribute;
}

void free_attribute(struct node_attribute *attribute) {
	if (attribute && attribute->type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
		for (size_t i = 0; i < attribute->count; i++) release_node(nodes_in(attribute)[i]);
	}
	free(attribute);
}

void keep_attribute(struct node *node, struct node_attribute *attribute) {
	struct node_attribute **place = &node->attributes;
	while (*place && (*place)->name != attribute->name) place = &(*place)->next;
	struct node_attribute *old = *place;
	attribute->next = old ? old->next : NULL;
	*place = attribute;
	free_attribute(old);
}

const struct node_attribute *find_attribute(const struct node *node, int32_t name) {
	const struct node_attribute *attribute = node->attributes;
	while (attribute && attribute->name != name) attribute = attribute->next;
	return attribute;
}
