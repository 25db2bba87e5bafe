// Package abridge is the form in which the large payload of a Create goes to a server that may have some of it (see transport/chunks).
//
// A payload is cut into chunks from its end, so that payloads which differ only in a header share their chunks.
// An abridged payload is the bytes before the first chunk, after their length, and then for each chunk a tag and either its bytes or its digest.
package abridge

import (
	"slices"

	"github.com/zeebo/xxh3"

	"durans/internal/base/wire"
)

const (
	// Size is that of every chunk. A shorter payload is always sent whole.
	Size = 32 << 10
	// MaxKept is how many chunks the client, and likewise the worker, may know a store to have and still add one: 1 GiB.
	// Neither hears what the other adds, so a store has room for twice as many.
	MaxKept = 1 << 15

	// DigestSize is the length of a Digest.
	DigestSize = 16
)

// Digest names a chunk.
type Digest [DigestSize]byte

// DigestOf returns a chunk's digest.
func DigestOf(chunk []byte) Digest { return xxh3.Hash128(chunk).Bytes() }

// The tags.
const (
	Passing byte = iota // the bytes follow
	ToKeep              // the bytes follow, and go in the store
	Kept                // the digest follows
)

// Sender abridges the payloads for one worker.
type Sender struct {
	known map[Digest]bool
	// Limit is how many chunks the store may be known to have. Later ones are sent every time.
	Limit int
}

// NewSender takes the digests of the chunks that the server had as the worker started.
func NewSender(digests []byte) *Sender {
	s := &Sender{known: map[Digest]bool{}, Limit: MaxKept}
	for ; len(digests) >= DigestSize; digests = digests[DigestSize:] {
		s.known[Digest(digests)] = true
	}
	return s
}

// MaxAbridged is the most that the abridged form of a payload of some size can take.
func MaxAbridged(size int) int { return 4 + size + size/Size }

// Abridge returns what to send in place of a payload. The worker must be sent every result, in order.
func (s *Sender) Abridge(payload []byte) []byte {
	front := len(payload) % Size
	abridged := wire.Bytes(nil, payload[:front])
	for chunk := range slices.Chunk(payload[front:], Size) {
		switch d := DigestOf(chunk); {
		case s.known[d]:
			abridged = append(append(abridged, Kept), d[:]...)
		case len(s.known) < s.Limit:
			s.known[d] = true
			abridged = append(append(abridged, ToKeep), chunk...)
		default:
			abridged = append(append(abridged, Passing), chunk...)
		}
	}
	return abridged
}
