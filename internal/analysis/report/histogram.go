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

func stepOf(d time.Duration) int {
	shift := max(bits.Len64(uint64(d))-stepBits-1, 0)
	return shift<<stepBits + int(d>>shift)
}

func (h *histogram) add(d time.Duration) {
	step := stepOf(d)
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

// sketch is a histogram without its empty first steps, for the many groups whose times lie close together.
type sketch struct {
	First  int // the index of the first step
	Counts histogram
}

func (s *sketch) isEmpty() bool { return len(s.Counts) == 0 }

func (s *sketch) add(d time.Duration) { s.count(stepOf(max(d, 0)), 1) }

func (s *sketch) count(step int, n uint64) {
	if s.isEmpty() {
		s.First = step
	} else if step < s.First {
		s.First, s.Counts = step, append(make(histogram, s.First-step), s.Counts...)
	}
	s.Counts.grow(step - s.First + 1)
	s.Counts[step-s.First] += n
}

func (s *sketch) merge(other sketch) {
	for i, n := range other.Counts {
		if step := other.First + i; step >= 0 && step <= stepOf(math.MaxInt64) { // it may come from a damaged file
			s.count(step, n)
		}
	}
}

func (s *sketch) percentile(percent float64) time.Duration {
	return append(make(histogram, s.First), s.Counts...).percentile(percent)
}
