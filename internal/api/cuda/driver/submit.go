package driver

import (
	"cmp"
	"fmt"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/native"
	"durans/internal/api/cuda/op"
	"durans/internal/protocol/command"
	"durans/internal/worker"
)

// markedFlags are those of the commands that get an event of their own, since someone waits for them, or must know which of them failed.
const markedFlags = command.Notify | command.Profile | command.Prints | command.Long | command.Replay | command.Saved

// finisher is the host's part of a command, after the device's: see marker.finish.
type finisher = func() *worker.Failure

// Submit implements worker.Backend.
func (d *Driver) Submit(c *command.Command, after []worker.Ticket) (worker.Ticket, *worker.Failure) {
	dev, f := d.begin(c.Queue, after)
	if f != nil {
		return worker.Ticket{}, f
	}
	defer dev.enter()()
	if c.Flags&command.Long != 0 { // the commands before a long kernel are not to wait for it
		f = broken(dev.timeline.flush())
	}
	var started abi.CUevent
	if f == nil && c.Flags&command.Profile != 0 && c.Kind != command.Mark {
		var event abi.CUevent
		f = broken(dev.timeline.stamp(&event))
		started = event
	}
	var finish finisher
	if f == nil {
		finish, f = d.enqueue(dev, c)
	}
	if f != nil {
		if started != 0 {
			native.EventDestroy(started)
		}
		return worker.Ticket{}, f
	}
	if finish == nil && c.Flags&markedFlags == 0 && c.Kind != command.Mark {
		return dev.end(nil)
	}
	m := &marker{finish: finish, prints: c.Flags&command.Prints != 0, started: started}
	if c.Flags&command.Profile != 0 {
		if f := broken(dev.timeline.stamp(&m.ended)); f != nil {
			return worker.Ticket{}, f
		}
	}
	return dev.end(m)
}

// begin returns a queue's device, whose later work waits for the commands in after.
func (d *Driver) begin(queue command.ID, after []worker.Ticket) (*device, *worker.Failure) {
	dev := lookUp[device](d, queue)
	if dev == nil {
		return nil, missing(queue)
	}
	for _, t := range after {
		if other := d.deviceOf(t); other != nil && other != dev {
			if f := cmp.Or(other.markThrough(uint64(t.Last)), dev.follow(other, uint64(t.Last))); f != nil {
				return nil, f
			}
		}
	}
	return dev, nil
}

func (dev *device) follow(other *device, number uint64) *worker.Failure {
	defer dev.enter()()
	_, r := other.timeline.ask(number, func(event abi.CUevent) abi.CUresult { return native.StreamWaitEvent(dev.stream, event, 0) })
	return broken(r)
}

// end returns the ticket of the command that has just been put on the stream. An event follows the command if m is not nil.
func (dev *device) end(m *marker) (worker.Ticket, *worker.Failure) {
	r := dev.timeline.add(m)
	return worker.Ticket{First: uintptr(dev.id), Last: uintptr(dev.timeline.submitted)}, broken(r)
}

func (d *Driver) enqueue(dev *device, c *command.Command) (finisher, *worker.Failure) {
	switch work := op.WorkOf(c.Payload); {
	case c.Kind == command.Mark:
		return nil, nil
	case c.Kind == command.Read || c.Kind == command.Write:
		return d.transfer(dev, c)
	case c.Kind == command.Copy:
		from, to := c.Access[0], c.Access[1]
		return nil, d.copy(dev, &op.Copy{
			From: op.Place{Mem: from.Mem, Offset: from.Offset}, To: op.Place{Mem: to.Mem, Offset: to.Offset}, Extent: command.Extent{from.Size, 1, 1},
		})
	case c.Kind == command.Exec && work == op.LaunchWork:
		return nil, d.launch(dev, c)
	case c.Kind == command.Exec && work == op.LibraryWork:
		return nil, d.callLibrary(dev, c)
	case c.Kind == command.Exec && work == op.GraphWork:
		return nil, d.launchGraph(dev, c)
	case c.Kind == command.Exec && work == op.CopyWork:
		var work op.Copy
		if err := work.Decode(c.Payload); err != nil {
			return nil, malformed(err)
		}
		return nil, d.copy(dev, &work)
	case c.Kind == command.Exec && work == op.FillWork:
		var work op.Fill
		if err := work.Decode(c.Payload); err != nil {
			return nil, malformed(err)
		}
		return nil, d.fill(dev, &work)
	}
	return nil, malformed(errNoSpec)
}

// memoryAt returns the allocation of a place, once it has checked that the allocation is the device's and holds the whole extent.
func (d *Driver) memoryAt(dev *device, p op.Place, e command.Extent) (*memory, *worker.Failure) {
	m := lookUp[memory](d, p.Mem)
	if m == nil {
		return nil, missing(p.Mem)
	}
	if m.device != dev {
		return nil, malformed(fmt.Errorf("allocation %d is on another device", p.Mem.Any()))
	}
	if e.Bytes() > 0 && (p.Offset > m.size || p.Range(e, command.Reads).Size > m.size-p.Offset) {
		return nil, malformed(fmt.Errorf("%v bytes at %+v lie outside their allocation", e, p))
	}
	return m, nil
}

func (d *Driver) copy(dev *device, work *op.Copy) *worker.Failure {
	from, fromFailure := d.memoryAt(dev, work.From, work.Extent)
	to, toFailure := d.memoryAt(dev, work.To, work.Extent)
	if f := cmp.Or(fromFailure, toFailure); f != nil {
		return f
	}
	if len(from.substitutes)+len(to.substitutes) > 0 {
		return copyWithSubstitutes(to, from, work)
	}
	return broken(dev.copyBox(to.place(work.To), from.place(work.From), work.Extent))
}

func (d *Driver) fill(dev *device, work *op.Fill) *worker.Failure {
	e := command.Extent{work.Width * uint64(work.ElementSize), work.Rows, 1}
	m, f := d.memoryAt(dev, work.Place, e)
	if f != nil || e.Bytes() == 0 {
		return f
	}
	if m.array != nil {
		return classify(abi.CUDA_ERROR_INVALID_VALUE)
	}
	if len(m.substitutes) == 0 {
		return classify(dev.fill(m.place(work.Place), work))
	}
	for row := range rows(work.Place, e, 0, e.Bytes()) {
		f = cmp.Or(f, m.overwrite(row.offset, row.size))
	}
	return cmp.Or(f, broken(dev.fill(m.place(work.Place), work)))
}

// Zero implements worker.Backend.
func (d *Driver) Zero(queue command.ID, r command.Range, after []worker.Ticket) (worker.Ticket, *worker.Failure) {
	dev, f := d.begin(queue, after)
	if f != nil {
		return worker.Ticket{}, f
	}
	m, f := d.memoryAt(dev, op.Place{Mem: r.Mem, Offset: r.Offset}, command.Extent{r.Size, 1, 1})
	if f != nil {
		return worker.Ticket{}, f
	}
	defer dev.enter()()
	if f := cmp.Or(m.overwrite(r.Offset, r.Size), broken(m.zero(r.Offset, r.Size))); f != nil {
		return worker.Ticket{}, f
	}
	return dev.end(nil)
}
