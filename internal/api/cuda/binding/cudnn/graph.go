package cudnn

import (
	"cmp"
	"errors"
	"slices"

	"durans/internal/api/cuda/abi/dnn"
)

// This file reads from a plan's tree what its commands look like.

// valueSlot is how much of a command's scalars each tensor that is passed by value takes. It holds an element of any type.
const valueSlot = 16

// tensor is an argument of a plan.
type tensor struct {
	uid int64
	// valueSize is zero for a tensor in device memory. The library reads any other on the host.
	valueSize int
}

var errNoGraph = errors.New("the execution plan has no operation graph")

// follow returns the index of the one node that an attribute of a node refers to.
func (t tree) follow(from int, name, kind int32) (int, error) {
	words := t[from].find(name, dnn.CUDNN_TYPE_BACKEND_DESCRIPTOR)
	if len(words) != 1 || t[words[0]].kind != kind {
		return 0, errNoGraph
	}
	return int(words[0]), nil
}

// engineAndGraph returns the indices of the nodes that a plan runs. A plan's kernel cache may refer to another graph.
func (t tree) engineAndGraph() (engine, graph int, err error) {
	config, err := t.follow(len(t)-1, dnn.CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, dnn.CUDNN_BACKEND_ENGINECFG_DESCRIPTOR)
	if err != nil {
		return 0, 0, err
	}
	if engine, err = t.follow(config, dnn.CUDNN_ATTR_ENGINECFG_ENGINE, dnn.CUDNN_BACKEND_ENGINE_DESCRIPTOR); err != nil {
		return 0, 0, err
	}
	graph, err = t.follow(engine, dnn.CUDNN_ATTR_ENGINE_OPERATION_GRAPH, dnn.CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
	return engine, graph, err
}

// below returns a node and all that it refers to.
func (t tree) below(top int) (nodes []node) {
	reached := make([]bool, top+1)
	reached[top] = true
	for i := top; i >= 0; i-- {
		if !reached[i] {
			continue
		}
		nodes = append(nodes, t[i])
		for _, a := range t[i].attributes {
			if a.kind != dnn.CUDNN_TYPE_BACKEND_DESCRIPTOR {
				continue
			}
			for _, index := range a.words {
				reached[index] = true
			}
		}
	}
	return nodes
}

// scalarSizes has the types that a tensor which is passed by value can have.
var scalarSizes = map[uint64]int{
	dnn.CUDNN_DATA_FLOAT: 4, dnn.CUDNN_DATA_DOUBLE: 8, dnn.CUDNN_DATA_HALF: 2, dnn.CUDNN_DATA_BFLOAT16: 2, dnn.CUDNN_DATA_BOOLEAN: 1,
	dnn.CUDNN_DATA_INT8: 1, dnn.CUDNN_DATA_UINT8: 1, dnn.CUDNN_DATA_INT32: 4, dnn.CUDNN_DATA_UINT32: 4, dnn.CUDNN_DATA_INT64: 8,
	dnn.CUDNN_DATA_FP8_E4M3: 1, dnn.CUDNN_DATA_FP8_E5M2: 1, dnn.CUDNN_DATA_FP8_E8M0: 1, dnn.CUDNN_DATA_FAST_FLOAT_FOR_FP8: 4,
	dnn.CUDNN_DATA_COMPLEX_FP32: 8, dnn.CUDNN_DATA_COMPLEX_FP64: 16,
}

var errNotScalar = errors.New("a tensor that is passed by value must be one element of whole bytes")

// tensorsOf returns the tensors that are not virtual, by uid. A uid that any node passes by value is passed by value.
func tensorsOf(nodes []node) ([]tensor, error) {
	var tensors []tensor
	for _, n := range nodes {
		byValue := n.word(dnn.CUDNN_ATTR_TENSOR_IS_BY_VALUE, dnn.CUDNN_TYPE_BOOLEAN) != 0
		virtual := n.word(dnn.CUDNN_ATTR_TENSOR_IS_VIRTUAL, dnn.CUDNN_TYPE_BOOLEAN) != 0
		if n.kind != dnn.CUDNN_BACKEND_TENSOR_DESCRIPTOR || virtual && !byValue {
			continue
		}
		t := tensor{uid: int64(n.word(dnn.CUDNN_ATTR_TENSOR_UNIQUE_ID, dnn.CUDNN_TYPE_INT64))}
		if byValue {
			t.valueSize = scalarSizes[n.word(dnn.CUDNN_ATTR_TENSOR_DATA_TYPE, dnn.CUDNN_TYPE_DATA_TYPE)]
			isLong := func(dimension uint64) bool { return dimension != 1 }
			if t.valueSize == 0 || slices.ContainsFunc(n.find(dnn.CUDNN_ATTR_TENSOR_DIMENSIONS, dnn.CUDNN_TYPE_INT64), isLong) {
				return nil, errNotScalar
			}
		}
		tensors = append(tensors, t)
	}
	slices.SortFunc(tensors, func(a, b tensor) int { return cmp.Or(cmp.Compare(a.uid, b.uid), b.valueSize-a.valueSize) })
	return slices.CompactFunc(tensors, func(a, b tensor) bool { return a.uid == b.uid }), nil
}

const attentionBackward = "cuDNN attention backward"

// workNames is what messages call a graph, by the first of these operations that it has often enough.
// cudnn-frontend spells attention with two matrix products, and its gradient with five.
var workNames = []struct {
	operation int32
	least     int
	name      string
}{
	{dnn.CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, 1, "cuDNN convolution forward"},
	{dnn.CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR, 1, "cuDNN convolution backward data"},
	{dnn.CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR, 1, "cuDNN convolution backward filter"},
	{dnn.CUDNN_BACKEND_OPERATION_SDPA_BWD_DESCRIPTOR, 1, attentionBackward},
	{dnn.CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR, 1, "cuDNN attention forward"},
	{dnn.CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR, 4, attentionBackward},
	{dnn.CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR, 2, "cuDNN attention forward"},
	{dnn.CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR, 1, "cuDNN matrix product"},
	{dnn.CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR, 1, "cuDNN normalisation forward"},
	{dnn.CUDNN_BACKEND_OPERATION_NORM_BACKWARD_DESCRIPTOR, 1, "cuDNN normalisation backward"},
	{dnn.CUDNN_BACKEND_OPERATION_RESAMPLE_FWD_DESCRIPTOR, 1, "cuDNN resampling forward"},
	{dnn.CUDNN_BACKEND_OPERATION_RESAMPLE_BWD_DESCRIPTOR, 1, "cuDNN resampling backward"},
}

func workName(nodes []node) string {
	counts := map[int32]int{}
	for _, n := range nodes {
		counts[n.kind]++
	}
	for _, w := range workNames {
		if counts[w.operation] >= w.least {
			return w.name
		}
	}
	return "cuDNN operation graph"
}
