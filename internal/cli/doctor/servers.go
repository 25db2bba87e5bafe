package doctor

import (
	"errors"
	"fmt"
	"slices"

	"durans/internal/api"
	"durans/internal/cli/devices"
	"durans/internal/coordinator/failover"
	"durans/internal/coordinator/run"
	"durans/internal/node/health"
	"durans/internal/protocol/control"
)

// Fleet is the servers and the APIs that `durans run` would use. The zero value is this machine alone.
type Fleet struct {
	run.Options
	KeyFile string
}

func (f Fleet) usesThisMachine() bool {
	return len(f.Servers) == 0 || slices.Contains(slices.Concat(f.Servers, f.Standbys), failover.Local)
}

// checkServers reports on each server or standby on another machine, and returns those that can take work.
// A server that cannot take work is a problem only if a job could then not start.
func checkServers(servers []devices.Server, fleet Fleet, note func(name string, verdict api.Verdict, detail string)) (usable []devices.Server) {
	var shown []control.Device
	for i := range servers {
		s := &servers[i]
		if s.Err == nil && !slices.ContainsFunc(s.Devices, takesWork) {
			s.Err = errors.New("none of its devices can be used")
		}
		if !s.Standby {
			shown = append(shown, hardware(s.Devices)...)
		}
	}
	covered := slices.ContainsFunc(servers, func(s devices.Server) bool { return s.Standby && s.Err == nil })
	for _, s := range servers {
		if s.Address == failover.Local {
			continue
		}
		name := s.Role()
		switch {
		case s.Err != nil && s.Standby:
			note(name, api.Warning, fmt.Sprintf("%s could not take over now: %v", s.Address, s.Err))
		case s.Err != nil && covered:
			note(name, api.Warning, fmt.Sprintf("a job would start on a standby, since %s cannot be used: %v", s.Address, s.Err))
		case s.Err != nil:
			note(name, api.Problem, fmt.Sprintf("%s cannot be used: %v", s.Address, s.Err))
		case s.Standby && len(shown) > 0 && !fleet.Settings.AnyModel && !control.ShareModel(shown, hardware(s.Devices)):
			note(name, api.Warning, fmt.Sprintf("%s has only %s, another model or driver, so it takes --failover any-model", s.Address, deviceNames(s.Devices)))
		default:
			note(name, api.OK, s.Address+": "+deviceNames(s.Devices))
		}
		for _, message := range healthMessages(s.Devices) {
			note("health", api.Warning, message)
		}
		checkLibraries("on "+s.Address+", ", s.Devices, note)
		if s.Standby && s.Err == nil {
			checkStandbyLibraries(s, servers, fleet.Settings.AnyModel, note)
		}
		if s.Err == nil {
			usable = append(usable, s)
		}
	}
	return usable
}

func takesWork(d devices.Device) bool {
	return d.Health == health.Healthy || d.Health == health.Unwatched
}

func hardware(list []devices.Device) (all []control.Device) {
	for _, d := range list {
		all = append(all, d.Hardware)
	}
	return all
}
