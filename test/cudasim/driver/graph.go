package driver

import (
	"fmt"
	"os"
	"slices"

	"durans/internal/api/cuda/abi"
)

type graph struct {
	handle  abi.CUgraph
	nodes   []*graphNode
	isChild bool
	objects []*userObject // once for each reference
}

type graphNode struct {
	task
	handle   abi.CUgraphNode
	graph    *graph
	edges    []graphEdge
	original *graphNode // of a node in a clone or in an executable graph
	disabled bool
}

type graphEdge struct {
	from *graphNode
	data abi.CUgraphEdgeData
}

// known is lookup for the handles of graphs, for which the driver's error is another.
func known[T any, H ~uintptr](c *call, handle H) *T {
	object, _ := c.objects[uint64(handle)].(*T)
	return present(object)
}

func hasEdge(edges []graphEdge, from *graphNode) bool {
	return slices.ContainsFunc(edges, func(e graphEdge) bool { return e.from == from })
}

// ancestors returns the nodes that some edges lead back to, at any distance.
func ancestors(edges []graphEdge) map[*graphNode]bool {
	found := map[*graphNode]bool{}
	var visit func([]graphEdge)
	visit = func(edges []graphEdge) {
		for _, e := range edges {
			if !found[e.from] {
				found[e.from] = true
				visit(e.from.edges)
			}
		}
	}
	visit(edges)
	return found
}

func (d *driver) newGraph() *graph {
	g := &graph{}
	g.handle = abi.CUgraph(d.register(g, nil))
	return g
}

func (d *driver) addNode(g *graph, t task, edges []graphEdge) *graphNode {
	n := &graphNode{graph: g, edges: slices.Clone(edges)}
	n.handle = abi.CUgraphNode(d.register(n, nil))
	d.assign(n, t)
	g.nodes = append(g.nodes, n)
	return n
}

// assign gives a node a task, with a copy of its own of any child graph.
func (d *driver) assign(n *graphNode, t task) {
	if t.child != nil {
		t.child = d.copyGraph(t.child)
		t.child.isChild = true
	}
	d.dropGraph(n.child)
	n.task = t
}

func (d *driver) copyGraph(g *graph) *graph {
	copied, copies := d.newGraph(), map[*graphNode]*graphNode{}
	for _, n := range g.nodes {
		copies[n] = d.addNode(copied, n.task, n.edges)
		copies[n].original = n
	}
	for _, n := range copied.nodes {
		for i, e := range n.edges {
			n.edges[i].from = copies[e.from]
		}
	}
	copied.retain(g.objects)
	return copied
}

func (d *driver) dropGraph(g *graph) {
	if g == nil {
		return
	}
	for _, n := range g.nodes {
		d.dropNode(n)
	}
	for _, o := range g.objects {
		d.release(o)
	}
	d.unregister(uint64(g.handle), nil)
}

func (d *driver) dropNode(n *graphNode) {
	d.dropGraph(n.child)
	d.unregister(uint64(n.handle), nil)
}

// withoutMemory fails the call if the graph allocates or frees, since such a graph cannot be copied or lose a node or an edge.
func (g *graph) withoutMemory() *graph {
	require(!slices.ContainsFunc(g.nodes, func(n *graphNode) bool { return n.memory != nil }), notSupported)
	return g
}

func (c *call) edgesFrom(g *graph, nodes *abi.CUgraphNode, data *abi.CUgraphEdgeData, count uint64) (edges []graphEdge) {
	for i, handle := range elements(nodes, count) {
		e := graphEdge{from: known[graphNode](c, handle)}
		require(e.from.graph == g && !hasEdge(edges, e.from), invalidValue)
		if data != nil {
			e.data = element(data, i)
		}
		edges = append(edges, e)
	}
	return edges
}

func (c *call) GraphCreate(out *abi.CUgraph, flags uint32) abi.CUresult {
	require(out != nil && flags == 0, invalidValue)
	return put(out, c.newGraph().handle)
}

func (c *call) GraphDestroy(handle abi.CUgraph) abi.CUresult {
	g := known[graph](c, handle)
	require(!g.isChild, invalidValue)
	require(!c.isCapturing(g), abi.CUDA_ERROR_ILLEGAL_STATE)
	c.dropGraph(g)
	return success
}

