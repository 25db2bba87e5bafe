// Package engine is the client's logic: it journals a program's commands, sends them to workers, takes checkpoints, and
// recovers from faults. It has no socket, clock, goroutine or map order of its own, so the same inputs always give the
// same run. Package client connects it to a real process, and package sim to simulated workers, links and time.
//
// An op is one call of the program's, such as a launch. Engine.Advance takes it through four stages:
//
//  1. The op is held on its queue until what it waits for has been dispatched (scheduler.go).
//  2. Dispatch turns it into one or more commands, numbers them, and appends them to the journal (dispatch.go).
//  3. Each command is sent from the journal as fast as its slot's worker takes commands (send.go). After a fault, a new
//     worker is given the checkpoint (restorer.go), and sending starts again from there (replay.go).
//  4. The op's result is delivered to the program, once (delivery.go).
//
// No method waits. A call that cannot end at once returns a Wait, which the caller polls whenever something has arrived.
// The caller must let in one thread at a time.
//
// The engine is made of components, each of which owns its fields and calls only the components that New builds before it.
package engine

import (
	"slices"
	"time"

	"durans/internal/base/key"
	"durans/internal/client/blob"
	"durans/internal/client/checkpoint"
	"durans/internal/protocol/command"
	"durans/internal/protocol/control"
)

// Environment is all that the engine needs of the world, apart from the links to its workers. No method may wait.
type Environment interface {
	// Now is the time since the client connected. It never goes back.
	Now() time.Duration
	// Tell queues a message for the coordinator.
	Tell(control.FromClient)
	// StartOutput asks for calls of TakeOutput, until it returns nothing.
	StartOutput()
	// NewPeerSecret returns a name and a key that nobody can guess, for a link between two workers.
	NewPeerSecret() (name string, secret key.Key)
	// SpillsToMemory reports whether the spill file is on a file system that takes memory itself.
	SpillsToMemory() bool
}

// Saver is the part of a checkpoint.Store that decides how much a checkpoint reads and stores.
type Saver interface {
	Upload(r command.Range, queue command.ID, data *blob.Blob)
	Begin(covers func(command.ID) bool) []checkpoint.Want
	Put(i int, data []byte, sum blob.Sum) (stored bool)
}

// Config is what an engine is made from.
type Config struct {
	Environment Environment
	Welcome     *control.Welcome
	Limits      Limits
	Blobs       *blob.Store
	Store       *checkpoint.Store
	// Saver is Store, or a wrapper of it.
	Saver    Saver
	Counters *control.ByteCounters
}

// NewConfig returns the usual configuration for a run that the coordinator has described in welcome.
func NewConfig(env Environment, welcome *control.Welcome, blobs *blob.Store, counters *control.ByteCounters) Config {
	store := checkpoint.NewStore(blobs)
	return Config{
		Environment: env, Welcome: welcome, Limits: DefaultLimits(welcome.Settings),
		Blobs: blobs, Store: store, Saver: store, Counters: counters,
	}
}

// Engine is the state of one program's work on its devices.
type Engine struct {
	*common

	checkpoints    *checkpoints    // the checkpoint in progress, and when the next one is due
	memoryLimit    *memoryLimit    // keeps the journal within --memory
	held           *heldOps        // the ops that have not been dispatched
	printer        *printer        // what kernels print
	mirrors        *mirrors        // memory that the program shares with its device
	events         *events         // what the program sees of its ops
	peerLinks      *peerLinks      // connections between workers
	transfers      *transfers      // brings each op the bytes that another slot has
	auditor        *auditor        // kernels that write where their arguments do not say
	objects        *objects        // creates and destroys objects
	suspects       *suspects       // launches that a replay may not repeat
	trials         *trials         // finds out which kernels repeat
	intervalPolicy *intervalPolicy // chooses which intervals between checkpoints are tried
	intervalTrials *intervalTrials // runs such an interval again
	savingPolicy   *savingPolicy   // chooses how a suspect launch is saved
	drills         *drills         // --fault
	protector      *protector      // --protect
	detection      *detection      // --detect
	scheduler      *scheduler      // dispatches ops to the journal
	delivery       *delivery       // gives results to the program
	losses         *losses         // drops workers, asks for others, and gives up on work
	replayer       *replayer       // replaces a failed worker
	checkpointer   *checkpointer   // takes checkpoints
	migrator       *migrator       // moves work off a draining server
	watchdog       *watchdog       // timeouts
	sender         *sender         // commands to workers
	receiver       *receiver       // replies from workers

	ticked       time.Duration    // how long Tick has been called for
	idle         bool             // the last tick found nothing going on
	toldProgress control.Progress // the last that the coordinator was sent
}

