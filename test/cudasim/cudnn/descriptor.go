package cudnn

import (
	"math"
	"slices"

	"durans/internal/api/cuda/abi/dnn"
)

// descriptor is the value of one of the graph backend's descriptors. It does not change once it is finalized.
type descriptor struct {
	kind       int32
	finalized  bool
	attributes map[int32]attribute
	spelling   string // of a plan, once it has run
}

// attribute holds either descriptors or words. A word is an element's bits, or half of a fraction.
type attribute struct {
	kind        int32
	words       []uint64
	descriptors []*descriptor
}

func words(kind int32, values ...int) attribute {
	a := attribute{kind: kind}
	for _, v := range values {
		a.words = append(a.words, uint64(v))
	}
	return a
}

func descriptors(list ...*descriptor) attribute {
	return attribute{kind: dnn.CUDNN_TYPE_BACKEND_DESCRIPTOR, descriptors: list}
}

func finalized(kind int32, attributes map[int32]attribute) *descriptor {
	return &descriptor{kind: kind, finalized: true, attributes: attributes}
}

// numbers returns an attribute that must have been set.
func (d *descriptor) numbers(name int32) []int {
	require(len(d.attributes[name].words) > 0, dnn.CUDNN_STATUS_BAD_PARAM, "attribute %d is not set", name)
	var numbers []int
	for _, word := range d.attributes[name].words {
		numbers = append(numbers, int(word))
	}
	return numbers
}

func (d *descriptor) number(name int32) int { return d.numbers(name)[0] }

func (d *descriptor) flag(name int32) bool { return slices.Contains(d.attributes[name].words, 1) }

// real returns an attribute that is a float or a double.
func (d *descriptor) real(name int32, otherwise float64) float64 {
	a := d.attributes[name]
	switch {
	case len(a.words) == 0:
		return otherwise
	case a.kind == dnn.CUDNN_TYPE_FLOAT:
		return float64(math.Float32frombits(uint32(a.words[0])))
	}
	return math.Float64frombits(a.words[0])
}

// child returns the one descriptor in an attribute that must have been set.
func (d *descriptor) child(name, kind int32) *descriptor {
	list := d.attributes[name].descriptors
	require(len(list) == 1 && list[0].kind == kind, dnn.CUDNN_STATUS_BAD_PARAM, "attribute %d needs one descriptor of type %d", name, kind)
	return list[0]
}

func (d *descriptor) tensor(name int32) *descriptor {
	return d.child(name, dnn.CUDNN_BACKEND_TENSOR_DESCRIPTOR)
}

func (d *descriptor) layout() layout {
	return layout{int32(d.number(dnn.CUDNN_ATTR_TENSOR_DATA_TYPE)), d.numbers(dnn.CUDNN_ATTR_TENSOR_DIMENSIONS), d.numbers(dnn.CUDNN_ATTR_TENSOR_STRIDES)}
}

func (d *descriptor) uid() int { return d.number(dnn.CUDNN_ATTR_TENSOR_UNIQUE_ID) }

// owners has the first name of each run of attributes, with the type of descriptor that has them. The types that are not here take any attribute.
var owners = map[int32]int32{
	dnn.CUDNN_BACKEND_POINTWISE_DESCRIPTOR:      dnn.CUDNN_ATTR_POINTWISE_MODE,
	dnn.CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR:    dnn.CUDNN_ATTR_CONVOLUTION_COMP_TYPE,
	dnn.CUDNN_BACKEND_ENGINECFG_DESCRIPTOR:      dnn.CUDNN_ATTR_ENGINECFG_ENGINE,
	dnn.CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR: dnn.CUDNN_ATTR_EXECUTION_PLAN_HANDLE,
	dnn.CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR:    dnn.CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE,
	dnn.CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR: dnn.CUDNN_ATTR_OPERATIONGRAPH_HANDLE,
	dnn.CUDNN_BACKEND_TENSOR_DESCRIPTOR:         dnn.CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT,
	dnn.CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR:   dnn.CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS,
	dnn.CUDNN_BACKEND_ENGINE_DESCRIPTOR:         dnn.CUDNN_ATTR_ENGINE_OPERATION_GRAPH,
}

// namesInRun is how far apart the runs of attributes' names are.
const namesInRun = 100

