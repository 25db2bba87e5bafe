package sim

import (
	"encoding/binary"
	"time"

	"durans/internal/protocol/command"
)

// kernelKind is how a kernel behaves, and what its code shows of that.
type kernelKind uint8

const (
	repeating      kernelKind = iota
	declaredRace              // gives another result in each run, and its code shows that
	unreadable                // repeats, but nothing shows that
	hiddenRace                // gives one of two results, and nothing shows that, so the job may be lost
	unreadableRace            // gives another result in each run, and only trials show that
	crashing                  // crashes every worker
)

var kernelNames = []string{"repeating", "declared-race", "unreadable", "hidden-race", "unreadable-race", "crashing"}

func (k kernelKind) String() string { return kernelNames[k] }

// launch is one launch of the program's. A launch's payload is its number.
type launch struct {
	number uint32
	kind   kernelKind
	domain *domain
	// refused says that the driver will not take the launch.
	refused bool
	// hidden has the ranges of a launch with the Anywhere flag. Such a launch is of a function that must have this attribute.
	hidden    []command.Range
	function  command.ID
	attribute uint64
	// duration is zero but for a long kernel.
	duration time.Duration
	// uncertain says that the program could not know the launch's result beforehand, so workers must record how they came by theirs.
	uncertain bool
	// choice is what a racy launch chose in the execution that the program has seen, once chosen is set.
	choice uint64
	chosen bool
	// prints is the cell whose value the launch prints, if any, and printed says that this has come out.
	prints  *cell
	printed bool
}

func (l *launch) racy() bool {
	return l.kind == declaredRace || l.kind == hiddenRace || l.kind == unreadableRace
}

// cell is what the program expects of one cell at one moment.
//
// A cell that a racy launch has fed can have many values. The first that the program sees fixes the choices
// of those launches, and all that it sees later must agree with them. So the check is that the program has seen one execution.
type cell struct {
	value uint64
	known bool
	// An unknown cell is what a launch has made of two others.
	launch     *launch
	old, input *cell
}

// derivation is how a worker came by a value.
type derivation struct {
	launch             *launch
	old, input, choice uint64
}

// value is what a kernel makes of a cell and one of its input's.
func (d derivation) value() uint64 {
	v := uint64(d.launch.number)
	for _, part := range [...]uint64{d.old, d.input, d.choice} {
		v = (v ^ part) * 0x9E3779B97F4A7C15
		v ^= v >> 29
	}
	return v
}

// model knows what the program's results may be.
type model struct {
	launches    []*launch
	derivations map[uint64]derivation // by value, for every run of an uncertain launch on any worker
}

func newModel() *model { return &model{derivations: map[uint64]derivation{}} }

func (m *model) newLaunch(kind kernelKind, d *domain) *launch {
	l := &launch{number: uint32(len(m.launches) + 1), kind: kind, domain: d}
	m.launches = append(m.launches, l)
	return l
}

func (m *model) launchOf(payload []byte) *launch {
	return m.launches[binary.LittleEndian.Uint32(payload)-1]
}

// expect returns the cell that a launch makes of two others.
func (l *launch) expect(old, input *cell) *cell {
	if old.known && input.known && !l.racy() {
		return &cell{known: true, value: derivation{launch: l, old: old.value, input: input.value}.value()}
	}
	l.uncertain = true
	return &cell{launch: l, old: old, input: input}
}

// observe reports whether a cell can have this value, given all that the program has seen so far, to which it adds the value.
func (m *model) observe(c *cell, value uint64) bool {
	if c.known {
		return c.value == value
	}
	d, derived := m.derivations[value]
	if !derived || d.launch != c.launch || d.launch.chosen && d.launch.choice != d.choice {
		return false
	}
	d.launch.choice, d.launch.chosen = d.choice, true
	c.value, c.known = value, true
	return m.observe(c.old, d.old) && m.observe(c.input, d.input)
}
