package report

import (
	"math"
	"math/bits"
	"time"
)

// histogram counts times in 32 steps to each power of two, so a percentile is within 1.6% of the truth.
type histogram []uint64

const stepBits = 5

func (h *histogram) grow(length int) { *h = append(*h, make([]uint64, max(length-len(*h), 0))...) }

func (h *histogram) add(d time.Duration) {
	shift := max(bits.Len64(uint64(d))-stepBits-1, 0)
	step := shift<<stepBits + int(d>>shift)
	if step >= len(*h) {
		h.grow(step + 1)
	}
	(*h)[step]++
}

func (h *histogram) merge(other histogram) {
	h.grow(len(other))
	for step, n := range other {
		(*h)[step] += n
	}
}

// percentile returns the middle of the first step by which so many percent of the times have been counted.
func (h histogram) percentile(percent float64) time.Duration {
	var all uint64
	for _, n := range h {
		all += n
	}
	left := math.Ceil(float64(all) * percent / 100)
	for step, n := range h {
		if left -= float64(n); left <= 0 {
			shift := max(step>>stepBits-1, 0)
			return time.Duration(step-shift<<stepBits)<<shift + 1<<shift/2
		}
	}
	return 0
}
