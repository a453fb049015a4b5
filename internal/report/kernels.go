package report

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/record"
)

// Kernel totals the launches that drivers accepted.
type Kernel struct {
	Name      string         `json:"name"`
	Count     uint64         `json:"count"`
	Device    *time.Duration `json:"device_ns"` // nil if it was not measured
	Estimated bool           `json:"estimated"`
	Sizes     []*KernelSize  `json:"sizes"`
}

// KernelSize totals those of one work size on devices of one name.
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

type workSize [3]uint64

func (s workSize) list() []uint64 {
	if s[0] == 0 {
		return nil
	}
	return slices.DeleteFunc(s[:], func(side uint64) bool { return side == 0 })
}

type kernelKey struct {
	Name, Device  string
	Global, Local workSize
}

func (k kernelKey) coarser() kernelKey { return kernelKey{Name: k.Name, Device: k.Device} }

func item(parameter int) record.Item { return record.Item(parameter) }

func newKernelKey(c *call, device string) kernelKey {
	k := kernelKey{Name: cmp.Or(c.Kernel(), unknown), Device: device}
	if c.raw.Func != api.EnqueueNDRangeKernel {
		k.Global[0] = 1
		return k
	}
	const global = 4 // and the local size is the next parameter
	for i, size := range [...]*workSize{&k.Global, &k.Local} {
		if c.raw.Args[global+i] != 0 {
			data, _ := c.raw.Captured(item(global + i))
			for side := range min(len(data)/8, len(size)) {
				size[side] = binary.LittleEndian.Uint64(data[8*side:])
			}
		}
	}
	return k
}

func (t *tally) kernels() []*Kernel {
	list, byName, timed := []*Kernel{}, map[string]*Kernel{}, map[kernelKey]*samples{}
	for k, w := range t.Kernels.all {
		if timed[k.coarser()] == nil {
			timed[k.coarser()] = new(samples)
		}
		timed[k.coarser()].merge(&w.Device)
	}
	for k, w := range t.Kernels.all {
		kernel := byName[k.Name]
		if kernel == nil {
			kernel = &Kernel{Name: cmp.Or(k.Name, others)}
			byName[k.Name], list = kernel, append(list, kernel)
		}
		size := &KernelSize{DeviceName: k.Device, Global: k.Global.list(), Local: k.Local.list(), Count: w.Count, Timed: w.Device.Count, Estimated: w.Device.Sampled}
		if all := timed[k.coarser()]; w.Device.Count > 0 {
			size.Device, size.Mean, size.Shortest, size.Longest = new(w.time()), new(scale(w.Device.times(w.Count), 1, w.Count)), &w.Device.Shortest, &w.Device.Longest
			kernel.addTime(w.time(), w.Device.Sampled)
		} else if all.Sampled { // its other sizes are the best guess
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
