package driver

import (
	"fmt"
	"os"
	"slices"

	"durans/internal/api/cuda/abi"
)

// graphExec is an executable graph. A launch queues its nodes in a random order among those that its edges allow.
type graphExec struct {
	graph *graph
	flags uint64
	last  mark // the end of the newest launch
}

// schedule returns the nodes of a graph and of its children in an order in which they may run. It reports false for a cycle.
func (d *driver) schedule(g *graph) (order []*graphNode, ok bool) {
	waiting, dependents := map[*graphNode]int{}, map[*graphNode][]*graphNode{}
	for _, l := range g.links() {
		waiting[l.to]++
		dependents[l.from] = append(dependents[l.from], l.to)
	}
	ready := slices.DeleteFunc(slices.Clone(g.nodes), func(n *graphNode) bool { return waiting[n] > 0 })
	for range g.nodes {
		if len(ready) == 0 {
			return nil, false
		}
		next := d.random.IntN(len(ready))
		if d.settings.inOrder || d.settings.opaque { // opaque mode writes even to inputs, so the order of independent nodes would show
			next = slices.Index(ready, slices.MinFunc(ready, func(a, b *graphNode) int { return int(a.handle) - int(b.handle) }))
		}
		n := ready[next]
		ready = slices.Delete(ready, next, next+1)
		order = append(order, n)
		if n.child != nil {
			inner, ok := d.schedule(n.child)
			if !ok {
				return nil, false
			}
			order = append(order, inner...)
		}
		for _, dependent := range dependents[n] {
			waiting[dependent]--
			if waiting[dependent] == 0 {
				ready = append(ready, dependent)
			}
		}
	}
	return order, true
}

func (c *call) GraphInstantiateWithFlags(out *abi.CUgraphExec, handle abi.CUgraph, flags uint64) abi.CUresult {
	require(flags&uint64(abi.CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD) == 0, invalidValue) // it needs a stream
	return c.GraphInstantiateWithParams(out, handle, &abi.CUDA_GRAPH_INSTANTIATE_PARAMS{Flags: abi.Cuuint64_t(flags)})
}

func (c *call) GraphInstantiateWithParams(out *abi.CUgraphExec, handle abi.CUgraph, p *abi.CUDA_GRAPH_INSTANTIATE_PARAMS) abi.CUresult {
	flags := abi.CUgraphInstantiate_flags(present(p).Flags)
	p.Result_out, p.HErrNode_out = abi.CUDA_GRAPH_INSTANTIATE_ERROR, 0
	require(flags&abi.CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH == 0, notSupported)
	require(out != nil && uint64(p.Flags) < 2*uint64(abi.CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY), invalidValue)
	g := known[graph](c, handle)
	if _, ok := c.schedule(g); !ok {
		p.Result_out = abi.CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE
		return invalidValue
	}
	p.Result_out = abi.CUDA_GRAPH_INSTANTIATE_SUCCESS
	e := &graphExec{graph: c.copyGraph(g), flags: uint64(flags &^ abi.CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD)}
	return put(out, abi.CUgraphExec(c.register(e, nil)))
}

func (c *call) GraphInstantiateV2(out *abi.CUgraphExec, handle abi.CUgraph, errorNode *abi.CUgraphNode, log *byte, room uint64) abi.CUresult {
	putOptional(errorNode, 0)
	if room > 0 {
		putOptional(log, 0)
	}
	return c.GraphInstantiateWithFlags(out, handle, 0)
}

func (c *call) GraphInstantiate(out *abi.CUgraphExec, handle abi.CUgraph, errorNode *abi.CUgraphNode, log *byte, room uint64) abi.CUresult {
	return c.GraphInstantiateV2(out, handle, errorNode, log, room)
}

// dropAfterLaunches drops a graph, and so its user objects, once the executable graph's launches have ended.
func (c *call) dropAfterLaunches(e *graphExec, g *graph) {
	if d := c.driver; e.last.reached() {
		d.dropGraph(g)
	} else {
		e.last.stream.enqueueChange(func() { d.dropGraph(g) })
	}
}

