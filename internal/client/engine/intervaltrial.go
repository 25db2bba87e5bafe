package engine

import (
	"slices"
	"time"

	"durans/internal/base/fifo"
	"durans/internal/client/blob"
	"durans/internal/client/checkpoint"
	"durans/internal/protocol/command"
	"durans/internal/protocol/control"
)

// intervalTrials runs the commands between two checkpoints again, in the same worker, to learn whether they repeat.
//
// A trial begins when the second checkpoint has been committed and its results delivered. The worker is sent nothing from after the cut until
// the trial has ended, and no checkpoint begins. A trial changes neither the journal nor the checkpoint, so a fault in it is recovered from
// like any other, and the trial ends with its worker. All its commands are ordinary ones, in batches that each wait for the last:
//
//  1. Hash all of the domain's memory.
//  2. A pass: put back the pieces that the interval changed, run its commands, and hash again. Results are compared, and never delivered.
//  3. If anything differs, make more passes to find the kernel (culprit.go).
//  4. Write the pieces that differ from the checkpoint, so that the job goes on from the execution that the program saw.
type intervalTrials struct {
	*common
	checkpoints *checkpoints
	policy      *intervalPolicy

	inProgress *intervalTrial
	numbered   uint64 // how many commands all trials have had
}

// intervalTrial is one trial.
type intervalTrial struct {
	*journalInterval
	slot      *slot
	isRetrial bool
	start     time.Duration

	pieces   []checkpoint.Piece // all of the domain's memory
	variable []checkpoint.Piece // the pieces that are not preset data, which the client has no copy of
	rewind   []*entry           // the Writes and Changes that turn the second checkpoint into the first
	rewound  map[checkpoint.Piece]bool
	commands []*entry
	held     []*blob.Blob // the data of all those Writes

	stage      trialStage
	unsent     fifo.Queue[*entry]
	unfinished int           // commands of the batch, sent or not
	batchStart time.Duration // when the batch was planned
	// reference has the digests of pieces at the second checkpoint, and digests those from the end of this batch.
	reference, digests []byte
	hashRefused        bool

	outcome        control.TrialOutcome // as far as it is known
	differingBytes uint64               // the most that a pass has failed to reproduce, in whole pieces
	search         culpritSearch
}

type trialStage uint8

const (
	hashingReference trialStage = iota
	makingPasses
	restoring
)

func (r *intervalTrials) running() bool { return r.inProgress != nil }

// next returns the command to send to a slot now, if any, and whether the journal must wait for a trial.
func (r *intervalTrials) next(s *slot) (e *entry, hold bool) {
	t := r.inProgress
	switch {
	case t == nil || t.slot != s:
		return nil, false
	case t.unsent.Len() == 0:
		return nil, true
	}
	return t.unsent.At(0), true
}

func (r *intervalTrials) noteSent() { r.inProgress.unsent.Pop() }

// begin starts a trial that prepare has returned, if it can.
func (r *intervalTrials) begin(t *intervalTrial) {
	possible := r.copyCommands(t)
	if !possible {
		r.release(t)
		return
	}
	r.inProgress = t
	t.start, t.outcome = r.env.Now(), control.Interrupted
	r.planBatch(hashingReference, r.hashes(t, t.pieces))
}

func (r *intervalTrials) planBatch(stage trialStage, batch []*entry) {
	t := r.inProgress
	t.stage, t.unfinished, t.digests, t.batchStart = stage, len(batch), nil, r.env.Now()
	for _, e := range batch {
		t.unsent.Push(e)
	}
	if len(batch) == 0 {
		r.finish()
	}
}

// complete takes the result of one of the trial's commands.
func (r *intervalTrials) complete(res result) {
	t, e := r.inProgress, res.entry
	switch {
	case e.Kind == command.Mark: // the driver has refused a Hash
		t.hashRefused = true
	case t.search.isProbe(e):
		t.search.takeProbe(e, res.data)
	case e.Kind == command.Hash:
		t.digests = append(t.digests, res.data...)
	case e.Flags&command.Unverified == 0 && res.hash() != e.Hash:
		t.outcome = control.Differed
	}
	t.unfinished--
	if t.unfinished == 0 {
		r.endBatch(t)
	}
}

func (r *intervalTrials) endBatch(t *intervalTrial) {
	switch {
	case t.stage == restoring, t.stage == hashingReference && t.hashRefused:
		r.finish()
	case t.stage == hashingReference:
		t.reference = t.digests
		r.planBatch(makingPasses, slices.Concat(t.rewind, t.commands, r.hashes(t, t.pieces)))
	case len(t.digests) < len(t.reference):
		r.startAfresh(t.slot)
	default:
		r.endPass(t)
	}
}

// endPass plans what follows a pass: another pass, or the return to the checkpoint.
func (r *intervalTrials) endPass(t *intervalTrial) {
	var all, notRewound []*entry // Writes of the checkpoint's pieces that the pass has not reproduced
	var differingBytes uint64
	for i, p := range t.pieces {
		if digestAt(t.digests, i) == digestAt(t.reference, i) {
			continue
		}
		t.outcome = control.Differed
		differingBytes += p.Size
		saved, _ := r.store.Saved(p.Mem, int(p.Offset/command.PieceSize))
		if saved.Initial {
			r.startAfresh(t.slot)
			return
		}
		write := r.write(t, saved)
		all = append(all, write)
		if !t.rewound[p] {
			notRewound = append(notRewound, write)
		}
	}
	t.differingBytes = max(t.differingBytes, differingBytes)
	if t.outcome != control.Differed {
		t.outcome = control.Repeated
	} else if !t.hashRefused && t.slot.migration == nil {
		if commands := r.searchOn(t); commands != nil {
			r.planBatch(makingPasses, slices.Concat(notRewound, t.rewind, commands, r.hashes(t, t.pieces)))
			return
		}
	}
	r.planBatch(restoring, all)
}

func digestAt(digests []byte, i int) checkpoint.Digest {
	return checkpoint.Digest(digests[i*command.DigestSize:])
}

// startAfresh is for a worker that the trial cannot bring back to the checkpoint. A new worker starts from there.
func (r *intervalTrials) startAfresh(s *slot) {
	s.outage.withoutFault = true
	s.fail(failure{restart: true})
}

// drop ends the trial, if any, of a slot whose worker is being dropped.
func (r *intervalTrials) drop(s *slot) {
	if t := r.inProgress; t != nil && t.slot == s {
		r.finish()
	}
}

func (r *intervalTrials) finish() {
	t := r.inProgress
	r.inProgress = nil
	r.release(t)
	r.checkpoints.forgetWork()
	r.policy.conclude(t)
}

// release frees what a trial holds. It accepts nil.
func (r *intervalTrials) release(t *intervalTrial) {
	if t == nil {
		return
	}
	for _, b := range t.held {
		r.blobs.Release(b)
	}
	t.held = nil
}

// appendHeld appends the blobs that the trial in progress holds.
func (r *intervalTrials) appendHeld(held []*blob.Blob) []*blob.Blob {
	if r.inProgress == nil {
		return held
	}
	return append(held, r.inProgress.held...)
}
