package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"durans/internal/api/cuda/table"
)

// mathsLibraries has the title of each library that the worker runs, by the name of its table. That is also the name of its thin library's
// folder, which has a header NAME.h that includes ../thin/thin.h and encoders_gen.h, and declares what the table's expressions use.
var mathsLibraries = map[string]string{"cublas": "cuBLAS", "cublaslt": "cuBLASLt", "cudnn": "cuDNN"}

func init() {
	add := func(path, name string, print func(*printer, *table.Library)) {
		outputs[fmt.Sprintf(path, name)] = func(p *printer, l libraries) { print(p, l.maths[name]) }
	}
	add("internal/api/cuda/include/%s_gen.h", "maths", printMathsHeader)
	add("internal/api/cuda/abi/dnn/%s_gen.go", "cudnn", printCuDNNConstants)
	for name := range mathsLibraries {
		add("internal/api/cuda/include/%s_gen.h", name, printMathsHeader)
		add("internal/api/cuda/%s/encoders_gen.h", name, printEncoderPrototypes)
		add("internal/api/cuda/%s/exports_gen.c", name, printMathsExports)
		add("test/cudasim/exports/%s_gen.c", name, printMathsStandIn)
		add("docs/reference/%s-calls.md", name, printMathsDocs)
	}
}

func loadMaths() (all map[string]*table.Library, err error) {
	all = map[string]*table.Library{}
	for name := range mathsLibraries {
		if all[name], err = table.Load(name); err != nil {
			return nil, err
		}
	}
	all["maths"], err = table.Load("maths")
	return all, err
}

func mathsPrototype(l *table.Library, c table.Call) string {
	c.Result = cmp.Or(c.Result, l.Status)
	return runtimePrototype(c, c.Symbol)
}

func printMathsHeader(p *printer, l *table.Library) {
	base := "driver"
	if l.Uses != nil {
		base = l.Uses.Name
	}
	p.Line("// What Durans supports of %s, in all major versions. A call is declared by its symbol.", cmp.Or(mathsLibraries[l.Name], "the libraries' common types"))
	p.Line("#pragma once\n\n#include \"%s_gen.h\"\n", base)
	p.Line("#ifdef __cplusplus\nextern \"C\" {\n#endif\n")
	printCTypes(p, l, func(_ table.Only, print func()) { print() })
	for _, c := range l.Calls {
		p.Line("%s;", mathsPrototype(l, c))
	}
	p.Line("\n#ifdef __cplusplus\n}\n#endif")
}

func printCuDNNConstants(p *printer, l *table.Library) {
	p.Line("// Package dnn is the constants of cuDNN in Go.\npackage dnn")
	for _, t := range l.Types {
		if t.Kind != table.Enum {
			continue
		}
		p.Line("\n// The members of %s.\nconst (", t.Name)
		for _, m := range t.Members {
			p.Line("%s = %d", m.Name, m.Value)
		}
		p.Line(")")
	}
}

func printMathsRefusals(p *printer, l *table.Library) {
	for i, feature := range l.Features {
		p.Line("\nstatic const struct feature feature%d = {%q, %q};", i, feature.Name, feature.Remedy)
		for _, symbol := range feature.Symbols {
			p.Line("REFUSED(%s, feature%d)", symbol, i)
		}
	}
}

// printMathsStandIn prints exports that pass each argument to Go in a word. A call's number is its index in the table.
func printMathsStandIn(p *printer, l *table.Library) {
	p.Line("#include \"exports.h\"\n\n#include \"../../../internal/api/cuda/include/%s_gen.h\"\n", l.Name)
	notSupported := slices.IndexFunc(l.Type(l.Status).Members, func(m table.Constant) bool { return strings.HasSuffix(m.Name, "_NOT_SUPPORTED") })
	p.Line("#define NOT_SUPPORTED %s\n", l.Type(l.Status).Members[notSupported].Name)
	for number, c := range l.Calls {
		words := table.Join(c.Params, func(v table.Variable) string {
			if v.Stars == 0 && (v.Unqualified() == "float" || v.Unqualified() == "double") {
				return v.Unqualified() + "_word(" + v.Name + ")"
			}
			return "(uint64_t)" + v.Name
		})
		if c.Result == "" {
			p.Line("%s { return status_of(%d, (uint64_t[]){%s}); }", mathsPrototype(l, c), number, cmp.Or(words, "0"))
			continue
		}
		words = strings.TrimPrefix(words+", 0", ", ")
		p.Line("%s { return (%s)result_of(%d, (uint64_t[]){%s}, %d); }", mathsPrototype(l, c), c.Result, number, words, len(c.Params))
	}
	printMathsRefusals(p, l)
}

func printMathsDocs(p *printer, l *table.Library) {
	list := func(symbols []string) string {
		shown := slices.DeleteFunc(slices.Clone(symbols), func(symbol string) bool { return strings.HasSuffix(symbol, "_64") })
		return "`" + strings.Join(shown, "` `") + "`"
	}
	p.Line("# %s calls\n", mathsLibraries[l.Name])
	p.Line("This page lists every symbol of %s. One that ends in `_64` is treated like the symbol without that suffix.", mathsLibraries[l.Name])
	p.Line("A refused call returns the library's status for \"not supported\", and the first call of each prints the remedy.")
	printCallTables(p, l, "Supported", "Refused", list)
}
