package mistakes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/tracer"
)

type kernel struct {
	name string
	args []argument
}

// argument is the last value that a kernel was given for one of its parameters.
type argument struct {
	object     *object
	set        origin // if it is an object
	size, word uint64
	form       form
}

type form uint8

const (
	unset form = iota
	value
	local
	pointer
)

// growArguments reports whether a kernel has room for so many.
func (a *Analysis) growArguments(k *kernel, n int) bool {
	if more := n - len(k.args); more > 0 && a.arguments+more <= maxArguments {
		k.args, a.arguments = append(k.args, make([]argument, more)...), a.arguments+more
	}
	return n <= len(k.args)
}

func (p *process) setArgument(c *call, k *kernel, embedded []use) {
	index := c.raw.Args[1]
	if k == nil || index >= check.MaxArguments || !p.growArguments(k, int(index)+1) {
		return
	}
	switch arg := &k.args[index]; {
	case c.id != api.SetKernelArg:
		*arg = argument{form: pointer, word: c.raw.Args[2]}
	case len(embedded) > 0:
		*arg = argument{object: embedded[0].object, set: c.origin()}
	case c.raw.Args[3] == 0:
		*arg = argument{form: local, size: c.raw.Args[2]}
	default:
		word, _ := c.raw.Word(3)
		*arg = argument{form: value, size: c.raw.Args[2], word: word}
	}
}

func (a argument) String() string {
	switch {
	case a.object != nil && a.object.size > 0:
		return fmt.Sprintf("a buffer of %d bytes, from %s", a.object.size, a.object.made)
	case a.object != nil:
		return fmt.Sprintf("%s%s, from %s", check.Article(a.object.kind), a.object.kind, a.object.made)
	case a.form == unset:
		return "not set"
	case a.form == pointer:
		return fmt.Sprintf("the pointer %#x", a.word)
	case a.form == local:
		return fmt.Sprintf("%d bytes of local memory, or NULL", a.size)
	case a.size > 8:
		return fmt.Sprintf("%d bytes", a.size)
	}
	return fmt.Sprintf("%d (%#x, in %d bytes)", a.word, a.word, a.size)
}

// maxRuns is how many runs of a queue are remembered.
const maxRuns = 8

// queue remembers launches, because a fault is reported late and under another name.
type queue struct {
	platform       *tracer.Platform
	device         *tracer.Device
	launches, good uint64 // good counts those that a wait has seen succeed
	runs           [maxRuns]run
	newest         int
	listed         bool
}

// run is launches that are alike and follow each other.
type run struct {
	kernel      *kernel
	at          origin
	address     uint64 // of the call site
	sizes       [3]uint64
	first, last uint64 // the counts before and after
}

func (p *process) noteLaunch(c *call, q *queue, k *kernel) {
	sizes := [3]uint64{1}
	if c.id == api.EnqueueNDRangeKernel && c.raw.Args[2] == 1 {
		sizes[0], _ = c.raw.Word(4)
	} else if c.id == api.EnqueueNDRangeKernel {
		for i, size := range c.words(4) {
			sizes[i%3] = size
		}
	}
	r := &q.runs[q.newest]
	if r.kernel != k || r.sizes != sizes || r.address != c.raw.Site {
		if k.name == "" {
			k.name = c.Kernel()
		}
		q.newest = (q.newest + 1) % maxRuns
		r = &q.runs[q.newest]
		*r = run{kernel: k, at: c.origin(), address: c.raw.Site, sizes: sizes, first: q.launches}
	}
	q.launches++
	if r.last = q.launches; !q.listed {
		q.listed = true
		p.queues = append(slices.DeleteFunc(p.queues, (*queue).unlist), q)
	}
}

func (q *queue) unlist() bool {
	q.listed = q.good < q.launches
	return !q.listed
}

// noteCommand learns from a call that has succeeded.
func (p *process) noteCommand(c *call, uses []use) {
	p.failedEvents = p.failedEvents || c.id == api.SetUserEventStatus && int32(c.raw.Args[1]) < 0
	if c.id == api.WaitForEvents {
		for _, u := range uses {
			if u.queue != nil {
				u.queue.good = max(u.queue.good, u.size)
			}
		}
	}
	if len(uses) == 0 || uses[0].kind != api.Queue || uses[0].queue == nil {
		return
	}
	q, k := uses[0].queue, first(uses, api.Kernel)
	if c.f.Traits&api.Launches != 0 && k != nil && k.kernel != nil {
		p.noteLaunch(c, q, k.kernel)
	}
	status, waited := c.raw.Word(record.WaitedItem)
	switch {
	case waited && api.Status(status) != api.CL_SUCCESS:
		p.failedWait(c, q, k, api.Status(status))
	case waited || c.id == api.Finish || c.f.Blocking != api.None && c.raw.Args[c.f.Blocking] != 0:
		q.good = q.launches
	}
}

