package driver

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/binding"
	"durans/internal/api/cuda/native"
	"durans/internal/api/cuda/op"
	"durans/internal/protocol/command"
	"durans/internal/worker"
)

// graph is a list of commands. A launch runs them as a graph of the driver's, which is captured from the same calls that would run them
// one by one, so each command gets its usual checks. The choice between the two ways depends on the commands, and not on earlier launches.
type graph struct {
	device   *device
	commands [][]byte

	// prepared is the commands of the last launch, and payload that launch's own. Both are nil before the first launch.
	prepared [][]byte
	payload  []byte
	revision uint64 // the driver's, when the commands were prepared
	// exec is the driver's graph. It has the prepared commands only if isCaptured is set.
	exec       abi.CUgraphExec
	isCaptured bool
	// storers has the kernels that need a note at each launch: see noteOtherStores.
	storers []*function
}

func (d *Driver) createGraph(id command.ID, spec *op.Graph) *worker.Failure {
	dev := lookUp[device](d, spec.Device)
	if dev == nil {
		return missing(spec.Device)
	}
	g := &graph{device: dev}
	g.change(spec)
	d.add(id, g)
	return nil
}

func (g *graph) change(spec *op.Graph) {
	g.commands, g.payload = make([][]byte, len(spec.Commands)), nil
	for i, payload := range spec.Commands {
		g.commands[i] = bytes.Clone(payload)
	}
}

// destroyExec needs the device's context. The driver lets a launch that is under way go on.
func (g *graph) destroyExec() {
	if g.exec != 0 {
		native.GraphExecDestroy(g.exec)
	}
	g.exec, g.isCaptured = 0, false
}

// revise follows the end of an object. Graphs are captured again if they may hold its handle, or the results of checks that involve it.
// The client replaces a command whose memory has gone.
func (d *Driver) revise(object any) {
	switch o := object.(type) {
	case *graph, *mapping:
	case *memory:
		if o.kind == variableMemory {
			d.revision.Add(1)
		}
	default:
		d.revision.Add(1)
	}
}

// reviseForNew is revise for a new object. No earlier command names a new function.
func (d *Driver) reviseForNew(object any) {
	if _, isFunction := object.(*function); !isFunction {
		d.revise(object)
	}
}

func (d *Driver) launchGraph(dev *device, c *command.Command) *worker.Failure {
	var l op.GraphLaunch
	if err := l.Decode(c.Payload); err != nil {
		return malformed(err)
	}
	g := lookUp[graph](d, l.Graph)
	if g == nil || g.device != dev {
		return missing(l.Graph)
	}
	if f := d.checkDistrusted(dev, c.Seq); f != nil {
		return f
	}
	if revision := d.revision.Load(); revision != g.revision || !bytes.Equal(c.Payload, g.payload) {
		payload := bytes.Clone(c.Payload)
		_ = l.Decode(payload) // it has been decoded once
		commands, ok := l.Commands(g.commands)
		if !ok {
			return malformed(errors.New("a graph lacks a command of its launch"))
		}
		if revision != g.revision || !slices.EqualFunc(commands, g.prepared, bytes.Equal) {
			g.isCaptured = d.canCapture(g, commands) && d.capture(g, commands, c.Seq)
		}
		g.prepared, g.payload, g.revision = commands, payload, revision
	}
	if !g.isCaptured || c.Flags&command.Isolated != 0 {
		return d.runCommands(dev, g.prepared, c.Seq, c.Flags&command.Isolated != 0)
	}
	for _, f := range g.storers {
		d.noteOtherStores(f, c.Seq)
	}
	return classify(native.GraphLaunch(g.exec, dev.stream))
}

// runCommands puts commands on the stream. If they are isolated, it waits for each, so that a failure can name its kernel.
func (d *Driver) runCommands(dev *device, commands [][]byte, seq uint64, isolated bool) *worker.Failure {
	for _, payload := range commands {
		if op.WorkOf(payload) == op.GraphWork {
			return malformed(errors.New("a graph launches a graph"))
		}
		_, f := d.enqueue(dev, &command.Command{Kind: command.Exec, Seq: seq, Payload: payload})
		if f == nil && isolated {
			f = broken(native.StreamSynchronize(dev.stream))
		}
		if f == nil {
			continue
		}
		if isolated || f.Severity == worker.Refused {
			f.Text += " in the graph's " + d.describeWork(payload)
		}
		return f
	}
	return nil
}

func (d *Driver) describeWork(payload []byte) string {
	var call op.LibraryCall
	if f := d.functionOf(payload); f != nil {
		return fmt.Sprintf("kernel %q", op.KernelLabel(f.name))
	}
	if call.Decode(payload) == nil {
		return "call of " + call.Library.String()
	}
	return "copy or fill"
}

