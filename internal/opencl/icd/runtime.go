// Package icd turns a program's OpenCL calls into commands. It owns every object that the program sees, so
// that handles, reference counts and mapped pointers outlive any worker, and it checks each call as the
// specification asks, so that an enqueue need not wait for the driver to say what is wrong with it.
//
// Each exported method of Runtime is the OpenCL function of that name, called between Enter and Leave.
// All state is under the client's one lock, which a method gives up while it waits.
package icd

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"durans/internal/client"
	"durans/internal/command"
	"durans/internal/control"
	"durans/internal/opencl/abi"
	"durans/internal/opencl/inventory"
	"durans/internal/opencl/op"
)

// lostStatus is what a context returns once its work is lost. Every call that could do so may return it.
const lostStatus = abi.CL_OUT_OF_RESOURCES

// Host is what the C front provides.
type Host struct {
	Socket    string
	Inventory inventory.Inventory
	// Dispatch is the address of the table of functions, which the loader finds in the first word of each handle.
	Dispatch uintptr
	// Platforms and Devices are the front's own handles, in the inventory's order.
	Platforms []abi.Handle
	Devices   [][]abi.Handle
	// Sleep and Call run under the program's own signal mask. Call calls one of the program's callbacks.
	Sleep func(word *uint32, seen uint32)
	Call  func(fn, a, b, c, d uintptr)
}

// Runtime is one process's OpenCL state.
type Runtime struct {
	host       Host
	client     *client.Client
	handles    handles
	roots      map[abi.Handle]*device
	partitions uint64
	callbacks  callbacks
	epoch      *atomic.Uint64 // see slot

	toldOfRefusal bool
}

// Start connects to the server.
func Start(host Host) (*Runtime, error) {
	conn, err := control.Dial(host.Socket)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the server (%w); start the program under `durans run`, and leave that running", err)
	}
	c, err := client.Connect(client.Host{Sleep: host.Sleep, Output: descriptor(unix.Stdout), Errors: descriptor(unix.Stderr)}, conn)
	if err != nil {
		conn.Close()
		return nil, err
	}
	r := &Runtime{host: host, client: c, handles: handles{dispatch: host.Dispatch}, roots: map[abi.Handle]*device{}}
	r.epoch = new(atomic.Uint64)
	r.epoch.Store(1)
	places := c.Places()
	for p, platform := range host.Inventory {
		for i, info := range platform.Devices {
			place := places[len(r.roots)]
			var ref op.Device
			if ref.Platform, ref.Index, err = inventory.ParseDeviceID(place.Device); err != nil {
				return nil, err
			}
			d := newDevice(place.Site, ref, host.Platforms[p], info)
			d.handle = host.Devices[p][i]
			r.roots[d.handle] = d
		}
	}
	return r, nil
}

// Enter begins a call.
func (r *Runtime) Enter() { r.client.Enter() }

// Leave ends a call.
func (r *Runtime) Leave() { r.client.Leave() }

// create makes an object on a site's worker, and decodes the answer, if any, into result.
func (r *Runtime) create(c *context, site int, spec op.Spec, size uint64, result any) (command.ID, abi.Status) {
	call := client.Call{Domain: &c.domain, Site: site, Payload: op.Encode(spec), Slow: spec.Program != nil}
	if size > 0 {
		call.Home = c.homes[0]
	}
	id, answer := r.client.Create(call, size)
	return id, r.created(answer, result)
}

// created is decode for a Create. It tells the user of the first that Durans, and not the driver, has refused.
func (r *Runtime) created(answer client.Answer, result any) abi.Status {
	var refusal op.Refusal
	if answer.Status != 0 && !r.toldOfRefusal && json.Unmarshal(answer.Data, &refusal) == nil && refusal.Text != "" {
		r.toldOfRefusal = true
		r.client.Say(refusal.Text)
	}
	return decode(answer, result)
}

func (r *Runtime) ask(domain *client.Domain, site int, q op.Question, result any) abi.Status {
	return decode(r.client.Ask(client.Call{Domain: domain, Site: site, Payload: op.Encode(q), Slow: q.Binaries != 0}), result)
}

func decode(answer client.Answer, result any) abi.Status {
	if answer.Lost || result != nil && len(answer.Data) > 0 && json.Unmarshal(answer.Data, result) != nil {
		return lostStatus
	}
	return abi.Status(answer.Status)
}

// descriptor writes to one of the program's descriptors as it is now. Package os would end the process on EPIPE.
type descriptor int

func (fd descriptor) Write(b []byte) (written int, err error) {
	for written < len(b) {
		n, err := unix.Write(int(fd), b[written:])
		switch {
		case err == nil:
			written += n
		case errors.Is(err, unix.EAGAIN):
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}, -1) // the next write finds any error
		case !errors.Is(err, unix.EINTR):
			return written, err
		}
	}
	return written, nil
}
