package image

import (
	"testing"
)

const separateKernels = header + `
.extern .func vprintf(.param .u64 format, .param .u64 values);
.global .u32 total;
.func say() { call vprintf, (0, 0); ret; }
.visible .entry declared(.param .u64 p);
.visible .entry speak(
	.param .u64 p
)
{
	{ // a brace in a comment: }
	call say;
}
	ret;
}
.weak .entry count()
.maxntid 32, 1, 1
.pragma "nounroll";
{
	.reg .f32 %f;
	red.global.add.f32 [total], %f;
	ret;
}
`

func TestAKernelThatIsReadAloneIsAsInTheWholeText(t *testing.T) {
	whole, err := ReadPTX(separateKernels)
	if err != nil || !whole.Kernel("speak").Prints || whole.Kernel("count").Ordering == 0 {
		t.Fatalf("%+v, %v", whole, err)
	}
	readers := readOnDemand([]string{separateKernels + ".entry broken()\n{ ? }\n"})
	for _, name := range []string{"speak", "count"} {
		if alone, err := readers[name](); err != nil || len(alone.Kernels) != 1 || alone.Kernel(name) != whole.Kernel(name) {
			t.Errorf("%s alone is %+v, %v", name, alone, err)
		}
	}
	if _, err := readers["broken"](); err == nil || len(readers) != 3 {
		t.Errorf("there are %d kernels, and the broken one gives %v", len(readers), err)
	}
}

func TestKernelsThatCallThroughPointersAreReadTogether(t *testing.T) {
	readers := readOnDemand([]string{separateKernels + `.entry take() { .reg .u64 %p; mov.u64 %p, say; ret; }
.entry follow() { .reg .u64 %p; s: .callprototype _ (); call %p, s; ret; }`})
	if c, err := readers["follow"](); err != nil || !c.Kernel("follow").Prints {
		t.Errorf("%+v, %v", c, err)
	}
}

func TestOnlyTheEmptyObjectsOfNVIDIAsHeadersCountAsEmpty(t *testing.T) {
	const file = "_ZN37_INTERNAL_0fc6599a_7_Loss_cu_5b0651e1"
	for name, want := range map[string]bool{
		file + "4cuda3std3__48in_placeE": true, file + "4cute1_E": true,
		file + "4flagE": false, file + "4mine4cute4flagE": false, "_ZN4cute4flagE": false, "_ZN99_INTERNAL_4cute": false,
	} {
		if isEmptyObject(name, 1) != want || isEmptyObject(name, 4) {
			t.Errorf("%s is mistaken", name)
		}
	}
}

func FuzzSplitEntries(f *testing.F) {
	f.Add(separateKernels)
	f.Fuzz(func(t *testing.T, text string) {
		entries, rest := splitEntries(text)
		size := len(rest)
		for _, entry := range entries {
			size += len(entry)
		}
		if size > len(text) || len(entries) == 0 && rest != text {
			t.Fatalf("%q and %q", entries, rest)
		}
	})
}

func TestOnlyTheTablesOfCuRANDCountAsLiterals(t *testing.T) {
	for name, want := range map[string]bool{
		"precalc_xorwow_matrix": true, "precalc_xorwow_offset_matrix": true, "mrg32k3aM1": true, "mrg32k3aM2SubSeq": true, "__cr_lgamma_table": true,
		"mrg32k3aM1State": false, "my_precalc_xorwow_matrix": false,
	} {
		if got := (&Variable{Name: name}).IsLiteral(); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
