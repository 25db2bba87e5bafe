// The library that `durans run` names in LD_AUDIT. It makes the dynamic linker load Durans's libcuda, libcudart, cuBLAS and cuDNN in place of
// NVIDIA's, whatever the program's RPATH, LD_LIBRARY_PATH or dlopen says. See rtld-audit(7).
//
// cuDNN's parts, such as libcudnn_graph.so.9, are left alone. Their symbols have versions of their own, so loading one hides none of ours.
//
// It is loaded into every process of a job, in a namespace of its own. It uses no libc, which would be loaded a second time there.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "requests.h"

#define EXPORT __attribute__((visibility("default")))

enum library { DRIVER, RUNTIME_12, RUNTIME_13, CUBLAS_12, CUBLAS_13, CUBLASLT_12, CUBLASLT_13, CUDNN_9, LIBRARIES, OTHER = LIBRARIES };

// The two halves of each library's soname.
static const struct {
	char stem[12], suffix[8];
} names[LIBRARIES] = {
	[DRIVER] = {"libcuda", ".so.1"},
	[RUNTIME_12] = {"libcudart", ".so.12"},
	[RUNTIME_13] = {"libcudart", ".so.13"},
	[CUBLAS_12] = {"libcublas", ".so.12"},
	[CUBLAS_13] = {"libcublas", ".so.13"},
	[CUBLASLT_12] = {"libcublasLt", ".so.12"},
	[CUBLASLT_13] = {"libcublasLt", ".so.13"},
	[CUDNN_9] = {"libcudnn", ".so.9"},
};

static const char nvml_stem[] = "libnvidia-ml.so";

// LD_AUDIT takes no entry longer than NAME_MAX. The paths stay empty outside a run.
static char paths[LIBRARIES][NAME_MAX + 32];

// Whether the job's devices are on other machines.
static bool uses_servers;

// The dynamic linker holds its lock during a search, so one thread at a time changes these.
static struct request requests[REQUEST_COUNT];
_Static_assert(REQUEST_COUNT == LIBRARIES - CUBLAS_12, "each library from cuBLAS on has a request");

// after returns what follows a prefix, or NULL if the text does not begin with it.
static const char *after(const char *text, const char *prefix) {
	while (*prefix && *text == *prefix) text++, prefix++;
	return *prefix ? NULL : text;
}

static const char *base_name(const char *path) {
	const char *base = path;
	for (; *path; path++) {
		if (*path == '/') base = path + 1;
	}
	return base;
}

// append copies a text to the end of a buffer, which has room for it, and returns the new end.
static char *append(char *end, const char *text) {
	while (*text) *end++ = *text++;
	*end = 0;
	return end;
}

// The dynamic linker gives every constructor the environment. A worker's has no such variable, and so a worker is never redirected.
__attribute__((constructor)) static void find_libraries(int argc, char **argv, char **environment) {
	(void)argc, (void)argv;
	for (; environment && *environment; environment++) {
		if (after(*environment, "DURANS_PRIVATE_USES_SERVERS=")) uses_servers = true;
		const char *self = after(*environment, "DURANS_PRIVATE_ADDED_LD_AUDIT=");
		if (!self) continue;
		size_t folder = base_name(self) - self;
		if (folder > NAME_MAX) return;
		for (int library = 0; library < LIBRARIES; library++) {
			for (size_t i = 0; i < folder; i++) paths[library][i] = self[i];
			append(append(append(paths[library] + folder, "cuda/"), names[library].stem), names[library].suffix);
		}
	}
}

// is_version_of reports whether a file's name is a stem, alone or followed by more numbers, such as ".580.65".
static bool is_version_of(const char *name, const char *stem) {
	const char *rest = after(name, stem);
	if (!rest || (*rest && *rest != '.')) return false;
	while (*rest == '.' || (*rest >= '0' && *rest <= '9')) rest++;
	return !*rest;
}

static enum library library_named(const char *path) {
	const char *name = base_name(path);
	if (is_version_of(name, "libcuda.so")) return DRIVER;
	for (int library = DRIVER + 1; library < LIBRARIES; library++) {
		const char *rest = after(name, names[library].stem);
		if (!rest) continue;
		if (*rest == '-') { // the copy in a Python wheel has a hash in its name
			do rest++;
			while ((*rest >= '0' && *rest <= '9') || (*rest >= 'a' && *rest <= 'f'));
		}
		if (is_version_of(rest, names[library].suffix)) return library;
	}
	return OTHER;
}

// lacks_version reports whether a file has a name such as libcudart.so, so that only the file that it links to can tell its version.
static bool lacks_version(const char *name) {
	for (int library = DRIVER + 1; library < LIBRARIES; library++) {
		const char *rest = after(name, names[library].stem);
		if (rest) rest = after(rest, ".so");
		if (rest && !*rest) return true;
	}
	return false;
}

