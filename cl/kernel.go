package cl

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/invoke"
	"github.com/cleat-cl/cleat/internal/trace/explain"
	"github.com/cleat-cl/cleat/loader"
)

// Kernel is a function that runs on a device.
type Kernel struct {
	object
	name string
	code *code

	// mu is held while the arguments are set and the kernel is enqueued, because OpenCL keeps the arguments in the kernel.
	mu     sync.Mutex
	params []parameter
	batch  invoke.Batch // a call for each argument, and then the launch
	sizes  [3][3]int    // global, local and offset, where C can read them

	declaredLocal  map[loader.DeviceID]uint64 // bytes of the kernel's own local variables; nil if that is unknown
	localFitsOn    *Device                    // the device for which the last Local arguments have been checked
	localArguments []explain.LocalArgument    // room for that check, so that it does not allocate
}

// ownKernel wraps a handle and takes over its reference. If it fails, it releases that.
func (c *Context) ownKernel(handle loader.Kernel, from *code, declaredLocal map[loader.DeviceID]uint64) (*Kernel, error) {
	name, err := ask(api.Kernel, uintptr(handle), loader.CL_KERNEL_FUNCTION_NAME).text()
	count, failure := queryValue[uint32](ask(api.Kernel, uintptr(handle), loader.CL_KERNEL_NUM_ARGS))
	if err = errors.Join(err, failure); err != nil {
		return nil, errors.Join(err, loader.ReleaseKernel(handle))
	}
	k := &Kernel{name: name, code: from, declaredLocal: declaredLocal, params: make([]parameter, count), batch: invoke.NewBatch(c.platform, int(count)+1)}
	for i := 0; i < len(k.params) && k.params[i].describe(handle, i); i++ {
	}
	k.batch.Choose(len(k.params), api.EnqueueNDRangeKernel)
	return own(c, k, api.Kernel, uintptr(handle))
}

// Handle returns the cl_kernel.
func (k *Kernel) Handle() loader.Kernel { return loader.Kernel(k.handle) }

// Name returns the function's name.
func (k *Kernel) Name() string { return k.name }

// MaxWorkGroupSize returns the most work-items that a work-group of this kernel can have on d,
// which is one of the context's devices.
func (k *Kernel) MaxWorkGroupSize(d *Device) (int, error) {
	if err := base(k).acquire(); err != nil {
		return 0, err
	}
	defer k.release()
	if err := base(d).acquire(); err != nil {
		return 0, err
	}
	defer d.release()
	return queryValue[int](newQuery(api.GetKernelWorkGroupInfo, k.handle, d.handle, loader.CL_KERNEL_WORK_GROUP_SIZE))
}

// Reaches declares the shared memory that later launches access through pointers stored in other memory,
// and not through their arguments. Pass one [Shared.Address] within each such allocation.
func (k *Kernel) Reaches(addresses ...uint64) error {
	if err := base(k).acquire(); err != nil {
		return err
	}
	defer k.release()
	k.mu.Lock()
	defer k.mu.Unlock()
	return loader.SetKernelExecInfo(k.Handle(), loader.CL_KERNEL_EXEC_INFO_SVM_PTRS, uintptr(8*len(addresses)), unsafe.Pointer(unsafe.SliceData(addresses)))
}

// Close releases the kernel. Its launches still run.
func (k *Kernel) Close() error { return base(k).close() }

// Launch queues a kernel, and returns without waiting for it. An empty grid launches nothing.
//
//	The kernel declares       The argument is
//	int, float, ...           int32, float32, ...: a number of that size and kind
//	float4, ...               [4]float32, ...; for float3, [3]float32 too
//	a struct                  a struct with the same layout
//	global or constant T *    a *Buffer or a *Shared of T or its components, or nil
//	local T *                 Local[T](n)
//	image2d_t, sampler_t ...  an *Image, a *Sampler
//
// Arguments are checked against the kernel's declaration, if the driver provides that. So is the layout of a struct.
func (q *Queue) Launch(k *Kernel, grid Range, args ...any) error {
	return noEvent(q.launch(k, &grid, args, false))
}

// LaunchAsync is Launch with an event.
func (q *Queue) LaunchAsync(k *Kernel, grid Range, args ...any) (*Event, error) {
	return q.launch(k, &grid, args, true)
}

func (q *Queue) launch(k *Kernel, grid *Range, args []any, wantEvent bool) (*Event, error) {
	if q == nil || k == nil || q.handle == 0 {
		return nil, errNil
	}
	c, plain := command{q: q}, !wantEvent && len(grid.after) == 0
	if !plain {
		if err := c.begin(q, grid.after, wantEvent); err != nil {
			return nil, err
		}
	}
	hasWork, err := grid.check()
	if len(args) != len(k.params) {
		err = fmt.Errorf("it takes %d arguments, not %d: %w", len(k.params), len(args), loader.CL_INVALID_KERNEL_ARGS)
	}
	if err == nil {
		q.launching.Lock()
		if plain && q.context.guard.openUserEvents.Load() != 0 { // see failureGuard
			q.launching.Unlock()
			return q.launch(k, grid, args, true)
		}
		k.mu.Lock()
		err = k.enqueue(&c, grid, args, hasWork)
		k.mu.Unlock()
		q.launching.Unlock()
	}
	if err != nil {
		err = fmt.Errorf("cl: launching %q: %w", k.name, q.context.explain(err))
	}
	switch {
	case plain:
		return nil, err
	case err != nil || hasWork:
		return c.end(err)
	}
	_, _ = c.end(nil) // nothing has failed
	return nothing(q, grid.after, wantEvent)
}

// enqueue checks the arguments, and unless the grid is empty, launches the kernel. The caller holds both locks.
func (k *Kernel) enqueue(c *command, grid *Range, args []any, hasWork bool) error {
	if context := c.q.context; !c.q.isOpenIn(context) || !k.isOpenIn(context) {
		return cmp.Or(c.q.checkIn(context), k.checkIn(context))
	}
	done, err := k.setArguments(c.q.device, args)
	if err == nil && hasWork && k.localFitsOn != c.q.device {
		err = k.checkLocalMemory(c.q.device)
	}
	if err == nil && hasWork {
		k.sizes[0] = grid.global
		var local, offset uintptr
		if grid.localRank != 0 {
			k.sizes[1], local = grid.local, uintptr(unsafe.Pointer(&k.sizes[1]))
		}
		if grid.offsetRank != 0 {
			k.sizes[2], offset = grid.offset, uintptr(unsafe.Pointer(&k.sizes[2]))
		}
		a := &k.batch.Frames[len(args)].Args
		a[0], a[1], a[2], a[3], a[4], a[5] = c.q.handle, k.handle, uintptr(grid.rank), offset, uintptr(unsafe.Pointer(&k.sizes[0])), local
		a[6], a[7], a[8] = uintptr(c.count), uintptr(unsafe.Pointer(c.list)), uintptr(unsafe.Pointer(c.out))
		if offset != 0 && k.context.platform.Version < 110 {
			err = unsupported(c.q.device, "has OpenCL 1.0, where a grid has no offset")
		} else if done, err = k.batch.Run(); err == nil {
			c.q.history.add(k, grid)
		}
		ccall.Keep(unsafe.Pointer(c.list))
	}
	if err != nil && done < len(args) {
		return fmt.Errorf("argument %d%s: %w", done, k.params[done].declaration(), err)
	}
	return err
}
