package opaque

import (
	"cmp"
	"encoding/binary"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"durans/test/cudasim/interp"
)

// elementwise is a launch of one of PyTorch's elementwise kernels.
type elementwise struct {
	*Mixer
	functor  []byte
	operands []uint64 // the result, and then the inputs
	count    uint64   // of the result's elements, or zero if they need not be adjacent
}

var (
	pointerArray = regexp.MustCompile(`^std::array<char\*, (\d+)ul>$`)
	// lambdaParams gives the parameters of the last lambda in a text.
	lambdaParams = regexp.MustCompile(`.*\{lambda\(([^()]*)\)#\d+\}`)
	// withResult gives the type of the inputs and of the result, for a functor that names both.
	withResult   = regexp.MustCompile(`^at::native::(?:Binary|[AB]Unary)Functor<([\w: ]+), [\w: ]+, ([\w: ]+), `)
	stridedLoop  = regexp.MustCompile(`^at::native::gpu_kernel_impl(?:_nocast)?<(.*?) ?>\(at::TensorIteratorBase&, .* const&\)::\{lambda\(int(?:, bool)?\)#\d+\}$`)
	randomKind   = regexp.MustCompile(`distribution_nullary_kernel<([\w: ]+),`)
	movesIndices = regexp.MustCompile(`^at::native::_cuda_scatter_gather_internal_kernel<\w+, at::native::OpaqueType<8>`)
	givesFlags   = regexp.MustCompile(`Compare|compare_|logical_|isnan|isposinf|isneginf|signbit`)
	outputsCount = regexp.MustCompile(`^(\d+),`)
)

// addElementwise reports whether it knows the kernel, which has a name and the arguments of a template.
func (plan *Plan) addElementwise(name, arguments string, params []param) bool {
	switch {
	case len(params) >= 3 && pointerArray.MatchString(params[2].kind):
		results := 1
		if m := outputsCount.FindStringSubmatch(arguments); m != nil && strings.HasSuffix(name, "multi_outputs") {
			results, _ = strconv.Atoi(m[1]) // it has only digits
		}
		// With a cast, or with strides, only a copy's functor says how many bytes the result takes.
		isDense := strings.HasPrefix(name, "vectorized_elementwise") ||
			strings.HasPrefix(name, "unrolled") && results == 1 && (!strings.Contains(arguments, "StoreWithCast") || strings.Contains(arguments, "direct_copy"))
		plan.addDense(params[0], params[1], params[2], results, isDense)
	case name == "elementwise_kernel" && len(params) == 2 && stridedLoop.MatchString(params[1].kind):
		return plan.addStrided(params[1], stridedLoop.FindStringSubmatch(params[1].kind)[1])
	case strings.HasPrefix(name, "distribution") && len(params) == 4 && params[3].Size <= 64 && randomKind.MatchString(arguments):
		// The lambda for adjacent elements begins with the result. The other begins with a large table of strides.
		result := elements[randomKind.FindStringSubmatch(arguments)[1]]
		plan.add(func(m *Mixer, l *interp.Launch) { m.writeTensor(params[3].word(l, 0), result, countIn(params[0], l)) })
	case name == "_scatter_gather_elementwise_kernel" && len(params) == 2 && movesIndices.MatchString(params[1].kind):
		return plan.addScatter(params[0], params[1])
	default:
		return false
	}
	return true
}

// addScatter takes the lambda of a scatter or a gather of indices, which a program may read back, as for a packed sequence.
func (plan *Plan) addScatter(count, lambda param) bool {
	const indices, result, resultCount, source, size = 608, 632, 648, 656, 664
	if lambda.Size != size {
		return false
	}
	plan.add(func(m *Mixer, l *interp.Launch) {
		m.Read(lambda.word(l, indices))
		m.Read(lambda.word(l, source))
		m.writeTensor(lambda.word(l, result), elements["long"], min(countIn(count, l), lambda.word(l, resultCount)))
	})
	return true
}

func (plan *Plan) addDense(count, functor, pointers param, results int, isDense bool) {
	write := resultOf(functor.kind)
	plan.add(func(m *Mixer, l *interp.Launch) {
		e := elementwise{Mixer: m, functor: functor.bytes(l)}
		if isDense {
			e.count = countIn(count, l)
		}
		for i := range pointers.Size / wordSize {
			address := pointers.word(l, i*wordSize)
			if i > 0 && i < results {
				m.writeTensor(address, element{}, 0)
			} else {
				e.operands = append(e.operands, address)
			}
		}
		e.finish(write)
	})
}

