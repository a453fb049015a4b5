package cl

import (
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/invoke"
	"github.com/cleat-cl/cleat/loader"
)

// Kernel is a function that runs on a device.
type Kernel struct {
	object
	name string

	// mu spans setting the arguments and launching, which OpenCL does not make atomic.
	mu     sync.Mutex
	batch  invoke.Batch
	values []uint64
	grid   Range
}

// Handle returns the cl_kernel.
func (k *Kernel) Handle() loader.Kernel { return loader.Kernel(k.handle) }

// Name returns the function's name.
func (k *Kernel) Name() string { return k.name }

// Close releases the kernel. Its launches still run.
func (k *Kernel) Close() error { return k.close() }

// Launch queues a kernel, and returns without waiting for it. Each argument is a [Buffer],
// or a number of the size that the kernel declares. An empty grid launches nothing.
func (q *Queue) Launch(k *Kernel, grid Range, args ...any) error {
	if err := q.acquire(); err != nil {
		return err
	}
	defer q.release()
	if err := k.acquireIn(q.context); err != nil {
		return err
	}
	defer k.release()
	if err := k.launch(q, grid, args); err != nil {
		return fmt.Errorf("cl: launching %q: %w", k.name, err)
	}
	return nil
}

func (k *Kernel) launch(q *Queue, grid Range, args []any) error {
	if len(args) != len(k.values) {
		return fmt.Errorf("it takes %d arguments, not %d: %w", len(k.values), len(args), loader.CL_INVALID_KERNEL_ARGS)
	}
	if some, err := grid.check(); !some {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.batch.Reset()
	for i, arg := range args {
		size := uintptr(8)
		if buffer, ok := arg.(interface{ memory() *object }); ok && !reflect.ValueOf(arg).IsNil() {
			if err := buffer.memory().acquireIn(k.context); err != nil {
				return fmt.Errorf("argument %d: %w", i, err)
			}
			defer buffer.memory().release()
			k.values[i] = uint64(buffer.memory().handle)
		} else if size, ok = storeScalar(&k.values[i], arg); !ok {
			return fmt.Errorf("argument %d is a %T: it must be a Buffer, or a number with a size, such as int32 or float32", i, arg)
		}
		*k.batch.Add(api.SetKernelArg) = api.Args{k.handle, uintptr(i), size, uintptr(unsafe.Pointer(&k.values[i]))}
	}
	k.grid = grid
	local := uintptr(0)
	if grid.localRank != 0 {
		local = uintptr(unsafe.Pointer(&k.grid.local))
	}
	*k.batch.Add(api.EnqueueNDRangeKernel) = api.Args{q.handle, k.handle, uintptr(grid.dimensions), 0, uintptr(unsafe.Pointer(&k.grid.global)), local}
	done, err := k.batch.Run()
	if err != nil && done < len(args) {
		return fmt.Errorf("argument %d: %w", done, err)
	}
	return err
}

func storeScalar(to *uint64, arg any) (uintptr, bool) {
	t := reflect.TypeOf(arg)
	if t == nil || t.Size() > 8 || checkPlain(t) != nil {
		return 0, false
	}
	reflect.NewAt(t, unsafe.Pointer(to)).Elem().Set(reflect.ValueOf(arg))
	return t.Size(), true
}
