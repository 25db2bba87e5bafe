package node

import (
	"slices"
	"sync"
	"sync/atomic"

	"durans/internal/protocol/control"
	"durans/internal/transport/chunks"
)

// Session gives workers to one slot of one client, one worker after another. Send and Close must be called one at a time.
type Session struct {
	node     *Node
	config   control.SessionConfig
	doorbell int
	deliver  func(m control.FromNode, fd int)
	// foreign says that the client was shown another machine's devices.
	foreign  bool
	leases   sync.WaitGroup // the goroutines of leases and their supervisors
	health   *clientHealth
	metering metering
	// chunks keeps large payloads from one worker to the next. It is nil for a client on this machine, and if it could not be made.
	chunks *chunks.Store
	// lateStarts counts the session's workers that were not ready by their deadline.
	lateStarts atomic.Int32

	mu      sync.Mutex
	lease   *lease // the newest, or nil
	refusal string // see Refuse
}

// OpenSession opens a session. The client's doorbell must outlast the session, or be NoFD for a client across the network.
// deliver is called from any goroutine, and may use the descriptor only until it returns.
func (n *Node) OpenSession(config control.SessionConfig, doorbell int, deliver func(m control.FromNode, fd int)) *Session {
	n.sessions.Add(1)
	s := &Session{
		node: n, config: config, doorbell: doorbell, deliver: deliver,
		foreign: !slices.Equal(config.Devices, n.pool.devices), health: newClientHealth(config.Settings),
	}
	if doorbell == control.NoFD {
		s.chunks, _ = chunks.NewStore() // with no store, the client sends every payload whole
	}
	return s
}

// Send acts on a message from the coordinator. It ignores the messages that are of no concern to a Node.
func (s *Session) Send(m control.ToNode) {
	switch {
	case m.Start != nil:
		s.start(*m.Start)
	case m.Signal != nil && s.lease != nil && s.lease.incarnation == m.Signal.Incarnation:
		s.lease.killOrStop(m.Signal.Kind)
	case m.Report != nil && !m.Report.InPlace:
		s.health.noteReport(m.Report.Kind)
	}
}

// start ends the last lease, and begins a lease for the worker that is asked for.
func (s *Session) start(start control.Start) {
	// Where drills are planned or a fault has happened, the next fault may come at any moment.
	spareAtOnce := s.lease != nil || len(s.config.Settings.Faults) > 0
	if s.lease != nil {
		s.lease.end()
	}
	s.mu.Lock()
	l := newLease(s, start, s.refusal)
	s.lease = l
	s.mu.Unlock()
	s.leases.Add(1)
	go func() {
		defer s.leases.Done()
		l.run(spareAtOnce)
	}()
}

// Refuse lets the client keep its present worker, but answers every later Start with the reason.
func (s *Session) Refuse(reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusal = reason
}

func (s *Session) newest() *lease {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lease
}

// WorkerPID returns the process id of the session's worker, or zero while it has none.
func (s *Session) WorkerPID() int {
	if l := s.newest(); l != nil {
		return l.workerPID()
	}
	return 0
}

// Connect reports whether a TLS server name is that of the worker's link, and if so gives the worker a copy of the socket.
func (s *Session) Connect(name string, socket int, prefix []byte) bool {
	l := s.newest()
	if l == nil || l.link == nil {
		return false
	}
	peerLink, ok := l.link.Names(name)
	if ok {
		l.connect(socket, control.Connection{Prefix: prefix, PeerLink: peerLink})
	}
	return ok
}

func (s *Session) warmSpare() {
	if pid, started := s.node.pool.replenish(); started {
		s.deliver(control.FromNode{Spare: &control.Spare{PID: pid}}, control.NoFD)
	}
}

// Close kills the worker, and makes the last check of the worker's devices. No message is delivered afterwards.
func (s *Session) Close() control.CloseResult {
	metered := s.metering.close()
	if s.lease != nil {
		s.lease.end()
	}
	s.leases.Wait()
	if s.chunks != nil {
		s.chunks.Close()
	}
	result := s.health.finish()
	<-metered
	others := s.node.sessions.Add(-1)
	if s.lease != nil && s.lease.refusal == "" && (others > 0 || s.node.config.KeepSpare) {
		s.warmSpare() // this session may have taken the spare that others need, and ended before a new spare was started
	}
	return result
}
