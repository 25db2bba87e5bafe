package engine

import (
	"fmt"
	"slices"

	"durans/internal/base/prose"
	"durans/internal/protocol/command"
)

// handleOverrun acts on a write just outside an allocation, and reports whether the reply made sense.
//
// Natively a small overrun lands in the heap's padding, where the next launch finds it again. So the slack that the overrun
// has landed in becomes part of the allocation: checkpoints save the slack, and it moves between servers with the rest.
func (a *auditor) handleOverrun(s *slot, found command.Findings, mem command.ID, slack uint64) bool {
	o := a.journal.Object(mem)
	if o == nil || !a.store.Live(mem) {
		return true
	}
	if slack > command.PieceSize || o.Tag.slot != s {
		return false
	}
	d, buffer := o.Tag.domain, "a buffer of "+prose.Count(o.Size, "byte")
	if found&command.Underran != 0 {
		s.failDomain(d, fmt.Sprintf("%s wrote before the start of %s; that is a bug in the kernel", a.usersOf(mem), buffer))
		return true
	}
	if d.slack[mem.Any()] == 0 {
		a.adoptSlack(o, slack)
		what := fmt.Sprintf("%s wrote past the end of %s", a.usersOf(mem), buffer)
		if d.strayWrite == "" {
			a.say(what + "; that is a bug in the kernel, and those bytes now count as part of the buffer")
		}
		d.strayWrite = what
	}
	return true
}

// adoptSlack makes an allocation longer at every slot.
func (a *auditor) adoptSlack(o *object, slack uint64) {
	d := o.Tag.domain
	if d.slack == nil {
		d.slack = map[command.ID]uint64{}
	}
	d.slack[o.ID.Any()] = slack
	a.checkpoints.abort()
	for _, s := range a.slots {
		if id := o.ID.At(s.number); a.store.Live(id) {
			a.store.Grow(id, slack)
		}
	}
	a.store.TouchTail(o.ID, slack+1) // with the last byte of the rest, whose read follows the launches under way
	a.transfers.noteOverrun(command.Range{Mem: o.ID, Offset: o.Size, Size: slack})
}

// usersOf names the kernels, latest first, that have had an allocation as an argument since the checkpoint.
func (a *auditor) usersOf(mem command.ID) string {
	var names []string
	var cmd command.Command
	for seq := a.journal.Next() - 1; seq >= a.journal.First() && len(names) < maxNamed; seq-- {
		e := a.journal.At(seq)
		if e == nil || e.Tag.kernel == nil {
			continue
		}
		_ = cmd.DecodeHead(e.Head) // the journal encoded the head
		name := e.Tag.kernel.label()
		if !slices.Contains(names, name) && slices.ContainsFunc(cmd.Access, func(r command.Range) bool { return r.Mem == mem && r.Mode != command.Reads }) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return "a kernel"
	}
	return "kernel " + anyOf(names)
}
