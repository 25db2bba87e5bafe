// Encodes the parameters of a call.
#include <stdlib.h>

#include "thin.h"

// The worker has the same bound on a list in host memory.
enum { MAX_LIST_BYTES = 1 << 24 };

static void begin_list(struct byte_list *list) {
	list->data = list->first;
	list->size = 0;
	list->room = sizeof list->first;
}

static void end_list(struct byte_list *list) {
	if (list->data != list->first) free(list->data);
}

struct encoder *begin_encoder(struct encoder *e) {
	begin_list(&e->description);
	begin_list(&e->scalars);
	begin_list(&e->pointers);
	memset(&e->failure, 0, sizeof *e - offsetof(struct encoder, failure));
	return e;
}

void end_encoder(struct encoder *e) {
	end_list(&e->description);
	end_list(&e->scalars);
	end_list(&e->pointers);
}

void set_failure(struct encoder *e, int status) {
	if (!e->failure) e->failure = status;
}

void append(struct encoder *e, struct byte_list *list, const void *data, size_t size) {
	if (size > list->room - list->size) {
		size_t room = 2 * (list->size + size);
		uint8_t *larger = malloc(room);
		if (!larger) return set_failure(e, this_library.no_memory);
		memcpy(larger, list->data, list->size);
		end_list(list);
		list->data = larger;
		list->room = room;
	}
	if (size) memcpy(list->data + list->size, data, size);
	list->size += size;
}

void put_call(struct encoder *e, uint32_t id) { append(e, &e->description, &id, sizeof id); }

void put_number(struct encoder *e, uint64_t number) {
	uint8_t bytes[10];
	size_t size = 0;
	for (; number >= 0x80; number >>= 7) bytes[size++] = number | 0x80;
	bytes[size++] = number;
	append(e, &e->description, bytes, size);
}

void put_float(struct encoder *e, float number) {
	uint32_t bits;
	memcpy(&bits, &number, sizeof bits);
	put_number(e, bits);
}

void put_double(struct encoder *e, double number) {
	uint64_t bits;
	memcpy(&bits, &number, sizeof bits);
	put_number(e, bits);
}

static void put_string(struct encoder *e, const void *data, size_t size) {
	put_number(e, size);
	append(e, &e->description, data, size);
}

void put_pointer(struct encoder *e, const void *address) { append(e, &e->pointers, &address, sizeof address); }

void put_state(struct encoder *e, const void *state, size_t size, const void *workspace) {
	put_string(e, state, size);
	put_pointer(e, workspace);
}

void put_attribute(struct encoder *e, const struct attribute *attribute, const void *value) {
	if (attribute->on_device) append(e, &e->pointers, value, sizeof(void *));
	else put_string(e, value, attribute->size);
}

// list_size returns the bytes of a list, or zero if the call cannot go on.
static size_t list_size(struct encoder *e, bool present, size_t size, int64_t count) {
	if (count <= 0) return 0;
	if (present && (uint64_t)count <= MAX_LIST_BYTES / size) return size * count;
	set_failure(e, this_library.invalid_value);
	return 0;
}

static bool next_is_on_device(struct encoder *e) {
	bool on_device = e->scalars_on_device & 1;
	e->scalars_on_device >>= 1;
	return on_device;
}

static void put_host_scalars(struct encoder *e, const void *values, size_t size, int64_t count) {
	if (!size) return set_failure(e, this_library.not_supported);
	put_number(e, size);
	append(e, &e->scalars, values, list_size(e, values, size, count));
}

void put_scalar(struct encoder *e, const void *value, size_t size) {
	if (!next_is_on_device(e)) return put_host_scalars(e, value, size, 1);
	put_number(e, 0);
	put_pointer(e, value);
}

void put_scalars(struct encoder *e, const void *values, size_t size, int64_t count) {
	if (next_is_on_device(e)) return set_failure(e, this_library.not_supported);
	put_host_scalars(e, values, size, count);
}

void put_result(struct encoder *e, void *result, size_t size) {
	if (!next_is_on_device(e)) {
		if (!result) set_failure(e, this_library.invalid_value);
		if (!size) set_failure(e, this_library.not_supported);
		e->result = (struct output){result, size};
		e->result_offset = e->pointers.size;
	}
	put_pointer(e, result);
}

void put_info(struct encoder *e, int *info) {
	if (!info) set_failure(e, this_library.invalid_value);
	e->info = info;
}

void put_array(struct encoder *e, const void *list, size_t size, int64_t count) { put_string(e, list, list_size(e, list, size, count)); }

static size_t add_output(struct encoder *e, void *list, size_t size) {
	if (e->output_count == MAX_OUTPUTS) set_failure(e, this_library.not_supported);
	else e->outputs[e->output_count++] = (struct output){list, size};
	return size;
}

void put_out(struct encoder *e, void *list, size_t size, int64_t count) { put_number(e, add_output(e, list, list_size(e, list, size, count))); }

void put_optional(struct encoder *e, void *list, size_t size, int64_t count) { put_number(e, add_output(e, list, list_size(e, true, size, count))); }

void put_inout(struct encoder *e, void *list, size_t size, int64_t count) { put_string(e, list, add_output(e, list, list_size(e, list, size, count))); }
