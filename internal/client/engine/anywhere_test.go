package engine_test

import (
	"bytes"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"durans/internal/client/engine"
	"durans/internal/protocol/command"
	"durans/internal/protocol/control"
	"durans/internal/protocol/settings"
	remote "durans/internal/worker"
	"durans/internal/worker/workertest"
)

// roamer is an Anywhere domain, and what its allocations should hold.
type roamer struct {
	*program
	domain   *engine.Domain
	queue    *engine.Queue
	function command.ID
	setting  byte
	ids      []command.ID
	want     map[command.ID][]byte
}

func hashing(d *workertest.Device) remote.Backend { return workertest.Hashing{Device: d} }

func (p *program) openAnywhere() *roamer {
	r := &roamer{program: p, domain: &engine.Domain{Anywhere: true}, want: map[command.ID][]byte{}}
	p.do(func() {
		id, _ := p.c.Create(engine.Call{Domain: r.domain}, 0)
		r.queue = p.c.NewQueue(id, nil, false)
		r.function, _ = p.c.Create(engine.Call{Domain: r.domain, Payload: []byte{0}}, 0)
	})
	return r
}

// allocate makes a slab or, with a preset byte, a variable.
func (r *roamer) allocate(size int, preset byte) (id command.ID) {
	r.do(func() {
		r.c.WaitAllDispatched(r.queue) // these kernels write to every allocation that there is
		id, _ = r.c.Create(engine.Call{Domain: r.domain, Payload: []byte{preset}, Preset: preset != 0}, uint64(size))
	})
	if id != 0 {
		r.ids, r.want[id] = append(r.ids, id), bytes.Repeat([]byte{preset}, size)
	}
	return id
}

func (r *roamer) whole(id command.ID) command.Range {
	return command.Range{Mem: id, Size: uint64(len(r.want[id]))}
}

func roam(kernel *engine.Kernel, code, k byte) edit {
	return func(op *engine.Op) {
		op.Kind, op.Flags, op.Kernel, op.Items = command.Exec, command.Launch|command.Anywhere, kernel, 64
		op.Payload = append(op.Payload, code, k)
	}
}

func (r *roamer) launch(kernel *engine.Kernel, k byte) *engine.Event {
	for _, memory := range r.want {
		workertest.Roam(memory, k+r.setting)
	}
	return r.submit(r.queue, roam(kernel, workertest.Plain, k))
}

func (r *roamer) contents(id command.ID) []byte {
	r.Helper()
	got := make([]byte, len(r.want[id]))
	r.wait(r.submit(r.queue, read(r.whole(id), got)), engine.Done)
	return got
}

func (r *roamer) check() {
	r.Helper()
	for _, id := range r.ids {
		if got := r.contents(id); !bytes.Equal(got, r.want[id]) {
			r.Fatalf("allocation %d starts %x, want %x", id, got[:8], r.want[id][:8])
		}
	}
}

func (r *roamer) checkpoint() {
	r.until("no checkpoint is in progress", func() bool { return !r.c.Checkpointing() && !r.c.TryingInterval() })
	r.do(r.c.BeginCheckpoint)
	r.until("the checkpoint has ended", func() bool {
		r.c.Advance()
		return !r.c.Checkpointing()
	})
}

func (r *roamer) actRandomly(random *rand.Rand, kernel *engine.Kernel) {
	i := random.IntN(len(r.ids))
	switch id := r.ids[i]; random.IntN(12) {
	case 0:
		r.allocate(8+random.IntN(100), byte(random.IntN(2)*9))
	case 1:
		r.do(func() {
			r.c.WaitAllDispatched(r.queue)
			r.c.Destroy(id)
		})
		r.ids = append(r.ids[:i], r.ids[i+1:]...)
		delete(r.want, id)
		r.allocate(8+random.IntN(2)*command.PieceSize, 0)
	case 2:
		r.setting = byte(random.Uint32())
		r.do(func() { r.c.Change(r.function, engine.Call{Domain: r.domain, Payload: []byte{r.setting}}) })
	case 3:
		data := bytes.Repeat([]byte{byte(random.IntN(2))}, len(r.want[id]))
		r.want[id] = bytes.Clone(data)
		r.submit(r.queue, write(r.whole(id), data))
	case 4:
		r.kill(0)
		r.check()
	case 5:
		r.checkpoint()
	default:
		r.launch(kernel, byte(random.Uint32()))
	}
}

