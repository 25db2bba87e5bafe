package core

import (
	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
	"durans/internal/client/engine"
	"durans/internal/protocol/command"
)

// order says where a copy or a fill takes its turn.
type order struct {
	stream abi.CUstream
	async  bool
}

// synchronous is the order of the calls that have no stream.
var synchronous order

func on(stream abi.CUstream) order { return order{stream, true} }

// streamFor finds the stream of a copy or a fill. Only an asynchronous one can be captured.
func (c *call) streamFor(turn order) (*stream, abi.CUresult) {
	if turn.async {
		return c.workStream(turn.stream)
	}
	return c.stream(turn.stream)
}

// transfer is every copy. It returns when the driver's call would: see "API synchronization behavior" in CUDA's manual.
func (c *call) transfer(toSide, fromSide side, e command.Extent, turn order) abi.CUresult {
	st, result := c.streamFor(turn)
	if result != success || min(e[0], e[1], e[2]) == 0 {
		return result
	}
	if st.capture != nil {
		w, result := c.copyWork(toSide, fromSide, e)
		return c.captureNode(st, w, result)
	}
	to, result := c.resolve(toSide, e)
	if result != success {
		return result
	}
	from, result := c.resolve(fromSide, e)
	if result != success {
		return result
	}
	if to.readOnly {
		return invalidValue
	}
	return eachPart(to, from, e, func(to, from end, e command.Extent) abi.CUresult { return c.transferPart(st, to, from, e, turn) })
}

// transferPart is transfer with at most one allocation on each side.
func (c *call) transferPart(st *stream, to, from end, e command.Extent, turn order) abi.CUresult {
	switch s := st.session; {
	case to.session == s && from.session == s:
		st.submit(copyOp(st, to, from, e))
	case to.session == s && from.session == nil:
		return c.upload(st, to, from.memory(e), turn.async, from.pinned)
	case to.session == nil && from.session == s:
		st.submit(transferOp(st, command.Read, from, to.memory(e)))
		if !turn.async || !to.pinned {
			return c.finishStream(st)
		}
	default:
		return c.transferElsewhere(st, to, from, e, turn.async)
	}
	return success
}

func copyOp(st *stream, to, from end, e command.Extent) *engine.Op {
	o := st.newOp(command.Exec)
	o.Payload = op.Copy{From: from.Place, To: to.Place, Extent: e}.Append(o.Payload)
	o.Access = append(o.Access, from.Range(e, command.Reads), to.Range(e, command.Writes))
	return o
}

// transferOp returns a Read or a Write.
func transferOp(st *stream, kind command.Kind, device end, host engine.Memory) *engine.Op {
	o := st.newOp(kind)
	o.Memory = host
	mode := command.Reads
	if kind == command.Write {
		mode = command.Writes
	}
	r := device.Range(host.Extent, mode)
	o.Access = append(o.Access, r)
	if r.Size != host.Extent.Bytes() {
		o.Payload = op.Transfer{Place: device.Place, Extent: host.Extent}.Append(o.Payload)
	}
	return o
}

// maxTakenAtOnce is the largest asynchronous upload of pageable memory for which the driver does not wait for the stream's earlier work.
const maxTakenAtOnce = 64 << 10

// upload puts a Write on a stream. Unless the copy is asynchronous and from pinned memory, the bytes are taken before upload returns.
func (c *call) upload(st *stream, to end, host engine.Memory, async, pinned bool) abi.CUresult {
	if !pinned {
		c.noteHostPointers(st.session, host)
	}
	switch {
	case pinned && async:
		st.submit(transferOp(st, command.Write, to, host))
		return success
	case pinned:
		st.submit(transferOp(st, command.Write, to, host))
		return c.finishStream(st)
	case !async: // the driver synchronises the stream first
		if result := c.finishVisible(st); result != success {
			return result
		}
	case st.mustDefer() && host.Extent.Bytes() <= maxTakenAtOnce:
		st.submit(transferOp(st, command.Write, to, snapshot(host)))
		return success
	}
	o := transferOp(st, command.Write, to, host)
	taken := new(engine.Event)
	o.Event = taken
	st.submit(o)
	c.client.WaitDispatched(taken)
	return success
}

// maxSearched is how much of an upload is searched for pointers to pinned memory, which programs put in small structures.
const maxSearched = 512

// noteHostPointers lets a kernel's later fault be explained, if the kernel could natively have followed a pointer in an upload.
func (c *call) noteHostPointers(s *session, host engine.Memory) {
	for at := uint64(0); len(c.host.items) > 0 && at+8 <= min(host.Extent[0], maxSearched); at += 8 {
		s.copiedHostPointer = s.copiedHostPointer || c.pointsToPinned(host.Bytes[at:])
	}
}

// maxStaged is the most of a copy between devices that the host holds at a time, if the copy has no gaps.
const maxStaged = 64 << 20

