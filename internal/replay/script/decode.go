package script

import (
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/replay/device"
	"github.com/cleat-cl/cleat/internal/trace/model"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// decoder makes steps of calls.
type decoder struct {
	script *Script
	window window
	lastID device.MemoryID

	processes model.Attachment[process]
	storages  model.Attachment[*Storage]
	queues    model.Attachment[queue]
	events    model.Attachment[*Step]
	kernels   model.Attachment[kernel]
	programs  model.Attachment[program]
	samplers  model.Attachment[*device.Sampler]
	fetched   map[record.Digest]*Program // by the binaries that programs have fetched

	// These belong to the call that is being decoded.
	*model.Call
	process      *process
	began        uint64 // the ticks of its steps
	data         []tracefile.Data
	withPointers map[record.Data]bool // see inspect
}

// process is what the decoder remembers about a process, apart from its objects.
type process struct {
	isKnown         bool
	tickets         map[uint64]*transfer
	early           map[uint64][]*tracefile.Data // by tickets that are still to come
	reads           []*transfer                  // those of the tickets whose data may be on its way into the host's memory
	mappings        map[uint64][]Region
	callbacks       int // how many it has set on events
	headers         map[uint64][]tracefile.Note
	lowest, highest uint64 // address of its shared virtual memory
}

func (d *decoder) decode(c *model.Call) error {
	if c.Kind == model.Executed {
		if x := c.Execution(); c.Launch != 0 && d.script.Timed != nil {
			d.script.Timed(c.KernelName(), c.Launch, x.Ended-x.Started)
		}
		return nil
	}
	d.Call, d.process, d.data = c, d.processes.OfProcess(c.Process), c.Raw.Captures()
	if p := d.process; !p.isKnown {
		*p = process{isKnown: true, tickets: map[uint64]*transfer{}, early: map[uint64][]*tracefile.Data{}, mappings: map[uint64][]Region{}}
	}
	d.window.now = max(d.window.now, c.Raw.End)
	if err := d.inspect(); err != nil {
		return err
	}
	d.began = d.takeLaterData()
	// The launch in which a program has died is replayed too.
	if c.Succeeded() && c.ID != model.Unknown || c.Launch != 0 {
		d.decodeEffect()
	}
	for _, o := range c.Ended {
		if o.Layout != nil && o.Layout.Root == o && *d.storages.Of(o) != nil {
			d.addAt(c.Raw.End, &Step{Kind: Free, To: (*d.storages.Of(o)).Whole()})
		}
	}
	return nil
}

func (d *decoder) decodeEffect() {
	switch {
	case d.Is(api.Enqueues):
		d.enqueue()
	case d.Is(api.SetsArgument):
		d.setArgument()
	case d.Func.Creates == api.Program || d.Is(api.Builds) || d.ID == api.SetProgramSpecializationConstant || d.ID == api.GetProgramInfo:
		d.changeProgram()
	case d.ID == api.SetKernelExecInfo:
		d.setExecInfo()
	case d.ID == api.SetEventCallback:
		d.process.callbacks++
	case d.ID == api.SetUserEventStatus:
		if event := d.First(api.Event); event != nil && *d.events.Of(event) != nil {
			d.add(&Step{Kind: setEvent, scheduling: scheduling{target: *d.events.Of(event), fails: int32(d.Number("execution_status")) < 0}})
		}
	case len(d.Made) > 0:
		d.create(d.Made[0])
	}
}

func (d *decoder) create(o *model.Object) {
	switch {
	case d.ID == api.CreateUserEvent:
		*d.events.Of(o) = &Step{Kind: order}
	case d.ID == api.CloneKernel && d.Kernel != nil:
		*d.kernels.Of(o) = d.kernels.Of(d.Kernel).clone()
	case o.Kind == api.Sampler:
		*d.samplers.Of(o) = d.describeSampler()
	case o.Kind == api.Mem:
		if input := d.find(record.Input); input != nil && o.Layout != nil {
			step := d.write(o.Layout.Region, input)
			if d.add(step); step.Kind == Write {
				step.To.baseline = &input.Blob
			}
		}
	case d.ID == api.SVMAlloc:
		if d.process.highest = max(d.process.highest, o.Handle+o.Size); d.process.lowest == 0 || o.Handle < d.process.lowest {
			d.process.lowest = o.Handle
		}
	}
}

// add makes a step one of the call's, at the time when that began.
func (d *decoder) add(step *Step) { d.addAt(d.began, step) }

func (d *decoder) addAt(ticks uint64, step *Step) {
	step.At, step.ticks = d.Origin(), ticks
	d.window.add(step)
}

// find returns the call's first data in a role, or nil.
func (d *decoder) find(role record.Role) *tracefile.Data {
	for i := range d.data {
		if d.data[i].Role == role && (role != record.Output || d.data[i].Subject == 0) {
			return &d.data[i]
		}
	}
	return nil
}

func (d *decoder) enqueue() {
	step := d.command()
	if d.script.Platform == "" && d.Platform() != nil && d.Device() != nil {
		d.script.Platform, d.script.Device = d.Platform().Name, d.Device().Name
	}
	if d.Queue != nil {
		step.queue = d.queues.Of(d.Queue)
		step.queue.outOfOrder = d.Queue.Queue != nil && d.Queue.Queue.OutOfOrder
	}
	for _, u := range d.Uses {
		if u.Kind == api.Event {
			step.after = append(step.after, *d.events.Of(u.Object))
		}
	}
	step.isBarrier = d.IsBarrier()
	step.waitsAll = d.WaitsForAll()
	for _, event := range d.Made {
		*d.events.Of(event) = step
	}
	d.add(step)
}

func (d *decoder) command() *Step {
	switch {
	case !d.Process.IsCaptured:
		return obstacle("is made by a process that did not capture its data", "keep CLEAT_CAPTURE in the environment of every process")
	case d.Is(api.Launches):
		return d.launch()
	case d.ID == api.EnqueueUnmapMemObject || d.ID == api.EnqueueSVMUnmap:
		return d.unmap()
	case d.Func.Since != 0 && d.Func.Moves.Direction != api.NoTransfer:
		return d.transfer()
	case d.ID == api.EnqueueNativeKernel:
		return obstacle("runs a function of the program, which the capture does not hold", "have the host map the buffers and call the function itself; launches before this call can be replayed with --kernel")
	case d.Is(api.Marker) && d.Func.Since != 0 || d.ID == api.EnqueueSVMFree || strings.Contains(d.Func.Name, "Migrate") || strings.HasPrefix(d.Func.Name, "clEnqueueRelease"):
		return &Step{Kind: order}
	case strings.HasPrefix(d.Func.Name, "clEnqueueAcquire"):
		return obstacle("shares memory with another API, such as OpenGL, whose data the capture does not hold", withoutSharing)
	}
	return obstacle("belongs to an extension that cleat cannot replay", "capture a run that does without "+d.Func.Extension)
}

const withoutSharing = "capture a run that copies the data through the host"

// obstacle returns a step whose problem can follow the name of the call's function.
func obstacle(problem, way string) *Step { return &Step{Kind: Obstacle, Problem: problem, Way: way} }

// maxStorageBytes is more than any device has.
const maxStorageBytes = 1 << 48

// region returns a region of the capture as one of the replay, or an obstacle.
func (d *decoder) region(r model.Region) (Region, *Step) {
	switch root := r.Root; {
	case root == nil:
		return Region{}, obstacle("uses memory whose content the capture does not hold: it is older than the capture, or comes from another API or an extension",
			"begin to capture before the program makes any OpenCL object; for memory of OpenGL or Direct3D, "+withoutSharing)
	case root.Kind != api.Mem && root.Made.Func != &api.Funcs[api.SVMAlloc]:
		return Region{}, obstacle("uses memory from "+root.Made.String()+", which cleat cannot replay", "capture a run that uses buffers, or clSVMAlloc")
	case !root.Layout.Within(maxStorageBytes) || !r.Within(root.Layout.End()):
		return Region{}, obstacle("reaches outside its memory, or the trace is damaged", "correct the call: cleat report says what is wrong with it")
	}
	slot := d.storages.Of(r.Root)
	if *slot == nil {
		d.lastID++
		isShared := r.Root.Kind != api.Mem
		memory := device.Memory{ID: d.lastID, Size: r.Root.Layout.End(), Image: r.Root.Layout.Image, Access: r.Root.Flags, Shared: isShared}
		*slot = &Storage{Memory: memory, Made: r.Root.Made, isFineGrained: isShared && r.Root.Flags&api.CL_MEM_SVM_FINE_GRAIN_BUFFER != 0}
	}
	return Region{*slot, r.Box}, nil
}
