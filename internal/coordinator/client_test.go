package coordinator

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"durans/internal/protocol/control"
	"durans/internal/protocol/settings"
	"durans/test/harness/standin"
	"durans/test/harness/tier"
)

func TestWelcomeCarriesSettings(t *testing.T) {
	r := newFixture(t).withDrills().start()
	if got := r.connect().welcome; !reflect.DeepEqual(got, control.Welcome{Slots: 1, Settings: r.config.Settings}) {
		t.Errorf("got %+v", got)
	}
}

func TestRefusals(t *testing.T) {
	r := newFixture(t).start()
	otherVersion := func(version int) string {
		return fmt.Sprintf("the library speaks protocol %d and the server protocol %d; install Durans again", version, control.Version)
	}
	for _, c := range []struct {
		ticket            []byte
		version, doorbell int
		want              string
	}{
		{[]byte("of another build"), control.Version - 1, unix.Stdin, otherVersion(control.Version - 1)},
		{nil, control.Version + 1, control.NoFD, otherVersion(control.Version + 1)},
		{nil, control.Version, control.NoFD, "ulimit -n"},
		{nil, control.Version, unix.Stdin, "list of devices is damaged"},
		{[]byte("{}"), control.Version, unix.Stdin, "list of devices is damaged"},
	} {
		conn, err := control.Dial(r.Socket())
		standin.Must(t, err)
		p := testClient{t: t, conn: conn}
		if c.ticket != nil {
			p.send(control.FromClient{Ticket: c.ticket})
		}
		standin.Must(t, conn.Send(control.FromClient{Hello: &control.Hello{Version: c.version}}, c.doorbell))
		wantText(t, p.receive().Welcome.Refusal, c.want)
		if _, err := conn.Receive(&control.ToClient{}); !errors.Is(err, io.EOF) {
			t.Errorf("after a refusal: %v", err)
		}
		conn.Close()
	}
	if r.Served() {
		t.Error("a refused process counts as a client")
	}
}

func TestSilentConnectionHoldsNothingUp(t *testing.T) {
	r := newFixture(t).start()
	conn, err := control.Dial(r.Socket())
	standin.Must(t, err)
	defer conn.Close()
	r.connect().conn.Close()
	r.awaitIdle()
	r.close()
	if _, err := conn.Receive(&control.ToClient{}); !errors.Is(err, io.EOF) {
		t.Errorf("after Close: %v", err)
	}
}

func TestDrills(t *testing.T) {
	p := newFixture(t).start().connect()
	p.worker()
	p.drill(settings.Kill)
	if got := p.receive().Exited; got == nil || *got != (control.Exited{Incarnation: 1, Signal: int(unix.SIGKILL)}) {
		t.Fatalf("got %+v", got)
	}
	pid := p.worker()
	p.send(control.FromClient{Signal: &control.Signal{Incarnation: 1, Kind: settings.Kill}}) // stale
	p.drill(settings.Hang)
	awaitState(t, pid, "T")
	p.worker()
	awaitState(t, pid, "")
}

func TestKillOfAnUnwantedWorkerIsNoDrill(t *testing.T) {
	r := newFixture(t)
	r.config.Settings.Faults, _ = settings.ParseFaults("kill@launch=900")
	p := r.start().connect()
	p.worker()
	p.send(control.FromClient{Signal: &control.Signal{Incarnation: 1, Kind: settings.Kill, Unwanted: true}})
	if p.receive().Exited == nil {
		t.Fatal("the worker was not killed")
	}
	p.conn.Close()
	r.awaitIdle()
	r.Summarize()
	wantText(t, r.messages.String(), "kill@launch=900 never fired")
}

func TestDrillBeforeStartedWaitsForTheWorker(t *testing.T) {
	r := newFixture(t).start().mode(standin.Slow)
	p := r.connect()
	p.worker()
	p.ask()
	p.drill(settings.Kill)
	p.report(control.Report{Kind: control.Notice, Text: "sent"})
	standin.Eventually(t, "the drill is read", func() bool { return r.messages.String() != "" })
	r.mode(standin.Healthy)
	if first, second := p.receive(), p.receive(); first.Started == nil || second.Exited == nil || second.Exited.Incarnation != 2 {
		t.Errorf("got %+v, then %+v", first, second)
	}
}

func TestSupersededStartIsAnswered(t *testing.T) {
	r := newFixture(t).start().mode(standin.Slow)
	p := r.connect()
	p.worker()
	p.ask()
	p.ask()
	if got := p.receive().Started; got.Incarnation != 2 || got.Error == "" {
		t.Errorf("got %+v", got)
	}
	r.mode(standin.Healthy)
	p.working()
}

func TestClientsAreIndependent(t *testing.T) {
	r := newFixture(t).start()
	a, b := r.connect(), r.connect()
	ofA, ofB := a.worker(), b.worker()
	a.conn.Close()
	awaitState(t, ofA, "")
	select {
	case <-r.Idle():
		t.Error("idle with a client left")
	default:
	}
	b.drill(settings.Hang)
	awaitState(t, ofB, "T")
	b.conn.Close()
	r.awaitIdle()
	awaitState(t, ofB, "")
}

