package image

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

func writeScript(t *testing.T, path, body string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o700)); err != nil {
		t.Fatal(err)
	}
}

func TestAKillWhileCuobjdumpRunsLeavesNoFiles(t *testing.T) {
	const childVariable = "DURANS_TEST_READ_FATBIN"
	if os.Getenv(childVariable) != "" {
		_, err := ReadFatbin([]string{Cuobjdump}, []byte("fatbin"), 8, 0)
		t.Fatalf("the process was not killed: %v", err)
	}
	tools, temporary := t.TempDir(), t.TempDir()
	writeScript(t, filepath.Join(tools, "cuobjdump"), `: > part.cubin; : > "$TMPDIR/own"; kill -KILL $PPID; exec sleep 60`)
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), childVariable+"=1", "TMPDIR="+temporary, "PATH="+tools+":"+os.Getenv("PATH"))
	if output, err := child.CombinedOutput(); err == nil || child.ProcessState.Exited() {
		t.Fatalf("%v: %s", err, output)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		left, _ := filepath.Glob(filepath.Join(temporary, "*", "module.fatbin"))
		own, _ := filepath.Glob(filepath.Join(temporary, "own"))
		if len(left)+len(own) == 0 {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("%q and %q are left", left, own)
		}
	}
}
