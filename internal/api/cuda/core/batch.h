// The batch: launches that the front has taken without entering Go, and that the core has yet to queue. batch.go describes it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { BATCH_SLOTS = 256, BATCH_PARAM_BYTES = 4096, PERMIT_PARAMS = 64 };

// The states of the batch. Only a thread that has changed OPEN to ADDING may add a launch or use the permits.
enum batch_state { BATCH_CLOSED, BATCH_OPEN, BATCH_ADDING };

// A permit says that the core would take a launch like one that it has just taken. It holds while its epoch is the batch's.
struct permit {
	uint64_t epoch;
	uint64_t function; // the handle of the function itself, where the program gave a library's kernel
	// Each size of the grid must be a multiple of its unit, unless that is zero.
	uint32_t grid_unit[3], max_grid[3], min_shared, max_shared;
	uint32_t attribute_list; // the core's number for the launch's attributes
	uint32_t param_count, param_bytes;
	struct {
		uint16_t offset, size;
	} params[PERMIT_PARAMS];
};

struct batched_launch {
	uint64_t function, stream, context, thread;
	uint32_t grid[3], block[3], shared, attribute_list;
	bool per_thread;
	unsigned char params[BATCH_PARAM_BYTES];
};

// The fields before the slots are used atomically.
struct batch {
	uint32_t state;
	uint64_t epoch;
	// A launch with a word in this range of addresses is left to the core, which refuses pointers to pinned memory.
	uint64_t pinned_from, pinned_to;
	// These count the launches that the front has added, and that the core has taken.
	uint64_t added, taken;
	struct batched_launch slots[BATCH_SLOTS];
};
