// A variable that no kernel names, so that Durans makes it an allocation only when the program asks for its address.
#include "scenario.h"

static const char ptx[] = PTX_HEADER ".visible .global .align 8 .u64 unnamed = 5;\n" ADVANCE;

int main(void) {
	CUcontext context;
	CALL(cuInit, 0);
	CALL(cuDevicePrimaryCtxRetain, &context, 0);
	CALL(cuCtxSetCurrent, context);
	CUmodule module = load(ptx);
	advance(module, new_word(1), 4);
	CUdeviceptr variable;
	CALL(cuModuleGetGlobal_v2, &variable, NULL, module, "unnamed");
	for (uint32_t step = 0; step < 6; step++) {
		uint32_t before;
		CALL(cuMemcpyDtoH_v2, &before, variable, sizeof before);
		CUdeviceptr word = new_word(before);
		advance(module, word, 2);
		CALL(cuMemcpyDtoD_v2, variable, word, sizeof before);
	}
	print_word(variable);
}
