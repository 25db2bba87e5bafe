package table

import (
	"fmt"
	"strings"
)

// C returns the variable's declaration in C.
func (v Variable) C() string {
	text := v.Base + " " + v.stars() + v.Name
	if v.Count > 0 {
		text += fmt.Sprintf("[%d]", v.Count)
	}
	return text
}

// CType returns the variable's type in C, or that of its elements if it is an array.
func (v Variable) CType() string {
	return strings.TrimSpace(v.Base + " " + v.stars())
}

func (v Variable) stars() string {
	if v.ConstList {
		return "*const " + strings.Repeat("*", v.Stars-1)
	}
	return strings.Repeat("*", v.Stars)
}

// CParams returns a list of parameters in C, without its parentheses.
func CParams(params []Variable) string {
	if len(params) == 0 {
		return "void"
	}
	return Join(params, Variable.C)
}

// Join spells each variable, and puts commas between them.
func Join(list []Variable, spell func(Variable) string) string {
	texts := make([]string, len(list))
	for i, v := range list {
		texts[i] = spell(v)
	}
	return strings.Join(texts, ", ")
}

// Symbols returns the call's symbol and then, if it has one, its symbol for per-thread streams.
func (c Call) Symbols() []string {
	if c.PerThread == "" {
		return []string{c.Symbol}
	}
	return []string{c.Symbol, c.Symbol + "_" + c.PerThread}
}
