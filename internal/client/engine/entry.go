package engine

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"durans/internal/base/prose"
	"durans/internal/client/blob"
	"durans/internal/client/checkpoint"
	"durans/internal/client/journal"
	"durans/internal/protocol/command"
)

// entry is a command in the journal, or one of a restore or a checkpoint, which are not in the journal.
type entry = journal.Entry[tag]

// object is something that a Create has made.
type object = journal.Object[tag]

// tag is what the engine keeps with each entry.
type tag struct {
	domain    *Domain
	slot      *slot
	peer      *slot           // the other end of a Send or a Receive
	op        *Op             // until the entry is delivered
	answer    *Answer         // until a Create, a Change or a Query is answered
	kernel    *Kernel         // of a launch
	step      *checkpointStep // of a checkpoint's command
	size      sizeClass       // of a launch
	mustMatch bool            // see Op.MustMatch
}

// The commands that are not in the journal have numbers with one of these bits set.
const (
	restoreBit = 1 << 63                // the rest of the number counts the worker's restore commands
	stepBit    = 1 << 62                // the rest counts the steps of all checkpoints
	checkBit   = command.OutsideJournal // the rest is the number of the checkpoint that asks for a health check
	trialBits  = stepBit | checkBit     // the rest counts the commands of all trials of intervals
)

func isOfTrial(seq uint64) bool { return seq >= trialBits && seq < restoreBit }

func inJournal(seq uint64) bool { return seq < checkBit }

func isHealthCheck(seq uint64) bool { return seq >= checkBit && seq < stepBit }

// wanted reports whether an entry is ever to be sent again.
func wanted(e *entry) bool {
	return e.State == journal.Pending || e.State == journal.Delivered && !e.Tag.domain.lost && !e.Tag.domain.ended
}

// result is what a worker returned for a command on a queue.
type result struct {
	entry *entry
	data  []byte // the bytes of a Read, or what a kernel printed
	times command.Times
}

// hash is what a replay of the command must give again.
func (r result) hash() uint64 {
	switch {
	case r.entry.Flags&command.Before != 0:
		return r.times[0]
	case r.entry.Kind == command.Read:
		return xxh3.Hash(r.data)
	case r.entry.Flags&command.Prints != 0:
		return hashOutput(r.entry, r.data)
	}
	return 0
}

// digest is the checksum that a Read with the Digest flag has brought.
func (r result) digest() blob.Sum { return blob.Sum{Hi: r.times[0], Lo: r.times[1]} }

// pieceCommand returns the Read or the Write of a piece of a checkpoint.
func pieceCommand(kind command.Kind, p checkpoint.Piece) command.Command {
	access := p.Range()
	if kind == command.Write {
		access.Mode = command.Writes
	}
	return command.Command{Kind: kind, Flags: command.Notify, Queue: p.Queue, Object: p.Queue, Size: p.Size, Access: []command.Range{access}}
}

// describe names a command for the user.
func describe(e *entry) string {
	switch {
	case isOfTrial(e.Seq):
		return "a trial of whether kernels repeat"
	case e.Tag.kernel != nil:
		return fmt.Sprintf("kernel %q at launch %d", e.Tag.kernel.label(), e.Launch)
	case e.Tag.step != nil:
		return "a checkpoint's read of device memory"
	case e.Kind == command.Create && workKindOf(e) == buildWork:
		return "a program's build"
	case e.Kind == command.Create && e.Object.Size > 0:
		return "an allocation of " + prose.Bytes(e.Object.Size)
	case e.Kind == command.Create:
		return "the creation of a context or of an object in it"
	case e.Kind == command.Read:
		return "a read of device memory"
	case e.Kind == command.Write:
		return "a write to device memory"
	case e.Kind.Paired():
		return "a transfer between servers"
	case e.Kind == command.Exec:
		return "a copy or fill of device memory"
	}
	return "a call to the driver"
}

// maxNamed is how many kernels a message names.
const maxNamed = 5

// anyOf lists the first few names, in quotes.
func anyOf(names []string) string {
	var quoted []string
	for _, name := range names[:min(len(names), maxNamed)] {
		quoted = append(quoted, strconv.Quote(name))
	}
	return strings.Join(quoted, " or ")
}
