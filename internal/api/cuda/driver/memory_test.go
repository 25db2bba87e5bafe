package driver

import (
	"bytes"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
	"durans/internal/protocol/command"
	"durans/internal/worker"
)

// modelled is an allocation with the bytes that it should hold.
type modelled struct {
	id    command.ID
	bytes []byte
	shape command.Extent // of an array
}

func (f *fixture) array(width, height, depth uint64) *modelled {
	shape := command.Extent{width * 8, max(height, 1), max(depth, 1)}
	spec := &op.Array{Device: f.queue, Width: width, Height: height, Depth: depth, Format: uint32(abi.CU_AD_FORMAT_UNSIGNED_INT16), Channels: 4}
	id, _ := f.create(op.Spec{Array: spec}, shape.Bytes())
	return &modelled{id, make([]byte, shape.Bytes()), shape}
}

// place returns somewhere that an extent fits. In an array it mostly has the array's own pitches, as a program's copies do.
func (m *modelled) place(rng *rand.Rand, e command.Extent) op.Place {
	p := op.Place{Mem: m.id, RowPitch: e[0] + rng.Uint64N(3)*4}
	p.SlicePitch = p.RowPitch*(e[1]+rng.Uint64N(2)) + rng.Uint64N(2)*4
	if m.shape[2] >= e[2] && m.shape[1] >= e[1] && rng.IntN(4) > 0 {
		p.RowPitch, p.SlicePitch = m.shape[0], m.shape[0]*m.shape[1]
	}
	p.Offset = rng.Uint64N(min(uint64(len(m.bytes))-p.Range(e, command.Reads).Size, 4096) + 1)
	if rng.IntN(2) == 0 {
		p.Offset &^= 7
	}
	return p
}

// offsets lists where each byte of a transfer's packed form lies.
func offsets(p op.Place, e command.Extent) (list []uint64) {
	for i := range e.Bytes() {
		list = append(list, p.Offset+i/e[0]/e[1]*p.SlicePitch+i/e[0]%e[1]*p.RowPitch+i%e[0])
	}
	return list
}

func TestRandomTransfersCopiesAndFillsMatchAModel(t *testing.T) {
	f, rng := newFixture(t), rand.New(rand.NewPCG(1, 2))
	slab, _ := f.slab(1)
	other, _ := f.slab(1)
	all := []*modelled{{id: slab, bytes: make([]byte, 8192)}, {id: other, bytes: make([]byte, 8192)}, f.array(700, 0, 0), f.array(11, 60, 0), f.array(9, 7, 12)}
	for step := range 600 {
		m, e := all[rng.IntN(len(all))], command.Extent{1 + rng.Uint64N(40), 1 + rng.Uint64N(4), 1 + rng.Uint64N(3)}
		if rng.IntN(2) == 0 {
			e[0] = (e[0] + 7) &^ 7
		}
		p := m.place(rng, e)
		offset := rng.Uint64N(e.Bytes())
		data := randomBytes(rng, 1+rng.Uint64N(e.Bytes()-offset))
		transfer := &command.Command{Offset: offset, Size: uint64(len(data)), Data: data, Payload: op.Transfer{Place: p, Extent: e}.Append(nil)}
		switch from := all[rng.IntN(len(all))]; rng.IntN(5) {
		case 0:
			transfer.Kind = command.Write
			f.succeed(f.run(transfer))
			for i, at := range offsets(p, e)[offset:][:len(data)] {
				m.bytes[at] = data[i]
			}
		case 1:
			transfer.Kind = command.Read
			f.succeed(f.run(transfer))
			for i, at := range offsets(p, e)[offset:][:len(data)] {
				if data[i] != m.bytes[at] {
					t.Fatalf("step %d: byte %d of a read of %v at %+v is wrong", step, i, e, p)
				}
			}
		case 2:
			f.write(m.id, p.Offset, data)
			copy(m.bytes[p.Offset:], data)
		case 3:
			if from == m {
				continue
			}
			source := from.place(rng, e)
			f.succeed(f.run(&command.Command{Kind: command.Exec, Payload: op.Copy{From: source, To: p, Extent: e}.Append(nil)}))
			targets := offsets(p, e)
			for i, at := range offsets(source, e) {
				m.bytes[targets[i]] = from.bytes[at]
			}
		case 4:
			m = all[0]
			size := uint64(1) << rng.IntN(3)
			fill := op.Fill{Place: op.Place{Mem: m.id, Offset: p.Offset &^ 3}, Width: e[0], Rows: e[1], ElementSize: uint32(size), Value: rng.Uint32()}
			fill.RowPitch = (e[0] + rng.Uint64N(2)) * size
			f.succeed(f.run(&command.Command{Kind: command.Exec, Payload: fill.Append(nil)}))
			for i, at := range offsets(fill.Place, command.Extent{e[0] * size, e[1], 1}) {
				m.bytes[at] = byte(fill.Value >> (uint64(i) % size * 8))
			}
		}
		if !bytes.Equal(f.read(m.id, 0, uint64(len(m.bytes))), m.bytes) {
			t.Fatalf("step %d: allocation %d differs from the model after %v at %+v", step, m.id, e, p)
		}
	}
}

func TestLongCopiesBetweenArraysKeepTheBytesAroundThem(t *testing.T) {
	f, rng := newFixture(t), rand.New(rand.NewPCG(3, 4))
	from, to := f.array(500, 300, 0), f.array(300, 50, 10)
	for _, m := range []*modelled{from, to} {
		if !bytes.Equal(f.read(m.id, 0, uint64(len(m.bytes))), m.bytes) {
			t.Fatal("a new array is not zeros")
		}
		m.bytes = randomBytes(rng, uint64(len(m.bytes)))
		f.write(m.id, 0, m.bytes)
	}
	const size = command.PieceSize + 4321
	f.succeed(f.run(&command.Command{Kind: command.Copy, Access: []command.Range{{Mem: from.id, Offset: 3, Size: size}, {Mem: to.id, Offset: 13, Size: size}}}))
	copy(to.bytes[13:], from.bytes[3:][:size])
	if !bytes.Equal(f.read(to.id, 0, uint64(len(to.bytes))), to.bytes) {
		t.Fatal("the destination differs from the model")
	}
}

