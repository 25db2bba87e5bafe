package slurm

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"durans/internal/prose"
)

var (
	queuedLine = regexp.MustCompile(`^srun: job (\d+) (queued and waiting for|has been allocated) resources`)
	// routineLine is advice, or srun's account of ending a job.
	routineLine = regexp.MustCompile(`^(Try "srun --help"|forcing job termination|Job step aborted)`)
	execLine    = regexp.MustCompile(`execve\(\): .*?: ([^;]*)`)
	deathLine   = regexp.MustCompile(`^srun: error: (\S+): tasks? [\d,-]+: `)
)

func (s *srun) hear(line string) {
	if match := queuedLine.FindStringSubmatch(line); match != nil {
		s.setID(match[1])
		return
	}
	line = strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(line, "srun: "), "error: "))
	s.mu.Lock()
	defer s.mu.Unlock()
	if line != "" && !routineLine.MatchString(line) && !slices.Contains(s.complaints, line) {
		const most = 6
		s.complaints = append(s.complaints[max(0, len(s.complaints)+1-most):], line)
	}
}

func (s *srun) setID(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.id = id
}

func (s *srun) jobID() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.id
}

// errRefused marks a request for which Slurm made no job.
var errRefused = errors.New("Slurm refused the request") //nolint:staticcheck // a name

// failure says why srun ended before its servers were up.
func (s *srun) failure(durans string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	said := prose.Printable(strings.Join(s.complaints, "; "))
	switch exec := execLine.FindStringSubmatch(said); {
	case exec != nil:
		return fmt.Errorf("a node cannot run %s (%s); install Durans at the same path on every node, or on a shared file system", durans, exec[1])
	case strings.Contains(said, `unknown command "`+NodeCommand):
		return fmt.Errorf("a node has an older version of %s; install the same one on every node", durans)
	case said == "":
		return errors.New("srun ended without starting Durans; check the options of --slurm with `srun OPTIONS hostname`")
	case s.id == "":
		return fmt.Errorf("%w: %s", errRefused, said)
	}
	return fmt.Errorf("Slurm job %s ended before its servers started: %s", s.id, said) //nolint:staticcheck // a name
}
