package driver

import (
	"encoding/binary"
	"slices"

	"durans/internal/base/interval"
	"durans/internal/protocol/command"
	"durans/internal/worker"
)

// staleAddresses knows of the variables that the driver has moved since an earlier worker. No kernel may be given
// an address in a former place, and the program, which knows only the first place, may not be given one in the present place.
// The driver's handle of a texture counts as a place too, if it is as large as an address.
type staleAddresses struct {
	former, present places
}

// places is a set of addresses, with what each stands for. A copy of it stays as it is, so any goroutine may read one.
type places struct {
	spans interval.Set
	list  []place
}

type place struct {
	interval.Span
	owner any    // a *memory, a *literals or a *texture
	what  string // the end of a message, with the remedy
}

// Where a stale address has been found, for messages.
const (
	inMemory     = "device memory holds"
	inParameters = "a kernel's parameters hold"
	inResult     = "the program would read"
)

// movedAddress returns the what of a place that something has left.
func movedAddress(thing string) string {
	return "the address of " + thing + ", and the driver has put that at another address in the new worker; " +
		"use memory from cudaMalloc instead (Durans keeps a variable in place only if it is __device__, and its module is loaded from PTX)"
}

func (p *places) add(more ...place) {
	p.spans = slices.Clone(p.spans)
	for _, one := range more {
		p.spans = p.spans.With(one.From, one.To)
	}
	p.list = slices.Concat(p.list, more)
}

func (p *places) remove(owner any) {
	kept := slices.DeleteFunc(slices.Clone(p.list), func(one place) bool { return one.owner == owner })
	if len(kept) < len(p.list) {
		*p = places{}
		p.add(kept...)
	}
}

func (s *staleAddresses) forget(owner any) {
	s.former.remove(owner)
	s.present.remove(owner)
}

// hull returns a span that holds all the places. Most words lie outside it.
func (p *places) hull() interval.Span {
	if len(p.spans) == 0 {
		return interval.Span{}
	}
	return p.spans[0].Hull(p.spans[len(p.spans)-1])
}

// refuse returns a failure if a word points into one of the places.
func (p *places) refuse(word uint64, where string) *worker.Failure {
	if word+1 == 0 || !p.spans.Covers(word, word+1) {
		return nil
	}
	i := slices.IndexFunc(p.list, func(one place) bool { return one.From <= word && word < one.To })
	return unrecoverable("%s %s", where, p.list[i].what)
}

// scan is refuse for each aligned word of the bytes that lie at an address.
func (p *places) scan(address uint64, data []byte, where string) *worker.Failure {
	hull := p.hull()
	for at := -address % wordSize; len(p.spans) > 0 && at+wordSize <= uint64(len(data)); at += wordSize {
		if word := binary.LittleEndian.Uint64(data[at:]); word-hull.From < hull.To-hull.From {
			if f := p.refuse(word, where); f != nil {
				return f
			}
		}
	}
	return nil
}

// presentPlaces returns the places that a Read's result may not point into. There are none unless the result is for the program.
func (s *staleAddresses) presentPlaces(c *command.Command) places {
	if c.Seq == 0 || c.Seq >= command.OutsideJournal || c.Flags&(command.Digest|command.Before|command.After) != 0 {
		return places{}
	}
	return s.present
}

// check scans the result of a Read.
func (p places) check(read *piece, data []byte) *worker.Failure {
	if len(p.spans) == 0 {
		return nil
	}
	for r := range read.rows() {
		if f := p.scan(read.memory.address+r.offset, data[r.start:][:r.size], inResult); f != nil {
			return f
		}
	}
	return nil
}
