// Modules, their variables and attributes, textures, surfaces and launches.
#include "random.h"

enum { THREADS = 16, VARIABLE_BYTES = 4 * THREADS, DEFAULT_SHARED_LIMIT = 48 << 10 };

// Every kernel has one block of THREADS threads. It gets a word `%in` for each index below count, and stirs that into to[index].
// Each thread also has a word of the variable `state`, and one of the constant `table`.
#define KERNEL(name, params, prologue, get) \
	".visible .entry " name "(.param .u64 to, .param .u32 count, .param .u32 salt, " params ") {\n" \
	"	.reg .u32 %t, %i, %count, %in, %old, %state, %x, %y, %unused<3>;\n" \
	"	.reg .u64 %to, %from, %at, %state_at;\n" \
	"	.reg .f32 %fx, %fy;\n" \
	"	.reg .pred %done;\n" \
	"	mov.u32 %t, %tid.x;\n" \
	"	ld.param.u64 %to, [to];\n" \
	"	ld.param.u32 %count, [count];\n" \
	"	ld.param.u64 %from, [from];\n" prologue \
	"	mov.u64 %state_at, state;\n" \
	"	mad.wide.u32 %state_at, %t, 4, %state_at;\n" \
	"	ld.global.u32 %state, [%state_at];\n" \
	"	mov.u64 %at, table;\n" \
	"	mad.wide.u32 %at, %t, 4, %at;\n" \
	"	ld.const.u32 %x, [%at];\n" \
	"	ld.param.u32 %y, [salt];\n" \
	"	mad.lo.u32 %state, %state, 69069, %x;\n" \
	"	add.u32 %state, %state, %y;\n" \
	"	st.global.u32 [%state_at], %state;\n" \
	"	mov.u32 %i, %t;\n" \
	"next:\n" \
	"	setp.ge.u32 %done, %i, %count;\n" \
	"	@%done ret;\n" get \
	"	mad.wide.u32 %at, %i, 4, %to;\n" \
	"	ld.global.u32 %old, [%at];\n" \
	"	mad.lo.u32 %old, %old, 1664525, %in;\n" \
	"	xor.b32 %old, %old, %state;\n" \
	"	st.global.u32 [%at], %old;\n" \
	"	add.u32 %i, %i, 16;\n" \
	"	bra next;\n" \
	"}\n"

#define FROM ".param .u64 from"
#define LOAD "	mad.wide.u32 %at, %i, 4, %from;\n	ld.global.u32 %in, [%at];\n"
#define SPLIT_INDEX "	ld.param.u32 %y, [width];\n	rem.u32 %x, %i, %y;\n	div.u32 %y, %i, %y;\n"

static const char ptx[] = PTX_HEADER
	".visible .global .align 4 .u32 state[16] = {1, 2, 3, 5, 8, 13};\n"
	".visible .const .align 4 .u32 table[16] = {7, 11, 13, 17, 19, 23, 29, 31};\n"
	".extern .shared .align 4 .b8 stage[];\n"
	KERNEL("direct", FROM, "", LOAD)
	KERNEL("indirect", FROM, "	ld.global.u64 %to, [%from];\n	ld.global.u64 %from, [%from+8];\n", LOAD)
	KERNEL("staged", FROM ", .param .u32 offset", "", LOAD
		"	ld.param.u32 %x, [offset];\n	mov.u32 %y, stage;\n	add.u32 %x, %x, %y;\n	mad.lo.u32 %x, %t, 4, %x;\n"
		"	st.shared.u32 [%x], %in;\n	ld.shared.u32 %in, [%x];\n")
	KERNEL("fetch", FROM, "", "	tex.1d.v4.u32.s32 {%in, %unused0, %unused1, %unused2}, [%from, {%i}];\n")
	KERNEL("sample", FROM ", .param .u32 width", "", SPLIT_INDEX
		"	cvt.rn.f32.u32 %fx, %x;\n	cvt.rn.f32.u32 %fy, %y;\n"
		"	tex.2d.v4.u32.f32 {%in, %unused0, %unused1, %unused2}, [%from, {%fx, %fy}];\n")
	KERNEL("paint", FROM ", .param .u32 width", "", SPLIT_INDEX
		"	shl.b32 %x, %x, 2;\n	suld.b.2d.b32.trap {%in}, [%from, {%x, %y}];\n	add.u32 %old, %in, %state;\n"
		"	sust.b.2d.b32.trap [%from, {%x, %y}], {%old};\n");

static struct memory *variable(const struct module *module, const char *name) {
	struct memory *m = unused_memory();
	*m = (struct memory){.kind = VARIABLE, .context = current};
	if (module->library && one_in(2)) CALL(cuLibraryGetGlobal, &m->address, &m->bytes, module->library, name);
	else CALL(cuModuleGetGlobal_v2, &m->address, &m->bytes, module->handle, name);
	if (m->bytes != VARIABLE_BYTES) FAIL("%s has %zu bytes", name, m->bytes);
	return m;
}

