package campaign

import (
	"context"
	"errors"

	"durans/internal/inject/store"
)

// array returns the Runner that spreads each batch over a Slurm job array.
func (o *Options) array(*store.Campaign) Runner {
	return func(context.Context, []store.Run, func(store.Run)) error {
		return errors.New("this version has no --slurm for inject; leave it out")
	}
}