func TestTheKernelHashesAsTheHostDoes(t *testing.T) {
	if inOwnProcess(t, "CUDA_SIM_HASH=interpreted") {
		compareDigests(t)
	}
}

// The stand-in otherwise runs its own copy of the kernel, which is faster.
func TestTheStandInHashesAsTheHostDoes(t *testing.T) { compareDigests(t) }

func compareDigests(t *testing.T) {
	f, rng := newFixture(t), rand.New(rand.NewPCG(5, 6))
	slab, _ := f.slab(1)
	linear, array := randomBytes(rng, command.PieceSize), f.array(37, 101, 0)
	array.bytes = randomBytes(rng, uint64(len(array.bytes)))
	f.write(slab, 0, linear)
	f.write(array.id, 0, array.bytes)
	var pieces []command.Range
	var want []byte
	add := func(id command.ID, data []byte, offset, size uint64) {
		digest := digestOf(data[offset:][:size])
		pieces, want = append(pieces, command.Range{Mem: id, Offset: offset, Size: size}), append(want, digest[:]...)
	}
	add(slab, linear, 0, command.PieceSize)
	for _, size := range []uint64{1, 15, 16, 17, 4096, 12303, 12304, 12305, 16384, 16385, 29000} {
		add(slab, linear, 32, size)
		add(array.id, array.bytes, 16, size)
		add(slab, linear, 5, size) // as a variable may be
	}
	pieces, want = append(pieces, command.Range{Mem: slab, Offset: command.PieceSize, Size: command.PieceSize}), append(want, make([]byte, command.DigestSize)...)
	for i, got := range slices.Collect(slices.Chunk(f.hash(pieces...), command.DigestSize)) {
		if !bytes.Equal(got, want[i*command.DigestSize:][:command.DigestSize]) {
			t.Errorf("the digest of %+v is %x", pieces[i], got)
		}
	}
}

// Sparse data with small values is where a sum, an xor or a linear function would collide.
func TestSimilarPiecesHaveUnrelatedDigests(t *testing.T) {
	const size = 2*lanes*vectorSize + 2*vectorSize
	seen, ones := map[uint64]bool{0: true}, 0
	try := func(data []byte) {
		digest := digestOf(data)
		for half := range slices.Chunk(digest[:], 8) {
			word := *decode[uint64](half)
			if seen[word] {
				t.Fatalf("half of a digest repeats, for %x", data)
			}
			seen[word] = true
			ones += bits.OnesCount64(word)
		}
	}
	var places []int // each bit of the vectors that two lanes take
	for bit := range 8 * size {
		if bit/8/vectorSize%lanes < 2 && (bit%64 < 6 || bit%64 > 59 || bit%32 == 31) {
			places = append(places, bit)
		}
	}
	for i, first := range places {
		for _, second := range places[i:] {
			data := make([]byte, size)
			data[first/8] |= 1 << (first % 8)
			data[second/8] |= 1 << (second % 8)
			try(data)
		}
	}
	if share := float64(ones) / 64 / float64(len(seen)); share < 0.495 || share > 0.505 {
		t.Errorf("%.3f of the digests' bits are ones", share)
	}
}

func TestMemoryRunsOutAtTheClientsLimitAndTheDevices(t *testing.T) {
	f := newFixture(t)
	huge := op.Spec{Slab: &op.Slab{Device: f.queue, Address: op.ArenaStart + 1<<32}}.Encode()
	_, _, failure := f.tryCreate(huge, 1<<30)
	f.fails(failure, worker.Scarce)
	if failure.Status != 2 || failure.OverQuota {
		t.Fatalf("%+v", failure)
	}
	f.client.MemoryLimit = 3 * op.SlabUnit
	slab, _ := f.slab(2)
	_, _, failure = f.tryCreate(huge, 2*op.SlabUnit)
	f.fails(failure, worker.Scarce, "--client-memory")
	answer, failure := f.query(op.Question{Memory: &op.MemoryQuestion{Device: f.queue}})
	f.succeed(failure)
	if got := decodeAnswer[op.Numbers](t, answer); !slices.Equal(got, op.Numbers{op.SlabUnit, 3 * op.SlabUnit}) {
		t.Fatalf("the free and total bytes are %v", got)
	}
	f.Destroy(slab)
	f.slab(3)
}

func TestADeviceTakesItsObjectsWithIt(t *testing.T) {
	f := newFixture(t)
	f.slab(1)
	f.loadPTX(pointerKernels)
	f.Destroy(f.queue)
	if len(f.objects) != 0 || f.allocated != 0 || f.arena.modules != 0 {
		t.Fatalf("%v are left, with %d bytes", f.objects, f.allocated)
	}
	newFixture(t).slab(1) // at the same address
}

func TestARefusedAddressIsNeverReplacedByAnother(t *testing.T) {
	if inOwnProcess(t, "CUDA_SIM_REFUSE_HINT=1") {
		f := newFixture(t)
		_, _, failure := f.tryCreate(op.Spec{Slab: &op.Slab{Device: f.queue, Address: op.ArenaStart}}.Encode(), op.SlabUnit)
		f.fails(failure, worker.Unwell, "did not grant", "0x220000000000")
	}
}
