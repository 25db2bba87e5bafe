package blas

import (
	"math"
	"slices"

	"durans/internal/api/cuda/abi"
	"durans/test/cudasim/maths"
)

// layout is a matrix as a cublasLtMatrixLayout_t describes it, after an operation.
type layout struct {
	operand
	rows, columns, batchCount int64
	// computable says that exact mode knows the layout's type and order.
	computable bool
}

// The first values of cublasLtOrder_t, and the last.
const (
	byColumns = iota
	byRows
	by32Columns
	lastOrder = 4
)

// layoutOf returns the matrix that a call has under a name, which has no address if the call takes only its layout.
func layoutOf(c *maths.Call, name string, operation int64) layout {
	values := layoutKind.of(c, name+"desc")
	l := layout{rows: values["ROWS"], columns: values["COLS"], batchCount: values["BATCH_COUNT"]}
	l.kind, l.batchStep, l.isList = dataType(values["TYPE"]), values["STRIDED_BATCH_OFFSET"], values["BATCH_MODE"] == 1
	if c.Has(name) {
		l.address = c.Word(name)
	}
	ld, order, least := values["LD"], values["ORDER"], 32*l.rows
	switch order {
	case byColumns:
		l.rowStep, l.columnStep, least = 1, ld, l.rows
	case byRows:
		l.rowStep, l.columnStep, least = ld, 1, l.columns
	case by32Columns:
		l.tile, l.columnStep = 32, ld
	}
	isRepeated := ld == 0 && name == "C" && c.Has("Ddesc") // a product may add one column or row to every other
	valid(l.rows >= 0 && l.columns >= 0 && l.batchCount >= 0 && order >= 0 && order <= lastOrder && (ld >= least || isRepeated))
	l.computable = order <= by32Columns && l.kind.size() > 0 && values["PLANE_OFFSET"] == 0
	l.operand = l.applying(operation)
	if l.transposed {
		l.rows, l.columns = l.columns, l.rows
	}
	return l
}

func isNarrow(t dataType) bool { return t == e4m3 || t == e5m2 || t == e2m1 }

// ltSupports reports whether NVIDIA's manual lists the types of a product.
func ltSupports(compute computeType, scale, a, b, c, d dataType) bool {
	switch {
	case isNarrow(a) || isNarrow(b):
		isWide := slices.Contains([]dataType{real16, bfloat16, real32}, c)
		return isNarrow(a) && isNarrow(b) && (a != e5m2 || b != e5m2) && compute == compute32F && scale == real32 && isWide && (d == c || isNarrow(d))
	case compute.plain() == compute32I && c == int8Type:
		return a == int8Type && b == int8Type && d == c && scale == real32
	}
	return a == b && c == d && compute.supports(a, c) && scale == compute.accumulator(c)
}

// ltProduct is the descriptors of a product, once they have been checked.
type ltProduct struct {
	operation  attributes
	a, b, c, d layout
}

func readProduct(c *maths.Call) *ltProduct {
	operation := matmulKind.of(c, "operation")
	p := &ltProduct{operation, layoutOf(c, "A", operation["TRANSA"]), layoutOf(c, "B", operation["TRANSB"]), layoutOf(c, "C", asIs), layoutOf(c, "D", asIs)}
	valid(p.a.columns == p.b.rows && p.a.rows == p.d.rows && p.b.columns == p.d.columns && p.c.rows == p.d.rows && p.c.columns == p.d.columns)
	for _, l := range []layout{p.a, p.b, p.c} {
		valid(l.batchCount == p.d.batchCount)
	}
	valid(operation["POINTER_MODE"] >= hostScalars && operation["POINTER_MODE"] <= alphaVectorBetaHost && operation["SM_COUNT_TARGET"] >= 0)
	valid(slices.Contains(epilogues, epilogue(operation["EPILOGUE"])))
	maths.Require(operation["TRANSC"] == asIs, notSupported)
	maths.Require(ltSupports(computeType(operation["COMPUTE_TYPE"]), dataType(operation["SCALE_TYPE"]), p.a.kind, p.b.kind, p.c.kind, p.d.kind), notSupported)
	return p
}

// ltScalar returns alpha or beta.
func ltScalar(c *maths.Call, operation attributes, name string) scalar {
	mode, kind := operation["POINTER_MODE"], dataType(operation["SCALE_TYPE"])
	if mode == alphaVectorBetaZero && name == "beta" {
		return scalar{}
	}
	valid(c.Word(name) != 0)
	maths.Require(kind.size() > 0, notSupported)
	if !isOnDevice(mode, name) {
		return scalar{value: kind.decode(c.Host(name, kind.size()))}
	}
	values := &operand{address: c.Word(name), kind: kind}
	if mode != deviceScalars {
		values.rowStep = 1
	}
	if mode == alphaVectorBetaHost {
		values.batchStep = operation["ALPHA_VECTOR_BATCH_STRIDE"]
	}
	return scalar{onDevice: values}
}

// chooseAlgorithm returns the call's algorithm or, if it has none, the best for its pointers and workspace.
func chooseAlgorithm(c *maths.Call, p *ltProduct) algorithm {
	if c.Word("algo") != 0 {
		return *algorithmOf(c)
	}
	preference := preferenceKind.make(c).values
	preference["MAX_WORKSPACE_BYTES"] = c.Int("workspaceSize")
	for _, name := range []string{"A", "B", "C", "D"} {
		preference["MIN_ALIGNMENT_"+name+"_BYTES"] = alignmentOf(c.Int(name))
	}
	return rank(c, p, preference)[0]
}

