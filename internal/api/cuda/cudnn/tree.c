// Writes and reads descriptors in the form that ../binding/cudnn/tree.go describes.
#include "descriptor.h"

// word_size returns how many bytes of an attribute's elements go into each number.
static size_t word_size(int32_t type) { return type == CUDNN_TYPE_FRACTION ? sizeof(int64_t) : element_size(type); }

// index_of returns the tree's count for a node that is not in it. The search is backwards, since most references are to recent nodes.
static size_t index_of(const struct tree *tree, const struct node *node) {
	for (size_t i = tree->count; i-- > 0;) {
		if (tree->nodes[i] == node) return i;
	}
	return tree->count;
}

static bool add_node(struct tree *tree, struct node *node) {
	if (tree->count == tree->room) {
		size_t room = 2 * tree->room + 16;
		struct node **nodes = realloc(tree->nodes, room * sizeof *nodes);
		if (!nodes) return false;
		tree->nodes = nodes;
		tree->room = room;
	}
	tree->nodes[tree->count++] = retain_node(node);
	return true;
}

static bool collect(struct tree *tree, struct node *node) {
	if (index_of(tree, node) < tree->count) return true;
	for (const struct node_attribute *a = node->attributes; a; a = a->next) {
		if (a->learned || a->type != CUDNN_TYPE_BACKEND_DESCRIPTOR) continue;
		for (size_t i = 0; i < a->count; i++) {
			if (!collect(tree, nodes_in(a)[i])) return false;
		}
	}
	return add_node(tree, node);
}

static void put_node_attribute(struct encoder *e, const struct tree *tree, const struct node_attribute *a) {
	size_t size = word_size(a->type), words = a->count * element_size(a->type) / size;
	put_number(e, (uint64_t)(uint32_t)a->name << 1);
	put_number(e, a->type);
	put_number(e, words);
	for (size_t i = 0; i < words; i++) {
		uint64_t word = 0;
		if (a->type == CUDNN_TYPE_BACKEND_DESCRIPTOR) word = index_of(tree, nodes_in(a)[i]);
		else if (a->type != CUDNN_TYPE_HANDLE) memcpy(&word, a->elements + i * size, size);
		put_number(e, word);
	}
}

void put_tree(struct encoder *e, struct tree *tree, struct node *root) {
	if (!collect(tree, root)) return set_failure(e, out_of_memory());
	put_number(e, tree->count);
	for (size_t i = 0; i < tree->count; i++) {
		const struct node *node = tree->nodes[i];
		size_t count = 0;
		for (const struct node_attribute *a = node->attributes; a; a = a->next) count += !a->learned;
		put_number(e, node->type);
		put_number(e, count);
		for (const struct node_attribute *a = node->attributes; a; a = a->next) {
			if (!a->learned) put_node_attribute(e, tree, a);
		}
	}
}

struct node_attribute *read_attribute(struct reader *in, const struct tree *tree) {
	uint64_t name = read_number(in);
	int32_t type = read_number(in);
	size_t words = read_count(in), size = word_size(type);
	bool whole = !in->failed && size && words * size % element_size(type) == 0;
	struct node_attribute *a = whole ? new_attribute(name >> 1, type, words * size / element_size(type)) : NULL;
	if (!a) {
		in->failed = true;
		return NULL;
	}
	a->learned = name & 1;
	for (size_t i = 0; i < words; i++) {
		uint64_t word = read_number(in);
		if (type != CUDNN_TYPE_BACKEND_DESCRIPTOR) memcpy(a->elements + i * size, &word, size);
		else if (word < tree->count) nodes_in(a)[i] = retain_node(tree->nodes[word]);
		else in->failed = true;
	}
	if (!in->failed) return a;
	free_attribute(a);
	return NULL;
}

void read_nodes(struct reader *in, struct tree *tree) {
	for (size_t nodes = read_count(in); nodes > 0 && !in->failed; nodes--) {
		struct node *node = new_node(read_number(in));
		if (!node) {
			in->failed = true;
			return;
		}
		for (size_t attributes = read_count(in); attributes > 0 && !in->failed; attributes--) {
			struct node_attribute *a = read_attribute(in, tree);
			if (a) keep_attribute(node, a);
		}
		node->finalized = true;
		if (!add_node(tree, node)) in->failed = true;
		release_node(node);
	}
}

void free_tree(struct tree *tree) {
	for (size_t i = 0; i < tree->count; i++) release_node(tree->nodes[i]);
	free(tree->nodes);
}
