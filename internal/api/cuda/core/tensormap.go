package core

import (
	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
	"durans/internal/protocol/command"
)

// Only the driver can encode a tensor map, and the program copies the bytes wherever it likes. Programs encode their maps
// again for each launch, so a session remembers the answers. The address is part of the request, since the bytes are opaque.

// tensorMaps is the maps that a session has given out.
type tensorMaps struct {
	known map[op.TensorMapRequest][op.TensorMapSize]byte
	// checked is the objects that make every later worker encode a map again, and formats the formats among them.
	checked []command.ID
	formats map[op.TensorMapFormat]bool
}

const (
	maxKnownMaps = 1 << 15
	// maxCheckedMaps bounds what a recovery must do. Beyond it, only the first map of each format is checked.
	maxCheckedMaps = 1 << 12
)

func (s *session) destroyTensorMaps() {
	for _, id := range s.tensorMaps.checked {
		s.client.Destroy(id)
	}
}

func bytesOfMap(m *abi.CUtensorMap) *[op.TensorMapSize]byte {
	return abi.At[[op.TensorMapSize]byte](abi.Pointer(addressOf(m)))
}

// answerTensorMap gives the program the map for a request.
func (c *call) answerTensorMap(to *abi.CUtensorMap, request *op.TensorMapRequest) abi.CUresult {
	x, result := c.context()
	if result != success {
		return result
	}
	if to == nil {
		return invalidValue
	}
	maps := &x.tensorMaps
	encoded, known := maps.known[*request]
	if !known {
		data, result := c.encodeTensorMap(x.session, *request)
		if result != success {
			return result
		}
		if copy(encoded[:], data) != op.TensorMapSize {
			return abi.CUDA_ERROR_UNKNOWN
		}
		if maps.known == nil || len(maps.known) >= maxKnownMaps {
			maps.known = map[op.TensorMapRequest][op.TensorMapSize]byte{}
		}
		maps.known[*request] = encoded
	}
	*bytesOfMap(to) = encoded
	return success
}

// encodeTensorMap has the driver encode a map.
func (c *call) encodeTensorMap(s *session, request op.TensorMapRequest) ([]byte, abi.CUresult) {
	switch {
	case c.host.find(request.Address) != nil:
		return nil, c.refuse("a tensor map of pinned memory", hostMemoryFeature, hostMemoryRemedy)
	case c.variables.find(request.Address) != nil:
		return nil, c.refuse("encoding a tensor map", "a tensor map of a module's variable", "put the data in memory from cudaMalloc")
	}
	maps, spec := &s.tensorMaps, &op.TensorMap{Device: s.queue.ID(), Request: request}
	if len(maps.checked) >= maxCheckedMaps && maps.formats[request.TensorMapFormat] {
		a := c.client.Query(s.request(op.Marshal(op.Question{TensorMap: spec})))
		return a.Data, c.result(s, a)
	}
	id, data, result := c.create(s, op.Spec{TensorMap: spec}, 0)
	if result != success {
		return nil, result
	}
	if maps.formats == nil {
		maps.formats = map[op.TensorMapFormat]bool{}
	}
	maps.checked = append(maps.checked, id)
	maps.formats[request.TensorMapFormat] = true
	return data, success
}

// copyList copies the start of one of the program's arrays, and reports whether the array is there.
func copyList[T any](to *[op.MaxTensorRank]T, from *T, count int) bool {
	return count <= 0 || copy(to[:], listAt(from, count)) == count
}

// describeTensor fills in the arrays that all ways of encoding have, and reports whether they are valid.
func describeTensor(r *op.TensorMapRequest, sizes, strides *uint64, elementStrides *uint32) bool {
	rank := int(r.Rank)
	if rank == 0 || rank > op.MaxTensorRank {
		return false
	}
	return copyList(&r.Sizes, sizes, rank) && copyList(&r.Strides, strides, rank-1) && copyList(&r.ElementStrides, elementStrides, rank)
}

