package driver

import "durans/internal/api/cuda/abi"

func (c *call) add(out *abi.CUgraphNode, into abi.CUgraph, after *abi.CUgraphNode, data *abi.CUgraphEdgeData, count uint64, t task) abi.CUresult {
	g := known[graph](c, into)
	require(out != nil && t.child != g, invalidValue)
	return put(out, c.addNode(g, t, c.edgesFrom(g, after, data, count)).handle)
}

func (c *call) nodeOf(kind abi.CUgraphNodeType, handle abi.CUgraphNode) *graphNode {
	n := known[graphNode](c, handle)
	require(n.kind == kind, invalidValue)
	return n
}

func (c *call) set(handle abi.CUgraphNode, t task) abi.CUresult {
	n := c.nodeOf(t.kind, handle)
	require(t.memory == nil, invalidValue)
	c.assign(n, t.inheriting(n.task))
	return success
}

func (c *call) GraphKernelNodeGetParams(handle abi.CUgraphNode, out *abi.CUDA_KERNEL_NODE_PARAMS_v1) abi.CUresult {
	copy(abi.BytesOf(present(out)), c.nodeOf(abi.CU_GRAPH_NODE_TYPE_KERNEL, handle).kernelParams())
	return success
}

func (c *call) GraphKernelNodeGetParamsV2(handle abi.CUgraphNode, out *abi.CUDA_KERNEL_NODE_PARAMS) abi.CUresult {
	copy(abi.BytesOf(present(out)), c.nodeOf(abi.CU_GRAPH_NODE_TYPE_KERNEL, handle).kernelParams())
	return success
}

func (c *call) attributeOwner(handle abi.CUgraphNode, id abi.CUlaunchAttributeID) *graphNode {
	require(id >= 0 && id <= abi.CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING, invalidValue)
	return c.nodeOf(abi.CU_GRAPH_NODE_TYPE_KERNEL, handle)
}

func (c *call) GraphKernelNodeGetAttribute(handle abi.CUgraphNode, id abi.CUlaunchAttributeID, out *abi.CUlaunchAttributeValue) abi.CUresult {
	n := c.attributeOwner(handle, id)
	*present(out) = n.attributes[id]
	if id == abi.CU_LAUNCH_ATTRIBUTE_COOPERATIVE {
		*out.Cooperative() = boolToInt(n.launch.Cooperative)
	}
	return success
}

func (c *call) GraphKernelNodeSetAttribute(handle abi.CUgraphNode, id abi.CUlaunchAttributeID, value *abi.CUlaunchAttributeValue) abi.CUresult {
	c.attributeOwner(handle, id).setAttribute(id, *present(value))
	return success
}

func (c *call) GraphKernelNodeCopyAttributes(to, from abi.CUgraphNode) abi.CUresult {
	n, source := c.nodeOf(abi.CU_GRAPH_NODE_TYPE_KERNEL, to), c.nodeOf(abi.CU_GRAPH_NODE_TYPE_KERNEL, from)
	require(n.context == source.context, invalidValue)
	n.task = n.inheriting(source.task)
	return success
}

func (c *call) GraphAddEmptyNode(out *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, count uint64) abi.CUresult {
	return c.add(out, g, after, nil, count, task{kind: abi.CU_GRAPH_NODE_TYPE_EMPTY})
}

func (c *call) GraphAddNode(out *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, count uint64, p *abi.CUgraphNodeParams) abi.CUresult {
	return c.add(out, g, after, nil, count, c.anyTask(p))
}

func (c *call) GraphNodeSetParams(n abi.CUgraphNode, p *abi.CUgraphNodeParams) abi.CUresult {
	return c.set(n, c.anyTask(p))
}

func (c *call) GraphExecNodeSetParams(e abi.CUgraphExec, n abi.CUgraphNode, p *abi.CUgraphNodeParams) abi.CUresult {
	return c.setInExec(e, n, c.anyTask(p))
}

func (c *call) GraphAddNodeV2(out *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, data *abi.CUgraphEdgeData, count uint64,
	p *abi.CUgraphNodeParams) abi.CUresult {
	return c.add(out, g, after, data, count, c.anyTask(p))
}

