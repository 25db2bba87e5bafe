package table_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"durans/internal/api/cuda/table"
	"durans/test/harness"
	"durans/test/harness/tier"
)

// isStandIn reports whether a fact is about a type that the table has only for its size, since such values are only ever pointed to.
func isStandIn(fact string) bool {
	return strings.Contains(fact, "__half") || strings.Contains(fact, "__nv_bfloat16") || strings.HasPrefix(fact, "_Alignof(cu") && strings.HasSuffix(fact, "Complex)")
}

func TestCuBLASsConstantsAndLayoutsAreNVIDIAs_Extra(t *testing.T) {
	lt := load(t, "cublaslt")
	forEachToolkit(t, func(t *testing.T, major int, toolkit harness.Toolkit) {
		var facts []string
		for l := lt; l != nil; l = l.Uses {
			facts = append(facts, slices.DeleteFunc(tableFacts(l, major), isStandIn)...)
			// The worker sizes lists by the table's own idea of each type.
			for _, declared := range l.Types {
				if size := l.SizeOf(declared.Name); size > 0 && declared.In(major) && !isStandIn(declared.Name) {
					facts = append(facts, fmt.Sprintf("1 / (sizeof(%s) == %d)", declared.Name, size))
				}
			}
		}
		ours := evaluate(t, `#include "cublaslt_gen.h"`, facts, "-I"+ourHeaders)
		theirs := evaluate(t, "#include <cublasLt.h>", facts, "-I"+toolkit.Include(), "-I"+harness.CuBLASHeaders(t, major))
		for i, fact := range facts {
			if ours[i] != theirs[i] {
				t.Errorf("%s is %d with our header, and %d with NVIDIA's", fact, ours[i], theirs[i])
			}
		}
		t.Logf("compared %d facts", len(facts))
	})
}

// Some of the calls are overloaded in C++, so each is cast to the table's type, which fails unless one has exactly that type.
func TestCuBLASsSignaturesAreNVIDIAs_Extra(t *testing.T) {
	libraries := []*table.Library{load(t, "cublas"), load(t, "cublaslt")}
	forEachToolkit(t, func(t *testing.T, major int, toolkit harness.Toolkit) {
		text := "#include <cublasLt.h>\n"
		for _, l := range libraries {
			for _, c := range l.Calls {
				if c.Result == "" {
					c.Result = l.Status
				}
				text += fmt.Sprintf("%s (*pointer_to_%s)(%s) = %[2]s;\n", c.Result, c.Symbol, table.CParams(c.Params))
			}
		}
		run(t, tier.Program(t, "clang-15"), "-fsyntax-only", "-w", "-ferror-limit=0", "-fno-caret-diagnostics",
			"-I"+toolkit.Include(), "-I"+harness.CuBLASHeaders(t, major), writeSource(t, "checks.cpp", text))
	})
}
