// Package daemon is `durans serve`: it shares this machine's devices with whoever holds the key.
//
// Lock order: session.forwarding, then Server.mu. Server.mu is never held while waiting.
package daemon

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"durans/internal/api"
	"durans/internal/base/key"
	"durans/internal/protocol/control"
	"durans/internal/transport/remote"
)

// The defaults of a Config.
const (
	DefaultMaxClients    = 64
	DefaultClientTimeout = 30 * time.Second
	DefaultDrainTimeout  = time.Minute
)

// Config says what a server shares, and with whom. Zero limits and an empty Listen take the defaults.
type Config struct {
	APIs api.Set
	// Devices, unless empty, is a comma list of the only devices to share.
	Devices string
	// Listen and Metrics are addresses. Metrics is empty if no metrics are to be served.
	Listen, Metrics string
	Key             key.Key
	// Worker is the path of the worker program, and Env its whole environment.
	Worker string
	Env    []string
	// Quarantine is the path of the list of quarantined devices, or empty for none.
	Quarantine string

	MaxClients int
	// ClientMemory, unless zero, is the most device memory that each client may allocate.
	ClientMemory uint64
	// Watts, unless zero, gives an estimate of this machine's energy if the machine has no meter.
	Watts float64
	// ClientTimeout is how long a client's machine may be out of reach, and DrainTimeout how long Terminate waits.
	ClientTimeout, DrainTimeout time.Duration
	Log                         *slog.Logger
}

// Server is a running `durans serve`: a node for each API, behind a network port.
type Server struct {
	config       Config
	log          *slog.Logger
	started      time.Time
	address      string
	nodes        *nodes
	output       *workerOutput
	metrics      *metrics
	listener     *remote.Listener
	openSessions sync.WaitGroup // sessions that have not finished closing
	done         chan struct{}
	closing      chan struct{} // closed when Close begins

	mu            sync.Mutex
	sessions      map[string]*session // by claim
	drainNotice   *control.Leave      // set once the server drains
	dropped       int                 // clients that were dropped since the drain began, and did not leave by themselves
	drainProgress chan struct{}       // closed and replaced when a drain may have got further
	drainDeadline *time.Timer         // when Terminate gives up on the clients that remain
	closed        bool
}

// Start returns a listening server once the first worker of each API is ready.
func Start(config Config) (_ *Server, err error) {
	config.Listen = cmp.Or(config.Listen, remote.DefaultAddress)
	config.MaxClients = cmp.Or(config.MaxClients, DefaultMaxClients)
	config.ClientTimeout = cmp.Or(config.ClientTimeout, DefaultClientTimeout)
	config.DrainTimeout = cmp.Or(config.DrainTimeout, DefaultDrainTimeout)
	s := &Server{
		config: config, log: config.Log, started: time.Now(),
		sessions: map[string]*session{}, done: make(chan struct{}), closing: make(chan struct{}), drainProgress: make(chan struct{}),
	}
	s.metrics = newMetrics(s)
	listener, err := listen("--listen", config.Listen, config.ClientTimeout)
	if err != nil {
		return nil, err
	}
	s.address = listener.Addr().String()
	attributes := []any{"address", s.address, "pid", os.Getpid(), "protocol", control.Version}
	err = s.openNodes()
	if err == nil && config.Metrics != "" {
		var address string
		address, err = s.metrics.serve(config.Metrics)
		attributes = append(attributes, "metrics", address)
	}
	if err != nil {
		_ = listener.Close()
		s.closeNodes()
		return nil, err
	}
	s.log.Info("listening", append(attributes, "devices", s.nodes.devices)...)
	s.listener = remote.NewListener(listener, config.Key, handler{s})
	return s, nil
}

func listen(flag, address string, timeout time.Duration) (net.Listener, error) {
	listener, err := remote.Listen(address, timeout)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s (%w); give %s a free port on one of this machine's addresses", address, err, flag)
	}
	return listener, nil
}

func (s *Server) logHealth(text string) { s.log.Warn("device health", "text", text) }

func (s *Server) openNodes() (err error) {
	s.output, err = newWorkerOutput(s.log)
	if err == nil {
		s.nodes, err = openNodes(s.config, s.output.file, s.logHealth)
	}
	return err
}

func (s *Server) closeNodes() {
	if s.nodes != nil {
		s.nodes.close()
	}
	if s.output != nil {
		s.output.close()
	}
}

// Address returns the address that the server listens on, with the port that it got.
func (s *Server) Address() string { return s.address }

// Close ends every session and worker. It must be called once.
func (s *Server) Close() {
	close(s.closing)
	s.mu.Lock()
	s.closed = true
	if s.drainDeadline != nil {
		s.drainDeadline.Stop()
	}
	for _, c := range s.sessions {
		c.beginClose("the server ended")
	}
	s.notifyDrainProgress()
	s.mu.Unlock()
	s.openSessions.Wait()
	s.listener.Close()
	s.metrics.close()
	s.closeNodes()
	s.log.Info("stopped")
}
