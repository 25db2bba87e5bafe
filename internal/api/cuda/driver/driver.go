// Package driver turns commands into calls to the real CUDA driver. Its Driver is CUDA's api.Backend.
//
// Each of the client's devices is a primary context with one stream (device.go). Work goes on that stream (submit.go, copy.go, launch.go),
// and events tell how far the stream has come (timeline.go).
//
// A new worker must show the program the values that the last one did. Memory is mapped at the client's addresses (arena.go), and so are
// the variables of modules made from PTX (fixed.go). The driver chooses the addresses of other variables (variable.go) and the handles of
// textures (texture.go), so those are either translated (substitute.go) or found to be out of date (stale.go).
// A value that is too small to look for is traced to the kernels that may store it (stored.go).
package driver

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"durans/internal/api"
	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/inventory"
	"durans/internal/api/cuda/op"
	"durans/internal/base/prose"
	"durans/internal/protocol/command"
	"durans/internal/worker"
)

// Driver holds the driver's objects for one client.
type Driver struct {
	inventory inventory.Inventory
	client    api.Client

	mu         sync.RWMutex       // guards the fields below, since Slow commands run beside the others
	objects    map[command.ID]any // by ID.Any: a *device, *memory, *mapping, *module, *function, *texture or *graph
	devices    []*device
	textures   map[uint64]*texture // by the handle that the program has
	allocated  uint64              // the bytes that count against the client's limit
	arena      arena
	distrusted []distrusted

	libraries libraryFiles
	// revision counts the changes after which a graph must be captured again.
	revision atomic.Uint64

	// The fields below belong to the calls that are made one at a time.
	stale        staleAddresses
	splitter     wordSplitter
	launcher     launcher
	inVariables  []*texture // those that have been written to a variable, and that no kernel is yet known to have stored
	placeholders int        // how many textures have been made only to be given another handle
}

func newDriver(found inventory.Inventory) *Driver {
	return &Driver{
		inventory: found, client: api.Client{Amend: func(command.ID, []byte) {}},
		objects: map[command.ID]any{}, textures: map[uint64]*texture{},
	}
}

// Attach implements api.Backend.
func (d *Driver) Attach(client api.Client) {
	d.client = client
	d.libraries.program.Store(client.Program)
}

// lookUp returns an object, or nil if there is none of that type, as after a Create that failed.
func lookUp[T any](d *Driver, id command.ID) *T {
	d.mu.RLock()
	defer d.mu.RUnlock()
	o, _ := d.objects[id.Any()].(*T)
	return o
}

func (d *Driver) add(id command.ID, object any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.objects[id.Any()] = object
	d.reviseForNew(object)
	if dev, ok := object.(*device); ok {
		d.devices = append(d.devices, dev)
	}
}

// Create implements worker.Backend.
func (d *Driver) Create(c *command.Command) ([]byte, *worker.Failure) {
	if len(c.Payload) == 0 {
		return nil, d.allocate(c, c.Queue, (*memory).allocatePlain)
	}
	spec, err := op.DecodeSpec(c.Payload)
	switch {
	case err != nil:
		return nil, malformed(err)
	case spec.Device != nil:
		return nil, d.createDevice(c.Object, spec.Device)
	case spec.Slab != nil:
		return nil, d.allocate(c, spec.Slab.Device, func(m *memory) *worker.Failure { return d.mapSlab(m, spec.Slab.Address) })
	case spec.Physical != nil:
		return nil, d.allocate(c, spec.Physical.Device, (*memory).allocatePhysical)
	case spec.Mapping != nil:
		return nil, d.createMapping(c, spec.Mapping)
	case spec.Array != nil:
		return nil, d.allocate(c, spec.Array.Device, func(m *memory) *worker.Failure { return m.allocateArray(spec.Array) })
	case spec.Module != nil:
		return d.createModule(c, spec.Module)
	case spec.Variable != nil:
		return d.createVariable(c, spec.Variable)
	case spec.Literals != nil:
		return nil, d.createLiterals(c, spec.Literals)
	case spec.Function != nil:
		return d.createFunction(c, spec.Function)
	case spec.TensorMap != nil:
		return d.createTensorMap(c.Object, spec.TensorMap)
	case spec.Texture != nil:
		return nil, d.createTexture(c.Object, spec.Texture)
	case spec.Graph != nil:
		return nil, d.createGraph(c.Object, spec.Graph)
	}
	return nil, malformed(errNoSpec)
}

