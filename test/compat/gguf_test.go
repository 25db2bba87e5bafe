//go:build compat

package compat

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

// tensorType is one of ggml's formats. A block holds so many values, and begins with so many half-precision numbers.
type tensorType struct {
	id                           uint32
	values, bytes, leadingHalves int
}

var (
	f32 = tensorType{0, 1, 4, 0}
	f16 = tensorType{1, 1, 2, 1}
	q80 = tensorType{8, 32, 34, 1}
	q4K = tensorType{12, 256, 144, 2}
)

// gguf is a file of llama.cpp's models, in version 3 of the format.
type gguf struct {
	keys, tensors            uint64
	metadata, listing, value []byte
	random                   *rand.Rand
}

const ggufAlignment = 32

var little = binary.LittleEndian

func appendText(b []byte, text string) []byte {
	return append(little.AppendUint64(b, uint64(len(text))), text...)
}

func aligned(b []byte) []byte { return append(b, make([]byte, -len(b)&(ggufAlignment-1))...) }

func (g *gguf) set(key string, value any) {
	const isUint32, isFloat32, isText = 4, 6, 8
	b := appendText(g.metadata, key)
	switch v := value.(type) {
	case int:
		b = little.AppendUint32(little.AppendUint32(b, isUint32), uint32(v))
	case float64:
		b = little.AppendUint32(little.AppendUint32(b, isFloat32), math.Float32bits(float32(v)))
	case string:
		b = appendText(little.AppendUint32(b, isText), v)
	}
	g.metadata = b
	g.keys++
}

// add adds a tensor of small random weights or, in single precision, of ones.
func (g *gguf) add(name string, kind tensorType, shape ...int) {
	g.listing = little.AppendUint32(appendText(g.listing, name+".weight"), uint32(len(shape)))
	values := 1
	for _, size := range shape {
		g.listing = little.AppendUint64(g.listing, uint64(size))
		values *= size
	}
	g.listing = little.AppendUint64(little.AppendUint32(g.listing, kind.id), uint64(len(g.value)))
	g.tensors++
	for range values / kind.values {
		if kind == f32 {
			g.value = little.AppendUint32(g.value, math.Float32bits(1))
			continue
		}
		for range kind.leadingHalves {
			const exponent, signAndFraction = 5 << 10, 0x83ff
			g.value = little.AppendUint16(g.value, exponent|uint16(g.random.Uint32())&signAndFraction)
		}
		for range kind.bytes - 2*kind.leadingHalves {
			g.value = append(g.value, byte(g.random.Uint32()))
		}
	}
	g.value = aligned(g.value)
}

// randomModel writes a small model of the Llama architecture, with no tokenizer, and returns its path.
func randomModel(t *testing.T, attention, feedForward tensorType) string {
	t.Helper()
	const layers, width, hidden, heads, keyHeads, vocabulary = 3, 256, 512, 4, 2, 512
	g := gguf{random: rand.New(rand.NewPCG(1, 2))}
	g.set("general.architecture", "llama")
	g.set("tokenizer.ggml.model", "none")
	g.set("llama.vocab_size", vocabulary)
	g.set("llama.context_length", 2048)
	g.set("llama.block_count", layers)
	g.set("llama.embedding_length", width)
	g.set("llama.feed_forward_length", hidden)
	g.set("llama.attention.head_count", heads)
	g.set("llama.attention.head_count_kv", keyHeads)
	g.set("llama.attention.layer_norm_rms_epsilon", 1e-5)
	g.add("token_embd", feedForward, width, vocabulary)
	g.add("output_norm", f32, width)
	g.add("output", attention, width, vocabulary)
	for i := range layers {
		layer := fmt.Sprintf("blk.%d.", i)
		g.add(layer+"attn_norm", f32, width)
		g.add(layer+"attn_q", attention, width, width)
		g.add(layer+"attn_k", attention, width, width/heads*keyHeads)
		g.add(layer+"attn_v", attention, width, width/heads*keyHeads)
		g.add(layer+"attn_output", attention, width, width)
		g.add(layer+"ffn_norm", f32, width)
		g.add(layer+"ffn_gate", feedForward, width, hidden)
		g.add(layer+"ffn_up", feedForward, width, hidden)
		g.add(layer+"ffn_down", feedForward, hidden, width)
	}
	file := little.AppendUint64(little.AppendUint64(little.AppendUint32([]byte("GGUF"), 3), g.tensors), g.keys)
	file = append(aligned(append(append(file, g.metadata...), g.listing...)), g.value...)
	path := filepath.Join(t.TempDir(), "model.gguf")
	if err := os.WriteFile(path, file, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}
