// The virtual memory calls. Each scenario prints the same on the stand-in as under Durans.
#include "scenario.h"

#define MIB (UINT64_C(1) << 20)
#define UNIT (2 * MIB)

enum { HANDLES = 4, WINDOW = 8192 };

static const CUmemAllocationProp on_device = {
	.type = CU_MEM_ALLOCATION_TYPE_PINNED, .requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0},
};
static const CUmemAccessDesc read_write = {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
static const CUmemAccessDesc no_access = {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_NONE};

static unsigned char host[HANDLES * UNIT];

static size_t below(size_t limit) {
	static uint64_t state = 1;
	state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (state >> 32) % limit;
}

static CUdeviceptr reserve(size_t bytes) {
	CUdeviceptr address;
	CALL(cuMemAddressReserve, &address, bytes, 0, 0, 0);
	return address;
}

static CUmemGenericAllocationHandle create(size_t bytes) {
	CUmemGenericAllocationHandle handle;
	CALL(cuMemCreate, &handle, bytes, &on_device, 0);
	return handle;
}

static void map_all(CUdeviceptr base, const CUmemGenericAllocationHandle *handles, size_t count) {
	for (size_t i = 0; i < count; i++) CALL(cuMemMap, base + i * UNIT, UNIT, 0, handles[i], 0);
	CALL(cuMemSetAccess, base, count * UNIT, &read_write, 1);
}

static void print_bytes(CUdeviceptr address, size_t bytes) {
	CALL(cuMemcpyDtoH_v2, host, address, bytes);
	printf("%016" PRIx64 "\n", digest(0, host, bytes));
}

// before_boundary returns an offset that is a little less than the end of a mapping.
static size_t before_boundary(size_t mapping) { return (mapping + 1) * UNIT - 4 * (1 + below(WINDOW / 8)); }

// copy_box copies slices of rows, with gaps, so that a mapping may end in a row, between rows or between slices.
static void copy_box(CUdeviceptr to, CUdeviceptr from) {
	CUDA_MEMCPY3D box = {.WidthInBytes = 1 + below(300), .Height = 1 + below(6), .Depth = 1 + below(5)};
	box.dstMemoryType = box.srcMemoryType = CU_MEMORYTYPE_UNIFIED;
	box.dstDevice = to;
	box.srcDevice = from;
	box.dstPitch = box.WidthInBytes + below(2) * below(200);
	box.srcPitch = box.WidthInBytes + below(2) * below(200);
	box.dstHeight = box.Height + below(3);
	box.srcHeight = box.Height + below(3);
	CALL(cuMemcpy3D_v2, &box);
}

static void use_boundaries(CUmodule module, CUdeviceptr base) {
	size_t mapping = below(HANDLES - 1), other = (mapping + 1 + below(HANDLES - 2)) % (HANDLES - 1);
	CUdeviceptr at = base + before_boundary(mapping), elsewhere = base + before_boundary(other);
	for (size_t i = 0; i < 4 * WINDOW; i++) host[i] = below(256);
	switch (below(7)) {
	case 0: CALL(cuMemcpyHtoD_v2, at, host, WINDOW); break;
	case 1: CALL(cuMemcpyDtoD_v2, at, elsewhere, WINDOW); break;
	case 2: CALL(cuMemsetD16_v2, at, below(1 << 16), WINDOW / 2); break;
	case 3: CALL(cuMemsetD2D32_v2, at, 4 * (100 + below(50)), below(1 << 30), 100, 20); break;
	case 4: copy_box(at, elsewhere); break;
	case 5: copy_box(at, (uintptr_t)host); break;
	case 6: copy_box((uintptr_t)host, at); break;
	}
	printf("%016" PRIx64 " ", digest(0, host, 4 * WINDOW));
	check(launch(module, "advance", at), "a launch");
	check(launch(module, "advance", base + (mapping + 1) * UNIT), "a launch");
	print_bytes(at, WINDOW);
}

// remapping keeps moving memory between addresses. Some launches run while it has no address at all.
static void remapping(void) {
	open_device();
	CUmodule module = load(PTX_HEADER ADVANCE);
	CUdeviceptr word = new_word(0), ranges[] = {reserve(90000 * MIB), reserve(90000 * MIB)};
	CUmemGenericAllocationHandle handles[HANDLES];
	for (int i = 0; i < HANDLES; i++) handles[i] = create(UNIT);
	for (int round = 0; round < 6; round++) {
		CUdeviceptr base = ranges[below(2)] + below(2) * UNIT;
		map_all(base, handles, HANDLES);
		if (round == 0) CALL(cuMemsetD32_v2, base, 0x01020304, HANDLES * UNIT / 4);
		for (int step = 0; step < 12; step++) use_boundaries(module, base);
		print_bytes(base, HANDLES * UNIT);
		if (round == 1 || round == 3) pause_for_tester(round);
		CALL(cuMemUnmap, base, HANDLES * UNIT);
		advance(module, word, 8);

		size_t other = 1 + below(HANDLES - 1);
		CUmemGenericAllocationHandle first = handles[0];
		handles[0] = handles[other];
		handles[other] = first;
	}
	for (int i = 0; i < HANDLES; i++) CALL(cuMemRelease, handles[i]);
	for (int i = 0; i < 2; i++) CALL(cuMemAddressFree, ranges[i], 90000 * MIB);
}

// growing_pool releases each handle as soon as it is mapped, and gives new memory the addresses of the old.
static void growing_pool(void) {
	open_device();
	CUmodule module = load(PTX_HEADER ADVANCE);
	for (int round = 0; round < 3; round++) {
		CUdeviceptr base = reserve(32768 * MIB);
		size_t size = 0;
		for (size_t more = UNIT; more <= 3 * UNIT; size += more, more += UNIT) {
			CUmemGenericAllocationHandle handle = create(more);
			CALL(cuMemMap, base + size, more, 0, handle, 0);
			CALL(cuMemRelease, handle);
			CALL(cuMemSetAccess, base + size, more, &read_write, 1);
			CALL(cuMemsetD32_v2, base + size, round, 1);
			advance(module, base + size, 3);
			advance(module, base, 2);
		}
		CALL(cuMemUnmap, base, size);
		CALL(cuMemAddressFree, base, 32768 * MIB);
	}
}

// aliases maps memory twice, and keeps it while the device has no context.
static void aliases(void) {
	CUdevice device = open_device();
	CUdeviceptr base = reserve(2 * UNIT);
	CUmemGenericAllocationHandle handle = create(UNIT);
	map_all(base, (CUmemGenericAllocationHandle[]){handle, handle}, 2);
	CALL(cuMemsetD32_v2, base, 5, 1);
	for (int round = 0; round < 2; round++) {
		CUmodule module = load(PTX_HEADER ADVANCE);
		for (int i = 0; i < 8; i++) advance(module, base + i % 2 * UNIT, 2);
		CALL(cuDevicePrimaryCtxRelease_v2, device);
		open_device();
	}
	CALL(cuMemUnmap, base, UNIT);
	print_word(base + UNIT);
}

static void print_attributes(CUdeviceptr address, CUdeviceptr base) {
	CUpointer_attribute names[] = {
		CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE, CU_POINTER_ATTRIBUTE_MAPPING_SIZE,
		CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, CU_POINTER_ATTRIBUTE_MAPPED,
	};
	for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
		uint64_t value = 0;
		CALL(cuPointerGetAttribute, &value, names[i], address);
		printf("%" PRIu64 " ", i < 2 ? value - (uint64_t)base : value);
	}
	unsigned long long access;
	CALL(cuMemGetAccess, &access, &on_device.location, address);
	printf("access %llu\n", access);
}

