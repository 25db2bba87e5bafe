package driver

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"durans/internal/api/cuda/image"
	"durans/internal/api/cuda/native"
	"durans/internal/api/cuda/op"
	"durans/internal/base/cudapath"
	"durans/internal/protocol/control"
)

// libraryFiles finds each library, and loads it at its first use, since most jobs need none and a load takes up to a second.
//
// NVIDIA's libraries load each other by name, and LD_LIBRARY_PATH or the system's copy could then give them a part of another release.
// So each part is loaded by its path beforehand: the dynamic linker takes a loaded library for any later request of its name.
type libraryFiles struct {
	program atomic.Pointer[control.ProgramFiles] // nil unless the client is on this machine

	mu     sync.Mutex
	loaded map[op.Library]libraryFile
	// pinned has the path of each cuBLASLt that has been loaded, perhaps only for another library's sake.
	pinned        map[op.Library]string
	hasCuDNNParts bool
}

type libraryFile struct {
	native.File
	path    string
	version uint64
}

// ltOf gives each cuBLAS the cuBLASLt that it is built on.
var ltOf = map[op.Library]op.Library{op.CuBLAS12: op.CuBLASLt12, op.CuBLAS13: op.CuBLASLt13}

func (l *libraryFiles) programFiles() control.ProgramFiles {
	if files := l.program.Load(); files != nil {
		return *files
	}
	return control.ProgramFiles{}
}

func (l *libraryFiles) search() cudapath.Search {
	return cudapath.Search{Named: os.Getenv(control.CUDALibsVariable), Program: l.programFiles().Folders, Getenv: os.Getenv}
}

// cuobjdumps returns the copies of cuobjdump that this worker may run.
func (l *libraryFiles) cuobjdumps() []string { return l.search().Tools(image.Cuobjdump) }

// find returns the file to load for a library, or "". The files in near come after the program's own. The caller holds mu.
func (l *libraryFiles) find(library op.Library, near ...string) string {
	if path := l.pinned[library]; path != "" {
		return path
	}
	programs := l.programFiles().Libraries
	preferred := []string{programs[library.String()]}
	for blas, lt := range ltOf {
		if path := programs[blas.String()]; lt == library && path != "" {
			preferred = append(preferred, filepath.Join(filepath.Dir(path), lt.String()))
		}
	}
	return l.search().Library(library.String(), append(preferred, near...)...)
}

// pin loads a cuBLASLt for another library, unless one is loaded. If that fails, the other library says what it lacks.
func (l *libraryFiles) pin(lt op.Library, path string) {
	if path == "" || l.pinned[lt] != "" {
		return
	}
	if _, err := native.Open(path); err == nil {
		l.pinned[lt] = path
	}
}

// preload loads parts of a library. One that cannot be loaded is left to the library, which may never need it.
func preload(paths ...string) {
	for _, path := range paths {
		_, _ = native.Open(path)
	}
}

// open returns a library, which has its path even with an error if the file was found. The error's words follow a machine's name.
func (l *libraryFiles) open(library op.Library) (libraryFile, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if file, ok := l.loaded[library]; ok {
		return file, nil
	}
	if l.loaded == nil {
		l.loaded, l.pinned = map[op.Library]libraryFile{}, map[op.Library]string{}
	}
	known := knownLibraries[library]
	if known == nil {
		return libraryFile{}, fmt.Errorf("the worker does not know %v", library)
	}
	file := libraryFile{path: l.find(library)}
	if file.path == "" {
		return file, fmt.Errorf("the GPU's machine has no %v; install it there, or give --cuda-libs the folder or the Python environment that has it", library)
	}
	folder := filepath.Dir(file.path)
	if lt, isBLAS := ltOf[library]; isBLAS {
		l.pin(lt, filepath.Join(folder, lt.String()))
	}
	if library == op.CuDNN9 {
		preload(filepath.Join(folder, "libcudnn_graph.so.9")) // which even the call for the version needs
	}
	var err error
	if file.File, err = native.Open(file.path); err != nil {
		return file, fmt.Errorf("the GPU's machine cannot load its %v (%w); install it again", library, err)
	}
	file.version = known.Version(file.File)
	l.loaded[library], l.pinned[library] = file, file.path
	return file, nil
}

// loadParts loads what an open library would otherwise load by name at its first call. Only cuDNN does that.
func (l *libraryFiles) loadParts(library op.Library) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if library != op.CuDNN9 || l.hasCuDNNParts {
		return
	}
	l.hasCuDNNParts = true
	file := l.loaded[library]
	folder := filepath.Dir(file.path)
	preload(filepath.Join(folder, "libcudnn_ops.so.9")) // which other parts link
	preload(cudapath.Glob(folder, "libcudnn_*.so.9")...)

	builtFor := file.Function("cudnnGetCudartVersion")
	if builtFor == 0 {
		return
	}
	major := uint32(builtFor.Call()) / 1000
	if lt, known := map[uint32]op.Library{12: op.CuBLASLt12, 13: op.CuBLASLt13}[major]; known {
		l.pin(lt, l.find(lt, cudapath.Near(file.path, lt.String())...))
	}
	name := fmt.Sprintf("libnvrtc.so.%d", major)
	if compiler := l.search().Library(name, cudapath.Near(file.path, name)...); compiler != "" {
		preload(cudapath.Glob(filepath.Dir(compiler), fmt.Sprintf("libnvrtc-builtins.so.%d.*", major))...)
		preload(compiler)
	}
}

// LoadLibraries implements api.LibraryLoader.
func (d *Driver) LoadLibraries(request control.LoadLibraries) (found []control.Library) {
	d.libraries.program.Store(&request.Program)
	names := request.Names
	if len(names) == 0 {
		for _, library := range op.Libraries {
			names = append(names, library.String())
		}
		names = append(names, image.Cuobjdump)
	}
	for _, name := range names {
		found = append(found, d.libraries.describe(name, request.ForWork))
	}
	return found
}

func (l *libraryFiles) describe(name string, forWork bool) control.Library {
	if name == image.Cuobjdump {
		if tools := l.cuobjdumps(); len(tools) > 0 {
			return control.Library{Name: name, Path: tools[0]}
		}
		return control.Library{Name: name, Problem: image.ErrNoCuobjdump.Error()}
	}
	i := slices.IndexFunc(op.Libraries, func(library op.Library) bool { return library.String() == name })
	if i < 0 {
		return control.Library{Name: name, Problem: "the worker does not know that library"}
	}
	library := op.Libraries[i]
	file, err := l.open(library)
	if err != nil {
		return control.Library{Name: name, Path: file.path, Problem: err.Error()}
	}
	if forWork {
		l.loadParts(library)
	}
	described := library.Describe(file.version)
	described.Path = file.path
	return described
}
