package core

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
	"durans/internal/client/engine"
	"durans/internal/protocol/command"
)

// A launch of a graph goes through its nodes in one order. Each run of nodes that need only the device is one object in the worker,
// and one Exec. Any other node, such as a copy to the host or a kernel that prints, is put on the stream as its own call would be.

// run is the worker's object for one run of nodes.
type run struct {
	id       command.ID
	commands [][]byte // what the object has; nil while that is changing
	// previous is the commands of the last launch. repeatedBytes counts the replacements that launches have carried again unchanged.
	previous      [][]byte
	repeatedBytes int

	kernel *engine.Kernel
	parts  []*engine.Kernel // each kernel in the run, once
	known  []*launchWork    // the launches that kernel and parts are for
}

// stage is a part of a graph's launch: a run of commands or, if it has an action, one other node.
type stage struct {
	commands [][]byte
	launches []*launchWork
	action   func() abi.CUresult
}

// launchPlan is a launch whose nodes are being checked. Nothing is put on the stream until all have passed.
type launchPlan struct {
	*call
	target *stream
	stages []stage
	// allocated is what the launch makes of graphs' memory. freesFirst says that it begins by freeing what earlier launches have left.
	allocated  map[*graphMemory]bool
	freesFirst bool
}

// addCommand returns the stage that has taken the command.
func (p *launchPlan) addCommand(payload []byte) *stage {
	if len(p.stages) == 0 || p.stages[len(p.stages)-1].action != nil {
		p.stages = append(p.stages, stage{})
	}
	s := &p.stages[len(p.stages)-1]
	s.commands = append(s.commands, payload)
	return s
}

func (p *launchPlan) addAction(action func() abi.CUresult) abi.CUresult {
	p.stages = append(p.stages, stage{action: action})
	return success
}

func (p *launchPlan) addNode(w *work) abi.CUresult {
	st := p.target
	switch {
	case w.launch != nil:
		return p.addLaunch(w.launch)
	case w.copy != nil:
		return p.addCopy(w.copy)
	case w.fill != nil:
		return p.addFill(w.fill)
	case w.memory != nil:
		return p.addMemory(w.memory.graphMemory, w.kind == abi.CU_GRAPH_NODE_TYPE_MEM_ALLOC)
	case w.event != nil:
		return p.addEvent(w.event, w.kind)
	case w.kind == abi.CU_GRAPH_NODE_TYPE_HOST:
		return p.addAction(func() abi.CUresult {
			st.push(&step{awaited: st.session, function: w.host})
			return success
		})
	}
	return success
}

func (p *launchPlan) refuseOtherDevice() abi.CUresult {
	return p.refuse("cuGraphLaunch", "graphs with kernels or event records for another device than the stream's", "make one graph for each device")
}

func (p *launchPlan) addLaunch(w *launchWork) abi.CUresult {
	st := p.target
	switch {
	case w.function != nil && w.function.handle == 0:
		p.refuseWith("unloaded kernel", fmt.Sprintf("a graph was not launched, since the module of its kernel %q has been unloaded", w.kernel.Label))
		return invalidHandle
	case w.context.device != st.session.device:
		return p.refuseOtherDevice()
	case w.context.session != st.session:
		return abi.CUDA_ERROR_CONTEXT_IS_DESTROYED
	}
	if w.needsVerdict {
		if _, result := p.checkShape(work{launch: w}); result != success {
			return result
		}
		w.needsVerdict = false
	}
	if w.function != nil && w.function.info.Prints {
		return p.addAction(func() abi.CUresult {
			p.synchronized = p.printed.full()
			l := w.shape
			st.submit(w.function.launchOp(st, &l))
			return success
		})
	}
	s := p.addCommand(w.payload)
	s.launches = append(s.launches, w)
	return success
}

func (p *launchPlan) addCopy(w *copyWork) abi.CUresult {
	to, from, result := p.findEnds(w)
	if result != success {
		return result
	}
	st := p.target
	return eachPart(to, from, w.extent, func(to, from end, e command.Extent) abi.CUresult {
		if to.session != st.session || from.session != st.session {
			return p.addAction(func() abi.CUresult { return p.transferPart(st, to, from, e, order{async: true}) })
		}
		p.addCommand(op.Copy{From: from.Place, To: to.Place, Extent: e}.Append(nil))
		return success
	})
}

