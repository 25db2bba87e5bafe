package devices

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"durans/internal/api"
	"durans/internal/base/key"
	"durans/internal/coordinator/failover"
	"durans/internal/coordinator/run"
	"durans/internal/node/health"
	"durans/internal/protocol/control"
	"durans/internal/transport/remote"
)

// Server is one of a run's servers or standbys, which may be this machine, with its devices.
type Server struct {
	Address string
	Standby bool
	Devices []Device
	// Err is why the server cannot take work now. A server that is full or draining still has Devices.
	Err error

	findings
}

// Name returns "server HOST:PORT" or "standby HOST:PORT".
func (s Server) Name() string { return s.Role() + " " + s.Address }

// Role returns "server" or "standby".
func (s Server) Role() string {
	if s.Standby {
		return "standby"
	}
	return "server"
}

// ExamineServers asks for the devices of every server that `durans run` would use with these options, and of every standby. Standbys come last.
func (m Machine) ExamineServers(options run.Options, say func(string)) []Server {
	homes := options.Servers
	if len(homes) == 0 {
		homes = []string{failover.Local}
	}
	var servers []Server
	for i, address := range slices.Concat(homes, options.Standbys) {
		if standby := i >= len(homes); !standby || !slices.Contains(homes, address) {
			servers = append(servers, Server{Address: address, Standby: standby})
		}
	}
	var asking sync.WaitGroup
	for i := range servers {
		asking.Add(1)
		go func() {
			defer asking.Done()
			servers[i].query(m, options.Key, say)
		}()
	}
	asking.Wait()
	return servers
}

func (s *Server) query(m Machine, k *key.Key, say func(string)) {
	var hardware []control.Device
	var statuses []health.Status
	var refusal string
	if s.Address == failover.Local {
		s.findings, hardware, s.Err = m.survey(say)
		statuses = health.Survey(hardware, health.DefaultPath(), say)
	} else {
		var status *control.ServerStatus
		status, statuses, s.Err = remote.QueryHealth(context.Background(), s.Address, *k)
		if s.Err == nil {
			s.findings, hardware = findings{status.Inventories, status.Libraries}, status.Devices
			refusal = status.Refusal()
		}
	}
	if s.Err == nil {
		s.Devices, s.Err = describe(m.APIs, s.findings, hardware, statuses)
	}
	if s.Err == nil && len(s.Devices) == 0 {
		s.Err = fmt.Errorf("it shares no %s device", m.APIs.Names())
	}
	if s.Err != nil {
		return
	}
	for i := range s.Devices {
		s.Devices[i].Server, s.Devices[i].Standby = s.Address, s.Standby
	}
	if refusal != "" {
		s.Err = errors.New(refusal)
	}
}

// Join lists the servers' devices with the IDs and in the order that a program sees, and then the standbys' devices with their own IDs.
// The error names each server that cannot take work.
func Join(apis api.Set, servers []Server) (list []Device, failure error) {
	for _, a := range apis {
		merged, err := merge(a, servers)
		if err != nil {
			return nil, err
		}
		list = append(list, merged...)
	}
	for _, s := range servers {
		if s.Standby {
			list = append(list, s.Devices...)
		}
		if s.Err != nil && failure == nil {
			failure = fmt.Errorf("cannot use %s: %w", s.Name(), s.Err)
		} else if s.Err != nil {
			failure = fmt.Errorf("%w; nor %s: %w", failure, s.Name(), s.Err)
		}
	}
	return list, failure
}

// Has reports whether the server has a device of an API.
func (s Server) Has(a api.API) bool {
	return slices.ContainsFunc(s.Devices, func(d Device) bool { return d.API == a.Terms().ID })
}

// merge lists one API's devices on the servers, as a program sees them. It leaves out the standbys.
func merge(a api.API, servers []Server) ([]Device, error) {
	id := a.Terms().ID
	slots := slices.DeleteFunc(slices.Clone(servers), func(s Server) bool { return s.Standby || !s.Has(a) })
	var inventories [][]byte
	for _, s := range slots {
		inventories = append(inventories, s.inventories[id])
	}
	merged, places, err := a.Merge(inventories)
	if err != nil {
		return nil, err
	}
	list, err := decode(a, merged, len(places))
	if err != nil {
		return nil, err
	}
	for i, place := range places {
		own := slots[place.Slot].Devices
		d := own[slices.IndexFunc(own, func(d Device) bool { return d.API == id && d.ID == place.Device })]
		d.ID = list[i].ID
		list[i] = d
	}
	return list, nil
}
