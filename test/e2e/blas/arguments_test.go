package blas

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"durans/internal/api/cuda/table"
	"durans/test/harness"
)

// This file writes a program that makes every forwarded call with another value in each parameter. The stand-in notes a call before it
// judges it, so the values need not make sense.

const programStart = `#include "driver.h"
#include "cublaslt_gen.h"
static cublasHandle_t handle;
static char *base, out[4][8192];
static _Alignas(16) unsigned char pattern[4096];
static void print_outputs(void) {
	for (int i = 0; i < 4; i++) printf(" %" PRIx64, digest(0, out[i], 32));
}
int main(void) {
cublasCreate_v2(&handle);
CALL(cuMemAlloc_v2, (CUdeviceptr *)&base, 8 << 20);
fprintf(stderr, "base %lu\n", (unsigned long)base);
for (int i = 0; i < 4096; i++) pattern[i] = 1 + i % 251;
`

// wanted is a call as the program makes it.
type wanted struct {
	symbol string
	// fields has a test of each thing in the trace's line.
	fields map[string]func(text string, base uint64) bool
}

type writer struct {
	strings.Builder
	calls     []wanted
	addresses uint64 // how many have been given out
	serial    int

	// For the present call.
	*table.Library
	wanted
	round, position int
}

// In the last two rounds the types agree, so that more calls are taken, and only addresses and scalars change from one to the other.
const rounds = 4

func (w *writer) variant() int { return min(w.round, 2) }

func (w *writer) line(format string, args ...any) { fmt.Fprintf(w, format+"\n", args...) }

func (w *writer) number(field string, value int64) string {
	w.fields[field] = func(text string, _ uint64) bool { return text == fmt.Sprint(value) || text == "" && value == 0 }
	return fmt.Sprint(value)
}

// address returns an address that nothing else has. A question keeps only its alignment, and a workspace is the worker's own.
func (w *writer) address(field string, role table.Role, class table.Class) string {
	w.addresses++
	offset := 256 * w.addresses
	if class == table.Query {
		offset += 4 << (w.addresses % 4)
	}
	w.fields[field] = func(text string, base uint64) bool {
		got, err := strconv.ParseUint(strings.TrimPrefix(text, "@"), 16, 64)
		switch {
		case err != nil:
			return false
		case class == table.Query:
			return got&-got == offset&-offset
		case role == table.AsWorkspace:
			return got-base > 8<<20 && got%256 == 0
		}
		return got == base+offset
	}
	return fmt.Sprintf("(void *)(base + %d)", offset)
}

// bytes returns host memory, of which the stand-in notes as much as it would read.
func (w *writer) bytes(field string, start int) string {
	start = 16 * (start % 128)
	var all []byte
	for i := range 128 {
		all = append(all, byte(1+(start+i)%251))
	}
	w.fields[field] = func(text string, _ uint64) bool {
		return len(text) > 1 && strings.HasPrefix(fmt.Sprintf("#%x", all), text)
	}
	return fmt.Sprintf("(void *)(pattern + %d)", start)
}

func (w *writer) value(v table.Variable) int64 {
	w.position++
	turn := w.position + w.variant()
	switch t := w.Type(v.Unqualified()); {
	case v.Name == "groupCount":
		return 3
	case v.Name == "algo":
		return int64(turn % 20)
	case v.Base == "cudaDataType" && w.variant() == 2:
		return 0
	case v.Base == "cudaDataType":
		return []int64{0, 1, 2, 4, 5}[turn%5]
	case v.Base == "cublasComputeType_t":
		return []int64{70, 64, 68}[w.variant()]
	case t != nil:
		return t.Members[turn%min(3, len(t.Members))].Value
	}
	value := int64(10 + turn)
	if strings.HasPrefix(v.Name, "ld") {
		value += 100
	}
	if w.SizeOf(v.Base) == 8 && v.Name != "size" && v.Name != "workspaceSize" {
		value += value << 33
	}
	if v.Name == "incy" && w.variant() == 0 {
		value = -value
	}
	return value
}

// handle gives a handle of cuBLAS its settings.
func (w *writer) handle(c table.Call) string {
	if w.Name != "cublas" {
		return "(void *)handle"
	}
	turn := int64(len(c.Symbol) + w.variant())
	w.line("cublasSetPointerMode_v2(handle, %d);", w.pointerMode())
	for name, value := range map[string]int64{
		"MathMode": []int64{0, 2, 3, 16, 19}[turn%5], "AtomicsMode": turn % 2, "SmCountTarget": turn, "EmulationStrategy": turn % 3,
	} {
		w.line("cublasSet%s(handle, %s);", name, w.number(name, value))
	}
	w.line("cublasSetStream_v2(handle, 0);")
	if w.variant() == 0 {
		w.number("workspaceSize", 0)
	} else {
		w.line("cublasSetWorkspace_v2(handle, %s, %s);", w.address("workspace", table.AsWorkspace, c.Class), w.number("workspaceSize", 1000+turn))
	}
	return "handle"
}

func (w *writer) pointerMode() int64 {
	if w.Name == "cublas" {
		return int64(w.variant() % 2)
	}
	return []int64{0, 1, 4, 2}[w.round]
}

