// Package worker runs one client's commands on a Backend, and reports their results.
//
// The worker keeps commands that touch the same memory in order across queues, and clears memory before its first use. It holds nothing
// that the client cannot send again, so after any failure it just stops.
//
// The main loop (loop.go) receives a command and, unless the command must wait in the backlog (backlog.go), submits it to the backend
// (submit.go) behind the commands that it conflicts with (memory.go). The command is then in flight on its queue (queue.go) until it is
// reaped: found finished, let through the health barrier (healthbarrier.go) and reported to the client (reap.go). What the worker
// exchanges with its client's other workers goes through package peer.
//
// Lock order: Worker.mu, then Worker.sending.
package worker

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"durans/internal/protocol/command"
	"durans/internal/transport"
	"durans/internal/transport/chunks"
	"durans/internal/transport/peer"
)

// batch is how many commands are queued between flushes and polls.
const batch = 64

// Worker serves one client.
type Worker struct {
	backend   Backend
	guard     Guard     // nil unless a detector or a drill needs one
	inspector Inspector // nil if memory cannot be inspected
	changer   Changer   // nil if no object can change
	digester  *Digester
	chunks    *chunks.Receiver // nil unless the client is across the network
	link      transport.Link
	doorbell  *transport.Doorbell
	stopped   atomic.Bool
	tasks     sync.WaitGroup

	sending sync.Mutex
	head    []byte // guarded by sending

	heartbeat    heartbeat
	kernelFinder kernelFinder
	staging      staging
	peers        *peer.Manager

	mu          sync.Mutex // guards the fields below, and keeps calls to the backend one at a time
	leadership  leadership
	queues      map[command.ID]*queue
	busy        []*queue // the queues that have commands in flight
	memories    map[command.ID]*memory
	backlog     backlog
	audits      []*audit
	barrier     healthBarrier
	printing    bool            // a command with the Prints flag is in flight
	longKernels int             // how many commands with the Long flag are in flight
	spare       []*inFlight     // recycled, so that a command costs no allocation
	tickets     []Ticket        // reused by ticketsFor
	runs        []time.Duration // how long each run took, of the kernel that the guard was last given
}

// New returns a worker that reads from link when doorbell rings, and sends a heartbeat each tick while it has work.
func New(link transport.Link, doorbell *transport.Doorbell, tick time.Duration) *Worker {
	w := &Worker{
		link: link, doorbell: doorbell,
		heartbeat: heartbeat{tick: tick, wake: make(chan struct{}, 1), slow: map[uint64]time.Duration{}},
		queues:    map[command.ID]*queue{}, memories: map[command.ID]*memory{},
	}
	w.leaveDriver()
	w.peers = peer.NewManager(peerWorker{w})
	return w
}

// SetChunks lets the worker take abridged payloads. It must be called before Serve.
func (w *Worker) SetChunks(receiver *chunks.Receiver) { w.chunks = receiver }

// Stop makes Serve return, once the worker's calls to the backend have returned.
func (w *Worker) Stop() {
	w.stopped.Store(true)
	w.heartbeat.wakeUp()
	w.doorbell.Rouse()
}

// Amend offers the client a payload that creates the same object faster, or that has facts for later workers.
func (w *Worker) Amend(id command.ID, payload []byte) {
	if w.chunks != nil {
		w.chunks.KeepOwn(payload)
	}
	w.send(&command.Reply{Kind: command.Amend, Seq: uint64(id), Data: payload}, true)
}

func (w *Worker) spawn(task func()) {
	w.tasks.Add(1)
	go func() {
		defer w.tasks.Done()
		task()
	}()
}

// receive runs a batch of commands, and reports whether there were any.
func (w *Worker) receive(c *command.Command) bool {
	n := 0
	for ; n < batch && !w.stopped.Load(); n++ {
		message, err := w.link.Receive()
		if message != nil {
			err = w.decode(c, message)
		}
		if err != nil {
			w.fail(0, &Failure{Text: fmt.Sprintf("reading a command: %v", err)})
		}
		if err != nil || message == nil {
			break
		}
		w.heartbeat.enter(c)
		if w.mustWait(c, w.backlog.waiting) {
			w.addToBacklog(c)
		} else {
			w.run(c)
		}
	}
	if n > 0 {
		w.flush()
		w.heartbeat.leave()
	}
	return n > 0
}

// decode reads a command, and gives an abridged one its whole payload.
func (w *Worker) decode(c *command.Command, message []byte) (err error) {
	if err = c.Decode(message); err != nil || c.Flags&command.Abridged == 0 {
		return err
	}
	if w.chunks == nil {
		return errors.New("an abridged payload came to a worker that keeps none")
	}
	w.heartbeat.enter(c)
	c.Flags &^= command.Abridged
	c.Payload, err = w.chunks.Expand(c.Payload)
	return err
}

