package transport

import (
	"time"

	"durans/internal/protocol/control"
)

// DescriptorsClosed returns a flag in a client's doorbell. The client sets the flag as it exits if the program has
// closed the library's descriptors.
func (b *Doorbell) DescriptorsClosed() *uint32 { return word32(b.memory, 8) }

// Tally is a client's running totals.
type Tally struct {
	Launches, Duplicated, PeakMemory, Spilled uint64
	// Entries counts the calls that have entered the client, and RoundTrips the times that one has had to wait.
	Entries, RoundTrips uint64
	// Spent is the time that protection has taken, and Overlapped the part of it in which the program went on.
	Spent, Overlapped time.Duration
	// Withdrew says that the client has made the memory of a closed mapping inaccessible, which may be why the program crashes.
	Withdrew bool
}

// Tally returns the client's totals, which lie in the doorbell's shared memory. Only the client writes them, and any process that has
// the doorbell can still read them after the client has died.
func (b *Doorbell) Tally() *Tally { return tallyAt(b.memory[cacheLine:]) }

// Traffic returns the client's byte counts, which are shared in the same way as its Tally.
func (b *Doorbell) Traffic() *control.ByteCounters { return trafficAt(b.memory[trafficOffset:]) }
