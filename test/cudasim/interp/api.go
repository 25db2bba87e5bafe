// Package interp interprets PTX for the stand-in of NVIDIA's driver. It is test equipment, and says nothing about a GPU's results or speed.
//
// Link turns parsed modules into a Program. Program.Instantiate gives it addresses, and Instance.Launch runs one of its kernels
// on the calling goroutine. Programs and instances may be used by several goroutines at once, but the atomics of launches that
// run at the same time are not atomic with respect to each other.
//
// Run only PTX from clang, GCC or ourselves: NVIDIA's licence bars running the output of its compilers on another platform.
package interp

import (
	"fmt"
	"io"
	"sync/atomic"
)

// Generic addresses from ReservedBase up stand for shared, local and parameter memory. Device memory and code must lie below it.
const ReservedBase = 0xffff_0000_0000_0000

// Kernel describes an entry of a program.
type Kernel struct {
	Name       string
	Params     []Param
	ParamSize  int
	SharedSize int    // static shared memory, with that of the functions that the kernel may call
	LocalSize  int    // local memory that the kernel itself declares, for each thread
	MaxThreads [3]int // of .maxntid, or zeros
	ReqThreads [3]int // of .reqntid, or zeros

	function      *function
	sharedOffsets map[*symbol]uint64 // of the static shared variables that it may use
	dynamicOffset int                // where dynamic shared memory starts
}

// Param is the place of one parameter in a launch's parameter bytes.
type Param struct{ Offset, Size int }

// Variable is a variable in the global or the constant space. Both kinds live in device memory.
type Variable struct {
	Name  string // internal variables of different modules may have the same name
	Space string // "global" or "const"
	Size  int
	Align int
	Data  []byte // the first bytes of its initial value, with zeros for addresses; nil if it has none
}

// Memory is a device's global memory.
type Memory interface {
	// Region returns the accessible range that holds an address, and the address of its first byte. It returns nil if there is none.
	// The interpreter keeps regions until the launch ends or calls Environment.Free.
	Region(address uint64) (base uint64, data []byte)
}

// Environment is what a launch needs from the driver. Only Memory is required.
type Environment struct {
	Memory  Memory
	Texture func(handle uint64) *Texture // nil for an unknown handle
	Surface func(handle uint64) *Texture // only the layout and the data are used
	Stdout  io.Writer                    // gets one Write for each printf
	Stderr  io.Writer                    // gets the messages of failed asserts
	Malloc  func(size uint64) uint64     // returns an address aligned to 16 bytes, or 0
	Free    func(address uint64) bool    // reports whether Malloc gave the address
	Cancel  *atomic.Bool                 // ends the launch with Cancelled soon after it is set

	Seed    uint64 // chooses the garbage in registers, shared and local memory, and the order under Shuffle
	Shuffle bool   // run blocks and warps in an order chosen by Seed, and not by their indices

	StackSize       int // bytes of each thread's stack, beyond what the kernel itself declares; 0 means DefaultStackSize
	Multiprocessors int // for %smid and %nsmid; 0 means 1
}

// DefaultStackSize is generous, because the interpreter cannot know what a GPU's compiler would inline or keep in registers.
const DefaultStackSize = 256 << 10

// Launch is one run of a kernel. The driver checks the shape against the device's and the kernel's limits.
type Launch struct {
	Kernel        *Kernel
	Grid, Block   [3]uint32
	Cluster       [3]uint32 // zeros stand for ones
	DynamicShared int
	Params        []byte // at least Kernel.ParamSize bytes
	Cooperative   bool   // all blocks are live at once
}

// FaultKind says why a launch ended early. Its value is the driver's error code.
type FaultKind int

// The kinds of fault.
const (
	Cancelled           FaultKind = -1  // Environment.Cancel was set; no code of the driver's
	InvalidLaunch       FaultKind = 1   // an empty or oversized shape, or too few parameter bytes
	InvalidPTX          FaultKind = 218 // the kernel reached a function that cannot be compiled
	IllegalAddress      FaultKind = 700
	Deadlock            FaultKind = 702 // threads wait at barriers that cannot complete; a GPU would hang until a timeout
	Assert              FaultKind = 710
	StackOverflow       FaultKind = 714
	IllegalInstruction  FaultKind = 715
	MisalignedAddress   FaultKind = 716
	InvalidAddressSpace FaultKind = 717
	InvalidPC           FaultKind = 718
	Trap                FaultKind = 719
)

// Fault is the reason that a launch ended early.
type Fault struct {
	Kind FaultKind
	Text string // names the kernel, the line of PTX, the block and the thread
}

func (f *Fault) Error() string { return f.Text }

// UndefinedError is Link's error for a symbol that is used and that no module defines.
type UndefinedError struct {
	Symbol string
	Line   int
}

func (e *UndefinedError) Error() string {
	return fmt.Sprintf("PTX line %d: undefined symbol %s", e.Line, e.Symbol)
}

// Format is the type of a texel's channels. Its values are those of the driver's array formats.
type Format int

// The formats.
const (
	Uint8   Format = 0x01
	Uint16  Format = 0x02
	Uint32  Format = 0x03
	Int8    Format = 0x08
	Int16   Format = 0x09
	Int32   Format = 0x0a
	Float16 Format = 0x10
	Float32 Format = 0x20
)

// AddressMode says what a coordinate outside a texture reads. Its values are the driver's.
type AddressMode int

// The address modes. Wrap and Mirror act as Clamp unless coordinates are normalised.
const (
	Wrap AddressMode = iota
	Clamp
	Mirror
	Border
)

// Texture is a texture or surface object. A launch looks each handle up again, so Data need only be valid for the launch.
type Texture struct {
	Data     []byte // starts at the first texel
	Format   Format
	Channels int // 1, 2 or 4

	Width, Height, Depth int  // in texels; 0 for a dimension that it lacks; Depth counts the layers of a layered texture
	Pitch                int  // bytes from one row to the next; 0 means no padding. Slices and layers are max(Height, 1) rows apart.
	Buffer               bool // linear memory read by index, where an index out of range reads zero

	AddressModes     [3]AddressMode
	BorderColor      [4]float32
	NormalizedCoords bool
	ReadAsInteger    bool // otherwise 8-bit and 16-bit integers are read as floats in [0, 1] or [-1, 1]
	Linear           bool // filter linearly, and not by the nearest texel
}
