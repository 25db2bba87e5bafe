package core

import (
	"maps"
	"slices"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
	"durans/internal/client/engine"
	"durans/internal/protocol/command"
)

// work is what a node does. It has the one field that its kind needs. Copies of a node share that, so it is replaced and never changed.
type work struct {
	kind   abi.CUgraphNodeType
	launch *launchWork
	copy   *copyWork
	fill   *abi.CUDA_MEMSET_NODE_PARAMS
	host   hostFunction
	event  *event
	memory *memoryWork
	child  *graph // each node has its own
}

// launchWork is a kernel's launch, or a library's compute call.
type launchWork struct {
	context *context
	payload []byte
	kernel  *engine.Kernel
	items   uint64

	// The fields below are zero for a library's call.
	function *function
	given    abi.CUfunction // the program's handle, which may be that of a library's kernel
	shape    op.Launch      // whose Params point into the payload
	// attributes has those that the program has set on the node. pointers is made when the program asks for the parameters.
	attributes map[abi.CUlaunchAttributeID]abi.CUlaunchAttributeValue
	pointers   []abi.Pointer
	// needsVerdict says that the attributes were added after the driver's verdict. The first launch asks again.
	needsVerdict bool
}

// copyWork is a copy. Its memory is found again at each launch, since the program may have freed or mapped memory meanwhile.
type copyWork struct {
	to, from side
	extent   command.Extent
	// places says where each side was when the node was made: nil for the host.
	places [2]*session
}

// kernelWork returns the work of a launch that checkLaunch has passed.
func (c *call) kernelWork(f *function, given abi.CUfunction, l op.Launch, args arguments) (work, abi.CUresult) {
	l.Function, l.Params = f.id, make([]byte, f.paramSize)
	if result := c.collectParams(f, args, l.Params); result != success {
		return work{}, result
	}
	w := launchWork{context: f.module.context, kernel: &f.kernel, items: itemsIn(&l), function: f, given: given, shape: l}
	return c.checkShape(w.encoded())
}

// checkShape returns a kernel's work with the driver's verdict, which it waits for only if the shape is new.
func (c *call) checkShape(w work) (work, abi.CUresult) {
	f := w.launch.function
	shape := f.shapeOf(&w.launch.shape)
	if shape == f.lastShape || f.accepted[shape] {
		return w, success
	}
	result := c.askVerdict(w.launch)
	if result == success {
		f.accept(shape)
	}
	return w, result
}

// askVerdict finds out whether the driver or a library would take some work, without running it.
func (c *call) askVerdict(w *launchWork) abi.CUresult {
	s := w.context.session
	return c.result(s, c.client.Query(s.request(op.Marshal(op.Question{Verdict: &op.VerdictQuestion{Device: s.queue.ID(), Work: w.payload}}))))
}

// encoded returns the work with a payload that is made from its shape.
func (w launchWork) encoded() work {
	w.payload = w.shape.Append(nil)
	w.shape.Params = w.payload[len(w.payload)-len(w.shape.Params):]
	w.pointers = nil
	return work{kind: abi.CU_GRAPH_NODE_TYPE_KERNEL, launch: &w}
}

// allAttributes returns a copy of the attributes, with those that a captured launch had.
func (w *launchWork) allAttributes() map[abi.CUlaunchAttributeID]abi.CUlaunchAttributeValue {
	all := map[abi.CUlaunchAttributeID]abi.CUlaunchAttributeValue{}
	for a := range op.LaunchAttributes(w.shape.Attributes) {
		all[a.Id] = a.Value
	}
	maps.Copy(all, w.attributes)
	return all
}

func (w *launchWork) isCooperative() bool {
	if len(w.shape.Attributes) == 0 {
		return false
	}
	value := w.allAttributes()[abi.CU_LAUNCH_ATTRIBUTE_COOPERATIVE]
	return *value.Cooperative() != 0
}

// withAttributes returns the work with other attributes. A value of zero is each attribute's default.
func (w launchWork) withAttributes(all map[abi.CUlaunchAttributeID]abi.CUlaunchAttributeValue) work {
	w.attributes, w.shape.Attributes, w.needsVerdict = all, nil, true
	for _, id := range slices.Sorted(maps.Keys(all)) {
		kept, given := abi.CUlaunchAttribute{Id: id}, all[id]
		copy(kept.Value.Raw[:attributeSizes[id]], given.Raw[:])
		if kept.Value != (abi.CUlaunchAttributeValue{}) {
			w.shape.Attributes = append(w.shape.Attributes, abi.BytesOf(&kept)...)
		}
	}
	return w.encoded()
}

