package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

func (t *tally) speedFindings(processes []*model.Process) []finding.Finding {
	return slices.Concat(t.slowTransfers(), t.cpuFallbacks(processes), t.sharedDevices(processes), t.idleDevices(), t.lateCompilations(), t.rebuilds())
}

// note makes a finding about some calls, most of which came from one site.
func note(kind, site string, calls uint64, message, fix string) finding.Finding {
	return finding.Finding{Kind: kind, Severity: finding.Note, Site: site, Count: int(calls), Message: message, Fix: fix}
}

// at adds a call site to a sentence, if it is known.
func at(site string) string {
	if site == "" {
		return ""
	}
	return " at " + site
}

// folder keeps the first finding about each subject, and counts the others.
type folder struct {
	findings []finding.Finding
	subjects []string
	repeats  map[string]int
}

func (f *folder) add(subject string, found finding.Finding) {
	if f.repeats == nil {
		f.repeats = map[string]int{}
	}
	if f.repeats[subject]++; f.repeats[subject] == 1 {
		f.findings, f.subjects = append(f.findings, found), append(f.subjects, subject)
	} else {
		f.findings[slices.Index(f.subjects, subject)].Count += found.Count
	}
}

// folded returns the findings. Each message says how many others it stands for, as in "likewise for 2 more devices".
func (f *folder) folded(noun string) []finding.Finding {
	for i, subject := range f.subjects {
		if more := f.repeats[subject] - 1; more > 0 {
			headline, _, _ := strings.Cut(f.findings[i].Message, "\n")
			f.findings[i].Message = headline + "; likewise for " + text.Count(more, "more "+noun) + f.findings[i].Message[len(headline):]
		}
	}
	return f.findings
}

// visibleGPUs names, for each host that has one, a GPU that its processes could have used.
func visibleGPUs(processes []*model.Process) map[string]string {
	gpus := map[string]string{}
	for _, p := range processes {
		for _, platform := range p.Platforms {
			if i := slices.IndexFunc(platform.Devices, func(d *model.Device) bool { return d.Type == "GPU" }); i >= 0 {
				gpus[p.Host] = fmt.Sprintf("the GPU %s of the platform %s", platform.Devices[i].Name, platform.Name)
			}
		}
	}
	return gpus
}

func (t *tally) cpuFallbacks(processes []*model.Process) []finding.Finding {
	unused := visibleGPUs(processes)
	for k, d := range t.Devices.all {
		if k.Type != "CPU" && d.Launches > 0 {
			delete(unused, k.Host)
		}
	}
	var f folder
	for k, d := range t.Devices.all {
		if gpu := unused[k.Host]; gpu != "" && d.Launches > 0 && len(d.Users) > 0 {
			f.add(d.Users[0].Site, note("cpu-fallback", d.Users[0].Site, d.Launches,
				fmt.Sprintf("%s ran on the CPU %s, through a queue made%s, and none on %s", text.Count(d.Launches, "launch"), k.Name, cmp.Or(at(d.Users[0].Site), " for it"), gpu),
				"unless the CPU was meant, look through every platform for a CL_DEVICE_TYPE_GPU instead of taking the first device; cleat info lists them"))
		}
	}
	return f.folded("device")
}

// mostAtOnce returns how many users were active at one time, and one of those.
func mostAtOnce(users []user) (most int, one user) {
	users = slices.SortedFunc(slices.Values(users), func(a, b user) int { return cmp.Compare(a.Active.From, b.Active.From) })
	var ends []time.Duration
	for _, u := range users {
		ends = append(slices.DeleteFunc(ends, func(end time.Duration) bool { return end <= u.Active.From }), u.Active.To)
		if len(ends) > most {
			most, one = len(ends), u
		}
	}
	return most, one
}

