package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"durans/internal/base/key"
	"durans/internal/protocol/control"
	"durans/internal/transport"
)

// slowHealthLimit is how long a server may take over an answer for which it checks its devices. It allows for two slow health queries.
const slowHealthLimit = 2 * time.Minute

// Query returns a server's status, with its inventories.
func Query(ctx context.Context, address string, k key.Key) (*control.ServerStatus, error) {
	ctx, cancel := context.WithTimeout(ctx, transport.HandshakeTimeout)
	defer cancel()
	answer, err := request(ctx, address, k, Greeting{Purpose: ForStatus})
	return answer.Status, err
}

// QueryHealth is Query with the health of each of the server's devices, which can take as long as a slow health query.
func QueryHealth(ctx context.Context, address string, k key.Key) (*control.ServerStatus, []control.DeviceHealth, error) {
	ctx, cancel := context.WithTimeout(ctx, slowHealthLimit)
	defer cancel()
	answer, err := request(ctx, address, k, Greeting{Purpose: ForHealth})
	if err == nil && len(answer.Health) != len(answer.Status.Devices) {
		err = errForeign
	}
	return answer.Status, answer.Health, err
}

// QueryLibraries returns what a server's workers would use for each of some libraries of an API.
func QueryLibraries(ctx context.Context, address string, k key.Key, api string, names []string) ([]control.Library, error) {
	ctx, cancel := context.WithTimeout(ctx, slowHealthLimit)
	defer cancel()
	answer, err := request(ctx, address, k, Greeting{Purpose: ForLibraries, API: api, Libraries: names})
	return answer.Libraries[api], err
}

// Drain tells a server to drain. It returns the server's status once the server is empty, or none of the remaining clients can migrate.
func Drain(ctx context.Context, address string, k key.Key) (*control.ServerStatus, error) {
	answer, err := request(ctx, address, k, Greeting{Purpose: ForDrain})
	return answer.Status, err
}

func request(ctx context.Context, address string, k key.Key, greeting Greeting) (Answer, error) {
	conn, err := dial(ctx, address, transport.ClientTLS(k, ""))
	if err != nil {
		return Answer{}, explain(err)
	}
	defer func() { _ = abort(conn) }()
	answer, err := greet(ctx, conn, greeting)
	switch {
	case err != nil:
		return Answer{}, explain(err)
	case answer.Status == nil:
		return Answer{}, errForeign
	}
	answer.Status.Inventories, answer.Status.Libraries = answer.Inventories, answer.Libraries
	return answer, nil
}

// dial connects to a server, and returns once the server has proved that it has the key.
func dial(ctx context.Context, address string, config *tls.Config) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, transport.HandshakeTimeout)
	defer cancel()
	return (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address)
}

// refusal is a server's own explanation of why it refuses a request.
type refusal string

func (r refusal) Error() string { return string(r) }

// greet exchanges versions, sends the greeting and returns the server's answer. It closes the connection if any of that fails.
func greet(ctx context.Context, conn net.Conn, greeting Greeting) (answer Answer, err error) {
	stop := context.AfterFunc(ctx, func() { _ = abort(conn) })
	// A server of another version may hang up before the greeting is written, but has sent its version by then.
	// So read even if the write fails.
	sendErr := errors.Join(writeVersion(conn, control.Version), writeFrame(conn, greeting))
	if err = readVersion(conn, control.Version); err == nil {
		err = errors.Join(sendErr, readFrame(conn, &answer))
	}
	inTime := stop()
	if !inTime {
		err = ctx.Err()
	} else if err == nil && answer.Refusal != "" {
		err = refusal(answer.Refusal)
	}
	if err != nil {
		_ = abort(conn)
	}
	return answer, err
}

// abort closes a connection without TLS's goodbye, which would wait for a peer that does not read.
func abort(conn net.Conn) error {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return conn.Close()
}

// explain describes a failure to reach a server, in words that can follow the server's name.
func explain(err error) error {
	var dns *net.DNSError
	var errno syscall.Errno
	switch {
	case errors.Is(err, transport.ErrOtherKey):
		return errors.New("it has another key; give --key the file that it was started with")
	case errors.Is(err, unix.ECONNREFUSED):
		return errors.New("connection refused; check that `durans serve` is running there, and listening on that address")
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return errSilent
	case errors.As(err, &dns):
		return fmt.Errorf("cannot look up %s (%s)", dns.Name, dns.Err)
	case errors.As(err, &tls.RecordHeaderError{}):
		return errForeign
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("it hung up")
	case errors.As(err, &errno):
		return errno
	}
	return err
}

var errSilent = errors.New("no answer; check that it is up, and that no firewall is in the way")

// descriptor closes a TCP connection, and returns a descriptor that keeps its socket open.
func descriptor(conn net.Conn) (fd int, err error) {
	defer conn.Close()
	raw, err := conn.(*net.TCPConn).SyscallConn()
	if err != nil {
		return control.NoFD, err
	}
	var dupErr error
	err = raw.Control(func(own uintptr) { fd, dupErr = unix.FcntlInt(own, unix.F_DUPFD_CLOEXEC, 0) })
	return fd, errors.Join(err, dupErr)
}

// dialUntilConnected starts an attempt at once and another at each interval, and returns the first connection that succeeds. An attempt
// that began during a partition backs off for seconds, so a new attempt is the quickest way to notice the partition's end.
func dialUntilConnected(ctx context.Context, interval time.Duration, attempt func(context.Context) (net.Conn, error)) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	won := make(chan net.Conn)
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		go func() {
			if conn, err := attempt(ctx); err == nil {
				select {
				case won <- conn:
				case <-ctx.Done():
					_ = abort(conn)
				}
			}
		}()
		select {
		case conn := <-won:
			return conn, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-ticker.C:
		}
	}
}
