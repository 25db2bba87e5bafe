package blas

import "unsafe"

// addressOf returns the address of memory that is not Go's.
func addressOf(data []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(data)))) }
