package benchmarks

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// contender does n operations in one way, and returns how long they took.
type contender struct {
	name string
	run  func(n int) time.Duration
}

// timed makes a contender of a loop that needs no preparation.
func timed(name string, loop func(n int)) contender {
	return contender{name, func(n int) time.Duration {
		start := time.Now()
		loop(n)
		return time.Since(start)
	}}
}

// race lets contenders take turns in shuffled order, so that a busy machine and cold caches slow them alike.
// It reports and returns the median of each one's rounds, in nanoseconds per operation.
func race(b *testing.B, operations int, contenders ...contender) []float64 {
	rounds := make([][]float64, len(contenders))
	order := rand.New(rand.NewPCG(1, 2))
	for b.Loop() {
		for _, i := range order.Perm(len(contenders)) {
			rounds[i] = append(rounds[i], float64(contenders[i].run(operations))/float64(operations))
		}
	}
	b.ReportMetric(0, "ns/op")
	medians := make([]float64, len(contenders))
	for i, c := range contenders {
		slices.Sort(rounds[i])
		medians[i] = rounds[i][len(rounds[i])/2]
		b.ReportMetric(medians[i], c.name+"-ns")
	}
	return medians
}
