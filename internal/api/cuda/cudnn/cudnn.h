// Durans's libcudnn. A handle is a stream. The graph backend has descriptors of its own form (descriptor.h). The older calls are
// forwarded as the table describes, and this header declares what the table's expressions use.
#pragma once

#include <stdlib.h>

#include "../thin/thin.h"
#include "encoders_gen.h"

// These begin a description in place of a call's ID, for the requests that the table does not describe. Package binding/cudnn has the same numbers.
enum request { REQUEST_FINALIZE = 1, REQUEST_GET, REQUEST_EXECUTE, REQUEST_SEED_DROPOUT, REQUEST_BUILD_FACTS, REQUEST_FINALIZE_IN_ORDER };

// library.c

struct cudnnHandle_t_st {
	cudaStream_t stream;
};

// fail returns a status, and keeps its reason for cudnnGetLastErrorString.
cudnnStatus_t fail(cudnnStatus_t status, const char *format, ...) __attribute__((format(printf, 2, 3)));
cudnnStatus_t out_of_memory(void);
// prefers_repeating reports whether the choices that repeat are to come first in a heuristic's results.
bool prefers_repeating(void);

// answer.c

// A reader reads the answer to a request. After a fault it gives zeros.
struct reader {
	uint8_t *data;
	size_t size, offset;
	bool failed;
};

// ask_for_answer puts a request that the table does not describe. If it succeeds, end_answer must follow.
cudnnStatus_t ask_for_answer(const struct encoder *e, struct reader *answer);
// end_answer frees an answer, and fails unless all of it was read with no fault.
cudnnStatus_t end_answer(struct reader *answer);
uint64_t read_number(struct reader *in);
// read_count reads the length of a list, which is safe to allocate by.
size_t read_count(struct reader *in);
void read_text(struct reader *in, char *text, size_t room);

// tensor.c

enum { MAX_RANK = 8 };

// A shape is what a program can read back from a descriptor of a tensor or a filter. Package binding/cudnn gives one in this layout.
struct shape {
	cudnnDataType_t type;
	cudnnTensorFormat_t format;
	int rank, dims[MAX_RANK], strides[MAX_RANK];
};

// notes_of returns the notes of a descriptor that is not null.
static inline void *notes_of(const void *descriptor) { return ((struct recording *)descriptor)->notes; }

// scale_size returns the bytes of the alpha and beta of a call on a tensor.
size_t scale_size(cudnnTensorDescriptor_t tensor);

// recurrent.c

// fill_size returns the bytes of the value that fills the gaps after short sequences.
size_t fill_size(cudnnDataType_t type, const void *fill);

// loss.c

int batch_size(cudnnTensorDescriptor_t probabilities);
int64_t label_count(cudnnTensorDescriptor_t probabilities, const int *lengths);
