package coordinator

import (
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"durans/internal/protocol/control"
)

// eventTime has a fixed width, so that times sort as text.
const eventTime = "2006-01-02T15:04:05.000000Z07:00"

// log writes messages and events, each as one line in one write.
type log struct {
	saying   sync.Mutex
	messages io.Writer
	said     sync.Map // the texts that sayOnce has said

	recording sync.Mutex
	events    io.Writer // nil if there is no events file, or once a write to it has failed
}

func (l *log) say(text string) {
	l.saying.Lock()
	defer l.saying.Unlock()
	_, _ = io.WriteString(l.messages, "durans: "+text+"\n") // the run matters more than its commentary
}

func (l *log) sayOnce(text string) { l.sayOnceOf("", text) }

// sayOf says a text after the name of the process that it is about. The name may be empty.
func (l *log) sayOf(process, text string) {
	if process != "" {
		text = process + " " + text
	}
	l.say(text)
}

// sayOnceOf says a text only for the first process that the text applies to.
func (l *log) sayOnceOf(process, text string) {
	_, said := l.said.LoadOrStore(text, true)
	if !said {
		l.sayOf(process, text)
	}
}

// event records an event. Its details must encode as a JSON object with at least one field.
func (l *log) event(clientPID int, api, name string, details any) {
	l.recording.Lock()
	defer l.recording.Unlock()
	if l.events == nil {
		return
	}
	body, err := json.Marshal(details)
	if err == nil {
		_, err = fmt.Fprintf(l.events, `{"time":%q,"client_pid":%d,"api":%q,"event":%q,%s`+"\n",
			time.Now().UTC().Format(eventTime), clientPID, api, name, body[1:])
	}
	if err != nil {
		l.events = nil // a later line could land on the end of a partial one
		l.say(fmt.Sprintf("cannot add to the events file (%v); the run goes on without it", err))
	}
}

// clientLog is the failover.Log of one client.
type clientLog struct{ *client }

func (l clientLog) Say(text string) { l.coordinator.log.sayOf(l.label(), text) }
func (l clientLog) Event(name string, details any) {
	l.coordinator.log.event(l.pid, l.terms.ID, name, details)
}

// eventDetails returns the fields of a report's line in the events file, or nil for a report that is not an event.
func eventDetails(r control.Report) any {
	switch r.Kind {
	case control.Fault:
		return map[string]any{"cause": r.Cause.String()}
	case control.Recovered:
		return map[string]any{"seconds": r.Seconds, "replayed": r.Replayed, "bytes": r.Bytes}
	case control.Checkpoint:
		return map[string]any{"bytes": r.Bytes, "stored": r.Stored, "overlapped": r.Overlapped, "seconds": r.Seconds}
	case control.Trial:
		return map[string]any{"outcome": r.Outcome, "seconds": r.Seconds, "bytes": r.Bytes, "kernels": append([]string{}, r.Kernels...)}
	case control.Diverged:
		return map[string]any{"kernels": append([]string{}, r.Kernels...)}
	}
	return nil
}
