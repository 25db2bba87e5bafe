package driver

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/binding"
	"durans/internal/api/cuda/native"
	"durans/internal/api/cuda/op"
	"durans/internal/protocol/command"
	"durans/internal/protocol/control"
	"durans/internal/worker"
)

// knownLibraries has the worker's side of each library.
var knownLibraries = map[op.Library]binding.Library{}

// libraryFiles loads each library at its first use, since most jobs need none and a load takes up to a second.
type libraryFiles struct {
	mu     sync.Mutex
	loaded map[op.Library]libraryFile
}

type libraryFile struct {
	native.File
	version uint64
}

func (l *libraryFiles) open(library op.Library) (libraryFile, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if file, ok := l.loaded[library]; ok {
		return file, nil
	}
	known := knownLibraries[library]
	if known == nil {
		return libraryFile{}, fmt.Errorf("this worker does not know %v", library)
	}
	opened, err := native.Open(filepath.Join(os.Getenv(control.CUDALibsVariable), library.String()))
	if err != nil {
		return libraryFile{}, fmt.Errorf("the GPU's machine has no %v (%w); install it there, or name its folder with --cuda-libs", library, err)
	}
	if l.loaded == nil {
		l.loaded = map[op.Library]libraryFile{}
	}
	l.loaded[library] = libraryFile{opened, known.Version(opened)}
	return l.loaded[library], nil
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
	switch {
	case err != nil:
		return unrecoverable("%v", err)
	case file.version != version:
		return unrecoverable("the job began with version %d of %v, and this machine has version %d, which may compute other bits; "+
			"install the same version on every server", version, library, file.version)
	}
	b := &dev.bindings
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.bound[library] == nil {
		bound, err := knownLibraries[library].Bind(file.File, dev.stream)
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
	if r := native.StreamQuery(dev.stream); r != success && r != abi.CUDA_ERROR_NOT_READY {
		return classify(r)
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

func (d *Driver) askLibrary(q *op.LibraryQuestion) (answer []byte, f *worker.Failure) {
	if q.Device == 0 {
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
	f = d.withLibrary(dev, q.Library, q.Version, func(b binding.Binding) (err error) {
		answer, err = b.Answer(q.Text)
		return err
	})
	return answer, f
}
