package core

import (
	"time"

	"golang.org/x/sys/unix"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
	"durans/internal/protocol/command"
)

type module struct {
	context *context
	handle  uintptr
	id      command.ID
	library *library // nil unless the module is a library's code in one context

	kernels   []string
	listed    map[string]uint64  // the size of each variable
	variables map[string]*region // those that are allocations
	literals  command.ID         // zero if the module has none that may move
	functions map[string]*function
}

func (m *module) destroy() {
	x := m.context
	delete(x.owned, m)
	x.handles.remove(m.handle)
	if m.library != nil && m.library.modules[x] == m {
		delete(m.library.modules, x)
	}
	for _, f := range m.functions {
		f.destroy()
	}
	for _, v := range m.variables {
		x.withdraw(v)
		x.destroyMemory(v.mem)
	}
	if m.literals != 0 {
		x.client.Destroy(m.literals)
	}
	x.client.Destroy(m.id)
}

// loadModule loads an image, and makes an allocation of each variable that its kernels may write, so that checkpoints save them.
func (c *call) loadModule(x *context, image []byte, options *compilerOptions) (*module, abi.CUresult) {
	if len(image) > maxImage {
		return nil, c.refuse("loading a module", "images of 1 GiB or more", "build the code for fewer architectures")
	}
	start := time.Now()
	id, data, result := c.create(x.session, op.Spec{Module: &op.Module{Device: x.queue.ID(), Options: options.values, Image: image}}, 0)
	var info op.ModuleInfo
	result = decode(data, &info, result)
	options.report(info.Logs, time.Since(start))
	if info.Refusal != "" {
		return nil, c.refuseWith(info.Refusal, "a module is refused: "+info.Refusal)
	}
	if result != success {
		return nil, result
	}
	m := &module{context: x, id: id, kernels: info.Kernels, variables: map[string]*region{}, functions: map[string]*function{}}
	if result := c.addVariables(m, info.Variables); result != success {
		m.destroy()
		return nil, result
	}
	m.handle = c.handles.add(m)
	x.owned[m] = true
	return m, success
}

// module finds a module, with an error unless its context can take more work.
func (c *call) module(handle abi.CUmodule) (*module, abi.CUresult) {
	m := lookup[module](c.driver, handle)
	if m == nil {
		return nil, invalidHandle
	}
	return m, c.status(m.context.session)
}

func (c *call) loadForProgram(handle *abi.CUmodule, image []byte, options *compilerOptions) abi.CUresult {
	x, result := c.context()
	if result != success {
		return result
	}
	if handle == nil {
		return invalidValue
	}
	m, result := c.loadModule(x, image, options)
	if result != success {
		return result
	}
	return answerHandle(handle, m.handle)
}

// ModuleLoad is cuModuleLoad.
func (c *call) ModuleLoad(handle *abi.CUmodule, path *byte) abi.CUresult {
	image, result := readImage(path)
	if result != success {
		return result
	}
	return c.loadForProgram(handle, image, new(compilerOptions))
}

// ModuleLoadDataEx is cuModuleLoadDataEx.
func (c *call) ModuleLoadDataEx(handle *abi.CUmodule, image abi.Pointer, count uint32, names *abi.CUjit_option, values *abi.Pointer) abi.CUresult {
	if image == 0 {
		return invalidValue
	}
	options, result := c.readOptions(count, names, values)
	if result != success {
		return result
	}
	return c.loadForProgram(handle, imageAt(image), &options)
}

// ModuleLoadData is cuModuleLoadData.
func (c *call) ModuleLoadData(handle *abi.CUmodule, image abi.Pointer) abi.CUresult {
	return c.ModuleLoadDataEx(handle, image, 0, nil, nil)
}

// ModuleLoadFatBinary is cuModuleLoadFatBinary.
func (c *call) ModuleLoadFatBinary(handle *abi.CUmodule, image abi.Pointer) abi.CUresult {
	return c.ModuleLoadData(handle, image)
}

// ModuleUnload is cuModuleUnload, which waits for the device as the driver's does.
func (c *call) ModuleUnload(handle abi.CUmodule) abi.CUresult {
	m := lookup[module](c.driver, handle)
	switch {
	case m == nil:
		return invalidHandle
	case m.library != nil:
		return abi.CUDA_ERROR_NOT_PERMITTED
	}
	return c.finishAndDestroy(m.context, m)
}

// ModuleGetFunction is cuModuleGetFunction.
func (c *call) ModuleGetFunction(to *abi.CUfunction, handle abi.CUmodule, name *byte) abi.CUresult {
	m, result := c.module(handle)
	if result != success {
		return result
	}
	if to == nil || name == nil {
		return invalidValue
	}
	f, result := c.functionNamed(m, unix.BytePtrToString(name))
	if result != success {
		return result
	}
	return answerHandle(to, f.handle)
}

// ModuleGetFunctionCount is cuModuleGetFunctionCount.
func (c *call) ModuleGetFunctionCount(count *uint32, handle abi.CUmodule) abi.CUresult {
	m, result := c.module(handle)
	if result != success {
		return result
	}
	return answer(count, uint32(len(m.kernels)))
}

// ModuleEnumerateFunctions is cuModuleEnumerateFunctions.
func (c *call) ModuleEnumerateFunctions(list *abi.CUfunction, room uint32, handle abi.CUmodule) abi.CUresult {
	m, result := c.module(handle)
	if result != success {
		return result
	}
	if list == nil {
		return invalidValue
	}
	for i := range min(int(room), len(m.kernels)) {
		f, result := c.functionNamed(m, m.kernels[i])
		if result != success {
			return result
		}
		listAt(list, room)[i] = abi.CUfunction(f.handle)
	}
	return success
}

// ModuleGetGlobal is cuModuleGetGlobal.
func (c *call) ModuleGetGlobal(address *abi.CUdeviceptr, size *uint64, handle abi.CUmodule, name *byte) abi.CUresult {
	m, result := c.module(handle)
	if result != success {
		return result
	}
	if name == nil || address == nil && size == nil {
		return invalidValue
	}
	v, result := c.variableNamed(m, unix.BytePtrToString(name))
	if result != success {
		return result
	}
	answerIfAsked(size, v.size)
	if address == nil {
		return success
	}
	if result := c.expose(v); result != success {
		return result
	}
	return answer(address, abi.CUdeviceptr(v.address))
}
