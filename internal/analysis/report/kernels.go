package report

import (
	"cmp"
	"time"

	"github.com/cleat-cl/cleat/internal/trace/model"
)

// Kernel totals the launches that drivers accepted.
type Kernel struct {
	Name      string         `json:"name"`
	Program   string         `json:"program,omitempty"` // see model.Program
	Options   string         `json:"options,omitempty"`
	Count     uint64         `json:"count"`
	Device    *time.Duration `json:"device_ns"` // nil if it was not measured
	Estimated bool           `json:"estimated"`
	Sizes     []*KernelSize  `json:"sizes"`

	spread spread
}

// KernelSize totals a kernel's launches that have one work size, on the devices of one name.
type KernelSize struct {
	DeviceName string         `json:"device"`
	Global     []uint64       `json:"global"` // nil for the sizes that were too many to keep apart
	Local      []uint64       `json:"local"`  // nil if the driver chose
	Count      uint64         `json:"count"`
	Timed      uint64         `json:"timed"`
	Device     *time.Duration `json:"device_ns"` // nil, like the next three, if none was timed
	Mean       *time.Duration `json:"mean_ns"`
	Shortest   *time.Duration `json:"min_ns"`
	Longest    *time.Duration `json:"max_ns"`
	Estimated  bool           `json:"estimated"`
}

type kernelKey struct {
	Name, Device  string
	Global, Local model.WorkSize
	model.Program
}

// coarser keeps the program, so that a kernel's total stays whole.
func (k kernelKey) coarser() kernelKey {
	return kernelKey{Name: k.Name, Device: k.Device, Program: k.Program}
}

// recentLaunch spares a launch the hashing of a kernelKey.
type recentLaunch struct {
	kernel        *model.Object
	device        string
	global, local model.WorkSize
	totals        *commands
}

// launchesLike finds the totals of the launches that are like one, whose kernel may be nil.
func (t *counter) launchesLike(kernel *model.Object, global, local *model.WorkSize, device string) *commands {
	if kernel == nil || kernel.Name == "" {
		return t.Kernels.at(kernelKey{Name: unknown, Device: device, Global: *global, Local: *local})
	}
	recent := &t.launched[(kernel.Handle+global[0])*0x9E3779B97F4A7C15>>56]
	if recent.kernel != kernel || recent.global != *global || recent.local != *local || recent.device != device {
		k := kernelKey{Name: kernel.Name, Device: device, Global: *global, Local: *local}
		if kernel.Program != nil {
			k.Program = *kernel.Program
		}
		*recent = recentLaunch{kernel, device, *global, *local, t.Kernels.at(k)}
	}
	return recent.totals
}

func (t *tally) kernels() []*Kernel {
	list, byName, timed := []*Kernel{}, map[kernelKey]*Kernel{}, map[kernelKey]*samples{}
	for k, w := range t.Kernels.all {
		if timed[k.coarser()] == nil {
			timed[k.coarser()] = new(samples)
		}
		timed[k.coarser()].merge(&w.Device)
	}
	for k, w := range t.Kernels.all {
		name := kernelKey{Name: k.Name, Program: k.Program}
		kernel := byName[name]
		if kernel == nil {
			kernel = &Kernel{Name: cmp.Or(k.Name, others), Program: k.Content, Options: k.Options}
			byName[name], list = kernel, append(list, kernel)
		}
		kernel.spread.add(&w.Device, w.Count)
		size := &KernelSize{DeviceName: k.Device, Global: k.Global.Sides(), Local: k.Local.Sides(), Count: w.Count, Timed: w.Device.Count, Estimated: w.Device.Sampled}
		if all := timed[k.coarser()]; w.Device.Count > 0 {
			size.Device, size.Mean, size.Shortest, size.Longest = new(w.time()), new(scale(w.Device.times(w.Count), 1, w.Count)), &w.Device.Shortest, &w.Device.Longest
			kernel.addTime(w.time(), w.Device.Sampled)
		} else if all.Sampled { // no launch of this size was sampled, so estimate it from the other sizes
			kernel.addTime(scale(all.Time, w.Count, all.Count), true)
		}
		kernel.Count, kernel.Sizes = kernel.Count+w.Count, append(kernel.Sizes, size)
	}
	for _, k := range list {
		heaviestFirst(k.Sizes, func(s *KernelSize) int64 { return nanos(s.Device) }, func(s *KernelSize) int64 { return int64(s.Count) })
	}
	heaviestFirst(list, func(k *Kernel) int64 { return nanos(k.Device) }, func(k *Kernel) int64 { return int64(k.Count) })
	return list
}

func (k *Kernel) addTime(d time.Duration, estimated bool) {
	k.Device, k.Estimated = new(time.Duration(nanos(k.Device))+d), k.Estimated || estimated
}
