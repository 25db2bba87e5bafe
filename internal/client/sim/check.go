package sim

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"durans/internal/client/engine"
	"durans/internal/protocol/command"
)

// promise is one of the things that must hold.
type promise string

const (
	deliveredOnce   promise = "delivered once"
	rightBytes      promise = "the right bytes"
	wholeCheckpoint promise = "checkpoints whole"
	oneCut          promise = "checkpoints consistent across servers"
	memoryAccounted promise = "memory accounted for"
	progress        promise = "progress once faults stop"
	noNeedlessLoss  promise = "no work lost without need"
	protocol        promise = "the protocol"
)

// violation is a broken promise. It ends the run, as a panic.
type violation struct {
	promise promise
	text    string
}

func (v violation) Error() string { return string(v.promise) + ": " + v.text }

func violate(p promise, format string, args ...any) {
	panic(violation{p, fmt.Sprintf(format, args...)})
}

const (
	// patience is the simulated time that a run may take once its faults have healed. A stalled driver alone can take minutes.
	patience = 30 * time.Minute
	// A step that uses the links more often than maxLinkCalls, or a run with more steps than maxSteps for each op, is going round in circles.
	maxLinkCalls = 1_000_000
	maxSteps     = 20_000
	// poison fills a read's memory once it has been checked, so that a second delivery shows.
	poison = 0xEE
)

// checker checks the promises.
type checker struct {
	*world
	domains []*domain
	open    []*op // the ops that the program has not been shown to have ended
	reads   []*op // those that have, and whose memory has been poisoned
	workers map[workerKey]*worker
	saved   []savedSlot // by slot
	pairs   []pair
	amended map[command.ID][]byte // the payload of each variable's last Amend

	linkCalls int
	failures  int // how often the user has been told of lost work
	// unfitWorkers counts the times that a worker has said that it has no address for a slab, or that a variable has moved.
	unfitWorkers int
	leaked       bool // a worker with a memory error has let something out ahead of its alarm
	// trialHasRace says that the trial in progress has run an unreadableRace. Such a trial
	// repeats if the launch's results are overwritten, and racesPassed counts those that have.
	trialHasRace bool
	racesPassed  int
}

type workerKey struct {
	slot        int
	incarnation uint32
}

func (c *checker) checkProgress() {
	switch {
	case len(c.agenda.steps) == 0:
		violate(progress, "nothing more will happen, and %s", c.describeWait())
	case c.now > c.faults.healedAt+patience, c.counts.Steps > maxSteps*(10+c.counts.Ops):
		violate(progress, "the faults ended at %v, and at %v %s", c.faults.healedAt, c.now, c.describeWait())
	}
}

func (c *checker) describeWait() string {
	text := fmt.Sprintf("%d threads and %d ops have not ended", c.process.running, len(c.open))
	for number := range c.plan.slots {
		text += fmt.Sprintf("; slot %d is %+v", number, c.engine.Slot(number))
	}
	return text
}

func (c *checker) noteLinkCall() {
	c.linkCalls++
	if c.linkCalls > maxLinkCalls {
		violate(progress, "a call into the engine does not return")
	}
}

// afterStep checks all that a step can have changed.
func (c *checker) afterStep() {
	if !c.process.entered {
		return
	}
	c.process.entered = false
	c.linkCalls = 0
	if err := c.engine.VerifyState(); err != nil {
		violate(protocol, "%v", err)
	}
	c.checkOps()
	c.checkPoison(c.reads[max(len(c.reads)-4, 0):])
	c.checkCheckpoints()
	if !c.plan.isLong() || c.counts.Steps%64 == 0 { // the check takes time in proportion to the journal
		c.checkMemory()
	}
}

// checkOps checks each op whose state has changed for the program.
func (c *checker) checkOps() {
	for _, o := range c.open {
		state := c.engine.Seen(&o.Event)
		if state < o.seen {
			violate(deliveredOnce, "op %d went back from state %d to %d", o.number, o.seen, state)
		}
		o.seen = state
		switch {
		case state == engine.Done:
			c.checkDone(o)
		case state == engine.Refused && o.launch != nil && o.launch.refused:
		case state > engine.Done && !o.domain.IsLost():
			violate(noNeedlessLoss, "op %d ended in state %d, and its domain is not lost", o.number, state)
		}
	}
	c.open = slices.DeleteFunc(c.open, func(o *op) bool { return o.seen >= engine.Done })
}

