//go:build compat

package compat

import (
	"debug/elf"
	"fmt"
	"path/filepath"
	"testing"

	"durans/test/harness"
)

// exportsOf returns a library's functions, each with its version.
func exportsOf(t *testing.T, path string) map[string]bool {
	t.Helper()
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	symbols, err := file.DynamicSymbols()
	if err != nil {
		t.Fatal(err)
	}
	exports := map[string]bool{}
	for _, s := range symbols {
		if s.Section != elf.SHN_UNDEF && elf.ST_TYPE(s.Info) == elf.STT_FUNC {
			exports[s.Name+"@"+s.Version] = true
		}
	}
	return exports
}

func TestEverySymbolOfCuBLASResolves_Extra(t *testing.T) {
	for major, prefix := range map[int]string{12: harness.PyTorch(t), 13: harness.LlamaCpp(t)} {
		for _, library := range []string{"cublas", "cublasLt"} {
			name := fmt.Sprintf("lib%s.so.%d", library, major)
			ours, theirs := exportsOf(t, harness.Built(t, "lib/durans/cuda/"+name)), exportsOf(t, filepath.Join(prefix, "lib", name))
			if !theirs["cublasCreate_v2@"+name] && !theirs["cublasLtCreate@"+name] {
				t.Fatalf("the symbols of NVIDIA's %s were not read", name)
			}
			for symbol := range theirs {
				if !ours[symbol] {
					t.Errorf("%s lacks %s", name, symbol)
				}
			}
		}
	}
}

func TestPyTorchLoadsWithEverySymbolBound_Extra(t *testing.T) {
	const script = `import torch; print(sorted({line.split()[-1] for line in open("/proc/self/maps") if "libcublas" in line}))`
	program := harness.New("env", "LD_BIND_NOW=1", filepath.Join(harness.PyTorch(t), "bin", "python"), "-c", script)
	folder, err := filepath.EvalSymlinks(harness.Built(t, "lib/durans/cuda"))
	if err != nil {
		t.Fatal(err)
	}
	program.Under("--cuda-libs", harness.CUDASim(t)).Succeed(t).WantStdout(fmt.Sprintf("['%s/libcublas.so.12', '%[1]s/libcublasLt.so.12']\n", folder))
}
