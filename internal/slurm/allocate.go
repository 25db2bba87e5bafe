package slurm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"durans/internal/prose"
	"durans/internal/remote"
)

// queueNotice is the wait that is worth a message: Slurm queues many a job for a moment.
const queueNotice = time.Second

// nodeError is a failure of one node, which another might not have.
type nodeError struct {
	node string
	error
}

func (e nodeError) Error() string { return fmt.Sprintf("on Slurm's node %s, %v", e.node, e.error) }

// allocate waits for a job with a server on each node. It calls queued, at most once, if the job has to wait.
func (f *Fleet) allocate(r Request, queued func(how string)) (*job, error) {
	j := &job{fleet: f, notices: make(chan notice), deaf: make(chan struct{})}
	var err error
	if j.srun, err = startSrun(f.slurm, f.Durans, r, j.hear); err != nil {
		return nil, err
	}
	j.tell(order{Key: f.key.Text(), Patience: f.Patience})
	asked := time.Now()
	if err = j.gather(queued); err == nil {
		j.waited = time.Since(asked)
		err = j.meet()
	}
	if err != nil {
		j.end(false)
		if errors.Is(err, errSrun) {
			err = j.failure(f.Durans)
		}
		return nil, err
	}
	f.spawn(j.tend)
	return j, nil
}

// errSrun stands for whatever srun says by the time that it ends.
var errSrun = errors.New("srun failed")

// gather waits for every node's first notice.
func (j *job) gather(queued func(how string)) error {
	f := j.fleet
	ticker := time.NewTicker(queueNotice)
	defer ticker.Stop()
	for len(j.servers) == 0 || len(j.servers) < j.servers[0].Nodes {
		select {
		case <-f.ctx.Done():
			return f.ctx.Err()
		case <-j.ended:
			return errSrun
		case n := <-j.notices:
			switch {
			case n.Error != "":
				return nodeError{n.Node, errors.New(prose.Printable(n.Error))}
			case n.Address == "":
				return errSrun
			}
			j.servers = append(j.servers, newServer(j, n))
		case <-ticker.C:
			id := j.jobID()
			if id == "" {
				continue
			}
			ticker.Stop()
			var state, reason string
			if _, _ = fmt.Sscan(f.slurm.describe(f.ctx, id, "%T %r"), &state, &reason); state == "PENDING" || state == "CONFIGURING" {
				queued(fmt.Sprintf("Slurm job %s is queued (%s)", id, prose.Printable(reason)))
			}
		}
	}
	slices.SortFunc(j.servers, func(a, b *server) int { return cmp.Compare(a.Index, b.Index) })
	return nil
}

// meet checks that each server can be reached, and learns its devices.
func (j *job) meet() error {
	for _, s := range j.servers {
		status, err := remote.Query(j.fleet.ctx, s.Address, j.fleet.key)
		if err != nil {
			return nodeError{s.Node, fmt.Errorf("the server at %s cannot be used from here: %w", s.Address, err)}
		}
		for _, d := range status.Devices {
			s.models = append(s.models, d.Model)
		}
		slices.Sort(s.models)
	}
	return nil
}
