package image

import (
	"regexp"
	"slices"

	"durans/internal/api/cuda/ptx"
	"durans/internal/protocol/command"
)

// varyingRegister matches the special registers that differ from one run of a launch to the next.
var varyingRegister = regexp.MustCompile(`^%(clock(64|_hi)?|globaltimer(_lo|_hi)?|smid|warpid|gridid|pm\d(_64)?)$`)

// effectsOf returns what a function's own instructions do.
func effectsOf(f *ptx.Function) (k Kernel) {
	mentions := map[string]int{}
	for in := range f.Instructions() {
		forNames(in.Operands, func(o *ptx.Operand) { mentions[o.Name]++ })
	}
	for name := range mentions {
		k.Varies = k.Varies || varyingRegister.MatchString(name)
	}
	for in := range f.Instructions() {
		ordering := orderingOf(in, mentions)
		if ordering > k.Ordering && in.Opcode == "atom" && takesTicket(f, in) {
			ordering = min(ordering, command.Unreadable)
		}
		k.Ordering = max(k.Ordering, ordering)
	}
	if scatters(f) {
		k.Ordering = max(k.Ordering, command.Unreadable)
	}
	return k
}

// orderingOf is given how often the function's instructions name each register.
func orderingOf(in *ptx.Instruction, mentions map[string]int) command.Ordering {
	switch in.Opcode {
	case "atom":
		if len(in.Operands) == 0 || in.Operands[0].Kind != ptx.Name || in.Operands[0].Name != "_" && mentions[in.Operands[0].Name] > 1 {
			return command.OrderedAtomics // the old value may be used
		}
	case "red", "sured":
	case "cp", "multimem":
		if !in.Has("reduce") && !in.Has("red") {
			return command.NoAtomics
		}
	case "clusterlaunchcontrol": // which block does which work depends on their timing
		return command.OrderedAtomics
	default:
		return command.NoAtomics
	}
	if hasAny(in, "add", "and", "or", "xor", "min", "max") && hasAny(in, "u32", "s32", "b32", "u64", "s64", "b64") {
		return command.CommutingAtomics
	}
	return command.OrderedAtomics
}

func hasAny(in *ptx.Instruction, modifiers ...string) bool {
	return slices.ContainsFunc(modifiers, in.Has)
}

// races reports whether all of a kernel's threads, or all below some bound, store their own values at one global address, as in
// `if (i < n) *sum += a[i]`. It reads the instructions once, in order, and stops where a test for equality may have chosen one thread.
// It finds only plain cases: running the kernel twice is what finds the others.
func races(kernel *ptx.Function) bool {
	perThread := map[string]bool{} // the registers whose values may differ between threads
	differs := func(operands []ptx.Operand) (found bool) {
		forNames(operands, func(o *ptx.Operand) {
			found = found || perThread[o.Name] || indexVariation(o.Name) != 0
		})
		return found
	}
	for in := range kernel.Instructions() {
		switch {
		case len(in.Operands) < 2:
		case in.Opcode == "st":
			if in.Has("global") && !differs(in.Operands[:1]) && differs(in.Operands[1:]) {
				return true
			}
		case in.Opcode == "setp" && hasAny(in, "eq", "ne") && differs(in.Operands[1:]), in.Opcode == "elect":
			return false
		case differs(in.Operands[1:]), perThread[in.Guard], in.Opcode == "atom", in.Opcode == "ld" && !hasAny(in, "global", "param", "const"):
			forNames(in.Operands[:1], func(o *ptx.Operand) { perThread[o.Name] = true })
		}
	}
	return false
}
