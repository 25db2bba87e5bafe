package engine

import (
	"slices"

	"durans/internal/client/journal"
	"durans/internal/protocol/command"
)

// Domain is a set of objects and commands that fail together, such as a context.
type Domain struct {
	// Lost is called once if the domain's work cannot be recovered. It must not wait.
	Lost func(why string)
	// Spans says that the domain's allocations may have copies at several slots. It must be set before the first is made.
	Spans bool
	// Anywhere says that the domain's kernels follow pointers, so its launches may have the flag command.Anywhere. It must be set before the
	// first call. Such a domain is at one slot, has no mirrors, and has one in-order queue, its own home, which is made before any allocation.
	// Its allocations get their first contents from the backend. All of them that a launch can reach must have been made before the launch.
	Anywhere bool
	// MirrorTerm says in the API's own words, for messages, how a program reaches memory that it shares with its device.
	MirrorTerm string
	// ThreadsTerm and GroupMemoryTerm are its words for work-items and for local memory, if it has others than those.
	ThreadsTerm, GroupMemoryTerm string
	// RepeatAdvice says how to pay less for kernels that do not repeat, if the program's framework has its own words for that.
	RepeatAdvice string
	// ReportsKernelBugs says that a kernel's bug always shows as a device error which the backend marks as KernelSuspected.
	// No kernel is then blamed for a crash of the worker, or for any other error.
	ReportsKernelBugs bool

	lost    bool
	objects int
	ended   bool // the domain's last object has been destroyed, so nothing of the domain need be replayed
	// status and printed are from the worker's report of the failure that the domain was lost to, if one of its commands was blamed.
	status  int32
	printed string
	reach
	audits
	anywhere
}

// IsLost reports whether the domain has failed. All that is asked of it afterwards fails too.
func (d *Domain) IsLost() bool { return d.lost }

// Status is the driver's code for the error that one of the domain's commands kept causing. It is zero if the
// domain is not lost, or was lost for another reason. It is set, like Printed, by the time that Lost is called.
func (d *Domain) Status() int32 { return d.status }

// Printed is what the driver would have written to the program's standard error at that error, as for a failed assertion.
func (d *Domain) Printed() string { return d.printed }

// Call is a request that is on no queue, and whose answer the program waits for.
type Call struct {
	Domain  *Domain
	Slot    int
	Payload []byte
	// Home is, for an allocation, a queue on which a checkpoint could read it. An Anywhere domain need not give it.
	Home *Queue
	// Preset says that an allocation of an Anywhere domain starts with data of its own, as a module's variable does, and not as zeros.
	Preset bool
	// Slow lets other threads' commands overtake the call. It is not for an allocation or a Change.
	Slow bool
}

// Answer is the result of a Call.
type Answer struct {
	// Lost says that there is no answer, for a reason that the user has been told.
	Lost bool
	// Status is the driver's code, and zero for success.
	Status int32
	Data   []byte

	given  bool
	domain *Domain
	home   command.ID // of a new allocation
}

// Succeeded reports whether the call was carried out.
func (a Answer) Succeeded() bool { return !a.Lost && a.Status == 0 }

// BeginCreate starts to make an object, which is an allocation if it has a size. The ID is of use only if the answer is a success.
func (e *Engine) BeginCreate(call Call, size uint64) (command.ID, Wait) {
	create := command.Command{Kind: command.Create, Object: e.newID().At(call.Slot), Size: size}
	if d := call.Domain; d.Anywhere && size > 0 && !d.lost {
		d.makeReachable(&create, call.Preset)
		call.Slow = false
	}
	return create.Object, e.objects.begin(call, create)
}

// BeginChange starts to change an object that has no copies. If the answer is a success, the call's payload stands for the object's Create from
// then on. Otherwise nothing has changed. Ops that are still held come after the change, so UntilAllDispatched should be over.
func (e *Engine) BeginChange(id command.ID, call Call) Wait {
	call.Slow = false
	return e.objects.begin(call, command.Command{Kind: command.Change, Object: id, Queue: call.Domain.queueID()})
}

// BeginQuery puts a question to a worker.
func (e *Engine) BeginQuery(call Call) Wait {
	return e.objects.begin(call, command.Command{Kind: command.Query})
}

// UntilCopied waits for the answer to another call that is making a copy of an object at a slot, if there is such a call.
func (e *Engine) UntilCopied(id command.ID, slot int) Wait {
	if o := e.journal.Object(id.At(slot)); o != nil && o.Tag.answer != nil {
		return Wait{stage: untilAnswered, Spin: true, answer: o.Tag.answer}
	}
	return Wait{}
}