func (c *call) GraphExecDestroy(handle abi.CUgraphExec) abi.CUresult {
	e := known[graphExec](c, handle)
	c.unregister(uint64(handle), nil)
	c.dropAfterLaunches(e, e.graph)
	return success
}

func (c *call) GraphExecGetFlags(handle abi.CUgraphExec, out *abi.Cuuint64_t) abi.CUresult {
	return put(out, abi.Cuuint64_t(known[graphExec](c, handle).flags))
}

func (c *call) GraphUpload(handle abi.CUgraphExec, stream abi.CUstream) abi.CUresult {
	known[graphExec](c, handle)
	c.stream(stream)
	return success
}

func (c *call) GraphLaunch(handle abi.CUgraphExec, stream abi.CUstream) abi.CUresult {
	e, s := known[graphExec](c, handle), c.stream(stream)
	order, _ := c.schedule(e.graph)
	var steps []func()
	allocatesItself := map[*graphMemory]bool{}
	for _, n := range order {
		switch n.kind {
		case abi.CU_GRAPH_NODE_TYPE_MEM_ALLOC:
			require(!n.memory.allocated || e.flags&uint64(abi.CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) != 0, invalidValue)
			allocatesItself[n.memory] = true
		case abi.CU_GRAPH_NODE_TYPE_MEM_FREE:
			require(n.memory.allocated || allocatesItself[n.memory], invalidValue)
		}
		if !n.disabled {
			steps = append(steps, c.prepare(n.task, s))
		}
	}
	c.logGraphLaunch(len(steps))
	s.enqueue(work{after: []mark{e.last}})
	for _, step := range steps {
		step()
	}
	e.last = s.end()
	return success
}

func (d *driver) logGraphLaunch(nodes int) {
	if d.settings.graphLog == "" {
		return
	}
	file, err := os.OpenFile(d.settings.graphLog, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o666)
	if err != nil {
		complain("CUDA_SIM_GRAPH_LOG: %v", err)
		return
	}
	defer file.Close()
	fmt.Fprintln(file, nodes)
}

// copyOf returns the graph's copy of one of the program's nodes, or nil.
func (g *graph) copyOf(original *graphNode) *graphNode {
	for _, n := range g.nodes {
		if n.original == original {
			return n
		}
		if n.child != nil && n.child.copyOf(original) != nil {
			return n.child.copyOf(original)
		}
	}
	return nil
}

func (c *call) nodeIn(exec abi.CUgraphExec, handle abi.CUgraphNode) *graphNode {
	return present(known[graphExec](c, exec).graph.copyOf(known[graphNode](c, handle)))
}

func (c *call) GraphNodeSetEnabled(exec abi.CUgraphExec, handle abi.CUgraphNode, enabled uint32) abi.CUresult {
	n := c.nodeIn(exec, handle)
	require(n.kind <= abi.CU_GRAPH_NODE_TYPE_MEMSET, invalidValue)
	n.disabled = enabled == 0
	return success
}

func (c *call) GraphNodeGetEnabled(exec abi.CUgraphExec, handle abi.CUgraphNode, out *uint32) abi.CUresult {
	n := c.nodeIn(exec, handle)
	require(n.kind <= abi.CU_GRAPH_NODE_TYPE_MEMSET, invalidValue)
	return put(out, uint32(boolToInt(!n.disabled)))
}

// canonical lists the nodes in the order in which an update pairs them: back from each node that has no dependents, through the edges.
func (g *graph) canonical() (order []*graphNode, position map[*graphNode]int) {
	position = map[*graphNode]int{}
	var visit func(*graphNode)
	visit = func(n *graphNode) {
		if _, seen := position[n]; seen {
			return
		}
		position[n] = len(order)
		order = append(order, n)
		for _, e := range n.edges {
			visit(e.from)
		}
	}
	hasDependents := map[*graphNode]bool{}
	for _, l := range g.links() {
		hasDependents[l.from] = true
	}
	for _, n := range g.nodes {
		if !hasDependents[n] {
			visit(n)
		}
	}
	return order, position
}

