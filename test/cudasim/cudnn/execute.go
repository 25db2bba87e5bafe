package cudnn

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/abi/dnn"
)

// outputNames has the attributes that name what an operation writes.
var outputNames = []int32{
	dnn.CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, dnn.CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, dnn.CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
	dnn.CUDNN_ATTR_OPERATION_POINTWISE_YDESC, dnn.CUDNN_ATTR_OPERATION_POINTWISE_DXDESC, dnn.CUDNN_ATTR_OPERATION_MATMUL_CDESC,
	dnn.CUDNN_ATTR_OPERATION_REDUCTION_YDESC, dnn.CUDNN_ATTR_OPERATION_RESHAPE_YDESC, dnn.CUDNN_ATTR_OPERATION_RNG_YDESC,
	dnn.CUDNN_ATTR_OPERATION_RESAMPLE_FWD_YDESC, dnn.CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DXDESC, dnn.CUDNN_ATTR_OPERATION_SIGNAL_YDESC,
	dnn.CUDNN_ATTR_OPERATION_NORM_FWD_YDESC, dnn.CUDNN_ATTR_OPERATION_NORM_FWD_MEAN_DESC, dnn.CUDNN_ATTR_OPERATION_NORM_FWD_INV_VARIANCE_DESC,
	dnn.CUDNN_ATTR_OPERATION_NORM_BWD_DXDESC, dnn.CUDNN_ATTR_OPERATION_NORM_BWD_DSCALE_DESC, dnn.CUDNN_ATTR_OPERATION_NORM_BWD_DBIAS_DESC,
	dnn.CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC, dnn.CUDNN_ATTR_OPERATION_SDPA_FWD_STATSDESC,
	dnn.CUDNN_ATTR_OPERATION_SDPA_BWD_DQDESC, dnn.CUDNN_ATTR_OPERATION_SDPA_BWD_DKDESC, dnn.CUDNN_ATTR_OPERATION_SDPA_BWD_DVDESC,
}

// argument is a tensor that a variant pack must have.
type argument struct {
	*descriptor
	written bool
}

// argumentsOf returns a graph's arguments, in the order of their uids.
func argumentsOf(graph *descriptor) (list []argument) {
	found := map[int]argument{}
	var visit func(d *descriptor, written bool)
	visit = func(d *descriptor, written bool) {
		if d.kind == dnn.CUDNN_BACKEND_TENSOR_DESCRIPTOR && !d.flag(dnn.CUDNN_ATTR_TENSOR_IS_VIRTUAL) {
			found[d.uid()] = argument{d, written || found[d.uid()].written}
		}
		for name, a := range d.attributes {
			for _, child := range a.descriptors {
				visit(child, slices.Contains(outputNames, name))
			}
		}
	}
	visit(graph, false)
	for _, uid := range slices.Sorted(maps.Keys(found)) {
		list = append(list, found[uid])
	}
	return list
}

// execution is one call of cudnnBackendExecute.
type execution struct {
	graph     *descriptor
	addresses map[int]uint64 // of the tensors in device memory, by uid
	values    map[int][]byte // of the tensors that are passed by value
	salt      uint64
}