func (c *call) kernelNodeWork(p *abi.CUDA_KERNEL_NODE_PARAMS) (work, abi.CUresult) {
	if p == nil || p.Func == 0 && p.Kern == 0 {
		return work{}, invalidValue
	}
	handle, in := p.Func, abi.CUcontext(c.current)
	if handle == 0 {
		handle = abi.CUfunction(p.Kern)
	}
	if f := lookup[function](c.driver, handle); f != nil {
		in = abi.CUcontext(f.module.context.handle)
	} else if p.Func == 0 && p.Ctx != 0 {
		in = p.Ctx
	}
	x, result := c.findContext(in)
	if result != success {
		return work{}, result
	}
	l := op.Launch{
		Grid: [3]uint32{p.GridDimX, p.GridDimY, p.GridDimZ}, Block: [3]uint32{p.BlockDimX, p.BlockDimY, p.BlockDimZ}, SharedMemory: p.SharedMemBytes,
	}
	f, result := c.checkLaunch(x, handle, &l)
	if result != success {
		return work{}, result
	}
	return c.kernelWork(f, handle, l, arguments{pointers: p.KernelParams, extra: p.Extra})
}

// params returns what the program may read of a kernel's node.
func (w *launchWork) params(d *driver) abi.CUDA_KERNEL_NODE_PARAMS {
	l := &w.shape
	p := abi.CUDA_KERNEL_NODE_PARAMS{
		Func: abi.CUfunction(w.function.handle), Ctx: abi.CUcontext(w.context.handle), SharedMemBytes: l.SharedMemory,
		GridDimX: l.Grid[0], GridDimY: l.Grid[1], GridDimZ: l.Grid[2], BlockDimX: l.Block[0], BlockDimY: l.Block[1], BlockDimZ: l.Block[2],
	}
	if lookup[kernel](d, w.given) != nil {
		p.Kern = abi.CUkernel(w.given)
	}
	if w.pointers == nil {
		l.Params = append(slices.Clone(l.Params), 0)[:len(l.Params)] // aligned, apart from the payload, and with room for an empty last parameter
		for _, param := range w.function.info.Params {
			w.pointers = append(w.pointers, abi.Pointer(addressOf(&l.Params[:1][0]))+abi.Pointer(param.Offset))
		}
	}
	if len(w.pointers) > 0 {
		p.KernelParams = &w.pointers[0]
	}
	return p
}

// findEnds is resolve for both sides of a graph's copy, which reads or writes any host memory when its turn comes.
func (c *call) findEnds(w *copyWork) (to, from end, result abi.CUresult) {
	if to, result = c.resolve(w.to, w.extent); result != success {
		return to, from, result
	}
	if to.readOnly {
		return to, from, invalidValue
	}
	from, result = c.resolve(w.from, w.extent)
	to.pinned, from.pinned = true, true
	return to, from, result
}

func (c *call) copyWork(to, from side, e command.Extent) (work, abi.CUresult) {
	if min(e[0], e[1], e[2]) == 0 {
		return work{}, invalidValue
	}
	w := &copyWork{to: to, from: from, extent: e}
	target, source, result := c.findEnds(w)
	w.places = [2]*session{target.session, source.session}
	return work{kind: abi.CU_GRAPH_NODE_TYPE_MEMCPY, copy: w}, result
}

func (c *call) copyNodeWork(s *abi.CUDA_MEMCPY3D) (work, abi.CUresult) {
	if s == nil || s.SrcLOD != 0 || s.DstLOD != 0 {
		return work{}, invalidValue
	}
	return c.copyWork(sidesOf(s))
}

func (w *copyWork) params() abi.CUDA_MEMCPY3D {
	to, from := w.to, w.from
	return abi.CUDA_MEMCPY3D{
		SrcMemoryType: from.kind, SrcHost: abi.Pointer(from.address), SrcDevice: abi.CUdeviceptr(from.address), SrcArray: from.array,
		SrcXInBytes: from.origin[0], SrcY: from.origin[1], SrcZ: from.origin[2], SrcPitch: from.pitch, SrcHeight: from.height,
		DstMemoryType: to.kind, DstHost: abi.Pointer(to.address), DstDevice: abi.CUdeviceptr(to.address), DstArray: to.array,
		DstXInBytes: to.origin[0], DstY: to.origin[1], DstZ: to.origin[2], DstPitch: to.pitch, DstHeight: to.height,
		WidthInBytes: w.extent[0], Height: w.extent[1], Depth: w.extent[2],
	}
}

