package opaque

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"durans/test/cudasim/interp"
)

// A Plan is what the launches of one kernel hash, read and write.
type Plan struct {
	steps []func(*Mixer, *interp.Launch)
	// UsesVariables is false for a kernel that is known to do without its module's variables.
	UsesVariables bool
}

// param is one of a kernel's parameters.
type param struct {
	interp.Param
	kind string // its C++ type, or empty if the kernel's name does not say
}

func (p param) bytes(l *interp.Launch) []byte { return l.Params[p.Offset:][:p.Size] }

// word returns the 8 bytes at an offset in the parameter, or zero if the parameter ends before them.
func (p param) word(l *interp.Launch, offset int) uint64 {
	if offset < 0 || offset+wordSize > p.Size {
		return 0
	}
	return binary.LittleEndian.Uint64(p.bytes(l)[offset:])
}

// pointee returns the type that a pointer points to, and is empty for any other parameter.
func (p param) pointee() string {
	kind := strings.TrimSuffix(strings.TrimSuffix(p.kind, " restrict"), " const")
	if pointee, isPointer := strings.CutSuffix(kind, "*"); isPointer && p.Size == wordSize {
		return pointee
	}
	return ""
}

// NewPlan reads a kernel's name. The layout lists where its parameters are.
func NewPlan(name string, layout []interp.Param) *Plan {
	function, kinds := signature(name)
	params := make([]param, len(layout))
	for i := range params {
		params[i].Param = layout[i]
		if len(kinds) == len(layout) {
			params[i].kind = kinds[i]
		}
	}
	plan := &Plan{}
	if len(kinds) == len(layout) && isPyTorchs(name) {
		plan.addPyTorch(function, params)
		return plan
	}
	plan.UsesVariables = true
	hasStructures := slices.ContainsFunc(layout, func(p interp.Param) bool { return p.Size > wordSize })
	for _, p := range params {
		switch pointee := p.pointee(); {
		case p.kind == "":
			plan.addUnknown(p, hasStructures)
		case strings.HasSuffix(pointee, " const"):
			plan.add(func(m *Mixer, l *interp.Launch) { m.Read(p.word(l, 0)) })
		case pointee != "":
			plan.add(func(m *Mixer, l *interp.Launch) { m.readAndWrite(p.word(l, 0), elements[pointee].isFloat) })
		default:
			plan.addNumber(p)
		}
	}
	return plan
}

func (plan *Plan) add(step func(*Mixer, *interp.Launch)) { plan.steps = append(plan.steps, step) }

// Apply gives a launch to a mixer.
func (plan *Plan) Apply(m *Mixer, l *interp.Launch) {
	for i := range 3 {
		m.AddNumber(uint64(l.Grid[i])<<32 | uint64(l.Block[i]))
	}
	m.AddNumber(uint64(l.DynamicShared))
	for _, step := range plan.steps {
		step(m, l)
	}
}

// addNumber hashes a parameter if it has a built-in type.
func (plan *Plan) addNumber(p param) {
	if e, known := elements[p.kind]; known && e.size == uint64(p.Size) {
		plan.add(func(m *Mixer, l *interp.Launch) { m.addValue(p.bytes(l)) })
	}
}

// addUnknown is for a parameter of which only the size is known. The pointers with which it begins are inputs and outputs.
// It is hashed if it has the size of a number, unless the kernel also takes structures, so that it may be a small one with padding.
func (plan *Plan) addUnknown(p param, hasStructures bool) {
	isNumber := !hasStructures && p.Size > 1 && p.Size&(p.Size-1) == 0
	plan.add(func(m *Mixer, l *interp.Launch) {
		if isNumber {
			m.addValue(p.bytes(l))
		}
		for at := 0; at+wordSize <= p.Size; at += wordSize {
			if !m.readAndWrite(p.word(l, at), true) {
				break
			}
		}
	})
}

func (m *Mixer) readAndWrite(address uint64, isFloat bool) bool {
	if isFloat {
		m.Write(address)
	} else {
		m.WriteRaw(address&^(wordSize-1), wordSize)
	}
	return m.Read(address)
}

// signature demangles a kernel's name, and returns the text before its parameters, and their types. Both are empty for a plain name.
func signature(name string) (function string, kinds []string) {
	text, err := demangle.ToString(name)
	if err != nil || !strings.HasSuffix(text, ")") {
		return "", nil
	}
	end, depth := len(text)-1, 0
	for at := end - 1; at >= 0; at-- {
		c := text[at]
		switch {
		case strings.IndexByte(")>}]", c) >= 0:
			depth++
		case depth > 0 && strings.IndexByte("(<{[", c) >= 0:
			depth--
		case depth == 0 && (c == ',' || c == '('):
			if kind := strings.TrimSpace(text[at+1 : end]); kind != "" {
				kinds = append(kinds, kind)
			}
			if c == '(' {
				slices.Reverse(kinds)
				return text[:at], kinds
			}
			end = at
		}
	}
	return "", nil
}
