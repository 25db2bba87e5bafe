package node

import (
	"errors"
	"fmt"
	"time"

	"durans/internal/protocol/control"
)

// Libraries says which of some libraries a worker here would use, or which of all if no name is given.
// It spends a worker on the question, since a library cannot be unloaded. Calls take turns.
func (n *Node) Libraries(request control.LoadLibraries, abandoned <-chan struct{}) ([]control.Library, error) {
	if !n.pool.hasLibraries {
		return nil, nil
	}
	n.askingLibraries.Lock()
	defer n.askingLibraries.Unlock()
	if n.closed {
		return nil, errAbandoned
	}
	w, err := n.pool.start()
	if err != nil {
		return nil, err
	}
	defer w.discard()
	if err := w.await(n.pool.timeout, abandoned); err != nil {
		return nil, err
	}
	return w.loadLibraries(request, n.pool.timeout, abandoned)
}

// AllLibraries is Libraries for every library and tool, for a report to the user.
func (n *Node) AllLibraries(abandoned <-chan struct{}) []control.Library {
	return orProblem(n.Libraries(control.LoadLibraries{}, abandoned))
}

// orProblem puts the error of a survey of libraries in their place, since the devices are still of use to a job that needs none.
func orProblem(libraries []control.Library, err error) []control.Library {
	if err != nil {
		return []control.Library{{Name: control.AllLibraries, Problem: err.Error()}}
	}
	return libraries
}

// loadLibraries puts the request to a ready worker that has no client. After an error, the worker must be discarded.
func (w *worker) loadLibraries(request control.LoadLibraries, timeout time.Duration, abandoned <-chan struct{}) ([]control.Library, error) {
	var reply control.FromWorker
	answered := make(chan error, 1)
	go func() {
		err := w.conn.Send(control.ToWorker{LoadLibraries: &request}, control.NoFD)
		if err == nil {
			var fd int
			fd, err = w.conn.Receive(&reply)
			control.CloseFD(fd)
		}
		answered <- err
	}()
	select {
	case <-abandoned:
		return nil, errAbandoned
	case <-time.After(timeout):
		return nil, fmt.Errorf("the worker had not loaded its libraries after %v; check the file system that holds them", timeout)
	case err := <-answered:
		loaded := reply.LibrariesLoaded
		if err != nil || loaded == nil || len(request.Names) > 0 && len(loaded.Libraries) != len(request.Names) {
			return nil, errors.New("the worker was lost while it loaded its libraries; run `durans doctor` to check them")
		}
		return loaded.Libraries, nil
	}
}

// programFiles returns the client's paths if the client is on this machine, and nothing for a client across the network.
func (l *lease) programFiles() control.ProgramFiles {
	if l.link != nil {
		return control.ProgramFiles{}
	}
	return l.request.Program
}

// checkLibraries has a worker load the libraries that the client has used, and returns why the worker cannot do the client's work.
// So the time that they take to load is part of the worker's start, and not of a replayed command.
func (l *lease) checkLibraries(w *worker, abandoned <-chan struct{}) error {
	wanted := l.request.Libraries
	if len(wanted) == 0 {
		return nil
	}
	request := control.LoadLibraries{Program: l.programFiles(), ForWork: true}
	for _, library := range wanted {
		request.Names = append(request.Names, library.Name)
	}
	found, err := w.loadLibraries(request, l.session.node.pool.timeout, abandoned)
	if err != nil {
		return err
	}
	otherVersion := false
	for i, library := range wanted {
		if err := library.Objection(found[i], l.session.config.Settings.AnyModel); err != nil {
			return err
		}
		otherVersion = otherVersion || found[i].Version != library.Version
	}
	if otherVersion && !l.request.AnyModel {
		return errOtherModel
	}
	return nil
}
