package driver

import (
	"maps"

	"durans/internal/api/cuda/abi"
	"durans/test/cudasim/interp"
)

// A task is what a node of a graph does. Only the fields of its kind are set.
type task struct {
	kind abi.CUgraphNodeType

	context    *context // of a kernel or a library's call
	function   *function
	kernel     abi.CUkernel // if the program named the function by a library's kernel
	launch     interp.Launch
	attributes map[abi.CUlaunchAttributeID]abi.CUlaunchAttributeValue
	arguments  *[]abi.Pointer // keeps alive what the program has been given
	library    func() abi.CUresult

	to, from place
	extent   extent
	onDevice [2]bool
	fill     abi.CUDA_MEMSET_NODE_PARAMS
	host     abi.CUDA_HOST_NODE_PARAMS
	event    abi.CUevent
	child    *graph
	memory   *graphMemory
}

// graphMemory is what an allocation's node gives out. Its address faults except between that node and a free.
// The stand-in never takes the address back.
type graphMemory struct {
	region    *region
	params    abi.CUDA_MEM_ALLOC_NODE_PARAMS
	allocated bool // as of the work that has been queued
}

func kernelTask(f *function, l interp.Launch) task {
	f.checkShape(&l)
	l.Params = append(l.Params, 0)[:len(l.Params)] // so that even no parameters have an address
	return task{kind: abi.CU_GRAPH_NODE_TYPE_KERNEL, context: f.module.context, function: f, launch: l, arguments: new([]abi.Pointer)}
}

func (c *call) noteKernel(t *task, handle abi.CUfunction) {
	if _, ok := c.objects[uint64(handle)].(*kernel); ok {
		t.kernel = abi.CUkernel(handle)
	}
}

func (c *call) kernelNodeTask(p *abi.CUDA_KERNEL_NODE_PARAMS) task {
	handle, in := present(p).Func, abi.CUcontext(0)
	if handle == 0 {
		handle, in = abi.CUfunction(p.Kern), p.Ctx
	}
	require(handle != 0, invalidValue)
	f, ok := c.objects[uint64(handle)].(*function)
	if ok {
		in = f.module.context.handle
	}
	f = c.launchable(handle, c.contextNamed(in))
	l := shape(p.GridDimX, p.GridDimY, p.GridDimZ, p.BlockDimX, p.BlockDimY, p.BlockDimZ, p.SharedMemBytes)
	l.Params = c.gatherParams(f, p.KernelParams, p.Extra)
	t := kernelTask(f, l)
	c.noteKernel(&t, handle)
	return t
}

func (c *call) oldKernelNodeTask(old *abi.CUDA_KERNEL_NODE_PARAMS_v1) task {
	var p abi.CUDA_KERNEL_NODE_PARAMS
	copy(abi.BytesOf(&p), abi.BytesOf(present(old)))
	return c.kernelNodeTask(&p)
}

func (t *task) kernelParams() []byte {
	require(t.function != nil, abi.CUDA_ERROR_NOT_FOUND)
	l := &t.launch
	p := abi.CUDA_KERNEL_NODE_PARAMS{
		Func: t.function.handle, Kern: t.kernel, Ctx: t.context.handle, SharedMemBytes: uint32(l.DynamicShared),
		GridDimX: l.Grid[0], GridDimY: l.Grid[1], GridDimZ: l.Grid[2], BlockDimX: l.Block[0], BlockDimY: l.Block[1], BlockDimZ: l.Block[2],
	}
	for _, param := range t.function.Params[len(*t.arguments):] {
		*t.arguments = append(*t.arguments, abi.Pointer(addressOf(l.Params))+abi.Pointer(param.Offset))
	}
	if len(*t.arguments) > 0 {
		p.KernelParams = &(*t.arguments)[0]
	}
	return abi.BytesOf(&p)
}

