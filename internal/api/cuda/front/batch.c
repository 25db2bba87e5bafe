// Takes a burst of launches without entering Go, which costs two system calls and as much again. See batch.go in package core.
#include "front.h"

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

// The places of the arguments of cuLaunchKernel, and of cuLaunchKernelEx.
enum { FUNCTION, GRID, BLOCK = GRID + 3, SHARED = BLOCK + 3, STREAM, PARAMS, EXTRA };
enum { EX_CONFIG, EX_FUNCTION, EX_PARAMS, EX_EXTRA };

// After this many launches one goes to the core, which holds up a program that has run far ahead of its device.
enum { MAX_IN_A_ROW = BATCH_SLOTS - 1 };

// A kind is what must be the same in two launches for one's permit to cover the other. It has no padding.
struct kind {
	uint64_t function, stream, context;
	uint32_t block[3], per_thread;
	// attributes has a bit for each of the launch's attributes whose value follows.
	uint32_t attributes, cooperative, cluster[3], preferred_cluster[3], cluster_policy, carveout;
};

// A request is one call of either function.
struct request {
	struct kind kind;
	uint32_t grid[3], shared;
	void *const *params;
};

// A kind may be at any place in its set, so that a step with hundreds of kinds keeps a permit for each.
enum { SET_BITS = 9, SET_SIZE = 8 };

static struct set {
	uint32_t hashes[SET_SIZE];
	unsigned added; // the kinds take the places in turn
} sets[1 << SET_BITS];

static struct known_kind {
	struct kind kind;
	struct permit permit;
} known[SET_SIZE][1 << SET_BITS];

static unsigned in_a_row;

struct batch batch;

// read_attribute reports whether the attribute needs nothing of the core for each launch. It follows attributeSizes in the core.
static bool read_attribute(struct kind *kind, const CUlaunchAttribute *given) {
	void *to;
	size_t size = sizeof(uint32_t);
	switch (given->id) {
	case CU_LAUNCH_ATTRIBUTE_IGNORE:
	case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
	case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
	case CU_LAUNCH_ATTRIBUTE_PRIORITY:
	case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
	case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
		return true;
	case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
		to = &kind->cooperative;
		break;
	case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
		to = &kind->cluster_policy;
		break;
	case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
		to = &kind->carveout;
		break;
	case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
		to = kind->cluster;
		size = sizeof kind->cluster;
		break;
	case CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION:
		to = kind->preferred_cluster;
		size = sizeof kind->preferred_cluster;
		break;
	default:
		return false;
	}
	uint32_t bit = 1u << given->id;
	if (kind->attributes & bit) return false;
	kind->attributes |= bit;
	memcpy(to, &given->value, size);
	return true;
}

// read_request reports whether a permit could cover the call.
static bool read_request(struct request *request, const struct frame *call) {
	const uint64_t *args = call->args;
	struct kind *kind = &request->kind;
	*kind = (struct kind){.context = (uintptr_t)call->current, .per_thread = call->per_thread};
	if (call->number == LAUNCH_KERNEL) {
		kind->function = args[FUNCTION];
		kind->stream = args[STREAM];
		for (int i = 0; i < 3; i++) {
			kind->block[i] = args[BLOCK + i];
			request->grid[i] = args[GRID + i];
		}
		request->shared = args[SHARED];
		request->params = (void *const *)args[PARAMS];
		return !args[EXTRA];
	}
	const CUlaunchConfig *config = (const CUlaunchConfig *)args[EX_CONFIG];
	if (!config || args[EX_EXTRA] || (config->numAttrs > 0 && !config->attrs)) return false;
	kind->function = args[EX_FUNCTION];
	kind->stream = (uintptr_t)config->hStream;
	memcpy(kind->block, (uint32_t[]){config->blockDimX, config->blockDimY, config->blockDimZ}, sizeof kind->block);
	memcpy(request->grid, (uint32_t[]){config->gridDimX, config->gridDimY, config->gridDimZ}, sizeof request->grid);
	request->shared = config->sharedMemBytes;
	request->params = (void *const *)args[EX_PARAMS];
	for (unsigned i = 0; i < config->numAttrs; i++) {
		if (!read_attribute(kind, &config->attrs[i])) return false;
	}
	return true;
}

