package node

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"durans/internal/base/prose"
	"durans/internal/protocol/control"
)

// exitGrace is how long closing waits for killed workers. A worker in a hung driver may never exit.
const exitGrace = 2 * time.Second

// pool starts workers, and keeps at most one spare: a worker that has no client.
type pool struct {
	path, api string
	env       []string
	folder    string // empty for this process's working folder
	errors    *os.File
	timeout   time.Duration
	// inventory and devices are the first worker's, and so are the ones that clients know.
	inventory    []byte
	devices      []control.Device
	hasLibraries bool // as in control.Ready

	onParent chan func()    // jobs for the thread that is every worker's parent
	living   sync.WaitGroup // workers not yet reaped

	mu    sync.Mutex
	spare *worker // starting, ready or dead; the first spare is the first worker
}

// newPool returns once the first worker is ready.
func newPool(config Config) (*pool, error) {
	p := &pool{
		path:     config.Worker,
		api:      config.API,
		env:      config.Env,
		errors:   cmp.Or(config.Errors, os.Stderr),
		timeout:  cmp.Or(config.ReadyTimeout, time.Minute),
		onParent: make(chan func()),
	}
	if config.Folder != nil {
		p.folder = fmt.Sprintf("/proc/self/fd/%d", config.Folder.Fd())
	}
	go func() {
		runtime.LockOSThread() // or another goroutine might lock this thread and end it
		for job := range p.onParent {
			job()
		}
	}()
	var err error
	p.spare, err = p.start()
	if err == nil {
		err = p.spare.await(p.timeout, config.Abandon)
	}
	if err != nil {
		p.close()
		return nil, blameLimit(err)
	}
	p.inventory, p.devices = p.spare.ready.Inventory, p.spare.ready.Devices
	p.hasLibraries = p.spare.ready.HasLibraries
	return p, nil
}

// blameLimit adds any limit on address space to an error, since a driver that does not fit just seems absent or broken.
func blameLimit(err error) error {
	var limit unix.Rlimit
	limitErr := unix.Getrlimit(unix.RLIMIT_AS, &limit)
	if limitErr != nil || limit.Cur == unix.RLIM_INFINITY {
		return err
	}
	return fmt.Errorf("%w; or the limit of %s on address space may be the cause, so try `ulimit -v unlimited`", err, prose.Bytes(limit.Cur))
}

func (p *pool) start() (w *worker, err error) {
	done := make(chan struct{})
	p.onParent <- func() {
		w, err = startWorker(p.path, p.api, p.env, p.folder, p.errors)
		close(done)
	}
	<-done
	if err != nil {
		return nil, fmt.Errorf("cannot start the worker %s: %w", p.path, err)
	}
	p.living.Add(1)
	go func() {
		defer p.living.Done()
		w.reap()
	}()
	return w, nil
}

// take returns a ready worker that attach has accepted: the spare if that will do, or else a new worker.
func (p *pool) take(attach func(*worker) error, abandoned <-chan struct{}) (*worker, error) {
	p.mu.Lock()
	w := p.spare
	p.spare = nil
	p.mu.Unlock()
	// What went wrong with a spare may be long past, so it is not the client's concern.
	if w != nil {
		if err := p.prepare(w, attach, abandoned); err == nil {
			return w, nil
		}
	}
	select {
	case <-abandoned:
		return nil, errAbandoned
	default:
	}
	w, err := p.start()
	if err == nil {
		err = p.prepare(w, attach, abandoned)
	}
	if err != nil {
		return nil, err
	}
	return w, nil
}

// prepare waits for a worker and attaches it. If either fails, it discards the worker.
func (p *pool) prepare(w *worker, attach func(*worker) error, abandoned <-chan struct{}) error {
	err := w.await(p.timeout, abandoned)
	if err == nil {
		err = attach(w)
	}
	if err != nil {
		w.discard()
	}
	return err
}

// replenish starts a spare unless a living spare exists, and returns the new spare's process id.
func (p *pool) replenish() (pid int, started bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.spare != nil {
		select {
		case <-p.spare.exited:
			p.spare.discard()
		default:
			return 0, false
		}
	}
	var err error
	p.spare, err = p.start()
	if err != nil {
		return 0, false // if the failure lasts, take will meet and report it
	}
	return p.spare.pid, true
}

func (p *pool) dropSpare() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.spare != nil {
		p.spare.discard()
		p.spare = nil
	}
}

// close ends the spare and waits for the workers to exit. Every worker that was taken must have been discarded first.
func (p *pool) close() {
	p.dropSpare()
	close(p.onParent)
	gone := make(chan struct{})
	go func() {
		p.living.Wait()
		close(gone)
	}()
	select {
	case <-gone:
	case <-time.After(exitGrace):
	}
}
