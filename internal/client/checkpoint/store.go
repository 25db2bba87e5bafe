// Package checkpoint keeps a copy of device memory, and decides when to bring it up to date.
package checkpoint

import (
	"cmp"
	"maps"
	"slices"

	"durans/internal/base/block"
	"durans/internal/client/blob"
	"durans/internal/protocol/command"
)

// Piece is a block of an allocation, and the queue on which to read or write the block.
type Piece struct {
	Mem, Queue   command.ID
	Offset, Size uint64
}

// Range is the piece's bytes.
func (p Piece) Range() command.Range {
	return command.Range{Mem: p.Mem, Offset: p.Offset, Size: p.Size}
}

// Want is a piece that a checkpoint needs from the device, unless the piece still has the checksum Had.
type Want struct {
	Piece
	Had blob.Sum
	// Index is the piece's place among those that Begin returned.
	Index int
	// HashFirst says that the piece's digest may show that it need not be read. See PutDigest.
	HashFirst bool
}

// draftPiece is a piece of the checkpoint in progress.
type draftPiece struct {
	piece   Piece
	content *content // while the piece is awaited, the content that it is expected to have
	awaited bool
	// digest is the device's hash of the piece, if hasDigest is set.
	digest    Digest
	hasDigest bool
	initial   bool // see blockState
}

// Store holds the committed checkpoint, and at most one in progress. Until Commit, the committed one is untouched.
type Store struct {
	contents    contents
	allocations map[command.ID]*allocation
	dirty       map[command.ID]*allocation // the allocations with dirty blocks
	spaces      []*Space
	total       Usage // total and bySlot leave out the spaces' touches
	bySlot      [command.MaxSlots]Usage
	drafts      []draftPiece // the pieces that Begin returned come first
}

// NewStore returns a store in which all memory is zero.
func NewStore(blobs *blob.Store) *Store {
	return &Store{
		contents:    contents{blobs: blobs, bySum: map[blob.Sum]*content{}},
		allocations: map[command.ID]*allocation{}, dirty: map[command.ID]*allocation{},
	}
}

func inOrder(allocations map[command.ID]*allocation) []*allocation {
	return slices.SortedFunc(maps.Values(allocations), func(a, b *allocation) int { return cmp.Compare(a.id, b.id) })
}

// Begin starts a checkpoint of the allocations that covers accepts, and returns the pieces to read for it, in order.
func (s *Store) Begin(covers func(command.ID) bool) (wants []Want) {
	var uploaded []draftPiece
	s.expandTouches(covers)
	for _, a := range inOrder(s.dirty) {
		if !covers(a.id) {
			continue
		}
		s.clean(a, func(p Piece, b *blockState) {
			d := draftPiece{piece: p, awaited: !b.uploadIntact}
			if b.upload != nil {
				d.content = s.contents.adopt(b.upload)
			} else {
				d.content = b.saved.retain()
			}
			if b.uploadIntact {
				uploaded = append(uploaded, d)
				return
			}
			wants = append(wants, Want{Piece: p, Had: d.content.checksum(p.Size), Index: len(wants), HashFirst: a.space != nil})
			s.drafts = append(s.drafts, d)
		})
	}
	s.drafts = append(s.drafts, uploaded...)
	return wants
}

// Put takes the content of the ith piece that Begin returned, with its checksum, or nil if the checksum is Had.
// It reports whether the content is new to the store.
func (s *Store) Put(i int, data []byte, sum blob.Sum) (stored bool) {
	if data == nil {
		s.drafts[i].awaited = false
		return false
	}
	s.noteChanged(s.drafts[i].piece)
	if c, found := s.contents.find(sum, len(data)); found {
		s.contents.release(s.drafts[i].content)
		s.drafts[i].content, s.drafts[i].awaited = c, false
		return false
	}
	s.PutCopy(i, data, sum)
	return true
}

// PutCopy is Put for content that is not to be shared with any piece that the store has.
func (s *Store) PutCopy(i int, data []byte, sum blob.Sum) {
	d := &s.drafts[i]
	s.contents.release(d.content)
	d.content = s.contents.add(s.contents.blobs.Put(data, sum), sum)
	d.awaited = false
}

// Commit makes the new checkpoint the one to restore. It refuses, and changes nothing, if a piece is missing.
func (s *Store) Commit() bool {
	if slices.ContainsFunc(s.drafts, func(d draftPiece) bool { return d.awaited }) {
		return false
	}
	for _, d := range s.drafts {
		b := s.blockOf(d.piece)
		s.contents.release(b.saved)
		b.saved, b.digest, b.hasDigest, b.initial = d.content, d.digest, d.hasDigest, d.initial
	}
	for _, p := range s.spaces {
		if p.saving {
			p.changed = p.found
		}
	}
	s.drafts = nil
	return true
}

// Abort drops the checkpoint in progress. Its pieces become dirty again.
func (s *Store) Abort() {
	for _, d := range s.drafts {
		s.contents.release(d.content)
		if a := s.allocations[d.piece.Mem]; !a.retired {
			s.markDirty(a, d.piece.Offset/block.Size)
		}
	}
	s.drafts = nil
}

// SavedPiece is a piece of the committed checkpoint.
type SavedPiece struct {
	Piece
	// Data and Sum are zero for a piece of zeros. Data is valid until the next Commit or Forget.
	Data *blob.Blob
	Sum  blob.Sum
	// Initial says that the piece is not zeros, but the data that its preset allocation starts with. No saved piece becomes Initial again.
	Initial bool
}

// Saved returns the ith committed piece of an allocation, if the allocation has so many.
func (s *Store) Saved(id command.ID, i int) (p SavedPiece, exists bool) {
	a := s.allocations[id]
	if a == nil || i >= len(a.blocks) {
		return p, false
	}
	p.Piece, p.Initial = a.piece(uint64(i)), a.blocks[i].initial
	if saved := a.blocks[i].saved; saved != nil {
		p.Data, p.Sum = saved.blob, saved.sum
		p.Size = uint64(saved.blob.Len()) // less than the block, if the allocation has grown since
	}
	return p, true
}

// Replaced returns the committed pieces that the checkpoint in progress, which must be complete, has found changed.
func (s *Store) Replaced() (pieces []SavedPiece) {
	for _, d := range s.drafts {
		if b := s.blockOf(d.piece); b.saved != d.content || b.initial != d.initial {
			p, _ := s.Saved(d.piece.Mem, int(d.piece.Offset/block.Size))
			pieces = append(pieces, p)
		}
	}
	return pieces
}
