package blas

import "durans/test/cudasim/maths"

// substitute replaces each column of b by the solution of a triangular system. Whether a is upper is said of it after its operation.
func substitute(d device, a, b operand, n, columns int64, upper, unit bool) {
	for column := range columns {
		for step := range n {
			row, from, to := step, int64(0), step
			if upper {
				row, from, to = n-1-step, n-step, n
			}
			value := b.get(d, row, column)
			for i := from; i < to; i++ {
				value -= a.get(d, row, i) * b.get(d, i, column)
			}
			if !unit {
				value /= a.get(d, row, row)
			}
			b.set(d, row, column, value)
		}
	}
}

func trsm(c *call) job {
	side, diagonal := c.Int("side"), c.Int("diag")
	valid((side == 0 || side == 1) && (diagonal == 0 || diagonal == 1))
	rows, columns := c.Int("m"), c.Int("n")
	b := c.matrix("B", asIs, rows, columns, 0)
	if side == 1 { // a solution on the right is one on the left, with both matrices transposed
		rows, columns, b.transposed = columns, rows, true
	}
	a := c.matrix("A", c.Int("trans"), rows, rows, 0)
	a.transposed = a.transposed != b.transposed
	upper, alpha, count := c.isUpper() != a.transposed, c.scalar("alpha", 0), c.batchCount()
	return func(d device) {
		for batch := range count {
			sum(d, batch, rows, columns, alpha, b, scalar{}, b, b)
			if alpha.get(d, 0, 0) != 0 {
				substitute(d, a.member(d, batch), b.member(d, batch), rows, columns, upper, diagonal == 1)
			}
		}
	}
}

// integers returns a list of ints in device memory, with one column for each member of a batch.
func (c *call) integers(name string, rows int64) operand {
	return operand{address: c.Word(name), kind: int32Type, rowStep: 1, columnStep: rows}
}

func swapRows(d device, o operand, first, second, columns int64) {
	for column := range columns {
		a, b := o.get(d, first, column), o.get(d, second, column)
		o.set(d, first, column, b)
		o.set(d, second, column, a)
	}
}

func getrf(c *call) job {
	n := c.Int("n")
	matrices, pivots, infos, count := c.matrix("A", asIs, n, n, 0), c.integers("pivots", n), c.integers("infos", 1), c.batchCount()
	return func(d device) {
		for batch := range count {
			a := matrices.member(d, batch)
			var singular int64
			for k := range n {
				if pivots.address != 0 {
					pivots.set(d, k, batch, complex(float64(choosePivot(d, a, k, n)+1), 0))
				}
				if a.get(d, k, k) != 0 {
					eliminate(d, a, k, n)
				} else if singular == 0 {
					singular = k + 1
				}
			}
			infos.set(d, 0, batch, complex(float64(singular), 0))
		}
	}
}

// choosePivot brings up to row k the row with the largest element in column k, and returns that row's former index.
func choosePivot(d device, a operand, k, n int64) int64 {
	best := k
	for row := k; row < n; row++ {
		if magnitude(a.get(d, row, k)) > magnitude(a.get(d, best, k)) {
			best = row
		}
	}
	swapRows(d, a, k, best, n)
	return best
}

func eliminate(d device, a operand, k, n int64) {
	for row := k + 1; row < n; row++ {
		factor := a.get(d, row, k) / a.get(d, k, k)
		a.set(d, row, k, factor)
		for column := k + 1; column < n; column++ {
			a.set(d, row, column, a.get(d, row, column)-factor*a.get(d, k, column))
		}
	}
}

// atLeast ends the call, and gives the argument's position in info, unless an argument has some value or more. The handle is not counted.
func (c *call) atLeast(name string, least int64) {
	valid(c.Word("info") != 0)
	if c.Int(name) < least {
		putInt(c.Call, "info", -int32(c.Named(name)))
		maths.Fail(invalidValue)
	}
}

func getrs(c *call) job {
	n, columns := c.Int("n"), c.Int("nrhs")
	c.atLeast("n", 0)
	c.atLeast("nrhs", 0)
	c.atLeast("lda", max(1, n))
	c.atLeast("ldb", max(1, n))
	factors, sides, pivots, count := c.matrix("A", c.Int("trans"), n, n, 0), c.matrix("B", asIs, n, columns, 0), c.integers("pivots", n), c.batchCount()
	return func(d device) {
		for batch := range count {
			a, b := factors.member(d, batch), sides.member(d, batch)
			exchange := func(row int64) {
				if pivots.address != 0 {
					swapRows(d, b, row, int64(real(pivots.get(d, row, batch)))-1, columns)
				}
			}
			for row := int64(0); row < n && !a.transposed; row++ {
				exchange(row)
			}
			// The lower factor has the ones on its diagonal.
			substitute(d, a, b, n, columns, false, !a.transposed)
			substitute(d, a, b, n, columns, true, a.transposed)
			for row := n - 1; row >= 0 && a.transposed; row-- {
				exchange(row)
			}
		}
	}
}

// geqrf and gels only check their arguments.

func geqrf(c *call) job {
	c.atLeast("m", 0)
	c.atLeast("n", 0)
	c.atLeast("lda", max(1, c.Int("m")))
	c.atLeast("batchCount", 0)
	return nil
}

func gels(c *call) job {
	geqrf(c)
	c.atLeast("nrhs", 0)
	c.atLeast("ldc", max(1, c.Int("m")))
	maths.Require(c.Int("trans") == asIs && c.Int("m") >= c.Int("n"), notSupported)
	return nil
}
