// Package cudapath finds NVIDIA's libraries and tools on this machine. It only looks at files, and loads and runs nothing.
package cudapath

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"durans/internal/base/layout"
)

// Driver is the name under which NVIDIA's driver is loaded.
const Driver = "libcuda.so.1"

// These are where the dynamic linker looks after LD_LIBRARY_PATH.
var (
	linkerCache   = "/etc/ld.so.cache"
	systemFolders = []string{"/lib64", "/usr/lib64", "/lib", "/usr/lib", "/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu"}
)

var defaultToolkit = "/usr/local/cuda"

// Search says where to look.
type Search struct {
	// Named is what --cuda-libs has named, or empty. See [Within].
	Named string
	// Program has the folders from which a program on this machine loads its own libraries.
	Program []string
	Getenv  func(name string) string
}

// Drivers returns each file that has the driver's name, in the order of the search. Some may be Durans's own.
func (s Search) Drivers() []string {
	if s.Named != "" {
		if named := filesIn([]string{s.Named}, Driver); len(named) > 0 {
			return named
		}
	}
	return filesIn(s.linkerFolders(Driver), Driver)
}

// Library returns the path of one of NVIDIA's libraries, or "". The preferred paths come after the named folder and before all else.
func (s Search) Library(name string, preferred ...string) string {
	candidates := slices.Concat(filesIn(Within(s.Named), name), preferred, filesIn(s.linkerFolders(name), name))
	if path := firstOfNVIDIA(candidates); path != "" {
		return path
	}
	folders := s.programFolders()
	for _, root := range s.roots() {
		folders = append(folders, Within(root)...)
	}
	return firstOfNVIDIA(filesIn(folders, name))
}

// Near returns the files of a name that were installed with a library: in its folder, or in the other wheels of its Python environment.
func Near(library, name string) []string {
	folder := filepath.Dir(library)
	return filesIn(append([]string{folder}, Within(sitePackagesOf(folder))...), name)
}

// Tools returns each copy of a program such as cuobjdump, in the order in which to try them.
func (s Search) Tools(name string) (found []string) {
	folders := toolFolders(s.Named)
	var seen []string
	for _, folder := range append(Within(s.Named), s.Program...) {
		if root := rootOf(folder); !slices.Contains(systemFolders, folder) && !slices.Contains(seen, root) {
			seen = append(seen, root)
			folders = append(folders, toolFolders(root)...)
		}
	}
	folders = append(folders, filepath.SplitList(s.Getenv("PATH"))...)
	for _, nvcc := range filesIn(filepath.SplitList(s.Getenv("PATH")), "nvcc") {
		if target, err := filepath.EvalSymlinks(nvcc); err == nil {
			folders = append(folders, filepath.Dir(target))
		}
	}
	for _, root := range s.roots() {
		folders = append(folders, toolFolders(root)...)
	}
	for _, path := range filesIn(folders, name) {
		if _, err := exec.LookPath(path); err == nil && filepath.IsAbs(path) && !slices.Contains(found, path) {
			found = append(found, path)
		}
	}
	return found
}

// Within returns the folders that may hold libraries under a root. The root is a plain folder of libraries, a CUDA toolkit,
// a conda or Python environment, or a site-packages folder.
func Within(root string) []string {
	return expand(root, []string{".", "lib", "lib64", "targets/*/lib"}, []string{"nvidia/*/lib", "torch/lib"})
}

// HoldsLibrary reports whether a root has any of the libraries that workers load, apart from the driver.
func HoldsLibrary(root string) bool {
	return slices.ContainsFunc(Within(root), func(folder string) bool {
		return firstOfNVIDIA(slices.Concat(Glob(folder, "libcublas*.so.*"), Glob(folder, "libcudnn.so.*"))) != ""
	})
}

func toolFolders(root string) []string {
	return expand(root, []string{".", "bin"}, []string{"nvidia/*/bin", "triton/backends/nvidia/bin"})
}

// expand returns what matches the first patterns under a root, and the second ones under the root's site-packages.
func expand(root string, inRoot, inPackages []string) (folders []string) {
	if root == "" {
		return nil
	}
	for _, pattern := range inRoot {
		folders = append(folders, Glob(root, pattern)...)
	}
	for _, packages := range append([]string{root}, Glob(root, "lib*/python*/*-packages")...) {
		for _, pattern := range inPackages {
			folders = append(folders, Glob(packages, pattern)...)
		}
	}
	return folders
}

// Glob returns the paths that match a pattern under a folder. The folder's own name may hold any character.
func Glob(folder, pattern string) []string {
	matches, _ := fs.Glob(os.DirFS(folder), pattern) // the patterns are ours, and valid
	for i, match := range matches {
		matches[i] = filepath.Join(folder, match)
	}
	return matches
}

// roots returns the toolkits and environments that the variables name.
func (s Search) roots() []string {
	return []string{s.Getenv("CUDA_HOME"), s.Getenv("CUDA_PATH"), s.Getenv("VIRTUAL_ENV"), s.Getenv("CONDA_PREFIX"), defaultToolkit}
}

// programFolders returns the program's folders, and then the wheels' folders of its Python environment.
func (s Search) programFolders() []string {
	folders := slices.Clone(s.Program)
	var seen []string
	for _, folder := range s.Program {
		if packages := sitePackagesOf(folder); !slices.Contains(seen, packages) {
			seen = append(seen, packages)
			folders = append(folders, Within(packages)...)
		}
	}
	return folders
}

// sitePackagesOf returns the site-packages or dist-packages that a folder lies in, or "".
func sitePackagesOf(folder string) string {
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if name := filepath.Base(folder); name == "site-packages" || name == "dist-packages" {
			return folder
		}
	}
	return ""
}

// rootOf returns the site-packages, the environment or the toolkit that a folder of libraries belongs to, or "".
func rootOf(folder string) string {
	if packages := sitePackagesOf(folder); packages != "" {
		return packages
	}
	if name := filepath.Base(folder); name != "lib" && name != "lib64" {
		return ""
	}
	root := filepath.Dir(folder)
	if targets := filepath.Dir(root); filepath.Base(targets) == "targets" {
		return filepath.Dir(targets)
	}
	return root
}

// linkerFolders returns where the dynamic linker would look for a library.
// It does not ask the dynamic linker, since every run would then pay for one more process.
func (s Search) linkerFolders(name string) []string {
	folders := filepath.SplitList(strings.ReplaceAll(s.Getenv("LD_LIBRARY_PATH"), ";", ":"))
	// The cache holds each library's path as a string that ends at a zero byte.
	cache, _ := os.ReadFile(linkerCache) // a system need not have one
	for rest, more := string(cache), true; more; {
		var before string
		before, rest, more = strings.Cut(rest, "/"+name+"\x00")
		if more {
			folders = append(folders, before[strings.LastIndexByte(before, 0)+1:])
		}
	}
	return append(folders, systemFolders...)
}

func filesIn(folders []string, name string) (paths []string) {
	for _, folder := range folders {
		path := filepath.Join(folder, name)
		if _, err := os.Stat(path); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// firstOfNVIDIA returns the first path that exists and is not one of Durans's own libraries, or "".
func firstOfNVIDIA(paths []string) string {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil && !layout.IsOwnLibrary(path) {
			absolute, _ := filepath.Abs(path) // with no working folder, a relative path is of no use
			return absolute
		}
	}
	return ""
}
