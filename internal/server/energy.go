package server

import (
	"durans/internal/control"
	"durans/internal/energy"
	"durans/internal/route"
)

// notableSeconds is how long a run must be for what its meters say to be worth a line of its own.
const notableSeconds = 10

// tapped takes the meters' readings out of what a server delivers.
func (c *client) tapped(address string, deliver route.Sink) route.Sink {
	if address == route.Local {
		address = ""
	}
	tap := energy.NewTap(address, c.energy, c.server.energy)
	return func(m control.Message, fd int) {
		if m.Meters != nil {
			tap.Take(*m.Meters)
		} else {
			deliver(m, fd)
		}
	}
}

// notable reports whether a run that has nothing else to tell should give its energy.
func notable(t energy.Total) bool {
	return t.EstimatedJoules > 0 || t.Joules > 0 && t.Seconds >= notableSeconds
}
