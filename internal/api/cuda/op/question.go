package op

import "durans/internal/protocol/command"

// Question is the payload of a Query, as JSON. Exactly one of its fields is set.
type Question struct {
	Memory    *MemoryQuestion    `json:",omitempty"`
	Limit     *LimitQuestion     `json:",omitempty"`
	Occupancy *OccupancyQuestion `json:",omitempty"`
	TensorMap *TensorMap         `json:",omitempty"` // answered like its Create, but not checked by later workers
	Link      *LinkQuestion      `json:",omitempty"`
	Library   *LibraryQuestion   `json:",omitempty"`
	Verdict   *VerdictQuestion   `json:",omitempty"`
}

// MemoryQuestion asks for a device's free and total bytes, as [Numbers].
type MemoryQuestion struct{ Device command.ID }

// LimitQuestion asks for the value of a CUlimit, as [Numbers].
type LimitQuestion struct {
	Device command.ID
	Limit  int32
}

// OccupancyQuestion asks one of the driver's cuOccupancy functions about a kernel. The answer is its results, as [Numbers].
type OccupancyQuestion struct {
	Function command.ID
	Kind     OccupancyKind
	// Threads is the size of a block or, for PotentialBlockSize, the limit on that size.
	Threads int32
	// Blocks is the blocks on each multiprocessor, for AvailableSharedMemory.
	Blocks       int32
	SharedMemory uint64
	Flags        uint32
	// Grid, Block and Attributes are as in a Launch, for the questions about clusters. Attributes is in hexadecimal.
	Grid, Block [3]uint32 `json:",omitzero"`
	Attributes  string    `json:",omitzero"`
}

// OccupancyKind says which function an OccupancyQuestion is for.
type OccupancyKind uint8

// The kinds, with the functions that answer them.
const (
	ActiveBlocks          OccupancyKind = iota // cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
	PotentialBlockSize                         // cuOccupancyMaxPotentialBlockSizeWithFlags: the grid's size and then the block's
	AvailableSharedMemory                      // cuOccupancyAvailableDynamicSMemPerBlock
	ActiveClusters                             // cuOccupancyMaxActiveClusters
	PotentialClusterSize                       // cuOccupancyMaxPotentialClusterSize
)

// LinkQuestion runs the driver's linker. The answer, even with an error, is a [LinkResult].
type LinkQuestion struct {
	Device  command.ID
	Options []Option
	Inputs  []LinkInput
	// Complete asks for the linked image. Without it, the inputs are only added, to find their errors.
	Complete bool
}

// LinkInput is one call of cuLinkAddData.
type LinkInput struct {
	Type    int32
	Name    string
	Data    []byte
	Options []Option
}

// Numbers is an answer that is only numbers.
type Numbers []uint64

// Logs is what the driver's compiler or linker has said.
type Logs struct{ Info, Errors string }

// LinkResult answers a LinkQuestion.
type LinkResult struct {
	Logs
	Image []byte
}

// ModuleInfo answers the Create of a Module.
type ModuleInfo struct {
	Logs
	// Variables lists all of the module's variables and constants, among them the static variables of its functions.
	Variables []VariableInfo
	// Kernels names the module's kernels.
	Kernels []string
	// Refusal, unless it is empty, says why Durans cannot protect the module, and what to do. The Create has then failed.
	Refusal string
}

// VariableInfo describes one of a module's variables.
type VariableInfo struct {
	Name string
	Size uint64
	// OnDemand says that no kernel writes the variable by itself, so that it needs a [Variable] only once the program asks for its address.
	OnDemand bool `json:",omitempty"`
	// Literal says that the variable belongs in the module's [Literals].
	Literal bool `json:",omitempty"`
}

// FunctionInfo answers the Create or Change of a Function.
type FunctionInfo struct {
	// Params is where each parameter lies in a launch's Params.
	Params []Param
	// Attributes holds the driver's value for each CUfunction_attribute that the driver knows.
	Attributes map[int32]int32
	// Ordering, Varies and Races are as in engine.Kernel. Prints says that the kernel may call printf.
	Ordering              command.Ordering
	Varies, Races, Prints bool
	// Stores is for the Function of a later Change.
	Stores *Stores
	// Refusal, unless it is empty, says why Durans cannot protect a launch of the kernel, and what to do.
	Refusal string
}

// Param is the place of one parameter.
type Param struct{ Offset, Size uint32 }
