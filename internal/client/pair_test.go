package client

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"durans/internal/command"
	"durans/internal/control"
	"durans/internal/settings"
	"durans/internal/transport"
	remote "durans/internal/worker"
	"durans/internal/worker/workertest"
)

var directSeeds = flag.Uint64("direct-seeds", 18, "how many random programs to run with direct transfers")

func directly(m settings.Mode) settings.Settings {
	s := mode(m)
	s.Transfer = settings.TransferDirect
	return s
}

func (p *program) traffic() (t transport.Traffic) {
	p.do(func() { t = *p.c.traffic })
	return t
}

func TestRandomProgramsWithDirectTransfers(t *testing.T) {
	t.Parallel()
	modes := []settings.Mode{settings.Never, settings.Periodic, settings.Sync}
	for seed := range *directSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r, s := rand.New(rand.NewPCG(seed, 4)), directly(modes[seed%3])
			for _, trigger := range []settings.Trigger{settings.AtLaunch, settings.AtCheckpoint, settings.AtRecovery} {
				s.Faults = append(s.Faults, settings.Fault{Kind: settings.Kill, Trigger: trigger, N: 1 + r.Uint64N(5)})
			}
			var fired atomic.Int32
			plans := reachable(randomFaults(r, &fired), randomFaults(r, &fired), randomFaults(r, &fired))
			draining, breaking := seed/3%3 == 1, seed/3%3 == 2
			if breaking {
				f := newFuse(t, 30_000+r.Int64N(200_000))
				plans[1].via, plans[2].via = f.via, f.via
			}
			if seed%5 == 4 {
				s.Transfer = settings.TransferAuto
			}
			p := start(t, s, plans...)
			runRandom(p, r, sharedBuffers(p), func() {
				if draining && r.IntN(25) == 0 {
					p.servers[r.IntN(3)].drain(r.IntN(3) == 0)
				}
			})
			if p.expect(0, control.Diverged); len(p.reports(control.Recovered)) == 0 {
				t.Error("no fault was survived")
			}
			if staged := p.traffic().Staged; staged > 0 && !draining && !breaking && s.Transfer == settings.TransferDirect {
				t.Errorf("%d bytes were staged", staged)
			}
		})
	}
}

// fill gives the buffer random contents at a queue's site.
func (q *queue) fill() {
	_, _ = rand.NewChaCha8([32]byte{}).Read(q.want)
	q.wait(q.submit(q.lane, write(q.all, bytes.Clone(q.want)), q.spread), Done)
}

// fetch is check at any site.
func (q *queue) fetch() {
	q.Helper()
	got := make([]byte, q.all.Size)
	if q.wait(q.submit(q.lane, read(q.all, got), q.spread), Done); !bytes.Equal(got, q.want) {
		q.Fatalf("site %d has the wrong contents", q.site)
	}
}

func TestOnlyStaleBytesGoDirectly(t *testing.T) {
	t.Parallel()
	plans := reachable(plan{}, plan{})
	plans[0].via = nil // so the bytes go one way along the connection, and then the other
	p := start(t, directly(settings.Never), plans...)
	queues := p.span(20 * command.PieceSize)
	near, far := queues[0], queues[1]
	want := func(there, back uint64) {
		t.Helper()
		if got := p.traffic(); got.Direct[0][1] != there || got.Direct[1][0] != back || got.Staged != 0 {
			t.Errorf("%d bytes went there, %d back and %d were staged; want %d, %d and none", got.Direct[0][1], got.Direct[1][0], got.Staged, there, back)
		}
	}
	near.fill()
	far.fetch()
	far.fetch()
	want(near.all.Size, 0)
	p.wait(far.mix(1, p.spread), Done)
	near.check()
	want(near.all.Size, near.head().Size)
	p.expect(0, control.Notice)
}

