package launch

import (
	"errors"

	"durans/internal/layout"
)

// slurmFleet returns once Slurm has granted options.Slurm and its servers listen, or soon after stop is closed.
func slurmFleet(options Options, files layout.Layout, say func(string), stop <-chan struct{}) (Fleet, error) {
	return nil, errors.New("this version does not have --slurm; leave it out")
}