func (c *checker) checkDone(o *op) {
	for _, earlier := range o.after {
		if earlier.State != engine.Done {
			violate(rightBytes, "op %d is done, and op %d, which it waited for, is in state %d", o.number, earlier.number, earlier.State)
		}
	}
	if l := o.launch; l != nil && (l.refused || l.kind == crashing || l.prints != nil && !l.printed) {
		violate(deliveredOnce, "op %d is done, and has not run or its output has not been written", o.number)
	}
	if o.host == nil {
		return
	}
	c.checkBytes(o.domain, o.host, o.expect, "op "+strconv.Itoa(o.number))
	if !o.feeds {
		for i := range o.host {
			o.host[i] = poison
		}
		c.reads = append(c.reads, o)
	}
}

// checkEnded follows a wait for an op.
func (c *checker) checkEnded(o *op) {
	if c.engine.Seen(&o.Event) < engine.Done {
		violate(deliveredOnce, "a wait for op %d returned before the op had ended", o.number)
	}
}

func (c *checker) checkBytes(d *domain, got []byte, want []*cell, what string) {
	for i, value := range c.cellsOf(got) {
		c.checkValue(d, value, want[i], what)
	}
	if !d.sawGarbage {
		c.log("checker", "%s has the right bytes", what)
	}
}

// checkValue lets a wrong value pass only if a late alarm is to come. atEnd then checks that the program was told.
func (c *checker) checkValue(d *domain, got uint64, want *cell, what string) {
	switch {
	case d.sawGarbage || c.model.observe(want, got):
	case c.leaked:
		c.log("checker", "%s is wrong, ahead of an alarm", what)
		d.sawGarbage = true
	default:
		violate(rightBytes, "%s has the value %x, which does not agree with the program or with its earlier results", what, got)
	}
}

func (c *checker) checkPoison(reads []*op) {
	for _, o := range reads {
		if o.host[0] != poison || o.host[len(o.host)-1] != poison {
			violate(deliveredOnce, "the memory of op %d was written again after the op had ended", o.number)
		}
	}
}

// notePrinted takes what the client writes to the program's output.
func (c *checker) notePrinted(text []byte) {
	for line := range bytes.Lines(text) {
		var number uint32
		var value uint64
		if _, err := fmt.Sscanf(string(line), printFormat, &number, &value); err != nil {
			violate(rightBytes, "the output has %q", line)
		}
		l := c.model.launches[number-1]
		if l.printed {
			violate(deliveredOnce, "the output of launch %d was written twice", number)
		}
		l.printed = true
		c.checkValue(l.domain, value, l.prints, fmt.Sprint("the output of launch ", number))
	}
}

// unspillable is the most that a short run's journal keeps in memory whatever the limit: its pages, and its commands' heads.
const unspillable = 450_000

func (c *checker) checkMemory() {
	if err := c.engine.VerifyMemory(); err != nil {
		violate(memoryAccounted, "%v", err)
	}
	used, limit := c.blobs.Stats().Memory, c.plan.settings.Memory
	if c.faults.injected[DiskFull] == 0 && used > limit+unspillable+min(maxCells*c.plan.cellBytes, command.PieceSize) {
		violate(memoryAccounted, "%d bytes are in memory, with a limit of %d and room on the disk", used, limit)
	}
}

func (c *checker) atEnd() {
	c.checkOps()
	c.checkPoison(c.reads)
	c.checkMemory()
	if len(c.open) > 0 {
		violate(progress, "all is quiet, and op %d has not ended", c.open[0].number)
	}
	for _, d := range c.domains {
		if d.sawGarbage && !d.IsLost() {
			violate(rightBytes, "the program was given a wrong result ahead of an alarm, and was never told")
		}
	}
	if c.plan.steady { // a scenario need not release its objects
		return
	}
	if live := c.store.Total().Live; live > 0 {
		violate(memoryAccounted, "the program has released everything, and %d bytes count as allocated", live)
	}
	for number, s := range c.coordinator.slots {
		if w := s.worker; c.engine.Slot(number).Phase == "running" && len(w.objects) > 0 {
			violate(memoryAccounted, "the program has released everything, and %v still has %v", w, slices.Sorted(maps.Keys(w.objects)))
		}
	}
}