// attributeTypes has the type of each attribute that the stand-in relies on.
var attributeTypes = map[int32]int32{
	dnn.CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT: dnn.CUDNN_TYPE_INT64, dnn.CUDNN_ATTR_TENSOR_DATA_TYPE: dnn.CUDNN_TYPE_DATA_TYPE,
	dnn.CUDNN_ATTR_TENSOR_DIMENSIONS: dnn.CUDNN_TYPE_INT64, dnn.CUDNN_ATTR_TENSOR_STRIDES: dnn.CUDNN_TYPE_INT64,
	dnn.CUDNN_ATTR_TENSOR_UNIQUE_ID: dnn.CUDNN_TYPE_INT64, dnn.CUDNN_ATTR_TENSOR_IS_VIRTUAL: dnn.CUDNN_TYPE_BOOLEAN,
	dnn.CUDNN_ATTR_TENSOR_IS_BY_VALUE: dnn.CUDNN_TYPE_BOOLEAN, dnn.CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS: dnn.CUDNN_TYPE_INT64,
	dnn.CUDNN_ATTR_ENGINE_GLOBAL_INDEX: dnn.CUDNN_TYPE_INT64, dnn.CUDNN_ATTR_ENGINEHEUR_MODE: dnn.CUDNN_TYPE_HEUR_MODE,
	dnn.CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE: dnn.CUDNN_TYPE_KNOB_TYPE, dnn.CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE: dnn.CUDNN_TYPE_INT64,
	dnn.CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS: dnn.CUDNN_TYPE_INT64, dnn.CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS: dnn.CUDNN_TYPE_VOID_PTR,
	dnn.CUDNN_ATTR_VARIANT_PACK_WORKSPACE: dnn.CUDNN_TYPE_VOID_PTR, dnn.CUDNN_ATTR_OPERATIONGRAPH_HANDLE: dnn.CUDNN_TYPE_HANDLE,
	dnn.CUDNN_ATTR_EXECUTION_PLAN_HANDLE: dnn.CUDNN_TYPE_HANDLE,
}

// computed has the attributes that the library gives, and that cannot be set.
var computed = []int32{
	dnn.CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, dnn.CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, dnn.CUDNN_ATTR_ENGINE_KNOB_INFO, dnn.CUDNN_ATTR_ENGINE_LAYOUT_INFO,
	dnn.CUDNN_ATTR_ENGINEHEUR_RESULTS, dnn.CUDNN_ATTR_ENGINECFG_WORKSPACE_SIZE, dnn.CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
	dnn.CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT,
}

func (d *descriptor) set(name int32, a attribute) {
	require(!d.finalized, dnn.CUDNN_STATUS_BAD_PARAM, "the descriptor is already finalized")
	first, strict := owners[d.kind]
	require(!strict || name >= first && name < first+namesInRun, dnn.CUDNN_STATUS_BAD_PARAM, "descriptors of type %d have no attribute %d", d.kind, name)
	require(!slices.Contains(computed, name), dnn.CUDNN_STATUS_BAD_PARAM, "attribute %d cannot be set", name)
	kind, known := attributeTypes[name]
	require(!known || kind == a.kind, dnn.CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE, "attribute %d has the type %d", name, kind)
	d.attributes[name] = a
}

// finalize checks a descriptor, and adds the attributes that the library computes.
func (c *call) finalize(d *descriptor) {
	require(!d.finalized, dnn.CUDNN_STATUS_BAD_PARAM, "the descriptor is already finalized")
	for name, a := range d.attributes {
		for _, child := range a.descriptors {
			require(child.finalized, dnn.CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED, "the descriptor in attribute %d is not finalized", name)
		}
	}
	switch d.kind {
	case dnn.CUDNN_BACKEND_TENSOR_DESCRIPTOR:
		finalizeTensor(d)
	case dnn.CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR:
		convolutionOf(d)
	case dnn.CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR:
		require(len(operationsOf(d)) > 0, dnn.CUDNN_STATUS_BAD_PARAM, "the graph has no operations")
		d.attributes[dnn.CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT] = words(dnn.CUDNN_TYPE_INT64, len(engines))
	case dnn.CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR:
		knobOf(d)
	case dnn.CUDNN_BACKEND_ENGINE_DESCRIPTOR:
		finalizeEngine(d)
	case dnn.CUDNN_BACKEND_ENGINECFG_DESCRIPTOR:
		finalizeConfig(d)
	case dnn.CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR:
		c.finalizeHeuristic(d)
	case dnn.CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR:
		c.finalizePlan(d)
	case dnn.CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR:
		uids, pointers := d.attributes[dnn.CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS], d.attributes[dnn.CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS]
		require(len(uids.words) == len(pointers.words), dnn.CUDNN_STATUS_BAD_PARAM, "a variant pack needs one pointer for each id")
	case dnn.CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR:
		d.attributes[dnn.CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION] = text(`{"device": "stand-in"}`)
	default:
		if names, ok := convolutionOperations[d.kind]; ok {
			names.of(d).check(d.tensor(names.x).layout().dims, d.tensor(names.w).layout().dims, d.tensor(names.y).layout().dims)
		}
	}
	d.finalized = true
}

