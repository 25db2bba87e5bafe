// What the test programs on CUDA's driver API share. Each takes the name of a scenario.
#pragma once

#include <unistd.h>

#include "driver.h"

// SHOW makes a call that may fail, and prints its status.
#define SHOW(name, ...) printf("%s %d\n", #name, TRY(name, __VA_ARGS__))

#define SCENARIO(name) {#name, name}

struct scenario {
	const char *name;
	void (*run)(void);
};

#define RUN_SCENARIO(...) \
	int main(int argc, char **argv) { \
		static const struct scenario all[] = {__VA_ARGS__}; \
		setvbuf(stdout, NULL, _IOLBF, 0); \
		for (size_t i = 0; argc == 2 && i < sizeof all / sizeof *all; i++) \
			if (!strcmp(argv[1], all[i].name)) return all[i].run(), 0; \
		FAIL("name one scenario"); \
	}

// pause_for_tester waits for a line, or for the end of the input.
static inline void pause_for_tester(int number) {
	printf("pause %d\n", number);
	getchar();
}

// ADVANCE is a kernel that changes the word at its argument, so that a lost or repeated launch shows.
#define ADVANCE \
	".visible .entry advance(.param .u64 word) {\n" \
	"	.reg .u64 %at;\n" \
	"	.reg .u32 %value;\n" \
	"	ld.param.u64 %at, [word];\n" \
	"	ld.u32 %value, [%at];\n" \
	"	mad.lo.u32 %value, %value, 3, 1;\n" \
	"	st.u32 [%at], %value;\n" \
	"	ret;\n" \
	"}\n"

static inline CUmodule load(const char *ptx) {
	CUmodule module;
	CALL(cuModuleLoadData, &module, ptx);
	return module;
}

// launch runs one thread of a kernel that has one parameter of 64 bits.
static inline CUresult launch(CUmodule module, const char *name, uint64_t argument) {
	CUfunction function;
	CUresult status = TRY(cuModuleGetFunction, &function, module, name);
	return status ? status : TRY(cuLaunchKernel, function, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&argument}, NULL);
}

// new_word returns 64 bits of device memory that hold a value.
static inline CUdeviceptr new_word(uint64_t value) {
	CUdeviceptr word;
	CALL(cuMemAlloc_v2, &word, sizeof value);
	CALL(cuMemcpyHtoD_v2, word, &value, sizeof value);
	return word;
}

static inline void print_word(CUdeviceptr word) {
	uint32_t value;
	CALL(cuMemcpyDtoH_v2, &value, word, sizeof value);
	printf("word %u\n", value);
}

// advance launches ADVANCE several times, and prints the word.
static inline void advance(CUmodule module, CUdeviceptr word, int times) {
	while (times--) check(launch(module, "advance", word), "a launch");
	print_word(word);
}