func (c *call) GraphAddKernelNode(out *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, count uint64,
	p *abi.CUDA_KERNEL_NODE_PARAMS_v1) abi.CUresult {
	return c.add(out, g, after, nil, count, c.oldKernelNodeTask(p))
}

func (c *call) GraphKernelNodeSetParams(n abi.CUgraphNode, p *abi.CUDA_KERNEL_NODE_PARAMS_v1) abi.CUresult {
	return c.set(n, c.oldKernelNodeTask(p))
}

func (c *call) GraphExecKernelNodeSetParams(e abi.CUgraphExec, n abi.CUgraphNode, p *abi.CUDA_KERNEL_NODE_PARAMS_v1) abi.CUresult {
	return c.setInExec(e, n, c.oldKernelNodeTask(p))
}

func (c *call) GraphAddKernelNodeV2(out *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, count uint64,
	p *abi.CUDA_KERNEL_NODE_PARAMS) abi.CUresult {
	return c.add(out, g, after, nil, count, c.kernelNodeTask(p))
}

func (c *call) GraphKernelNodeSetParamsV2(n abi.CUgraphNode, p *abi.CUDA_KERNEL_NODE_PARAMS) abi.CUresult {
	return c.set(n, c.kernelNodeTask(p))
}

func (c *call) GraphExecKernelNodeSetParamsV2(e abi.CUgraphExec, n abi.CUgraphNode, p *abi.CUDA_KERNEL_NODE_PARAMS) abi.CUresult {
	return c.setInExec(e, n, c.kernelNodeTask(p))
}

func (c *call) GraphAddMemcpyNode(out *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, count uint64,
	p *abi.CUDA_MEMCPY3D, _ abi.CUcontext) abi.CUresult {
	return c.add(out, g, after, nil, count, c.copyNodeTask(p))
}

func (c *call) GraphMemcpyNodeSetParams(n abi.CUgraphNode, p *abi.CUDA_MEMCPY3D) abi.CUresult {
	return c.set(n, c.copyNodeTask(p))
}

func (c *call) GraphExecMemcpyNodeSetParams(e abi.CUgraphExec, n abi.CUgraphNode, p *abi.CUDA_MEMCPY3D, _ abi.CUcontext) abi.CUresult {
	return c.setInExec(e, n, c.copyNodeTask(p))
}

func (c *call) GraphMemcpyNodeGetParams(n abi.CUgraphNode, out *abi.CUDA_MEMCPY3D) abi.CUresult {
	return put(out, c.nodeOf(abi.CU_GRAPH_NODE_TYPE_MEMCPY, n).copyParams())
}

func (c *call) GraphAddMemsetNode(out *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, count uint64,
	p *abi.CUDA_MEMSET_NODE_PARAMS, _ abi.CUcontext) abi.CUresult {
	return c.add(out, g, after, nil, count, c.fillTask(p))
}

func (c *call) GraphMemsetNodeSetParams(n abi.CUgraphNode, p *abi.CUDA_MEMSET_NODE_PARAMS) abi.CUresult {
	return c.set(n, c.fillTask(p))
}

func (c *call) GraphExecMemsetNodeSetParams(e abi.CUgraphExec, n abi.CUgraphNode, p *abi.CUDA_MEMSET_NODE_PARAMS, _ abi.CUcontext) abi.CUresult {
	return c.setInExec(e, n, c.fillTask(p))
}

func (c *call) GraphMemsetNodeGetParams(n abi.CUgraphNode, out *abi.CUDA_MEMSET_NODE_PARAMS) abi.CUresult {
	return put(out, c.nodeOf(abi.CU_GRAPH_NODE_TYPE_MEMSET, n).fill)
}

func (c *call) GraphAddHostNode(out *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, count uint64,
	p *abi.CUDA_HOST_NODE_PARAMS) abi.CUresult {
	return c.add(out, g, after, nil, count, hostTask(p))
}

func (c *call) GraphHostNodeSetParams(n abi.CUgraphNode, p *abi.CUDA_HOST_NODE_PARAMS) abi.CUresult {
	return c.set(n, hostTask(p))
}

func (c *call) GraphExecHostNodeSetParams(e abi.CUgraphExec, n abi.CUgraphNode, p *abi.CUDA_HOST_NODE_PARAMS) abi.CUresult {
	return c.setInExec(e, n, hostTask(p))
}

