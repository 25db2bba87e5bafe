package engine

import (
	"cmp"
	"fmt"
	"slices"

	"durans/internal/client/journal"
	"durans/internal/client/retry"
	"durans/internal/protocol/command"
	"durans/internal/protocol/control"
)

// workerLost begins the message about a recovery.
func workerLost(cause control.Cause) string {
	if cause.Device != "" {
		return fmt.Sprintf("worker lost on device %s (%s)", cause.Device, cause.Text)
	}
	return fmt.Sprintf("worker lost (%s)", cause.Text)
}

// explainBlame is the message for a failure that keeps coming back at f.entry.
func (p *replayer) explainBlame(f failure, times int) string {
	text := p.explainRepeatedFailure(f, times)
	if cause := f.entry.Tag.domain.strayCause(f.class == retry.Diverged); cause != "" && f.class != retry.Refused && !f.timeout {
		return text + "; " + cause
	}
	return text
}

func (p *replayer) explainRepeatedFailure(f failure, times int) string {
	e, d := f.entry, f.entry.Tag.domain
	switch {
	case f.class == retry.Diverged && e.Tag.mustMatch:
		return fmt.Sprintf("%s, in %d tries, and going on would lose stores; look for a kernel that makes other stores each time that it runs", f.cause, times)
	case f.class == retry.Diverged:
		return fmt.Sprintf("%s, in %d tries; look for a race between %s, %s that is read before it is written, or an access out of bounds",
			f.cause, times, cmp.Or(d.ThreadsTerm, "work-items"), cmp.Or(d.GroupMemoryTerm, "local memory"))
	case f.class == retry.Unrecoverable:
		return fmt.Sprintf("the work cannot go on in any of %d new workers: %s; the program gets errors from this context from now on", times, f.cause)
	case f.class == retry.Refused:
		return fmt.Sprintf("%s, on %d workers; if the program runs without Durans, check the device with `durans doctor`", f.cause, times)
	case d.ReportsKernelBugs && !f.kernelSuspected && !f.timeout:
		return fmt.Sprintf("%s failed on %d workers (the last: %s); this is likely a fault of the device or its driver, "+
			"so check them with `durans doctor`", describe(e), times, f.cause)
	case e.State == journal.Delivered && e.Tag.kernel != nil && !f.kernelSuspected:
		return fmt.Sprintf("%s had succeeded before, and crashed %d workers in its replay (the last: %s); check the driver with "+
			"`durans doctor`, and if it is sound look for an out-of-bounds access by this kernel or an earlier one", describe(e), times, f.cause)
	case f.timeout && p.scheduler.whyBlocked(e) != "":
		return fmt.Sprintf("%s, which is --kernel-timeout, on %d workers, and %s", f.cause, times, p.scheduler.whyBlocked(e))
	case f.timeout:
		return fmt.Sprintf("%s, on %d workers; it may never end, or --kernel-timeout may be too short", f.cause, times)
	case e.Tag.kernel != nil:
		return fmt.Sprintf("kernel %q crashed %d workers at launch %d (the last: %s); "+
			"this is likely a bug in the kernel, such as an out-of-bounds write", e.Tag.kernel.label(), times, e.Launch, f.cause)
	}
	text := fmt.Sprintf("%s crashed %d workers (the last: %s); this is likely a bug in the driver", describe(e), times, f.cause)
	for seq := e.Seq - 1; p.journal.At(seq) != nil; seq-- {
		if earlier := p.journal.At(seq); earlier.Tag.kernel != nil && earlier.State != journal.Void {
			return text + ", or an out-of-bounds write by an earlier kernel, of which the last was " + describe(earlier)
		}
	}
	return text
}

func divergence(kernels []*Kernel) string {
	text := "a replay differs from a result that the program has already seen"
	if len(kernels) == 0 {
		return text
	}
	return text + "; the likely cause is kernel " + anyOf(namesOf(kernels, (*Kernel).label))
}

// divergenceReport is the event for a replay that differs, and these likely causes.
func divergenceReport(kernels []*Kernel) control.Report {
	return control.Report{Kind: control.Diverged, Kernels: namesOf(kernels, func(k *Kernel) string { return k.Name })}
}

// namesOf returns the first few different names of some kernels.
func namesOf(kernels []*Kernel, nameOf func(*Kernel) string) (names []string) {
	for _, k := range kernels {
		if name := nameOf(k); len(names) < maxNamed && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// likelyKernels returns the feedingKernels of a read or, if some of them are racy, only those.
func (p *replayer) likelyKernels(read *entry) []*Kernel {
	kernels := p.feedingKernels(read)
	someRacy := slices.ContainsFunc(kernels, (*Kernel).racy)
	return slices.DeleteFunc(kernels, func(k *Kernel) bool { return k.racy() != someRacy })
}

// feedingKernels returns the kernels, latest first, that this replay has run and whose output can have reached a read.
func (p *replayer) feedingKernels(read *entry) (kernels []*Kernel) {
	var cmd command.Command
	var send uint64 // the Send of the latest Receive that feeds the read
	feeding := map[command.ID]bool{}
	feeds := func(r command.Range) bool { return r.Mode != command.Reads && feeding[r.Mem] }
	how := read.Tag.slot.replay.substitution
	for seq := read.Seq; seq >= p.journal.First(); seq-- {
		e := p.journal.At(seq)
		if !wanted(e) || !e.Kind.OnQueue() || how.replaces(e) {
			continue
		}
		_ = cmd.DecodeHead(e.Head) // the journal encoded the head
		anywhere := e.Flags&command.Anywhere != 0 && e.Tag.domain == read.Tag.domain
		if seq != read.Seq && seq != send && !anywhere && !slices.ContainsFunc(cmd.Access, feeds) {
			continue
		}
		if e.Kind == command.Receive {
			send = seq - 1
		}
		for _, r := range cmd.Access {
			feeding[r.Mem] = true
		}
		if k := e.Tag.kernel; k != nil && !slices.Contains(kernels, k) {
			kernels = append(kernels, k)
		}
	}
	return kernels
}
