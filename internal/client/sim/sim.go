// Package sim runs the real engine against simulated workers, links and time, injects faults, and checks the promises after every step.
//
// A run is a sequence of steps, each of which is one event at one simulated time: a call of the program's, a command that a
// worker runs, a message that arrives, a tick. One seed fixes the settings, the program, every delay and every fault, so a seed
// that fails once fails the same way every time. docs/internals/simulator.md says how to use it.
package sim

import (
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"durans/internal/base/block"
	"durans/internal/client/blob"
	"durans/internal/client/blob/blobtest"
	"durans/internal/client/checkpoint"
	"durans/internal/client/engine"
	"durans/internal/protocol/command"
	"durans/internal/protocol/control"
)

// Result is what one run did.
type Result struct {
	// Violation is the first broken promise, or nil.
	Violation error
	Counts
}

// Counts adds up what happened in one run or many.
type Counts struct {
	Runs, Steps, Ops int
	// Faults counts the faults by their kind, and by what the engine was doing when each struck.
	Faults [FaultKinds][Activities]int
	// Losses counts the times that the engine gave up on work, by the reason that made that right.
	Losses                                            [LossReasons]int
	Checkpoints, Recoveries, Migrations, SavedOutputs int
	// Hashes counts the Hash commands that workers have run, and StickyErrors the domains that were lost with a device's own code.
	Hashes, StickyErrors int
	// These count the trials of intervals.
	TrialsRepeated, TrialsDiffered, TrialsInterrupted int
}

// Add adds other counts to these.
func (c *Counts) Add(other Counts) {
	c.Runs += other.Runs
	c.Steps += other.Steps
	c.Ops += other.Ops
	c.Checkpoints += other.Checkpoints
	c.Recoveries += other.Recoveries
	c.Migrations += other.Migrations
	c.SavedOutputs += other.SavedOutputs
	c.Hashes += other.Hashes
	c.TrialsRepeated += other.TrialsRepeated
	c.TrialsDiffered += other.TrialsDiffered
	c.TrialsInterrupted += other.TrialsInterrupted
	c.StickyErrors += other.StickyErrors
	for kind, byActivity := range other.Faults {
		for activity, n := range byActivity {
			c.Faults[kind][activity] += n
		}
	}
	for reason, n := range other.Losses {
		c.Losses[reason] += n
	}
}

// TotalFaults is the sum of Faults.
func (c *Counts) TotalFaults() (total int) {
	for _, byActivity := range c.Faults {
		for _, n := range byActivity {
			total += n
		}
	}
	return total
}

// Simulator makes runs, one at a time. It keeps only memory from one run to the next. The zero value is ready.
type Simulator struct {
	blocks blockPool
	// scratch holds the message that a link last returned, and hashed the bytes of the last checksum.
	scratch, hashed []byte
}

// Run makes the run that a seed stands for. If trace is not nil, it gets a line for everything that happens.
func (s *Simulator) Run(seed uint64, trace io.Writer) Result {
	random := rand.New(rand.NewPCG(seed, 0))
	w := s.newWorld(randomPlan(random), random, trace)
	w.log("plan", "%v", &w.plan)
	for range w.plan.threads {
		w.process.startThread(func(t *thread) { newProgram(t).runRandom() })
	}
	return w.run()
}

// world is everything in one run.
type world struct {
	*Simulator
	plan   plan
	random *rand.Rand
	trace  io.Writer
	counts Counts

	now    time.Duration
	agenda agenda

	engine      *engine.Engine
	store       *checkpoint.Store
	blobs       *blob.Store
	disk        blobtest.Disk
	process     *process
	coordinator *coordinator
	model       *model
	faults      faults
	checker     checker
	addresses   []bool // whether the program has a slab at each address
}

func (s *Simulator) newWorld(p plan, random *rand.Rand, trace io.Writer) *world {
	s.blocks.reclaim()
	w := &world{Simulator: s, plan: p, random: random, trace: trace, counts: Counts{Runs: 1}, model: newModel()}
	w.process = newProcess(w)
	w.coordinator = newCoordinator(w)
	w.faults = faults{world: w}
	w.checker = checker{world: w, saved: make([]savedSlot, p.slots), workers: map[workerKey]*worker{}, amended: map[command.ID][]byte{}}
	w.blobs = blob.NewStore(p.settings.Memory, &s.blocks, &w.disk)
	welcome := &control.Welcome{Settings: p.settings, Slots: p.slots, MayBeRemote: p.remote, Standbys: p.standbys}
	config := engine.NewConfig(w.process, welcome, w.blobs, new(control.ByteCounters))
	config.Limits = p.limits
	w.store = config.Store
	w.engine = engine.New(config)
	return w
}

// run takes steps until the program has ended and all is quiet, or a promise is broken.
func (w *world) run() (result Result) {
	defer func() {
		w.process.stopThreads()
		result.Counts = w.counts
	}()
	defer func() {
		switch problem := recover().(type) {
		case nil:
		case violation:
			result.Violation = problem
		default:
			result.Violation = fmt.Errorf("panic: %v\n%s", problem, debug.Stack())
		}
	}()
	for !w.finished() {
		w.checker.checkProgress()
		next := w.agenda.pop()
		w.now = max(w.now, next.at)
		w.counts.Steps++
		next.do()
		w.checker.afterStep()
		w.faults.maybeInject()
	}
	w.checker.atEnd()
	return result
}

func (w *world) finished() bool {
	return w.process.running == 0 && w.coordinator.quiet() && !w.engine.Checkpointing() && !w.process.writing
}

// after schedules a step.
func (w *world) after(delay time.Duration, do func()) { w.agenda.push(w.now+delay, do) }

// maxDelay keeps every delay far below the shortest timeout, so that only a fault makes a timeout expire.
const maxDelay = 20 * time.Millisecond

// vary returns a delay of about mean, and now and then a much longer one.
func (w *world) vary(mean time.Duration) time.Duration {
	if w.plan.steady {
		return mean
	}
	delay := 1 + time.Duration(w.random.Int64N(int64(2*mean)))
	if w.oneIn(40) {
		delay *= 30
	}
	return min(delay, maxDelay)
}

// oneIn is true once in n calls on average, and never in a steady run.
func (w *world) oneIn(n int) bool { return !w.plan.steady && w.random.IntN(n) == 0 }

func (w *world) tracing() bool { return w.trace != nil }

// log writes a line of the trace. Callers on a busy path test tracing first.
func (w *world) log(who, format string, args ...any) {
	if !w.tracing() {
		return
	}
	if !w.plan.steady {
		_, _ = fmt.Fprintf(w.trace, "%11.6f ", w.now.Seconds())
	}
	_, _ = fmt.Fprintf(w.trace, "%-12s %s\n", who, fmt.Sprintf(format, args...)) // a trace that cannot be written changes nothing in the run
}

// blockPool is a blob.Pool that can take all its blocks back, since a store keeps some for as long as it lives.
type blockPool struct {
	all, free [][]byte
}

func (p *blockPool) Get() (b []byte) {
	if last := len(p.free) - 1; last >= 0 {
		b, p.free = p.free[last], p.free[:last]
		return b
	}
	b = make([]byte, block.Size)
	p.all = append(p.all, b)
	return b
}

func (p *blockPool) Put(b []byte) { p.free = append(p.free, b[:block.Size]) }

func (p *blockPool) reclaim() { p.free = append(p.free[:0], p.all...) }
