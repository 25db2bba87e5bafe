package driver

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"durans/internal/api/cuda/abi"
)

type device struct {
	ordinal abi.CUdevice // among the visible devices
	index   int          // among the machine's devices
	uuid    abi.CUuuid
	used    uint64 // bytes of memory

	primary        *context // nil until it is first retained
	primaryFlags   uint32
	primaryRetains int

	defaultPool, currentPool *pool

	// running lets one kernel run at a time, since the interpreter's atomics hold only within a launch.
	running sync.Mutex
}

func (dev *device) pciBus() int32 { return int32(0x10 + dev.index) }

func (dev *device) uuidText() string {
	b := dev.uuid.Bytes
	return fmt.Sprintf("GPU-%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// findDevices applies CUDA_VISIBLE_DEVICES: the list ends before its first entry that names no device, and a repeat empties it.
func (d *driver) findDevices() {
	all := make([]*device, d.settings.devices)
	for i := range all {
		all[i] = &device{index: i}
		machine := d.settings.machine
		copy(all[i].uuid.Bytes[:], append([]byte{0x51, byte(machine >> 8), byte(machine), byte(i)}, "cuda-standin"...))
	}
	d.devices = all
	if list, ok := lookupEnv("CUDA_VISIBLE_DEVICES"); ok {
		d.devices = nil
		for entry := range strings.SplitSeq(list, ",") {
			dev := deviceNamed(all, strings.TrimSpace(entry))
			if dev == nil {
				break
			}
			if slices.Contains(d.devices, dev) {
				d.devices = nil
				break
			}
			d.devices = append(d.devices, dev)
		}
	}
	for i, dev := range d.devices {
		dev.ordinal = abi.CUdevice(i)
		dev.defaultPool = d.newPool(dev, 0)
		dev.currentPool = dev.defaultPool
	}
}

// deviceNamed returns the device with an index, or the only one whose UUID begins with the name.
func deviceNamed(all []*device, name string) *device {
	if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(all) {
		return all[i]
	}
	matches := slices.DeleteFunc(slices.Clone(all), func(dev *device) bool { return !strings.HasPrefix(dev.uuidText(), name) })
	if !strings.HasPrefix(name, "GPU-") || len(matches) != 1 {
		return nil
	}
	return matches[0]
}

func (c *call) device(ordinal abi.CUdevice) *device {
	require(ordinal >= 0 && int(ordinal) < len(c.devices), abi.CUDA_ERROR_INVALID_DEVICE)
	return c.devices[ordinal]
}

func (c *call) deviceAt(location abi.CUmemLocation) *device {
	require(location.Type == abi.CU_MEM_LOCATION_TYPE_DEVICE, invalidValue)
	return c.device(abi.CUdevice(location.Id))
}

func (c *call) DeviceGet(out *abi.CUdevice, ordinal int32) abi.CUresult {
	return put(out, c.device(abi.CUdevice(ordinal)).ordinal)
}

func (c *call) DeviceGetCount(count *int32) abi.CUresult { return put(count, int32(len(c.devices))) }

func (c *call) DeviceGetName(name *byte, room int32, ordinal abi.CUdevice) abi.CUresult {
	c.device(ordinal)
	require(room > 0, invalidValue)
	putText(elements(name, room), strings.TrimSpace("Durans CUDA stand-in "+c.settings.model)+" (not a GPU)")
	return success
}

func (c *call) DeviceGetUuid(uuid *abi.CUuuid, ordinal abi.CUdevice) abi.CUresult {
	return put(uuid, c.device(ordinal).uuid)
}

func (c *call) DeviceGetUuidV2(uuid *abi.CUuuid, ordinal abi.CUdevice) abi.CUresult {
	return c.DeviceGetUuid(uuid, ordinal)
}

func (c *call) DeviceTotalMem(bytes *uint64, ordinal abi.CUdevice) abi.CUresult {
	c.device(ordinal)
	return put(bytes, c.settings.memory)
}

func (c *call) DeviceGetAttribute(value *int32, attribute abi.CUdevice_attribute, ordinal abi.CUdevice) abi.CUresult {
	dev := c.device(ordinal)
	require(attribute >= 1 && attribute <= lastDeviceAttribute, invalidValue)
	switch attribute {
	case abi.CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID:
		return put(value, int32(c.settings.machine))
	case abi.CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
		return put(value, dev.pciBus())
	case abi.CU_DEVICE_ATTRIBUTE_MULTI_GPU_BOARD_GROUP_ID:
		return put(value, int32(dev.index))
	}
	return put(value, deviceAttribute(attribute))
}

func (c *call) DeviceComputeCapability(major, minor *int32, ordinal abi.CUdevice) abi.CUresult {
	c.device(ordinal)
	*present(major) = deviceAttribute(abi.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
	*present(minor) = deviceAttribute(abi.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
	return success
}

func (c *call) DeviceGetPCIBusId(text *byte, room int32, ordinal abi.CUdevice) abi.CUresult {
	address := fmt.Sprintf("%04X:%02X:00.0", c.settings.machine, c.device(ordinal).pciBus())
	require(putText(elements(text, room), address) == len(address), invalidValue)
	return success
}

// DeviceGetByPCIBusId takes [domain:]bus:device[.function].
func (c *call) DeviceGetByPCIBusId(out *abi.CUdevice, text *byte) abi.CUresult {
	address, _, _ := strings.Cut(goString(text), ".")
	if strings.Count(address, ":") == 1 {
		address = "0:" + address
	}
	var domain, bus, slot int32
	_, err := fmt.Sscanf(address, "%x:%x:%x", &domain, &bus, &slot)
	require(err == nil, invalidValue)
	for _, dev := range c.devices {
		if int(domain) == c.settings.machine && bus == dev.pciBus() && slot == 0 {
			return put(out, dev.ordinal)
		}
	}
	return abi.CUDA_ERROR_INVALID_DEVICE
}

func (c *call) DeviceCanAccessPeer(can *int32, ordinal, peer abi.CUdevice) abi.CUresult {
	c.device(ordinal)
	c.device(peer)
	return put(can, 0)
}

func (c *call) DeviceGetP2PAttribute(value *int32, attribute abi.CUdevice_P2PAttribute, ordinal, peer abi.CUdevice) abi.CUresult {
	require(c.device(ordinal) != c.device(peer), abi.CUDA_ERROR_INVALID_DEVICE)
	require(attribute >= 1 && attribute <= abi.CU_DEVICE_P2P_ATTRIBUTE_ONLY_PARTIAL_NATIVE_ATOMIC_SUPPORTED, invalidValue)
	return put(value, 0)
}