func TestAnywhereDomainSurvivesKillsOnRealWorkers(t *testing.T) {
	for seed := range uint64(4) {
		how := plan{seed: seed, lazy: seed&1 != 0}
		if seed&2 != 0 {
			how.backend = hashing
		}
		r, random, kernel := start(t, mode(settings.Auto), how).openAnywhere(), rand.New(rand.NewPCG(seed, 1)), &engine.Kernel{Name: "k"}
		r.allocate(100, 0)
		for range 80 {
			r.actRandomly(random, kernel)
		}
		r.check()
		r.expect(0, control.Diverged)
	}
}

func TestCheckpointReadsOnlyWhatHashesShowChanged(t *testing.T) {
	var hashes, readBytes atomic.Uint64
	var refusesHashes atomic.Bool
	s := mode(settings.Never)
	s.ContinueOnDivergence = true // no trials
	r := start(t, s, plan{backend: hashing, hook: func(_ *process, at workertest.Point, c *command.Command) *remote.Failure {
		switch {
		case at == workertest.Submit && c.Kind == command.Read:
			readBytes.Add(c.Size)
		case at == workertest.Submit && c.Kind == command.Hash && refusesHashes.Load():
			return scarce
		case at == workertest.Submit && c.Kind == command.Hash:
			hashes.Add(1)
		}
		return nil
	}}).openAnywhere()
	const size = 4 * command.PieceSize
	first := r.allocate(size, 0)
	r.allocate(size, 0)
	r.want[first] = bytes.Repeat([]byte{3}, size)
	r.submit(r.queue, write(r.whole(first), bytes.Clone(r.want[first])))
	// The upload is read once, to learn its digests. The zeros never are, unless the device cannot hash.
	for round, want := range []uint64{size + command.PieceSize, 2 * command.PieceSize, 2 * size} {
		refusesHashes.Store(round == 2)
		r.launch(&engine.Kernel{Name: "k"}, 1)
		r.checkpoint()
		if got := readBytes.Swap(0); got != want {
			t.Errorf("checkpoint %d read %d bytes, want %d", round, got, want)
		}
	}
	if got := hashes.Load(); got != 2 {
		t.Errorf("%d hash commands for two checkpoints", got)
	}
	r.kill(0)
	r.check()
}

// Nothing in the kernel's code shows its race, and a launch that is confirmed has no trial.
func TestPrecautionSavesAnAnywhereLaunchThatRaces(t *testing.T) {
	r := start(t, mode(settings.Auto), plan{backend: hashing}).openAnywhere()
	id := r.allocate(100, 0)
	r.do(func() { r.c.SetBudgets(0, patience) })
	r.confirm(r.queue, roam(&engine.Kernel{Name: "k"}, workertest.Racy, 1))
	r.want[id] = r.contents(id)
	r.kill(0)
	r.check()
	r.expect(0, control.Diverged)
}

func TestTrialFindsAnAnywhereKernelThatDiffers(t *testing.T) {
	r, kernel := start(t, mode(settings.Never), plan{backend: hashing}).openAnywhere(), &engine.Kernel{Name: "k"}
	id := r.allocate(100, 4)
	r.do(func() { r.c.SetBudgets(patience, 0) })
	for range 3 {
		r.submit(r.queue, roam(kernel, workertest.Erratic, 1))
		r.want[id] = r.contents(id)
	}
	r.kill(0)
	r.check()
	r.expect(0, control.Diverged)
}

