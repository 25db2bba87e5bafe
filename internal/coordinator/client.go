package coordinator

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"durans/internal/api"
	"durans/internal/base/prose"
	"durans/internal/coordinator/failover"
	"durans/internal/node/energy"
	"durans/internal/protocol/control"
	"durans/internal/protocol/settings"
	"durans/internal/transport"
)

// maxRecoveryLines is how many of a client's recoveries are described on standard error.
const maxRecoveryLines = 10

// client is one connected process, for one API. Only the goroutine of serve changes its fields.
type client struct {
	coordinator     *Coordinator
	conn            *control.Conn
	pid             int
	program         string
	isProgram       bool // this is the process that `durans run` started
	terms           api.Terms
	usesSeveralAPIs atomic.Bool // the process has another client; any goroutine may set this
	environment     *environment
	// slots, devices and places are what the process was shown, as in its ticket.
	slots     []int
	devices   [][]control.Device
	places    []control.Place
	doorbell  int                 // outlives every failover.Manager
	failovers []*failover.Manager // by slot
	energy    *energy.Account
	drilled   []settings.FaultKind
	unsound   bool // see closeFailovers
	// libraryChecks has a channel that is closed at the end of each check of a standby's library. Closing ended gives them up.
	libraryChecks []chan struct{}
	ended         chan struct{}

	mu              sync.Mutex // lets status queries read the fields below
	totals          control.Totals
	withdrewMapping bool // see transport.Tally
	links           []control.Traffic
	progress        control.Progress
	lastCheckpoint  time.Time
}

// serve returns once the client has ended and all its messages have been acted on.
func (c *client) serve(socket int) {
	c.ended = make(chan struct{})
	watching := make(chan struct{})
	go func() {
		defer close(watching)
		awaitClientEnd(c.pid, socket)
		c.conn.Shutdown()
	}()
	co := c.coordinator
	candidates, _ := co.config.Fleet.Candidates(c.slots[0]) // with no candidates, there is no standby
	welcome := control.Welcome{
		Settings: co.config.Settings, Slots: len(c.failovers), Places: c.places,
		MayBeRemote: co.config.MayBeRemote, Standbys: max(len(candidates)-1, 0), Plan: co.config.Plan,
	}
	_ = c.conn.Send(control.ToClient{Welcome: &welcome}, control.NoFD) // the reader sees any hang-up
	err := c.read()
	if !errors.Is(err, io.EOF) {
		c.coordinator.log.say(fmt.Sprintf("dropped process %d, whose message made no sense (%v); it may have written to a descriptor that it does not own", c.pid, err))
	}
	c.conn.Shutdown()
	c.closeFailovers()
	c.endLibraryChecks()
	<-watching
	c.readTally()
	c.checkDescriptors()
	c.coordinator.log.event(c.pid, c.terms.ID, "summary", struct {
		control.Totals
		Energy energy.Total      `json:"energy"`
		Links  []control.Traffic `json:"links,omitempty"`
	}{c.totals, c.energy.Total(), c.links})
}

// label returns the process's name, for the start of its messages. It is empty if the messages can only be about the program itself.
func (c *client) label() string {
	if c.usesSeveralAPIs.Load() {
		return fmt.Sprintf("%s, in %s:", prose.Process(c.pid, c.program), c.terms.Name)
	}
	if c.isProgram && c.coordinator.clientsSeen.Load() == 1 {
		return ""
	}
	return prose.Process(c.pid, c.program) + ":"
}

// readTally takes in the figures that the client keeps in its doorbell's shared memory, which are exact even if the client was killed.
func (c *client) readTally() {
	doorbell, err := transport.OpenDoorbell(c.doorbell)
	if err != nil {
		return
	}
	defer doorbell.Close()
	tally := *doorbell.Tally()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.withdrewMapping = tally.Withdrew
	t := &c.totals
	t.Launches = max(t.Launches, tally.Launches)
	t.ProtectionSeconds = tally.Spent.Seconds()
	t.DelaySeconds = (tally.Spent - tally.Overlapped).Seconds()
	t.PeakMemory = tally.PeakMemory
	t.Spilled = tally.Spilled
	t.Duplicated = tally.Duplicated
	t.Entries, t.RoundTrips = tally.Entries, tally.RoundTrips
	var homes []string
	for _, slot := range c.slots {
		homes = append(homes, c.coordinator.homes[slot].address)
	}
	c.links = countTraffic(t, doorbell.Traffic(), homes)
}

// checkDescriptors reports the lost work of a client whose program closed the descriptors through which the client would have reported it.
func (c *client) checkDescriptors() {
	doorbell, err := transport.OpenDoorbell(c.doorbell)
	if err != nil {
		return
	}
	defer doorbell.Close()
	if *doorbell.DescriptorsClosed() != 0 {
		c.report(control.Report{Kind: control.Failed, Text: "the program closed descriptors that it had not opened, which were its link to the devices, " +
			"so it was ended with status 125; close unknown descriptors only before the first " + c.terms.Name + " context, or in a child before exec"})
	}
}

// read acts on the client's messages. It returns io.EOF once the client has hung up.
func (c *client) read() error {
	for {
		var m control.FromClient
		fd, err := c.conn.Receive(&m)
		if err != nil {
			return err
		}
		control.CloseFD(fd)
		switch {
		case m.Slot < 0 || m.Slot >= len(c.failovers):
			return errors.New("about a slot that the run does not have")
		case m.Signal != nil:
			if kind := m.Signal.Kind; !m.Signal.Unwanted && !slices.Contains(c.drilled, kind) {
				c.drilled = append(c.drilled, kind)
			}
			c.failovers[m.Slot].Send(m)
		case m.Start != nil || m.Relink != nil || m.Moved != nil || m.Vacate != nil:
			c.failovers[m.Slot].Send(m)
		case m.Report != nil:
			if kind := m.Report.Kind; kind == control.Fault || kind == control.Recovered || kind == control.Diverged {
				c.failovers[m.Slot].Send(m)
			}
			c.report(*m.Report)
		case m.Uses != nil:
			c.checkStandbysForLibrary(m.Slot, *m.Uses)
		case m.Progress != nil:
			c.takeProgress(*m.Progress)
		default:
			return errors.New("not one that a client sends")
		}
	}
}

func (c *client) takeProgress(p control.Progress) {
	c.mu.Lock()
	c.progress = p
	c.totals.Launches = p.Launches
	c.mu.Unlock()
	c.readTally()
	status := c.status()
	for _, f := range c.failovers {
		f.SendStatus(status)
	}
}

// report counts a client's report, and passes it on to the events file and the user.
func (c *client) report(r control.Report) {
	c.mu.Lock()
	countReport(&c.totals, r)
	if r.Kind == control.Checkpoint {
		c.lastCheckpoint = time.Now()
	}
	c.mu.Unlock()

	log := c.coordinator.log
	if details := eventDetails(r); details != nil {
		log.event(c.pid, c.terms.ID, string(r.Kind), details)
	}
	switch {
	case r.Kind == control.Recovered && c.totals.Recoveries == maxRecoveryLines+1:
		log.say(fmt.Sprintf("further recoveries of process %d will only be counted; --events FILE records each one", c.pid))
	case r.Kind == control.Recovered && c.totals.Recoveries > maxRecoveryLines:
	case r.Once:
		log.sayOnceOf(c.label(), r.Text)
	case r.Text != "":
		log.sayOf(c.label(), r.Text)
	}
}
