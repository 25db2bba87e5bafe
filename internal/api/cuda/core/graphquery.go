package core

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"durans/internal/api/cuda/abi"
)

// This file answers questions about the shape of a graph.

// fillList gives the program as many items as it has room for, and clears the rest of its room. The list may be nil.
func fillList[T any](list *T, room uint64, items []T) {
	to := listAt(list, room)
	clear(to[copy(to, items):])
}

// answerEdges gives the program the nodes of some edges or, if it has no list for them, only their number.
func answerEdges(nodes *abi.CUgraphNode, data *abi.CUgraphEdgeData, count *uint64, edges []edge) abi.CUresult {
	switch {
	case count == nil || nodes == nil && data != nil:
		return invalidValue
	case nodes == nil:
		return answer(count, uint64(len(edges)))
	case data == nil && slices.ContainsFunc(edges, func(e edge) bool { return e.data != abi.CUgraphEdgeData{} }):
		return abi.CUDA_ERROR_LOSSY_QUERY
	}
	handles, details := splitEdges(edges)
	fillList(nodes, *count, handles)
	fillList(data, *count, details)
	return answer(count, min(*count, uint64(len(edges))))
}

func (c *call) answerNodes(handle abi.CUgraph, nodes *abi.CUgraphNode, count *uint64, onlyRoots bool) abi.CUresult {
	g := lookup[graph](c.driver, handle)
	if g == nil {
		return invalidValue
	}
	var found []edge
	for _, n := range g.nodes {
		if !onlyRoots || len(n.after) == 0 {
			found = append(found, edge{node: n})
		}
	}
	return answerEdges(nodes, nil, count, found)
}

// GraphGetNodes is cuGraphGetNodes.
func (c *call) GraphGetNodes(handle abi.CUgraph, nodes *abi.CUgraphNode, count *uint64) abi.CUresult {
	return c.answerNodes(handle, nodes, count, false)
}

// GraphGetRootNodes is cuGraphGetRootNodes.
func (c *call) GraphGetRootNodes(handle abi.CUgraph, nodes *abi.CUgraphNode, count *uint64) abi.CUresult {
	return c.answerNodes(handle, nodes, count, true)
}

// GraphGetEdges is the next call before CUDA 12.3.
func (c *call) GraphGetEdges(handle abi.CUgraph, from, to *abi.CUgraphNode, count *uint64) abi.CUresult {
	return c.GraphGetEdgesV2(handle, from, to, nil, count)
}

// GraphGetEdgesV2 is cuGraphGetEdges.
func (c *call) GraphGetEdgesV2(handle abi.CUgraph, from, to *abi.CUgraphNode, data *abi.CUgraphEdgeData, count *uint64) abi.CUresult {
	g := lookup[graph](c.driver, handle)
	if g == nil || count == nil || (from == nil) != (to == nil) {
		return invalidValue
	}
	var edges []edge
	var ends []abi.CUgraphNode
	for _, n := range g.nodes {
		for _, e := range n.after {
			edges = append(edges, e)
			ends = append(ends, abi.CUgraphNode(n.handle))
		}
	}
	fillList(to, *count, ends)
	return answerEdges(from, data, count, edges)
}

// GraphNodeGetDependencies is the next call before CUDA 12.3.
func (c *call) GraphNodeGetDependencies(handle abi.CUgraphNode, nodes *abi.CUgraphNode, count *uint64) abi.CUresult {
	return c.GraphNodeGetDependenciesV2(handle, nodes, nil, count)
}

// GraphNodeGetDependenciesV2 is cuGraphNodeGetDependencies.
func (c *call) GraphNodeGetDependenciesV2(handle abi.CUgraphNode, nodes *abi.CUgraphNode, data *abi.CUgraphEdgeData, count *uint64) abi.CUresult {
	n := lookup[node](c.driver, handle)
	if n == nil {
		return invalidValue
	}
	return answerEdges(nodes, data, count, n.after)
}

// GraphNodeGetDependentNodes is the next call before CUDA 12.3.
func (c *call) GraphNodeGetDependentNodes(handle abi.CUgraphNode, nodes *abi.CUgraphNode, count *uint64) abi.CUresult {
	return c.GraphNodeGetDependentNodesV2(handle, nodes, nil, count)
}

// GraphNodeGetDependentNodesV2 is cuGraphNodeGetDependentNodes.
func (c *call) GraphNodeGetDependentNodesV2(handle abi.CUgraphNode, nodes *abi.CUgraphNode, data *abi.CUgraphEdgeData, count *uint64) abi.CUresult {
	n := lookup[node](c.driver, handle)
	if n == nil {
		return invalidValue
	}
	var dependents []edge
	for _, other := range n.graph.nodes {
		if i := indexOf(other.after, n); i >= 0 {
			dependents = append(dependents, edge{other, other.after[i].data})
		}
	}
	return answerEdges(nodes, data, count, dependents)
}

// GraphNodeGetType is cuGraphNodeGetType.
func (c *call) GraphNodeGetType(handle abi.CUgraphNode, kind *abi.CUgraphNodeType) abi.CUresult {
	n := lookup[node](c.driver, handle)
	if n == nil {
		return invalidValue
	}
	return answer(kind, n.kind)
}

// GraphDebugDotPrint is cuGraphDebugDotPrint. CUDA does not define the file's labels, and ours are the same with any flags.
func (c *call) GraphDebugDotPrint(handle abi.CUgraph, path *byte, _ uint32) abi.CUresult {
	g := lookup[graph](c.driver, handle)
	if g == nil || path == nil {
		return invalidValue
	}
	var text strings.Builder
	g.printDot(&text)
	if os.WriteFile(unix.BytePtrToString(path), []byte("digraph dot {\n"+text.String()+"}\n"), 0o666) != nil {
		return abi.CUDA_ERROR_OPERATING_SYSTEM
	}
	return success
}

var nodeLabels = [...]string{
	"KERNEL", "MEMCPY", "MEMSET", "HOST", "GRAPH", "EMPTY", "EVENT_WAIT", "EVENT_RECORD", abi.CU_GRAPH_NODE_TYPE_MEM_ALLOC: "MEM_ALLOC", "MEM_FREE",
}

func (g *graph) printDot(text *strings.Builder) {
	for _, n := range g.nodes {
		label := nodeLabels[n.kind]
		if n.launch != nil {
			label += " " + n.launch.kernel.Name
		}
		fmt.Fprintf(text, "node%d [label=%q];\n", n.number, label)
		for _, e := range n.after {
			fmt.Fprintf(text, "node%d -> node%d;\n", e.node.number, n.number)
		}
		if n.child != nil {
			fmt.Fprintf(text, "subgraph cluster_%d {\nlabel=\"node%[1]d\";\n", n.number)
			n.child.printDot(text)
			text.WriteString("}\n")
		}
	}
}
