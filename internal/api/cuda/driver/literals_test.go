package driver

import (
	"slices"
	"testing"

	"durans/internal/api/cuda/op"
	"durans/internal/protocol/command"
	"durans/internal/worker"
)

const literalKernels = `
.global .align 1 .b8 $str[3] = {104, 105, 0};
.global .align 1 .b8 $str$1[2] = {33, 0};
.global .align 8 .u64 unused;
.global .align 8 .u64 second;
.visible .entry copy(.param .u64 out) {
	.reg .u64 %out, %v;
	ld.param.u64 %out, [out];
	ld.global.u8 %v, [$str];
	st.global.u64 [%out], %v;
	st.global.u64 [second], %v;
	ret;
}
.visible .entry point(.param .u64 out) {
	.reg .u64 %out, %v;
	ld.param.u64 %out, [out];
	mov.u64 %v, $str$1;
	st.global.u64 [%out], %v;
	ret;
}`

func TestOnlyVariablesThatKernelsMayWriteNeedAllocations(t *testing.T) {
	f := newFixture(t)
	for text, mayMove := range map[string]bool{literalKernels: false, literalKernels + immovable: true} {
		want := []op.VariableInfo{
			{Name: "$str", Size: 3, OnDemand: true, Literal: mayMove}, {Name: "$str$1", Size: 2, OnDemand: true, Literal: mayMove},
			{Name: "unused", Size: 8, OnDemand: true}, {Name: "second", Size: 8},
		}
		if got := f.loadPTX(text).info.Variables; !slices.Equal(got, want) {
			t.Errorf("the variables are %+v", got)
		}
	}
}

func TestLiteralsThatMoveMatterOnlyIfTheirAddressesAreStored(t *testing.T) {
	start := func(t *testing.T) (*fixture, *loaded, command.ID, uint64) {
		f := newFixture(t)
		slab, address := f.slab(1)
		l := f.loadPTX(literalKernels + immovable)
		f.launch(l.kernels["copy"], address)
		f.succeed(f.recover())
		return f, l, slab, address
	}
	t.Run("not stored", func(t *testing.T) {
		f, l, slab, address := start(t)
		f.succeed(f.recover())
		f.launch(l.kernels["copy"], address+8)
		f.wantWords(slab, 0, 104, 104)
	})
	t.Run("in a checkpoint", func(t *testing.T) {
		f, l, _, address := start(t)
		f.launch(l.kernels["point"], address)
		f.fails(f.recover(), worker.Unrecoverable, "string literal")
	})
	t.Run("in a result", func(t *testing.T) {
		f, l, slab, address := start(t)
		f.launch(l.kernels["point"], address)
		f.fails(f.run(plain(command.Read, slab, 0, make([]byte, 8))), worker.Unrecoverable, "string literal")
	})
}
