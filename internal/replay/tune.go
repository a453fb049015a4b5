package replay

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/cleat-cl/cleat/internal/replay/device"
)

// maxCandidates is how many local sizes are tried. A driver may take a second to compile the kernel for each.
const maxCandidates = 128

// tune times the launch with each legal local size. Their output is compared with that of the launch's own size, on the same device and build.
func (t *study) tune(p *player) error {
	l := t.step.Launch
	began := time.Now()
	_, err := t.run(p, l.Local)
	took := time.Since(began)
	if err == nil {
		t.expected, err = t.keepOutputs(p)
	}
	if err != nil {
		return err
	}
	k, err := p.describe(l)
	if err != nil {
		return p.failure(t.step, err)
	}
	candidates := legalSizes(l.Global, l.Local, &k, p.MaxItems)
	if len(candidates) > maxCandidates {
		t.report.Warnings = append(t.report.Warnings, fmt.Sprintf("of %d legal local sizes, the %d likeliest were tried: give another with --local", len(candidates), maxCandidates))
		candidates = candidates[:maxCandidates]
	}
	if k.Required[0] == 0 {
		candidates = append(candidates, nil)
	}
	p.isQuiet = true
	for i, local := range candidates {
		t.Progress(fmt.Sprintf("trying the local size %s", formatSize(local)), i, len(candidates))
		if t.Timeout == 0 { // a kernel that depends on its local size may well hang
			p.Timeout = max(30*time.Second, 100*took)
		}
		r, _, _, err := t.measure(p, local)
		if isDeviceError(err) {
			r, err = &Timing{Device: describeDevice(p), Local: local, Failure: err.Error()}, nil
			if p.IsDead() {
				err = p.restart()
			}
		}
		if err != nil {
			return err
		}
		t.report.Launch.Tuning = append(t.report.Launch.Tuning, r)
	}
	rank := func(r *Timing) time.Duration {
		if r.Failure == "" && (r.Equal || t.isUnsteady) {
			return r.Median
		}
		return 1<<63 - 1
	}
	slices.SortStableFunc(t.report.Launch.Tuning, func(a, b *Timing) int { return cmp.Compare(rank(a), rank(b)) })
	return nil
}

// legalSizes returns the local sizes that divide a global size and fit the kernel, the likeliest to be fast first.
func legalSizes(global, own []uint64, k *device.Kernel, maxItems []uint64) [][]uint64 {
	if k.Required[0] != 0 {
		return [][]uint64{k.Required[:min(len(global), 3)]}
	}
	most := min(max(k.MaxGroup, product(own)), 1<<14) // NVIDIA reports less than it takes
	sizes := [][]uint64{nil}
	for dimension, side := range global[:min(len(global), len(maxItems))] {
		var longer [][]uint64
		for _, size := range sizes {
			for n := uint64(1); n <= min(side, maxItems[dimension], most/product(size)); n++ {
				if side%n == 0 {
					longer = append(longer, append(slices.Clip(size), n))
				}
			}
		}
		sizes = longer
	}
	unlikeliness := func(size []uint64) (n int) {
		items := product(size)
		for weight, isBad := range []bool{bits.OnesCount64(items) != 1, size[0] < 4, items%max(k.Multiple, 1) != 0, items < 16, !slices.Equal(size, own)} {
			if isBad {
				n += 1 << weight
			}
		}
		return n
	}
	slices.SortStableFunc(sizes, func(a, b []uint64) int { return unlikeliness(a) - unlikeliness(b) })
	return sizes
}

func product(sides []uint64) uint64 {
	n := uint64(1)
	for _, side := range sides {
		n *= side
	}
	return n
}