func TestTrialFindsAKernelThatDiffersInMoreMemoryThanItMayCopy(t *testing.T) {
	s := mode(settings.Never)
	s.Memory = 8 * command.PieceSize
	r, kernel := start(t, s, plan{backend: hashing}).openAnywhere(), &engine.Kernel{Name: "k"}
	id := r.allocate(3*command.PieceSize, 4)
	r.do(func() { r.c.SetBudgets(patience, 0) })
	for range 4 {
		r.submit(r.queue, roam(kernel, workertest.Erratic, 1))
		r.want[id] = r.contents(id)
	}
	r.kill(0)
	r.check()
	r.expect(0, control.Diverged)
}

func TestStickyErrorKeepsItsCodeAndSparesTheRest(t *testing.T) {
	p := start(t, mode(settings.Sync), plan{backend: hashing, hook: func(_ *process, at workertest.Point, c *command.Command) *remote.Failure {
		if at == workertest.Poll && isKernel(c, 13) {
			return &remote.Failure{Severity: remote.Broken, KernelSuspected: true, Status: 710, Text: "an assertion failed", Printed: "a.cu:3: failed", Output: "y"}
		}
		return nil
	}})
	r, other := p.openAnywhere(), p.openAnywhere()
	r.allocate(100, 0)
	other.allocate(100, 0)
	other.launch(&engine.Kernel{Name: "sound"}, 1)
	p.do(func() { // in one call, so that no checkpoint comes between the two
		printing := p.c.NewOp(r.queue)
		roam(&engine.Kernel{Name: "prints"}, workertest.Print, 'x')(printing)
		printing.Flags |= command.Prints
		last := p.c.NewOp(r.queue)
		roam(&engine.Kernel{Name: "asserts"}, workertest.Plain, 13)(last)
		p.c.Submit(printing)
		p.c.Submit(last)
		p.c.Finish(r.queue)
		if r.domain.Status() != 710 || r.domain.Printed() != "a.cu:3: failed" || p.output.String() != "xy" {
			t.Errorf("status %d, text %q, output %q", r.domain.Status(), r.domain.Printed(), p.output.String())
		}
	})
	p.expect(1, control.Failed, `kernel "asserts" crashed`)
	other.check()
}

func TestWorkersThatCannotHoldADomain(t *testing.T) {
	for name, c := range map[string]struct {
		at      workertest.Point
		failure *remote.Failure
	}{
		"no address":     {workertest.Create, &remote.Failure{Severity: remote.Unwell, Status: 2, Text: "the backend's words"}},
		"variable moved": {workertest.Submit, &remote.Failure{Severity: remote.Unrecoverable, Text: "the backend's words"}},
	} {
		for unfit, lost := range map[uint32]bool{3: false, 100: true} {
			r := start(t, mode(settings.Never), plan{hook: func(p *process, at workertest.Point, cmd *command.Command) *remote.Failure {
				if at == c.at && p.incarnation <= unfit && cmd.Flags&(command.Reachable|command.Anywhere) != 0 {
					return c.failure
				}
				return nil
			}}).openAnywhere()
			r.allocate(100, 0)
			launched := r.launch(&engine.Kernel{Name: "k"}, 1)
			if !lost {
				r.check()
				continue
			}
			r.wait(launched, engine.Lost)
			r.expect(1, control.Failed, "cannot go on in any of 8 new workers: the backend's words")
			if status := r.domain.Status(); status != 0 {
				t.Errorf("%s: status %d", name, status)
			}
		}
	}
}

func TestNoLaunchIsReplayedOnAWorkerThatLacksAnAddress(t *testing.T) {
	r := start(t, mode(settings.Never), plan{hook: func(p *process, at workertest.Point, c *command.Command) *remote.Failure {
		switch {
		case p.incarnation != 2:
		case at == workertest.Submit:
			t.Errorf("the driver was given %+v", c)
		case at == workertest.Create && c.Size > 0:
			return &remote.Failure{Severity: remote.Unwell, Status: 2, Text: "the address is taken"}
		}
		return nil
	}}).openAnywhere()
	r.allocate(100, 0)
	r.wait(r.launch(&engine.Kernel{Name: "k"}, 1), engine.Done)
	r.kill(0)
	r.check()
	r.expect(1, control.Notice, "the address is taken")
}
