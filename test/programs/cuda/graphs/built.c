// Graphs that are built node by node, and updates.
#include "graphs.h"

static CUgraph new_graph(void) {
	CUgraph graph;
	CALL(cuGraphCreate, &graph, 0);
	return graph;
}

static CUgraphNode add_mix(CUgraph graph, CUgraphNode after, CUdeviceptr words, uint32_t k) {
	CUgraphNode node;
	CALL(cuGraphAddKernelNode_v2, &node, graph, &after, after != NULL, MIX_PARAMS(words, k));
	return node;
}

static CUDA_MEMCPY3D device_copy(CUdeviceptr to, CUdeviceptr from) {
	return (CUDA_MEMCPY3D){
		.dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstDevice = to, .srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = from,
		.WidthInBytes = BYTES, .Height = 1, .Depth = 1,
	};
}

// The nodes are added in the reverse of the order in which they must run.
void built(void) {
	set_up();
	CUdeviceptr a = new_words(), b = new_words();
	CUcontext context;
	CALL(cuCtxGetCurrent, &context);
	CUgraph graph = new_graph(), clone;
	CUgraphNode copy, fill, empty, found[4];
	CUDA_MEMCPY3D box = device_copy(b, a);
	CALL(cuGraphAddMemcpyNode, &copy, graph, NULL, 0, &box, context);
	CUgraphNode second = add_mix(graph, NULL, a, 2), first = add_mix(graph, NULL, a, 1);
	CALL(cuGraphAddMemsetNode, &fill, graph, NULL, 0, &(CUDA_MEMSET_NODE_PARAMS){a, 0, 5, 4, WORDS, 1}, context);
	CALL(cuGraphAddDependencies, graph, (CUgraphNode[]){fill, first, second}, (CUgraphNode[]){first, second, copy}, 3);
	FAILS(INVALID_VALUE, cuGraphAddDependencies, graph, &fill, &first, 1);
	CALL(cuGraphAddEmptyNode, &empty, graph, &first, 1);
	CALL(cuGraphLaunch, instantiate(graph), stream);
	check_words(b, mixed(mixed(5, 1), 2));

	size_t count = 4;
	CALL(cuGraphGetRootNodes, graph, found, &count);
	CHECK(count == 1 && found[0] == fill && !found[3]);
	count = 4;
	CALL(cuGraphNodeGetDependentNodes, first, found, &count);
	CHECK(count == 2 && found[0] == second && found[1] == empty);
	CUgraphNodeType type;
	CALL(cuGraphNodeGetType, copy, &type);
	CHECK(type == CU_GRAPH_NODE_TYPE_MEMCPY);
	CALL(cuGraphMemcpyNodeGetParams, copy, &box);
	CHECK(box.dstDevice == b && box.srcDevice == a && box.WidthInBytes == BYTES);
	FAILS(INVALID_VALUE, cuGraphMemcpyNodeGetParams, fill, &box);

	// A clone is changed with the parameters that were read from it, and the original stays as it was.
	CALL(cuGraphClone, &clone, graph);
	CALL(cuGraphNodeFindInClone, found, second, clone);
	CALL(cuGraphKernelNodeSetAttribute, found[0], CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &(CUlaunchAttributeValue){.cooperative = 1});
	CUDA_KERNEL_NODE_PARAMS params;
	CALL(cuGraphKernelNodeGetParams_v2, found[0], &params);
	CHECK(params.func == mix && params.blockDimX == WORDS && *(CUdeviceptr *)params.kernelParams[0] == a && *(uint32_t *)params.kernelParams[1] == 2);
	params.kernelParams = (void *[]){params.kernelParams[0], &(uint32_t){8}};
	CALL(cuGraphKernelNodeSetParams_v2, found[0], &params);
	CUlaunchAttributeValue value;
	CALL(cuGraphKernelNodeGetAttribute, found[0], CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value);
	CHECK(value.cooperative == 1);
	CALL(cuGraphLaunch, instantiate(clone), stream);
	check_words(b, mixed(mixed(5, 1), 8));
	CALL(cuGraphDestroyNode, first);
	CALL(cuGraphAddDependencies, graph, &fill, &second, 1);
	CALL(cuGraphLaunch, instantiate(graph), stream);
	check_words(b, mixed(5, 2));

	CUgraphExec exec;
	CUDA_GRAPH_INSTANTIATE_PARAMS outcome = {0};
	CALL(cuGraphAddDependencies, graph, &copy, &fill, 1);
	FAILS(INVALID_VALUE, cuGraphInstantiateWithParams, &exec, graph, &outcome);
	CHECK(outcome.result_out == CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE);
	CALL(cuGraphRemoveDependencies, graph, &copy, &fill, 1);
	CALL(cuGraphInstantiateWithParams, &exec, graph, &outcome);

	CUgraphEdgeData data = {.from_port = 1, .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
	CUgraphNode last = add_mix(graph, NULL, a, 3);
	CALL(cuGraphAddDependencies_v2, graph, &second, &last, &data, 1);
	FAILS(LOSSY_QUERY, cuGraphNodeGetDependencies, last, found, &(size_t){1});

	char path[] = "/tmp/graph-XXXXXX", text[4096] = "";
	int file = mkstemp(path);
	CALL(cuGraphDebugDotPrint, graph, path, 0);
	CHECK(read(file, text, sizeof text - 1) > 0 && unlink(path) == 0 && strstr(text, "digraph") && strstr(text, "->"));
}

void updates(void) {
	set_up();
	CUdeviceptr a = new_words(), b = new_words(), c = new_words();
	CUgraph graph = new_graph();
	CUgraphNode first = add_mix(graph, NULL, a, 1), second = add_mix(graph, first, a, 2), copy;
	CUDA_MEMCPY3D box = device_copy(b, a);
	CALL(cuGraphAddMemcpyNode, &copy, graph, &second, 1, &box, NULL);
	CUgraphExec exec = instantiate(graph);
	CALL(cuGraphLaunch, exec, stream);
	uint32_t k = 6, want = mixed(1, 2);
	CALL(cuGraphExecKernelNodeSetParams_v2, exec, second, MIX_PARAMS(a, k));
	box = device_copy(c, a);
	CALL(cuGraphExecMemcpyNodeSetParams, exec, copy, &box, NULL);
	CALL(cuGraphLaunch, exec, stream);
	check_words(b, want);
	want = mixed(mixed(want, 1), 6);
	check_words(c, want);

	// An update takes the graph's own parameters again, and leaves a disabled node so.
	unsigned enabled;
	CALL(cuGraphNodeSetEnabled, exec, first, 0);
	CALL(cuGraphExecUpdate_v2, exec, graph, &(CUgraphExecUpdateResultInfo){0});
	CALL(cuGraphNodeGetEnabled, exec, first, &enabled);
	CHECK(!enabled);
	CALL(cuGraphLaunch, exec, stream);
	CALL(cuGraphNodeSetEnabled, exec, first, 1);
	CALL(cuGraphLaunch, exec, stream);
	check_words(b, mixed(mixed(mixed(want, 2), 1), 2));
}

static void check_refusal(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResult result, CUgraphNode node) {
	CUgraphExecUpdateResultInfo outcome;
	FAILS(GRAPH_EXEC_UPDATE_FAILURE, cuGraphExecUpdate_v2, exec, graph, &outcome);
	if (outcome.result != result || outcome.errorNode != node) FAIL("an update gave %d, and not %d at its node", outcome.result, result);
}

void refused_updates(void) {
	set_up();
	CUdeviceptr a = new_words();
	CUgraph graph = new_graph(), other = new_graph();
	add_mix(graph, add_mix(graph, NULL, a, 1), a, 2);
	CUgraphExec exec = instantiate(graph);

	CUgraphNode node = add_mix(other, NULL, a, 5);
	check_refusal(exec, other, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, NULL);
	FAILS(INVALID_VALUE, cuGraphNodeSetEnabled, exec, node, 0);
	add_mix(other, node, a, 6);
	CALL(cuGraphKernelNodeSetAttribute, node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &(CUlaunchAttributeValue){.cooperative = 1});
	check_refusal(exec, other, CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED, node);
	other = new_graph();
	CALL(cuGraphAddEmptyNode, &node, other, NULL, 0);
	add_mix(other, node, a, 6);
	check_refusal(exec, other, CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, node);
	CALL(cuGraphLaunch, exec, stream);
	CALL(cuGraphLaunch, exec, stream);
	check_words(a, mixed(mixed(mixed(1, 2), 1), 2));

	graph = new_graph();
	CUDA_MEMCPY3D box = device_copy(new_words(), a);
	CALL(cuGraphAddMemcpyNode, &node, graph, NULL, 0, &box, NULL);
	exec = instantiate(graph);
	box.srcMemoryType = CU_MEMORYTYPE_HOST, box.srcHost = pinned_words();
	FAILS(INVALID_VALUE, cuGraphExecMemcpyNodeSetParams, exec, node, &box, NULL);
	CALL(cuGraphMemcpyNodeSetParams, node, &box);
	check_refusal(exec, graph, CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED, node);
}

// An attribute that the driver will not take is an error of the launch, after which the device can still be used.
void refused_attributes(void) {
	set_up();
	CUdeviceptr a = new_words(), b = new_words();
	uint32_t k = 1;
	CUgraph graph = new_graph();
	CUgraphNode node = add_mix(graph, NULL, a, k);
	CALL(cuGraphKernelNodeSetAttribute, node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &(CUlaunchAttributeValue){.cooperative = 1});
	CUgraphExec exec = instantiate(graph);
	CALL(cuGraphLaunch, exec, stream);
	CUDA_KERNEL_NODE_PARAMS *wide = MIX_PARAMS(b, k);
	wide->gridDimX = 1 << 20;
	CALL(cuGraphExecKernelNodeSetParams_v2, exec, node, wide);
	FAILS(COOPERATIVE_LAUNCH_TOO_LARGE, cuGraphLaunch, exec, stream);
	check_words(a, mixed(0, 1));
	check_words(b, 0);
}

// A child may be a clone of the graph that it is in.
void own_parent(void) {
	set_up();
	CUdeviceptr a = new_words();
	CUgraph parent = new_graph(), embedded;
	CUgraphNode first = add_mix(parent, NULL, a, 1), node, inner;
	CALL(cuGraphAddChildGraphNode, &node, parent, &first, 1, new_graph());
	CALL(cuGraphChildGraphNodeGetGraph, node, &embedded);
	CALL(cuGraphAddChildGraphNode, &inner, embedded, NULL, 0, parent);
	CALL(cuGraphLaunch, instantiate(parent), stream);
	check_words(a, mixed(mixed(0, 1), 1));
}

void children(void) {
	set_up();
	CUdeviceptr a = new_words();
	CUgraph parent = new_graph(), child = new_graph(), embedded;
	CUgraphNode inner = add_mix(child, NULL, a, 2), before = add_mix(parent, NULL, a, 1), node;
	add_mix(child, inner, a, 3);
	CALL(cuGraphAddChildGraphNode, &node, parent, &before, 1, child);
	add_mix(parent, node, a, 4);
	uint32_t k = 9;
	CALL(cuGraphKernelNodeSetParams_v2, inner, MIX_PARAMS(a, k)); // the parent has a clone
	CALL(cuGraphChildGraphNodeGetGraph, node, &embedded);
	CHECK(embedded != child && node_count(embedded) == 2);
	CUgraphExec exec = instantiate(parent);
	CALL(cuGraphLaunch, exec, stream);
	uint32_t want = mixed(mixed(mixed(1, 2), 3), 4);
	check_words(a, want);
	CALL(cuGraphExecChildGraphNodeSetParams, exec, node, child);
	CALL(cuGraphLaunch, exec, stream);
	check_words(a, mixed(mixed(mixed(mixed(want, 1), 9), 3), 4));
}

static sem_t destroyed, opened;

static void post(void *semaphore) { sem_post(semaphore); }

static void await(void *semaphore) {
	while (sem_wait(semaphore)) {}
}

// An object outlasts its graph, and its executable graph, until the launch has ended.
void user_objects(void) {
	set_up();
	sem_init(&destroyed, 0, 0);
	sem_init(&opened, 0, 0);
	CUdeviceptr a = new_words();
	CUgraph graph = new_graph();
	CUgraphNode gate;
	CALL(cuGraphAddHostNode, &gate, graph, NULL, 0, &(CUDA_HOST_NODE_PARAMS){await, &opened});
	add_mix(graph, gate, a, 1);
	CUuserObject object;
	CALL(cuUserObjectCreate, &object, &destroyed, post, 2, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
	CALL(cuGraphRetainUserObject, graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
	CALL(cuUserObjectRelease, object, 1);
	CUgraphExec exec = instantiate(graph);
	CALL(cuGraphDestroy, graph);
	CALL(cuGraphLaunch, exec, stream);
	CALL(cuGraphExecDestroy, exec);
	CALL(cuUserObjectRetain, object, 1); // it is still there
	CALL(cuUserObjectRelease, object, 1);
	sem_post(&opened);
	mix_on(stream, a, 2);
	check_words(a, mixed(1, 2));
	await(&destroyed);
}
