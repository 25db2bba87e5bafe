// Puts the requests that the table does not describe, whose answers have no fixed size.
#include <stdio.h>

#include "cudnn.h"

// FIRST_ROOM is enough for nearly all answers. A longer one is fetched again, from the core's memory.
enum { FIRST_ROOM = 16 << 10 };

cudnnStatus_t ask_for_answer(const struct encoder *e, struct reader *answer) {
	TRY(e->failure);
	struct library_request request = {.kind = LIBRARY_QUESTION, .description = {e->description.data, e->description.size}, .answer_size = FIRST_ROOM};
	int status;
	do {
		free(request.answer);
		request.room = request.answer_size;
		request.answer = malloc(request.room);
		if (!request.answer) return out_of_memory();
		request.answer_size = 0;
		status = send_request(&request);
	} while (request.answer_size > request.room);

	if (!status) {
		*answer = (struct reader){.data = request.answer, .size = request.answer_size};
		return CUDNN_STATUS_SUCCESS;
	}
	// With a refusal, the answer is the library's reason.
	fail(status, "%.*s", (int)request.answer_size, (const char *)request.answer);
	free(request.answer);
	return status;
}

cudnnStatus_t end_answer(struct reader *answer) {
	free(answer->data);
	if (!answer->failed && answer->offset == answer->size) return CUDNN_STATUS_SUCCESS;
	return fail(CUDNN_STATUS_INTERNAL_ERROR, "the program is out of host memory, or the worker is from another version of Durans");
}

uint64_t read_number(struct reader *in) {
	uint64_t number = 0;
	for (unsigned shift = 0; !in->failed && in->offset < in->size && shift < 64; shift += 7) {
		uint8_t byte = in->data[in->offset++];
		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80) return number;
	}
	in->failed = true;
	return 0;
}

size_t read_count(struct reader *in) {
	uint64_t count = read_number(in);
	if (count > in->size - in->offset) in->failed = true;
	return in->failed ? 0 : count;
}

void read_text(struct reader *in, char *text, size_t room) {
	size_t length = read_count(in);
	snprintf(text, room, "%.*s", (int)length, (const char *)in->data + in->offset);
	in->offset += length;
}
