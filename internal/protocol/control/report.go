package control

// ReportKind says what a Report is about. Every kind but Notice and Failed is also the name of an event in the events file.
type ReportKind string

// What a client reports, with the fields that each kind sets.
const (
	Fault      ReportKind = "fault"      // Cause
	Recovered  ReportKind = "recovered"  // Seconds, Replayed, Bytes restored, Text
	Checkpoint ReportKind = "checkpoint" // Bytes read, Stored, Seconds, Overlapped
	Diverged   ReportKind = "diverged"   // Kernels, and Text unless a Failed or a retry follows
	Trial      ReportKind = "trial"      // Outcome, Seconds, Bytes that differed, Kernels found to differ
	Failed     ReportKind = "failed"     // Text: work was lost, and the program gets errors
	Notice     ReportKind = "notice"     // Text
)

// Report tells the coordinator of something that happened to a client.
type Report struct {
	Kind ReportKind `json:"kind"`
	// Text, if any, is a line for the user, without the "durans: " prefix.
	Text     string  `json:"text,omitempty"`
	Cause    Cause   `json:"cause,omitzero"`
	Seconds  float64 `json:"seconds,omitempty"`
	Replayed uint64  `json:"replayed,omitempty"`
	Bytes    uint64  `json:"bytes,omitempty"`
	// Once marks a Notice that is shown only once, however many processes send it.
	Once bool `json:"once,omitempty"`
	// InPlace marks a Recovered that took no new worker, and so proves nothing about earlier results.
	InPlace    bool         `json:"in_place,omitempty"`
	Overlapped bool         `json:"overlapped,omitempty"`
	Stored     uint64       `json:"stored,omitempty"`
	Kernels    []string     `json:"kernels,omitempty"`
	Outcome    TrialOutcome `json:"outcome,omitempty"`
}

// TrialOutcome is what came of running the commands between two checkpoints again.
type TrialOutcome string

// The outcomes.
const (
	Repeated    TrialOutcome = "repeated"
	Differed    TrialOutcome = "differed"
	Interrupted TrialOutcome = "interrupted"
)

// Progress is a client's state for `durans status`. The client sends it a few times a second while the state changes.
type Progress struct {
	Launches uint64 `json:"launches"`
	// The work at risk is what a fault would replay now: how many commands, the
	// memory that they hold in the journal, and how long the device spent on them.
	CommandsAtRisk uint64  `json:"commands_at_risk"`
	JournalBytes   uint64  `json:"journal_bytes"`
	SecondsAtRisk  float64 `json:"seconds_at_risk"`
	Recovering     bool    `json:"recovering"`

	LongRunning LongRunning `json:"long_running,omitzero"`
}

// LongRunning is a kernel or a driver call that has run long enough for a notice to the user, and has not ended.
// The zero value means that there is none.
type LongRunning struct {
	What    string  `json:"what"`
	Seconds float64 `json:"seconds"`
}
