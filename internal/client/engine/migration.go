package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"durans/internal/client/retry"
	"durans/internal/protocol/command"
	"durans/internal/protocol/control"
)

const (
	// migrationRetryDelay is how long a slot that has nowhere to go waits before it asks once more.
	migrationRetryDelay = time.Second
	// maxMigrationRounds bounds the checkpoints that are copied ahead.
	maxMigrationRounds = 4
)

// migration takes a slot's work off a draining server.
//
// A target, which is a worker on another server, is brought to one checkpoint after another while the program runs on. The
// old worker is sent nothing past the cut of the last checkpoint, so the target goes on from there, and no command runs twice.
type migration struct {
	final bool // see control.Leave
	// restart says that the work is to go to a new worker on the same server, from a last checkpoint and with no target.
	restart bool
	delay   time.Duration // until the next request for a target
	stalls  int           // targets that have missed a deadline
	// createFlags is command.FromSource once a target has been lost, since an amended payload may have crashed it.
	createFlags command.Flags
	attempt
}

// attempt is all that is forgotten with a target.
type attempt struct {
	target     *target // nil if the slot is to wait for a server with its last checkpoint
	stage      migrationStage
	checkpoint *draft // the one that the stage is about, once it has begun
	last       bool   // that checkpoint is the last

	rounds     int
	dirtyBytes uint64 // the slot's dirty memory when the latest round began
}

type migrationStage uint8

const (
	notBegun          migrationStage = iota
	requesting                       // the coordinator has been asked for a target
	copying                          // the committed checkpoint is being copied to the target
	wantingCheckpoint                // the next checkpoint has yet to begin
	awaitingCommit                   // the next checkpoint is in progress
)

// target is a worker that is being given a slot's objects and memory, while another worker still runs the slot's commands.
type target struct {
	endpoint
	incarnation uint32
	inPass      bool          // the restorer has a pass that has not ended
	bytes       uint64        // of memory, sent in all passes
	stalled     time.Duration // since the target last finished a command
	// driverAddresses says that some buffer is not at the address that the client asked for.
	driverAddresses bool
	// outdated says that the old worker has added facts to an object after the target was given that object,
	// or that the program has begun to use another library.
	outdated bool
}

// pausedForMigration reports whether a slot's last checkpoint on its draining server has begun.
func (s *slot) pausedForMigration() bool {
	return s.migration != nil && s.migration.last && s.migration.checkpoint != nil
}

// leavesToTarget reports whether a slot's worker must not be sent the entry seq, which the next worker is to run.
func (s *slot) leavesToTarget(seq uint64) bool {
	return s.pausedForMigration() && seq > s.migration.checkpoint.cut
}

// The next five methods accept a nil migration.

// noteAmended follows an Amend from the old worker. In an Anywhere domain, an Amend has facts that every later worker needs.
func (m *migration) noteAmended(id command.ID) {
	if m == nil || m.target == nil {
		return
	}
	if slices.ContainsFunc(m.target.restorer.objects, func(o *restoredObject) bool { return o.ID == id && o.Tag.domain.Anywhere }) {
		m.target.outdated = true
	}
}

func (m *migration) noteCheckpointBegun(k *draft) {
	if m != nil && m.stage == wantingCheckpoint {
		m.stage, m.checkpoint = awaitingCommit, k
	}
}

func (m *migration) noteCheckpointCommitted() {
	if m != nil && m.stage == awaitingCommit {
		m.stage = copying
	}
}

func (m *migration) noteCheckpointAborted() {
	if m != nil && m.stage == awaitingCommit {
		m.stage, m.checkpoint = wantingCheckpoint, nil
	}
}

func (m *migration) dropTarget() {
	if m == nil {
		return
	}
	if m.target != nil {
		m.target.close()
	}
	m.attempt = attempt{}
}

// migrator carries out migrations.
type migrator struct {
	*common
	losses *losses
}

// begin starts a migration, or changes the terms of one.
func (g *migrator) begin(s *slot, leave *control.Leave) {
	if s.migration == nil {
		s.migration = &migration{restart: leave.Restart}
	}
	s.migration.final = leave.Final
	s.migration.delay = 0
	g.active = true
}