static long read_link(const char *path, char *target, size_t size) {
#if defined(__x86_64__)
	long result = SYS_readlink;
	__asm__ volatile("syscall" : "+a"(result) : "D"(path), "S"(target), "d"(size) : "rcx", "r11", "memory");
	return result;
#elif defined(__aarch64__)
	register long x0 __asm__("x0") = AT_FDCWD, x1 __asm__("x1") = (long)path, x2 __asm__("x2") = (long)target, x3 __asm__("x3") = size;
	register long x8 __asm__("x8") = SYS_readlinkat;
	__asm__ volatile("svc 0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x3), "r"(x8) : "memory");
	return x0;
#else
#error "write read_link for this processor"
#endif
}

// library_linked_from follows symbolic links until one names a library of ours.
static enum library library_linked_from(const char *start) {
	// These are static since a thread may have a tiny stack. The dynamic linker holds its lock during a search.
	static char path[2 * PATH_MAX], target[PATH_MAX];
	const char *link = start;
	for (int hops = 0; hops < 8; hops++) {
		long length = read_link(link, target, sizeof target - 1); // this fails for a link whose path is longer than PATH_MAX
		if (length <= 0) break;
		target[length] = 0;
		if (library_named(target) != OTHER) return library_named(target);
		size_t folder = *target == '/' ? 0 : base_name(link) - link;
		for (size_t i = 0; i < folder; i++) path[i] = link[i];
		append(path + folder, target);
		link = path;
	}
	return OTHER;
}

static bool exists(const char *path) {
	char unused;
	return read_link(path, &unused, 1) != -ENOENT;
}

static void note_request(enum library library, const char *name, uintptr_t requester) {
	struct request *request = &requests[library - CUBLAS_12];
	size_t length = 0;
	while (name[length]) length++;
	if (*request->name || length >= sizeof request->name) return;
	append(append(request->soname, names[library].stem), names[library].suffix);
	append(request->name, name);
	request->requester = requester;
}

// give_requests sets the pointer whose address is in hexadecimal digits: see requests.h.
static void give_requests(const char *digits) {
	uintptr_t address = 0;
	for (; *digits; digits++) address = address * 16 + (*digits <= '9' ? *digits - '0' : *digits - 'a' + 10);
	*(const struct request **)address = requests;
}

static bool has_pytorch(const struct link_map *map) {
	while (map->l_prev) map = map->l_prev;
	for (; map; map = map->l_next) {
		if (is_version_of(base_name(map->l_name), "libc10_cuda.so")) return true;
	}
	return false;
}

// links_nvml reports whether an object cannot be loaded without NVML.
static bool links_nvml(const struct link_map *map) {
	uintptr_t strings = 0;
	for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_STRTAB) strings = entry->d_un.d_ptr;
	}
	if (strings < map->l_addr) strings += map->l_addr; // the dynamic linker adjusts only a section that it can write
	for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_NEEDED && is_version_of((const char *)strings + entry->d_un.d_val, nvml_stem)) return true;
	}
	return false;
}

// PyTorch counts devices with NVML if it can open that, and fails an assertion if NVML does not know a device that is out of memory.
// This machine's NVML knows nothing of a server's devices. Without NVML, PyTorch asks CUDA.
static bool hides_nvml(const char *name, const struct link_map *requester) {
	return uses_servers && is_version_of(base_name(name), nvml_stem) && has_pytorch(requester) && !links_nvml(requester);
}

// la_objsearch is the same in every version of the interface. Version 0 makes the dynamic linker drop this library.
EXPORT unsigned la_version(unsigned version) { return paths[DRIVER][0] ? version : 0; }

// The dynamic linker calls this with the name that was asked for, and then with each path that it is about to try.
EXPORT char *la_objsearch(const char *name, uintptr_t *cookie, unsigned step) {
	const char *address = step == LA_SER_ORIG ? after(name, REQUESTS_PREFIX) : NULL;
	if (address) {
		give_requests(address);
		return paths[DRIVER];
	}
	if (step == LA_SER_ORIG && hides_nvml(name, (const struct link_map *)*cookie)) return NULL;
	enum library library = library_named(name);
	const char *base = base_name(name);
	if (base != name && lacks_version(base)) library = library_linked_from(name);
	if (library == OTHER) return (char *)name;
	if (library < CUBLAS_12) return paths[library];
	// NVIDIA's cuBLAS or cuDNN in the program is refused with a message by our driver, whereas NVIDIA's driver would run the job unprotected.
	if (!exists(paths[library])) return (char *)name;
	note_request(library, name, *cookie); // a cookie starts as the object's link map
	return paths[library];
}
