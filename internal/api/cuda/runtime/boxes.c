// Copies with rows and slices, and copies to and from arrays. Each becomes one of the driver's 3D copies, or a few.
#include "runtime.h"

// A side is the source or the destination of a copy: an array, or else memory with a pitch.
struct side {
	bool is_array;
	CUarray array;
	const void *pointer;
	size_t pitch, rows; // of the memory: the bytes from one row to the next, and the rows from one slice to the next
	cudaPos at;         // x counts bytes
};

static struct side in_memory(const void *pointer, size_t pitch) { return (struct side){.pointer = pointer, .pitch = pitch}; }

static struct side in_array(cudaArray_const_t array, size_t x, size_t y) {
	return (struct side){.is_array = true, .array = (CUarray)array, .at = {x, y, 0}};
}

static bool from_host(cudaMemcpyKind kind) { return kind == cudaMemcpyHostToHost || kind == cudaMemcpyHostToDevice; }
static bool to_host(cudaMemcpyKind kind) { return kind == cudaMemcpyHostToHost || kind == cudaMemcpyDeviceToHost; }

static CUmemorytype memory_type(const struct side *side, cudaMemcpyKind kind, bool on_host) {
	if (side->is_array) return CU_MEMORYTYPE_ARRAY;
	if (kind == cudaMemcpyDefault) return CU_MEMORYTYPE_UNIFIED;
	return on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
}

// check_side checks that a box fits a side. It also replaces a pitch or a number of rows that the box makes no use of, and that the
// program may therefore have left at zero.
static outcome check_side(struct side *side, cudaExtent box) {
	if (side->is_array) return side->array ? cudaSuccess : cudaErrorInvalidResourceHandle;
	size_t right, bottom;
	if (!side->pointer || __builtin_add_overflow(side->at.x, box.width, &right) || __builtin_add_overflow(side->at.y, box.height, &bottom)) {
		return cudaErrorInvalidValue;
	}
	bool one_slice = box.depth == 1 && side->at.z == 0;
	if (one_slice) side->rows = bottom;
	if (one_slice && bottom == 1) side->pitch = right;
	if (right > side->pitch) return cudaErrorInvalidPitchValue;
	return bottom > side->rows ? cudaErrorInvalidValue : cudaSuccess;
}

static bool is_empty(cudaExtent box) { return !box.width || !box.height || !box.depth; }

// BOX_FIELDS initializes the fields that CUDA_MEMCPY3D and CUDA_MEMCPY3D_PEER share.
#define BOX_FIELDS(to, from, box, kind) \
	.srcMemoryType = memory_type(&from, kind, from_host(kind)), .srcXInBytes = from.at.x, .srcY = from.at.y, .srcZ = from.at.z, \
	.srcArray = from.array, .srcHost = from.pointer, .srcDevice = (CUdeviceptr)from.pointer, .srcPitch = from.pitch, .srcHeight = from.rows, \
	.dstMemoryType = memory_type(&to, kind, to_host(kind)), .dstXInBytes = to.at.x, .dstY = to.at.y, .dstZ = to.at.z, \
	.dstArray = to.array, .dstHost = (void *)to.pointer, .dstDevice = (CUdeviceptr)to.pointer, .dstPitch = to.pitch, .dstHeight = to.rows, \
	.WidthInBytes = box.width, .Height = box.height, .Depth = box.depth

// copy_box copies a box whose width counts bytes.
static outcome copy_box(struct order order, struct side to, struct side from, cudaExtent box, cudaMemcpyKind kind) {
	if (kind > cudaMemcpyDefault) return cudaErrorInvalidMemcpyDirection;
	if (is_empty(box)) return cudaSuccess;
	TRY(check_side(&to, box) ?: check_side(&from, box));
	CUDA_MEMCPY3D shape = {BOX_FIELDS(to, from, box, kind)};
	return ORDERED(order, cuMemcpy3D_v2, cuMemcpy3DAsync_v2, &shape);
}

// copy_rows is copy_box for the calls with two dimensions, which do not accept a kind that puts an array on the host.
static outcome copy_rows(struct order order, struct side to, struct side from, size_t width, size_t height, cudaMemcpyKind kind) {
	if ((to.is_array && to_host(kind)) || (from.is_array && from_host(kind))) return cudaErrorInvalidMemcpyDirection;
	return copy_box(order, to, from, (cudaExtent){width, height, 1}, kind);
}

outcome serve_cudaMemcpy2D(bool per_thread, void *to, size_t toPitch, const void *from, size_t fromPitch, size_t width, size_t height,
	cudaMemcpyKind kind) {
	return copy_rows(synchronous(per_thread), in_memory(to, toPitch), in_memory(from, fromPitch), width, height, kind);
}

