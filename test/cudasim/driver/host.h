// What the stand-in's C front and its Go core share.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { CONTEXT_SLOTS = 1 << 16, CONTEXT_STACK_DEPTH = 64 };

// A context's handle is the address of a slot. The slot holds one of these values, or the context's device plus one.
enum { SLOT_UNUSED = 0, SLOT_DESTROYED = -1 };

// A thread is the driver's state for one of the program's threads.
struct thread {
	uint64_t id; // never reused
	int depth;
	uintptr_t contexts[CONTEXT_STACK_DEPTH]; // the last of the first `depth` is current
	int capture_mode;
};

// A host is what the front gives the core.
struct host {
	int32_t *context_slots;
	// sleep waits on a futex, and lets the program's signals in meanwhile.
	void (*sleep)(uint32_t *word, uint32_t seen);
	// call runs one of the program's callbacks.
	uintptr_t (*call)(uintptr_t function, uintptr_t a, uintptr_t b, uintptr_t c);
};
