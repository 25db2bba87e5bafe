package op

import "durans/internal/protocol/command"

// TensorMap is a tensor map that the program has been given, and may use at any later time. The answer to its Create is the map's bytes.
// A later worker that does not encode the same bytes fails, since the program's copies of the map would not be valid there.
type TensorMap struct {
	Device  command.ID
	Request TensorMapRequest
	// Encoded is the first worker's answer. The backend adds it with an Amend.
	Encoded []byte `json:",omitempty"`
}

// The size of a CUtensorMap, and the most dimensions that its tensor may have.
const (
	TensorMapSize = 128
	MaxTensorRank = 5
)

// TensorMapCall says which of the driver's functions a request is for.
type TensorMapCall uint8

// The calls, whose names begin with cuTensorMap.
const (
	EncodeTiled TensorMapCall = iota
	EncodeIm2col
	EncodeIm2colWide
	ReplaceAddress
)

// TensorMapFormat is the arguments that do not depend on a tensor's place and size.
type TensorMapFormat struct {
	Call                                                   TensorMapCall
	Rank                                                   uint32
	DataType, Interleave, Swizzle, L2Promotion, Fill, Mode int32 `json:",omitzero"`
}

// TensorMapRequest is the arguments of one call. Those that the call lacks are zero, as are the elements beyond the tensor's rank.
type TensorMapRequest struct {
	TensorMapFormat
	Address                           uint64
	Sizes, Strides                    [MaxTensorRank]uint64 `json:",omitzero"`
	Box, ElementStrides               [MaxTensorRank]uint32 `json:",omitzero"`
	LowerCorner, UpperCorner          [MaxTensorRank]int32  `json:",omitzero"`
	ChannelsPerPixel, PixelsPerColumn uint32                `json:",omitzero"`
	// Old is the map whose address is to be replaced.
	Old [TensorMapSize]byte `json:",omitzero"`
}
