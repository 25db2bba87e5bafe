package driver

import "durans/internal/api/cuda/abi"

const (
	invalidCluster = abi.CUDA_ERROR_INVALID_CLUSTER_SIZE
	// The most blocks in a cluster, without and with the attribute that allows sizes that are not portable.
	portableCluster = 8
	largestCluster  = 16
)

func (f *function) maxClusterSize() uint64 {
	switch {
	case !isHopper():
		return 1
	case f.attribute(abi.CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) != 0:
		return largestCluster
	}
	return portableCluster
}

// cluster returns the shape of a launch's clusters, or zeros for none. The given shape is zeros if the launch has no attribute for it.
func (f *function) cluster(given [3]uint32) (required [3]uint32) {
	for i := range abi.CUfunction_attribute(3) {
		required[i] = uint32(f.attribute(abi.CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + i))
	}
	if required == [3]uint32{} {
		required = given
	}
	if required != [3]uint32{} {
		require(given == [3]uint32{} || given == required, invalidCluster)
		require(min(required[0], required[1], required[2]) > 0 && volume(required) <= f.maxClusterSize(), invalidCluster)
	}
	return required
}

// givenCluster returns the shape in a launch's attributes, or zeros.
func givenCluster(config *abi.CUlaunchConfig) (shape [3]uint32) {
	for _, attribute := range elements(config.Attrs, config.NumAttrs) {
		if cluster := attribute.Value.ClusterDim(); attribute.Id == abi.CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION {
			shape = [3]uint32{cluster.X, cluster.Y, cluster.Z}
		}
	}
	return shape
}

// residentBlocks returns a kernel, and how many of its blocks the device can hold.
func (c *call) residentBlocks(handle abi.CUfunction, config *abi.CUlaunchConfig) (*function, uint64) {
	f := c.launchable(handle, c.usableStream(present(config).HStream).context)
	require(isHopper(), notSupported)
	threads := volume([3]uint32{config.BlockDimX, config.BlockDimY, config.BlockDimZ})
	require(threads <= maxBlockThreads, invalidValue)
	return f, uint64(f.activeBlocks(int32(threads), uint64(config.SharedMemBytes))) * multiprocessors
}

func (c *call) OccupancyMaxActiveClusters(out *int32, handle abi.CUfunction, config *abi.CUlaunchConfig) abi.CUresult {
	f, blocks := c.residentBlocks(handle, config)
	cluster := f.cluster(givenCluster(config))
	require(cluster != [3]uint32{}, invalidCluster)
	return put(out, int32(blocks/volume(cluster)))
}

func (c *call) OccupancyMaxPotentialClusterSize(out *int32, handle abi.CUfunction, config *abi.CUlaunchConfig) abi.CUresult {
	f, blocks := c.residentBlocks(handle, config)
	if required := f.cluster([3]uint32{}); required != [3]uint32{} {
		return put(out, int32(volume(required)))
	}
	return put(out, int32(min(blocks, f.maxClusterSize())))
}
