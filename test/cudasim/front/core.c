// Loads the core, and keeps Go and the program's signal handlers apart.
#define _GNU_SOURCE
#include "front.h"

#include "../../../internal/api/cuda/include/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

atomic_bool initialised;

static char core_path[PATH_MAX + NAME_MAX];
static CUresult start_result;
static int (*call_core)(uint32_t number, bool per_thread, uint64_t *args, struct thread *thread);
static atomic_bool exiting;

// A handler without SA_ONSTACK would overrun a goroutine's stack, so these signals are blocked while Go runs.
// All handlers of a program written in Go have the flag, which saves such a program two system calls in each call.
static sigset_t asynchronous;
static bool program_is_go;

// The program's settings for this thread, while the thread is in the core.
static __thread sigset_t program_mask;
static __thread unsigned program_float_control;

static __thread bool in_core, in_callback;

// Go expects the default rounding and no traps.
#ifdef __x86_64__
enum { go_float_control = 0x1f80 };
static unsigned swap_float_control(unsigned control) {
	unsigned old = __builtin_ia32_stmxcsr();
	__builtin_ia32_ldmxcsr(control);
	return old;
}
#else
enum { go_float_control };
static unsigned swap_float_control(unsigned control) { return control; }
#endif

static void enter_core(void) {
	if (!program_is_go) pthread_sigmask(SIG_BLOCK, &asynchronous, &program_mask);
	program_float_control = swap_float_control(go_float_control);
	in_core = true;
}

static void leave_core(void) {
	in_core = false;
	swap_float_control(program_float_control);
	if (!program_is_go) pthread_sigmask(SIG_SETMASK, &program_mask, NULL);
}

static void sleep_as_program(uint32_t *word, uint32_t seen) {
	leave_core();
	syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
	enter_core();
}

static uintptr_t call_program(uintptr_t function, uintptr_t a, uintptr_t b, uintptr_t c) {
	if (exiting) return 0;
	bool on_program_thread = in_core;
	if (on_program_thread) leave_core();
	in_callback = true;
	uintptr_t result = ((uintptr_t(*)(uintptr_t, uintptr_t, uintptr_t))function)(a, b, c);
	in_callback = false;
	if (on_program_thread) enter_core();
	return result;
}

// Go's threads do not exist in the child, which a real driver does not serve either.
static void after_fork(void) {
	initialised = false;
	start_result = CUDA_ERROR_NOT_INITIALIZED;
}

__attribute__((constructor)) static void on_load(void) {
	int saved_errno = errno;
	Dl_info self;
	// The path is resolved now, before the program can change folder.
	if (dladdr(core_path, &self) && realpath(self.dli_fname, core_path)) strcpy(strrchr(core_path, '/') + 1, "libcudasim-core.so");
	errno = saved_errno;
}

// Queued work goes on while the process exits, but it must not call a program that has run its destructors.
__attribute__((destructor)) static void on_exit_process(void) { exiting = true; }

// open_core gives back the handlers that Go takes as it starts. A program written in Go needs SIGURG back soonest.
static void *open_core(void) {
	static const int taken[] = {SIGURG, SIGSEGV, SIGBUS, SIGFPE, SIGPIPE};
	enum { count = sizeof taken / sizeof *taken };
	struct sigaction handlers[count];
	for (int i = 0; i < count; i++) sigaction(taken[i], NULL, &handlers[i]);
	void *core = dlopen(core_path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
	for (int i = 0; i < count; i++) sigaction(taken[i], &handlers[i], NULL);
	return core;
}

static CUresult start_core(void) {
	struct rlimit files;
	getrlimit(RLIMIT_NOFILE, &files);
	void *core = open_core();
	int (*start)(struct host *) = core ? dlsym(core, "cudasimStart") : NULL;
	call_core = start ? dlsym(core, "cudasimCall") : NULL;
	if (!call_core) {
		fprintf(stderr, "cuda-sim: cannot load its core (%s); run `make cuda-sim`\n", dlerror());
		return CUDA_ERROR_SHARED_OBJECT_INIT_FAILED;
	}
	static struct host host = {.context_slots = context_slots, .sleep = sleep_as_program, .call = call_program};
	CUresult result = start(&host);
	// One of Go's packages has raised this limit.
	setrlimit(RLIMIT_NOFILE, &files);
	return result;
}

static void load(void) {
	static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
	sigfillset(&asynchronous);
	for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&asynchronous, faults[i]);
	program_is_go = dlsym(RTLD_DEFAULT, "crosscall2");

	// Go's threads inherit this mask, and so leave the program's signals to the program's threads.
	sigset_t mask;
	pthread_sigmask(SIG_BLOCK, &asynchronous, &mask);
	unsigned float_control = swap_float_control(go_float_control);
	start_result = start_core();
	swap_float_control(float_control);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);

	pthread_atfork(NULL, NULL, after_fork);
	initialised = start_result == CUDA_SUCCESS;
}

CUresult local_cuInit(unsigned flags) {
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	if (flags) return CUDA_ERROR_INVALID_VALUE;
	pthread_once(&once, load);
	return start_result;
}

CUresult forward(uint32_t number, bool per_thread, uint64_t *args) {
	static _Atomic uint64_t threads;
	if (!initialised) return CUDA_ERROR_NOT_INITIALIZED;
	if (in_callback) return CUDA_ERROR_NOT_PERMITTED;
	if (!this_thread.id) this_thread.id = ++threads;
	enter_core();
	CUresult result = call_core(number, per_thread, args, &this_thread);
	leave_core();
	return result;
}

// cudasimCallLibrary is how the stand-ins for NVIDIA's other libraries reach Go. It returns -1 if the driver cannot start.
EXPORT int cudasimCallLibrary(enum library library, uint32_t number, uint64_t *args) {
	if (local_cuInit(0) || !initialised || in_callback) return -1;
	return forward(library << 16 | number, false, args);
}
