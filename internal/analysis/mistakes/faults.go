package mistakes

import (
	"fmt"

	"github.com/cleat-cl/cleat/internal/analysis/draft"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// A kernel that goes wrong on a GPU does not make its own launch fail. A later call fails in its place, and so do all after it.

// checkSync looks at the wait that --sync has added to an enqueue. Only the first that fails counts.
func (p *process) checkSync(c *model.Call) {
	word, waited := c.Raw.Word(record.WaitedItem)
	status := api.Status(word)
	if !waited || status == api.CL_SUCCESS || p.deviceLost || p.FailedUserEvent || c.Queue == nil {
		return
	}
	if !c.Is(api.Launches) || c.Queue.Queue.UnfinishedLaunches() > 1 {
		p.lateFault(c, status)
		return
	}
	p.deviceLost = true
	f, isNew := p.findings.About(c, "kernel-fault", finding.Error, c.KernelName())
	if !isNew {
		return
	}
	f.Headline(c.Origin(), "launches %q, which failed on %s", c.KernelName(), deviceName(c.Queue.Platform, c.Queue.Device))
	sayLaunch(f, c)
	f.Say("The wait for it returned %s. The cause may be %s.", statusName(status), api.FaultCauses)
	f.Fix = "check the kernel's indexes against those sizes" + p.adviseOnFault(c.Queue.Device)
}

// checkFault takes a call that has failed though its objects are sound.
func (p *process) checkFault(c *model.Call) {
	waitFailed := c.Status == api.CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST && !p.FailedUserEvent
	queueIsUnknown := c.Status == api.CL_INVALID_COMMAND_QUEUE && c.First(api.Queue) == nil
	switch {
	case p.deviceLost:
		c.Reported = true // the finding says that later errors follow from the fault
	case (api.MayFollowFault(c.ID, c.Status) || waitFailed) && !queueIsUnknown:
		p.lateFault(c, c.Status)
	}
}

// lateFault takes a call that has met the fault of some earlier launch.
func (p *process) lateFault(c *model.Call, status api.Status) {
	platform, device := c.Platform(), c.Device()
	if busy := p.BusyQueues(); len(busy) > 0 {
		queue := busy[len(busy)-1].Object
		platform, device = queue.Platform, queue.Device
	} else if status != api.NvidiaFault {
		return
	}
	p.deviceLost = true
	f, isNew := p.findings.About(c, "kernel-fault", finding.Error, "")
	if !isNew {
		return
	}
	f.Headline(c.Origin(), "meets %s, because %s failed during an earlier launch", statusName(status), deviceName(platform, device))
	f.SayList("Launches since the last good wait:", p.unfinishedLaunches())
	f.Say("The cause may be %s. Later errors follow from this one.", api.FaultCauses)
	f.Fix = "check the indexes in those kernels" + p.suggest("To find the launch, with its arguments", "--sync") + p.adviseOnFault(device)
}

func (p *process) unfinishedLaunches() (lines []string) {
	for _, q := range p.BusyQueues() {
		lines = append(lines, q.DescribeLaunches()...)
	}
	return lines
}

// sayLaunch adds lines with a launch's work size, and the arguments that its kernel has now.
func sayLaunch(f *draft.Finding, c *model.Call) {
	if c.ID == api.EnqueueNDRangeKernel {
		f.Say("global size %s, local size %s", c.Arg("global_work_size"), c.Arg("local_work_size"))
	}
	if c.Kernel != nil {
		for i, arg := range c.Kernel.Arguments {
			f.Say("argument %d: %s", i, arg)
		}
	}
}

// statusName also names the status that NVIDIA returns after a fault, which is not in the specification.
func statusName(status api.Status) string {
	if status == api.NvidiaFault {
		return fmt.Sprintf("NVIDIA's status %d", status)
	}
	return status.Error()
}

func deviceName(platform *model.Platform, device *model.Device) string {
	if platform == nil || device == nil {
		return "its device"
	}
	return fmt.Sprintf("%q of %q", device.Name, platform.Name)
}

func (p *process) adviseOnFault(failed *model.Device) string {
	advice := p.suggestOclgrind()
	other := ""
	for _, platform := range p.Platforms {
		for i, d := range platform.Devices {
			command := p.rerun("trace", "--platform", platform.Name, "--device", fmt.Sprint(i))
			switch {
			case d == failed:
			case failed != nil && d.Type == failed.Type:
				return advice + fmt.Sprintf("\nTo try the other card, %q: %s", d.Name, command)
			case other == "":
				other = "\nTo try another device: " + command
			}
		}
	}
	return advice + other
}