func TestClientEndsWithItsProcessThoughAChildHoldsTheSocket(t *testing.T) {
	r := newFixture(t).start()
	stdin, holdChild, err := os.Pipe()
	standin.Must(t, err)
	defer stdin.Close()
	defer holdChild.Close()
	command := exec.Command(standin.Link(t, t.TempDir(), standin.ClientName), "fork", "survive")
	command.Env = append(r.config.Env, control.SocketVariable+"="+r.Socket(), "GORACE=atexit_sleep_ms=0")
	command.Stdin = stdin
	standin.Must(t, command.Run())
	r.awaitIdle()
	if got := r.recorded("summary"); len(got) != 1 || got[0].ClientPID != command.Process.Pid || got[0].Survived != 1 {
		t.Errorf("summaries = %+v", got)
	}
}

func TestNonsenseEndsOnlyItsSender(t *testing.T) {
	r := newFixture(t).start()
	bad, good := r.connect(), r.connect()
	pid := bad.worker()
	standin.Must(t, bad.conn.Send("nonsense", control.NoFD))
	awaitState(t, pid, "")
	wantText(t, r.messages.String(), fmt.Sprintf("durans: dropped process %d", os.Getpid()))
	good.worker()
}

func TestEventsFile(t *testing.T) {
	r := newFixture(t).start()
	p := r.connect()
	p.send(control.FromClient{Progress: &control.Progress{Launches: 40}})
	p.report(
		control.Report{Kind: control.Checkpoint, Bytes: 4096, Seconds: 0.5},
		control.Report{Kind: control.Fault, Cause: control.Cause{Device: "0.1", Text: "a \"quoted\"\ncause"}},
		control.Report{Kind: control.Diverged},
		control.Report{Kind: control.Diverged, Kernels: []string{"sum"}},
		control.Report{Kind: control.Notice, Text: "not an event"},
		control.Report{Kind: control.Recovered},
	)
	p.conn.Close()
	r.awaitIdle()
	head := regexp.MustCompile(fmt.Sprintf(`"time":"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z","client_pid":%d,"api":"opencl",`, os.Getpid()))
	want := `{"event":"checkpoint","bytes":4096,"overlapped":false,"seconds":0.5,"stored":0}
{"event":"fault","cause":"a \"quoted\"\ncause, on device 0.1"}
{"event":"diverged","kernels":[]}
{"event":"diverged","kernels":["sum"]}
{"event":"recovered","bytes":0,"replayed":0,"seconds":0}
{"event":"summary","launches":40,"duplicated":0,"entries":0,"round_trips":0,"faults":1,"survived":1,"recoveries":1,"replayed":0,"recovery_seconds":0,` +
		`"checkpoints":1,"checkpoint_bytes":4096,"checkpoint_stored_bytes":0,"checkpoint_seconds":0.5,` +
		`"protection_seconds":0,"protection_delay_seconds":0,"peak_memory_bytes":0,"spilled_bytes":0,"staged_bytes":0,"direct_bytes":0,"divergences":2,"failed":false,"energy":{"source":"not measured","partial":false,"missing":[],"seconds":0,"meters":[]}}
`
	if got := head.ReplaceAllString(r.events.String(), ""); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestFullEventsFileIsSaidOnce(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	standin.Must(t, err)
	defer full.Close()
	r := newFixture(t)
	r.config.Events = full
	p := r.start().connect()
	p.worker()
	p.worker()
	r.close()
	if got := r.messages.String(); strings.Count(got, "\n") != 1 || !strings.Contains(got, "no space left") {
		t.Errorf("messages = %q", got)
	}
}

func TestOnlyTheFirstRecoveriesAreDescribed(t *testing.T) {
	r := newFixture(t).start()
	p := r.connect()
	p.report(slices.Repeat([]control.Report{{Kind: control.Fault}, {Kind: control.Recovered, Replayed: 2, Text: "back"}}, 25)...)
	p.report(control.Report{Kind: control.Notice, Text: "still heard"})
	p.conn.Close()
	r.awaitIdle()
	r.Summarize()
	want := strings.Repeat("durans: back\n", 10) +
		fmt.Sprintf("durans: further recoveries of process %d will only be counted; --events FILE records each one\n", os.Getpid()) +
		"durans: still heard\n" +
		"durans: survived 25 faults; replayed 50 commands, spent 0.00 s recovering; protection cost 0.00 s and 0 B of memory, with 0 checkpoints\n"
	if got := r.messages.String(); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestOtherUsersAreNotServed_Extra(t *testing.T) {
	tier.Root(t, "act as another user")
	r := newFixture(t).start()
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	standin.Must(t, err)
	conn := control.NewConn(fd)
	defer conn.Close()

	const nobody, unchanged = 65534, ^uintptr(0)
	runtime.LockOSThread() // the raw call changes only this thread's user
	if _, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, unchanged, nobody, unchanged); errno != 0 {
		tier.Unable(t, "cannot act as another user: %v", errno)
	}
	err = unix.Connect(fd, &unix.SockaddrUnix{Name: r.Socket()})
	if _, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, unchanged, 0, unchanged); errno == 0 {
		runtime.UnlockOSThread()
	}
	standin.Must(t, err)

	_ = conn.Send(control.Opening{Query: &control.Query{}}, control.NoFD) // the coordinator may have hung up already
	var reply control.QueryReply
	if _, err := conn.Receive(&reply); !errors.Is(err, io.EOF) {
		t.Errorf("got %+v, %v", reply, err)
	}
}
