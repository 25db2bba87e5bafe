// Opens the cuBLAS that its first argument names, and makes 8 calls, with a pause after the fourth.
// A second argument names a cuBLASLt, which it only asks for its version.
#include "scenario.h"

static void *symbol(const char *library, const char *name) {
	void *opened = dlopen(library, RTLD_NOW);
	void *found = opened ? dlsym(opened, name) : NULL;
	if (!found) FAIL("%s", dlerror());
	return found;
}

int main(int argc, char **argv) {
	setvbuf(stdout, NULL, _IOLBF, 0);
	open_device();
	int (*create)(void **) = symbol(argv[1], "cublasCreate_v2");
	int (*gemm)(void *, int, int, int, int, int, const float *, CUdeviceptr, int, CUdeviceptr, int, const float *, CUdeviceptr, int) =
		symbol(argv[1], "cublasSgemm_v2");
	if (argc > 2) ((size_t (*)(void))symbol(argv[2], "cublasLtGetVersion"))();
	void *handle;
	if (create(&handle) != 0) FAIL("cublasCreate failed");
	const float one = 1, three = 3;
	CUdeviceptr factor = new_word(0x40000000), sum = new_word(0); // 2 and 0
	for (int call = 1; call <= 8; call++) {
		if (gemm(handle, 0, 0, 1, 1, 1, &one, factor, 1, factor, 1, &three, sum, 1) != 0) FAIL("cublasSgemm failed");
		if (call % 4 == 0) print_word(sum);
		if (call == 4) pause_for_tester(1);
	}
}
