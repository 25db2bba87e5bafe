// Package op is the payloads of CUDA's commands: the core writes them, and the worker's backend reads them.
//
// A Create or a Change has a [Spec], a Query has a [Question], and work on the device's queue has one of the types of work.go.
// Each device has one queue, which runs everything in the order of the program's calls.
package op

import (
	"encoding/json"

	"durans/internal/base/interval"
	"durans/internal/base/wire"
	"durans/internal/protocol/command"
)

// Spec describes one object. Exactly one of its fields is set.
type Spec struct {
	Device    *Device    `json:",omitempty"`
	Slab      *Slab      `json:",omitempty"`
	Physical  *Physical  `json:",omitempty"`
	Mapping   *Mapping   `json:",omitempty"`
	Array     *Array     `json:",omitempty"`
	Module    *Module    `json:",omitempty"`
	Variable  *Variable  `json:",omitempty"`
	Literals  *Literals  `json:",omitempty"`
	Function  *Function  `json:",omitempty"`
	TensorMap *TensorMap `json:",omitempty"`
	Texture   *Texture   `json:",omitempty"`
	Graph     *Graph     `json:",omitempty"`
}

// Device is a device's primary context with one stream, and is that device's queue.
// All of the program's contexts on the device share it. A Change sets its limits.
type Device struct {
	// ID is the device's name in the worker's inventory.
	ID string
	// Limits holds what the program has set with cuCtxSetLimit.
	Limits map[int32]uint64 `json:",omitempty"`
}

// Slab is an allocation of linear memory at an address that the client chose. It starts as zeros.
// The address and the command's Size are multiples of SlabUnit.
type Slab struct {
	Device  command.ID
	Address uint64
}

// The client chooses the addresses of slabs in the arena, which is the same range in every process.
const (
	ArenaStart = 0x2200_0000_0000 // just after the shadow memory of Go's race detector
	ArenaSize  = 1 << 40
	SlabUnit   = 2 << 20
)

// Physical is an allocation from cuMemCreate, which has no address of its own. It starts as zeros, and its size is a multiple of SlabUnit.
type Physical struct{ Device command.ID }

// Mapping gives the whole of a Physical an address in the virtual range, at which its device can use it.
type Mapping struct {
	Physical command.ID
	Address  uint64
	ReadOnly bool `json:",omitempty"`
}

// The client chooses the addresses of cuMemAddressReserve in the virtual range, which is also the same in every process.
// It is large because PyTorch reserves more than the device's memory for each pool of each stream.
const (
	VirtualStart = 0x4000_0000_0000 // above all that Go's race detector maps, and below the program's code
	VirtualSize  = 16 << 40
)

// Array is an allocation that is a CUDA array, with the fields of a CUDA_ARRAY3D_DESCRIPTOR. It starts as zeros.
// Offsets in an array count the bytes of its rows, one after another with no gaps.
type Array struct {
	Device                  command.ID
	Width, Height, Depth    uint64
	Format, Channels, Flags uint32
}

// Module is code that is loaded on a device. The answer, even to a Create that failed, is a [ModuleInfo].
type Module struct {
	Device  command.ID
	Options []Option `json:",omitempty"`
	// Notes is the backend's own. It adds them with an Amend, for later workers.
	Notes json.RawMessage `json:",omitempty"`
	// Image is PTX with its final NUL, a cubin or a fatbin.
	Image []byte `json:"-"`
}

// Option is an option of the driver's compiler or linker whose value is a number. The backend adds the options for the logs.
type Option struct {
	Name  int32
	Value uint64
}

// Variable is an allocation that is one of a module's variables or constants. It starts with the module's data.
// The answer is the variable's address in the first worker that had it, in eight bytes.
type Variable struct {
	Module command.ID
	Name   string
	// Addresses is where the variable has been in earlier workers. The backend adds to the list with an Amend.
	Addresses []uint64 `json:",omitempty"`
	// Pointers is the backend's too. It has each word of the variable's initial data that holds an address, by
	// its offset, with the values that the word has had in earlier workers.
	Pointers map[uint64][]uint64 `json:",omitempty"`
}

