package core

import (
	"slices"

	"durans/internal/api/cuda/abi"
)

// graphMemory is memory that a graph's node allocates. It is really allocated when the node is made, and stays so while any node has it.
// A launch only changes whether the program may free it, and whether it may be allocated again.
type graphMemory struct {
	region    *region
	nodes     int // in any graph, executable or not
	allocated bool
}

// memoryWork is an allocation or a free.
type memoryWork struct {
	*graphMemory
	params abi.CUDA_MEM_ALLOC_NODE_PARAMS
}

// hold counts a node that has been given the work, which may be nil.
func (w *memoryWork) hold() {
	if w != nil {
		w.nodes++
	}
}

// drop is the reverse of hold.
func (w *memoryWork) drop() {
	if w != nil {
		w.nodes--
		w.releaseIfUnused()
	}
}

func (m *graphMemory) exists() bool { return m.region.slab.regions.find(m.region.address) == m.region }

func (m *graphMemory) releaseIfUnused() {
	if m.nodes == 0 && !m.allocated && m.exists() {
		m.region.destroy()
	}
}

// freeOutsideGraph is cuMemFree or cuMemFreeAsync for such memory.
func (m *graphMemory) freeOutsideGraph() abi.CUresult {
	if !m.allocated {
		return invalidValue
	}
	m.allocated = false
	m.nodes++ // deferred work may still use the memory
	m.region.session.afterWork((&memoryWork{graphMemory: m}).drop)
	return success
}

// hasMemory reports whether the graph allocates or frees. CUDA then lets it neither be copied nor lose a node or an edge.
func (g *graph) hasMemory() bool {
	return slices.ContainsFunc(g.nodes, func(n *node) bool { return n.memory != nil })
}

// takeFreed returns memory of about a size that the graph allocates, and has freed in a node that some edges lead back to. It may return nil.
func (g *graph) takeFreed(s *session, size uint64, after []edge) *graphMemory {
	fits := func(n *node) bool {
		r := n.memory.region
		return r.session == s && r.size >= size && r.size/2 <= size
	}
	if !slices.ContainsFunc(g.freed, fits) {
		return nil
	}
	for n := range ancestors(after) {
		if n.kind != abi.CU_GRAPH_NODE_TYPE_MEM_FREE || !fits(n) {
			continue
		}
		if i := slices.Index(g.freed, n); i >= 0 {
			g.freed = slices.Delete(g.freed, i, i+1)
			return n.memory.graphMemory
		}
	}
	return nil
}

// allocationWork returns the work of a node that is about to be added, and gives the parameters their address.
func (c *call) allocationWork(g *graph, after []edge, p *abi.CUDA_MEM_ALLOC_NODE_PARAMS) (work, abi.CUresult) {
	if p == nil || p.Bytesize == 0 || p.PoolProps.AllocType != abi.CU_MEM_ALLOCATION_TYPE_PINNED {
		return work{}, invalidValue
	}
	place := p.PoolProps.Location
	d, result := c.device(abi.CUdevice(place.Id))
	switch {
	case result != success || place.Type != abi.CU_MEM_LOCATION_TYPE_DEVICE:
		return work{}, invalidValue
	case slices.ContainsFunc(listAt(p.AccessDescs, p.AccessDescCount), func(a abi.CUmemAccessDesc) bool { return a.Location != place }):
		return work{}, abi.CUDA_ERROR_INVALID_DEVICE
	case d.session == nil:
		return work{}, abi.CUDA_ERROR_INVALID_CONTEXT
	}
	m := g.takeFreed(d.session, p.Bytesize, after)
	if m == nil {
		r, result := c.allocate(d.session, p.Bytesize)
		if result != success {
			return work{}, result
		}
		m = &graphMemory{region: r}
		r.ofGraph = m
	}
	p.Dptr = abi.CUdeviceptr(m.region.address)
	kept := abi.CUDA_MEM_ALLOC_NODE_PARAMS{PoolProps: p.PoolProps, Bytesize: p.Bytesize, Dptr: p.Dptr}
	return work{kind: abi.CU_GRAPH_NODE_TYPE_MEM_ALLOC, memory: &memoryWork{m, kept}}, success
}