// addStrided takes a lambda that holds an OffsetCalculator, the pointers, and the functor.
func (plan *Plan) addStrided(lambda param, functor string) bool {
	const calculatorSize, perOperand = 304, 100
	operands := (lambda.Size - calculatorSize) / (perOperand + wordSize) // for a functor of up to 100 bytes
	if operands < 1 || !hasInputs(functor, operands-1) {
		return false
	}
	pointers := (calculatorSize + operands*perOperand + wordSize - 1) / wordSize * wordSize
	write := resultOf(functor)
	plan.add(func(m *Mixer, l *interp.Launch) {
		e := elementwise{Mixer: m}
		for i := range operands {
			e.operands = append(e.operands, lambda.word(l, pointers+i*wordSize))
		}
		e.finish(write)
	})
	return true
}

// hasInputs reports whether a functor may take so many inputs. Only a lambda can be large enough to be mistaken for another operand.
func hasInputs(functor string, count int) bool {
	m := lambdaParams.FindStringSubmatch(functor)
	return m == nil || !strings.HasSuffix(functor, "}") || len(strings.Fields(strings.ReplaceAll(strings.ReplaceAll(m[1], " ", ""), ",", " "))) == count
}

func (e *elementwise) finish(write func(*elementwise)) {
	for _, address := range e.operands[1:] {
		e.Read(address)
	}
	write(e)
}

// resultOf returns what writes the result of a functor.
func resultOf(functor string) func(*elementwise) {
	input := firstElement(functor)
	result := input
	if m := withResult.FindStringSubmatch(functor); m != nil {
		input, result = m[1], m[2]
	} else if m := lambdaParams.FindStringSubmatch(functor); m != nil {
		kinds := strings.Split(m[1], ", ")
		input = cmp.Or(append(slices.DeleteFunc(kinds, func(kind string) bool { return kind == "bool" }), "bool")...)
		result = input
	}
	switch {
	case strings.Contains(functor, "FillFunctor<"):
		return func(e *elementwise) { e.fillWithValue(elements[result]) }
	case strings.Contains(functor, "float16_copy_kernel"):
		result = "c10::Half"
	case strings.Contains(functor, "tofloat32_copy_kernel"):
		result = "float"
	case result == "bool" || givesFlags.MatchString(functor):
		flag := flagOf(functor, input)
		return func(e *elementwise) { e.writeFlags(e.operands[0], flag(e), e.count) }
	}
	return func(e *elementwise) { e.writeTensor(e.operands[0], elements[result], e.count) }
}

// fillWithValue really fills, since a program may expect a flag that it has cleared to stay so.
func (e *elementwise) fillWithValue(value element) {
	if e.count == 0 || value.size != uint64(len(e.functor)) {
		e.writeTensor(e.operands[0], value, 1)
		return
	}
	e.Add(e.functor)
	e.add(output{address: e.operands[0], size: e.count * value.size, pattern: e.functor})
}

// first returns the first element of an input, counting from 1.
func (e *elementwise) first(input int, kind string) float64 {
	if input >= len(e.operands) {
		return 0
	}
	return valueOf(kind, e.memory(e.operands[input], wordSize))
}

// flagOf returns what gives the result of a comparison or a logical operation. It is right for the first element if the
// functor is one of the commonest, so that a program's checks of a loss or of a range pass. Any other result is true.
func flagOf(functor, kind string) func(*elementwise) bool {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(functor, part) })
	}
	switch {
	case has("CompareEqFunctor", "compare_scalar_kernel"):
		isEquality := has("CompareEqFunctor")
		return func(e *elementwise) bool { return e.compare(kind, isEquality) }
	case has("logical_not", "bitwise_not"):
		return func(e *elementwise) bool { return e.first(1, kind) == 0 }
	case has("logical_or", "BitwiseOr"):
		return func(e *elementwise) bool { return e.first(1, kind) != 0 || e.first(2, kind) != 0 }
	case has("logical_and", "BitwiseAnd", "MulFunctor"):
		return func(e *elementwise) bool { return e.first(1, kind) != 0 && e.first(2, kind) != 0 }
	}
	isCheck := has("isnan", "isposinf", "isneginf")
	return func(*elementwise) bool { return !isCheck }
}

// compare is for a functor that holds the number of an operator, and then the scalar if there is only one input.
func (e *elementwise) compare(kind string, isEquality bool) bool {
	const operatorSize = 4
	scalarAt := max(operatorSize, int(elements[kind].size))
	if len(e.functor) < operatorSize || len(e.operands) == 2 && len(e.functor) <= scalarAt {
		return true
	}
	a, b := e.first(1, kind), e.first(2, kind)
	if len(e.operands) == 2 {
		if isEquality && elements[kind] == elements["c10::Half"] { // that functor keeps its scalar in the type that it computes with
			kind = "float"
		}
		b = valueOf(kind, e.functor[scalarAt:])
	}
	results := []bool{a >= b, a > b, a <= b, a < b}
	if isEquality {
		results = []bool{a == b, a != b}
	}
	return results[binary.LittleEndian.Uint32(e.functor)%uint32(len(results))]
}
