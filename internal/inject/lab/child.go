package lab

import (
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// janitorScript kills its own process group once standard input closes, as it does however this process dies.
const janitorScript = `trap '' HUP INT QUIT TERM; read -r _; kill -s KILL 0`

// child is a process in a group of its own, all of which dies with this one.
type child struct {
	cmd, janitor *exec.Cmd
	exited       chan struct{}
}

func startChild(cmd *exec.Cmd) (*child, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	c, started := &child{cmd: cmd, exited: make(chan struct{})}, make(chan error)
	go func() {
		runtime.LockOSThread() // the signal comes when the parent's thread ends
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if started <- err; err == nil {
			// Left a zombie until close, it keeps its group's number from being reused.
			for errors.Is(unix.Waitid(unix.P_PID, cmd.Process.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
			}
			close(c.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	if err := c.startJanitor(); err != nil {
		c.end()
		return nil, fmt.Errorf("cannot start the process that ends what a run leaves behind: %w", err)
	}
	return c, nil
}

func (c *child) startJanitor() error {
	c.janitor = exec.Command("/bin/sh", "-c", janitorScript, "durans-janitor")
	c.janitor.Env, c.janitor.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true, Pgid: c.cmd.Process.Pid}
	if _, err := c.janitor.StdinPipe(); err != nil { // held open until Wait
		return err
	}
	return c.janitor.Start()
}

// end kills all that is left of the group, and says how the process ended, or nothing if it succeeded. It may be called again.
func (c *child) end() string {
	if c.cmd.ProcessState == nil {
		_ = unix.Kill(-c.cmd.Process.Pid, unix.SIGKILL)
		<-c.exited
		_ = c.cmd.Wait() // ProcessState has the outcome
		_ = c.janitor.Wait()
	}
	switch status := c.cmd.ProcessState.Sys().(syscall.WaitStatus); {
	case status.Signaled():
		return "died of " + unix.SignalName(status.Signal())
	case status.ExitStatus() != 0:
		return fmt.Sprintf("exited with status %d", status.ExitStatus())
	}
	return ""
}
