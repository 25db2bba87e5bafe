package core

import "durans/internal/api/cuda/abi"

// These are the driver's many calls that add a node, read it or change it, each in the terms of nodework.go.

// A workTaker does something with new work, unless the work comes with an error.
type workTaker func(work, abi.CUresult) abi.CUresult

func (c *call) adder(to *abi.CUgraphNode, owner abi.CUgraph, nodes *abi.CUgraphNode, data *abi.CUgraphEdgeData, count uint64) workTaker {
	return func(w work, result abi.CUresult) abi.CUresult {
		g := lookup[graph](c.driver, owner)
		after, ok := c.readEdges(g, nodes, data, count)
		switch {
		case !ok || to == nil || w.child == g:
			return invalidValue
		case result != success:
			return result
		}
		w = c.withOwnChild(w)
		n := c.newNode(g, w, after)
		if n == nil {
			c.destroyGraph(w.child)
			return abi.CUDA_ERROR_OUT_OF_MEMORY
		}
		return answerHandle(to, n.handle)
	}
}

// withOwnChild returns work with a clone of the graph, if any, that it points to. That graph may contain the node which is to get the work.
func (d *driver) withOwnChild(w work) work {
	if w.child != nil {
		w.child = d.clone(w.child, true)
		w.child.owned = true
	}
	return w
}

func (c *call) setter(handle abi.CUgraphNode) workTaker {
	return func(w work, result abi.CUresult) abi.CUresult {
		if result != success {
			return result
		}
		n := c.nodeOfKind(handle, w.kind)
		if n == nil || w.memory != nil {
			return invalidValue
		}
		oldChild := n.child
		n.work = c.withOwnChild(w.withAttributesOf(n))
		c.destroyGraph(oldChild)
		return success
	}
}

// withAttributesOf returns new work for a node, whose attributes outlast a change of its parameters.
func (w work) withAttributesOf(n *node) work {
	if w.launch == nil || len(n.launch.attributes)+len(n.launch.shape.Attributes) == 0 {
		return w
	}
	return w.launch.withAttributes(n.launch.allAttributes())
}

// nodeOfKind returns nil unless a handle is that of such a node.
func (c *call) nodeOfKind(handle abi.CUgraphNode, kind abi.CUgraphNodeType) *node {
	if n := lookup[node](c.driver, handle); n != nil && n.kind == kind {
		return n
	}
	return nil
}

// readNode gives the program something about a node of a kind.
func readNode[T any](c *call, handle abi.CUgraphNode, kind abi.CUgraphNodeType, to *T, read func(*node) T) abi.CUresult {
	n := c.nodeOfKind(handle, kind)
	if n == nil {
		return invalidValue
	}
	return answer(to, read(n))
}

// GraphAddEmptyNode is cuGraphAddEmptyNode.
func (c *call) GraphAddEmptyNode(to *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, count uint64) abi.CUresult {
	return c.adder(to, g, after, nil, count)(work{kind: abi.CU_GRAPH_NODE_TYPE_EMPTY}, success)
}

// GraphAddNode is an earlier version of the next call.
func (c *call) GraphAddNode(to *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, count uint64, p *abi.CUgraphNodeParams) abi.CUresult {
	return c.GraphAddNodeV2(to, g, after, nil, count, p)
}

// GraphAddNodeV2 is cuGraphAddNode.
func (c *call) GraphAddNodeV2(
	to *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, data *abi.CUgraphEdgeData, count uint64, p *abi.CUgraphNodeParams,
) abi.CUresult {
	if p != nil && p.Type == abi.CU_GRAPH_NODE_TYPE_MEM_ALLOC {
		return c.addAllocation(to, g, after, data, count, paramsAs[abi.CUDA_MEM_ALLOC_NODE_PARAMS](p))
	}
	return c.adder(to, g, after, data, count)(c.anyWork(p))
}

// GraphNodeSetParams is cuGraphNodeSetParams.
func (c *call) GraphNodeSetParams(n abi.CUgraphNode, p *abi.CUgraphNodeParams) abi.CUresult {
	return c.setter(n)(c.anyWork(p))
}

// GraphExecNodeSetParams is cuGraphExecNodeSetParams.
func (c *call) GraphExecNodeSetParams(e abi.CUgraphExec, n abi.CUgraphNode, p *abi.CUgraphNodeParams) abi.CUresult {
	return c.execSetter(e, n)(c.anyWork(p))
}

