package rig

import (
	"maps"
	"slices"

	"durans/internal/command"
	"durans/internal/inject/tape"
	"durans/internal/opencl/op"
)

// Outputs is what a program gets from its device.
type Outputs struct {
	// Reads has the sizes that its reads come in.
	Reads  []uint64
	Prints bool
	// Fences says that some of it may pass through a global space.
	Fences bool
}

func outputs(t *tape.Tape) (o Outputs) {
	sizes := map[uint64]bool{}
	for i := range t.Steps {
		s := &t.Steps[i]
		if o.Prints = o.Prints || len(s.Printed) > 0; s.Pieces != nil {
			sizes[t.Length(s)] = true
		}
		o.Fences = o.Fences || inFence(s)
	}
	o.Reads = slices.Sorted(maps.Keys(sizes))
	return o
}

// inFence reports whether a step is one of a fence's kernels, which are not launches of the program's.
func inFence(s *tape.Step) bool {
	return s.Kind == command.Exec && s.Flags&command.Launch == 0 && len(s.Payload) > 0 && op.Verb(s.Payload[0]) == op.Run
}
