package table_test

import (
	"cmp"
	"fmt"
	"testing"

	"durans/internal/api/cuda/table"
	"durans/test/harness"
	"durans/test/harness/tier"
)

func TestCuDNNsConstantsAndLayoutsAreNVIDIAs_Extra(t *testing.T) {
	cudnn := load(t, "cudnn")
	forEachToolkit(t, func(t *testing.T, major int, toolkit harness.Toolkit) {
		facts := tableFacts(cudnn, major)
		// The worker sizes lists by the table's own idea of each type.
		for _, declared := range cudnn.Types {
			if size := cudnn.SizeOf(declared.Name); size > 0 {
				facts = append(facts, fmt.Sprintf("1 / (sizeof(%s) == %d)", declared.Name, size))
			}
		}
		ours := evaluate(t, `#include "cudnn_gen.h"`, facts, "-I"+ourHeaders)
		theirs := evaluate(t, "#include <cudnn.h>", facts, "-I"+toolkit.Include(), "-I"+harness.CuDNNHeaders(t, major))
		for i, fact := range facts {
			if ours[i] != theirs[i] {
				t.Errorf("%s is %d with our header, and %d with NVIDIA's", fact, ours[i], theirs[i])
			}
		}
		t.Logf("compared %d facts", len(facts))
	})
}

func TestCuDNNsSignaturesAreNVIDIAs_Extra(t *testing.T) {
	cudnn := load(t, "cudnn")
	text := "#include <cudnn.h>\n"
	for _, c := range cudnn.Calls {
		text += sameType("decltype(&"+c.Symbol+")", cmp.Or(c.Result, cudnn.Status), c.Params)
	}
	forEachToolkit(t, func(t *testing.T, major int, toolkit harness.Toolkit) {
		run(t, tier.Program(t, "clang-15"), "-fsyntax-only", "-nostdinc++", "-w", "-ferror-limit=0", "-fno-caret-diagnostics",
			"-I"+toolkit.Include(), "-I"+harness.CuDNNHeaders(t, major), writeSource(t, "checks.cpp", text))
	})
}

// The smallest numbers begin the requests that the table does not describe.
func TestNoCallOfCuDNNHasASmallID(t *testing.T) {
	for _, c := range load(t, "cudnn").CallsOf(table.Create, table.Query, table.Work) {
		if c.ID() < 256 {
			t.Errorf("%s has the ID %d", c.Symbol, c.ID())
		}
	}
}
