package interp

import (
	"strings"
	"time"
)

// laneRegisters holds the special registers that depend only on the lane.
var laneRegisters = map[string]func(lane uint64) uint64{
	"%laneid":      func(lane uint64) uint64 { return lane },
	"%lanemask_eq": func(lane uint64) uint64 { return 1 << lane },
	"%lanemask_lt": func(lane uint64) uint64 { return lowBits(lane) },
	"%lanemask_le": func(lane uint64) uint64 { return lowBits(lane + 1) },
	"%lanemask_ge": func(lane uint64) uint64 { return ^lowBits(lane) },
	"%lanemask_gt": func(lane uint64) uint64 { return ^lowBits(lane + 1) },
}

// warpRegisters holds the special registers that are the same in all lanes.
var warpRegisters = map[string]func(w *warp) uint64{
	"WARP_SZ":            func(*warp) uint64 { return warpSize },
	"%warpid":            func(w *warp) uint64 { return uint64(w.index) },
	"%nwarpid":           func(*warp) uint64 { return 64 },
	"%smid":              func(w *warp) uint64 { return w.block.serial % uint64(max(w.env.Multiprocessors, 1)) },
	"%nsmid":             func(w *warp) uint64 { return uint64(max(w.env.Multiprocessors, 1)) },
	"%gridid":            func(*warp) uint64 { return 1 },
	"%dynamic_smem_size": func(w *warp) uint64 { return uint64(w.DynamicShared) },
	"%total_smem_size":   func(w *warp) uint64 { return uint64(len(w.block.shared)) },
	"%cluster_ctarank":   (*warp).rankInCluster,
	"%cluster_nctarank":  func(w *warp) uint64 { size := w.clusterSize(); return uint64(size[0] * size[1] * size[2]) },
	"%envreg1":           func(w *warp) uint64 { return w.gridBarrierAddress() >> 32 },
	"%envreg2":           (*warp).gridBarrierAddress,
	"%clock":             (*warp).clock,
	"%clock64":           (*warp).clock,
	"%clock_hi":          func(w *warp) uint64 { return w.clock() >> 32 },
	"%globaltimer":       (*warp).clock,
	"%globaltimer_lo":    (*warp).clock,
	"%globaltimer_hi":    func(w *warp) uint64 { return w.clock() >> 32 },
}

// shapeRegisters holds those that have the parts .x, .y and .z.
var shapeRegisters = map[string]func(w *warp) [3]uint32{
	"%ntid":           func(w *warp) [3]uint32 { return w.Block },
	"%ctaid":          func(w *warp) [3]uint32 { return w.block.index },
	"%nctaid":         func(w *warp) [3]uint32 { return w.Grid },
	"%clusterid":      func(w *warp) [3]uint32 { return w.inClusters(w.block.index) },
	"%nclusterid":     func(w *warp) [3]uint32 { return w.inClusters(w.Grid) },
	"%cluster_ctaid":  (*warp).placeInCluster,
	"%cluster_nctaid": (*warp).clusterSize,
}

func (w *warp) clusterSize() [3]uint32 {
	return [3]uint32{max(w.Cluster[0], 1), max(w.Cluster[1], 1), max(w.Cluster[2], 1)}
}

func (w *warp) inClusters(blocks [3]uint32) [3]uint32 {
	size := w.clusterSize()
	return [3]uint32{blocks[0] / size[0], blocks[1] / size[1], blocks[2] / size[2]}
}

func (w *warp) placeInCluster() [3]uint32 {
	size, index := w.clusterSize(), w.block.index
	return [3]uint32{index[0] % size[0], index[1] % size[1], index[2] % size[2]}
}

func (w *warp) rankInCluster() uint64 {
	size, place := w.clusterSize(), w.placeInCluster()
	return uint64(place[0] + size[0]*(place[1]+size[1]*place[2]))
}

// gridBarrierAt is where a cooperative launch has eight bytes of zeros, which cooperative groups use to synchronise the grid.
const gridBarrierAt = 0xb0000

func (w *warp) gridBarrierAddress() uint64 { return gridBarrierAt * boolBit(w.Cooperative) }

var processStart = time.Now()

// clock returns the host's time in nanoseconds, so the device's clock runs at 1 GHz. A loop that reads it is waiting.
func (w *warp) clock() uint64 {
	w.polls++
	return uint64(processStart.UnixNano() + int64(time.Since(processStart)))
}

// specialRegister returns the special register with this name, or nil.
func (c *compiler) specialRegister(name string) *value {
	if get := warpRegisters[name]; get != nil {
		return c.uniform(get)
	}
	if get := laneRegisters[name]; get != nil {
		v := &value{constant: new(vector), bits: 32}
		for lane := range v.constant {
			v.constant[lane] = get(uint64(lane))
		}
		return v
	}
	if strings.HasPrefix(name, "%envreg") || strings.HasPrefix(name, "%pm") {
		return c.constant(0)
	}
	// Unoptimised cooperative groups take this address and never use it. No shared memory is reserved, so a use is a fault.
	if strings.HasPrefix(name, "%reserved_smem_offset_") {
		return c.constant(maxSharedSize / 2)
	}
	name, part, _ := strings.Cut(name, ".")
	axis := strings.Index("xyz", part)
	if len(part) != 1 || axis < 0 {
		return nil
	}
	if get := shapeRegisters[name]; get != nil {
		return c.uniform(func(w *warp) uint64 { return uint64(get(w)[axis]) })
	}
	if name == "%tid" {
		return c.computed(func(w *warp, d *value) { w.threadIndices(w.reg(d), axis) })
	}
	return nil
}

// threadIndices counts through the warp's threads, which saves divisions for each lane.
func (w *warp) threadIndices(d *vector, axis int) {
	var indices vector
	index := w.threadIndex(0)
	for lane := 0; lane < warpSize; {
		step := uint64(1 - min(axis, 1))
		next := uint64(index[axis])
		for end := min(lane+int(w.Block[0]-index[0]), warpSize); lane < end; lane++ {
			indices[lane] = next
			next += step
		}
		index[0] = 0
		index[1]++
		if index[1] == w.Block[1] {
			index[1] = 0
			index[2]++
		}
	}
	w.assign(d, &indices)
}
