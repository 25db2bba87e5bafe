package core

import (
	"slices"

	"durans/internal/api/cuda/abi"
)

// A capture turns the calls on some streams into the nodes of a graph. No worker hears of it.
type capture struct {
	id      uint64
	graph   *graph
	given   bool      // the graph is the program's own, so it outlasts a capture that fails
	streams []*stream // the first is the one that began the capture
	thread  uint64
	mode    abi.CUstreamCaptureMode
	// invalid says that a call has failed which the graph would have needed. The program must still end the capture.
	invalid, ended bool
}

// capturePoint is a place in a capture: that of a stream, or of an event's record.
type capturePoint struct {
	capture *capture // nil outside a capture
	after   []edge   // what the next node depends on; the slice is replaced, and never changed
}

// streamCapture is a stream's part in a capture.
type streamCapture struct {
	capturePoint
	// view is the record from which the front answers questions about a default stream. shownNodes and shownEdges are what a record points to.
	view       uintptr
	shownNodes []abi.CUgraphNode
	shownEdges []abi.CUgraphEdgeData
}

const unsupportedInCapture = abi.CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED

// moveTo gives a stream a new place in a capture, or takes it out of one, and tells the front.
func (st *stream) moveTo(p capturePoint) {
	st.capturePoint = p
	st.shownNodes, st.shownEdges = splitEdges(p.after)
	var view captureView
	if p.capture != nil {
		view = captureView{status: abi.CU_STREAM_CAPTURE_STATUS_ACTIVE, id: p.capture.id, graph: p.capture.graph.handle, count: uint64(len(p.after))}
		if p.capture.invalid {
			view.status = abi.CU_STREAM_CAPTURE_STATUS_INVALIDATED
		}
		if len(p.after) > 0 {
			view.nodes, view.edges = addressOf(&st.shownNodes[0]), addressOf(&st.shownEdges[0])
		}
	}
	st.session.handles.record(max(st.handle, st.view)).capture = view
}

// join makes a stream, which must not be a legacy stream, part of a capture.
func (c *call) join(st *stream, p capturePoint) abi.CUresult {
	x := c.handles.record(st.context.handle)
	if st.handle == 0 && st.view == 0 {
		st.view = c.handles.addWith(st, record{kind: otherRecord, thread: c.thread, nextThreadStream: x.nextThreadStream})
		if st.view == 0 {
			return abi.CUDA_ERROR_OUT_OF_MEMORY
		}
		x.nextThreadStream = st.view
	}
	if st.blocking {
		x.blockingCaptures++
	}
	p.capture.streams = append(p.capture.streams, st)
	st.moveTo(p)
	c.batch.revokePermits()
	return success
}

func (st *stream) leaveCapture() {
	if st.blocking {
		st.session.handles.record(st.context.handle).blockingCaptures--
	}
	st.moveTo(capturePoint{})
}

// invalidate spoils a capture, and returns the error of the call that has done so.
func (p *capture) invalidate(result abi.CUresult) abi.CUresult {
	p.invalid = true
	for _, st := range p.streams {
		st.moveTo(st.capturePoint)
	}
	return result
}

// invalidateAny invalidates the chosen captures, and returns the error if there are any.
func (c *call) invalidateAny(result abi.CUresult, chosen func(*capture) bool) abi.CUresult {
	outcome := success
	for _, p := range c.captures {
		if chosen(p) {
			outcome = p.invalidate(result)
		}
	}
	return outcome
}

// checkCapture returns the error, if any, that captures give to all work on a stream.
func (c *call) checkCapture(st *stream) abi.CUresult {
	switch {
	case st.capture != nil && st.capture.invalid:
		return abi.CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
	case len(c.captures) > 0 && st.isLegacy():
		return c.invalidateAny(abi.CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, func(p *capture) bool { return slices.ContainsFunc(p.streams, st.waitsFor) })
	}
	return success
}

// checkUnsafeCall begins each call that CUDA takes to be unsafe during a capture, since the graph would not repeat the call.
func (c *call) checkUnsafeCall() abi.CUresult {
	if len(c.captures) == 0 || c.captureMode == abi.CU_STREAM_CAPTURE_MODE_RELAXED {
		return success
	}
	return c.invalidateAny(unsupportedInCapture, func(p *capture) bool {
		if p.thread == c.thread {
			return p.mode != abi.CU_STREAM_CAPTURE_MODE_RELAXED
		}
		return p.mode == abi.CU_STREAM_CAPTURE_MODE_GLOBAL && c.captureMode == abi.CU_STREAM_CAPTURE_MODE_GLOBAL
	})
}

