package explain

import (
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/evidence"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

var update = flag.Bool("update", false, "rewrite the table in docs/rules.md")

func TestTheManualListsEveryRule(t *testing.T) {
	rows := "| Rule | When | If a driver accepts the call |\n|---|---|---|\n"
	seen := map[string]bool{}
	row := func(name, condition string, accepted risk) {
		if seen[name] || condition == "" || !regexp.MustCompile(`^[a-z]+(-[a-z]+)+$`).MatchString(name) {
			t.Errorf("the rule %q needs a name of its own, in lower case, and a condition", name)
		}
		seen[name] = true
		rows += fmt.Sprintf("| `%s` | %s | %s |\n", name, condition, [...]string{"", "note", "warning"}[accepted])
	}
	for _, r := range table() {
		if r.check != nil {
			row(r.name, r.condition, r.accepted)
		}
	}
	for fault := check.NullPlatform; fault.Rule() != ""; fault++ {
		if !seen[fault.Rule()] {
			row(fault.Rule(), ownConditions[fault], unchecked)
		}
	}
	path := InProject("docs/rules.md")
	page := string(Got(os.ReadFile(path)))
	introduction, _, _ := strings.Cut(page, "| Rule |")
	if *update {
		Check(t, os.WriteFile(path, []byte(introduction+rows), 0o644))
	} else if diff := cmp.Diff(page, introduction+rows); diff != "" {
		t.Errorf("run this test with -update:\n%s", diff)
	}
}

// chaos is a History, and a source of calls, in which nothing agrees with anything else, as in a damaged trace.
type chaos struct {
	*rand.Rand
	notes [8]Notes
}

func (h *chaos) number() uint64 {
	edges := []uint64{1 << 31, 1 << 32, 1 << 63, 1<<64 - 1, 4096, api.CL_MEM_OBJECT_BUFFER, api.CL_MEM_OBJECT_IMAGE2D, api.CL_RGBA | api.CL_FLOAT<<32, api.CL_BUFFER_CREATE_TYPE_REGION}
	if h.IntN(4) == 0 {
		return edges[h.IntN(len(edges))]
	}
	return h.Uint64N(uint64(len(h.notes)) + 1)
}

func (h *chaos) data() (data []byte) {
	for range h.IntN(12) {
		data = binary.LittleEndian.AppendUint64(data, h.number())
	}
	return data[:len(data)-h.IntN(min(len(data), 1)+1)]
}

func (h *chaos) Object(handle uint64) (Object, bool) {
	if handle >= uint64(len(h.notes)) {
		return Object{}, false
	}
	return Object{Kind: api.Object(handle + 2), Name: "k", MadeBy: api.ID(h.IntN(api.NumSlots)), Origin: api.Mem,
		Parent: h.number(), Context: h.number(), Notes: &h.notes[handle]}, true
}

func (h *chaos) Live(api.Object) ([]uint64, bool) { return words(h.data()), h.Complete() }

func (h *chaos) Arguments(uint64) ([]Argument, bool) {
	return mapped(words(h.data()), func(n uint64) Argument { return Argument{n > 1, n%2 == 0, n, h.number()} }), h.Complete()
}

func (h *chaos) Source(uint64) string {
	return "typedef a b; typedef b a; kernel void k(a x, local int *y) {}"
}
func (h *chaos) Allocation(uint64) (start, size uint64, ok bool) {
	return h.number(), h.number(), h.Complete()
}
func (h *chaos) Allocated(uint64) uint64 { return h.number() }
func (h *chaos) Complete() bool          { return h.IntN(8) > 0 }

// evidence has an answer to most questions about each object.
func (h *chaos) evidence() (all []byte) {
	for handle := range uint64(len(h.notes)) {
		for _, r := range queryRanges {
			for query := r.first; query <= r.last; query++ {
				data := binary.LittleEndian.AppendUint64(nil, h.number())
				if q := api.FindQuery(uintptr(query)); q == nil || h.IntN(10) == 0 {
					continue
				} else if q.Array {
					data = h.data()
				}
				all = appendAnswer(all, evidence.Question{Handle: handle, Query: uint32(query)}, data)
			}
		}
	}
	return all
}

func appendAnswer(all []byte, q evidence.Question, data []byte) []byte {
	all, _ = binary.Append(all, binary.LittleEndian, []uint64{q.Handle, q.Detail, uint64(q.Query) | uint64(len(data))<<32})
	return append(append(all, data...), make([]byte, -len(data)&7)...)
}

func TestNoCallMakesARulePanicOrLeaveOutItsFix(t *testing.T) {
	h := &chaos{Rand: rand.New(rand.NewPCG(1, 2))}
	evidences := [][]byte{nil, h.evidence(), h.evidence(), h.evidence(), h.evidence(), h.evidence(), h.data()}
	for id := range api.ID(api.NumFuncs) {
		rules := rulesByFunction()[id].failed
		rounds := 4 * len(rules)
		if api.Funcs[id].Since == 0 {
			rounds = 2
		}
		for range rounds {
			inputs := mapped(api.Funcs[id].Params, func(api.Param) []byte { return h.data() })
			c := &Call{ID: id, Status: api.CL_INVALID_VALUE, Result: h.number(), Evidence: evidences[h.IntN(len(evidences))]}
			c.Args = mapped(inputs, func([]byte) uint64 { return h.number() })
			c.Input = func(i int) ([]byte, bool) { return inputs[i], len(inputs[i]) > 0 }
			if statuses := rules[h.IntN(len(rules))].statuses; statuses != nil {
				c.Status = statuses[h.IntN(len(statuses))]
			}
			if h.IntN(4) > 0 {
				c.History = h
			}
			if e := Refused(c); e.Cause == "" || e.Fix == "" || strings.Contains(e.String(), "%!") {
				t.Errorf("%s with %v: %+v", api.Funcs[id].Name, c.Status, e)
			}
			if c.Status, c.Evidence = api.CL_SUCCESS, nil; c.History != nil {
				Accepted(c)
				Unfinished(c)
				if Teaches(id) {
					Learn(c)
				}
			}
		}
	}
}

// NVIDIA refuses some of the types that clinfo tries with the status for a bad value.
func TestAValidDeviceTypeIsAProbe(t *testing.T) {
	for deviceType, want := range map[uint64]Nature{api.CL_DEVICE_TYPE_CUSTOM: Probe, 1 << 20: Mistake} {
		c := &Call{ID: api.CreateContextFromType, Status: api.CL_INVALID_DEVICE_TYPE, Args: []uint64{0, deviceType, 0, 0, 0}}
		c.Input = func(int) ([]byte, bool) { return nil, false }
		if e := Refused(c); e.Nature != want || e.Rule == "" {
			t.Errorf("%#x: %+v", deviceType, e)
		}
	}
}

func TestSizesOfTypesThatAProgramDefines(t *testing.T) {
	for _, c := range []struct {
		source, options string
		want            uint64
	}{
		{"typedef unsigned int t;", "", 4},
		{"#define t real\r\n", "-D real=double2", 16},
		{"typedef struct { char a; float3 b; int c, d[3]; } t;", "", 48},
		{"#define N 5\nstruct s { short a[N]; }; typedef struct { struct s in; long b; } t;", "", 24},
		{"// typedef double t;\ntypedef float t;", "", 4},
		// What the source leaves open has no size.
		{"#if WIDE\ntypedef double t;\n#else\ntypedef float t;\n#endif", "", 0},
		{"#ifndef t\n#define t float\n#endif", "-Dt=double", 0},
		{"#define t float\n#undef t\n#define t(x) x", "", 0},
		{"typedef struct __attribute__((packed)) { char a; int b; } t;", "", 0},
		{"typedef float t __attribute__((ext_vector_type(4)));", "", 0},
		{"typedef struct { int a;\n#if B\nint b;\n#endif\n} t;", "", 0},
		{"#if A\ntypedef struct { int a; } t;\n#else\ntypedef struct { struct { int a; } b; int c; } t;\n#endif", "", 0},
		{"#if A\ntypedef float t;\n#else\ntypedef union { long a; } t;\n#endif", "", 0},
		{"typedef struct { global int *p; } t;", "", 0},
		{"typedef struct { int a : 3; } t;", "", 0},
		{"typedef struct { t a; t b; } t;", "", 0},
	} {
		steps := 1000
		if got := findDefinitions(c.source, c.options).layoutOf("t", &steps).size; got != c.want {
			t.Errorf("%q with %q: got %d, want %d", c.source, c.options, got, c.want)
		}
	}
}