func (c *call) GraphClone(out *abi.CUgraph, handle abi.CUgraph) abi.CUresult {
	return put(present(out), c.copyGraph(known[graph](c, handle).withoutMemory()).handle)
}

func (c *call) GraphNodeFindInClone(out *abi.CUgraphNode, handle abi.CUgraphNode, clone abi.CUgraph) abi.CUresult {
	original := known[graphNode](c, handle)
	for _, n := range known[graph](c, clone).nodes {
		if n.original == original {
			return put(out, n.handle)
		}
	}
	return invalidValue
}

func (c *call) GraphDestroyNode(handle abi.CUgraphNode) abi.CUresult {
	gone := known[graphNode](c, handle)
	g := gone.graph.withoutMemory()
	require(!c.isCapturing(g), abi.CUDA_ERROR_ILLEGAL_STATE)
	g.nodes = slices.DeleteFunc(g.nodes, func(n *graphNode) bool { return n == gone })
	for _, n := range g.nodes {
		n.edges = slices.DeleteFunc(n.edges, func(e graphEdge) bool { return e.from == gone })
	}
	c.dropNode(gone)
	return success
}

func (c *call) GraphNodeGetType(handle abi.CUgraphNode, out *abi.CUgraphNodeType) abi.CUresult {
	return put(out, known[graphNode](c, handle).kind)
}

// A graphLink is an edge with both of its ends. A list of nodes is a list of links with only their from.
type graphLink struct {
	graphEdge
	to *graphNode
}

func (g *graph) links() (links []graphLink) {
	for _, n := range g.nodes {
		for _, e := range n.edges {
			links = append(links, graphLink{e, n})
		}
	}
	return links
}

func (c *call) linksFrom(g *graph, from, to *abi.CUgraphNode, data *abi.CUgraphEdgeData, count uint64) (links []graphLink) {
	for i, handle := range elements(to, count) {
		l := graphLink{graphEdge{from: known[graphNode](c, elements(from, count)[i])}, known[graphNode](c, handle)}
		require(l.from.graph == g && l.to.graph == g && l.from != l.to, invalidValue)
		require(!slices.ContainsFunc(links, func(other graphLink) bool { return other.from == l.from && other.to == l.to }), invalidValue)
		if data != nil {
			l.data = element(data, i)
		}
		links = append(links, l)
	}
	return links
}

func (c *call) GraphAddDependencies(handle abi.CUgraph, from, to *abi.CUgraphNode, count uint64) abi.CUresult {
	return c.GraphAddDependenciesV2(handle, from, to, nil, count)
}

func (c *call) GraphAddDependenciesV2(handle abi.CUgraph, from, to *abi.CUgraphNode, data *abi.CUgraphEdgeData, count uint64) abi.CUresult {
	links := c.linksFrom(known[graph](c, handle), from, to, data, count)
	require(!slices.ContainsFunc(links, func(l graphLink) bool { return hasEdge(l.to.edges, l.from) }), invalidValue)
	for _, l := range links {
		l.to.edges = append(l.to.edges, l.graphEdge)
	}
	return success
}

func (c *call) GraphRemoveDependencies(handle abi.CUgraph, from, to *abi.CUgraphNode, count uint64) abi.CUresult {
	return c.GraphRemoveDependenciesV2(handle, from, to, nil, count)
}

func (c *call) GraphRemoveDependenciesV2(handle abi.CUgraph, from, to *abi.CUgraphNode, data *abi.CUgraphEdgeData, count uint64) abi.CUresult {
	links := c.linksFrom(known[graph](c, handle).withoutMemory(), from, to, data, count)
	require(!slices.ContainsFunc(links, func(l graphLink) bool { return !slices.Contains(l.to.edges, l.graphEdge) }), invalidValue)
	for _, l := range links {
		l.to.edges = slices.DeleteFunc(l.to.edges, func(e graphEdge) bool { return e == l.graphEdge })
	}
	return success
}