// transferElsewhere makes a copy that is not wholly the business of the stream's device. The copy goes through the host, and is
// done when the call returns, which CUDA allows for any copy.
func (c *call) transferElsewhere(st *stream, to, from end, e command.Extent, async bool) abi.CUresult {
	if result := c.finishStream(st); result != success {
		return result
	}
	if !async { // the copy also follows the streams of the devices that it touches
		c.awaitSteps(c.lastSteps(func(other *stream) bool { return other.session == to.session || other.session == from.session }))
	}
	if e[1] > 1 || e[2] > 1 {
		return c.transferNow(to, from, e)
	}
	for left := e[0]; left > 0; {
		part := command.Extent{min(left, maxStaged), 1, 1}
		if result := c.transferNow(to, from, part); result != success {
			return result
		}
		left -= part[0]
		to.Offset += part[0]
		from.Offset += part[0]
	}
	return success
}

func (c *call) transferNow(to, from end, e command.Extent) abi.CUresult {
	var staged engine.Memory
	switch {
	case from.session == nil && to.session == nil:
		staged = snapshot(from.memory(e))
		eachRow(to.memory(e), func(row []byte, at uint64) { copy(row, staged.Bytes[at:]) })
		return success
	case from.session == to.session:
		return c.runNow(to.session, func(st *stream) *engine.Op { return copyOp(st, to, from, e) })
	case from.session == nil:
		staged = from.memory(e)
	case to.session == nil:
		staged = to.memory(e)
	default:
		staged = packed(e)
	}
	if from.session != nil {
		result := c.runNow(from.session, func(st *stream) *engine.Op { return transferOp(st, command.Read, from, staged) })
		if result != success || to.session == nil {
			return result
		}
	}
	return c.runNow(to.session, func(st *stream) *engine.Op { return transferOp(st, command.Write, to, staged) })
}

// runNow runs an op on a device after all that its queue holds, and waits for it. The op overtakes deferred work.
func (c *call) runNow(s *session, build func(*stream) *engine.Op) abi.CUresult {
	o := build(&s.cleanup)
	s.cleanup.count(o)
	c.client.Submit(o)
	return c.finishUpTo(s, s.cleanup.last)
}

// fill is every memset. The width counts elements.
func (c *call) fill(address abi.CUdeviceptr, pitch uint64, value, elementSize uint32, width, rows uint64, turn order) abi.CUresult {
	st, result := c.streamFor(turn)
	if result != success || width == 0 || rows == 0 {
		return result
	}
	p := abi.CUDA_MEMSET_NODE_PARAMS{Dst: address, Pitch: pitch, Value: value, ElementSize: elementSize, Width: width, Height: rows}
	if st.capture != nil {
		w, result := c.fillWork(&p)
		return c.captureNode(st, w, result)
	}
	to, e, result := c.findFilled(&p)
	if result != success {
		return result
	}
	return eachPart(to, end{}, e, func(to, _ end, e command.Extent) abi.CUresult { return c.fillPart(st, to, e, value, elementSize) })
}

// findFilled checks a fill that is not empty, and returns its memory.
func (c *call) findFilled(p *abi.CUDA_MEMSET_NODE_PARAMS) (end, command.Extent, abi.CUresult) {
	element := uint64(p.ElementSize)
	e := command.Extent{product(p.Width, element), p.Height, 1}
	if uint64(p.Dst)%element != 0 || p.Height > 1 && p.Pitch%element != 0 {
		return end{}, e, invalidValue
	}
	given := deviceSide(p.Dst)
	given.pitch = p.Pitch
	to, result := c.resolve(given, e)
	if result == success && to.readOnly {
		result = invalidValue
	}
	return to, e, result
}

// fillPart is fill within one allocation.
func (c *call) fillPart(st *stream, to end, e command.Extent, value, elementSize uint32) abi.CUresult {
	build := func(st *stream) *engine.Op {
		o := st.newOp(command.Exec)
		o.Payload = op.Fill{Place: to.Place, Width: e[0] / uint64(elementSize), Rows: e[1], ElementSize: elementSize, Value: value}.Append(o.Payload)
		o.Access = append(o.Access, to.Range(e, command.Writes))
		return o
	}
	if to.session == st.session {
		st.submit(build(st))
		return success
	}
	switch result := c.finishStream(st); {
	case result != success:
		return result
	case to.session != nil:
		return c.runNow(to.session, build)
	case !to.pinned:
		return invalidValue
	}
	fillHost(to.memory(e), value, elementSize)
	return success
}

func fillHost(m engine.Memory, value, elementSize uint32) {
	element := abi.BytesOf(&value)[:elementSize]
	eachRow(m, func(row []byte, _ uint64) {
		for done := copy(row, element); done < len(row); {
			done += copy(row[done:], row[:done])
		}
	})
}