func (c *call) fillWork(given *abi.CUDA_MEMSET_NODE_PARAMS) (work, abi.CUresult) {
	if given == nil || given.Width == 0 || given.Height == 0 || given.ElementSize != 1 && given.ElementSize != 2 && given.ElementSize != 4 {
		return work{}, invalidValue
	}
	p := *given
	to, _, result := c.findFilled(&p)
	if result == success && to.session == nil && !to.pinned {
		result = invalidValue
	}
	return work{kind: abi.CU_GRAPH_NODE_TYPE_MEMSET, fill: &p}, result
}

func hostWork(p *abi.CUDA_HOST_NODE_PARAMS) (work, abi.CUresult) {
	if p == nil || p.Fn == 0 {
		return work{}, invalidValue
	}
	return work{kind: abi.CU_GRAPH_NODE_TYPE_HOST, host: hostFunction{address: uintptr(p.Fn), data: uintptr(p.UserData)}}, success
}

func (c *call) eventWork(kind abi.CUgraphNodeType, handle abi.CUevent) (work, abi.CUresult) {
	e := lookup[event](c.driver, handle)
	if e == nil {
		return work{}, invalidValue
	}
	return work{kind: kind, event: e}, success
}

// childWork returns work that points to the program's own graph, of which a node must take a clone.
func (c *call) childWork(handle abi.CUgraph) (work, abi.CUresult) {
	g := lookup[graph](c.driver, handle)
	if g == nil {
		return work{}, invalidValue
	}
	if g.hasMemory() {
		return work{}, abi.CUDA_ERROR_NOT_SUPPORTED
	}
	return work{kind: abi.CU_GRAPH_NODE_TYPE_GRAPH, child: g}, success
}

func paramsAs[T any](p *abi.CUgraphNodeParams) *T {
	return abi.At[T](abi.Pointer(addressOf(&p.Reserved1)))
}

// anyWork is for every kind of node but an allocation, which depends on its place in its graph.
func (c *call) anyWork(p *abi.CUgraphNodeParams) (work, abi.CUresult) {
	if p == nil {
		return work{}, invalidValue
	}
	switch p.Type {
	case abi.CU_GRAPH_NODE_TYPE_KERNEL:
		return c.kernelNodeWork(paramsAs[abi.CUDA_KERNEL_NODE_PARAMS](p))
	case abi.CU_GRAPH_NODE_TYPE_MEMCPY:
		return c.copyNodeWork(&paramsAs[abi.CUDA_MEMCPY_NODE_PARAMS](p).CopyParams)
	case abi.CU_GRAPH_NODE_TYPE_MEMSET:
		return c.fillWork(paramsAs[abi.CUDA_MEMSET_NODE_PARAMS](p))
	case abi.CU_GRAPH_NODE_TYPE_HOST:
		return hostWork(paramsAs[abi.CUDA_HOST_NODE_PARAMS](p))
	case abi.CU_GRAPH_NODE_TYPE_GRAPH:
		child := paramsAs[abi.CUDA_CHILD_GRAPH_NODE_PARAMS](p)
		if child.Ownership != abi.CU_GRAPH_CHILD_GRAPH_OWNERSHIP_CLONE {
			return work{}, c.refuse("a graph's node", "child graphs that are moved into their parent", "let the parent clone the child")
		}
		return c.childWork(child.Graph)
	case abi.CU_GRAPH_NODE_TYPE_EMPTY:
		return work{kind: p.Type}, success
	case abi.CU_GRAPH_NODE_TYPE_WAIT_EVENT, abi.CU_GRAPH_NODE_TYPE_EVENT_RECORD:
		return c.eventWork(p.Type, *paramsAs[abi.CUevent](p))
	case abi.CU_GRAPH_NODE_TYPE_MEM_FREE:
		return c.freeWork(*paramsAs[abi.CUdeviceptr](p))
	case abi.CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL, abi.CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT, abi.CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, abi.CU_GRAPH_NODE_TYPE_CONDITIONAL:
		return work{}, c.refuse("a graph's node", "conditional nodes, and nodes that wait for values or semaphores",
			"make the decision or the wait on the host, between two graphs")
	}
	return work{}, invalidValue
}
