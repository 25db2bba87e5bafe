package flow

import (
	"math/bits"
	"math/rand/v2"
	"sort"

	"durans/internal/kernel/eval"
)

// Class is how far an element is from its right value, by the difference of their bits as integers: for floats, in
// units of the last place. That decides whether a later sum rounds the error away, or a later comparison turns.
type Class uint8

// sizes has the logarithm of the least difference in each class. They are finest where rounding and exponents begin.
var sizes = [...]int{0, 1, 2, 3, 4, 6, 9, 13, 18, 23, 25, 28, 31, 32, 42, 52, 56}

// The classes come in this order: each size upwards, each downwards, and then those with a zero, which has no last place.
const (
	toZero = Class(2*len(sizes)) + iota
	zeroToOne
	zeroToSmall // an integer below 256
	zeroToFaint // as a float, too small to change a sum
	zeroToLarge
	// Classes is how many there are.
	Classes = int(zeroToLarge) + 1
	// Gross is an error that no rounding hides.
	Gross = Class(9)
)

func classify(right, wrong uint64, width int) Class {
	switch {
	case wrong == 0:
		return toZero
	case right != 0:
	case wrong == 1:
		return zeroToOne
	case wrong < 256:
		return zeroToSmall
	case wrong>>(width-3) == 0:
		return zeroToFaint
	default:
		return zeroToLarge
	}
	difference, class := eval.Signed(wrong-right, width), 0
	if difference < 0 {
		difference, class = -difference, len(sizes)
	}
	return Class(class + sort.SearchInts(sizes[:], bits.Len64(uint64(difference))) - 1)
}

// size orders classes by how hard they are to mask.
func (c Class) size() int {
	if c >= toZero {
		return sizes[Gross]
	}
	return sizes[int(c)%len(sizes)]
}

// within returns the nearest class that an element of that width can have.
func (c Class) within(width int) Class {
	for c < toZero && c.size() >= width {
		c--
	}
	return c
}

// spoil returns a wrong value of the class.
func (c Class) spoil(right uint64, width int, random *rand.Rand) uint64 {
	between := func(low, high int) uint64 {
		log := min(low+random.IntN(max(high-low, 1)), width-1)
		return 1<<log + random.Uint64N(1<<log)
	}
	var difference uint64
	switch i := int(c) % len(sizes); {
	case c == toZero:
		return 0
	case c == zeroToOne:
		difference = 1
	case c == zeroToSmall:
		difference = between(1, 8)
	case c == zeroToFaint:
		difference = between(8, width-3)
	case c == zeroToLarge:
		difference = between(width-3, width)
	case i == len(sizes)-1:
		difference = between(sizes[i], width)
	default:
		difference = between(sizes[i], sizes[i+1])
	}
	if int(c) >= len(sizes) && c < toZero {
		difference = -difference
	}
	return (right + difference) & eval.Mask(width)
}
