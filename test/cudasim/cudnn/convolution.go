package cudnn

import (
	"slices"

	"durans/internal/api/cuda/abi/dnn"
)

// convolution is the settings of a convolution. Each list has an element for each spatial dimension.
type convolution struct {
	before, after, strides, dilations []int
	flipped                           bool // a true convolution, and not a cross-correlation
	computeType                       int32
}

// direction says which of a convolution's three tensors is computed from the other two.
type direction int

const (
	forward direction = iota
	backwardData
	backwardFilter
)

// outputDims returns the dimensions of y, or nil if those of x and w do not fit. The number of groups follows from their channels.
func (c convolution) outputDims(x, w []int) []int {
	if len(x) != len(c.strides)+2 || len(w) != len(x) || x[1]%w[1] != 0 || w[0]%(x[1]/w[1]) != 0 {
		return nil
	}
	y := []int{x[0], w[0]}
	for i, stride := range c.strides {
		room := x[i+2] + c.before[i] + c.after[i] - (w[i+2]-1)*c.dilations[i] - 1
		if room < 0 {
			return nil
		}
		y = append(y, room/stride+1)
	}
	return y
}

func (c convolution) check(x, w, y []int) {
	require(slices.Equal(c.outputDims(x, w), y), dnn.CUDNN_STATUS_BAD_PARAM_SHAPE_MISMATCH, "the tensors do not fit the convolution")
}

// steps has primes that are larger than any dimension that is worth computing on the CPU.
var steps = []int{1000003, 1000033, 1000037, 1000039, 1000081, 1000099, 1000117, 1000121, 1000133, 1000151, 1000159}

// compute adds up the result in its array, which has zeros. The products are added in an order that depends on the salt,
// so that in single precision each algorithm rounds in its own way.
func (c convolution) compute(d direction, x, w, y array, salt uint64) {
	filterSize := product(w.dims[1:])
	terms, step := len(y.values)*filterSize, steps[salt%uint64(len(steps))]
	filtersInGroup := w.dims[0] / (x.dims[1] / w.dims[1])
	inX, inW, inY := make([]int, len(x.dims)), make([]int, len(w.dims)), make([]int, len(y.dims))
	term := int(salt / uint64(len(steps)) % uint64(terms))
	for range terms {
		term = (term + step) % terms
		yPlace := term / filterSize
		position(inY, y.dims, yPlace)
		wPlace := inY[1]*filterSize + term%filterSize
		position(inW, w.dims, wPlace)
		inX[0], inX[1] = inY[0], inY[1]/filtersInGroup*w.dims[1]+inW[1]
		if !c.locate(inX[2:], x.dims[2:], inW[2:], w.dims[2:], inY[2:]) {
			continue
		}
		xValue, wValue, yValue := &x.values[x.broadcastPlace(inX)], &w.values[wPlace], &y.values[yPlace]
		switch d {
		case forward:
			*yValue = c.round(*yValue + *xValue**wValue)
		case backwardData:
			*xValue = c.round(*xValue + *yValue**wValue)
		case backwardFilter:
			*wValue = c.round(*wValue + *xValue**yValue)
		}
	}
}

// locate fills in the spatial indices of the input that a filter's tap meets for an output, and reports whether they are outside the padding.
func (c convolution) locate(input, inputDims, tap, filterDims, output []int) bool {
	for i, offset := range tap {
		if c.flipped {
			offset = filterDims[i] - 1 - offset
		}
		input[i] = output[i]*c.strides[i] - c.before[i] + offset*c.dilations[i]
		if input[i] < 0 || input[i] >= inputDims[i] {
			return false
		}
	}
	return true
}

func (c convolution) round(sum float64) float64 {
	if c.computeType == dnn.CUDNN_DATA_DOUBLE {
		return sum
	}
	return float64(float32(sum))
}
