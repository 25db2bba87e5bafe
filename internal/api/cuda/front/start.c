// Starts the library, and passes calls on to the core.
#include "front.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>

enum { INVENTORY_VERSION = 1 };

const struct inventory *_Atomic inventory;

// listed is what the coordinator has said, even if the driver has no device. It is NULL if the coordinator has said nothing.
static const struct inventory *listed;

static int32_t (*call_core)(struct frame *);

static const char *bind_core(void *core) {
	survey_program_files();
	call_core = dlsym(core, "duransCallCUDA");
	return call_core ? NULL : "duransCallCUDA";
}

static void say(const char *line) { complain("%s", line); }

// The driver prints through the C library, so that kernels' output keeps its place among the program's own.
static void write_output(const char *text, size_t size, bool to_stderr) {
	FILE *stream = to_stderr ? stderr : stdout;
	fwrite(text, 1, size, stream);
	fflush(stream);
}

static void run_host_function(void (*function)(uintptr_t, uintptr_t, uintptr_t), uintptr_t a, uintptr_t b, uintptr_t c) {
	this_thread.in_host_function = true;
	function(a, b, c);
}

static void run_size_function(size_t (*function)(int), int threads, size_t *size) { *size = function(threads); }

struct front front = {
	.batch = &batch, .say = say, .write_output = write_output, .run_host_function = run_host_function, .run_size_function = run_size_function,
};

const struct front_api front_api = {
	.id = "cuda", .name = "CUDA", .core_file = "../libdurans-core.so", .start = "duransStartCUDA", .bind = bind_core, .data = &front,
};

static void read_listing(void) {
	if (!list_devices()) return;
	const struct inventory *given = (const struct inventory *)listing.inventory.data;
	size_t size = listing.inventory.size;
	if (size < sizeof *given || given->version != INVENTORY_VERSION || size != sizeof *given + given->count * sizeof *given->devices) {
		complain("`durans run` has listed its CUDA devices in a form that this library cannot read; reinstall Durans");
		return;
	}
	void *records = mmap(NULL, RECORD_COUNT * sizeof(struct record), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (records == MAP_FAILED) {
		complain("cannot start: the program has no address space left for CUDA's handles (%s); raise `ulimit -v`", strerror(errno));
		return;
	}
	front.records = records;
	for (uint32_t i = 0; i < given->count; i++) front.records[i] = (struct record){.kind = RECORD_ENDED_CONTEXT, .device = i};
	listed = given;
}

static void list_once(void) {
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int saved_errno = errno;
	pthread_once(&once, read_listing);
	errno = saved_errno;
}

CUresult local_cuInit(unsigned flags) {
	if (flags) return CUDA_ERROR_INVALID_VALUE;
	if (inventory) return CUDA_SUCCESS;
	list_once();
	if (listed && listed->status) return listed->status;
	if (!listed || !listed->count) return CUDA_ERROR_NO_DEVICE;
	inventory = listed;
	return CUDA_SUCCESS;
}

CUresult local_cuDriverGetVersion(int *version) {
	list_once();
	ANSWER(version, listed ? listed->driver_version : 0);
}

CUresult forward(uint32_t number, bool per_thread, uint64_t *args) {
	struct thread_state *self = &this_thread;
	if (!inventory) return CUDA_ERROR_NOT_INITIALIZED;
	if (self->in_host_function) return CUDA_ERROR_NOT_PERMITTED;
	struct frame frame = {.number = number, .per_thread = per_thread, .args = args, .thread = (uintptr_t)self, .current = self->current};
	frame.capture_mode = self->capture_mode;
	struct permit permit;
	if (number == LAUNCH_KERNEL || number == LAUNCH_KERNEL_EX) {
		if (batch_launch(&frame)) return CUDA_SUCCESS;
		permit.epoch = 0;
		frame.permit = &permit;
	}
	struct core_call call;
	if (!enter_core(&call)) return CUDA_ERROR_NOT_INITIALIZED;
	CUresult result = call_core(&frame);
	leave_core(&call);
	if (frame.permit) keep_permit(&frame);
	if (frame.pop) local_cuCtxPopCurrent_v2(NULL);
	if (frame.push) return local_cuCtxPushCurrent_v2((CUcontext)frame.push);
	return result;
}
