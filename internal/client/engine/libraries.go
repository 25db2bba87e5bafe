package engine

import (
	"slices"

	"durans/internal/protocol/control"
)

// SetProgramFiles says where later workers on this machine should look for the libraries that they run for the program.
func (e *Engine) SetProgramFiles(files control.ProgramFiles) { e.programFiles = files }

// UseLibrary says that the program has begun to use one of the libraries of a slot's worker,
// so that only a server with the same version will do.
func (e *Engine) UseLibrary(slot int, library control.Library) {
	s := e.slots[slot]
	if slices.ContainsFunc(s.libraries, func(l control.Library) bool { return l.Name == library.Name }) {
		return
	}
	s.libraries = append(s.libraries, library)
	if s.migration != nil && s.migration.target != nil { // that worker was chosen with no regard to the library
		s.migration.target.outdated = true
	}
	e.tell(s, control.FromClient{Uses: &control.LibraryUse{Library: library, Program: e.programFiles}})
}
