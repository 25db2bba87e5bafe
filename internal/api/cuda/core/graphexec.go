package core

import (
	"slices"

	"durans/internal/api/cuda/abi"
)

// executable is an instantiated graph. Updates change only this copy of the nodes, and the worker learns of them from the next launch.
type executable struct {
	handle uintptr
	flags  uint64
	graph  *graph
	order  []*node          // those of the graph and of its children, in the order in which they run
	copies map[uint64]*node // by the number of the program's node

	// context is that of the first launch, and nil before it. The runs end with it.
	context *context
	runs    []*run
	// lastStream is that of the newest launch, which the next launch must follow.
	lastStream *stream
}

// addNodes appends a graph's nodes to the order, and reports false if the graph has a cycle.
func (e *executable) addNodes(g *graph) bool {
	sorted, ok := g.sorted()
	for _, n := range sorted {
		e.order = append(e.order, n)
		e.copies[n.origin] = n
		if n.child != nil {
			ok = ok && e.addNodes(n.child)
		}
	}
	return ok
}

// destroy frees what the executable has in the worker.
func (e *executable) destroy() {
	x := e.context
	if x == nil {
		return
	}
	delete(x.owned, e)
	for _, r := range e.runs {
		if r.id != 0 {
			x.client.Destroy(r.id)
		}
	}
	e.context, e.runs, e.lastStream = nil, nil, nil
}

// afterLaunches calls f, which must not wait, once the launches so far have ended.
func (e *executable) afterLaunches(f func()) {
	if e.context == nil {
		f()
		return
	}
	e.context.afterWork(f)
}

// GraphInstantiateWithFlags is cuGraphInstantiateWithFlags. The priorities of nodes have no effect.
func (c *call) GraphInstantiateWithFlags(to *abi.CUgraphExec, handle abi.CUgraph, flags uint64) abi.CUresult {
	_, result := c.instantiate(to, handle, flags)
	return result
}

