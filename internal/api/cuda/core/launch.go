package core

import (
	"encoding/binary"
	"fmt"
	"slices"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
	"durans/internal/client/engine"
	"durans/internal/protocol/command"
)

// arguments is a launch's parameters in one of the forms that a program may give them.
type arguments struct {
	// pointers has the address of each parameter. extra is the list of that name, which points to all of them in one buffer.
	pointers, extra *abi.Pointer
	packed          []byte
}

// maxShapes bounds the shapes that a function remembers.
const maxShapes = 4096

const (
	hostMemoryFeature = "host memory that kernels use directly"
	hostMemoryRemedy  = "allocate device memory, and copy explicitly"
)

// launch is every launch. The first launch of each shape waits for the driver to take it, so that a refusal is the driver's own.
func (c *call) launch(handle abi.CUfunction, l *op.Launch, args arguments, stream abi.CUstream) abi.CUresult {
	st, result := c.workStream(stream)
	if result != success {
		return result
	}
	f, result := c.checkLaunch(st.context, handle, l)
	if st.capture != nil {
		var w work
		if result == success {
			w, result = c.kernelWork(f, handle, *l, args)
		}
		return c.captureNode(st, w, result)
	}
	if result != success {
		return result
	}

	o := f.launchOp(st, l)
	start := len(o.Payload)
	o.Payload = append(o.Payload, make([]byte, f.paramSize)...)
	if result := c.collectParams(f, args, o.Payload[start:]); result != success {
		c.client.Discard(o)
		return result
	}
	if f.info.Prints {
		c.synchronized = c.printed.full()
	}

	shape := f.shapeOf(l)
	if shape == f.lastShape || f.accepted[shape] {
		f.lastShape = shape
		c.offerPermit(st, f, &shape)
		st.submit(o)
		return success
	}
	return c.launchNewShape(st, f, o, shape)
}

// checkLaunch finds a launch's function, and checks the launch apart from its parameters.
func (c *call) checkLaunch(x *context, handle abi.CUfunction, l *op.Launch) (*function, abi.CUresult) {
	f, result := c.functionIn(x, handle)
	switch {
	case result != success:
		return nil, result
	case f.module.context != x:
		return nil, invalidHandle
	case f.info.Refusal != "":
		return nil, c.refuseWith(f.info.Refusal, fmt.Sprintf("kernel %q is refused: %s", f.kernel.Label, f.info.Refusal))
	case !x.device.canRun(l) || l.SharedMemory > f.maxShared:
		return nil, invalidValue
	}
	return f, success
}

// launchOp returns the op of a launch. Its payload ends with the launch's Params.
func (f *function) launchOp(st *stream, l *op.Launch) *engine.Op {
	o := st.newOp(command.Exec)
	l.Function = f.id
	o.Payload = l.Append(o.Payload)
	o.Flags = command.Launch | command.Anywhere
	if f.info.Prints {
		o.Flags |= command.Prints
	}
	o.Kernel = &f.kernel
	o.Items = itemsIn(l)
	return o
}

func itemsIn(l *op.Launch) uint64 {
	return product(uint64(l.Grid[0])*uint64(l.Grid[1]), uint64(l.Grid[2])*threadsIn(l.Block))
}

func threadsIn(block [3]uint32) uint64 { return uint64(block[0]) * uint64(block[1]) * uint64(block[2]) }