// advance reports whether it has given the rest of Engine.Advance more to do.
func (g *migrator) advance(s *slot) bool {
	m := s.migration
	mayRequest := m.stage == notBegun && m.delay <= 0
	switch {
	case s.phase == absent || s.phase == running && mayRequest && len(g.domainsAt(s)) == 0:
		g.losses.dropWorker(s)
		s.become(absent)
		s.migration = nil
		g.tell(s, control.FromClient{Vacate: &control.Vacate{}})
	case !s.healthy():
	case m.stage == notBegun && m.restart:
		m.stage, m.last = wantingCheckpoint, true
	case mayRequest:
		m.stage, m.target = requesting, &target{incarnation: g.requestWorker(s, true)}
	case m.target != nil && m.target.link != nil:
		return g.advanceTarget(s)
	case m.stage == copying && m.restart:
		s.outage.withoutFault = true // so that an alarm at the last check of the old worker counts as a fault
		s.fail(failure{restart: true})
		return true
	case m.stage == copying:
		s.fail(failure{class: retry.Outside, cause: because("its server is ending, and no other would take its work")})
		return true
	}
	return false
}

// advanceTarget takes the target's replies and sends it more, and reports whether the target was lost or a round has ended.
func (g *migrator) advanceTarget(s *slot) bool {
	m, t := s.migration, s.migration.target
	if cause := g.receive(t); !cause.IsZero() {
		g.loseTarget(s, cause)
		return true
	}
	if t.outdated {
		g.loseTarget(s, because("one of the program's objects changed after it had been copied"))
		return true
	}
	if m.stage != copying || !t.link.Flush() {
		return false
	}
	if !t.inPass {
		t.restorer.plan(g.checkpointObjects(s), g.store)
		t.inPass = true
	}
	if err := g.send(s, t); err != nil {
		g.loseTarget(s, because(err.Error()))
		return true
	}
	if t.restorer.hasMore() || t.inFlight.count > 0 {
		return false
	}
	t.inPass = false
	g.endRound(s)
	return true
}

// send gives a target as much of its pass as it has room for.
func (g *migrator) send(s *slot, t *target) error {
	for t.inFlight.bytes < g.limits.maxInFlightBytes() {
		e := t.restorer.next(g.store)
		if e == nil {
			break
		}
		flags := e.Flags | command.Replay | command.Notify
		if e.Kind == command.Create {
			flags |= s.migration.createFlags
		}
		if t.inFlight.count == 0 {
			t.silence = 0
		}
		sent, err := g.transmit(s, &t.endpoint, e, g.headOf(e), flags)
		if !sent {
			return err
		}
		t.bytes += uint64(e.Size)
		t.link.Wake()
	}
	return nil
}

// receive takes a target's replies. It returns why the target is of no further use, or the zero value.
func (g *migrator) receive(t *target) control.Cause {
	for {
		var r command.Reply
		message, err := t.link.Receive()
		if message != nil {
			err = r.Decode(message)
		}
		if err != nil {
			return because(err.Error())
		}
		if message == nil {
			return control.Cause{}
		}
		t.silence = 0
		if r.Kind != command.Heartbeat {
			t.stalled = 0
		}
		if cause := g.noteReply(t, &r); !cause.IsZero() {
			return cause
		}
	}
}

func (g *migrator) noteReply(t *target, r *command.Reply) control.Cause {
	switch r.Kind {
	case command.Broken, command.Alarm, command.Unrecoverable, command.Rejected:
		return control.Cause{Device: r.Device, Text: cmp.Or(string(r.Data), "its device failed")}
	case command.Answer:
		if r.Unwell && r.Reason != "" {
			return because("its driver refused one of the program's objects: " + r.Reason)
		}
		if r.Status != 0 || r.Unwell {
			return because(fmt.Sprintf("its driver refused one of the program's objects, with status %d", r.Status))
		}
		if t.inFlight.removeCall(r.Seq) == nil {
			return because(notInFlight(r).Error())
		}
		t.driverAddresses = t.driverAddresses || isPlacement(r.Data, command.DriverAddress)
	case command.Done:
		q := t.inFlight.queueWith(r.Queue, r.Seq)
		if q == nil {
			return because(notInFlight(r).Error())
		}
		for last := false; !last; {
			last = t.inFlight.remove(q, 0).Seq == r.Seq
		}
	case command.Amend:
		g.amend(r)
	}
	return control.Cause{}
}

