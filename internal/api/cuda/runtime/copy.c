// Copies of consecutive bytes: between pointers, between devices, and to and from variables.
#include "runtime.h"

static outcome copy(struct order order, void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
	if (kind > cudaMemcpyDefault) return cudaErrorInvalidMemcpyDirection;
	if (!bytes) return cudaSuccess;
	if (!to || !from) return cudaErrorInvalidValue;
	switch (kind) {
	case cudaMemcpyHostToDevice:
		return ORDERED(order, cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, (CUdeviceptr)to, from, bytes);
	case cudaMemcpyDeviceToHost:
		return ORDERED(order, cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, to, (CUdeviceptr)from, bytes);
	case cudaMemcpyDeviceToDevice:
		return ORDERED(order, cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, (CUdeviceptr)to, (CUdeviceptr)from, bytes);
	default:
		return ORDERED(order, cuMemcpy, cuMemcpyAsync, (CUdeviceptr)to, (CUdeviceptr)from, bytes);
	}
}

outcome serve_cudaMemcpy(bool per_thread, void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
	return copy(synchronous(per_thread), to, from, bytes, kind);
}

outcome serve_cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
	return copy(in_stream(stream), to, from, bytes, kind);
}

static outcome copy_peer(struct order order, void *to, int to_device, const void *from, int from_device, size_t bytes) {
	CUcontext to_context, from_context;
	TRY(primary_context(to_device, &to_context));
	TRY(primary_context(from_device, &from_context));
	if (!bytes) return cudaSuccess;
	return ORDERED(order, cuMemcpyPeer, cuMemcpyPeerAsync, (CUdeviceptr)to, to_context, (CUdeviceptr)from, from_context, bytes);
}

outcome serve_cudaMemcpyPeer(void *to, int toDevice, const void *from, int fromDevice, size_t bytes) {
	return copy_peer(synchronous(false), to, toDevice, from, fromDevice, bytes);
}

outcome serve_cudaMemcpyPeerAsync(void *to, int toDevice, const void *from, int fromDevice, size_t bytes, cudaStream_t stream) {
	return copy_peer(in_stream(stream), to, toDevice, from, fromDevice, bytes);
}

outcome serve_cudaGetSymbolAddress(void **address, const void *symbol) {
	size_t bytes;
	return address ? find_variable(symbol, (CUdeviceptr *)address, &bytes) : cudaErrorInvalidValue;
}

outcome serve_cudaGetSymbolSize(size_t *bytes, const void *symbol) {
	CUdeviceptr address;
	return bytes ? find_variable(symbol, &address, bytes) : cudaErrorInvalidValue;
}

outcome find_part(const void *symbol, size_t offset, size_t bytes, void **part) {
	CUdeviceptr address;
	size_t size;
	TRY(find_variable(symbol, &address, &size));
	if (offset > size || bytes > size - offset) return cudaErrorInvalidValue;
	*part = (void *)(address + offset);
	return cudaSuccess;
}

static outcome copy_to_variable(struct order order, const void *symbol, const void *from, size_t bytes, size_t offset, cudaMemcpyKind kind) {
	void *to;
	TRY(find_part(symbol, offset, bytes, &to));
	if (kind == cudaMemcpyHostToHost || kind == cudaMemcpyDeviceToHost) return cudaErrorInvalidMemcpyDirection;
	return copy(order, to, from, bytes, kind);
}

static outcome copy_from_variable(struct order order, void *to, const void *symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
	void *from;
	TRY(find_part(symbol, offset, bytes, &from));
	if (kind == cudaMemcpyHostToHost || kind == cudaMemcpyHostToDevice) return cudaErrorInvalidMemcpyDirection;
	return copy(order, to, from, bytes, kind);
}

outcome serve_cudaMemcpyToSymbol(bool per_thread, const void *symbol, const void *from, size_t bytes, size_t offset, cudaMemcpyKind kind) {
	return copy_to_variable(synchronous(per_thread), symbol, from, bytes, offset, kind);
}

outcome serve_cudaMemcpyToSymbolAsync(const void *symbol, const void *from, size_t bytes, size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {
	return copy_to_variable(in_stream(stream), symbol, from, bytes, offset, kind);
}

outcome serve_cudaMemcpyFromSymbol(bool per_thread, void *to, const void *symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
	return copy_from_variable(synchronous(per_thread), to, symbol, bytes, offset, kind);
}

outcome serve_cudaMemcpyFromSymbolAsync(void *to, const void *symbol, size_t bytes, size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {
	return copy_from_variable(in_stream(stream), to, symbol, bytes, offset, kind);
}
