package blas

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"durans/internal/api/cuda/abi"
	"durans/test/cudasim/maths"
)

const algorithmSize = 64

// algorithm is what the stand-in keeps in a cublasLtMatmulAlgo_t.
type algorithm struct {
	// version is the library's, since an algorithm serves no other.
	version int32
	// configuration has the value of each cublasLtMatmulAlgoConfigAttributes_t.
	configuration [9]int32
	// alignments are what the algorithm needs of A, of B, of C and D, and of the bias.
	alignments [4]int32
	_          [2]int32
}

// Some indexes of a configuration. The last two of its values have two bytes.
const (
	algorithmID     = 0
	splitK          = 2
	reductionScheme = 3
	firstShortValue = 7
)

// reductions has the reduction scheme of each algorithm, by its ID. An algorithm with one needs a workspace.
var reductions = []int32{0, 2, 1, 0}

// maxNeededAlignment is the most that an algorithm makes use of.
const maxNeededAlignment = 16

func newAlgorithm(c *maths.Call, id int) algorithm {
	a := algorithm{version: version(c), alignments: [4]int32{1, 1, 1, 1}}
	a.configuration[algorithmID], a.configuration[splitK], a.configuration[reductionScheme] = int32(id), 1+reductions[id], reductions[id]
	return a
}

func (a *algorithm) workspaceSize() int64 { return 1024 * int64(a.configuration[reductionScheme]) }

func algorithmOf(c *maths.Call) *algorithm {
	valid(c.Word("algo") != 0)
	a := abi.At[algorithm](abi.Pointer(c.Word("algo")))
	valid(a.version == version(c))
	return a
}

func alignmentOf(address int64) int64 { return 1 << bits.TrailingZeros64(uint64(address)|256) }

// rank returns the algorithms that a preference allows for a product, from the best down.
func rank(c *maths.Call, p *ltProduct, preference attributes) (ranked []algorithm) {
	var best int
	if c.Settings().MovingHeuristics {
		best = int(c.Settings().Seed % uint64(len(reductions)))
	}
	alignments := []int64{
		preference["MIN_ALIGNMENT_A_BYTES"], preference["MIN_ALIGNMENT_B_BYTES"],
		min(preference["MIN_ALIGNMENT_C_BYTES"], preference["MIN_ALIGNMENT_D_BYTES"]), alignmentOf(p.operation["BIAS_POINTER"]),
	}
	for i := range reductions {
		a := newAlgorithm(c, (best+i)%len(reductions))
		for i, alignment := range alignments {
			a.alignments[i] = int32(max(1, min(alignment, maxNeededAlignment)))
		}
		fits := uint64(a.workspaceSize()) <= uint64(preference["MAX_WORKSPACE_BYTES"])
		if fits && int64(a.configuration[reductionScheme])&^preference["REDUCTION_SCHEME_MASK"] == 0 {
			ranked = append(ranked, a)
		}
	}
	return ranked
}

// heuristicResult is a cublasLtMatmulHeuristicResult_t.
type heuristicResult struct {
	algorithm     algorithm
	workspaceSize int64
	state         int32
	waves         float32
	_             [4]int32
}

func resultAt(c *maths.Call, param string, index int) *heuristicResult {
	valid(c.Word(param) != 0)
	size := len(abi.BytesOf(&heuristicResult{}))
	return abi.At[heuristicResult](abi.Pointer(c.Word(param)) + abi.Pointer(index*size))
}

func getHeuristic(c *maths.Call) {
	valid(c.Int("room") > 0)
	ranked := rank(c, readProduct(c), preferenceKind.of(c, "preference"))
	ranked = ranked[:min(int64(len(ranked)), c.Int("room"))]
	for i := range int(c.Int("room")) {
		result := heuristicResult{state: notInitialized}
		if i < len(ranked) {
			result = heuristicResult{algorithm: ranked[i], workspaceSize: ranked[i].workspaceSize(), waves: 1}
		}
		*resultAt(c, "results", i) = result
	}
	putInt(c, "count", int32(len(ranked)))
}

func checkAlgorithm(c *maths.Call) {
	readProduct(c)
	size, result := algorithmOf(c).workspaceSize(), resultAt(c, "result", 0)
	result.workspaceSize, result.state, result.waves = size, 0, 1
}

func requireTypes(c *maths.Call) {
	typeOf := func(name string) dataType { return dataType(c.Int(name)) }
	maths.Require(ltSupports(computeType(c.Int("computeType")), typeOf("scaleType"), typeOf("Atype"), typeOf("Btype"), typeOf("Ctype"), typeOf("Dtype")),
		notSupported)
}

func getIDs(c *maths.Call) {
	valid(c.Int("room") > 0 && c.Word("ids") != 0)
	requireTypes(c)
	count := int(min(c.Int("room"), int64(len(reductions))))
	for id := range count {
		binary.LittleEndian.PutUint32(c.Host("ids", 4*count)[4*id:], uint32(id))
	}
	putInt(c, "count", int32(count))
}

func initAlgorithm(c *maths.Call) {
	valid(c.Word("algo") != 0 && c.Int("id") >= 0 && c.Int("id") < int64(len(reductions)))
	requireTypes(c)
	*abi.At[algorithm](abi.Pointer(c.Word("algo"))) = newAlgorithm(c, int(c.Int("id")))
}

// getCapability says that an algorithm can do everything, with no choice of tiles or stages.
func getCapability(c *maths.Call) {
	const tiles, stages, numericalFlags, last = 6, 13, 15, 22
	algorithmOf(c)
	switch attribute := c.Int("attribute"); {
	case attribute < 0 || attribute > last:
		maths.Fail(invalidValue)
	case slices.Contains([]int64{tiles, stages}, attribute):
		clear(c.Host("written", 8))
	case attribute == numericalFlags:
		writeAttribute(c, math.MaxInt64, 8)
	default:
		writeAttribute(c, 1, 4)
	}
}

// configured returns the value of an algorithm that a call names, and its size.
func configured(c *maths.Call) (value *int32, size int) {
	a, attribute := algorithmOf(c), c.Int("attribute")
	valid(attribute >= 0 && attribute < int64(len(a.configuration)))
	if attribute >= firstShortValue {
		return &a.configuration[attribute], 2
	}
	return &a.configuration[attribute], 4
}

func getConfiguration(c *maths.Call) {
	value, size := configured(c)
	writeAttribute(c, int64(*value), size)
}

func setConfiguration(c *maths.Call) {
	value, size := configured(c)
	valid(c.Int("attribute") != algorithmID)
	*value = int32(readAttribute(c, size))
}
