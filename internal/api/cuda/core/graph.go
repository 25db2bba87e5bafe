package core

import (
	"iter"
	"slices"

	"durans/internal/api/cuda/abi"
)

// graph is a graph that the program builds or captures. It exists only in the client: see graphexec.go for what is launched.
type graph struct {
	handle  uintptr // zero in an executable graph
	nodes   []*node // in the order in which they were added
	owned   bool    // the graph is that of a child node
	capture *capture
	objects map[*userObject]uint64 // the references that the graph holds

	// allocations says of some memory whether the last node that was added for it allocates. freed has the frees whose memory can be used again.
	allocations map[*graphMemory]bool
	freed       []*node
}

type node struct {
	work
	graph  *graph
	handle uintptr
	// number is the node's own, and origin is the number of the node that it is a copy of.
	number, origin uint64
	after          []edge
	disabled       bool // only in an executable graph
}

// edge is a dependency on a node. Every edge is kept as a full one, which CUDA allows, so its data is only for the program to read back.
type edge struct {
	node *node
	data abi.CUgraphEdgeData
}

func indexOf(edges []edge, n *node) int {
	return slices.IndexFunc(edges, func(e edge) bool { return e.node == n })
}

func splitEdges(edges []edge) (nodes []abi.CUgraphNode, data []abi.CUgraphEdgeData) {
	for _, e := range edges {
		nodes = append(nodes, abi.CUgraphNode(e.node.handle))
		data = append(data, e.data)
	}
	return nodes, data
}

func (d *driver) newGraph() *graph {
	g := new(graph)
	g.handle = d.handles.add(g)
	return g
}

// newNode returns nil if there is no handle left.
func (d *driver) newNode(g *graph, w work, after []edge) *node {
	d.made++
	n := &node{work: w, graph: g, number: d.made, after: slices.Clone(after)}
	n.handle = d.handles.add(n)
	if n.handle == 0 {
		return nil
	}
	g.nodes = append(g.nodes, n)
	if n.memory != nil {
		g.noteMemory(n)
	}
	return n
}

// clone copies a graph and its children. The copies have handles only if they are for the program.
func (d *driver) clone(g *graph, forProgram bool) *graph {
	copied := &graph{objects: g.retainObjects(), nodes: make([]*node, len(g.nodes))}
	if forProgram {
		copied.handle = d.handles.add(copied)
	}
	copyOf := make(map[*node]*node, len(g.nodes))
	for i, original := range g.nodes {
		d.made++
		n := &node{work: original.work, graph: copied, number: d.made, origin: original.number, after: slices.Clone(original.after)}
		if forProgram {
			n.handle = d.handles.add(n)
		}
		if n.child != nil {
			n.child = d.clone(n.child, forProgram)
			n.child.owned = true
		}
		n.memory.hold()
		copied.nodes[i], copyOf[original] = n, n
	}
	for _, n := range copied.nodes {
		for i := range n.after {
			n.after[i].node = copyOf[n.after[i].node]
		}
	}
	return copied
}

// destroyGraph does nothing with nil.
func (d *driver) destroyGraph(g *graph) {
	if g == nil {
		return
	}
	for _, n := range g.nodes {
		d.handles.remove(n.handle)
		d.destroyGraph(n.child)
		n.memory.drop()
	}
	for object, count := range g.objects {
		d.releaseObject(object, count)
	}
	d.handles.remove(g.handle)
	g.nodes, g.objects = nil, nil
}

// sorted returns the nodes, each after its dependencies and otherwise in the order in which they were added. It reports false for a cycle.
func (g *graph) sorted() (order []*node, ok bool) {
	placed := make(map[*node]bool, len(g.nodes)) // false while the node's dependencies are being placed
	var place func(*node) bool
	place = func(n *node) bool {
		if done, seen := placed[n]; seen {
			return done
		}
		placed[n] = false
		if slices.ContainsFunc(n.after, func(e edge) bool { return !place(e.node) }) {
			return false
		}
		placed[n] = true
		order = append(order, n)
		return true
	}
	ok = !slices.ContainsFunc(g.nodes, func(n *node) bool { return !place(n) })
	return order, ok
}

// ancestors yields each node that some edges lead back to, at any distance. It goes no further back than its caller reads.
func ancestors(edges []edge) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		reached := map[*node]bool{}
		for next := slices.Clone(edges); len(next) > 0; next = next[1:] {
			n := next[0].node
			if reached[n] {
				continue
			}
			if !yield(n) {
				return
			}
			reached[n] = true
			next = append(next, n.after...)
		}
	}
}

// readEdges reads a list of dependencies, and reports whether they are different nodes of the graph, which may be nil.
func (c *call) readEdges(g *graph, nodes *abi.CUgraphNode, data *abi.CUgraphEdgeData, count uint64) (edges []edge, ok bool) {
	if g == nil || nodes == nil && count > 0 {
		return nil, false
	}
	for i, handle := range listAt(nodes, count) {
		e := edge{node: lookup[node](c.driver, handle)}
		if e.node == nil || e.node.graph != g || indexOf(edges, e.node) >= 0 {
			return nil, false
		}
		if data != nil {
			e.data = listAt(data, count)[i]
		}
		edges = append(edges, e)
	}
	return edges, true
}

