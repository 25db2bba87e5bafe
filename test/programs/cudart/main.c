// Runs the scenario of the CUDA runtime that its argument names.
#include "cudart.h"

char add_kernel, count_kernel, fetch_kernel;
int counter, table[4];

const char kernels_ptx[] =
	".version 7.0\n.target sm_70\n.address_size 64\n"
	".visible .global .align 4 .u32 counter = 5;\n"
	".visible .const .align 4 .u32 table[4];\n"
	".visible .entry add(.param .u64 values, .param .u32 amount) {\n"
	"	.reg .b32 %r<4>; .reg .b64 %rd<3>;\n"
	"	ld.param.u64 %rd0, [values]; ld.param.u32 %r0, [amount];\n"
	"	mov.u32 %r1, %tid.x; mul.wide.u32 %rd1, %r1, 4; add.u64 %rd2, %rd0, %rd1;\n"
	"	ld.global.u32 %r2, [%rd2]; add.u32 %r3, %r2, %r0; st.global.u32 [%rd2], %r3;\n"
	"	ret;\n}\n"
	".visible .entry count() {\n"
	"	.reg .b32 %r<3>;\n"
	"	ld.const.u32 %r0, [table+4]; ld.global.u32 %r1, [counter]; add.u32 %r2, %r0, %r1; st.global.u32 [counter], %r2;\n"
	"	ret;\n}\n"
	".visible .entry fetch(.param .u64 values, .param .u64 texture) {\n"
	"	.reg .b32 %r<5>; .reg .f32 %f<2>; .reg .b64 %rd<4>;\n"
	"	ld.param.u64 %rd0, [values]; ld.param.u64 %rd3, [texture];\n"
	"	mov.u32 %r0, %tid.x; cvt.rn.f32.u32 %f0, %r0; mov.f32 %f1, 0f3F800000;\n"
	"	tex.2d.v4.u32.f32 {%r1, %r2, %r3, %r4}, [%rd3, {%f0, %f1}];\n"
	"	mul.wide.u32 %rd1, %r0, 4; add.u64 %rd2, %rd0, %rd1; st.global.u32 [%rd2], %r1;\n"
	"	ret;\n}\n";

void **register_image(const char *image) {
	struct {
		int magic, version;
		const void *image, *unused;
	} wrapper = {0x466243b1, 1, image, NULL};
	return __cudaRegisterFatBinary(&wrapper);
}

static void register_kernel(void **handle, const void *stub, char *name) {
	__cudaRegisterFunction(handle, stub, name, name, -1, NULL, NULL, NULL, NULL, NULL);
}

void **register_add(const void *stub) {
	void **handle = register_image(kernels_ptx);
	register_kernel(handle, stub, "add");
	return handle;
}

void **register_kernels(void) {
	void **handle = register_add(&add_kernel);
	register_kernel(handle, &count_kernel, "count");
	register_kernel(handle, &fetch_kernel, "fetch");
	__cudaRegisterVar(handle, (char *)&counter, "counter", "counter", 0, sizeof counter, 0, 0);
	__cudaRegisterVar(handle, (char *)table, "table", "table", 0, sizeof table, 1, 0);
	__cudaRegisterFatBinaryEnd(handle);
	return handle;
}

void *driver_function(const char *name) {
	void *function;
	OK(cudaGetDriverEntryPointByVersion(name, &function, 11000, cudaEnableDefault, NULL));
	CHECK(function);
	return function;
}

cudaError_t launch_add(const void *kernel, int *values, int count, int amount, cudaStream_t stream) {
	return cudaLaunchKernel(kernel, line(1), line(count), (void *[]){&values, &amount}, 0, stream);
}

int *zeroed(int count) {
	void *values;
	OK(cudaMalloc(&values, count * sizeof(int)));
	OK(cudaMemset(values, 0, count * sizeof(int)));
	return values;
}

int read_int(const int *address) {
	int value;
	OK(cudaMemcpy(&value, address, sizeof value, cudaMemcpyDeviceToHost));
	return value;
}

void in_thread(void *(*function)(void *), void *argument) {
	pthread_t thread;
	CHECK(!pthread_create(&thread, NULL, function, argument) && !pthread_join(thread, NULL));
}

#define SCENARIO(name) {#name, check_##name}

static const struct scenario {
	const char *name;
	void (*check)(void);
} scenarios[] = {
	SCENARIO(devices), SCENARIO(fork), SCENARIO(current_device), SCENARIO(foreign_context), SCENARIO(reset), SCENARIO(entry_points),
	SCENARIO(last_error), SCENARIO(sticky_error), SCENARIO(refusals), SCENARIO(no_driver),
	SCENARIO(launches), SCENARIO(functions), SCENARIO(variables), SCENARIO(registry), SCENARIO(exit), SCENARIO(threads), SCENARIO(streams),
	SCENARIO(memory), SCENARIO(boxes), SCENARIO(arrays), SCENARIO(textures), SCENARIO(graphs),
};

int main(int argc, char **argv) {
	register_kernels();
	for (size_t i = 0; argc == 2 && i < sizeof scenarios / sizeof *scenarios; i++) {
		if (strcmp(argv[1], scenarios[i].name)) continue;
		scenarios[i].check();
		puts("ok");
		return 0;
	}
	fputs("name a scenario\n", stderr);
	return 2;
}