// run runs a command that has nothing to wait for in the backlog.
func (w *Worker) run(c *command.Command) {
	switch c.Kind {
	case command.Create, command.Change, command.Query:
		w.call(c)
	case command.Destroy:
		w.flush() // it may be a queue that has not been flushed
		w.awaitUsers(c.Object)
		w.enterDriver()
		w.backend.Destroy(c.Object)
		w.leaveDriver()
		delete(w.memories, c.Object)
		delete(w.queues, c.Object)
		w.send(&command.Reply{Kind: command.Answer, Seq: c.Seq}, c.Flags&command.Notify != 0)
	case command.Watch:
		w.watch(c.Queue, c.Seq)
	case command.Check:
		if f := w.checkAll(); f != nil {
			w.fail(0, f)
			return
		}
		w.send(&command.Reply{Kind: command.Healthy, Seq: c.Seq}, true)
	case command.Corrupt:
		w.corrupt(c)
	case command.OpenPeerLink, command.DialPeer, command.ClosePeerLink, command.RelayPeerMessage, command.Echo:
		w.failOn(0, w.peers.Run(c))
	default:
		if c.Flags&command.Guarded != 0 {
			w.submitGuarded(c)
		} else {
			w.submit(c)
		}
	}
}

// call runs a Create, a Change or a Query, in the background if the command is Slow.
func (w *Worker) call(c *command.Command) {
	w.flush() // the device can work meanwhile
	if c.Flags&command.Slow == 0 {
		w.enterDriver()
		succeeded := w.answer(c)
		w.leaveDriver()
		if succeeded && c.Kind == command.Create && c.Size > 0 {
			w.memories[c.Object] = w.newMemory(c)
		}
		return
	}
	own := &command.Command{Kind: c.Kind, Flags: c.Flags, Seq: c.Seq, Object: c.Object, Payload: bytes.Clone(c.Payload)}
	w.heartbeat.beginSlow(own.Seq)
	w.spawn(func() {
		w.answer(own)
		w.heartbeat.endSlow(own.Seq)
	})
}

// answer gives a Create, a Change or a Query to the backend, and sends the client the Answer.
func (w *Worker) answer(c *command.Command) (succeeded bool) {
	reply := command.Reply{Kind: command.Answer, Seq: c.Seq}
	var f *Failure
	switch {
	case c.Kind == command.Create:
		reply.Data, f = w.backend.Create(c)
	case c.Kind == command.Query:
		reply.Data, f = w.backend.Query(c)
	case w.changer != nil:
		reply.Data, f = w.changer.Change(c)
	default:
		f = &Failure{Severity: Broken, Text: "a Change came to a backend whose objects cannot change"}
	}
	if f != nil {
		if f.Severity >= Broken {
			w.fail(c.Seq, f)
			return false
		}
		reply.Status = f.Status
		reply.Scarce = f.Severity == Scarce && (!f.OverQuota || c.Flags&command.Replay != 0)
		reply.Unwell, reply.Reason = f.Severity == Unwell, f.Text
	}
	w.send(&reply, true)
	if f != nil && c.Flags&command.Reachable != 0 && (reply.Unwell || c.Flags&command.Replay != 0) {
		w.Stop() // the client replaces this worker, and launches that it has sent already would use whatever is at the allocation's address
	}
	return f == nil
}

// fail tells the client that this worker is finished.
func (w *Worker) fail(seq uint64, f *Failure) {
	f = w.explain(f)
	reply := command.Reply{
		Kind: command.Broken, Seq: seq, Status: f.Status, Unwell: !f.KernelSuspected, Device: f.Device, Data: []byte(f.Text),
		Printed: f.Printed, Output: f.Output,
	}
	switch f.Severity {
	case Alarm:
		reply.Kind = command.Alarm
	case Unrecoverable:
		reply.Kind = command.Unrecoverable
	}
	w.send(&reply, true)
	w.Stop()
}

// send sends the client a reply, waiting for room in the link if need be. An urgent reply wakes the client.
func (w *Worker) send(reply *command.Reply, urgent bool) {
	w.sending.Lock()
	defer w.sending.Unlock()
	w.head = reply.AppendHead(w.head[:0])
	for taken := false; ; {
		seen := w.doorbell.Count()
		if w.stopped.Load() {
			return
		}
		if !taken {
			taken = w.link.TrySend(w.head, reply.Data)
		}
		if taken {
			flushed := w.link.Flush()
			if flushed {
				break
			}
		}
		w.doorbell.Wait(seen, transport.Spin, transport.FutexSleep)
	}
	if urgent {
		w.link.Wake()
	}
}
