package engine

import (
	"slices"
	"time"

	"durans/internal/client/blob"
	"durans/internal/client/checkpoint"
	"durans/internal/client/journal"
	"durans/internal/protocol/command"
	"durans/internal/protocol/control"
	"durans/internal/protocol/settings"
)

// common is the state that all components share.
type common struct {
	programFiles control.ProgramFiles // never changed in place, since messages share it

	env      Environment
	settings settings.Settings
	limits   Limits
	// mayBeRemote says that a worker may be on another machine, now or later.
	mayBeRemote bool
	standbys    int
	// guarded says that launches may be duplicated or corrupted on purpose.
	guarded bool

	slots    []*slot
	journal  *journal.Journal[tag]
	store    *checkpoint.Store
	saver    Saver
	blobs    *blob.Store
	counters *control.ByteCounters

	lastID   command.ID
	launches uint64        // how many the program has made
	seconds  uint64        // how many whole seconds of ticks have passed
	spent    time.Duration // on copying uploads to the journal, on checkpoints, on saving outputs and on trials
	// alarmsMayBeLate says that a late alarm may put any result since the checkpoint in doubt, so a replay must give them all again.
	alarmsMayBeLate bool
	head            []byte // room to encode a command

	// A component sets these flags to ask for work from another, without calling it.
	needsDispatch bool // something has happened that a held op may have waited for
	needsStaging  bool // a staged copy can take its next step
	needsReview   bool // a write-back has ended, so the program may now see more events as done
	changed       bool // something has happened that a Wait may be for
	active        bool // something has happened since the last tick
}

func newCommon(config Config) *common {
	welcome := config.Welcome
	c := &common{
		env: config.Environment, settings: welcome.Settings, limits: config.Limits,
		mayBeRemote: welcome.MayBeRemote, standbys: welcome.Standbys,
		guarded: welcome.Settings.Detect.Duplicate || welcome.Settings.Corrupts(),
		journal: journal.New[tag](config.Blobs), store: config.Store, saver: config.Saver, blobs: config.Blobs, counters: config.Counters,
	}
	for number := range welcome.Slots {
		c.slots = append(c.slots, &slot{number: number})
	}
	return c
}

func (c *common) newID() command.ID {
	c.lastID++
	return c.lastID
}

func (c *common) since(start time.Duration) time.Duration { return c.env.Now() - start }

// record appends a command to the journal, from where its slot will send it. For a Write it returns the room for the data.
func (c *common) record(cmd *command.Command, t tag) (e *entry, data []byte) {
	c.active = true
	if t.slot.phase == absent {
		c.startWorker(t.slot)
	}
	return c.journal.Append(cmd, t)
}

// startWorker asks the coordinator for a slot's next worker.
func (c *common) startWorker(s *slot) {
	s.become(starting)
	s.migration = nil
	s.incarnation = c.requestWorker(s, false)
}

// requestWorker asks for a worker, which is a migration target if it is to run beside the present one.
func (c *common) requestWorker(s *slot, beside bool) (incarnation uint32) {
	s.requested++
	start := control.Start{
		Incarnation: s.requested, Beside: beside, Elsewhere: s.elsewhere,
		Devices: slices.Clone(s.devices), Memory: c.store.AtSlot(s.number).Live,
		Libraries: slices.Clone(s.libraries), Program: c.programFiles,
	}
	s.elsewhere = false
	c.tell(s, control.FromClient{Start: &start})
	return s.requested
}

// tell sends the coordinator a message about a slot.
func (c *common) tell(s *slot, m control.FromClient) {
	m.Slot = s.number
	c.env.Tell(m)
}

// reportOn tells the coordinator what has happened at a slot.
func (c *common) reportOn(s *slot, r control.Report) { c.tell(s, control.FromClient{Report: &r}) }

// report is reportOn for what is about no slot in particular.
func (c *common) report(r control.Report) { c.reportOn(c.slots[0], r) }

// say shows the user a line.
func (c *common) say(text string) { c.report(control.Report{Kind: control.Notice, Text: text}) }

// sayOnce shows the user a line, unless another process of the run has shown the same line.
func (c *common) sayOnce(text string) {
	c.report(control.Report{Kind: control.Notice, Text: text, Once: true})
}

// anyReplaying reports whether some worker is being sent entries that have been delivered.
func (c *common) anyReplaying() bool {
	return slices.ContainsFunc(c.slots, func(s *slot) bool { return s.phase == replaying && s.link != nil })
}

// domainsAt returns the domains that have objects or unanswered calls at a slot.
func (c *common) domainsAt(s *slot) (all []*Domain) {
	seen := map[*Domain]bool{}
	add := func(t tag) {
		if t.slot == s && !t.domain.ended && !seen[t.domain] {
			seen[t.domain] = true
			all = append(all, t.domain)
		}
	}
	for _, o := range c.journal.Objects() {
		add(o.Tag)
	}
	for e := range c.journal.Recent() {
		if e.Tag.answer != nil {
			add(e.Tag)
		}
	}
	return all
}
