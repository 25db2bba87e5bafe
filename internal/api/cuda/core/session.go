package core

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/inventory"
	"durans/internal/api/cuda/op"
	"durans/internal/client/engine"
	"durans/internal/protocol/command"
	"durans/internal/protocol/control"
)

type device struct {
	ordinal int32
	info    *inventory.Device
	place   control.Place

	primary uintptr // the handle of the primary context, whether that is active or not
	retains int     // of the primary context
	session *session
	// opening ends once the thread that is making the session has done so, or has failed to.
	opening *engine.Event

	defaultPool, pool *pool
}

func (c *call) device(ordinal abi.CUdevice) (*device, abi.CUresult) {
	if uint(ordinal) >= uint(len(c.devices)) {
		return nil, abi.CUDA_ERROR_INVALID_DEVICE
	}
	return c.devices[ordinal], success
}

func (d *device) attribute(a abi.CUdevice_attribute) uint64 { return uint64(d.info.Attributes[a]) }

// session is the use of a device from its first context until it has none, and no memory that outlives contexts either. All that the
// contexts do goes through the session's one queue, in the order of the calls, and is lost together.
type session struct {
	*driver
	device *device
	domain engine.Domain
	queue  *engine.Queue
	limits map[int32]uint64

	contexts []*context
	// submitted counts the ops that have been given to the queue, and finished those that have ended. They end in order.
	submitted, finished uint64
	// watched is what submitted was when the worker was last asked to report at once.
	watched uint64
	// lastVisible is the newest op whose end the program can see without waiting for it: a read, or an event's record.
	lastVisible uint64
	printing    bool // a kernel that prints has been launched since the last wait for the whole queue

	libraries    libraryState
	tensorMaps   tensorMaps
	graphKernels map[xxh3.Uint128]*graphKernel

	smallSlabs, idleSlabs []*slab
	physicals             int               // how many allocations from cuMemCreate have not been freed
	liveTextures          map[*texture]bool // those that exist in the worker
	// cleanup is a stream of our own, for destroying what earlier work may still use.
	cleanup stream

	// gaveHostPointer names a kernel that may have been given the address of pinned memory inside a structure.
	gaveHostPointer string
	// copiedHostPointer says that such an address may have been copied to the device.
	copiedHostPointer bool
	explained         bool // the program has been given the reason for the session's loss
}

// Drop implements engine.Resource, for counting the ops that end.
func (s *session) Drop() { s.finished++ }

// openSession returns a device's session, which it makes if there is none.
func (c *call) openSession(d *device) (*session, abi.CUresult) {
	for d.opening != nil {
		c.client.Wait(d.opening)
	}
	if s := d.session; s != nil && s.isUnused() {
		s.close()
	}
	if d.session != nil {
		return d.session, c.status(d.session)
	}
	opening := new(engine.Event)
	d.opening = opening
	s := &session{driver: c.driver, device: d, liveTextures: map[*texture]bool{}}
	s.domain.Anywhere, s.domain.ReportsKernelBugs = true, true
	s.domain.ThreadsTerm, s.domain.GroupMemoryTerm = "threads", "shared memory"
	s.domain.RepeatAdvice = repeatAdvice()
	s.cleanup.session = s
	c.client.Use(d.place.Slot, d.place.Device, d.info.Memory, false)
	id, _, result := c.create(s, op.Spec{Device: &op.Device{ID: d.place.Device}}, 0)
	if result == success {
		s.queue = c.client.NewQueue(id, nil, false)
		d.session = s
	}
	d.opening = nil
	c.client.EndUserEvent(opening, engine.Done)
	return s, result
}

// isUnused reports whether the session may be closed. Memory from a pool or from cuMemCreate outlives contexts, unless it has been lost.
func (s *session) isUnused() bool {
	inUse := func(b *slab) bool { return b.session == s && len(b.regions.items) > 0 }
	return len(s.contexts) == 0 && (s.domain.IsLost() || s.finished == s.submitted && s.physicals == 0 && !slices.ContainsFunc(s.slabs.items, inUse))
}

// close ends a session that is unused.
func (s *session) close() {
	s.device.session = nil
	for _, owner := range s.slabs.values() {
		if owner.session == s {
			for _, r := range owner.regions.values() {
				s.release(r)
			}
			s.destroySlab(owner)
		}
	}
	s.idleSlabs = nil
	s.destroyTensorMaps()
	s.client.Destroy(s.queue.ID())
}

// status is the error that every call on the session returns once its work is lost: the driver's own, if a kernel was at fault.
func (c *call) status(s *session) abi.CUresult {
	if !s.domain.IsLost() {
		return success
	}
	result := s.lossStatus()
	if !s.explained {
		s.explained = true
		c.batch.revokePermits()
		c.synchronized = true
		c.errorOutput = append(c.errorOutput, s.domain.Printed()...)
		switch {
		case result != abi.CUDA_ERROR_ILLEGAL_ADDRESS:
		case s.gaveHostPointer != "":
			c.suspectHostPointer(fmt.Sprintf("in a structure that kernel %q was given", s.gaveHostPointer))
		case s.copiedHostPointer:
			c.suspectHostPointer("that was copied to the device")
		}
	}
	return result
}

func (s *session) lossStatus() abi.CUresult {
	if result := abi.CUresult(s.domain.Status()); result.EndsContext() {
		return result
	}
	return abi.CUDA_ERROR_UNKNOWN
}

func (s *session) request(payload []byte) engine.Call {
	return engine.Call{Domain: &s.domain, Slot: s.device.place.Slot, Payload: payload}
}

func (c *call) result(s *session, a engine.Answer) abi.CUresult {
	switch {
	case !a.Lost:
		return abi.CUresult(a.Status)
	case s.domain.IsLost():
		return c.status(s)
	}
	return abi.CUDA_ERROR_UNKNOWN
}

// create makes an object in the worker, which is an allocation if it has a size. The worker may answer with data even if it fails.
func (c *call) create(s *session, spec op.Spec, size uint64) (id command.ID, data []byte, result abi.CUresult) {
	request := s.request(spec.Encode())
	request.Slow = spec.Module != nil
	request.Preset = spec.Variable != nil
	id, a := c.client.Create(request, size)
	return id, a.Data, c.result(s, a)
}

// change gives an object a new description.
func (c *call) change(s *session, id command.ID, spec op.Spec) ([]byte, abi.CUresult) {
	a := c.client.Change(id, s.request(spec.Encode()))
	return a.Data, c.result(s, a)
}

// ask puts a question to the worker, and decodes the answer into reply.
func (c *call) ask(s *session, question op.Question, reply any) abi.CUresult {
	request := s.request(op.Marshal(question))
	request.Slow = question.Link != nil
	a := c.client.Query(request)
	return decode(a.Data, reply, c.result(s, a))
}

// decode reads the data of an answer that came with a result. An answer that is an error need have no data.
func decode(data []byte, reply any, result abi.CUresult) abi.CUresult {
	if err := json.Unmarshal(data, reply); err != nil && result == success {
		return abi.CUDA_ERROR_UNKNOWN
	}
	return result
}

// askNumbers is ask for an answer of one or two numbers.
func (c *call) askNumbers(s *session, question op.Question) (numbers [2]uint64, result abi.CUresult) {
	result = c.ask(s, question, &numbers)
	return numbers, result
}
