// What the scenarios share. Each checks some of the documented behaviour of captures and graphs, and exits at the first mistake.
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "../scenario.h"

#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s:%d: false: %s", __FILE__, __LINE__, #condition))

// FAILS checks the error of a call, which is named without CUDA_ERROR_.
#define FAILS(error, name, ...) \
	do { \
		CUresult status_ = TRY(name, __VA_ARGS__); \
		if (status_ != CUDA_ERROR_##error) FAIL("%s:%d: %s returned %d, and not %s", __FILE__, __LINE__, #name, status_, #error); \
	} while (0)

enum { WORDS = 32, BYTES = WORDS * sizeof(uint32_t) };

// mix(words, k) has a thread for each of WORDS words, and turns each x into 3x + k. say(words, k) prints k.
extern CUmodule module;
extern CUfunction mix, say;
extern CUstream stream; // which the legacy stream does not wait for

static inline uint32_t mixed(uint32_t x, uint32_t k) { return 3 * x + k; }

void set_up(void);
CUdeviceptr new_words(void); // which are zeros
uint32_t *pinned_words(void);
CUstream new_stream(unsigned flags);
CUevent new_event(void);
CUresult launch_on(CUstream on, CUfunction function, CUdeviceptr words, uint32_t k);
static inline void mix_on(CUstream on, CUdeviceptr words, uint32_t k) { check(launch_on(on, mix, words, k), "a launch"); }

// check_words waits for the device, and checks that every word has a value.
#define check_words(words, value) CHECK(all_are(words, value))
int all_are(CUdeviceptr words, uint32_t value);

static inline void begin(void) { CALL(cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_GLOBAL); }
CUgraph end(void);
CUgraphExec instantiate(CUgraph graph);
size_t node_count(CUgraph graph);

// MIX_PARAMS describes a node that runs mix. words and k must be variables.
#define MIX_PARAMS(words, k) (&(CUDA_KERNEL_NODE_PARAMS){mix, 1, 1, 1, WORDS, 1, 1, 0, (void *[]){&words, &k}})

void captured(void), forked(void), host_nodes(void), external_events(void), blocked_launches(void), thread_stream(void), after_burst(void);
void printing(void), variables(void), allocations(void), long_run(void), wild_write(void), unloaded(void), unrepeatable(void), paused_updates(void);
void built(void), updates(void), refused_updates(void), children(void), user_objects(void);
void capture_errors(void), capture_modes(void), beside_burst(void), refused_attributes(void), own_parent(void);
