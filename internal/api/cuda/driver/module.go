package driver

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/image"
	"durans/internal/api/cuda/inventory"
	"durans/internal/api/cuda/native"
	"durans/internal/api/cuda/op"
	"durans/internal/protocol/command"
	"durans/internal/worker"
)

// module is loaded code.
type module struct {
	device *device
	handle abi.CUmodule
	// contents reads the image when it is first called, in the device's context. A replay needs it only for kernels that are new.
	contents func() (*image.Contents, error)
	block    *block // nil unless the module's variables are at fixed addresses
	// id, spec and notes are for amending the module's Create.
	id    command.ID
	spec  *op.Module
	notes moduleNotes
}

// moduleNotes is a module's Notes.
type moduleNotes struct {
	// Address, unless it is zero, is where the variables are in every worker.
	Address uint64
	// Contents is set if there is an Address, or if the payload's image is one that package image has prepared.
	Contents *image.Contents
	// StoredBy is the Seq of the first launch that may have stored a function's address that the driver chose, and Storer is its kernel.
	StoredBy uint64 `json:",omitempty"`
	Storer   string `json:",omitempty"`
}

// amendModule gives the client the module's image and notes as they are now.
func (d *Driver) amendModule(mod *module) {
	amended := *mod.spec
	amended.Notes = op.Marshal(mod.notes)
	d.client.Amend(mod.id, op.Spec{Module: &amended}.Encode())
}

func (d *Driver) createModule(c *command.Command, spec *op.Module) ([]byte, *worker.Failure) {
	dev := lookUp[device](d, spec.Device)
	if dev == nil {
		return nil, missing(spec.Device)
	}
	var notes moduleNotes
	if len(spec.Notes) > 0 {
		if err := json.Unmarshal(spec.Notes, &notes); err != nil {
			return nil, malformed(err)
		}
	}
	defer dev.enter()()
	// The copy outlasts the command, is aligned as the driver requires, and ends in a NUL.
	spec.Image = append(append(make([]byte, 0, len(spec.Image)+wordSize), spec.Image...), 0)
	mod := &module{device: dev, id: c.Object, spec: spec, notes: notes}
	replay := c.Flags&command.Replay != 0
	var info op.ModuleInfo
	var r abi.CUresult
	if notes.Contents != nil || replay {
		mod.handle, info.Logs, r = load(spec.Image, spec.Options)
	} else {
		notes.Contents, info.Logs, r = mod.loadFirst(spec)
	}
	if r != success {
		return op.Marshal(info), classify(r)
	}
	mod.contents = sync.OnceValues(func() (*image.Contents, error) {
		if notes.Contents != nil {
			return notes.Contents, nil
		}
		return mod.read(spec, d.libraries.cuobjdumps)
	})
	var f *worker.Failure
	if notes.Address != 0 {
		f = d.fix(mod, notes.Contents, notes.Address)
	} else if !replay {
		f = d.fixFirst(mod)
	}
	if f == nil && notes.Address == 0 && !replay && mod.notes.Contents != nil {
		d.amendModule(mod)
	}
	if f == nil && !replay {
		f = mod.describe(&info)
	}
	if f != nil {
		d.unload(mod)
	} else {
		d.add(c.Object, mod)
		d.distrust(mod, dev, notes.StoredBy, functionInMemory(notes.Storer))
	}
	return op.Marshal(info), f
}

// loadFirst loads an image that no worker has had. It loads PTX as package image has prepared it, and puts that in the spec, unless the
// driver refuses the prepared text. It returns the image's contents if it has had to read them.
func (mod *module) loadFirst(spec *op.Module) (contents *image.Contents, logs op.Logs, r abi.CUresult) {
	if image.KindOf(spec.Image) == image.PTX {
		var text string
		original := inventory.Text(spec.Image)
		contents, text, _ = image.Prepare(original) // the driver says what is wrong with text that cannot be parsed
		if text != original {
			prepared := append([]byte(text), 0)
			mod.handle, logs, r = load(prepared, spec.Options)
			if r == success || severity(r) != worker.Refused {
				spec.Image, mod.notes.Contents = prepared, contents
				return contents, logs, r
			}
			contents = nil
		}
	}
	mod.handle, logs, r = load(spec.Image, spec.Options)
	return contents, logs, r
}

// read finds out what a loaded image holds. The driver's linker makes a cubin of PTX that cannot be parsed.
func (mod *module) read(spec *op.Module, cuobjdumps func() []string) (contents *image.Contents, err error) {
	data := spec.Image[:len(spec.Image)-1]
	switch image.KindOf(spec.Image) {
	case image.Cubin:
		if text, r := mod.download(image.ContentsVariable); r == success {
			return image.Decode(text)
		}
		return image.ReadCubin(spec.Image)
	case image.Fatbin:
		attributes := &mod.device.info.Attributes
		return image.ReadFatbin(cuobjdumps(), data, int(attributes[abi.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR]),
			int(attributes[abi.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR]))
	}
	contents, err = image.ReadPTX(inventory.Text(spec.Image))
	if err == nil || errors.Is(err, image.ErrUnlisted) {
		return contents, err
	}
	input := op.LinkInput{Type: int32(abi.CU_JIT_INPUT_PTX), Data: data}
	linked, r := runLinker(&op.LinkQuestion{Options: spec.Options, Inputs: []op.LinkInput{input}, Complete: true})
	if r != success {
		return nil, err
	}
	// The linker's image counts only if it has all of the module's kernels.
	contents, linkedErr := image.ReadCubin(linked.Image)
	kernels, known := mod.kernelNames()
	if linkedErr != nil || len(contents.Kernels) == 0 || known && !slices.Equal(kernels, slices.Sorted(maps.Keys(contents.Kernels))) {
		return nil, err
	}
	return contents, nil
}

