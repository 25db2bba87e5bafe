// Queues work, and brings back what it stores in host memory.
#include <pthread.h>
#include <stdlib.h>

#include "thin.h"

// The worker adds the position of a bad argument to the library's status, in these units. Package forwarded has the same number.
enum { INFO_UNIT = 1 << 14 };

// A result for the host is stored on the device, and is then read like any other memory, so that it is checked before the program sees it.
// The few places for such results last as long as their contexts.
struct result_place {
	struct result_place *next;
	unsigned long long context;
	CUdeviceptr address;
};

enum { RESULT_ROOM = 256 };

static struct result_place *idle_places;
static pthread_mutex_t places_lock = PTHREAD_MUTEX_INITIALIZER;

static struct result_place *take_idle_place(unsigned long long context) {
	pthread_mutex_lock(&places_lock);
	struct result_place **link = &idle_places;
	while (*link && (*link)->context != context) link = &(*link)->next;
	struct result_place *place = *link;
	if (place) *link = place->next;
	pthread_mutex_unlock(&places_lock);
	return place;
}

static int take_place(struct result_place **place) {
	unsigned long long context;
	TRY(need_context());
	TRY(status_of(driver.cuCtxGetId(NULL, &context)));
	*place = take_idle_place(context);
	if (*place) return 0;
	*place = malloc(sizeof **place);
	if (!*place) return this_library.no_memory;
	(*place)->context = context;
	int status = status_of(driver.cuMemAlloc_v2(&(*place)->address, RESULT_ROOM));
	if (status) free(*place);
	return status;
}

static void return_place(struct result_place *place) {
	pthread_mutex_lock(&places_lock);
	place->next = idle_places;
	idle_places = place;
	pthread_mutex_unlock(&places_lock);
}

static int send_work(struct encoder *e, const char *name) {
	struct library_request request = {
		.kind = LIBRARY_WORK,
		.description = {e->description.data, e->description.size},
		.name = name,
		.may_differ = e->may_differ,
		.stream = e->stream,
		.scalars = {e->scalars.data, e->scalars.size},
		.pointers = (const uint64_t *)e->pointers.data,
		.pointer_count = e->pointers.size / sizeof(uint64_t),
	};
	int status = send_request(&request);
	if (!e->info) return status;
	*e->info = -(status / INFO_UNIT);
	return status % INFO_UNIT;
}

int submit(struct encoder *e, const char *name) {
	TRY(e->failure);
	if (!e->result.address) return send_work(e, name);

	struct result_place *place;
	TRY(take_place(&place));
	memcpy(e->pointers.data + e->result_offset, &place->address, sizeof place->address);
	int status = send_work(e, name);
	if (!status) {
		CUdeviceptr result = (uintptr_t)e->result.address;
		status = status_of(driver.cuMemcpyAsync(result, place->address, e->result.size, e->stream) ?: driver.cuStreamSynchronize(e->stream));
	}
	return_place(place);
	return status;
}
