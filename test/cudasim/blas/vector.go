package blas

import (
	"math"
	"math/cmplx"
)

func axpy(c *call) job {
	n := c.Int("n")
	x, y, alpha := c.vector("x", n), c.vector("y", n), c.scalar("alpha", 0)
	return func(d device) { sum(d, 0, n, 1, alpha, x, scalar{value: 1}, y, y) }
}

// forwards returns x and its length, for the calls that do nothing unless its step is positive.
func (c *call) forwards() (x operand, n int64) {
	if c.Int("incx") > 0 {
		n = c.Int("n")
	}
	return c.vector("x", n), n
}

func scal(c *call) job {
	x, n := c.forwards()
	alpha := c.scalar("alpha", 0)
	return func(d device) { sum(d, 0, n, 1, alpha, x, scalar{}, x, x) }
}

func copyVector(c *call) job {
	n := c.Int("n")
	x, y := c.vector("x", n), c.vector("y", n)
	return func(d device) { sum(d, 0, n, 1, scalar{value: 1}, x, scalar{}, y, y) }
}

func swap(c *call) job {
	n := c.Int("n")
	x, y := c.vector("x", n), c.vector("y", n)
	return func(d device) {
		for i := range n {
			first, second := x.get(d, i, 0), y.get(d, i, 0)
			x.set(d, i, 0, second)
			y.set(d, i, 0, first)
		}
	}
}

func dot(conjugate bool) func(*call) job {
	return func(c *call) job {
		n := c.Int("n")
		x, y := c.vector("x", n), c.vector("y", n)
		x.conjugate = conjugate
		return c.storing(func(d device) (total complex128) {
			for i := range n {
				total += x.get(d, i, 0) * y.get(d, i, 0)
			}
			return total
		})
	}
}

func nrm2(c *call) job {
	x, n := c.forwards()
	return c.storing(func(d device) complex128 {
		var norm float64
		for i := range n {
			norm = math.Hypot(norm, cmplx.Abs(x.get(d, i, 0)))
		}
		return complex(norm, 0)
	})
}

// magnitude is how BLAS measures an element.
func magnitude(value complex128) float64 { return math.Abs(real(value)) + math.Abs(imag(value)) }

func asum(c *call) job {
	x, n := c.forwards()
	return c.storing(func(d device) complex128 {
		var total float64
		for i := range n {
			total += magnitude(x.get(d, i, 0))
		}
		return complex(total, 0)
	})
}

// extreme finds the first element whose magnitude, times a sign, is the largest. It counts from one.
func extreme(sign float64) func(*call) job {
	return func(c *call) job {
		x, n := c.forwards()
		return c.storing(func(d device) complex128 {
			position, best := int64(0), math.Inf(-1)
			for i := range n {
				if value := sign * magnitude(x.get(d, i, 0)); value > best {
					position, best = i+1, value
				}
			}
			return complex(float64(position), 0)
		})
	}
}
