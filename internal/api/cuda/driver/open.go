package driver

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"durans/internal/api"
	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/inventory"
	"durans/internal/api/cuda/native"
	"durans/internal/protocol/control"
)

const (
	libraryName = "libcuda.so.1"
	// oldestDriver is CUDA 12.4, the first to tell where a kernel's parameters lie.
	oldestDriver = 12040
	nvidiaVendor = 0x10de
)

// OpenBackend loads the driver. From then on, whatever the process writes to standard output is kept for Output.
func OpenBackend() (api.Backend, error) {
	found, err := survey(driverPath())
	if err != nil {
		return nil, err
	}
	d := newDriver(found)
	divertAssertions()
	if err := kernelOutput.Start(); err != nil {
		return nil, err
	}
	return d, nil
}

// driverPath returns what to give the dynamic linker. The folder of --cuda-libs need not have a driver.
func driverPath() string {
	if folder := os.Getenv(control.CUDALibsVariable); folder != "" {
		named := filepath.Join(folder, libraryName)
		if _, err := os.Stat(named); err == nil {
			return named
		}
	}
	return cmp.Or(os.Getenv(control.CUDADriverVariable), libraryName)
}

// survey loads and starts the driver, and describes its devices. It makes no context.
func survey(library string) (inventory.Inventory, error) {
	found := inventory.Inventory{Status: int32(abi.CUDA_ERROR_NO_DEVICE)}
	noDevice := func(format string, args ...any) error {
		return &api.NoDeviceError{Inventory: found.Encode(), Text: fmt.Sprintf(format, args...)}
	}
	if err := native.Load(library); err != nil {
		return found, noDevice("no CUDA driver was found (%v); install NVIDIA's driver, or name the folder of its %s with --cuda-libs", err, libraryName)
	}
	native.DriverGetVersion(&found.DriverVersion)
	var count int32
	r := native.Init(0)
	if r == success {
		r = native.DeviceGetCount(&count)
	}
	if r == success && count == 0 {
		r = abi.CUDA_ERROR_NO_DEVICE
	}
	found.Status = int32(r)
	if r != success {
		return found, noDevice("the CUDA driver shows no device (%v); check `nvidia-smi` and CUDA_VISIBLE_DEVICES", r)
	}
	if found.DriverVersion < oldestDriver || !native.Has("cuFuncGetParamInfo") {
		return found, fmt.Errorf("the driver has CUDA %s, and Durans needs %s (driver 550) or later; update the driver, or leave CUDA unprotected with --api opencl",
			versionText(found.DriverVersion), versionText(oldestDriver))
	}
	found.Devices = make([]inventory.Device, count)
	release := driverRelease(found.DriverVersion)
	for i := range found.Devices {
		copy(found.Devices[i].Driver[:len(found.Devices[i].Driver)-1], release)
		if err := describe(&found.Devices[i], i); err != nil {
			return found, err
		}
	}
	return found, nil
}

func versionText(version int32) string { return fmt.Sprintf("%d.%d", version/1000, version%1000/10) }

var mappedDriver = regexp.MustCompile(`(?m)/libcuda\.so\.(\d+\.\d+(?:\.\d+)?)( \(deleted\))?$`)

// driverRelease returns the release of the loaded driver, which NVIDIA puts in the name of the library's file, or else its CUDA version.
func driverRelease(version int32) string {
	maps, _ := os.ReadFile("/proc/self/maps") // with no list of mappings, the version will do
	if m := mappedDriver.FindSubmatch(maps); m != nil && len(m[1]) > len("1.1") {
		return string(m[1])
	}
	return "CUDA " + versionText(version)
}

func describe(out *inventory.Device, ordinal int) error {
	var handle abi.CUdevice
	var uuid abi.CUuuid
	r := native.DeviceGet(&handle, int32(ordinal))
	if r == success {
		r = native.DeviceGetName(&out.Name[0], int32(len(out.Name)-1), handle)
	}
	if r == success {
		r = native.DeviceTotalMem(&out.Memory, handle)
	}
	if r == success {
		r = native.DeviceGetUuidV2(&uuid, handle)
	}
	if r != success {
		return fmt.Errorf("the CUDA driver cannot describe %s: %v", inventory.DeviceID(ordinal), r)
	}
	out.UUID = uuid.Bytes
	native.DeviceGetPCIBusId(&out.PCI[0], int32(len(out.PCI)-1), handle) // a device need not have an address
	for a := 1; a < inventory.MaxAttributes; a++ {
		out.Known[a] = native.DeviceGetAttribute(&out.Attributes[a], abi.CUdevice_attribute(a), handle) == success
	}
	if out.Attributes[abi.CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED] == 0 {
		return fmt.Errorf("%s (%s) lacks CUDA's virtual memory management, without which Durans cannot keep device pointers; "+
			"hide the device with CUDA_VISIBLE_DEVICES, or leave CUDA unprotected with --api opencl", inventory.DeviceID(ordinal), inventory.Text(out.Name[:]))
	}
	for _, a := range refusedFeatures {
		out.Attributes[a] = 0
	}
	return nil
}

