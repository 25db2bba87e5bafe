package probe

import (
	"cmp"
	"slices"

	"durans/internal/kernel/instrument"
)

const (
	// Units are traced until they have wantedWork instructions, but from minUnits to maxUnits of them, and at most maxItems work-items.
	wantedWork         = 300_000
	minUnits, maxUnits = 3, 256
	maxItems           = 8192
	// maxWords bounds the traces of one launch.
	maxWords = 1 << 20
)

// Traces is a sample of a launch's units: its work-groups, or its work-items if the kernel cannot tell groups apart.
type Traces struct {
	// Grid has all three dimensions, and Local is the size of a unit.
	Grid  Grid
	Units [][]Trace
}

// Trace is what one work-item did.
type Trace struct {
	// Item is its global id less the offset.
	Item [3]uint64
	// Weight is how many work-items of its path it stands for.
	Weight float64
	// Words has each lane of each of its instrument.Traced results, in order. Cut says that there was no room for the rest.
	Words []uint64
	Cut   bool

	index uint64
	path  *route
}

// Trace runs the launch that the census is of. Unless grouping, it takes one unit for all, whatever their paths.
func (p Profiler) Trace(d Device, l Launch, c *Census, grouping bool) (Traces, error) {
	run, err := p.prepare(d, l)
	if err != nil || run.items() == 0 {
		return Traces{}, err
	}
	t := Traces{Grid: run.grid}
	if !p.grouped {
		t.Grid.Local = [3]uint64{1, 1, 1}
	}
	if grouping {
		t.choose(c)
	} else {
		t.add(run.items() / 2)
	}
	size := uint64(len(t.Units[0]))
	room := 1 + max(1, min(c.words, maxWords/size/uint64(len(t.Units))))
	if run, err = p.watching(d, l, room*size*uint64(len(t.Units))); err != nil {
		return t, err
	}
	run.watch.Set(instrument.Room, room)
	for i, unit := range t.Units {
		run.watch.Set(instrument.Slots+2*int(unit[0].index%instrument.SlotCount), unit[0].index+1, run.traceStart()+uint64(i)*size*room)
	}
	if err := t.weigh(run, c, grouping); err != nil {
		return t, err
	}
	for i, unit := range t.Units {
		for j := range unit {
			at := int(run.traceStart() + (uint64(i)*size+uint64(j))*room)
			filled := run.watch.Word(at)
			unit[j].Cut, unit[j].Words = filled >= room, make([]uint64, min(filled, room-1))
			for k := range unit[j].Words {
				unit[j].Words[k] = run.watch.Word(at + 1 + k)
			}
		}
	}
	return t, nil
}

func (t *Traces) choose(c *Census) {
	size, work := box{size: t.Grid.Local}.items(), uint64(0)
	most := max(minUnits, min(maxUnits, maxItems/int(size)))
	c.draw(2*most, func(item, each uint64) bool {
		if len(t.Units) < 2*most && t.add(item) {
			work += each * size
		}
		return len(t.Units) >= most || len(t.Units) >= minUnits && work >= wantedWork
	})
}

// add takes the unit that a work-item is in, unless its slot is taken.
func (t *Traces) add(item uint64) bool {
	global, local := t.Grid.Global, t.Grid.Local
	first := idOf(item, global)
	unit := make([]Trace, box{size: local}.items())
	for i := range unit {
		for d, id := range idOf(uint64(i), local) {
			unit[i].Item[d] = first[d] - first[d]%local[d] + id
		}
		unit[i].index = (unit[i].Item[2]*global[1]+unit[i].Item[1])*global[0] + unit[i].Item[0]
	}
	if slices.ContainsFunc(t.Units, func(u []Trace) bool { return u[0].index%instrument.SlotCount == unit[0].index%instrument.SlotCount }) {
		return false
	}
	t.Units = append(t.Units, unit)
	return true
}

// weigh runs the launch, and shares each path's work-items among those of it that were traced.
func (t *Traces) weigh(run *launch, c *Census, grouping bool) error {
	var all []*Trace
	for _, unit := range t.Units {
		for i := range unit {
			all = append(all, &unit[i])
		}
	}
	slices.SortFunc(all, func(a, b *Trace) int { return cmp.Compare(a.index, b.index) })
	traced, rest, end := map[*route]float64{}, all, uint64(0)
	err := run.records(func(items uint64, record []byte) {
		for end += items; len(rest) > 0 && rest[0].index < end; rest = rest[1:] {
			key, _, _ := c.read(run.plan.Counters, record)
			rest[0].path = c.pathOf(key)
			traced[rest[0].path]++
		}
	})
	if err != nil {
		return err
	}
	for _, trace := range all {
		if trace.Weight = float64(run.items()) / float64(len(all)); grouping {
			trace.Weight = float64(max(trace.path.items, 1)) / traced[trace.path]
		}
	}
	return nil
}
