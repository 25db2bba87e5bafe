package cuda

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"durans/internal/api"
	"durans/internal/base/layout"
	"durans/internal/protocol/control"
)

// auditName is the file in lib/durans that is built from the folder audit.
const auditName = "libdurans-audit.so"

const visibleVariable = "CUDA_VISIBLE_DEVICES"

// The variables of glibc's dynamic linker that a run adds to.
const (
	auditVariable    = "LD_AUDIT"
	tunablesVariable = "GLIBC_TUNABLES"
)

// tritonVariable names the folder of the libcuda.so.1 that Triton links its launchers against. Without it, Triton fails on a machine
// that has no driver. The launchers record only the library's soname, so those in Triton's cache also work without Durans.
const tritonVariable = "TRITON_LIBCUDA_PATH"

// moreStaticTLS makes up for a side effect of LD_AUDIT. With it, the dynamic linker sizes static thread-local storage before it has seen
// the program's libraries, and one such as jemalloc then does not fit. Every thread's stack pays for the room, so it is kept small.
const moreStaticTLS = "glibc.rtld.optional_static_tls=4096"

// Libraries implements api.Environment.
func (API) Libraries(files layout.Layout) []string {
	paths := []string{auditName, "libdurans-core.so", "cuda/" + driverName, "cuda/libcudart.so.12", "cuda/libcudart.so.13"}
	paths = append(paths, "cuda/libcublas.so.12", "cuda/libcublas.so.13", "cuda/libcublasLt.so.12", "cuda/libcublasLt.so.13", "cuda/libcudnn.so.9")
	for i, name := range paths {
		paths[i] = filepath.Join(files.Lib, name)
	}
	return paths
}

// LoaderVariables implements api.Environment.
func (API) LoaderVariables() []api.LoaderVariable {
	return []api.LoaderVariable{{Name: auditVariable, List: true}, {Name: tunablesVariable, List: true}, {Name: tritonVariable}}
}

// Optional implements api.Environment. A program tells that a machine has no NVIDIA GPU from its failure to load libcuda.so.1.
func (API) Optional() bool { return true }

// OnlyDevices implements api.Environment. It names devices by UUID, since their ordinals change when an earlier device is lost.
func (API) OnlyDevices(env, names []string, all []control.Device) []string {
	var chosen []string
	for _, d := range all {
		if slices.ContainsFunc(names, d.AnswersTo) {
			chosen = append(chosen, "GPU-"+d.UUID)
		}
	}
	if len(chosen) == len(all) { // as for a MIG instance, which is always alone and whose UUID has another prefix
		return env
	}
	return api.SetEnv(env, visibleVariable, strings.Join(chosen, ","))
}

// ChoosesDevices implements api.Environment.
func (API) ChoosesDevices(variable string) bool {
	return variable == visibleVariable || variable == "CUDA_DEVICE_ORDER"
}

// redirect names the audit library in LD_AUDIT.
type redirect struct {
	lib string // the installation's lib/durans
	// link, unless empty, is a link to lib in the run's temporary folder. It serves if LD_AUDIT cannot hold the installation's own path.
	link string
}

// NewRedirect implements api.Environment.
func (API) NewRedirect(files layout.Layout) api.Redirect { return &redirect{lib: files.Lib} }

// fitsAuditVariable reports whether LD_AUDIT can name the audit library in a folder.
// The dynamic linker splits the variable at colons, expands what follows a dollar sign, and skips a long entry without a word.
func fitsAuditVariable(folder string) bool {
	const entryLimit = 255
	return !strings.ContainsAny(folder, ":$") && len(filepath.Join(folder, auditName)) < entryLimit
}

func (r *redirect) Prepare(folder string) error {
	if fitsAuditVariable(r.lib) {
		return nil
	}
	link, err := filepath.Abs(filepath.Join(folder, "lib"))
	if err != nil {
		return err
	}
	if !fitsAuditVariable(link) {
		return fmt.Errorf("%s cannot hold the path of the installation (%s) or of the temporary folder (%s); "+
			"set TMPDIR to a short path with no colon or dollar sign", auditVariable, r.lib, folder)
	}
	r.link = link
	if err := os.Symlink(r.lib, link); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return os.Chmod(folder, 0o711) // a process of another user must be able to load the front, which tells that process why it is not served
}

func (r *redirect) Variables() []string {
	folder := r.lib
	if r.link != "" {
		folder = r.link
	}
	return []string{
		auditVariable + "=" + filepath.Join(folder, auditName), tunablesVariable + "=" + moreStaticTLS, tritonVariable + "=" + filepath.Join(folder, "cuda"),
	}
}

func (r *redirect) Missing() string {
	if _, err := os.Stat(r.link); r.link != "" && err != nil {
		return r.link
	}
	return ""
}