func TestParcelsTakeADetourWhenTheConnectionBreaks(t *testing.T) {
	t.Parallel()
	for name, carried := range map[string]int64{"at once": 0, "in the middle": 5 * command.PieceSize} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFuse(t, carried)
			p := start(t, directly(settings.Never), plan{via: f.via}, plan{via: f.via})
			queues := p.span(24 * command.PieceSize)
			queues[0].fill()
			queues[1].fetch()
			p.wait(queues[1].mix(1, p.spread), Done)
			queues[0].check()
			if got := p.traffic(); got.Direct[0][1]+got.Staged != queues[0].all.Size+64 || got.Direct[0][1] > uint64(carried) {
				t.Errorf("%d bytes went directly and %d were staged", got.Direct[0][1], got.Staged)
			}
			p.expect(0, control.Fault)
			p.kill(1) // the pairs are replayed through the client
			queues[1].fetch()
			p.expect(1, control.Notice, "cannot reach each other", "staged")
		})
	}
}

func TestAGroupIsRolledBackAndNoOtherSite(t *testing.T) {
	t.Parallel()
	p := start(t, directly(settings.Never), reachable(plan{}, plan{}, plan{}, plan{})...)
	queues, alone := p.span(64), p.open(3, 64)
	p.wait(alone.mix(1), Done)
	for i, q := range queues[:3] { // site 2 is tied to site 0 only by way of site 1
		p.wait(q.mix(byte(i), p.spread), Done)
	}
	p.kill(0)
	queues[2].fetch()
	for site, want := range []uint32{2, 2, 2, 1} {
		if got := p.servers[site].newest().incarnation; got != want {
			t.Errorf("site %d has had %d workers, want %d", site, got, want)
		}
	}
	p.expect(1, control.Fault)
	p.expect(1, control.Recovered)
	p.expect(0, control.Notice)
}

func TestACheckpointUntiesAGroup(t *testing.T) {
	t.Parallel()
	p := start(t, directly(settings.Sync), reachable(plan{}, plan{})...)
	queues := p.span(64)
	p.wait(queues[0].mix(1), Done)
	p.wait(queues[1].mix(2, p.spread), Done)
	p.kill(0)
	queues[0].check()
	if got := p.servers[1].newest().incarnation; got != 1 {
		t.Errorf("the other site has had %d workers", got)
	}
}

// The kernel is at one site, and the result that shows it to differ was read at another.
func TestDivergenceIsFoundAcrossSites(t *testing.T) {
	t.Parallel()
	p := start(t, directly(settings.Never), reachable(plan{}, plan{})...)
	queues := p.span(64)
	near, far := queues[0], queues[1]
	p.submit(near.lane, launch(workertest.Racy, 7, near.all, near.all))
	p.wait(p.submit(far.lane, read(far.all, make([]byte, 64)), p.spread), Done)
	p.kill(0)
	p.wait(p.submit(near.lane, read(near.all, make([]byte, 64))), Lost)
	p.expect(1, control.Failed, "a replay differs", `"k7"`)
}

// Nothing shows at the second site that the first's reply is late, so only the client can keep the order.
func TestAnOpNeverEndsBeforeTheReadThatItWaitedFor(t *testing.T) {
	t.Parallel()
	p := start(t, directly(settings.Never), reachable(plan{}, plan{})...)
	queues := p.span(64)
	near, far := queues[0], queues[1]
	p.wait(near.mix(1), Done)
	far.fetch()
	p.do(func() { p.c.sites[0].link = deaf{p.c.sites[0].link} })
	got := make([]byte, 64)
	second := p.submit(far.lane, mark, after(p.submit(near.lane, read(near.all, got))))
	p.do(func() { p.c.Observe(second, func() {}) })
	p.until("the second site has finished", func() bool { return p.c.sites[1].trailing.Len() == 2 || second.Ended() })
	p.do(func() {
		if second.Ended() {
			t.Error("the marker ended before the read")
		}
		p.c.sites[0].link = p.c.sites[0].link.(deaf).Link
	})
	if p.wait(second, Done); !bytes.Equal(got, near.want) {
		t.Errorf("the read gave %x, want %x", got, near.want)
	}
}

// deaf is a link whose replies are held up.
type deaf struct{ transport.Link }

func (deaf) Receive() ([]byte, error) { return nil, nil }

