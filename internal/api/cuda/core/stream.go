package core

import (
	"slices"

	"durans/internal/api/cuda/abi"
	"durans/internal/base/fifo"
	"durans/internal/client/engine"
	"durans/internal/protocol/command"
)

// stream is one of the program's streams. Its work goes straight to the session's queue, which keeps every order that CUDA asks
// for, unless the work must wait for something that the queue knows nothing of: see deferred.go.
type stream struct {
	session *session
	context *context // nil for a session's cleanup stream
	handle  uintptr  // zero for a default stream
	// blocking says that the stream waits for the legacy stream, and the legacy stream for it.
	blocking bool
	// attributes holds what the program has set.
	attributes map[abi.CUlaunchAttributeID]abi.CUlaunchAttributeValue

	last     uint64 // the stream's newest op, as session.submitted counts
	deferred fifo.Queue[*step]

	streamCapture
}

func (st *stream) isLegacy() bool { return st.context != nil && st == &st.context.legacy }

func (st *stream) destroy() {
	st.abandonCapture()
	delete(st.context.owned, st)
	st.session.handles.remove(st.handle)
	st.session.batch.revokePermits()
}

// stream is workStream for a call that cannot be captured.
func (c *call) stream(handle abi.CUstream) (*stream, abi.CUresult) {
	st, result := c.workStream(handle)
	if result == success && st.capture != nil {
		return nil, st.capture.invalidate(unsupportedInCapture)
	}
	return st, result
}

// workStream finds a stream, with an error unless it can take more work. The stream may be capturing.
func (c *call) workStream(handle abi.CUstream) (*stream, abi.CUresult) {
	st, result := c.usableStream(handle)
	if result != success {
		return st, result
	}
	return st, c.checkCapture(st)
}

// usableStream is workStream for a call that puts no work on the stream, and so has nothing to do with captures.
func (c *call) usableStream(handle abi.CUstream) (*stream, abi.CUresult) {
	st, result := c.findStream(handle)
	if result != success {
		return nil, result
	}
	return st, c.status(st.session)
}

func (c *call) findStream(handle abi.CUstream) (*stream, abi.CUresult) {
	if handle > abi.CU_STREAM_PER_THREAD {
		st := lookup[stream](c.driver, handle)
		if st == nil {
			return nil, invalidHandle
		}
		return st, success
	}
	x, result := c.findContext(abi.CUcontext(c.current))
	switch {
	case result != success:
		return nil, result
	case handle == abi.CU_STREAM_PER_THREAD, handle == 0 && c.perThread:
		return x.streamOf(c.thread), success
	}
	return &x.legacy, success
}

// streamOf returns a thread's own stream. A new thread soon gets the number of one that has ended, and with it that thread's stream.
func (x *context) streamOf(thread uint64) *stream {
	if x.perThread[thread] == nil {
		x.perThread[thread] = &stream{session: x.session, context: x, blocking: true}
	}
	return x.perThread[thread]
}

// newOp returns an op for the stream's device.
func (st *stream) newOp(kind command.Kind) *engine.Op {
	o := st.session.client.NewOp(st.session.queue)
	o.Kind = kind
	return o
}

// followQueue keeps the stream from being idle until all that the session's queue has been given has ended.
func (st *stream) followQueue() {
	st.last = st.session.submitted
	if st.blocking {
		st.context.lastBlocking = st.last
	}
}

// count notes an op that is about to be given to the queue.
func (st *stream) count(o *engine.Op) {
	s := st.session
	s.submitted++
	st.followQueue()
	if o.Kind == command.Read || o.Kind == command.Mark && o.Event != nil {
		s.lastVisible = s.submitted
	}
	s.printing = s.printing || o.Flags&command.Prints != 0
	o.Uses = append(o.Uses, s)
}

// submit puts an op on a stream. It waits only if the program has run far ahead of its device.
func (st *stream) submit(o *engine.Op) {
	if st.mustDefer() {
		st.push(&step{op: o})
		return
	}
	st.count(o)
	st.session.client.Submit(o)
}

// hold puts an op on a stream, and never waits. The op goes no further until the engine is next advanced.
func (st *stream) hold(o *engine.Op) {
	if st.mustDefer() {
		st.addStep(&step{op: o})
		return
	}
	st.count(o)
	st.session.client.Hold(o)
}

