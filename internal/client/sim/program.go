package sim

import (
	"slices"

	"durans/internal/base/interval"
	"durans/internal/client/engine"
	"durans/internal/protocol/command"
)

// program is one thread's work, as an API's core would give it to the engine. It has one domain at a time.
type program struct {
	*thread
	*domain
	// userEvents are those that the program has yet to set.
	userEvents []*engine.Event
}

// domain is an engine.Domain and the objects in it.
type domain struct {
	engine.Domain
	slots   []int
	context *object
	homes   [maxSlots]*engine.Queue
	queues  []*queue
	buffers []*buffer
	kernels [maxSlots][]*engine.Kernel // by kernelKind
	// sawGarbage says that the program has been given a wrong result ahead of a late alarm, so it must be told that the domain is lost.
	sawGarbage bool

	// An Anywhere domain has one function, whose attribute the program changes, and keeps all its ops.
	function  *object
	attribute uint64
	ops       []*op
}

// object is counted as an API's core's are: the program has one reference, each op another, and the last to go destroys the object.
type object struct {
	*world
	id     command.ID
	refs   int
	parent *object
	// parts are destroyed just before the object.
	parts []command.ID
	freed func()
}

func (o *object) Hold() { o.refs++ }

func (o *object) Drop() {
	o.refs--
	if o.refs < 0 {
		violate(deliveredOnce, "an op that used %v has ended twice", name(o.id))
	}
	if o.refs > 0 {
		return
	}
	if o.freed != nil {
		o.freed()
	}
	for _, id := range o.parts {
		o.engine.Destroy(id)
	}
	o.engine.Destroy(o.id)
	if o.parent != nil {
		o.parent.Drop()
	}
}

type queue struct {
	*object
	*engine.Queue
	outOfOrder bool
}

type buffer struct {
	*object
	cells []*cell
	// For each cell, the last op that wrote it, and the ops that have read it since.
	writer  []*op
	readers [][]*op
	mirror  *engine.Mirror
}

// span is some cells of a buffer.
type span struct {
	*buffer
	from, to int
}

func (b *buffer) all() span { return span{b, 0, len(b.cells)} }

func newProgram(t *thread) *program { return &program{thread: t} }

// create makes an object of the domain at a slot, and returns nil if the domain is lost.
func (p *program) create(slot int, size uint64) *object {
	return p.createWith(engine.Call{Slot: slot, Payload: []byte{1}, Home: p.homes[slot]}, size)
}

func (p *program) createWith(call engine.Call, size uint64) *object {
	call.Domain = &p.Domain
	id, w := p.engine.BeginCreate(call, size)
	if !p.succeeded(p.answer(w)) {
		return nil
	}
	o := &object{world: p.world, id: id, refs: 1, parent: p.context}
	if p.context != nil {
		p.context.Hold()
	}
	return o
}

func (p *program) succeeded(answer engine.Answer) bool {
	if !answer.Succeeded() && (!answer.Lost || !p.IsLost() && !p.checker.mayBlameCall()) {
		violate(noNeedlessLoss, "a call got the answer %+v", answer)
	}
	return answer.Succeeded()
}

// spread gives an object a copy at a slot, and reports whether it could.
func (p *program) spread(o *object, slot int) bool {
	if p.engine.Payload(o.id.At(slot)) != nil {
		return true
	}
	return p.succeeded(p.answer(p.engine.BeginSpread(o.id, engine.Call{Domain: &p.Domain, Slot: slot, Home: p.homes[slot]})))
}

func (p *program) startDomain(kind engine.Domain, slots []int) {
	d := &domain{Domain: kind, slots: slots}
	d.Lost = func(why string) { p.checker.noteLost(d, why) }
	p.domain = d
	p.checker.domains = append(p.checker.domains, d)
	for _, slot := range slots {
		p.engine.Use(slot, "gpu", 1<<40, !p.plan.overlap)
	}
}

// open starts a domain with a home queue at each of the slots, and reports whether it could.
func (p *program) open(slots []int) bool {
	p.startDomain(engine.Domain{Spans: len(slots) > 1}, slots)
	p.context = p.create(slots[0], 0)
	if p.context == nil {
		return false
	}
	for _, slot := range slots {
		if !p.spread(p.context, slot) {
			return false
		}
		home := p.create(slot, 0)
		if home == nil {
			return false
		}
		p.context.refs-- // the context owns its home queues, and not they it
		p.context.parts = append(p.context.parts, home.id)
		if p.IsLost() {
			return false
		}
		p.homes[slot] = p.engine.NewQueue(home.id, nil, false)
	}
	return true
}

func (p *program) newQueue(slot int, outOfOrder bool) *queue {
	o := p.create(slot, 0)
	if o == nil || p.IsLost() {
		return nil
	}
	q := &queue{o, p.engine.NewQueue(o.id, p.homes[slot], outOfOrder), outOfOrder}
	p.queues = append(p.queues, q)
	return q
}

func (p *program) newBuffer(slot, cells int, mirrored bool) *buffer {
	size := uint64(cells) * p.plan.cellBytes
	o := p.create(slot, size)
	b := p.addBuffer(o, cells)
	if b != nil && mirrored {
		b.mirror = &engine.Mirror{
			ID: o.id, Owner: o, Host: engine.Plain(make([]byte, size)), Home: p.homes[slot],
			Shadow: make([]byte, size), FreeShadow: func() {}, Exposed: interval.Set{{To: size}},
		}
		o.freed = func() { p.engine.RemoveMirror(b.mirror) }
		p.engine.AddMirror(b.mirror)
	}
	return b
}

// addBuffer makes a buffer of zeros of an allocation, unless that is nil.
func (p *program) addBuffer(o *object, cells int) *buffer {
	if o == nil {
		return nil
	}
	b := &buffer{object: o, cells: slices.Repeat([]*cell{{known: true}}, cells), writer: make([]*op, cells), readers: make([][]*op, cells)}
	p.buffers = append(p.buffers, b)
	return b
}

func (p *program) releaseBuffer(b *buffer) {
	p.buffers = slices.DeleteFunc(p.buffers, func(other *buffer) bool { return other == b })
	if b.mirror != nil {
		p.engine.AbandonMirror(b.mirror)
	}
	p.release(b.object)
}

func (p *program) release(o *object) {
	if p.Anywhere {
		p.dispatchAll()
	}
	o.Drop()
	p.endCall(p.engine.FlushAndAdvance())
}

// close releases everything in the domain, without waiting for its ops.
func (p *program) close() {
	p.setUserEvents()
	for len(p.buffers) > 0 {
		p.releaseBuffer(p.buffers[0])
	}
	if p.function != nil {
		p.release(p.function)
	}
	for _, q := range p.queues {
		p.release(q.object)
	}
	if p.context != nil {
		p.release(p.context)
	}
}

func (p *program) setUserEvents() {
	for _, e := range p.userEvents {
		p.endCall(p.engine.EndUserEvent(e, engine.Done))
	}
	p.userEvents = nil
}

func (p *program) kernel(kind kernelKind, slot int) *engine.Kernel {
	if p.kernels[slot] == nil {
		for _, name := range kernelNames {
			p.kernels[slot] = append(p.kernels[slot], &engine.Kernel{Name: name})
		}
		p.kernels[slot][declaredRace].Ordering = command.OrderedAtomics
		p.kernels[slot][unreadable].Ordering = command.Unreadable
		p.kernels[slot][unreadableRace].Ordering = command.Unreadable
	}
	return p.kernels[slot][kind]
}
