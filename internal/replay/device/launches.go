package device

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/loader"
)

type launchRequest struct {
	Program ProgramID
	Launch  Launch
}

var errFault = errors.New("the launch fails on the device")

// launching is a launch in progress.
type launching struct {
	*driver
	cleanUps []func() error
	shadows  []*shadow
}

// shadow is memory that stands in for a view which the device cannot make, such as a sub-buffer whose origin it cannot align.
type shadow struct {
	view           *View
	root           *memory
	given, initial *memory // the kernel gets the first; the second shows what it has changed
}

func (r *launchRequest) serve(d *driver, answer *reply) (err error) {
	k, err := d.kernel(r.Program, r.Launch.Kernel)
	if err != nil {
		return err
	}
	if len(r.Launch.Arguments) != len(k.Parameters) {
		return fmt.Errorf("the kernel has %d parameters, and the launch %d arguments", len(k.Parameters), len(r.Launch.Arguments))
	}
	l := &launching{driver: d}
	defer func() {
		for _, cleanUp := range slices.Backward(l.cleanUps) {
			_ = cleanUp() // at worst it leaks
		}
	}()
	for i := range r.Launch.Arguments {
		if err := l.setArgument(k, uint32(i), &r.Launch.Arguments[i]); err != nil {
			return err
		}
	}
	if err := loader.Finish(d.queue); err != nil { // a fill may still be at work on watched pages
		return err
	}
	touched := d.watch(r.Launch.Watch)
	if answer.Took, err = l.run(k, &r.Launch); err != nil {
		return err
	}
	answer.Stretches = touched()
	for _, s := range l.shadows {
		err = errors.Join(err, l.copyBack(s))
	}
	return err
}

func (l *launching) run(k *kernel, launch *Launch) (time.Duration, error) {
	dimensions := len(launch.Global)
	if launch.Local != nil && len(launch.Local) != dimensions || launch.Offset != nil && len(launch.Offset) != dimensions {
		return 0, fmt.Errorf("the global size has %d dimensions, and the local size %d", dimensions, len(launch.Local))
	}
	var event loader.Event
	began := time.Now()
	if err := loader.EnqueueNDRangeKernel(l.queue, k.handle, uint32(dimensions), sizes(launch.Offset...), sizes(launch.Global...), sizes(launch.Local...), 0, nil, &event); err != nil {
		return 0, err
	}
	l.cleanUps = append(l.cleanUps, func() error { return loader.ReleaseEvent(event) })
	if err := loader.WaitForEvents(1, &event); err != nil {
		return 0, fmt.Errorf("%w: %w", errFault, err)
	}
	took := time.Since(began)
	var start, end uint64
	err := errors.Join(loader.GetEventProfilingInfo(event, loader.CL_PROFILING_COMMAND_START, 8, unsafe.Pointer(&start), nil),
		loader.GetEventProfilingInfo(event, loader.CL_PROFILING_COMMAND_END, 8, unsafe.Pointer(&end), nil))
	if err == nil && end > start+1 { // some drivers only count: the host's time is then all that there is
		took = time.Duration(end - start)
	}
	return took, nil
}

func (l *launching) setArgument(k *kernel, index uint32, a *Argument) (err error) {
	p := &k.Parameters[index]
	var handle uintptr
	switch {
	case a.Value != nil && (a.View == nil && a.Sampler == nil || p.TakesNumber()):
		if p.TakesMemory() && len(bytes.Trim(a.Value, "\x00")) > 0 { // the driver would take it for a handle
			return fmt.Errorf("argument %d (%s) is a memory object that the capture does not hold", index, p.Name)
		}
		return loader.SetKernelArg(k.handle, index, loader.Size(len(a.Value)), pointerTo(a.Value))
	case a.Sampler != nil:
		sampler, err := loader.CreateSampler(l.context, loader.Bool(a.Sampler.Normalized), loader.AddressingMode(a.Sampler.Addressing), loader.FilterMode(a.Sampler.Filter))
		if err != nil {
			return err
		}
		handle, l.cleanUps = uintptr(sampler), append(l.cleanUps, func() error { return loader.ReleaseSampler(sampler) })
	case a.View == nil:
		return loader.SetKernelArg(k.handle, index, loader.Size(a.Size), nil)
	default:
		root, err := l.find(a.View.Region)
		if err != nil {
			return err
		}
		if a.View.IsPointer && root.pointer != nil {
			return loader.SetKernelArgSVMPointer(k.handle, index, unsafe.Add(root.pointer, a.View.Offset))
		}
		object, err := l.objectFor(root, a.View)
		if handle = uintptr(object); err != nil {
			return err
		}
	}
	return loader.SetKernelArg(k.handle, index, unsafe.Sizeof(handle), unsafe.Pointer(&handle))
}

