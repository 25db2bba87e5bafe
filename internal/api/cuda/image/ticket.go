package image

import "durans/internal/api/cuda/ptx"

// A ticket is the old value of a counter that each block adds one to. A block uses it to learn whether it is the last, and so must combine
// the others' partial results, or which tile it is to work on. Such kernels nearly always repeat, so trials decide, as they do for a binary.
// A counter that gives a thread a place in a list, or that picks the first thread to come, is no ticket.

// takesTicket reports whether an atom instruction of a function adds one to an integer in global memory, and the
// function only tests the old value for equality with another register, or passes it to the block through shared memory.
func takesTicket(f *ptx.Function, atom *ptx.Instruction) bool {
	if len(atom.Operands) != 3 || atom.Operands[0].Kind != ptx.Name || atom.Has("shared") || !hasAny(atom, "u32", "s32", "u64", "s64") {
		return false
	}
	addend := atom.Operands[2]
	addsOne := atom.Has("inc") || atom.Has("add") && addend.Kind == ptx.Integer && addend.Value == 1
	if !addsOne {
		return false
	}
	copies := map[string]bool{atom.Operands[0].Name: true} // the registers that may hold the ticket, or the ticket plus a constant
	for known := 0; known < len(copies); {
		known = len(copies)
		for in := range f.Instructions() {
			if in != atom && namesAny(in.Operands, copies) && !followTicket(in, copies) {
				return false
			}
		}
	}
	return true
}

// followTicket reports whether a ticket may be used as this instruction uses it. It adds any register that the ticket is copied to.
func followTicket(in *ptx.Instruction, copies map[string]bool) bool {
	operands := in.Operands
	switch {
	case len(operands) < 2:
		return false
	case in.Opcode == "st":
		return in.Has("shared") && !namesAny(operands[:1], copies)
	case in.Opcode == "setp":
		return hasAny(in, "eq", "ne") && len(operands) == 3 && operands[1].Kind == ptx.Name && operands[2].Kind == ptx.Name
	case in.Opcode == "mov", in.Opcode == "cvt", in.Opcode == "add" && len(operands) == 3 && operands[2].Kind == ptx.Integer:
		forNames(operands[:1], func(o *ptx.Operand) { copies[o.Name] = true })
		return true
	}
	return false
}

func namesAny(operands []ptx.Operand, registers map[string]bool) (found bool) {
	forNames(operands, func(o *ptx.Operand) { found = found || registers[o.Name] })
	return found
}
