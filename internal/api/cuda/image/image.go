// Package image finds out what a CUDA module holds: the variables that checkpoints must include, and what its kernels may do.
//
// It parses PTX and reads a cubin's ELF symbols. It never opens a fatbin, but runs the user's cuobjdump on it.
// It also prepares PTX so that the module's variables can be at the same addresses in every worker: see [Prepare].
package image

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"durans/internal/api/cuda/op"
	"durans/internal/protocol/command"
)

// Kind is the format of an image.
type Kind uint8

// The kinds of image.
const (
	PTX Kind = iota
	Cubin
	Fatbin
)

// KindOf tells the format of an image by its first bytes.
func KindOf(data []byte) Kind {
	switch {
	case bytes.HasPrefix(data, []byte("\x7fELF")):
		return Cubin
	case bytes.HasPrefix(data, []byte("\x50\xed\x55\xba")):
		return Fatbin
	}
	return PTX
}

// Prefix begins the name of everything that Durans adds to a module.
const Prefix = "durans_"

// ErrUnlisted is the error for a module that has been read, and has a variable which the driver will not find by any name.
var ErrUnlisted = errors.New("the driver cannot find it by name; declare it outside the function")

// Contents is what a module holds.
type Contents struct {
	Variables []Variable
	Kernels   map[string]Kernel
	// Others is for a kernel that is not among Kernels.
	Others Kernel
	// Tables is empty unless the module's code has been prepared so that its variables can be moved.
	Tables []Table `json:",omitempty"`
	// fromText reads the PTX from which a cubin's kernel was made.
	fromText map[string]func() (*Contents, error)
}

// Variable is a variable in global or constant memory.
type Variable struct {
	// Name is the variable's own unless another variable has that too. It then has a suffix, and the driver does not know it.
	Name        string
	Size, Align uint64
	// Constant says that kernels cannot write the variable. Optional says that none does, since it is a literal, is empty or is never used.
	Constant, Optional bool `json:",omitempty"`
	Initialised        bool `json:",omitempty"`
	// Pointers lists the addresses in the initial data.
	Pointers []Pointer `json:",omitempty"`
}

// Pointer is Size bytes of a variable's initial data that hold (the address of Symbol + Addend) >> Shift.
type Pointer struct {
	Offset, Size uint64
	// Symbol is an index in Contents.Variables or, beyond those, the number of a function. It is NoSymbol if it is not known.
	Symbol int
	Addend int64 `json:",omitempty"`
	Shift  int   `json:",omitempty"`
}

// NoSymbol is the Symbol of a Pointer to something unknown.
const NoSymbol = -1

// Table is an array in constant memory with the address of each of Symbols. The module's code takes those addresses from the table.
type Table struct {
	Name    string
	Symbols []int
}

// Kernel is what the code says of a kernel, with all that the kernel may call.
type Kernel struct {
	// Ordering, Varies, Races and Prints are as in op.FunctionInfo.
	Ordering              command.Ordering `json:",omitempty"`
	Varies, Races, Prints bool             `json:",omitempty"`
	// Allocates says that the kernel may use the driver's heap, and Launches that it may launch kernels.
	Allocates, Launches bool `json:",omitempty"`
	// Stores is what the kernel may leave in memory. It lacks a function's address that one of the module's variables starts with, since
	// a new worker can look for that.
	Stores op.Stores `json:",omitempty"`
	// Managed names a managed variable that the kernel may use.
	Managed string `json:",omitempty"`
	// Unread, unless it is empty, is the error for which nothing is known of the kernel.
	Unread string `json:",omitempty"`
}

func (k *Kernel) merge(other Kernel) {
	k.Ordering = max(k.Ordering, other.Ordering)
	k.Varies, k.Races, k.Prints = k.Varies || other.Varies, k.Races || other.Races, k.Prints || other.Prints
	k.Allocates, k.Launches = k.Allocates || other.Allocates, k.Launches || other.Launches
	k.Stores |= other.Stores
	k.Managed = max(k.Managed, other.Managed)
}

// Refusal says why Durans cannot protect a launch of the kernel, and what to do. It is empty if Durans can.
func (k Kernel) Refusal() string {
	switch {
	case k.Unread != "":
		return "Durans cannot read the kernel's module: " + k.Unread
	case k.Managed != "":
		return fmt.Sprintf("the kernel uses the managed variable `%s`, and Durans does not support managed memory; "+
			"declare it __device__, and copy it with cudaMemcpyToSymbol and cudaMemcpyFromSymbol", k.Managed)
	case k.Launches:
		return "the kernel launches kernels (dynamic parallelism), which Durans does not support; launch them from the host"
	case k.Allocates:
		return "the kernel may call malloc, free, new or delete on the device, and Durans cannot checkpoint the driver's heap; " +
			"allocate the memory with cudaMalloc, and pass it to the kernel"
	}
	return ""
}

