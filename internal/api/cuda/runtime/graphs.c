// The calls for a graph's nodes whose parameters differ from the driver's. Each converts them to the driver's general form.
#include "runtime.h"

_Static_assert(sizeof(cudaGraphNodeParams) == sizeof(CUgraphNodeParams), "most types of node have the same parameters in the driver");
_Static_assert(sizeof(cudaMemsetParams) == sizeof(CUDA_MEMSET_NODE_PARAMS), "the driver reads a fill's parameters as its own");

// A node is the driver's parameters, with the members of their union that are converted here.
union node {
	CUgraphNodeParams general;
	struct {
		int type_and_reserved[4];
		union {
			CUDA_KERNEL_NODE_PARAMS kernel;
			CUDA_MEMCPY_NODE_PARAMS copy;
		};
	};
};

static outcome kernel_node(union node *node, const cudaKernelNodeParams *given) {
	if (!given) return cudaErrorInvalidValue;
	CUfunction function;
	CUkernel kernel = NULL;
	TRY(find_function(given->func, &function) ?: find_kernel(given->func, &kernel));
	bool is_function = (CUfunction)kernel == function;
	dim3 grid = given->gridDim, block = given->blockDim;
	node->general.type = CU_GRAPH_NODE_TYPE_KERNEL;
	node->kernel = (CUDA_KERNEL_NODE_PARAMS){
		is_function ? function : NULL, grid.x, grid.y, grid.z, block.x, block.y, block.z, given->sharedMemBytes, given->kernelParams, given->extra,
		is_function ? NULL : kernel, NULL,
	};
	return cudaSuccess;
}

static outcome box_node(union node *node, const cudaMemcpy3DParms *given) {
	node->general.type = CU_GRAPH_NODE_TYPE_MEMCPY;
	node->copy = (CUDA_MEMCPY_NODE_PARAMS){0};
	return describe_box(given, &node->copy.copyParams) ?: (outcome)driver.cuCtxGetCurrent(&node->copy.copyCtx);
}

static outcome line_node(union node *node, void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
	return box_node(node, &(cudaMemcpy3DParms){.dstPtr = {.ptr = to}, .srcPtr = {.ptr = (void *)from}, .extent = {bytes, 1, 1}, .kind = kind});
}

static outcome to_variable_node(union node *node, const void *symbol, const void *from, size_t bytes, size_t offset, cudaMemcpyKind kind) {
	void *to;
	TRY(find_part(symbol, offset, bytes, &to));
	if (kind == cudaMemcpyHostToHost || kind == cudaMemcpyDeviceToHost) return cudaErrorInvalidMemcpyDirection;
	return line_node(node, to, from, bytes, kind);
}

static outcome from_variable_node(union node *node, void *to, const void *symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
	void *from;
	TRY(find_part(symbol, offset, bytes, &from));
	if (kind == cudaMemcpyHostToHost || kind == cudaMemcpyHostToDevice) return cudaErrorInvalidMemcpyDirection;
	return line_node(node, to, from, bytes, kind);
}

static outcome any_node(union node *node, const cudaGraphNodeParams *given) {
	if (!given) return cudaErrorInvalidValue;
	union {
		cudaKernelNodeParams kernel;
		cudaMemcpyNodeParams copy;
	} params;
	memcpy(&params, given->reserved1, sizeof params);
	if (given->type == cudaGraphNodeTypeKernel) return kernel_node(node, &params.kernel);
	if (given->type == cudaGraphNodeTypeMemcpy) return box_node(node, &params.copy.copyParams);
	memcpy(node, given, sizeof *given);
	return cudaSuccess;
}

// Each of these macros is the body of a call. It converts the call's parameters with one of the functions above, and passes them to the driver.
#define WITH_NODE(call, convert, ...) \
	union node made = {0}; \
	return convert(&made, __VA_ARGS__) ?: (outcome)driver.call