outcome serve_cudaMemcpy2DAsync(void *to, size_t toPitch, const void *from, size_t fromPitch, size_t width, size_t height, cudaMemcpyKind kind,
	cudaStream_t stream) {
	return copy_rows(in_stream(stream), in_memory(to, toPitch), in_memory(from, fromPitch), width, height, kind);
}

outcome serve_cudaMemcpy2DToArray(bool per_thread, cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch, size_t width, size_t height,
	cudaMemcpyKind kind) {
	return copy_rows(synchronous(per_thread), in_array(to, x, y), in_memory(from, pitch), width, height, kind);
}

outcome serve_cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch, size_t width, size_t height,
	cudaMemcpyKind kind, cudaStream_t stream) {
	return copy_rows(in_stream(stream), in_array(to, x, y), in_memory(from, pitch), width, height, kind);
}

outcome serve_cudaMemcpy2DFromArray(bool per_thread, void *to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width,
	size_t height, cudaMemcpyKind kind) {
	return copy_rows(synchronous(per_thread), in_memory(to, pitch), in_array(from, x, y), width, height, kind);
}

outcome serve_cudaMemcpy2DFromArrayAsync(void *to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width, size_t height,
	cudaMemcpyKind kind, cudaStream_t stream) {
	return copy_rows(in_stream(stream), in_memory(to, pitch), in_array(from, x, y), width, height, kind);
}

outcome serve_cudaMemcpy2DArrayToArray(bool per_thread, cudaArray_t to, size_t toX, size_t toY, cudaArray_const_t from, size_t fromX, size_t fromY,
	size_t width, size_t height, cudaMemcpyKind kind) {
	return copy_rows(synchronous(per_thread), in_array(to, toX, toY), in_array(from, fromX, fromY), width, height, kind);
}

// A run is consecutive bytes. In an array it goes on from the end of one row to the start of the next.
// run_row returns the bytes in one of a side's rows. Memory has a single row that never ends.
static outcome run_row(const struct side *side, size_t bytes, size_t *row_bytes) {
	*row_bytes = SIZE_MAX;
	if (!side->is_array) return cudaSuccess;
	CUDA_ARRAY3D_DESCRIPTOR array;
	TRY(describe_array(side->array, &array));
	*row_bytes = array.Width * element_bytes(&array);
	size_t rows = array.Height ?: 1;
	if (side->at.x >= *row_bytes || side->at.y >= rows) return cudaErrorInvalidValue;
	return bytes > (rows - side->at.y) * *row_bytes - side->at.x ? cudaErrorInvalidValue : cudaSuccess;
}

// takes_rows reports whether a side's run goes on in whole rows of a width.
static bool takes_rows(const struct side *side, size_t row_bytes, size_t width) { return !side->is_array || (side->at.x == 0 && row_bytes == width); }

static void advance(struct side *side, size_t row_bytes, size_t bytes) {
	if (!side->is_array) {
		side->pointer = (const char *)side->pointer + bytes;
		return;
	}
	side->at.y += (side->at.x + bytes) / row_bytes;
	side->at.x = (side->at.x + bytes) % row_bytes;
}

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static outcome copy_run(struct order order, struct side to, struct side from, size_t bytes, cudaMemcpyKind kind) {
	if (!bytes) return cudaSuccess;
	size_t to_row, from_row;
	TRY(run_row(&to, bytes, &to_row) ?: run_row(&from, bytes, &from_row));
	while (bytes) {
		size_t width = smaller(bytes, smaller(to_row - to.at.x, from_row - from.at.x));
		size_t height = takes_rows(&to, to_row, width) && takes_rows(&from, from_row, width) ? bytes / width : 1;
		to.pitch = from.pitch = width;
		TRY(copy_rows(order, to, from, width, height, kind));
		advance(&to, to_row, width * height);
		advance(&from, from_row, width * height);
		bytes -= width * height;
	}
	return cudaSuccess;
}

outcome serve_cudaMemcpyToArray(bool per_thread, cudaArray_t to, size_t x, size_t y, const void *from, size_t bytes, cudaMemcpyKind kind) {
	return copy_run(synchronous(per_thread), in_array(to, x, y), in_memory(from, 0), bytes, kind);
}

outcome serve_cudaMemcpyToArrayAsync(cudaArray_t to, size_t x, size_t y, const void *from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
	return copy_run(in_stream(stream), in_array(to, x, y), in_memory(from, 0), bytes, kind);
}

outcome serve_cudaMemcpyFromArray(bool per_thread, void *to, cudaArray_const_t from, size_t x, size_t y, size_t bytes, cudaMemcpyKind kind) {
	return copy_run(synchronous(per_thread), in_memory(to, 0), in_array(from, x, y), bytes, kind);
}

