package driver

import (
	"encoding/binary"
	"errors"
	"slices"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/native"
	"durans/internal/api/cuda/op"
	"durans/internal/protocol/command"
	"durans/internal/worker"
)

// launcher is the memory that the driver reads during a launch. It is kept, so that a launch allocates nothing.
type launcher struct {
	work       op.Launch
	params     []byte
	pointers   []abi.Pointer // to each parameter in params
	attributes []abi.CUlaunchAttribute
	config     abi.CUlaunchConfig
}

func (d *Driver) launch(dev *device, c *command.Command) *worker.Failure {
	l := &d.launcher
	if err := l.work.Decode(c.Payload); err != nil {
		return malformed(err)
	}
	f := lookUp[function](d, l.work.Function)
	if f == nil || f.module.device != dev {
		return missing(l.work.Function)
	}
	if uint64(len(l.work.Params)) < f.paramBytes {
		return malformed(errors.New("a launch lacks some of its kernel's parameters"))
	}
	if failure := d.stale.former.scan(0, l.work.Params, inParameters); failure != nil {
		return failure
	}
	if failure := d.checkDistrusted(dev, c.Seq); failure != nil {
		return failure
	}
	l.params = append(l.params[:0], l.work.Params...)
	for at := 0; at+wordSize <= len(l.params); at += wordSize {
		if t := d.textureOf(binary.LittleEndian.Uint64(l.params[at:])); t != nil {
			binary.LittleEndian.PutUint64(l.params[at:], t.handle)
			if f.storesParamAt(at) {
				d.noteStoredTexture(t, c.Seq)
			}
		}
	}
	d.noteOtherStores(f, c.Seq)
	return classify(l.run(f, dev.stream))
}

// run launches a kernel with the launcher's work and params.
func (l *launcher) run(f *function, stream abi.CUstream) abi.CUresult {
	l.pointers = l.pointers[:0]
	for _, p := range f.params {
		l.pointers = append(l.pointers, addressOf(l.params)+abi.Pointer(p.Offset))
	}
	var params *abi.Pointer
	if len(l.pointers) > 0 {
		params = &l.pointers[0]
	}
	grid, block := l.work.Grid, l.work.Block
	if len(l.work.Attributes) == 0 {
		return native.LaunchKernel(f.handle, grid[0], grid[1], grid[2], block[0], block[1], block[2], l.work.SharedMemory, stream, params, nil)
	}
	return native.LaunchKernelEx(l.configure(stream), f.handle, params, nil)
}

// configure returns the configuration of the launcher's work.
func (l *launcher) configure(stream abi.CUstream) *abi.CUlaunchConfig {
	grid, block := l.work.Grid, l.work.Block
	l.attributes = slices.AppendSeq(l.attributes[:0], op.LaunchAttributes(l.work.Attributes))
	l.config = abi.CUlaunchConfig{
		GridDimX: grid[0], GridDimY: grid[1], GridDimZ: grid[2], BlockDimX: block[0], BlockDimY: block[1], BlockDimZ: block[2],
		SharedMemBytes: l.work.SharedMemory, HStream: stream, NumAttrs: uint32(len(l.attributes)),
	}
	if len(l.attributes) > 0 {
		l.config.Attrs = &l.attributes[0]
	}
	return &l.config
}
