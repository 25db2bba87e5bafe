package control

import (
	"time"

	"durans/internal/base/key"
	"durans/internal/protocol/settings"
)

// WorkerFD is the descriptor on which a worker finds its connection to the node that started it.
const WorkerFD = 3

// FromWorker is a message from a worker to its node. Exactly one field is set.
type FromWorker struct {
	Ready           *Ready           `json:"ready,omitempty"`
	Inquiry         *Inquiry         `json:"inquiry,omitempty"`
	LibrariesLoaded *LibrariesLoaded `json:"libraries_loaded,omitempty"`
}

// ToWorker is a message from a node to one of its workers. Exactly one field is set.
type ToWorker struct {
	Attach        *Attach        `json:"attach,omitempty"`
	Verdict       *Verdict       `json:"verdict,omitempty"`
	LoadLibraries *LoadLibraries `json:"load_libraries,omitempty"`
	// ChunkStore comes before the Attach of a client across the network, and carries the descriptor of the session's chunks.Store.
	ChunkStore *struct{} `json:"chunk_store,omitempty"`
}

// Ready is a worker's first message. Unless it has an Error, it carries the descriptor of the worker's rings.
type Ready struct {
	Version int `json:"version"`
	// Error names the cause and the remedy, as when no driver is installed.
	Error string `json:"error,omitempty"`
	// NoDevice says that the Error is only that the drivers show no device. Inventory then has their empty platforms.
	NoDevice bool `json:"no_device,omitempty"`
	// Inventory describes the devices, in a form that only the API's own code reads.
	Inventory []byte   `json:"inventory,omitempty"`
	Devices   []Device `json:"devices,omitempty"`
	// HasLibraries says that the API has libraries beside its driver, which LoadLibraries can ask about.
	HasLibraries bool `json:"has_libraries,omitempty"`
}

// Attach gives a ready worker its client. It carries the descriptor of the client's doorbell or,
// for a client across the network, the descriptor of a socket on which the node sends each Connection.
type Attach struct {
	Incarnation uint32        `json:"incarnation"`
	Tick        time.Duration `json:"tick"`
	// Key is that of the worker's Link, and is nil for a client on the worker's own machine.
	Key *key.Key `json:"key,omitempty"`
	// Memory, unless zero, is the most device memory that the client may have allocated.
	Memory uint64 `json:"memory,omitempty"`
	// Supervised says that the worker must send an Inquiry on each Occasion. If it is not set, nobody would answer an Inquiry.
	Supervised bool `json:"supervised,omitempty"`
	// Detect is the detectors that the client uses, and Corrupts says that the client has drills that corrupt memory.
	Detect   settings.Detectors `json:"detect"`
	Corrupts bool               `json:"corrupts,omitempty"`
	// AnyModel is as in the client's settings. Program is as in Start, and is empty for a client across the network.
	AnyModel bool         `json:"any_model,omitempty"`
	Program  ProgramFiles `json:"program,omitzero"`
}

// Connection is the only message on the socket that Attach gives a remote client's worker.
// It carries a network connection whose peer has named the worker's Link, and has proved nothing yet.
type Connection struct {
	// Prefix is the bytes that the node has already read from the connection.
	Prefix []byte `json:"prefix"`
	// PeerLink is the Name of a PeerLink, if the peer says that it is another worker and not the client.
	PeerLink string `json:"peer_link,omitempty"`
}

// Occasion is why a worker sends an Inquiry.
type Occasion string

// The occasions.
const (
	// FirstUse comes before the worker uses a device.
	FirstUse Occasion = "use"
	// Delivery comes before the worker reports results to the client. The check leaves out devices that are polled.
	Delivery Occasion = "delivery"
	// Commit comes before a checkpoint replaces the previous checkpoint.
	Commit Occasion = "commit"
	// DriverError asks what the detectors know of an error that the driver has reported.
	DriverError Occasion = "error"
)

// Inquiry is a supervised worker's question about the health of its devices. A worker has one open at a time.
type Inquiry struct {
	Occasion Occasion `json:"occasion"`
	// Device, for FirstUse, is the ID that the client knows: the one that the device had in the run's first worker.
	Device string `json:"device,omitempty"`
}

// Verdict answers Inquiry, from health queries that began after the Inquiry came.
type Verdict struct {
	// Alarm, if set, says why nothing that the worker holds can be trusted.
	Alarm Cause `json:"alarm,omitzero"`
	// Device, for FirstUse, is the worker's own ID of the device that is to do the work.
	Device string `json:"device,omitempty"`
	// Clue, for DriverError, is something that a device has just reported and that a program's bug can cause.
	Clue Cause `json:"clue,omitzero"`
	// Gating says that from now on the worker must send an Inquiry before each Delivery.
	Gating bool `json:"gating,omitempty"`
}
