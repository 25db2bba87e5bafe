package driver

/*
#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

// These are arenaRange and virtualRange.
#define RESERVED_START 0x220000000000
#define RESERVED_SIZE (5ull << 38)
#define VIRTUAL_START 0x400000000000
#define VIRTUAL_SIZE (16ull << 40)

enum { RANGES = 2 };

static struct range {
	uintptr_t start, size;
	int held;
} ranges[RANGES] = {{RESERVED_START, RESERVED_SIZE, 0}, {VIRTUAL_START, VIRTUAL_SIZE, 0}};

// Go places its heap at random, so the ranges are taken before Go starts. Under a limit on the address space, a range is
// left alone unless there is plenty of room, since a worker for another API would then have less.
__attribute__((constructor)) static void reserve_ranges(void) {
	struct rlimit limit;
	if (getrlimit(RLIMIT_AS, &limit) != 0) return;
	for (struct range *r = ranges; r < ranges + RANGES; r++) {
		if (limit.rlim_cur < 2 * r->size) continue;
		void *got = mmap((void *)r->start, r->size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
		r->held = got == (void *)r->start;
		if (!r->held && got != MAP_FAILED) munmap(got, r->size);
	}
}

static void release_range(uintptr_t start) {
	for (struct range *r = ranges; r < ranges + RANGES; r++) {
		if (r->start != start || !r->held) continue;
		munmap((void *)r->start, r->size);
		r->held = 0;
	}
}

static pthread_mutex_t assertions_lock = PTHREAD_MUTEX_INITIALIZER;
static char assertions[64 << 10];
static size_t assertions_size;

// A kernel's failed assertion has the form "file:line: function: block: [0,0,0], thread: [0,0,0] Assertion `x` failed."
static ssize_t sort_line(void *unused, const char *text, size_t size) {
	static const char mark[] = "], thread: [";
	static int unfinished; // the last text ended inside such a line; the stream's own lock guards this
	if (size == 0) return 0;
	if (!unfinished && !memmem(text, size, mark, sizeof mark - 1)) return write(STDERR_FILENO, text, size) < 0 ? 0 : size;
	unfinished = text[size - 1] != '\n';
	pthread_mutex_lock(&assertions_lock);
	size_t room = sizeof assertions - assertions_size, kept = size < room ? size : room;
	memcpy(assertions + assertions_size, text, kept);
	assertions_size += kept;
	pthread_mutex_unlock(&assertions_lock);
	return size;
}

// Only C's stream is replaced. The descriptor stays as it is, so that a crash is still reported.
static void divert_assertions(void) {
	FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = sort_line});
	if (stream && setvbuf(stream, NULL, _IOLBF, BUFSIZ) == 0) stderr = stream;
}

static size_t copy_assertions(char *to) {
	fflush(stderr);
	pthread_mutex_lock(&assertions_lock);
	size_t size = assertions_size;
	memcpy(to, assertions, size);
	pthread_mutex_unlock(&assertions_lock);
	return size;
}

static void flush_stdout(void) { fflush(stdout); }

enum { max_assertions = sizeof assertions };
*/
import "C"

import (
	"bytes"

	"durans/internal/api/cuda/op"
)

// The two languages must agree on the ranges.
var (
	_ = [1]int{}[C.RESERVED_START-op.ArenaStart+(C.RESERVED_SIZE-reservedSize)]
	_ = [1]int{}[C.VIRTUAL_START-op.VirtualStart+(C.VIRTUAL_SIZE-op.VirtualSize)]
)

// releaseRange gives up a range that the process reserved as it started, so that the driver can take it.
func releaseRange(start uint64) { C.release_range(C.uintptr_t(start)) }

// divertAssertions keeps the messages of kernels' failed assertions from the worker's standard error. The client prints them
// once, however many workers meet the same failure.
func divertAssertions() { C.divert_assertions() }

// divertedAssertions returns the first messages that divertAssertions has kept.
func divertedAssertions() string {
	text := make([]byte, C.max_assertions)
	text = text[:C.copy_assertions((*C.char)(pointerTo(text)))]
	return string(text[:bytes.LastIndexByte(text, '\n')+1])
}

func flushStdout() { C.flush_stdout() }
