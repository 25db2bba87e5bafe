package table

import (
	"reflect"
	"strings"
	"testing"
)

func parseText(text string) (*Library, error) {
	p := parser{Library: &Library{typeNamed: map[string]*Type{}}}
	for line := range strings.SplitSeq(text, "\n") {
		if err := p.line(line); err != nil {
			return nil, err
		}
	}
	return p.Library, nil
}

const sample = `# a comment
handle A B
callback F void (void *data)
enum E
	LOW -1
	HIGH 2 "a text" @13
struct S unnamed @12
	const void *first **second
	unsigned char bytes[16] @12
section Copies
work cuCopy_v2 3020 ptds (unsigned long long to, const void *from)
local cudaName const char * ()
work cudaWait ptsz (A stream) = cuWait @12
feature graphs
remedy launch directly
	cuOne cuTwo
	cuThree`

func TestTheNotationIsRead(t *testing.T) {
	l, err := parseText(sample)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ got, want any }{
		{l.Type("B"), &Type{Kind: Handle, Name: "B"}},
		{l.Type("F"), &Type{Kind: Callback, Name: "F", Base: "void", Fields: []Variable{{Base: "void", Stars: 1, Name: "data"}}}},
		{l.Type("E"), &Type{Kind: Enum, Name: "E", Members: []Constant{{Name: "LOW", Value: -1}, {Name: "HIGH", Value: 2, Text: "a text", Only: 13}}}},
		{l.Type("S"), &Type{Kind: Struct, Name: "S", Unnamed: true, Only: 12, Fields: []Variable{
			{Base: "const void", Stars: 1, Name: "first"},
			{Base: "const void", Stars: 2, Name: "second"},
			{Base: "unsigned char", Name: "bytes", Count: 16, Only: 12},
		}}},
		{l.Calls, []Call{
			{Class: Work, Symbol: "cuCopy_v2", Section: "Copies", Since: 3020, PerThread: "ptds", Params: []Variable{
				{Base: "unsigned long long", Name: "to"}, {Base: "const void", Stars: 1, Name: "from"},
			}},
			{Class: Local, Symbol: "cudaName", Section: "Copies", Result: "const char *"},
			{Class: Work, Symbol: "cudaWait", Section: "Copies", PerThread: "ptsz", Params: []Variable{{Base: "A", Name: "stream"}}, Target: "cuWait", Only: 12},
		}},
		{l.Features, []Feature{{Name: "graphs", Remedy: "launch directly", Symbols: []string{"cuOne", "cuTwo", "cuThree"}}}},
	} {
		if !reflect.DeepEqual(c.got, c.want) {
			t.Errorf("got  %+v\nwant %+v", c.got, c.want)
		}
	}
}

func TestMistakesInTheNotationAreErrors(t *testing.T) {
	for _, text := range []string{
		"\tMEMBER 1", "handle A\n\tMEMBER 1", "enum E\n\tMEMBER", "enum E\n\tMEMBER 0x1", "struct S\n\tint", "struct S\n\tint a[]", "class C",
		"work cuCall 1", "work cuCall 1 (int)", "work cuCall 1 (int a b)", "work cuCall () =", "callback F", "remedy none", " @12",
	} {
		if _, err := parseText(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add(forwardedSample)
	f.Fuzz(func(t *testing.T, text string) {
		l, err := parseText(text)
		if err != nil {
			return
		}
		for _, c := range l.Calls {
			for i := range c.Params {
				c.Params[i].Role, c.Params[i].Given = "", "" // C has no roles
			}
			again, err := parseParams(Join(c.Params, Variable.C))
			if err != nil || !reflect.DeepEqual(again, c.Params) {
				t.Errorf("the parameters %+v are spelled and read back as %+v (%v)", c.Params, again, err)
			}
		}
	})
}

func TestEachSymbolHasOneStatus(t *testing.T) {
	for _, name := range []string{"driver", "runtime", "cublas", "cublaslt", "cudnn"} {
		l, err := Load(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, major := range []int{12, 13} {
			statuses := map[string]int{}
			for _, c := range l.CallsOf(Refused) {
				statuses[c.Symbol] = 0 // a feature must list it
			}
			for _, c := range l.CallsOf(Local, Query, Create, Work) {
				for _, symbol := range c.Symbols() {
					if c.In(major) {
						statuses[symbol]++
					}
				}
			}
			for _, f := range l.Features {
				for _, symbol := range f.Symbols {
					statuses[symbol]++
				}
			}
			for symbol, count := range statuses {
				if count != 1 {
					t.Errorf("%s is supported or refused %d times in CUDA %d", symbol, count, major)
				}
			}
		}
	}
}
