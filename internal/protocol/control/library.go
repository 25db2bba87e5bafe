package control

import "fmt"

// Library is one of a vendor's libraries or tools that a worker uses for a program, beside the driver.
// Its fields are in `durans devices --json`.
type Library struct {
	// Name is such as "libcublas.so.12".
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	// Path is the file that a worker has found, and Problem why the worker cannot use the library.
	Path    string `json:"path,omitempty"`
	Problem string `json:"problem,omitempty"`
	// Portable says that a command for the library means the same to every version, although the bits of its result may differ.
	Portable bool `json:"portable,omitempty"`
}

// AllLibraries is the Name of the one entry, with a Problem, that stands for a survey of libraries which has failed.
const AllLibraries = "libraries"

// Objection returns why a worker that has found a library cannot go on with work that began with this one, or nil.
// anyModel says that the user accepts results which differ. The error's words follow a server's name.
func (l Library) Objection(found Library, anyModel bool) error {
	switch {
	case found.Problem != "":
		return fmt.Errorf("the job uses %s %s, but %s", l.Name, l.Version, found.Problem)
	case found.Version == l.Version || l.Portable && anyModel:
		return nil
	case l.Portable:
		return fmt.Errorf("it has %s %s, and the job began with %s; results could differ, so install the same version or use --failover any-model",
			l.Name, found.Version, l.Version)
	}
	return fmt.Errorf("it has %s %s, and the job began with %s, whose choices of algorithm no other version can follow; install the same version",
		l.Name, found.Version, l.Version)
}

// ProgramFiles says where a program would have found its libraries without Durans. Only a worker of the program's own
// `durans run` heeds it: a server never loads or runs a path that a client names.
type ProgramFiles struct {
	// Libraries has, by name, the file that the dynamic linker would have loaded.
	Libraries map[string]string `json:"libraries,omitempty"`
	// Folders is where the program's other libraries are, and where they search.
	Folders []string `json:"folders,omitempty"`
}

// LibraryUse tells the coordinator of a slot's first use of a library, so that it can check the standbys.
type LibraryUse struct {
	Library Library      `json:"library"`
	Program ProgramFiles `json:"program,omitzero"`
}

// LoadLibraries asks a worker that has no client yet to load libraries. The worker answers with a LibrariesLoaded.
type LoadLibraries struct {
	// Names is empty for every library and tool that the worker knows.
	Names   []string     `json:"names,omitempty"`
	Program ProgramFiles `json:"program,omitzero"`
	// ForWork asks also for the parts that a library would load at its first call.
	ForWork bool `json:"for_work,omitempty"`
}

// LibrariesLoaded has one entry for each name that was asked for, in order.
type LibrariesLoaded struct {
	Libraries []Library `json:"libraries"`
}
