package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"durans/internal/api/cuda/table"
)

// forwarded returns the calls that the front passes to the core. A call's index in the list is its number.
func forwarded(l libraries) []table.Call {
	return l.driver.CallsOf(table.Query, table.Create, table.Work)
}

func printLocalPrototypes(p *printer, l libraries) {
	p.Line("// The calls that the front answers by itself. One that takes a stream is first told whether the null stream is the thread's own.")
	p.Line("#pragma once\n")
	numberOf := func(symbol string) int {
		return slices.IndexFunc(forwarded(l), func(c table.Call) bool { return c.Symbol == symbol })
	}
	p.Line("// The numbers of the forwarded calls that the front may take by itself.")
	p.Line("enum { LAUNCH_KERNEL = %d, LAUNCH_KERNEL_EX = %d };\n", numberOf("cuLaunchKernel"), numberOf("cuLaunchKernelEx"))
	for _, c := range l.driver.CallsOf(table.Local) {
		params := table.CParams(c.Params)
		if c.PerThread != "" {
			params = "bool per_thread, " + params
		}
		p.Line("CUresult local_%s(%s);", c.Symbol, params)
	}
}

func printFrontExports(p *printer, l libraries) {
	p.Line("#include \"front.h\"\n")
	printDriverExports(p, l.driver, l.driver.CallsOf(table.Local), forwarded(l))
}

// printDriverExports prints every symbol of a libcuda, on the terms of include/exports.h. Symbols that are in neither list are refused.
func printDriverExports(p *printer, l *table.Library, local, forward []table.Call) {
	var entries []string
	served := map[string]bool{}
	export := func(c table.Call, body func(perThread bool) string) {
		for i, symbol := range c.Symbols() {
			p.Line("EXPORT CUresult %s(%s) { return %s; }", symbol, table.CParams(c.Params), body(i > 0))
			served[symbol] = true
		}
		entries = append(entries, entryPoint(c.Symbols(), c.Since))
	}
	for _, c := range local {
		export(c, func(perThread bool) string {
			args := table.Join(c.Params, func(v table.Variable) string { return v.Name })
			if c.PerThread != "" {
				args = fmt.Sprintf("%t, %s", perThread, args)
			}
			return fmt.Sprintf("local_%s(%s)", c.Symbol, args)
		})
	}
	for number, c := range forward {
		export(c, func(perThread bool) string {
			return fmt.Sprintf("forward(%d, %t, (uint64_t[]){%s})", number, perThread, cmp.Or(table.Join(c.Params, asWord), "0"))
		})
	}
	entries = append(entries, printRefusals(p, l, served)...)

	slices.Sort(entries)
	p.Line("\nconst struct entry_point entry_points[] = {\n\t%s\n};", strings.Join(entries, "\n\t"))
	p.Line("const size_t entry_point_count = %d;", len(entries))
}

func asWord(v table.Variable) string {
	if v.Base == "float" && v.Stars == 0 {
		return "float_bits(" + v.Name + ")"
	}
	return "(uint64_t)" + v.Name
}

// entryPoint spells a struct entry_point.
func entryPoint(symbols []string, since int) string {
	return fmt.Sprintf("{%q, %5d, %s, %s},", table.BaseName(symbols[0]), since, symbols[0], symbols[len(symbols)-1])
}

// printRefusals prints each feature's symbols that are not served, and returns their entry points. The C function of such a symbol
// has another name, since the header may declare the symbol with its parameters.
func printRefusals(p *printer, l *table.Library, served map[string]bool) (entries []string) {
	for i, feature := range l.Features {
		p.Line("\nstatic struct feature feature%d = {.name = %q, .remedy = %q};", i, feature.Name, feature.Remedy)
		for _, symbol := range feature.Symbols {
			if served[symbol] {
				continue
			}
			base := table.BaseName(symbol)
			p.Line("REFUSED(%s, %q, feature%d)", symbol, base, i)
			entry := fmt.Sprintf("{%q, %5d, refused_%s, refused_%[3]s},", base, 0, symbol)
			if !slices.ContainsFunc(entries, func(other string) bool { return strings.HasPrefix(other, fmt.Sprintf("{%q,", base)) }) {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

func printCoreDispatch(p *printer, l libraries) { printDispatch(p, "core", l.driver, forwarded(l)) }

// printDispatch prints the method of a package's type call that takes a forwarded call's number and words, and calls the method for it.
func printDispatch(p *printer, packageName string, l *table.Library, calls []table.Call) {
	p.Line("package %s\n\nimport \"durans/internal/api/cuda/abi\"\n", packageName)
	p.Line("func (c *call) dispatch(number uint32, a abi.Args) abi.CUresult {\nswitch number {")
	for number, c := range calls {
		i := -1
		args := table.Join(c.Params, func(v table.Variable) string {
			i++
			return fmt.Sprintf("abi.Arg[%s](a, %d)", goType(v, "abi."), i)
		})
		p.Line("case %d:\nreturn c.%s(%s)", number, method(l, c), args)
	}
	p.Line("}\nreturn abi.CUDA_ERROR_NOT_SUPPORTED\n}")
}