// putLinks answers a query for a list. Without a place for the list it gives the length, and otherwise it clears what it does not fill.
func putLinks(from, to *abi.CUgraphNode, data *abi.CUgraphEdgeData, count *uint64, links []graphLink) abi.CUresult {
	room := *present(count)
	if from == nil {
		require(data == nil, invalidValue)
		return put(count, uint64(len(links)))
	}
	require(data != nil || !slices.ContainsFunc(links, func(l graphLink) bool { return l.data != abi.CUgraphEdgeData{} }), abi.CUDA_ERROR_LOSSY_QUERY)
	for i := range room {
		l := graphLink{graphEdge{from: &graphNode{}}, &graphNode{}}
		if i < uint64(len(links)) {
			l = links[i]
		}
		elements(from, room)[i] = l.from.handle
		if to != nil {
			elements(to, room)[i] = l.to.handle
		}
		if data != nil {
			elements(data, room)[i] = l.data
		}
	}
	return put(count, min(room, uint64(len(links))))
}

func putNodes(out *abi.CUgraphNode, count *uint64, nodes []*graphNode) abi.CUresult {
	var links []graphLink
	for _, n := range nodes {
		links = append(links, graphLink{graphEdge: graphEdge{from: n}})
	}
	return putLinks(out, nil, nil, count, links)
}

func (c *call) GraphGetNodes(handle abi.CUgraph, out *abi.CUgraphNode, count *uint64) abi.CUresult {
	return putNodes(out, count, known[graph](c, handle).nodes)
}

func (c *call) GraphGetRootNodes(handle abi.CUgraph, out *abi.CUgraphNode, count *uint64) abi.CUresult {
	return putNodes(out, count, slices.DeleteFunc(slices.Clone(known[graph](c, handle).nodes), func(n *graphNode) bool { return len(n.edges) > 0 }))
}

func (c *call) GraphGetEdges(handle abi.CUgraph, from, to *abi.CUgraphNode, count *uint64) abi.CUresult {
	return c.GraphGetEdgesV2(handle, from, to, nil, count)
}

func (c *call) GraphGetEdgesV2(handle abi.CUgraph, from, to *abi.CUgraphNode, data *abi.CUgraphEdgeData, count *uint64) abi.CUresult {
	require((from == nil) == (to == nil), invalidValue)
	return putLinks(from, to, data, count, known[graph](c, handle).links())
}

func (c *call) GraphNodeGetDependencies(handle abi.CUgraphNode, out *abi.CUgraphNode, count *uint64) abi.CUresult {
	return c.GraphNodeGetDependenciesV2(handle, out, nil, count)
}

func (c *call) GraphNodeGetDependenciesV2(handle abi.CUgraphNode, out *abi.CUgraphNode, data *abi.CUgraphEdgeData, count *uint64) abi.CUresult {
	alone := graph{nodes: []*graphNode{known[graphNode](c, handle)}}
	return putLinks(out, nil, data, count, alone.links())
}

func (c *call) GraphNodeGetDependentNodes(handle abi.CUgraphNode, out *abi.CUgraphNode, count *uint64) abi.CUresult {
	return c.GraphNodeGetDependentNodesV2(handle, out, nil, count)
}

func (c *call) GraphNodeGetDependentNodesV2(handle abi.CUgraphNode, out *abi.CUgraphNode, data *abi.CUgraphEdgeData, count *uint64) abi.CUresult {
	n := known[graphNode](c, handle)
	var reversed []graphLink
	for _, l := range n.graph.links() {
		if l.from == n {
			reversed = append(reversed, graphLink{graphEdge: graphEdge{l.to, l.data}})
		}
	}
	return putLinks(out, nil, data, count, reversed)
}

func (c *call) GraphDebugDotPrint(handle abi.CUgraph, path *byte, _ uint32) abi.CUresult {
	g, text := known[graph](c, handle), []byte("digraph dot {\n")
	for _, n := range g.nodes {
		text = fmt.Appendf(text, "n%d [label=\"type %d\"];\n", n.handle, n.kind)
	}
	for _, l := range g.links() {
		text = fmt.Appendf(text, "n%d -> n%d;\n", l.from.handle, l.to.handle)
	}
	require(os.WriteFile(goString(path), append(text, "}\n"...), 0o666) == nil, abi.CUDA_ERROR_OPERATING_SYSTEM)
	return success
}