func (p *launchPlan) addFill(w *abi.CUDA_MEMSET_NODE_PARAMS) abi.CUresult {
	to, whole, result := p.findFilled(w)
	if result != success {
		return result
	}
	st := p.target
	return eachPart(to, end{}, whole, func(to, _ end, e command.Extent) abi.CUresult {
		if to.session != st.session {
			return p.addAction(func() abi.CUresult { return p.fillPart(st, to, e, w.Value, w.ElementSize) })
		}
		p.addCommand(op.Fill{Place: to.Place, Width: e[0] / uint64(w.ElementSize), Rows: e[1], ElementSize: w.ElementSize, Value: w.Value}.Append(nil))
		return success
	})
}

func (p *launchPlan) addEvent(e *event, kind abi.CUgraphNodeType) abi.CUresult {
	isRecord := kind == abi.CU_GRAPH_NODE_TYPE_EVENT_RECORD
	switch {
	case lookup[event](p.driver, e.handle) != e:
		return invalidHandle
	case isRecord && e.context.session != p.target.session:
		return p.refuseOtherDevice()
	}
	return p.addAction(func() abi.CUresult {
		if isRecord {
			e.record(p.target)
		} else {
			p.target.waitFor(e)
		}
		return success
	})
}

// GraphUpload is cuGraphUpload. The first launch does the uploading.
func (c *call) GraphUpload(handle abi.CUgraphExec, stream abi.CUstream) abi.CUresult {
	if lookup[executable](c.driver, handle) == nil {
		return invalidValue
	}
	_, result := c.stream(stream)
	return result
}

// GraphLaunch is cuGraphLaunch.
func (c *call) GraphLaunch(handle abi.CUgraphExec, stream abi.CUstream) abi.CUresult {
	e := lookup[executable](c.driver, handle)
	if e == nil {
		return invalidValue
	}
	st, result := c.stream(stream)
	if result != success {
		return result
	}
	plan := launchPlan{call: c, target: st, freesFirst: e.flags&uint64(abi.CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) != 0}
	if e.context != nil && e.context.session != st.session {
		return plan.refuseOtherDevice()
	}
	for _, n := range e.order {
		if n.disabled {
			continue
		}
		if result := plan.addNode(&n.work); result != success {
			return result
		}
	}
	for m, allocated := range plan.allocated {
		m.allocated = allocated
	}
	e.beginLaunch(st)
	runs := 0
	for i := 0; i < len(plan.stages) && result == success; i++ {
		if s := &plan.stages[i]; s.action != nil {
			result = s.action()
		} else {
			result = c.launchRun(st, e.runAt(runs), s)
			runs++
		}
	}
	return result
}

// beginLaunch makes a launch follow the graph's last one. The session's one queue sees to that, unless the last launch is deferred.
func (e *executable) beginLaunch(st *stream) {
	if e.context == nil {
		e.context = st.context
		st.context.owned[e] = true
	}
	last := e.lastStream
	e.lastStream = st
	if last != nil && last != st && last.deferred.Len() > 0 {
		st.push(&step{after: []*step{last.deferred.At(last.deferred.Len() - 1)}})
	}
}

func (e *executable) runAt(i int) *run {
	for i >= len(e.runs) {
		e.runs = append(e.runs, new(run))
	}
	return e.runs[i]
}

// maxRepeatedBytes is how much launches may repeat in their replacements, beyond the size of the run, before a round trip is the cheaper.
const maxRepeatedBytes = 64 << 10

