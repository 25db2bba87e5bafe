package control

import (
	"fmt"
	"time"
)

// Status describes a coordinator. Its fields are those of `durans status --json`, so they are only ever added to.
type Status struct {
	PID     int      `json:"pid"`
	Command []string `json:"command"`
	// Responding is false, and only PID is known, when the coordinator did not answer, as after Ctrl-Z.
	Responding bool           `json:"responding"`
	Started    time.Time      `json:"started,omitzero"`
	Clients    []ClientStatus `json:"clients"`
}

// State is what a client is doing.
type State string

// The states of a client.
const (
	Running    State = "running"
	Recovering State = "recovering"
	HasFailed  State = "failed"
)

// ClientStatus describes one connected client.
type ClientStatus struct {
	PID     int    `json:"client_pid"`
	Program string `json:"program"`
	// API is the ID of the client's API. A process that uses two APIs is two clients.
	API   string `json:"api"`
	State State  `json:"state"`
	// WorkerPID is zero while the client has no worker.
	WorkerPID int `json:"worker_pid"`
	// Servers is where the client's workers are, if any may be on another machine. WorkerPID is then the first worker's.
	Servers        []string    `json:"servers,omitempty"`
	LastCheckpoint time.Time   `json:"last_checkpoint,omitzero"`
	CommandsAtRisk uint64      `json:"commands_at_risk"`
	SecondsAtRisk  float64     `json:"seconds_at_risk"`
	JournalBytes   uint64      `json:"journal_bytes"`
	LongRunning    LongRunning `json:"long_running,omitzero"`
	Totals
}

// Totals counts what has happened to a client. Its fields are also those of the summary event.
type Totals struct {
	Launches          uint64  `json:"launches"`
	Duplicated        uint64  `json:"duplicated"` // by --protect
	Entries           uint64  `json:"entries"`
	RoundTrips        uint64  `json:"round_trips"`
	Faults            uint64  `json:"faults"`
	Survived          uint64  `json:"survived"` // faults that a recovery followed; zero once Failed
	Recoveries        uint64  `json:"recoveries"`
	Replayed          uint64  `json:"replayed"`
	RecoverySeconds   float64 `json:"recovery_seconds"`
	Checkpoints       uint64  `json:"checkpoints"`
	CheckpointBytes   uint64  `json:"checkpoint_bytes"`
	CheckpointStored  uint64  `json:"checkpoint_stored_bytes"`
	CheckpointSeconds float64 `json:"checkpoint_seconds"`
	ProtectionSeconds float64 `json:"protection_seconds"`
	DelaySeconds      float64 `json:"protection_delay_seconds"`
	PeakMemory        uint64  `json:"peak_memory_bytes"`
	Spilled           uint64  `json:"spilled_bytes"`
	StagedBytes       uint64  `json:"staged_bytes"`
	DirectBytes       uint64  `json:"direct_bytes"`
	Divergences       uint64  `json:"divergences"`
	Failed            bool    `json:"failed"`
}

// Traffic is what one link has carried. A link From the "client" counts both directions, and a link between two servers counts one.
type Traffic struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Bytes uint64 `json:"bytes"`
	// CheckpointBytes is the part of Bytes that saved or restored memory.
	CheckpointBytes uint64 `json:"checkpoint_bytes"`
}

// ServerStatus describes a `durans serve`. As with Status, its fields are only ever added to.
type ServerStatus struct {
	Address  string    `json:"address"`
	PID      int       `json:"pid"`
	Protocol int       `json:"protocol"`
	Started  time.Time `json:"started"`
	Draining bool      `json:"draining"`
	// Dropped counts the clients that have been dropped during the drain, without having moved or taken a checkpoint.
	Dropped int `json:"dropped"`
	// ClientMemory is zero if there is no limit.
	MaxClients   int            `json:"max_clients"`
	ClientMemory uint64         `json:"client_memory_bytes"`
	Devices      []Device       `json:"devices"`
	Clients      []RemoteClient `json:"clients"`
	// Unserved says, by API, why an API that has a driver on the server has no device to share.
	Unserved map[string]string `json:"unserved,omitempty"`
	// Inventories has, by API, an inventory as in Ready. An API that has no driver on the server has none.
	Inventories map[string][]byte `json:"-"`
	// Libraries has, by API, what a worker would use beside the driver. Only the answer to a query of health has them.
	Libraries map[string][]Library `json:"-"`
}

// RemoteClient is a client as a `durans serve` sees it. The server knows the worker and the connection; the rest is as the client's coordinator reports it.
type RemoteClient struct {
	ClientStatus
	// From is the address that the client last connected from. Connected is false while the client is expected to reconnect.
	From      string `json:"from"`
	Connected bool   `json:"connected"`
	// Stuck is why the client cannot leave a draining server.
	Stuck string `json:"stuck,omitempty"`
}

// Refusal returns why the server takes no new client now, or "" if it takes clients.
func (s *ServerStatus) Refusal() string {
	switch {
	case s.Draining:
		return "it is draining"
	case len(s.Clients) >= s.MaxClients:
		return fmt.Sprintf("it is full, at --max-clients %d", s.MaxClients)
	}
	return ""
}
