package engine

import (
	"fmt"
	"time"

	"durans/internal/client/checkpoint"
	"durans/internal/protocol/abridge"
	"durans/internal/protocol/command"
	"durans/internal/protocol/control"
)

// Link is the client's end of an ordered, two-way stream of messages to one worker. No method may wait.
type Link interface {
	// TrySend sends head and body as one message, or returns false if there is no room. It keeps neither slice.
	TrySend(head, body []byte) bool
	// HasRoom reports whether TrySend would take a message of this size now.
	HasRoom(size int) bool
	// Flush goes on sending a message that TrySend took but could not fit, and reports whether none is left.
	Flush() bool
	// Wake makes the worker look at the link.
	Wake()
	// Receive returns the next message, valid until the next call, or nil if none has arrived.
	Receive() ([]byte, error)
	// Close frees the link.
	Close()
}

// NetworkLink is a Link across a network. It outlasts its connections, and loses nothing when one breaks.
type NetworkLink interface {
	Link
	// Heard changes whenever any bytes arrive.
	Heard() uint64
	// Broken reports whether the link has no working connection.
	Broken() bool
}

// Attachment is what came with a message of the coordinator's: in a real client, a descriptor.
type Attachment interface {
	// OpenLink returns the link to a worker that has started.
	OpenLink(*control.Started) (Link, error)
	// Reconnect gives a link the new connection that came with a Linked message.
	Reconnect(NetworkLink)
}

// connection is the way to one worker.
type connection struct {
	link    Link
	network NetworkLink // the same link, if it crosses a network
	// Other workers reach this worker by its server's address and its link's name. See control.PeerLink.
	server, linkName string
	chunks           *abridge.Sender // nil unless the worker's server keeps large payloads

	full    bool          // the link had no room at the last try to send
	silence time.Duration // how long the worker has had work and said nothing
	heard   uint64        // the link's Heard at the last tick
	// relinking says that a new connection is on its way, and relinkDelay is how long until another may be asked for all the same.
	relinking   bool
	relinkDelay time.Duration
}

// endpoint is what a slot's worker and a migration target have in common.
type endpoint struct {
	connection
	inFlight inFlight
	restorer restorer
}

func (c *common) openConnection(started *control.Started, attachment Attachment) (connection, error) {
	link, err := attachment.OpenLink(started)
	if err != nil {
		return connection{}, err
	}
	c.alarmsMayBeLate = c.alarmsMayBeLate || started.Watched
	opened := connection{link: link, server: started.Server}
	if started.Link != nil {
		opened.linkName = started.Link.Name
	}
	if started.KeepsChunks {
		opened.chunks = abridge.NewSender(started.Chunks)
	}
	if network, ok := link.(NetworkLink); ok {
		opened.network = network
		opened.relinking, opened.relinkDelay = true, c.relinkAfter() // the first connection comes unasked
	}
	return opened, nil
}

// relinkAfter is the silence that casts doubt on a connection. After a partition, TCP can take as
// long again to notice that the partition is over, and by then the worker would have been given up.
func (c *common) relinkAfter() time.Duration { return c.settings.HeartbeatTimeout / 4 }

func (c *common) reconnect(to *connection, attachment Attachment) {
	if to.network != nil {
		to.relinking, to.relinkDelay = false, c.relinkAfter()
		attachment.Reconnect(to.network)
	}
}

// tickSilence lets time pass on a connection with work in flight. It asks for a new connection if this one seems broken.
func (c *common) tickSilence(s *slot, to *connection, incarnation uint32, tick time.Duration) {
	to.silence += tick
	if to.network == nil {
		return
	}
	if heard := to.network.Heard(); heard != to.heard { // a long message may be arriving slowly
		to.heard = heard
		to.silence = 0
	}
	to.relinkDelay -= tick
	if !to.relinking && to.network.Broken() || to.relinkDelay <= 0 && to.silence >= c.relinkAfter() {
		to.relinking, to.relinkDelay = true, c.relinkAfter()
		c.tell(s, control.FromClient{Relink: &control.Relink{Incarnation: incarnation}})
	}
}

