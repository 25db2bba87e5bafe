package blas

import (
	"slices"

	"durans/test/cudasim/maths"
)

// computeType is a cublasComputeType_t.
type computeType int64

const (
	compute16F  computeType = 64
	compute32F  computeType = 68
	compute64F  computeType = 70
	compute32I  computeType = 72
	fast16F     computeType = 74
	fast16BF    computeType = 75
	fastTF32    computeType = 77
	emulated32F computeType = 78
	emulated64F computeType = 79
)

// plain returns the type that a pedantic one is a form of.
func (t computeType) plain() computeType {
	if slices.Contains([]computeType{compute16F, compute32F, compute64F, compute32I}, t-1) {
		return t - 1
	}
	return t
}

// accumulator returns the type of the sums, and of cuBLAS's scalars, for a type of result. It is -1 if the compute type is not known.
func (t computeType) accumulator(result dataType) dataType {
	single, double := real32, real64
	if result.isComplex() {
		single, double = complex32, complex64
	}
	switch t.plain() {
	case compute16F:
		return real16
	case compute32I:
		return int32Type
	case compute32F, fast16F, fast16BF, fastTF32, emulated32F:
		return single
	case compute64F, emulated64F:
		return double
	}
	return -1
}

// supports reports whether NVIDIA's manual lists a type of input and of result for the compute type.
func (t computeType) supports(input, result dataType) bool {
	pairs := [][2]dataType{{real32, real32}, {complex32, complex32}}
	switch t.plain() {
	case compute16F:
		pairs = [][2]dataType{{real16, real16}}
	case compute32I:
		pairs = [][2]dataType{{int8Type, int32Type}}
	case compute64F, emulated64F:
		pairs = [][2]dataType{{real64, real64}, {complex64, complex64}}
	case compute32F:
		pairs = append(pairs, [][2]dataType{
			{real16, real16}, {bfloat16, bfloat16}, {real16, real32}, {bfloat16, real32}, {int8Type, real32}, {complex8I, complex32},
		}...)
	}
	return t.accumulator(result) >= 0 && slices.Contains(pairs, [2]dataType{input, result})
}

// product is the sum over k that all forms of GEMM have in common.
type product struct {
	m, n, k int64
	a, b    operand
	compute computeType
	result  dataType
	// first is the term that each sum begins with. It depends on the algorithm, and shows in the result's low bits.
	first int64
}

// inputBits has the significant bits that some compute types keep of their inputs.
var inputBits = map[computeType]int{fast16F: 11, fastTF32: 11, fast16BF: 8}

func (p *product) load(d device, o operand, rows, columns int64) []complex128 {
	values := make([]complex128, rows*columns)
	each(rows, columns, func(row, column int64) {
		value := o.get(d, row, column)
		if bits := inputBits[p.compute]; bits != 0 {
			value = complex(keepBits(real(value), bits), keepBits(imag(value), bits))
		}
		values[row+column*rows] = value
	})
	return values
}

// sums returns a function that gives each element of the product for one member of the batch. Its first call reads the inputs.
func (p *product) sums(d device, batch int64) func(row, column int64) complex128 {
	var a, b []complex128
	accumulator := p.compute.accumulator(p.result)
	return func(row, column int64) (sum complex128) {
		if a == nil {
			a, b = p.load(d, p.a.member(d, batch), p.m, p.k), p.load(d, p.b.member(d, batch), p.k, p.n)
		}
		for step := range p.k {
			i := (p.first + step) % p.k
			sum = accumulator.round(sum + a[row+i*p.m]*b[i+column*p.k])
		}
		return sum
	}
}

// update sets c to alpha times the product plus beta times c, for one member of the batch and the elements that are wanted.
func (p *product) update(d device, batch int64, alpha, beta scalar, c operand, wanted func(row, column int64) bool) {
	sum := p.sums(d, batch)
	each(p.m, p.n, func(row, column int64) {
		if wanted != nil && !wanted(row, column) {
			return
		}
		c := c.member(d, batch)
		value := scaled(alpha.get(d, batch, row), func() complex128 { return sum(row, column) })
		c.set(d, row, column, value+scaled(beta.get(d, batch, row), func() complex128 { return c.get(d, row, column) }))
	})
}

// computeType returns the call's compute type, which its scalars imply if it has no such parameter.
func (c *call) computeType() computeType {
	compute := map[dataType]computeType{real16: compute16F, real32: compute32F, real64: compute64F}[c.typeOf("alpha").part()]
	compute = computeType(c.IntOr("computeType", int64(compute)))
	if compute == compute32F && c.handle.usesTF32() && c.typeOf("A").part() == real32 && c.Has("B") {
		return fastTF32
	}
	return compute
}

