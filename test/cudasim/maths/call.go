// Package maths is what the stand-ins for NVIDIA's libraries have in common: a call's arguments by their names in the table, and its record.
package maths

import (
	"sync"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
	"durans/internal/api/cuda/table"
	"durans/test/cudasim/driver"
)

// Call is one call of a library. Its arguments can be read only until it returns.
type Call struct {
	driver.Caller
	*table.Call
	Table   *table.Library
	Library op.Library
	args    abi.Args
}

// status is the panic that ends a call early.
type status int32

// Fail ends the call with one of the library's statuses.
func Fail(result int32) { panic(status(result)) }

// Require ends the call with a status unless a condition holds.
func Require(condition bool, otherwise int32) {
	if !condition {
		Fail(otherwise)
	}
}

// Register makes serve the stand-in for the libraries that a table describes. A call succeeds unless serve ends it by Fail.
func Register(tableName string, serve func(*Call), libraries ...op.Library) {
	load := sync.OnceValue(func() *table.Library {
		l, err := table.Load(tableName)
		if err != nil {
			panic(err) // the generator has read the same table
		}
		return l
	})
	for _, library := range libraries {
		driver.Libraries[library] = func(caller driver.Caller, number uint32, args abi.Args) (result int32) {
			defer func() {
				switch reason := recover().(type) {
				case nil:
				case status:
					result = int32(reason)
				default:
					panic(reason)
				}
			}()
			l := load()
			serve(&Call{caller, &l.Calls[number], l, library, args})
			return 0
		}
	}
}

// Has reports whether the call has a parameter.
func (c *Call) Has(name string) bool { return c.Named(name) >= 0 }

// Param returns a parameter that the call has.
func (c *Call) Param(name string) table.Variable { return c.Params[c.Named(name)] }

// Word returns an argument that is an address, a number with no sign, or the bits of a floating-point number.
func (c *Call) Word(name string) uint64 {
	i := c.Named(name)
	if i < 0 {
		panic(c.Symbol + " has no parameter " + name)
	}
	return abi.Arg[uint64](c.args, i)
}

// Int returns an argument that is an integer or an enum.
func (c *Call) Int(name string) int64 {
	word := c.Word(name)
	if v := c.Param(name); v.Stars == 0 && c.Table.SizeOf(v.Unqualified()) == 4 {
		return int64(int32(word))
	}
	return int64(word)
}

// IntOr is Int for a parameter that the call may lack.
func (c *Call) IntOr(name string, otherwise int64) int64 {
	if !c.Has(name) {
		return otherwise
	}
	return c.Int(name)
}

// Host returns host memory that an argument points to, or nil if the pointer is null.
func (c *Call) Host(name string, size int) []byte {
	if c.Word(name) == 0 {
		return nil
	}
	return abi.Pointer(c.Word(name)).Bytes(uint64(size))
}

// Return sets the result of a call whose result is not a status.
func (c *Call) Return(word uint64) {
	*abi.At[uint64](abi.Pointer(uintptr(c.args)) + abi.Pointer(8*len(c.Params))) = word
}
