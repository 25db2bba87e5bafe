package op

import "github.com/ianlancetaylor/demangle"

// KernelLabel returns what messages call a kernel. For a C++ symbol that is the function's name,
// without the parameters and template arguments, which can fill a screen.
func KernelLabel(symbol string) string {
	return demangle.Filter(symbol, demangle.NoParams, demangle.NoTemplateParams)
}
