package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
)

// Event is one line of the events file.
type Event struct {
	Time       json.RawMessage `json:"time"`
	Event      string          `json:"event"`
	API        string          `json:"api"`
	ClientPID  int             `json:"client_pid"`
	PID        int             `json:"pid"`
	Spare      bool            `json:"spare"`
	Cause      string          `json:"cause"`
	Outcome    string          `json:"outcome"`
	Seconds    float64         `json:"seconds"`
	Replayed   int             `json:"replayed"`
	Launches   int             `json:"launches"`
	Duplicated int             `json:"duplicated"`
	Entries    int             `json:"entries"`
	RoundTrips int             `json:"round_trips"`
	Overlapped bool            `json:"overlapped"`
	Bytes      int64           `json:"bytes"`
	Server     string          `json:"server"`
	From       string          `json:"from"`
	To         string          `json:"to"`
	Energy     Energy          `json:"energy"`

	ProtectionSeconds float64 `json:"protection_seconds"`
	DelaySeconds      float64 `json:"protection_delay_seconds"`

	StagedBytes int64  `json:"staged_bytes"`
	DirectBytes int64  `json:"direct_bytes"`
	Links       []Link `json:"links"`
}

// Link is what a summary event says of the traffic from one process to another.
type Link struct {
	From, To        string
	Bytes           int64
	CheckpointBytes int64 `json:"checkpoint_bytes"`
}

// Energy is what a summary event says of the energy used.
type Energy struct {
	Source    string
	Joules    *float64
	Estimated *float64 `json:"estimated_joules"`
	Seconds   float64
	Partial   bool
	Missing   []string
	Meters    []struct{ Kind, Name string }
}

// Events is an events file, oldest first.
type Events []Event

// Named returns the events of one kind.
func (events Events) Named(name string) Events {
	return slices.DeleteFunc(slices.Clone(events), func(e Event) bool { return e.Event != name })
}

// Count returns how many events of one kind there are.
func (events Events) Count(name string) int {
	return len(events.Named(name))
}

// Replayed returns the number of commands replayed in all recoveries.
func (events Events) Replayed() int {
	total := 0
	for _, e := range events.Named("recovered") {
		total += e.Replayed
	}
	return total
}

// Worker returns the event of the last worker that began to serve a client, or the zero Event.
func (events Events) Worker() Event {
	for _, e := range slices.Backward(events) {
		if e.Event == "worker_started" && !e.Spare {
			return e
		}
	}
	return Event{}
}

// eventReader follows a file that is still being written.
type eventReader struct {
	path   string
	offset int64
	events Events
}

func (r *eventReader) read() (Events, error) {
	file, err := os.Open(r.path)
	if os.IsNotExist(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if _, err := file.Seek(r.offset, io.SeekStart); err != nil {
		return nil, err
	}
	text, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) {
		var e Event
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, fmt.Errorf("event %q: %w", line, err)
		}
		if e.Event == "" || len(e.Time) == 0 {
			return nil, fmt.Errorf("event %q lacks a name or a time", line)
		}
		r.events = append(r.events, e)
		r.offset += int64(len(line))
	}
	return r.events, nil
}
