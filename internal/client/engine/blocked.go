package engine

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"durans/internal/client/journal"
	"durans/internal/protocol/command"
)

// Some programs stop a running kernel by setting a flag in its memory. No replay could repeat the moment at
// which that happened, so the flag never reaches the kernel, and the user is told why instead.

// minBlockedRun is how long a kernel runs before it is suspected of waiting for such a flag.
const minBlockedRun = 3 * time.Second

// Mappable is a Resource that the program may have mapped.
type Mappable interface {
	// IsMappedApart reports whether the resource has an open mapping and no Mirror, so that nothing shows what the program stores there.
	IsMappedApart() bool
}

func isMappedApart(r Resource) bool {
	m, ok := r.(Mappable)
	return ok && m.IsMappedApart()
}

// whyBlocked says what a running kernel may be waiting for in vain, and what to do. It is empty if there is no such thing.
func (s *scheduler) whyBlocked(e *entry) string {
	const remedy = "end each launch after a bounded amount of work, and test the flag between launches"
	launch := e.Tag.op
	if launch == nil || e.Tag.kernel == nil {
		return ""
	}
	if held := s.heldBehind(e); held != nil {
		return fmt.Sprintf("%s is held behind it, because they use the same memory and Durans runs such commands in order, on any queue. "+
			"If the kernel is waiting for that command, it will never end: %s", describeOp(held), remedy)
	}
	const unseen = "under Durans a running kernel cannot see the program's stores. If the kernel is waiting for one, it will never end: " + remedy
	switch {
	case slices.ContainsFunc(launch.Uses, isMappedApart):
		return "it uses a buffer that is mapped, but " + unseen
	case s.hostHasChanged(e):
		return "the program has since changed its memory through " + e.Tag.domain.MirrorTerm + ", but " + unseen
	}
	return ""
}

// hostHasChanged reports whether the program has stored to mirrored memory that a running launch uses.
func (s *scheduler) hostHasChanged(e *entry) bool {
	launch := e.Tag.op
	if slices.ContainsFunc(launch.Access, s.mirrors.hostHasChanged) {
		return true
	}
	for op := range s.opsAfter(e) { // the change may have been taken for an upload, which is held
		if op.stamp == 0 && op.Kind == command.Write && anyPair(op.Access, launch.Access, conflictAtAnySlot) {
			return true
		}
	}
	return false
}

// heldBehind returns an op that waits for a launch only because of the memory that the two share, or nil.
// The ops that the program itself has put after the launch, by a queue's order or by events, would wait natively too.
func (s *scheduler) heldBehind(e *entry) *Op {
	launch := e.Tag.op
	events := map[*Event]bool{}
	queues := map[*Queue]bool{} // the queues with an op that follows the launch, and whether all their later ops follow it too
	follow := func(op *Op) {
		events[op.Event] = true
		queues[op.queue] = queues[op.queue] || !op.queue.outOfOrder || op.Barrier
	}
	follow(launch)
	for op := range s.opsAfter(e) {
		all, some := queues[op.queue]
		// An event that is still held is a user event, or belongs to an op that this loop comes to in its own turn.
		waits := slices.ContainsFunc(op.Wait, func(w *Event) bool { return events[w] || w.State == Held })
		switch {
		case op.stamp == 0: // the op is the engine's own
		case all || some && op.Fence || waits:
			follow(op)
		case anyPair(op.Access, launch.Access, conflictAtAnySlot):
			return op
		}
	}
	return nil
}

// opsAfter yields the other ops that have been dispatched since e and have not ended, and then the ops that are held.
func (s *scheduler) opsAfter(e *entry) iter.Seq[*Op] {
	return func(yield func(*Op) bool) {
		for later := range s.journal.Recent() {
			op := later.Tag.op
			if later.Seq > e.Seq && later.State == journal.Pending && op != nil && op != e.Tag.op && !op.betweenSlots && !yield(op) {
				return
			}
		}
		for _, q := range s.held.holding() {
			for _, op := range q.held.Items() {
				if !op.betweenSlots && !yield(op) {
					return
				}
			}
		}
	}
}

func describeOp(op *Op) string {
	if op.Kernel != nil {
		return fmt.Sprintf("kernel %q", op.Kernel.label())
	}
	return describe(&entry{Kind: op.Kind})
}
