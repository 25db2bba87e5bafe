// Puts queries to the worker's library. The core remembers all answers. The latest are also kept here, because PyTorch asks before each product.
#include <pthread.h>
#include <stdlib.h>

#include "thin.h"

struct answer {
	CUdevice device;
	size_t question_size;
	uint8_t data[]; // the question, and then the answer
};

enum { KEPT_ANSWERS = 4096, MAX_KEPT_BYTES = 4096 };

// A question has one place in kept, and takes it from any other.
static struct answer *kept[KEPT_ANSWERS];
static pthread_mutex_t kept_lock = PTHREAD_MUTEX_INITIALIZER;

// These stand for a null pointer and for the largest alignment that a library is known to ask for.
enum { NULL_ALIGNMENT = 0xff, MAX_ALIGNMENT = 256 };

// finish_question follows the description with the logarithm of each pointer's alignment.
static void finish_question(struct encoder *e) {
	for (size_t offset = 0; offset < e->pointers.size; offset += sizeof(uint64_t)) {
		uint64_t address;
		memcpy(&address, e->pointers.data + offset, sizeof address);
		uint8_t alignment = address ? __builtin_ctzll(address | MAX_ALIGNMENT) : NULL_ALIGNMENT;
		append(e, &e->description, &alignment, sizeof alignment);
	}
}

static struct answer **place_of(const struct byte_list *question, CUdevice device) {
	uint64_t hash = device;
	for (size_t i = 0; i < question->size; i++) hash = 33 * hash + question->data[i];
	return &kept[(hash * 0x9e3779b97f4a7c15 >> 32) % KEPT_ANSWERS];
}

static void fill_outputs(const struct encoder *e, const struct answer *a) {
	const uint8_t *next = a->data + a->question_size;
	for (const struct output *o = e->outputs; o < e->outputs + e->output_count; o++) {
		if (o->address) memcpy(o->address, next, o->size);
		next += o->size;
	}
}

static bool recall(const struct encoder *e, struct answer **place, CUdevice device) {
	pthread_mutex_lock(&kept_lock);
	const struct answer *a = *place;
	bool found = a && a->device == device && a->question_size == e->description.size && !memcmp(a->data, e->description.data, a->question_size);
	if (found) fill_outputs(e, a);
	pthread_mutex_unlock(&kept_lock);
	return found;
}

// keep returns the answer that the new one has displaced.
static struct answer *keep(struct answer **place, struct answer *a) {
	pthread_mutex_lock(&kept_lock);
	struct answer *displaced = *place;
	*place = a;
	pthread_mutex_unlock(&kept_lock);
	return displaced;
}

int ask(struct encoder *e) {
	finish_question(e);
	TRY(e->failure);
	TRY(need_context());
	CUdevice device;
	TRY(status_of(driver.cuCtxGetDevice(&device)));
	const struct byte_list *question = &e->description;
	struct answer **place = place_of(question, device);
	if (recall(e, place, device)) return 0;

	size_t size = 0;
	for (size_t i = 0; i < e->output_count; i++) size += e->outputs[i].size;
	struct answer *a = malloc(sizeof *a + question->size + size);
	if (!a) return this_library.no_memory;
	*a = (struct answer){device, question->size};
	memcpy(a->data, question->data, question->size);
	struct library_request request = {
		.kind = LIBRARY_QUESTION, .description = {question->data, question->size}, .answer = a->data + question->size, .room = size,
	};
	int status = send_request(&request);
	if (!status && request.answer_size != size) status = this_library.execution_failed;
	if (!status) fill_outputs(e, a);
	if (!status && question->size + size <= MAX_KEPT_BYTES) a = keep(place, a);
	free(a);
	return status;
}
