package cudnn

import (
	"math/rand/v2"
	"slices"
	"strings"

	"durans/internal/api/cuda/abi/dnn"
)

// runOlder queues one of the older compute calls.
func (c *call) runOlder(name string) {
	r := c.receive(false)
	salt := uint64(c.IntOr("algorithm", 0))
	if c.usesAtomics(name) && !c.Settings().InOrder {
		salt = rand.Uint64()
		r.Work.Values = append(r.Work.Values, byte(salt), byte(salt>>8), byte(salt>>16))
	}
	var compute func(memory)
	if d, ok := olderConvolutions[name]; ok {
		compute = c.convolve(d, salt)
	} else if strings.HasPrefix(name, "BatchNormalization") {
		compute = c.normalizeBatch(name)
	}
	if compute == nil && !c.Opaque() {
		c.ComplainOnce("exact mode does not compute this form of " + c.Symbol)
		require(false, dnn.CUDNN_STATUS_NOT_SUPPORTED, "the stand-in runs this call only in opaque mode")
	}
	w := r.Finish()
	w.Run = computing(compute)
	c.enqueue(c.handle(), w)
}

// atomicAlgorithms has the algorithms that cuDNN's guide says do not repeat, by the name of their call.
var atomicAlgorithms = map[string][]int64{
	"ConvolutionBackwardData":   {dnn.CUDNN_CONVOLUTION_BWD_DATA_ALGO_0},
	"ConvolutionBackwardFilter": {dnn.CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0, dnn.CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3},
	"CTCLoss":                   {dnn.CUDNN_CTC_LOSS_ALGO_NON_DETERMINISTIC},
	"CTCLoss_v8":                {dnn.CUDNN_CTC_LOSS_ALGO_NON_DETERMINISTIC},
}

func (c *call) usesAtomics(name string) bool {
	return slices.Contains(atomicAlgorithms[name], c.IntOr("algorithm", 0)) || name == "SpatialTfSamplerBackward" ||
		name == "PoolingBackward" && c.older("pooling").number("mode") == dnn.CUDNN_POOLING_MAX
}

// olderConvolution is a direction, with the parameters that stand for x, w and y.
type olderConvolution struct {
	direction
	x, w, y string
	// algorithms is how many the direction has.
	algorithms int
}

var olderConvolutions = map[string]olderConvolution{
	"ConvolutionForward":        {forward, "x", "w", "y", dnn.CUDNN_CONVOLUTION_FWD_ALGO_COUNT},
	"ConvolutionBackwardData":   {backwardData, "dx", "w", "dy", dnn.CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT},
	"ConvolutionBackwardFilter": {backwardFilter, "x", "dw", "dy", dnn.CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT},
}

// convolution returns the settings of a call's convolution, whose x and w must have the number of groups that it has.
func (c *call) convolution(x, w layout) convolution {
	d := c.older("convolution")
	groups := append(d.settings["groups"], 1)[0]
	require(len(x.dims) > 2 && len(w.dims) > 2 && x.dims[1] == groups*w.dims[1], dnn.CUDNN_STATUS_BAD_PARAM, "the channels do not fit the groups")
	return convolution{
		before: d.settings["padding"], after: d.settings["padding"], strides: d.settings["strides"], dilations: d.settings["dilations"],
		flipped: d.number("mode") == dnn.CUDNN_CONVOLUTION, computeType: int32(d.number("computeType")),
	}
}

// operand is a tensor in device memory. Its address is zero if the call leaves it out.
type operand struct {
	layout
	address uint64
}

func (c *call) operand(param, descriptorParam string) operand {
	if !c.Has(param) {
		return operand{}
	}
	return operand{c.layout(descriptorParam), c.Word(param)}
}

func (o operand) read(m memory) array { return m.load(o.layout, o.address) }

func (o operand) write(m memory, a array, alpha, beta float64) {
	if o.address != 0 {
		m.store(o.layout, o.address, a, alpha, beta)
	}
}

