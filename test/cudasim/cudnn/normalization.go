package cudnn

import "math"

// statistics has the means and the inverse standard deviations of the sets of elements that are normalised together.
// Both arrays have one element along each dimension that is averaged over.
type statistics struct{ mean, inverseDeviation array }

// eachElement calls visit with the place and the indices of each of an array's elements.
func (a array) eachElement(visit func(place int, indices []int)) {
	indices := make([]int, len(a.dims))
	for place := range a.values {
		position(indices, a.dims, place)
		visit(place, indices)
	}
}

func (a array) at(indices []int) float64 { return a.values[a.broadcastPlace(indices)] }

// moments returns the means and the biased variances of x, with the given dimensions.
func moments(x array, dims []int) (mean, variance array) {
	mean, variance = zeros(dims), zeros(dims)
	count := float64(len(x.values) / len(mean.values))
	x.eachElement(func(place int, indices []int) { mean.values[mean.broadcastPlace(indices)] += x.values[place] / count })
	x.eachElement(func(place int, indices []int) {
		deviation := x.values[place] - mean.at(indices)
		variance.values[variance.broadcastPlace(indices)] += deviation * deviation / count
	})
	return mean, variance
}

func statisticsOf(mean, variance array, epsilon float64) statistics {
	s := statistics{mean, zeros(variance.dims)}
	for i, v := range variance.values {
		s.inverseDeviation.values[i] = 1 / math.Sqrt(v+epsilon)
	}
	return s
}

func (s statistics) standardize(value float64, indices []int) float64 {
	return (value - s.mean.at(indices)) * s.inverseDeviation.at(indices)
}

func (s statistics) normalize(x, scale, bias array) array {
	y := zeros(x.dims)
	x.eachElement(func(place int, indices []int) {
		y.values[place] = s.standardize(x.values[place], indices)*scale.at(indices) + bias.at(indices)
	})
	return y
}

// gradients returns those of a batch normalisation, whose scale has the dimensions of its statistics.
func (s statistics) gradients(x, dy, scale array) (dx, dScale, dBias array) {
	dx, dScale, dBias = zeros(x.dims), zeros(scale.dims), zeros(scale.dims)
	count := float64(len(x.values) / len(scale.values))
	x.eachElement(func(place int, indices []int) {
		dBias.values[scale.broadcastPlace(indices)] += dy.values[place]
		dScale.values[scale.broadcastPlace(indices)] += dy.values[place] * s.standardize(x.values[place], indices)
	})
	x.eachElement(func(place int, indices []int) {
		centred := dy.values[place] - (dBias.at(indices)+s.standardize(x.values[place], indices)*dScale.at(indices))/count
		dx.values[place] = centred * scale.at(indices) * s.inverseDeviation.at(indices)
	})
	return dx, dScale, dBias
}
