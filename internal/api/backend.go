package api

import (
	"durans/internal/protocol/command"
	"durans/internal/protocol/control"
	"durans/internal/worker"
)

// Backend is the API's part of a worker. A worker serves one client, and ends with its first fault.
//
// A node keeps a spare worker that has opened its Backend but has no client. A Backend must therefore take no context or memory
// on any device before its first command.
//
// A Backend may also implement:
//   - worker.Changer, if its API has objects that change;
//   - worker.Hasher, so that memory which launches may have changed is not read to find out whether they have;
//   - worker.Inspector, which lets the worker look for kernels that write outside their buffers;
//   - [LibraryLoader], if it runs a vendor's libraries for the program;
//   - detect.Tools, the kernels with which --detect and --protect sum and compare device memory. Without them, these use hashes, and are slower.
type Backend interface {
	// Backend runs the commands.
	worker.Backend

	// Describe returns the inventory (see Inventories), and which hardware each of its devices is, in the same order.
	Describe() (inventory []byte, devices []control.Device)
	// Attach is called once, before the first command.
	Attach(Client)
}

// LibraryLoader is a Backend that runs a vendor's libraries for the program, beside the driver.
type LibraryLoader interface {
	// LoadLibraries is called before Attach, if at all. It makes no context.
	LoadLibraries(control.LoadLibraries) []control.Library
}

// Client is what a Backend needs to know of the client that it serves.
type Client struct {
	// MemoryLimit, unless zero, is the most that the client may allocate, on all devices together.
	MemoryLimit uint64
	// Program is nil for a client across the network, whose paths a Backend must never load or run.
	Program *control.ProgramFiles
	// AnyModel says that the user accepts a move to a device or a library that may compute other bits.
	AnyModel bool
	// Amend gives the client a better payload for an object's Create, such as a compiled binary in place of source.
	// Any goroutine may call Amend.
	Amend func(id command.ID, payload []byte)
	// UseDevice, unless nil, must be called before a device is first used. It has the node check the device's health, and
	// turns the ID that the client knows into the ID of the device to use, which differs after a move to another device.
	UseDevice func(id string) (string, *worker.Failure)
}

// NoDeviceError says that the drivers, if there are any, show no device.
// That need not end a run, since a job may hide the devices from some of its processes.
type NoDeviceError struct {
	// Inventory is what a program is shown, as it would be natively.
	Inventory []byte
	// Text names the cause and the remedy.
	Text string
}

func (e *NoDeviceError) Error() string { return e.Text }
