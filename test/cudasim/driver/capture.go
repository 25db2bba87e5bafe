package driver

import (
	"slices"

	"durans/internal/api/cuda/abi"
)

// A capture records the work of some streams in a graph, in place of running it.
type capture struct {
	id        uint64
	graph     *graph
	ownsGraph bool
	origin    *stream
	// tips has, for each stream in the capture, the edges that its next node gets. It is nil once the capture has ended.
	tips        map[*stream][]graphEdge
	thread      uint64
	mode        abi.CUstreamCaptureMode
	invalidated bool
}

// spoil invalidates the capture, and fails the call.
func (p *capture) spoil(result abi.CUresult) {
	p.invalidated = true
	fail(result)
}

// spoilCaptures is spoil for all the captures that a call conflicts with, if there are any.
func (c *call) spoilCaptures(result abi.CUresult, conflicts func(*capture) bool) {
	found := false
	for _, p := range c.captures {
		if conflicts(p) {
			p.invalidated, found = true, true
		}
	}
	require(!found, result)
}

func (p *capture) hasStream(chosen func(*stream) bool) bool {
	for s := range p.tips {
		if chosen(s) {
			return true
		}
	}
	return false
}

func (ctx *context) isIn(p *capture) bool {
	return p.hasStream(func(s *stream) bool { return s.context == ctx })
}

// blocksLegacy reports whether the capture has a stream that the context's legacy stream would wait for.
func (ctx *context) blocksLegacy(p *capture) bool {
	return p.hasStream(func(s *stream) bool { return s.context == ctx && s.flags == 0 })
}

// capturable returns a stream for a call that a capture can record. If that call fails later, serve invalidates the capture.
func (c *call) capturable(handle abi.CUstream) *stream {
	s := c.streamNamed(handle)
	s.context.usable()
	c.checkCaptures(s)
	c.recording = s.capture
	return s
}

func (c *call) checkCaptures(s *stream) {
	if s == s.context.legacy {
		c.spoilCaptures(abi.CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, s.context.blocksLegacy)
	}
	require(s.capture == nil || !s.capture.invalidated, abi.CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)
}

