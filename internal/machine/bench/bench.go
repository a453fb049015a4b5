// Package bench measures a device's transfers and launches, and checks the data that they move.
package bench

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/text"
)

// Result is the result of cleat bench, and defines its JSON.
type Result struct {
	Device    string            `json:"device"`
	Platform  string            `json:"platform"`
	Transfers []Transfer        `json:"transfers"`
	Launch    Launch            `json:"launch"`
	Findings  []finding.Finding `json:"findings"`
}

// Transfer is the median rate of one path at one size.
type Transfer struct {
	Object    string  `json:"object"`    // buffer or image
	Direction string  `json:"direction"` // write, read or copy
	Path      string  `json:"path"`      // ordinary, pinned, mapped, staged or device
	Bytes     int     `json:"bytes"`
	Rate      float64 `json:"gb_per_s"`
}

func (t Transfer) name() string { return t.Object + " " + t.Direction + ", " + t.Path }

// Launch holds the times for a kernel that only increments a counter.
type Launch struct {
	Enqueue   time.Duration `json:"enqueue_ns"`    // per launch, when many are enqueued before one wait
	RoundTrip time.Duration `json:"round_trip_ns"` // for one launch and the wait for it
}

// Progress receives each row of the table as soon as it is measured.
type Progress func(line string)

// Measure times launches, and transfers of up to the largest size, in bytes.
func Measure(device *cl.Device, largest int, progress Progress) (r *Result, err error) {
	c, err := cl.NewContext(device)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	q, err := c.NewQueue(device)
	if err != nil {
		return nil, err
	}
	r = &Result{Device: device.Name(), Platform: device.Platform().Name(), Findings: []finding.Finding{}}
	sizes := sizesUpTo(min(largest, int(min(device.MaxAllocation(), device.Memory()/4))))
	heading := fmt.Sprintf("%-24s", "GB/s")
	for _, size := range sizes {
		heading += fmt.Sprintf("%10s", text.Bytes(uint64(size)))
	}
	progress(text.Safe(device.String()) + "\n\n" + heading)
	if err := r.measureTransfers(q, sizes, progress); err != nil {
		return nil, err
	}
	if r.Launch, err = measureLaunch(q); err != nil {
		return nil, err
	}
	progress(fmt.Sprintf("\nlaunch: %s each in a row, %s with a wait", text.Duration(r.Launch.Enqueue), text.Duration(r.Launch.RoundTrip)))
	r.findSlowPaths()
	for _, f := range r.Findings {
		progress(f.String())
	}
	return r, nil
}

// SmallestSize is the size in bytes of the smallest transfer.
const SmallestSize = 4 << 10

// sizesUpTo returns powers of four, so that each size also fits a square image.
func sizesUpTo(largest int) []int {
	sizes := []int{SmallestSize}
	for size := SmallestSize * 4; size <= largest; size *= 4 {
		if size >= 1<<20 || size == 64<<10 {
			sizes = append(sizes, size)
		}
	}
	return sizes
}

// minimumTime is how long each operation is repeated. Tests shorten it.
var minimumTime = 25 * time.Millisecond

// median runs an operation once to warm it up, and then returns the median time of at least three runs.
func median(operation func() error) (time.Duration, error) {
	var times []time.Duration
	err := operation()
	for began := time.Now(); err == nil && (len(times) < 3 || time.Since(began) < minimumTime); {
		start := time.Now()
		err = operation()
		times = append(times, time.Since(start))
	}
	if err != nil {
		return 0, err
	}
	slices.Sort(times)
	return times[len(times)/2], nil
}

func measureLaunch(q *cl.Queue) (l Launch, err error) {
	program, err := q.Context().Build("kernel void count(global int *n) { ++*n; }")
	if err != nil {
		return l, err
	}
	k, err := program.Kernel("count")
	counter, failure := cl.NewBufferFrom(q.Context(), []int32{0})
	if err := errors.Join(err, failure); err != nil {
		return l, err
	}
	launched, counted := int32(0), make([]int32, 1)
	batch := func(n int) (time.Duration, error) {
		took, err := median(func() error {
			for range n {
				if err := q.Launch(k, cl.Grid(1), counter); err != nil {
					return err
				}
				launched++
			}
			return q.Finish()
		})
		return took / time.Duration(n), err
	}
	if l.Enqueue, err = batch(500); err == nil {
		l.RoundTrip, err = batch(1)
	}
	if err == nil {
		err = counter.Read(q, counted)
	}
	if err == nil && counted[0] != launched {
		err = fmt.Errorf("%q ran %d of %d launches: the driver or the device is at fault", q.Device(), counted[0], launched)
	}
	return l, err
}

// farSlower is the ratio of rates from which a path is reported. Healthy drivers stay below it, even for mapped memory.
const farSlower = 25

// findSlowPaths compares each path, at its largest size, with the fastest path of the same direction and size.
func (r *Result) findSlowPaths() {
	for i, t := range r.Transfers {
		if t.Bytes < 1<<20 || i+1 < len(r.Transfers) && r.Transfers[i+1].name() == t.name() {
			continue
		}
		best := t
		for _, other := range r.Transfers {
			if other.Direction == t.Direction && other.Bytes == t.Bytes && other.Rate > best.Rate {
				best = other
			}
		}
		if best.Rate > farSlower*t.Rate {
			r.Findings = append(r.Findings, finding.Finding{Kind: "slow-transfer", Severity: "warning",
				Message: fmt.Sprintf("%s reaches %.3g GB/s at %s, which is %.0f times less than %s", t.name(), t.Rate, text.Bytes(uint64(t.Bytes)), best.Rate/t.Rate, best.name()),
				Fix:     "take the faster path, and if it is for the other kind of object, copy between the two on the device"})
		}
	}
}
