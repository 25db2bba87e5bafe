package maths

import (
	"encoding/binary"
	"fmt"
	"strings"

	"durans/internal/api/cuda/table"
	"durans/test/cudasim/driver"
)

// Record is what the stand-in has received of a compute call: a line for the trace, and the work that opaque mode mixes.
// The line is the call's symbol and then NAME=VALUE for each thing. An address is in hexadecimal after "@", and so are bytes after "#".
type Record struct {
	Work driver.Work
	call *Call
	line strings.Builder
	// inputLists and outputLists are lists of pointers in device memory.
	inputLists, outputLists []uint64
}

// NewRecord begins the record of a call.
func (c *Call) NewRecord() *Record {
	r := &Record{call: c, Work: driver.Work{Name: c.Symbol}}
	r.line.WriteString(c.Symbol)
	return r
}

// Note adds something to the trace alone.
func (r *Record) Note(name, format string, args ...any) {
	if r.call.Traces() {
		r.line.WriteString(" " + name + "=" + fmt.Sprintf(format, args...))
	}
}

// Number adds a number.
func (r *Record) Number(name string, value int64) {
	r.Note(name, "%d", value)
	r.Work.Values = binary.LittleEndian.AppendUint64(r.Work.Values, uint64(value))
}

// Bytes adds a value from host memory.
func (r *Record) Bytes(name string, value []byte) {
	r.Note(name, "#%x", value)
	r.Work.Values = append(r.Work.Values, value...)
}

// Memory adds device memory that the call reads, and may also write. A list is a list of pointers to such memory.
func (r *Record) Memory(name string, address uint64, isWritten, isList bool) {
	r.Note(name, "@%x", address)
	to := &r.Work.Inputs
	switch {
	case isList && isWritten:
		to = &r.outputLists
	case isList:
		to = &r.inputLists
	case isWritten:
		to = &r.Work.Pointers
	}
	*to = append(*to, address)
}

// Param adds an argument that is a value, device memory or a workspace, and reports whether it is one of those.
func (r *Record) Param(v table.Variable) bool {
	switch v.Role {
	case table.AsValue:
		if kind := v.Unqualified(); kind == "float" {
			r.Number(v.Name, int64(uint32(r.call.Word(v.Name))))
		} else {
			r.Number(v.Name, r.call.Int(v.Name))
		}
	case table.AsDevice:
		r.Memory(v.Name, r.call.Word(v.Name), v.Base == v.Unqualified(), v.Stars == 2)
	case table.AsWorkspace: // the worker may have put its own in the place of the program's
		r.Note(v.Name, "@%x", r.call.Word(v.Name))
	default:
		return false
	}
	return true
}

// Finish writes the line to the trace, and returns the work.
func (r *Record) Finish() driver.Work {
	r.call.Trace(r.line.String())
	inputs, outputs := r.inputLists, r.outputLists
	if len(inputs)+len(outputs) > 0 {
		r.Work.Follow = func(m driver.Memory) ([]uint64, []uint64) { return follow(m, inputs), follow(m, outputs) }
	}
	return r.Work
}

// follow returns the first pointer of each list. A list that a kernel was to fill holds no pointer in opaque mode, and stands for itself.
func follow(m driver.Memory, lists []uint64) (addresses []uint64) {
	for _, address := range lists {
		if first := m.Bytes(address, 8); first != nil && m.Bytes(binary.LittleEndian.Uint64(first), 1) != nil {
			address = binary.LittleEndian.Uint64(first)
		}
		addresses = append(addresses, address)
	}
	return addresses
}
