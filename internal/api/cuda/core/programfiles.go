package core

import (
	"path/filepath"
	"strings"

	"durans/internal/protocol/control"
)

// noteProgramFiles gives the engine the front's newest account of where the program finds its libraries, and returns that account.
func (d *driver) noteProgramFiles() control.ProgramFiles {
	files := parseProgramFiles(d.front.programFiles())
	d.client.SetProgramFiles(files)
	return files
}

// parseProgramFiles reads program_files of shared.h.
func parseProgramFiles(text string) control.ProgramFiles {
	files := control.ProgramFiles{Libraries: map[string]string{}}
	seen := map[string]bool{}
	for line := range strings.SplitSeq(text, "\n") {
		library, given, ok := strings.Cut(line, "\t")
		path, err := filepath.Abs(given)
		switch {
		case !ok || err != nil:
		case library != "":
			files.Libraries[library] = path
		case !seen[path]:
			seen[path] = true
			files.Folders = append(files.Folders, path)
		}
	}
	return files
}