// difference returns why a graph cannot take the tasks of another. If it can, the result is zero.
func (g *graph) difference(other *graph) abi.CUgraphExecUpdateResultInfo {
	ours, ourPosition := g.canonical()
	theirs, theirPosition := other.canonical()
	found := abi.CUgraphExecUpdateResultInfo{Result: abi.CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED}
	if len(ours) != len(theirs) {
		return found
	}
	for i, n := range theirs {
		found.ErrorNode = n.handle
		if len(n.edges) != len(ours[i].edges) {
			return found
		}
		if result := ours[i].difference(n.task); result != abi.CU_GRAPH_EXEC_UPDATE_SUCCESS {
			return abi.CUgraphExecUpdateResultInfo{Result: result, ErrorNode: n.handle}
		}
		for j, e := range n.edges {
			if our := ours[i].edges[j]; our.data != e.data || ourPosition[our.from] != theirPosition[e.from] {
				found.ErrorFromNode = e.from.handle
				return found
			}
		}
	}
	return abi.CUgraphExecUpdateResultInfo{}
}

func (t *task) difference(other task) abi.CUgraphExecUpdateResult {
	a, b := t.fill, other.fill
	sameRows := a.Pitch == b.Pitch && a.Width == b.Width && a.ElementSize == b.ElementSize
	switch {
	case t.kind != other.kind:
		return abi.CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED
	case t.context != other.context:
		return abi.CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE
	case t.launch.Cooperative != other.launch.Cooperative:
		return abi.CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED
	case t.onDevice != other.onDevice, a.Height != b.Height, a.Height > 1 && !sameRows:
		return abi.CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED
	case t.child != nil:
		return t.child.difference(other.child).Result
	}
	return abi.CU_GRAPH_EXEC_UPDATE_SUCCESS
}

func (c *call) takeTasks(e *graphExec, g, from *graph) {
	ours, _ := g.canonical()
	theirs, _ := from.canonical()
	for i, n := range ours {
		c.takeTask(e, n, theirs[i].task)
	}
	replaced := &graph{objects: g.objects}
	g.objects = nil
	g.retain(from.objects)
	if len(replaced.objects) > 0 {
		c.dropAfterLaunches(e, replaced)
	}
}

func (c *call) takeTask(e *graphExec, n *graphNode, t task) {
	if n.child != nil {
		c.takeTasks(e, n.child, t.child)
	} else {
		n.task = t
	}
}

func (c *call) setInExec(exec abi.CUgraphExec, handle abi.CUgraphNode, t task) abi.CUresult {
	n := c.nodeIn(exec, handle)
	t = t.inheriting(n.task)
	require(t.memory == nil && n.difference(t) == abi.CU_GRAPH_EXEC_UPDATE_SUCCESS, invalidValue)
	c.takeTask(known[graphExec](c, exec), n, t)
	return success
}

func (c *call) GraphExecUpdateV2(exec abi.CUgraphExec, handle abi.CUgraph, out *abi.CUgraphExecUpdateResultInfo) abi.CUresult {
	e, g := known[graphExec](c, exec), known[graph](c, handle)
	*present(out) = e.graph.difference(g)
	require(out.Result == abi.CU_GRAPH_EXEC_UPDATE_SUCCESS, abi.CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE)
	c.takeTasks(e, e.graph, g)
	return success
}

func (c *call) GraphExecUpdate(exec abi.CUgraphExec, handle abi.CUgraph, errorNode *abi.CUgraphNode, out *abi.CUgraphExecUpdateResult) abi.CUresult {
	info := abi.CUgraphExecUpdateResultInfo{Result: abi.CU_GRAPH_EXEC_UPDATE_ERROR}
	defer func() {
		putOptional(errorNode, info.ErrorNode)
		putOptional(out, info.Result)
	}()
	return c.GraphExecUpdateV2(exec, handle, &info)
}