// endRound follows the copying of a checkpoint. Copying ahead ends when little is left to copy, or when a round has gained little.
func (g *migrator) endRound(s *slot) {
	m := s.migration
	if m.last {
		g.handOver(s)
		return
	}
	dirty := g.store.AtSlot(s.number).Dirty
	gainedLittle := dirty > m.dirtyBytes/4*3
	// The first round is for the objects, whose builds can take longer than any copying.
	m.last = m.rounds > 0 && (dirty <= g.limits.minCopyAheadBytes() || gainedLittle || m.rounds == maxMigrationRounds)
	m.stage, m.checkpoint = wantingCheckpoint, nil
	m.rounds++
	m.dirtyBytes = dirty
}

// handOver makes the target the slot's worker.
func (g *migrator) handOver(s *slot) {
	t, pausedAt := s.migration.target, s.migration.checkpoint.start
	s.migration = nil
	g.losses.dropWorker(s)
	s.takeOver(t.connection)
	s.incarnation = t.incarnation
	for _, d := range g.domainsAt(s) {
		if t.driverAddresses {
			d.placement = command.DriverAddress
		}
		checkAddresses(s, d)
	}
	g.tell(s, control.FromClient{Moved: &control.Moved{Incarnation: t.incarnation, Seconds: g.since(pausedAt).Seconds(), Bytes: t.bytes}})
}

// hearOfTarget acts on a message of the coordinator's that is not about the slot's present worker.
func (g *migrator) hearOfTarget(s *slot, m control.ToClient, attachment Attachment) {
	t := s.migration.target
	switch {
	case m.Started != nil && m.Started.Incarnation == t.incarnation && s.migration.stage == requesting:
		g.adoptTarget(s, m.Started, attachment)
	case m.Exited != nil && m.Exited.Incarnation == t.incarnation:
		g.loseTarget(s, exitFailure(m.Exited).cause)
	case m.Alarm != nil && m.Alarm.Incarnation == t.incarnation:
		g.loseTarget(s, m.Alarm.Cause)
	case m.Linked != nil && m.Linked.Incarnation == t.incarnation:
		g.reconnect(&t.connection, attachment)
	}
}

func (g *migrator) adoptTarget(s *slot, started *control.Started, attachment Attachment) {
	if started.Error != "" {
		g.retry(s)
		return
	}
	opened, err := g.openConnection(started, attachment)
	if err != nil {
		g.loseTarget(s, because(err.Error()))
		return
	}
	s.migration.target.connection = opened
	s.migration.stage = copying
}

func (g *migrator) loseTarget(s *slot, cause control.Cause) {
	g.tell(s, control.FromClient{Moved: &control.Moved{Incarnation: s.migration.target.incarnation, Cause: cause}})
	s.migration.createFlags = command.FromSource
	g.retry(s)
}

// retry waits for another chance or, if there will be none, takes a last checkpoint to wait with.
func (g *migrator) retry(s *slot) {
	m := s.migration
	m.dropTarget()
	if m.final {
		m.stage, m.last = wantingCheckpoint, true
	} else {
		m.delay = migrationRetryDelay
	}
}

// tick lets time pass for a migration.
func (g *migrator) tick(s *slot, tick time.Duration) {
	m := s.migration
	m.delay -= tick
	t := m.target
	if t == nil || t.inFlight.count == 0 {
		return
	}
	t.stalled += tick
	g.tickSilence(s, &t.connection, t.incarnation, tick)
	deadline := s.deadline(buildWork, g.settings.RecoveryTimeout) << min(m.stalls, 8) // no step takes longer than a build
	switch {
	case t.silence > g.settings.HeartbeatTimeout:
		g.loseTarget(s, g.noHeartbeat())
	case t.stalled > deadline:
		m.stalls++
		g.loseTarget(s, because(fmt.Sprintf("its driver finished nothing in %v", deadline.Round(time.Second))))
	}
}
