package cl

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/loader"
)

// Program is compiled code.
type Program struct {
	object
	code code
}

// Handle returns the cl_program.
func (p *Program) Handle() loader.Program { return loader.Program(p.handle) }

// Kernel returns a new instance of the kernel function with a name.
func (p *Program) Kernel(name string) (*Kernel, error) {
	if err := base(p).acquire(); err != nil {
		return nil, err
	}
	defer p.release()
	handle, err := loader.CreateKernel(p.Handle(), name)
	// The error lists the program's kernels itself where the driver has a query for them.
	if errors.Is(err, loader.CL_INVALID_KERNEL_NAME) && p.context.platform.Version < 120 {
		names, _ := p.KernelNames()
		return nil, fmt.Errorf("cl: kernel %q is not among %q: %w", name, names, err)
	} else if err != nil {
		return nil, fmt.Errorf("cl: kernel %q: %w", name, p.context.explain(err))
	}
	return p.scope.ownKernel(handle, &p.code, p.context.declaredLocalMemory(handle))
}

// KernelNames lists the program's kernels.
func (p *Program) KernelNames() (names []string, err error) {
	if err := base(p).acquire(); err != nil {
		return nil, err
	}
	defer p.release()
	if p.context.platform.Version >= 120 {
		list, err := p.query(loader.CL_PROGRAM_KERNEL_NAMES).text()
		return strings.FieldsFunc(list, func(r rune) bool { return r == ';' }), err
	}
	var count uint32
	if err := loader.CreateKernelsInProgram(p.Handle(), 0, nil, &count); err != nil || count == 0 {
		return nil, err
	}
	kernels := make([]loader.Kernel, count)
	if err := loader.CreateKernelsInProgram(p.Handle(), count, &kernels[0], nil); err != nil {
		return nil, err
	}
	for _, k := range kernels {
		name, failure := ask(api.Kernel, uintptr(k), loader.CL_KERNEL_FUNCTION_NAME).text()
		names, err = append(names, name), errors.Join(err, failure, loader.ReleaseKernel(k))
	}
	return names, err
}

// Log returns what the compiler said, such as warnings.
func (p *Program) Log() string {
	if base(p).acquire() != nil {
		return ""
	}
	defer p.release()
	return p.context.buildLog(p.Handle())
}

// Binaries returns the compiled code for each of the context's devices, as [Context.BuildBinary] takes it.
func (p *Program) Binaries() ([][]byte, error) {
	if err := base(p).acquire(); err != nil {
		return nil, err
	}
	defer p.release()
	lengths, err := querySlice[int](p.query(loader.CL_PROGRAM_BINARY_SIZES))
	if err != nil || len(lengths) == 0 {
		return nil, err
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	binaries, starts := make([][]byte, len(lengths)), make([]*byte, len(lengths))
	for i, n := range lengths {
		binaries[i] = make([]byte, n, n+1)
		starts[i] = unsafe.SliceData(binaries[i])
		pinner.Pin(starts[i])
	}
	if err := p.query(loader.CL_PROGRAM_BINARIES).call(uintptr(8*len(starts)), unsafe.Pointer(&starts[0]), nil); err != nil {
		return nil, err
	}
	return binaries, nil
}

// Close releases the program. Its kernels stay usable.
func (p *Program) Close() error { return base(p).close() }
