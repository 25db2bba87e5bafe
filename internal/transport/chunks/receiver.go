package chunks

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"sync"

	"durans/internal/protocol/abridge"
)

var (
	errMalformed = errors.New("an abridged payload is malformed")
	errDamaged   = errors.New("the server's copy of a module is damaged or missing")
)

// Receiver is a worker's use of its session's store. Any goroutine may call it.
type Receiver struct {
	mu    sync.Mutex
	store *Store
	place map[abridge.Digest]int
	next  int // the first place after all that are taken
	// unstored has the chunks that the store could not take. The client counts on this worker to have them all the same.
	unstored map[abridge.Digest][]byte
}

// NewReceiver takes over a store.
func NewReceiver(store *Store) *Receiver {
	index := store.index()
	r := &Receiver{store: store, place: map[abridge.Digest]int{}, next: len(index), unstored: map[abridge.Digest][]byte{}}
	for place, d := range index {
		if d != (abridge.Digest{}) {
			r.place[d] = place
		}
	}
	return r
}

// Expand is the reverse of [abridge.Sender.Abridge]. After an error the worker must end. The next one is sent whatever chunk was damaged.
func (r *Receiver) Expand(abridged []byte) ([]byte, error) {
	front, parts, err := split(abridged)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	payload := make([]byte, len(front)+len(parts)*abridge.Size)
	rest := payload[copy(payload, front):]
	for _, part := range parts {
		chunk := rest[:abridge.Size]
		rest = rest[abridge.Size:]
		switch tag, body := part[0], part[1:]; {
		case tag == abridge.Kept && !r.fetch(abridge.Digest(body), chunk):
			err = errDamaged // the rest is still checked, so that one more worker is enough
		case tag == abridge.ToKeep && len(r.place)+len(r.unstored) >= places:
			return nil, errMalformed
		case tag == abridge.ToKeep:
			r.keep(body)
			copy(chunk, body)
		case tag == abridge.Passing:
			copy(chunk, body)
		}
	}
	return payload, err
}

// split returns the front of an abridged payload, and each chunk's tag with what follows the tag.
func split(abridged []byte) (front []byte, parts [][]byte, err error) {
	if len(abridged) < 4 || uint64(binary.LittleEndian.Uint32(abridged)) > uint64(len(abridged)-4) {
		return nil, nil, errMalformed
	}
	end := 4 + int(binary.LittleEndian.Uint32(abridged))
	for rest := abridged[end:]; len(rest) > 0; {
		size := 1 + abridge.Size
		if rest[0] == abridge.Kept {
			size = 1 + abridge.DigestSize
		}
		if rest[0] > abridge.Kept || len(rest) < size || len(parts) == places {
			return nil, nil, errMalformed
		}
		parts = append(parts, rest[:size])
		rest = rest[size:]
	}
	return abridged[4:end], parts, nil
}

func (r *Receiver) fetch(d abridge.Digest, chunk []byte) bool {
	if place, ok := r.place[d]; ok {
		return r.store.get(place, d, chunk)
	}
	return copy(chunk, r.unstored[d]) == abridge.Size
}

func (r *Receiver) keep(chunk []byte) {
	d := abridge.DigestOf(chunk)
	if !r.add(d, chunk) {
		r.unstored[d] = bytes.Clone(chunk)
	}
}

// add reports whether the store has the chunk afterwards.
func (r *Receiver) add(d abridge.Digest, chunk []byte) bool {
	if _, has := r.place[d]; has {
		return true
	}
	if r.next == places {
		return false
	}
	if err := r.store.put(r.next, d, chunk); err != nil {
		return false
	}
	r.place[d] = r.next
	r.next++
	return true
}

// KeepOwn stores a payload that the worker has made and gives to the client, who will send it to the next worker.
func (r *Receiver) KeepOwn(payload []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for chunk := range slices.Chunk(payload[len(payload)%abridge.Size:], abridge.Size) {
		if r.next < abridge.MaxKept {
			r.add(abridge.DigestOf(chunk), chunk)
		}
	}
}
