// What the front and the core both see. shared_unsafe.go is the core's side.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../include/library.h"
#include "batch.h"

// A capture_view is what cuStreamGetCaptureInfo says of a stream. It is zero unless the stream is capturing.
struct capture_view {
	int32_t status;
	uint64_t id;
	void *graph, *nodes, *edges;
	size_t count;
};

// Every handle that the program is given points to a record, in one array. The first records are the devices' primary contexts.
// The core fills a record in before the program has its handle, so the front can answer questions about contexts and streams alone.
struct record {
	uint32_t kind;
	int32_t device;
	uint32_t flags;
	int32_t priority;
	uint64_t id;
	struct record *context; // of a stream
	int32_t cache_config, shared_config;

	struct capture_view capture;
	// A context counts its capturing streams that the legacy stream waits for. It also has a list of records, one for
	// the default stream of each thread that has ever captured.
	uint32_t blocking_captures;
	struct record *next_thread_stream;
	uint64_t thread;
};

enum record_kind {
	RECORD_FREE,
	RECORD_CONTEXT,
	RECORD_ENDED_CONTEXT, // one that has been destroyed, or a primary context that is not active
	RECORD_STREAM,
	RECORD_OTHER,
};

enum { RECORD_COUNT = 1 << 22, LEAST_PRIORITY = 0, GREATEST_PRIORITY = -5 };

// The number of duransCallLibrary, which the table does not list.
enum { CALL_LIBRARY = 1 << 16 };

// A frame is one call into the core.
struct frame {
	uint32_t number; // see dispatch_gen.go
	bool per_thread; // the null stream is the thread's own
	uint64_t *args;
	uint64_t thread; // a number that no other living thread has
	struct record *current;
	int32_t capture_mode; // the thread's
	// The core sets these to have the front change the thread's stack of contexts.
	bool pop;
	struct record *push;
	// For cuLaunchKernel and cuLaunchKernelEx, the core may fill in a permit, and then gives it an epoch that is not zero.
	struct permit *permit;
};

// The front's part of front_api.data. The core calls the functions through Program.Call.
struct front {
	struct record *records;
	struct batch *batch;
	// program_files is NULL, or has a line "SONAME\tPATH" for each of NVIDIA's libraries that the program would have loaded,
	// and a line "\tFOLDER" for each folder that its libraries are in or search. Any thread may replace the text.
	const char *program_files;
	void (*say)(const char *line);
	void (*write_output)(const char *text, size_t size, bool to_stderr);
	void (*run_host_function)(void (*function)(uintptr_t, uintptr_t, uintptr_t), uintptr_t a, uintptr_t b, uintptr_t c);
	void (*run_size_function)(size_t (*function)(int), int threads, size_t *size);
};
