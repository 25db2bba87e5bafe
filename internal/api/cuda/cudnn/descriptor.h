// The values behind the descriptors of cuDNN's graph backend, and the form in which they cross to a worker.
#pragma once

#include "cudnn.h"

struct node_attribute {
	struct node_attribute *next;
	int32_t name, type;
	// A learned attribute is one that the worker's library has given, such as an engine's notes. It is never sent back.
	bool learned;
	size_t count;
	// The elements are as the program passed them, except that a descriptor is a counted reference to its node.
	_Alignas(8) unsigned char elements[];
};

// A node is the value of a descriptor. It never changes once it is finalized, so the nodes that refer to it share it.
struct node {
	atomic_uint references;
	int32_t type;
	bool finalized;
	struct node_attribute *attributes; // in the order in which they were first set
	struct plan *plan;            // for a finalized execution plan
};

// A descriptor is what the program holds. cudnnBackendGetAttribute may give it another node.
struct descriptor {
	struct node *node;
	bool fetched; // the node has come from cudnnBackendGetAttribute, so the program did not finalize it
};

// node.c

// element_size returns the size of one element of a type of attribute, or zero for a type that is not known.
size_t element_size(int32_t type);
struct node *new_node(int32_t type);
struct node *retain_node(struct node *node);
void release_node(struct node *node);
// new_attribute returns an attribute whose elements are zeros, or NULL if there is no memory.
struct node_attribute *new_attribute(int32_t name, int32_t type, size_t count);
void free_attribute(struct node_attribute *attribute);
// keep_attribute gives an attribute to a node, in place of any with the same name.
void keep_attribute(struct node *node, struct node_attribute *attribute);
const struct node_attribute *find_attribute(const struct node *node, int32_t name);

static inline struct node **nodes_in(const struct node_attribute *attribute) { return (struct node **)attribute->elements; }

// tree.c

// A tree is the nodes of one request and its answer. A node comes after those that it refers to, which are named by their indices.
struct tree {
	struct node **nodes; // counted references
	size_t count, room;
};

// put_tree appends a node and all that it refers to.
void put_tree(struct encoder *e, struct tree *tree, struct node *root);
// read_nodes adds the nodes with which an answer begins.
void read_nodes(struct reader *in, struct tree *tree);
// read_attribute returns NULL if the reader has failed.
struct node_attribute *read_attribute(struct reader *in, const struct tree *tree);
void free_tree(struct tree *tree);

// plan.c

// read_plan returns what the end of an answer says of a finalized execution plan. It returns NULL if the reader has failed.
struct plan *read_plan(struct reader *in, struct node *node);
void free_plan(struct plan *plan);
cudnnStatus_t check_variant_pack(const struct node *pack);
