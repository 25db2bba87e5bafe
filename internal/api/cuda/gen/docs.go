package main

import (
	"slices"
	"strings"

	"durans/internal/api/cuda/table"
)

func printDocs(p *printer, l libraries) {
	p.Line("# CUDA calls\n")
	p.Line("This page lists every call of `libcuda` and `libcudart`, in CUDA 12 and 13. A name stands for all its versions, unless the")
	p.Line("lists part them. A refused call returns error 801, \"operation not supported\", and the first call of each feature prints the remedy.")
	printLibraryDocs(p, "Driver API", l.driver)
	printLibraryDocs(p, "Runtime API", l.runtime)
	p.Line("\nThe runtime also refuses the kernels and variables of a file that has a `__managed__` variable, and the planar, normalized and")
	p.Line("compressed kinds of `cudaChannelFormatDesc`.")
}

func printLibraryDocs(p *printer, title string, l *table.Library) {
	printCallTables(p, l, title+": supported", title+": refused", nameList)
}

// printCallTables prints a library's supported and refused calls under two headings. list spells the symbols of one row.
func printCallTables(p *printer, l *table.Library, supported, refused string, list func([]string) string) {
	p.Line("\n## %s\n\n| Subject | Calls |\n|---|---|", supported)
	var sections []string
	symbols := map[string][]string{}
	for _, c := range l.CallsOf(table.Local, table.Query, table.Create, table.Work) {
		sections = append(sections, c.Section)
		symbols[c.Section] = append(symbols[c.Section], c.Symbol)
	}
	for _, section := range slices.Compact(sections) {
		p.Line("| %s | %s |", section, list(symbols[section]))
	}
	p.Line("\n## %s\n\n| Feature | Remedy | Calls |\n|---|---|---|", refused)
	for _, f := range l.Features {
		p.Line("| %s | %s | %s |", exported(f.Name), exported(f.Remedy), list(f.Symbols))
	}
}

func nameList(symbols []string) string {
	var names []string
	for _, symbol := range symbols {
		if name := "`" + table.BaseName(symbol) + "`"; !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, " ")
}
