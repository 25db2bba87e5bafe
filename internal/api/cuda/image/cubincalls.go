package image

import (
	"debug/elf"
	"errors"
	"slices"
	"strings"

	"durans/internal/api/cuda/op"
)

// callGraph is what a cubin's relocations show of its calls. Each function has a section, and code that is relocatable or for debugging
// has a relocation there for each call. Other code has none, and finds the driver's functions in a table that all kernels share.
// There, the section .nv.callgraph says which kernels call each of those functions.
type callGraph struct {
	*cubin
	own   map[int]Kernel // what the code in each section does
	calls map[int][]int  // the function symbols that each section's code names
	// shared is the functions that any kernel may call: those whose address is taken, and those that no code names.
	shared []int
}

// readCallers reads the direct calls in .nv.callgraph. Each entry is two symbols' numbers, as `cuobjdump -elf` shows them. The
// entry (0, -1) begins the list of callers with their callees, and any other negative number begins a list of something else.
func (c *cubin) readCallers() error {
	const entrySize, directCalls = 8, -1
	section := c.Section(".nv.callgraph")
	if section == nil {
		return nil
	}
	entries, err := section.Data()
	c.callers = map[int][]int{}
	for list := 0; len(entries) >= entrySize; entries = entries[entrySize:] {
		caller, callee := int(int32(c.ByteOrder.Uint32(entries))), int(int32(c.ByteOrder.Uint32(entries[4:])))
		switch {
		case callee < 0:
			list = callee
		case list != directCalls:
		case caller < 1 || caller > len(c.symbols) || callee < 1 || callee > len(c.symbols):
			return errors.New(".nv.callgraph names a symbol that does not exist")
		default:
			c.callers[callee-1] = append(c.callers[callee-1], caller-1) // debug/elf leaves out symbol 0
		}
	}
	return err
}

// onlyKernelsCall reports whether a symbol is one of the driver's functions, and .nv.callgraph lists kernels as all its callers.
func (c *cubin) onlyKernelsCall(symbol int) bool {
	callers := c.callers[symbol]
	return c.sectionOf[symbol] == 0 && len(callers) > 0 && !slices.ContainsFunc(callers, func(caller int) bool { return !c.isKernel(caller) })
}

func (c *cubin) isFunction(symbol int) bool {
	return symbol >= 0 && elf.ST_TYPE(c.symbols[symbol].Info) == elf.STT_FUNC
}

func (c *cubin) isKernel(symbol int) bool {
	return c.isFunction(symbol) && c.sectionOf[symbol] != 0 && c.symbols[symbol].Other&otherEntry != 0
}

// describeKernels fills in the Kernels, which start from Others. A new worker can look for the former addresses of the symbols in listed.
func (c *cubin) describeKernels(contents *Contents, listed map[int]bool) {
	g := &callGraph{cubin: c, own: map[int]Kernel{}, calls: map[int][]int{}}
	isReached := map[int]bool{} // the sections that are kernels, or that other code names
	isNamed := map[int]bool{}   // the symbols that code names
	common := contents.Others
	for index, section := range c.Sections {
		switch {
		case section.Flags&elf.SHF_EXECINSTR != 0:
			g.addCode(index, listed)
		case strings.HasPrefix(section.Name, ".nv.global"), strings.HasPrefix(section.Name, ".nv.constant"):
			common.Stores |= g.addData(index, listed)
		}
		for _, symbol := range g.calls[index] {
			isNamed[symbol], isReached[c.sectionOf[symbol]] = true, true
		}
	}
	for i := range c.symbols {
		isReached[c.sectionOf[i]] = isReached[c.sectionOf[i]] || c.isKernel(i)
		if c.isFunction(i) && c.onlyKernelsCall(i) {
			isNamed[i] = true
			for _, caller := range c.callers[i] {
				g.calls[c.sectionOf[caller]] = append(g.calls[c.sectionOf[caller]], i)
			}
		}
	}
	for i, s := range c.symbols {
		// If the device's runtime has been linked in, it counts for all kernels.
		if c.isFunction(i) && (c.sectionOf[i] == 0 && !isNamed[i] || c.sectionOf[i] != 0 && !isReached[c.sectionOf[i]] || launchesKernels(s.Name)) {
			g.shared = append(g.shared, i)
		}
	}
	common.merge(g.summarize(g.shared))
	for i, s := range c.symbols {
		if c.isKernel(i) {
			k := g.summarize([]int{i})
			k.merge(common)
			contents.Kernels[s.Name] = k
			contents.Others.merge(k)
		}
	}
}

// addCode reads the relocations of a section of code. A call has one, and code that takes an address has one of another type for each half.
func (g *callGraph) addCode(section int, listed map[int]bool) {
	kinds := map[int]uint32{}
	for _, r := range g.relocations[section] {
		if !g.isFunction(r.symbol) || g.isKernel(r.symbol) || g.sectionOf[r.symbol] == section && r.addend != 0 { // the last is where a call returns to
			continue
		}
		kind, isKnown := kinds[r.symbol]
		if !isKnown {
			kinds[r.symbol] = r.kind
			g.calls[section] = append(g.calls[section], r.symbol)
		} else if kind != r.kind {
			g.shared = append(g.shared, r.symbol)
			if !listed[r.symbol] {
				g.own[section] = Kernel{Stores: op.StoresFunction}
			}
		}
	}
}

// addData reads the relocations of a section of data, and returns what any kernel may store because of them.
func (g *callGraph) addData(section int, listed map[int]bool) (stores op.Stores) {
	isCompilers := !holdsConstants(g.Sections[section]) && !strings.HasPrefix(g.Sections[section].Name, ".nv.global")
	for _, r := range g.relocations[section] {
		if !g.isFunction(r.symbol) || g.isKernel(r.symbol) || r.addend != 0 { // the last is an entry of a jump table
			continue
		}
		if isCompilers && g.onlyKernelsCall(r.symbol) {
			continue
		}
		g.shared = append(g.shared, r.symbol)
		if isCompilers && g.sectionOf[r.symbol] != 0 && !listed[r.symbol] {
			stores = op.StoresFunction
		}
	}
	return stores
}

// summarize merges what some functions do with all that they call.
func (g *callGraph) summarize(functions []int) (k Kernel) {
	seen := map[int]bool{}
	for pending := append([]int(nil), functions...); len(pending) > 0; pending = pending[1:] {
		name, section := g.symbols[pending[0]].Name, g.sectionOf[pending[0]]
		k.Launches = k.Launches || launchesKernels(name)
		if section == 0 {
			k.merge(external(name))
		} else if !seen[section] {
			seen[section] = true
			k.merge(g.own[section])
			pending = append(pending, g.calls[section]...)
		}
	}
	return k
}