// New returns an engine with no workers. Each slot asks for one when it first has work.
func New(config Config) *Engine {
	c := newCommon(config)
	e := &Engine{common: c}
	e.checkpoints = newCheckpoints(c)
	e.memoryLimit = &memoryLimit{common: c, checkpoints: e.checkpoints}
	e.held = &heldOps{common: c}
	e.printer = &printer{common: c}
	e.mirrors = &mirrors{common: c, held: e.held, byID: map[command.ID]*Mirror{}}
	e.events = &events{common: c, printer: e.printer, mirrors: e.mirrors}
	e.peerLinks = &peerLinks{common: c}
	e.transfers = &transfers{
		common: c, checkpoints: e.checkpoints, held: e.held, peerLinks: e.peerLinks, shared: map[command.ID]*sharedAllocation{},
	}
	e.auditor = &auditor{common: c, checkpoints: e.checkpoints, transfers: e.transfers}
	e.objects = &objects{common: c, transfers: e.transfers, auditor: e.auditor}
	e.suspects = &suspects{common: c, fedBy: map[command.ID]uint64{}}
	e.trials = &trials{common: c, checkpoints: e.checkpoints, suspects: e.suspects}
	e.intervalPolicy = &intervalPolicy{common: c, checkpoints: e.checkpoints, suspects: e.suspects, trials: e.trials}
	e.intervalTrials = &intervalTrials{common: c, checkpoints: e.checkpoints, policy: e.intervalPolicy}
	e.savingPolicy = &savingPolicy{common: c, checkpoints: e.checkpoints, suspects: e.suspects, trials: e.trials, intervalPolicy: e.intervalPolicy}
	e.drills = newDrills(c)
	e.protector = newProtector(c, config.Welcome.Plan)
	e.detection = &detection{common: c, checkpoints: e.checkpoints, trials: e.trials, drills: e.drills, protector: e.protector}
	e.scheduler = &scheduler{
		common: c, checkpoints: e.checkpoints, memoryLimit: e.memoryLimit, held: e.held, mirrors: e.mirrors, events: e.events,
		transfers: e.transfers, auditor: e.auditor, suspects: e.suspects, trials: e.trials, savingPolicy: e.savingPolicy,
		intervalPolicy: e.intervalPolicy, protector: e.protector,
	}
	e.delivery = &delivery{common: c, printer: e.printer, suspects: e.suspects, savingPolicy: e.savingPolicy, scheduler: e.scheduler}
	e.losses = &losses{
		common: c, checkpoints: e.checkpoints, peerLinks: e.peerLinks, transfers: e.transfers, objects: e.objects,
		suspects: e.suspects, intervalTrials: e.intervalTrials, drills: e.drills, scheduler: e.scheduler,
	}
	e.replayer = &replayer{
		common: c, checkpoints: e.checkpoints, memoryLimit: e.memoryLimit, objects: e.objects, trials: e.trials, drills: e.drills,
		scheduler: e.scheduler, delivery: e.delivery, losses: e.losses,
	}
	e.checkpointer = &checkpointer{
		common: c, checkpoints: e.checkpoints, suspects: e.suspects, savingPolicy: e.savingPolicy, drills: e.drills, delivery: e.delivery,
		intervalPolicy: e.intervalPolicy, intervalTrials: e.intervalTrials,
	}
	e.migrator = &migrator{common: c, losses: e.losses}
	e.watchdog = &watchdog{common: c, checkpoints: e.checkpoints, scheduler: e.scheduler, losses: e.losses}
	e.sender = &sender{
		common: c, checkpoints: e.checkpoints, printer: e.printer, peerLinks: e.peerLinks, trials: e.trials, drills: e.drills,
		intervalTrials: e.intervalTrials, detection: e.detection, replayer: e.replayer, checkpointer: e.checkpointer,
	}
	e.receiver = &receiver{
		common: c, checkpoints: e.checkpoints, peerLinks: e.peerLinks, auditor: e.auditor, objects: e.objects, trials: e.trials, protector: e.protector,
		detection: e.detection, scheduler: e.scheduler, delivery: e.delivery, replayer: e.replayer, checkpointer: e.checkpointer,
		intervalTrials: e.intervalTrials, watchdog: e.watchdog,
	}
	return e
}

// Advance does all that can be done without waiting.
func (e *Engine) Advance() {
	for again := true; again; {
		for _, s := range e.slots {
			e.receiver.receive(s)
			if s.failure != nil {
				e.replayer.recover(s)
			}
		}
		if why := e.memoryLimit.advance(); why != "" {
			e.losses.loseAll(why)
		}
		e.checkpointer.advance()
		e.scheduler.advanceTransfers()
		for s := e.scheduler.dispatchHeld(); s != nil; s = e.scheduler.dispatchHeld() {
			e.sender.send(s)
		}
		again = e.needsStaging
		for _, s := range e.slots {
			migrated := s.migration != nil && e.migrator.advance(s)
			e.sender.send(s)
			again = again || migrated || s.failure != nil || e.needsDispatch
		}
	}
}

// NeedsAttention reports whether a worker's next reply would set more in motion, so that someone must call
// Advance when it comes. Otherwise replies can stay in their links until the program's next call or the next tick.
func (e *Engine) NeedsAttention() bool {
	if e.held.any() || e.events.anyObserved() || e.checkpoints.current() != nil || e.intervalTrials.running() {
		return true
	}
	return slices.ContainsFunc(e.slots, e.sender.awaitsWorker)
}

// TakeChanged reports whether anything that a Wait can be for has happened since the last call.
// One thread may have taken another's result off a link, and must then wake the other.
func (e *Engine) TakeChanged() bool {
	changed := e.changed
	e.changed = false
	return changed
}

// Say shows the user a line.
func (e *Engine) Say(text string) { e.say(text) }

// TakeOutput returns what kernels have printed since the last call. Call OutputWritten once the bytes have been written.
func (e *Engine) TakeOutput() []byte { return e.printer.take() }

// OutputWritten says that so many bytes from TakeOutput have been written.
func (e *Engine) OutputWritten(bytes int) {
	e.printer.noteWritten(bytes)
	e.events.reviewUnseen()
}

// Totals is what a client has done so far.
type Totals struct {
	Launches, Duplicated uint64
	// Spent is the time that protection has taken, and Overlapped the part of that time in which the program went on.
	Spent, Overlapped time.Duration
	// Withdrew says that the memory of a closed mapping has been made inaccessible.
	Withdrew bool
}

// Totals returns the running totals.
func (e *Engine) Totals() Totals {
	return Totals{
		Launches: e.launches, Duplicated: e.protector.duplicated(),
		Spent: e.spent, Overlapped: e.checkpointer.overlapped(), Withdrew: e.mirrors.anyWithdrawn(),
	}
}
