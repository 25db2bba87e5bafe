package node

import (
	"errors"
	"fmt"
	"time"
)

// A sick driver can hang a new worker as it loads. These bound the first wait for a worker.
const (
	minStartDeadline = 3 * time.Second
	maxStartDeadline = 30 * time.Second
)

// takeWorker returns an attached worker. It gives up on a worker that is slow to start, early enough for other workers and servers
// to be tried within the client's recovery timeout. The deadline doubles each time that it is missed, in case the driver is only slow.
func (l *lease) takeWorker() (*worker, error) {
	s := l.session
	deadline := min(max(s.config.Settings.RecoveryTimeout/4, minStartDeadline), maxStartDeadline) << min(s.lateStarts.Load(), 8)
	abandoned, taken := make(chan struct{}), make(chan struct{})
	defer close(taken)
	go func() {
		defer close(abandoned)
		select {
		case <-l.ended:
		case <-taken:
		case <-time.After(deadline):
		}
	}()
	w, err := s.node.pool.take(func(w *worker) error { return l.attach(w, abandoned) }, abandoned)
	if errors.Is(err, errAbandoned) && !l.isOver() {
		s.lateStarts.Add(1)
		return nil, fmt.Errorf("the worker was not ready after %v; its driver may be hung, so check the device and the kernel's log", deadline)
	}
	var none *NoDeviceError
	if errors.As(err, &none) { // that error says to install a driver, but the first worker had a driver
		return nil, errors.New("the driver no longer shows any device, so check the device and the kernel's log")
	}
	return w, err
}
