package opaque

import (
	"encoding/binary"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"durans/test/cudasim/interp"
)

// PyTorch passes most pointers inside structures, and its programs branch on what they read back. So this file and elementwise.go know
// the layouts of the few templates that most of its kernels come from, as its installed headers give them. Any other structure is left out.

var pyTorchName = regexp.MustCompile(`2at6native|2at4cuda|at_cuda_detail|N3c10`)

func isPyTorchs(name string) bool { return pyTorchName.MatchString(name) }

// addPyTorch is given the text before the kernel's parameters, with the arguments of its template.
func (plan *Plan) addPyTorch(function string, params []param) {
	for _, p := range params {
		plan.addNumber(p)
	}
	name, arguments, _ := strings.Cut(function, "<")
	name = name[strings.LastIndexAny(name, ": ")+1:]
	switch {
	case strings.Contains(name, "elementwise") && plan.addElementwise(name, arguments, params):
	case name == "reduce_kernel" && len(params) == 1:
		plan.addReduction(params[0])
	case name == "multi_tensor_apply_kernel" && len(params) > 1 && plan.addLists(params[0], params[1].kind):
	case name == "vectorized_gather_kernel" && len(params) > 2: // it does not declare its inputs const
		plan.addTensor(params[0], "char")
		plan.addTensor(params[1], "char const")
		plan.addTensor(params[2], "long const")
	case strings.HasPrefix(name, "CatArrayBatchedCopy") && len(params) > 1:
		kind, _, _ := strings.Cut(arguments, ",")
		plan.addTensor(params[0], kind)
		plan.addAddresses(params[1], func(m *Mixer, address uint64) { m.Read(address) }, func(l *interp.Launch) uint32 { return l.Grid[1] })
	case name == "lpnorm_cleanup" && len(params) > 1:
		plan.addTensor(params[0], "float const")
		plan.addAddresses(params[1], func(m *Mixer, address uint64) { m.writeTensor(address, elements["c10::Half"], 0) },
			func(l *interp.Launch) uint32 { return l.Grid[0] })
	case name == "DeviceScanKernel" && len(params) > 2 && params[1].pointee() != "": // programs read the last sum
		plan.addTensor(params[0], params[0].pointee())
		result := elementOf(params[1].pointee())
		plan.add(func(m *Mixer, l *interp.Launch) {
			m.writeTensor(params[1].word(l, 0), result, countIn(params[len(params)-1], l))
		})
	default:
		for _, p := range params {
			plan.addTensor(p, tensorKind(p))
		}
	}
}

// countIn returns the value of a parameter that is an integer, and zero for any other.
func countIn(p param, l *interp.Launch) uint64 {
	if e := elements[p.kind]; e.isFloat || e.size != uint64(p.Size) {
		return 0
	}
	return uint64(max(valueOf(p.kind, p.bytes(l)), 0))
}

// describedTensor matches the structures that begin with a pointer to a tensor, and gives the type of its elements.
var describedTensor = regexp.MustCompile(`^[\w:]*(?:TensorInfo<|PackedTensorAccessor<[\w:]*TensorAccessor<c10::ArrayRef<long>, |PackedTensorAccessor<)([\w: ]+),`)

// tensorKind returns the type that a parameter's first word points to, and is empty unless that word is sure to be a pointer.
func tensorKind(p param) string {
	if m := describedTensor.FindStringSubmatch(p.kind); m != nil {
		return m[1]
	}
	return p.pointee()
}

// addTensor is for a parameter whose first word points to an input, if the kind is const, and otherwise to an output.
func (plan *Plan) addTensor(p param, kind string) {
	switch result := elementOf(kind); {
	case kind == "":
	case strings.HasSuffix(kind, "long const"): // one index is too often the same as another
		plan.add(func(m *Mixer, l *interp.Launch) {
			first := p.word(l, 0)
			for at := first; at < first+4*wordSize && at/blockSize == first/blockSize; at += wordSize {
				m.Read(at)
			}
		})
	case strings.HasSuffix(kind, " const"):
		plan.add(func(m *Mixer, l *interp.Launch) { m.Read(p.word(l, 0)) })
	case strings.Contains(p.kind, "TensorInfo<") && (result.isFloat || result.size == 0), strings.Contains(p.kind, "Accessor<"):
		// These are often inputs that are not declared const.
		plan.add(func(m *Mixer, l *interp.Launch) {
			m.Read(p.word(l, 0))
			m.writeTensor(p.word(l, 0), result, 0)
		})
	case strings.Contains(p.kind, "TensorInfo<"):
		plan.add(func(m *Mixer, l *interp.Launch) { m.writeTensor(p.word(l, 0), result, indexCount(p.bytes(l))) })
	default:
		plan.add(func(m *Mixer, l *interp.Launch) { m.writeTensor(p.word(l, 0), result, 0) })
	}
}

// indexCount returns how many elements a TensorInfo with 32-bit indices spans, or zero if it cannot tell.
// Sorts and selections give their own dimension the size 1, so the count comes from the strides of the other dimensions.
func indexCount(info []byte) (count uint64) {
	const maxDimensions, sizes, strides, dimensions, size = 25, 8, 108, 208, 216
	if len(info) != size {
		return 0
	}
	for i := range min(binary.LittleEndian.Uint32(info[dimensions:]), maxDimensions) {
		if n := binary.LittleEndian.Uint32(info[sizes+4*i:]); n > 1 {
			count = max(count, uint64(n)*uint64(binary.LittleEndian.Uint32(info[strides+4*i:])))
		}
	}
	return count
}

