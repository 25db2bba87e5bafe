package driver

import (
	"encoding/hex"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/native"
	"durans/internal/api/cuda/op"
	"durans/internal/protocol/command"
	"durans/internal/worker"
)

// maxFunctionAttribute is more than the number of any CUfunction_attribute.
const maxFunctionAttribute = 32

// function is a kernel.
type function struct {
	module     *module
	name       string
	handle     abi.CUfunction
	stores     op.Stores
	params     []op.Param
	paramBytes uint64
	attributes settings[int32]
}

// findFunction returns one of a module's kernels, with the layout of its parameters.
func findFunction(mod *module, name string) (*function, abi.CUresult) {
	f := &function{module: mod, name: name}
	r := native.ModuleGetFunction(&f.handle, mod.handle, cString(name))
	for r == success {
		var offset, size uint64
		r = native.FuncGetParamInfo(f.handle, uint64(len(f.params)), &offset, &size)
		if r == abi.CUDA_ERROR_INVALID_VALUE { // the driver has no other way to tell how many there are
			return f, success
		}
		f.params = append(f.params, op.Param{Offset: uint32(offset), Size: uint32(size)})
		f.paramBytes = max(f.paramBytes, offset+size)
	}
	return nil, r
}

func (d *Driver) createFunction(c *command.Command, spec *op.Function) ([]byte, *worker.Failure) {
	mod := lookUp[module](d, spec.Module)
	if mod == nil {
		return nil, missing(spec.Module)
	}
	defer mod.device.enter()()
	f, r := findFunction(mod, spec.Name)
	if r != success {
		return nil, classify(r)
	}
	f.attributes = settings[int32]{
		get: func(name int32, value *int32) abi.CUresult {
			return native.FuncGetAttribute(value, abi.CUfunction_attribute(name), f.handle)
		},
		set: func(name, value int32) abi.CUresult {
			return native.FuncSetAttribute(f.handle, abi.CUfunction_attribute(name), value)
		},
	}
	if spec.Stores == nil {
		stores := mod.kernel(spec.Name).Stores
		spec.Stores = &stores
		d.client.Amend(c.Object, op.Spec{Function: spec}.Encode())
	}
	f.stores = *spec.Stores
	answer, failure := f.configure(c, spec)
	if failure == nil {
		d.add(c.Object, f)
	}
	return answer, failure
}

// configure sets the kernel's attributes, and returns its FunctionInfo unless the client has that already.
func (f *function) configure(c *command.Command, spec *op.Function) ([]byte, *worker.Failure) {
	if r := f.attributes.apply(spec.Attributes); r != success || c.Flags&command.Replay != 0 {
		return nil, classify(r)
	}
	kernel := f.module.kernel(spec.Name)
	info := op.FunctionInfo{
		Params: f.params, Attributes: map[int32]int32{}, Stores: &f.stores,
		Ordering: kernel.Ordering, Varies: kernel.Varies, Races: kernel.Races, Prints: kernel.Prints, Refusal: kernel.Refusal(),
	}
	for name := range int32(maxFunctionAttribute) {
		var value int32
		r := f.attributes.get(name, &value)
		if r == success {
			info.Attributes[name] = value
		} else if severity(r) != worker.Refused {
			return nil, classify(r)
		}
	}
	return op.Marshal(info), nil
}

func (d *Driver) occupancy(q *op.OccupancyQuestion) ([]byte, *worker.Failure) {
	f := lookUp[function](d, q.Function)
	if f == nil {
		return nil, missing(q.Function)
	}
	defer f.module.device.enter()()
	var blocks, threads int32
	var shared uint64
	switch q.Kind {
	case op.ActiveBlocks:
		r := native.OccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&blocks, f.handle, q.Threads, q.SharedMemory, q.Flags)
		return op.Marshal(op.Numbers{uint64(blocks)}), classify(r)
	case op.PotentialBlockSize:
		r := native.OccupancyMaxPotentialBlockSizeWithFlags(&blocks, &threads, f.handle, 0, q.SharedMemory, q.Threads, q.Flags)
		return op.Marshal(op.Numbers{uint64(blocks), uint64(threads)}), classify(r)
	case op.AvailableSharedMemory:
		r := native.OccupancyAvailableDynamicSMemPerBlock(&shared, f.handle, q.Blocks, q.Threads)
		return op.Marshal(op.Numbers{shared}), classify(r)
	case op.ActiveClusters:
		return f.askAboutClusters(q, native.OccupancyMaxActiveClusters)
	case op.PotentialClusterSize:
		return f.askAboutClusters(q, native.OccupancyMaxPotentialClusterSize)
	}
	return nil, malformed(errNoSpec)
}

func (f *function) askAboutClusters(q *op.OccupancyQuestion, ask func(*int32, abi.CUfunction, *abi.CUlaunchConfig) abi.CUresult) ([]byte, *worker.Failure) {
	attributes, err := hex.DecodeString(q.Attributes)
	if err != nil {
		return nil, malformed(err)
	}
	l := launcher{work: op.Launch{Grid: q.Grid, Block: q.Block, SharedMemory: uint32(q.SharedMemory), Attributes: attributes}}
	var count int32
	r := ask(&count, f.handle, l.configure(f.module.device.stream))
	return op.Marshal(op.Numbers{uint64(count)}), classify(r)
}
