package engine

import (
	"fmt"

	"durans/internal/base/prose"
)

// memoryLimit keeps the journal and the checkpoints within --memory.
type memoryLimit struct {
	*common
	checkpoints *checkpoints

	uploaded    uint64 // bytes since the journal was last pruned
	toldOfSpill bool
	toldOfFull  bool
}

func (m *memoryLimit) noteUpload(bytes uint64) { m.uploaded += bytes }

// advance sheds what the journal does not need, and lets old entries be spilled. If all work must be given up, it says why.
func (m *memoryLimit) advance() (why string) {
	if m.uploaded >= m.limits.PruneBytes {
		m.prune()
	}
	if m.journal.Crowded() && !m.anyReplaying() {
		m.freeze()
	}
	return m.watchSpill()
}

// prune leaves the journal alone if an interval is about to be tried, whose end a Destroy after the cut must not change.
func (m *memoryLimit) prune() {
	if k := m.checkpoints.current(); !m.anyReplaying() && (k == nil || k.toTry == nil) {
		m.journal.Prune(m.alarmsMayBeLate)
		m.uploaded = 0
	}
}

// freeze lets the entries be spilled that no worker has in flight, and that are not past the cut of a checkpoint in progress.
func (m *memoryLimit) freeze() {
	limit := m.journal.Next()
	if k := m.checkpoints.current(); k != nil {
		limit = k.cut + 1
	}
	for _, s := range m.slots {
		if s.link != nil {
			limit = min(limit, m.firstUnfinished(s))
		}
	}
	m.journal.Freeze(limit)
	if !m.journal.Crowded() {
		m.needsDispatch = true
	}
}

// overMemory reports whether new commands must wait for an old one, behind which the journal can neither freeze nor spill.
func (m *memoryLimit) overMemory() bool {
	return m.journal.Crowded() && m.blobs.Stats().Memory > m.settings.Memory
}

// watchSpill tells the user of the first spill, and of a failure to spill. Such a failure is borne up to
// twice the limit, since the disk may get room again and a week's work is worth more than the limit.
func (m *memoryLimit) watchSpill() (why string) {
	stats, limit := m.blobs.Stats(), m.settings.Memory
	if stats.Spilled > 0 && !m.toldOfSpill {
		m.toldOfSpill = true
		text := fmt.Sprintf("the journal and checkpoint have outgrown --memory %s, and are spilling to %s", prose.Bytes(limit), m.settings.Scratch)
		if m.env.SpillsToMemory() {
			text += ", which is tmpfs and so takes memory too; name a folder on a disk with --scratch"
		}
		m.say(text)
	}
	const remedy = "free some space, choose another folder with --scratch, or raise --memory"
	switch err := m.blobs.Full(); {
	case err == nil:
	case stats.Memory > 2*limit:
		return fmt.Sprintf("%v, and the journal and checkpoint have reached twice --memory %s; %s", err, prose.Bytes(limit), remedy)
	case !m.toldOfFull:
		m.toldOfFull = true
		m.say(fmt.Sprintf("%v; going over --memory %s for now, and failing at twice that, so %s", err, prose.Bytes(limit), remedy))
	}
	return ""
}
