// Making, filling, reading and freeing memory of every kind.
#include "random.h"

enum { LARGE_BYTES = 2 << 20, PAGE = 4096 };

// unused_memory never fails for a module's variables, since other kinds leave room for them.
struct memory *unused_memory(void) {
	for (struct memory *m = memories; m < memories + MEMORIES; m++)
		if (!m->kind) return m;
	FAIL("there is no room for more memory");
}

static bool full(void) {
	int used = 0;
	for (struct memory *m = memories; m < memories + MEMORIES; m++) used += m->kind && m->kind != VARIABLE;
	return used >= MEMORIES - CONTEXTS * MODULES * 2;
}

// any_memory returns memory of one of the kinds, or NULL. Unless context is NULL, the memory is pageable or belongs to that context.
struct memory *any_memory(enum kind kinds, const struct context *context, const struct memory *except) {
	struct memory *fits[MEMORIES];
	size_t count = 0;
	for (struct memory *m = memories; m < memories + MEMORIES; m++)
		if (m->kind & kinds && m != except && (!context || !m->context || m->context == context)) fits[count++] = m;
	return count ? fits[below(count)] : NULL;
}

static size_t random_size(void) { return 4 * (16 + below(one_in(4) ? MOST_BYTES / 4 - 16 : 256)); }

static void map_handles(struct memory *m) {
	CALL(cuMemAddressReserve, &m->allocation, 2 * LARGE_BYTES, 0, 0, 0);
	for (int i = 0; i < 2; i++) CALL(cuMemMap, m->allocation + i * LARGE_BYTES, LARGE_BYTES, 0, m->handles[i], 0);
	CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, m->context->device}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
	CALL(cuMemSetAccess, m->allocation, 2 * LARGE_BYTES, &access, 1);
}

static void unmap(CUdeviceptr allocation) {
	CALL(cuMemUnmap, allocation, 2 * LARGE_BYTES);
	CALL(cuMemAddressFree, allocation, 2 * LARGE_BYTES);
}

// step_remap gives mapped memory other addresses.
void step_remap(void) {
	struct memory *m = any_memory(LINEAR, current, NULL);
	if (!m->mapped || m->textures) return;
	use_on_host(m);
	CUdeviceptr old = m->allocation;
	map_handles(m);
	unmap(old);
	m->address += m->allocation - old;
	printf(" memory %td", m - memories);
}

void step_allocate(void) {
	if (full()) return;
	struct memory *m = unused_memory();
	*m = (struct memory){.kind = LINEAR, .context = current, .bytes = random_size()};
	struct stream *stream = any_stream();
	size_t skipped = one_in(12) ? LARGE_BYTES - 512 * below(3) : 0, way = below(5);
	m->stream_ordered = way == 0;
	m->mapped = way == 4;
	if (m->stream_ordered) {
		CALL(cuMemAllocAsync, &m->allocation, skipped + m->bytes, stream->handle);
	} else if (m->mapped) {
		CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = {CU_MEM_LOCATION_TYPE_DEVICE, current->device}};
		for (int i = 0; i < 2; i++) CALL(cuMemCreate, &m->handles[i], LARGE_BYTES, &properties, 0);
		map_handles(m);
		skipped = LARGE_BYTES - 512;
	} else if (way == 1) {
		size_t pitch, width = 4 * (16 + below(100)), height = 1 + below(8);
		CALL(cuMemAllocPitch_v2, &m->allocation, &pitch, width, height, 4);
		if (pitch < width || pitch % 4) FAIL("rows of %zu bytes got a pitch of %zu", width, pitch);
		m->bytes = width * height;
		skipped = 0;
	} else {
		CALL(cuMemAlloc_v2, &m->allocation, skipped + m->bytes);
	}
	m->address = m->allocation + skipped;
	printf(" memory %td of %zu bytes, aligned %d", m - memories, m->bytes, m->address % 256 == 0);
	use_on(stream, m);
	if (one_in(3)) {
		SHOW(cuMemsetD32Async, m->address, random_word(), m->bytes / 4, stream->handle);
		return;
	}
	// A copy from pageable memory has taken its data by the time that it returns.
	char data[MOST_BYTES];
	randomize(data, m->bytes);
	SHOW(cuMemcpyHtoDAsync_v2, m->address, data, m->bytes, stream->handle);
	explicit_bzero(data, m->bytes);
}

void step_allocate_array(void) {
	if (full()) return;
	struct memory *m = unused_memory();
	size_t dimensions = one_in(2) ? 2 : 1 + below(3);
	CUDA_ARRAY3D_DESCRIPTOR shape = {.Format = CU_AD_FORMAT_UNSIGNED_INT32, .NumChannels = 1, .Flags = CUDA_ARRAY3D_SURFACE_LDST};
	shape.Width = 16 + below(24);
	shape.Height = dimensions >= 2 ? 2 + below(20) : 0;
	shape.Depth = dimensions == 3 ? 2 + below(4) : 0;
	*m = (struct memory){.kind = ARRAY, .context = current, .width = shape.Width, .height = shape.Height ?: 1, .depth = shape.Depth ?: 1};
	m->bytes = 4 * m->width * m->height * m->depth;
	CALL(cuArray3DCreate_v2, &m->array, &shape);
	printf(" memory %td of %zu by %zu by %zu", m - memories, m->width, m->height, m->depth);

	char data[MOST_BYTES];
	randomize(data, m->bytes);
	CUDA_MEMCPY3D copy = whole_array(m);
	copy.srcMemoryType = CU_MEMORYTYPE_HOST;
	copy.srcHost = data;
	use_on(current->streams, m);
	SHOW(cuMemcpy3D_v2, &copy);
}

