package core

import (
	"maps"
	"math"
	"runtime"

	"durans/internal/api/cuda/abi"
)

// userObject is something of the program's that graphs keep alive.
type userObject struct {
	handle     uintptr
	destructor hostFunction
	references uint64
}

func isReferenceCount(count uint32) bool { return count > 0 && count <= math.MaxInt32 }

// retainObjects returns a new copy of all the references that the graph holds.
func (g *graph) retainObjects() map[*userObject]uint64 {
	for o, count := range g.objects {
		o.references += count
	}
	return maps.Clone(g.objects)
}

func (d *driver) releaseObject(o *userObject, count uint64) {
	if o.references == 0 { // the program has released references that were a graph's
		return
	}
	o.references -= min(count, o.references)
	if o.references > 0 {
		return
	}
	d.handles.remove(o.handle)
	go func() {
		runtime.LockOSThread() // the front marks the thread as one that may not call CUDA, so the thread ends with the goroutine
		o.destructor.run(d, success)
	}()
}

// UserObjectCreate is cuUserObjectCreate.
func (c *call) UserObjectCreate(to *abi.CUuserObject, data abi.Pointer, destroy abi.CUhostFn, count, flags uint32) abi.CUresult {
	if to == nil || destroy == 0 || !isReferenceCount(count) || flags != uint32(abi.CU_USER_OBJECT_NO_DESTRUCTOR_SYNC) {
		return invalidValue
	}
	o := &userObject{destructor: hostFunction{address: uintptr(destroy), data: uintptr(data)}, references: uint64(count)}
	o.handle = c.handles.add(o)
	return answerHandle(to, o.handle)
}

// UserObjectRetain is cuUserObjectRetain.
func (c *call) UserObjectRetain(handle abi.CUuserObject, count uint32) abi.CUresult {
	o := lookup[userObject](c.driver, handle)
	if o == nil || !isReferenceCount(count) {
		return invalidValue
	}
	o.references += uint64(count)
	return success
}

// UserObjectRelease is cuUserObjectRelease.
func (c *call) UserObjectRelease(handle abi.CUuserObject, count uint32) abi.CUresult {
	o := lookup[userObject](c.driver, handle)
	if o == nil || !isReferenceCount(count) || uint64(count) > o.references {
		return invalidValue
	}
	c.releaseObject(o, uint64(count))
	return success
}

// GraphRetainUserObject is cuGraphRetainUserObject.
func (c *call) GraphRetainUserObject(owner abi.CUgraph, handle abi.CUuserObject, count, flags uint32) abi.CUresult {
	g, o := lookup[graph](c.driver, owner), lookup[userObject](c.driver, handle)
	if g == nil || o == nil || !isReferenceCount(count) || flags > uint32(abi.CU_GRAPH_USER_OBJECT_MOVE) {
		return invalidValue
	}
	if flags == 0 {
		o.references += uint64(count)
	}
	if g.objects == nil {
		g.objects = map[*userObject]uint64{}
	}
	g.objects[o] += uint64(count)
	return success
}

// GraphReleaseUserObject is cuGraphReleaseUserObject.
func (c *call) GraphReleaseUserObject(owner abi.CUgraph, handle abi.CUuserObject, count uint32) abi.CUresult {
	g, o := lookup[graph](c.driver, owner), lookup[userObject](c.driver, handle)
	if g == nil || o == nil || count == 0 || uint64(count) > g.objects[o] {
		return invalidValue
	}
	g.objects[o] -= uint64(count)
	c.releaseObject(o, uint64(count))
	return success
}
