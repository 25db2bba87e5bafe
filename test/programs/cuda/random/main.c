// Usage: random SEED STEPS
#include "random.h"

struct context contexts[CONTEXTS], *current;
struct memory memories[MEMORIES];
unsigned long launches;

static uint64_t random_state;

uint32_t random_word(void) {
	random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return random_state >> 32;
}

size_t below(size_t limit) { return random_word() % limit; }

bool one_in(size_t n) { return below(n) == 0; }

void randomize(void *data, size_t bytes) {
	for (size_t i = 0; i < bytes; i++) ((char *)data)[i] = random_word();
}

CUresult show(const char *call, CUresult status) {
	printf(" %s=%d", call, status);
	return status;
}

// The first context is always a primary one, and the others never are.
static void open_context(struct context *context) {
	int devices;
	CALL(cuDeviceGetCount, &devices);
	*context = (struct context){.primary = context == contexts};
	CALL(cuDeviceGet, &context->device, below(devices));
	if (context->primary) {
		CALL(cuDevicePrimaryCtxRetain, &context->handle, context->device);
	} else {
		CALL(cuCtxCreate_v2, &context->handle, 0, context->device);
		CALL(cuCtxPopCurrent_v2, NULL);
	}
	make_current(context);
	for (struct stream *s = context->streams; s < context->streams + STREAMS; s++) open_stream(s);
	for (struct module *m = context->modules; m < context->modules + MODULES; m++) load_module(m);
	context->pointers = (struct memory){.kind = LINEAR, .context = context};
	CALL(cuMemAlloc_v2, &context->pointers.address, 2 * sizeof(CUdeviceptr));
	step_allocate();
	step_allocate();
}

// The end of a context frees what is left in it, apart from stream-ordered, registered and mapped memory.
static void close_context(struct context *context) {
	make_current(context);
	CALL(cuCtxSynchronize);
	for (struct texture *t = context->textures; t < context->textures + TEXTURES; t++) destroy_texture(t);
	for (struct memory *m = memories; m < memories + MEMORIES; m++) {
		if (m->last_use && m->last_use->context == context) m->last_use = NULL;
		if (m->context != context) continue;
		print_memory(m);
		if (m->stream_ordered || m->registered || m->mapped) release_memory(m);
		*m = (struct memory){0};
	}
	for (struct stream *s = context->streams; s < context->streams + STREAMS; s++) close_stream(s);
	for (struct module *m = context->modules; m < context->modules + MODULES; m++)
		if (m->library) CALL(cuLibraryUnload, m->library);
	if (context->graph) CALL(cuGraphExecDestroy, context->graph);
	CALL(cuCtxSetCurrent, NULL);
	if (context->primary) CALL(cuDevicePrimaryCtxRelease_v2, context->device);
	else CALL(cuCtxDestroy_v2, context->handle);
	current = NULL;
}

static void step_replace_context(void) {
	struct context *context = &contexts[below(CONTEXTS)];
	close_context(context);
	open_context(context);
}

static void step_switch_context(void) {
	make_current(&contexts[below(CONTEXTS)]);
	CUdevice device;
	CALL(cuCtxGetDevice, &device);
	printf(" device %d", device);
}

#define STEP(name, weight) {#name, step_##name, weight}

static const struct {
	const char *name;
	void (*take)(void);
	size_t weight;
} steps[] = {
	STEP(allocate, 14), STEP(allocate_array, 5), STEP(allocate_host, 5), STEP(free, 18), STEP(print, 14), STEP(fill, 8), STEP(describe, 3),
	STEP(copy_1d, 20), STEP(copy_3d, 20), STEP(launch, 30), STEP(launch_indirect, 10), STEP(launch_staged, 6), STEP(set_attribute, 3),
	STEP(replace_module, 3), STEP(replace_texture, 6), STEP(sample, 10), STEP(write_surface, 3), STEP(replace_stream, 3), STEP(synchronize, 4),
	STEP(time, 2), STEP(host_function, 5), STEP(invalid, 10), STEP(switch_context, 6), STEP(replace_context, 1), STEP(remap, 4),
};

static void take_step(long number) {
	size_t total = 0, chosen = 0;
	for (size_t i = 0; i < COUNT(steps); i++) total += steps[i].weight;
	for (size_t left = below(total); left >= steps[chosen].weight; chosen++) left -= steps[chosen].weight;
	printf("%ld %s", number, steps[chosen].name);
	steps[chosen].take();
	putchar('\n');
}

int main(int argc, char **argv) {
	if (argc != 3) FAIL("usage: %s SEED STEPS", argv[0]);
	setvbuf(stdout, NULL, _IOLBF, 0);
	random_state = strtoull(argv[1], NULL, 10);
	CALL(cuInit, 0);
	for (struct context *c = contexts; c < contexts + CONTEXTS; c++) {
		printf("context");
		open_context(c);
		putchar('\n');
	}
	for (long number = 0; number < atol(argv[2]); number++) take_step(number);

	// A tester may kill workers until it closes the input.
	puts("steps done");
	getchar();
	for (struct context *c = contexts; c < contexts + CONTEXTS; c++) close_context(c);
	for (struct memory *m = memories; m < memories + MEMORIES; m++)
		if (m->kind) print_memory(m);
	printf("\nlaunches %lu\n", launches);
	return 0;
}
