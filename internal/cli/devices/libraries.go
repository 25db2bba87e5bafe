package devices

import (
	"slices"
	"strings"

	"durans/internal/protocol/control"
)

func (d *Device) setLibraries(all []control.Library) {
	for _, library := range all {
		if library.Path == "" && library.Name != control.AllLibraries {
			d.absent = append(d.absent, library.Name)
		} else {
			d.Libraries = append(d.Libraries, library)
		}
	}
}

// AbsentLibraries names the libraries and tools that the machine of some devices does not have. It is empty if there are none.
func AbsentLibraries(devices []Device) string {
	for _, d := range devices {
		if len(d.absent) > 0 {
			return strings.Join(d.absent, ", ")
		}
	}
	return ""
}

// Libraries returns what the workers of one machine's devices would use beside the driver.
func Libraries(devices []Device) (all []control.Library) {
	for _, d := range devices {
		for _, library := range d.Libraries {
			if !slices.Contains(all, library) {
				all = append(all, library)
			}
		}
	}
	return all
}

// LibraryText describes a library in one line.
func LibraryText(l control.Library) string {
	if l.Problem != "" {
		return l.Problem
	}
	return strings.TrimSpace(l.Name+" "+l.Version) + " is " + l.Path
}

// libraryLines describes the libraries of each machine that has some of the devices.
func libraryLines(devices []Device) (lines []string) {
	for _, d := range devices {
		for _, library := range d.Libraries {
			line := LibraryText(library)
			if d.Server != "" {
				line = "on " + d.Server + ", " + line
			}
			if !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}
