package engine

import (
	"slices"
	"time"

	"durans/internal/client/coherence"
	"durans/internal/protocol/command"
	"durans/internal/protocol/control"
)

// This file gives the tests in package engine_test what they need of the engine's insides.

const (
	MaxMismatches        = maxMismatches
	MinAttempts          = minAttempts
	MinMargin            = minMargin
	AgreementsToTrust    = agreementsToTrust
	IntervalsToTrust     = intervalsToTrust
	IntervalsAfterDoubt  = intervalsAfterDoubt
	MaxUnprovenIntervals = maxUnprovenIntervals
	CostlyTime           = costlyTime
	CostlySavings        = costlySavings
)

func (l *Limits) MaxOwedBytes() uint64    { return l.maxOwedBytes() }
func (l *Limits) MaxHeld() int            { return l.maxHeld() }
func (l *Limits) MaxInFlight() int        { return l.maxInFlight() }
func (l *Limits) MinOverlapBytes() uint64 { return l.minOverlapBytes() }

func (d *Domain) Ended() bool { return d.ended }

func (q *Queue) Domain() *Domain   { return q.domain }
func (q *Queue) OpenBytes() uint64 { return q.openBytes }

func (e *Engine) Counters() *control.ByteCounters { return e.counters }
func (e *Engine) Link(slot int) *Link             { return &e.slots[slot].link }
func (e *Engine) GroupSize(slot int) int          { return len(e.group(e.slots[slot])) }
func (e *Engine) Requested(slot int) uint32       { return e.slots[slot].requested }
func (e *Engine) AheadOfSend(slot int) int        { return len(e.slots[slot].peers.aheadOfSend) }
func (e *Engine) Starved(slot int) bool           { return !e.slots[slot].outage.starved.IsZero() }

func (e *Engine) AwaitsHealth(slot int) bool {
	return e.checkpoints.current().awaitsHealth(e.slots[slot])
}

func (e *Engine) HasFrozenEntries() bool {
	return slices.Collect(e.journal.Recent())[0].Seq > e.journal.First()
}

func (e *Engine) BeginCheckpoint() { e.checkpointer.begin(e.slots, false) }

func (e *Engine) DamageCheckpoint(id command.ID) {
	saved, _ := e.store.Saved(id, 0)
	data, _ := e.blobs.Read(saved.Data)
	data[5] ^= 1
}

func (e *Engine) SetRecoveryTimeout(timeout time.Duration) { e.settings.RecoveryTimeout = timeout }

func (e *Engine) UseUpRecoveryTimeout(slot int) {
	e.slots[slot].outage.waited = e.settings.RecoveryTimeout
}

func (e *Engine) SetBudgets(trials, precautions time.Duration) {
	e.trials.trialBudget.spent, e.trials.firstTrials.spent, e.trials.precautionBudget.spent = -trials, -trials, -precautions
}

// SetIntervalCredit makes the trials of intervals independent of how fast the machine is.
func (e *Engine) SetIntervalCredit(credit time.Duration) { e.intervalPolicy.credit = credit }

// RecastLastTrial makes it seem that the last trial of a domain's intervals took so long, and was so much earlier.
func (d *Domain) RecastLastTrial(took, earlier time.Duration) {
	d.history.longestTook = took
	d.history.repeatedAt -= earlier
}

func (e *Engine) WeighMismatch(k *Kernel) {
	e.detection.weighMismatch(&entry{Kind: command.Exec, Tag: tag{kernel: k, slot: e.slots[0]}})
}

type PeerLinkStatus struct {
	Dialling, Connected, Measured bool
	Owed                          uint64
}

func (e *Engine) PeerLink(from, to int) PeerLinkStatus {
	l := e.slots[from].peerLinkTo(e.slots[to])
	if l == nil {
		return PeerLinkStatus{}
	}
	return PeerLinkStatus{l.state == dialling, l.state == connected, l.measured(), l.end(e.slots[from]).owed}
}

// AgePeerLink makes it time for two workers that could not reach each other to try again.
func (e *Engine) AgePeerLink(a, b int) { e.slots[a].peerLinkTo(e.slots[b]).age = peerRetryDelay }

// ChoosesDirect reports how a transfer between the first two slots would go, if they were not tied and their link had these costs.
func (e *Engine) ChoosesDirect(costs coherence.Costs, size uint64) bool {
	a, b := e.slots[0], e.slots[1]
	tie(a, b, 0)
	a.peerLinkTo(b).costs = costs
	return e.transfers.chooseMode(a, b, size) == direct
}

func IsOfTrial(seq uint64) bool { return isOfTrial(seq) }