func (t *task) setAttribute(id abi.CUlaunchAttributeID, value abi.CUlaunchAttributeValue) {
	all := map[abi.CUlaunchAttributeID]abi.CUlaunchAttributeValue{}
	maps.Copy(all, t.attributes)
	all[id] = value
	t.attributes = all
	if id == abi.CU_LAUNCH_ATTRIBUTE_COOPERATIVE {
		t.launch.Cooperative = *value.Cooperative() != 0
	}
	if cluster := value.ClusterDim(); id == abi.CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION {
		t.launch.Cluster = [3]uint32{cluster.X, cluster.Y, cluster.Z}
	}
}

// inheriting returns the task with the attributes of another.
func (t task) inheriting(from task) task {
	t.attributes, t.launch.Cooperative, t.launch.Cluster = from.attributes, from.launch.Cooperative, from.launch.Cluster
	return t
}

func (c *call) copyTask(to, from place, e extent) task {
	require(!e.empty(), invalidValue)
	onDevice := [2]bool{c.resolve(to, e).kind == deviceMemory, c.resolve(from, e).kind == deviceMemory}
	return task{kind: abi.CU_GRAPH_NODE_TYPE_MEMCPY, to: to, from: from, extent: e, onDevice: onDevice}
}

func (c *call) copyNodeTask(m *abi.CUDA_MEMCPY3D) task { return c.copyTask(placesOf(m)) }

func (t *task) copyParams() abi.CUDA_MEMCPY3D {
	to, from := t.to, t.from
	return abi.CUDA_MEMCPY3D{
		DstMemoryType: to.memoryType, DstHost: to.host, DstDevice: to.device, DstArray: to.array,
		DstXInBytes: to.x, DstY: to.y, DstZ: to.z, DstPitch: to.pitch, DstHeight: to.height,
		SrcMemoryType: from.memoryType, SrcHost: from.host, SrcDevice: from.device, SrcArray: from.array,
		SrcXInBytes: from.x, SrcY: from.y, SrcZ: from.z, SrcPitch: from.pitch, SrcHeight: from.height,
		WidthInBytes: t.extent.width, Height: t.extent.height, Depth: t.extent.depth,
	}
}

func (c *call) fillTask(p *abi.CUDA_MEMSET_NODE_PARAMS) task {
	size := present(p).ElementSize
	require(p.Width > 0 && p.Height > 0 && (size == 1 || size == 2 || size == 4), invalidValue)
	c.prepareFill(nil, *p)
	return task{kind: abi.CU_GRAPH_NODE_TYPE_MEMSET, fill: *p}
}

func hostTask(p *abi.CUDA_HOST_NODE_PARAMS) task {
	require(present(p).Fn != 0, invalidValue)
	return task{kind: abi.CU_GRAPH_NODE_TYPE_HOST, host: *p}
}

func (c *call) eventTask(kind abi.CUgraphNodeType, handle abi.CUevent) task {
	known[event](c, handle)
	return task{kind: kind, event: handle}
}

func (c *call) childTask(handle abi.CUgraph) task {
	return task{kind: abi.CU_GRAPH_NODE_TYPE_GRAPH, child: known[graph](c, handle).withoutMemory()}
}

func (c *call) allocationTask(p *abi.CUDA_MEM_ALLOC_NODE_PARAMS) task {
	require(present(p).Bytesize > 0 && p.PoolProps.AllocType == abi.CU_MEM_ALLOCATION_TYPE_PINNED, invalidValue)
	r := c.allocateOn(c.deviceAt(p.PoolProps.Location), pooled, p.Bytesize)
	require(r != nil, outOfMemory)
	p.Dptr = abi.CUdeviceptr(r.base)
	r.notYet, r.ofGraph = true, &graphMemory{region: r, params: *p}
	return task{kind: abi.CU_GRAPH_NODE_TYPE_MEM_ALLOC, memory: r.ofGraph}
}

func (c *call) freeTask(address abi.CUdeviceptr) task {
	return task{kind: abi.CU_GRAPH_NODE_TYPE_MEM_FREE, memory: present(c.regionStartingAt(uint64(address), invalidValue, pooled).ofGraph)}
}

