package image

import (
	"testing"

	"durans/internal/api/cuda/op"
	"durans/test/harness"
)

const storingLibrary = `
.global .u64 g; .const .u64 c[2];
.func f() { ret; }
.func (.param .u64 r) same(.param .u64 x) { .reg .u64 %x; ld.param.u64 %x, [x]; st.param.u64 [r], %x; ret; }
.func put(.param .u64 x) { .reg .u64 %x; ld.param.u64 %x, [x]; st.global.u64 [g], %x; ret; }
.func put_target(.param .u64 x) { .reg .u64 %x; ld.param.u64 %x, [x]; ld.u64 %x, [%x]; st.global.u64 [g], %x; ret; }
.func ignore(.param .u64 x) { ret; }
.global .u64 methods = put;`

func TestWhatAKernelMayStoreIsFollowedThroughCopies(t *testing.T) {
	const stack = ".local .align 8 .b8 depot[24]; .reg .u64 %SPL, %SP; mov.u64 %SPL, depot; cvta.local.u64 %SP, %SPL; st.u64 [%SP+8], %a0; "
	call := func(name, argument string) string {
		return "{ .param .u64 x; st.param.u64 [x], " + argument + "; call " + name + "; } "
	}
	param := op.StoresParam(0)
	for body, want := range map[string]op.Stores{
		"st.global.u64 [%a0], 1;":                                                  0,
		"st.global.u64 [%a1], %a0;":                                                param,
		"st.global.u64 [%a1], %a2; mov.b64 %a2, %a0;":                              param,
		"mov.b64 {%r0, %r1}, %a0; st.global.v2.u32 [%a1], {%r0, %r1};":             param,
		"atom.global.exch.b64 _, [%a1], %a0;":                                      param,
		"add.u64 %a2, %a0, 8; st.global.u64 [%a1], %a2;":                           0,
		"ld.global.u64 %a2, [%a0]; st.global.u64 [%a1], %a2;":                      0,
		"tex.1d.v4.u32.s32 {%r0, _, _, _}, [%a0, {%r1}]; st.u32 [%a1], %r0;":       0,
		"mov.u64 %a2, p; ld.param.u64 %a3, [%a2]; st.u64 [%a1], %a3;":              param,
		"mov.u64 %a2, c; add.u64 %a3, %a2, 8; ld.u64 %a4, [%a3]; st.u64 [g], %a4;": op.StoresVariable,
		"mov.u64 %a2, f; selp.b64 %a3, %a2, 0, %p0; st.u64 [%a1], %a3;":            op.StoresFunction,
		"mov.u64 %a2, f; s: .callprototype _ (); call %a2, s;":                     0,

		stack + "ld.u64 %a2, [%SP+16]; st.u64 [%a1], %a2;":                     0,
		stack + "add.u64 %a2, %SP, 4; ld.u32 %r0, [%a2+4]; st.u32 [%a1], %r0;": param,
		stack + "ld.v2.u64 {%a2, %a3}, [%SP]; st.u64 [%a1], %a3;":              param,
		stack + "add.u64 %a2, %SP, %a5; ld.u64 %a3, [%a2]; st.u64 [%a1], %a3;": param,
		stack + call("put_target, (x)", "%SP"):                                 param,

		call("put, (x)", "%a0"):                                                                         param,
		call("ignore, (x)", "%a0") + call("put, (x)", "%a1"):                                            0,
		"s: .callprototype _ (.param .u64 _); " + call("%a1, (x), s", "%a0"):                            param,
		".param .u64 r; " + call("(r), same, (x)", "%a0") + "ld.param.u64 %a2, [r]; st.u64 [%a1], %a2;": param,
	} {
		c, err := ReadPTX(header + storingLibrary + kernelWith(body))
		if err != nil {
			t.Fatalf("%s: %v", body, err)
		}
		if got := c.Kernel("k").Stores; got != want {
			t.Errorf("%s stores %#x, and should store %#x", body, got, want)
		}
	}
}

func TestWhatKernelsFromNVCCStoreIsFound_Extra(t *testing.T) {
	nvcc := harness.CUDAToolkit(t, 13).Tool("nvcc")
	for _, flag := range []string{"-O3", "-G"} {
		_, text := produce(t, "calls.ptx", nvcc, "-ptx", "-arch=sm_80", flag, "testdata/calls.cu")
		c, err := ReadPTX(string(text))
		if err != nil {
			t.Fatal(err)
		}
		for name, want := range map[string]op.Stores{
			"fetch": 0, "fetch_member": 0, "pass_function": 0, "measure": 0, "keep_function": op.StoresFunction,
			"keep_texture": op.StoresParam(1), "keep_member": op.StoresParam(1), "keep_constant": op.StoresVariable,
		} {
			if got := c.Kernel(name).Stores &^ op.StoresParam(0); got != want {
				t.Errorf("with %s, %s stores %#x, and should store %#x", flag, name, got, want)
			}
		}
		if c.Kernel("build").Stores&op.StoresFunction != 0 {
			t.Errorf("with %s, an object with virtual functions counts as a function's address", flag)
		}
	}
}

func TestEachKernelOfACubinIsDescribedByItsRelocations_Extra(t *testing.T) {
	toolkit := harness.CUDAToolkit(t, 13)
	source, _ := produce(t, "calls.ptx", toolkit.Tool("nvcc"), "-ptx", "-arch=sm_80", "testdata/calls.cu")
	cubins := map[string][]byte{}
	_, cubins["-G"] = produce(t, "calls.cubin", toolkit.Tool("nvcc"), "-cubin", "-arch=sm_80", "-G", "testdata/calls.cu")
	for _, arch := range []string{"-arch=sm_80", "-arch=sm_90", "-arch=sm_120"} {
		object, _ := produce(t, "object.cubin", toolkit.Tool("ptxas"), "-c", arch, source)
		_, cubins[arch] = produce(t, "linked.cubin", toolkit.Tool("nvlink"), arch, object)
	}
	for flag, data := range cubins {
		c, err := ReadCubin(data)
		if err != nil || len(c.Kernels) != 12 {
			t.Fatalf("%s: %+v, %v", flag, c, err)
		}
		for name, k := range c.Kernels {
			takesAddress := name == "keep_function" || name == "pass_function"
			if k.Prints != (name == "speak") || k.Allocates != (name == "allocate") || (k.Stores&op.StoresFunction != 0) != takesAddress {
				t.Errorf("with %s, %s is %+v", flag, name, k)
			}
		}
	}

	// Code that is not relocatable has no relocation for a call, and none for a function's address, which is therefore always the same.
	_, data := produce(t, "whole.cubin", toolkit.Tool("ptxas"), "-arch=sm_90", source)
	c, err := ReadCubin(data)
	if err != nil || len(c.Kernels) != 12 || c.Others.Stores&op.StoresFunction != 0 {
		t.Fatalf("%+v, %v", c, err)
	}
	for name, k := range c.Kernels {
		if k.Prints != (name == "speak") || k.Allocates != (name == "allocate") {
			t.Errorf("in code that is not relocatable, %s is %+v", name, k)
		}
	}
}
