// Package process is the life of a worker process, for any API: it loads the backend, tells the node that the worker is ready,
// waits to be given a client, and runs that client's commands. The workers' main packages only name the APIs.
package process

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"

	"golang.org/x/sys/unix"

	"durans/internal/api"
	"durans/internal/base/sysmon"
	"durans/internal/protocol/control"
	"durans/internal/protocol/settings"
	"durans/internal/transport"
	"durans/internal/transport/chunks"
	"durans/internal/worker"
	"durans/internal/worker/detect"
)

func init() { sysmon.Calm() }

// Main is all of the worker that serves protected programs. Its argument is the ID of the one API to open. It does not return.
func Main(apis api.Set) {
	node := Start("`durans run` or `durans serve`")
	open := func() (api.Backend, error) {
		if a := apis.Find(os.Args[len(os.Args)-1]); a != nil {
			return a.OpenBackend()
		}
		return nil, errors.New("the worker does not know the API that it was started for; install Durans again")
	}
	Serve(node, open, func(w *worker.Worker, backend api.Backend, attach *control.Attach) error {
		protect(node, w, backend, attach)
		return nil
	})
	os.Exit(1)
}

// protect runs a client's commands, with the health checks and detectors that the node asks for.
func protect(node *control.Conn, w *worker.Worker, backend api.Backend, attach *control.Attach) {
	client := api.Client{MemoryLimit: attach.Memory, Amend: w.Amend, AnyModel: attach.AnyModel}
	if attach.Key == nil {
		client.Program = &attach.Program
	}
	if attach.Supervised {
		health := worker.NewHealthClient(node)
		client.UseDevice = health.Use
		w.SetHealth(health)
	}
	backend.Attach(client)
	if inspector, ok := backend.(worker.Inspector); ok {
		w.SetInspector(inspector)
	}
	if attach.Corrupts || attach.Detect != (settings.Detectors{}) {
		tools, _ := backend.(detect.Tools)
		w.ServeGuarded(detect.New(backend, tools, w, attach.Detect.Scrub))
	} else {
		w.Serve(backend)
	}
}

// Start prepares the process to load a driver, and returns its connection to the parent process.
// If a user has started the process, Start names the commands that are meant to (startedBy) and exits.
func Start(startedBy string) *control.Conn {
	parent := control.NewConn(control.WorkerFD)
	if _, err := parent.Peer(); err != nil {
		fmt.Fprintf(os.Stderr, "durans: %s is started by %s, and is of no use alone\n", filepath.Base(os.Args[0]), startedBy)
		os.Exit(2)
	}
	unix.CloseOnExec(control.WorkerFD) // compilers start linkers
	crashBriefly()
	if os.Getenv(control.GrantVariable) != "" {
		// Slurm signals every process of a job that it is about to end, and the node needs this worker for the last checkpoint.
		signal.Notify(make(chan os.Signal, 1), unix.SIGTERM)
	}
	return parent
}

// Handler runs the commands of the client that the node has attached, and returns only when the worker cannot go on.
type Handler[B api.Backend] func(w *worker.Worker, backend B, attach *control.Attach) error

// Serve opens the backend, tells the node that the worker is ready, waits for a client and calls handle.
func Serve[B api.Backend](node *control.Conn, open func() (B, error), handle Handler[B]) {
	if err := serve(node, open, handle); err != nil {
		// Before Attach the node passes the error on. Later, the client has been told through the link.
		_ = node.Send(control.FromWorker{Ready: notReady(err)}, control.NoFD)
	}
}

func notReady(err error) *control.Ready {
	ready := &control.Ready{Version: control.Version, Error: err.Error()}
	var none *api.NoDeviceError
	if errors.As(err, &none) {
		ready.NoDevice, ready.Inventory = true, none.Inventory
	}
	return ready
}

// awaitClient answers the node's questions about libraries, until the node attaches a client. The loader may be nil, and so may the store.
func awaitClient(node *control.Conn, loader api.LibraryLoader) (attach *control.Attach, fd int, store *chunks.Store, err error) {
	for err == nil {
		var m control.ToWorker
		fd, err = node.Receive(&m)
		switch {
		case m.ChunkStore != nil:
			store = chunks.OpenStore(fd)
		case m.LoadLibraries != nil:
			var loaded control.LibrariesLoaded
			if loader != nil {
				loaded.Libraries = loader.LoadLibraries(*m.LoadLibraries)
			}
			err = node.Send(control.FromWorker{LibrariesLoaded: &loaded}, control.NoFD)
		default:
			return m.Attach, fd, store, err
		}
	}
	return nil, control.NoFD, nil, err
}

func serve[B api.Backend](node *control.Conn, open func() (B, error), handle Handler[B]) error {
	var link *transport.Local
	var linkFD int
	linked := make(chan error)
	go func() { // the rings' page faults overlap the driver's start
		var err error
		link, linkFD, err = transport.NewLocal()
		linked <- err
	}()
	backend, err := open()
	if err = errors.Join(err, <-linked); err != nil {
		return err
	}
	ready := control.Ready{Version: control.Version}
	ready.Inventory, ready.Devices = backend.Describe()
	loader, _ := any(backend).(api.LibraryLoader)
	ready.HasLibraries = loader != nil
	if err := node.Send(control.FromWorker{Ready: &ready}, linkFD); err != nil {
		return err
	}
	control.CloseFD(linkFD)

	attach, fd, store, err := awaitClient(node, loader)
	if err != nil || attach == nil {
		return err
	}
	var w *worker.Worker
	if k := attach.Key; k == nil {
		client, err := transport.OpenDoorbell(fd)
		if err != nil {
			return err
		}
		control.CloseFD(fd)
		w = worker.New(link, link.Attach(client), attach.Tick)
	} else {
		link.Close()
		doorbell := transport.PrivateDoorbell()
		remote, err := transport.NewRemote(doorbell, transport.ServerTLS(*k), false)
		if err != nil {
			return err
		}
		w = worker.New(remote, doorbell, attach.Tick)
		if store != nil {
			w.SetChunks(chunks.NewReceiver(store))
		}
		closed := make(chan struct{})
		go func() {
			w.AcceptConnections(control.NewConn(fd), remote)
			close(closed)
		}()
		// News of the worker's exit could overtake its own report of why it failed, so the worker waits to be killed.
		defer func() { <-closed }()
	}
	return handle(w, backend, attach)
}
