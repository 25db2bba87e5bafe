package core

import (
	"encoding/hex"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
)

// maxOccupancies bounds the answers that a function remembers.
const maxOccupancies = 1024

// occupancy asks the driver a question about a function, once.
func (c *call) occupancy(handle abi.CUfunction, question op.OccupancyQuestion) ([2]uint64, abi.CUresult) {
	f, result := c.function(handle)
	if result != success {
		return [2]uint64{}, result
	}
	question.Function = f.id
	numbers, known := f.occupancy[question]
	if known {
		return numbers, success
	}
	asked := question
	if numbers, result = c.askNumbers(f.module.context.session, op.Question{Occupancy: &asked}); result != success {
		return numbers, result
	}
	if len(f.occupancy) == maxOccupancies {
		clear(f.occupancy)
	}
	f.occupancy[question] = numbers
	return numbers, success
}

// OccupancyMaxActiveBlocksPerMultiprocessorWithFlags is cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags.
func (c *call) OccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks *int32, f abi.CUfunction, threads int32, shared uint64, flags uint32) abi.CUresult {
	numbers, result := c.occupancy(f, op.OccupancyQuestion{Kind: op.ActiveBlocks, Threads: threads, SharedMemory: shared, Flags: flags})
	if result != success {
		return result
	}
	return answer(blocks, int32(numbers[0]))
}

// OccupancyMaxActiveBlocksPerMultiprocessor is cuOccupancyMaxActiveBlocksPerMultiprocessor.
func (c *call) OccupancyMaxActiveBlocksPerMultiprocessor(blocks *int32, f abi.CUfunction, threads int32, shared uint64) abi.CUresult {
	return c.OccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, f, threads, shared, 0)
}

// OccupancyAvailableDynamicSMemPerBlock is cuOccupancyAvailableDynamicSMemPerBlock.
func (c *call) OccupancyAvailableDynamicSMemPerBlock(shared *uint64, f abi.CUfunction, blocks, threads int32) abi.CUresult {
	numbers, result := c.occupancy(f, op.OccupancyQuestion{Kind: op.AvailableSharedMemory, Blocks: blocks, Threads: threads})
	if result != success {
		return result
	}
	return answer(shared, numbers[0])
}

// OccupancyMaxPotentialBlockSizeWithFlags is cuOccupancyMaxPotentialBlockSizeWithFlags.
func (c *call) OccupancyMaxPotentialBlockSizeWithFlags(
	blocks, threads *int32, f abi.CUfunction, sharedOf abi.CUoccupancyB2DSize, shared uint64, limit int32, flags uint32,
) abi.CUresult {
	if blocks == nil || threads == nil {
		return invalidValue
	}
	numbers, result := c.occupancy(f, op.OccupancyQuestion{Kind: op.PotentialBlockSize, Threads: limit, SharedMemory: shared, Flags: flags})
	if result == success && sharedOf != 0 {
		numbers, result = c.searchBlockSize(f, sharedOf, limit, flags)
	}
	if result == success {
		*blocks, *threads = int32(numbers[0]), int32(numbers[1])
	}
	return result
}

// OccupancyMaxPotentialBlockSize is cuOccupancyMaxPotentialBlockSize.
func (c *call) OccupancyMaxPotentialBlockSize(blocks, threads *int32, f abi.CUfunction, sharedOf abi.CUoccupancyB2DSize, shared uint64, limit int32) abi.CUresult {
	return c.OccupancyMaxPotentialBlockSizeWithFlags(blocks, threads, f, sharedOf, shared, limit, 0)
}

// searchBlockSize finds the largest block that keeps the most threads active, and the grid that fills the device with such blocks.
// The worker cannot do that, since a function of the program's gives the shared memory of each size.
func (c *call) searchBlockSize(handle abi.CUfunction, sharedOf abi.CUoccupancyB2DSize, limit int32, flags uint32) (best [2]uint64, result abi.CUresult) {
	f, result := c.function(handle)
	if result != success {
		return best, result
	}
	d := f.module.context.device
	most, _ := f.attribute(abi.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
	if limit > 0 {
		most = min(most, limit)
	}
	warp := int32(d.attribute(abi.CU_DEVICE_ATTRIBUTE_WARP_SIZE))
	for threads := most; threads > 0; threads = (threads - 1) / warp * warp {
		c.client.Leave()
		shared := c.front.runSizeFunction(sharedOf, threads)
		c.client.EnterInBackground()
		active, result := c.occupancy(handle, op.OccupancyQuestion{Kind: op.ActiveBlocks, Threads: threads, SharedMemory: shared, Flags: flags})
		if result != success {
			return best, result
		}
		if grid := active[0] * d.attribute(abi.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT); grid*uint64(threads) > best[0]*best[1] {
			best = [2]uint64{grid, uint64(threads)}
		}
	}
	return best, success
}

// askAboutClusters answers a question about a launch's configuration, in the context of its stream.
func (c *call) askAboutClusters(count *int32, kind op.OccupancyKind, handle abi.CUfunction, config *abi.CUlaunchConfig) abi.CUresult {
	l, _, result := configuredLaunch(config)
	if result != success {
		return result
	}
	st, result := c.usableStream(config.HStream)
	if result != success {
		return result
	}
	f, result := c.functionIn(st.context, handle)
	if result != success {
		return result
	}
	numbers, result := c.occupancy(abi.CUfunction(f.handle), op.OccupancyQuestion{
		Kind: kind, Grid: l.Grid, Block: l.Block, SharedMemory: uint64(l.SharedMemory), Attributes: hex.EncodeToString(l.Attributes),
	})
	if result != success {
		return result
	}
	return answer(count, int32(numbers[0]))
}

// OccupancyMaxActiveClusters is cuOccupancyMaxActiveClusters.
func (c *call) OccupancyMaxActiveClusters(clusters *int32, f abi.CUfunction, config *abi.CUlaunchConfig) abi.CUresult {
	return c.askAboutClusters(clusters, op.ActiveClusters, f, config)
}

// OccupancyMaxPotentialClusterSize is cuOccupancyMaxPotentialClusterSize.
func (c *call) OccupancyMaxPotentialClusterSize(blocks *int32, f abi.CUfunction, config *abi.CUlaunchConfig) abi.CUresult {
	return c.askAboutClusters(blocks, op.PotentialClusterSize, f, config)
}
