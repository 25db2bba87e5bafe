package client

import (
	"sync"
	"time"

	"durans/internal/protocol/control"
)

// background is the state of the goroutines that advance the engine while the program does not:
// the attendant when a reply needs an answer, the ticker as time passes, and the listener at each message of the coordinator's.
type background struct {
	tasks  sync.WaitGroup
	closed bool

	attending bool // the attendant is at work, or has been told to be
	attention chan struct{}

	tickerSleeps bool // the ticker waits for tickerWake
	tickerWake   chan struct{}
}

func (c *Client) startBackground() {
	c.attention = make(chan struct{}, 1)
	c.tickerWake = make(chan struct{}, 1)
	c.spawn(c.attend)
	c.spawn(c.tick)
	c.spawn(c.listen)
}

// stopBackground ends the attendant and the ticker. The listener ends with the connection.
func (c *Client) stopBackground() {
	c.closed = true
	close(c.attention)
	close(c.tickerWake)
	c.doorbell.Ring()
}

func (c *Client) spawn(task func()) {
	c.tasks.Add(1)
	go func() {
		defer c.tasks.Done()
		task()
	}()
}

// wakeAttendant calls the attendant if the engine needs attention and no thread is waiting. Mostly it needs none.
func (c *Client) wakeAttendant() {
	if !c.attending && c.needsAttendant() {
		c.attending = true
		c.attention <- struct{}{}
	}
}

// needsAttendant is false while a thread of the program's waits, since that thread does the same work, and two would only take turns at the lock.
func (c *Client) needsAttendant() bool { return !c.closed && c.sleepers == 0 && c.NeedsAttention() }

func (c *Client) attend() {
	for range c.attention {
		c.EnterInBackground()
		for {
			seen := c.doorbell.Count()
			c.Advance()
			if !c.needsAttendant() {
				break
			}
			c.sleep(seen, 0)
		}
		c.attending = false
		c.Leave()
	}
}

func (c *Client) wakeTicker() {
	if c.tickerSleeps && !c.closed {
		c.tickerSleeps = false
		c.tickerWake <- struct{}{}
	}
}

// tick keeps the engine's time, and sleeps while nothing is going on.
func (c *Client) tick() {
	for interval := c.welcome.Settings.Tick(); ; {
		time.Sleep(interval)
		c.EnterInBackground()
		if c.closed {
			c.Leave()
			return
		}
		c.Tick()
		sleeps := !c.WantsTicks()
		c.tickerSleeps = sleeps
		var checkpointDue <-chan time.Time
		if wait, coming := c.NextCheckpoint(); sleeps && coming {
			checkpointDue = time.After(wait)
		}
		c.Leave()
		if sleeps {
			c.sleepUntilNeeded(checkpointDue)
		}
	}
}

func (c *Client) sleepUntilNeeded(checkpointDue <-chan time.Time) {
	select {
	case <-c.tickerWake:
	case <-checkpointDue:
		c.EnterInBackground()
		c.wakeTicker() // unless another thread has just done so
		c.Leave()
		<-c.tickerWake
	}
}

// listen gives the engine the coordinator's messages, until the coordinator hangs up.
func (c *Client) listen() {
	for {
		var m control.ToClient
		fd, err := c.conn.Receive(&m)
		if err != nil {
			break
		}
		attached := &descriptor{client: c, fd: fd}
		c.EnterInBackground()
		if m.Exited != nil || m.Alarm != nil {
			c.doorbell.Ring() // the worker may have died in the middle of a ring
		}
		c.Hear(m, attached)
		c.Leave()
		control.CloseFD(attached.fd)
	}
	c.EnterInBackground()
	if c.closed {
		c.DropWorkers()
	} else {
		c.LoseCoordinator()
	}
	c.Leave()
}

// writeOutput writes what kernels have printed. It does so without the lock, so that a full pipe stops only the waits that cover the output.
func (c *Client) writeOutput() {
	c.EnterInBackground()
	for text := c.TakeOutput(); len(text) > 0; text = c.TakeOutput() {
		c.Leave()
		_, _ = c.process.Output.Write(text) // a kernel has no way to learn that its printf failed
		c.EnterInBackground()
		c.OutputWritten(len(text))
	}
	c.process.Writing.Store(0)
	if !c.closed {
		c.Advance()
	}
	c.Leave()
}
