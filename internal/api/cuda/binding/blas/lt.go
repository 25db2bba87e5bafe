package blas

import (
	"encoding/binary"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/binding"
	"durans/internal/api/cuda/binding/forwarded"
	"durans/internal/api/cuda/native"
)

// CuBLASLt implements binding.Library.
type CuBLASLt struct{}

var ltRules = &forwarded.Rules{Table: "cublaslt", NotSupported: notSupported, NoMemory: allocFailed, OnDevice: ltScalarsOnDevice}

// pointerModeAttribute has, for each call that takes scalars, the number of the attribute of its operation that says where they are.
var pointerModeAttribute = map[string]uint64{"cublasLtMatmul": 2, "cublasLtMatrixTransform": 1}

// scalarsOnDevice has the bits of alpha and beta for each cublasLtPointerMode_t.
var scalarsOnDevice = map[uint32]uint32{0: 0b00, 1: 0b11, 2: 0b11, 3: 0b01, 4: 0b01}

func ltScalarsOnDevice(c *forwarded.Call) uint32 {
	var mode uint32
	for _, step := range c.Arg("operation").Steps {
		if step.Named("attribute") >= 0 && step.Arg("attribute").Value == pointerModeAttribute[c.Symbol] {
			mode = binary.LittleEndian.Uint32(step.Arg("value").Bytes)
		}
	}
	return scalarsOnDevice[mode]
}

// Version implements binding.Library.
func (CuBLASLt) Version(file native.File) uint64 {
	return versionOf(ltRules, file, "cublasLtGetProperty")
}

type lt struct {
	*forwarded.Binding
	handle uintptr
}

// Bind implements binding.Library.
func (CuBLASLt) Bind(file native.File, stream abi.CUstream) (binding.Binding, error) {
	calls, err := forwarded.New(ltRules, file, stream)
	if err != nil {
		return nil, err
	}
	handle, err := forwarded.Fetch[uintptr](calls, "cublasLtCreate")
	if err != nil {
		return nil, err
	}
	calls.Handle = func(*forwarded.Call, []byte, uint64) (uintptr, error) { return handle, nil }
	return &lt{calls, handle}, nil
}

func (b *lt) Close() {
	_ = b.Call("cublasLtDestroy", b.handle) // it fails only if the context has ended
	b.Binding.Close()
}