// refusedFeatures are the attributes that announce what Durans refuses. A program is shown zero for each.
var refusedFeatures = []abi.CUdevice_attribute{
	abi.CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY,
	abi.CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY,
	abi.CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED,
	abi.CU_DEVICE_ATTRIBUTE_ONLY_PARTIAL_HOST_NATIVE_ATOMIC_SUPPORTED,
	abi.CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS,
	abi.CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES,
	abi.CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS,
	abi.CU_DEVICE_ATTRIBUTE_DIRECT_MANAGED_MEM_ACCESS_FROM_HOST,
	abi.CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM,
	abi.CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_MEM_OPS_V1,
	abi.CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS_V1,
	abi.CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR_V1,
	abi.CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS,
	abi.CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR,
	abi.CU_DEVICE_ATTRIBUTE_CAN_FLUSH_REMOTE_WRITES,
	abi.CU_DEVICE_ATTRIBUTE_COOPERATIVE_MULTI_DEVICE_LAUNCH,
	abi.CU_DEVICE_ATTRIBUTE_GENERIC_COMPRESSION_SUPPORTED,
	abi.CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED,
	abi.CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_WIN32_HANDLE_SUPPORTED,
	abi.CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_WIN32_KMT_HANDLE_SUPPORTED,
	abi.CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_FABRIC_SUPPORTED,
	abi.CU_DEVICE_ATTRIBUTE_MEMPOOL_SUPPORTED_HANDLE_TYPES,
	abi.CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED,
	abi.CU_DEVICE_ATTRIBUTE_TIMELINE_SEMAPHORE_INTEROP_SUPPORTED,
	abi.CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED,
	abi.CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED,
	abi.CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS,
	abi.CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING,
	abi.CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED,
	abi.CU_DEVICE_ATTRIBUTE_HOST_ALLOC_DMA_BUF_SUPPORTED,
	abi.CU_DEVICE_ATTRIBUTE_SPARSE_CUDA_ARRAY_SUPPORTED,
	abi.CU_DEVICE_ATTRIBUTE_DEFERRED_MAPPING_CUDA_ARRAY_SUPPORTED,
	abi.CU_DEVICE_ATTRIBUTE_UNIFIED_FUNCTION_POINTERS,
	abi.CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED,
	abi.CU_DEVICE_ATTRIBUTE_D3D12_CIG_SUPPORTED,
	abi.CU_DEVICE_ATTRIBUTE_VULKAN_CIG_SUPPORTED,
	abi.CU_DEVICE_ATTRIBUTE_MEM_DECOMPRESS_ALGORITHM_MASK,
	abi.CU_DEVICE_ATTRIBUTE_MEM_DECOMPRESS_MAXIMUM_LENGTH,
	abi.CU_DEVICE_ATTRIBUTE_HOST_NUMA_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
	abi.CU_DEVICE_ATTRIBUTE_HOST_NUMA_MEMORY_POOLS_SUPPORTED,
	abi.CU_DEVICE_ATTRIBUTE_HOST_NUMA_MULTINODE_IPC_SUPPORTED,
	abi.CU_DEVICE_ATTRIBUTE_HOST_MEMORY_POOLS_SUPPORTED,
	abi.CU_DEVICE_ATTRIBUTE_HOST_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
}

// Describe implements api.Backend.
func (d *Driver) Describe() ([]byte, []control.Device) {
	devices := make([]control.Device, len(d.inventory.Devices))
	for i := range devices {
		found := &d.inventory.Devices[i]
		devices[i] = control.Device{
			ID: inventory.DeviceID(i), Model: inventory.Text(found.Name[:]) + ", driver " + inventory.Text(found.Driver[:]),
			Vendor: nvidiaVendor, PCI: strings.ToLower(inventory.Text(found.PCI[:])),
		}
		if found.UUID != [16]byte{} {
			u := hex.EncodeToString(found.UUID[:])
			devices[i].UUID = strings.Join([]string{u[:8], u[8:12], u[12:16], u[16:20], u[20:]}, "-")
		}
	}
	return d.inventory.Encode(), devices
}
