package client

import (
	"time"

	"durans/internal/client/engine"
	"durans/internal/protocol/command"
	"durans/internal/transport"
)

// await polls the engine until a wait is over. It gives up the lock while it sleeps.
func (c *Client) await(w *engine.Wait) {
	if !w.Over() {
		c.roundTrips++
	}
	for !w.Over() {
		seen := c.doorbell.Count()
		if c.Poll(w) {
			return
		}
		var spin time.Duration
		if w.Spin {
			spin = transport.Spin
		}
		c.sleep(seen, spin)
	}
}

// sleep gives up the lock until the doorbell's count is no longer seen. It polls for spin first.
func (c *Client) sleep(seen uint32, spin time.Duration) {
	if c.TakeChanged() && c.sleepers > 0 { // this thread may have taken the others' results off a link
		c.doorbell.Ring()
	}
	c.sleepers++
	c.unlock()
	c.doorbell.Wait(seen, spin, c.process.Sleep)
	c.mu.Lock()
	c.sleepers--
}

// Submit is Enqueue, and then its wait.
func (c *Client) Submit(op *engine.Op) {
	w := c.Enqueue(op)
	c.await(&w)
}

// Confirm is EnqueueToConfirm, and then its wait. It reports whether the driver has taken the op.
func (c *Client) Confirm(op *engine.Op) bool {
	event := op.Event
	w := c.EnqueueToConfirm(op)
	c.await(&w)
	return event.Accepted()
}

// Issue sends the queued ops on their way, without waiting for them to end. It is FlushAndAdvance, and then its wait.
func (c *Client) Issue() {
	w := c.FlushAndAdvance()
	c.await(&w)
}

// End gives one of the program's own events a final state.
func (c *Client) End(event *engine.Event, state engine.State) {
	w := c.EndUserEvent(event, state)
	c.await(&w)
}

// Finish returns when every op that the queue has now has ended, and the host has all that they wrote and printed.
func (c *Client) Finish(q *engine.Queue) {
	w := c.UntilFinished(q)
	c.await(&w)
}

// Wait returns when the event is seen to have ended.
func (c *Client) Wait(event *engine.Event) {
	w := c.UntilEnded(event)
	c.await(&w)
}

// WaitDispatched returns when the event's op, if it is a Write, has no further need of the program's memory.
func (c *Client) WaitDispatched(event *engine.Event) {
	w := c.UntilDispatched(event)
	c.await(&w)
}

// WaitAllDispatched returns when every op that the queue has now has been dispatched, or has ended.
func (c *Client) WaitAllDispatched(q *engine.Queue) {
	w := c.UntilAllDispatched(q)
	c.await(&w)
}

// Create makes an object, which is an allocation if it has a size. The ID is zero unless that succeeds.
func (c *Client) Create(call engine.Call, size uint64) (command.ID, engine.Answer) {
	id, w := c.BeginCreate(call, size)
	c.await(&w)
	if !w.Answer().Succeeded() {
		id = 0
	}
	return id, w.Answer()
}

// CreateAll is Create for several objects that are not allocations. It sends all the calls before it waits for an answer.
func (c *Client) CreateAll(calls []engine.Call) ([]command.ID, []engine.Answer) {
	ids, waits, answers := make([]command.ID, len(calls)), make([]engine.Wait, len(calls)), make([]engine.Answer, len(calls))
	for i, call := range calls {
		ids[i], waits[i] = c.BeginCreate(call, 0)
	}
	for i := range waits {
		c.await(&waits[i])
		answers[i] = waits[i].Answer()
		if !answers[i].Succeeded() {
			ids[i] = 0
		}
	}
	return ids, answers
}

// Change changes an object: see BeginChange. In an Anywhere domain, the change comes after all the ops that are queued now.
func (c *Client) Change(id command.ID, call engine.Call) engine.Answer {
	if q := call.Domain.Queue(); q != nil {
		c.WaitAllDispatched(q)
	}
	w := c.BeginChange(id, call)
	c.await(&w)
	return w.Answer()
}

// Spread makes a copy of an object at the call's slot, unless there is one. See BeginSpread.
func (c *Client) Spread(id command.ID, call engine.Call) engine.Answer {
	for w := c.UntilCopied(id, call.Slot); !w.Over(); w = c.UntilCopied(id, call.Slot) {
		c.await(&w)
	}
	w := c.BeginSpread(id, call)
	c.await(&w)
	return w.Answer()
}

// Query puts a question to a worker.
func (c *Client) Query(call engine.Call) engine.Answer {
	w := c.BeginQuery(call)
	c.await(&w)
	return w.Answer()
}

// Destroy is the engine's Destroy.
func (c *Client) Destroy(id command.ID) { c.devices.Destroy(id) }

// Use is the engine's Use.
func (c *Client) Use(slot int, device string, bytes uint64, isCPU bool) {
	c.devices.Use(slot, device, bytes, isCPU)
}