// The values of cublasGemmAlgo_t that stand for no one algorithm.
const (
	defaultAlgorithm = -1
	autotune         = 999
)

func gemm(c *call) job {
	algorithm := c.IntOr("algo", defaultAlgorithm)
	valid(algorithm >= defaultAlgorithm && algorithm <= 23 || algorithm >= 99 && algorithm <= 115 || algorithm == autotune)
	if algorithm == autotune { // the timings would decide
		algorithm = int64(c.Settings().Seed % 24)
	}
	valid(c.IntOr("groupCount", 0) >= 0)
	var jobs []job
	var first int64
	for group := range c.groupCount() {
		count := c.batchCount()
		if c.Has("groupSize") {
			count = c.number("groupSize", group)
			valid(count >= 0)
		}
		jobs = append(jobs, c.gemmGroup(group, first, count, algorithm))
		first += count
	}
	return func(d device) {
		for _, j := range jobs {
			j(d)
		}
	}
}

func (c *call) gemmGroup(group int, first, count, algorithm int64) job {
	p := product{m: c.number("m", group), n: c.number("n", group), k: c.number("k", group), compute: c.computeType(), first: algorithm + 1}
	p.a, p.b = c.matrix("A", c.number("transa", group), p.m, p.k, group), c.matrix("B", c.number("transb", group), p.k, p.n, group)
	result := c.matrix("C", asIs, p.m, p.n, group)
	p.result = result.kind
	maths.Require(p.a.kind == p.b.kind && p.compute.supports(p.a.kind, p.result), notSupported)
	if p.compute.plain() == compute32I {
		maths.Require(p.a.columnStep%4 == 0 && p.b.columnStep%4 == 0 && p.a.address%4 == 0 && p.b.address%4 == 0, notSupported)
	}
	alpha, beta := c.scalar("alpha", group), c.scalar("beta", group)
	return func(d device) {
		for batch := range count {
			p.update(d, first+batch, alpha, beta, result, nil)
		}
	}
}

func gemv(c *call) job {
	p := product{m: c.Int("m"), n: 1, k: c.Int("n"), compute: c.computeType()}
	if c.Int("trans") != asIs {
		p.m, p.k = p.k, p.m
	}
	valid(c.Int("incx") != 0 && c.Int("incy") != 0)
	p.a, p.b = c.matrix("A", c.Int("trans"), p.m, p.k, 0), c.vector("x", p.k)
	y, alpha, beta, count := c.vector("y", p.m), c.scalar("alpha", 0), c.scalar("beta", 0), c.batchCount()
	p.result = y.kind
	return func(d device) {
		for batch := int64(0); batch < count && p.k > 0; batch++ { // with no columns, BLAS leaves y as it is
			p.update(d, batch, alpha, beta, y, nil)
		}
	}
}

// isUpper reads the call's cublasFillMode_t.
func (c *call) isUpper() bool {
	valid(c.Int("uplo") == 0 || c.Int("uplo") == 1)
	return c.Int("uplo") == 1
}

func syrk(c *call) job {
	p := product{m: c.Int("n"), n: c.Int("n"), k: c.Int("k"), compute: c.computeType()}
	p.a = c.matrix("A", c.Int("trans"), p.m, p.k, 0)
	valid(!p.a.conjugate || !p.a.kind.isComplex())
	p.b = p.a
	p.b.transposed = !p.a.transposed
	result, alpha, beta, upper := c.matrix("C", asIs, p.m, p.n, 0), c.scalar("alpha", 0), c.scalar("beta", 0), c.isUpper()
	p.result = result.kind
	return func(d device) {
		p.update(d, 0, alpha, beta, result, func(row, column int64) bool { return row == column || (row < column) == upper })
	}
}

// sum sets c to alpha times a plus beta times b.
func sum(d device, batch, rows, columns int64, alpha scalar, a operand, beta scalar, b, c operand) {
	each(rows, columns, func(row, column int64) {
		first := scaled(alpha.get(d, batch, row), func() complex128 { return a.member(d, batch).get(d, row, column) })
		second := scaled(beta.get(d, batch, row), func() complex128 { return b.member(d, batch).get(d, row, column) })
		c.member(d, batch).set(d, row, column, first+second)
	})
}

func geam(c *call) job {
	m, n := c.Int("m"), c.Int("n")
	a, b, result := c.matrix("A", c.Int("transa"), m, n, 0), c.matrix("B", c.Int("transb"), m, n, 0), c.matrix("C", asIs, m, n, 0)
	for _, input := range []operand{a, b} {
		valid(input.address != result.address || !input.transposed && input.columnStep == result.columnStep)
	}
	alpha, beta := c.scalar("alpha", 0), c.scalar("beta", 0)
	return func(d device) { sum(d, 0, m, n, alpha, a, beta, b, result) }
}
