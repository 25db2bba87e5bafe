package coordinator

import (
	"fmt"
	"time"

	"durans/internal/coordinator/failover"
	"durans/internal/protocol/control"
	"durans/internal/transport/remote"
)

// libraryCheckGrace is how long the end of a client waits for the standbys' answers, so that a short trial run gets its warnings too.
const libraryCheckGrace = time.Second

// checkStandbysForLibrary warns, in the background, of each standby that could not go on with work that uses a library.
// A standby that does not answer is passed over in silence, since checkStandbys has warned of it.
func (c *client) checkStandbysForLibrary(slot int, use control.LibraryUse) {
	co := c.coordinator
	for _, address := range co.standbysOf(c.slots[slot], c.failovers[slot].Worker().Server) {
		if _, checked := co.librariesChecked.LoadOrStore(libraryCheck{address, use.Library}, true); checked {
			continue
		}
		done := make(chan struct{})
		c.libraryChecks = append(c.libraryChecks, done)
		co.handlers.Add(1)
		go func() {
			defer co.handlers.Done()
			defer close(done)
			found := c.askForLibrary(address, use)
			if len(found) != 1 {
				return
			}
			if err := use.Library.Objection(found[0], co.config.Settings.AnyModel); err != nil {
				co.log.sayOnce(fmt.Sprintf("standby %s could not take over now (%v)", address, err))
			}
		}()
	}
}

// libraryCheck is a question that a run asks only once.
type libraryCheck struct {
	address string
	library control.Library
}

// askForLibrary returns what a server has of a library, or nothing if the server does not say.
func (c *client) askForLibrary(address string, use control.LibraryUse) (found []control.Library) {
	co, names := c.coordinator, []string{use.Library.Name}
	if address != failover.Local {
		found, _ = remote.QueryLibraries(co.startup, address, co.config.Fleet.Key(), c.terms.ID, names)
		return found
	}
	if n, err := co.localNode(c.environment, c.terms.ID); err == nil {
		found, _ = n.Libraries(control.LoadLibraries{Names: names, Program: use.Program}, c.ended)
	}
	return found
}

// endLibraryChecks gives the checks a little longer, and then ends those that use the client's environment.
func (c *client) endLibraryChecks() {
	timer := time.AfterFunc(libraryCheckGrace, func() { close(c.ended) })
	defer timer.Stop()
	for _, done := range c.libraryChecks {
		select {
		case <-done:
		case <-c.ended:
		}
	}
}
