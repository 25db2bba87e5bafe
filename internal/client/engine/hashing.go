package engine

import (
	"cmp"
	"slices"
	"time"

	"durans/internal/client/checkpoint"
	"durans/internal/protocol/command"
)

// hashing is the first phase of a checkpoint at a slot that has an Anywhere domain's memory to save.
//
// The device hashes every piece that may have changed, and only the pieces with new digests are then read. The slot is
// sent no command from after the cut until those reads have been planned, so the digests and the reads are of one moment.
type hashing struct {
	bySlot []slotHashing // nil if nothing is hashed
	bytes  uint64
	took   time.Duration // on the devices; the checkpoint's own clock starts only when the first Hash has ended
}

type slotHashing struct {
	unanswered int               // Hash steps
	toRead     []checkpoint.Want // the pieces that are known to need a read
}

// awaitsDigests reports whether a slot's reads have yet to be planned. It accepts a nil draft.
func (k *draft) awaitsDigests(s *slot) bool {
	return k != nil && k.hashing.bySlot != nil && k.hashing.bySlot[s.number].unanswered > 0
}

// planHashes gives the slots their Hash steps. It returns the pieces of the slots that have none, which can be read at once.
func (c *checkpointer) planHashes(k *draft, wants []checkpoint.Want) (toRead []checkpoint.Want) {
	if !slices.ContainsFunc(wants, func(w checkpoint.Want) bool { return w.HashFirst }) {
		return wants
	}
	k.hashing.bySlot = make([]slotHashing, len(c.slots))
	var hashed []checkpoint.Want
	for _, w := range wants {
		if w.HashFirst {
			hashed = append(hashed, w)
		} else {
			h := &k.hashing.bySlot[w.Mem.Slot()]
			h.toRead = append(h.toRead, w)
		}
	}
	slices.SortStableFunc(hashed, func(a, b checkpoint.Want) int { return cmp.Compare(a.Queue, b.Queue) })
	for len(hashed) > 0 {
		n := 1
		for n < min(len(hashed), c.limits.MaxHashed) && hashed[n].Queue == hashed[0].Queue {
			n++
		}
		c.planHash(k, hashed[:n])
		hashed = hashed[n:]
	}
	for _, h := range k.hashing.bySlot {
		if h.unanswered == 0 {
			toRead = append(toRead, h.toRead...)
		}
	}
	return toRead
}

// planHash adds one step, for pieces that are all on one queue.
func (c *checkpointer) planHash(k *draft, pieces []checkpoint.Want) {
	hash := command.Command{Kind: command.Hash}
	for _, p := range pieces {
		k.hashing.bytes += p.Size
		addToHash(&hash, p.Piece)
	}
	owner := c.journal.Object(pieces[0].Mem).Tag
	owner.slot.steps.unsent.Push(c.newStep(k, owner, checkpointStep{hashes: pieces}, hash))
	k.hashing.bySlot[owner.slot.number].unanswered++
}

// addToHash adds a piece to a Hash command, all of whose pieces are on one queue.
func addToHash(hash *command.Command, p checkpoint.Piece) {
	hash.Queue, hash.Object = p.Queue, p.Queue
	hash.Size += command.DigestSize
	if last := len(hash.Access) - 1; last >= 0 && hash.Access[last].Mem == p.Mem && hash.Access[last].End() == p.Offset {
		hash.Access[last].Size += p.Size
	} else {
		hash.Access = append(hash.Access, p.Range())
	}
}

// takeDigests takes the result of a Hash step, which has no digests if the driver refused it. After a slot's last, it plans the slot's reads.
func (c *checkpointer) takeDigests(s *slot, k *draft, r result) {
	h := &k.hashing.bySlot[s.number]
	for i, w := range r.entry.Tag.step.hashes {
		mustRead := true
		if r.entry.Kind == command.Hash {
			mustRead = c.store.PutDigest(w.Index, checkpoint.Digest(r.data[i*command.DigestSize:]))
		}
		if mustRead {
			h.toRead = append(h.toRead, w)
		} else {
			k.piecesLeft--
		}
	}
	k.hashing.took += time.Duration(r.times[command.HashTook])
	h.unanswered--
	if h.unanswered == 0 {
		c.planSteps(k, h.toRead)
	}
}
