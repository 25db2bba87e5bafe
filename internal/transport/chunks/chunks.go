// Package chunks lets the large payload of a Create, such as a module's image, cross the network to a server only once.
//
// A payload is cut into chunks from its end, so that payloads which differ only in a header share their chunks. The node has a
// [Store] for each session, which outlasts the session's workers. The node tells the client which chunks the store has when it starts a worker.
// The client's [Sender] then sends a digest in place of each of those, and the worker's [Receiver] puts the payload together.
//
// An abridged payload is the bytes before the first chunk, after their length, and then for each chunk a tag and either its bytes or its digest.
package chunks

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

	digestSize = 16
)

type digest [digestSize]byte

func digestOf(chunk []byte) digest { return xxh3.Hash128(chunk).Bytes() }

// The tags.
const (
	passing byte = iota // the bytes follow
	toKeep              // the bytes follow, and go in the store
	kept                // the digest follows
)

// Sender abridges the payloads for one worker.
type Sender struct {
	known map[digest]bool
	limit int
}

// NewSender takes what [Store.Digests] gave as the worker started.
func NewSender(digests []byte) *Sender {
	s := &Sender{known: map[digest]bool{}, limit: MaxKept}
	for ; len(digests) >= digestSize; digests = digests[digestSize:] {
		s.known[digest(digests)] = true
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
		switch d := digestOf(chunk); {
		case s.known[d]:
			abridged = append(append(abridged, kept), d[:]...)
		case len(s.known) < s.limit:
			s.known[d] = true
			abridged = append(append(abridged, toKeep), chunk...)
		default:
			abridged = append(append(abridged, passing), chunk...)
		}
	}
	return abridged
}