func (c *call) execute(h *handle, plan, pack *descriptor) {
	require(plan.kind == dnn.CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR && pack.kind == dnn.CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
		dnn.CUDNN_STATUS_BAD_PARAM_DESCRIPTOR_TYPE, "the call needs a plan and a variant pack")
	require(plan.finalized && pack.finalized, dnn.CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED, "the plan and the variant pack must be finalized")
	chosen, graph := planOf(plan)
	e := execution{graph: graph, addresses: map[int]uint64{}, values: map[int][]byte{}}
	if plan.spelling == "" {
		var text strings.Builder
		plan.spell(&text)
		plan.spelling = text.String()
	}
	e.salt = xxh3.HashString(plan.spelling)
	if !engines[chosen.engine].repeats() && !c.Settings().InOrder {
		e.salt = rand.Uint64()
	}
	r := c.NewRecord()
	r.Note("engine", "%d", chosen.engine)
	r.Note("plan", "%s", plan.spelling)
	r.Work.Values = binary.AppendUvarint(nil, e.salt)

	for _, a := range argumentsOf(graph) {
		i := slices.Index(pack.attributes[dnn.CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS].words, uint64(a.uid()))
		require(i >= 0, dnn.CUDNN_STATUS_BAD_PARAM, "the variant pack lacks tensor %d", a.uid())
		address := pack.attributes[dnn.CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS].words[i]
		require(address != 0, dnn.CUDNN_STATUS_BAD_PARAM_NULL_POINTER, "tensor %d is null", a.uid())
		if a.flag(dnn.CUDNN_ATTR_TENSOR_IS_BY_VALUE) {
			e.values[a.uid()] = slices.Clone(abi.Pointer(address).Bytes(a.layout().size()))
			r.Bytes(fmt.Sprint("tensor", a.uid()), e.values[a.uid()])
			continue
		}
		e.addresses[a.uid()] = address
		r.Memory(fmt.Sprint("tensor", a.uid()), address, a.written, false)
	}
	workspace := append(pack.attributes[dnn.CUDNN_ATTR_VARIANT_PACK_WORKSPACE].words, 0)[0]
	require(workspace != 0 || chosen.workspace() == 0, dnn.CUDNN_STATUS_BAD_PARAM_NULL_POINTER, "the plan needs a workspace")
	r.Note("workspace", "@%x", workspace)

	w := r.Finish()
	w.Run = computing(func(m memory) {
		m.bytes(workspace, uint64(chosen.workspace()))
		e.compute(m)
	})
	c.enqueue(h, w)
}

// pointwiseFunctions has the pointwise operations that exact mode computes.
var pointwiseFunctions = map[int]func(x, b float64) float64{
	dnn.CUDNN_POINTWISE_ADD:      func(x, b float64) float64 { return x + b },
	dnn.CUDNN_POINTWISE_MUL:      func(x, b float64) float64 { return x * b },
	dnn.CUDNN_POINTWISE_RELU_FWD: func(x, _ float64) float64 { return max(x, 0) },
	dnn.CUDNN_POINTWISE_IDENTITY: func(x, _ float64) float64 { return x },
}

