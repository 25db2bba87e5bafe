package cudnn

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/abi/dnn"
	"durans/internal/api/cuda/binding"
	"durans/internal/api/cuda/native"
	"durans/internal/api/cuda/op"
	"durans/internal/base/wire"
)

// plan is an execution plan that the library has built.
type plan struct {
	*descriptors
	tensors   []tensor
	uids      []int64
	byValue   int // how many of the tensors are passed by value
	workspace uint64
	name      string
	mayDiffer bool

	lastUse uint64
	// captured says that a CUDA graph may hold the plan's kernels, so that the plan must stay.
	captured bool
}

// maxPlans bounds the plans that a device keeps. Building one again takes from a fraction of a millisecond to the seconds of a compilation.
const maxPlans = 4096

// plans is a device's plans, by the bytes of their trees.
type plans struct {
	backend *backend
	limit   int
	built   map[string]*plan
	// captured is how many of the plans do not count towards the limit.
	captured int
	clock    uint64

	// These are a call's arguments, and are kept for their room.
	pointers []uint64
	values   []byte
}

func (b *backend) buildPlan(t tree) (*plan, error) {
	engine, graph, err := t.engineAndGraph()
	if err != nil {
		return nil, &binding.Refusal{Status: dnn.CUDNN_STATUS_BAD_PARAM, Text: err.Error()}
	}
	nodes := t.below(graph)
	p := &plan{name: workName(nodes)}
	if p.tensors, err = tensorsOf(nodes); err != nil {
		return nil, &binding.Refusal{Status: dnn.CUDNN_STATUS_NOT_SUPPORTED, Text: err.Error()}
	}
	for _, argument := range p.tensors {
		p.uids = append(p.uids, argument.uid)
		p.byValue += min(argument.valueSize, 1)
	}
	if p.descriptors, err = b.build(t); err != nil {
		return nil, err
	}
	notes, err := b.read(p.list[engine], numericalNotes)
	size, sizeErr := b.read(p.last(), workspaceSize)
	if err := errors.Join(err, sizeErr); err != nil {
		p.destroy()
		return nil, err
	}
	p.mayDiffer, p.workspace = mayDiffer(notes.words), append(size.words, 0)[0]
	return p, nil
}

// append appends what the client needs to make the plan's commands.
func (p *plan) append(b []byte) []byte {
	b = appendNumbers(b, uint64(len(p.tensors)))
	for _, t := range p.tensors {
		b = appendNumbers(b, uint64(t.uid), uint64(t.valueSize))
	}
	// The gradient of attention uses atomics unless the graph is built to avoid them. cuDNN is not known to put that in the engine's notes.
	needsTrials := p.name == attentionBackward
	b = append(appendNumbers(b, uint64(wire.Bool(p.mayDiffer)), uint64(wire.Bool(needsTrials)), uint64(len(p.name))), p.name...)
	return appendNumbers(b, p.workspace)
}

func (ps *plans) find(text []byte) (*plan, error) {
	p := ps.built[string(text)]
	if p == nil {
		t, err := decodeTree(text)
		if err != nil {
			return nil, err
		}
		if t.root().kind != dnn.CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR {
			return nil, wire.ErrMalformed
		}
		if p, err = ps.backend.buildPlan(t); err != nil {
			return nil, err
		}
		ps.built[string(text)] = p
	}
	ps.clock++
	p.lastUse = ps.clock
	return p, nil
}

// borrow is find for a question. Only run may wait for the stream and so make room, so a plan that is far past the limit lasts until done.
func (ps *plans) borrow(text []byte) (p *plan, done func(), err error) {
	before := len(ps.built)
	if p, err = ps.find(text); err != nil {
		return nil, nil, err
	}
	if len(ps.built) == before || before-ps.captured < 2*ps.limit {
		return p, func() {}, nil
	}
	delete(ps.built, string(text))
	return p, p.destroy, nil
}

// makeRoom destroys the plans that have gone unused for longest. It first waits for the stream, where their kernels may be queued.
func (ps *plans) makeRoom() {
	if len(ps.built)-ps.captured <= ps.limit || native.StreamSynchronize(ps.backend.stream) != abi.CUDA_SUCCESS {
		return
	}
	texts := slices.DeleteFunc(slices.Collect(maps.Keys(ps.built)), func(text string) bool { return ps.built[text].captured })
	slices.SortFunc(texts, func(a, b string) int { return cmp.Compare(ps.built[a].lastUse, ps.built[b].lastUse) })
	for _, text := range texts[:len(texts)-ps.limit*3/4] {
		ps.built[text].destroy()
		delete(ps.built, text)
	}
}

// splitExecution returns the two parts of a command's description: the size of the workspace that the program was told of, and the plan's tree.
func splitExecution(description []byte) (workspace uint64, text []byte, err error) {
	r := reader{rest: description}
	workspace = r.number()
	if r.bad {
		return 0, nil, wire.ErrMalformed
	}
	return workspace, r.rest, nil
}

// run executes a plan.
func (ps *plans) run(description []byte, call *op.LibraryCall) error {
	workspace, text, err := splitExecution(description)
	if err != nil {
		return err
	}
	p, err := ps.find(text)
	if err != nil {
		return err
	}
	if p.workspace > workspace {
		text := fmt.Sprintf("%s needs a workspace of %d bytes on this device, and the program has given it %d", p.name, p.workspace, workspace)
		return &binding.Refusal{Status: dnn.CUDNN_STATUS_BAD_PARAM_SIZE_INSUFFICIENT, Text: text}
	}
	if len(call.Scalars) != p.byValue*valueSlot || len(call.Pointers) != 8*(len(p.tensors)-p.byValue+1) {
		return wire.ErrMalformed
	}
	ps.values = append(ps.values[:0], call.Scalars...)
	ps.pointers = ps.pointers[:0]
	values, addresses := ps.values, call.Pointers
	for _, t := range p.tensors {
		if t.valueSize > 0 {
			ps.pointers = append(ps.pointers, addressOf(values))
			values = values[valueSlot:]
		} else {
			ps.pointers = append(ps.pointers, binary.LittleEndian.Uint64(addresses))
			addresses = addresses[8:]
		}
	}
	ps.pointers = append(ps.pointers, ps.backend.library.Workspace.InPlaceOf(binary.LittleEndian.Uint64(addresses), p.workspace))
	if err := ps.backend.run(p.last(), p.uids, ps.pointers); err != nil {
		return err
	}

	if !ps.backend.capturing() {
		ps.makeRoom()
	} else if !p.captured {
		p.captured = true
		ps.captured++
	}
	return nil
}

func (ps *plans) close() {
	for _, p := range ps.built {
		p.destroy()
	}
	clear(ps.built)
}
