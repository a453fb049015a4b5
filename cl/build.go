package cl

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/loader"
)

// BuildOption changes how a program is built.
type BuildOption struct {
	flags   []string
	headers [][2]string // name and source
	cache   string
}

// Flags passes options to the compiler or the linker, such as "-DTILE=16".
func Flags(flags ...string) BuildOption { return BuildOption{flags: flags} }

// Header gives [Context.Compile] the source to use for #include "name".
func Header(name, source string) BuildOption {
	return BuildOption{headers: [][2]string{{name, source}}}
}

func merge(options []BuildOption) (all BuildOption) {
	for _, o := range options {
		if all.flags, all.headers = append(all.flags, o.flags...), append(all.headers, o.headers...); o.cache != "" {
			all.cache = o.cache
		}
	}
	return all
}

// compilerFlags returns the caller's flags, and one that keeps the kernels' declarations, so that launches can be checked.
func (c *Context) compilerFlags(o BuildOption) string {
	if c.platform.Version >= 120 {
		o.flags = append(slices.Clip(o.flags), "-cl-kernel-arg-info")
	}
	return strings.Join(o.flags, " ")
}

// BuildError is a failed build.
type BuildError struct {
	Log string // the compiler's messages
	Err error
}

func (e *BuildError) Error() string { return strings.TrimSpace(e.Err.Error() + "\n" + e.Log) }

// Unwrap returns the driver's error.
func (e *BuildError) Unwrap() error { return e.Err }

// Build compiles OpenCL C source for all the context's devices. If the compiler rejects it, the error is a [*BuildError].
func (c *Context) Build(source string, options ...BuildOption) (*Program, error) {
	if err := base(c).acquire(); err != nil {
		return nil, err
	}
	defer c.release()
	o := merge(options)
	if o.headers != nil {
		return nil, errors.New("cl: Build takes no Header: use Compile and Link")
	}
	entry := c.cacheEntry(o, source)
	p := entry.load(c, options)
	if p == nil {
		handle, err := c.fromSource(source)
		if err == nil {
			p, err = c.build(handle, o)
		}
		if err != nil {
			return nil, err
		}
		entry.store(p)
	}
	p.code.source, p.code.flags = c.withPreamble(source), c.compilerFlags(o)
	return p, nil
}

const (
	nativeImage1D   = "#define cleat_image1d_t image1d_t\n#define cleat_coord1d(x) ((int)(x))\n#define cleat_coord1df(x) ((float)(x))\n#line 1\n"
	emulatedImage1D = "#define cleat_image1d_t image2d_t\n#define cleat_coord1d(x) ((int2)((x), 0))\n#define cleat_coord1df(x) ((float2)((x), 0.5f))\n#line 1\n"
)

func (c *Context) fromSource(source string) (loader.Program, error) {
	if strings.ContainsRune(source, 0) {
		return 0, fmt.Errorf("cl: the source holds a NUL byte: save it as UTF-8, or pass compiled code to BuildBinary or BuildSPIRV: %w", loader.CL_INVALID_VALUE)
	}
	handle, err := loader.CreateProgramWithSource(c.Handle(), 1, new(cString(c.withPreamble(source))), nil)
	return handle, c.explain(err)
}

func (c *Context) withPreamble(source string) string {
	preamble := ""
	if strings.Contains(source, "cleat_") {
		if preamble = nativeImage1D; c.imageKind(loader.CL_MEM_OBJECT_IMAGE1D) != loader.CL_MEM_OBJECT_IMAGE1D {
			preamble = emulatedImage1D
		}
	}
	return preamble + strings.TrimPrefix(source, "\ufeff") + "\n"
}

func cString(s string) *byte { return &append([]byte(s), 0)[0] }

func (c *Context) build(handle loader.Program, o BuildOption) (*Program, error) {
	return c.ownProgram(handle, loader.BuildProgram(handle, 0, nil, c.compilerFlags(o), nil, nil))
}

var rejectedSource = []api.Status{api.CL_BUILD_PROGRAM_FAILURE, api.CL_COMPILE_PROGRAM_FAILURE, api.CL_LINK_PROGRAM_FAILURE}

// ownProgram wraps a program whose build has ended with err. If that is not nil, it releases the program and returns a BuildError.
func (c *Context) ownProgram(handle loader.Program, err error) (*Program, error) {
	switch {
	case err == nil:
		return own(c, new(Program), api.Program, uintptr(handle))
	case handle == 0:
		return nil, &BuildError{"", c.explain(err)}
	}
	log := c.buildLog(handle)
	if failed, ok := errors.AsType[*loader.Error](err); ok && log != "" && slices.Contains(rejectedSource, failed.Status) {
		failed.Cause = "the compiler says:" // the whole log follows, in place of an excerpt
	}
	_ = loader.ReleaseProgram(handle) // the build's error is what matters
	return nil, &BuildError{log, c.explain(err)}
}

