package mock

import (
	"cmp"
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/testenv"
)

//go:embed c
var sources embed.FS

var (
	compiling sync.Mutex
	compiled  = map[string]string{} // by compiler
)

// object returns the driver's object file, which each compiler makes once.
func object(t testing.TB) string {
	t.Helper()
	directory := t.TempDir()
	compiling.Lock()
	defer compiling.Unlock()
	cc := os.Getenv("CC")
	if compiled[cc] == "" {
		testenv.Check(t, os.CopyFS(directory, sources))
		testenv.Write(t, directory, "c/table.h", table())
		object := testenv.Compile(t, "mock.o", "-c", "-fPIC", "-g0", filepath.Join(directory, "c/driver.c"))
		compiled[cc] = string(testenv.Got(os.ReadFile(object)))
	}
	return testenv.Write(t, directory, "mock.o", compiled[cc])
}

// exporting holds the quirks that change which symbols a library exports.
const exporting = InfoByExport | ListByExport

func exports(quirks Quirk) []string {
	names := []string{"clGetExtensionFunctionAddress"}
	if quirks&InfoByExport != 0 {
		names = append(names, "clGetPlatformInfo")
	}
	if quirks&ListByExport != 0 {
		names = append(names, "clIcdGetPlatformIDsKHR")
	}
	return names
}

func dllName(quirks Quirk) string { return fmt.Sprintf("mock%d.dll", quirks&exporting) }

// BuildDLLs builds the libraries that New needs on Windows, with the cross-compiler that CC names.
// There, CLEAT_TEST_BIN must name their directory.
func BuildDLLs(t testing.TB, directory string) {
	for _, quirks := range []Quirk{0, InfoByExport, ListByExport, exporting} {
		linkDLL(t, filepath.Join(directory, dllName(quirks)), quirks)
	}
}

func linkDLL(t testing.TB, path string, quirks Quirk) string {
	definition := testenv.Write(t, t.TempDir(), "mock.def", "EXPORTS\n"+strings.Join(exports(quirks), "\n"))
	return testenv.Compile(t, path, "-shared", "-static", object(t), definition)
}

// table writes what the C source needs to know about the state and the API.
func table() string {
	var c strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&c, format+"\n", args...) }
	line("struct state {")
	for field := range reflect.TypeFor[state]().Fields() {
		switch t := field.Type; {
		case t.Kind() != reflect.Array:
			line("uint64_t %s;", field.Name)
		case t.Elem().Size() == 1:
			line("char %s[%d];", field.Name, t.Len())
		default:
			line("uint64_t %s[%d];", field.Name, t.Len())
		}
	}
	line("};\nenum { %s };", strings.Join(actionNames, ", "))
	for i, name := range quirkNames {
		line("enum { %s = 1 << %d };", name, i)
	}
	for kind := api.Platform; kind <= api.Accelerator; kind++ {
		line("enum { %s = %d };", strings.ToUpper(strings.ReplaceAll(kind.String(), " ", "_")), kind)
	}
	line("enum { NumFuncs = %d, NumSlots = %d };", api.NumFuncs, api.NumSlots)

	var rows strings.Builder
	for id, f := range api.Funcs {
		params, values, facts := []string{}, []string{}, ""
		for i, p := range f.Params {
			kind := "word"
			if f.Narrow&(1<<i) != 0 {
				kind = "uint32_t"
			}
			params, values = append(params, fmt.Sprintf("%s a%d", kind, i)), append(values, fmt.Sprintf("a%d", i))
			reads := p.Shape == api.Value || p.Shape == api.Array && f.Inputs&(1<<i) != 0
			facts += fmt.Sprintf("{%d, %d, %d, %d},", p.Object, flag(reads), flag(p.New), p.Count)
		}
		idles := f.Returns == api.ReturnsStatus && (f.Traits&api.Launches != 0 || api.ID(id) == api.SetKernelArg)
		name := f.Name[2:]
		if f.Until != 0 {
			name += fmt.Sprint("_before_", f.Until)
		}
		line("enum { %s = %d };\nTHUNK(%[1]s, %[3]d, (%s), %s)", name, id, flag(idles), strings.Join(params, ", "), strings.Join(values, ", "))
		fmt.Fprintf(&rows, "{%q, %q, %q, thunk_%s, %d, %d, %d, %d, %d, %d, {%s}},\n", f.Name, f.Extension, cmp.Or(f.AlsoIn, f.Extension), name, len(f.Params), f.Errcode,
			f.Creates, flag(f.Returns == api.ReturnsStatus), flag(f.Traits&api.Retains != 0), flag(f.Traits&api.Releases != 0), facts)
	}
	line("static const struct function functions[] = {\n%s};", &rows)
	return c.String()
}

func flag(set bool) int {
	if set {
		return 1
	}
	return 0
}

// Aged returns a library that makes a real driver claim an older version, for the rest of the process.
func Aged(t testing.TB, real, version string) string {
	source := string(testenv.Got(sources.ReadFile("c/aged.c")))
	return testenv.Library(t, "libaged.so", source, fmt.Sprintf("-DREAL=%q", real), fmt.Sprintf("-DVERSION=%q", version))
}
