package engine

import (
	"durans/internal/client/blob"
	"durans/internal/protocol/command"
)

// dispatch journals an op or, if it is a long transfer, its next piece.
func (s *scheduler) dispatch(op *Op) progress {
	q := op.queue
	if op.reservation != nil && op.dispatchedBytes == 0 && !s.dispatchDirectTransfers(op) {
		return mustWait
	}
	if op.dispatchedBytes > 0 && op.Event != nil && op.Event.confirming && !op.Event.accepted {
		return mustWait
	}
	if op.Kernel != nil && s.suspects.savesBeforeDelivery() {
		s.dispatchLaunch(op)
	} else {
		s.dispatchCommand(op)
	}
	if !op.whole {
		return dispatchedPiece
	}
	if op.betweenSlots {
		s.needsStaging = true
	}
	s.transfers.release(op)
	s.mirrors.noteDispatched(op)
	if e := op.Event; e != nil {
		e.seq = q.last
		s.events.setState(e, Dispatched)
	}
	s.changed = true
	return dispatchedAll
}

// dispatchCommand journals an op's next command. Every launch and transfer of the program's enters the journal here.
func (s *scheduler) dispatchCommand(op *Op) {
	q, cmd := op.queue, s.nextCommand(op)
	e, data := s.record(cmd, tag{
		domain: q.domain, slot: q.slot, peer: op.peer, op: op, kernel: op.Kernel, mustMatch: op.MustMatch, size: sizeOf(op.Items),
	})
	if op.Flags&command.Launch != 0 {
		s.launches++
		e.Launch = s.launches
		q.kernel, q.launch = op.Kernel, e.Seq
	}
	if data != nil {
		start := s.env.Now()
		op.Memory.gather(data, cmd.Offset)
		s.spent += s.since(start)
		s.memoryLimit.noteUpload(cmd.Size)
	}
	if op.Flags&command.Anywhere != 0 {
		q.domain.touchAll()
	}
	for i, r := range cmd.Access {
		switch {
		case e.Blob != nil && len(cmd.Payload) == 0:
			s.saver.Upload(r, q.home.id, e.Blob)
		case r.Mode == command.Reads:
		case op.Kind == command.Write || op.isInput(i):
			s.store.Touch(r, q.home.id)
		default:
			s.store.Compute(r, q.home.id, e.Seq)
		}
	}
	if op.usesSharedMemory() {
		s.transfers.noteUse(q, cmd.Access)
	}
	if q.domain.unproven != 0 && (op.Kind == command.Read || op.Flags&command.Prints != 0) {
		s.savingPolicy.takePrecaution(q)
	}
	if q.domain.history.longest != 0 && op.Kind == command.Read {
		s.intervalPolicy.askForRetrial(q)
	}
	if launch := s.suspects.trace(op, e, cmd.Access); launch != 0 && e.Kind == command.Read {
		s.savingPolicy.noteDelivery(launch)
	}
	op.noteDispatched(e)
}

// nextCommand makes an op's next command, which is valid until s.scratch is next used.
func (s *scheduler) nextCommand(op *Op) *command.Command {
	q, cmd := op.queue, &s.scratch
	*cmd = command.Command{
		Kind: op.Kind, Flags: op.Flags, Queue: q.id, Object: q.home.id, Payload: op.Payload,
		After: cmd.After[:0], Access: append(cmd.Access[:0], op.Access...),
	}
	if op.dispatchedBytes == 0 {
		for _, e := range op.Wait {
			if e.State == Dispatched && e.queue != q && e.queue.slot == q.slot {
				cmd.After = append(cmd.After, command.Point{Queue: e.queue.id, Seq: e.seq})
			}
		}
	}
	op.Flags &^= command.Confirm // the driver's verdict on the first piece stands for the rest
	if op.Event != nil {
		op.Event.started = true
	}
	op.whole = true
	if op.Kind == command.Read || op.Kind == command.Write {
		s.cutPiece(op, cmd)
	}
	if op.peer != nil {
		cmd.Peer = uint8(op.peer.number)
		if len(op.Access) > 0 {
			cmd.Size = op.Access[0].Size
		}
	}
	if op.Flags&command.Audit != 0 {
		cmd.Access = append(cmd.Access, op.auditRanges...)
		s.auditor.beginAudit(op)
	}
	if op.Kernel != nil {
		cmd.Flags |= s.protector.choose(op)
		if op.Kernel.ranLong {
			cmd.Flags |= command.Long
		}
	}
	q.quiet++
	if s.needsNotice(op, cmd) {
		cmd.Flags |= command.Notify
		q.quiet = 0
	}
	return cmd
}

