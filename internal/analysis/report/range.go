package report

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// Bound is one end of a Range: a time, or a launch. The zero value is no bound.
type Bound struct {
	time   *time.Duration // of a launch, when its enqueue began
	launch model.LaunchName
}

// Set takes a time since the recording began, or the name of a launch. A time may be plain seconds, since that is what a log shows.
func (b *Bound) Set(value string) (err error) {
	for _, unit := range []string{"", "s"} {
		if t, err := time.ParseDuration(strings.ReplaceAll(value, " ", "") + unit); err == nil {
			*b = Bound{time: &t}
			return nil
		}
	}
	launch, err := model.ParseLaunchName(value)
	if err != nil || strings.ContainsAny(launch.Kernel[:1], "0123456789.-") {
		return errors.New(boundHint)
	}
	*b = Bound{launch: launch}
	return nil
}

const boundHint = "give a time since the recording began, such as 1.5 or 200ms, or a launch, such as blur:50"

func (b *Bound) isLaunch() bool { return b.launch.Number != 0 }

// Range is a part of some traces, with both its ends.
type Range struct{ From, To Bound }

// Limit makes the source mark the calls outside a range. If a bound is a launch, that takes a reading of its own.
func (s *Source) Limit(r Range) error {
	for _, in := range s.inputs {
		if in.File.HasTotals() && r != (Range{}) {
			return fmt.Errorf("%s was made with --summary-only, so --from and --to have no calls to choose from", in.path)
		}
	}
	if r.From.isLaunch() || r.To.isLaunch() {
		if err := s.findLaunches(&r); err != nil {
			return err
		}
	}
	if r.From.time != nil && r.To.time != nil && *r.From.time > *r.To.time {
		return errors.New("--from is later than --to")
	}
	s.limits, s.isLimited = r, r != (Range{})
	return nil
}

func (s *Source) findLaunches(r *Range) error {
	var paths []string
	for _, in := range s.inputs {
		paths = append(paths, in.path)
	}
	again, err := Open(paths...)
	if err != nil {
		return err
	}
	defer func() { _ = again.Close() }() // it was only read
	again.terminal = s.terminal
	counts := map[string]uint64{}
	err = again.Export(func(c *model.Call) error {
		for _, l := range c.Launches() {
			if c.Kind == model.Executed {
				break
			}
			if counts[l.Kernel.Name] = max(counts[l.Kernel.Name], l.Number); l.Name() == r.From.launch && r.From.time == nil {
				r.From.time = new(c.Start)
			}
			if l.Name() == r.To.launch {
				r.To.time = new(c.Start)
			}
		}
		return nil
	})
	for _, b := range []*Bound{&r.From, &r.To} {
		if err == nil && b.isLaunch() && b.time == nil {
			err = fmt.Errorf("%w: %s", NoSuchLaunch(b.launch, counts), boundHint)
		}
	}
	return err
}

// NoSuchLaunch returns the error for a name, given how many launches each kernel has.
func NoSuchLaunch(name model.LaunchName, counts map[string]uint64) error {
	if count := counts[name.Kernel]; count > 0 {
		return fmt.Errorf("there is no launch %s: the trace has %s of %q", name, text.Count(count, "launch"), name.Kernel)
	}
	const shown = 30
	names := slices.Sorted(maps.Keys(counts))
	if len(names) > shown {
		names = append(names[:shown], "and more, which cleat report lists")
	} else if names == nil {
		names = []string{"none"}
	}
	return fmt.Errorf("the trace has no launch of %q. Its kernels are: %s", name.Kernel, strings.Join(names, ", "))
}

// holds reports whether a call is in the range. A command is where its enqueue is.
func (r *Range) holds(c *model.Call) bool {
	end := c.End()
	if c.Kind == model.InFlight {
		end = math.MaxInt64
	} else if r.From.isLaunch() {
		end = c.Start
	}
	isLateEnough, isEarlyEnough := r.From.time == nil || end >= *r.From.time, r.To.time == nil || c.Start <= *r.To.time
	// Launches are numbered as they return, which on several threads is not the order in which they begin.
	if c.Launch != 0 && r.From.launch.Kernel == c.KernelName() && r.From.isLaunch() {
		isLateEnough = c.Launch >= r.From.launch.Number
	}
	if c.Launch != 0 && r.To.launch.Kernel == c.KernelName() && r.To.isLaunch() {
		isEarlyEnough = c.Launch <= r.To.launch.Number
	}
	return isLateEnough && isEarlyEnough
}

func (r *Range) overlaps(p period) bool {
	return (r.From.time == nil || p.To >= *r.From.time) && (r.To.time == nil || p.From <= *r.To.time)
}
