package clc

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// The parser knows C. The prelude makes OpenCL's qualifiers attributes, and its own types structs with a tag that says what they are.
const (
	preludeFile = "<OpenCL C>"
	optionsFile = "<options>"
	tagPrefix   = "cleat_"
)

var (
	scalarNames = strings.Fields("char uchar short ushort int uint long ulong half float double")
	imageNames  = strings.Fields("image1d_t image1d_array_t image1d_buffer_t image2d_t image2d_array_t image3d_t image2d_depth_t image2d_array_depth_t image2d_msaa_t image2d_array_msaa_t")
	// otherNames cannot be passed from Go.
	otherNames = strings.Fields("event_t queue_t clk_event_t ndrange_t reserve_id_t")
)

const basics = `
int __predefined_declarator;
typedef unsigned char uchar; typedef unsigned short ushort; typedef unsigned int uint; typedef unsigned long ulong; typedef _Float16 half;
typedef unsigned long __predefined_size_t; typedef long __predefined_ptrdiff_t; typedef int __predefined_wchar_t;
typedef unsigned long size_t, uintptr_t; typedef long ptrdiff_t, intptr_t;
typedef int atomic_int, atomic_flag; typedef uint atomic_uint; typedef long atomic_long; typedef ulong atomic_ulong; typedef float atomic_float; typedef double atomic_double;
typedef uint cl_mem_fence_flags, memory_order, memory_scope;
#define bool _Bool
#define true 1
#define false 0
#define NULL ((void *)0)
#define vec_step(x) 1
#define vec_type_hint(x) cleat_hint
#define __kernel_exec(x, type) __kernel
#define kernel_exec(x, type) __kernel
#define __builtin_astype(x, type) (x)
#define __builtin_convertvector(x, type) (x)
#define __builtin_offsetof(type, member) ((size_t)&((type *)0)->member)
#define __builtin_types_compatible_p(a, b) 0
#define __has_extension(x) 0
#define __has_feature(x) 0
`

// predefined is what nearly all devices agree on.
const predefined = `__OPENCL_VERSION__=120 __OPENCL_C_VERSION__=120 CL_VERSION_1_0=100 CL_VERSION_1_1=110 CL_VERSION_1_2=120 CL_VERSION_2_0=200 CL_VERSION_3_0=300
__ENDIAN_LITTLE__=1 __IMAGE_SUPPORT__=1 cl_khr_fp64=1 cl_khr_byte_addressable_store=1
cl_khr_global_int32_base_atomics=1 cl_khr_global_int32_extended_atomics=1 cl_khr_local_int32_base_atomics=1 cl_khr_local_int32_extended_atomics=1
CHAR_BIT=8 CHAR_MAX=127 CHAR_MIN=(-128) SCHAR_MAX=127 SCHAR_MIN=(-128) UCHAR_MAX=255 SHRT_MAX=32767 SHRT_MIN=(-32768) USHRT_MAX=65535
INT_MAX=2147483647 INT_MIN=(-2147483647-1) UINT_MAX=0xffffffffU LONG_MAX=0x7fffffffffffffffL LONG_MIN=(-0x7fffffffffffffffL-1) ULONG_MAX=0xffffffffffffffffUL
FLT_MAX=0x1.fffffep127f MAXFLOAT=FLT_MAX FLT_MIN=0x1.0p-126f FLT_EPSILON=0x1.0p-23f DBL_MAX=0x1.fffffffffffffp1023 DBL_MIN=0x1.0p-1022 DBL_EPSILON=0x1.0p-52
M_PI=3.14159265358979323846 M_PI_F=3.14159265358979323846f M_E=2.71828182845904523536 M_E_F=2.71828182845904523536f`

var prelude = sync.OnceValue(func() string {
	var p strings.Builder
	p.WriteString(basics)
	for definition := range strings.FieldsSeq(predefined) {
		fmt.Fprintf(&p, "#define %s\n", strings.Replace(definition, "=", " ", 1))
	}
	for word := range strings.FieldsSeq("kernel global local constant private read_only write_only read_write") {
		fmt.Fprintf(&p, "#define %s __attribute__((%s%[1]s))\n#define __%[1]s __attribute__((%[2]s%[1]s))\n", word, tagPrefix)
	}
	p.WriteString("#define __generic\n")
	for _, scalar := range scalarNames {
		for _, width := range []int{2, 3, 4, 8, 16} {
			fmt.Fprintf(&p, "typedef struct __attribute__((aligned(sizeof(%[1]s) * %[3]d))) %[4]s%[1]s%[2]d { %[1]s s[%[3]d]; } %[1]s%[2]d;\n", scalar, width, width+width%2, tagPrefix)
		}
	}
	for _, name := range append(append([]string{"sampler_t"}, imageNames...), otherNames...) {
		fmt.Fprintf(&p, "typedef struct %s%s { long handle; } %[2]s;\n", tagPrefix, name)
	}
	return p.String()
})

// laterKeywords defines those of OpenCL 2.0 that a source uses as such. In earlier versions they are free for variables.
func laterKeywords(source string) (definitions string) {
	if strings.Contains(source, "generic") && regexp.MustCompile(`\bgeneric[ \t]+\w[\w \t]*\*`).MatchString(source) {
		definitions += "#define generic\n"
	}
	if strings.Contains(source, "pipe") && regexp.MustCompile(`_only\s+pipe\s+\w`).MatchString(source) {
		definitions += "#define pipe __attribute__((" + tagPrefix + "pipe))\n"
	}
	return definitions
}
