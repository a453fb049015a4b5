package cltest

import (
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/analysis/clc"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/trace/include"
)

// program's binary is its source.
type program struct {
	source, options, log string
	status               int32
	kernels              []clc.Kernel
}

type kernel struct {
	clc.Kernel
	arguments []*argument // nil until it is set
}

type argument struct {
	data   []byte  // of a value
	size   uintptr // of local memory
	memory *object
}

const notBuilt, buildFailed, built = -1, -2, 0

func init() {
	provide(createProgram, api.CreateProgramWithSource, api.CreateProgramWithBinary)
	provide(build, api.BuildProgram)
	provide(createKernel, api.CreateKernel)
	provide(createKernels, api.CreateKernelsInProgram)
	provide(setArgument, api.SetKernelArg)
}

func textAt(address uintptr) string { return string(bare.CString(address, include.MaxBytes)) }

func createProgram(c *call) uintptr {
	parts, lengths := sliceAt[uintptr](c.arg("strings", "binaries"), c.arg("count", "num_devices")), sliceAt[uintptr](c.arg("lengths"), c.arg("count", "num_devices"))
	need(len(parts) > 0 && !slices.Contains(parts, 0), api.CL_INVALID_VALUE)
	var source strings.Builder
	for i, part := range parts {
		if lengths != nil && lengths[i] != 0 {
			source.Write(sliceAt[byte](part, lengths[i]))
		} else {
			source.WriteString(textAt(part))
		}
	}
	put(c.arg("binary_status"), api.CL_SUCCESS)
	return c.create(api.Program, c.subject(), &object{program: &program{source: strings.TrimRight(source.String(), "\x00"), status: notBuilt}})
}

func build(c *call) uintptr {
	o, function, data := c.subject(), c.arg("pfn_notify"), c.arg("user_data")
	need(o.holders == 0, api.CL_INVALID_OPERATION)
	p := o.program
	if p.options, p.status, p.log, p.kernels = "", buildFailed, "", nil; c.arg("options") != 0 {
		p.options = textAt(c.arg("options"))
	}
	if function != 0 {
		c.later = []func(){func() { ccall.Call(function, o.handle, data) }}
	}
	whole, err := include.Flatten(p.source, p.options, include.OnDisk(".", p.options))
	var file *clc.File
	if err == nil {
		file, err = clc.Parse("source", whole, p.options)
	}
	if err != nil {
		p.log = "error: " + err.Error()
		panic(api.CL_BUILD_PROGRAM_FAILURE)
	}
	p.status, p.kernels = built, file.Kernels
	return 0
}

func (c *call) builtKernels() []clc.Kernel {
	need(c.subject().program.status == built, api.CL_INVALID_PROGRAM_EXECUTABLE)
	return c.subject().program.kernels
}

func (c *call) newKernel(k clc.Kernel) uintptr {
	return c.create(api.Kernel, c.subject(), &object{kernel: &kernel{k, make([]*argument, len(k.Parameters))}})
}

func createKernel(c *call) uintptr {
	kernels := c.builtKernels()
	need(c.arg("kernel_name") != 0, api.CL_INVALID_VALUE)
	i := slices.IndexFunc(kernels, func(k clc.Kernel) bool { return k.Name == textAt(c.arg("kernel_name")) })
	need(i >= 0, api.CL_INVALID_KERNEL_NAME)
	return c.newKernel(kernels[i])
}

func createKernels(c *call) uintptr {
	kernels, handles := c.builtKernels(), sliceAt[uintptr](c.arg("kernels"), c.arg("num_kernels"))
	need(handles == nil || len(handles) >= len(kernels), api.CL_INVALID_VALUE)
	for i := 0; handles != nil && i < len(kernels); i++ {
		handles[i] = c.newKernel(kernels[i])
	}
	put(c.arg("num_kernels_ret"), uint32(len(kernels)))
	return 0
}

func setArgument(c *call) uintptr {
	k, index, size, value := c.subject().kernel, c.arg("arg_index"), c.arg("arg_size"), c.arg("arg_value")
	need(index < uintptr(len(k.Parameters)), api.CL_INVALID_ARG_INDEX)
	p, a := k.Parameters[index], new(argument)
	switch kind := p.Type.Kind; {
	case p.IsLocal:
		need(value == 0, api.CL_INVALID_ARG_VALUE)
		need(size != 0, api.CL_INVALID_ARG_SIZE)
		a.size = size
	case kind == clc.Pointer || kind == clc.Image || kind == clc.Sampler:
		need(size == 8, api.CL_INVALID_ARG_SIZE)
		if kind == clc.Pointer && (value == 0 || api.Word(value, 0) == 0) {
			break
		}
		need(value != 0, api.CL_INVALID_ARG_VALUE)
		if o := c.objects[api.Word(value, 0)]; kind == clc.Sampler {
			need(o != nil && o.kind == api.Sampler, api.CL_INVALID_SAMPLER)
		} else {
			need(o != nil && o.memory != nil && (o.memory.image != nil) == (kind == clc.Image) && o.context == c.subject().context, api.CL_INVALID_MEM_OBJECT)
			a.memory = o
		}
	default:
		need(uint64(size) == p.Type.Size, api.CL_INVALID_ARG_SIZE)
		need(value != 0, api.CL_INVALID_ARG_VALUE)
		a.data = slices.Clone(sliceAt[byte](value, size))
	}
	k.arguments[index] = a
	return 0
}