// BeginSpread starts to make a copy of an object at the call's slot, as id.At that slot, unless there is one. UntilCopied must be over.
// With no payload the copy is made as the first was. An op on any copy of an allocation finds there what earlier ops wrote, to whichever copy.
func (e *Engine) BeginSpread(id command.ID, call Call) Wait {
	first := e.journal.Object(id)
	switch {
	case e.journal.Object(id.At(call.Slot)) != nil:
		return Wait{answer: &Answer{domain: call.Domain}}
	case first == nil:
		return Wait{answer: &Answer{domain: call.Domain, Lost: true}}
	case call.Payload == nil:
		call.Payload = first.Payload
	}
	return e.objects.begin(call, command.Command{Kind: command.Create, Object: id.At(call.Slot), Size: first.Size})
}

// Destroy frees an object and its copies, which no op may still hold. The journal keeps the object for as long as a replay needs it.
//
// In an Anywhere domain it is enough that the ops which may use the object have been dispatched (see UntilAllDispatched).
// Every worker frees the object after those ops have ended, and before it runs any later call, so its address can be used again at once.
func (e *Engine) Destroy(id command.ID) { e.objects.destroy(id) }

// Payload returns what would create an object now, or nil if its domain is lost.
func (e *Engine) Payload(id command.ID) []byte {
	if o := e.journal.Object(id); o != nil {
		payload, _ := o.AsOf(e.journal.Next())
		return payload
	}
	return nil
}

// Use says that the program is about to use a device of a slot, so that only a server with a device like it will do.
// Checkpoints may use the memory that the program leaves free on the slot's smallest device.
func (e *Engine) Use(slot int, device string, bytes uint64, isCPU bool) {
	if isCPU {
		bytes = 0 // on a CPU, a copy on the device costs more than the read that it would hide
	}
	s := e.slots[slot]
	if len(s.devices) == 0 || bytes < s.room {
		s.room = bytes
	}
	if !slices.Contains(s.devices, device) {
		s.devices = append(s.devices, device)
	}
}

// objects journals the commands that are on no queue, and takes their answers.
type objects struct {
	*common
	transfers *transfers
	auditor   *auditor
}

func (b *objects) begin(call Call, cmd command.Command) Wait {
	s, answer := b.slots[call.Slot], &Answer{domain: call.Domain}
	if call.Domain.lost || call.Domain.ended || s.phase == gone {
		answer.Lost = true
		return Wait{answer: answer}
	}
	cmd.Payload = call.Payload
	if call.Slow {
		cmd.Flags |= command.Slow
	}
	if call.Home != nil {
		answer.home = call.Home.home.id
	}
	b.record(&cmd, tag{domain: call.Domain, slot: s, answer: answer})
	return Wait{stage: untilAnswered, Spin: true, answer: answer}
}

// settle gives a Create, a Change or a Query its answer. Only a Create or a Change that succeeded is ever replayed.
func (b *objects) settle(e *entry, given Answer) {
	answer := e.Tag.answer
	answer.Lost, answer.Status, answer.Data, answer.given = given.Lost, given.Status, given.Data, true
	e.Tag.answer = nil
	b.changed = true
	b.needsDispatch = true // a held launch may be waiting for the answer; see auditor.beginCopy
	switch {
	case e.Kind == command.Query, e.Kind == command.Change && !answer.Succeeded():
		e.State = journal.Void
	case e.Kind == command.Change:
		e.State = journal.Delivered
		b.journal.KeepChange(e)
	case !answer.Succeeded():
		e.State = journal.Void
		b.journal.Forget(e.Object.ID)
	default:
		e.State = journal.Delivered
		e.Tag.domain.objects++
		e.Object.Tag.answer = nil
		if e.Object.Size > 0 {
			b.noteAllocation(e.Object, answer)
		}
	}
}

func (b *objects) noteAllocation(o *object, answer *Answer) {
	if d := o.Tag.domain; d.Anywhere {
		b.store.TrackIn(&d.space, o.ID, o.Size, o.Queue, o.Flags&command.Preset != 0)
		return
	}
	b.store.Track(o.ID, o.Size, answer.home)
	if o.Tag.domain.Spans {
		b.transfers.track(o.ID)
	}
	b.auditor.noteAllocation(o, answer.Data)
}

func (b *objects) destroy(id command.ID) {
	b.transfers.forget(id)
	for _, s := range b.slots {
		if o := b.journal.Object(id.At(s.number)); o != nil && !o.Tag.domain.lost {
			b.store.Retire(o.ID)
			delete(o.Tag.domain.slack, id.Any())
			b.record(&command.Command{Kind: command.Destroy, Object: o.ID, Queue: o.Tag.domain.queueID()}, tag{domain: o.Tag.domain, slot: s})
		}
	}
}

// noteDestroyed follows a worker's first answer to a Destroy.
func (b *objects) noteDestroyed(e *entry) {
	d := e.Tag.domain
	e.State = journal.Delivered
	d.objects--
	d.ended = d.objects == 0 && !b.alarmsMayBeLate && !b.anyReplaying() // a replay may have counted on the domain's entries
}
