package cudapath

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"durans/internal/base/layout"
)

// machine makes the files under a new working folder, and hides this machine's own libraries. It returns the folder, with a final slash.
func machine(t *testing.T, files ...string) string {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	root += "/a [machine]/"
	for _, file := range files {
		if err := os.MkdirAll(filepath.Dir(root+file), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(root+file, []byte("\x00/gone/libcuda.so.1\x00"+root+"cached/libcuda.so.1\x00/lib/libc.so.6\x00"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	cache, folders, toolkit := linkerCache, systemFolders, defaultToolkit
	t.Cleanup(func() { linkerCache, systemFolders, defaultToolkit = cache, folders, toolkit })
	linkerCache, systemFolders, defaultToolkit = root+"cache", []string{root + "usr/lib"}, root+"usr/local/cuda"
	return root
}

// search reads settings such as "named=x program=y PATH=z", whose paths are under root.
func search(root, settings string) Search {
	values := map[string]string{}
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		values[name] = root + value
	}
	return Search{Named: values["named"], Program: filepath.SplitList(values["program"]), Getenv: func(name string) string { return values[name] }}
}

func TestDrivers(t *testing.T) {
	root := machine(t, "cache", "named/"+Driver, "path/"+Driver, "cached/"+Driver, "environment/lib/libcublas.so.12")
	for settings, want := range map[string]string{
		"": "cached", "LD_LIBRARY_PATH=path": "path", "LD_LIBRARY_PATH=path named=named": "named", "named=environment": "cached",
	} {
		if got := search(root, settings).Drivers(); got[0] != root+want+"/"+Driver {
			t.Errorf("with %q, found %q", settings, got)
		}
	}
}

const packages = "venv/lib/python3.12/site-packages"

func TestLibrary(t *testing.T) {
	const name = "libcublas.so.13"
	root := machine(t, packages+"/nvidia/cu13/lib/"+name, "conda/lib/"+name, "toolkit/targets/x86_64-linux/lib/"+name, "path/"+name, "rpath/"+name,
		"durans/cuda/"+name, "durans/"+layout.WorkerName)
	for _, c := range []struct{ settings, preferred, want string }{
		{"", "", ""},
		{"named=venv LD_LIBRARY_PATH=path", "rpath", packages + "/nvidia/cu13/lib"},
		{"named=" + packages, "", packages + "/nvidia/cu13/lib"},
		{"named=elsewhere LD_LIBRARY_PATH=path", "rpath", "rpath"},
		{"LD_LIBRARY_PATH=path CONDA_PREFIX=conda", "durans/cuda", "path"},
		{"LD_LIBRARY_PATH=durans/cuda CONDA_PREFIX=conda", "", "conda/lib"},
		{"program=" + packages + "/torch/lib CONDA_PREFIX=conda", "", packages + "/nvidia/cu13/lib"},
		{"CUDA_HOME=toolkit", "", "toolkit/targets/x86_64-linux/lib"},
		{"VIRTUAL_ENV=venv", "", packages + "/nvidia/cu13/lib"},
	} {
		got := search(root, c.settings).Library(name, root+c.preferred+"/"+name)
		if strings.TrimSuffix(strings.TrimPrefix(got, root), "/"+name) != c.want {
			t.Errorf("with %q, found %q and not %q", c.settings, got, c.want)
		}
	}
	if got := Near(root+packages+"/nvidia/cudnn/lib/libcudnn.so.9", name); len(got) != 1 {
		t.Errorf("found %q near cuDNN", got)
	}
	if !HoldsLibrary(root+"venv") || HoldsLibrary(root+"durans/cuda") || HoldsLibrary(root) {
		t.Error("HoldsLibrary is wrong")
	}
}

func TestTools(t *testing.T) {
	const triton = packages + "/triton/backends/nvidia/bin"
	root := machine(t, triton+"/cuobjdump", "conda/bin/cuobjdump", "conda/bin/nvcc", "path/cuobjdump", "bin/cuobjdump", "usr/bin/cuobjdump", "links/other",
		"old/lib64/python3.9/site-packages/nvidia/cu13/bin/cuobjdump")
	if err := os.Symlink(root+"conda/bin/nvcc", root+"links/nvcc"); err != nil {
		t.Fatal(err)
	}
	for settings, want := range map[string][]string{
		"": nil,
		"program=" + packages + "/torch/lib PATH=path": {triton, "path"},
		"program=conda/targets/x86_64-linux/lib":       {"conda/bin"},
		"program=conda/lib named=venv":                 {triton, "conda/bin"},
		"program=plugins":                              nil,
		"program=usr/lib":                              nil,
		"PATH=links":                                   {"conda/bin"},
		"VIRTUAL_ENV=old CUDA_HOME=conda":              {"conda/bin", "old/lib64/python3.9/site-packages/nvidia/cu13/bin"},
	} {
		var got []string
		for _, path := range search(root, settings).Tools("cuobjdump") {
			got = append(got, filepath.Dir(strings.TrimPrefix(path, root)))
		}
		if !slices.Equal(got, want) {
			t.Errorf("with %q, found %q and not %q", settings, got, want)
		}
	}
}