static void load_linked(struct module *module) {
	CUlinkState link;
	void *image;
	size_t bytes;
	CALL(cuLinkCreate_v2, 0, NULL, NULL, &link);
	CALL(cuLinkAddData_v2, link, CU_JIT_INPUT_PTX, (void *)ptx, sizeof ptx, "random.ptx", 0, NULL, NULL);
	CALL(cuLinkComplete, link, &image, &bytes);
	CALL(cuModuleLoadData, &module->handle, image);
	CALL(cuLinkDestroy, link);
}

void load_module(struct module *module) {
	*module = (struct module){.shared_limit = DEFAULT_SHARED_LIMIT};
	char *copy = strdup(ptx); // the driver may keep no pointer to it
	size_t way = below(4);
	if (way == 0) {
		CALL(cuModuleLoadData, &module->handle, copy);
	} else if (way == 1) {
		CALL(cuModuleLoadDataEx, &module->handle, copy, 1, (CUjit_option[]){CU_JIT_OPTIMIZATION_LEVEL}, (void *[]){(void *)3});
	} else if (way == 2) {
		CALL(cuLibraryLoadData, &module->library, copy, NULL, NULL, 0, NULL, NULL, 0);
	} else {
		load_linked(module);
	}
	explicit_bzero(copy, sizeof ptx);
	free(copy);
	if (module->library) CALL(cuLibraryGetModule, &module->handle, module->library);
	module->state = variable(module, "state");
	module->table = variable(module, "table");
	printf(" module by way %zu", way);
}

void unload_module(struct module *module) {
	print_memory(module->state);
	print_memory(module->table);
	*module->state = *module->table = (struct memory){0};
	if (module->library) SHOW(cuLibraryUnload, module->library);
	else SHOW(cuModuleUnload, module->handle);
}

static struct module *any_module(void) { return &current->modules[below(MODULES)]; }

void step_replace_module(void) {
	struct module *module = any_module();
	unload_module(module);
	load_module(module);
}

CUfunction function_of(const struct module *module, const char *name) {
	CUfunction function;
	CUkernel kernel;
	if (module->library && one_in(2)) {
		CALL(cuLibraryGetKernel, &kernel, module->library, name);
		CALL(cuKernelGetFunction, &function, kernel);
	} else {
		CALL(cuModuleGetFunction, &function, module->handle, name);
	}
	return function;
}

// A job is one launch. Its fields up to `last` have the layout of a kernel's parameters.
struct job {
	CUdeviceptr to;
	uint32_t count, salt;
	uint64_t from;
	uint32_t last;

	bool has_last;
	unsigned shared_bytes;
	struct module *module;
	struct stream *stream;
};

// new_job chooses the module, the stream and the memory to write, and returns false if there is no such memory.
static bool new_job(struct job *job, struct memory *from) {
	struct memory *to = from ? any_memory(LINEAR, current, from) : NULL;
	if (!to) return false;
	*job = (struct job){.to = to->address, .from = from->address};
	job->salt = random_word();
	job->module = any_module();
	job->stream = any_stream();
	job->count = 1 + below((to->bytes < from->bytes ? to->bytes : from->bytes) / 4);
	struct memory *used[] = {to, from, job->module->state, job->module->table};
	for (size_t i = 0; i < COUNT(used); i++) use_on(job->stream, used[i]);
	printf(" from %td to %td", from - memories, to - memories);
	return true;
}

// call_launch makes one of the calls that launch a kernel.
static void call_launch(const char *name, struct job job) {
	CUfunction function = function_of(job.module, name);
	CUstream stream = job.stream->handle;
	size_t bytes = offsetof(struct job, last) + (job.has_last ? sizeof job.last : 0), way = below(5);
	void *params[] = {&job.to, &job.count, &job.salt, &job.from, &job.last};
	void *extra[] = {(void *)CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT, &job, (void *)CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT, &bytes, NULL};
	CUlaunchConfig config = {1, 1, 1, THREADS, 1, 1, job.shared_bytes, stream, NULL, 0};
	CUresult status;
	if (way == 0) status = SHOW(cuLaunchKernel, function, 1, 1, 1, THREADS, 1, 1, job.shared_bytes, stream, NULL, extra);
	else if (way == 1) status = SHOW(cuLaunchKernelEx, &config, function, params, NULL);
	else if (way == 2) status = SHOW(cuLaunchCooperativeKernel, function, 1, 1, 1, THREADS, 1, 1, job.shared_bytes, stream, params);
	else status = SHOW(cuLaunchKernel, function, 1, 1, 1, THREADS, 1, 1, job.shared_bytes, stream, params, NULL);
	check(status, name);
}