// Change implements worker.Changer.
func (d *Driver) Change(c *command.Command) ([]byte, *worker.Failure) {
	spec, err := op.DecodeSpec(c.Payload)
	if err != nil {
		return nil, malformed(err)
	}
	if dev := lookUp[device](d, c.Object); dev != nil && spec.Device != nil {
		defer dev.enter()()
		return nil, classify(dev.limits.apply(spec.Device.Limits))
	}
	if f := lookUp[function](d, c.Object); f != nil && spec.Function != nil {
		defer f.module.device.enter()()
		d.revision.Add(1)
		return f.configure(c, spec.Function)
	}
	if g := lookUp[graph](d, c.Object); g != nil && spec.Graph != nil {
		g.change(spec.Graph)
		return nil, nil
	}
	return nil, missing(c.Object)
}

// Destroy implements worker.Backend. If the device has failed, the next command finds that out.
func (d *Driver) Destroy(id command.ID) {
	d.mu.Lock()
	object := d.objects[id.Any()]
	delete(d.objects, id.Any())
	d.devices = slices.DeleteFunc(d.devices, func(dev *device) bool { return dev == object })
	d.mu.Unlock()
	d.revise(object)
	switch o := object.(type) {
	case *graph:
		o.device.whenIdle(o.destroyExec)
	case *device:
		for _, other := range d.objectsOn(o) { // their handles would not outlast the context
			d.Destroy(other)
		}
		o.destroy()
	case *memory:
		o.device.whenIdle(func() { d.free(o) })
	case *mapping:
		o.device.whenIdle(o.unmap)
	case *module:
		o.device.whenIdle(func() { d.unload(o) })
	case *literals:
		d.stale.forget(o)
	case *texture:
		o.device.whenIdle(func() { d.destroyTexture(o) })
	}
}

// objectsOn returns a device's objects, each before those that it may depend on.
func (d *Driver) objectsOn(dev *device) (ids []command.ID) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	for id, object := range d.objects {
		var owner *device
		switch o := object.(type) {
		case *memory:
			owner = o.device
		case *mapping:
			owner = o.device
		case *module:
			owner = o.device
		case *literals:
			owner = o.device
		case *function:
			owner = o.module.device
		case *graph:
			owner = o.device
		case *texture:
			owner = o.device
		}
		if owner == dev {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	slices.Reverse(ids)
	return ids
}

// Query implements worker.Backend.
func (d *Driver) Query(c *command.Command) ([]byte, *worker.Failure) {
	var q op.Question
	err := json.Unmarshal(c.Payload, &q)
	switch {
	case err != nil:
		return nil, malformed(err)
	case q.Memory != nil:
		return d.memoryInfo(q.Memory)
	case q.Limit != nil:
		return d.limit(q.Limit)
	case q.Occupancy != nil:
		return d.occupancy(q.Occupancy)
	case q.TensorMap != nil:
		return d.encodeTensorMap(q.TensorMap)
	case q.Link != nil:
		return d.link(q.Link)
	case q.Verdict != nil:
		return nil, d.verdict(q.Verdict)
	case q.Library != nil:
		return d.askLibrary(q.Library)
	}
	return nil, malformed(errNoSpec)
}

// charge counts an allocation against the client's limit, or refuses it.
func (d *Driver) charge(size uint64) *worker.Failure {
	d.mu.Lock()
	defer d.mu.Unlock()
	if limit := d.client.MemoryLimit; limit > 0 && size > limit-d.allocated {
		return &worker.Failure{
			Severity: worker.Scarce, OverQuota: true, Status: int32(abi.CUDA_ERROR_OUT_OF_MEMORY),
			Text: fmt.Sprintf("the server allows each client %s of device memory, so it refused %s more beside %s; raise its --client-memory",
				prose.Bytes(limit), prose.Bytes(size), prose.Bytes(d.allocated)),
		}
	}
	d.allocated += size
	return nil
}

func (d *Driver) refund(size uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.allocated -= size
}
