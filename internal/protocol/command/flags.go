package command

// Flags modify a command.
type Flags uint32

// The flags of a command.
const (
	// Notify asks the worker to wake the client as soon as the command is done. Other commands are reported when convenient.
	Notify Flags = 1 << iota
	// Confirm asks for an Accepted reply as soon as the driver has taken the command.
	Confirm
	// Profile asks for the device's timestamps, in the Times of the command's Done.
	Profile
	// Launch marks an Exec that runs a kernel.
	Launch
	// Prints marks a launch that may write to standard output. The client lets only one such launch run at a time,
	// so that all output belongs to a known command.
	Prints
	// Slow marks a Create or Query, such as a build, that runs in the background while the worker goes on with later commands.
	Slow
	// Replay marks a command that is sent again after a fault, and whose result the client already has.
	Replay
	// Duplicate asks for a launch to be run until two runs agree, three times at most. If the first two differ, a Found reply says so.
	Duplicate
	// Flip is a drill: the worker flips one bit of what the launch wrote. A Found reply says whether there was a bit to flip.
	Flip
	// Long marks a launch whose kernel has been seen to outlast the worker's polling. The worker sleeps at once, since polling
	// would only take a processor from the kernel.
	Long
	// Digest asks for the 128-bit XXH3 hash of a Read's bytes, in the first two Times of its Done.
	// If the hash equals Had, the client has those bytes already, and the Done carries no Data.
	Digest
	// Timed asks for a Cost reply about a launch.
	Timed
	// FromSource marks a Create that must ignore what an Amend added to its payload, such as a program's binary,
	// since that may be what crashes the worker. This flag and the next are only about additions that save time: the
	// payload is always the newest, and a backend may keep facts there that every later worker needs.
	FromSource
	// NoAmend marks a replayed Create for which the worker should do no extra work towards an Amend.
	NoAmend
	// Trial asks for a launch to be run twice from the same memory, to learn whether its kernel repeats. A Tried reply gives the outcome.
	// The second run is left out if the first takes more than Offset nanoseconds. Size narrows the memory that the trial copies.
	// See [SetTrial].
	Trial

	// Audit asks whether a launch changed its Watched ranges, or the bytes just outside its allocations. A Stray reply gives
	// the findings. A replayed launch is not audited.
	Audit
	// FindAddresses asks an Audit to look also for device addresses that the launch has stored in memory.
	FindAddresses

	// Saved marks a launch whose output the client saves, so that a replay can write that output instead of running the kernel.
	// Reads with the Before flag precede the launch and Reads with the After flag follow it. All of those have Digest too.
	Saved
	// Before marks a Read of memory as it is before a Saved launch. Its Done carries the hash and never Data.
	Before
	// After marks a Read of memory as a Saved launch left it. Had[0] is the Seq of the Before read of the same range, and the
	// Done carries Data only if the two reads found different bytes. Times[AfterTook] is how long the read took.
	After
	// Checked marks an After read that must not be reported until the devices have passed a health check.
	Checked

	// Anywhere marks an Exec with no Access that may read and write every Reachable allocation of its queue.
	Anywhere
	// Reachable marks the Create of an allocation that only commands on Queue use, among them those with the Anywhere flag.
	// The backend's Create gives the allocation its first contents, which are zeros unless it is Preset, and the worker never clears it.
	Reachable
	// Preset marks a Reachable allocation that starts with data of its own, such as a module's variable.
	Preset

	// Abridged marks a Create whose payload is in the form of package chunks.
	Abridged

	// The next three flags are the client's notes in its journal. Workers ignore them, except that a backend may heed Substitute on a Write.

	// Precaution marks the commands that save the output of a kernel which is not suspect, but has not been seen to repeat either.
	Precaution
	// Substitute marks a Saved launch whose output has all arrived, and the Writes that hold that output.
	Substitute
	// Unverified marks a launch that printed nothing, although its replay may print. The replay's output is not compared.
	Unverified

	// Isolated marks a launch that is sent by itself, to find what keeps crashing workers. If the launch is of several kernels,
	// the backend waits for each, and names the one that fails.
	Isolated

	// Guarded is the flags with which a launch has the device to itself: the worker first waits for all earlier commands.
	Guarded = Duplicate | Flip | Timed
)
