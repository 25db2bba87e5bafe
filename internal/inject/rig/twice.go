package rig

import (
	"durans/internal/command"
	"durans/internal/detect"
	"durans/internal/opencl/driver"
	"durans/internal/worker"
)

// duplicator puts launches through the guard that `durans run` has, with other code in place of the kernel.
type duplicator struct {
	*driver.Driver
	guard *detect.Guard

	// These are about the launch under way.
	run     func(nth int) (printed []byte, err error)
	runs    int
	printed []byte
	err     error
	found   command.Findings
}

// duplicate calls run, with 0, 1 and perhaps 2, wherever the guard would run the kernel. It returns the output that stands.
func (m *machine) duplicate(c command.Command, run func(nth int) ([]byte, error)) (found command.Findings, printed []byte, err error) {
	if m.duplicator == nil {
		m.duplicator = &duplicator{Driver: m.driver}
		m.duplicator.guard = detect.New(m.duplicator, m.driver, m.duplicator, false)
	}
	d := m.duplicator
	for _, r := range c.Access {
		if err := m.clear(c.Lane, r.Mem); err != nil {
			return 0, nil, err
		}
		d.guard.Adopt(r.Mem, m.objects[r.Mem].size)
	}
	d.run, d.runs, d.err, d.found = run, 0, nil, 0
	c.Flags |= command.Duplicate
	ticket, f := d.guard.Submit(&c, nil)
	if d.err != nil {
		return 0, nil, d.err
	} else if f != nil {
		return 0, nil, failure{f}
	}
	defer d.guard.Release(ticket)
	return d.found, d.guard.Output(&ticket), nil
}

// Submit leaves the guard a mark to wait for, as it would for the kernel.
func (d *duplicator) Submit(c *command.Command, after []worker.Ticket) (worker.Ticket, *worker.Failure) {
	if c.Flags&command.Launch == 0 {
		return d.Driver.Submit(c, after)
	}
	if d.printed, d.err = d.run(d.runs); d.err != nil {
		return worker.Ticket{}, &worker.Failure{Severity: worker.Broken, Text: d.err.Error()}
	}
	d.runs++
	return d.Driver.Submit(&command.Command{Kind: command.Mark, Lane: c.Lane}, after)
}

func (d *duplicator) Output(*worker.Ticket) (printed []byte) {
	printed, d.printed = d.printed, nil
	return printed
}

func (d *duplicator) Found(_ uint64, findings command.Findings) { d.found = findings }
func (d *duplicator) Running(run func())                        { run() }
