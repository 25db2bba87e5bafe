// Package chunks lets the large payload of a Create, such as a module's image, cross the network to a server only once.
//
// The node has a [Store] for each session, which outlasts the session's workers. The node tells the client which chunks the store has when it
// starts a worker. The client's [abridge.Sender] then sends a digest in place of each of those, and the worker's [Receiver] puts the payload together.
package chunks

import (
	"errors"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"durans/internal/protocol/abridge"
)

// A store's file begins with a digest for each of its places, which is zero while the place is free. The chunks follow, in the same order.
const (
	places    = 2 * abridge.MaxKept
	indexSize = places * abridge.DigestSize
)

// Store is a file in memory that has no name. Only the node and the workers of one session have it, and it is freed when the last closes it.
type Store struct{ file *os.File }

// NewStore returns an empty store, which takes no memory until a chunk is added.
func NewStore() (*Store, error) {
	fd, err := unix.MemfdCreate("durans-chunks", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return OpenStore(fd), nil
}

// OpenStore takes over a descriptor of a store.
func OpenStore(fd int) *Store { return &Store{os.NewFile(uintptr(fd), "chunks")} }

// FD returns the store's descriptor, for a worker.
func (s *Store) FD() int { return int(s.file.Fd()) }

// Close gives up the descriptor.
func (s *Store) Close() { _ = s.file.Close() }

// Digests lists the chunks that the store has.
func (s *Store) Digests() (list []byte) {
	for _, d := range s.index() {
		if d != (abridge.Digest{}) {
			list = append(list, d[:]...)
		}
	}
	return list
}

// index returns the digest of each place, up to the last that is taken. An index that cannot be read counts as empty.
func (s *Store) index() (digests []abridge.Digest) {
	raw := make([]byte, indexSize)
	n, err := s.file.ReadAt(raw, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil
	}
	for entry := range slices.Chunk(raw[:n-n%abridge.DigestSize], abridge.DigestSize) {
		digests = append(digests, abridge.Digest(entry))
	}
	for len(digests) > 0 && digests[len(digests)-1] == (abridge.Digest{}) {
		digests = digests[:len(digests)-1]
	}
	return digests
}

// put writes the digest last, so that a worker which is killed meanwhile leaves the place free.
func (s *Store) put(place int, d abridge.Digest, chunk []byte) error {
	if _, err := s.file.WriteAt(chunk, indexSize+int64(place)*abridge.Size); err != nil {
		return err
	}
	return s.setDigest(place, d)
}

func (s *Store) setDigest(place int, d abridge.Digest) error {
	_, err := s.file.WriteAt(d[:], int64(place)*abridge.DigestSize)
	return err
}

// get reads a chunk, and reports whether it is intact. If it is not, the store no longer lists it.
func (s *Store) get(place int, d abridge.Digest, chunk []byte) bool {
	if _, err := s.file.ReadAt(chunk, indexSize+int64(place)*abridge.Size); err == nil && abridge.DigestOf(chunk) == d {
		return true
	}
	_ = s.setDigest(place, abridge.Digest{}) // if even this fails, the next worker finds the damage again
	return false
}