func TestAWaitingReceiveHoldsUpNothingElse(t *testing.T) {
	t.Parallel()
	s := directly(settings.Never)
	s.HeartbeatTimeout = 2 * time.Second
	gate := make(chan struct{})
	p := start(t, s, reachable(plan{hook: func(_ *process, at workertest.Point, c *command.Command) *remote.Failure {
		if at == workertest.Submit && isKernel(c, 9) {
			<-gate
		}
		return nil
	}}, plan{})...)
	queues, other := p.span(64), p.open(1, 64)
	near, far := queues[0], queues[1]
	p.wait(near.mix(1), Done)
	far.fetch()

	last := near.mix(9)
	for i := range 6 { // the whole chain is queued while its first kernel runs
		last = queues[1-i%2].mix(byte(i), after(last), p.spread)
	}
	if got := p.state(last); got != Dispatched {
		t.Errorf("the end of the chain is in state %d", got)
	}
	p.wait(other.mix(1), Done)
	other.create(100)
	time.Sleep(s.HeartbeatTimeout + time.Second/2)
	close(gate)
	p.wait(last, Done)
	near.check()
	p.expect(0, control.Fault)
}

func TestSiteWithNoRoomRefusesADirectOp(t *testing.T) {
	t.Parallel()
	testNoRoom(t, directly(settings.Periodic))
}

func TestReplayHoldsFewParcels(t *testing.T) {
	t.Parallel()
	gate := make(chan struct{})
	var read atomic.Uint64
	p := start(t, directly(settings.Never), reachable(plan{hook: func(p *process, at workertest.Point, c *command.Command) *remote.Failure {
		if at == workertest.Submit && c.Kind == command.Read && p.incarnation == 2 {
			read.Add(c.Size)
		}
		return nil
	}}, plan{hook: func(p *process, _ workertest.Point, c *command.Command) *remote.Failure {
		if c.Kind == command.Write && p.incarnation == 2 {
			<-gate
		}
		return nil
	}})...)
	queues := p.span(2 * maxOwed)
	queues[0].fill()
	queues[1].fetch()
	p.kill(1)
	p.until("the source has run out of room", func() bool {
		from, to := p.c.sites[0], p.c.sites[1]
		return from.incarnation == 2 && from.meetings[to] != nil && from.meetings[to].ends[from].owed >= maxOwed && from.flying == 0
	})
	if got := read.Load(); got > maxOwed {
		t.Errorf("%d bytes were sent to a worker that took none", got)
	}
	close(gate)
	queues[1].fetch()
}

func TestAutoWeighsTheMeasuredCosts(t *testing.T) {
	t.Parallel()
	const ms = time.Millisecond
	p := start(t, mode(settings.Auto), reachable(plan{}, plan{})...)
	queues := p.span(64)
	p.wait(queues[0].mix(1), Done)
	queues[1].fetch()
	a, b := p.c.sites[0], p.c.sites[1]
	p.until("both ways have been measured", func() bool { return a.meetings[b].state == linked && p.c.measured(a.meetings[b]) })
	for _, c := range []struct {
		name           string
		direct, client sounding
		forgone        time.Duration
		small, large   way
	}{
		{"a distant client", sounding{ms, 2 * ms}, sounding{40 * ms, 60 * ms}, 0, direct, direct},
		{"distant servers", sounding{40 * ms, 60 * ms}, sounding{ms, 2 * ms}, 0, staged, staged},
		{"a near but narrow link between them", sounding{ms, 90 * ms}, sounding{10 * ms, 12 * ms}, 0, direct, staged},
		{"a gain that is less than a tie costs", sounding{ms / 10, ms}, sounding{ms / 10, 2 * ms}, 0, staged, direct},
		{"the same, many times over", sounding{ms / 10, ms}, sounding{ms / 10, 2 * ms}, 5 * ms, direct, direct},
	} {
		p.do(func() {
			m := a.meetings[b]
			a.pairs, m.direct, m.forgone = nil, c.direct, c.forgone
			m.echoes[a].sounding, m.echoes[b].sounding = c.client, c.client
			if small, large := p.c.wayBetween(a, b, 64), p.c.wayBetween(a, b, 64<<20); small != c.small || large != c.large {
				t.Errorf("%s: the ways are %d and %d, want %d and %d", c.name, small, large, c.small, c.large)
			}
		})
	}
}