func (c *common) noHeartbeat() control.Cause {
	return because(fmt.Sprintf("no heartbeat for %v", c.settings.HeartbeatTimeout))
}

func (c *connection) close() {
	if c.link != nil {
		c.link.Close()
	}
	*c = connection{}
}

// headOf returns an entry's command in the form in which it is sent, valid until c.head is next used.
func (c *common) headOf(e *entry) []byte {
	if e.Head != nil {
		return e.Head
	}
	o := e.Object
	cmd := command.Command{Kind: e.Kind, Seq: e.Seq, Queue: e.Queue, Object: o.ID}
	if e.Kind == command.Create {
		cmd.Size = o.Size
	}
	cmd.Payload, _ = o.AsOf(o.Tag.slot.savedCut) // for a Create in the journal, every Change is after that cut
	c.head = cmd.AppendHead(c.head[:0])
	return c.head
}

// transmit sends an entry, with this head and these flags, to a worker of the slot. It reports whether the link had room.
// An error says that the entry's data could not be read back.
func (c *common) transmit(s *slot, to *endpoint, e *entry, head []byte, flags command.Flags) (sent bool, err error) {
	var data []byte
	switch abridges := e.Kind == command.Create && to.chunks != nil && len(head) > abridge.Size; {
	case abridges && !to.link.HasRoom(abridge.MaxAbridged(len(head))): // what has been abridged must be sent
		to.full = true
		return false, nil
	case abridges:
		head = to.abridge(head)
		flags |= command.Abridged
	case e.Kind != command.Write:
	case e.Blob == nil && !inJournal(e.Seq):
		data = checkpoint.Zeros(uint64(e.Size))
	case e.Blob != nil && !to.link.HasRoom(len(head)+e.Blob.Len()): // before the data is fetched, perhaps from disk
		to.full = true
		return false, nil
	default:
		data, err = c.journal.Data(e)
		if err != nil {
			return false, err
		}
	}
	command.SetFlags(head, flags)
	if !to.link.TrySend(head, data) {
		to.full = true
		return false, nil
	}
	if e.Size >= command.PieceSize/4 {
		to.link.Wake() // or the worker would sleep until the link is full
	}
	c.countBytes(s, len(head)+len(data), !inJournal(e.Seq))
	to.inFlight.add(e)
	if e.Seq&restoreBit != 0 {
		to.restorer.noteSent()
	}
	return true, nil
}

// abridge returns the head of a Create without the chunks of its payload that the server has.
func (c *connection) abridge(head []byte) []byte {
	var cmd command.Command
	_ = cmd.DecodeHead(head) // the engine encoded the head
	cmd.Payload = c.chunks.Abridge(cmd.Payload)
	return cmd.AppendHead(nil)
}

// sendUntracked sends a slot's worker a command that is not an entry, and reports whether the link had room.
func (c *common) sendUntracked(s *slot, cmd command.Command) bool {
	c.head = cmd.AppendHead(c.head[:0])
	if !s.link.TrySend(c.head, cmd.Data) {
		s.full = true
		return false
	}
	c.countBytes(s, len(c.head)+len(cmd.Data), false)
	return true
}

// countBytes counts a message to or from a slot's worker or its migration target.
func (c *common) countBytes(s *slot, bytes int, ofCheckpoint bool) {
	link := &c.counters.Links[s.number]
	link.All += uint64(bytes)
	if ofCheckpoint {
		link.Checkpoints += uint64(bytes)
	}
}

// amend takes a worker's offer of a payload that creates the same object better.
func (c *common) amend(r *command.Reply) {
	if o := c.journal.Object(command.ID(r.Seq)); o != nil {
		o.Amend(r.Data)
	}
}
