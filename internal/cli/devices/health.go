package devices

import (
	"fmt"
	"slices"
	"strings"

	"durans/internal/coordinator/failover"
	"durans/internal/node/health"
	"durans/internal/protocol/control"
)

// Examine lists the machine's devices with their health. Any message for the user goes to say.
func (m Machine) Examine(say func(string)) ([]Device, error) {
	found, hardware, err := m.survey(say)
	if err != nil {
		return nil, err
	}
	return describe(m.APIs, found, hardware, health.Survey(hardware, health.DefaultPath(), say))
}

func (d *Device) setHealth(hardware control.Device, status health.Status) {
	d.UUID, d.PCI = hardware.UUID, hardware.PCI
	d.Health, d.HealthDetail = status.State, status.Reason
	d.Hardware = hardware
	d.Detectors = append([]string{}, status.Detectors...)
	d.WindowSeconds = status.Window.Seconds()
}

// HealthMessage says why a device is not healthy or not fully watched, and what the user should do.
func (d Device) HealthMessage() (text string) {
	switch d.Health {
	case health.Healthy:
		text = fmt.Sprintf("device %s is only partly watched: %s", d.ID, d.HealthDetail)
	case health.Unwatched:
		text = fmt.Sprintf("the health of device %s cannot be read, so only errors that its driver reports are seen: %s", d.ID, d.HealthDetail)
	default:
		text = health.Refusal(control.Device{ID: d.ID, UUID: d.UUID, PCI: d.PCI}, health.Status{State: d.Health, Reason: d.HealthDetail}).Error()
	}
	if d.Server != "" && d.Server != failover.Local {
		text = fmt.Sprintf("on %s, %s", d.Server, text)
	}
	return text
}

// Lift ends the quarantine of the device with an ID, UUID or PCI address, and then lists the devices as Examine does.
// A UUID or a PCI address can also name a device that is no longer there.
func (m Machine) Lift(name string, say func(string)) ([]Device, error) {
	found, hardware, err := m.survey(say)
	if err != nil {
		return nil, err
	}
	key := strings.TrimPrefix(strings.ToLower(name), "gpu-") // as nvidia-smi writes a UUID
	i := slices.IndexFunc(hardware, func(h control.Device) bool {
		return key != "" && slices.Contains([]string{h.ID, h.UUID, h.PCI}, key)
	})
	target := control.Device{UUID: key}
	if i >= 0 {
		target = hardware[i]
	} else if strings.Contains(key, ":") {
		target = control.Device{PCI: key}
	}
	lifted, err := health.File(health.DefaultPath()).Lift(target)
	switch {
	case err != nil:
		return nil, err
	case !lifted:
		return nil, fmt.Errorf("no quarantined device is called %q; `durans devices` shows each one's ID and health", name)
	}
	devices, err := describe(m.APIs, found, hardware, health.Survey(hardware, health.DefaultPath(), say))
	if err != nil {
		return nil, err
	}
	if i >= 0 && devices[i].Health == health.Quarantined {
		return nil, fmt.Errorf("device %s is back in quarantine, since it still needs a reset (%s); reset it", devices[i].ID, devices[i].HealthDetail)
	}
	say("lifted the quarantine of device " + name)
	return devices, nil
}
