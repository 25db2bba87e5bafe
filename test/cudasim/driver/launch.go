package driver

import (
	"os"
	"strings"

	"durans/internal/api/cuda/abi"
	"durans/test/cudasim/interp"
)

// launch is one queued run of a kernel.
type launch struct {
	interp.Launch
	function *function
	id       uint64
	seed     uint64
	stack    int
}

func shape(gridX, gridY, gridZ, blockX, blockY, blockZ, shared uint32) interp.Launch {
	return interp.Launch{Grid: [3]uint32{gridX, gridY, gridZ}, Block: [3]uint32{blockX, blockY, blockZ}, DynamicShared: int(shared)}
}

func (f *function) checkShape(l *interp.Launch) {
	gridLimits, blockLimits := [3]uint32{maxGridWidth, maxGridHeight, maxGridHeight}, [3]uint32{maxBlockThreads, maxBlockThreads, maxBlockDepth}
	for i := range 3 {
		require(l.Grid[i] > 0 && l.Grid[i] <= gridLimits[i] && l.Block[i] > 0 && l.Block[i] <= blockLimits[i], invalidValue)
		require(f.ReqThreads[0] == 0 || int(l.Block[i]) == max(f.ReqThreads[i], 1), invalidValue)
	}
	l.Cluster = f.cluster(l.Cluster)
	for i, size := range l.Cluster {
		require(l.Grid[i]%max(size, 1) == 0, invalidCluster)
	}
	threads := int32(volume(l.Block))
	require(threads <= f.maxThreads(), invalidValue)
	require(l.DynamicShared <= int(f.attribute(abi.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)), invalidValue)
	if l.Cooperative {
		resident := uint64(f.activeBlocks(threads, uint64(l.DynamicShared))) * multiprocessors
		require(volume(l.Grid) <= resident, abi.CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE)
	}
}

// gatherParams copies a launch's arguments, which the program gives either one by one or, in extra, as one buffer.
func (c *call) gatherParams(f *function, params, extra *abi.Pointer) []byte {
	require(params == nil || extra == nil, invalidValue)
	if extra != nil {
		return f.paramsFrom(extraBuffer(extra))
	}
	c.needLayout(f.kernelInfo)
	gathered := make([]byte, f.ParamSize())
	for i, pointer := range elements(params, uint32(len(f.Params))) {
		require(pointer != 0, invalidValue)
		copy(gathered[f.Params[i].Offset:], pointer.Bytes(uint64(f.Params[i].Size)))
	}
	return gathered
}

func extraBuffer(extra *abi.Pointer) []byte {
	var buffer abi.Pointer
	var size uint64
	for i := 0; element(extra, i) != abi.CU_LAUNCH_PARAM_END_AS_INT; i += 2 {
		switch key, value := element(extra, i), element(extra, i+1); {
		case key == abi.CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT:
			buffer = value
		case key == abi.CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT && value != 0:
			size = *abi.At[uint64](value)
		default:
			fail(invalidValue)
		}
	}
	require(size <= maxParamBytes, invalidValue)
	return elements(abi.At[byte](buffer), size)
}

// paramsFrom copies a buffer of arguments, which may end in padding.
func (f *function) paramsFrom(buffer []byte) []byte {
	require(len(buffer) >= f.ParamSize(), invalidValue)
	return append([]byte(nil), buffer...)
}

func (c *call) launch(handle abi.CUfunction, stream abi.CUstream, l interp.Launch, params, extra *abi.Pointer) abi.CUresult {
	s := c.capturable(stream)
	f := c.launchable(handle, s.context)
	l.Params = c.gatherParams(f, params, extra)
	if s.capture != nil {
		t := kernelTask(f, l)
		c.noteKernel(&t, handle)
		return s.record(t)
	}
	return s.launch(f, l)
}

func (s *stream) launch(f *function, l interp.Launch) abi.CUresult {
	ctx := s.context
	f.checkShape(&l)
	l.Kernel = f.entry
	queued := &launch{Launch: l, function: f, id: ctx.newID(), seed: ctx.random.Uint64()}
	queued.stack = interp.DefaultStackSize + int(ctx.limits[abi.CU_LIMIT_STACK_SIZE])
	if f.module.Unopened {
		ctx.needHistory()
	}
	if f.isHelper || !ctx.drops(launchCommand) {
		s.enqueueLaunch(work{run: queued.run})
	}
	return success
}

