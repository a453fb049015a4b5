package script

import (
	"fmt"
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/replay/device"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// kernel holds a kernel's arguments.
type kernel struct {
	arguments []argument
	// followsPointers is the call by which the program has said that the kernel reaches memory through stored pointers, if any.
	followsPointers model.Origin
}

type argument struct {
	device.Argument
	isSet        bool
	storage      *Storage
	problem      *Step // why it cannot be replayed, or nil
	holdsPointer model.Origin
}

func (k *kernel) clone() kernel { return kernel{slices.Clone(k.arguments), k.followsPointers} }

func (d *decoder) setArgument() {
	const indexParam, sizeParam, valueParam = 1, 2, 3
	index := d.Raw.Args[indexParam]
	if d.Kernel == nil || index >= check.MaxArguments {
		return
	}
	a := argument{isSet: true}
	switch value, hasValue := d.Raw.Captured(valueParam); {
	case d.ID != api.SetKernelArg:
		d.setPointer(&a, d.Raw.Args[sizeParam])
	case d.Raw.Args[valueParam] == 0:
		a.Size = d.Raw.Args[sizeParam]
	case !hasValue || len(value) == 0:
		a.problem = obstacle(fmt.Sprintf("has an argument that is larger than a trace keeps, which is %d KiB", record.MaxArrayBytes>>10), "pass it in a buffer")
	case len(d.Uses) > 1:
		a.Value = slices.Clone(value)
		d.setObject(&a, d.Uses[1].Object)
	default:
		if a.Value = slices.Clone(value); d.findsPointer(value) {
			a.holdsPointer = d.Origin()
		}
	}
	k := d.kernels.Of(d.Kernel)
	k.arguments = append(k.arguments, make([]argument, max(int(index)+1-len(k.arguments), 0))...)
	k.arguments[index] = a
}

func (d *decoder) setPointer(a *argument, address uint64) {
	switch o := d.Process.AllocationAt(address); {
	case address == 0:
		a.Size = 8
	case o == nil:
		a.problem = obstacle("is given a pointer that does not come from clSVMAlloc, so the capture does not hold its memory", "allocate the memory with clSVMAlloc")
	default:
		d.setView(a, model.Region{Root: o, Box: api.Range(address-o.Handle, o.Size-(address-o.Handle))}, device.View{IsPointer: true})
	}
}

func (d *decoder) setObject(a *argument, o *model.Object) {
	switch {
	case o.Kind == api.Sampler && *d.samplers.Of(o) != nil:
		a.Sampler = *d.samplers.Of(o)
	case o.Kind != api.Mem || o.Made.Func == &api.Funcs[api.CreatePipe]:
		a.problem = obstacle("is given an object from "+o.Made.String()+", which cleat cannot replay", "capture a run that uses buffers, and enqueues from the host")
	case o.Layout == nil:
		a.problem = obstacle("is given memory from "+o.Made.String()+", whose data the capture does not hold", withoutSharing)
	default:
		d.setView(a, o.Layout.Region, device.View{Image: o.Layout.Image, Access: o.Flags})
	}
}

func (d *decoder) setView(a *argument, r model.Region, view device.View) {
	region, problem := d.region(r)
	if a.problem = problem; problem == nil {
		view.Region = region.OnDevice()
		a.View, a.storage = &view, region.Storage
	}
}

func (d *decoder) setExecInfo() {
	const nameParam, sizeParam = 1, 2
	if d.Kernel != nil && d.Raw.Args[nameParam] == api.CL_KERNEL_EXEC_INFO_SVM_PTRS && d.Raw.Args[sizeParam] != 0 {
		d.kernels.Of(d.Kernel).followsPointers = d.Origin()
	}
}

func (d *decoder) describeSampler() *device.Sampler {
	if d.ID == api.CreateSampler {
		return &device.Sampler{Normalized: uint32(d.Number("normalized_coords")), Addressing: uint32(d.Number("addressing_mode")), Filter: uint32(d.Number("filter_mode"))}
	}
	s := &device.Sampler{Normalized: api.CL_TRUE, Addressing: api.CL_ADDRESS_CLAMP, Filter: api.CL_FILTER_NEAREST}
	fields := map[uint64]*uint32{api.CL_SAMPLER_NORMALIZED_COORDS: &s.Normalized, api.CL_SAMPLER_ADDRESSING_MODE: &s.Addressing, api.CL_SAMPLER_FILTER_MODE: &s.Filter}
	var field *uint32
	for i, word := range d.Words(1) {
		if i%2 == 0 {
			field = fields[word]
		} else if field != nil {
			*field = uint32(word)
		}
	}
	return s
}

func (d *decoder) launch() *Step {
	if d.Kernel == nil || d.Kernel.Parent == nil || d.programs.Of(d.Kernel.Parent).built == nil {
		return obstacle("launches a kernel whose program is not in the capture", "begin to capture before the program makes any OpenCL object")
	}
	k := d.kernels.Of(d.Kernel)
	l := &Launch{Number: d.Launch, Program: d.programs.Of(d.Kernel.Parent).built, Device: d.Device(), Platform: d.Platform()}
	l.Kernel, l.Global = d.Kernel.Name, []uint64{1}
	if d.ID == api.EnqueueTask {
		l.Local = l.Global
	} else {
		l.Offset, l.Global, l.Local = d.sizes("global_work_offset"), d.sizes("global_work_size"), d.sizes("local_work_size")
	}
	for _, a := range k.arguments {
		l.Arguments, l.Storages = append(l.Arguments, a.Argument), append(l.Storages, a.storage)
	}
	step := d.obstacleIn(k, l)
	if step.Launch = l; l.Global == nil || slices.Contains(l.Global, 0) { // OpenCL 2.1 allows that, and does nothing
		step.Kind = order
	}
	return step
}

// obstacleIn returns a new step: an obstacle, or else one that runs the launch.
func (d *decoder) obstacleIn(k *kernel, l *Launch) *Step {
	if l.Program.problem != "" {
		return obstacle(fmt.Sprintf("launches %q, whose program %s", l.Kernel, l.Program.problem), "capture a run that builds the kernel from a source of less than 32 MiB")
	}
	for i, a := range k.arguments {
		stored := a.holdsPointer
		if a.storage != nil {
			stored = a.storage.holdsPointer
		}
		switch {
		case !a.isSet:
			return obstacle(fmt.Sprintf("launches %q without its argument %d", l.Kernel, i), "set it with clSetKernelArg")
		case a.problem != nil:
			return obstacle(a.problem.Problem, a.problem.Way)
		case stored.Func != nil && (k.followsPointers.Func != nil || l.Program.mayFollowPointers()):
			return obstacle(fmt.Sprintf("launches %q with pointers stored in the data of its argument %d, by %s; shared memory has other addresses in a replay", l.Kernel, i, stored),
				"store offsets, and pass each allocation as an argument")
		}
	}
	return &Step{Kind: Run}
}

// sizes returns the array that a parameter of a launch pointed to, or nil.
func (d *decoder) sizes(name string) (sizes []uint64) {
	for _, size := range d.Words(d.Func.Index(name)) {
		sizes = append(sizes, size)
	}
	return sizes
}
