package doctor

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/machine/inventory"
)

// conflict is a group of drivers that each work alone, but not in one process.
type conflict struct {
	drivers []driver // in the order of loading
	*inventory.Outcome
	// reversed is set if that order is the opposite of the one in which cleat loads them.
	reversed bool
}

// errorsOf lists what went wrong in a probe, other than a crash or a hang.
func errorsOf(o *inventory.Outcome) (all []string) {
	for _, skip := range o.Skips {
		all = append(all, skip.Reason)
	}
	for _, p := range o.Platforms {
		if p.Error != "" || !p.HasDevice() {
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

// newErrors lists the errors that none of the drivers had alone.
func (c conflict) newErrors() []string {
	return slices.DeleteFunc(errorsOf(c.Outcome), func(message string) bool {
		subject, _, _ := strings.Cut(message, ": ") // the rest may name a temporary file, which differs each time
		return slices.ContainsFunc(c.drivers, func(d driver) bool {
			return slices.ContainsFunc(errorsOf(d.Outcome), func(old string) bool { return strings.HasPrefix(old, subject) })
		})
	})
}

// isWorse reports whether the drivers did worse in this probe than they did alone.
func (c conflict) isWorse() bool { return c.Ending != "" || len(c.newErrors()) > 0 }

// firstConflict probes each group in a process, and returns the first that does worse than its drivers did alone, or nil.
func (e *exam) firstConflict(groups [][]driver, depth inventory.Depth) *conflict {
	jobs := make([]inventory.Job, len(groups))
	for i, group := range groups {
		jobs[i].Depth = depth
		for _, d := range group {
			jobs[i].Drivers = append(jobs[i].Drivers, d.Library)
		}
	}
	for i, outcome := range e.prober.Run(jobs) {
		c := &conflict{drivers: groups[i], Outcome: outcome}
		if c.isWorse() {
			return c
		}
	}
	return nil
}

// narrow reduces a conflict to two drivers if it can. It finds the shortest prefix
// of the group that fails, and then tries that prefix's last driver with each earlier one.
func (e *exam) narrow(whole *conflict, depth inventory.Depth) *conflict {
	var prefixes, pairs [][]driver
	for n := 2; n < len(whole.drivers); n++ {
		prefixes = append(prefixes, whole.drivers[:n])
	}
	shortest := cmp.Or(e.firstConflict(prefixes, depth), whole)
	if last := len(shortest.drivers) - 1; last > 1 {
		for _, d := range shortest.drivers[:last] {
			pairs = append(pairs, []driver{d, shortest.drivers[last]})
		}
	}
	return cmp.Or(e.firstConflict(pairs, depth), shortest)
}

// loadsAlone reports whether a driver loaded in its own probe, and neither crashed nor hung there.
func (d driver) loadsAlone() bool {
	return !d.IsLayer && d.Ending == "" && (d.Platforms != nil || d.Skips != nil && d.Skips[0].NoPlatform)
}

// findConflicts loads all the drivers that load alone into one process. It tries both orders, since loaders differ in that.
func (e *exam) findConflicts() (conflicts []*conflict) {
	group := slices.DeleteFunc(slices.Clone(e.drivers), func(d driver) bool { return !d.loadsAlone() })
	// Only the first order runs kernels, because that is slow.
	for _, depth := range []inventory.Depth{inventory.RunKernels, inventory.ListDevices} {
		for len(group) > 1 {
			whole := e.firstConflict([][]driver{slices.Clone(group)}, depth)
			if whole == nil {
				break
			}
			c := e.narrow(whole, depth)
			c.reversed = depth == inventory.ListDevices
			conflicts = append(conflicts, c)
			group = slices.DeleteFunc(group, func(d driver) bool { return d == c.leastUseful() })
		}
		slices.Reverse(group)
	}
	return conflicts
}

// leastUseful returns the driver to disable. Among equals it is the last loaded, which is the one that fails.
func (c conflict) leastUseful() driver {
	least := c.drivers[0]
	for _, d := range c.drivers {
		if compareDrivers(d, least) <= 0 {
			least = d
		}
	}
	return least
}

func (e *exam) reportConflicts(conflicts []*conflict) {
	for _, c := range conflicts {
		var names []string
		for _, d := range c.drivers {
			names = append(names, d.String())
		}
		result := "fail" + evidence("the errors", strings.Join(c.newErrors(), "\n"))
		if c.Ending != "" {
			result = describeEnding(c.Outcome)
		}
		// If neither cleat nor the loader in use loads them in the failing order, no program suffers yet.
		severity := pick(c.reversed && e.loaderSurvives(c.drivers), finding.Warning, finding.Error)
		e.report("driver-conflict", severity, c.leastUseful().disableCommand(),
			"%s each work alone, but loaded in this order they %s%s", strings.Join(names, " and "), result, c.differingLibraries())
	}
}
