package blas

import "math"

// epilogue is a cublasLtEpilogue_t, whose bits each stand for one step.
type epilogue int64

const (
	noEpilogue epilogue = 1 << iota
	relu
	bias
	reluGradient
	biasGradient
	gelu
	geluGradient
	auxiliary
	gradientOfA
	gradientOfB
)

var epilogues = []epilogue{
	noEpilogue, bias, relu, relu | bias, relu | auxiliary, relu | auxiliary | bias, gelu, gelu | bias, gelu | auxiliary, gelu | auxiliary | bias,
	reluGradient | auxiliary, reluGradient | auxiliary | biasGradient, geluGradient | auxiliary, geluGradient | auxiliary | biasGradient,
	gradientOfA, gradientOfB,
}

func (e epilogue) has(steps epilogue) bool { return e&steps != 0 }

// writes reports whether a product writes the memory that one of its attributes points to.
func (e epilogue) writes(attribute string) bool {
	switch attribute {
	case "BIAS_POINTER":
		return e.has(biasGradient | gradientOfA | gradientOfB)
	case "EPILOGUE_AUX_POINTER":
		return e.has(auxiliary) && e.has(relu|gelu)
	}
	return attribute == "AMAX_D_POINTER" || attribute == "EPILOGUE_AUX_AMAX_POINTER" || attribute == "D_OUT_SCALE_POINTER"
}

func (e epilogue) check(p *ltProduct) {
	valid(p.operation["BIAS_POINTER"] != 0 || !e.has(bias|biasGradient|gradientOfA|gradientOfB))
	if !e.has(auxiliary) {
		return
	}
	unit, ld := int64(8), p.operation["EPILOGUE_AUX_LD"]
	if e.has(relu | reluGradient) {
		unit = 128
	}
	valid(p.operation["EPILOGUE_AUX_POINTER"] != 0 && ld >= p.d.rows && ld%unit == 0 && p.operation["EPILOGUE_AUX_BATCH_STRIDE"]%unit == 0)
}

// typeOr returns the type that an attribute gives, unless it is unset.
func typeOr(attribute int64, otherwise dataType) dataType {
	if attribute < 0 {
		return otherwise
	}
	return dataType(attribute)
}

// geluOf returns the approximation of GELU by tanh, and its derivative.
func geluOf(x float64) (value, derivative float64) {
	const cubic = 0.044715
	factor := math.Sqrt(2 / math.Pi)
	t := math.Tanh(factor * (x + cubic*x*x*x))
	return x * (1 + t) / 2, (1+t)/2 + x*(1-t*t)*factor*(1+3*cubic*x*x)/2
}

// apply changes the values of one member of a batch, which are in the order of its columns.
func (e epilogue) apply(d device, p *ltProduct, batch int64, values []complex128) {
	if e == noEpilogue {
		return
	}
	usual := p.c.kind
	if usual == int8Type {
		usual = real32
	}
	o := p.operation
	biases := operand{address: uint64(o["BIAS_POINTER"]), kind: typeOr(o["BIAS_DATA_TYPE"], usual), rowStep: 1, batchStep: o["BIAS_BATCH_STRIDE"]}.member(d, batch)
	inputs := operand{
		address: uint64(o["EPILOGUE_AUX_POINTER"]), kind: typeOr(o["EPILOGUE_AUX_DATA_TYPE"], usual),
		rowStep: 1, columnStep: o["EPILOGUE_AUX_LD"], batchStep: o["EPILOGUE_AUX_BATCH_STRIDE"],
	}
	// For ReLU the auxiliary memory has a bit for each element.
	maskBit := func(row, column int64) (*byte, byte) {
		index := uint64(batch*inputs.batchStep + column*inputs.columnStep + row)
		return &d.bytes(inputs.address+index/8, 1)[0], 1 << (index % 8)
	}
	each(p.d.rows, p.d.columns, func(row, column int64) {
		x := real(values[row+column*p.d.rows])
		if e.has(bias) {
			x += real(biases.get(d, row, 0))
		}
		switch {
		case e.has(relu) && e.has(auxiliary):
			mask, bit := maskBit(row, column)
			*mask &^= bit
			if x > 0 {
				*mask |= bit
			}
		case e.has(gelu) && e.has(auxiliary):
			inputs.member(d, batch).set(d, row, column, complex(x, 0))
		}
		switch {
		case e.has(relu):
			x = max(x, 0)
		case e.has(gelu):
			x, _ = geluOf(x)
		case e.has(reluGradient):
			if mask, bit := maskBit(row, column); *mask&bit == 0 {
				x = 0
			}
		case e.has(geluGradient):
			_, derivative := geluOf(real(inputs.member(d, batch).get(d, row, column)))
			x *= derivative
		}
		values[row+column*p.d.rows] = complex(x, 0)
	})
	switch {
	case e.has(biasGradient):
		storeSums(d, biases, p.d.rows, p.d.columns, func(row, column int64) complex128 { return values[row+column*p.d.rows] })
	case e.has(gradientOfA):
		storeSums(d, biases, p.a.rows, p.a.columns, func(row, i int64) complex128 { return p.a.member(d, batch).get(d, row, i) })
	case e.has(gradientOfB):
		storeSums(d, biases, p.b.columns, p.b.rows, func(column, i int64) complex128 { return p.b.member(d, batch).get(d, i, column) })
	}
}

// storeSums sets each element of a vector to a sum of some terms.
func storeSums(d device, vector operand, length, terms int64, term func(index, i int64) complex128) {
	for index := range length {
		var total complex128
		for i := range terms {
			total += term(index, i)
		}
		vector.set(d, index, 0, total)
	}
}
