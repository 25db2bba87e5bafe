package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"durans/internal/inject/rig"
	"durans/internal/inject/trial"
	"durans/internal/kernel/fault"
)

// Bench makes one run at a time.
type Bench struct {
	lab    *Lab
	full   bool
	player *player // nil until it is needed
}

// Bench returns a new one.
func (l *Lab) Bench() *Bench { return &Bench{lab: l, full: l.config.Full} }

// FullBench returns one that runs the whole program, whatever the Config says.
func (l *Lab) FullBench() *Bench { return &Bench{lab: l, full: true} }

// Close ends its worker. It can be used again.
func (b *Bench) Close() {
	if b.player != nil {
		b.player.close()
		b.player = nil
	}
}

// heard is what has been learnt of one run.
type heard struct {
	strike    *fault.Strike
	outcome   *trial.Outcome // the first
	spread    *trial.Spread  // of the first read that differed
	strayed   bool
	soiled    bool
	corrected bool
	early     bool // a result differed before any fault
	// death says how the driver's process ended, if it did, and late that the run was given up.
	death string
	late  bool
}

func (h *heard) note(n rig.News) error {
	if !h.strayed {
		h.spread = n.Spread
	}
	h.strike, h.outcome = cmp.Or(h.strike, n.Strike), cmp.Or(h.outcome, n.Outcome)
	h.early = h.early || h.strike == nil && (n.Outcome != nil || n.Strayed)
	h.strayed, h.soiled, h.corrected = h.strayed || n.Strayed, h.soiled || n.Soiled, h.corrected || n.Corrected
	if n.Error != "" && (h.outcome == nil || n.Final) {
		return errors.New(n.Error)
	}
	return nil
}

// conclude returns no outcome for a run that has yet to be judged by how the program ended.
func (h *heard) conclude() (*trial.Outcome, error) {
	outcome := h.outcome
	switch {
	case h.early:
		return nil, errors.New("the program differs from itself: a result was not the recorded one even before the fault; it must do the same at every run")
	case h.strike == nil && h.death != "":
		return nil, fmt.Errorf("the driver's process %s before a fault was known to have fired", h.death)
	case h.strike == nil && h.late:
		return nil, errors.New("a run stalled before its fault was known to have fired")
	case h.strike == nil:
		return nil, errors.New("the program ended before the launch that was to have the fault; it must do the same at every run, and wait for its kernels")
	case outcome != nil:
	case h.death != "":
		outcome = &trial.Outcome{Class: trial.Crash, Crash: &fault.Crash{Cause: "the driver failed"}}
	case h.late:
		outcome = &trial.Outcome{Class: trial.Hang}
	}
	return outcome, nil
}

// Try is cheap in rising order of launches: to go back, it plays the tape from the start.
func (b *Bench) Try(ctx context.Context, t trial.Trial) (trial.Outcome, error) {
	return b.try(ctx, t, false)
}

// TryDuplicated is Try for a launch that is protected. A fault that is corrected is made again without that, to see what was averted.
func (b *Bench) TryDuplicated(ctx context.Context, t trial.Trial) (trial.Outcome, error) {
	outcome, err := b.try(ctx, t, true)
	if err != nil || !outcome.Corrected {
		return outcome, err
	}
	bare, err := b.Try(ctx, t)
	outcome.Unprotected, outcome.Live = bare.Class, outcome.Live || bare.Live
	return outcome, err
}

func (b *Bench) try(ctx context.Context, t trial.Trial, duplicate bool) (trial.Outcome, error) {
	at := b.lab.places[t.Launch]
	shot := &rig.Shot{Launch: at.launch, Fault: t.Fault, Duplicate: duplicate}
	if !b.full {
		h, err := b.play(ctx, at, shot)
		if err != nil {
			return trial.Outcome{}, err
		}
		if outcome, err := h.conclude(); err != nil {
			return trial.Outcome{}, err
		} else if outcome != nil {
			outcome.Strike, outcome.Corrected = *h.strike, h.corrected
			return *outcome, nil
		}
	}
	return b.lab.live(ctx, at, shot, b.full)
}

func (b *Bench) play(ctx context.Context, at place, shot *rig.Shot) (h *heard, err error) {
	if p := b.player; p != nil && (p.at.tape != at.tape || p.at.launch > at.launch) {
		b.Close()
	}
	if b.player == nil {
		if b.player, err = b.lab.startPlayer(at.tape); err != nil {
			return nil, err
		}
	}
	b.player.at = at
	h, err = b.player.ask(ctx, rig.Order{Tape: b.lab.tape(at.tape), Surveyed: true, Rule: b.lab.config.Rule, Shot: shot}, b.lab.patience)
	if err != nil || h.soiled || h.late || h.death != "" {
		b.Close()
	}
	return h, err
}

// live makes a run with the real program.
func (l *Lab) live(ctx context.Context, at place, shot *rig.Shot, whole bool) (trial.Outcome, error) {
	rule := l.config.Rule
	r, err := l.runProgram(ctx, errand{check: rule.Check != "", whole: whole, orders: l.following(func(order *rig.Order, tape int) {
		if order.Surveyed, order.Rule, order.Wary = true, rule, tape > at.tape; tape == at.tape {
			order.Shot = shot
		}
	})})
	if err != nil {
		return trial.Outcome{}, err
	}
	outcome, err := r.conclude()
	switch {
	case err != nil:
		return trial.Outcome{}, err
	case outcome != nil:
	case r.ending != "":
		outcome = &trial.Outcome{Class: trial.Crash, Crash: &fault.Crash{Cause: "the program " + r.ending}}
	case rule.Check != "" && r.strayed && !r.accepted:
		outcome = &trial.Outcome{Class: trial.SDC, Spread: r.spread}
	case rule.Check == "" && r.strayed && r.readAll < l.tapes: // a difference within the tolerance has made it read less
		outcome = &trial.Outcome{Class: trial.SDC}
	default:
		outcome = &trial.Outcome{Class: trial.Masked}
	}
	outcome.Strike, outcome.Live, outcome.Corrected = *r.strike, true, r.corrected
	return *outcome, nil
}
