package driver

import (
	"errors"
	"sync"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/binding"
	"durans/internal/api/cuda/binding/blas"
	"durans/internal/api/cuda/binding/cudnn"
	"durans/internal/api/cuda/native"
	"durans/internal/api/cuda/op"
	"durans/internal/protocol/command"
	"durans/internal/worker"
)

// knownLibraries has the worker's side of each library.
var knownLibraries = map[op.Library]binding.Library{
	op.CuBLAS12: blas.CuBLAS{}, op.CuBLAS13: blas.CuBLAS{},
	op.CuBLASLt12: blas.CuBLASLt{}, op.CuBLASLt13: blas.CuBLASLt{},
	op.CuDNN9: cudnn.Library{},
}

// bindings is the libraries that a device has used. Questions run beside the device's commands, and a library's handle serves one thread at a time.
type bindings struct {
	mu    sync.Mutex
	bound map[op.Library]binding.Binding
}

func (b *bindings) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, bound := range b.bound {
		bound.Close()
	}
	b.bound = nil
}

// withLibrary calls use with a library that has the version that the job began with. The device's context must be current.
func (d *Driver) withLibrary(dev *device, library op.Library, version uint64, use func(binding.Binding) error) *worker.Failure {
	file, err := d.libraries.open(library)
	if err == nil && file.version != version {
		err = library.Describe(version).Objection(library.Describe(file.version), d.client.AnyModel)
	}
	if err != nil {
		return unrecoverable("%v", err)
	}
	b := &dev.bindings
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.bound[library] == nil {
		d.libraries.loadParts(library)
		bound, err := knownLibraries[library].Bind(file.File, dev.stream)
		// Making a handle takes nothing from the program, and the libraries report a lack of memory there with several statuses.
		if refusal := (*binding.Refusal)(nil); errors.As(err, &refusal) {
			refusal.OutOfMemory = true
		}
		if err != nil {
			return dev.libraryFailure(err)
		}
		if b.bound == nil {
			b.bound = map[op.Library]binding.Binding{}
		}
		b.bound[library] = bound
	}
	return dev.libraryFailure(use(b.bound[library]))
}

// libraryFailure classifies a binding's error. A library hides the driver's error behind a status of its own, so the driver is asked first.
func (dev *device) libraryFailure(err error) *worker.Failure {
	if err == nil {
		return nil
	}
	var refusal *binding.Refusal
	if !errors.As(err, &refusal) {
		return malformed(err)
	}
	if !dev.isCapturing() { // a capture forbids the query
		if r := native.StreamQuery(dev.stream); r != success && r != abi.CUDA_ERROR_NOT_READY {
			return classify(r)
		}
	}
	f := &worker.Failure{Severity: worker.Refused, Status: op.LibraryStatusBase + refusal.Status, Text: refusal.Text}
	if refusal.OutOfMemory {
		f.Severity = worker.Scarce
	}
	return f
}

func (d *Driver) callLibrary(dev *device, c *command.Command) *worker.Failure {
	var call op.LibraryCall
	if err := call.Decode(c.Payload); err != nil {
		return malformed(err)
	}
	if f := d.stale.former.scan(0, call.Pointers, inParameters); f != nil {
		return f
	}
	return d.withLibrary(dev, call.Library, call.Version, func(b binding.Binding) error { return b.Run(&call) })
}

// bindLibrary makes the handles and the plan that a call needs, if the device lacks them. It comes before a capture of the call.
func (d *Driver) bindLibrary(dev *device, call *op.LibraryCall) *worker.Failure {
	return d.withLibrary(dev, call.Library, call.Version, func(b binding.Binding) error {
		if planner, ok := b.(binding.Planner); ok {
			return planner.Plan(call)
		}
		return nil
	})
}

func (d *Driver) askLibrary(q *op.LibraryQuestion) (answer []byte, f *worker.Failure) {
	if q.Device == 0 {
		if d.client.Program != nil && q.Program != nil {
			d.libraries.program.Store(q.Program)
		}
		file, err := d.libraries.open(q.Library)
		if err != nil {
			return []byte(err.Error()), &worker.Failure{Severity: worker.Refused, Status: int32(abi.CUDA_ERROR_NOT_SUPPORTED), Text: err.Error()}
		}
		return op.Marshal(op.Numbers{file.version}), nil
	}
	dev := lookUp[device](d, q.Device)
	if dev == nil {
		return nil, missing(q.Device)
	}
	defer dev.enter()()
	dev.capturing.Lock()
	defer dev.capturing.Unlock()
	f = d.withLibrary(dev, q.Library, q.Version, func(b binding.Binding) (err error) {
		answer, err = b.Answer(q.Text)
		return err
	})
	return answer, f
}
