package driver

import (
	"cmp"
	"slices"

	"durans/internal/api/cuda/op"
	"durans/internal/base/interval"
	"durans/internal/protocol/command"
	"durans/internal/worker"
)

// literalGap is the most bytes between two literals that count as one place. It keeps a module's places few.
const literalGap = 4 << 10

const movedLiteral = "the address of a string literal or other constant data of a module, and the driver has put that at another address " +
	"in the new worker; store an index or a copy of the data instead"

// literals stands for all of a module's literals that the driver may move. Nothing writes them, so checkpoints leave them out,
// but a kernel may have stored the address of one.
type literals struct{ device *device }

// createLiterals compares where a module's literals are with where they were in earlier workers.
func (d *Driver) createLiterals(c *command.Command, spec *op.Literals) *worker.Failure {
	mod := lookUp[module](d, spec.Module)
	if mod == nil {
		return missing(spec.Module)
	}
	defer mod.device.enter()()
	var spans []interval.Span
	for _, name := range spec.Names {
		address, size, r := mod.locate(name)
		if r != success {
			return classify(r)
		}
		spans = append(spans, placeAt(address, size))
	}
	present := joinNeighbours(spans)
	isPresent := func(other []interval.Span) bool { return slices.Equal(other, present) }
	if !slices.ContainsFunc(spec.Places, isPresent) {
		spec.Places = append(spec.Places, present)
		d.client.Amend(c.Object, op.Spec{Literals: spec}.Encode())
	}
	l := &literals{mod.device}
	if !isPresent(spec.Places[0]) {
		d.stale.present.add(l.places(present)...)
	}
	d.stale.former.add(l.places(slices.Concat(slices.DeleteFunc(spec.Places, isPresent)...))...)
	d.add(c.Object, l)
	return nil
}

func (l *literals) places(spans []interval.Span) (list []place) {
	for _, span := range spans {
		if span.From < span.To {
			list = append(list, place{span, l, movedLiteral})
		}
	}
	return list
}

func joinNeighbours(spans []interval.Span) (joined []interval.Span) {
	slices.SortFunc(spans, func(a, b interval.Span) int { return cmp.Compare(a.From, b.From) })
	for _, span := range spans {
		if last := len(joined) - 1; last >= 0 && span.From <= joined[last].To+literalGap {
			joined[last] = joined[last].Hull(span)
		} else {
			joined = append(joined, span)
		}
	}
	return joined
}
