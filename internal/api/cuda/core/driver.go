// Package core turns a program's calls of the CUDA driver API into commands. It owns every object that the program sees, so that
// handles and device pointers outlive any worker. It checks each call itself, so that queued work needs no round trip.
//
// Each exported method of call is the driver's function of that name; dispatch_gen.go leads to them. All state is under the
// client's one lock, which a method gives up while it waits. Start with session.go, stream.go and launch.go.
package core

import (
	"fmt"
	"sync"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/inventory"
	"durans/internal/api/cuda/op"
	"durans/internal/api/shim"
	"durans/internal/base/interval"
	"durans/internal/client"
	"durans/internal/client/engine"
)

const (
	success       = abi.CUDA_SUCCESS
	invalidValue  = abi.CUDA_ERROR_INVALID_VALUE
	invalidHandle = abi.CUDA_ERROR_INVALID_HANDLE
)

// driver is one process's CUDA state.
type driver struct {
	client  *client.Client
	front   front
	devices []*device
	handles handles

	arena     arena
	slabs     addressMap[*slab]
	host      addressMap[*region] // pinned and registered memory
	variables addressMap[*region] // those whose addresses the program has
	aliases   int                 // how many of those have a driverAddress
	textures  map[uint64]*texture
	made      uint64 // counts regions and textures, to give each a number of its own

	reservations addressMap[*reservation]
	unreserved   interval.Set // the rest of op's virtual range
	mappings     addressMap[*region]

	captures []*capture // those that have not ended

	blocked       []*stream // the streams that have deferred work
	hostFunctions hostFunctions
	// deviceWaits ends the steps that only wait for another device, so that a slow host function does not hold them up.
	deviceWaits hostFunctions

	libraryVersions map[libraryPlace]uint64
	// unattached is the domain of the questions that need no context.
	unattached engine.Domain

	batch  batch
	bursts bursts

	printed printed
	told    map[string]bool // the features whose refusal the user has been told of
}

// call is one of the program's calls.
type call struct {
	*driver
	thread    uint64
	current   uintptr // the handle of the thread's current context
	permit    *permit // nil unless the call is one that the front could have batched
	perThread bool    // the null stream is the thread's own
	// captureMode says which captures forbid the thread's unsafe calls.
	captureMode abi.CUstreamCaptureMode

	// What follows takes effect as the call returns.
	pop          bool
	push         uintptr
	synchronized bool     // the call has waited for a device, so what kernels have printed is due
	lines        []string // for the user
	errorOutput  []byte   // of a kernel's assert
}

func start(program shim.Program, f front) (*driver, error) {
	listed, err := inventory.Decode(program.Inventory)
	if err != nil {
		return nil, err
	}
	d := &driver{front: f, batch: f.batch(), textures: map[uint64]*texture{}, told: map[string]bool{}, libraryVersions: map[libraryPlace]uint64{}}
	d.unreserved = interval.Set{{From: op.VirtualStart, To: op.VirtualStart + op.VirtualSize}}
	program.Output = &d.printed
	if d.client, err = program.Connect(); err != nil {
		return nil, err
	}
	d.client.Enter()
	d.noteProgramFiles()
	d.client.Leave()
	d.handles.records = f.records()
	d.batch.revokePermits() // no permit has the epoch zero
	for i, place := range d.client.Places() {
		dev := &device{ordinal: int32(i), info: &listed.Devices[i], place: place}
		dev.primary = d.handles.reserve()
		d.devices = append(d.devices, dev)
	}
	return d, nil
}

// refuse tells the user, once for each feature, why a call fails.
func (c *call) refuse(what, feature, remedy string) abi.CUresult {
	return c.refuseWith(feature, fmt.Sprintf("%s is refused: Durans does not support %s; %s", what, feature, remedy))
}

func (c *call) refuseWith(feature, line string) abi.CUresult {
	if !c.told[feature] {
		c.told[feature] = true
		c.lines = append(c.lines, line)
	}
	return abi.CUDA_ERROR_NOT_SUPPORTED
}

// speak writes what the call has for the user. The caller does not hold the client's lock.
func (c *call) speak() {
	if c.synchronized {
		c.printed.flush(c.front)
	}
	c.front.write(c.errorOutput, true)
	for _, line := range c.lines {
		c.front.say(line)
	}
}

// printed holds kernels' output until the program waits for a device, which is when the driver would print it.
type printed struct {
	mu   sync.Mutex
	text []byte
	// flushing keeps two threads' parts of the output in order.
	flushing sync.Mutex
}

// maxPrinted is how much output may collect before a launch prints it.
const maxPrinted = 1 << 20

func (p *printed) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.text = append(p.text, text...)
	return len(text), nil
}

func (p *printed) full() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.text) > maxPrinted
}

func (p *printed) flush(f front) {
	p.flushing.Lock()
	defer p.flushing.Unlock()
	p.mu.Lock()
	text := p.text
	p.text = nil
	p.mu.Unlock()
	f.write(text, false)
}

// answer stores a call's one result.
func answer[T any](to *T, value T) abi.CUresult {
	if to == nil {
		return invalidValue
	}
	*to = value
	return success
}

// answerIfAsked stores a result that the program may do without.
func answerIfAsked[T any](to *T, value T) {
	if to != nil {
		*to = value
	}
}