// run is called without the lock.
func (l *launch) run() abi.CUresult {
	ctx := l.function.module.context
	ctx.device.running.Lock()
	defer ctx.device.running.Unlock()
	if result := l.admit(); result != success {
		return result
	}
	a := &access{context: ctx}
	if l.Kernel == nil {
		return a.finish(l.mix(a))
	}
	if l.function.Name == hashKernel && !ctx.settings.interpretHash {
		return a.finish(l.hash(a))
	}
	return a.finish(l.interpret(a))
}

// admit returns the error, if any, that ends a launch before it starts.
func (l *launch) admit() abi.CUresult {
	ctx := l.function.module.context
	ctx.mu.Lock()
	defer ctx.mu.Unlock()
	if l.function.module.unloaded {
		return abi.CUDA_ERROR_INVALID_PC
	}
	if l.function.isHelper {
		return ctx.sticky
	}
	return ctx.countLaunch(l.function.Name)
}

// countLaunch is admit for one of the program's launches, which the injected fault may take the place of.
func (ctx *context) countLaunch(name string) abi.CUresult {
	fault := ctx.settings.fault
	if fault.code == success || fault.device >= 0 && fault.device != ctx.device.index || !strings.Contains(name, fault.kernel) {
		return ctx.sticky
	}
	ctx.programLaunches++
	if ctx.programLaunches == fault.after+1 && (fault.onceFile == "" || createdAnew(fault.onceFile)) {
		return fault.code
	}
	return ctx.sticky
}

func createdAnew(path string) bool {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
	if err != nil {
		if !os.IsExist(err) {
			complain("CUDA_SIM_FAULT_ONCE: %v", err)
		}
		return false
	}
	file.Close()
	return true
}

func (l *launch) interpret(a *access) abi.CUresult {
	ctx := a.context
	fault := l.function.module.instance.Launch(l.Launch, &interp.Environment{
		Memory:  a,
		Texture: func(handle uint64) *interp.Texture { return a.texture(l.id, handle, false) },
		Surface: func(handle uint64) *interp.Texture { return a.texture(l.id, handle, true) },
		Stdout:  printWriter{ctx}, Stderr: assertWriter{ctx},
		Malloc: a.malloc, Free: a.free, Cancel: &ctx.cancel,
		Seed: l.seed, Shuffle: !ctx.settings.inOrder, StackSize: l.stack, Multiprocessors: multiprocessors,
	})
	if fault == nil || fault.Kind == interp.Cancelled {
		return success
	}
	// A fault that may be the interpreter's own limit, and not the program's mistake, is always explained.
	result := abi.CUresult(fault.Kind)
	if !result.EndsContext() {
		result = abi.CUDA_ERROR_ILLEGAL_INSTRUCTION
	}
	if ctx.settings.verbose || result == abi.CUDA_ERROR_ILLEGAL_INSTRUCTION || fault.Kind == interp.Deadlock {
		complain("%v", fault)
	}
	return result
}

func (c *call) LaunchKernel(handle abi.CUfunction, gridX, gridY, gridZ, blockX, blockY, blockZ, shared uint32, stream abi.CUstream,
	params, extra *abi.Pointer) abi.CUresult {
	return c.launch(handle, stream, shape(gridX, gridY, gridZ, blockX, blockY, blockZ, shared), params, extra)
}

func (c *call) LaunchCooperativeKernel(handle abi.CUfunction, gridX, gridY, gridZ, blockX, blockY, blockZ, shared uint32, stream abi.CUstream,
	params *abi.Pointer) abi.CUresult {
	l := shape(gridX, gridY, gridZ, blockX, blockY, blockZ, shared)
	l.Cooperative = true
	return c.launch(handle, stream, l, params, nil)
}

func (c *call) LaunchKernelEx(config *abi.CUlaunchConfig, handle abi.CUfunction, params, extra *abi.Pointer) abi.CUresult {
	require(config != nil, invalidValue)
	l := shape(config.GridDimX, config.GridDimY, config.GridDimZ, config.BlockDimX, config.BlockDimY, config.BlockDimZ, config.SharedMemBytes)
	l.Cluster = givenCluster(config)
	var completion *event
	for _, attribute := range elements(config.Attrs, config.NumAttrs) {
		switch attribute.Id {
		case abi.CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
			l.Cooperative = *attribute.Value.Cooperative() != 0
		case abi.CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT, abi.CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
			completion = lookup[event](c, attribute.Value.LaunchCompletionEvent().Event)
			require(!completion.timed, invalidValue)
		default: // the others are hints
			require(attribute.Id >= 0 && attribute.Id <= abi.CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING, invalidValue)
		}
	}
	result := c.launch(handle, config.HStream, l, params, extra)
	if completion != nil {
		completion.record(c.streamNamed(config.HStream))
	}
	return result
}
