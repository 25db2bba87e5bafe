package node

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"durans/internal/protocol/control"
	"durans/internal/protocol/settings"
)

// spareDelay is the wait before a spare worker is started. It keeps a program that is over in an instant from paying for the spare.
const spareDelay = time.Second

// lease is a client's hold on one worker, from a Start until the next Start or the end of the session.
type lease struct {
	session            *Session
	incarnation        uint32
	request            control.Start
	refusal            string        // unless empty, the answer to the request
	link               *control.Link // nil for a client on this machine
	pendingConnections atomic.Int32
	ended              chan struct{}
	supervisor         *supervisor // set by attach, on the goroutine of run; nil unless the worker needs supervising
	chunks             []byte      // set by attach; as in control.Started

	mu            sync.Mutex
	worker        *worker     // nil until a worker is attached
	pendingSignal unix.Signal // the signal of a drill that came before the worker did
}

func newLease(s *Session, start control.Start, refusal string) *lease {
	l := &lease{session: s, incarnation: start.Incarnation, request: start, refusal: refusal, ended: make(chan struct{})}
	if s.doorbell == control.NoFD {
		l.link = newLink()
	}
	return l
}

// run answers the Start, and then reports the worker's alarms and exit until the lease ends.
func (l *lease) run(spareAtOnce bool) {
	s := l.session
	var w *worker
	unverifiedAlarm, err := l.admit()
	if err == nil {
		w, err = l.takeWorker()
	}
	started := control.Started{Incarnation: l.incarnation, UnverifiedAlarm: unverifiedAlarm}
	if err != nil {
		started.Error, started.OtherModel = err.Error(), errors.Is(err, errOtherModel)
		s.deliver(control.FromNode{Started: &started}, control.NoFD)
		return
	}
	defer w.discard()
	l.setWorker(w)
	s.meter()
	started.PID = w.pid
	started.Watched = l.supervisor != nil && s.node.watching
	started.Link = l.link
	started.KeepsChunks, started.Chunks = s.chunks != nil, l.chunks
	s.deliver(control.FromNode{Started: &started}, w.rings)
	if l.supervisor != nil {
		s.leases.Add(1)
		go func() {
			defer s.leases.Done()
			l.supervisor.serve(w.conn)
		}()
	}

	if spareAtOnce {
		l.warmSpare()
	}
	timer := time.NewTimer(spareDelay)
	defer timer.Stop()
	for exited, alarmed, drained := w.exited, l.supervisor.alarmed(), l.supervisor.drained(); ; {
		select {
		case <-l.ended:
			return
		case <-timer.C:
			l.warmSpare()
		case <-alarmed:
			alarmed = nil
			l.alarm(l.supervisor.watch.Alarm())
		case <-drained:
			drained = nil
			s.deliver(control.FromNode{Leave: l.supervisor.leave(l.incarnation)}, control.NoFD)
		case <-exited:
			exited = nil
			l.alarm(l.supervisor.explainExit()) // before Exited, or a crash that the device caused would count against the program
			s.deliver(control.FromNode{Exited: exitedMessage(l.incarnation, w.status)}, control.NoFD)
		}
	}
}

// alarm sends the client an Alarm, if there is a cause.
func (l *lease) alarm(cause control.Cause) {
	if !cause.IsZero() {
		l.session.deliver(control.FromNode{Alarm: &control.Alarm{Incarnation: l.incarnation, Cause: cause}}, control.NoFD)
	}
}

// attach gives a ready worker its client.
func (l *lease) attach(w *worker, abandoned <-chan struct{}) (err error) {
	if err := l.checkLibraries(w, abandoned); err != nil {
		return err
	}
	l.supervisor, err = l.supervise(w)
	if err != nil {
		return err
	}
	chosen, fd := l.session.config.Settings, l.session.doorbell
	attach := control.Attach{
		Incarnation: l.incarnation, Tick: chosen.Tick(), Supervised: l.supervisor != nil,
		Detect: chosen.Detect, Corrupts: chosen.Corrupts(), Memory: l.session.node.config.Memory,
		AnyModel: chosen.AnyModel, Program: l.programFiles(),
	}
	if l.link != nil {
		fd, err = w.openConnectionSocket()
		if err != nil {
			return fmt.Errorf("cannot make a socket for the worker (%w); raise the server's limit on open files", err)
		}
		defer control.CloseFD(fd)
		attach.Key = &l.link.Key
	}
	if store := l.session.chunks; store != nil {
		l.chunks = store.Digests() // before the worker reads the store, so that the worker has all that the client is told of
		err = w.conn.Send(control.ToWorker{ChunkStore: &struct{}{}}, store.FD())
	}
	if err == nil {
		err = w.conn.Send(control.ToWorker{Attach: &attach}, fd)
	}
	if err != nil {
		return fmt.Errorf("the worker was lost before its first command (%w); run `durans doctor` to check the driver", err)
	}
	return nil
}

func (l *lease) setWorker(w *worker) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.worker = w
	if l.pendingSignal != 0 {
		w.signal(l.pendingSignal)
	}
}

func (l *lease) warmSpare() {
	if !l.isOver() {
		l.session.warmSpare()
	}
}

func (l *lease) isOver() bool {
	select {
	case <-l.ended:
		return true
	default:
		return false
	}
}

// killOrStop acts on a control.Signal. The worker carries out the other kinds of fault itself.
func (l *lease) killOrStop(kind settings.FaultKind) {
	switch kind {
	case settings.Kill:
		l.signal(unix.SIGKILL)
	case settings.Hang:
		l.signal(unix.SIGSTOP)
	}
}

// signal signals the worker now or, if none is attached yet, as soon as one is.
func (l *lease) signal(signal unix.Signal) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.worker != nil {
		l.worker.signal(signal)
	} else if l.pendingSignal != unix.SIGKILL {
		l.pendingSignal = signal
	}
}

// end ends the lease and kills the worker at once, since run may be held up writing to a client that does not read.
func (l *lease) end() {
	close(l.ended)
	l.signal(unix.SIGKILL)
}

func (l *lease) workerPID() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.worker == nil {
		return 0
	}
	return l.worker.pid
}

func exitedMessage(incarnation uint32, status unix.WaitStatus) *control.Exited {
	if status.Signaled() {
		return &control.Exited{Incarnation: incarnation, Signal: int(status.Signal())}
	}
	return &control.Exited{Incarnation: incarnation, Status: status.ExitStatus()}
}
