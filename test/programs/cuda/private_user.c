// With LIBRARY, a library that asks the driver for an export table, as most of NVIDIA's do. Without it, a program that loads the
// libraries in its arguments, and lets each ask twice.
#include <dlfcn.h>
#include <stdio.h>

#ifdef LIBRARY
void ask(void) {
	int (*get_table)(const void **, const void *) = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetExportTable");
	printf("%d\n", get_table(&(const void *){0}, (char[16]){0}));
}
#else
int main(int argc, char **argv) {
	for (int i = 1; i < argc; i++) {
		void (*ask)(void) = dlsym(dlopen(argv[i], RTLD_NOW), "ask");
		ask();
		ask();
	}
}
#endif
