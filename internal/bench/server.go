package bench

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"durans/internal/key"
	"durans/internal/launch"
)

// ownServer is a `durans serve` on loopback that lasts no longer than this process. Its key is never on a disk.
type ownServer struct {
	address string
	key     *os.File
	command *exec.Cmd
}

const serverPatience = time.Minute

func startServer(durans string) (*ownServer, error) {
	fd, err := unix.MemfdCreate("durans-key", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	s := &ownServer{key: os.NewFile(uintptr(fd), "key")}
	_, err = s.key.WriteString(key.New().Text())
	s.command = exec.Command(durans, "serve", "--key", s.keyPath(), "--listen", "127.0.0.1:0")
	s.command.Env = slices.DeleteFunc(launch.UserEnvironment(os.Environ()), func(entry string) bool {
		return strings.HasPrefix(entry, "DURANS_") // as for every run
	})
	s.command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	log, pipeErr := s.command.StderrPipe()
	if err = errors.Join(err, pipeErr, s.key.Chmod(0o600)); err == nil {
		err = s.command.Start()
	}
	if err != nil {
		return nil, errors.Join(err, s.key.Close())
	}
	deadline := time.AfterFunc(serverPatience, func() { _ = log.Close() })
	defer deadline.Stop()
	if s.address, err = awaitAddress(log); err != nil {
		s.stop()
		return nil, err
	}
	go func() { _, _ = io.Copy(io.Discard, log) }() // a full pipe would stall it
	return s, nil
}

func awaitAddress(log io.Reader) (string, error) {
	last := fmt.Sprintf("it did not listen within %v", serverPatience)
	for lines := bufio.NewScanner(log); lines.Scan(); {
		var entry struct{ Msg, Address string }
		if json.Unmarshal(lines.Bytes(), &entry) == nil && entry.Msg == "listening" {
			return entry.Address, nil
		}
		last = strings.TrimPrefix(lines.Text(), "durans: ")
	}
	return "", errors.New(last)
}

func (s *ownServer) keyPath() string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), s.key.Fd()) }

func (s *ownServer) stop() {
	_ = s.command.Process.Signal(syscall.SIGTERM)
	deadline := time.AfterFunc(5*time.Second, func() { _ = s.command.Process.Kill() })
	defer deadline.Stop()
	_ = s.command.Wait() // the measurements are made
	_ = s.key.Close()
}