// download returns the bytes of a variable, at the address that the driver gave it.
func (mod *module) download(name string) ([]byte, abi.CUresult) {
	var address abi.CUdeviceptr
	var size uint64
	if r := native.ModuleGetGlobal(&address, &size, mod.handle, cString(name)); r != success {
		return nil, r
	}
	data := make([]byte, size)
	return data, native.MemcpyDtoH(pointerTo(data), address, size)
}

// locate returns where a variable is.
func (mod *module) locate(name string) (address, size uint64, r abi.CUresult) {
	if mod.block != nil {
		if at, fixed := mod.block.variables[name]; fixed {
			return at.From, at.To - at.From, success
		}
	}
	r = native.ModuleGetGlobal((*abi.CUdeviceptr)(&address), &size, mod.handle, cString(name))
	return address, size, r
}

// driverState names a variable that no image lists, by which a driver can have some state of its own checkpointed.
// NVIDIA's driver has none. The stand-in's opaque mode keeps its hash of all launches there.
const driverState = image.Prefix + "driver_state"

// describe lists the module's variables and kernels, or refuses the module if some of its memory would be left out of checkpoints.
func (mod *module) describe(info *op.ModuleInfo) *worker.Failure {
	refuse := func(text string) *worker.Failure {
		info.Refusal = text
		return &worker.Failure{Severity: worker.Refused, Status: int32(abi.CUDA_ERROR_NOT_SUPPORTED), Text: text}
	}
	contents, err := mod.contents()
	if err != nil {
		return cmp.Or(mod.device.check(), refuse(fmt.Sprintf("Durans cannot list the variables of a module, which its checkpoints must include: %v", err)))
	}
	for i, v := range contents.Variables {
		_, size, r := mod.locate(v.Name)
		switch {
		case r == success && size > 0:
			onDemand := v.Optional && len(v.Pointers) == 0
			mayMove := onDemand && v.IsLiteral() && !mod.block.has(i)
			info.Variables = append(info.Variables, op.VariableInfo{Name: v.Name, Size: size, OnDemand: onDemand, Literal: mayMove})
		case r != success && severity(r) != worker.Refused:
			return classify(r)
		case r != success && !v.Constant && !v.Optional:
			return refuse(fmt.Sprintf("the driver cannot find the module's variable `%s`, which Durans's checkpoints must include; "+
				"declare it outside any function, with a name of its own and without `static`", v.Name))
		}
	}
	if _, size, r := mod.locate(driverState); r == success {
		info.Variables = append(info.Variables, op.VariableInfo{Name: driverState, Size: size})
	}
	var known bool
	info.Kernels, known = mod.kernelNames()
	if !known {
		info.Kernels = slices.Sorted(maps.Keys(contents.Kernels))
	}
	return nil
}

// kernelNames asks the driver for the module's kernels, and sorts them.
func (mod *module) kernelNames() (names []string, known bool) {
	var count uint32
	if native.ModuleGetFunctionCount(&count, mod.handle) != success {
		return nil, false
	}
	handles := make([]abi.CUfunction, count)
	if count > 0 && native.ModuleEnumerateFunctions(&handles[0], count, mod.handle) != success {
		return nil, false
	}
	for _, handle := range handles {
		var name *byte
		if native.FuncGetName(&name, handle) != success {
			return nil, false
		}
		names = append(names, unix.BytePtrToString(name))
	}
	slices.Sort(names)
	return names, true
}

// kernel returns what the module's code says of a kernel.
func (mod *module) kernel(name string) image.Kernel {
	contents, err := mod.contents()
	if err != nil { // an earlier worker could read the image, on a server that had cuobjdump
		return image.Kernel{Unread: err.Error(), Stores: op.StoresAnyHandle | op.StoresFunction}
	}
	return contents.Kernel(name)
}

// pointersIn returns the offsets of the words in a variable's initial data that hold an address which may differ in another worker.
func (mod *module) pointersIn(name string) map[uint64][]uint64 {
	contents, err := mod.contents()
	if err != nil {
		return nil
	}
	offsets := map[uint64][]uint64{}
	if i := slices.IndexFunc(contents.Variables, func(v image.Variable) bool { return v.Name == name }); i >= 0 {
		v := &contents.Variables[i]
		for _, p := range v.Pointers {
			// An address that is spelled out byte by byte is one word too, which starts at its lowest byte.
			if p.Shift == 0 && p.Offset+wordSize <= v.Size && !mod.block.has(p.Symbol) {
				offsets[p.Offset] = nil
			}
		}
	}
	return offsets
}

func (d *Driver) unload(mod *module) {
	native.ModuleUnload(mod.handle)
	d.trust(mod)
	if mod.block != nil {
		native.MemUnmap(abi.CUdeviceptr(mod.block.From), mod.block.size())
		d.releaseBlock(mod.block)
	}
}
