// Package coordinator is the private server of one `durans run`. It accepts the run's clients, finds each of them workers
// through package failover, and records what happens. It knows nothing of the API that clients and workers speak.
//
// Lock order: Coordinator.mu, then client.mu. Neither is held while writing to a socket,
// the events file or standard error, any of which may block.
package coordinator

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"durans/internal/api"
	"durans/internal/coordinator/failover"
	"durans/internal/node/energy"
	"durans/internal/node/health"
	"durans/internal/protocol/control"
	"durans/internal/protocol/protection"
	"durans/internal/protocol/settings"
)

// Config says what a coordinator runs and where it reports.
type Config struct {
	APIs api.Set
	// Worker is the path of the worker program. Env is a worker's whole environment, for a process that has changed no variable.
	Worker string
	Env    []string
	// WorkerEnv turns a process's environment into the environment of that process's workers.
	WorkerEnv func(process []string) []string
	// ReadyTimeout is as in node.Config.
	ReadyTimeout time.Duration
	// Quarantine is the path of the list of quarantined devices, or empty for none.
	Quarantine string

	Fleet failover.Fleet
	// MayBeRemote says that the fleet has, or may come to have, a server on another machine.
	MayBeRemote bool
	// Scheduled says that a scheduler chooses the devices, so the run's own variables are not expected to choose them.
	Scheduled bool

	Settings settings.Settings
	// Plan, unless nil, chooses the launches to duplicate.
	Plan *protection.Plan
	// Watts, unless zero, gives an estimate of the energy of each machine that has no meter.
	Watts float64
	// Command is what `durans status` shows as being run.
	Command []string
	// Messages receives lines for the user. Events, unless nil, receives JSON Lines.
	Messages io.Writer
	Events   io.Writer
}

// Coordinator serves the clients of one run.
type Coordinator struct {
	config        Config
	started       time.Time
	log           *log
	energy        *energy.Account // of all clients, which may overlap
	listener      *listener
	inFolder      *listener       // nil unless ListenIn has succeeded
	health        *health.Monitor // shared by all environments, since they share the hardware
	startup       context.Context // ended by cancelStartup
	handlers      sync.WaitGroup
	cancelStartup context.CancelFunc // ends the checks of standbys, and any wait for a node's first worker

	// local is the APIs that are worth trying on this machine. If there are several, no driver is loaded until a process uses its API.
	local api.Set
	// homes is, by slot, what the server that the slot starts on showed at the start, in the run's own environment.
	homes []offer
	// standbysChecked has the ID of each API for which the standbys have been checked, when the run serves several.
	standbysChecked sync.Map
	// librariesChecked has each libraryCheck that has been begun.
	librariesChecked sync.Map
	// passedOver has the address of each server that could not take work at the start. The user has been told of each.
	passedOver sync.Map

	environments *environments
	clientsSeen  atomic.Int64 // how many clients have connected, those that have ended included

	mu           sync.Mutex
	conns        map[*control.Conn]struct{} // every open connection, a client's or not
	clients      map[*client]struct{}
	idle         chan struct{} // closed while clients is empty
	outcome      outcome       // of the clients that have ended
	showedDevice bool          // some process has listed at least one device
	// noDevice says, by API, why the run's own environment has no device, if that is so and this machine is the run's only server.
	noDevice map[string]error
}

// Start returns a listening coordinator, once every slot has a server to start on.
func Start(config Config) (*Coordinator, error) {
	co := &Coordinator{
		config:   config,
		started:  time.Now(),
		log:      &log{messages: config.Messages, events: config.Events},
		energy:   energy.NewAccount(config.Watts),
		conns:    map[*control.Conn]struct{}{},
		clients:  map[*client]struct{}{},
		idle:     make(chan struct{}),
		local:    config.APIs.WorthTrying(config.Env),
		noDevice: map[string]error{},
	}
	close(co.idle)
	co.startup, co.cancelStartup = context.WithCancel(context.Background())
	co.environments = newEnvironments(config.Env, config.APIs)
	co.health = health.New(health.Config{Deadline: health.DeadlineFor(config.Settings), Quarantine: config.Quarantine, Say: co.log.say})
	err := co.survey()
	if err == nil {
		co.listener, err = listen(co.accepted)
		if err != nil {
			err = fmt.Errorf("cannot listen on a Unix socket: %w", err)
		}
	}
	if err != nil {
		co.cancelStartup()
		co.closeNodes()
		return nil, err
	}
	var known []control.Device
	for _, home := range co.homes {
		known = append(known, home.devices...)
	}
	co.checkStandbys(known)
	return co, nil
}

func (co *Coordinator) closeNodes() {
	co.health.Close()
	co.environments.close()
}

// Socket returns the name that clients dial.
func (co *Coordinator) Socket() string { return co.listener.name }

// ListenIn adds a socket in a folder, in place of any earlier such socket. It must not be called during another ListenIn, or during Close.
func (co *Coordinator) ListenIn(folder string) (err error) {
	if co.inFolder != nil {
		co.inFolder.close()
	}
	co.inFolder, err = listenIn(folder, co.accepted)
	return err
}

// Listers returns the living processes that have listed devices, and have not yet created a context.
func (co *Coordinator) Listers() []int { return co.environments.listers() }

// Idle returns a channel that is closed once no client is connected.
func (co *Coordinator) Idle() <-chan struct{} {
	co.mu.Lock()
	defer co.mu.Unlock()
	return co.idle
}

// ClientPIDs returns the processes that are connected now.
func (co *Coordinator) ClientPIDs() []int {
	co.mu.Lock()
	defer co.mu.Unlock()
	var pids []int
	for c := range co.clients {
		pids = append(pids, c.pid)
	}
	return pids
}

// Close ends every client and worker. It must be called once.
func (co *Coordinator) Close() {
	co.cancelStartup()
	co.listener.close()
	if co.inFolder != nil {
		co.inFolder.close()
	}
	co.mu.Lock()
	for conn := range co.conns {
		conn.Shutdown()
	}
	co.mu.Unlock()
	co.handlers.Wait()
	co.closeNodes()
}
