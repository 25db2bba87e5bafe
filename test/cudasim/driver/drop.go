package driver

import (
	"errors"
	"slices"
	"strings"
)

// The kinds of command that CUDA_SIM_DROP can name.
const (
	launchCommand  = "launch"
	libraryCommand = "call"
	uploadCommand  = "upload"
	copyCommand    = "copy" // within or between devices
	fillCommand    = "fill"
)

// droppedCommand is the one command that the stand-in accepts and does not run, so that a test can see what a lost command does.
type droppedCommand struct {
	kind   string // empty if none is dropped
	number int    // among the process's commands of that kind, from 1
}

func (c *droppedCommand) parse(value string) error {
	kind, n, _ := strings.Cut(value, "@")
	kinds := []string{launchCommand, libraryCommand, uploadCommand, copyCommand, fillCommand}
	if !slices.Contains(kinds, kind) || number(&c.number, 1, 1<<62)(n) != nil {
		return errors.New("want one of " + strings.Join(kinds, ", ") + " and a number from 1, such as launch@10")
	}
	c.kind = kind
	return nil
}

// drops counts a command as it is queued, and reports whether it is the one to drop.
func (d *driver) drops(kind string) bool {
	dropped := d.settings.dropped
	if kind != dropped.kind {
		return false
	}
	d.droppable++
	if d.droppable == dropped.number {
		complain("dropped %s %d", kind, dropped.number)
	}
	return d.droppable == dropped.number
}
