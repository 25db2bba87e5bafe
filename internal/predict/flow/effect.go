package flow

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
)

// maxWords is how many of an effect's are kept: those that are hardest to mask.
const maxWords = 12

// seed is an element of global memory, of some bytes, that a unit first loads at a time.
type seed struct {
	unit        *unit
	address     uint64
	time, width int32
}

func (u *unit) element(address uint64, width int, time int32, faultless bool) uint64 {
	var bytes [8]byte
	u.now, u.faultless = time, faultless
	u.read(address, bytes[:width], width, false)
	u.faultless = false
	return binary.LittleEndian.Uint64(bytes[:])
}

func (s *seed) right() uint64 { return s.unit.element(s.address, int(s.width), s.time, true) }

// spoil returns the effect of the element's being wrong when the launch begins.
func (s *seed) spoil(class Class, random *rand.Rand) Effect {
	u, cells := s.unit, len(s.unit.cells)
	u.begin(-1)
	u.write(s.address, binary.LittleEndian.AppendUint64(u.buffer[:0], class.spoil(s.right(), 8*int(s.width), random))[:s.width], false)
	u.settle(s.time)
	return u.follow(cells, s)
}

// collect finds the wrong words that the unit leaves.
func (u *unit) collect(from *seed) {
	var words []Word
	for _, i := range u.tainted {
		c := &u.cells[i]
		if c.mask == 0 || len(words) >= 8*maxWords {
			continue
		}
		memory, start, global := u.global(c.address)
		if !global {
			u.effect.Lost = u.effect.Lost || slices.ContainsFunc(u.items, func(it item) bool { return it.cut })
			continue
		}
		if u.covered(c) {
			continue
		}
		width := uint64(u.widths[memory])
		if width == 0 {
			width = cellBytes
		}
		for offset := start - start%width; offset < start+cellBytes; offset += width {
			address := c.address - start + offset
			right, wrong := u.element(address, int(width), forever, true), u.element(address, int(width), forever, false)
			w := Word{
				Offset: offset, Memory: uint16(memory), Stray: c.stored>>(8*(max(offset, start)-start))&1 == 0,
				Same: from != nil && address < from.address+uint64(from.width) && from.address < address+width,
			}
			// An input that the unit only loads stays as wrong as it was, which is not this unit's doing.
			if right != wrong && (!w.Same || !w.Stray) {
				if w.Class = classify(right, wrong, 8*int(width)); width <= cellBytes || !slices.Contains(words, w) {
					words = append(words, w)
				}
			}
		}
	}
	slices.SortStableFunc(words, func(a, b Word) int { return b.Class.size() - a.Class.size() })
	u.effect.Words = slices.Clone(words[:min(len(words), maxWords)])
}