func (l *launching) objectFor(root *memory, v *View) (loader.Mem, error) {
	switch {
	case root.Image != nil && v.Image != nil && *v.Image == *root.Image:
		return root.handle, nil
	case root.Image == nil && v.Image != nil && v.Image.Type == api.CL_MEM_OBJECT_IMAGE1D_BUFFER:
		buffer := root.handle
		if v.Size() != root.Size { // some drivers make no image on a sub-buffer
			var err error
			if buffer, err = l.shadowFor(root, &View{Region: v.Region}); err != nil {
				return 0, err
			}
		}
		return l.temporary(l.createImage(v.Image, v.Access, buffer))
	case root.Image != nil || v.Image != nil || v.Offset%l.Alignment != 0:
		return l.shadowFor(root, v)
	case v.Size() == root.Size:
		return root.handle, nil
	}
	return l.temporary(loader.CreateSubBuffer(root.handle, 0, loader.CL_BUFFER_CREATE_TYPE_REGION, unsafe.Pointer(&[2]uint64{v.Offset, v.Size()})))
}

func (l *launching) temporary(object loader.Mem, err error) (loader.Mem, error) {
	if err == nil {
		l.cleanUps = append(l.cleanUps, func() error { return loader.ReleaseMemObject(object) })
	}
	return object, err
}

func (l *launching) shadowFor(root *memory, v *View) (loader.Mem, error) {
	for _, s := range l.shadows {
		if s.view.Region == v.Region && s.view.Image == nil && v.Image == nil {
			return s.given.handle, nil
		}
	}
	s := &shadow{view: v, root: root}
	var err error
	if s.given, err = l.copyOf(root, v, v.Image); err != nil {
		return 0, err
	}
	if s.initial, err = l.copyOf(root, v, nil); err != nil {
		return 0, err
	}
	l.shadows = append(l.shadows, s)
	return s.given.handle, nil
}

func (l *launching) copyOf(root *memory, v *View, image *api.Image) (*memory, error) {
	m, err := l.create(Memory{Size: v.Size(), Image: image, Access: v.Access})
	if _, err = l.temporary(m.handle, err); err != nil {
		return nil, err
	}
	return m, l.copy(root, m, Copy{From: v.Region, To: Region{Box: api.Range(0, m.Size)}, Size: m.Size})
}

// copyBack takes only the bytes that the kernel has changed, since it may have changed others through another argument.
func (l *launching) copyBack(s *shadow) error {
	size := s.view.Size()
	before, after := make([]byte, min(size, record.PieceBytes)), make([]byte, min(size, record.PieceBytes))
	for position := uint64(0); position < size; position += record.PieceBytes {
		n := min(size-position, record.PieceBytes)
		if err := errors.Join(l.moveRange(toHost, s.initial, position, before[:n]), l.moveRange(toHost, s.given, position, after[:n])); err != nil {
			return err
		}
		if bytes.Equal(before[:n], after[:n]) {
			continue
		}
		current, err := l.readPiece(s.root, s.view.Box, position)
		for i := range current {
			if before[i] != after[i] {
				current[i] = after[i]
			}
		}
		if err = errors.Join(err, l.move(toDevice, s.root, s.view.Box, position, current)); err != nil {
			return err
		}
	}
	return nil
}
