package main

import (
	"slices"
	"strings"

	"durans/internal/api/cuda/table"
)

func printNative(p *printer, l libraries) {
	// The worker passes every argument as an integer, and has no use for the one call that takes a float.
	calls := slices.DeleteFunc(slices.Clone(l.driver.Calls), func(c table.Call) bool {
		return slices.ContainsFunc(c.Params, func(v table.Variable) bool { return v.Base == "float" && v.Stars == 0 })
	})
	p.Line("package native\n\nimport (\n\"unsafe\"\n\n\"durans/internal/api/cuda/abi\"\n)\n")
	p.Line("var symbols = [...]string{")
	for _, c := range calls {
		p.Line("%q,", c.Symbol)
	}
	p.Line("}\n")
	for i, c := range calls {
		params := table.Join(c.Params, func(v table.Variable) string { return v.Name + " " + nativeType(v) })
		args := table.Join(c.Params, func(v table.Variable) string {
			if strings.HasPrefix(nativeType(v), "*") {
				return "uintptr(unsafe.Pointer(" + v.Name + "))"
			}
			return "uintptr(" + v.Name + ")"
		})
		p.Line("// %s calls %s.", method(l.driver, c), c.Symbol)
		p.Line("func %s(%s) abi.CUresult {\nreturn call(%d, %s)\n}\n", method(l.driver, c), params, i, args)
	}
}

// nativeType is goType, except that the worker's own memory is passed as a pointer, which keeps the memory alive during the call.
// A parameter with the name "address" is a device's, which Go must not take for a pointer.
func nativeType(v table.Variable) string {
	if unqualified(v) == "void" && v.Stars == 1 && v.Name != "address" {
		return "unsafe.Pointer"
	}
	return goType(v, "abi.")
}