func ltMatmul(c *maths.Call) {
	r := recordLt(c)
	work := r.Finish()
	p := readProduct(c)
	a := chooseAlgorithm(c, p)
	work.Values = append(work.Values, abi.BytesOf(&a.configuration)...)
	valid(c.Word("workspace")%256 == 0 && (c.Word("workspace") != 0 || c.Word("workspaceSize") == 0))
	valid(c.Word("workspaceSize") >= uint64(a.workspaceSize()))
	for i, address := range []int64{c.Int("A"), c.Int("B"), c.Int("C") | c.Int("D"), p.operation["BIAS_POINTER"]} {
		maths.Require(p.d.isList || alignmentOf(address) >= int64(a.alignments[i]), notSupported)
	}
	epilogue(p.operation["EPILOGUE"]).check(p)
	j := p.job(ltScalar(c, p.operation, "alpha"), ltScalar(c, p.operation, "beta"), int64(a.configuration[algorithmID]))
	enqueue(c, 0, abi.CUstream(c.Word("stream")), work, j, c.Word("workspace"), c.Word("workspaceSize"))
}

// The values of cublasLtMatmulMatrixScale_t that exact mode knows.
const (
	oneScale     = 0
	scalePerLine = 3
)

// scale returns the factor that an operation has for a line of a matrix.
func (p *ltProduct) scale(d device, matrix string, line int64) complex128 {
	factors := operand{address: uint64(p.operation[matrix+"_SCALE_POINTER"]), kind: real32}
	if factors.address == 0 {
		return 1
	}
	if p.operation[matrix+"_SCALE_MODE"] == scalePerLine {
		factors.rowStep = 1
	}
	return factors.get(d, line, 0)
}

func (p *ltProduct) computable() bool {
	for _, matrix := range []string{"A", "B", "C", "D"} {
		if mode := p.operation[matrix+"_SCALE_MODE"]; mode != oneScale && mode != scalePerLine {
			return false
		}
	}
	const fullMatrix = 2
	hasRareScales := p.operation["EPILOGUE_AUX_SCALE_POINTER"]|p.operation["EPILOGUE_AUX_AMAX_POINTER"]|p.operation["D_OUT_SCALE_POINTER"] != 0
	return p.a.computable && p.b.computable && p.c.computable && p.d.computable && p.operation["FILL_MODE"] == fullMatrix && !hasRareScales
}

// job returns nil if exact mode cannot compute the product.
func (p *ltProduct) job(alpha, beta scalar, first int64) job {
	if !p.computable() {
		return nil
	}
	sums := product{m: p.d.rows, n: p.d.columns, k: p.a.columns, a: p.a.operand, b: p.b.operand, first: first, result: p.c.kind}
	sums.compute = computeType(p.operation["COMPUTE_TYPE"])
	ending := epilogue(p.operation["EPILOGUE"])
	return func(d device) {
		var largest float64
		for batch := range p.d.batchCount {
			sum := sums.sums(d, batch)
			values := make([]complex128, sums.m*sums.n)
			each(sums.m, sums.n, func(row, column int64) {
				value := scaled(alpha.get(d, batch, row)*p.scale(d, "A", row)*p.scale(d, "B", column), func() complex128 { return sum(row, column) })
				value += scaled(beta.get(d, batch, row)*p.scale(d, "C", 0), func() complex128 { return p.c.member(d, batch).get(d, row, column) })
				values[row+column*sums.m] = value
			})
			ending.apply(d, p, batch, values)
			each(sums.m, sums.n, func(row, column int64) {
				value := values[row+column*sums.m]
				largest = math.Max(largest, magnitude(value))
				p.d.member(d, batch).set(d, row, column, scaled(p.scale(d, "D", 0), func() complex128 { return value }))
			})
		}
		if address := p.operation["AMAX_D_POINTER"]; address != 0 {
			operand{address: uint64(address), kind: real32}.set(d, 0, 0, complex(largest, 0))
		}
	}
}

func ltTransform(c *maths.Call) {
	work := recordLt(c).Finish()
	operation := transformKind.of(c, "operation")
	valid(operation["POINTER_MODE"] >= hostScalars && operation["POINTER_MODE"] <= alphaVectorBetaHost)
	a, result := layoutOf(c, "A", operation["TRANSA"]), layoutOf(c, "C", asIs)
	alpha, b, beta := ltScalar(c, operation, "alpha"), a, scalar{}
	if c.Word("B") != 0 {
		b, beta = layoutOf(c, "B", operation["TRANSB"]), ltScalar(c, operation, "beta")
	}
	for _, l := range []layout{a, b} {
		valid(l.rows == result.rows && l.columns == result.columns && l.batchCount == result.batchCount)
	}
	var j job
	if a.computable && b.computable && result.computable {
		j = func(d device) {
			for batch := range result.batchCount {
				sum(d, batch, result.rows, result.columns, alpha, a.operand, beta, b.operand, result.operand)
			}
		}
	}
	enqueue(c, 0, abi.CUstream(c.Word("stream")), work, j, 0, 0)
}
