package device

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/loader"
)

type program struct {
	handle  loader.Program
	kernels map[string]*kernel
}

type kernel struct {
	Kernel
	handle loader.Kernel
}

type buildRequest struct {
	Recipe Recipe
	Evict  ProgramID // a program that is no longer needed, if any
}

func (r *buildRequest) serve(d *driver, _ *reply) error {
	if old := d.programs[r.Evict]; old != nil {
		for _, k := range old.kernels {
			_ = loader.ReleaseKernel(k.handle) // at worst it leaks
		}
		_ = loader.ReleaseProgram(old.handle)
		delete(d.programs, r.Evict)
	}
	handle, err := d.build(&r.Recipe.Program)
	if err == nil {
		d.programs[r.Recipe.ID] = &program{handle, map[string]*kernel{}}
	}
	return err
}

func (d *driver) build(p *Program) (loader.Program, error) {
	var compiled []loader.Program
	defer func() {
		for _, unit := range compiled {
			_ = loader.ReleaseProgram(unit) // at worst it leaks
		}
	}()
	for _, unit := range p.Units {
		handle, err := d.createProgram(&unit)
		if err != nil {
			return 0, err
		}
		options := unit.Options
		if unit.Source != "" && !d.isOld && !strings.Contains(options, "-cl-kernel-arg-info") {
			options += " -cl-kernel-arg-info"
		}
		if len(p.Units) == 1 {
			return handle, d.withLog(handle, loader.BuildProgram(handle, 0, nil, options, nil, nil))
		}
		if compiled = append(compiled, handle); unit.Binary == nil {
			if err := loader.CompileProgram(handle, 0, nil, options, 0, nil, nil, nil, nil); err != nil {
				return 0, d.withLog(handle, err)
			}
		}
	}
	linked, err := loader.LinkProgram(d.context, 0, nil, p.LinkOptions, uint32(len(compiled)), unsafe.SliceData(compiled), nil, nil)
	return linked, d.withLog(linked, err)
}

func (d *driver) createProgram(u *Unit) (handle loader.Program, err error) {
	switch {
	case u.Binary != nil:
		return loader.CreateProgramWithBinary(d.context, 1, &d.device, sizes(uint64(len(u.Binary))), new(&u.Binary[0]), nil)
	case u.IL == nil:
		return loader.CreateProgramWithSource(d.context, 1, new(unsafe.StringData(u.Source+"\x00")), nil)
	}
	if handle, err = loader.CreateProgramWithIL(d.context, pointerTo(u.IL), loader.Size(len(u.IL))); errors.Is(err, errors.ErrUnsupported) {
		handle, err = loader.CreateProgramWithILKHR(d.context, pointerTo(u.IL), loader.Size(len(u.IL)))
	}
	for _, c := range u.Constants {
		if err == nil {
			err = loader.SetProgramSpecializationConstant(handle, c.ID, loader.Size(len(c.Value)), pointerTo(c.Value))
		}
	}
	return handle, err
}

// withLog adds the start of the compiler's log to the error of a build.
func (d *driver) withLog(p loader.Program, err error) error {
	if err == nil || p == 0 {
		return err
	}
	log := askText(func(size loader.Size, value unsafe.Pointer, needed *loader.Size) error {
		return loader.GetProgramBuildInfo(p, d.device, loader.CL_PROGRAM_BUILD_LOG, size, value, needed)
	})
	const mostLines = 20
	lines := strings.Split(strings.TrimSpace(log), "\n")
	return fmt.Errorf("%w\n%s", err, strings.Join(lines[:min(len(lines), mostLines)], "\n"))
}

// askText returns the answer to a query, or "".
func askText(ask func(size loader.Size, value unsafe.Pointer, needed *loader.Size) error) string {
	var size loader.Size
	if ask(0, nil, &size) != nil {
		return ""
	}
	answer := make([]byte, size+1)
	_ = ask(size, pointerTo(answer), nil) // the answer stays empty
	return text.BeforeNUL(answer)
}

type describeRequest struct {
	Program ProgramID
	Kernel  string
}

func (r *describeRequest) serve(d *driver, answer *reply) error {
	k, err := d.kernel(r.Program, r.Kernel)
	if err == nil {
		answer.Kernel = k.Kernel
	}
	return err
}

func (d *driver) kernel(id ProgramID, name string) (k *kernel, err error) {
	p := d.programs[id]
	if k = p.kernels[name]; k != nil {
		return k, nil
	}
	k = new(kernel)
	if k.handle, err = loader.CreateKernel(p.handle, name); err != nil {
		return nil, err
	}
	var count uint32
	if err = loader.GetKernelInfo(k.handle, loader.CL_KERNEL_NUM_ARGS, 4, unsafe.Pointer(&count), nil); err != nil {
		return nil, err
	}
	for i := range count {
		k.Parameters = append(k.Parameters, describeParameter(k.handle, i))
	}
	// What a driver does not tell stays 0.
	_ = loader.GetKernelWorkGroupInfo(k.handle, d.device, loader.CL_KERNEL_WORK_GROUP_SIZE, 8, unsafe.Pointer(&k.MaxGroup), nil)
	_ = loader.GetKernelWorkGroupInfo(k.handle, d.device, loader.CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, 8, unsafe.Pointer(&k.Multiple), nil)
	_ = loader.GetKernelWorkGroupInfo(k.handle, d.device, loader.CL_KERNEL_COMPILE_WORK_GROUP_SIZE, 24, unsafe.Pointer(&k.Required), nil)
	p.kernels[name] = k
	return k, nil
}

func describeParameter(k loader.Kernel, index uint32) (p Parameter) {
	if loader.GetKernelArgInfo(k, index, loader.CL_KERNEL_ARG_ADDRESS_QUALIFIER, 4, unsafe.Pointer(&p.Space), nil) != nil {
		return Parameter{}
	}
	ask := func(name loader.KernelArgInfo) string {
		return askText(func(size loader.Size, value unsafe.Pointer, needed *loader.Size) error {
			return loader.GetKernelArgInfo(k, index, name, size, value, needed)
		})
	}
	if p.Name, p.Type = ask(loader.CL_KERNEL_ARG_NAME), ask(loader.CL_KERNEL_ARG_TYPE_NAME); p.Type == "" {
		return Parameter{}
	}
	var qualifiers uint64
	var access uint32
	_ = loader.GetKernelArgInfo(k, index, loader.CL_KERNEL_ARG_TYPE_QUALIFIER, 8, unsafe.Pointer(&qualifiers), nil)
	_ = loader.GetKernelArgInfo(k, index, loader.CL_KERNEL_ARG_ACCESS_QUALIFIER, 4, unsafe.Pointer(&access), nil)
	p.ReadOnly = qualifiers&api.CL_KERNEL_ARG_TYPE_CONST != 0 || access == api.CL_KERNEL_ARG_ACCESS_READ_ONLY || p.Space == api.CL_KERNEL_ARG_ADDRESS_CONSTANT
	return p
}

// TakesMemory reports whether the parameter is known to be a buffer or an image.
func (p *Parameter) TakesMemory() bool {
	return p.Space == api.CL_KERNEL_ARG_ADDRESS_GLOBAL || p.Space == api.CL_KERNEL_ARG_ADDRESS_CONSTANT || strings.HasPrefix(p.Type, "image") && strings.HasSuffix(p.Type, "_t")
}

// TakesNumber reports whether the parameter is known to be a 64-bit number, whose value may equal a handle by chance.
func (p *Parameter) TakesNumber() bool {
	return p.Type == "ulong" || p.Type == "long" || p.Type == "unsigned long" || p.Type == "double"
}
