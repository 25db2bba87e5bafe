package engine

import (
	"time"

	"durans/internal/protocol/command"
	"durans/internal/protocol/settings"
)

// Limits are the sizes that the engine is tuned to. The simulator shrinks them, so that a small program reaches them all.
type Limits struct {
	// A queue's window is how many commands it may have dispatched and not delivered. The window aims at about a second
	// of work: enough to keep the device busy, and little for a checkpoint or another queue to wait behind.
	MinWindow, MaxWindow int
	// WindowBytes bounds the data of those commands. The other limits on bytes are in proportion to it.
	WindowBytes uint64
	// PruneBytes is how much is uploaded between two prunings of the journal.
	PruneBytes uint64
	// MaxHashed is how many pieces one command has the device hash.
	MaxHashed int
	// OverlapTime is how long a checkpoint's reads may take turns with the program's commands on one queue. Then those commands wait.
	OverlapTime time.Duration
	// An Anywhere domain's intervals are tried once it has launched ManyKernels, or has MuchMemory. Below both, trials
	// of single launches end soon enough, and they say more: they notice a launch that has had nothing to do.
	ManyKernels int
	MuchMemory  uint64
}

// DefaultLimits returns the limits of a real run with these settings.
func DefaultLimits(s settings.Settings) Limits {
	return Limits{
		MinWindow: 32, MaxWindow: 1024, WindowBytes: 8 * command.PieceSize,
		MaxHashed: 16 << 10, OverlapTime: 10 * time.Second, ManyKernels: 8, MuchMemory: 256 << 20,
		PruneBytes: min(16<<20, s.Memory/8), // 16 MiB takes longer to copy than the recent entries take to examine
	}
}

// maxHeld is how many ops a program may queue beyond the window before Enqueue makes it wait.
func (l *Limits) maxHeld() int { return 16 * l.MaxWindow }

// maxInFlight and maxInFlightBytes bound what one worker has been sent and has not finished.
// Windows limit only the program's new commands, and these limit replays and checkpoints too.
func (l *Limits) maxInFlight() int         { return 8 * l.MaxWindow }
func (l *Limits) maxInFlightBytes() uint64 { return 4 * l.WindowBytes }

// maxOwedBytes bounds the peer messages on their way from one worker to another, which in a replay no window does.
func (l *Limits) maxOwedBytes() uint64 { return 2 * l.WindowBytes }

// minOverlapBytes is the least that a checkpoint copies on the device first. Less fits in flight at once, and holds nothing up.
func (l *Limits) minOverlapBytes() uint64 { return l.maxInFlightBytes() }

// minDeviceCopyBytes is the shortest run of pieces that is worth an allocation for such a copy.
func (l *Limits) minDeviceCopyBytes() uint64 { return l.WindowBytes / 2 }

// maxBackgroundBytes is how much of such a copy is read at a time, beside the program's own transfers.
func (l *Limits) maxBackgroundBytes() uint64 { return l.WindowBytes / 2 }

// minCopyAheadBytes is the least dirty memory that is worth another round of a migration.
func (l *Limits) minCopyAheadBytes() uint64 { return l.WindowBytes / 2 }
