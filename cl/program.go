package cl

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/loader"
)

// Program is compiled code.
type Program struct{ object }

// BuildOption changes how a program is built.
type BuildOption func(*buildSettings)

type buildSettings struct{ flags []string }

// Flags passes options to the compiler, such as "-DTILE=16".
func Flags(flags ...string) BuildOption {
	return func(s *buildSettings) { s.flags = append(s.flags, flags...) }
}

// BuildError is a failed build.
type BuildError struct {
	Log string // the compiler's messages
	Err error
}

func (e *BuildError) Error() string { return strings.TrimSpace(e.Err.Error() + "\n" + e.Log) }

// Unwrap returns the driver's error.
func (e *BuildError) Unwrap() error { return e.Err }

// Build compiles OpenCL C source. If the compiler rejects it, the error is a [*BuildError].
func (c *Context) Build(source string, options ...BuildOption) (*Program, error) {
	if err := c.acquire(); err != nil {
		return nil, err
	}
	defer c.release()
	var settings buildSettings
	for _, option := range options {
		option(&settings)
	}
	text := []byte(strings.TrimPrefix(source, "\ufeff") + "\x00")
	handle, err := loader.CreateProgramWithSource(c.Handle(), 1, new(&text[0]), nil)
	if err != nil {
		return nil, err
	}
	if err := loader.BuildProgram(handle, 0, nil, strings.Join(settings.flags, " "), nil, nil); err != nil {
		return nil, errors.Join(c.buildError(handle, err), loader.ReleaseProgram(handle))
	}
	p := new(Program)
	return p, c.adopt(&p.object, api.Program, uintptr(handle))
}

func (c *Context) buildError(program loader.Program, err error) error {
	log, _ := queryText(func(size loader.Size, value unsafe.Pointer, sizeRet *loader.Size) error {
		return loader.GetProgramBuildInfo(program, c.devices[0].handle, loader.CL_PROGRAM_BUILD_LOG, size, value, sizeRet)
	})
	if failed, ok := errors.AsType[*loader.Error](err); ok && log != "" {
		failed.Cause = "the compiler says:"
	}
	return &BuildError{log, err}
}

// Handle returns the cl_program.
func (p *Program) Handle() loader.Program { return loader.Program(p.handle) }

// Kernel returns a new instance of the kernel function with a name.
func (p *Program) Kernel(name string) (*Kernel, error) {
	if err := p.acquire(); err != nil {
		return nil, err
	}
	defer p.release()
	handle, err := loader.CreateKernel(p.Handle(), name)
	if err != nil {
		return nil, fmt.Errorf("cl: kernel %q: %w", name, err)
	}
	count, err := queryValue[uint32](func(size loader.Size, value unsafe.Pointer, sizeRet *loader.Size) error {
		return loader.GetKernelInfo(handle, loader.CL_KERNEL_NUM_ARGS, size, value, sizeRet)
	})
	if err != nil {
		return nil, errors.Join(err, loader.ReleaseKernel(handle))
	}
	k := &Kernel{name: name, values: make([]uint64, count)}
	return k, p.context.adopt(&k.object, api.Kernel, uintptr(handle))
}

// Close releases the program. Its kernels stay usable.
func (p *Program) Close() error { return p.close() }
