package main

import (
	"fmt"
	"slices"
	"strings"

	"durans/internal/api/cuda/table"
)

// This file prints a thin library's encoders and exports, on the terms of thin/thin.h.

func encoderPrototype(c table.Call) string {
	return fmt.Sprintf("void encode_%s(struct encoder *e, %s)", c.Symbol, table.CParams(c.Params))
}

// attributeEnums returns the enums whose members are attributes.
func attributeEnums(l *table.Library) (enums []string) {
	for _, c := range l.Forwarded() {
		if i := c.WithRole(table.AsAttribute); i >= 0 {
			enums = append(enums, attributeEnum(c, c.Params[i]))
		}
	}
	return slices.Compact(enums)
}

func attributeEnum(c table.Call, v table.Variable) string {
	return c.Params[c.Named(v.Arguments()[0])].Unqualified()
}

func printEncoderPrototypes(p *printer, l *table.Library) {
	p.Line("#pragma once\n\n#pragma GCC visibility push(default)\n#include \"../include/%s_gen.h\"\n#pragma GCC visibility pop\n", l.Name)
	p.Line("// STATUSES calls a macro with the name and the text of each %s.\n#define STATUSES(X) \\", l.Status)
	for _, m := range l.Type(l.Status).Members {
		p.Line("\tX(%s, %q) \\", m.Name, m.Text)
	}
	p.Line("\t/* the end */\n")
	for _, enum := range attributeEnums(l) {
		size := 0
		for _, a := range l.Attributes(enum) {
			size += a.Size
		}
		p.Line("extern const struct attribute %s_list[MAX_ATTRIBUTES];\nenum { %[1]s_size = %d };", enum, size)
	}
	for _, c := range l.Forwarded() {
		if c.Custom && c.WithRole(table.AsEnded) < 0 {
			p.Line("%s;", encoderPrototype(c))
		}
		if i := c.WithRole(table.AsMade); i >= 0 && !c.Custom {
			p.Line("#define %s_creator %#x", c.Params[i].Unqualified(), c.ID())
		}
	}
}

func printMathsExports(p *printer, l *table.Library) {
	p.Line("#include \"%s.h\"\n\n#pragma GCC diagnostic ignored \"-Wunused-parameter\"\n", l.Name)
	for _, enum := range attributeEnums(l) {
		p.Line("const struct attribute %s_list[MAX_ATTRIBUTES] = {", enum)
		offset := 0
		for _, a := range l.Attributes(enum) {
			p.Line("\t[%s] = {%[1]q, %d, %d, %t, %d},", a.Name, offset, a.Size, a.OnDevice, a.Default)
			offset += a.Size
		}
		p.Line("};\n")
	}
	for _, c := range l.Forwarded() {
		ended := c.WithRole(table.AsEnded)
		switch {
		case ended >= 0 && c.Custom:
		case ended >= 0:
			p.Line("%s { return end_recording(%s); }", mathsPrototype(l, c), c.Params[ended].Name)
		case c.Custom:
			p.Line("%s { %s }", encoderPrototype(c), encoding(l, c))
		default:
			p.Line("%s { ENCODER(e); %s return %s; }", mathsPrototype(l, c), encoding(l, c), sending(l, c))
		}
	}
	printMathsRefusals(p, l)
}

// sending spells the call that ends an export.
func sending(l *table.Library, c table.Call) string {
	if i := c.WithRole(table.AsMade); i >= 0 {
		return fmt.Sprintf("begin_recording(e, (void **)%s)", c.Params[i].Name)
	}
	if i := c.WithRole(table.AsTarget); i >= 0 {
		return fmt.Sprintf("record(e, %s, %s)", c.Params[i].Name, creatorID(l, c.Params[i]))
	}
	if c.Class == table.Query {
		return "ask(e)"
	}
	return "submit(e, __func__)"
}

func creatorID(l *table.Library, descriptor table.Variable) string {
	creator, _ := l.DescriptorCall(descriptor.Unqualified(), table.AsMade)
	return fmt.Sprintf("%#x", creator.ID())
}

func encoding(l *table.Library, c table.Call) string {
	statements := []string{fmt.Sprintf("put_call(e, %#x);", c.ID())}
	for _, v := range c.Params {
		if text := paramEncoding(l, c, v); text != "" {
			statements = append(statements, text+";")
		}
	}
	return strings.Join(statements, " ")
}

func paramEncoding(l *table.Library, c table.Call, v table.Variable) string {
	given := v.Arguments()
	first := func(otherwise string) string { return append(given, otherwise)[0] }
	elementSize := "sizeof *" + v.Name
	if v.Unqualified() == "void" && v.Stars == 1 {
		elementSize = "1"
	}
	switch v.Role {
	case table.AsValue:
		if kind := v.Unqualified(); kind == "float" || kind == "double" {
			return fmt.Sprintf("put_%s(e, %s)", kind, first(v.Name))
		}
		return fmt.Sprintf("put_number(e, %s)", first(v.Name))
	case table.AsVarying:
		return fmt.Sprintf("append(e, &e->scalars, &%s, sizeof(double))", v.Name)
	case table.AsHandle:
		return fmt.Sprintf("put_handle(e, %s)", v.Name)
	case table.AsStream:
		return "e->stream = " + v.Name
	case table.AsDevice, table.AsWorkspace:
		return fmt.Sprintf("put_pointer(e, %s)", v.Name)
	case table.AsScalar:
		if len(given) == 2 {
			return fmt.Sprintf("put_scalars(e, %s, %s, %s)", v.Name, given[0], given[1])
		}
		return fmt.Sprintf("put_scalar(e, %s, %s)", v.Name, first(elementSize))
	case table.AsResult:
		return fmt.Sprintf("put_result(e, %s, %s)", v.Name, first(elementSize))
	case table.AsInfo:
		return fmt.Sprintf("put_info(e, %s)", v.Name)
	case table.AsArray, table.AsOut, table.AsOptional, table.AsInOut:
		return fmt.Sprintf("put_%s(e, %s, %s, %s)", v.Role, v.Name, elementSize, first("1"))
	case table.AsDescriptor:
		if l.Type(v.Unqualified()).Kind != table.Handle { // the program can hold the descriptor itself, so the library has its own form for it
			return fmt.Sprintf("put_%s(e, %s)", v.Unqualified(), v.Name)
		}
		return fmt.Sprintf("put_recording(e, %s, %s)", v.Name, creatorID(l, v))
	case table.AsAttribute:
		return fmt.Sprintf("put_attribute(e, &%s_list[%s], %s)", attributeEnum(c, v), given[0], v.Name)
	}
	return ""
}
