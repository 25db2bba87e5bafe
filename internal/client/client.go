// Package client runs an engine inside a program's process. It adds what the engine leaves out: the lock, the
// goroutines, the clock and the sockets. Package engine has all the logic, and says how a command gets from a call to a result.
//
// Whichever thread is inside the client advances the engine. So a program's own thread does the work
// of its calls, and the goroutines here (background.go) step in only when no such thread is around.
//
// One lock guards everything, and an API's core uses it for its own objects too: call Enter before any other method
// and Leave after. Nothing waits for a worker, the coordinator or the program's output while it holds the lock.
package client

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"durans/internal/base/block"
	"durans/internal/client/ablation"
	"durans/internal/client/blob"
	"durans/internal/client/engine"
	"durans/internal/client/spill"
	"durans/internal/protocol/command"
	"durans/internal/protocol/control"
	"durans/internal/transport"
)

// Process is what a client needs from the process that it lives in.
type Process struct {
	Sleep transport.Sleeper
	// Output gets what kernels print, and Errors the messages that no coordinator is left to show.
	Output, Errors io.Writer
	// Writing, if it is given, is 1 while some output has yet to be written. The process should not exit then.
	Writing *atomic.Uint32
}

// Client is safe for use by many threads, between Enter and Leave. Its own methods wait where the engine's return a Wait.
type Client struct {
	*engine.Engine
	// devices is the engine too, unless a benchmark has switched savings off.
	devices interface {
		Destroy(command.ID)
		Use(slot int, device string, bytes uint64, isCPU bool)
	}

	mu       sync.Mutex
	process  Process
	welcome  *control.Welcome
	conn     *control.Conn
	outbox   outbox
	doorbell *transport.Doorbell
	sleepers int // threads that wait for the doorbell
	blobs    *blob.Store
	spill    *spill.File
	// entries and roundTrips are as in transport.Tally.
	entries, roundTrips uint64

	background
}

// Connect greets the coordinator on a connection, which it takes over. Workers start when they are first needed.
func Connect(process Process, conn *control.Conn) (*Client, error) {
	doorbell, doorbellFD, err := transport.NewDoorbell()
	if err != nil {
		return nil, err
	}
	defer control.CloseFD(doorbellFD)
	welcome, err := greet(conn, doorbellFD)
	if err != nil {
		doorbell.Close()
		return nil, err
	}
	if process.Writing == nil {
		process.Writing = new(atomic.Uint32)
	}
	c := &Client{process: process, welcome: welcome, conn: conn, doorbell: doorbell, spill: spill.In(welcome.Settings.Scratch)}
	c.outbox.conn, c.outbox.errors = conn, process.Errors
	c.blobs = blob.NewStore(welcome.Settings.Memory, new(block.Pool), c.spill)
	config := engine.NewConfig(&environment{c, time.Now()}, welcome, c.blobs, doorbell.Traffic())
	if without := welcome.Settings.Without; without != 0 {
		slower := ablation.New(config, without)
		c.Engine, c.devices = slower.Engine, slower
	} else {
		c.Engine = engine.New(config)
		c.devices = c.Engine
	}
	c.startBackground()
	return c, nil
}

func greet(conn *control.Conn, doorbellFD int) (*control.Welcome, error) {
	var reply control.ToClient
	err := conn.Send(control.FromClient{Hello: &control.Hello{Version: control.Version}}, doorbellFD)
	if err == nil {
		_, err = conn.Receive(&reply)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("greeting `durans run`: %w", err)
	case reply.Welcome == nil:
		return nil, errors.New("`durans run` did not answer the greeting")
	case reply.Welcome.Refusal != "":
		return nil, errors.New(reply.Welcome.Refusal)
	}
	return reply.Welcome, nil
}

// Places says where each device of the run's inventory is.
func (c *Client) Places() []control.Place { return c.welcome.Places }

// MayBeRemote reports whether a worker may be on another machine, now or later.
func (c *Client) MayBeRemote() bool { return c.welcome.MayBeRemote }

// DescriptorsClosed returns the flag by which the coordinator learns that the program has closed the client's descriptors.
func (c *Client) DescriptorsClosed() *uint32 { return c.doorbell.DescriptorsClosed() }

// Enter takes the lock.
func (c *Client) Enter() {
	c.mu.Lock()
	c.entries++
}

// EnterInBackground is Enter for anything but the start of one of the program's calls.
func (c *Client) EnterInBackground() { c.mu.Lock() }

// Leave gives up the lock, and hands any work that cannot wait for the next call to the background.
func (c *Client) Leave() {
	c.wakeAttendant()
	c.publishTally()
	c.unlock()
}

// unlock gives up the lock, wakes whoever has something to do, and then sends the engine's messages.
// So the coordinator knows of a failure before any call returns its error, after which the program may exit at once.
func (c *Client) unlock() {
	if c.TakeChanged() && c.sleepers > 0 {
		c.doorbell.Ring()
	}
	if c.WantsTicks() { // no timeout runs while the ticker sleeps
		c.wakeTicker()
	}
	c.mu.Unlock()
	c.outbox.flush()
}

// publishTally leaves the client's figures where the coordinator can read them, however the program ends.
func (c *Client) publishTally() {
	totals, memory := c.Totals(), c.blobs.Stats()
	*c.doorbell.Tally() = transport.Tally{
		Launches: totals.Launches, Duplicated: totals.Duplicated, PeakMemory: memory.Peak, Spilled: memory.Spilled,
		Spent: totals.Spent + c.spill.WriteTime(), Overlapped: totals.Overlapped, Withdrew: totals.Withdrew,
		Entries: c.entries, RoundTrips: c.roundTrips,
	}
}

// Close hangs up on the coordinator, and frees all but the journal's memory. No other thread may be in the client.
func (c *Client) Close() {
	c.Enter()
	c.stopBackground()
	c.Leave()
	c.conn.Close()
	c.tasks.Wait()
	c.doorbell.Close()
	c.spill.Close()
}
