package main

import (
	"fmt"
	"slices"
	"strings"

	"durans/internal/api/cuda/table"
)

// scalars has the Go type of each of C's own types that the table uses.
var scalars = map[string]struct {
	name string
	size int
}{
	"char": {"byte", 1}, "unsigned char": {"byte", 1}, "unsigned short": {"uint16", 2}, "int": {"int32", 4}, "unsigned": {"uint32", 4},
	"float": {"float32", 4}, "size_t": {"uint64", 8}, "uint64_t": {"uint64", 8}, "unsigned long long": {"uint64", 8}, "long long": {"int64", 8},
}

func exported(name string) string { return strings.ToUpper(name[:1]) + name[1:] }

func unqualified(v table.Variable) string { return strings.TrimPrefix(v.Base, "const ") }

// goType spells a variable's type in a package that reaches package abi through a prefix.
// A pointer to void is an abi.Pointer, which is a number, since a program may pass any value in one.
func goType(v table.Variable, prefix string) string {
	base, stars := unqualified(v), v.Stars
	name := prefix + exported(base)
	if scalar, ok := scalars[base]; ok {
		name = scalar.name
	} else if base == "void" {
		name = prefix + "Pointer"
		stars--
	}
	name = strings.Repeat("*", stars) + name
	if v.Count > 0 {
		name = fmt.Sprintf("[%d]%s", v.Count, name)
	}
	return name
}

func printABI(p *printer, l libraries) {
	p.Line("package abi\n\nimport \"unsafe\"\n")
	for _, t := range l.driver.Types {
		printGoType(p, t)
	}
	p.Line("var resultNames = map[CUresult]string{")
	for _, m := range l.driver.Type("CUresult").Members {
		p.Line("%s: %[1]q,", m.Name)
	}
	p.Line("}")
}

func printGoType(p *printer, t *table.Type) {
	switch t.Kind {
	case table.Handle, table.Callback:
		p.Line("type %s uintptr\n", t.Name)
	case table.Opaque:
		p.Line("type %s struct{}\n", t.Name)
	case table.Alias:
		p.Line("type %s %s\n", exported(t.Name), scalars[t.Base].name)
	case table.Enum:
		p.Line("type %s int32\n", t.Name)
		fallthrough
	case table.Constants:
		p.Line("const (")
		for _, m := range t.Members {
			p.Line("%s %s = %d", m.Name, t.Name, m.Value)
		}
		p.Line(")\n")
	case table.Struct:
		p.Line("type %s struct {", t.Name)
		for _, f := range t.Fields {
			p.Line("%s %s", exported(f.Name), goType(f, ""))
		}
		p.Line("}\n")
	case table.Union:
		printGoUnion(p, t)
	}
}

// printGoUnion gives a union the size of its member for padding, which every union has, and a method for each other member.
// Every union also holds a pointer, which decides its alignment.
func printGoUnion(p *printer, t *table.Type) {
	isPadding := func(f table.Variable) bool { return f.Name == "pad" || f.Name == "reserved" }
	padding := t.Fields[slices.IndexFunc(t.Fields, isPadding)]
	p.Line("type %s struct {\n_ [0]uint64\nRaw %s\n}\n", t.Name, goType(padding, ""))
	for _, f := range t.Fields {
		if !isPadding(f) {
			p.Line("func (u *%s) %s() *%s { return (*%[3]s)(unsafe.Pointer(u)) }\n", t.Name, exported(f.Name), goType(f, ""))
		}
	}
}

// method returns a call's name in Go. The name keeps the symbol's version only if the table has the call in several versions.
func method(l *table.Library, c table.Call) string {
	base := table.BaseName(c.Symbol)
	name := strings.TrimPrefix(base, "cu")
	if slices.ContainsFunc(l.Calls, func(other table.Call) bool { return other.Symbol != c.Symbol && table.BaseName(other.Symbol) == base }) {
		name += strings.ToUpper(strings.TrimPrefix(c.Symbol[len(base):], "_"))
	}
	return name
}
