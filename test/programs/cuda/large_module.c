// A program whose module has 4 MiB, which it uses on two devices. It makes 16 launches, and pauses after the eighth.
#include "scenario.h"

enum { PADDING = 4 << 20 };

// padded returns PTX that ends in comments, no two parts of which are alike.
static const char *padded(const char *code) {
	size_t size = strlen(code);
	char *text = malloc(size + PADDING + 64);
	strcpy(text, code);
	for (uint64_t line = 0; size < PADDING; line++) size += sprintf(text + size, "// %016llx\n", (unsigned long long)line * 0x9e3779b97f4a7c15);
	return text;
}

static void use_on_two_devices(const char *code) {
	const char *text = padded(code);
	CUcontext contexts[2];
	CUmodule modules[2];
	CUdeviceptr words[2];
	CALL(cuInit, 0);
	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < 2; i++) {
			if (round == 0) CALL(cuDevicePrimaryCtxRetain, &contexts[i], i);
			CALL(cuCtxSetCurrent, contexts[i]);
			if (round == 0) modules[i] = load(text), words[i] = new_word(i);
			advance(modules[i], words[i], 4);
		}
		if (round == 0) pause_for_tester(1);
	}
}

static void plain(void) { use_on_two_devices(PTX_HEADER ADVANCE); }

// A worker rewrites the PTX of a module that has a variable, and later workers are given its text.
static void rewritten(void) {
	use_on_two_devices(PTX_HEADER ".visible .global .align 4 .u32 counter = 5;\n" ADVANCE
		".visible .entry count(.param .u64 unused) {\n"
		"	st.global.u32 [counter], 1;\n"
		"	ret;\n"
		"}\n");
}

RUN_SCENARIO(SCENARIO(plain), SCENARIO(rewritten))
