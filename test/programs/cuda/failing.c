// Kernels with bugs. Each scenario prints what calls return once its kernel has failed, and exits with 0.
#include "scenario.h"

static const char ptx[] = PTX_HEADER
	".extern .func __assertfail(.param .b64 text, .param .b64 file, .param .b32 line, .param .b64 function, .param .b64 width);\n"
	".extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 values);\n"
	".global .align 1 .b8 remark[5] = {104, 109, 109, 10};\n" // hmm
	".global .align 1 .b8 text[6] = {120, 32, 60, 32, 48};\n" // x < 0
	".global .align 1 .b8 file[5] = {97, 46, 99, 117};\n" // a.cu
	ADVANCE
	".visible .entry _Z8scribblePj(.param .u64 word) {\n"
	"	.reg .u64 %at;\n"
	"	ld.param.u64 %at, [word];\n"
	"	st.global.u32 [%at], 1;\n"
	"	ret;\n"
	"}\n"
	".visible .entry doubt(.param .u64 word) {\n"
	"	.reg .u64 %text, %file;\n"
	"	cvta.global.u64 %text, remark;\n"
	"	{\n"
	"		.param .b64 a, b;\n"
	"		.param .b32 count;\n"
	"		st.param.b64 [a], %text;\n"
	"		st.param.b64 [b], 0;\n"
	"		call.uni (count), vprintf, (a, b);\n"
	"	}\n"
	"	cvta.global.u64 %text, text;\n"
	"	cvta.global.u64 %file, file;\n"
	"	{\n"
	"		.param .b64 a, b, d, e;\n"
	"		.param .b32 c;\n"
	"		st.param.b64 [a], %text;\n"
	"		st.param.b64 [b], %file;\n"
	"		st.param.b32 [c], 42;\n"
	"		st.param.b64 [d], %file;\n"
	"		st.param.b64 [e], 1;\n"
	"		call.uni __assertfail, (a, b, c, d, e);\n"
	"	}\n"
	"	ret;\n"
	"}\n"
	".visible .entry forever(.param .u64 word) {\n"
	"again:\n"
	"	bra again;\n"
	"}\n";

static void must_not_run(void *data) { puts("a host function ran after the fault"); }

static void fail_with(const char *kernel, uint64_t offset) {
	open_device();
	CUmodule module = load(ptx);
	CUdeviceptr word = new_word(1), other;
	CUstream stream;
	CUevent event;
	CALL(cuStreamCreate, &stream, 0);
	CALL(cuEventCreate, &event, 0);
	advance(module, word, 3);

	// Whether these calls see the fault depends on timing.
	check(launch(module, kernel, word + offset), "the launch");
	launch(module, "advance", word);
	TRY(cuLaunchHostFunc, NULL, must_not_run, NULL);
	TRY(cuEventRecord, event, NULL);

	uint32_t value = 77;
	SHOW(cuCtxSynchronize);
	SHOW(cuCtxSynchronize);
	SHOW(cuMemcpyDtoH_v2, &value, word, sizeof value);
	SHOW(cuMemAlloc_v2, &other, 64);
	SHOW(cuMemsetD8_v2, word, 0, 1);
	SHOW(cuStreamQuery, stream);
	SHOW(cuStreamSynchronize, stream);
	SHOW(cuEventSynchronize, event);
	printf("launch %d\nvalue %u\n", launch(module, "advance", word), value);
}

static void wild_write(void) { fail_with("_Z8scribblePj", UINT64_C(1) << 36); }
static void misaligned_write(void) { fail_with("_Z8scribblePj", 1); }
static void failed_assert(void) { fail_with("doubt", 0); }
static void endless_kernel(void) { fail_with("forever", 0); }

RUN_SCENARIO(SCENARIO(wild_write), SCENARIO(misaligned_write), SCENARIO(failed_assert), SCENARIO(endless_kernel))
