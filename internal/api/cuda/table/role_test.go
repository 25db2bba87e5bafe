package table

import (
	"reflect"
	"testing"
)

const forwardedSample = `library status_t handle_t
handle handle_t shape_t
enum status_t
	OK 0
family both T
	S float
	D double
create makeShape (shape_t *made:made)
work lib{both}scale (handle_t handle, int n, const T *alpha:scalar(2*sizeof*alpha;n), T *const *x, shape_t shape) wide custom`

func TestAForwardedCallHasVariantsAndRoles(t *testing.T) {
	l, err := parseText(forwardedSample)
	if err != nil || l.assignRoles() != nil {
		t.Fatal(err, l.assignRoles())
	}
	var symbols []string
	for _, c := range l.CallsOf(Work) {
		symbols = append(symbols, c.Symbol)
	}
	if want := []string{"libSscale", "libDscale", "libSscale_64", "libDscale_64"}; !reflect.DeepEqual(symbols, want) {
		t.Errorf("got the symbols %v, want %v", symbols, want)
	}
	got, _ := l.Call("libDscale_64")
	want := Call{Class: Work, Symbol: "libDscale_64", Custom: true, Params: []Variable{
		{Base: "handle_t", Name: "handle", Role: AsHandle},
		{Base: "int64_t", Name: "n", Role: AsValue},
		{Base: "const double", Stars: 1, Name: "alpha", Role: AsScalar, Given: "2*sizeof*alpha;n"},
		{Base: "double", Stars: 2, ConstList: true, Name: "x", Role: AsDevice},
		{Base: "shape_t", Name: "shape", Role: AsDescriptor},
	}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestAParameterThatMayBeAHostAddressNeedsARole(t *testing.T) {
	for _, call := range []string{"query f (int *count)", "work f (unknown_t value)", "work f (int *x:list)", "work f (int *x:array)", "work f (int *x:info(1))"} {
		l, err := parseText(forwardedSample + "\n" + call)
		if err == nil && l.assignRoles() == nil {
			t.Errorf("%q was accepted", call)
		}
	}
}

func TestForwardedCallsHaveDistinctIDsAndFitTheWorkersCall(t *testing.T) {
	for _, name := range []string{"cublas", "cublaslt"} {
		l, err := Load(name)
		if err != nil {
			t.Fatal(err)
		}
		symbols := map[uint32]string{}
		for _, c := range l.Forwarded() {
			if other, taken := symbols[c.ID()]; taken {
				t.Errorf("%s and %s have the same ID", c.Symbol, other)
			}
			symbols[c.ID()] = c.Symbol
			if len(c.Params) > 32 {
				t.Errorf("%s has %d parameters", c.Symbol, len(c.Params))
			}
		}
	}
}
