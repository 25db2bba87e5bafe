package driver

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"durans/internal/api"
	"durans/internal/api/cuda/inventory"
	"durans/internal/api/cuda/op"
	"durans/internal/base/wire"
	"durans/internal/protocol/command"
	"durans/internal/worker"
	"durans/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// standInVariable gives a process of inOwnProcess the stand-in's folder.
const standInVariable = "DURANS_TEST_STAND_IN"

var standIn struct {
	sync.Once
	found inventory.Inventory
	err   error
}

func loadStandIn(t *testing.T) (inventory.Inventory, error) {
	folder := os.Getenv(standInVariable)
	if folder == "" {
		folder = harness.CUDASim(t)
	}
	standIn.Do(func() {
		for name, value := range map[string]string{"CUDA_SIM_DEVICES": "2", "CUDA_SIM_MEMORY_MIB": "256", "CUDA_SIM_DELAY": "50us", "CUDA_SIM_SEED": "1"} {
			if os.Getenv(name) == "" {
				_ = os.Setenv(name, value) // the name is valid
			}
		}
		divertAssertions()
		standIn.found, standIn.err = survey(filepath.Join(folder, libraryName))
	})
	return standIn.found, standIn.err
}

// fixture is a backend on the stand-in driver, with one device. It keeps what a client would, and so can play a recovery.
type fixture struct {
	*Driver
	t           *testing.T
	queue, last command.ID
	seq         uint64
	creates     map[command.ID]*command.Command
	nextSlab    uint64
	// beforeCreates, unless it is nil, is called in a recovery with another client of the same driver.
	beforeCreates func(other *fixture)
}

// newFixture leaves standard output alone, which OpenBackend would take from the test.
func newFixture(t *testing.T) *fixture {
	found, err := loadStandIn(t)
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{Driver: newDriver(found), t: t, creates: map[command.ID]*command.Command{}, nextSlab: op.ArenaStart}
	f.Attach(api.Client{Amend: func(id command.ID, payload []byte) { f.creates[id].Payload = payload }})
	t.Cleanup(f.destroyAll)
	f.queue, _ = f.create(op.Spec{Device: &op.Device{ID: "cuda:0"}}, 0)
	return f
}

func (f *fixture) destroyAll() {
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(f.creates))) {
		f.Destroy(id)
	}
}

// recover saves every allocation, makes all objects again in a new backend, and restores the allocations.
func (f *fixture) recover() *worker.Failure {
	f.t.Helper()
	ids, saved := slices.Sorted(maps.Keys(f.creates)), map[command.ID][]byte{}
	for _, id := range ids {
		for piece := range (command.Range{Mem: id, Size: f.creates[id].Size}).Pieces() {
			c := plain(command.Read, id, piece.Offset, make([]byte, piece.Size))
			c.Seq = command.OutsideJournal
			f.succeed(f.run(c))
			saved[id] = append(saved[id], c.Data...)
		}
	}
	// The stand-in moves variables only between processes, so another module takes their place.
	other := newFixture(f.t)
	f.destroyAll()
	other.loadPTX(pointerKernels + immovable)
	if f.beforeCreates != nil {
		f.beforeCreates(other)
	}
	client := f.client
	f.Driver = newDriver(f.inventory)
	f.Attach(client)
	for _, id := range ids {
		c := *f.creates[id]
		c.Flags |= command.Replay
		_, failure := f.Create(&c)
		f.succeed(failure)
	}
	for _, id := range ids {
		for piece := range (command.Range{Mem: id, Size: f.creates[id].Size}).Pieces() {
			if failure := f.run(plain(command.Write, id, piece.Offset, saved[id][piece.Offset:piece.End()])); failure != nil {
				return failure
			}
		}
	}
	return nil
}

func (f *fixture) succeed(failure *worker.Failure) {
	f.t.Helper()
	if failure != nil {
		f.t.Fatalf("%+v", failure)
	}
}

func (f *fixture) fails(failure *worker.Failure, severity worker.Severity, parts ...string) {
	f.t.Helper()
	if failure == nil || failure.Severity != severity || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(failure.Text, part) }) {
		f.t.Fatalf("got %+v, and want severity %d with %q", failure, severity, parts)
	}
}

func (f *fixture) tryCreate(payload []byte, size uint64) (command.ID, []byte, *worker.Failure) {
	f.last++
	c := &command.Command{Kind: command.Create, Object: f.last, Queue: f.queue, Size: size, Payload: payload}
	f.creates[f.last] = c
	answer, failure := f.Create(c)
	if failure != nil {
		delete(f.creates, f.last)
	}
	return f.last, answer, failure
}

func (f *fixture) create(spec op.Spec, size uint64) (command.ID, []byte) {
	f.t.Helper()
	id, answer, failure := f.tryCreate(spec.Encode(), size)
	if failure != nil {
		f.t.Fatalf("%+v: %s", failure, answer)
	}
	return id, answer
}

func (f *fixture) slab(units uint64) (command.ID, uint64) {
	f.t.Helper()
	address := f.nextSlab
	f.nextSlab += units * op.SlabUnit
	id, _ := f.create(op.Spec{Slab: &op.Slab{Device: f.queue, Address: address}}, units*op.SlabUnit)
	return id, address
}

