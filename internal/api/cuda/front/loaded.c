// What the dynamic linker knows of the program's libraries. A worker on this machine uses it to load the files that the program would have.
#include "front.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../audit/requests.h"

struct survey {
	FILE *out;
	struct link_map *first;
	const struct request *requests; // NULL if the audit library is not loaded
};

// search_path returns the folders in which an object's dependencies are looked for, or NULL. The caller frees the result.
static Dl_serinfo *search_path(struct link_map *object) {
	Dl_serinfo sizes;
	if (dlinfo(object, RTLD_DI_SERINFOSIZE, &sizes) != 0) return NULL;
	Dl_serinfo *folders = malloc(sizes.dls_size + sizeof sizes);
	if (!folders) return NULL;
	*folders = sizes;
	if (dlinfo(object, RTLD_DI_SERINFO, folders) == 0) return folders;
	free(folders);
	return NULL;
}

// write_found writes the file that the dynamic linker would have found for a request with no folder in its name.
static void write_found(FILE *out, const struct request *request, const Dl_serinfo *folders) {
	for (unsigned i = 0; i < folders->dls_cnt; i++) {
		char *path;
		if (asprintf(&path, "%s/%s", folders->dls_serpath[i].dls_name, request->name) < 0) return;
		bool found = access(path, R_OK) == 0;
		if (found) fprintf(out, "%s\t%s\n", request->soname, path);
		free(path);
		if (found) return;
	}
}

static void write_object(const struct survey *survey, struct link_map *object) {
	const char *slash = strrchr(object->l_name, '/');
	if (slash) fprintf(survey->out, "\t%.*s\n", (int)(slash - object->l_name), object->l_name);
	Dl_serinfo *folders = search_path(object);
	if (!folders) return;
	for (unsigned i = 0; i < folders->dls_cnt; i++) fprintf(survey->out, "\t%s\n", folders->dls_serpath[i].dls_name);
	for (int i = 0; survey->requests && i < REQUEST_COUNT; i++) {
		const struct request *request = &survey->requests[i];
		if (request->requester == (uintptr_t)object && !strchr(request->name, '/')) write_found(survey->out, request, folders);
	}
	free(folders);
}

// No object is added or removed while dl_iterate_phdr runs, so its first call of this function walks the whole list.
static int write_objects(struct dl_phdr_info *unused, size_t size, void *data) {
	(void)unused, (void)size;
	const struct survey *survey = data;
	for (struct link_map *object = survey->first; object; object = object->l_next) write_object(survey, object);
	return 1;
}

static const struct request *ask_audit_library(void) {
	const struct request *volatile requests = NULL;
	char name[64];
	snprintf(name, sizeof name, REQUESTS_PREFIX "%" PRIxPTR, (uintptr_t)&requests);
	void *self = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
	if (self) dlclose(self);
	else dlerror(); // the program must not find this error
	return requests;
}

void survey_program_files(void) {
	int saved_errno = errno;
	char *text;
	size_t size;
	struct survey survey = {.out = open_memstream(&text, &size), .requests = ask_audit_library()};
	if (!survey.out) return;
	for (int i = 0; survey.requests && i < REQUEST_COUNT; i++) {
		const struct request *request = &survey.requests[i];
		if (strchr(request->name, '/')) fprintf(survey.out, "%s\t%s\n", request->soname, request->name);
	}
	void *program = dlopen(NULL, RTLD_LAZY);
	if (program && dlinfo(program, RTLD_DI_LINKMAP, &survey.first) == 0) dl_iterate_phdr(write_objects, &survey);
	// The last text is never freed, since the core may be reading it. There are only a few in the life of a process.
	if (fclose(survey.out) == 0) __atomic_store_n(&front.program_files, text, __ATOMIC_RELEASE);
	errno = saved_errno;
}

struct unserved {
	char old[NAME_MAX + 1], cudnn_part[NAME_MAX + 1];
	bool has_cudnn;
};

static bool starts_with(const char *text, const char *prefix) { return !strncmp(text, prefix, strlen(prefix)); }

static int find_unserved(struct dl_phdr_info *object, size_t size, void *data) {
	(void)size;
	static const char *const old[] = {"libcublas.so.10", "libcublas.so.11", "libcublasLt.so.10", "libcublasLt.so.11", "libcudnn.so.7", "libcudnn.so.8"};
	struct unserved *found = data;
	const char *name = basename(object->dlpi_name);
	for (size_t i = 0; i < sizeof old / sizeof *old; i++) {
		if (starts_with(name, old[i])) snprintf(found->old, sizeof found->old, "%s", name);
	}
	if (starts_with(name, "libcudnn_")) snprintf(found->cudnn_part, sizeof found->cudnn_part, "%s", name);
	if (starts_with(name, "libcudnn.so")) found->has_cudnn = true;
	return 0;
}

bool refuse_unserved_library(void) {
	struct unserved found = {0};
	dl_iterate_phdr(find_unserved, &found);
	if (*found.old) {
		complain("the program has loaded %s, which is refused: Durans supports cuBLAS 12 and 13 and cuDNN 9; use a build of the program for those",
			found.old);
		return true;
	}
	if (*found.cudnn_part && !found.has_cudnn) {
		complain("the program calls %s directly, which is refused: Durans supports cuDNN only through libcudnn.so.9; link with -lcudnn", found.cudnn_part);
		return true;
	}
	return false;
}
