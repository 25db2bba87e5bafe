// Package scratch makes private temporary folders that are removed however this process ends.
package scratch

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// janitorScript removes the folder $1 once standard input closes, as it does however this process dies.
// Schedulers signal every process of a job before they kill it, hence the trap.
const janitorScript = `trap '' HUP INT QUIT TERM; read -r _; PATH=/usr/bin:/bin:$PATH; exec rm -rf -- "$1"`

// Folder is one such folder.
type Folder struct {
	// Path is absolute.
	Path     string
	lock     *os.File
	janitor  *exec.Cmd
	lifeline io.Closer
}

// New makes a folder in TMPDIR, and has fill put files in it.
func New(fill func(path string) error) (*Folder, error) {
	path, err := filepath.Abs(filepath.Join(os.TempDir(), "durans-"+rand.Text()))
	if err != nil {
		return nil, fmt.Errorf("cannot find the temporary folder (%w); set TMPDIR to an absolute path", err)
	}
	f := &Folder{Path: path}
	// The janitor comes first, so that at no moment is there a folder without one.
	if err := f.startJanitor(); err != nil {
		return nil, fmt.Errorf("cannot start the process that removes temporary files: %w", err)
	}
	if err = f.make(); err == nil {
		err = fill(path)
	}
	if err != nil {
		f.Remove()
		return nil, fmt.Errorf("cannot make a temporary folder (%w); set TMPDIR to a folder that can be written", err)
	}
	return f, nil
}

func (f *Folder) startJanitor() (err error) {
	f.janitor = exec.Command("/bin/sh", "-c", janitorScript, "durans-janitor", f.Path)
	f.janitor.Dir = "/"
	f.janitor.Env = []string{"PATH=" + os.Getenv("PATH")}
	f.janitor.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if f.lifeline, err = f.janitor.StdinPipe(); err != nil {
		return err
	}
	return f.janitor.Start()
}

func (f *Folder) make() (err error) {
	if err = os.Mkdir(f.Path, 0o700); err != nil {
		return err
	}
	if f.lock, err = os.Open(f.Path); err != nil {
		return err
	}
	// systemd-tmpfiles spares a locked folder however old. Some file systems have no locks, which is no reason to stop.
	_ = unix.Flock(int(f.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	return nil
}

// Remove returns once the folder and its janitor are gone.
func (f *Folder) Remove() {
	_ = os.RemoveAll(f.Path) // the janitor could do no better
	if f.lock != nil {
		_ = f.lock.Close()
	}
	_ = f.janitor.Process.Kill()
	_ = f.lifeline.Close()
	_ = f.janitor.Wait()
}
