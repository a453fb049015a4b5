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
			a, b = absorb(a, binary.LittleEndian.Uint64(part)), absorb(b, binary.LittleEndian.Uint64(part[8:]))
			c, d = absorb(c, binary.LittleEndian.Uint64(part[16:])), absorb(d, binary.LittleEndian.Uint64(part[24:]))
		}
	}
	return Digest{
		max(absorb(absorb(absorb(absorb(mixA, a), b), c), d), 1),
		max(absorb(absorb(absorb(absorb(mixB, d), c), b), a), 1),
	}
}

// absorb loses nothing: for one word, different sums stay different, and for one sum, different words do.
func absorb(sum, word uint64) uint64 { return bits.RotateLeft64(sum+word*mixA, 29) * mixB }
