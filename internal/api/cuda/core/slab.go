package core

import (
	"slices"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
	"durans/internal/base/interval"
	"durans/internal/protocol/command"
)

// slab is one allocation in the worker. It holds either one large allocation of the program's, or many small ones.
// Memory inside a slab is freed and used again with no command, since the session's one queue keeps the uses in order.
type slab struct {
	session *session
	id      command.ID
	span    interval.Span
	regions addressMap[*region]
	free    interval.Set // empty unless the slab is for small allocations
	// idleAfter is, for a slab that holds nothing, the newest op that may have used it.
	idleAfter uint64
}

const (
	// alignment divides the address of every allocation, and is what textures need.
	alignment = 512
	maxSmall  = op.SlabUnit / 2
)

func (b *slab) addresses() interval.Span { return b.span }

func (b *slab) size() uint64 { return b.span.To - b.span.From }

func roundUp(n, unit uint64) uint64 { return (n + unit - 1) / unit * unit }

// allocate returns new linear memory, which is in no context or pool yet.
func (c *call) allocate(s *session, size uint64) (*region, abi.CUresult) {
	if size > s.device.info.Memory {
		return nil, abi.CUDA_ERROR_OUT_OF_MEMORY
	}
	room := roundUp(size, alignment)
	if size <= maxSmall {
		for _, b := range slices.Backward(s.smallSlabs) {
			if address, ok := takeFirstFit(&b.free, room); ok {
				return b.addRegion(address, size), success
			}
		}
	}
	b, result := c.takeSlab(s, roundUp(size, op.SlabUnit))
	if result != success {
		return nil, result
	}
	if size <= maxSmall {
		b.free = interval.Set{{From: b.span.From + room, To: b.span.To}}
		s.smallSlabs = append(s.smallSlabs, b)
	}
	return b.addRegion(b.span.From, size), success
}

func (b *slab) addRegion(address, size uint64) *region {
	r := b.session.newRegion(address, size)
	r.session, r.slab, r.mem, r.offset = b.session, b, b.id, address-b.span.From
	b.regions.add(r)
	return r
}

// takeSlab returns an idle slab of a size, or else a new one.
func (c *call) takeSlab(s *session, size uint64) (*slab, abi.CUresult) {
	if i := slices.IndexFunc(s.idleSlabs, func(b *slab) bool { return b.size() == size }); i >= 0 {
		b := s.idleSlabs[i]
		s.idleSlabs = slices.Delete(s.idleSlabs, i, i+1)
		return b, success
	}
	address := c.arena.take(size)
	if address == 0 {
		return nil, abi.CUDA_ERROR_OUT_OF_MEMORY
	}
	b := &slab{session: s, span: interval.Span{From: address, To: address + size}}
	var result abi.CUresult
	b.id, result = c.createMemory(s, op.Spec{Slab: &op.Slab{Device: s.queue.ID(), Address: address}}, size)
	if result != success {
		c.arena.give(b.span)
		return nil, result
	}
	c.slabs.add(b)
	return b, success
}

// createMemory makes a slab, physical memory or an array. If the device is full, it gives up the idle slabs and tries again.
func (c *call) createMemory(s *session, spec op.Spec, size uint64) (command.ID, abi.CUresult) {
	id, _, result := c.create(s, spec, size)
	if result == abi.CUDA_ERROR_OUT_OF_MEMORY && len(s.idleSlabs) > 0 {
		c.client.Finish(s.queue)
		s.trimSlabs(0)
		id, _, result = c.create(s, spec, size)
	}
	return id, result
}

// release frees linear memory. Work that is in the queue already may still use it.
func (s *session) release(r *region) {
	b := r.slab
	b.regions.remove(r)
	if r.context != nil {
		delete(r.context.owned, r)
	}
	if r.pool != nil {
		r.pool.used -= r.size
	}
	if r.size <= maxSmall {
		b.free = b.free.With(r.address, r.address+roundUp(r.size, alignment))
	}
	if len(b.regions.items) == 0 {
		b.free = nil
		b.idleAfter = s.submitted
		s.smallSlabs = slices.DeleteFunc(s.smallSlabs, func(other *slab) bool { return other == b })
		s.idleSlabs = append(s.idleSlabs, b)
	}
}

// keptIdleBytes is how much idle memory outlasts a wait: what the pool is told to keep, or else one slab for small allocations.
func (s *session) keptIdleBytes() uint64 {
	if p := s.device.pool; p != nil {
		return max(p.threshold, op.SlabUnit)
	}
	return op.SlabUnit
}

// trimSlabs destroys the idle slabs that no unfinished work may use, apart from so many bytes of them.
func (s *session) trimSlabs(keep uint64) {
	for i := len(s.idleSlabs) - 1; i >= 0; i-- {
		switch b := s.idleSlabs[i]; {
		case b.size() <= keep:
			keep -= b.size()
		case b.idleAfter <= s.finished:
			s.idleSlabs = slices.Delete(s.idleSlabs, i, i+1)
			s.destroySlab(b)
		}
	}
}

func (s *session) destroySlab(b *slab) {
	s.slabs.remove(b)
	s.destroyMemory(b.id)
	if !s.domain.IsLost() { // a lost session's objects are not destroyed, so a worker may still have the addresses
		s.arena.give(b.span)
	}
}
