package cudnn

import (
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/abi/dnn"
)

// answer serves one of the older calls that change nothing.
func (c *call) answer(name string) {
	switch {
	case strings.Contains(name, "Descriptor"):
		c.readBack(c.older("target"))
	case name == "GetTensorSizeInBytes":
		put(c, "size", c.layout("target").size())
	case name == "DropoutGetStatesSize":
		put(c, "size", uint64(statesSize))
	case strings.HasSuffix(name, "OutputDim"):
		c.giveOutputDims()
	case strings.Contains(name, "Algorithm"):
		direction, _, _ := strings.Cut(name[strings.Index(name, "Convolution"):], "Algorithm")
		c.rankAlgorithms(direction)
	case name == "GetRNNWeightSpaceSize":
		c.handle()
		_, size := weightsOf(c.older("rnn"))
		put(c, "size", uint64(size))
	case name == "GetRNNWeightParams":
		c.giveWeightPart()
	case name == "GetRNNTempSpaceSizes":
		size := c.someSize()
		put(c, "workspaceSize", size)
		putOptional(c, "reserveSize", uint64(c.Int("mode"))*(size+16))
	default:
		put(c, "size", c.someSize())
	}
}

// someSize returns a size of at most 2 KiB that depends on all of a query's arguments.
func (c *call) someSize() uint64 { return 8 + xxh3.Hash(c.receive(true).Work.Values)%255*8 }

func (c *call) readBack(d *older) {
	dims, strides := d.settings["dims"], d.settings["strides"]
	c.putEach(d.settings["dataType"], "dataType")
	if c.Has("n") {
		c.putEach(dims, "n", "c", "h", "w")
		c.putEach(strides, "nStride", "cStride", "hStride", "wStride")
		return
	}
	putOptional(c, "rank", int32(len(dims)))
	c.putInts("dims", dims, c.Int("room"))
	if c.Has("format") {
		c.putEach(d.settings["format"], "format")
	} else {
		c.putInts("strides", strides, c.Int("room"))
	}
}

func (c *call) giveOutputDims() {
	x := c.layout("xDesc")
	var dims []int
	if c.Has("pooling") {
		settings := c.older("pooling").settings
		window := append([]int{x.dims[1], 1}, settings["window"]...)
		undilated := slices.Repeat([]int{1}, len(settings["window"]))
		dims = convolution{before: settings["padding"], after: settings["padding"], strides: settings["strides"], dilations: undilated}.outputDims(x.dims, window)
	} else {
		w := c.layout("wDesc")
		dims = c.convolution(x, w).outputDims(x.dims, w.dims)
	}
	require(dims != nil && int64(len(dims)) == c.IntOr("rank", 4), dnn.CUDNN_STATUS_BAD_PARAM, "the dimensions do not fit")
	if c.Has("rank") {
		c.putInts("dims", dims, c.Int("rank"))
	} else {
		c.putEach(dims, "n", "c", "height", "width")
	}
}

// algorithmResult has the layout of cudnnConvolutionFwdAlgoPerf_t, and of the two like it.
type algorithmResult struct {
	algorithm, status int32
	time              float32
	memory            uint64
	determinism       int32
	_                 [4]int32 // the default kind of maths, and reserved words
}

// rankAlgorithms gives the algorithms of a direction. The last one is never supported.
func (c *call) rankAlgorithms(direction string) {
	c.handle()
	count := olderConvolutions[direction].algorithms
	if !c.Has("results") {
		put(c, "count", int32(count))
		return
	}
	var repeating, atomic []algorithmResult
	for algorithm := range count - 1 {
		result := algorithmResult{algorithm: int32(algorithm), time: -1, memory: uint64(256 * algorithm), determinism: dnn.CUDNN_DETERMINISTIC}
		if slices.Contains(atomicAlgorithms[direction], int64(algorithm)) {
			result.determinism = dnn.CUDNN_NON_DETERMINISTIC
			atomic = append(atomic, result)
		} else {
			repeating = append(repeating, result)
		}
	}
	results := append(ranked(c, repeating, atomic), algorithmResult{algorithm: int32(count - 1), status: dnn.CUDNN_STATUS_NOT_SUPPORTED, time: -1})
	require(c.Int("room") > 0 && c.Word("results") != 0, dnn.CUDNN_STATUS_BAD_PARAM, "there is no room for the results")
	results = results[:min(len(results), int(c.Int("room")))]
	var bytes []byte
	for _, result := range results {
		bytes = append(bytes, abi.BytesOf(&result)...)
	}
	copy(c.Host("results", len(bytes)), bytes)
	put(c, "count", int32(len(results)))
}

// weightKey names a matrix or a bias of a recurrent network.
type weightKey struct {
	layer, part int
	isBias      bool
}

type weightPart struct{ offset, rows, columns int }

// projectionPart is the number of the matrix that projects an LSTM's output.
const projectionPart = 8

var gatesOfCell = map[int]int{dnn.CUDNN_RNN_RELU: 1, dnn.CUDNN_RNN_TANH: 1, dnn.CUDNN_LSTM: 4, dnn.CUDNN_GRU: 3}

// weightsOf lays out a network's weights, with all matrices before all biases, and returns their bytes. Each direction counts as a layer.
func weightsOf(rnn *older) (parts map[weightKey]weightPart, size int) {
	parts = map[weightKey]weightPart{}
	add := func(key weightKey, rows, columns int) {
		parts[key] = weightPart{size, rows, columns}
		size += rows * columns * elementSizes[int32(rnn.number("dataType"))]
	}
	gates, directions := gatesOfCell[rnn.number("cell")], 1+rnn.number("directions")
	hidden, output, layers := rnn.number("hiddenSize"), rnn.number("projectionSize"), rnn.number("layers")*directions
	for layer := range layers {
		input := output * directions
		if layer < directions {
			input = rnn.number("inputSize")
		}
		for part := range gates {
			add(weightKey{layer, part, false}, hidden, input)
		}
		for part := range gates {
			add(weightKey{layer, gates + part, false}, hidden, output)
		}
		if output != hidden {
			add(weightKey{layer, projectionPart, false}, output, hidden)
		}
	}
	mode := rnn.number("biasMode")
	for i := range layers * 2 * gates {
		part := i % (2 * gates)
		onInput := part < gates
		if mode == dnn.CUDNN_RNN_DOUBLE_BIAS || mode == dnn.CUDNN_RNN_SINGLE_INP_BIAS && onInput || mode == dnn.CUDNN_RNN_SINGLE_REC_BIAS && !onInput {
			add(weightKey{i / (2 * gates), part, true}, hidden, 1)
		}
	}
	return parts, size
}

func (c *call) giveWeightPart() {
	c.handle()
	rnn := c.older("rnn")
	parts, size := weightsOf(rnn)
	require(c.Word("weightsSize") >= uint64(size), dnn.CUDNN_STATUS_INVALID_VALUE, "the weights are too small")
	for _, param := range []string{"matrix", "bias"} {
		var address uint64
		l := layout{}
		if part, found := parts[weightKey{int(c.Int("layer")), int(c.Int("part")), param == "bias"}]; found {
			address = c.Word("weights") + uint64(part.offset)
			l = layout{dataType: int32(rnn.number("dataType")), dims: []int{1, part.rows, part.columns}}
			l.strides = packed(l.dims)
		}
		putOptional(c, param, address)
		if c.Word(param+"Desc") != 0 {
			c.older(param + "Desc").setLayout(l)
		}
	}
}
