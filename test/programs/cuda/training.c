// Has the shape of a training job, for the stand-in's opaque mode: many kernels whose code shows nothing about their order, frozen weights,
// a batch that is uploaded at each step and varies in size, and a loss that is read at each step.
// The device keeps a copy of each loss, and the program fails if those are not the losses that it has read.
#include "scenario.h"

enum { STEPS = 40, KERNELS = 24, LAYERS = 3, FROZEN_BYTES = 16 << 20, NAME_BYTES = 64 };

// The kernel stores at an index from a remainder, which makes it suspect as a kernel from a binary is.
#define KERNEL \
	".visible .entry %s(.param .u64 from, .param .u64 to) {\n" \
	"	.reg .u64 %%from, %%to;\n" \
	"	.reg .u32 %%index;\n" \
	"	ld.param.u64 %%from, [from];\n" \
	"	ld.param.u64 %%to, [to];\n" \
	"	mov.u32 %%index, %%tid.x;\n" \
	"	rem.u32 %%index, %%index, 2;\n" \
	"	mul.wide.u32 %%from, %%index, 4;\n" \
	"	add.u64 %%to, %%to, %%from;\n" \
	"	st.global.u32 [%%to], %%index;\n" \
	"	ret;\n" \
	"}\n"

static void load_kernels(CUfunction kernels[KERNELS]) {
	static char ptx[KERNELS * (sizeof KERNEL + NAME_BYTES)] = ".version 7.0\n.target sm_70\n.address_size 64\n";
	char names[KERNELS][NAME_BYTES];
	for (int i = 0; i < KERNELS; i++) {
		snprintf(names[i], NAME_BYTES, "_ZN5model7layer%02dIfEEvPT_S2_", i);
		snprintf(ptx + strlen(ptx), sizeof ptx - strlen(ptx), KERNEL, names[i]);
	}
	CUmodule module = load(ptx);
	for (int i = 0; i < KERNELS; i++) CALL(cuModuleGetFunction, &kernels[i], module, names[i]);
}

static CUdeviceptr upload_frozen_weights(void) {
	static uint32_t weights[FROZEN_BYTES / sizeof(uint32_t)];
	for (size_t i = 0; i < sizeof weights / sizeof *weights; i++) weights[i] = i + 1;
	CUdeviceptr frozen;
	CALL(cuMemAlloc_v2, &frozen, sizeof weights);
	CALL(cuMemcpyHtoD_v2, frozen, weights, sizeof weights);
	return frozen;
}

static void run_kernel(CUfunction kernel, unsigned blocks, CUdeviceptr from, CUdeviceptr to) {
	CALL(cuLaunchKernel, kernel, blocks, 1, 1, 128, 1, 1, 0, NULL, (void *[]){&from, &to}, NULL);
}

static void train(void) {
	open_device();
	CUfunction kernels[KERNELS];
	load_kernels(kernels);
	upload_frozen_weights();
	uint64_t seen[STEPS], kept[STEPS];
	CUdeviceptr batch = new_word(0), loss = new_word(1), history;
	CALL(cuMemAlloc_v2, &history, sizeof kept);
	void *pinned;
	CALL(cuMemAllocHost_v2, &pinned, sizeof *seen);
	run_kernel(kernels[0], 1 << 20, batch, loss); // initialisation is far larger than any later launch

	for (uint64_t step = 0; step < STEPS; step++) {
		CALL(cuMemcpyHtoD_v2, batch, &step, sizeof step);
		for (int i = 0; i < LAYERS * KERNELS; i++) run_kernel(kernels[i % KERNELS], 20 + step * 7 % 11, batch, loss);
		CALL(cuMemcpyDtoD_v2, history + step * sizeof *kept, loss, sizeof *kept);
		CALL(cuMemcpyDtoHAsync_v2, pinned, loss, sizeof *seen, NULL); // as PyTorch's item() does
		CALL(cuStreamSynchronize, NULL);
		seen[step] = *(uint64_t *)pinned;
	}
	CALL(cuMemcpyDtoH_v2, kept, history, sizeof kept);
	if (memcmp(seen, kept, sizeof kept)) FAIL("the device disagrees with the losses that were read");
	printf("loss %llx\n", (unsigned long long)seen[STEPS - 1]);
}

RUN_SCENARIO(SCENARIO(train))
