// Package devices lists the devices that a program would see under `durans run`, and their health.
package devices

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"durans/internal/api"
	"durans/internal/base/layout"
	"durans/internal/base/prose"
	"durans/internal/coordinator/run"
	"durans/internal/node"
	"durans/internal/node/health"
	"durans/internal/protocol/control"
)

// Device describes one device. Its fields are those of `durans devices --json`.
type Device struct {
	api.Device
	// API is the ID of the API that shows the device. A GPU that two APIs show is listed for each.
	API string `json:"api"`
	// UUID and PCI are empty unless the driver gives them.
	UUID string `json:"uuid"`
	PCI  string `json:"pci"`

	Health health.State `json:"health"`
	// HealthDetail is why the device is not healthy or, for a healthy device, which of its errors cannot be seen.
	HealthDetail string   `json:"health_detail"`
	Detectors    []string `json:"detectors"`
	// WindowSeconds is zero unless the detectors are so slow that a run would poll them.
	WindowSeconds float64 `json:"window_seconds"`

	// Server is the device's machine, if any servers are named. A standby's device has the ID that the standby gives it.
	Server  string `json:"server,omitempty"`
	Standby bool   `json:"standby,omitempty"`

	// Libraries are the installed libraries and tools that a worker would use beside the driver, unless a program brings its own.
	Libraries []control.Library `json:"libraries,omitempty"`
	absent    []string          // the names of the others

	// Hardware is left empty by List.
	Hardware control.Device `json:"-"`
}

// Machine is this machine, as a worker would find it.
type Machine struct {
	APIs  api.Set
	Files layout.Layout
	// Env is the workers' environment.
	Env []string
}

// findings is what a machine's workers have said, by API.
type findings struct {
	inventories map[string][]byte
	libraries   map[string][]control.Library
}

// List asks a worker for one API's devices, so that no driver is loaded into this process. List leaves out the devices' health.
func List(a api.API, files layout.Layout) ([]Device, error) {
	if err := layout.Require(files.Worker); err != nil {
		return nil, err
	}
	inventory, hardware, err := node.Survey(node.Config{API: a.Terms().ID, Worker: files.Worker, Env: run.UserEnvironment(os.Environ())})
	if err != nil {
		return nil, err
	}
	return decode(a, inventory, len(hardware))
}

// survey asks a worker of each API that has a driver here for its devices. It fails only if no API has a device.
// Otherwise it tells say why any such API has none.
func (m Machine) survey(say func(string)) (found findings, hardware []control.Device, err error) {
	if err := layout.Require(m.Files.Worker); err != nil {
		return found, nil, err
	}
	found = findings{map[string][]byte{}, map[string][]control.Library{}}
	var failures []error
	for _, a := range m.APIs.WorthTrying(m.Env) {
		inventory, own, libraries, err := node.SurveyWithLibraries(node.Config{API: a.Terms().ID, Worker: m.Files.Worker, Env: m.Env})
		if err != nil {
			failures = append(failures, err)
			continue
		}
		found.inventories[a.Terms().ID], found.libraries[a.Terms().ID] = inventory, libraries
		hardware = append(hardware, own...)
	}
	if len(found.inventories) == 0 {
		return found, nil, node.JoinFailures(failures)
	}
	for _, err := range failures {
		say(err.Error())
	}
	return found, hardware, nil
}

// describe lists one machine's devices of the APIs, with their health. hardware and statuses are in the same order.
func describe(apis api.Set, found findings, hardware []control.Device, statuses []health.Status) (all []Device, err error) {
	for _, a := range apis {
		own := control.DevicesOf(a.Terms().ID, hardware)
		if len(own) == 0 {
			continue
		}
		devices, err := decode(a, found.inventories[a.Terms().ID], len(own))
		if err != nil {
			return nil, err
		}
		for i, h := range own {
			devices[i].setHealth(h, statuses[slices.Index(hardware, h)])
			devices[i].setLibraries(found.libraries[a.Terms().ID])
		}
		all = append(all, devices...)
	}
	return all, nil
}

// decode describes an inventory that should have count devices.
func decode(a api.API, inventory []byte, count int) ([]Device, error) {
	listed, err := a.List(inventory)
	if err == nil && len(listed) != count {
		err = errors.New("the worker's two lists of devices differ")
	}
	if err != nil {
		return nil, fmt.Errorf("%w; install Durans again", err)
	}
	devices := make([]Device, count)
	for i := range devices {
		devices[i].Device = listed[i]
		devices[i].API = a.Terms().ID
	}
	return devices, nil
}

// Print writes the devices as a table, and under the table what is wrong with any device, and the libraries.
func Print(out io.Writer, devices []Device) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	onServers := len(devices) > 0 && devices[0].Server != ""
	if onServers {
		fmt.Fprint(table, "SERVER\t")
	}
	fmt.Fprintln(table, "ID\tNAME\tTYPE\tMEMORY\tECC\tHEALTH\tDETECTORS\tPLATFORM\tDRIVER\tAPI")
	for _, d := range devices {
		if d.Standby {
			fmt.Fprintf(table, "%s (standby)\t", d.Server)
		} else if onServers {
			fmt.Fprintf(table, "%s\t", d.Server)
		}
		ecc := "no"
		if d.ECC {
			ecc = "yes"
		}
		detectors := cmp.Or(strings.Join(d.Detectors, ","), "none")
		if d.WindowSeconds > 0 {
			detectors += " (polled)"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", d.ID, prose.Printable(d.Name), d.Type,
			prose.Bytes(d.MemoryBytes), ecc, d.Health, detectors, prose.Printable(d.Platform), prose.Printable(d.Driver), d.API)
	}
	for _, d := range devices {
		if d.Health == health.Quarantined || d.Health == health.Unreadable {
			fmt.Fprintln(table, prose.Printable(d.HealthMessage()))
		}
	}
	for _, line := range libraryLines(devices) {
		fmt.Fprintln(table, prose.Printable(line))
	}
	return table.Flush()
}