void step_allocate_host(void) {
	if (full()) return;
	struct memory *m = unused_memory();
	*m = (struct memory){.kind = PINNED, .context = current, .bytes = random_size()};
	size_t way = below(4);
	if (way == 0) CALL(cuMemAllocHost_v2, (void **)&m->host, m->bytes);
	else if (way == 1) CALL(cuMemHostAlloc, (void **)&m->host, m->bytes, CU_MEMHOSTALLOC_PORTABLE);
	else m->host = aligned_alloc(PAGE, MOST_BYTES);
	m->registered = way == 2;
	if (m->registered) CALL(cuMemHostRegister_v2, m->host, MOST_BYTES, 0);
	if (way == 3) {
		m->kind = PAGEABLE;
		m->context = NULL;
	}
	randomize(m->host, m->bytes);
	printf(" memory %td of %zu bytes, way %zu", m - memories, m->bytes, way);
}

// Only a stream-ordered free is sure to wait for the work that uses the memory, in whichever context that is.
void release_memory(struct memory *m) {
	if (m->context) make_current(m->context);
	if (m->stream_ordered) {
		struct stream *stream = any_stream();
		use_on(stream, m);
		SHOW(cuMemFreeAsync, m->allocation, stream->handle);
	} else if (m->mapped) {
		use_on_host(m);
		for (int i = 0; i < 2; i++) CALL(cuMemRelease, m->handles[i]);
		unmap(m->allocation);
	} else {
		if (m->kind != LINEAR || (m->last_use && m->last_use->context != current)) use_on_host(m);
		if (m->kind == LINEAR) SHOW(cuMemFree_v2, m->allocation);
		else if (m->kind == ARRAY) SHOW(cuArrayDestroy, m->array);
		else if (m->registered) SHOW(cuMemHostUnregister, m->host);
		else if (m->kind == PINNED) SHOW(cuMemFreeHost, m->host);
		if (m->registered || m->kind == PAGEABLE) free(m->host);
	}
	*m = (struct memory){0};
}

// Each context keeps two linear allocations, so that its kernels have something to work on.
void step_free(void) {
	struct memory *m = any_memory(LINEAR | ARRAY | ON_HOST, NULL, NULL);
	if (!m || m->textures) return;
	int others = 0;
	for (struct memory *other = memories; other < memories + MEMORIES; other++) others += other->kind == LINEAR && other->context == m->context;
	if (m->kind == LINEAR && others <= 2) return;
	if (one_in(2)) print_memory(m);
	printf(" memory %td", m - memories);
	release_memory(m);
}

void print_memory(struct memory *m) {
	char data[MOST_BYTES];
	if (m->kind & ON_HOST) {
		use_on_host(m);
		memcpy(data, m->host, m->bytes);
	} else {
		make_current(m->context);
		use_on(current->streams, m);
		CUDA_MEMCPY3D copy = whole_array(m);
		copy.dstMemoryType = CU_MEMORYTYPE_HOST;
		copy.dstHost = data;
		if (m->kind == ARRAY) CALL(cuMemcpy3D_v2, &copy);
		else CALL(cuMemcpyDtoH_v2, data, m->address, m->bytes);
	}
	printf(" memory %td is %016" PRIx64, m - memories, digest(0, data, m->bytes));
}

void step_print(void) { print_memory(any_memory(ON_DEVICE | ARRAY | ON_HOST, current, NULL)); }

#define FILL(bits) \
	do { \
		if (flat && stream->handle) SHOW(cuMemsetD##bits##Async, to, value, width, stream->handle); \
		else if (flat) SHOW(cuMemsetD##bits##_v2, to, value, width); \
		else if (stream->handle) SHOW(cuMemsetD2D##bits##Async, to, pitch, value, width, height, stream->handle); \
		else SHOW(cuMemsetD2D##bits##_v2, to, pitch, value, width, height); \
	} while (0)

void step_fill(void) {
	struct memory *m = any_memory(ON_DEVICE, current, NULL);
	struct stream *stream = any_stream();
	size_t unit = 1 << below(3), elements = m->bytes / unit, first = below(elements / 2), room = elements - first;
	bool flat = one_in(2);
	size_t height = flat ? 1 : 1 + below(4), pitch = room / height * unit, width = 1 + below(room / height);
	CUdeviceptr to = m->address + first * unit;
	uint32_t value = random_word();
	use_on(stream, m);
	if (unit == 1) FILL(8);
	else if (unit == 2) FILL(16);
	else FILL(32);
}

void step_describe(void) {
	struct memory *m = any_memory(LINEAR | ARRAY | PINNED, current, NULL);
	if (!m) return;
	if (m->kind == ARRAY) {
		CUDA_ARRAY3D_DESCRIPTOR shape = {0};
		SHOW(cuArray3DGetDescriptor_v2, &shape, m->array);
		printf(" %zu %zu %zu %d %u %u", shape.Width, shape.Height, shape.Depth, shape.Format, shape.NumChannels, shape.Flags);
		return;
	}
	CUdeviceptr inside = (m->kind == PINNED ? (uintptr_t)m->host : m->address) + below(m->bytes), base = 0;
	unsigned type = 0;
	int ordinal = -1;
	SHOW(cuPointerGetAttribute, &type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, inside);
	printf(" type %u", type);
	if (m->kind == PINNED) return;
	SHOW(cuPointerGetAttribute, &ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, inside);
	SHOW(cuMemGetAddressRange_v2, &base, NULL, inside);
	printf(" device %d, base %d", ordinal, base == m->allocation);
}