// convolve checks a call, and returns nil if exact mode cannot compute it.
func (c *call) convolve(names olderConvolution, salt uint64) func(memory) {
	x, w, y := c.operand(names.x, names.x+"Desc"), c.operand(names.w, names.w+"Desc"), c.operand(names.y, names.y+"Desc")
	settings := c.convolution(x.layout, w.layout)
	settings.check(x.dims, w.dims, y.dims)
	require(c.Word("algorithm") < uint64(names.algorithms), dnn.CUDNN_STATUS_BAD_PARAM, "there is no such algorithm")
	if !computable(x.dataType) {
		return nil
	}
	alpha, beta := c.scale("alpha"), c.scale("beta")
	return func(m memory) {
		operands := [...]operand{forward: y, backwardData: x, backwardFilter: w}
		var arrays [len(operands)]array
		for i, o := range operands {
			arrays[i] = o.read(m)
		}
		clear(arrays[names.direction].values)
		settings.compute(names.direction, arrays[backwardData], arrays[backwardFilter], arrays[forward], salt)
		operands[names.direction].write(m, arrays[names.direction], alpha, beta)
	}
}

// statisticsLayout returns the layout of the scale, the bias and the statistics of a batch normalisation.
func statisticsLayout(x layout, mode int64) layout {
	require(len(x.dims) == 4 || len(x.dims) == 5, dnn.CUDNN_STATUS_BAD_PARAM, "batch normalisation needs four or five dimensions")
	l := layout{dataType: dnn.CUDNN_DATA_FLOAT, dims: slices.Clone(x.dims)}
	if x.dataType == dnn.CUDNN_DATA_DOUBLE {
		l.dataType = x.dataType
	}
	for i := range l.dims {
		if i == 0 || i > 1 && mode != dnn.CUDNN_BATCHNORM_PER_ACTIVATION {
			l.dims[i] = 1
		}
	}
	l.strides = packed(l.dims)
	return l
}

// normalizeBatch checks a call, and returns nil if exact mode cannot compute it.
func (c *call) normalizeBatch(name string) func(memory) {
	perChannel := func(param string) operand { return c.operand(param, "scaleDesc") }
	x, scale, epsilon := c.operand("x", "xDesc"), perChannel("scale"), c.double("epsilon")
	wanted := statisticsLayout(x.layout, c.Int("mode"))
	require(slices.Equal(scale.dims, wanted.dims) && scale.dataType == wanted.dataType, dnn.CUDNN_STATUS_BAD_PARAM, "the scale does not fit x")
	require(x.address != 0 && scale.address != 0 && epsilon >= 0, dnn.CUDNN_STATUS_BAD_PARAM, "x or the scale is null, or epsilon is negative")
	if !computable(x.dataType) || c.IntOr("operations", dnn.CUDNN_BATCHNORM_OPS_BN) != dnn.CUDNN_BATCHNORM_OPS_BN {
		return nil
	}
	alpha, beta := c.scale("alpha"), c.scale("beta")
	savedMean, savedInverse := perChannel("savedMean"), perChannel("savedInverseDeviation")

	if strings.Contains(name, "Backward") {
		dy, dx, dScale, dBias := c.operand("dy", "dyDesc"), c.operand("dx", "dxDesc"), perChannel("dScale"), perChannel("dBias")
		paramAlpha, paramBeta := c.scale("alphaParams"), c.scale("betaParams")
		return func(m memory) {
			mean, variance := moments(x.read(m), scale.dims)
			s := statisticsOf(mean, variance, epsilon)
			if savedMean.address != 0 {
				s = statistics{savedMean.read(m), savedInverse.read(m)}
			}
			ofX, ofScale, ofBias := s.gradients(x.read(m), dy.read(m), scale.read(m))
			dx.write(m, ofX, alpha, beta)
			dScale.write(m, ofScale, paramAlpha, paramBeta)
			dBias.write(m, ofBias, paramAlpha, paramBeta)
		}
	}

	y, bias := c.operand("y", "yDesc"), perChannel("bias")
	if strings.Contains(name, "Inference") {
		mean, variance := perChannel("mean"), perChannel("variance")
		return func(m memory) {
			y.write(m, statisticsOf(mean.read(m), variance.read(m), epsilon).normalize(x.read(m), scale.read(m), bias.read(m)), alpha, beta)
		}
	}
	runningMean, runningVariance, factor := perChannel("runningMean"), perChannel("runningVariance"), c.double("factor")
	count := float64(product(x.dims) / product(scale.dims))
	return func(m memory) {
		mean, variance := moments(x.read(m), scale.dims)
		s := statisticsOf(mean, variance, epsilon)
		y.write(m, s.normalize(x.read(m), scale.read(m), bias.read(m)), alpha, beta)
		savedMean.write(m, mean, 1, 0)
		savedInverse.write(m, s.inverseDeviation, 1, 0)
		runningMean.write(m, mean, factor, 1-factor)
		runningVariance.write(m, variance, factor*count/(count-1), 1-factor)
	}
}
