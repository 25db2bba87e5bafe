// Captures and graphs, as far as the runtime does more than pass a call on.
#include "cudart.h"

// CUDA 13 gave these calls a parameter for the data of edges.
#if CUDART_MAJOR == 12
#undef cudaGraphAddNode
#undef cudaGraphNodeGetDependencies
#define EDGE_DATA
#else
#define EDGE_DATA NULL,
#endif

static void run(cudaGraphExec_t exec) {
	OK(cudaGraphLaunch(exec, NULL));
	OK(cudaDeviceSynchronize());
}

static void check_capture(void) {
	int *value = zeroed(1), amount = 5;
	cudaStream_t stream;
	cudaGraph_t graph;
	cudaGraphExec_t exec;
	OK(cudaStreamCreate(&stream));
	OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
	OK(launch_add(&add_kernel, value, 1, 1, stream));
	OK(launch_add(&add_kernel, value, 1, 2, stream));
	OK(cudaStreamEndCapture(stream, &graph));
	OK(cudaGraphInstantiate(&exec, graph, 0));
	run(exec);
	CHECK(read_int(value) == 3);

	cudaGraphNode_t nodes[2], before;
	cudaKernelNodeParams params;
	OK(cudaGraphGetNodes(graph, nodes, &(size_t){2}));
	OK(cudaGraphNodeGetDependencies(nodes[1], &before, EDGE_DATA &(size_t){1}));
	OK(cudaGraphKernelNodeGetParams(nodes[1], &params));
	CHECK(before == nodes[0] && params.func == &add_kernel && params.blockDim.x == 1 && *(int *)params.kernelParams[1] == 2);
	params.kernelParams = (void *[]){&value, &amount};
	OK(cudaGraphKernelNodeSetParams(nodes[1], &params));
	cudaGraphExecUpdateResultInfo info;
	OK(cudaGraphExecUpdate(exec, graph, &info));
	run(exec);
	CHECK(read_int(value) == 9);
	OK(cudaGraphExecKernelNodeSetParams(exec, nodes[0], &params));
	run(exec);
	CHECK(read_int(value) == 19);
	params.func = &amount;
	FAILS(cudaGraphKernelNodeSetParams(nodes[1], &params), cudaErrorInvalidDeviceFunction);

	OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
	FAILS(cudaMalloc((void **)&value, 4), cudaErrorStreamCaptureUnsupported);
	FAILS(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);
}

void check_graphs(void) {
	check_capture();
	int *values = zeroed(2), in = 30, out[2];
	cudaGraph_t graph;
	cudaGraphNode_t nodes[5];
	cudaGraphNodeParams general = {cudaGraphNodeTypeKernel};
	memcpy(general.reserved1, &(cudaKernelNodeParams){&count_kernel, line(1), line(1)}, sizeof(cudaKernelNodeParams));
	OK(cudaGraphCreate(&graph, 0));
	OK(cudaGraphAddMemcpyNodeToSymbol(&nodes[0], graph, NULL, 0, table, &in, sizeof in, sizeof(int), cudaMemcpyHostToDevice));
	OK(cudaGraphAddNode(&nodes[1], graph, &nodes[0], EDGE_DATA 1, &general));
	OK(cudaGraphAddMemsetNode(&nodes[2], graph, &nodes[1], 1, &(cudaMemsetParams){values, 0, 7, sizeof(int), 2, 1}));
	OK(cudaGraphAddMemcpyNodeFromSymbol(&nodes[3], graph, &nodes[2], 1, values + 1, &counter, sizeof counter, 0, cudaMemcpyDefault));
	OK(cudaGraphAddMemcpyNode1D(&nodes[4], graph, &nodes[3], 1, out, values, sizeof out, cudaMemcpyDeviceToHost));
	cudaMemcpy3DParms box;
	OK(cudaGraphMemcpyNodeGetParams(nodes[4], &box));
	CHECK(box.dstPtr.ptr == out && box.srcPtr.ptr == values && box.extent.width == sizeof out && box.kind == cudaMemcpyDeviceToHost);
	OK(cudaGraphMemcpyNodeSetParams(nodes[4], &box));
	cudaGraphExec_t exec;
	OK(cudaGraphInstantiateWithFlags(&exec, graph, 0));
	run(exec);
	CHECK(out[0] == 7 && out[1] == 35);
	in = 100;
	OK(cudaGraphExecMemcpyNodeSetParams1D(exec, nodes[4], out, values + 1, sizeof(int), cudaMemcpyDeviceToHost));
	run(exec);
	CHECK(out[0] == 135 && out[1] == 35);
	OK(cudaDeviceReset());
	OK(cudaGraphExecDestroy(exec));
}