outcome serve_cudaMemcpyFromArrayAsync(void *to, cudaArray_const_t from, size_t x, size_t y, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
	return copy_run(in_stream(stream), in_memory(to, 0), in_array(from, x, y), bytes, kind);
}

outcome serve_cudaMemcpyArrayToArray(bool per_thread, cudaArray_t to, size_t toX, size_t toY, cudaArray_const_t from, size_t fromX, size_t fromY,
	size_t bytes, cudaMemcpyKind kind) {
	return copy_run(synchronous(per_thread), in_array(to, toX, toY), in_array(from, fromX, fromY), bytes, kind);
}

// side_3d converts one side of a 3D copy. For an array it also sets element, which must be zero or agree, to the bytes of an element.
static outcome side_3d(cudaArray_t array, cudaPitchedPtr memory, cudaPos at, struct side *side, size_t *element) {
	if (!array == !memory.ptr) return cudaErrorInvalidValue;
	*side = (struct side){.is_array = array != NULL, .array = array, .pointer = memory.ptr, .pitch = memory.pitch, .rows = memory.ysize, .at = at};
	if (!array) return cudaSuccess;
	CUDA_ARRAY3D_DESCRIPTOR descriptor;
	TRY(describe_array(array, &descriptor));
	if (*element && *element != element_bytes(&descriptor)) return cudaErrorInvalidValue;
	*element = element_bytes(&descriptor);
	return __builtin_mul_overflow(at.x, *element, &side->at.x) ? cudaErrorInvalidValue : cudaSuccess;
}

// convert_3d converts the parameters of a 3D copy, whose width counts an array's elements if there is an array, and otherwise bytes.
static outcome convert_3d(const cudaMemcpy3DParms *shape, struct side *to, struct side *from, cudaExtent *box) {
	size_t element = 0;
	TRY(side_3d(shape->dstArray, shape->dstPtr, shape->dstPos, to, &element));
	TRY(side_3d(shape->srcArray, shape->srcPtr, shape->srcPos, from, &element));
	*box = shape->extent;
	return __builtin_mul_overflow(shape->extent.width, element ?: 1, &box->width) ? cudaErrorInvalidValue : cudaSuccess;
}

outcome describe_box(const cudaMemcpy3DParms *given, CUDA_MEMCPY3D *shape) {
	if (!given) return cudaErrorInvalidValue;
	if (given->kind > cudaMemcpyDefault) return cudaErrorInvalidMemcpyDirection;
	struct side to, from;
	cudaExtent box;
	TRY(convert_3d(given, &to, &from, &box) ?: check_side(&to, box) ?: check_side(&from, box));
	*shape = (CUDA_MEMCPY3D){BOX_FIELDS(to, from, box, given->kind)};
	return cudaSuccess;
}

static outcome copy_3d(struct order order, const cudaMemcpy3DParms *shape) {
	if (!shape) return cudaErrorInvalidValue;
	struct side to, from;
	cudaExtent box;
	TRY(convert_3d(shape, &to, &from, &box));
	return copy_box(order, to, from, box, shape->kind);
}

outcome serve_cudaMemcpy3D(bool per_thread, const cudaMemcpy3DParms *shape) { return copy_3d(synchronous(per_thread), shape); }

outcome serve_cudaMemcpy3DAsync(const cudaMemcpy3DParms *shape, cudaStream_t stream) { return copy_3d(in_stream(stream), shape); }

static outcome copy_3d_peer(struct order order, const cudaMemcpy3DPeerParms *peers) {
	if (!peers) return cudaErrorInvalidValue;
	CUcontext to_context, from_context;
	TRY(primary_context(peers->dstDevice, &to_context));
	TRY(primary_context(peers->srcDevice, &from_context));
	cudaMemcpy3DParms plain = {
		peers->srcArray, peers->srcPos, peers->srcPtr, peers->dstArray, peers->dstPos, peers->dstPtr, peers->extent, cudaMemcpyDeviceToDevice,
	};
	struct side to, from;
	cudaExtent box;
	TRY(convert_3d(&plain, &to, &from, &box));
	if (is_empty(box)) return cudaSuccess;
	TRY(check_side(&to, box) ?: check_side(&from, box));
	CUDA_MEMCPY3D_PEER shape = {BOX_FIELDS(to, from, box, plain.kind), .srcContext = from_context, .dstContext = to_context};
	return ORDERED(order, cuMemcpy3DPeer, cuMemcpy3DPeerAsync, &shape);
}

outcome serve_cudaMemcpy3DPeer(bool per_thread, const cudaMemcpy3DPeerParms *shape) { return copy_3d_peer(synchronous(per_thread), shape); }

outcome serve_cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms *shape, cudaStream_t stream) { return copy_3d_peer(in_stream(stream), shape); }