// GraphAddMemcpyNode is cuGraphAddMemcpyNode.
func (c *call) GraphAddMemcpyNode(
	to *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, count uint64, p *abi.CUDA_MEMCPY3D, _ abi.CUcontext,
) abi.CUresult {
	return c.adder(to, g, after, nil, count)(c.copyNodeWork(p))
}

// GraphMemcpyNodeSetParams is cuGraphMemcpyNodeSetParams.
func (c *call) GraphMemcpyNodeSetParams(n abi.CUgraphNode, p *abi.CUDA_MEMCPY3D) abi.CUresult {
	return c.setter(n)(c.copyNodeWork(p))
}

// GraphExecMemcpyNodeSetParams is cuGraphExecMemcpyNodeSetParams.
func (c *call) GraphExecMemcpyNodeSetParams(e abi.CUgraphExec, n abi.CUgraphNode, p *abi.CUDA_MEMCPY3D, _ abi.CUcontext) abi.CUresult {
	return c.execSetter(e, n)(c.copyNodeWork(p))
}

// GraphMemcpyNodeGetParams is cuGraphMemcpyNodeGetParams.
func (c *call) GraphMemcpyNodeGetParams(handle abi.CUgraphNode, to *abi.CUDA_MEMCPY3D) abi.CUresult {
	return readNode(c, handle, abi.CU_GRAPH_NODE_TYPE_MEMCPY, to, func(n *node) abi.CUDA_MEMCPY3D { return n.copy.params() })
}

// GraphAddMemsetNode is cuGraphAddMemsetNode.
func (c *call) GraphAddMemsetNode(
	to *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, count uint64, p *abi.CUDA_MEMSET_NODE_PARAMS, _ abi.CUcontext,
) abi.CUresult {
	return c.adder(to, g, after, nil, count)(c.fillWork(p))
}

// GraphMemsetNodeSetParams is cuGraphMemsetNodeSetParams.
func (c *call) GraphMemsetNodeSetParams(n abi.CUgraphNode, p *abi.CUDA_MEMSET_NODE_PARAMS) abi.CUresult {
	return c.setter(n)(c.fillWork(p))
}

// GraphExecMemsetNodeSetParams is cuGraphExecMemsetNodeSetParams.
func (c *call) GraphExecMemsetNodeSetParams(e abi.CUgraphExec, n abi.CUgraphNode, p *abi.CUDA_MEMSET_NODE_PARAMS, _ abi.CUcontext) abi.CUresult {
	return c.execSetter(e, n)(c.fillWork(p))
}

// GraphMemsetNodeGetParams is cuGraphMemsetNodeGetParams.
func (c *call) GraphMemsetNodeGetParams(handle abi.CUgraphNode, to *abi.CUDA_MEMSET_NODE_PARAMS) abi.CUresult {
	return readNode(c, handle, abi.CU_GRAPH_NODE_TYPE_MEMSET, to, func(n *node) abi.CUDA_MEMSET_NODE_PARAMS { return *n.fill })
}

// GraphAddHostNode is cuGraphAddHostNode.
func (c *call) GraphAddHostNode(to *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, count uint64, p *abi.CUDA_HOST_NODE_PARAMS) abi.CUresult {
	return c.adder(to, g, after, nil, count)(hostWork(p))
}

// GraphHostNodeSetParams is cuGraphHostNodeSetParams.
func (c *call) GraphHostNodeSetParams(n abi.CUgraphNode, p *abi.CUDA_HOST_NODE_PARAMS) abi.CUresult {
	return c.setter(n)(hostWork(p))
}

// GraphExecHostNodeSetParams is cuGraphExecHostNodeSetParams.
func (c *call) GraphExecHostNodeSetParams(e abi.CUgraphExec, n abi.CUgraphNode, p *abi.CUDA_HOST_NODE_PARAMS) abi.CUresult {
	return c.execSetter(e, n)(hostWork(p))
}

// GraphHostNodeGetParams is cuGraphHostNodeGetParams.
func (c *call) GraphHostNodeGetParams(handle abi.CUgraphNode, to *abi.CUDA_HOST_NODE_PARAMS) abi.CUresult {
	return readNode(c, handle, abi.CU_GRAPH_NODE_TYPE_HOST, to, func(n *node) abi.CUDA_HOST_NODE_PARAMS {
		return abi.CUDA_HOST_NODE_PARAMS{Fn: abi.CUhostFn(n.host.address), UserData: abi.Pointer(n.host.data)}
	})
}

