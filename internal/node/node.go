// Package node runs workers on this machine's devices, for clients here or across a network.
// It knows nothing of the API that clients and workers speak to each other.
//
// A Node has a pool that starts workers, and a Session for each slot of a client. A session has a lease for each worker
// that it gives out, and keeps a clientHealth from one lease to the next.
//
// Lock order: Session.mu, lease.mu, pool.mu, worker.mu. None of these is held while a message is delivered, which may block.
// clientHealth.mu is held across health queries, which may block too. It comes before pool.mu, and after no other lock.
package node

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"durans/internal/node/health"
	"durans/internal/protocol/control"
)

// Config says what a Node runs.
type Config struct {
	// API is the ID of the API that the workers serve.
	API string
	// Worker is the path of the worker program, and Env its whole environment.
	Worker string
	Env    []string
	// Folder, unless nil, is the workers' working folder. Since it is held open, it stays the same folder if it is renamed or removed.
	Folder *os.File
	// Errors, unless nil, takes the place of this process's standard error in workers.
	Errors *os.File
	// ReadyTimeout bounds a worker's start-up. Zero means a minute: the driver of a large machine can need half of that.
	ReadyTimeout time.Duration
	// Abandon, once closed, ends the wait for the first worker.
	Abandon <-chan struct{}
	// Monitor, unless nil, is shared with other nodes, and the caller closes it. Otherwise the node makes a monitor from Health.
	Monitor *health.Monitor
	Health  health.Config
	// Memory, unless zero, is the most device memory that a client may allocate.
	Memory uint64
	// Watts is as in control.Meters.
	Watts float64
	// KeepSpare says that more clients will come after the last has gone, so a spare worker is kept for them.
	KeepSpare bool
	// DropOtherSpares, unless nil, is called when a device needs a reset, which the spare workers of other APIs would prevent.
	DropOtherSpares func()
}

// Node gives out workers of one API on this machine's devices.
type Node struct {
	config   Config
	pool     *pool
	monitor  *health.Monitor
	watching bool         // some device may have a detector
	sessions atomic.Int64 // how many are open

	askingLibraries sync.Mutex // held by Libraries, and before pool.mu
	closed          bool       // guarded by askingLibraries
}

// NoDeviceError is Open's error if the drivers show no device in the workers' environment.
type NoDeviceError struct {
	// Inventory has the platforms, which are all empty.
	Inventory []byte
	text      string
}

func (e *NoDeviceError) Error() string { return e.text }

// JoinFailures makes one error, on one line, of the failures of several APIs. It passes over nil, and returns nil if all are nil.
func JoinFailures(failures []error) (joined error) {
	for _, err := range failures {
		if joined == nil {
			joined = err
		} else if err != nil {
			joined = fmt.Errorf("%w; and %w", joined, err)
		}
	}
	return joined
}

// Open starts a node, and returns once its first worker is ready.
func Open(config Config) (*Node, error) {
	p, err := newPool(config)
	if err != nil {
		return nil, err
	}
	monitor := config.Monitor
	if monitor == nil {
		monitor = health.New(config.Health)
	}
	return &Node{config: config, pool: p, monitor: monitor, watching: slices.ContainsFunc(p.devices, health.MayHaveSensor)}, nil
}

// Survey starts a worker only to return that worker's inventory and devices.
func Survey(config Config) ([]byte, []control.Device, error) {
	p, err := newPool(config)
	if err != nil {
		return nil, nil, err
	}
	p.close()
	return p.inventory, p.devices, nil
}

// SurveyWithLibraries is Survey that also returns every library and tool that the worker would use.
func SurveyWithLibraries(config Config) ([]byte, []control.Device, []control.Library, error) {
	p, err := newPool(config)
	if err != nil {
		return nil, nil, nil, err
	}
	defer p.close()
	var libraries []control.Library
	if p.hasLibraries {
		libraries, err = p.spare.loadLibraries(control.LoadLibraries{}, p.timeout, config.Abandon)
	}
	return p.inventory, p.devices, orProblem(libraries, err), nil
}

// Inventory returns the first worker's description of the devices.
func (n *Node) Inventory() []byte { return n.pool.inventory }

// Devices identifies the hardware behind the Inventory.
func (n *Node) Devices() []control.Device { return n.pool.devices }

// DropSpare ends the spare worker, if there is one. The next client then waits for a new worker.
func (n *Node) DropSpare() { n.pool.dropSpare() }

// Close ends the spare worker. Every Session must have been closed first.
func (n *Node) Close() {
	n.askingLibraries.Lock()
	n.closed = true
	n.askingLibraries.Unlock()
	if n.config.Monitor == nil {
		n.monitor.Close()
	}
	n.pool.close()
}
