package driver

import (
	"bytes"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/native"
	"durans/internal/api/cuda/op"
	"durans/internal/protocol/command"
	"durans/internal/worker"
)

// createTensorMap encodes a map, and compares it with an earlier worker's. The driver keeps nothing of a map, so there is no object.
func (d *Driver) createTensorMap(id command.ID, spec *op.TensorMap) ([]byte, *worker.Failure) {
	encoded, f := d.encodeTensorMap(spec)
	switch {
	case f != nil:
		return nil, f
	case spec.Encoded == nil:
		spec.Encoded = encoded
		d.client.Amend(id, op.Spec{TensorMap: spec}.Encode())
	case !bytes.Equal(encoded, spec.Encoded):
		return nil, unrecoverable("the program holds a tensor map that the new worker's driver encodes differently; " +
			"use the same model of GPU and the same driver on every server")
	}
	return encoded, nil
}

func (d *Driver) encodeTensorMap(spec *op.TensorMap) ([]byte, *worker.Failure) {
	dev, r := lookUp[device](d, spec.Device), &spec.Request
	if dev == nil {
		return nil, missing(spec.Device)
	}
	if r.Rank > op.MaxTensorRank { // the driver might read beyond the request's arrays
		return nil, classify(abi.CUDA_ERROR_INVALID_VALUE)
	}
	defer dev.enter()()
	room := make([]byte, 2*op.TensorMapSize) // a map must be aligned to its size
	encoded := room[-uint64(addressOf(room))%op.TensorMapSize:][:op.TensorMapSize]
	copy(encoded, r.Old[:])
	result := callForTensorMap(abi.At[abi.CUtensorMap](addressOf(encoded)), r)
	return encoded, classify(result)
}

func callForTensorMap(to *abi.CUtensorMap, r *op.TensorMapRequest) abi.CUresult {
	dataType, address := abi.CUtensorMapDataType(r.DataType), abi.Pointer(r.Address)
	interleave, swizzle := abi.CUtensorMapInterleave(r.Interleave), abi.CUtensorMapSwizzle(r.Swizzle)
	promotion, fill := abi.CUtensorMapL2promotion(r.L2Promotion), abi.CUtensorMapFloatOOBfill(r.Fill)
	switch r.Call {
	case op.EncodeTiled:
		return native.TensorMapEncodeTiled(to, dataType, r.Rank, address, &r.Sizes[0], &r.Strides[0], &r.Box[0],
			&r.ElementStrides[0], interleave, swizzle, promotion, fill)
	case op.EncodeIm2col:
		return native.TensorMapEncodeIm2col(to, dataType, r.Rank, address, &r.Sizes[0], &r.Strides[0], &r.LowerCorner[0], &r.UpperCorner[0],
			r.ChannelsPerPixel, r.PixelsPerColumn, &r.ElementStrides[0], interleave, swizzle, promotion, fill)
	case op.EncodeIm2colWide:
		return native.TensorMapEncodeIm2colWide(to, dataType, r.Rank, address, &r.Sizes[0], &r.Strides[0], r.LowerCorner[0], r.UpperCorner[0],
			r.ChannelsPerPixel, r.PixelsPerColumn, &r.ElementStrides[0], interleave, abi.CUtensorMapIm2ColWideMode(r.Mode), swizzle, promotion, fill)
	case op.ReplaceAddress:
		return native.TensorMapReplaceAddress(to, address)
	}
	return abi.CUDA_ERROR_INVALID_VALUE
}
