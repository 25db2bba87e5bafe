package reach

import (
	"math/rand/v2"
	"testing"
)

func TestLinesAgreeWithPlainBytes(t *testing.T) {
	const size = 40
	random := rand.New(rand.NewPCG(1, 2))
	var l line[int]
	var plain [size + 1]int
	for range 1000 {
		start := random.Uint64N(size)
		end, value := start+random.Uint64N(size-start+1), 1+random.IntN(2)
		l = merge(l, line[int]{}.put(start, end, value), func(a, b int) int { return (a + b) % 3 })
		for i := range uint64(len(plain)) {
			if start <= i && i < end {
				plain[i] = (plain[i] + value) % 3
			}
			if l.at(i) != plain[i] {
				t.Fatalf("byte %d of %v is %d, want %d", i, l, l.at(i), plain[i])
			}
		}
		for i := 1; i < len(l); i++ {
			if l[i].value == l[i-1].value || l[i].end <= l[i-1].end {
				t.Fatalf("%v has a piece too many", l)
			}
		}
	}
}
