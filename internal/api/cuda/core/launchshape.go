package core

import (
	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
)

// launchShape is what the driver's verdict on a launch can depend on, once the limits that launch checks are kept.
type launchShape struct {
	block [3]uint32
	// The other fields are zero unless the launch has attributes or clusters.
	attributes string
	shared     uint32
	// gridUnit is zero if any grid will do, and otherwise has a number that divides each of the grid's sizes.
	gridUnit [3]uint32
	// onlyGrid says that the verdict holds only for a grid of gridUnit itself.
	onlyGrid bool
}

// shapeOf returns the shape of one of the function's launches. The size of a grid matters only if all its blocks must
// run at once, as in a cooperative launch, or if it is not a whole number of clusters.
func (f *function) shapeOf(l *op.Launch) launchShape {
	shape := launchShape{block: l.Block}
	if len(l.Attributes) == 0 && f.requiredCluster == [3]uint32{} {
		return shape
	}
	shape.attributes, shape.shared, shape.gridUnit = string(l.Attributes), l.SharedMemory, f.requiredCluster
	for attribute := range op.LaunchAttributes(l.Attributes) {
		switch attribute.Id {
		case abi.CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
			shape.onlyGrid = true
		case abi.CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, abi.CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION:
			// The driver takes a preferred cluster only if it is a multiple of the ordinary one.
			cluster, unit := attribute.Value.ClusterDim(), shape.gridUnit
			shape.gridUnit = [3]uint32{max(unit[0], cluster.X), max(unit[1], cluster.Y), max(unit[2], cluster.Z)}
		}
	}
	for i, unit := range shape.gridUnit {
		shape.onlyGrid = shape.onlyGrid || l.Grid[i]%max(unit, 1) != 0
	}
	if shape.onlyGrid {
		shape.gridUnit = l.Grid
	}
	return shape
}

// attributeSizes has the bytes that the worker needs of each attribute of a launch. Those with none only tune the order or the speed of work.
var attributeSizes = map[abi.CUlaunchAttributeID]int{
	abi.CU_LAUNCH_ATTRIBUTE_COOPERATIVE:                          4,
	abi.CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:                    12,
	abi.CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION:          12,
	abi.CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE: 4,
	abi.CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:     4,

	abi.CU_LAUNCH_ATTRIBUTE_IGNORE:                            0,
	abi.CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:              0,
	abi.CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION: 0,
	abi.CU_LAUNCH_ATTRIBUTE_PRIORITY:                          0,
	abi.CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:               0,
	abi.CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:                   0,
	abi.CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING:    0,
}

// configuredLaunch returns the launch of a configuration, and the events that its attributes name.
func configuredLaunch(config *abi.CUlaunchConfig) (l op.Launch, events []abi.CUevent, result abi.CUresult) {
	if config == nil || config.NumAttrs > 0 && config.Attrs == nil {
		return l, nil, invalidValue
	}
	l.Grid, l.Block = [3]uint32{config.GridDimX, config.GridDimY, config.GridDimZ}, [3]uint32{config.BlockDimX, config.BlockDimY, config.BlockDimZ}
	l.SharedMemory = config.SharedMemBytes
	for _, given := range listAt(config.Attrs, config.NumAttrs) {
		size, known := attributeSizes[given.Id]
		switch {
		case given.Id == abi.CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT || given.Id == abi.CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
			events = append(events, given.Value.LaunchCompletionEvent().Event)
		case !known:
			return l, nil, invalidValue
		case given.Id == abi.CU_LAUNCH_ATTRIBUTE_COOPERATIVE && *given.Value.Cooperative() == 0:
		case size > 0:
			kept := abi.CUlaunchAttribute{Id: given.Id}
			copy(kept.Value.Raw[:size], given.Value.Raw[:])
			l.Attributes = append(l.Attributes, abi.BytesOf(&kept)...)
		}
	}
	return l, events, success
}