// setOn queues an allocation or a free.
func (m *graphMemory) setOn(s *stream, allocated bool) {
	m.allocated = allocated
	s.enqueueChange(func() { m.region.notYet = !allocated })
}

func inside[T any](p *abi.CUgraphNodeParams) *T {
	return abi.At[T](abi.Pointer(addressOf(abi.BytesOf(&p.Reserved1))))
}

func (c *call) anyTask(p *abi.CUgraphNodeParams) task {
	switch present(p).Type {
	case abi.CU_GRAPH_NODE_TYPE_EMPTY:
		return task{kind: p.Type}
	case abi.CU_GRAPH_NODE_TYPE_KERNEL:
		return c.kernelNodeTask(inside[abi.CUDA_KERNEL_NODE_PARAMS](p))
	case abi.CU_GRAPH_NODE_TYPE_MEMCPY:
		return c.copyNodeTask(&inside[abi.CUDA_MEMCPY_NODE_PARAMS](p).CopyParams)
	case abi.CU_GRAPH_NODE_TYPE_MEMSET:
		return c.fillTask(inside[abi.CUDA_MEMSET_NODE_PARAMS](p))
	case abi.CU_GRAPH_NODE_TYPE_HOST:
		return hostTask(inside[abi.CUDA_HOST_NODE_PARAMS](p))
	case abi.CU_GRAPH_NODE_TYPE_GRAPH:
		require(inside[abi.CUDA_CHILD_GRAPH_NODE_PARAMS](p).Ownership == abi.CU_GRAPH_CHILD_GRAPH_OWNERSHIP_CLONE, notSupported)
		return c.childTask(*inside[abi.CUgraph](p))
	case abi.CU_GRAPH_NODE_TYPE_EVENT_RECORD, abi.CU_GRAPH_NODE_TYPE_WAIT_EVENT:
		return c.eventTask(p.Type, *inside[abi.CUevent](p))
	case abi.CU_GRAPH_NODE_TYPE_MEM_ALLOC:
		return c.allocationTask(inside[abi.CUDA_MEM_ALLOC_NODE_PARAMS](p))
	case abi.CU_GRAPH_NODE_TYPE_MEM_FREE:
		return c.freeTask(*inside[abi.CUdeviceptr](p))
	}
	require(p.Type >= 0 && p.Type <= abi.CU_GRAPH_NODE_TYPE_CONDITIONAL, invalidValue)
	panic(failure(notSupported))
}

// prepare checks a task for a launch, and returns the function that queues it.
func (c *call) prepare(t task, s *stream) func() {
	switch {
	case t.function != nil:
		require(!t.function.module.unloaded, invalidHandle)
		return func() { s.launch(t.function, t.launch) }
	case t.library != nil:
		return func() { s.callLibrary(t.library) }
	case t.kind == abi.CU_GRAPH_NODE_TYPE_MEMCPY:
		to, from := c.resolve(t.to, t.extent), c.resolve(t.from, t.extent)
		return func() { s.enqueue(work{run: func() abi.CUresult { return copyRows(s.context, to, from, t.extent) }}) }
	case t.kind == abi.CU_GRAPH_NODE_TYPE_MEMSET:
		_, run := c.prepareFill(s.context, t.fill)
		return func() { s.enqueue(work{run: run}) }
	case t.kind == abi.CU_GRAPH_NODE_TYPE_HOST:
		return func() { s.callHost(t.host) }
	case t.kind == abi.CU_GRAPH_NODE_TYPE_EVENT_RECORD:
		e := lookup[event](c, t.event)
		return func() { e.record(s) }
	case t.kind == abi.CU_GRAPH_NODE_TYPE_WAIT_EVENT:
		e := lookup[event](c, t.event)
		return func() { s.enqueue(work{after: []mark{e.mark}}) }
	case t.memory != nil:
		return func() { t.memory.setOn(s, t.kind == abi.CU_GRAPH_NODE_TYPE_MEM_ALLOC) }
	}
	return func() {}
}
