// Descriptors that are lists of the calls which made and set them.
#include <stdlib.h>

#include "thin.h"

struct recorded_call {
	struct recorded_call *next;
	size_t description_size, pointers_size;
	uint8_t data[]; // the description, which begins with the call's ID, and then the pointers
};

// add_call puts a call at the end of a recording, and drops an earlier call of the same symbol.
static int add_call(struct encoder *e, struct recording *r) {
	TRY(e->failure);
	struct recorded_call *added = malloc(sizeof *added + e->description.size + e->pointers.size);
	if (!added) return this_library.no_memory;
	*added = (struct recorded_call){.description_size = e->description.size, .pointers_size = e->pointers.size};
	memcpy(added->data, e->description.data, e->description.size);
	memcpy(added->data + e->description.size, e->pointers.data, e->pointers.size);

	struct recorded_call **place = &r->calls;
	while (*place) {
		struct recorded_call *earlier = *place;
		if (memcmp(earlier->data, added->data, sizeof r->creator)) {
			place = &earlier->next;
			continue;
		}
		*place = earlier->next;
		free(earlier);
	}
	*place = added;
	return 0;
}

int begin_recording(struct encoder *e, void **made) {
	if (!made) return this_library.invalid_value;
	struct recording *r = calloc(1, sizeof *r);
	if (!r) return this_library.no_memory;
	memcpy(&r->creator, e->description.data, sizeof r->creator);
	int status = add_call(e, r);
	if (status) free(r);
	else *made = r;
	return status;
}

int record(struct encoder *e, void *descriptor, uint32_t creator) {
	struct recording *r = descriptor;
	return r && r->creator == creator ? add_call(e, r) : this_library.invalid_value;
}

void put_recording(struct encoder *e, const void *descriptor, uint32_t creator) {
	const struct recording *r = descriptor;
	if (!r) return put_number(e, 0);
	if (r->creator != creator) return set_failure(e, this_library.invalid_value);
	size_t count = 0;
	for (const struct recorded_call *c = r->calls; c; c = c->next) count++;
	put_number(e, count);
	for (const struct recorded_call *c = r->calls; c; c = c->next) {
		append(e, &e->description, c->data, c->description_size);
		append(e, &e->pointers, c->data + c->description_size, c->pointers_size);
	}
}

void clear_recording(void *descriptor) {
	struct recording *r = descriptor;
	while (r->calls->next) {
		struct recorded_call *second = r->calls->next;
		r->calls->next = second->next;
		free(second);
	}
	memset(r->notes, 0, sizeof r->notes);
}

int end_recording(void *descriptor) {
	struct recording *r = descriptor;
	while (r && r->calls) {
		struct recorded_call *first = r->calls;
		r->calls = first->next;
		free(first);
	}
	free(r);
	return 0;
}