// loaded is a module, with all that the core would create for it.
type loaded struct {
	id        command.ID
	info      op.ModuleInfo
	variables map[string]command.ID
	addresses map[string]uint64
	kernels   map[string]command.ID
	functions map[string]op.FunctionInfo
}

const ptxHeader = ".version 7.0\n.target sm_70\n.address_size 64\n"

func (f *fixture) loadPTX(body string) *loaded {
	f.t.Helper()
	return f.load([]byte(ptxHeader + body + "\x00"))
}

func (f *fixture) load(image []byte) *loaded {
	f.t.Helper()
	l := &loaded{variables: map[string]command.ID{}, addresses: map[string]uint64{}, kernels: map[string]command.ID{}, functions: map[string]op.FunctionInfo{}}
	var answer []byte
	l.id, answer = f.create(op.Spec{Module: &op.Module{Device: f.queue, Image: image}}, 0)
	l.info = decodeAnswer[op.ModuleInfo](f.t, answer)
	literals := &op.Literals{Module: l.id}
	for _, v := range l.info.Variables {
		if v.Literal {
			literals.Names = append(literals.Names, v.Name)
			continue
		}
		l.variables[v.Name], answer = f.create(op.Spec{Variable: &op.Variable{Module: l.id, Name: v.Name}}, v.Size)
		l.addresses[v.Name] = binary.LittleEndian.Uint64(answer)
	}
	if len(literals.Names) > 0 {
		f.create(op.Spec{Literals: literals}, 0)
	}
	for _, name := range l.info.Kernels {
		l.kernels[name], answer = f.create(op.Spec{Function: &op.Function{Module: l.id, Name: name}}, 0)
		l.functions[name] = decodeAnswer[op.FunctionInfo](f.t, answer)
	}
	return l
}

func decodeAnswer[T any](t *testing.T, answer []byte) (v T) {
	t.Helper()
	if err := json.Unmarshal(answer, &v); err != nil {
		t.Fatalf("%v in %q", err, answer)
	}
	return v
}

func (f *fixture) query(q op.Question) ([]byte, *worker.Failure) {
	return f.Query(&command.Command{Kind: command.Query, Payload: op.Marshal(q)})
}

func (f *fixture) submit(c *command.Command) (worker.Ticket, *worker.Failure) {
	f.seq++
	c.Queue, c.Seq = cmp.Or(c.Queue, f.queue), cmp.Or(c.Seq, f.seq)
	return f.Submit(c, nil)
}

// run submits a command and waits for it.
func (f *fixture) run(c *command.Command) *worker.Failure {
	ticket, failure := f.submit(c)
	if failure != nil {
		return failure
	}
	defer f.Release(ticket)
	return f.Await(ticket)()
}

func plain(kind command.Kind, mem command.ID, offset uint64, data []byte) *command.Command {
	return &command.Command{Kind: kind, Size: uint64(len(data)), Data: data, Access: []command.Range{{Mem: mem, Offset: offset, Size: uint64(len(data))}}}
}

func (f *fixture) write(mem command.ID, offset uint64, data []byte) {
	f.t.Helper()
	f.succeed(f.run(plain(command.Write, mem, offset, data)))
}

func (f *fixture) read(mem command.ID, offset, size uint64) []byte {
	f.t.Helper()
	data := bytes.Repeat([]byte{0xee}, int(size))
	f.succeed(f.run(plain(command.Read, mem, offset, data)))
	return data
}

func (f *fixture) wantWords(mem command.ID, offset uint64, want ...uint64) {
	f.t.Helper()
	got := make([]uint64, len(want))
	r := wire.NewReader(f.read(mem, offset, uint64(8*len(want))))
	r.Fill(got)
	if !slices.Equal(got, want) {
		f.t.Fatalf("the memory holds %#x, and should hold %#x", got, want)
	}
}

func launchOf(kernel command.ID, threads uint32, params ...uint64) *command.Command {
	l := op.Launch{Function: kernel, Grid: [3]uint32{1, 1, 1}, Block: [3]uint32{threads, 1, 1}, Params: wire.Uint64(nil, params...)}
	return &command.Command{Kind: command.Exec, Flags: command.Launch | command.Anywhere, Payload: l.Append(nil)}
}

func (f *fixture) launch(kernel command.ID, params ...uint64) {
	f.t.Helper()
	f.succeed(f.run(launchOf(kernel, 1, params...)))
}

func (f *fixture) hash(pieces ...command.Range) []byte {
	f.t.Helper()
	digests := make([]byte, len(pieces)*command.DigestSize)
	ticket, failure := f.Hash(f.queue, pieces, digests)
	f.succeed(failure)
	f.succeed(f.Await(ticket)())
	f.Release(ticket)
	return digests
}

func randomBytes(rng *rand.Rand, size uint64) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(rng.Uint32())
	}
	return data
}

// inOwnProcess runs the test again in a process of its own, with more variables, and reports whether this is that process.
// It is for tests that end a context, or that need other settings of the stand-in's.
func inOwnProcess(t *testing.T, env ...string) bool {
	if os.Getenv(standInVariable) != "" {
		return true
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
	child.Env = slices.Concat(os.Environ(), env, []string{standInVariable + "=" + harness.CUDASim(t)})
	if output, err := child.CombinedOutput(); err != nil || !bytes.Contains(output, []byte("--- PASS: "+t.Name())) || bytes.Contains(output, []byte("` failed.")) {
		t.Fatalf("%v: %s", err, output)
	}
	return false
}
