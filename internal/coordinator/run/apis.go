package run

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"durans/internal/api"
	"durans/internal/base/cudapath"
	"durans/internal/base/layout"
	"durans/internal/protocol/control"
	"durans/internal/protocol/settings"
)

// APIFlags names the flags that choose APIs and their drivers, which other commands take too.
var APIFlags = []string{"api", "cuda-libs"}

func applyAPIs(o *Options, text string) error {
	for word := range strings.SplitSeq(text, ",") {
		switch id := settings.Keyword(word); id {
		case control.CUDA, control.OpenCL:
			o.APIs = append(o.APIs, id)
		case "both":
			o.APIs = append(o.APIs, control.CUDA, control.OpenCL)
		default:
			return fmt.Errorf("there is no API %q; use cuda, opencl, or both with a comma between", word)
		}
	}
	return nil
}

func applyCUDALibs(o *Options, text string) (err error) {
	const driver = cudapath.Driver
	if text == "" {
		return errors.New("name the folder that holds " + driver)
	}
	o.CUDALibs, err = filepath.Abs(text)
	if err != nil {
		return err
	}
	folder, err := os.Stat(o.CUDALibs)
	if err != nil {
		return err
	}
	if !folder.IsDir() {
		return errors.New("it is not a folder; name the folder that holds " + driver)
	}
	library, err := filepath.EvalSymlinks(filepath.Join(o.CUDALibs, driver))
	if err == nil && layout.IsOwnLibrary(library) {
		return errors.New("it holds Durans's own libraries; name the folder of NVIDIA's driver")
	}
	if err != nil && !cudapath.HoldsLibrary(o.CUDALibs) {
		return fmt.Errorf("it has no %s, cuBLAS or cuDNN; name their folder, or a CUDA toolkit or a Python environment that has them", driver)
	}
	return nil
}

// UserEnvironment returns this process's environment as it would be without any enclosing `durans run`, with what the options tell workers.
func (o *Options) UserEnvironment() []string {
	env := UserEnvironment(os.Environ())
	if o.CUDALibs == "" {
		return env
	}
	return api.SetEnv(env, control.CUDALibsVariable, o.CUDALibs)
}