// notCapturing fails a call that no capture can record, if its stream is capturing.
func (c *call) notCapturing(s *stream) *stream {
	c.checkCaptures(s)
	if s.capture != nil {
		s.capture.spoil(abi.CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
	}
	return s
}

// potentiallyUnsafe begins the calls that the modes of the captures and of the thread may prohibit.
func (c *call) potentiallyUnsafe() {
	const global, relaxed = abi.CU_STREAM_CAPTURE_MODE_GLOBAL, abi.CU_STREAM_CAPTURE_MODE_RELAXED
	mode := c.thread.captureMode()
	c.spoilCaptures(abi.CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, func(p *capture) bool {
		return mode != relaxed && p.thread == c.thread.id() && p.mode != relaxed || mode == global && p.mode == global
	})
}

// record adds a node to the graph that the stream is capturing.
func (s *stream) record(t task) abi.CUresult {
	p := s.capture
	p.tips[s] = []graphEdge{{from: s.context.addNode(p.graph, t, p.tips[s])}}
	return success
}

func (p *capture) extend(s *stream, more []graphEdge) {
	s.capture = p
	tips := slices.Clone(p.tips[s])
	for _, e := range more {
		if !hasEdge(tips, e.from) {
			tips = append(tips, e)
		}
	}
	p.tips[s] = tips
}

func (c *call) waitForCapturedEvent(s *stream, e *event) abi.CUresult {
	p := e.capture
	require(p.tips != nil, invalidValue)
	require(!p.invalidated, abi.CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)
	if s == s.context.legacy {
		p.spoil(abi.CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
	}
	if s.capture != nil && s.capture != p {
		s.capture.invalidated = true
		p.spoil(abi.CUDA_ERROR_STREAM_CAPTURE_MERGE)
	}
	p.extend(s, e.tips)
	return success
}

// observable fails a call with which the host would learn of an event's state, unless captures allow it.
func (c *call) observable(e *event) *event {
	if e.capture != nil {
		require(e.capture.tips != nil, invalidValue)
		e.capture.spoil(abi.CUDA_ERROR_CAPTURED_EVENT)
	}
	c.potentiallyUnsafe()
	return e
}

func (c *call) StreamBeginCapture(handle abi.CUstream) abi.CUresult {
	return c.StreamBeginCaptureV2(handle, abi.CU_STREAM_CAPTURE_MODE_GLOBAL)
}

func (c *call) StreamBeginCaptureV2(handle abi.CUstream, mode abi.CUstreamCaptureMode) abi.CUresult {
	return c.beginCapture(handle, nil, nil, mode)
}

func (c *call) StreamBeginCaptureToGraph(handle abi.CUstream, into abi.CUgraph, nodes *abi.CUgraphNode, data *abi.CUgraphEdgeData, count uint64,
	mode abi.CUstreamCaptureMode) abi.CUresult {
	g := known[graph](c, into)
	require(!c.isCapturing(g), abi.CUDA_ERROR_ILLEGAL_STATE)
	return c.beginCapture(handle, g, c.edgesFrom(g, nodes, data, count), mode)
}

func (d *driver) isCapturing(g *graph) bool {
	return slices.ContainsFunc(d.captures, func(p *capture) bool { return p.graph == g })
}

func (c *call) beginCapture(handle abi.CUstream, g *graph, tips []graphEdge, mode abi.CUstreamCaptureMode) abi.CUresult {
	s := c.streamNamed(handle)
	s.context.usable()
	require(mode >= 0 && mode <= abi.CU_STREAM_CAPTURE_MODE_RELAXED, invalidValue)
	require(s != s.context.legacy, abi.CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
	require(s.capture == nil, abi.CUDA_ERROR_ILLEGAL_STATE)
	p := &capture{id: c.newID(), graph: g, ownsGraph: g == nil, origin: s, tips: map[*stream][]graphEdge{}, thread: c.thread.id(), mode: mode}
	if g == nil {
		p.graph = c.newGraph()
	}
	p.extend(s, tips)
	c.captures = append(c.captures, p)
	return success
}

// closeCapture ends a capture. A graph that is not kept is destroyed, unless it is the program's own.
func (d *driver) closeCapture(p *capture, keep bool) {
	for s := range p.tips {
		s.capture = nil
	}
	p.tips = nil
	d.captures = slices.DeleteFunc(d.captures, func(other *capture) bool { return other == p })
	if !keep && p.ownsGraph {
		d.dropGraph(p.graph)
	}
}

func (c *call) StreamEndCapture(handle abi.CUstream, out *abi.CUgraph) abi.CUresult {
	s := c.streamNamed(handle)
	putOptional(out, 0)
	p := s.capture
	require(p != nil, abi.CUDA_ERROR_ILLEGAL_STATE)
	if p.origin != s {
		p.spoil(abi.CUDA_ERROR_STREAM_CAPTURE_UNMATCHED)
	}
	joined := ancestors(p.tips[s])
	result := success
	for _, tips := range p.tips {
		if slices.ContainsFunc(tips, func(e graphEdge) bool { return !joined[e.from] }) {
			result = abi.CUDA_ERROR_STREAM_CAPTURE_UNJOINED
		}
	}
	if p.invalidated {
		result = abi.CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
	}
	if p.mode != abi.CU_STREAM_CAPTURE_MODE_RELAXED && p.thread != c.thread.id() {
		result = abi.CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD
	}
	c.closeCapture(p, result == success && out != nil)
	if result == success {
		putOptional(out, p.graph.handle)
	}
	return result
}

func (c *call) StreamUpdateCaptureDependencies(handle abi.CUstream, nodes *abi.CUgraphNode, count uint64, flags uint32) abi.CUresult {
	return c.StreamUpdateCaptureDependenciesV2(handle, nodes, nil, count, flags)
}

func (c *call) StreamUpdateCaptureDependenciesV2(handle abi.CUstream, nodes *abi.CUgraphNode, data *abi.CUgraphEdgeData, count uint64,
	flags uint32) abi.CUresult {
	s := c.streamNamed(handle)
	c.checkCaptures(s)
	require(s.capture != nil, abi.CUDA_ERROR_ILLEGAL_STATE)
	require(flags <= uint32(abi.CU_STREAM_SET_CAPTURE_DEPENDENCIES), invalidValue)
	edges := c.edgesFrom(s.capture.graph, nodes, data, count)
	if flags != 0 {
		s.capture.tips[s] = nil
	}
	s.capture.extend(s, edges)
	return success
}

func (c *call) StreamIsCapturing(handle abi.CUstream, status *abi.CUstreamCaptureStatus) abi.CUresult {
	return c.StreamGetCaptureInfo(handle, status, nil)
}

func (c *call) StreamGetCaptureInfo(handle abi.CUstream, status *abi.CUstreamCaptureStatus, id *abi.Cuuint64_t) abi.CUresult {
	return c.StreamGetCaptureInfoV3(handle, status, id, nil, nil, nil, nil)
}

func (c *call) StreamGetCaptureInfoV2(handle abi.CUstream, status *abi.CUstreamCaptureStatus, id *abi.Cuuint64_t, g *abi.CUgraph,
	nodes **abi.CUgraphNode, count *uint64) abi.CUresult {
	return c.StreamGetCaptureInfoV3(handle, status, id, g, nodes, nil, count)
}

// StreamGetCaptureInfoV3 gives lists that last until the next such call for the stream.
func (c *call) StreamGetCaptureInfoV3(handle abi.CUstream, status *abi.CUstreamCaptureStatus, id *abi.Cuuint64_t, g *abi.CUgraph,
	nodes **abi.CUgraphNode, data **abi.CUgraphEdgeData, count *uint64) abi.CUresult {
	s := c.usableStream(handle)
	require(status != nil && (data == nil || nodes != nil), invalidValue)
	require(s != s.context.legacy || !slices.ContainsFunc(c.captures, s.context.blocksLegacy), abi.CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
	p := s.capture
	if p == nil {
		return put(status, abi.CU_STREAM_CAPTURE_STATUS_NONE)
	}
	if p.invalidated {
		return put(status, abi.CU_STREAM_CAPTURE_STATUS_INVALIDATED)
	}
	if nodes != nil {
		var handles, details []byte
		for _, e := range p.tips[s] {
			require(data != nil || e.data == abi.CUgraphEdgeData{}, abi.CUDA_ERROR_LOSSY_QUERY)
			handles = append(handles, abi.BytesOf(&e.from.handle)...)
			details = append(details, abi.BytesOf(&e.data)...)
		}
		cFree(s.shownTips)
		s.shownTips = cCopy(string(handles) + string(details))
		*nodes = abi.At[abi.CUgraphNode](s.shownTips)
		putOptional(data, abi.At[abi.CUgraphEdgeData](s.shownTips+abi.Pointer(len(handles))))
	}
	putOptional(id, abi.Cuuint64_t(p.id))
	putOptional(g, p.graph.handle)
	putOptional(count, uint64(len(p.tips[s])))
	return put(status, abi.CU_STREAM_CAPTURE_STATUS_ACTIVE)
}