func (c *call) GraphHostNodeGetParams(n abi.CUgraphNode, out *abi.CUDA_HOST_NODE_PARAMS) abi.CUresult {
	return put(out, c.nodeOf(abi.CU_GRAPH_NODE_TYPE_HOST, n).host)
}

func (c *call) GraphAddChildGraphNode(out *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, count uint64, child abi.CUgraph) abi.CUresult {
	return c.add(out, g, after, nil, count, c.childTask(child))
}

func (c *call) GraphExecChildGraphNodeSetParams(e abi.CUgraphExec, n abi.CUgraphNode, child abi.CUgraph) abi.CUresult {
	return c.setInExec(e, n, c.childTask(child))
}

func (c *call) GraphChildGraphNodeGetGraph(n abi.CUgraphNode, out *abi.CUgraph) abi.CUresult {
	return put(out, c.nodeOf(abi.CU_GRAPH_NODE_TYPE_GRAPH, n).child.handle)
}

func (c *call) GraphAddEventRecordNode(out *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, count uint64, event abi.CUevent) abi.CUresult {
	return c.add(out, g, after, nil, count, c.eventTask(abi.CU_GRAPH_NODE_TYPE_EVENT_RECORD, event))
}

func (c *call) GraphEventRecordNodeSetEvent(n abi.CUgraphNode, event abi.CUevent) abi.CUresult {
	return c.set(n, c.eventTask(abi.CU_GRAPH_NODE_TYPE_EVENT_RECORD, event))
}

func (c *call) GraphExecEventRecordNodeSetEvent(e abi.CUgraphExec, n abi.CUgraphNode, event abi.CUevent) abi.CUresult {
	return c.setInExec(e, n, c.eventTask(abi.CU_GRAPH_NODE_TYPE_EVENT_RECORD, event))
}

func (c *call) GraphEventRecordNodeGetEvent(n abi.CUgraphNode, out *abi.CUevent) abi.CUresult {
	return put(out, c.nodeOf(abi.CU_GRAPH_NODE_TYPE_EVENT_RECORD, n).event)
}

func (c *call) GraphAddEventWaitNode(out *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, count uint64, event abi.CUevent) abi.CUresult {
	return c.add(out, g, after, nil, count, c.eventTask(abi.CU_GRAPH_NODE_TYPE_WAIT_EVENT, event))
}

func (c *call) GraphEventWaitNodeSetEvent(n abi.CUgraphNode, event abi.CUevent) abi.CUresult {
	return c.set(n, c.eventTask(abi.CU_GRAPH_NODE_TYPE_WAIT_EVENT, event))
}

func (c *call) GraphExecEventWaitNodeSetEvent(e abi.CUgraphExec, n abi.CUgraphNode, event abi.CUevent) abi.CUresult {
	return c.setInExec(e, n, c.eventTask(abi.CU_GRAPH_NODE_TYPE_WAIT_EVENT, event))
}

func (c *call) GraphEventWaitNodeGetEvent(n abi.CUgraphNode, out *abi.CUevent) abi.CUresult {
	return put(out, c.nodeOf(abi.CU_GRAPH_NODE_TYPE_WAIT_EVENT, n).event)
}

func (c *call) GraphAddMemAllocNode(out *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, count uint64,
	p *abi.CUDA_MEM_ALLOC_NODE_PARAMS) abi.CUresult {
	return c.add(out, g, after, nil, count, c.allocationTask(p))
}

func (c *call) GraphMemAllocNodeGetParams(n abi.CUgraphNode, out *abi.CUDA_MEM_ALLOC_NODE_PARAMS) abi.CUresult {
	return put(out, c.nodeOf(abi.CU_GRAPH_NODE_TYPE_MEM_ALLOC, n).memory.params)
}

func (c *call) GraphAddMemFreeNode(out *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, count uint64, address abi.CUdeviceptr) abi.CUresult {
	return c.add(out, g, after, nil, count, c.freeTask(address))
}

func (c *call) GraphMemFreeNodeGetParams(n abi.CUgraphNode, out *abi.CUdeviceptr) abi.CUresult {
	return put(out, c.nodeOf(abi.CU_GRAPH_NODE_TYPE_MEM_FREE, n).memory.params.Dptr)
}
