package driver

import (
	"durans/internal/api/cuda/abi"
	"durans/test/cudasim/image"
)

// The limits of a small device of either compute capability.
const (
	warpSize        = 32
	maxBlockThreads = 1024
	maxBlockDepth   = 64
	maxGridWidth    = 1<<31 - 1
	maxGridHeight   = 65535
	maxParamBytes   = 32764

	multiprocessors       = 4
	multiprocessorThreads = 2048
	multiprocessorBlocks  = 32
	reservedShared        = 1 << 10 // for each block
	defaultSharedLimit    = 48 << 10
	constantMemory        = 64 << 10

	maxPitch              = 1<<31 - 1
	textureAlignment      = 512
	texturePitchAlignment = 32
	maxTexturePitch       = 1<<21 - texturePitchAlignment
	maxLinearTexels       = 1 << 28
	maxPitchedHeight      = 65000
	maxArrayWidth         = 131072
	maxArrayHeight        = 65536
	maxVolumeSide         = 16384
	maxLayerSide          = 32768
	maxLayers             = 2048
)

// isHopper reports whether the device has compute capability 9.0, and with it clusters and tensor maps.
func isHopper() bool { return image.Architecture >= 90 }

func multiprocessorShared() int32 {
	if isHopper() {
		return 228 << 10
	}
	return 164 << 10
}

func optInSharedLimit() int32 { return multiprocessorShared() - reservedShared }

// deviceAttribute returns an attribute that is the same for every device.
func deviceAttribute(attribute abi.CUdevice_attribute) int32 {
	switch attribute {
	case abi.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
		return int32(image.Architecture / 10)
	case abi.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
		return int32(image.Architecture % 10)
	case abi.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
		return optInSharedLimit()
	case abi.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
		return multiprocessorShared()
	case abi.CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, abi.CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED:
		return boolToInt(isHopper())
	}
	return deviceAttributes[attribute]
}

const lastDeviceAttribute = abi.CU_DEVICE_ATTRIBUTE_ONLY_PARTIAL_HOST_NATIVE_ATOMIC_SUPPORTED

// deviceAttributes is zero for what the stand-in lacks, such as managed memory and cube maps.
var deviceAttributes = [lastDeviceAttribute + 1]int32{
	abi.CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:                 maxBlockThreads,
	abi.CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:                       maxBlockThreads,
	abi.CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:                       maxBlockThreads,
	abi.CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:                       maxBlockDepth,
	abi.CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:                        maxGridWidth,
	abi.CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:                        maxGridHeight,
	abi.CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z:                        maxGridHeight,
	abi.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:           defaultSharedLimit,
	abi.CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK:      reservedShared,
	abi.CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY:                 constantMemory,
	abi.CU_DEVICE_ATTRIBUTE_WARP_SIZE:                             warpSize,
	abi.CU_DEVICE_ATTRIBUTE_MAX_PITCH:                             maxPitch,
	abi.CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:               65536,
	abi.CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR:      65536,
	abi.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:                  multiprocessors,
	abi.CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:        multiprocessorThreads,
	abi.CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR:         multiprocessorBlocks,
	abi.CU_DEVICE_ATTRIBUTE_CLOCK_RATE:                            1_000_000,
	abi.CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE:                     1_000_000,
	abi.CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH:               256,
	abi.CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:                         4 << 20,
	abi.CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO: 2,
	abi.CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT:                    2,
	abi.CU_DEVICE_ATTRIBUTE_NUMA_ID:                               -1,

	abi.CU_DEVICE_ATTRIBUTE_GPU_OVERLAP:                         1,
	abi.CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS:                  1,
	abi.CU_DEVICE_ATTRIBUTE_ECC_ENABLED:                         1,
	abi.CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:                  1,
	abi.CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED:         1,
	abi.CU_DEVICE_ATTRIBUTE_GLOBAL_L1_CACHE_SUPPORTED:           1,
	abi.CU_DEVICE_ATTRIBUTE_LOCAL_L1_CACHE_SUPPORTED:            1,
	abi.CU_DEVICE_ATTRIBUTE_COMPUTE_PREEMPTION_SUPPORTED:        1,
	abi.CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH:                  1,
	abi.CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:             1,
	abi.CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED:   1,
	abi.CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED: 1,
	abi.CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:              1,

	abi.CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT:                textureAlignment,
	abi.CU_DEVICE_ATTRIBUTE_SURFACE_ALIGNMENT:                textureAlignment,
	abi.CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT:          texturePitchAlignment,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH:          maxArrayWidth,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH:          maxArrayWidth,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT:         maxArrayHeight,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH:          maxVolumeSide,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT:         maxVolumeSide,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH:          maxVolumeSide,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH:  maxLayerSide,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_LAYERS: maxLayers,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH:  maxLayerSide,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_HEIGHT: maxLayerSide,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS: maxLayers,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_WIDTH:   maxLayerSide,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_HEIGHT:  maxLayerSide,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH:   maxLinearTexels,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH:   maxArrayWidth,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT:  maxPitchedHeight,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH:   maxTexturePitch,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH:          maxLayerSide,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH:          maxArrayWidth,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT:         maxArrayHeight,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH:          maxVolumeSide,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_HEIGHT:         maxVolumeSide,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH:          maxVolumeSide,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_WIDTH:  maxLayerSide,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_LAYERS: maxLayers,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_WIDTH:  maxLayerSide,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_HEIGHT: maxLayerSide,
	abi.CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_LAYERS: maxLayers,
}
