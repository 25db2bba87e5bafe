package doctor

import (
	"fmt"
	"slices"

	"durans/internal/api"
	"durans/internal/cli/devices"
	"durans/internal/protocol/control"
)

// checkLibraries reports what a machine's workers would use beside the driver. where is empty for this machine.
// That some library is absent is no cause for a warning, since most jobs need none.
func checkLibraries(where string, list []devices.Device, note func(name string, verdict api.Verdict, detail string)) {
	for _, library := range devices.Libraries(list) {
		verdict := api.OK
		if library.Problem != "" {
			verdict = api.Warning
		}
		note("library", verdict, where+devices.LibraryText(library))
	}
	if absent := devices.AbsentLibraries(list); absent != "" {
		note("library", api.OK, fmt.Sprintf("%snot found: %s; a local job uses those of its own environment, and a server needs --cuda-libs", where, absent))
	}
}

// checkStandbyLibraries warns of each library that a job could begin with on a server, and that a standby could not go on with.
func checkStandbyLibraries(standby devices.Server, servers []devices.Server, anyModel bool, note func(name string, verdict api.Verdict, detail string)) {
	var wanted []devices.Device
	for _, s := range servers {
		if !s.Standby {
			wanted = append(wanted, s.Devices...)
		}
	}
	own := devices.Libraries(standby.Devices)
	var told []string
	for _, library := range devices.Libraries(wanted) {
		found := control.Library{Problem: "it has none; give its `durans serve` --cuda-libs"}
		if i := slices.IndexFunc(own, func(l control.Library) bool { return l.Name == library.Name }); i >= 0 {
			found = own[i]
		}
		if err := library.Objection(found, anyModel); err != nil && library.Version != "" && !slices.Contains(told, library.Name) {
			told = append(told, library.Name)
			note("library", api.Warning, fmt.Sprintf("%s could not take over a job that uses %s (%v)", standby.Address, library.Name, err))
		}
	}
}
