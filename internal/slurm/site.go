package slurm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// site is the work that began on one node of the first allocation. Each is replaced by itself, with a job of one node:
// so the others need not move, and a request such as --gpus=3 cannot come back divided another way.
type site struct {
	fleet *Fleet
	first *server

	mu      sync.Mutex
	current *server
	waiting string // how the search for a successor stands
}

func (s *site) candidates() ([]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.current.usable():
		return []string{s.current.Address}, nil
	case s.waiting == "":
		return nil, fmt.Errorf("%v is not available, and has no replacement yet", s.current)
	}
	return nil, errors.New(s.waiting)
}

func (s *site) tend() {
	f := s.fleet
	for old := s.first; ; {
		select {
		case <-f.ctx.Done():
		case <-old.stages[leaving].Done():
		}
		if f.ctx.Err() != nil {
			return
		}
		f.Say(fmt.Sprintf("%v; asking for a new allocation", context.Cause(old.stages[leaving])))
		next := s.replace(old)
		if next == nil {
			return
		}
		f.Say(fmt.Sprintf("%v, at %s, takes over from job %s", next, next.Address, old.Job))
		s.mu.Lock()
		s.current, s.waiting = next, ""
		s.mu.Unlock()
		f.spawn(old.vacate)
		old = next
	}
}

// replace asks until it has a successor, and returns nil if the fleet closes first.
func (s *site) replace(old *server) *server {
	f := s.fleet
	request := f.Request.forOneNode(s.first.Node, s.first.GPUs, f.slurm.hostnames)
	var avoid []string
	if old.silent.Load() { // Slurm takes minutes to notice a dead node, and would offer it again
		avoid = append(avoid, old.Node)
	}
	for pause := time.Second; ; {
		next, err := s.try(request.avoiding(avoid, f.slurm.hostnames))
		if err == nil || f.ctx.Err() != nil {
			return next
		}
		if errors.Is(err, errRefused) && avoid != nil { // no other node would do
			avoid = nil
			continue
		}
		if bad := (nodeError{}); errors.As(err, &bad) && !slices.Contains(avoid, bad.node) {
			avoid = append(avoid, bad.node)
		}
		s.report(fmt.Sprintf("still asking for a new allocation: %v", err))
		if !sleep(f.ctx, pause) {
			return nil
		}
		pause = min(2*pause, time.Minute)
	}
}

func (s *site) try(r Request) (*server, error) {
	j, err := s.fleet.allocate(r, s.report)
	if err != nil {
		return nil, err
	}
	next := j.servers[0]
	if !s.fleet.AnyModel && !slices.Equal(next.models, s.first.models) {
		j.drop(next)
		return nil, nodeError{next.Node, fmt.Errorf("the devices granted are %q, not %q; name a type, as in --gres=gpu:TYPE:N, or pass --failover any-model",
			next.models, s.first.models)}
	}
	return next, nil
}

// report says each thing once.
func (s *site) report(how string) {
	s.mu.Lock()
	news := s.waiting != how
	s.waiting = how
	s.mu.Unlock()
	if news {
		s.fleet.Say(how)
	}
}