func text(s string) attribute {
	a := attribute{kind: dnn.CUDNN_TYPE_CHAR}
	for _, b := range []byte(s + "\x00") {
		a.words = append(a.words, uint64(b))
	}
	return a
}

func finalizeTensor(d *descriptor) {
	l := d.layout()
	d.uid()
	require(len(l.dims) == len(l.strides) && slices.Min(l.dims) > 0, dnn.CUDNN_STATUS_BAD_PARAM, "a tensor needs a size and a stride for each dimension")
	require(elementSizes[l.dataType] > 0, dnn.CUDNN_STATUS_NOT_SUPPORTED_DATA_TYPE, "the stand-in has no data type %d", l.dataType)
	require(d.number(dnn.CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT) > 0, dnn.CUDNN_STATUS_BAD_PARAM, "a tensor needs an alignment")
	for _, name := range []int32{dnn.CUDNN_ATTR_TENSOR_IS_VIRTUAL, dnn.CUDNN_ATTR_TENSOR_IS_BY_VALUE} {
		if !d.flag(name) {
			d.attributes[name] = words(dnn.CUDNN_TYPE_BOOLEAN, 0)
		}
	}
}

func convolutionOf(d *descriptor) convolution {
	list := func(name int32) []int {
		numbers := d.numbers(name)
		require(len(numbers) == d.number(dnn.CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS), dnn.CUDNN_STATUS_BAD_PARAM, "attribute %d has another length", name)
		return numbers
	}
	c := convolution{
		before: list(dnn.CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS), after: list(dnn.CUDNN_ATTR_CONVOLUTION_POST_PADDINGS),
		strides: list(dnn.CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES), dilations: list(dnn.CUDNN_ATTR_CONVOLUTION_DILATIONS),
		flipped:     d.number(dnn.CUDNN_ATTR_CONVOLUTION_CONV_MODE) == dnn.CUDNN_CONVOLUTION,
		computeType: int32(d.number(dnn.CUDNN_ATTR_CONVOLUTION_COMP_TYPE)),
	}
	require(slices.Min(c.strides) > 0 && slices.Min(c.dilations) > 0, dnn.CUDNN_STATUS_BAD_PARAM, "strides and dilations must be positive")
	return c
}

// convolutionNames is the names of the attributes of one of the three operations of a convolution.
type convolutionNames struct {
	direction
	settings, x, w, y, alpha, beta int32
}

func (n convolutionNames) of(operation *descriptor) convolution {
	return convolutionOf(operation.child(n.settings, dnn.CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR))
}

var convolutionOperations = map[int32]convolutionNames{
	dnn.CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR: {
		forward, dnn.CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
		dnn.CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, dnn.CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, dnn.CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
		dnn.CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, dnn.CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA,
	},
	dnn.CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR: {
		backwardData, dnn.CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
		dnn.CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, dnn.CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W, dnn.CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
		dnn.CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA, dnn.CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA,
	},
	dnn.CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR: {
		backwardFilter, dnn.CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
		dnn.CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, dnn.CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW, dnn.CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
		dnn.CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA, dnn.CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA,
	},
}

func operationsOf(graph *descriptor) []*descriptor {
	return graph.attributes[dnn.CUDNN_ATTR_OPERATIONGRAPH_OPS].descriptors
}