// Kernel returns what is known of a kernel.
func (c *Contents) Kernel(name string) Kernel {
	k, listed := c.Kernels[name]
	if !listed {
		k = c.Others
	}
	if read := c.fromText[name]; read != nil {
		if text, err := read(); err == nil {
			return refined(k, text.Kernel(name))
		}
	}
	return k
}

// refined replaces what a cubin shows of a kernel with what its PTX does.
func refined(fromCubin, fromText Kernel) Kernel {
	// Unless the loader fills in a function's address, the pointer is a number that the compiler chose, and is the same in every worker.
	fromText.Stores &= fromCubin.Stores
	return fromText
}

// VariableOf returns a symbol's variable, or nil if the symbol is a function.
func (c *Contents) VariableOf(symbol int) *Variable {
	if symbol < 0 || symbol >= len(c.Variables) {
		return nil
	}
	return &c.Variables[symbol]
}

// Decode reads the bytes of the ContentsVariable.
func Decode(text []byte) (*Contents, error) {
	c := &Contents{}
	if err := json.Unmarshal(text, c); err != nil {
		return nil, fmt.Errorf("the description that Durans's linker added is damaged: %w", err)
	}
	return c, nil
}

// distinguish gives a suffix to every variable that shares its name, since the driver would find only one of them, and not say which.
func (c *Contents) distinguish() {
	count := map[string]int{}
	for _, v := range c.Variables {
		count[v.Name]++
	}
	for i := range c.Variables {
		if v := &c.Variables[i]; count[v.Name] > 1 {
			v.Name = fmt.Sprintf("%s#%d", v.Name, i)
		}
	}
}

// literal matches the names that nvcc, clang and GCC give to strings and other constant data. It also matches the tables of
// cuRAND's device headers, which kernels only read. Every module of PyTorch that makes random numbers has 213 KiB of those.
var literal = regexp.MustCompile(`^(\$str|_\$_str|\.str|\$LC|_*unnamed_\d|__PRETTY_FUNCTION__|__func__|__FUNCTION__|__const_\$_|__cudart_)|` +
	`^(precalc_xorwow_(offset_)?matrix|mrg32k3aM[12](Seq|SubSeq)?|__cr_lgamma_table)$`)

// IsLiteral reports whether the variable is constant data that a compiler has made, or one of cuRAND's tables.
func (v *Variable) IsLiteral() bool { return literal.MatchString(v.Name) }

// internalName matches the start of the name that nvcc gives to a variable with internal linkage, up to the length of its first part.
var internalName = regexp.MustCompile(`^_ZN(\d+)_INTERNAL_`)

// isEmptyObject reports whether a variable is one of the constants with no members that NVIDIA's C++ headers define in every file,
// such as cuda::std::ignore. They are most of a large program's variables.
func isEmptyObject(name string, size uint64) bool {
	m := internalName.FindStringSubmatch(name)
	if m == nil || size != 1 {
		return false
	}
	length, err := strconv.Atoi(m[1])
	rest := name[len("_ZN")+len(m[1]):]
	if err != nil || length > len(rest) {
		return false
	}
	return slices.ContainsFunc([]string{"4cuda3std", "6thrust", "4cute"}, func(space string) bool { return strings.HasPrefix(rest[length:], space) })
}

// external returns what a call means of a function that the module does not define, and that the driver therefore supplies.
func external(name string) Kernel {
	switch {
	case name == "vprintf":
		return Kernel{Prints: true}
	case name == "__assertfail":
		return Kernel{}
	case name == "malloc", name == "free", strings.Contains(name, "device_malloc"), name == "cudaMalloc", name == "cudaFree":
		return Kernel{Allocates: true}
	case launchesKernels(name):
		return Kernel{Launches: true}
	}
	return Kernel{Ordering: command.Unreadable}
}

func launchesKernels(function string) bool {
	for _, prefix := range []string{"cudaLaunchDevice", "cudaGetParameterBuffer", "__cudaCDP", "cudaGraphLaunch"} {
		if strings.HasPrefix(function, prefix) {
			return true
		}
	}
	return false
}
