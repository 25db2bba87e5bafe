// Package remote is how `durans run` and `durans serve` speak across a network.
//
// A server has one port, and every connection to it is TLS 1.3. A connection whose TLS server name is a worker's link is
// handed to that worker, which does the handshake. On any other connection, both sides prove that they hold the key, send
// their versions, and then send frames:
//
//	stream = "DURANS" version:4 {length:4 JSON}
//
// The first frame is the dialler's Greeting, and the first frame back is its Answer. In a session, the frames of a Channel follow.
package remote

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"durans/internal/protocol/control"
)

const magic = "DURANS"

// Purpose is what a connection is for.
type Purpose string

// The purposes. ForWork opens a session, and ForResume carries a session on over a new connection. ForDrain is answered once the server
// is empty, or none of the remaining clients can migrate.
const (
	ForStatus    Purpose = "status"
	ForHealth    Purpose = "health"
	ForLibraries Purpose = "libraries"
	ForDrain     Purpose = "drain"
	ForWork      Purpose = "work"
	ForResume    Purpose = "resume"
)

// Greeting opens a connection.
type Greeting struct {
	Purpose Purpose `json:"purpose"`
	// Claim is the same in all of a slot's sessions, so that a new session ends any earlier one that a partition left behind.
	Claim   string                 `json:"claim,omitempty"`
	Session string                 `json:"session,omitempty"`
	Config  *control.SessionConfig `json:"terms,omitempty"`
	// API and Libraries, with ForLibraries, name the libraries that are asked about.
	API       string   `json:"api,omitempty"`
	Libraries []string `json:"libraries,omitempty"`
}

// Answer answers a Greeting.
type Answer struct {
	Refusal     string                `json:"refusal,omitempty"`
	Status      *control.ServerStatus `json:"status,omitempty"`
	Inventories map[string][]byte     `json:"inventories,omitempty"`
	// Health answers ForHealth, with an entry for each of the devices in Status.
	Health []control.DeviceHealth `json:"health,omitempty"`
	// Libraries, by API, answers ForLibraries. With ForHealth it has every library and tool.
	Libraries map[string][]control.Library `json:"libraries,omitempty"`
}

// VersionError says that the peer speaks another version of the protocol.
type VersionError struct{ Own, Peer uint32 }

func (e *VersionError) Error() string {
	return fmt.Sprintf("it speaks protocol %d and this Durans speaks protocol %d; install the same release on both machines", e.Peer, e.Own)
}

var errForeign = errors.New("it does not speak Durans's protocol")

func writeVersion(w io.Writer, own uint32) error {
	_, err := w.Write(binary.LittleEndian.AppendUint32([]byte(magic), own))
	return err
}

func readVersion(r io.Reader, own uint32) error {
	var b [len(magic) + 4]byte
	if _, err := io.ReadFull(r, b[:]); err != nil {
		return err
	}
	if string(b[:len(magic)]) != magic {
		return errForeign
	}
	if peer := binary.LittleEndian.Uint32(b[len(magic):]); peer != own {
		return &VersionError{Own: own, Peer: peer}
	}
	return nil
}

func writeFrame(w io.Writer, value any) error {
	body, err := json.Marshal(value)
	if err == nil {
		_, err = w.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(len(body))), body...))
	}
	return err
}

func readFrame(r io.Reader, value any) error {
	var header [4]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return err
	}
	size := binary.LittleEndian.Uint32(header[:])
	if size > control.MaxMessage {
		return fmt.Errorf("a message of %d bytes is over the limit of %d", size, control.MaxMessage)
	}
	body, err := io.ReadAll(io.LimitReader(r, int64(size))) // memory is taken as bytes come, not as they are promised
	if err != nil {
		return err
	} else if len(body) < int(size) {
		return io.ErrUnexpectedEOF
	}
	return json.Unmarshal(body, value)
}