static void errors(void) {
	open_device();
	CUdeviceptr base = reserve(4 * UNIT), address;
	CUmemGenericAllocationHandle handle = create(2 * UNIT), other;
	CUmemAllocationProp properties = on_device;
	properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_FABRIC;
	SHOW(cuMemCreate, &other, UNIT, &properties, 0);
	SHOW(cuMemCreate, &other, MIB, &on_device, 0);
	SHOW(cuMemCreate, &other, UNIT, NULL, 0);
	SHOW(cuMemAddressReserve, &address, UNIT, 3, 0, 0);
	SHOW(cuMemAddressReserve, &address, UINT64_C(1) << 60, 0, 0, 0);
	SHOW(cuMemMap, base + MIB, 2 * UNIT, 0, handle, 0);
	SHOW(cuMemMap, base + 3 * UNIT, 2 * UNIT, 0, handle, 0);
	SHOW(cuMemMap, base, UNIT, UNIT, handle, 0);
	SHOW(cuMemMap, base + UNIT, 2 * UNIT, 0, handle, 0);
	SHOW(cuMemMap, base, 2 * UNIT, 0, handle, 0);
	print_attributes(base + 2 * UNIT, base);
	SHOW(cuMemsetD8_v2, base + UNIT, 0, 1);
	SHOW(cuMemSetAccess, base, 3 * UNIT, &read_write, 1);
	SHOW(cuMemSetAccess, base + UNIT, 2 * UNIT, &read_write, 1);
	print_attributes(base + 2 * UNIT, base);
	SHOW(cuMemsetD8_v2, base + 3 * UNIT - 1, 0, 2);
	SHOW(cuMemcpyDtoH_v2, host, base, 1);
	SHOW(cuMemFree_v2, base + UNIT);
	SHOW(cuMemUnmap, base + UNIT, UNIT);
	SHOW(cuMemAddressFree, base, 4 * UNIT);

	SHOW(cuMemRelease, handle);
	SHOW(cuMemRelease, handle);
	SHOW(cuMemRetainAllocationHandle, &other, (void *)base);
	SHOW(cuMemRetainAllocationHandle, &other, (void *)(base + UNIT + 5));
	SHOW(cuMemGetAllocationPropertiesFromHandle, &properties, other);
	printf("same handle %d, same properties %d\n", other == handle, !memcmp(&properties, &on_device, sizeof properties));
	SHOW(cuMemRelease, other);

	SHOW(cuMemSetAccess, base + UNIT, 2 * UNIT, &no_access, 1);
	SHOW(cuMemcpyDtoH_v2, host, base + UNIT, 1);
	SHOW(cuMemUnmap, base + UNIT, 2 * UNIT);
	SHOW(cuMemAddressFree, base, UNIT);
	SHOW(cuMemAddressFree, base, 4 * UNIT);
}

