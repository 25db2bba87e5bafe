package driver

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	// chunkSize is the unit in which a store gets its garbage. A store larger than one chunk is mapped, and not on Go's heap.
	chunkSize = 64 << 10
	// lastGarbage fills what is left of new memory after its last whole word.
	lastGarbage = 0xa5
)

// A store is the bytes behind device addresses. It costs nothing until it is used: each chunk gets its garbage when first touched.
type store struct {
	data []byte
	// owners counts the regions and handles that keep the memory allocated, and users the running operations that still touch data.
	// The driver's lock guards both.
	owners, users int
	device        *device // whose memory it takes, if any

	mu        sync.Mutex
	touched   []bool // by chunk; the other chunks still hold zeros
	untouched int
	garbage   *rand.PCG // nil in opaque mode
}

// newStore returns a store with no owner yet, or nil if the device or the host has no room. The device may be nil.
func (d *driver) newStore(dev *device, size uint64) *store {
	if dev != nil && size > d.settings.memory-dev.used {
		return nil
	}
	s := &store{device: dev}
	if size <= chunkSize {
		s.data = make([]byte, size)
	} else if s.data = mapMemory(size, unix.MAP_NORESERVE); s.data == nil {
		return nil
	}
	s.untouched = int(roundUp(size, chunkSize) / chunkSize)
	s.touched = make([]bool, s.untouched)
	s.garbage = d.newGarbage()
	if dev != nil {
		dev.used += size
	}
	return s
}

func mapMemory(size uint64, flags int) []byte {
	data, err := unix.Mmap(-1, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|flags)
	if err != nil {
		return nil
	}
	return data
}

func (s *store) dropOwner() {
	s.owners--
	if s.owners == 0 && s.device != nil {
		s.device.used -= uint64(len(s.data))
	}
	s.freeIfUnused()
}

func (s *store) dropUser() {
	s.users--
	s.freeIfUnused()
}

func (s *store) freeIfUnused() {
	if s.owners == 0 && s.users == 0 {
		_ = unix.Munmap(s.data) // it refuses any slice that mapMemory did not return
		s.data = nil
	}
}

// intent is what the user of a range is about to do with it, which can save filling it.
type intent uint8

const (
	reading     intent = iota // or writing only some of it
	overwriting               // all of it
	zeroing                   // all of it; bytes then does the zeroing
)

// bytes returns a range, with garbage wherever nothing has been written and nothing is about to be.
func (s *store) bytes(start, end uint64, plan intent) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := start / chunkSize; i*chunkSize < end && (s.untouched > 0 || plan == zeroing); i++ {
		from, to := i*chunkSize, min((i+1)*chunkSize, uint64(len(s.data)))
		isNew := !s.touched[i]
		if isNew {
			s.touched[i] = true
			s.untouched--
		}
		if isNew && plan != reading && start <= from && to <= end {
			continue
		}
		if isNew {
			fillGarbage(s.data[from:to], s.garbage)
		}
		if plan == zeroing {
			clear(s.data[max(from, start):min(to, end)])
		}
	}
	return s.data[start:end:end]
}

// around returns the largest range that holds an offset and needs no more garbage.
func (s *store) around(offset uint64) (start, end uint64) {
	const window = 16 * chunkSize // filled at once, so that a kernel seldom has to ask again
	size := uint64(len(s.data))
	start = offset / window * window
	s.bytes(start, min(start+window, size), reading)

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.untouched == 0 {
		return 0, size
	}
	first := offset / chunkSize
	end = size
	if n := slices.Index(s.touched[first:], false); n >= 0 {
		end = (first + uint64(n)) * chunkSize
	}
	for first > 0 && s.touched[first-1] {
		first--
	}
	return first * chunkSize, end
}

// newGarbage returns a source for fillGarbage. Opaque mode has none: there, new memory is zeros, as it is under Durans.
func (d *driver) newGarbage() *rand.PCG {
	if d.settings.opaque {
		return nil
	}
	return rand.NewPCG(d.random.Uint64(), 0)
}

func fillGarbage(data []byte, source *rand.PCG) {
	if source == nil {
		return
	}
	for ; len(data) >= 8; data = data[8:] {
		binary.LittleEndian.PutUint64(data, source.Uint64())
	}
	repeat(data, []byte{lastGarbage})
}

// repeat fills data with copies of a pattern.
func repeat(data, pattern []byte) {
	for n := copy(data, pattern); n < len(data); {
		n += copy(data[n:], data[:n])
	}
}
