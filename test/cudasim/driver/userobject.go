package driver

import "durans/internal/api/cuda/abi"

// maxReferences is the stand-in's own limit on a count in one call, since a graph lists each of its references.
const maxReferences = 1 << 16

type userObject struct {
	handle     abi.CUuserObject
	destroy    abi.CUhostFn
	data       abi.Pointer
	references int
}

func referenceCount(count uint32) int {
	require(count > 0 && count <= maxReferences, invalidValue)
	return int(count)
}

func (g *graph) retain(objects []*userObject) {
	for _, o := range objects {
		o.references++
		g.objects = append(g.objects, o)
	}
}

func (d *driver) release(o *userObject) {
	o.references--
	if o.references == 0 {
		d.unregister(uint64(o.handle), nil)
		go callProgram(uintptr(o.destroy), uintptr(o.data), 0, 0)
	}
}

func (c *call) UserObjectCreate(out *abi.CUuserObject, data abi.Pointer, destroy abi.CUhostFn, count, flags uint32) abi.CUresult {
	require(out != nil && destroy != 0 && flags == uint32(abi.CU_USER_OBJECT_NO_DESTRUCTOR_SYNC), invalidValue)
	o := &userObject{destroy: destroy, data: data, references: referenceCount(count)}
	o.handle = abi.CUuserObject(c.register(o, nil))
	return put(out, o.handle)
}

func (c *call) UserObjectRetain(handle abi.CUuserObject, count uint32) abi.CUresult {
	known[userObject](c, handle).references += referenceCount(count)
	return success
}

func (c *call) UserObjectRelease(handle abi.CUuserObject, count uint32) abi.CUresult {
	o := known[userObject](c, handle)
	require(referenceCount(count) <= o.references, invalidValue)
	for range count {
		c.release(o)
	}
	return success
}

func (c *call) GraphRetainUserObject(owner abi.CUgraph, handle abi.CUuserObject, count, flags uint32) abi.CUresult {
	g, o := known[graph](c, owner), known[userObject](c, handle)
	require(flags <= uint32(abi.CU_GRAPH_USER_OBJECT_MOVE), invalidValue)
	for range referenceCount(count) {
		g.retain([]*userObject{o})
	}
	if flags != 0 {
		o.references -= int(count)
	}
	return success
}

func (c *call) GraphReleaseUserObject(owner abi.CUgraph, handle abi.CUuserObject, count uint32) abi.CUresult {
	g, o := known[graph](c, owner), known[userObject](c, handle)
	var kept []*userObject
	left := referenceCount(count)
	for _, held := range g.objects {
		if held == o && left > 0 {
			left--
		} else {
			kept = append(kept, held)
		}
	}
	require(left == 0, invalidValue)
	g.objects = kept
	return c.UserObjectRelease(handle, count)
}