func (c *call) launchRun(st *stream, r *run, s *stage) abi.CUresult {
	size := r.countRepeats(s.commands)
	// A Change would overtake deferred launches, which count on the object as it is.
	if r.id == 0 || r.repeatedBytes > size+maxRepeatedBytes && len(c.blocked) == 0 {
		if result := c.sendRun(st.session, r, s.commands); result != success {
			return result
		}
	}
	l := op.GraphLaunch{Graph: r.id, Count: uint32(len(s.commands))}
	for i, payload := range s.commands {
		if hasAt(r.commands, i, payload) {
			r.commands[i] = payload // the next comparison then finds the same address, and reads nothing
		} else {
			l.Replacements = append(l.Replacements, op.Replacement{Index: uint32(i), Payload: payload})
		}
	}
	o := st.newOp(command.Exec)
	o.Payload = l.Append(o.Payload)
	o.Flags = command.Launch | command.Anywhere
	o.Kernel, o.Items = st.session.kernelOf(r, s.launches), 1
	for _, w := range s.launches {
		o.Items = max(o.Items, w.items)
	}
	st.submit(o)
	return success
}

func hasAt(commands [][]byte, i int, payload []byte) bool {
	return i < len(commands) && bytes.Equal(commands[i], payload)
}

// countRepeats notes a launch's commands, and returns their size.
func (r *run) countRepeats(commands [][]byte) (size int) {
	for i, payload := range commands {
		size += len(payload)
		if !hasAt(r.commands, i, payload) && hasAt(r.previous, i, payload) {
			r.repeatedBytes += len(payload)
		}
	}
	r.previous = commands
	return size
}

// sendRun gives the worker's object the commands.
func (c *call) sendRun(s *session, r *run, commands [][]byte) abi.CUresult {
	spec := op.Spec{Graph: &op.Graph{Device: s.queue.ID(), Commands: commands}}
	r.commands, r.repeatedBytes = nil, 0
	if r.id != 0 {
		if _, result := c.change(s, r.id, spec); result != success {
			return result
		}
		r.commands = slices.Clone(commands)
		return success
	}
	id, _, result := c.create(s, spec, 0)
	switch {
	case result != success:
	case r.id != 0: // another thread has launched the graph meanwhile
		c.client.Destroy(id)
	default:
		r.id, r.commands = id, slices.Clone(commands)
	}
	return result
}

// maxGraphKernels bounds what a job whose graphs keep changing makes a session remember.
const maxGraphKernels = 4096

// kernelOf returns what the engine knows of a run. Runs with the same kernels share it, so its evidence outlasts updates and new graphs.
func (s *session) kernelOf(r *run, launches []*launchWork) *engine.Kernel {
	if r.kernel == nil || !slices.Equal(r.known, launches) {
		r.known, r.parts = launches, kernelsOf(launches)
		var addresses []byte
		for _, k := range r.parts {
			address := addressOf(k)
			addresses = append(addresses, abi.BytesOf(&address)...)
		}
		key := xxh3.Hash128(addresses)
		if s.graphKernels == nil || len(s.graphKernels) > maxGraphKernels {
			s.graphKernels = map[xxh3.Uint128]*graphKernel{}
		}
		if s.graphKernels[key] == nil {
			s.graphKernels[key] = &graphKernel{Kernel: engine.Kernel{Name: graphName(r.parts)}, parts: r.parts}
		}
		r.kernel = &s.graphKernels[key].Kernel
	}
	for _, part := range r.parts {
		r.kernel.Include(part)
	}
	return r.kernel
}

// graphKernel keeps its parts alive, since their addresses are its key.
type graphKernel struct {
	engine.Kernel
	parts []*engine.Kernel
}

// kernelsOf returns each kernel of some launches once, in the order of their addresses. A lone thread has nothing to race with, so it is left out.
func kernelsOf(launches []*launchWork) (kernels []*engine.Kernel) {
	for _, w := range launches {
		if w.items > 1 || w.kernel.Varies {
			kernels = append(kernels, w.kernel)
		}
	}
	slices.SortFunc(kernels, func(a, b *engine.Kernel) int { return cmp.Compare(addressOf(a), addressOf(b)) })
	return slices.Compact(kernels)
}

// graphName names a kernel only if its code shows that it may not repeat. The backend names the kernel that fails.
func graphName(parts []*engine.Kernel) string {
	var suspects []string
	for _, k := range parts {
		if k.Ordering == command.OrderedAtomics || k.Races || k.Varies {
			suspects = append(suspects, k.Label)
		}
	}
	if len(suspects) == 0 {
		return "a graph"
	}
	return "a graph with " + slices.Min(suspects)
}
