// Names the library of NVIDIA's that is asking for an export table. Most have a static runtime, whose first call is for one.
#pragma once

#include <dlfcn.h>
#include <execinfo.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

struct nvidia_library {
	const char *file; // how the file's name begins
	// A library with no name is a compiler, which asks for a table if it finds a driver, and works as well without one.
	const char *name, *remedy;
	atomic_bool told;
};

// calling_library returns the library that has made the call which is being refused, or NULL if it is none of those known here.
static inline struct nvidia_library *calling_library(void) {
	static struct nvidia_library known[] = {
		{.file = "libnvrtc"},
		{.file = "libnvJitLink"},
		{.file = "libnvvm"},
		{.file = "libnccl", .name = "NCCL", .remedy = "in PyTorch, use torch.distributed.init_process_group(backend=\"gloo\")"},
		{.file = "libcupti", .name = "CUPTI", .remedy = "in PyTorch, profile with activities=[torch.profiler.ProfilerActivity.CPU]"},
		{.file = "libcusolver", .name = "cuSOLVER", .remedy = "in PyTorch, give torch.linalg a tensor on the CPU, as in torch.linalg.qr(x.cpu())"},
		{.file = "libmagma", .name = "MAGMA", .remedy = "in PyTorch, give torch.linalg a tensor on the CPU, as in torch.linalg.qr(x.cpu())"},
		{.file = "libcufft", .name = "cuFFT", .remedy = "in PyTorch, give torch.fft a tensor on the CPU, as in torch.fft.rfft(x.cpu())"},
		{.file = "libcusparse", .name = "cuSPARSE", .remedy = "in PyTorch, use x.to_dense(), or keep the sparse tensor on the CPU"},
		{.file = "libcudss", .name = "cuDSS", .remedy = "solve the system on the CPU"},
		{.file = "libcurand", .name = "cuRAND's host interface", .remedy = "use its device interface in a kernel, as PyTorch's own generators do"},
		{.file = "libcufile", .name = "GPUDirect Storage", .remedy = "pass the data through host memory, as torch.save and torch.load do"},
		{.file = "libnvshmem", .name = "NVSHMEM", .remedy = "pass the data through host memory"},
	};
	void *callers[5]; // this function, up to two that refuse, the export, and the export's caller
	for (int i = 0, count = backtrace(callers, 5); i < count; i++) {
		Dl_info found;
		if (!dladdr(callers[i], &found) || !found.dli_fname) continue;
		const char *slash = strrchr(found.dli_fname, '/'), *file = slash ? slash + 1 : found.dli_fname;
		for (size_t k = 0; k < sizeof known / sizeof *known; k++) {
			if (!strncmp(file, known[k].file, strlen(known[k].file))) return &known[k];
		}
	}
	return NULL;
}

// is_first_refusal reports whether the user should be told now that the library is refused, with LIBRARY_REFUSAL.
static inline bool is_first_refusal(struct nvidia_library *library) { return library->name && !atomic_exchange(&library->told, true); }

#define LIBRARY_REFUSAL "%s is refused: that library needs the driver's private interfaces, which Durans does not have; %s"