// GraphCreate is cuGraphCreate.
func (c *call) GraphCreate(to *abi.CUgraph, flags uint32) abi.CUresult {
	if to == nil || flags != 0 {
		return invalidValue
	}
	return answerHandle(to, c.newGraph().handle)
}

// GraphDestroy is cuGraphDestroy.
func (c *call) GraphDestroy(handle abi.CUgraph) abi.CUresult {
	g := lookup[graph](c.driver, handle)
	switch {
	case g == nil || g.owned:
		return invalidValue
	case g.capture != nil:
		return abi.CUDA_ERROR_ILLEGAL_STATE
	}
	c.destroyGraph(g)
	return success
}

// GraphClone is cuGraphClone.
func (c *call) GraphClone(to *abi.CUgraph, handle abi.CUgraph) abi.CUresult {
	g := lookup[graph](c.driver, handle)
	if g == nil || to == nil {
		return invalidValue
	}
	if g.hasMemory() {
		return abi.CUDA_ERROR_NOT_SUPPORTED
	}
	return answerHandle(to, c.clone(g, true).handle)
}

// GraphNodeFindInClone is cuGraphNodeFindInClone.
func (c *call) GraphNodeFindInClone(to *abi.CUgraphNode, handle abi.CUgraphNode, clone abi.CUgraph) abi.CUresult {
	original, g := lookup[node](c.driver, handle), lookup[graph](c.driver, clone)
	if original == nil || g == nil {
		return invalidValue
	}
	i := slices.IndexFunc(g.nodes, func(n *node) bool { return n.origin == original.number })
	if i < 0 {
		return invalidValue
	}
	return answerHandle(to, g.nodes[i].handle)
}

// GraphDestroyNode is cuGraphDestroyNode.
func (c *call) GraphDestroyNode(handle abi.CUgraphNode) abi.CUresult {
	n := lookup[node](c.driver, handle)
	if n == nil {
		return invalidValue
	}
	g := n.graph
	if g.capture != nil {
		return abi.CUDA_ERROR_ILLEGAL_STATE
	}
	if g.hasMemory() {
		return abi.CUDA_ERROR_NOT_SUPPORTED
	}
	g.nodes = slices.DeleteFunc(g.nodes, func(other *node) bool { return other == n })
	for _, other := range g.nodes {
		other.after = slices.DeleteFunc(other.after, func(e edge) bool { return e.node == n })
	}
	c.handles.remove(n.handle)
	c.destroyGraph(n.child)
	return success
}

// changeEdges adds or removes edges. It changes nothing unless all of them are absent, or else present.
func (c *call) changeEdges(handle abi.CUgraph, from, to *abi.CUgraphNode, data *abi.CUgraphEdgeData, count uint64, add bool) abi.CUresult {
	g := lookup[graph](c.driver, handle)
	if g == nil || count > 0 && (from == nil || to == nil) {
		return invalidValue
	}
	if !add && g.hasMemory() {
		return abi.CUDA_ERROR_NOT_SUPPORTED
	}
	changed := map[*node][]edge{}
	for i := range count {
		e, n := edge{node: lookup[node](c.driver, listAt(from, count)[i])}, lookup[node](c.driver, listAt(to, count)[i])
		if e.node == nil || n == nil || e.node == n || e.node.graph != g || n.graph != g {
			return invalidValue
		}
		if data != nil {
			e.data = listAt(data, count)[i]
		}
		after, seen := changed[n]
		if !seen {
			after = slices.Clone(n.after)
		}
		switch at := indexOf(after, e.node); {
		case add && at < 0:
			changed[n] = append(after, e)
		case !add && at >= 0 && after[at] == e:
			changed[n] = slices.Delete(after, at, at+1)
		default:
			return invalidValue
		}
	}
	for n, after := range changed {
		n.after = after
	}
	return success
}

// GraphAddDependencies is the next call before CUDA 12.3.
func (c *call) GraphAddDependencies(handle abi.CUgraph, from, to *abi.CUgraphNode, count uint64) abi.CUresult {
	return c.changeEdges(handle, from, to, nil, count, true)
}

// GraphAddDependenciesV2 is cuGraphAddDependencies.
func (c *call) GraphAddDependenciesV2(handle abi.CUgraph, from, to *abi.CUgraphNode, data *abi.CUgraphEdgeData, count uint64) abi.CUresult {
	return c.changeEdges(handle, from, to, data, count, true)
}

// GraphRemoveDependencies is the next call before CUDA 12.3.
func (c *call) GraphRemoveDependencies(handle abi.CUgraph, from, to *abi.CUgraphNode, count uint64) abi.CUresult {
	return c.changeEdges(handle, from, to, nil, count, false)
}

// GraphRemoveDependenciesV2 is cuGraphRemoveDependencies.
func (c *call) GraphRemoveDependenciesV2(handle abi.CUgraph, from, to *abi.CUgraphNode, data *abi.CUgraphEdgeData, count uint64) abi.CUresult {
	return c.changeEdges(handle, from, to, data, count, false)
}