// Literals is a module's strings and other constant data that the driver may move. It is no allocation, since nothing writes them.
type Literals struct {
	Module command.ID
	Names  []string
	// Places has each set of addresses that the literals have had in earlier workers. The backend adds to the list with an Amend.
	Places [][]interval.Span `json:",omitempty"`
}

// Function is one of a module's kernels. The answer to a Create or a Change is a [FunctionInfo].
type Function struct {
	Module command.ID
	Name   string
	// Attributes holds what the program has set with cuFuncSetAttribute.
	Attributes map[int32]int32 `json:",omitempty"`
	// Stores is the FunctionInfo's, so that a replay need not read the module. The backend adds it to a Create with an Amend.
	Stores *Stores `json:",omitempty"`
}

// Stores is a set of the values that a kernel may copy into memory that outlasts its launch, among those that may differ between workers.
type Stores uint64

// The members of Stores, apart from those of StoresParam.
const (
	StoresVariable Stores = 1 << 62 // what one of a module's variables holds
	StoresFunction Stores = 1 << 63 // the address of a function that the kernel's code names

	// StoresAnyHandle is every way in which a kernel can get the handle of a texture.
	StoresAnyHandle = ^StoresFunction
)

// StoresParam stands for what a parameter holds. The parameters from the 62nd on count as one.
func StoresParam(index int) Stores { return 1 << min(index, 61) }

// Texture is a texture object or, if it has no Sampling, a surface object.
type Texture struct {
	Device command.ID
	// Handle is what the program has in place of the driver's handle, which differs between workers: see TextureHandle.
	Handle uint64
	// Array is the array that the texture reads, or zero for linear memory.
	Array command.ID
	// Resource, Sampling and View are the bytes of a CUDA_RESOURCE_DESC, a CUDA_TEXTURE_DESC and a CUDA_RESOURCE_VIEW_DESC.
	// The resource's handle of an array is zero, and the view is optional.
	Resource, Sampling, View []byte

	// The fields below are the backend's, which sets them with an Amend.

	// DriverHandles has the driver's handle in the first worker, and then each other one that a kernel may have stored in memory.
	DriverHandles []uint64 `json:",omitempty"`
	// StoredBy is the Seq of the first launch that may have stored the handle in memory, or zero.
	StoredBy uint64 `json:",omitempty"`
}

// textureTag fills the high bits of every Handle. It is neither an address, a small integer nor an ordinary floating-point number.
const textureTag = 0xfff6_d7a5_3c

// TextureHandle returns the Handle of the program's nth texture object. Handles repeat after TextureHandles objects.
func TextureHandle(n uint64) uint64 { return textureTag*TextureHandles + n%TextureHandles }

// TextureHandles is how many different handles there are.
const TextureHandles = 1 << 24

// MayBeTextureHandle reports whether a word has the form of a Handle.
func MayBeTextureHandle(word uint64) bool { return word/TextureHandles == textureTag }

// Encode returns the payload. A module's image follows the other fields as it is, since it can be hundreds of megabytes.
func (s Spec) Encode() []byte {
	payload := wire.Bytes(nil, Marshal(s))
	if s.Module != nil {
		payload = append(payload, s.Module.Image...)
	}
	if s.Graph != nil {
		payload = s.Graph.appendCommands(payload)
	}
	return payload
}

// DecodeSpec is the reverse of Encode. A module's image points into the payload.
func DecodeSpec(payload []byte) (s Spec, err error) {
	r := wire.NewReader(payload)
	if err := json.Unmarshal(r.Bytes(), &s); err != nil {
		return s, err
	}
	if s.Module != nil {
		s.Module.Image = r.Rest()
	}
	if s.Graph != nil {
		s.Graph.readCommands(&r)
	}
	return s, r.Err()
}

// Marshal returns the JSON of one of this package's questions or answers.
func Marshal(v any) []byte {
	text, _ := json.Marshal(v) // these types hold nothing that JSON cannot
	return text
}