// cutPiece narrows cmd to the next piece of a transfer.
func (s *scheduler) cutPiece(op *Op, cmd *command.Command) {
	if op.Kind == command.Read && op.dispatchedBytes == 0 {
		s.held.beginRead(op)
		s.trials.noteRead()
	}
	left := op.Memory.Extent.Bytes() - op.dispatchedBytes
	cmd.Offset, cmd.Size = op.dispatchedBytes, min(left, command.PieceSize)
	if len(op.Payload) == 0 {
		// Pieces end where a checkpoint's blocks do, so that an upload can serve as a block.
		cmd.Access[0].Offset += cmd.Offset
		if op.dispatchedBytes > 0 || left > command.PieceSize {
			cmd.Size = min(left, command.PieceSize-cmd.Access[0].Offset%command.PieceSize)
		}
		cmd.Access[0].Size = cmd.Size
	}
	op.dispatchedBytes += cmd.Size
	op.whole = cmd.Size == left
}

// needsNotice reports whether someone waits for the command: the program, or the ops behind a window that the command fills.
func (s *scheduler) needsNotice(op *Op, cmd *command.Command) bool {
	q := op.queue
	return op.whole && op.Event != nil && op.Event.awaited ||
		op.Kind == command.Read || op.Flags&command.Prints != 0 ||
		q.quiet >= q.window/4 || q.openBytes+cmd.Size > s.limits.WindowBytes/4
}

// dispatchLaunch journals a launch, with the reads that save its output if it is to have any.
func (s *scheduler) dispatchLaunch(op *Op) {
	if op.queue.domain.Anywhere && op.Kernel.evidence.launches == 0 {
		op.queue.domain.kernels++
	}
	op.Kernel.evidence.noteLaunch(op.Items, s.launches)
	op.suspect = op.Kernel.suspect(op.Items)
	if op.queue.domain.Anywhere {
		s.savingPolicy.planAnywhere(op)
		s.dispatchCommand(op)
	} else if o := s.savingPolicy.planOutput(op); o != nil {
		s.dispatchSaved(op, o)
	} else {
		s.dispatchCommand(op)
	}
}

// dispatchSaved journals a launch between the reads that save its output.
func (s *scheduler) dispatchSaved(op *Op, o *savedOutput) {
	o.domain = op.queue.domain
	o.fedBy = s.suspects.newestFeeder(op.Access)
	flags := command.Digest | command.Notify
	if o.precaution {
		flags |= command.Precaution
	}
	inputs, outputs := s.suspects.outputPieces(op)
	for _, p := range inputs {
		s.dispatchOutputRead(op, p, flags|command.Before, 0)
	}
	firstBefore := s.journal.Next()
	for _, p := range outputs {
		s.dispatchOutputRead(op, p, flags|command.Before, 0)
	}
	o.launch = s.journal.Next()
	op.output = o
	op.Flags |= command.Notify | command.Saved | flags&command.Precaution
	s.dispatchCommand(op)
	for i, p := range outputs {
		if i == len(outputs)-1 && !o.precaution {
			flags |= command.Checked // check health first, since a replay uses this output and does not run the launch again
		}
		s.dispatchOutputRead(op, p, flags|command.After, firstBefore+uint64(i))
	}
	o.changed = make([]*blob.Blob, len(outputs))
	s.suspects.addOutput(o)
}

// dispatchOutputRead journals a Before read, or an After read whose Before read has the number before.
func (s *scheduler) dispatchOutputRead(op *Op, piece command.Range, flags command.Flags, before uint64) {
	q, cmd := op.queue, &s.scratch
	*cmd = command.Command{
		Kind: command.Read, Flags: flags, Queue: q.id, Object: q.home.id, Size: piece.Size, Had: [2]uint64{before},
		After: cmd.After[:0], Access: append(cmd.Access[:0], piece),
	}
	e, _ := s.record(cmd, tag{domain: q.domain, slot: q.slot, op: op})
	op.noteDispatched(e)
}

// dispatchDirectTransfers journals what an op is to get directly from other slots, as far as the op's queue
// has room, and reports whether that was all. The Receives go on the op's own queue, so the op follows them.
func (s *scheduler) dispatchDirectTransfers(op *Op) bool {
	q := op.queue
	for len(op.reservation.direct) > 0 {
		if !s.transfers.staysDirect(op) {
			s.transfers.release(op) // what is left is planned anew
			return false
		}
		if !s.hasRoom(q) {
			return false
		}
		s.dispatchPair(s.transfers.takeDirectPiece(op))
	}
	for _, e := range op.Wait {
		if e.State == Dispatched && e.queue.slot != q.slot {
			send := s.held.newOp(e.queue.home)
			send.Wait = append(send.Wait, e)
			s.dispatchPair(send, s.held.newOp(q))
		}
	}
	return true
}

// dispatchPair journals a direct transfer: a Send at one slot and a Receive at another, with consecutive numbers, so that no cut falls
// between them. Every command waits only for lower numbers, and each slot is sent its own in order, so the oldest command can always run.
func (s *scheduler) dispatchPair(send, receive *Op) {
	from, to := send.queue.slot, receive.queue.slot
	send.Kind, send.Flags, send.peer, send.betweenSlots = command.Send, command.Notify, to, true
	receive.Kind, receive.peer, receive.betweenSlots = command.Receive, from, true
	s.dispatchCommand(send)
	s.dispatchCommand(receive)
	tie(from, to, receive.queue.last)
	from.peerLinkTo(to).costs.NoteDirect()
}