func pointwiseFunction(operation *descriptor) func(x, b float64) float64 {
	settings := operation.child(dnn.CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, dnn.CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
	return pointwiseFunctions[settings.number(dnn.CUDNN_ATTR_POINTWISE_MODE)]
}

// canCompute reports whether exact mode can run a graph.
func canCompute(graph *descriptor) bool {
	for _, operation := range operationsOf(graph) {
		_, known := convolutionOperations[operation.kind]
		switch operation.kind {
		case dnn.CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR:
			known = pointwiseFunction(operation) != nil
		case dnn.CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR:
			_, runs := operation.attributes[dnn.CUDNN_ATTR_OPERATION_NORM_FWD_OUTPUT_RUNNING_MEAN_DESC]
			known = !runs && operation.number(dnn.CUDNN_ATTR_OPERATION_NORM_FWD_PHASE) == dnn.CUDNN_NORM_FWD_TRAINING &&
				operation.number(dnn.CUDNN_ATTR_OPERATION_NORM_FWD_MODE) <= dnn.CUDNN_BATCH_NORM
		}
		if !known {
			return false
		}
	}
	return !slices.ContainsFunc(argumentsOf(graph), func(a argument) bool { return !computable(a.layout().dataType) })
}

// running is an execution on the device. It takes the operations in the order of the graph's list.
type running struct {
	execution
	memory
	virtual map[int]array
}

func (e execution) compute(m memory) {
	r := running{e, m, map[int]array{}}
	for _, operation := range operationsOf(e.graph) {
		switch operation.kind {
		case dnn.CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR:
			r.pointwise(operation)
		case dnn.CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR:
			r.normalize(operation)
		default:
			r.convolve(operation, convolutionOperations[operation.kind])
		}
	}
}

func (r running) read(tensor *descriptor) array {
	if a, ok := r.virtual[tensor.uid()]; ok {
		return a
	}
	if value, ok := r.values[tensor.uid()]; ok {
		return tensor.layout().load(value)
	}
	return r.load(tensor.layout(), r.addresses[tensor.uid()])
}

func (r running) write(tensor *descriptor, a array, alpha, beta float64) {
	if !tensor.flag(dnn.CUDNN_ATTR_TENSOR_IS_VIRTUAL) {
		r.store(tensor.layout(), r.addresses[tensor.uid()], a, alpha, beta)
		return
	}
	for i := range a.values {
		a.values[i] *= alpha
	}
	r.virtual[tensor.uid()] = a
}

func (r running) convolve(operation *descriptor, names convolutionNames) {
	tensors := [...]*descriptor{forward: operation.tensor(names.y), backwardData: operation.tensor(names.x), backwardFilter: operation.tensor(names.w)}
	var arrays [len(tensors)]array
	for i, tensor := range tensors {
		if direction(i) == names.direction {
			arrays[i] = zeros(tensor.layout().dims)
		} else {
			arrays[i] = r.read(tensor)
		}
	}
	names.of(operation).compute(names.direction, arrays[backwardData], arrays[backwardFilter], arrays[forward], r.salt)
	r.write(tensors[names.direction], arrays[names.direction], operation.real(names.alpha, 1), operation.real(names.beta, 0))
}

func (r running) pointwise(operation *descriptor) {
	x := r.read(operation.tensor(dnn.CUDNN_ATTR_OPERATION_POINTWISE_XDESC))
	b := x
	if _, binary := operation.attributes[dnn.CUDNN_ATTR_OPERATION_POINTWISE_BDESC]; binary {
		b = r.read(operation.tensor(dnn.CUDNN_ATTR_OPERATION_POINTWISE_BDESC))
	}
	xScale, bScale := operation.real(dnn.CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, 1), operation.real(dnn.CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, 1)
	output, function := operation.tensor(dnn.CUDNN_ATTR_OPERATION_POINTWISE_YDESC), pointwiseFunction(operation)
	y := zeros(output.layout().dims)
	y.eachElement(func(place int, indices []int) { y.values[place] = function(xScale*x.at(indices), bScale*b.at(indices)) })
	r.write(output, y, 1, 0)
}

// normalize is any of the normalisations that subtract a mean. The dimensions of the mean's tensor say which.
func (r running) normalize(operation *descriptor) {
	input := func(name int32) array { return r.read(operation.tensor(name)) }
	x, meanTensor := input(dnn.CUDNN_ATTR_OPERATION_NORM_FWD_XDESC), operation.tensor(dnn.CUDNN_ATTR_OPERATION_NORM_FWD_MEAN_DESC)
	mean, variance := moments(x, meanTensor.layout().dims)
	s := statisticsOf(mean, variance, input(dnn.CUDNN_ATTR_OPERATION_NORM_FWD_EPSILON_DESC).values[0])
	y := s.normalize(x, input(dnn.CUDNN_ATTR_OPERATION_NORM_FWD_SCALE_DESC), input(dnn.CUDNN_ATTR_OPERATION_NORM_FWD_BIAS_DESC))
	r.write(operation.tensor(dnn.CUDNN_ATTR_OPERATION_NORM_FWD_YDESC), y, 1, 0)
	r.write(meanTensor, s.mean, 1, 0)
	r.write(operation.tensor(dnn.CUDNN_ATTR_OPERATION_NORM_FWD_INV_VARIANCE_DESC), s.inverseDeviation, 1, 0)
}
