package core

import "durans/internal/api/cuda/abi"

// These are the calls for the nodes that launch kernels.

// widened returns the present form of a node's parameters, which begins with the earlier form.
func widened(old *abi.CUDA_KERNEL_NODE_PARAMS_v1) *abi.CUDA_KERNEL_NODE_PARAMS {
	if old == nil {
		return nil
	}
	p := new(abi.CUDA_KERNEL_NODE_PARAMS)
	copy(abi.BytesOf(p), abi.BytesOf(old))
	return p
}

// kernelNode finds a node that launches one of the program's kernels. A library's call is a kernel's node too, but has no kernel to show.
func (c *call) kernelNode(handle abi.CUgraphNode) (*node, abi.CUresult) {
	switch n := c.nodeOfKind(handle, abi.CU_GRAPH_NODE_TYPE_KERNEL); {
	case n == nil:
		return nil, invalidValue
	case n.launch.function == nil:
		return nil, abi.CUDA_ERROR_NOT_FOUND
	default:
		return n, success
	}
}

// answerKernelParams copies bytes, since Go's collector must not see the pointer to the parameters being stored in C's memory.
func answerKernelParams[T any](c *call, handle abi.CUgraphNode, to *T) abi.CUresult {
	n, result := c.kernelNode(handle)
	if result != success {
		return result
	}
	if to == nil {
		return invalidValue
	}
	p := n.launch.params(c.driver)
	copy(abi.BytesOf(to), abi.BytesOf(&p))
	return success
}

// GraphKernelNodeGetParams is an earlier version of the next call.
func (c *call) GraphKernelNodeGetParams(handle abi.CUgraphNode, to *abi.CUDA_KERNEL_NODE_PARAMS_v1) abi.CUresult {
	return answerKernelParams(c, handle, to)
}

// GraphKernelNodeGetParamsV2 is cuGraphKernelNodeGetParams.
func (c *call) GraphKernelNodeGetParamsV2(handle abi.CUgraphNode, to *abi.CUDA_KERNEL_NODE_PARAMS) abi.CUresult {
	return answerKernelParams(c, handle, to)
}

// GraphAddKernelNode is an earlier version of the next call.
func (c *call) GraphAddKernelNode(
	to *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, count uint64, p *abi.CUDA_KERNEL_NODE_PARAMS_v1,
) abi.CUresult {
	return c.adder(to, g, after, nil, count)(c.kernelNodeWork(widened(p)))
}

// GraphAddKernelNodeV2 is cuGraphAddKernelNode.
func (c *call) GraphAddKernelNodeV2(
	to *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, count uint64, p *abi.CUDA_KERNEL_NODE_PARAMS,
) abi.CUresult {
	return c.adder(to, g, after, nil, count)(c.kernelNodeWork(p))
}

// GraphKernelNodeSetParams is an earlier version of the next call.
func (c *call) GraphKernelNodeSetParams(n abi.CUgraphNode, p *abi.CUDA_KERNEL_NODE_PARAMS_v1) abi.CUresult {
	return c.setter(n)(c.kernelNodeWork(widened(p)))
}

// GraphKernelNodeSetParamsV2 is cuGraphKernelNodeSetParams.
func (c *call) GraphKernelNodeSetParamsV2(n abi.CUgraphNode, p *abi.CUDA_KERNEL_NODE_PARAMS) abi.CUresult {
	return c.setter(n)(c.kernelNodeWork(p))
}

// GraphExecKernelNodeSetParams is an earlier version of the next call.
func (c *call) GraphExecKernelNodeSetParams(e abi.CUgraphExec, n abi.CUgraphNode, p *abi.CUDA_KERNEL_NODE_PARAMS_v1) abi.CUresult {
	return c.execSetter(e, n)(c.kernelNodeWork(widened(p)))
}

// GraphExecKernelNodeSetParamsV2 is cuGraphExecKernelNodeSetParams.
func (c *call) GraphExecKernelNodeSetParamsV2(e abi.CUgraphExec, n abi.CUgraphNode, p *abi.CUDA_KERNEL_NODE_PARAMS) abi.CUresult {
	return c.execSetter(e, n)(c.kernelNodeWork(p))
}

// GraphKernelNodeGetAttribute is cuGraphKernelNodeGetAttribute.
func (c *call) GraphKernelNodeGetAttribute(handle abi.CUgraphNode, id abi.CUlaunchAttributeID, to *abi.CUlaunchAttributeValue) abi.CUresult {
	n := c.nodeOfKind(handle, abi.CU_GRAPH_NODE_TYPE_KERNEL)
	if _, known := attributeSizes[id]; n == nil || !known {
		return invalidValue
	}
	return answer(to, n.launch.allAttributes()[id])
}

// GraphKernelNodeSetAttribute is cuGraphKernelNodeSetAttribute.
func (c *call) GraphKernelNodeSetAttribute(handle abi.CUgraphNode, id abi.CUlaunchAttributeID, value *abi.CUlaunchAttributeValue) abi.CUresult {
	n, result := c.kernelNode(handle)
	if result != success {
		return result
	}
	if _, known := attributeSizes[id]; !known || value == nil {
		return invalidValue
	}
	all := n.launch.allAttributes()
	all[id] = *value
	n.work = n.launch.withAttributes(all)
	return success
}

// GraphKernelNodeCopyAttributes is cuGraphKernelNodeCopyAttributes.
func (c *call) GraphKernelNodeCopyAttributes(to, from abi.CUgraphNode) abi.CUresult {
	n, result := c.kernelNode(to)
	if result != success {
		return result
	}
	source := c.nodeOfKind(from, abi.CU_GRAPH_NODE_TYPE_KERNEL)
	if source == nil || source.launch.context != n.launch.context {
		return invalidValue
	}
	n.work = n.launch.withAttributes(source.launch.allAttributes())
	return success
}
