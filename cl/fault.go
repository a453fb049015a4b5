package cl

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/invoke"
	"github.com/cleat-cl/cleat/loader"
)

// history remembers a queue's latest launches. A GPU reports a failed launch from some later call,
// with a status that does not name it, so the error lists the launches that may be to blame.
type history struct {
	good atomic.Uint64 // how many launches a wait has shown to have succeeded

	// The rest is guarded by Queue.launching.
	count  uint64
	runs   [16]run
	newest int
}

// run is a series of launches with the same kernel and global size.
type run struct {
	kernel      *Kernel
	size        [3]int
	rank        int
	first, last uint64 // history.count before and after the series
}

func (h *history) add(k *Kernel, grid *Range) {
	r := &h.runs[h.newest]
	if r.kernel != k || r.size[0] != grid.global[0] || r.size[1] != grid.global[1] || r.size[2] != grid.global[2] {
		h.newest = (h.newest + 1) % len(h.runs)
		r = &h.runs[h.newest]
		*r = run{kernel: k, size: grid.global, rank: grid.rank, first: h.count}
	}
	h.count++
	r.last = h.count
}

// checkpoint is the state of a queue before a command. If the command succeeds, the device worked at that point.
type checkpoint struct {
	launches uint64
	fault    *fault
}

func (q *Queue) checkpoint() checkpoint {
	c := checkpoint{fault: q.context.lost.Load()}
	if q.lockLaunches() {
		c.launches = q.history.count
		q.launching.Unlock()
	}
	return c
}

// confirm takes note of a successful wait. With coversLaunches, the launches before the checkpoint have succeeded too.
func (q *Queue) confirm(c checkpoint, coversLaunches bool) {
	if c.fault != nil && !c.fault.certain {
		q.context.lost.CompareAndSwap(c.fault, nil)
	}
	good := &q.history.good
	for old := good.Load(); coversLaunches && old < c.launches && !good.CompareAndSwap(old, c.launches); {
		old = good.Load()
	}
}

// suspects lists the launches since the last good wait, oldest first.
func (q *Queue) suspects() (list []string) {
	if !q.lockLaunches() {
		return nil
	}
	defer q.launching.Unlock()
	h := &q.history
	good := h.good.Load()
	for i := range h.runs {
		r := h.runs[(h.newest+1+i)%len(h.runs)]
		if r.last <= good {
			continue
		}
		if list == nil && r.first > good {
			list = append(list, text.Count(r.first-good, "earlier launch"))
		}
		list = append(list, fmt.Sprintf("%q on %v", r.kernel.name, r.size[:r.rank]))
		if times := r.last - max(r.first, good); times > 1 {
			list[len(list)-1] += fmt.Sprintf(" (%d times)", times)
		}
	}
	return list
}

// fault is a sign that the device has failed during a launch.
type fault struct {
	// certain is set if the driver has said so. Other statuses also have harmless causes, so a later successful wait withdraws the fault.
	certain bool
	account string
}

// afterFault lists the statuses with which drivers refuse correct calls in a context that is lost.
var afterFault = []api.Status{api.NvidiaFault, api.CL_OUT_OF_RESOURCES, api.CL_OUT_OF_HOST_MEMORY, api.CL_MEM_OBJECT_ALLOCATION_FAILURE,
	api.CL_DEVICE_NOT_AVAILABLE, api.CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, api.CL_INVALID_COMMAND_QUEUE, api.CL_INVALID_CONTEXT}

// explain makes a driver's error match ErrDeviceLost if it is the sign of a fault, or follows one.
func (c *Context) explain(err error) error {
	if err == nil {
		return nil
	}
	failed, ok := errors.AsType[*loader.Error](err)
	if !ok || errors.Is(err, ErrDeviceLost) || errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	f := c.faultBehind(failed)
	if f == nil {
		return err
	}
	failed.Cause, failed.Rule = "", ""
	if f.certain {
		return fmt.Errorf("%w: %w: %q failed during an earlier launch%s", err, ErrDeviceLost, c.devices[0].name, f.account)
	}
	return fmt.Errorf("%w: unless a later wait succeeds, %w: %q may have failed during an earlier launch%s", err, ErrDeviceLost, c.devices[0].name, f.account)
}

// faultBehind returns the fault that explains an error, or nil. It records a new one in the context.
func (c *Context) faultBehind(failed *loader.Error) *fault {
	known, certain := c.lost.Load(), failed.Status == api.NvidiaFault
	switch id, _ := api.Find(failed.Function); {
	case known != nil && known.certain:
		return known
	case failed.Rule != "" && failed.Status == api.CL_OUT_OF_RESOURCES: // the call has a fault of its own
		return nil
	case known != nil && !certain && slices.Contains(afterFault, failed.Status):
		return known
	case !api.MayFollowFault(id, failed.Status):
		return nil
	}
	var suspects []string
	for _, q := range c.openQueues() {
		suspects = append(suspects, q.suspects()...)
	}
	if !certain && suspects == nil {
		return nil
	}
	f := &fault{certain, c.account(suspects)}
	c.lost.CompareAndSwap(known, f)
	return f
}

// account returns the sentences that follow the news of a fault: the launches, the causes, and another device to try.
func (c *Context) account(suspects []string) (story string) {
	if suspects != nil {
		story += ". Launches since the last good wait: " + strings.Join(suspects, ", ")
	}
	story += ". The cause may be " + api.FaultCauses
	if invoke.Defaults(false) == nil { // no drivers are open, as in a test on cltest
		return story
	}
	for i, p := range Platforms() {
		for j, d := range p.table.Devices[:p.table.NumDevices] {
			if !slices.Contains(c.deviceHandles(), loader.DeviceID(d.Handle)) {
				return story + fmt.Sprintf(". To try %q instead, set CLEAT_DEVICE=%d:%d", &d.Name, i, j)
			}
		}
	}
	return story
}
