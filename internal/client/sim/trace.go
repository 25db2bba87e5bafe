package sim

import (
	"fmt"

	"durans/internal/protocol/command"
	"durans/internal/protocol/control"
)

// name shows an object's ID as its number and, unless the object is at the first slot, its slot.
type name command.ID

func (n name) String() string {
	id := command.ID(n)
	if id.Slot() == 0 {
		return fmt.Sprint("#", uint64(id))
	}
	return fmt.Sprintf("#%d@%d", id.Any(), id.Slot())
}

// number shows a command's number. The commands that are not in the journal have a high bit set, which says what they are for.
type number uint64

func (n number) String() string {
	if isOfTrial(uint64(n)) {
		return fmt.Sprint("trial ", uint64(n&^trialBits))
	}
	for i, purpose := range []string{"restore", "save", "check"} {
		if bit := number(1) << (63 - i); n&bit != 0 {
			return fmt.Sprint(purpose, " ", uint64(n&^bit))
		}
	}
	return fmt.Sprint(uint64(n))
}

var commandNames = map[command.Kind]string{
	command.Create: "create", command.Destroy: "destroy", command.Change: "change", command.Query: "query",
	command.Hash: "hash", command.Write: "write", command.Read: "read",
	command.Copy: "copy", command.Exec: "launch", command.Mark: "mark", command.Watch: "watch", command.Check: "check health",
	command.Send: "send", command.Receive: "receive", command.OpenPeerLink: "open a link", command.DialPeer: "dial",
	command.ClosePeerLink: "close the link", command.RelayPeerMessage: "take a relayed message", command.Echo: "echo",
}

var flagNames = []struct {
	flag command.Flags
	name string
}{
	{command.Replay, "replay"}, {command.Confirm, "confirm"}, {command.Prints, "prints"}, {command.Trial, "trial"},
	{command.Before, "before"}, {command.Saved, "saved"}, {command.After, "after"}, {command.Checked, "checked"},
	{command.Precaution, "precaution"}, {command.Substitute, "substitute"}, {command.Anywhere, "anywhere"},
}

func (t *task) String() string {
	text := commandNames[t.Kind]
	if t.Seq != 0 {
		text = fmt.Sprintf("%v: %s", number(t.Seq), text)
	}
	if t.Kind.IsCall() && t.Kind != command.Query {
		text += " " + name(t.Object).String()
	}
	for _, r := range t.Access {
		text += fmt.Sprintf(" %v+%d:%d", name(r.Mem), r.Offset, r.Size)
	}
	if t.Kind.HasPeer() {
		text += fmt.Sprint(", with slot ", t.Peer)
	}
	for _, p := range t.After {
		text += fmt.Sprint(", after ", p.Seq)
	}
	for _, f := range flagNames {
		if t.Flags&f.flag != 0 {
			text += " [" + f.name + "]"
		}
	}
	return text
}

var replyNames = map[command.ReplyKind]string{
	command.Done: "done", command.Answer: "answered", command.Accepted: "accepted", command.Rejected: "rejected", command.Healthy: "healthy",
	command.Broken: "broken", command.Alarm: "alarm", command.Tried: "tried", command.PeerExpected: "expects the other worker",
	command.PeerConnected: "connected", command.PeerUnreachable: "cannot connect", command.PeerLinkClosed: "link closed",
	command.PeerMessage: "message to relay", command.Echoed: "echoed", command.Unrecoverable: "cannot go on", command.Amend: "amended",
}

func (r reply) String() string {
	text := replyNames[r.Kind]
	if r.Kind == command.Amend {
		text += " " + name(r.Seq).String()
	} else if r.Seq != 0 {
		text = fmt.Sprintf("%v: %s", number(r.Seq), text)
	}
	if r.Status != 0 {
		text += fmt.Sprint(", status ", r.Status)
	}
	if len(r.cells) > 0 {
		text += ", with data"
	}
	return text
}

// logMessage traces a message from the client to the coordinator.
func (c *coordinator) logMessage(m control.FromClient) {
	log := func(format string, args ...any) { c.log("client", "slot %d: %s", m.Slot, fmt.Sprintf(format, args...)) }
	switch r := m.Report; {
	case m.Start != nil && m.Start.Beside:
		log("asks for worker %d as a migration target", m.Start.Incarnation)
	case m.Start != nil:
		log("asks for worker %d", m.Start.Incarnation)
	case m.Signal != nil:
		log("asks to %v worker %d", m.Signal.Kind, m.Signal.Incarnation)
	case m.Relink != nil:
		log("asks for a new connection to worker %d", m.Relink.Incarnation)
	case m.Moved != nil && m.Moved.Cause.IsZero():
		log("has moved to worker %d", m.Moved.Incarnation)
	case m.Moved != nil:
		log("gives up on worker %d: %v", m.Moved.Incarnation, m.Moved.Cause)
	case m.Vacate != nil:
		log("leaves its server")
	case r.Kind == control.Checkpoint:
		c.log("client", "commits a checkpoint, for which it read %d bytes", r.Bytes)
	case r.Kind == control.Trial:
		log("ends a trial: %s %v", r.Outcome, r.Kernels)
	case r.Kind == control.Fault:
		log("fault: %v", r.Cause)
	case r.Text != "":
		c.log("client", "says: %s", r.Text)
	default:
		log("%s %v", r.Kind, r.Kernels)
	}
}

// logAnswer traces a message from the coordinator to the client.
func (c *coordinator) logAnswer(m control.ToClient) {
	log := func(format string, args ...any) {
		c.log("coordinator", "slot %d: %s", m.Slot, fmt.Sprintf(format, args...))
	}
	switch {
	case m.Started != nil && m.Started.Error != "":
		log("no worker %d: %s", m.Started.Incarnation, m.Started.Error)
	case m.Started != nil && !m.Started.UnverifiedAlarm.IsZero():
		log("worker %d has started on server %s, after an unverified alarm", m.Started.Incarnation, m.Started.Server)
	case m.Started != nil:
		log("worker %d has started on server %s", m.Started.Incarnation, m.Started.Server)
	case m.Exited != nil:
		log("worker %d has ended with %s", m.Exited.Incarnation, m.Exited.SignalName())
	case m.Alarm != nil:
		log("alarm about worker %d: %v", m.Alarm.Incarnation, m.Alarm.Cause)
	case m.Leave != nil:
		log("worker %d is to leave", m.Leave.Incarnation)
	case m.Linked != nil && !c.plan.steady:
		log("here is a connection to worker %d", m.Linked.Incarnation)
	}
}