#define ADD(...) WITH_NODE(cuGraphAddNode(node, graph, after, count, &made.general), __VA_ARGS__)
#define SET(...) WITH_NODE(cuGraphNodeSetParams(node, &made.general), __VA_ARGS__)
#define SET_IN_EXEC(...) WITH_NODE(cuGraphExecNodeSetParams(exec, node, &made.general), __VA_ARGS__)

// The parameters that begin the calls of each family.
#define NEW_NODE cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count
#define EXEC_NODE cudaGraphExec_t exec, cudaGraphNode_t node

#if CUDART_MAJOR == 12
#define ADD_NODE serve_cudaGraphAddNode_v2
outcome serve_cudaGraphAddNode(NEW_NODE, cudaGraphNodeParams *params) { return ADD_NODE(node, graph, after, NULL, count, params); }
#else
#define ADD_NODE serve_cudaGraphAddNode
#endif

// The driver writes an allocation's address into its parameters.
outcome ADD_NODE(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, const cudaGraphEdgeData *edges, size_t count,
	cudaGraphNodeParams *params) {
	union node made = {0};
	TRY(any_node(&made, params) ?: (outcome)driver.cuGraphAddNode_v2(node, graph, after, (const CUgraphEdgeData *)edges, count, &made.general));
	if (params->type == cudaGraphNodeTypeMemAlloc) memcpy(params, &made, sizeof *params);
	return cudaSuccess;
}

outcome serve_cudaGraphNodeSetParams(cudaGraphNode_t node, cudaGraphNodeParams *params) { SET(any_node, params); }
outcome serve_cudaGraphExecNodeSetParams(EXEC_NODE, cudaGraphNodeParams *params) { SET_IN_EXEC(any_node, params); }

outcome serve_cudaGraphAddKernelNode(NEW_NODE, const cudaKernelNodeParams *params) { ADD(kernel_node, params); }
outcome serve_cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const cudaKernelNodeParams *params) { SET(kernel_node, params); }
outcome serve_cudaGraphExecKernelNodeSetParams(EXEC_NODE, const cudaKernelNodeParams *params) { SET_IN_EXEC(kernel_node, params); }

outcome serve_cudaGraphAddMemcpyNode(NEW_NODE, const cudaMemcpy3DParms *params) { ADD(box_node, params); }
outcome serve_cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node, const cudaMemcpy3DParms *params) { SET(box_node, params); }
outcome serve_cudaGraphExecMemcpyNodeSetParams(EXEC_NODE, const cudaMemcpy3DParms *params) { SET_IN_EXEC(box_node, params); }

#define LINE void *to, const void *from, size_t bytes, cudaMemcpyKind kind
outcome serve_cudaGraphAddMemcpyNode1D(NEW_NODE, LINE) { ADD(line_node, to, from, bytes, kind); }
outcome serve_cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, LINE) { SET(line_node, to, from, bytes, kind); }
outcome serve_cudaGraphExecMemcpyNodeSetParams1D(EXEC_NODE, LINE) { SET_IN_EXEC(line_node, to, from, bytes, kind); }

#define TO_SYMBOL const void *symbol, const void *from, size_t bytes, size_t offset, cudaMemcpyKind kind
outcome serve_cudaGraphAddMemcpyNodeToSymbol(NEW_NODE, TO_SYMBOL) { ADD(to_variable_node, symbol, from, bytes, offset, kind); }
outcome serve_cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node, TO_SYMBOL) { SET(to_variable_node, symbol, from, bytes, offset, kind); }
outcome serve_cudaGraphExecMemcpyNodeSetParamsToSymbol(EXEC_NODE, TO_SYMBOL) { SET_IN_EXEC(to_variable_node, symbol, from, bytes, offset, kind); }

#define FROM_SYMBOL void *to, const void *symbol, size_t bytes, size_t offset, cudaMemcpyKind kind
outcome serve_cudaGraphAddMemcpyNodeFromSymbol(NEW_NODE, FROM_SYMBOL) { ADD(from_variable_node, to, symbol, bytes, offset, kind); }
outcome serve_cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node, FROM_SYMBOL) { SET(from_variable_node, to, symbol, bytes, offset, kind); }
outcome serve_cudaGraphExecMemcpyNodeSetParamsFromSymbol(EXEC_NODE, FROM_SYMBOL) { SET_IN_EXEC(from_variable_node, to, symbol, bytes, offset, kind); }