func (t *tally) sharedDevices(processes []*model.Process) []finding.Finding {
	// siblings gives one key to all the GPUs of a platform that a process could choose between.
	siblings := func(k deviceKey) deviceKey {
		return deviceKey{Host: k.Host, Platform: k.Platform, Type: k.Type, Among: k.Among}
	}
	idle := map[deviceKey]deviceKey{}
	for _, p := range processes {
		for _, platform := range p.Platforms {
			for _, d := range slices.Backward(platform.Devices) {
				k := newDeviceKey(p, d)
				if used := t.Devices.index[k]; d.Type == "GPU" && k.Among > 1 && (used == nil || used.Commands == 0) {
					idle[siblings(k)] = k
				}
			}
		}
	}
	var f folder
	for k, d := range t.Devices.all {
		if spare, found := idle[siblings(k)]; found {
			if n, u := mostAtOnce(d.Users); n > 1 {
				f.add(u.Site, note("shared-device", u.Site, d.Commands,
					fmt.Sprintf("%d processes on %s shared GPU %d (%s), through queues made%s, while GPU %d (%s) stood idle", n, k.Host, k.Index, k.Name, cmp.Or(at(u.Site), " for it"), spare.Index, spare.Name),
					"let each process take the device whose index is its rank on the node, modulo the number of devices (Open MPI has that rank in OMPI_COMM_WORLD_LOCAL_RANK)"))
			}
		}
	}
	return f.folded("GPU")
}

// A device with less work than this is not called idle, since its time is mostly start-up.
const (
	leastIdleSpan     = 50 * time.Millisecond
	leastIdleCommands = 5
)

func (t *tally) idleDevices() []finding.Finding {
	var f folder
	for k, d := range t.Devices.all {
		var starved time.Duration
		var worst string
		for _, site := range slices.Sorted(maps.Keys(d.Starved)) {
			if starved += d.Starved[site]; d.Starved[site] > d.Starved[worst] {
				worst = site
			}
		}
		// A gap between commands that were both enqueued in time is the driver's, and the program cannot mend it.
		span, compiling := d.span(), d.Building+d.Preparing
		if span < leastIdleSpan || d.Commands < leastIdleCommands || d.Busy > span/2 || starved+d.Building < span/4 {
			continue
		}
		message := fmt.Sprintf("%s was busy for %s of the %s from its first command to its last", k.Name, percent(d.Busy, span, d.Estimated), text.Duration(span))
		if compiling > starved {
			f.add("", note("device-idle", "", d.Commands, fmt.Sprintf("%s, and for %s it waited for programs to be compiled", message, text.Duration(compiling)),
				"build the programs before the first command or on another thread, and keep their binaries for the next run"))
			continue
		}
		message += ", and mostly waited for the host"
		if worst != "" {
			message += ", above all for the commands enqueued at " + worst
		}
		f.add(worst, note("device-idle", worst, d.Commands, message,
			"enqueue the next commands before waiting for the last (fewer clFinish calls and blocking transfers), give each launch more work, and build and prepare while the device runs"))
	}
	return f.folded("device")
}

func (t *tally) lateCompilations() []finding.Finding {
	var f folder
	for k, d := range t.Devices.all {
		if w := d.SlowestFirst; w.Delay > 0 {
			f.add(w.Site, note("late-compile", w.Site, d.SlowFirsts, fmt.Sprintf("%s stood idle for %s in all before the first launch of a kernel or a size began, most likely because the driver compiles then; "+
				"%q%s was held up for %s\nThat time shows in the call that waits next, such as a blocking read, and not in the kernel.", k.Name, text.Duration(d.Preparing), w.Kernel, at(w.Site), text.Duration(w.Delay)),
				"launch each kernel once before measuring, keep to few local sizes, and leave the driver's own cache on"))
		}
	}
	return f.folded("device")
}

// leastRepeats is how many needless builds get a note. One is allowed, since programs build once to try their options.
const leastRepeats = 2

func (t *tally) rebuilds() []finding.Finding {
	repeated := slices.DeleteFunc(slices.Clone(t.Builds.List), func(g group[buildKey, buildTally]) bool { return g.Totals.Repeats < leastRepeats })
	heaviestFirst(repeated, func(g group[buildKey, buildTally]) int64 { return int64(g.Totals.Wasted) })
	var f folder
	for _, g := range repeated {
		k, b := g.Key, g.Totals
		f.add(k.Site, note("rebuild", k.Site, b.Repeats,
			fmt.Sprintf("%s%s built the program of %s %d times over, with the same source, options and device, which took %s",
				k.Function, at(k.Site), programName(b.Kernel, k.Source), b.Repeats, text.Duration(b.Wasted)),
			"build it once and keep the cl_program, or if its context has to go, keep its CL_PROGRAM_BINARIES"))
	}
	return f.folded("program")
}
