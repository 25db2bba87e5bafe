package engine

import (
	"cmp"

	"durans/internal/base/printed"
	"durans/internal/client/journal"
	"durans/internal/protocol/command"
)

// maxUnwritten is how much output may wait for a slow reader before no further kernel that prints is started.
const maxUnwritten = 1 << 20

// printer has kernels' output on its way to the program's standard output. The engine's caller writes it,
// as a driver's thread would, so a full pipe stops only the waits that cover the output.
type printer struct {
	*common
	queued []byte // what TakeOutput has not returned yet
	// printedBytes counts the output that has been delivered, and writtenBytes the part of it that has been written.
	printedBytes, writtenBytes uint64
}

// hashOutput is what a replay of a launch that printed text must give again.
func hashOutput(launch *entry, text []byte) uint64 {
	breaks := printed.Anywhere
	switch k := launch.Tag.kernel; {
	case launch.Tag.size == oneItem:
		breaks = printed.Breaks{}
	case k != nil:
		breaks = cmp.Or(k.Breaks, breaks)
	}
	return breaks.Hash(text)
}

// printed is how many bytes kernels have printed so far.
func (p *printer) printed() uint64 { return p.printedBytes }

// hasWritten reports whether the first so many bytes of output have been written.
func (p *printer) hasWritten(bytes uint64) bool { return p.writtenBytes >= bytes }

// print passes a kernel's output on.
func (p *printer) print(text []byte) {
	if p.hasWritten(p.printedBytes) {
		p.env.StartOutput()
	}
	p.queued = append(p.queued, text...)
	p.printedBytes += uint64(len(text))
}

func (p *printer) take() []byte {
	text := p.queued
	p.queued = nil
	return text
}

func (p *printer) noteWritten(bytes int) { p.writtenBytes += uint64(bytes) }

// holdsBack reports whether a command must not be sent until more of the output has been written.
func (p *printer) holdsBack(e *entry) bool {
	return e.Flags&command.Prints != 0 && e.State == journal.Pending && p.printedBytes-p.writtenBytes > maxUnwritten
}
