package kernelgen

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/cl"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
)

func generate(t *testing.T, source string, o Options) (string, error) {
	o.Base, o.Package, o.Name = cmp.Or(o.Base, t.TempDir()), "p", "Kernels"
	code, err := Generate([]string{Write(t, o.Base, "k.cl", source)}, o)
	return string(code), err
}

// stubs are as much of the imports as the output uses.
var stubs = map[string]string{
	"errors":          "package errors; func Join(...error) error",
	"encoding/binary": "package binary; var LittleEndian int; func Decode([]byte, int, any) (int, error); func Encode([]byte, int, any) (int, error)",
	"github.com/cleat-cl/cleat/cl": `package cl
		type (Context struct{}; Program struct{}; Kernel struct{}; Queue struct{}; Event struct{}; Range struct{}; Sampler struct{}
			BuildOption struct{}; LocalMemory struct{}; AnyImage interface{}; Buffer[T any] struct{})
		func (*Context) Scope() *Context; func (*Context) Close() error; func (*Context) Build(string, ...BuildOption) (*Program, error)
		func (*Program) Kernel(string) (*Kernel, error); func (*Kernel) Name() string
		func (*Queue) Launch(*Kernel, Range, ...any) error; func (*Queue) LaunchAsync(*Kernel, Range, ...any) (*Event, error)`,
}

// checker holds the output to Go's rules without running a compiler. The examples compile it against the real packages.
type checker struct{}

func (c checker) Import(path string) (*types.Package, error) { return c.check(stubs[path]) }

func (c checker) check(code string) (*types.Package, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "", code, 0)
	if err != nil {
		return nil, err
	}
	return (&types.Config{Importer: c}).Check(file.Name.Name, files, []*ast.File{file}, nil)
}

const particles = `#include "types.h"
/** Moves each particle.
 *  +build never */
__attribute__((reqd_work_group_size(1, 1, 1))) kernel void
advance(global Particle *particles, REAL dt) {}
kernel void close(read_only image2d_t map, sampler_t q, local int *len, constant void *raw, enum mode grid) {}
`

const header = `#pragma once
#define MAX_DEPTH (2 * 4) // how deep
// A point.
typedef struct {
	float3 pos, vel; /* in metres */
	float mass;
} Particle;
enum mode { MODE_FAST, mode_fast = 5 };
constant float G = 9.81f;
`

func TestOutputIsTypedDocumentedAndAlwaysTheSame(t *testing.T) {
	from := func(save *strings.Replacer, mark string) string {
		base := t.TempDir()
		Check(t, os.Mkdir(base+"/my headers", 0o777))
		Write(t, base+"/my headers", "types.h", mark+save.Replace(header))
		return Got(generate(t, mark+save.Replace(particles), Options{Base: base, Defines: []string{"REAL=double"}, Directories: []string{base + "/my headers"}}))
	}
	code := from(strings.NewReplacer(), "")
	Got(checker{}.check(code))
	Contains(t, code, "// how deep\n\tMaxDepth = 8", "= 9.81", "// A point.\ntype Particle struct {\n\t// in metres\n\tPos  [4]float32", "_    [12]byte", "ModeFast_ Mode = 5",
		"// Moves each particle.\n", "Advance(q *cl.Queue, grid cl.Range, particles *cl.Buffer[Particle], dt float64) error",
		"Close_Async(q *cl.Queue, grid cl.Range, map_ cl.AnyImage, q_ *cl.Sampler, len_ cl.LocalMemory, raw *cl.Buffer[byte], grid_ Mode) (*cl.Event, error)")
	if other := from(strings.NewReplacer("\n", "\r\n"), "\ufeff"); other != code || strings.Contains(code, "go:build") {
		t.Error(other)
	}
}

func TestWhatCannotBeDoneIsNamed(t *testing.T) {
	for source, parts := range map[string][]string{
		"\nkernel void k() { int x = ; }": {"k.cl:2:", "unexpected ';'"},
		`#include "absent.h"`:             {"k.cl:1:", "absent.h", "-I"},
		"typedef struct {\nint bits : 3; } S;\nkernel void k(global S *s) {}": {"k.cl:3:", `"bits" of S`, "k.cl:2", "a bit-field"},
		"union U { int a; }; kernel void k(union U u, bool b) {}":             {`"u"`, "a union", `"b"`, "a bool"},
		"struct N { global struct N *next; }; kernel void k(struct N n) {}":   {`"next"`, "a pointer"},
		"int helper() { return 1; }":                                          {"has no kernel"},
		"\xff\xfek\x00":                                                       {"UTF-8"},
	} {
		_, err := generate(t, source, Options{})
		Fails(t, err, nil, parts...)
	}
}

