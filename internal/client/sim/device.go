package sim

import (
	"cmp"
	"fmt"
	"slices"

	"durans/internal/client/blob"
	"durans/internal/protocol/command"
)

// allocation is device memory, with its history.
type allocation struct {
	cells  []uint64
	stores []store
	freed  bool
}

// store is one write of a cell, by the journal's command seq, or by a restore if that is zero.
type store struct {
	seq   uint64
	index int
	value uint64
}

// at returns the cells as they were once the commands up to cut had run.
func (a *allocation) at(cut uint64) []uint64 {
	cells := make([]uint64, len(a.cells))
	for _, s := range a.stores {
		if s.seq <= cut {
			cells[s.index] = s.value
		}
	}
	return cells
}

// journalNumber is a command's number if it is in the journal, and otherwise zero.
func journalNumber(seq uint64) uint64 {
	if seq >= 1<<61 {
		return 0
	}
	return seq
}

// trialBits are set in the number of each command that runs an interval again.
const trialBits = 3 << 61

func isOfTrial(seq uint64) bool { return seq&trialBits == trialBits }

func (w *worker) load(r command.Range) []uint64 {
	if w.memory[r.Mem].freed {
		violate(protocol, "%v has freed %v before a command that uses it", w, name(r.Mem))
	}
	return slices.Clone(w.memory[r.Mem].cells[r.Offset/w.plan.cellBytes : r.End()/w.plan.cellBytes])
}

func (w *worker) storeCells(t *task, r command.Range, cells []uint64) {
	a, first := w.memory[r.Mem], int(r.Offset/w.plan.cellBytes)
	for i, value := range cells {
		a.cells[first+i] = value
		if !isOfTrial(t.Seq) { // a trial must leave no trace, so the next checkpoint is compared with a history that has none
			a.stores = append(a.stores, store{journalNumber(t.Seq), first + i, value})
		}
	}
}

// run carries out a command whose turn has come.
func (w *worker) run(t *task) {
	if seq := journalNumber(t.Seq); w.corrupt && seq != 0 {
		w.ranWhileCorrupt = min(seq, cmp.Or(w.ranWhileCorrupt, seq))
	}
	var r reply
	switch t.Kind {
	case command.Destroy:
		if a := w.memory[t.Object]; a != nil {
			a.freed = true
		}
		w.reportDone(false)
		if w.state == working {
			w.link.sendReply(reply{Reply: command.Reply{Kind: command.Answer, Seq: t.Seq}}, t.Flags&command.Notify != 0)
		}
		return
	case command.Write:
		w.storeCells(t, t.Access[0], t.cells)
	case command.Read:
		r = w.read(t)
	case command.Hash:
		w.counts.Hashes++
		r.Data, r.Times[command.HashTook] = w.digests(t), uint64(w.plan.work)
	case command.Copy:
		w.storeCells(t, t.Access[1], w.load(t.Access[0]))
	case command.Exec:
		r.Data = w.execute(t)
	case command.Send:
		w.sendToPeer(t)
	case command.Receive:
		cells := w.peers.collect(t.Seq - 1)
		if t.Size > 0 {
			w.storeCells(t, t.Access[0], cells)
		}
	}
	w.finish(t, r)
}

func (w *worker) read(t *task) (r reply) {
	r.cells = w.load(t.Access[0])
	if t.Flags&command.Digest == 0 {
		return r
	}
	sum := w.checksum(r.cells)
	r.Times[0], r.Times[1] = sum.Hi, sum.Lo
	had := blob.Sum{Hi: t.Had[0], Lo: t.Had[1]}
	switch {
	case t.Flags&command.Before != 0:
		w.before[t.Seq] = sum
		had = sum
	case t.Flags&command.After != 0:
		had = w.before[t.Had[0]]
	}
	if t.Flags&command.Checked != 0 {
		w.counts.SavedOutputs++
		w.passesCheck()
	}
	if sum == had {
		r.cells = nil
	}
	return r
}

// execute runs a kernel, which folds its first range into its second, and returns what the kernel prints.
func (w *worker) execute(t *task) (printed []byte) {
	l := w.model.launchOf(t.Payload)
	if l.kind == crashing {
		w.disturbed = true
		if l.domain.Anywhere {
			w.send(command.Reply{Kind: command.Broken, Seq: t.Seq, Status: stickyStatus, Printed: stickyPrinted, Data: []byte("an assertion failed")})
			w.state = silent
		} else {
			w.coordinator.end(w, sigsegv)
		}
		return nil
	}
	if l.kind == unreadableRace && isOfTrial(t.Seq) {
		w.checker.trialHasRace = true
	}
	choice := w.choose(l)
	if t.Flags&command.Trial != 0 {
		w.reportTrial(t, w.choose(l) == choice)
	}
	ranges := w.rangesOf(t)
	input, cells := w.load(ranges[0]), w.load(ranges[1])
	for i, old := range cells {
		d := derivation{l, old, input[i%len(input)], choice}
		cells[i] = d.value()
		if l.uncertain {
			w.model.derivations[cells[i]] = d
		}
	}
	w.storeCells(t, ranges[1], cells)
	if l.prints == nil {
		return nil
	}
	return fmt.Appendf(nil, printFormat, l.number, cells[0])
}

// printFormat is what a kernel prints: the launch's number, and the first cell that it wrote.
const printFormat = "%d %x\n"

// choose returns the outcome of a launch's race.
func (w *worker) choose(l *launch) uint64 {
	switch l.kind {
	case declaredRace, unreadableRace:
		return w.random.Uint64()
	case hiddenRace:
		return w.random.Uint64N(8) / 7
	}
	return 0
}

func (w *worker) reportTrial(t *task, repeated bool) {
	outcome := command.Repeated
	switch {
	case w.oneIn(5):
		outcome = command.Untried
	case !repeated:
		outcome = command.Differed
	}
	w.send(command.Reply{
		Kind: command.Tried, Seq: t.Seq, Status: int32(outcome),
		Times: command.Times{command.CostRun: uint64(w.plan.work), command.CostExtra: uint64(2 * w.plan.work)},
	})
}