func (c *call) freeWork(address abi.CUdeviceptr) (work, abi.CUresult) {
	r := c.deviceRegion(uint64(address))
	if r == nil || r.ofGraph == nil || r.address != uint64(address) {
		return work{}, invalidValue
	}
	return work{kind: abi.CU_GRAPH_NODE_TYPE_MEM_FREE, memory: &memoryWork{r.ofGraph, abi.CUDA_MEM_ALLOC_NODE_PARAMS{Dptr: address}}}, success
}

// noteMemory follows the adding of a node that allocates or frees.
func (g *graph) noteMemory(n *node) {
	n.memory.hold()
	m := n.memory.graphMemory
	if g.allocations == nil {
		g.allocations = map[*graphMemory]bool{}
	}
	isAllocation := n.kind == abi.CU_GRAPH_NODE_TYPE_MEM_ALLOC
	if !isAllocation && g.allocations[m] {
		g.freed = append(g.freed, n)
	}
	g.allocations[m] = isAllocation
}

// captureAllocation is cuMemAllocFromPoolAsync on a stream that is capturing. Only the pool's device matters.
func (c *call) captureAllocation(st *stream, address *abi.CUdeviceptr, size uint64, d *device) abi.CUresult {
	p := abi.CUDA_MEM_ALLOC_NODE_PARAMS{Bytesize: size}
	p.PoolProps.AllocType = abi.CU_MEM_ALLOCATION_TYPE_PINNED
	p.PoolProps.Location = abi.CUmemLocation{Type: abi.CU_MEM_LOCATION_TYPE_DEVICE, Id: d.ordinal}
	w, result := c.allocationWork(st.capture.graph, st.after, &p)
	*address = p.Dptr
	return c.captureNode(st, w, result)
}

// addMemory checks an allocation or a free against the launch's earlier nodes, and the program's earlier calls.
func (p *launchPlan) addMemory(m *graphMemory, allocates bool) abi.CUresult {
	allocated, seen := p.allocated[m]
	if !seen {
		freedFirst := allocates && p.freesFirst
		allocated = m.allocated && !freedFirst
	}
	if allocated == allocates || !m.exists() {
		return invalidValue
	}
	if p.allocated == nil {
		p.allocated = map[*graphMemory]bool{}
	}
	p.allocated[m] = allocates
	return success
}

func (c *call) addAllocation(
	to *abi.CUgraphNode, owner abi.CUgraph, nodes *abi.CUgraphNode, data *abi.CUgraphEdgeData, count uint64, p *abi.CUDA_MEM_ALLOC_NODE_PARAMS,
) abi.CUresult {
	g := lookup[graph](c.driver, owner)
	after, ok := c.readEdges(g, nodes, data, count)
	if !ok || to == nil || g.owned {
		return invalidValue
	}
	return c.adder(to, owner, nodes, data, count)(c.allocationWork(g, after, p))
}

// GraphAddMemAllocNode is cuGraphAddMemAllocNode.
func (c *call) GraphAddMemAllocNode(to *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, count uint64, p *abi.CUDA_MEM_ALLOC_NODE_PARAMS) abi.CUresult {
	return c.addAllocation(to, g, after, nil, count, p)
}

// GraphMemAllocNodeGetParams is cuGraphMemAllocNodeGetParams.
func (c *call) GraphMemAllocNodeGetParams(handle abi.CUgraphNode, to *abi.CUDA_MEM_ALLOC_NODE_PARAMS) abi.CUresult {
	return readNode(c, handle, abi.CU_GRAPH_NODE_TYPE_MEM_ALLOC, to, func(n *node) abi.CUDA_MEM_ALLOC_NODE_PARAMS { return n.memory.params })
}

// GraphAddMemFreeNode is cuGraphAddMemFreeNode.
func (c *call) GraphAddMemFreeNode(to *abi.CUgraphNode, g abi.CUgraph, after *abi.CUgraphNode, count uint64, address abi.CUdeviceptr) abi.CUresult {
	return c.adder(to, g, after, nil, count)(c.freeWork(address))
}

// GraphMemFreeNodeGetParams is cuGraphMemFreeNodeGetParams.
func (c *call) GraphMemFreeNodeGetParams(handle abi.CUgraphNode, to *abi.CUdeviceptr) abi.CUresult {
	return readNode(c, handle, abi.CU_GRAPH_NODE_TYPE_MEM_FREE, to, func(n *node) abi.CUdeviceptr { return n.memory.params.Dptr })
}
