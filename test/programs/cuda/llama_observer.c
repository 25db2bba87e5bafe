// Preloaded into llama-bench, which prints no results. This prints a digest of the logits each time that the program has
// waited for a batch. With PAUSE_AT=N it stops after the Nth, so that a tester can act.
#define _GNU_SOURCE
#include "scenario.h"

enum { VOCABULARY = 512 }; // as in the tests' model

float *llama_get_logits_ith(void *context, int index);

__attribute__((constructor)) static void print_by_lines(void) { setvbuf(stdout, NULL, _IOLBF, 0); }

void llama_synchronize(void *context) {
	static int batches;
	((void (*)(void *))dlsym(RTLD_NEXT, "llama_synchronize"))(context);
	const float *logits = llama_get_logits_ith(context, -1);
	if (!logits) FAIL("the batch has no logits");
	printf("logits %016" PRIx64 "\n", digest(0, logits, VOCABULARY * sizeof *logits));
	batches++;
	if (getenv("PAUSE_AT") && atoi(getenv("PAUSE_AT")) == batches) pause_for_tester(1);
}
