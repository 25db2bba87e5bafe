package rig

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/bits"
	"os"
	"slices"
	"time"

	"durans/internal/command"
	"durans/internal/inject/tape"
	"durans/internal/opencl/op"
	"durans/internal/worker"
)

// Prices is what a tape's launches take, and what duplicating them would.
type Prices struct {
	Launches []Price
	// Fixed is Guard for a launch that writes next to nothing.
	Fixed time.Duration
}

// Price is about one launch.
type Price struct {
	Source, Items, Written uint64
	// Kernel is its time when it is queued behind others, and After that of the transfers and the host up to the next launch.
	Kernel, After time.Duration
	// Guard is the time of duplication's copies, comparisons and waits.
	Guard time.Duration
}

const (
	pricesSuffix = ".prices"
	// maxQueued is how many launches are timed in one go.
	maxQueued = 256
	// The guard is tried until it has had guardTime, or guardTries.
	guardTime, guardTries = 5 * time.Millisecond, 9
)

// ReadPrices returns what a player made of a tape.
func ReadPrices(tape string) (*Prices, error) {
	p := new(Prices)
	text, err := os.ReadFile(tape + pricesSuffix)
	if err == nil {
		err = json.Unmarshal(text, p)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the times of the program's launches: %w", err)
	}
	return p, nil
}

// pricer plays a whole tape with its launches queued as the program's are, since waiting for each can take longer than a small kernel.
type pricer struct {
	*player
	result  Prices
	lane    command.ID
	tickets []worker.Ticket // of the newest launches
	guards  map[string]guardSample
}

// guardSample stands for all launches whose writable ranges are alike in number, kind and size.
type guardSample struct {
	took    time.Duration
	written uint64
}

func (p *player) priceTape(path string) error {
	r := &pricer{player: p, guards: map[string]guardSample{}}
	for i := range p.tape.Steps {
		if err := r.visit(&p.tape.Steps[i]); err != nil {
			return fmt.Errorf("timing the program: %w", err)
		}
	}
	if err := r.collect(); err != nil {
		return fmt.Errorf("timing the program: %w", err)
	}
	text, err := json.Marshal(r.result)
	return unwritable(errors.Join(err, os.WriteFile(path+pricesSuffix, text, 0o600)))
}

func (r *pricer) visit(s *tape.Step) error {
	if last := len(r.result.Launches) - 1; last >= 0 {
		if r.result.Launches[last].After += s.Waited; s.Flags&command.Launch == 0 {
			r.result.Launches[last].After += s.Took
		}
	}
	if s.Flags&command.Launch == 0 || s.Lane != r.lane || len(r.tickets) == maxQueued {
		if err := r.collect(); err != nil {
			return err
		}
	}
	if s.Flags&command.Launch != 0 {
		return r.queue(s)
	}
	var spec op.Spec
	if s.Kind == command.Create && json.Unmarshal(s.Payload, &spec) == nil && spec.Queue != nil {
		spec.Queue.Profile = true
		s.Payload = op.Encode(spec)
	}
	return r.play(s)
}

func (r *pricer) queue(s *tape.Step) error {
	c := s.AsGiven()
	var l op.Launch
	if err := l.Decode(c.Payload); err != nil {
		return err
	}
	price := Price{Source: r.objects[l.Program].Program.Digest, Items: l.Items(), Written: command.Written(c.Access), Kernel: s.Took}
	var err error
	if price.Guard, err = r.guardFor(c, price.Written); err != nil {
		return err
	}
	for _, access := range c.Access {
		if err := r.clear(c.Lane, access.Mem); err != nil {
			return err
		}
	}
	ticket, f := r.driver.Submit(&c, nil)
	if f == nil {
		r.lane, r.tickets, r.result.Launches = c.Lane, append(r.tickets, ticket), append(r.result.Launches, price)
	}
	return asError(f)
}

// collect waits for the queued launches. Each keeps the shorter of its two times, since either may include a compiler's.
func (r *pricer) collect() error {
	if len(r.tickets) == 0 {
		return nil
	}
	if err := r.await(r.lane, r.tickets[len(r.tickets)-1]); err != nil {
		return err
	}
	var free uint64
	for i, ticket := range r.tickets {
		times, price := r.driver.Times(ticket), &r.result.Launches[len(r.result.Launches)-len(r.tickets)+i]
		if from := max(free, times[0]); times[3] > from {
			price.Kernel = min(price.Kernel, time.Duration(times[3]-from))
		}
		free = times[3]
		r.driver.Release(ticket)
	}
	r.tickets = r.tickets[:0]
	return nil
}

func (r *pricer) guardFor(c command.Command, written uint64) (took time.Duration, err error) {
	c.Access = slices.DeleteFunc(c.Access, func(a command.Range) bool { return a.Mode == command.Reads })
	var kind []byte
	for _, a := range c.Access {
		if kind = append(kind, byte(bits.Len64(a.Size))); !r.driver.Readable(a.Mem) {
			kind = append(kind, 0xff)
		}
	}
	if len(kind) == 0 {
		return 0, nil
	}
	sample, tried := r.guards[string(kind)]
	if !tried {
		if err = r.collect(); err == nil {
			sample.took, err = r.tryGuard(c)
		}
		if err == nil && r.result.Fixed == 0 {
			c.Access = []command.Range{{Mem: c.Access[0].Mem, Size: 1, Mode: command.Writes}}
			r.result.Fixed, err = r.tryGuard(c)
		}
		sample.written = written
		r.guards[string(kind)] = sample
	}
	moving := max(sample.took-r.result.Fixed, 0)
	return sample.took - moving + time.Duration(float64(moving)*float64(written)/float64(sample.written)), err
}

// tryGuard duplicates a launch with no kernel, which leaves memory as it was. The first try builds and allocates, and does not count.
func (r *pricer) tryGuard(c command.Command) (time.Duration, error) {
	var times []time.Duration
	for tries, spent := 0, time.Duration(0); tries <= guardTries && (spent < guardTime || tries <= 2); tries++ {
		start := time.Now()
		if _, _, err := r.duplicate(c, func(int) ([]byte, error) { return nil, nil }); err != nil {
			return 0, err
		}
		if took := time.Since(start); tries > 0 {
			times, spent = append(times, took), spent+took
		}
	}
	slices.Sort(times)
	return times[(len(times)-1)/2], nil
}