// full_device fills the device twice, to show that released memory can be had again.
static void full_device(void) {
	open_device();
	for (int round = 0; round < 2; round++) {
		CUmemGenericAllocationHandle handles[64];
		CUresult status = CUDA_SUCCESS;
		size_t count = 0;
		while (count < 64 && !(status = TRY(cuMemCreate, &handles[count], 20 * MIB, &on_device, 0))) count++;
		printf("%zu handles, then %d\n", count, status);
		while (count--) CALL(cuMemRelease, handles[count]);
	}
}

// unmapping_behind_work unmaps memory that queued launches use. The driver may let those fault, so this is for Durans only.
static void unmapping_behind_work(void) {
	open_device();
	CUmodule module = load(PTX_HEADER ADVANCE);
	CUdeviceptr base = reserve(2 * UNIT);
	CUmemGenericAllocationHandle handle = create(UNIT);
	for (int round = 0; round < 4; round++) {
		CUdeviceptr at = base + round % 2 * UNIT;
		map_all(at, &handle, 1);
		if (round == 0) CALL(cuMemsetD32_v2, at, 0, 1);
		if (round == 3) print_word(at);
		for (int i = 0; i < 5; i++) check(launch(module, "advance", at), "a launch");
		CALL(cuMemUnmap, at, UNIT);
	}
}

RUN_SCENARIO(SCENARIO(remapping), SCENARIO(growing_pool), SCENARIO(aliases), SCENARIO(errors), SCENARIO(full_device), SCENARIO(unmapping_behind_work))
