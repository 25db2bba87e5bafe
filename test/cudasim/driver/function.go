package driver

import (
	"strings"

	"durans/internal/api/cuda/abi"
	"durans/test/cudasim/image"
	"durans/test/cudasim/interp"
	"durans/test/cudasim/opaque"
)

// A function is a kernel of a module.
type function struct {
	*kernelInfo
	module     *module
	handle     abi.CUfunction
	loaded     bool
	attributes chosenAttributes
	isHelper   bool           // it is one of the worker's own kernels
	entry      *interp.Kernel // nil if its launches are opaque
	plan       *opaque.Plan   // made at the first opaque launch
	legacy     legacyLaunch
}

func (m *module) function(name string) *function {
	if m.functions[name] == nil {
		f := &function{kernelInfo: m.kernel(name), module: m, isHelper: strings.HasPrefix(name, image.HelperPrefix)}
		if m.Program != nil && (f.isHelper || !m.context.settings.opaque) {
			f.entry = m.Program.Kernel(name)
		}
		f.handle = abi.CUfunction(m.context.register(f, m.context))
		m.functions[name] = f
	}
	return m.functions[name]
}

func (f *function) load() *function {
	f.module.place()
	f.loaded = true
	return f
}

func (c *call) function(handle abi.CUfunction) *function {
	c.context()
	return lookup[function](c, handle)
}

// launchable is function for the calls that also take a library's kernel.
func (c *call) launchable(handle abi.CUfunction, ctx *context) *function {
	if k, ok := c.objects[uint64(handle)].(*kernel); ok {
		return c.moduleOf(k.library, ctx).function(k.Name).load()
	}
	f := lookup[function](c, handle)
	require(f.module.context == ctx, invalidHandle)
	return f.load()
}

// chosenAttributes holds the attributes that the program has set.
type chosenAttributes map[abi.CUfunction_attribute]int32

func (chosen chosenAttributes) with(k *kernelInfo, attribute abi.CUfunction_attribute, value int32) chosenAttributes {
	switch attribute {
	case abi.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
		require(value >= 0 && int(value)+k.SharedSize <= int(optInSharedLimit()), invalidValue)
	case abi.CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
		require(value >= -1 && value <= 100, invalidValue)
	case abi.CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, abi.CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, abi.CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
		abi.CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, abi.CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
		require(isHopper() && value >= 0, invalidValue)
	default:
		fail(invalidValue)
	}
	if chosen == nil {
		chosen = chosenAttributes{}
	}
	chosen[attribute] = value
	return chosen
}

func volume[N int | uint32](sides [3]N) uint64 {
	return uint64(max(sides[0], 1)) * uint64(max(sides[1], 1)) * uint64(max(sides[2], 1))
}

func (k *kernelInfo) maxThreads() int32 {
	for _, bound := range [...][3]int{k.ReqThreads, k.MaxThreads} {
		if bound[0] > 0 {
			return int32(min(volume(bound), maxBlockThreads))
		}
	}
	return maxBlockThreads
}

// attribute returns a kernel's attribute. The first of the program's choices that has the attribute decides it.
func (co *code) attribute(k *kernelInfo, attribute abi.CUfunction_attribute, choices ...chosenAttributes) int32 {
	for _, chosen := range choices {
		if value, ok := chosen[attribute]; ok {
			return value
		}
	}
	require(attribute >= 0 && attribute <= abi.CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE, invalidValue)
	var value int32
	switch attribute {
	case abi.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
		value = k.maxThreads()
	case abi.CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
		value = int32(k.SharedSize)
	case abi.CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES:
		for _, v := range co.describe().Variables {
			value += int32(v.Size) * boolToInt(v.Constant)
		}
	case abi.CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
		value = int32(k.LocalSize)
	case abi.CU_FUNC_ATTRIBUTE_NUM_REGS:
		value = 32 // so registers never limit occupancy
	case abi.CU_FUNC_ATTRIBUTE_PTX_VERSION, abi.CU_FUNC_ATTRIBUTE_BINARY_VERSION:
		value = int32(image.Architecture)
	case abi.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
		value = int32(defaultSharedLimit - k.SharedSize)
	case abi.CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
		value = -1
	}
	return value
}

// attribute prefers what was set for the function to what was set for its library's kernel.
func (f *function) attribute(attribute abi.CUfunction_attribute) int32 {
	var ofKernel chosenAttributes
	if l := f.module.library; l != nil && l.handles[f.Name] != nil {
		ofKernel = l.handles[f.Name].attributes[f.module.context.device]
	}
	return f.module.attribute(f.kernelInfo, attribute, f.attributes, ofKernel)
}

func (c *call) FuncGetAttribute(value *int32, attribute abi.CUfunction_attribute, handle abi.CUfunction) abi.CUresult {
	f := c.function(handle)
	require(f.loaded, abi.CUDA_ERROR_FUNCTION_NOT_LOADED)
	return put(value, f.attribute(attribute))
}

func (c *call) FuncSetAttribute(handle abi.CUfunction, attribute abi.CUfunction_attribute, value int32) abi.CUresult {
	f := c.function(handle)
	f.attributes = f.attributes.with(f.kernelInfo, attribute, value)
	return success
}

func (c *call) FuncSetCacheConfig(handle abi.CUfunction, config abi.CUfunc_cache) abi.CUresult {
	c.function(handle)
	checkCacheConfig(config)
	return success
}

func (c *call) FuncSetSharedMemConfig(handle abi.CUfunction, config abi.CUsharedconfig) abi.CUresult {
	c.function(handle)
	checkSharedConfig(config)
	return success
}

func (c *call) FuncGetModule(out *abi.CUmodule, handle abi.CUfunction) abi.CUresult {
	return put(out, c.function(handle).module.handle)
}

func (c *call) FuncGetName(name **byte, handle abi.CUfunction) abi.CUresult {
	return c.function(handle).putName(name)
}

func (c *call) FuncGetParamInfo(handle abi.CUfunction, index uint64, offset, size *uint64) abi.CUresult {
	return c.paramInfo(c.function(handle).kernelInfo, index, offset, size)
}

func (c *call) FuncIsLoaded(state *abi.CUfunctionLoadingState, handle abi.CUfunction) abi.CUresult {
	return put(state, abi.CUfunctionLoadingState(boolToInt(c.function(handle).loaded)))
}

func (c *call) FuncLoad(handle abi.CUfunction) abi.CUresult {
	c.function(handle).load()
	return success
}