// addAddresses is for a structure that begins with an array of pointers, of which the launch's shape says how many are set.
func (plan *Plan) addAddresses(p param, use func(*Mixer, uint64), count func(*interp.Launch) uint32) {
	plan.add(func(m *Mixer, l *interp.Launch) {
		for i := range int(count(l)) {
			use(m, p.word(l, i*wordSize))
		}
	})
}

// reducedKind gives the type of a ReduceOp's result.
var reducedKind = regexp.MustCompile(`, unsigned int, ([\w: ]+), \d+, \d+>$`)

// addReduction takes a ReduceOp, which begins with its operation and so has its other fields at fixed distances from its end.
func (plan *Plan) addReduction(p param) {
	const fromSource, fromResult, fromIndices, fromSemaphores = 64, 56, 48, 24
	var result element
	if m := reducedKind.FindStringSubmatch(p.kind); m != nil {
		result = elements[m[1]]
	}
	second := result // a variance comes with the mean
	if strings.Contains(p.kind, "::MaxOps<") || strings.Contains(p.kind, "::MinOps<") {
		second = elements["long"]
	}
	isAny := strings.Contains(p.kind, "::or_kernel_cuda")
	plan.add(func(m *Mixer, l *interp.Launch) {
		m.Read(p.word(l, p.Size-fromSource))
		m.Read(p.word(l, p.Size-fromSemaphores))
		count := reducedCount(p.bytes(l)[:max(p.Size-fromSource, 0)], l.Block)
		if isAny { // a program asks whether any element is bad, or whether all are good
			m.writeFlags(p.word(l, p.Size-fromResult), false, count)
			return
		}
		m.writeTensor(p.word(l, p.Size-fromResult), result, count)
		m.writeTensor(p.word(l, p.Size-fromIndices), second, count)
	})
}

// reducedCount returns the number of results, from the fields before a ReduceOp's source, or zero if it cannot tell.
// Padding leaves two places for the ReduceConfig, and the right one has the shape of the block.
func reducedCount(fields []byte, block [3]uint32) uint64 {
	const outputs, width, height, threads = 8, 44, 48, 52
	for _, distance := range []int{972, 976} {
		if distance > len(fields) {
			break
		}
		field := func(offset int) uint32 { return binary.LittleEndian.Uint32(fields[len(fields)-distance+offset:]) }
		if field(width) == block[0] && field(height) == block[1] && field(threads) == block[0]*block[1] && field(threads) > 1 {
			return uint64(field(outputs))
		}
	}
	return 0
}

var (
	// listsKind gives the type of the scalars, if there are any, and the number of lists.
	listsKind = regexp.MustCompile(`Metadata<(?:([\w: ]+), )?([1-5])>$`)
	// listRoles gives how many of the lists a functor reads, and which one it writes.
	listRoles = regexp.MustCompile(`Functor<[^<>]*, \d, (\d), (\d)>$`)
)

// addLists takes the metadata of a foreach operation or a fused optimiser. It has a table of pointers, of which only those are set
// that some block uses. addLists reports whether it knows the layout.
func (plan *Plan) addLists(p param, functor string) bool {
	const maxBlocks = 320
	m := listsKind.FindStringSubmatch(p.kind)
	if m == nil {
		return false
	}
	lists, _ := strconv.Atoi(m[2]) // it is one digit
	room := []int{110, 64, 48, 36, 30}[lists-1]
	roomWithScalars := min(room, 96)
	var extra int // the bytes between the sizes of the tensors and the table of blocks
	if m[1] != "" {
		room = roomWithScalars
		extra = room * int(elements[m[1]].size)
	} else if strings.Contains(p.kind, "FusedOptimizer") {
		extra = roomWithScalars * wordSize
	}
	tensorOfBlock := (lists+1)*room*wordSize + extra
	if rest := p.Size - tensorOfBlock - 5*maxBlocks; rest < 0 || rest > wordSize { // only an int and padding may follow the tables
		return false
	}
	read, written := lists, []int{0, 2, 3, 4} // a fused optimiser changes all but the gradients
	if m := listRoles.FindStringSubmatch(functor); m != nil {
		read, written = int(m[1][0]-'0'), []int{int(m[2][0] - '0')}
	}
	if strings.Contains(functor, "LpNormFunctor") || strings.Contains(functor, "LpMaxFunctor") {
		written = nil
	}
	result := elements[firstElement(functor)]
	plan.add(func(m *Mixer, l *interp.Launch) {
		for _, tensor := range slices.Compact(slices.Clone(p.bytes(l)[tensorOfBlock:][:min(l.Grid[0], maxBlocks)])) {
			for list := range lists {
				address := p.word(l, (list*room+int(tensor))*wordSize)
				if list < read {
					m.Read(address)
				}
				if slices.Contains(written, list) {
					m.writeTensor(address, result, p.word(l, (lists*room+int(tensor))*wordSize))
				}
			}
		}
	})
	return true
}
