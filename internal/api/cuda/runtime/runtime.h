// What the files of libcudart share. The library is compiled once for each major version, which CUDART_MAJOR names. It uses only the
// public driver API, and loads libcuda.so.1 at the first call that needs a driver.
#pragma once

#define CUDART_PLAIN_SYMBOLS

#include "exports.h"

#pragma GCC visibility push(default)
#include "runtime_gen.h"
#pragma GCC visibility pop

// An outcome is a cudaError_t or a CUresult. The two have the same number for the same error, and zero is success.
typedef int outcome;

#include "calls_gen.h"

// TRY returns from the calling function if a call fails.
#define TRY(call) \
	do { \
		outcome tried_ = (call); \
		if (tried_) return tried_; \
	} while (0)

#define COUNT(array) (sizeof(array) / sizeof *(array))

// driver.c

enum { MAX_DEVICES = 256 };

// The driver's functions, and the number of its devices. Both are constant once need_driver has succeeded.
#define DRIVER_FIELD(symbol) __typeof__(symbol) *symbol;
extern struct driver {
	DRIVER_SYMBOLS(DRIVER_FIELD)
	int device_count;
} driver;

// Both are zero until a call has tried to start the driver. There is only one try.
extern atomic_bool driver_started;
extern _Atomic outcome start_failure;

outcome start_driver(void);

// need_driver loads and starts the driver if no call has yet. It makes no context.
static inline outcome need_driver(void) { return atomic_load_explicit(&driver_started, memory_order_acquire) ? cudaSuccess : start_driver(); }

static inline outcome check_device(int device) { return device >= 0 && device < driver.device_count ? cudaSuccess : cudaErrorInvalidDevice; }

// errors.c

cudaError_t record_failure(outcome failure);

// record makes a failure the calling thread's last error, and returns the outcome as the runtime's code.
static inline cudaError_t record(outcome result) { return result ? record_failure(result) : cudaSuccess; }

// context.c

// need_context starts the driver, and makes a device's primary context current unless the thread has a context.
outcome need_context(void);

// RETRY_WITH_CONTEXT makes a call that only touches the driver's state. Such a call costs no more than the check for a context, and
// fails harmlessly without one, so the check is made only after a failure.
#define RETRY_WITH_CONTEXT(call) (need_driver() ?: (call) ? (need_context() ?: (call)) : cudaSuccess)

// primary_context returns a device's primary context, which it creates if need be. It does not make the context current.
outcome primary_context(int device, CUcontext *context);

// finish_work waits for the current context, and for each primary context that the runtime holds.
void finish_work(void);

// registry.c

// A binary is the device code that one of the program's files has registered. Its library is loaded at the first use.
struct binary;

// A symbol is a registered kernel or variable. It is never freed, since another thread may still be reading it.
struct symbol {
	const void *address; // by which the program names it: a kernel's stub, or a variable's shadow in host memory
	const char *name;
	bool is_kernel;
	struct binary *binary;
	_Atomic(CUkernel) kernel; // NULL until the first use
	struct symbol *next_in_binary, *next_at_address;
};

// find_kernel returns the driver's handle for a kernel's stub. A program may pass a handle in place of a stub, so any other
// pointer is returned as it is, for the driver to judge.
outcome find_kernel(const void *stub, CUkernel *kernel);

// find_variable returns a variable's place on the current device.
outcome find_variable(const void *shadow, CUdeviceptr *address, size_t *bytes);

// index.c

// index_add and index_remove may be called by any thread. index_add fails only for lack of memory.
bool index_add(struct symbol *symbol);
void index_remove(struct symbol *symbol);

// index_find returns the earliest symbol that is registered at an address, or NULL. It takes no lock.
struct symbol *index_find(const void *address);

// index_find_stub returns the address of the symbol that has a kernel, or NULL. It looks at every symbol.
const void *index_find_stub(CUkernel kernel);

// functions.c

// find_function returns the current context's function for a stub, a cudaKernel_t or a cudaFunction_t.
outcome find_function(const void *kernel, CUfunction *function);

// arrays.c

// to_format and to_channels convert between the runtime's and the driver's descriptions of an element.
outcome to_format(const cudaChannelFormatDesc *channels, CUarray_format *format, unsigned *count);
cudaChannelFormatDesc to_channels(CUarray_format format, unsigned count);

outcome describe_array(CUarray array, CUDA_ARRAY3D_DESCRIPTOR *descriptor);
size_t element_bytes(const CUDA_ARRAY3D_DESCRIPTOR *descriptor);

// Copies and fills

// find_part returns the address of some of a variable's bytes.
outcome find_part(const void *symbol, size_t offset, size_t bytes, void **part);

// describe_box converts the parameters of a 3D copy to the driver's.
outcome describe_box(const cudaMemcpy3DParms *given, CUDA_MEMCPY3D *shape);

// An order says where a copy or a fill goes: into a stream, or else into a default stream as a synchronous call.
struct order {
	bool async, per_thread;
	CUstream stream;
};

static inline struct order synchronous(bool per_thread) { return (struct order){.per_thread = per_thread}; }
static inline struct order in_stream(CUstream stream) { return (struct order){.async = true, .stream = stream}; }

// ORDERED makes the form of a driver's call that an order asks for.
#define ORDERED(order, sync_call, async_call, ...) \
	((order).async ? driver.async_call(__VA_ARGS__, (order).stream) : ((order).per_thread ? driver.sync_call##_ptds : driver.sync_call)(__VA_ARGS__))
