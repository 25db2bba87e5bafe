package driver

import (
	"slices"

	"durans/internal/api/cuda/abi"
	"durans/test/cudasim/image"
	"durans/test/cudasim/interp"
)

// A module is code in one context.
type module struct {
	*code
	context   *context
	handle    abi.CUmodule
	library   *library // if the module is a library's
	functions map[string]*function

	placed    bool
	variables []*region // in the order of the code's symbols
	text      span      // the addresses of its functions
	instance  *interp.Instance
	unloaded  bool
}

func (c *call) newModule(ctx *context, co *code) *module {
	m := &module{code: co, context: ctx, functions: map[string]*function{}}
	// Describing an unopened image starts cuobjdump, which can wait until the module is used.
	if !co.Unopened {
		m.place()
	}
	m.handle = abi.CUmodule(c.register(m, ctx))
	ctx.flushOutput()
	return m
}

// place gives the module's variables and functions their addresses, and the variables their first values.
func (m *module) place() {
	if m.placed {
		return
	}
	ctx := m.context
	var constants uint64
	for _, v := range m.describe().Variables {
		r := ctx.allocate(variable, v.Size)
		if r == nil {
			m.abandon(outOfMemory)
		}
		m.variables = append(m.variables, r)
		copy(r.store.bytes(0, r.reach, zeroing), v.Data)
		if v.Constant {
			constants += v.Size
		}
	}
	if constants > constantMemory {
		complain("the module has %d bytes of constants, and the limit is %d", constants, constantMemory)
		m.abandon(abi.CUDA_ERROR_INVALID_PTX)
	}
	if m.Program != nil {
		m.instantiate()
	}
	m.placed = true
}

func (m *module) instantiate() {
	size := roundUp(m.Program.CodeSize+1, allocationUnit)
	base := m.context.space.moduleHeap.take(size)
	if base == 0 {
		m.abandon(outOfMemory)
	}
	m.text = span{base, size}
	addresses := make([]uint64, len(m.Program.Variables))
	for i := range addresses {
		addresses[i] = m.variables[i].base
	}
	var err error
	m.instance, err = m.Program.Instantiate(m, addresses, base)
	if err != nil {
		complain("%v", err)
		m.abandon(abi.CUDA_ERROR_INVALID_PTX)
	}
}

// Region serves the interpreter while it writes the first values of variables, which happens under the lock.
func (m *module) Region(address uint64) (uint64, []byte) {
	r := m.context.space.at(address)
	if r == nil || r.kind != variable {
		return 0, nil
	}
	return r.base, r.store.data
}

// abandon undoes a part of place, and fails the call.
func (m *module) abandon(result abi.CUresult) {
	m.freeAddresses()
	fail(result)
}

func (m *module) freeAddresses() {
	for _, r := range m.variables {
		m.context.removeRegion(r)
	}
	if m.text.size > 0 {
		m.context.space.moduleHeap.give(m.text)
	}
	m.variables, m.text = nil, span{}
}

// unload does not wait: a launch that is still queued will fault.
func (m *module) unload() {
	m.unloaded = true
	m.endHistory()
	m.freeAddresses()
	for _, f := range m.functions {
		m.context.unregister(uint64(f.handle), m.context)
	}
	m.context.unregister(uint64(m.handle), m.context)
	m.context.flushOutput()
}

func (c *call) loadModule(out *abi.CUmodule, data []byte, options jitOptions) abi.CUresult {
	c.context()
	require(out != nil, invalidValue)
	co := c.open(data, options)
	return put(out, c.newModule(c.context(), co).handle)
}

func (c *call) ModuleLoad(out *abi.CUmodule, path *byte) abi.CUresult {
	return c.loadModule(out, readFile(path), nil)
}

func (c *call) ModuleLoadData(out *abi.CUmodule, data abi.Pointer) abi.CUresult {
	return c.loadModule(out, imageAt(data), nil)
}

func (c *call) ModuleLoadFatBinary(out *abi.CUmodule, data abi.Pointer) abi.CUresult {
	return c.ModuleLoadData(out, data)
}

func (c *call) ModuleLoadDataEx(out *abi.CUmodule, data abi.Pointer, count uint32, options *abi.CUjit_option, values *abi.Pointer) abi.CUresult {
	return c.loadModule(out, imageAt(data), readOptions(count, options, values))
}

func (c *call) module(handle abi.CUmodule) *module {
	c.context()
	return lookup[module](c, handle)
}

func (c *call) ModuleUnload(handle abi.CUmodule) abi.CUresult {
	m := c.module(handle)
	require(m.library == nil, abi.CUDA_ERROR_NOT_PERMITTED)
	m.unload()
	return success
}

func (c *call) ModuleGetLoadingMode(mode *abi.CUmoduleLoadingMode) abi.CUresult {
	if chosen, _ := lookupEnv("CUDA_MODULE_LOADING"); chosen == "EAGER" {
		return put(mode, abi.CU_MODULE_EAGER_LOADING)
	}
	return put(mode, abi.CU_MODULE_LAZY_LOADING)
}

func (c *call) ModuleGetFunction(out *abi.CUfunction, handle abi.CUmodule, name *byte) abi.CUresult {
	return put(out, c.module(handle).function(goString(name)).load().handle)
}

func (c *call) ModuleGetFunctionCount(count *uint32, handle abi.CUmodule) abi.CUresult {
	return put(count, uint32(len(c.listed(c.module(handle).code).Kernels)))
}

// ModuleEnumerateFunctions gives functions that are not loaded yet.
func (c *call) ModuleEnumerateFunctions(first *abi.CUfunction, room uint32, handle abi.CUmodule) abi.CUresult {
	m := c.module(handle)
	out, kernels := elements(first, room), c.listed(m.code).Kernels
	for i := range min(len(out), len(kernels)) {
		out[i] = m.function(kernels[i].Name).handle
	}
	return success
}

func (c *call) ModuleGetGlobal(address *abi.CUdeviceptr, size *uint64, handle abi.CUmodule, name *byte) abi.CUresult {
	m, wanted := c.module(handle), goString(name)
	require(address != nil || size != nil, invalidValue)
	if wanted == historyName && m.Unopened {
		putOptional(address, abi.CUdeviceptr(m.context.needHistory().base))
		putOptional(size, historySize)
		return success
	}
	i := slices.IndexFunc(c.listed(m.code).Variables, func(v image.Variable) bool { return v.Name == wanted })
	require(i >= 0, abi.CUDA_ERROR_NOT_FOUND)
	m.place()
	putOptional(address, abi.CUdeviceptr(m.variables[i].base))
	putOptional(size, m.variables[i].size)
	return success
}