// uses reports whether one of a context's streams is in the capture.
func (p *capture) uses(x *context) bool {
	return slices.ContainsFunc(p.streams, func(st *stream) bool { return st.context == x })
}

// captureNode adds work, unless it comes with an error, to the graph that a stream is capturing.
func (c *call) captureNode(st *stream, w work, result abi.CUresult) abi.CUresult {
	p := st.capture
	if p == nil { // another thread has ended the capture while this call waited
		return abi.CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
	}
	if result != success {
		return p.invalidate(result)
	}
	n := c.newNode(p.graph, w, st.after)
	if n == nil {
		return p.invalidate(abi.CUDA_ERROR_OUT_OF_MEMORY)
	}
	st.moveTo(capturePoint{p, []edge{{node: n}}})
	return success
}

// joinEdges returns the edges of both lists, with each node once.
func joinEdges(first, second []edge) []edge {
	joined := slices.Clone(first)
	for _, e := range second {
		if indexOf(joined, e.node) < 0 {
			joined = append(joined, e)
		}
	}
	return joined
}

// waitInCapture is cuStreamWaitEvent if the stream is capturing, or the event was recorded in a capture.
func (c *call) waitInCapture(st *stream, e *event, external bool) abi.CUresult {
	from := e.captured.capture
	switch {
	case external && st.capture == nil:
		return abi.CUDA_ERROR_ILLEGAL_STATE
	case external:
		return c.captureNode(st, work{kind: abi.CU_GRAPH_NODE_TYPE_WAIT_EVENT, event: e}, success)
	case from == nil && e.mark == nil:
		return success
	case from == nil:
		return st.capture.invalidate(abi.CUDA_ERROR_STREAM_CAPTURE_ISOLATION)
	case from.ended:
		return invalidValue
	case from.invalid:
		return abi.CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
	case st.isLegacy():
		return from.invalidate(abi.CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
	case st.capture == nil:
		return c.join(st, e.captured)
	case st.capture != from:
		return st.capture.invalidate(from.invalidate(abi.CUDA_ERROR_STREAM_CAPTURE_MERGE))
	}
	st.moveTo(capturePoint{from, joinEdges(st.after, e.captured.after)})
	return success
}

// checkHostUse returns the error, if any, that captures give to a query of an event or a wait for it.
func (c *call) checkHostUse(e *event) abi.CUresult {
	switch p := e.captured.capture; {
	case p == nil:
		return c.checkUnsafeCall()
	case p.ended:
		return invalidValue
	default:
		return p.invalidate(abi.CUDA_ERROR_CAPTURED_EVENT)
	}
}

func (c *call) beginCapture(handle abi.CUstream, g *graph, after []edge, mode abi.CUstreamCaptureMode) abi.CUresult {
	st, result := c.usableStream(handle)
	switch {
	case result != success:
		return result
	case uint32(mode) > uint32(abi.CU_STREAM_CAPTURE_MODE_RELAXED):
		return invalidValue
	case st.isLegacy():
		return unsupportedInCapture
	case st.capture != nil, g != nil && g.capture != nil:
		return abi.CUDA_ERROR_ILLEGAL_STATE
	}
	c.made++
	p := &capture{id: c.made, graph: g, given: g != nil, thread: c.thread, mode: mode}
	if g == nil {
		p.graph = c.newGraph()
	}
	p.graph.capture = p
	c.captures = append(c.captures, p)
	if result = c.join(st, capturePoint{p, after}); result != success {
		c.dropCapture(p)
	}
	return result
}

func (d *driver) endCapture(p *capture) {
	for _, st := range p.streams {
		st.leaveCapture()
	}
	p.streams, p.ended = nil, true
	p.graph.capture = nil
	d.captures = slices.DeleteFunc(d.captures, func(other *capture) bool { return other == p })
}

// dropCapture ends a capture that has failed.
func (d *driver) dropCapture(p *capture) {
	d.endCapture(p)
	if !p.given {
		d.destroyGraph(p.graph)
	}
}

// abandonCapture comes before the end of a stream. The capture goes on unless the stream began it.
func (st *stream) abandonCapture() {
	switch p := st.capture; {
	case p == nil:
	case p.streams[0] == st:
		st.session.dropCapture(p)
	default:
		p.streams = slices.DeleteFunc(p.streams, func(other *stream) bool { return other == st })
		st.leaveCapture()
	}
}

// isJoined reports whether the first stream has waited for all that the others have captured.
func (p *capture) isJoined() bool {
	reached := map[*node]bool{}
	for n := range ancestors(p.streams[0].after) {
		reached[n] = true
	}
	isLoose := func(e edge) bool { return !reached[e.node] }
	return !slices.ContainsFunc(p.streams[1:], func(st *stream) bool { return slices.ContainsFunc(st.after, isLoose) })
}

// StreamBeginCapture is cuStreamBeginCapture before CUDA 10.1.
func (c *call) StreamBeginCapture(handle abi.CUstream) abi.CUresult {
	return c.beginCapture(handle, nil, nil, abi.CU_STREAM_CAPTURE_MODE_GLOBAL)
}

// StreamBeginCaptureV2 is cuStreamBeginCapture.
func (c *call) StreamBeginCaptureV2(handle abi.CUstream, mode abi.CUstreamCaptureMode) abi.CUresult {
	return c.beginCapture(handle, nil, nil, mode)
}

// StreamBeginCaptureToGraph is cuStreamBeginCaptureToGraph.
func (c *call) StreamBeginCaptureToGraph(
	handle abi.CUstream, to abi.CUgraph, nodes *abi.CUgraphNode, data *abi.CUgraphEdgeData, count uint64, mode abi.CUstreamCaptureMode,
) abi.CUresult {
	g := lookup[graph](c.driver, to)
	after, ok := c.readEdges(g, nodes, data, count)
	if !ok {
		return invalidValue
	}
	return c.beginCapture(handle, g, after, mode)
}

// StreamEndCapture is cuStreamEndCapture.
func (c *call) StreamEndCapture(handle abi.CUstream, to *abi.CUgraph) abi.CUresult {
	st, result := c.findStream(handle)
	if result != success {
		return result
	}
	answerIfAsked(to, 0)
	p := st.capture
	switch {
	case p == nil:
		return abi.CUDA_ERROR_ILLEGAL_STATE
	case p.streams[0] != st:
		return p.invalidate(abi.CUDA_ERROR_STREAM_CAPTURE_UNMATCHED)
	case p.thread != c.thread && p.mode != abi.CU_STREAM_CAPTURE_MODE_RELAXED:
		result = abi.CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD
	case p.invalid:
		result = abi.CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
	case len(p.streams) > 1 && !p.isJoined():
		result = abi.CUDA_ERROR_STREAM_CAPTURE_UNJOINED
	case to != nil || p.given:
		c.endCapture(p)
		answerIfAsked(to, abi.CUgraph(p.graph.handle))
		return success
	}
	c.dropCapture(p)
	return result
}

// StreamUpdateCaptureDependencies is the next call before CUDA 12.3.
func (c *call) StreamUpdateCaptureDependencies(handle abi.CUstream, nodes *abi.CUgraphNode, count uint64, flags uint32) abi.CUresult {
	return c.StreamUpdateCaptureDependenciesV2(handle, nodes, nil, count, flags)
}

// StreamUpdateCaptureDependenciesV2 is cuStreamUpdateCaptureDependencies.
func (c *call) StreamUpdateCaptureDependenciesV2(
	handle abi.CUstream, nodes *abi.CUgraphNode, data *abi.CUgraphEdgeData, count uint64, flags uint32,
) abi.CUresult {
	st, result := c.workStream(handle)
	if result != success {
		return result
	}
	if st.capture == nil {
		return abi.CUDA_ERROR_ILLEGAL_STATE
	}
	after, ok := c.readEdges(st.capture.graph, nodes, data, count)
	if !ok || flags > uint32(abi.CU_STREAM_SET_CAPTURE_DEPENDENCIES) {
		return invalidValue
	}
	if flags == uint32(abi.CU_STREAM_ADD_CAPTURE_DEPENDENCIES) {
		after = joinEdges(st.after, after)
	}
	st.moveTo(capturePoint{st.capture, after})
	return success
}