// functionOf returns nil unless a command launches a kernel that exists.
func (d *Driver) functionOf(payload []byte) *function {
	var l op.Launch
	if l.Decode(payload) != nil {
		return nil
	}
	return lookUp[function](d, l.Function)
}

// canCapture reports whether the commands make the same calls of the driver at each launch, and gets ready for their capture.
func (d *Driver) canCapture(g *graph, commands [][]byte) bool {
	isLinear := func(p op.Place) bool { // a variable's substitutes change as it is written
		m := lookUp[memory](d, p.Mem)
		return m != nil && (m.kind == slabMemory || m.kind == physicalMemory)
	}
	g.storers = nil
	for _, payload := range commands {
		var transfer op.Copy
		var fill op.Fill
		var call op.LibraryCall
		switch f := d.functionOf(payload); {
		case f != nil:
			if f.stores&(op.StoresVariable|op.StoresFunction) != 0 && !slices.Contains(g.storers, f) {
				g.storers = append(g.storers, f)
			}
		case transfer.Decode(payload) == nil && isLinear(transfer.To) && isLinear(transfer.From):
		case fill.Decode(payload) == nil && isLinear(fill.Place):
		case call.Decode(payload) == nil && d.bindLibrary(g.device, &call) == nil: // a library's handle cannot be made during a capture
		default:
			return false
		}
	}
	return len(commands) > 1
}

// capture gives the driver's graph the commands, and reports whether it could. Any failure comes back when they are run one by one.
func (d *Driver) capture(g *graph, commands [][]byte, seq uint64) bool {
	captured, _ := g.device.capture(func() *worker.Failure { return d.runCommands(g.device, commands, seq, false) })
	if captured == 0 {
		return false
	}
	defer native.GraphDestroy(captured)
	if g.exec != 0 && native.GraphExecUpdateV2(g.exec, captured, new(abi.CUgraphExecUpdateResultInfo)) == success {
		return true
	}
	g.destroyExec()
	var exec abi.CUgraphExec
	if native.GraphInstantiateWithFlags(&exec, captured, 0) != success {
		return false
	}
	g.exec = exec
	return true
}

// capture returns a graph of the work that queue puts on the stream, or zero if there is a failure or the driver will not capture the work.
func (dev *device) capture(queue func() *worker.Failure) (captured abi.CUgraph, f *worker.Failure) {
	dev.capturing.Lock()
	defer dev.capturing.Unlock()
	// In this mode a library may allocate, and the goroutines that wait for events may go on.
	if native.StreamBeginCaptureV2(dev.stream, abi.CU_STREAM_CAPTURE_MODE_RELAXED) != success {
		return 0, nil
	}
	f = queue()
	if native.StreamEndCapture(dev.stream, &captured) != success {
		return 0, f
	}
	if f != nil {
		native.GraphDestroy(captured)
		return 0, f
	}
	return captured, nil
}

// verdict captures one command, and throws the graph away. The command gets none of the checks that concern its running.
func (d *Driver) verdict(q *op.VerdictQuestion) *worker.Failure {
	dev := lookUp[device](d, q.Device)
	if dev == nil {
		return missing(q.Device)
	}
	defer dev.enter()()
	var l launcher
	var call op.LibraryCall
	var queue func() *worker.Failure
	switch f := d.functionOf(q.Work); {
	case f != nil && f.module.device == dev && l.work.Decode(q.Work) == nil:
		l.params = make([]byte, f.paramBytes)
		queue = func() *worker.Failure { return classify(l.run(f, dev.stream)) }
	case call.Decode(q.Work) == nil:
		if failure := d.bindLibrary(dev, &call); failure != nil {
			return failure
		}
		queue = func() *worker.Failure {
			return d.withLibrary(dev, call.Library, call.Version, func(b binding.Binding) error { return b.Run(&call) })
		}
	default:
		return classify(abi.CUDA_ERROR_INVALID_HANDLE)
	}
	captured, failure := dev.capture(queue)
	if captured != 0 {
		native.GraphDestroy(captured)
	}
	// Another thread's wait for the whole context may have spoiled the capture, which says nothing of the command.
	if failure != nil && failure.Status == int32(abi.CUDA_ERROR_STREAM_CAPTURE_INVALIDATED) {
		return nil
	}
	return failure
}

func (dev *device) isCapturing() bool {
	var status abi.CUstreamCaptureStatus
	return native.StreamIsCapturing(dev.stream, &status) == success && status != abi.CU_STREAM_CAPTURE_STATUS_NONE
}