func TestSourcesShareTheTypesOfAHeader(t *testing.T) {
	base := t.TempDir()
	Write(t, base, "types.h", header)
	var paths []string
	for _, name := range []string{"a", "b"} {
		paths = append(paths, Write(t, base, name+".cl", "#include \"types.h\"\nkernel void "+name+"(Particle p) {} // ` \x1b \xe9"))
	}
	code := string(Got(Generate(paths, Options{Package: "p", Name: "physics", Base: base})))
	if Got(checker{}.check(code)); strings.Contains(code, "Particle_") || strings.Contains(code, "\x1b") {
		t.Error(code)
	}
	Contains(t, code, "func buildPhysics(")
}

func TestPiglitsKernels(t *testing.T) {
	t.Parallel()
	paths := Got(filepath.Glob(os.Getenv("CLEAT_TEST_PIGLIT") + "/usr/lib/*/piglit/tests/cl/program/execute/*.cl"))
	Need(t, "piglit", paths != nil)
	var refusals []string
	for _, path := range paths {
		if code, err := Generate([]string{path}, Options{Package: "p", Name: "Kernels", Base: filepath.Dir(path)}); err != nil {
			refusals = append(refusals, err.Error())
		} else if _, err := (checker{}).check(string(code)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
	if t.Log(len(paths), strings.Join(refusals, "\n")); len(refusals) > len(paths)/10 {
		t.Errorf("%d of %d are refused", len(refusals), len(paths))
	}
}

// randomStructs defines S0 and so on, each of which may hold earlier ones. Its kernel writes each one's size, and the offsets of its fields.
func randomStructs(random *rand.Rand, count int) string {
	var source, probe strings.Builder
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	source.WriteString("typedef enum { A, B = 300 } E;\n")
	for i := range count {
		fmt.Fprintf(&source, "typedef struct %s {\n", pick("", "", "", "__attribute__((packed))"))
		fmt.Fprintf(&probe, "sizeof(S%d),\n", i)
		for j := range 1 + random.IntN(5) {
			kind := pick("char", "uchar", "short", "int", "uint", "long", "float") + pick("", "", "", "2", "3", "4", "8", "16")
			if random.IntN(5) == 0 {
				kind = pick("E", fmt.Sprint("S", random.IntN(i+1)-1))
			}
			fmt.Fprintf(&source, "%s f%d%s %s;\n", strings.Replace(kind, "S-1", "E", 1), j, pick("", "", "", "[3]", "[2][2]"),
				pick("", "", "", "", "", "", "__attribute__((packed))", "__attribute__((aligned(2)))", "__attribute__((aligned(32)))"))
			fmt.Fprintf(&probe, "__builtin_offsetof(S%d, f%d),\n", i, j)
		}
		fmt.Fprintf(&source, "} %s S%d;\n", pick("", "", "", "", "__attribute__((aligned(16)))", "__attribute__((packed))"), i)
	}
	return source.String() + "constant uint answers[] = {\n" + probe.String() + "};\nkernel void probe(global uint *out) { out[get_global_id(0)] = answers[get_global_id(0)]; }\n"
}

func TestLayoutsAreThoseOfRealDrivers(t *testing.T) {
	const count = 300
	source := randomStructs(rand.New(rand.NewPCG(1, 2)), count)
	generated, sizes := Got(checker{}.check(Got(generate(t, source, Options{})))), types.SizesFor("gc", "amd64")
	var want []uint32
	var names []string
	for i := range count {
		s := generated.Scope().Lookup(fmt.Sprint("S", i)).Type().Underlying().(*types.Struct)
		want, names = append(want, uint32(sizes.Sizeof(s))), append(names, fmt.Sprint("the size of S", i))
		for j, offset := range sizes.Offsetsof(slices.Collect(s.Fields())) {
			if s.Field(j).Name() != "_" {
				want, names = append(want, uint32(offset)), append(names, fmt.Sprintf("S%d.%s", i, s.Field(j).Name()))
			}
		}
	}
	for _, d := range Drivers() {
		Check(t, loader.Open(d.Path(t)))
		device := Got(cl.FindDevice(""))
		c := Got(cl.NewContext(device))
		q, got, out := Got(c.NewQueue(device)), make([]uint32, len(want)), Got(cl.NewBuffer[uint32](c, len(want)))
		Check(t, q.Launch(Got(Got(c.Build(source, cl.Flags("-w"))).Kernel("probe")), cl.Grid(len(want)), out))
		Check(t, errors.Join(out.Read(q, got), c.Close()))
		for i := range got {
			if got[i] != want[i] {
				t.Errorf("%s is %d on %s, and %d in Go; the source is %s", names[i], got[i], d.Platform, want[i], Write(t, t.ArtifactDir(), "k.cl", source))
				break
			}
		}
	}
}