// Programs expect cudaErrorInvalidDeviceFunction for a node that a library such as cuBLAS has made.
outcome serve_cudaGraphKernelNodeGetParams(cudaGraphNode_t node, cudaKernelNodeParams *params) {
	if (!params) return cudaErrorInvalidValue;
	CUDA_KERNEL_NODE_PARAMS found;
	outcome failure = driver.cuGraphKernelNodeGetParams_v2(node, &found);
	if (failure) return failure == CUDA_ERROR_NOT_FOUND ? cudaErrorInvalidDeviceFunction : failure;
	const void *stub = found.kern ? index_find_stub(found.kern) : NULL;
	*params = (cudaKernelNodeParams){
		stub ? (void *)stub : (void *)found.func, {found.gridDimX, found.gridDimY, found.gridDimZ}, {found.blockDimX, found.blockDimY, found.blockDimZ},
		found.sharedMemBytes, found.kernelParams, found.extra,
	};
	return cudaSuccess;
}

// count_elements changes a side's offset from bytes to elements, and sets element to their size, if the side is an array.
static outcome count_elements(CUarray array, size_t *x, size_t *element) {
	if (!array) return cudaSuccess;
	CUDA_ARRAY3D_DESCRIPTOR descriptor;
	TRY(describe_array(array, &descriptor));
	*element = element_bytes(&descriptor);
	*x /= *element;
	return cudaSuccess;
}

static cudaPitchedPtr pitched(CUmemorytype type, const void *host, CUdeviceptr device, size_t pitch, size_t width, size_t rows) {
	if (type == CU_MEMORYTYPE_ARRAY) return (cudaPitchedPtr){0};
	return (cudaPitchedPtr){type == CU_MEMORYTYPE_HOST ? (void *)host : (void *)device, pitch, width, rows};
}

static cudaMemcpyKind direction(CUmemorytype to, CUmemorytype from) {
	if (to == CU_MEMORYTYPE_UNIFIED || from == CU_MEMORYTYPE_UNIFIED) return cudaMemcpyDefault;
	if (from == CU_MEMORYTYPE_HOST) return to == CU_MEMORYTYPE_HOST ? cudaMemcpyHostToHost : cudaMemcpyHostToDevice;
	return to == CU_MEMORYTYPE_HOST ? cudaMemcpyDeviceToHost : cudaMemcpyDeviceToDevice;
}

outcome serve_cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, cudaMemcpy3DParms *params) {
	if (!params) return cudaErrorInvalidValue;
	CUDA_MEMCPY3D box;
	TRY(driver.cuGraphMemcpyNodeGetParams(node, &box));
	*params = (cudaMemcpy3DParms){
		.srcArray = box.srcMemoryType == CU_MEMORYTYPE_ARRAY ? box.srcArray : NULL,
		.srcPos = {box.srcXInBytes, box.srcY, box.srcZ},
		.srcPtr = pitched(box.srcMemoryType, box.srcHost, box.srcDevice, box.srcPitch, box.WidthInBytes, box.srcHeight),
		.dstArray = box.dstMemoryType == CU_MEMORYTYPE_ARRAY ? box.dstArray : NULL,
		.dstPos = {box.dstXInBytes, box.dstY, box.dstZ},
		.dstPtr = pitched(box.dstMemoryType, box.dstHost, box.dstDevice, box.dstPitch, box.WidthInBytes, box.dstHeight),
		.kind = direction(box.dstMemoryType, box.srcMemoryType),
	};
	size_t element = 1;
	TRY(count_elements(params->srcArray, &params->srcPos.x, &element) ?: count_elements(params->dstArray, &params->dstPos.x, &element));
	params->extent = (cudaExtent){box.WidthInBytes / element, box.Height, box.Depth};
	return cudaSuccess;
}
