package image

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"durans/internal/api/cuda/ptx"
	"durans/internal/protocol/command"
)

const header = ".version 7.0\n.target sm_70\n.address_size 64\n"

func kernelWith(body string) string {
	return "\n.visible .entry k(.param .u64 p) { .reg .u32 %r<9>; .reg .u64 %a<9>; .reg .f32 %f<3>; .reg .pred %p<2>; ld.param.u64 %a0, [p];\n" + body + "\nret; }\n"
}

const (
	library = `
.extern .func vprintf(); .extern .func malloc(); .extern .func __assertfail(); .extern .func __cudaCDP2LaunchDeviceV2(); .extern .func unknown();
.func speak() { call vprintf; ret; }
.func relay() { call speak; call relay; ret; }
.func swap() { .reg .u32 %r; atom.shared.exch.b32 %r, [0], 1; ret; }
.func never() { call malloc; ret; }
.func other();
.alias other, relay;
.global .u64 methods[1] = {swap};
.global .attribute(.managed) .u32 shared_with_host;
.global .u64 pointer = generic(shared_with_host);`
	threadIndex = "mov.u32 %r0, %tid.x; "
	counts      = "atom.global.add.u32 %r1, [%a0], 1; "
	loadsKey    = threadIndex + "mad.wide.u32 %a1, %r0, 4, %a0; ld.global.u32 %r1, [%a1]; "
)

func TestKernelsAreDescribedThroughTheirCalls(t *testing.T) {
	for body, want := range map[string]Kernel{
		"":                                    {},
		"red.global.add.u32 [%a0], 1;":        {Ordering: command.CommutingAtomics},
		"atom.global.max.s32 %r1, [%a0], 1;":  {Ordering: command.CommutingAtomics},
		"atom.global.add.f32 %f1, [%a0], 1.;": {Ordering: command.OrderedAtomics},
		"red.global.inc.u32 [%a0], 9;":        {Ordering: command.OrderedAtomics},
		"atom.add.u32 %r1, [%a0], 1; st.u32 [%a1], %r1;": {Ordering: command.OrderedAtomics},
		"mov.u64 %a1, %clock64;":                         {Varies: true},
		"mov.u32 %r1, %smid;":                            {Varies: true},
		"mov.u32 %r1, %nsmid;":                           {},
		"call relay;":                                    {Prints: true},
		"call other;":                                    {Prints: true},
		"call __assertfail;":                             {},
		"call unknown;":                                  {Ordering: command.Unreadable},
		"call never;":                                    {Allocates: true},
		"call __cudaCDP2LaunchDeviceV2;":                 {Launches: true},
		"any: .callprototype _ (); call %a0, any;":       {Ordering: command.OrderedAtomics},
		"ld.global.u64 %a1, [pointer];":                  {Managed: "shared_with_host"},

		counts + "setp.eq.u32 %p0, %r1, %r0;":                      {Ordering: command.Unreadable},
		counts + "add.u32 %r2, %r1, 1; setp.ne.u32 %p0, %r2, %r0;": {Ordering: command.Unreadable},
		counts + "st.shared.u32 [0], %r1;":                         {Ordering: command.Unreadable},
		"atom.inc.u32 %r1, [%a0], %r0; setp.eq.u32 %p0, %r1, %r0;": {Ordering: command.Unreadable},

		counts + "setp.eq.u32 %p0, %r1, 0;":                                {Ordering: command.OrderedAtomics},
		counts + "setp.lt.u32 %p0, %r1, %r0;":                              {Ordering: command.OrderedAtomics},
		counts + "st.shared.u32 [%r1], %r0;":                               {Ordering: command.OrderedAtomics},
		counts + "cvt.u64.u32 %a1, %r1; st.global.u32 [%a1], 1;":           {Ordering: command.OrderedAtomics},
		counts + "setp.eq.u32 %p0, %r1, %r0; red.add.f32 [%a0], %f1;":      {Ordering: command.OrderedAtomics},
		"atom.add.u32 %r1, [%a0], %r0; st.shared.u32 [0], %r1;":            {Ordering: command.OrderedAtomics},
		"atom.cas.b32 %r1, [%a0], %r0, %r2; setp.eq.u32 %p0, %r1, %r0;":    {Ordering: command.OrderedAtomics},
		"st.u32 [%a1], %r2; atom.add.u32 %r1, [%a0], 1; mov.u32 %r2, %r1;": {Ordering: command.OrderedAtomics},

		threadIndex + "setp.ge.u32 %p0, %r0, 9; @%p0 ret; st.global.u32 [%a0], %r0;": {Races: true},
		threadIndex + "setp.ne.u32 %p0, %r0, 0; @%p0 ret; st.global.u32 [%a0], %r0;": {},
		threadIndex + "mad.wide.u32 %a1, %r0, 4, %a0; st.global.u32 [%a1+4], %r0;":   {},
		threadIndex + "st.global.u32 [%a0], 1;":                                      {},

		loadsKey + "mad.wide.u32 %a2, %r1, 4, %a0; st.global.u32 [%a2], %r0;":                           {Ordering: command.Unreadable},
		loadsKey + "mad.wide.u32 %a2, %r1, 4, %a0; ld.global.u32 %r2, [%a2]; st.global.u32 [%a1], %r2;": {},
		threadIndex + "mov.u32 %r1, %ctaid.x; mad.wide.u32 %a1, %r0, 4, %a0; st.u32 [%a1], %r1;":        {Ordering: command.Unreadable},
		threadIndex + "rem.u32 %r1, %r0, 7; mad.wide.u32 %a1, %r1, 4, %a0; st.u32 [%a1], %r0;":          {Ordering: command.Unreadable},
		threadIndex + "ld.global.u64 %a1, [%a0]; mad.wide.u32 %a2, %r0, 4, %a1; st.u32 [%a2], %r0;":     {},
	} {
		c, err := ReadPTX(header + library + kernelWith(body))
		if err != nil {
			t.Fatalf("%s: %v", body, err)
		}
		if got := c.Kernel("k"); got != want || (got.Refusal() != "") != (want.Allocates || want.Launches || want.Managed != "") {
			t.Errorf("%s gives %+v, and should give %+v", body, got, want)
		}
	}
}

