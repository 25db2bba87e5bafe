package engine

import (
	"bytes"
	"slices"

	"durans/internal/client/blob"
	"durans/internal/client/checkpoint"
	"durans/internal/client/journal"
	"durans/internal/protocol/command"
)

// This file makes the commands of an interval's trial. They are copies, since the checkpoint's commit drops the originals.

// prepare returns the trial that is to follow a checkpoint, or nil. It is called just before the commit, while the earlier checkpoint is still there.
func (r *intervalTrials) prepare(k *draft) *intervalTrial {
	v := k.toTry
	if v == nil || v.domain.ended {
		return nil
	}
	s := v.domain.queue.slot
	if !s.healthy() || s.migration != nil || s.newestSent > k.cut || !r.policy.affords(v) {
		return nil
	}
	t := &intervalTrial{journalInterval: v, slot: s, isRetrial: v.domain.history.retryAsked, rewound: map[checkpoint.Piece]bool{}}
	for _, earlier := range r.store.Replaced() {
		if r.journal.Object(earlier.Mem).Tag.domain != v.domain {
			continue
		}
		if earlier.Initial { // only a new worker has that data
			r.release(t)
			return nil
		}
		t.rewind = append(t.rewind, r.write(t, earlier))
		t.rewound[earlier.Piece] = true
	}
	return t
}

// copyCommands completes a trial once the checkpoint has been committed and its results delivered, and before
// the journal is trimmed. It reports whether the trial can begin.
func (r *intervalTrials) copyCommands(t *intervalTrial) bool {
	var changed []*object
	for seq := t.from + 1; seq <= t.to; seq++ {
		e := r.journal.At(seq)
		switch {
		case e.Tag.domain != t.domain || e.State == journal.Void:
			continue
		case e.State == journal.Pending:
			return false
		case e.Kind == command.Create, e.Kind == command.Mark: // the object is there already
			continue
		case e.Kind == command.Change && !slices.Contains(changed, e.Object):
			changed = append(changed, e.Object)
			payload, _ := e.Object.AsOf(t.from)
			t.rewind = append(t.rewind, r.newCommand(t, command.Command{Kind: command.Change, Object: e.Object.ID, Queue: e.Queue, Payload: payload}))
		}
		own, err := r.copyEntry(t, e)
		if err != nil {
			return false
		}
		t.commands = append(t.commands, own)
	}
	for _, o := range r.checkpointObjects(t.slot) {
		for i := 0; o.Tag.domain == t.domain; i++ {
			saved, exists := r.store.Saved(o.ID, i)
			if !exists {
				break
			}
			t.pieces = append(t.pieces, saved.Piece)
			if !saved.Initial {
				t.variable = append(t.variable, saved.Piece)
			}
		}
	}
	return r.journal.Damage() == nil && len(t.pieces) > 0
}

func (r *intervalTrials) copyEntry(t *intervalTrial, e *entry) (*entry, error) {
	var cmd command.Command
	_ = cmd.DecodeHead(e.Head) // the journal encoded the head
	cmd.Flags = e.Flags & (command.Launch | command.Anywhere | command.Prints | command.Long | command.Unverified)
	own := r.newCommand(t, cmd)
	own.Hash, own.Tag.kernel, own.Tag.size = e.Hash, e.Tag.kernel, e.Tag.size
	if e.Kind != command.Write || e.Size == 0 {
		return own, nil
	}
	if e.Blob != nil {
		own.Blob = r.hold(t, e.Blob)
		return own, nil
	}
	data, err := r.journal.Data(e)
	if err != nil {
		return nil, err
	}
	data = bytes.Clone(data) // making a blob may move it
	var room []byte
	own.Blob, room = r.blobs.New(len(data))
	copy(room, data)
	r.blobs.Seal(own.Blob)
	t.held = append(t.held, own.Blob)
	return own, nil
}

// newCommand numbers a command. It counts as delivered, so that it has a deadline as a replayed command does.
func (r *intervalTrials) newCommand(t *intervalTrial, cmd command.Command) *entry {
	r.numbered++
	cmd.Seq = trialBits | r.numbered
	e := &entry{
		Seq: cmd.Seq, Queue: cmd.Queue, Kind: cmd.Kind, State: journal.Delivered, Flags: cmd.Flags, Head: cmd.AppendHead(nil),
		Tag: tag{domain: t.domain, slot: t.slot},
	}
	if cmd.Kind == command.Read || cmd.Kind == command.Write || cmd.Kind == command.Hash {
		e.Size = uint32(cmd.Size)
	}
	if cmd.Kind == command.Read || cmd.Flags&command.Prints != 0 {
		e.Flags |= command.Notify
	}
	return e
}

func (r *intervalTrials) hold(t *intervalTrial, b *blob.Blob) *blob.Blob {
	t.held = append(t.held, r.blobs.Retain(b))
	return b
}

// write returns the Write of a saved piece.
func (r *intervalTrials) write(t *intervalTrial, saved checkpoint.SavedPiece) *entry {
	e := r.newCommand(t, pieceCommand(command.Write, saved.Piece))
	if saved.Data != nil {
		e.Blob = r.hold(t, saved.Data)
	}
	return e
}

// hashes returns the Hash commands for these pieces.
func (r *intervalTrials) hashes(t *intervalTrial, pieces []checkpoint.Piece) (commands []*entry) {
	for some := range slices.Chunk(pieces, r.limits.MaxHashed) {
		hash := command.Command{Kind: command.Hash, Flags: command.Notify}
		for _, p := range some {
			addToHash(&hash, p)
		}
		commands = append(commands, r.newCommand(t, hash))
	}
	return commands
}
