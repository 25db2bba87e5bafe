package run

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"durans/internal/base/key"
	"durans/internal/base/layout"
	"durans/internal/coordinator/failover"
	"durans/internal/protocol/command"
	"durans/internal/protocol/settings"
	"durans/internal/transport/keyfile"
	"durans/internal/transport/remote"
)

// Fleet says which servers a run uses.
type Fleet = failover.Fleet

// addServers adds a value of --server or --standby to its list.
func addServers(list *[]string, text string) error {
	for item := range strings.SplitSeq(text, ",") {
		address, err := remote.ParseAddress(item)
		switch {
		case settings.Keyword(item) == failover.Local:
			address = failover.Local
		case errors.Is(err, key.ErrInline):
			return err
		case err != nil:
			return fmt.Errorf("%w, or the word local", err)
		}
		switch {
		case slices.Contains(*list, address):
			return fmt.Errorf("%s is named twice", address)
		case len(*list) == command.MaxSlots:
			return fmt.Errorf("a run can name at most %d", command.MaxSlots)
		}
		*list = append(*list, address)
	}
	return nil
}

func applyKey(o *Options, path string) error {
	k, err := keyfile.Load(path)
	if warning := keyfile.Exposure(path); warning != "" {
		o.Warnings = append(o.Warnings, warning)
	}
	o.Key = &k
	return err
}

func applyFailover(o *Options, text string) error {
	rule := settings.Keyword(text)
	if rule != "any-model" && rule != "same-model" {
		return errors.New("use same-model or any-model")
	}
	o.Settings.AnyModel = rule == "any-model"
	return nil
}

// mayBeRemote reports whether work may be on another machine.
func (o *Options) mayBeRemote() bool {
	return o.Slurm != "" || slices.ContainsFunc(slices.Concat(o.Servers, o.Standbys), func(address string) bool { return address != failover.Local })
}

// usesServers reports whether the job starts with devices of another machine.
func (o *Options) usesServers() bool {
	return o.Slurm != "" || slices.ContainsFunc(o.Servers, func(address string) bool { return address != failover.Local })
}

// checkFleet checks the flags about servers against each other.
func (o *Options) checkFleet() error {
	switch {
	case o.Slurm != "" && len(o.Servers)+len(o.Standbys) > 0:
		return errors.New("cannot use --slurm with --server or --standby, since Slurm chooses the servers; leave one out")
	case o.Slurm == "" && o.Key == nil && o.mayBeRemote():
		return errors.New("a server needs its key; give --key the file that `durans serve` was started with")
	}
	return nil
}

func newFleet(options Options, files layout.Layout, say func(string), stop <-chan struct{}) (Fleet, error) {
	if options.Slurm != "" {
		return slurmFleet(options, files, say, stop)
	}
	var k key.Key
	if options.Key != nil {
		k = *options.Key
	}
	return failover.NewFixed(k, options.Servers, options.Standbys), nil
}
