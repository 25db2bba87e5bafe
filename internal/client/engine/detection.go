package engine

import (
	"fmt"

	"durans/internal/protocol/command"
	"durans/internal/protocol/control"
)

const (
	// maxMismatches is how often a kernel's runs may differ, while the runs of all other kernels agree, before it is taken for racy.
	maxMismatches = 3
	// maxRelapses is how many workers in a row may find changed memory without getting any further.
	maxRelapses = 3
)

// detection acts on what the workers' detectors find. What it knows outlasts every worker.
type detection struct {
	*common
	checkpoints *checkpoints
	trials      *trials
	drills      *drills
	protector   *protector

	// unexplained counts the kernels with mismatches that neither a drill nor a race explains. Several point to the device.
	unexplained int

	relapses   int    // workers in a row that have found changed memory
	alarmSeq   uint64 // the furthest of the program's commands that changed memory has stopped
	alarmEpoch uint64 // checkpoints.epoch at the last such alarm
}

// duplication is what running one kernel's launches twice has shown.
type duplication struct {
	mismatches   int  // that no drill caused
	unexplained  bool // the kernel counts in detection.unexplained
	skipped      bool // the kernel is no longer duplicated
	toldOfNoRoom bool // the user has been told that it ran unchecked
}

// guardFlags returns what the worker is to do about a launch, live or replayed, apart from running it.
func (d *detection) guardFlags(launch *entry) (flags command.Flags) {
	if d.settings.Detect.Duplicate && launch.Tag.kernel != nil {
		flags |= command.Duplicate
	}
	if d.drills.assignFlip(launch) {
		flags |= command.Flip
	}
	return flags
}

// handleFindings takes a Found reply, and reports whether it made sense.
func (d *detection) handleFindings(s *slot, r *command.Reply) bool {
	found := command.Findings(r.Status)
	if found&(command.Flipped|command.Missed) != 0 {
		d.drills.settleFlip(s, r.Seq, found&command.Flipped != 0)
	}
	if found&command.Flipped != 0 {
		d.relapses = 0
	}
	found &^= command.Missed
	if found&^command.Flipped == 0 {
		return true
	}
	e := s.inFlight.find(r.Seq)
	if e == nil || e.Tag.kernel == nil {
		return false
	}
	k := e.Tag.kernel
	if found&(command.Settled|command.Erratic) != 0 && found&command.Flipped == 0 {
		d.trials.noteDiffering(s, k)
	}
	switch {
	case found == command.Settled|command.Flipped:
		d.reportSettled(e, "flip drill, ")
	case k.duplication.skipped: // the launch was sent before that was decided
	case found&command.Erratic != 0:
		d.skip(k, "gave three different results from the same inputs")
	case found&command.Settled != 0:
		d.weighMismatch(e)
	case !k.duplication.toldOfNoRoom:
		k.duplication.toldOfNoRoom = true
		d.say(fmt.Sprintf("%s ran unchecked: %s needs room on the device for two more copies of the memory "+
			"that it can write; its launches run once until there is, so use less memory or a larger device", describe(e), d.duplicationFlag()))
	}
	return true
}

// weighMismatch tells a faulty device from a racy kernel with few outcomes, of which two in three runs agree by chance.
func (d *detection) weighMismatch(e *entry) {
	k := e.Tag.kernel
	k.duplication.mismatches++
	if k.duplication.mismatches == 1 && !k.racy() {
		k.duplication.unexplained = true
		d.unexplained++
	}
	if k.duplication.mismatches >= maxMismatches && (k.racy() || d.unexplained == 1) {
		d.skip(k, fmt.Sprintf("has disagreed with itself at %d launches", k.duplication.mismatches))
	} else {
		d.reportSettled(e, "")
	}
}

func (d *detection) skip(k *Kernel, why string) {
	k.duplication.skipped = true
	if k.duplication.unexplained {
		d.unexplained--
	}
	d.say(fmt.Sprintf("kernel %q %s, as a kernel with atomics or a race does, so %s skips it from now on; "+
		"if it has neither, check the device", k.label(), why, d.duplicationFlag()))
}

// duplicationFlag names the flag that asked for duplication.
func (d *detection) duplicationFlag() string {
	if d.protector.enabled() {
		return "--protect"
	}
	return "--detect duplicate"
}

func (d *detection) reportSettled(e *entry, drill string) {
	cause := fmt.Sprintf("%stwo runs of %s differed", drill, describe(e))
	d.reportOn(e.Tag.slot, control.Report{Kind: control.Fault, Cause: because(cause)})
	d.reportOn(e.Tag.slot, control.Report{Kind: control.Recovered, InPlace: true, Text: fmt.Sprintf("wrong result caught (%s); a third run settled it", cause)})
}

// noteAlarm makes the failure that an alarm has just caused final, if memory keeps changing and replays get no further.
// The retry policy would not end such a run of alarms while the program is idle, or makes progress and only its checkpoints fail.
func (d *detection) noteAlarm(s *slot, r *command.Reply) {
	e := s.inFlight.find(r.Seq)
	if command.Findings(r.Status) != command.Changed || s.drill != "" || e == nil {
		return
	}
	if e.Tag.op != nil && e.Seq > d.alarmSeq {
		d.alarmSeq = e.Seq
		d.relapses = 0
	}
	if epoch := d.checkpoints.epoch(); epoch != d.alarmEpoch {
		d.alarmEpoch = epoch
		d.relapses = 0
	}
	d.relapses++
	if d.relapses == maxRelapses {
		d.relapses = 0
		s.failure.entry, s.failure.final = e, true
		s.failure.cause.Text += fmt.Sprintf(", on %d workers in a row; look for a kernel that writes out of bounds, or test the device's memory", maxRelapses)
	}
}