// suspects lists the launches since the last good wait, oldest first.
func (p *process) suspects() (lines []string, last *queue) {
	for _, q := range p.queues[max(len(p.queues)-maxRuns, 0):] {
		begun := false
		for i := range q.runs {
			r := q.runs[(q.newest+1+i)%maxRuns]
			if r.last <= q.good {
				continue
			}
			if !begun && r.first > q.good {
				lines = append(lines, "  "+text.Count(r.first-q.good, "earlier launch"))
			}
			line := fmt.Sprintf("  %q on %v, by %s", r.kernel.name, r.sizes[:len(slices.DeleteFunc(slices.Clone(r.sizes[:]), func(n uint64) bool { return n == 0 }))], r.at)
			if times := r.last - max(r.first, q.good); times > 1 {
				line += fmt.Sprintf(" (%d times)", times)
			}
			lines, begun, last = append(lines, line), true, q
		}
	}
	return lines, last
}

func (f *draft) describeLaunch(c *call, k *object) {
	if c.id == api.EnqueueNDRangeKernel {
		f.say("global size %s, local size %s", c.Arg("global_work_size"), c.Arg("local_work_size"))
	}
	if k != nil && k.kernel != nil {
		for i, arg := range k.kernel.args {
			f.say("argument %d: %s", i, arg)
		}
	}
}

// named spells a status, of which one that follows faults has no name.
func named(status api.Status) string {
	if status == api.NvidiaFault {
		return fmt.Sprintf("NVIDIA's status %d", status)
	}
	return status.Error()
}

// failedWait takes a command for which --sync has waited in vain. Only the first counts: after a fault, all fail.
func (p *process) failedWait(c *call, q *queue, k *object, status api.Status) {
	if p.lost || p.failedEvents {
		return
	}
	if c.f.Traits&api.Launches == 0 || q.launches-q.good > 1 {
		p.lateFault(c, status)
		return
	}
	p.lost = true
	if f := p.find("kernel-fault", isError, c.origin(), c.Kernel()); f != nil {
		f.headline(c.origin(), "launches %q, which failed on %s", c.Kernel(), q)
		f.describeLaunch(c, k)
		f.say("The wait for it returned %s. The cause may be %s.", named(status), api.FaultCauses)
		f.fix = "check the kernel's indexes against those sizes\n" + p.adviseOnFault(q)
	}
}

func (q *queue) String() string {
	if q.device == nil || q.platform == nil {
		return "its device"
	}
	return fmt.Sprintf("%q of %q", q.device.Name, q.platform.Name)
}

// checkFault takes a call that has failed though its objects are sound.
func (p *process) checkFault(c *call, uses []use) {
	waitFailed := c.Status == api.CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST && !p.failedEvents
	if !p.lost && (api.MayFollowFault(c.id, c.Status) || waitFailed) && (c.Status != api.CL_INVALID_COMMAND_QUEUE || first(uses, api.Queue) != nil) {
		p.lateFault(c, c.Status)
	}
}

func (p *process) lateFault(c *call, status api.Status) {
	suspects, q := p.suspects()
	if q == nil && status != api.NvidiaFault {
		return
	} else if q == nil {
		q = &queue{platform: c.Platform(), device: c.Device()}
	}
	p.lost = true
	f := p.find("kernel-fault", isError, c.origin(), "")
	if f == nil {
		return
	}
	f.headline(c.origin(), "meets %s, because %s failed during an earlier launch", named(status), q)
	if suspects != nil {
		f.say("Launches since the last good wait:\n%s", strings.Join(suspects, "\n"))
	}
	f.say("The cause may be %s. Later errors follow from this one.", api.FaultCauses)
	f.fix = "find the launch, with its arguments: " + p.again("trace", "--sync") + "\n" + p.adviseOnFault(q)
}

func (p *process) adviseOnFault(q *queue) string {
	advice := "To find a bad access by its source line, install Oclgrind: " + p.again("run", "--platform", "oclgrind")
	var best []string
	for _, platform := range p.Platforms {
		for i, d := range platform.Devices {
			if alike := q.device != nil && d.Type == q.device.Type; d != q.device && (best == nil || alike) {
				if best = []string{"trace", "--platform", platform.Name, "--device", fmt.Sprint(i)}; alike {
					return advice + fmt.Sprintf("\nTo try the other card, %q: %s", d.Name, p.again(best...))
				}
			}
		}
	}
	if best != nil {
		advice += "\nTo try another device: " + p.again(best...)
	}
	return advice
}
