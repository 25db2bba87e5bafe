package driver

import "durans/internal/api/cuda/abi"

const (
	sharedUnit             = 128 // shared memory is given to blocks in multiples of this
	disableCachingOverride = 1   // the only flag of the occupancy calls
)

// activeBlocks returns how many blocks one multiprocessor can hold.
func (f *function) activeBlocks(threads int32, dynamicShared uint64) int32 {
	if threads > f.maxThreads() || dynamicShared > uint64(f.attribute(abi.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)) {
		return 0
	}
	shared := roundUp(uint64(f.SharedSize)+dynamicShared+reservedShared, sharedUnit)
	return int32(min(multiprocessorBlocks, multiprocessorThreads/roundUp(uint64(threads), warpSize), uint64(multiprocessorShared())/shared))
}

func (c *call) OccupancyMaxActiveBlocksPerMultiprocessor(blocks *int32, handle abi.CUfunction, threads int32, shared uint64) abi.CUresult {
	return c.OccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, handle, threads, shared, 0)
}

func (c *call) OccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks *int32, handle abi.CUfunction, threads int32, shared uint64,
	flags uint32) abi.CUresult {
	f := c.launchable(handle, c.context())
	require(threads > 0 && flags <= disableCachingOverride, invalidValue)
	return put(blocks, f.activeBlocks(threads, shared))
}

func (c *call) OccupancyMaxPotentialBlockSize(blocks, threads *int32, handle abi.CUfunction, sharedOf abi.CUoccupancyB2DSize, shared uint64,
	limit int32) abi.CUresult {
	return c.OccupancyMaxPotentialBlockSizeWithFlags(blocks, threads, handle, sharedOf, shared, limit, 0)
}

// OccupancyMaxPotentialBlockSizeWithFlags gives the largest of the blocks that keep the most threads on a multiprocessor.
func (c *call) OccupancyMaxPotentialBlockSizeWithFlags(blocks, threads *int32, handle abi.CUfunction, sharedOf abi.CUoccupancyB2DSize,
	shared uint64, limit int32, flags uint32) abi.CUresult {
	f := c.launchable(handle, c.context())
	require(limit >= 0 && flags <= disableCachingOverride, invalidValue)
	if limit == 0 || limit > f.maxThreads() {
		limit = f.maxThreads()
	}
	var bestBlocks, bestSize int32
	for size := limit; size > 0; size = (size - 1) / warpSize * warpSize {
		if sharedOf != 0 {
			c.unlocked(func() { shared = uint64(callProgram(uintptr(sharedOf), uintptr(size), 0, 0)) })
		}
		if active := f.activeBlocks(size, shared); active*size > bestBlocks*bestSize {
			bestBlocks, bestSize = active, size
		}
	}
	*present(blocks), *present(threads) = bestBlocks*multiprocessors, bestSize
	return success
}

func (c *call) OccupancyAvailableDynamicSMemPerBlock(out *uint64, handle abi.CUfunction, blocks, threads int32) abi.CUresult {
	f := c.launchable(handle, c.context())
	require(blocks > 0 && threads > 0 && f.activeBlocks(threads, 0) >= blocks, invalidValue)
	available := multiprocessorShared()/blocks/sharedUnit*sharedUnit - reservedShared - int32(f.SharedSize)
	return put(out, uint64(min(available, f.attribute(abi.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES))))
}