// lastNeeded is the newest op that must end before the stream is idle.
func (st *stream) lastNeeded() uint64 {
	if st.isLegacy() {
		return st.context.lastBlocking
	}
	return st.last
}

// lastBefore is the newest op that new work on the stream would follow.
func (st *stream) lastBefore() uint64 {
	if st.blocking {
		return max(st.lastNeeded(), st.context.legacy.last)
	}
	return st.last
}

// finishStream waits for all that new work on a stream would follow.
func (c *call) finishStream(st *stream) abi.CUresult {
	c.awaitSteps(st.predecessors())
	return c.finishUpTo(st.session, st.lastBefore())
}

// finishVisible is finishStream, except that it does not wait if the program could not tell from its memory, its events or its output.
func (c *call) finishVisible(st *stream) abi.CUresult {
	c.awaitSteps(st.predecessors())
	return c.finishUpTo(st.session, min(st.lastBefore(), st.session.lastVisible))
}

// finishContext waits for all that has been put on a context's streams so far.
func (c *call) finishContext(x *context) abi.CUresult {
	c.awaitSteps(c.lastSteps(func(st *stream) bool { return st.context == x || st == &x.cleanup }))
	return c.finishUpTo(x.session, x.submitted)
}

// finishSession waits for all that has been put on a device's streams so far.
func (c *call) finishSession(s *session) abi.CUresult {
	c.awaitSteps(c.lastSteps(func(st *stream) bool { return st.session == s }))
	return c.finishUpTo(s, s.submitted)
}

func (c *call) finishUpTo(s *session, last uint64) abi.CUresult {
	if last > s.finished || s.printing {
		before := s.submitted
		c.client.Finish(s.queue)
		s.printing = s.printing && s.submitted > before
	}
	c.synchronized = true
	s.trimSlabs(s.keptIdleBytes())
	return c.status(s)
}

// StreamCreate is cuStreamCreate.
func (c *call) StreamCreate(handle *abi.CUstream, flags uint32) abi.CUresult {
	return c.StreamCreateWithPriority(handle, flags, 0)
}

// StreamCreateWithPriority is cuStreamCreateWithPriority. The priority has no effect, since work runs in the order of the calls.
func (c *call) StreamCreateWithPriority(handle *abi.CUstream, flags uint32, priority int32) abi.CUresult {
	x, result := c.context()
	if result != success {
		return result
	}
	if handle == nil || flags&^uint32(abi.CU_STREAM_NON_BLOCKING) != 0 {
		return invalidValue
	}
	st := &stream{session: x.session, context: x, blocking: flags == 0}
	priority = min(max(priority, greatestPriority), leastPriority)
	st.handle = c.handles.addWith(st, record{kind: streamRecord, device: x.device.ordinal, flags: flags, priority: priority, context: x.handle})
	x.owned[st] = true
	return answerHandle(handle, st.handle)
}

// StreamDestroy is cuStreamDestroy. The stream's work goes on.
func (c *call) StreamDestroy(handle abi.CUstream) abi.CUresult {
	st := lookup[stream](c.driver, handle)
	if st == nil {
		return invalidHandle
	}
	st.destroy()
	return c.status(st.session)
}

// StreamSynchronize is cuStreamSynchronize.
func (c *call) StreamSynchronize(handle abi.CUstream) abi.CUresult {
	st, result := c.stream(handle)
	if result != success {
		return result
	}
	if result := c.checkUnsafeCall(); result != success {
		return result
	}
	return c.finishStream(st)
}

// StreamQuery is cuStreamQuery.
func (c *call) StreamQuery(handle abi.CUstream) abi.CUresult {
	st, result := c.stream(handle)
	if result != success {
		return result
	}
	if result := c.checkUnsafeCall(); result != success {
		return result
	}
	s := st.session
	c.client.Advance()
	if result := c.status(s); result != success {
		return result
	}
	last := st.lastNeeded()
	if last > s.finished && last > s.watched {
		s.hurry()
	}
	if last > s.finished || slices.ContainsFunc(c.blocked, st.waitsFor) {
		return abi.CUDA_ERROR_NOT_READY
	}
	return success
}

// hurry has the worker report the session's work as soon as it is done, and not at its convenience.
func (s *session) hurry() {
	o := s.cleanup.newOp(command.Mark)
	o.Event = new(engine.Event)
	s.client.Watch(o.Event)
	s.cleanup.count(o)
	s.watched = s.submitted
	s.client.Enqueue(o)
}