// canRun reports whether a launch's grid and block are within the device's limits.
func (d *device) canRun(l *op.Launch) bool {
	for i := range abi.CUdevice_attribute(3) {
		grid, block := uint64(l.Grid[i]), uint64(l.Block[i])
		if min(grid, block) == 0 || grid > d.attribute(abi.CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X+i) || block > d.attribute(abi.CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X+i) {
			return false
		}
	}
	return threadsIn(l.Block) <= d.attribute(abi.CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
}

func (c *call) launchNewShape(st *stream, f *function, o *engine.Op, shape launchShape) abi.CUresult {
	if st.mustDefer() { // waiting for the verdict could mean waiting for a host function that needs this call to return
		if most, _ := f.attribute(abi.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK); threadsIn(shape.block) > uint64(most) {
			c.client.Discard(o)
			return abi.CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES
		}
		st.submit(o)
		return success
	}
	accepted, result := c.submitForVerdict(st, o)
	if accepted {
		f.accept(shape)
	}
	return result
}

func (f *function) accept(shape launchShape) {
	if len(f.accepted) == maxShapes {
		clear(f.accepted)
	}
	f.accepted[shape] = true
}

// submitForVerdict puts an op on a stream that is not blocked, and waits until the driver has taken or refused it.
func (c *call) submitForVerdict(st *stream, o *engine.Op) (accepted bool, result abi.CUresult) {
	verdict := new(engine.Event)
	o.Event = verdict
	st.count(o)
	accepted = c.client.Confirm(o)
	if verdict.State == engine.Refused {
		return false, abi.CUresult(verdict.Refusal)
	}
	return accepted, success // as natively, a kernel's own failure is left for a later call to return
}

// collectParams copies a launch's parameters into zeroed bytes.
func (c *call) collectParams(f *function, args arguments, to []byte) abi.CUresult {
	switch {
	case args.pointers != nil && args.extra != nil:
		return invalidValue
	case args.pointers != nil:
		for i, from := range listAt(args.pointers, len(f.info.Params)) {
			if from == 0 {
				return invalidValue
			}
			p := f.info.Params[i]
			copy(to[p.Offset:], from.Bytes(uint64(p.Size)))
		}
	default:
		if args.extra != nil {
			args.packed = extraBuffer(args.extra)
		}
		if copy(to, args.packed) < len(to) {
			return invalidValue
		}
	}
	if c.aliases > 0 {
		c.replaceAliases(to)
	}
	if len(c.host.items) > 0 {
		return c.checkHostPointers(f, to)
	}
	return success
}

// extraBuffer returns the parameters that an extra list points to, or nil if the list is not valid.
func extraBuffer(extra *abi.Pointer) []byte {
	var buffer, size abi.Pointer
	for i := 0; ; i += 2 {
		switch listAt(extra, i+1)[i] {
		case abi.CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT:
			buffer = listAt(extra, i+2)[i+1]
		case abi.CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT:
			size = listAt(extra, i+2)[i+1]
		case abi.CU_LAUNCH_PARAM_END_AS_INT:
			if buffer == 0 || size == 0 {
				return nil
			}
			return buffer.Bytes(min(*abi.At[uint64](size), maxParams))
		default:
			return nil
		}
	}
}

// maxParams is more than any device allows for a kernel's parameters.
const maxParams = 1 << 16

// checkHostPointers refuses a launch with a parameter that points to pinned memory, which a kernel could use natively.
// Such a word inside a structure may be only stale padding, so it is named only if a kernel then faults.
func (c *call) checkHostPointers(f *function, params []byte) abi.CUresult {
	for _, p := range f.info.Params {
		for at := uint32(roundUp(uint64(p.Offset), 8)); at+8 <= p.Offset+p.Size; at += 8 {
			if !c.pointsToPinned(params[at:]) {
				continue
			}
			if p.Size == 8 {
				return c.refuseHostPointer(f.kernel.Label)
			}
			f.module.context.gaveHostPointer = f.kernel.Label
		}
	}
	return success
}

// pointsToPinned reports whether the first eight bytes are an address in pinned memory.
func (c *call) pointsToPinned(bytes []byte) bool {
	word := binary.LittleEndian.Uint64(bytes)
	hull := c.host.hull()
	return word >= hull.From && word < hull.To && c.host.find(word) != nil
}

// suspectHostPointer follows a kernel's fault. It claims no more than it knows, since PyTorch leaves stale pointers in most structures.
func (c *call) suspectHostPointer(where string) {
	c.refuseWith(hostMemoryFeature, fmt.Sprintf("the fault may come from a pointer to pinned memory %s: Durans does not support %s; "+
		"if a kernel follows that pointer, %s", where, hostMemoryFeature, hostMemoryRemedy))
}

func (c *call) refuseHostPointer(kernel string) abi.CUresult {
	return c.refuse(fmt.Sprintf("giving kernel %q a pointer to pinned memory", kernel), hostMemoryFeature, hostMemoryRemedy)
}

// LaunchKernel is cuLaunchKernel.
func (c *call) LaunchKernel(
	f abi.CUfunction, gridX, gridY, gridZ, blockX, blockY, blockZ, shared uint32, stream abi.CUstream, params, extra *abi.Pointer,
) abi.CUresult {
	l := op.Launch{Grid: [3]uint32{gridX, gridY, gridZ}, Block: [3]uint32{blockX, blockY, blockZ}, SharedMemory: shared}
	return c.launch(f, &l, arguments{pointers: params, extra: extra}, stream)
}

// LaunchCooperativeKernel is cuLaunchCooperativeKernel.
func (c *call) LaunchCooperativeKernel(
	f abi.CUfunction, gridX, gridY, gridZ, blockX, blockY, blockZ, shared uint32, stream abi.CUstream, params *abi.Pointer,
) abi.CUresult {
	cooperative := abi.CUlaunchAttribute{Id: abi.CU_LAUNCH_ATTRIBUTE_COOPERATIVE}
	*cooperative.Value.Cooperative() = 1
	l := op.Launch{Grid: [3]uint32{gridX, gridY, gridZ}, Block: [3]uint32{blockX, blockY, blockZ}, SharedMemory: shared}
	l.Attributes = abi.BytesOf(&cooperative)
	return c.launch(f, &l, arguments{pointers: params}, stream)
}

// LaunchKernelEx is cuLaunchKernelEx. An event that the kernel is to signal early is recorded after it, which CUDA allows.
func (c *call) LaunchKernelEx(config *abi.CUlaunchConfig, f abi.CUfunction, params, extra *abi.Pointer) abi.CUresult {
	l, events, result := configuredLaunch(config)
	if result != success {
		return result
	}
	if slices.ContainsFunc(events, func(e abi.CUevent) bool { return lookup[event](c.driver, e) == nil }) {
		return invalidHandle
	}
	result = c.launch(f, &l, arguments{pointers: params, extra: extra}, config.HStream)
	for i := 0; i < len(events) && result == success; i++ {
		result = c.EventRecord(events[i], config.HStream)
	}
	return result
}