// GraphAddChildGraphNode is cuGraphAddChildGraphNode.
func (c *call) GraphAddChildGraphNode(to *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, count uint64, child abi.CUgraph) abi.CUresult {
	return c.adder(to, g, after, nil, count)(c.childWork(child))
}

// GraphExecChildGraphNodeSetParams is cuGraphExecChildGraphNodeSetParams.
func (c *call) GraphExecChildGraphNodeSetParams(e abi.CUgraphExec, n abi.CUgraphNode, child abi.CUgraph) abi.CUresult {
	return c.execSetter(e, n)(c.childWork(child))
}

// GraphChildGraphNodeGetGraph is cuGraphChildGraphNodeGetGraph.
func (c *call) GraphChildGraphNodeGetGraph(handle abi.CUgraphNode, to *abi.CUgraph) abi.CUresult {
	return readNode(c, handle, abi.CU_GRAPH_NODE_TYPE_GRAPH, to, func(n *node) abi.CUgraph { return abi.CUgraph(n.child.handle) })
}

// GraphAddEventRecordNode is cuGraphAddEventRecordNode.
func (c *call) GraphAddEventRecordNode(to *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, count uint64, event abi.CUevent) abi.CUresult {
	return c.adder(to, g, after, nil, count)(c.eventWork(abi.CU_GRAPH_NODE_TYPE_EVENT_RECORD, event))
}

// GraphEventRecordNodeSetEvent is cuGraphEventRecordNodeSetEvent.
func (c *call) GraphEventRecordNodeSetEvent(n abi.CUgraphNode, event abi.CUevent) abi.CUresult {
	return c.setter(n)(c.eventWork(abi.CU_GRAPH_NODE_TYPE_EVENT_RECORD, event))
}

// GraphExecEventRecordNodeSetEvent is cuGraphExecEventRecordNodeSetEvent.
func (c *call) GraphExecEventRecordNodeSetEvent(e abi.CUgraphExec, n abi.CUgraphNode, event abi.CUevent) abi.CUresult {
	return c.execSetter(e, n)(c.eventWork(abi.CU_GRAPH_NODE_TYPE_EVENT_RECORD, event))
}

// GraphEventRecordNodeGetEvent is cuGraphEventRecordNodeGetEvent.
func (c *call) GraphEventRecordNodeGetEvent(handle abi.CUgraphNode, to *abi.CUevent) abi.CUresult {
	return readNode(c, handle, abi.CU_GRAPH_NODE_TYPE_EVENT_RECORD, to, func(n *node) abi.CUevent { return abi.CUevent(n.event.handle) })
}

// GraphAddEventWaitNode is cuGraphAddEventWaitNode.
func (c *call) GraphAddEventWaitNode(to *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, count uint64, event abi.CUevent) abi.CUresult {
	return c.adder(to, g, after, nil, count)(c.eventWork(abi.CU_GRAPH_NODE_TYPE_WAIT_EVENT, event))
}

// GraphEventWaitNodeSetEvent is cuGraphEventWaitNodeSetEvent.
func (c *call) GraphEventWaitNodeSetEvent(n abi.CUgraphNode, event abi.CUevent) abi.CUresult {
	return c.setter(n)(c.eventWork(abi.CU_GRAPH_NODE_TYPE_WAIT_EVENT, event))
}

// GraphExecEventWaitNodeSetEvent is cuGraphExecEventWaitNodeSetEvent.
func (c *call) GraphExecEventWaitNodeSetEvent(e abi.CUgraphExec, n abi.CUgraphNode, event abi.CUevent) abi.CUresult {
	return c.execSetter(e, n)(c.eventWork(abi.CU_GRAPH_NODE_TYPE_WAIT_EVENT, event))
}

// GraphEventWaitNodeGetEvent is cuGraphEventWaitNodeGetEvent.
func (c *call) GraphEventWaitNodeGetEvent(handle abi.CUgraphNode, to *abi.CUevent) abi.CUresult {
	return readNode(c, handle, abi.CU_GRAPH_NODE_TYPE_WAIT_EVENT, to, func(n *node) abi.CUevent { return abi.CUevent(n.event.handle) })
}