// hash_of gives a number whose high bits choose the kind's set.
static uint32_t hash_of(const struct kind *kind) {
	const uint64_t odd = 0x9e3779b97f4a7c15;
	uint64_t hash = (kind->function + 31 * kind->stream + 1021 * kind->block[0] + kind->block[1] + 65537 * kind->cluster[0]) * odd;
	return (hash ^ hash >> 32) * odd >> 32;
}

static struct known_kind *find(const struct kind *kind) {
	uint32_t hash = hash_of(kind), set = hash >> (32 - SET_BITS);
	for (int i = 0; i < SET_SIZE; i++) {
		if (sets[set].hashes[i] == hash && !memcmp(&known[i][set].kind, kind, sizeof *kind)) return &known[i][set];
	}
	return NULL;
}

// make_room returns the place for a new kind, which may have been the oldest kind's of its set.
static struct known_kind *make_room(const struct kind *kind) {
	uint32_t hash = hash_of(kind), set = hash >> (32 - SET_BITS), i = sets[set].added++ % SET_SIZE;
	sets[set].hashes[i] = hash;
	return &known[i][set];
}

// begin_adding never waits: a thread that finds the batch closed or in use enters the core instead.
static bool begin_adding(void) {
	uint32_t open = BATCH_OPEN;
	return LOAD(batch.state) == open && __atomic_compare_exchange_n(&batch.state, &open, BATCH_ADDING, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

static bool copy_params(unsigned char *to, const struct permit *permit, void *const *params) {
	if (permit->param_count > 0 && !params) return false;
	memset(to, 0, permit->param_bytes);
	for (uint32_t i = 0; i < permit->param_count; i++) {
		if (!params[i]) return false;
		memcpy(to + permit->params[i].offset, params[i], permit->params[i].size);
	}
	uint64_t word, from = LOAD(batch.pinned_from), end = LOAD(batch.pinned_to);
	for (uint32_t at = 0; from < end && at + sizeof word <= permit->param_bytes; at += sizeof word) {
		memcpy(&word, to + at, sizeof word);
		if (word >= from && word < end) return false;
	}
	return true;
}

static bool covers(const struct permit *permit, const struct request *request) {
	for (int i = 0; i < 3; i++) {
		uint32_t size = request->grid[i], unit = permit->grid_unit[i];
		if (size == 0 || size > permit->max_grid[i] || (unit > 1 && size % unit != 0)) return false;
	}
	return request->shared >= permit->min_shared && request->shared <= permit->max_shared;
}

static bool add(const struct frame *call) {
	struct request request;
	const struct known_kind *found = read_request(&request, call) ? find(&request.kind) : NULL;
	if (!found) return false;
	const struct permit *permit = &found->permit;
	if (permit->epoch != LOAD(batch.epoch) || !covers(permit, &request) || batch.added - LOAD(batch.taken) == BATCH_SLOTS) return false;

	struct batched_launch *launch = &batch.slots[batch.added % BATCH_SLOTS];
	if (!copy_params(launch->params, permit, request.params)) return false;
	memcpy(launch->grid, request.grid, sizeof launch->grid);
	memcpy(launch->block, request.kind.block, sizeof launch->block);
	launch->function = permit->function;
	launch->stream = request.kind.stream;
	launch->context = request.kind.context;
	launch->thread = call->thread;
	launch->shared = request.shared;
	launch->attribute_list = permit->attribute_list;
	launch->per_thread = call->per_thread;
	STORE(batch.added, batch.added + 1);
	return true;
}

bool batch_launch(const struct frame *call) {
	if (!core_is_running() || !begin_adding()) return false;
	bool added = in_a_row < MAX_IN_A_ROW && add(call);
	in_a_row = added ? in_a_row + 1 : 0;
	STORE(batch.state, BATCH_OPEN);
	return added;
}

void keep_permit(const struct frame *call) {
	struct request request;
	if (!call->permit->epoch || !read_request(&request, call) || !begin_adding()) return;
	struct known_kind *place = find(&request.kind);
	if (!place) place = make_room(&request.kind);
	*place = (struct known_kind){request.kind, *call->permit};
	STORE(batch.state, BATCH_OPEN);
}
