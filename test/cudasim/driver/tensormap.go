package driver

import (
	"fmt"

	"github.com/zeebo/xxh3"

	"durans/internal/api/cuda/abi"
)

// The stand-in's tensor map has the tensor's address in its first word, and digests of the other arguments in the rest.

func wordsOfMap(m *abi.CUtensorMap) *[16]uint64 { return abi.At[[16]uint64](pointerTo(m)) }

// tensor is the arguments that all ways of encoding have.
type tensor struct {
	dataType       abi.CUtensorMapDataType
	sizes, strides []uint64
	elementStrides []uint32
	interleave     abi.CUtensorMapInterleave
	swizzle        abi.CUtensorMapSwizzle
	promotion      abi.CUtensorMapL2promotion
	fill           abi.CUtensorMapFloatOOBfill
}

// tensorElementSizes has the types of compute capability 9.0.
var tensorElementSizes = [...]uint32{1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4}

func newTensor(dataType abi.CUtensorMapDataType, rank uint32, sizes, strides *uint64, elementStrides *uint32) tensor {
	require(rank >= 1 && rank <= 5 && uint(dataType) < uint(len(tensorElementSizes)), invalidValue)
	return tensor{dataType: dataType, sizes: elements(sizes, rank), strides: elements(strides, rank-1), elementStrides: elements(elementStrides, rank)}
}

func (t *tensor) alignment() uint64 {
	if t.interleave == abi.CU_TENSOR_MAP_INTERLEAVE_32B {
		return 32
	}
	return 16
}

// check applies the documented limits, given how many elements the box has along its first dimension.
func (t *tensor) check(innerElements uint32) {
	require(uint32(t.interleave) <= uint32(abi.CU_TENSOR_MAP_INTERLEAVE_32B) && uint32(t.swizzle) <= uint32(abi.CU_TENSOR_MAP_SWIZZLE_128B), invalidValue)
	require(uint32(t.promotion) <= uint32(abi.CU_TENSOR_MAP_L2_PROMOTION_L2_256B), invalidValue)
	isFloat := t.dataType >= abi.CU_TENSOR_MAP_DATA_TYPE_FLOAT16
	require(t.fill == abi.CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE || t.fill == abi.CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA && isFloat, invalidValue)
	for i, size := range t.sizes {
		require(size >= 1 && size <= 1<<32 && t.elementStrides[i] >= 1 && t.elementStrides[i] <= 8, invalidValue)
	}
	for _, stride := range t.strides {
		require(stride%t.alignment() == 0 && stride < 1<<40, invalidValue)
	}
	if t.interleave != abi.CU_TENSOR_MAP_INTERLEAVE_NONE {
		require(len(t.sizes) >= 3 && (t.interleave != abi.CU_TENSOR_MAP_INTERLEAVE_32B || t.swizzle == abi.CU_TENSOR_MAP_SWIZZLE_32B), invalidValue)
		return
	}
	innerBytes := innerElements * tensorElementSizes[t.dataType]
	require(innerBytes%16 == 0 && (t.swizzle == abi.CU_TENSOR_MAP_SWIZZLE_NONE || innerBytes <= 16<<t.swizzle), invalidValue)
}

func (c *call) checkTensorMap(out *abi.CUtensorMap, address abi.Pointer, alignment uint64) {
	c.context()
	require(isHopper(), notSupported)
	require(out != nil && pointerTo(out)%64 == 0 && address != 0 && uint64(address)%alignment == 0, invalidValue)
}

func (c *call) encodeTensorMap(out *abi.CUtensorMap, address abi.Pointer, t tensor, rest ...any) abi.CUresult {
	c.checkTensorMap(out, address, t.alignment())
	text := fmt.Sprint(t, rest)
	if c.settings.movingTensorMaps {
		text += fmt.Sprint(c.settings.seed)
	}
	words := wordsOfMap(out)
	for i := range words {
		words[i] = xxh3.HashStringSeed(text, uint64(i)) | 1<<63 // never an address
	}
	words[0] = uint64(address)
	return success
}

func (c *call) TensorMapEncodeTiled(out *abi.CUtensorMap, dataType abi.CUtensorMapDataType, rank uint32, address abi.Pointer, sizes, strides *uint64,
	box, elementStrides *uint32, interleave abi.CUtensorMapInterleave, swizzle abi.CUtensorMapSwizzle, promotion abi.CUtensorMapL2promotion,
	fill abi.CUtensorMapFloatOOBfill) abi.CUresult {
	t := newTensor(dataType, rank, sizes, strides, elementStrides)
	t.interleave, t.swizzle, t.promotion, t.fill = interleave, swizzle, promotion, fill
	for _, side := range elements(box, rank) {
		require(side >= 1 && side <= 256, invalidValue)
	}
	t.check(*box)
	return c.encodeTensorMap(out, address, t, elements(box, rank))
}

func (t *tensor) checkColumns(channels, pixels uint32) {
	require(len(t.sizes) >= 3 && channels >= 1 && channels <= 256 && pixels >= 1 && pixels <= 1024, invalidValue)
	t.check(channels)
}

func (c *call) TensorMapEncodeIm2col(out *abi.CUtensorMap, dataType abi.CUtensorMapDataType, rank uint32, address abi.Pointer, sizes, strides *uint64,
	lower, upper *int32, channels, pixels uint32, elementStrides *uint32, interleave abi.CUtensorMapInterleave, swizzle abi.CUtensorMapSwizzle,
	promotion abi.CUtensorMapL2promotion, fill abi.CUtensorMapFloatOOBfill) abi.CUresult {
	t := newTensor(dataType, rank, sizes, strides, elementStrides)
	t.interleave, t.swizzle, t.promotion, t.fill = interleave, swizzle, promotion, fill
	t.checkColumns(channels, pixels)
	return c.encodeTensorMap(out, address, t, elements(lower, rank-2), elements(upper, rank-2), channels, pixels)
}

// TensorMapEncodeIm2colWide is served so that it can be tested, though a real device needs compute capability 10.0 for it.
func (c *call) TensorMapEncodeIm2colWide(out *abi.CUtensorMap, dataType abi.CUtensorMapDataType, rank uint32, address abi.Pointer, sizes, strides *uint64,
	lower, upper int32, channels, pixels uint32, elementStrides *uint32, interleave abi.CUtensorMapInterleave, mode abi.CUtensorMapIm2ColWideMode,
	swizzle abi.CUtensorMapSwizzle, promotion abi.CUtensorMapL2promotion, fill abi.CUtensorMapFloatOOBfill) abi.CUresult {
	t := newTensor(dataType, rank, sizes, strides, elementStrides)
	t.interleave, t.swizzle, t.promotion, t.fill = interleave, swizzle, promotion, fill
	t.checkColumns(channels, pixels)
	require(mode == abi.CU_TENSOR_MAP_IM2COL_WIDE_MODE_W || mode == abi.CU_TENSOR_MAP_IM2COL_WIDE_MODE_W128, invalidValue)
	return c.encodeTensorMap(out, address, t, lower, upper, channels, pixels, mode)
}

func (c *call) TensorMapReplaceAddress(out *abi.CUtensorMap, address abi.Pointer) abi.CUresult {
	c.checkTensorMap(out, address, 16)
	wordsOfMap(out)[0] = uint64(address)
	return success
}
