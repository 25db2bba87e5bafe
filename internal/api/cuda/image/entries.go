package image

import (
	"regexp"
	"strings"
	"sync"
)

// entryStart matches the first line of a kernel, as NVIDIA's compiler and clang write it.
var entryStart = regexp.MustCompile(`^(?:\.visible |\.weak )?\.entry ([\w$]+)\(`)

// readOnDemand returns, for each kernel in some units of PTX, a function that reads the kernel. A program launches few of a
// module's kernels, and the text of all may be tens of megabytes, so each is parsed with only the unit's variables and other functions.
func readOnDemand(units []string) map[string]func() (*Contents, error) {
	readers := map[string]func() (*Contents, error){}
	whole := sync.OnceValues(func() (*Contents, error) { return ReadPTX(units...) })
	for _, unit := range units {
		entries, rest := splitEntries(unit)
		// A call through a pointer may reach a function whose address only another kernel takes.
		needsWhole := len(units) > 1 || strings.Contains(unit, ".callprototype") || strings.Contains(unit, ".calltargets")
		for name, entry := range entries {
			readers[name] = whole
			if !needsWhole {
				readers[name] = sync.OnceValues(func() (*Contents, error) { return ReadPTX(rest + entry) })
			}
		}
	}
	return readers
}

// splitEntries returns the text of each kernel that a unit defines, and all its other text.
func splitEntries(unit string) (entries map[string]string, rest string) {
	entries = map[string]string{}
	var others strings.Builder
	for unit != "" {
		line, _, _ := strings.Cut(unit, "\n")
		size := min(len(line)+1, len(unit))
		if m := entryStart.FindStringSubmatch(line); m != nil {
			if end := endOfDefinition(unit); end > 0 {
				entries[m[1]], unit = unit[:end], unit[end:]
				continue
			}
		}
		others.WriteString(unit[:size])
		unit = unit[size:]
	}
	return entries, others.String()
}

// endOfDefinition returns the length of the function with which a text begins, or zero if the function has no body.
func endOfDefinition(text string) int {
	depth := 0
	for at := 0; at < len(text); at++ {
		switch text[at] {
		case '{':
			depth++
		case '}':
			depth--
			if depth <= 0 {
				return at + 1
			}
		case ';':
			if depth == 0 && !strings.Contains(text[:at], ".pragma") {
				return 0
			}
		case '/':
			if strings.HasPrefix(text[at:], "//") {
				at += max(strings.IndexByte(text[at:], '\n'), 0)
			}
		}
	}
	return 0
}