func (c *call) instantiate(to *abi.CUgraphExec, handle abi.CUgraph, flags uint64) (abi.CUgraphInstantiateResult, abi.CUresult) {
	const taken = uint64(abi.CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH | abi.CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY)
	g := lookup[graph](c.driver, handle)
	switch {
	case flags&uint64(abi.CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0:
		return abi.CUDA_GRAPH_INSTANTIATE_ERROR, c.refuse("cuGraphInstantiate", "graphs that kernels launch", "launch the graph from the host")
	case g == nil || to == nil || flags&^taken != 0:
		return abi.CUDA_GRAPH_INSTANTIATE_ERROR, invalidValue
	}
	e := &executable{flags: flags, graph: c.clone(g, false), copies: make(map[uint64]*node, len(g.nodes))}
	if !e.addNodes(e.graph) {
		c.destroyGraph(e.graph)
		return abi.CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE, invalidValue
	}
	e.handle = c.handles.add(e)
	return abi.CUDA_GRAPH_INSTANTIATE_SUCCESS, answerHandle(to, e.handle)
}

// GraphInstantiateWithParams is cuGraphInstantiateWithParams.
func (c *call) GraphInstantiateWithParams(to *abi.CUgraphExec, handle abi.CUgraph, p *abi.CUDA_GRAPH_INSTANTIATE_PARAMS) (result abi.CUresult) {
	if p == nil {
		return invalidValue
	}
	p.HErrNode_out = 0
	p.Result_out, result = c.instantiate(to, handle, uint64(p.Flags)&^uint64(abi.CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD))
	return result
}

// GraphInstantiateV2 is cuGraphInstantiate before CUDA 12.
func (c *call) GraphInstantiateV2(to *abi.CUgraphExec, handle abi.CUgraph, errorNode *abi.CUgraphNode, log *byte, room uint64) abi.CUresult {
	answerIfAsked(errorNode, 0)
	clear(listAt(log, min(room, 1)))
	return c.GraphInstantiateWithFlags(to, handle, 0)
}

// GraphInstantiate is the same call before CUDA 11.
func (c *call) GraphInstantiate(to *abi.CUgraphExec, handle abi.CUgraph, errorNode *abi.CUgraphNode, log *byte, room uint64) abi.CUresult {
	return c.GraphInstantiateV2(to, handle, errorNode, log, room)
}

// GraphExecDestroy is cuGraphExecDestroy. The graph's launches go on.
func (c *call) GraphExecDestroy(handle abi.CUgraphExec) abi.CUresult {
	e, d := lookup[executable](c.driver, handle), c.driver
	if e == nil {
		return invalidValue
	}
	c.handles.remove(e.handle)
	e.afterLaunches(func() {
		e.destroy()
		d.destroyGraph(e.graph)
	})
	return success
}

// GraphExecGetFlags is cuGraphExecGetFlags.
func (c *call) GraphExecGetFlags(handle abi.CUgraphExec, flags *abi.Cuuint64_t) abi.CUresult {
	e := lookup[executable](c.driver, handle)
	if e == nil {
		return invalidValue
	}
	return answer(flags, abi.Cuuint64_t(e.flags))
}

// execNode returns an executable graph's copy of one of the program's nodes, or nil.
func (c *call) execNode(exec abi.CUgraphExec, handle abi.CUgraphNode) *node {
	e, n := lookup[executable](c.driver, exec), lookup[node](c.driver, handle)
	if e == nil || n == nil {
		return nil
	}
	return e.copies[n.number]
}

func (c *call) execSetter(exec abi.CUgraphExec, handle abi.CUgraphNode) workTaker {
	return func(w work, result abi.CUresult) abi.CUresult {
		if result != success {
			return result
		}
		n := c.execNode(exec, handle)
		if n == nil || n.kind != w.kind || w.memory != nil {
			return invalidValue
		}
		u := update{pairs: map[*node]*node{}, taken: map[*node]bool{}}
		if !u.pairWork(n, &node{work: w.withAttributesOf(n)}) {
			return invalidValue
		}
		c.apply(lookup[executable](c.driver, exec), &u)
		return success
	}
}

// switchable returns nil unless a node is of a kind that can be disabled.
func (c *call) switchable(exec abi.CUgraphExec, handle abi.CUgraphNode) *node {
	if n := c.execNode(exec, handle); n != nil && (n.launch != nil || n.copy != nil || n.fill != nil) {
		return n
	}
	return nil
}

// GraphNodeSetEnabled is cuGraphNodeSetEnabled.
func (c *call) GraphNodeSetEnabled(exec abi.CUgraphExec, handle abi.CUgraphNode, enabled uint32) abi.CUresult {
	n := c.switchable(exec, handle)
	if n == nil {
		return invalidValue
	}
	n.disabled = enabled == 0
	return success
}

// GraphNodeGetEnabled is cuGraphNodeGetEnabled.
func (c *call) GraphNodeGetEnabled(exec abi.CUgraphExec, handle abi.CUgraphNode, enabled *uint32) abi.CUresult {
	switch n := c.switchable(exec, handle); {
	case n == nil:
		return invalidValue
	case n.disabled:
		return answer(enabled, 0)
	}
	return answer(enabled, 1)
}

// update pairs the nodes of an executable graph with those of one of the program's graphs. Nothing changes until it is applied.
type update struct {
	pairs   map[*node]*node // from the executable's node
	taken   map[*node]bool  // the program's nodes that have a pair
	graphs  [][2]*graph
	outcome abi.CUgraphExecUpdateResultInfo
}

// fail notes why the update cannot be made, and returns false. Either node may be nil.
func (u *update) fail(result abi.CUgraphExecUpdateResult, at, from *node) bool {
	u.outcome.Result = result
	if at != nil {
		u.outcome.ErrorNode = abi.CUgraphNode(at.handle)
	}
	if from != nil {
		u.outcome.ErrorFromNode = abi.CUgraphNode(from.handle)
	}
	return false
}

// sinks returns the nodes on which no other depends.
func (g *graph) sinks() []*node {
	needed := make(map[*node]bool, len(g.nodes))
	for _, n := range g.nodes {
		for _, e := range n.after {
			needed[e.node] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(g.nodes), func(n *node) bool { return needed[n] })
}

// pairGraphs pairs the sinks in their order, and from them the dependencies of each node in theirs, as CUDA documents.
func (u *update) pairGraphs(old, given *graph) bool {
	oldSinks, givenSinks := old.sinks(), given.sinks()
	if len(old.nodes) != len(given.nodes) || len(oldSinks) != len(givenSinks) {
		return u.fail(abi.CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, nil, nil)
	}
	u.graphs = append(u.graphs, [2]*graph{old, given})
	for i, n := range oldSinks {
		if !u.pairNodes(n, givenSinks[i]) {
			return false
		}
	}
	return true
}

func (u *update) pairNodes(old, given *node) bool {
	if len(old.after) != len(given.after) {
		return u.fail(abi.CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, given, nil)
	}
	if !u.pairWork(old, given) {
		return false
	}
	for i, e := range old.after {
		from := given.after[i].node
		switch paired := u.pairs[e.node]; {
		case e.data != given.after[i].data, paired != from && (paired != nil || u.taken[from]):
			return u.fail(abi.CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, given, from)
		case paired == nil && !u.pairNodes(e.node, from):
			return false
		}
	}
	return true
}

func (u *update) pairWork(old, given *node) bool {
	u.pairs[old], u.taken[given] = given, true
	switch {
	case old.kind != given.kind:
		return u.fail(abi.CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, given, nil)
	case old.launch != nil && old.launch.context != given.launch.context:
		return u.fail(abi.CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE, given, nil)
	case old.launch != nil && old.launch.isCooperative() != given.launch.isCooperative():
		return u.fail(abi.CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED, given, nil)
	case old.copy != nil && old.copy.places != given.copy.places, old.fill != nil && !canReplaceFill(*old.fill, *given.fill):
		return u.fail(abi.CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED, given, nil)
	case old.child != nil:
		return u.pairGraphs(old.child, given.child)
	}
	return true
}

// canReplaceFill allows any change to a fill of one row. A fill of several rows may get only another address and value.
func canReplaceFill(old, given abi.CUDA_MEMSET_NODE_PARAMS) bool {
	old.Dst, old.Value = given.Dst, given.Value
	return old.Height == 1 && given.Height == 1 || old == given
}

func (c *call) apply(e *executable, u *update) {
	d := c.driver
	replaced := &graph{objects: map[*userObject]uint64{}} // what earlier launches may still need
	for old, given := range u.pairs {
		if old.memory != nil {
			replaced.nodes = append(replaced.nodes, &node{work: old.work})
			given.memory.hold()
		}
		if old.child == nil {
			old.work = given.work
		}
	}
	for _, pair := range u.graphs {
		for object, count := range pair[0].objects {
			replaced.objects[object] += count
		}
		pair[0].objects = pair[1].retainObjects()
	}
	if len(replaced.nodes)+len(replaced.objects) > 0 {
		e.afterLaunches(func() { d.destroyGraph(replaced) })
	}
}

// GraphExecUpdateV2 is cuGraphExecUpdate.
func (c *call) GraphExecUpdateV2(exec abi.CUgraphExec, handle abi.CUgraph, outcome *abi.CUgraphExecUpdateResultInfo) abi.CUresult {
	e, g := lookup[executable](c.driver, exec), lookup[graph](c.driver, handle)
	if e == nil || g == nil || outcome == nil {
		return invalidValue
	}
	u := update{pairs: make(map[*node]*node, len(e.order)), taken: make(map[*node]bool, len(e.order))}
	ok := u.pairGraphs(e.graph, g)
	*outcome = u.outcome
	if !ok {
		return abi.CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE
	}
	c.apply(e, &u)
	return success
}

// GraphExecUpdate is the same call before CUDA 12.
func (c *call) GraphExecUpdate(exec abi.CUgraphExec, handle abi.CUgraph, errorNode *abi.CUgraphNode, to *abi.CUgraphExecUpdateResult) abi.CUresult {
	outcome := abi.CUgraphExecUpdateResultInfo{Result: abi.CU_GRAPH_EXEC_UPDATE_ERROR}
	result := c.GraphExecUpdateV2(exec, handle, &outcome)
	answerIfAsked(errorNode, outcome.ErrorNode)
	answerIfAsked(to, outcome.Result)
	return result
}