func (c *Context) buildLog(program loader.Program) string {
	var logs []string
	for _, d := range c.devices {
		log, _ := newQuery(api.GetProgramBuildInfo, uintptr(program), d.handle, loader.CL_PROGRAM_BUILD_LOG).optional().text()
		if log != "" && !slices.Contains(logs, log) {
			logs = append(logs, log)
		}
	}
	return strings.Join(logs, "\n")
}

// BuildBinary makes a program from the result of [Program.Binaries]. Drivers may crash on a binary that is damaged.
func (c *Context) BuildBinary(binaries [][]byte, options ...BuildOption) (*Program, error) {
	if err := base(c).acquire(); err != nil {
		return nil, err
	}
	defer c.release()
	var starts []*byte
	var lengths []loader.Size
	for _, binary := range binaries {
		starts, lengths = append(starts, unsafe.SliceData(binary)), append(lengths, uintptr(len(binary)))
	}
	if len(binaries) != len(c.devices) || slices.Contains(lengths, 0) {
		return nil, fmt.Errorf("cl: the context's %d devices each need a binary, and these have the lengths %v: %w", len(c.devices), lengths, loader.CL_INVALID_BINARY)
	}
	handle, err := loader.CreateProgramWithBinary(c.Handle(), uint32(len(binaries)), &c.deviceHandles()[0], &lengths[0], &starts[0], nil)
	if err != nil {
		return nil, c.explain(err)
	}
	return c.build(handle, merge(options))
}

// BuildSPIRV makes a program of a SPIR-V module.
func (c *Context) BuildSPIRV(module []byte, options ...BuildOption) (*Program, error) {
	if err := base(c).acquire(); err != nil {
		return nil, err
	}
	defer c.release()
	if magic := string(module[:min(len(module), 4)]); len(module) < 20 || len(module)%4 != 0 || magic != "\x03\x02\x23\x07" && magic != "\x07\x23\x02\x03" {
		return nil, fmt.Errorf("cl: these %d bytes are no SPIR-V module: assemble text with spirv-as: %w", len(module), loader.CL_INVALID_VALUE)
	}
	for _, d := range c.devices {
		if versions, _ := d.query(loader.CL_DEVICE_IL_VERSION).optional().text(); !strings.Contains(versions, "SPIR-V") {
			return nil, unsupported(d, "does not take SPIR-V")
		}
	}
	create := loader.CreateProgramWithIL
	if c.platform.Version < 210 {
		create = loader.CreateProgramWithILKHR
	}
	handle, err := create(c.Handle(), unsafe.Pointer(&module[0]), uintptr(len(module)))
	if err != nil {
		return nil, c.explain(err)
	}
	return c.build(handle, merge(options))
}

// Compile makes a program for [Context.Link]. It needs OpenCL 1.2.
func (c *Context) Compile(source string, options ...BuildOption) (*Program, error) {
	if err := base(c).acquire(); err != nil {
		return nil, err
	}
	defer c.release()
	o := merge(options)
	var headers []loader.Program
	var names []*byte
	for _, header := range o.headers {
		handle, err := c.fromSource(header[1])
		if err != nil {
			return nil, err
		}
		defer func() { _ = loader.ReleaseProgram(handle) }() // it has just been made
		headers, names = append(headers, handle), append(names, cString(header[0]))
	}
	handle, err := c.fromSource(source)
	if err != nil {
		return nil, err
	}
	return c.ownProgram(handle, loader.CompileProgram(handle, 0, nil, c.compilerFlags(o), uint32(len(headers)), unsafe.SliceData(headers), unsafe.SliceData(names), nil, nil))
}

// Link joins compiled programs. With the flag -create-library, the result can be linked again.
func (c *Context) Link(programs []*Program, options ...BuildOption) (*Program, error) {
	if err := base(c).acquire(); err != nil {
		return nil, err
	}
	defer c.release()
	if len(programs) == 0 {
		return nil, fmt.Errorf("cl: there is nothing to link: %w", loader.CL_INVALID_VALUE)
	}
	var handles []loader.Program
	for _, p := range programs {
		if err := base(p).acquireIn(c.context); err != nil {
			return nil, err
		}
		defer p.release()
		handles = append(handles, p.Handle())
	}
	return c.ownProgram(loader.LinkProgram(c.Handle(), 0, nil, strings.Join(merge(options).flags, " "), uint32(len(handles)), &handles[0], nil, nil))
}
