package driver

import (
	"encoding/binary"
	"math/bits"

	"durans/internal/api/cuda/abi"
)

// hashKernel is the worker's kernel for digests, internal/api/cuda/driver/hash.ptx. Every checkpoint runs it over all device memory,
// and interpreting it takes 8 ms a MiB, so the stand-in has a copy in Go. The backend's tests compare the two.
const hashKernel = "durans_hash"

const (
	hashLanes     = 256
	hashVector    = 16
	hashRow       = hashLanes * hashVector
	hashEntrySize = 16 // of the table of pieces, and of the digests
)

// hash does the work of a launch of hashKernel, which has one block for each piece.
func (l *launch) hash(a *access) abi.CUresult {
	size := uint64(l.Grid[0]) * hashEntrySize
	memory := Memory{a}
	table, digests := memory.Bytes(binary.LittleEndian.Uint64(l.Params), size), memory.Bytes(binary.LittleEndian.Uint64(l.Params[8:]), size)
	if table == nil || digests == nil {
		return illegalAddress
	}
	for ; len(table) > 0; table, digests = table[hashEntrySize:], digests[hashEntrySize:] {
		data, ok := a.gather(binary.LittleEndian.Uint64(table), binary.LittleEndian.Uint64(table[8:]))
		if !ok {
			return illegalAddress
		}
		x, y := hashPiece(data)
		binary.LittleEndian.PutUint64(digests, binary.LittleEndian.Uint64(digests)+x)
		binary.LittleEndian.PutUint64(digests[8:], binary.LittleEndian.Uint64(digests[8:])+y)
	}
	return success
}

// gather returns the bytes of a range that a kernel reads. They are a copy if the range lies in several regions.
func (a *access) gather(address, size uint64) (data []byte, ok bool) {
	for uint64(len(data)) < size {
		next := address + uint64(len(data))
		if a.forKernel(next) == nil {
			return nil, false
		}
		piece := a.piece(next, size-uint64(len(data)), reading)
		if data == nil {
			data = piece // it has no spare capacity, so append will copy it
		} else {
			data = append(data, piece...)
		}
	}
	return data, true
}

type hashLane struct{ x, y uint64 }

func (s hashLane) permuted() hashLane {
	high, x := bits.Mul64(s.x, 0xd3a2646cab3487e5)
	high, y := bits.Mul64(s.y^high, 0xb59c1e7f4d28a693)
	return hashLane{x ^ high, y}
}

func hashPiece(data []byte) (sumX, sumY uint64) {
	var lanes [hashLanes]hashLane
	for len(data) > 0 {
		size := min(len(data), hashRow)
		row := data[:size]
		if size%hashVector != 0 {
			row = append(row[:size:size], make([]byte, hashVector-size%hashVector)...)
		}
		for i := 0; len(row) >= hashVector; i, row = i+1, row[hashVector:] {
			s := &lanes[i%hashLanes]
			*s = hashLane{s.x ^ binary.LittleEndian.Uint64(row), s.y ^ binary.LittleEndian.Uint64(row[8:])}.permuted()
		}
		data = data[size:]
	}
	for i, s := range &lanes {
		if s.x|s.y == 0 {
			continue
		}
		for range 4 {
			s = hashLane{s.x ^ s.x>>29, s.y + uint64(i+1)*0x8f1bbcdc6ed9eba1}.permuted()
		}
		sumX, sumY = sumX+s.x, sumY+s.y
	}
	return sumX, sumY
}
