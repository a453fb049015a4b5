package record

import (
	"encoding/binary"
	"math/bits"
)

// Digest identifies a piece of captured data. It guards against chance and damage, and not against forgery. Neither word is 0.
type Digest [2]uint64

// Odd numbers without a pattern: the fractions of the square roots of 2, 3 and 5.
const mixA, mixB, mixC = 0x6a09e667f3bcc909, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b

// DigestOf is written out here because the standard library's hashes need Go's runtime.
// It keeps four sums, so that the processor can work on four words at once.
func DigestOf(data []byte) Digest {
	size := uint64(len(data))
	a, b, c, d := size, uint64(mixA), uint64(mixB), uint64(mixC)
	var last [32]byte
	copy(last[:], data[len(data)&^31:])
	for _, part := range [...][]byte{data, last[:]} {
		for ; len(part) >= 32; part = part[32:] {
			a, b = Absorb(a, binary.LittleEndian.Uint64(part)), Absorb(b, binary.LittleEndian.Uint64(part[8:]))
			c, d = Absorb(c, binary.LittleEndian.Uint64(part[16:])), Absorb(d, binary.LittleEndian.Uint64(part[24:]))
		}
	}
	return Digest{
		max(Absorb(Absorb(Absorb(Absorb(mixA, a), b), c), d), 1),
		max(Absorb(Absorb(Absorb(Absorb(mixB, d), c), b), a), 1),
	}
}

// Absorb mixes a word into a sum. It loses nothing: for one word, different sums stay different, and for one sum, different words do.
func Absorb(sum, word uint64) uint64 { return bits.RotateLeft64(sum+word*mixA, 29) * mixB }
