package driver

import (
	"slices"
	"sync/atomic"
	"time"

	"durans/internal/api/cuda/abi"
)

// maxQueued is how much unfinished work a stream holds before the calls that add more begin to wait.
const maxQueued = 1 << 14

// A stream runs its work in order, on a goroutine that exists only while there is work. The goroutine starts as late as it can:
// when somebody waits for the stream or asks about it, and otherwise after the delay in the settings.
type stream struct {
	context    *context
	id         uint64
	flags      uint32
	priority   int32
	attributes map[abi.CUlaunchAttributeID]abi.CUlaunchAttributeValue

	capture   *capture
	shownTips abi.Pointer // C's memory, from cuStreamGetCaptureInfo

	waiting          []work
	queued, finished uint64      // counts of all work so far
	awaited          []uint64    // the values of finished that somebody waits for
	start            *time.Timer // nil unless the goroutine has yet to start
}

// work is one operation on a stream.
type work struct {
	after []mark // work of other streams that must finish first
	// run is called without the lock. An error that it returns is sticky.
	run func() abi.CUresult
	// always makes run happen even if the context has a sticky error.
	always bool
}

// mark is a place in a stream. The zero mark has been reached.
type mark struct {
	stream *stream
	count  uint64
}

func (m mark) reached() bool { return m.stream == nil || m.stream.finished >= m.count }

func (ctx *context) newStream(flags uint32, priority int32) *stream {
	return &stream{context: ctx, id: ctx.newID(), flags: flags, priority: priority}
}

func (s *stream) end() mark { return mark{s, s.queued} }

// unfinished returns the end of each stream that has work left.
func (ctx *context) unfinished() (ends []mark) {
	for _, s := range ctx.busy {
		ends = append(ends, s.end())
	}
	return ends
}

// implicitOrder returns what new work must wait for in other streams. The legacy stream and the blocking streams wait for each other.
func (s *stream) implicitOrder() (after []mark) {
	blocks := func(s *stream) bool { return s.flags&uint32(abi.CU_STREAM_NON_BLOCKING) == 0 }
	legacy := s.context.legacy
	for _, other := range s.context.busy {
		if other != s && (s == legacy && blocks(other) || other == legacy && blocks(s)) {
			after = append(after, other.end())
		}
	}
	return after
}

// enqueue adds work, and returns the place just after it. It releases the lock for a while if the stream is full.
func (s *stream) enqueue(w work) mark {
	ctx := s.context
	w.after = append(w.after, s.implicitOrder()...)
	if s.queued == s.finished {
		ctx.busy = append(ctx.busy, s)
		s.start = time.AfterFunc(ctx.settings.delay, s.runAll)
	}
	s.waiting = append(s.waiting, w)
	s.queued++
	end := s.end()
	if s.queued-s.finished > maxQueued {
		ctx.wait(mark{s, s.queued - maxQueued/2})
	}
	return end
}

// hurry starts the stream's goroutine now, if the mark has not been reached.
func (m mark) hurry() {
	if s := m.stream; !m.reached() && s.start != nil && s.start.Stop() {
		s.start = nil
		go s.runAll()
	}
}

// watch makes the stream wake those who wait when it reaches the mark.
func (m mark) watch() {
	if !m.reached() {
		m.stream.awaited = append(m.stream.awaited, m.count)
		m.hurry()
	}
}

func (s *stream) runAll() {
	ctx := s.context
	ctx.mu.Lock()
	defer ctx.mu.Unlock()
	s.start = nil
	for len(s.waiting) > 0 {
		w := s.waiting[0]
		s.waiting[0] = work{}
		s.waiting = s.waiting[1:]
		s.runOne(w)
		s.finished++
		if slices.Contains(s.awaited, s.finished) {
			s.awaited = slices.DeleteFunc(s.awaited, func(count uint64) bool { return count == s.finished })
			ctx.progress.Broadcast()
			wakeSleepers()
		}
	}
	ctx.busy = slices.DeleteFunc(ctx.busy, func(other *stream) bool { return other == s })
}

func (s *stream) runOne(w work) {
	ctx := s.context
	for _, m := range w.after {
		m.watch()
		for !m.reached() {
			ctx.progress.Wait()
		}
	}
	if w.run == nil || ctx.sticky != success && !w.always {
		return
	}
	var result abi.CUresult
	ctx.unlocked(func() { result = w.run() })
	if result != success {
		ctx.setSticky(result)
	}
}

// wait blocks one of the program's threads, without the lock, until all marks are reached. It starts their streams in a random order.
func (d *driver) wait(marks ...mark) {
	d.random.Shuffle(len(marks), func(i, j int) { marks[i], marks[j] = marks[j], marks[i] })
	for _, m := range marks {
		m.watch()
		for !m.reached() {
			seen := atomic.LoadUint32(&wakeups)
			d.unlocked(func() { sleepUnlessWoken(seen) })
		}
	}
}

// synchronize waits for the marks, prints what kernels have printed, and returns the context's sticky error.
func (ctx *context) synchronize(marks ...mark) abi.CUresult {
	ctx.wait(marks...)
	ctx.flushOutput()
	return ctx.sticky
}

// query reports whether the marks have been reached.
func (ctx *context) query(marks ...mark) abi.CUresult {
	result := ctx.usable().sticky
	for _, m := range marks {
		if !m.reached() {
			m.hurry()
			result = abi.CUDA_ERROR_NOT_READY
		}
	}
	return result
}
