package sim

import (
	"fmt"
	"math/rand/v2"
	"time"

	"durans/internal/client/engine"
	"durans/internal/protocol/command"
	"durans/internal/protocol/settings"
)

// plan is the shape of one run.
type plan struct {
	settings settings.Settings
	limits   engine.Limits

	slots, standbys int
	remote          bool // the workers are across a network
	health          healthMode
	overlap         bool // the devices have room for a checkpoint's copies
	linkBytes       int  // how much a link holds in each direction

	threads, ops int // ops is for each thread
	// cellBytes is the size of a cell: the unit of memory that the program works in, which holds one value over and over.
	cellBytes uint64
	kernels   []kernelKind
	mirrors   bool
	anywhere  int // the percentage of domains whose kernels follow pointers

	faults    int // the most to inject
	faultOdds int // a step is followed by a fault once in so many
	kinds     []FaultKind

	// steady makes every delay its mean, and leaves out all chance. Scenarios are steady.
	steady bool
	// The mean delays.
	think, wake, work, network, control, start time.Duration
}

// healthMode is how a device's memory errors are found.
type healthMode uint8

const (
	unwatched    healthMode = iota // the devices have no detector, and no memory errors
	checkedFirst                   // no result leaves a worker before a check
	alarmsLate                     // an alarm comes some time after the error, unless a check finds the error first
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomPlan leaves features and kinds of fault out at random, since a run that has few of them goes deeper into each.
func randomPlan(random *rand.Rand) plan {
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	const us = time.Microsecond
	p := plan{
		settings: settings.Default(), slots: pick(random, 1, 1, 1, 2, 2, 3), standbys: pick(random, 0, 1, 2),
		health: pick(random, unwatched, checkedFirst, alarmsLate), overlap: oneIn(2),
		threads: pick(random, 1, 1, 2), ops: pick(random, 20, 40, 80), cellBytes: pick[uint64](random, 8, 8, 8, 8, 8, 64, 1024),
		faults: pick(random, 8, 19, 19, 19, 40), faultOdds: pick(random, 25, 50, 100),
		think: pick(random, us, 20*us, 500*us), wake: pick(random, us, 50*us, 500*us), work: pick(random, 2*us, 20*us, 200*us),
		network: pick(random, 20*us, 200*us, 3000*us), control: pick(random, 20*us, 200*us, 3000*us), start: pick(random, 100*us, 10_000*us),
	}
	p.remote = p.slots > 1 || p.standbys > 0 || oneIn(2)
	p.mirrors = oneIn(3)
	p.anywhere = pick(random, 0, 0, 0, 0, 50, 100)
	switch {
	case oneIn(300): // transfers of several pieces
		p.cellBytes, p.ops, p.mirrors = command.PieceSize/4, 20, false
	case oneIn(2000): // a journal long enough to freeze
		p.cellBytes, p.ops, p.threads, p.faultOdds = 8, 12_000, 1, 10_000
	}
	p.linkBytes = pick(random, 200, 8*int(p.cellBytes)+1000, 1<<24)
	p.chooseSettings(random)

	p.limits = engine.DefaultLimits(p.settings)
	if !oneIn(4) || p.isLong() {
		p.limits.MinWindow, p.limits.MaxWindow = pick(random, 1, 4), pick(random, 4, 8)
		p.limits.WindowBytes = p.cellBytes * pick[uint64](random, 2, 8, 64)
		p.limits.PruneBytes = p.cellBytes * pick[uint64](random, 1, 16, 1024)
		p.limits.MaxHashed, p.limits.OverlapTime = pick(random, 1, 3, 100), pick(random, 100*us, p.limits.OverlapTime)
	}
	if p.isLong() {
		p.limits.PruneBytes = 64 << 10
	}

	p.kernels = []kernelKind{repeating, repeating}
	if !p.settings.ContinueOnDivergence {
		for kind, odds := range [...]int{declaredRace: 2, unreadable: 4, hiddenRace: 10, crashing: 30} {
			if odds > 0 && oneIn(odds) {
				p.kernels = append(p.kernels, kernelKind(kind))
			}
		}
	}
	if p.anywhere > 0 && !p.settings.ContinueOnDivergence && oneIn(2) { // trials of intervals
		p.limits.ManyKernels = 1
		p.kernels = []kernelKind{repeating, unreadable, unreadable, pick(random, unreadable, unreadableRace, unreadableRace, hiddenRace)}
		p.faultOdds *= pick(random, 1, 4)
	}
	for kind := range FaultKinds {
		if kind == Kill || oneIn(2) {
			p.kinds = append(p.kinds, kind)
		}
	}
	return p
}

func (p *plan) isLong() bool { return p.ops > 1000 }

func (p *plan) chooseSettings(random *rand.Rand) {
	s := &p.settings
	s.Scratch = "/scratch"
	s.HeartbeatTimeout = pick(random, 500*time.Millisecond, time.Second)
	s.Transfer = pick(random, settings.TransferAuto, settings.TransferStaged, settings.TransferDirect, settings.TransferDirect)
	s.ContinueOnDivergence = random.IntN(12) == 0
	s.Checkpoint.Mode = pick(random, settings.Auto, settings.Auto, settings.Periodic, settings.Periodic, settings.Never, settings.Sync)
	s.Checkpoint.Interval = pick(random, 100*time.Microsecond, 3*time.Millisecond, 200*time.Millisecond)
	s.MaxReplay = pick(random, time.Millisecond, s.MaxReplay)
	// A journal's first page takes about 180 kB, so with the smallest limit everything that can spill does.
	s.Memory = pick(random, s.Memory, s.Memory, 150_000, 190_000+24*p.cellBytes)
	if p.isLong() {
		s.Checkpoint.Mode = settings.Never
		s.Memory = 2 << 20
	}
	if random.IntN(6) == 0 {
		s.Faults = []settings.Fault{{
			Kind: pick(random, settings.Kill, settings.Hang), N: 1 + random.Uint64N(6),
			Trigger: pick(random, settings.AtLaunch, settings.AtCheckpoint, settings.AtRecovery),
		}}
	}
}

func (p *plan) String() string {
	s := p.settings
	return fmt.Sprintf("slots=%d standbys=%d remote=%v health=%d checkpoint=%v transfer=%v memory=%d continue=%v drills=%v "+
		"threads=%d ops=%d cell=%d kernels=%v anywhere=%d%% limits=%+v link=%d faults=%v",
		p.slots, p.standbys, p.remote, p.health, s.Checkpoint, s.Transfer, s.Memory, s.ContinueOnDivergence, s.Faults,
		p.threads, p.ops, p.cellBytes, p.kernels, p.anywhere, p.limits, p.linkBytes, p.kinds)
}
