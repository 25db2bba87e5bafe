package core

import (
	"maps"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
	"durans/internal/client/engine"
	"durans/internal/protocol/command"
)

// function is one of a module's kernels.
type function struct {
	module *module
	handle uintptr // zero once the module has been unloaded
	id     command.ID
	name   []byte // with a NUL
	kernel engine.Kernel

	info      op.FunctionInfo
	paramSize uint32
	// requiredCluster is zeros unless the kernel or its attributes fix the shape of its clusters.
	requiredCluster [3]uint32
	// set holds the attributes that the worker's function has been given.
	set map[int32]int32
	// maxShared is the program's limit on dynamic shared memory, which may be below the worker's.
	maxShared uint32

	accepted  map[launchShape]bool // the shapes with which the driver has taken a launch
	lastShape launchShape          // one of those
	occupancy map[op.OccupancyQuestion][2]uint64
	legacy    legacyLaunch
}

func (f *function) destroy() {
	x := f.module.context
	x.handles.remove(f.handle)
	f.handle = 0
	x.batch.revokePermits()
	x.client.Destroy(f.id)
}

func (f *function) spec(attributes map[int32]int32) op.Spec {
	return op.Spec{Function: &op.Function{Module: f.module.id, Name: f.kernel.Name, Attributes: attributes, Stores: f.info.Stores}}
}

// learn takes the answer to the function's Create or Change.
func (f *function) learn(data []byte, result abi.CUresult) abi.CUresult {
	var info op.FunctionInfo
	if result = decode(data, &info, result); result != success {
		return result
	}
	f.info = info
	for i := range f.requiredCluster {
		f.requiredCluster[i] = uint32(info.Attributes[int32(abi.CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH)+int32(i)])
	}
	f.accepted, f.lastShape = map[launchShape]bool{}, launchShape{}
	f.occupancy = map[op.OccupancyQuestion][2]uint64{}
	return success
}

func (f *function) attribute(a abi.CUfunction_attribute) (value int32, known bool) {
	if a == abi.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES {
		return int32(f.maxShared), true
	}
	value, known = f.info.Attributes[int32(a)]
	return value, known
}

func (c *call) functionNamed(m *module, name string) (*function, abi.CUresult) {
	if f := m.functions[name]; f != nil {
		return f, success
	}
	f := &function{module: m, name: cString(name), kernel: engine.Kernel{Name: name, Label: op.KernelLabel(name)}}
	id, data, result := c.create(m.context.session, f.spec(nil), 0)
	if result = f.learn(data, result); result != success {
		return nil, result
	}
	if first := m.functions[name]; first != nil { // another thread has asked for the function meanwhile
		c.client.Destroy(id)
		return first, success
	}
	f.id = id
	f.kernel.Ordering, f.kernel.Varies, f.kernel.Races = f.info.Ordering, f.info.Varies, f.info.Races
	f.maxShared = uint32(f.info.Attributes[int32(abi.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)])
	for _, p := range f.info.Params {
		f.paramSize = max(f.paramSize, p.Offset+p.Size)
	}
	f.handle = c.handles.add(f)
	m.functions[name] = f
	if m.library != nil {
		return f, c.applyKernelAttributes(f)
	}
	return f, success
}

// function finds a function. A library's kernel stands for its function in the current context.
func (c *call) function(handle abi.CUfunction) (*function, abi.CUresult) {
	if f := lookup[function](c.driver, handle); f != nil {
		return f, c.status(f.module.context.session)
	}
	x, result := c.context()
	if result != success {
		return nil, result
	}
	return c.functionIn(x, handle)
}

// functionIn finds a function, or a library's kernel in a context.
func (c *call) functionIn(x *context, handle abi.CUfunction) (*function, abi.CUresult) {
	if f := lookup[function](c.driver, handle); f != nil {
		return f, success
	}
	if k := lookup[kernel](c.driver, handle); k != nil {
		return c.kernelIn(x, k)
	}
	return nil, invalidHandle
}

