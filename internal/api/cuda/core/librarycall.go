package core

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/zeebo/xxh3"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
	"durans/internal/client/engine"
	"durans/internal/protocol/command"
)

// This file serves Durans's libcublas, libcublasLt and libcudnn: see include/library.h. Their results may be a library's
// own status plus op.LibraryStatusBase.

// libraryWork is a compute call.
type libraryWork struct {
	op.LibraryCall
	name     string // in the program's memory
	ordering command.Ordering
	stream   abi.CUstream
}

// libraryPlace is a library on the machine of one slot.
type libraryPlace struct {
	library op.Library
	slot    int
}

// libraryState is what a session has learnt from the libraries.
type libraryState struct {
	// kernels has what the engine knows of each kind of call, by its ordering and then by name.
	kernels [command.OrderedAtomics + 1]map[string]*engine.Kernel
	// accepted has the digest of each shape of call that a library has taken.
	accepted map[xxh3.Uint128]bool
	answers  map[xxh3.Uint128]libraryAnswer
	// answerBytes is about how much memory the answers take.
	answerBytes int
	shape       []byte // kept for its room
}

type libraryAnswer struct {
	data   []byte
	result abi.CUresult
}

const (
	// These bound what a job whose shapes keep changing makes a session remember.
	maxLibraryShapes = 1 << 16
	maxAnswerBytes   = 32 << 20
	answerOverhead   = 64
	// maxAlignment is the largest alignment of a pointer that a library is known to ask for.
	maxAlignment = 256
	// libraryItems stands for the number of threads in a call, which is not known.
	libraryItems = 1 << 10
)

// libraryVersion returns the version that a device's machine had of a library when it was first asked.
func (c *call) libraryVersion(d *device, library op.Library) (uint64, abi.CUresult) {
	place := libraryPlace{library, d.place.Slot}
	if version, ok := c.libraryVersions[place]; ok {
		return version, success
	}
	files := c.noteProgramFiles()
	question := op.Question{Library: &op.LibraryQuestion{Library: library, Program: &files}}
	a := c.client.Query(engine.Call{Domain: &c.unattached, Slot: d.place.Slot, Payload: op.Marshal(question), Slow: true})
	var version [1]uint64
	switch result := abi.CUresult(a.Status); {
	case a.Lost:
		return 0, abi.CUDA_ERROR_UNKNOWN
	case result == abi.CUDA_ERROR_NOT_SUPPORTED:
		return 0, c.refuseWith(library.String(), string(a.Data))
	case decode(a.Data, &version, result) != success:
		return 0, abi.CUDA_ERROR_UNKNOWN
	}
	c.libraryVersions[place] = version[0]
	c.client.UseLibrary(d.place.Slot, library.Describe(version[0]))
	return version[0], success
}

// currentLibraryVersion is libraryVersion for the device of the thread's context, or else for the first device.
func (c *call) currentLibraryVersion(library op.Library) (uint64, abi.CUresult) {
	if x, result := c.findContext(abi.CUcontext(c.current)); result == success {
		return c.libraryVersion(x.device, library)
	}
	return c.libraryVersion(c.devices[0], library)
}

// askLibrary answers a question from memory if it can, so that a program which asks before each call makes no round trip.
func (c *call) askLibrary(library op.Library, text []byte) ([]byte, abi.CUresult) {
	x, result := c.context()
	if result != success {
		return nil, result
	}
	s, known := x.session, &x.libraries
	key := xxh3.Hash128Seed(text, uint64(library))
	if a, ok := known.answers[key]; ok {
		return a.data, a.result
	}
	version, result := c.libraryVersion(s.device, library)
	if result != success {
		return nil, result
	}
	request := s.request(op.Marshal(op.Question{Library: &op.LibraryQuestion{Library: library, Device: s.queue.ID(), Version: version, Text: text}}))
	request.Slow = true
	a := c.client.Query(request)
	result = c.result(s, a)
	if result == success || library.RefusalLasts(int32(result)-op.LibraryStatusBase) {
		known.remember(key, libraryAnswer{a.Data, result})
	}
	return a.Data, result
}

func (l *libraryState) remember(key xxh3.Uint128, a libraryAnswer) {
	if l.answers == nil || l.answerBytes > maxAnswerBytes {
		l.answers, l.answerBytes = map[xxh3.Uint128]libraryAnswer{}, 0
	}
	l.answers[key] = a
	l.answerBytes += len(a.data) + answerOverhead
}

// runLibrary queues a compute call. The first of each shape waits for the library to take it, so that a refusal is the library's own.
func (c *call) runLibrary(w *libraryWork) abi.CUresult {
	st, result := c.workStream(w.stream)
	if result != success {
		return result
	}
	if w.Version, result = c.libraryVersion(st.session.device, w.Library); result != success {
		return result
	}
	known := &st.session.libraries
	kernel := known.kernel(w)
	for rest := w.Pointers; len(rest) > 0 && len(c.host.items) > 0; rest = rest[8:] {
		if c.pointsToPinned(rest) {
			return c.refuseHostPointer(kernel.Name)
		}
	}

	o := st.newOp(command.Exec)
	o.Payload = w.Append(o.Payload)
	if c.aliases > 0 {
		c.replaceAliases(o.Payload[len(o.Payload)-len(w.Pointers):])
	}
	shape := known.shapeOf(w)
	if st.capture != nil {
		captured := &launchWork{context: st.context, payload: bytes.Clone(o.Payload), kernel: kernel, items: libraryItems}
		c.client.Discard(o)
		if !known.accepted[shape] {
			if result := c.askVerdict(captured); result != success { // a library's refusal does not invalidate the capture
				return result
			}
			known.accept(shape)
		}
		return c.captureNode(st, work{kind: abi.CU_GRAPH_NODE_TYPE_KERNEL, launch: captured}, success)
	}
	o.Flags = command.Launch | command.Anywhere
	o.Kernel, o.Items = kernel, libraryItems
	if known.accepted[shape] || st.mustDefer() {
		st.submit(o)
		return success
	}
	accepted, result := c.submitForVerdict(st, o)
	if accepted {
		known.accept(shape)
	}
	return result
}

func (l *libraryState) accept(shape xxh3.Uint128) {
	if l.accepted == nil || len(l.accepted) == maxLibraryShapes {
		l.accepted = map[xxh3.Uint128]bool{}
	}
	l.accepted[shape] = true
}

func (l *libraryState) kernel(w *libraryWork) *engine.Kernel {
	named := &l.kernels[w.ordering]
	k := (*named)[w.name]
	if k == nil {
		name := strings.Clone(w.name)
		k = &engine.Kernel{Name: name, Label: name, Ordering: w.ordering}
		if *named == nil {
			*named = map[string]*engine.Kernel{}
		}
		(*named)[k.Name] = k
	}
	return k
}

// shapeOf digests what a library's verdict on a call can depend on.
func (l *libraryState) shapeOf(w *libraryWork) xxh3.Uint128 {
	l.shape = append(l.shape[:0], w.Description...)
	for rest := w.Pointers; len(rest) > 0; rest = rest[8:] {
		address := binary.LittleEndian.Uint64(rest)
		if address != 0 { // a null pointer counts as an alignment of its own
			address |= maxAlignment
		}
		l.shape = append(l.shape, byte(bits.TrailingZeros64(address)))
	}
	return xxh3.Hash128Seed(l.shape, uint64(w.Library))
}
