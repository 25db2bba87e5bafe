// The index of registered symbols by their addresses: a hash table with linear probing, which launches read without a lock.
//
// A slot keeps its address for good, even when no symbol is left there. A table that has been outgrown is never freed, since a
// reader may still be in it. Each table is twice as large as the last, so all the old ones together are smaller than the newest.
#include <pthread.h>
#include <stdlib.h>

#include "runtime.h"

struct slot {
	_Atomic(const void *) address; // NULL in a free slot
	// The symbols at the address, earliest first. There are several if files that share a template have each registered its kernel.
	_Atomic(struct symbol *) first;
};

struct table {
	unsigned bits; // there are 2^bits slots
	size_t used;
	struct table *outgrown;
	struct slot slots[];
};

enum { FIRST_BITS = 8 };

static _Atomic(struct table *) current;
static pthread_mutex_t writers = PTHREAD_MUTEX_INITIALIZER;

static size_t capacity(const struct table *table) { return table ? (size_t)1 << table->bits : 0; }

// probe returns the slot that has an address, or else the free slot where it belongs, and says which in found.
static struct slot *probe(struct table *table, const void *address, bool *found) {
	size_t i = (uint64_t)(uintptr_t)address * 0x9e3779b97f4a7c15u >> (64 - table->bits);
	for (;; i = (i + 1) & (capacity(table) - 1)) {
		const void *held = atomic_load_explicit(&table->slots[i].address, memory_order_acquire);
		*found = held != NULL;
		if (!held || held == address) return &table->slots[i];
	}
}

struct symbol *index_find(const void *address) {
	struct table *table = atomic_load_explicit(&current, memory_order_acquire);
	if (!table) return NULL;
	bool found;
	struct slot *slot = probe(table, address, &found);
	return found ? atomic_load_explicit(&slot->first, memory_order_acquire) : NULL;
}

const void *index_find_stub(CUkernel kernel) {
	struct table *table = atomic_load_explicit(&current, memory_order_acquire);
	for (size_t i = 0; i < capacity(table); i++) {
		const struct symbol *symbol = atomic_load_explicit(&table->slots[i].first, memory_order_acquire);
		if (symbol && symbol->kernel == kernel) return symbol->address;
	}
	return NULL;
}

// claim returns the slot for an address, which it takes if the address is new. The table must have a free slot.
static struct slot *claim(struct table *table, const void *address) {
	bool found;
	struct slot *slot = probe(table, address, &found);
	if (found) return slot;
	atomic_store_explicit(&slot->address, address, memory_order_release);
	table->used++;
	return slot;
}

// table_with_room returns the current table, having first replaced one that is half full. It returns NULL for lack of memory.
static struct table *table_with_room(void) {
	struct table *old = current;
	if (old && old->used < capacity(old) / 2) return old;
	unsigned bits = old ? old->bits + 1 : FIRST_BITS;
	struct table *table = calloc(1, sizeof *table + (sizeof(struct slot) << bits));
	if (!table) return NULL;
	table->bits = bits;
	table->outgrown = old;
	for (size_t i = 0; i < capacity(old); i++) {
		struct symbol *first = old->slots[i].first;
		if (first) atomic_store_explicit(&claim(table, first->address)->first, first, memory_order_relaxed);
	}
	atomic_store_explicit(&current, table, memory_order_release);
	return table;
}

bool index_add(struct symbol *symbol) {
	pthread_mutex_lock(&writers);
	struct table *table = table_with_room();
	if (table) {
		struct slot *slot = claim(table, symbol->address);
		struct symbol *last = slot->first;
		while (last && last->next_at_address) last = last->next_at_address;
		if (last) last->next_at_address = symbol;
		else atomic_store_explicit(&slot->first, symbol, memory_order_release);
	}
	pthread_mutex_unlock(&writers);
	return table != NULL;
}

void index_remove(struct symbol *symbol) {
	pthread_mutex_lock(&writers);
	struct slot *slot = claim(current, symbol->address);
	struct symbol *before = slot->first;
	if (before == symbol) {
		atomic_store_explicit(&slot->first, symbol->next_at_address, memory_order_release);
	} else {
		while (before->next_at_address != symbol) before = before->next_at_address;
		before->next_at_address = symbol->next_at_address;
	}
	pthread_mutex_unlock(&writers);
}