func summary(variables []Variable) (lines []string) {
	for _, v := range variables {
		line := fmt.Sprint(v.Name, " ", v.Size)
		if v.Constant {
			line += " constant"
		}
		if v.Optional {
			line += " optional"
		}
		for _, p := range v.Pointers {
			line += fmt.Sprint(" pointer@", p.Offset)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestVariablesAreListedAsALinkerWouldKeepThem(t *testing.T) {
	c, err := ReadPTX(
		header+`.global .u32 n; .weak .global .u32 w[1]; .common .global .u32 c[1]; .extern .global .u32 e[]; .shared .u32 s; .global .b8 $str[3];
			.const .u64 table[2] = {0, generic(n)};`+kernelWith("mov.u64 %a1, table; mov.u64 %a1, w; mov.u64 %a1, e; mov.u64 %a1, $str;"),
		header+".global .u16 n; .visible .global .u32 w[2]; .common .global .u32 c[3]; .visible .global .u32 e[4];")
	want := []string{"n#0 4", "w 8", "c 12 optional", "e 16", "$str 3 optional", "table 16 constant pointer@8", "n#6 2 optional"}
	if err != nil || !slices.Equal(summary(c.Variables), want) {
		t.Fatalf("%q, %v", summary(c.Variables), err)
	}
	if _, err := ReadPTX(header + kernelWith(".global .u32 inside;")); !errors.Is(err, ErrUnlisted) || !strings.Contains(err.Error(), "`inside`") {
		t.Fatal(err)
	}
}

const symbols = ".global .u32 x[4]; .const .u32 c; .func f() { ret; }"

// wantPrepared checks that code with tables names no variable and takes no function's address, and that each line is where it was.
func wantPrepared(t *testing.T, original, prepared string, c *Contents) {
	t.Helper()
	before, err := ptx.Parse(original)
	if err != nil {
		t.Fatal(err)
	}
	after, err := parse([]string{prepared})
	if err != nil {
		t.Fatalf("%v in:\n%s", err, prepared)
	}
	for i, f := range after.units[0].module.Functions {
		if f.Line != before.Functions[i].Line {
			t.Fatalf("%s has moved from line %d to %d", f.Name, before.Functions[i].Line, f.Line)
		}
		for in := range f.Instructions() {
			forNames(in.Operands, func(o *ptx.Operand) {
				if s := after.units[0].symbols[o.Name]; s != nil && s.moves() && in.Opcode != "call" {
					t.Fatalf("%s still names %s", spell(in), o.Name)
				}
			})
		}
	}
	for _, table := range c.Tables {
		if got := after.units[0].symbols[table.Name].variable.Relocations; len(got) != len(table.Symbols) {
			t.Fatalf("%+v is defined as %+v", table, got)
		}
	}
}

func TestPreparedCodeTakesAddressesFromItsTable(t *testing.T) {
	for body, want := range map[string]string{
		"@!%p1 ld.global.v2.u32 {%r0, %r1},\n[x+8];": "[durans_table_0+0]; @!%p1 ld.global.v2.u32 {%r0, %r1}, [%durans_0+8]; }",
		"red.add.f32 [x+-4], 0f3F800000;":            "red.add.f32 [%durans_0+-4], 0f3F800000;",
		"mov.u64 %a1, x+4;":                          "add.s64 %durans_0, %durans_0, 4; mov.u64 %a1, %durans_0;",
		"st.global.u64 [x], f;":                      "[durans_table_0+8]; st.global.u64 [%durans_0], %durans_1;",
		"ld.const.u32 %r0, [c]; call f;":             "\nld.const.u32 %r0, [c]; call f;\n",
		"s: .callprototype _ (); call %a0, (), s;":   "ld.global.u64 %durans_0, [%a0]; call %durans_0, (), s;",

		// These cannot be prepared.
		"mov.u32 %r0, x;":                   "",
		"ld.global.u32 %r0, x[1];":          "",
		"{ .local .u32 x; st.u32 [x], 1; }": "",
	} {
		original := header + symbols + kernelWith(body) + ".func last() { ret; }"
		c, prepared, err := Prepare(original)
		switch {
		case err != nil:
			t.Errorf("%s: %v", body, err)
		case want == "" && (prepared != original || c.Tables != nil), !strings.Contains(prepared, want):
			t.Errorf("%s becomes:\n%s", body, prepared)
		case want != "":
			wantPrepared(t, original, prepared, c)
		}
	}
}

func TestALinkCarriesItsContents(t *testing.T) {
	units, err := PrepareLink([]string{header + ".extern .func g();" + kernelWith("call g;"), header + library + ".visible .func g() { call relay; ret; }"})
	if err != nil || len(units) != 3 {
		t.Fatal(units, err)
	}
	last, err := ptx.Parse(units[2])
	if err != nil {
		t.Fatal(err)
	}
	if c, err := Decode(last.Variables[0].Data); err != nil || last.Variables[0].Name != ContentsVariable || c.Kernel("k") != (Kernel{Prints: true}) {
		t.Fatal(c, err)
	}
}

func TestThePartOfAFatbinThatRunsIsChosen(t *testing.T) {
	names := []string{"module.fatbin", "m.1.sm_75.ptx", "m.1.sm_80.cubin", "m.2.sm_86.cubin", "m.2.sm_86.ptx", "m.3.sm_90.cubin", "m.4.sm_90a.cubin", "m.3.sm_100f.ptx"}
	for architecture, want := range map[int][2][]string{
		70:  {},
		75:  {nil, {"m.1.sm_75.ptx"}},
		80:  {{"m.1.sm_80.cubin"}},
		89:  {{"m.2.sm_86.cubin"}, {"m.2.sm_86.ptx"}},
		90:  {{"m.4.sm_90a.cubin"}},
		103: {nil, {"m.3.sm_100f.ptx"}},
		120: {nil, {"m.2.sm_86.ptx"}},
	} {
		if cubins, texts := choose(names, architecture); !reflect.DeepEqual([2][]string{cubins, texts}, want) {
			t.Errorf("sm_%d gets %q and %q", architecture, cubins, texts)
		}
	}
}

func FuzzPrepare(f *testing.F) {
	f.Add(header + library + kernelWith("call other; ld.global.u64 %a1, [methods]; s: .callprototype _ (); call %a1, s;"))
	f.Add(header + symbols + kernelWith("st.global.u64 [x+8], f; mov.u64 %a1, x+4;"))
	f.Add(header + heapPTX)
	f.Add(header + symbols + "\x00")
	f.Fuzz(func(t *testing.T, text string) {
		if c, prepared, err := Prepare(text); err == nil && len(c.Tables) > 0 && !strings.Contains(text, Prefix+"table") {
			wantPrepared(t, text, prepared, c)
		}
		if _, err := ReadCubin([]byte(text)); err == nil && KindOf([]byte(text)) != Cubin {
			t.Fatal("text was read as a cubin")
		}
	})
}
