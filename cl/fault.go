package cl

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/loader"
)

// history remembers a queue's launches, because a fault is reported late and under another name.
type history struct {
	good atomic.Uint64 // launches that a wait has seen succeed

	// The rest is guarded by the queue's lock.
	count  uint64
	runs   [16]run
	newest int
}

// run is launches that are alike and follow each other.
type run struct {
	kernel      *Kernel
	size        [3]int
	rank        int
	first, last uint64 // the counts before and after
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

func (q *Queue) launches() uint64 {
	q.launching.Lock()
	defer q.launching.Unlock()
	return q.history.count
}

func (h *history) clear(count uint64) {
	for good := h.good.Load(); good < count && !h.good.CompareAndSwap(good, count); {
		good = h.good.Load()
	}
}

// suspects lists the launches since the last good wait, oldest first.
func (q *Queue) suspects() (list []string) {
	q.launching.Lock()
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

// explain makes a driver's error match ErrDeviceLost if it is the sign of a fault, or follows one.
func (c *Context) explain(err error) error {
	if err == nil {
		return nil
	}
	failed, ok := errors.AsType[*loader.Error](err)
	if !ok || errors.Is(err, ErrDeviceLost) || errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	if c.lost.Load() == nil {
		if id, _ := api.Find(failed.Function); !api.MayFollowFault(id, failed.Status) {
			return err
		}
		var suspects []string
		for _, q := range c.openQueues() {
			suspects = append(suspects, q.suspects()...)
		}
		if failed.Status != api.NvidiaFault && suspects == nil {
			return err
		}
		c.lost.CompareAndSwap(nil, new(c.account(suspects)))
	}
	failed.Cause = ""
	return fmt.Errorf("%w: %w: %s", err, ErrDeviceLost, *c.lost.Load())
}

func (c *Context) account(suspects []string) string {
	story := fmt.Sprintf("%q failed during an earlier launch", c.devices[0].name)
	if suspects != nil {
		story += ". Launches since the last good wait: " + strings.Join(suspects, ", ")
	}
	story += ". The cause may be " + api.FaultCauses
	for i, p := range Platforms() {
		for j, d := range p.table.Devices[:p.table.NumDevices] {
			if !slices.Contains(c.deviceHandles(), loader.DeviceID(d.Handle)) {
				return story + fmt.Sprintf(". To try %q instead, set CLEAT_DEVICE=%d:%d", &d.Name, i, j)
			}
		}
	}
	return story
}