// descriptor makes a descriptor of cuBLASLt. In the first round it has only what it is made with, and after that every attribute.
func (w *writer) descriptor(c table.Call, v table.Variable) (ending string) {
	creator, _ := w.DescriptorCall(v.Base, table.AsMade)
	ender, _ := w.DescriptorCall(v.Base, table.AsEnded)
	attributeOf := map[string]string{"type": "TYPE", "rows": "ROWS", "columns": "COLS", "ld": "LD", "computeType": "COMPUTE_TYPE", "scaleType": "SCALE_TYPE"}
	args := []string{"&" + v.Name}
	for _, p := range creator.Params[1:] {
		args = append(args, w.number(v.Name+"."+attributeOf[p.Name], w.value(p)))
	}
	w.line("%s %s; %s(%s);", v.Base, v.Name, creator.Symbol, strings.Join(args, ", "))
	ending = fmt.Sprintf("%s(%s);", ender.Symbol, v.Name)
	if w.round == 0 {
		return ending
	}
	setter, _ := w.DescriptorCall(v.Base, table.AsTarget)
	for _, a := range w.Attributes(setter.Params[1].Base) {
		name := a.Name
		for _, marker := range []string{"_LAYOUT_", "_DESC_", "_PREF_"} {
			if _, after, ok := strings.Cut(a.Name, marker); ok {
				name = after
			}
		}
		w.position++
		value := int64(w.position)
		switch {
		case a.Size == 0 || name == "SEARCH_MODE": // these are refused
			continue
		case name == "POINTER_MODE":
			value = w.pointerMode()
		case name == "SCALE_TYPE":
			value = 5
		case a.Size > 1:
			value |= value << (8*a.Size - 10)
		}
		text := w.number(v.Name+"."+name, value)
		if a.OnDevice {
			text = "(int64_t)" + w.address(v.Name+"."+name, table.AsDevice, c.Class)
		}
		w.line("%s(%s, %s, &(int64_t){%s}, %d);", setter.Symbol, v.Name, a.Name, text, a.Size)
	}
	return ending
}

func (w *writer) call(c table.Call) {
	w.wanted, w.position = wanted{c.Symbol, map[string]func(string, uint64) bool{}}, 0
	mode := w.pointerMode()
	if mode == 1 && c.Named("groupCount") >= 0 { // the library documents that it refuses this
		return
	}
	w.line("{")
	var args, endings []string
	for i, v := range c.Params {
		arg := fmt.Sprintf("(void *)out[%d]", i%4)
		switch onDevice := mode == 1 || mode == 2 || mode == 4 && v.Name == "alpha"; {
		case v.Role == table.AsValue:
			arg = w.number(v.Name, w.value(v))
		case v.Role == table.AsHandle:
			arg = w.handle(c)
		case v.Role == table.AsStream:
			arg = "0"
		case v.Role == table.AsDevice || v.Role == table.AsWorkspace || onDevice && (v.Role == table.AsScalar || v.Role == table.AsResult):
			arg = w.address(v.Name, v.Role, c.Class)
		case v.Role == table.AsScalar:
			w.serial++
			arg = w.bytes(v.Name, w.serial)
		case v.Role == table.AsArray || v.Role == table.AsInOut:
			arg = w.bytes(v.Name, i+w.variant())
		case v.Role == table.AsDescriptor:
			endings = append(endings, w.descriptor(c, v))
			arg = v.Name
		}
		args = append(args, arg)
	}
	w.line(`printf("\n%s %%d", %[1]s(%s));`, c.Symbol, strings.Join(args, ", "))
	// Results and infos in host memory must be the same as without Durans.
	if c.Class == table.Work {
		w.line("print_outputs();")
	}
	w.line("memset(out, 0, sizeof out);")
	w.line("%s }", strings.Join(endings, " "))
	w.calls = append(w.calls, w.wanted)
}

// mismatch returns the first field of a line that is not as wanted, or nothing.
func (c wanted) mismatch(fields map[string]string, base uint64) string {
	for name, isRight := range c.fields {
		if !isRight(fields[name], base) {
			return name
		}
	}
	return ""
}

func TestTheLibraryGetsEveryArgumentThatTheProgramPassed(t *testing.T) {
	t.Parallel()
	var w writer
	w.WriteString(programStart)
	libraries := []*table.Library{load(t, "cublas"), load(t, "cublaslt")}
	for _, w.Library = range libraries {
		for _, c := range w.CallsOf(table.Query, table.Work) {
			for w.round = range rounds {
				w.call(c)
			}
		}
	}
	w.line("CALL(cuCtxSynchronize);\n}")
	for _, l := range libraries {
		for _, c := range l.Forwarded() {
			if !strings.Contains(w.String(), c.Symbol+"(") {
				t.Errorf("the program does not call %s", c.Symbol)
			}
		}
	}
	source := filepath.Join(t.TempDir(), "arguments.c")
	if err := os.WriteFile(source, []byte(w.String()), 0o644); err != nil {
		t.Fatal(err)
	}
	plain := harness.New(compile(t, "arguments", 13, "-g0", source)).With("CUDA_SIM_MODE=opaque")
	program, trace := traced(t, plain)
	result := under(t, program, "--checkpoint", "never").Succeed(t).WantStdout(direct(t, plain).Stdout)
	var base uint64
	if _, err := fmt.Sscanf(result.Stderr, "base %d", &base); err != nil {
		result.Fatalf("%v", err)
	}

	received := map[string][]map[string]string{}
	for _, line := range trace() {
		words, fields := strings.Fields(line), map[string]string{}
		for _, word := range words[1:] {
			name, text, _ := strings.Cut(word, "=")
			fields[name] = text
		}
		received[words[0]] = append(received[words[0]], fields)
	}
	arguments := 0
	for _, c := range w.calls {
		var wrong []string
		for _, fields := range received[c.symbol] {
			wrong = append(wrong, c.mismatch(fields, base))
		}
		if !slices.Contains(wrong, "") {
			t.Errorf("a call of %s did not arrive as it was made; those that did differ in %q", c.symbol, wrong)
		}
		arguments += len(c.fields)
	}
	t.Logf("compared %d values in %d calls of %d symbols", arguments, len(w.calls), len(received))
}