// TensorMapEncodeTiled is cuTensorMapEncodeTiled.
func (c *call) TensorMapEncodeTiled(
	to *abi.CUtensorMap, dataType abi.CUtensorMapDataType, rank uint32, address abi.Pointer, sizes, strides *uint64, box, elementStrides *uint32,
	interleave abi.CUtensorMapInterleave, swizzle abi.CUtensorMapSwizzle, promotion abi.CUtensorMapL2promotion, fill abi.CUtensorMapFloatOOBfill,
) abi.CUresult {
	r := op.TensorMapRequest{Address: uint64(address)}
	r.TensorMapFormat = op.TensorMapFormat{
		Call: op.EncodeTiled, Rank: rank, DataType: int32(dataType),
		Interleave: int32(interleave), Swizzle: int32(swizzle), L2Promotion: int32(promotion), Fill: int32(fill),
	}
	if !describeTensor(&r, sizes, strides, elementStrides) || !copyList(&r.Box, box, int(rank)) {
		return invalidValue
	}
	return c.answerTensorMap(to, &r)
}

// TensorMapEncodeIm2col is cuTensorMapEncodeIm2col.
func (c *call) TensorMapEncodeIm2col(
	to *abi.CUtensorMap, dataType abi.CUtensorMapDataType, rank uint32, address abi.Pointer, sizes, strides *uint64,
	lowerCorner, upperCorner *int32, channels, pixels uint32, elementStrides *uint32,
	interleave abi.CUtensorMapInterleave, swizzle abi.CUtensorMapSwizzle, promotion abi.CUtensorMapL2promotion, fill abi.CUtensorMapFloatOOBfill,
) abi.CUresult {
	r := op.TensorMapRequest{Address: uint64(address), ChannelsPerPixel: channels, PixelsPerColumn: pixels}
	r.TensorMapFormat = op.TensorMapFormat{
		Call: op.EncodeIm2col, Rank: rank, DataType: int32(dataType),
		Interleave: int32(interleave), Swizzle: int32(swizzle), L2Promotion: int32(promotion), Fill: int32(fill),
	}
	spatial := int(rank) - 2 // the other two dimensions are the channels and the batch
	if !describeTensor(&r, sizes, strides, elementStrides) || !copyList(&r.LowerCorner, lowerCorner, spatial) || !copyList(&r.UpperCorner, upperCorner, spatial) {
		return invalidValue
	}
	return c.answerTensorMap(to, &r)
}

// TensorMapEncodeIm2colWide is cuTensorMapEncodeIm2colWide.
func (c *call) TensorMapEncodeIm2colWide(
	to *abi.CUtensorMap, dataType abi.CUtensorMapDataType, rank uint32, address abi.Pointer, sizes, strides *uint64,
	lowerCorner, upperCorner int32, channels, pixels uint32, elementStrides *uint32, interleave abi.CUtensorMapInterleave,
	mode abi.CUtensorMapIm2ColWideMode, swizzle abi.CUtensorMapSwizzle, promotion abi.CUtensorMapL2promotion, fill abi.CUtensorMapFloatOOBfill,
) abi.CUresult {
	r := op.TensorMapRequest{Address: uint64(address), ChannelsPerPixel: channels, PixelsPerColumn: pixels}
	r.TensorMapFormat = op.TensorMapFormat{
		Call: op.EncodeIm2colWide, Rank: rank, DataType: int32(dataType), Mode: int32(mode),
		Interleave: int32(interleave), Swizzle: int32(swizzle), L2Promotion: int32(promotion), Fill: int32(fill),
	}
	r.LowerCorner[0], r.UpperCorner[0] = lowerCorner, upperCorner
	if !describeTensor(&r, sizes, strides, elementStrides) {
		return invalidValue
	}
	return c.answerTensorMap(to, &r)
}

// TensorMapReplaceAddress is cuTensorMapReplaceAddress.
func (c *call) TensorMapReplaceAddress(to *abi.CUtensorMap, address abi.Pointer) abi.CUresult {
	if to == nil {
		return invalidValue
	}
	r := op.TensorMapRequest{Address: uint64(address), Old: *bytesOfMap(to)}
	r.Call = op.ReplaceAddress
	return c.answerTensorMap(to, &r)
}
