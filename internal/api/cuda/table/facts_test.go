package table_test

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"durans/internal/api/cuda/table"
	"durans/test/harness"
	"durans/test/harness/tier"
)

// These tests compare constants and layouts. A fact is an integer expression in C, whose value depends on the header that it is given.

const ourHeaders = "../include"

func load(t *testing.T, name string) *table.Library {
	t.Helper()
	l, err := table.Load(name)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func writeSource(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	output, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, output)
	}
	return string(output)
}

// evaluate compiles and runs a program that starts with a prelude, and returns the value of each fact.
func evaluate(t *testing.T, prelude string, facts []string, flags ...string) []int64 {
	t.Helper()
	var text strings.Builder
	fmt.Fprintf(&text, "#include <stddef.h>\n#include <stdio.h>\n%s\nint main(void) {\nconst long long facts[] = {\n", prelude)
	for _, fact := range facts {
		fmt.Fprintf(&text, "(long long)(%s),\n", fact)
	}
	text.WriteString("};\nfor (size_t i = 0; i < sizeof facts / sizeof *facts; i++) printf(\"%lld\\n\", facts[i]);\n}\n")
	source := writeSource(t, "facts.c", text.String())
	run(t, tier.Program(t, "cc"), append(flags, "-w", "-o", source+".out", source)...)

	var values []int64
	for word := range strings.FieldsSeq(run(t, source+".out")) {
		value, err := strconv.ParseInt(word, 10, 64)
		if err != nil {
			t.Fatal(err)
		}
		values = append(values, value)
	}
	if len(values) != len(facts) || len(facts) == 0 {
		t.Fatalf("%d facts have %d values", len(facts), len(values))
	}
	return values
}

// fieldFacts lists the offset, size and type of each field of a structure, and of the unnamed structures inside it.
func fieldFacts(l *table.Library, major int, outer, path string, inner *table.Type) (facts []string) {
	for _, f := range inner.Fields {
		if !f.In(major) {
			continue
		}
		field := fmt.Sprintf("((%s *)0)->%s%s", outer, path, f.Name)
		facts = append(facts, fmt.Sprintf("offsetof(%s, %s%s)", outer, path, f.Name), "sizeof "+field)
		if nested := l.Type(f.Base); nested != nil && nested.Unnamed {
			facts = append(facts, fieldFacts(l, major, outer, path+f.Name+".", nested)...)
			continue
		}
		f.Name = ""
		facts = append(facts, fmt.Sprintf("__builtin_types_compatible_p(__typeof__(%s), %s)", field, f.C()))
	}
	return facts
}

func tableFacts(l *table.Library, major int) (facts []string) {
	for _, declared := range l.Types {
		if !declared.In(major) || declared.Unnamed || declared.Kind == table.Opaque {
			continue
		}
		for _, m := range declared.Members {
			if m.In(major) {
				facts = append(facts, m.Name)
			}
		}
		if declared.Kind != table.Constants {
			facts = append(facts, "sizeof("+declared.Name+")", "_Alignof("+declared.Name+")")
		}
		if declared.Kind == table.Struct || declared.Kind == table.Union {
			facts = append(facts, fieldFacts(l, major, declared.Name, "", declared)...)
		}
	}
	return facts
}

// typedefs lets C name the runtime's types without their keywords, as the table does. NVIDIA's headers give most of them only a tag.
func typedefs(l *table.Library) string {
	withTypedef := []string{"cudaLaunchAttribute", "cudaGraphEdgeData", "cudaGraphInstantiateParams", "cudaGraphExecUpdateResultInfo"}
	var text strings.Builder
	for _, declared := range l.Types {
		hasTypedef := slices.Contains(withTypedef, declared.Name) || strings.HasSuffix(declared.Name, "_t")
		if !declared.Unnamed && !hasTypedef && (declared.Kind == table.Struct || declared.Kind == table.Enum) {
			fmt.Fprintf(&text, "typedef %s %s %[2]s;\n", declared.Kind, declared.Name)
		}
	}
	return text.String()
}

func forEachToolkit(t *testing.T, test func(t *testing.T, major int, toolkit harness.Toolkit)) {
	for _, major := range []int{12, 13} {
		t.Run(fmt.Sprint("CUDA ", major), func(t *testing.T) { test(t, major, harness.CUDAToolkit(t, major)) })
	}
}

func TestConstantsAndLayoutsAreNVIDIAs_Extra(t *testing.T) {
	driver, runtime := load(t, "driver"), load(t, "runtime")
	forEachToolkit(t, func(t *testing.T, major int, toolkit harness.Toolkit) {
		facts := append(append(tableFacts(driver, major), tableFacts(runtime, major)...), "CUDART_VERSION")
		ours := evaluate(t, `#include "runtime_gen.h"`, facts, "-I"+ourHeaders, fmt.Sprint("-DCUDART_MAJOR=", major))
		theirs := evaluate(t, "#include <cuda.h>\n#include <cuda_runtime_api.h>\n"+typedefs(runtime), facts, "-I"+toolkit.Include())
		for i, fact := range facts {
			if ours[i] != theirs[i] {
				t.Errorf("%s is %d with our header, and %d with NVIDIA's", fact, ours[i], theirs[i])
			}
		}
		t.Logf("compared %d facts", len(facts))
	})
}

// abiScope returns the declarations of package abi.
func abiScope(t *testing.T) *types.Scope {
	t.Helper()
	files := token.NewFileSet()
	var parsed []*ast.File
	for _, name := range []string{"../abi/abi.go", "../abi/abi_gen.go"} {
		file, err := parser.ParseFile(files, name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		parsed = append(parsed, file)
	}
	// No layout depends on an import, so it does no harm if one cannot be found, as under -trimpath.
	config := types.Config{Importer: importer.Default(), IgnoreFuncBodies: true, Error: func(error) {}}
	checked, _ := config.Check("abi", files, parsed, nil)
	return checked.Scope()
}

func TestGoLayoutsAreThoseOfC(t *testing.T) {
	scope, sizes := abiScope(t), types.SizesFor("gc", "amd64")
	var facts []string
	var inGo []int64
	add := func(value int64, format string, args ...any) {
		facts = append(facts, fmt.Sprintf(format, args...))
		inGo = append(inGo, value)
	}
	for _, declared := range load(t, "driver").Types {
		if declared.Kind == table.Constants || declared.Kind == table.Opaque {
			continue
		}
		goType := scope.Lookup(strings.ToUpper(declared.Name[:1]) + declared.Name[1:]).Type()
		add(sizes.Sizeof(goType), "sizeof(%s)", declared.Name)
		add(sizes.Alignof(goType), "_Alignof(%s)", declared.Name)
		if declared.Kind != table.Struct {
			continue
		}
		var fields []*types.Var
		for i := range declared.Fields {
			fields = append(fields, goType.Underlying().(*types.Struct).Field(i))
		}
		for i, offset := range sizes.Offsetsof(fields) {
			add(offset, "offsetof(%s, %s)", declared.Name, declared.Fields[i].Name)
			add(sizes.Sizeof(fields[i].Type()), "sizeof ((%s *)0)->%s", declared.Name, declared.Fields[i].Name)
		}
	}
	for i, inC := range evaluate(t, `#include "driver_gen.h"`, facts, "-I"+ourHeaders) {
		if inGo[i] != inC {
			t.Errorf("%s is %d in C, and %d in Go", facts[i], inC, inGo[i])
		}
	}
}
