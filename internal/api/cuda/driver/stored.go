package driver

import (
	"fmt"
	"slices"

	"durans/internal/api/cuda/op"
	"durans/internal/base/interval"
	"durans/internal/worker"
)

// A kernel may store a texture's handle or a function's address in memory, and the value may mean something else in the next worker.
// So the first launch that may do that is noted in the payload of the texture or the module, before the launch runs.

const (
	textureRemedy  = "pass the handle as a parameter to each kernel that uses it, or copy it from the host into a __constant__ or __device__ variable"
	functionRemedy = "store an index into a __device__ table of functions instead"
	storedHandle   = "the driver's handle of a texture or surface object, which a kernel has stored and Durans cannot keep valid; " + textureRemedy

	textureMayBeInMemory = "a kernel may have stored the handle of a texture or surface object in device memory, and the driver has given the object " +
		"another handle in the new worker; " + textureRemedy
)

func functionInMemory(kernel string) string {
	return fmt.Sprintf("kernel %q may have stored the address of a device function in device memory, and Durans cannot tell "+
		"whether the function is at that address in the new worker; %s", op.KernelLabel(kernel), functionRemedy)
}

// distrusted is a value that an earlier worker's kernels may have stored, that is of no use here, and that cannot be looked for.
// Memory is free of it only if this worker has itself run all launches from the first that may have stored it.
type distrusted struct {
	owner    any // a *texture or a *module
	device   *device
	storedBy uint64
	isRerun  bool
	text     string
}

// distrust does nothing if storedBy is zero.
func (d *Driver) distrust(owner any, dev *device, storedBy uint64, text string) {
	if storedBy == 0 {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.distrusted = append(d.distrusted, distrusted{owner: owner, device: dev, storedBy: storedBy, text: text})
}

// trust is for an object that is destroyed, whose values no kernel may use any more.
func (d *Driver) trust(owner any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.distrusted = slices.DeleteFunc(d.distrusted, func(v distrusted) bool { return v.owner == owner })
}

// checkDistrusted comes before each launch, and fails if the kernel could meet a distrusted value.
func (d *Driver) checkDistrusted(dev *device, seq uint64) *worker.Failure {
	d.mu.Lock()
	defer d.mu.Unlock()
	for i := range d.distrusted {
		switch v := &d.distrusted[i]; {
		case v.device != dev:
		case seq == v.storedBy:
			v.isRerun = true
		case seq > v.storedBy && !v.isRerun:
			return unrecoverable("%s", v.text)
		}
	}
	return nil
}

// noteSavedOutput follows a Write of what a launch wrote in an earlier worker, which takes the place of that launch.
func (d *Driver) noteSavedOutput(dev *device, seq uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for i := range d.distrusted {
		if v := &d.distrusted[i]; v.device == dev && seq > v.storedBy {
			v.isRerun = false
		}
	}
}

// compareHandles tells the client the handle of a new texture, or deals with the other handles that the texture had in earlier workers.
func (d *Driver) compareHandles(t *texture) {
	if len(t.spec.DriverHandles) == 0 {
		t.spec.DriverHandles = []uint64{t.handle}
		d.client.Amend(t.id, op.Spec{Texture: t.spec}.Encode())
	}
	for _, old := range t.spec.DriverHandles {
		switch {
		case old == t.handle || t.spec.StoredBy == 0:
		case old >= minAddress:
			d.stale.former.add(place{interval.Span{From: old, To: old + 1}, t, storedHandle})
		default:
			d.distrust(t, t.device, t.spec.StoredBy, textureMayBeInMemory)
		}
	}
}

// storesParamAt reports whether the kernel may store the parameter that holds a byte.
func (f *function) storesParamAt(offset int) bool {
	i := slices.IndexFunc(f.params, func(p op.Param) bool { return uint32(offset)-p.Offset < p.Size })
	return i >= 0 && f.stores&op.StoresParam(i) != 0
}

// noteStoredTexture comes before a launch that may store a texture's handle.
func (d *Driver) noteStoredTexture(t *texture, seq uint64) {
	if t.stored {
		return
	}
	t.stored = true
	if t.handle >= minAddress {
		d.stale.present.add(place{interval.Span{From: t.handle, To: t.handle + 1}, t, storedHandle})
	}
	isNew := remember(&t.spec.DriverHandles, t.handle)
	if t.spec.StoredBy == 0 {
		t.spec.StoredBy, isNew = seq, true
	}
	if isNew {
		d.client.Amend(t.id, op.Spec{Texture: t.spec}.Encode())
	}
}

// noteOtherStores comes before each launch, for the values that a kernel does not get from its parameters.
func (d *Driver) noteOtherStores(f *function, seq uint64) {
	if f.stores&op.StoresVariable != 0 {
		d.inVariables = slices.DeleteFunc(d.inVariables, func(t *texture) bool {
			if t.device == f.module.device {
				d.noteStoredTexture(t, seq)
			}
			return t.stored
		})
	}
	if mod := f.module; f.stores&op.StoresFunction != 0 && mod.block == nil && mod.notes.StoredBy == 0 {
		mod.notes.StoredBy, mod.notes.Storer = seq, f.name
		d.amendModule(mod)
	}
}