// launch_as_graph captures the job twice, and then updates the context's graph with that, or else replaces the graph.
static void launch_as_graph(const char *name, struct job job) {
	CUgraph graph;
	CALL(cuStreamBeginCapture_v2, job.stream->handle, below(3));
	call_launch(name, job);
	job.salt++;
	call_launch(name, job);
	CALL(cuStreamEndCapture, job.stream->handle, &graph);
	if (current->graph && SHOW(cuGraphExecUpdate_v2, current->graph, graph, &(CUgraphExecUpdateResultInfo){0})) {
		CALL(cuGraphExecDestroy, current->graph);
		current->graph = NULL;
	}
	if (!current->graph) CALL(cuGraphInstantiateWithFlags, &current->graph, graph, 0);
	CALL(cuGraphDestroy, graph);
	CALL(cuGraphLaunch, current->graph, job.stream->handle);
}

static void launch(const char *name, struct job job) {
	if (job.stream->handle && one_in(3)) launch_as_graph(name, job);
	else call_launch(name, job);
	launches++;
}

void step_launch(void) {
	struct job job;
	if (new_job(&job, any_memory(LINEAR, current, NULL))) launch("direct", job);
}

// The kernel's arguments show neither the memory that it reads nor the memory that it writes.
void step_launch_indirect(void) {
	struct job job;
	if (!new_job(&job, any_memory(LINEAR, current, NULL))) return;
	use_on(job.stream, &current->pointers);
	SHOW(cuMemcpyHtoDAsync_v2, current->pointers.address, (CUdeviceptr[]){job.to, job.from}, 2 * sizeof(CUdeviceptr), job.stream->handle);
	job.to = 0;
	job.from = current->pointers.address;
	launch("indirect", job);
}

// The launch needs all the shared memory that the kernel's attribute allows, so the attribute must outlast a recovery.
void step_launch_staged(void) {
	struct job job;
	if (!new_job(&job, any_memory(LINEAR, current, NULL))) return;
	job.shared_bytes = job.module->shared_limit;
	job.last = job.shared_bytes - 4 * THREADS;
	job.has_last = true;
	launch("staged", job);
}

void step_set_attribute(void) {
	struct module *module = any_module();
	CUfunction function = function_of(module, "staged");
	int limit = 1024 * (1 + below(64)), got = 0;
	if (!SHOW(cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, limit)) module->shared_limit = limit;
	SHOW(cuFuncGetAttribute, &got, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, function);
	printf(" %d", got);
	SHOW(cuOccupancyMaxActiveBlocksPerMultiprocessor, &got, function, THREADS, limit);
	printf(" %d", got);
	size_t offset = 0, bytes = 0;
	SHOW(cuFuncGetParamInfo, function, below(6), &offset, &bytes);
	printf(" %zu %zu", offset, bytes);
}

void destroy_texture(struct texture *texture) {
	if (!texture->memory) return;
	use_on_host(texture->memory);
	SHOW(cuTexObjectDestroy, texture->handle);
	texture->memory->textures--;
	texture->memory = NULL;
}

static bool is_image(const struct memory *m) { return m && m->kind == ARRAY && m->height > 1 && m->depth == 1; }

void step_replace_texture(void) {
	struct texture *texture = &current->textures[below(TEXTURES)];
	destroy_texture(texture);
	struct memory *m = any_memory(one_in(3) ? LINEAR : ARRAY, current, NULL);
	if (!m || (m->kind == ARRAY && !is_image(m))) return;
	CUDA_RESOURCE_DESC resource = {.resType = m->kind == ARRAY ? CU_RESOURCE_TYPE_ARRAY : CU_RESOURCE_TYPE_LINEAR};
	if (m->kind == ARRAY) resource.res.array.hArray = m->array;
	else resource.res.linear = (ResourceLinear){m->address, CU_AD_FORMAT_UNSIGNED_INT32, 1, m->bytes};
	CUDA_TEXTURE_DESC sampling = {.flags = CU_TRSF_READ_AS_INTEGER};
	sampling.addressMode[0] = sampling.addressMode[1] = one_in(2) ? CU_TR_ADDRESS_MODE_CLAMP : CU_TR_ADDRESS_MODE_BORDER;
	use_on_host(m); // stream-ordered memory exists only once its stream has got that far
	if (SHOW(cuTexObjectCreate, &texture->handle, &resource, &sampling, NULL)) return;
	texture->memory = m;
	m->textures++;
}

void step_sample(void) {
	struct texture *texture = &current->textures[below(TEXTURES)];
	struct job job;
	if (!new_job(&job, texture->memory)) return;
	job.from = texture->handle;
	job.last = texture->memory->width + 2; // to read past the edge
	job.has_last = texture->memory->kind == ARRAY;
	launch(job.has_last ? "sample" : "fetch", job);
}

void step_write_surface(void) {
	struct memory *m = any_memory(ARRAY, current, NULL);
	struct job job;
	if (!is_image(m) || !new_job(&job, m)) return;
	CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_ARRAY, .res.array.hArray = m->array};
	CUsurfObject surface;
	CALL(cuSurfObjectCreate, &surface, &resource);
	job.from = surface;
	job.last = m->width;
	job.has_last = true;
	launch("paint", job);
	use_on_host(m);
	SHOW(cuSurfObjectDestroy, surface);
}