func (c *call) setAttribute(f *function, a abi.CUfunction_attribute, value int32) abi.CUresult {
	s := f.module.context.session
	old, known := f.info.Attributes[int32(a)]
	isShared := a == abi.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
	switch given, wasSet := f.set[int32(a)]; {
	case isShared && value >= 0 && value <= old:
		// The worker keeps its higher limit, which launches that have not run yet may need.
		f.setMaxShared(uint32(value))
		return success
	case wasSet && given == value:
		return success
	case known && !isShared && a != abi.CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
		// The attribute changes what a launch means, and a Change would overtake the launches that are deferred.
		if result := c.finishSession(s); result != success {
			return result
		}
	}
	set := map[int32]int32{}
	maps.Copy(set, f.set)
	set[int32(a)] = value
	if result := f.learn(c.change(s, f.id, f.spec(set))); result != success {
		return result
	}
	f.set = set
	if isShared {
		f.maxShared = uint32(value)
	}
	c.batch.revokePermits()
	return success
}

func (f *function) setMaxShared(size uint32) {
	if size < f.maxShared {
		f.module.context.batch.revokePermits()
	}
	f.maxShared = size
}

// FuncGetAttribute is cuFuncGetAttribute.
func (c *call) FuncGetAttribute(to *int32, a abi.CUfunction_attribute, handle abi.CUfunction) abi.CUresult {
	f, result := c.function(handle)
	if result != success {
		return result
	}
	return f.answerAttribute(to, a)
}

func (f *function) answerAttribute(to *int32, a abi.CUfunction_attribute) abi.CUresult {
	value, known := f.attribute(a)
	if !known {
		return invalidValue
	}
	return answer(to, value)
}

// FuncSetAttribute is cuFuncSetAttribute.
func (c *call) FuncSetAttribute(handle abi.CUfunction, a abi.CUfunction_attribute, value int32) abi.CUresult {
	f, result := c.function(handle)
	if result != success {
		return result
	}
	return c.setAttribute(f, a, value)
}

// FuncSetCacheConfig is cuFuncSetCacheConfig. The driver too is free to ignore the preference.
func (c *call) FuncSetCacheConfig(handle abi.CUfunction, config abi.CUfunc_cache) abi.CUresult {
	if uint32(config) > uint32(abi.CU_FUNC_CACHE_PREFER_EQUAL) {
		return invalidValue
	}
	return c.FuncLoad(handle)
}

// FuncSetSharedMemConfig is cuFuncSetSharedMemConfig, which has no effect on any device that CUDA 12 supports.
func (c *call) FuncSetSharedMemConfig(handle abi.CUfunction, config abi.CUsharedconfig) abi.CUresult {
	if uint32(config) > uint32(abi.CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE) {
		return invalidValue
	}
	return c.FuncLoad(handle)
}

// FuncLoad is cuFuncLoad. A function is loaded as soon as it has a handle.
func (c *call) FuncLoad(handle abi.CUfunction) abi.CUresult {
	_, result := c.function(handle)
	return result
}

// FuncIsLoaded is cuFuncIsLoaded.
func (c *call) FuncIsLoaded(state *abi.CUfunctionLoadingState, handle abi.CUfunction) abi.CUresult {
	if result := c.FuncLoad(handle); result != success {
		return result
	}
	return answer(state, abi.CU_FUNCTION_LOADING_STATE_LOADED)
}

// FuncGetModule is cuFuncGetModule.
func (c *call) FuncGetModule(to *abi.CUmodule, handle abi.CUfunction) abi.CUresult {
	f, result := c.function(handle)
	if result != success {
		return result
	}
	return answerHandle(to, f.module.handle)
}

// FuncGetName is cuFuncGetName.
func (c *call) FuncGetName(name **byte, handle abi.CUfunction) abi.CUresult {
	f, result := c.function(handle)
	if result != success {
		return result
	}
	return answerText(name, f.name)
}

// FuncGetParamInfo is cuFuncGetParamInfo.
func (c *call) FuncGetParamInfo(handle abi.CUfunction, index uint64, offset, size *uint64) abi.CUresult {
	f, result := c.function(handle)
	if result != success {
		return result
	}
	return f.answerParam(index, offset, size)
}

func (f *function) answerParam(index uint64, offset, size *uint64) abi.CUresult {
	if index >= uint64(len(f.info.Params)) {
		return invalidValue
	}
	answerIfAsked(size, uint64(f.info.Params[index].Size))
	return answer(offset, uint64(f.info.Params[index].Offset))
}
