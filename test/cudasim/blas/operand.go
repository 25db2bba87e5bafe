package blas

import (
	"encoding/binary"
	"math/cmplx"

	"durans/internal/api/cuda/abi"
	"durans/test/cudasim/driver"
	"durans/test/cudasim/maths"
)

// device is running work's view of memory. A bad address ends the work by a panic with the driver's error.
type device struct{ driver.Memory }

// job is a call's work in exact mode.
type job func(device)

// run gives the job a workspace with garbage in it, as a real library leaves.
func (j job) run(workspace, size, seed uint64) func(driver.Memory) abi.CUresult {
	return func(m driver.Memory) (result abi.CUresult) {
		defer func() {
			switch reason := recover().(type) {
			case nil:
			case abi.CUresult:
				result = reason
			default:
				panic(reason)
			}
		}()
		d := device{m}
		if workspace != 0 && size >= 8 {
			binary.LittleEndian.PutUint64(d.bytes(workspace, 8), seed)
			d.bytes(workspace+size-1, 1)[0] = byte(seed)
		}
		j(d)
		return abi.CUDA_SUCCESS
	}
}

func (d device) bytes(address uint64, size int) []byte {
	if address%uint64(size) != 0 {
		panic(abi.CUDA_ERROR_MISALIGNED_ADDRESS)
	}
	data := d.Bytes(address, uint64(size))
	if data == nil {
		panic(abi.CUDA_ERROR_ILLEGAL_ADDRESS)
	}
	return data
}

// The values of cublasOperation_t.
const (
	asIs = iota
	transposed
	adjoint
)

// operand is a matrix or a vector in device memory, or a batch of them. A vector is one column.
type operand struct {
	address uint64
	kind    dataType
	// The steps are in elements.
	rowStep, columnStep, batchStep int64
	// tile, unless zero, is the number of columns that lie side by side. columnStep then leads from one such group to the next.
	tile                  int64
	isList                bool // the address is that of a pointer to each member of the batch
	transposed, conjugate bool
}

// applying returns the operand after a cublasOperation_t.
func (o operand) applying(operation int64) operand {
	maths.Require(operation >= asIs && operation <= adjoint, invalidValue)
	o.transposed, o.conjugate = operation != asIs, operation == adjoint
	return o
}

// member returns one of a batch.
func (o operand) member(d device, index int64) operand {
	if o.isList {
		o.address, o.isList = binary.LittleEndian.Uint64(d.bytes(o.address+8*uint64(index), 8)), false
	} else {
		o.address += uint64(index * o.batchStep * int64(o.kind.size()))
	}
	return o
}

func (o operand) element(d device, row, column int64) []byte {
	if o.transposed {
		row, column = column, row
	}
	offset := row*o.rowStep + column*o.columnStep
	if o.tile != 0 {
		offset = row*o.tile + column/o.tile*o.columnStep + column%o.tile
	}
	return d.bytes(o.address+uint64(offset*int64(o.kind.size())), o.kind.size())
}

func (o operand) get(d device, row, column int64) complex128 {
	value := o.kind.decode(o.element(d, row, column))
	if o.conjugate {
		return cmplx.Conj(value)
	}
	return value
}

func (o operand) set(d device, row, column int64, value complex128) {
	o.kind.encode(o.element(d, row, column), value)
}

// scalar is a value such as alpha: from the host, on the device, or on the device with one value for each row.
type scalar struct {
	value    complex128
	onDevice *operand
}

func (s scalar) get(d device, batch, row int64) complex128 {
	if s.onDevice == nil {
		return s.value
	}
	return s.onDevice.member(d, batch).get(d, row, 0)
}

// scaled returns a factor times a value, which is not read if the factor is zero.
func scaled(factor complex128, value func() complex128) complex128 {
	switch {
	case factor == 0:
		return 0
	case imag(factor) == 0: // a full product would turn an infinite part into NaN in the other part
		v := value()
		return complex(real(factor)*real(v), real(factor)*imag(v))
	}
	return factor * value()
}

// each calls visit for every element of a matrix.
func each(rows, columns int64, visit func(row, column int64)) {
	for column := range columns {
		for row := range rows {
			visit(row, column)
		}
	}
}
