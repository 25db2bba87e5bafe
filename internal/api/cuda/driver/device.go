package driver

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/inventory"
	"durans/internal/api/cuda/native"
	"durans/internal/api/cuda/op"
	"durans/internal/protocol/command"
	"durans/internal/worker"
)

// device is one of the client's devices, and that device's queue. After a move, two of them may share a GPU and its context.
type device struct {
	id       command.ID
	ordinal  int32
	info     *inventory.Device
	handle   abi.CUdevice
	context  abi.CUcontext
	stream   abi.CUstream
	limits   settings[uint64]
	timeline timeline
	pinned   pinnedPool
	scratch  uint64 // the address of scratchSize bytes for copies of arrays, or zero until there is an array
	hasher   hasher
	bindings bindings
	// capturing is held while the stream captures, and by questions to libraries, which run beside the commands and may use the stream.
	capturing sync.Mutex
}

// enter makes the device's context current until the function that it returns is called. The driver keeps the current
// context for each thread, so the goroutine stays on its thread meanwhile. If the context is lost, the calls that follow say so.
func (dev *device) enter() (leave func()) {
	runtime.LockOSThread()
	native.CtxSetCurrent(dev.context)
	return runtime.UnlockOSThread
}

// whenIdle calls f in the device's context once the stream has ended its work. The driver frees things without waiting for their users.
func (dev *device) whenIdle(f func()) {
	defer dev.enter()()
	if dev.stream != 0 {
		native.StreamSynchronize(dev.stream)
	}
	f()
}

func (d *Driver) createDevice(id command.ID, spec *op.Device) *worker.Failure {
	name := spec.ID
	if d.client.UseDevice != nil {
		var f *worker.Failure
		name, f = d.client.UseDevice(name)
		if f != nil {
			return f
		}
	}
	dev := &device{id: id}
	for i := range d.inventory.Devices {
		if inventory.DeviceID(i) == name {
			dev.ordinal, dev.info = int32(i), &d.inventory.Devices[i]
		}
	}
	if dev.info == nil {
		return &worker.Failure{Severity: worker.Unwell, Status: int32(abi.CUDA_ERROR_INVALID_DEVICE), Text: fmt.Sprintf("the worker has no device %s", name)}
	}
	r := native.DeviceGet(&dev.handle, dev.ordinal)
	if r == success {
		r = native.DevicePrimaryCtxRetain(&dev.context, dev.handle)
	}
	if r != success {
		return classify(r)
	}
	defer dev.enter()()
	dev.limits = settings[uint64]{
		get: func(name int32, value *uint64) abi.CUresult { return native.CtxGetLimit(value, abi.CUlimit(name)) },
		set: func(name int32, value uint64) abi.CUresult { return native.CtxSetLimit(abi.CUlimit(name), value) },
	}
	// The stream does not wait for the default stream, which a module's loading uses while earlier kernels run.
	r = native.StreamCreate(&dev.stream, uint32(abi.CU_STREAM_NON_BLOCKING))
	dev.timeline.stream = dev.stream
	if r == success {
		r = dev.limits.apply(spec.Limits)
	}
	if f := classify(r); f != nil {
		dev.destroy()
		return f
	}
	d.add(id, dev)
	return nil
}

func (dev *device) destroy() {
	dev.whenIdle(func() {
		dev.timeline.close()
		dev.hasher.close()
		dev.bindings.close()
		dev.pinned.close()
		if dev.scratch != 0 {
			native.MemFree(abi.CUdeviceptr(dev.scratch))
		}
		if dev.stream != 0 {
			native.StreamDestroy(dev.stream)
		}
		dev.stream = 0
		native.DevicePrimaryCtxReleaseV2(dev.handle)
	})
}

// Check implements worker.Backend. A device's failure sticks to its context.
func (d *Driver) Check() *worker.Failure {
	d.mu.RLock()
	devices := slices.Clone(d.devices)
	d.mu.RUnlock()
	for _, dev := range devices {
		if f := dev.check(); f != nil {
			return f
		}
	}
	return nil
}

func (dev *device) check() *worker.Failure {
	defer dev.enter()()
	if r := native.StreamQuery(dev.stream); r != abi.CUDA_ERROR_NOT_READY {
		return broken(r)
	}
	return nil
}

func (d *Driver) memoryInfo(q *op.MemoryQuestion) ([]byte, *worker.Failure) {
	dev := lookUp[device](d, q.Device)
	if dev == nil {
		return nil, missing(q.Device)
	}
	defer dev.enter()()
	var free, total uint64
	r := native.MemGetInfo(&free, &total)
	if limit := d.client.MemoryLimit; limit > 0 {
		d.mu.RLock()
		free, total = min(free, limit-d.allocated), min(total, limit)
		d.mu.RUnlock()
	}
	return op.Marshal(op.Numbers{free, total}), classify(r)
}

func (d *Driver) limit(q *op.LimitQuestion) ([]byte, *worker.Failure) {
	dev := lookUp[device](d, q.Device)
	if dev == nil {
		return nil, missing(q.Device)
	}
	defer dev.enter()()
	var value uint64
	r := dev.limits.get(q.Limit, &value)
	return op.Marshal(op.Numbers{value}), classify(r)
}

// settings are the numbered values that a program can set on an object: a context's limits, or a function's attributes.
type settings[V comparable] struct {
	get func(name int32, value *V) abi.CUresult
	set func(name int32, value V) abi.CUresult
	// current holds the values that have been set, and defaults the driver's own value for each name that has ever been set.
	current, defaults map[int32]V
}

// apply leaves the object with the wanted values and the driver's defaults for the rest or, if the driver refuses one, as it was.
func (s *settings[V]) apply(wanted map[int32]V) abi.CUresult {
	if s.current == nil {
		s.current, s.defaults = map[int32]V{}, map[int32]V{}
	}
	before := maps.Clone(s.current)
	r := s.moveTo(wanted)
	if r != success {
		s.moveTo(before)
	}
	return r
}

func (s *settings[V]) moveTo(wanted map[int32]V) abi.CUresult {
	for name := range s.current {
		if _, kept := wanted[name]; !kept {
			s.set(name, s.defaults[name]) // the driver had this value before
			delete(s.current, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		value, isSet := s.current[name]
		if isSet && value == wanted[name] {
			continue
		}
		if _, known := s.defaults[name]; !known {
			s.get(name, &value) // for a name that the driver does not know, set gives the error
			s.defaults[name] = value
		}
		if r := s.set(name, wanted[name]); r != success {
			return r
		}
		s.current[name] = wanted[name]
	}
	return success
}
