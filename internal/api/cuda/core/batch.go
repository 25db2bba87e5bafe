package core

import (
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
)

// Entering Go costs more than all the rest of a launch. So while the program launches kernels in a burst, the batch is open:
// the front puts each launch for which it has a permit in a ring, and returns. The core queues the ring's launches at the start
// of every call, so nothing overtakes them. A goroutine does so too, in case the program makes no further call.

const (
	// A burst is burstLaunches launches, with no wait for a device among them, that take less than burstTime together.
	burstLaunches = 8
	burstTime     = 400 * time.Microsecond
	// batchDelay is how long the goroutine sleeps between two looks at the batch. It closes a batch that has not grown.
	batchDelay = 100 * time.Microsecond
)

// bursts decides when the batch is opened.
type bursts struct {
	launches int
	since    time.Time
	opened   chan struct{}
	// attributeLists has each op.Launch.Attributes that a permit has named. A permit's number for one is its index plus one.
	attributeLists [][]byte
}

// maxAttributeLists is far more than the shapes of cluster that a program is likely to use.
const maxAttributeLists = 256

// numberAttributes returns a permit's number for a launch's attributes, which is zero for none, and reports whether there was room for them.
func (b *bursts) numberAttributes(list string) (uint32, bool) {
	i := slices.IndexFunc(b.attributeLists, func(known []byte) bool { return string(known) == list })
	if i >= 0 || list == "" {
		return uint32(i + 1), true
	}
	if len(b.attributeLists) == maxAttributeLists {
		return 0, false
	}
	b.attributeLists = append(b.attributeLists, []byte(list))
	return uint32(len(b.attributeLists)), true
}

// noteLaunch opens the batch if the launch is part of a burst, and reports whether the batch is open.
func (d *driver) noteLaunch() bool {
	if d.batch.isOpen() {
		return true
	}
	b := &d.bursts
	b.launches++
	if b.launches == 2 { // a program that waits after each launch does not pay for the clock
		b.since = time.Now()
	}
	if b.launches < burstLaunches {
		return false
	}
	b.launches = 0
	if time.Since(b.since) > burstTime {
		return false
	}
	if b.opened == nil {
		b.opened = make(chan struct{}, 1)
		go d.attendBatch()
	}
	d.batch.open()
	b.opened <- struct{}{} // the goroutine has taken the last signal, or it could not have closed the batch
	return true
}

func (d *driver) attendBatch() {
	delay := unix.NsecToTimespec(batchDelay.Nanoseconds())
	for range d.bursts.opened {
		for closed := false; !closed; {
			before := d.batch.added()
			_ = unix.Nanosleep(&delay, nil) // Go's own timers are good to a millisecond only, and a shorter sleep does no harm
			closed = d.batch.added() == before && d.batch.close()
			if d.batch.next() != nil {
				c := call{driver: d}
				d.client.EnterInBackground()
				c.takeBatch()
				d.client.Leave()
				c.speak()
			}
			runtime.Gosched() // with one processor, the program's thread may be waiting to enter Go
		}
	}
}

// offerPermit lets the front batch launches like one that has just been queued, if the core would have nothing else to do for them.
func (c *call) offerPermit(st *stream, f *function, shape *launchShape) {
	if !c.noteLaunch() || f.info.Prints || c.aliases > 0 || f.module.context.domain.IsLost() {
		return
	}
	// All threads' own streams have one handle, so the permit would also cover a thread whose stream is capturing.
	if st.handle == 0 && !st.isLegacy() && len(c.captures) > 0 {
		return
	}
	attributeList, numbered := c.bursts.numberAttributes(shape.attributes)
	if !numbered {
		return
	}
	limits := permitLimits{gridUnit: shape.gridUnit, maxGrid: shape.gridUnit, maxShared: f.maxShared, attributeList: attributeList}
	if !shape.onlyGrid {
		for i := range abi.CUdevice_attribute(3) {
			limits.maxGrid[i] = uint32(f.module.context.device.attribute(abi.CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + i))
		}
	}
	if shape.attributes != "" || shape.gridUnit != [3]uint32{} {
		limits.minShared, limits.maxShared = shape.shared, shape.shared
	}
	c.batch.fillPermit(c.permit, f, &limits)
}

// takeBatch queues the launches in the batch. It never waits, so no other thread can take one of them too.
func (c *call) takeBatch() {
	if c.batch.next() == nil {
		return
	}
	for b := c.batch.next(); b != nil; b = c.batch.next() {
		made := call{driver: c.driver, thread: b.thread, current: b.context, perThread: b.perThread}
		st, _ := made.findStream(b.stream)
		f := lookup[function](c.driver, b.function)
		if st != nil && f != nil {
			l := op.Launch{Grid: b.grid, Block: b.block, SharedMemory: b.shared, Params: b.params[:f.paramSize]}
			if b.attributeList > 0 {
				l.Attributes = c.bursts.attributeLists[b.attributeList-1]
			}
			st.hold(f.launchOp(st, &l))
		} else {
			c.refuseWith("lost launch", "a kernel was not run, since another thread destroyed its module, stream or context during the launch")
		}
		c.batch.pop()
	}
	c.client.Advance()
}
