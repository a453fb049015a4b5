package doctor

import (
	"cmp"
	"slices"
	"strings"
)

// complaints lists all that went wrong in a probe, short of a crash or a hang.
func (o *outcome) complaints() (all []string) {
	for _, s := range o.Skips {
		all = append(all, s.Reason)
	}
	for _, p := range o.Platforms {
		if p.Error != "" || len(p.Devices) == 0 {
			all = append(all, p.Name+": "+cmp.Or(p.Error, "no devices"))
		}
		for _, d := range p.Devices {
			if d.Error != "" {
				all = append(all, d.Name+": "+d.Error)
			}
		}
	}
	return all
}

// clash is a group of drivers, in the order of loading, and how they did in one process.
type clash struct {
	drivers []*driver
	*outcome
	// reversed says that the order is the opposite of cleat's.
	reversed bool
}

// news lists the complaints that none of the drivers had alone.
func (c clash) news() []string {
	return slices.DeleteFunc(c.complaints(), func(complaint string) bool {
		subject, _, _ := strings.Cut(complaint, ": ") // the rest may name a temporary file
		return slices.ContainsFunc(c.drivers, func(d *driver) bool {
			return slices.ContainsFunc(d.complaints(), func(old string) bool { return strings.HasPrefix(old, subject) })
		})
	})
}

// firstClash runs each group in a process, and returns the first that does worse than its drivers did alone.
func (p *prober) firstClash(groups [][]*driver, depth depth) *clash {
	var jobs []job
	for _, group := range groups {
		j := job{Depth: depth}
		for _, d := range group {
			j.Drivers = append(j.Drivers, d.Library)
		}
		jobs = append(jobs, j)
	}
	for i, o := range p.all(jobs) {
		if c := (clash{drivers: groups[i], outcome: o}); o.ending != "" || len(c.news()) > 0 {
			return &c
		}
	}
	return nil
}

// narrow finds the shortest start of a group that fails, and then the one driver with which its last fails.
func (p *prober) narrow(whole *clash, depth depth) *clash {
	var starts, pairs [][]*driver
	for n := 2; n < len(whole.drivers); n++ {
		starts = append(starts, whole.drivers[:n])
	}
	shortest := cmp.Or(p.firstClash(starts, depth), whole)
	if last := len(shortest.drivers) - 1; last > 1 {
		for _, d := range shortest.drivers[:last] {
			pairs = append(pairs, []*driver{d, shortest.drivers[last]})
		}
	}
	return cmp.Or(p.firstClash(pairs, depth), shortest)
}

// probeTogether loads all the drivers that survived alone into one process, in both orders, since loaders differ in that.
func (e *exam) probeTogether() (clashes []*clash) {
	group := slices.DeleteFunc(slices.Clone(e.drivers), func(d *driver) bool {
		return d.layer || d.ending != "" || d.Platforms == nil && (d.Skips == nil || !d.Skips[0].NoPlatform)
	})
	// Only one order runs kernels, which is the slow part.
	for _, depth := range []depth{runKernels, listDevices} {
		for len(group) > 1 {
			whole := e.firstClash([][]*driver{slices.Clone(group)}, depth)
			if whole == nil {
				break
			}
			c := e.narrow(whole, depth)
			c.reversed = depth == listDevices
			clashes = append(clashes, c)
			group = slices.DeleteFunc(group, func(d *driver) bool { return d == c.lesser() })
		}
		slices.Reverse(group)
	}
	return clashes
}

// lesser returns the driver that the user would miss least, and of equals the last, which is the one that fails.
func (c clash) lesser() *driver {
	worth := func(d *driver) int {
		switch {
		case slices.ContainsFunc(d.Platforms, Platform.hasGPU):
			return 2
		case slices.ContainsFunc(d.Platforms, Platform.hasDevice):
			return 1
		}
		return 0
	}
	least := c.drivers[0]
	for _, d := range c.drivers {
		if worth(d) <= worth(least) {
			least = d
		}
	}
	return least
}

func (e *exam) reportClashes(clashes []*clash) {
	for _, c := range clashes {
		var names []string
		for _, d := range c.drivers {
			names = append(names, d.String())
		}
		what := "fail" + quoteLines("the errors", strings.Join(c.news(), "\n"))
		if c.ending != "" {
			what = c.mishap()
		}
		// If neither cleat nor the loader in use takes them in that order, no program suffers yet.
		level := severity(c.reversed && e.spares(c.drivers), warning, failure)
		e.find("driver-conflict", level, c.lesser().disableCommand(), "%s each work alone, but loaded in this order they %s%s", strings.Join(names, " and "), what, c.rivals())
	}
}
