// Package source makes the build of an OpenCL C program self-contained, so that it gives the
// same code later and in another process, and says what about that code matters to a replay.
package source

import "strings"

// Captured is a build that no longer depends on the working folder.
type Captured struct {
	// Text has its included files inlined, between #line markers.
	Text string
	// Options has its include folders made absolute.
	Options string
	// Complete is false if the compiler may still read a file, or one of the embedded headers.
	Complete bool
	// Prints and Atomics say whether the code may call printf, or an atomic built-in.
	Prints, Atomics bool
	// Variable names a mutable program-scope or static variable, if the text plainly declares one.
	Variable string
	// Files are the headers of a build from Carry. Text and they include each by the macro that FileMacro names.
	Files []string
}

// Capture freezes the build of text with options in the absolute folder dir.
// Headers has the embedded headers of clCompileProgram by name.
func Capture(text, options, dir string, headers map[string]string) Captured {
	return capture(text, options, dir, headers, readDisk)
}

func capture(text, options, dir string, headers map[string]string, read reader) Captured {
	opts := parseOptions(options, dir)
	in := newInliner(newFinder(headers, opts.folders, dir, read), opts)
	c := Captured{Text: in.inline(text), Options: opts.text}
	c.Complete = in.complete && !opts.readsFiles
	if !c.Complete {
		c.Options = opts.withFolders(append(in.neededFolders, dir))
		c.Prints, c.Atomics = true, true
		return c
	}
	c.Prints, c.Atomics = in.uses.prints, in.uses.atomics
	if opts.allowsVariables && !strings.ContainsAny(options, "{}") {
		c.Variable = findVariable(c.Text, opts.macros)
	}
	return c
}
