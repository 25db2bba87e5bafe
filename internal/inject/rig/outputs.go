package rig

import (
	"maps"
	"slices"

	"durans/internal/inject/tape"
)

// Outputs is what a program gets from its device.
type Outputs struct {
	// Reads has the sizes that its reads come in.
	Reads  []uint64
	Prints bool
}

func outputs(t *tape.Tape) (o Outputs) {
	sizes := map[uint64]bool{}
	for i := range t.Steps {
		s := &t.Steps[i]
		if o.Prints = o.Prints || len(s.Printed) > 0; s.Pieces != nil {
			sizes[t.Length(s)] = true
		}
	}
	o.Reads = slices.Sorted(maps.Keys(sizes))
	return o
}
