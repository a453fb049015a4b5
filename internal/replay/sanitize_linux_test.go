package replay_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/replay"
	"github.com/cleat-cl/cleat/internal/testing/clients"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/testing/traced"
)

func (m machine) sanitize(args ...string) (v replay.Verdict, r Result) {
	m.Helper()
	r = m.cleat(append([]string{"sanitize", "--json"}, args...)...)
	if err := json.Unmarshal([]byte(r.Stdout), &v); err != nil {
		m.Fatal(err, r)
	}
	return v, r
}

func TestSanitizeFindsEachMistake(t *testing.T) {
	cases := map[string]string{ // the kind, and parts of the finding
		"write_after":    "out-of-bounds; put:1; writes past the end of argument 0 (int* out); has 4096 bytes; goes 12 bytes past",
		"write_before":   "out-of-bounds; writes before the start; goes 8 bytes before",
		"read_before":    "out-of-bounds; reads before the start of argument 1 (int* in); goes 20 bytes before",
		"idle_read":      "out-of-bounds; warning; reads past the end of argument 1; does not seem to depend",
		"layout":         "out-of-bounds; each body takes 32 bytes, which does not divide 528; float3",
		"sub_buffer":     "out-of-bounds; goes 4 bytes past; the part from byte 4096; global size is 1025; only 1024 elements",
		"histogram":      "unwritten-read; count:1; argument 0 (int* totals); any of its 64 bytes",
		"half_written":   "unwritten-read; take:1; argument 1 (int* in); 2048 of its 4096 bytes, the first of them at byte 2048",
		"wild_index":     "unwritten-read; gather:1; argument 1 (int* indexes)",
		"struct_padding": "unwritten-read; argument 1 (body* from)",
		"two_writers":    "race; put:2, which races with the launch put:1; return an event",
		"late_writer":    "race; uses them as argument 1 (in); writes them as argument 0 (out)",
		"upload_half":    "race; clEnqueueWriteBuffer; 2048 bytes from byte 1024",
		"early_read":     "race; put:1; 8 bytes from byte 8",
		"mapped_half":    "mapped-use; writes memory that is mapped for reading",
		"reused_array":   "host-race; 4096 bytes; changed or freed",
		"round_trip":     "host-race; had been freed",
		"dead_stack":     "host-race; on the stack",
	}
	for _, driver := range tested() {
		for name, want := range cases {
			if name == "idle_read" && (driver != PoCL || os.Getenv("CLEAT_TEST_BIN") != "") { // it takes a CPU device, outside a sandbox
				continue
			}
			t.Run(driver.Platform+"/"+name, func(t *testing.T) {
				m, parts := with(t, driver), strings.Split(want, "; ")
				v, r := m.sanitize("--", clients.Build(t, "hazards"), driver.Platform, name)
				v.Findings = slices.DeleteFunc(v.Findings, func(f finding.Finding) bool { return f.Kind == "crash" && f.Fix == "mend the errors above first" })
				if m.finds(v.Findings, parts[0], append(parts[1:], clients.Place(t, "hazards.c", name)+":")...); len(v.Findings) != 1 || r.Exit == 0 {
					t.Error(r)
				}
			})
		}
		t.Run(driver.Platform+"/corrected", func(t *testing.T) {
			m, temporary := with(t, driver), t.TempDir()
			m.variables = append(m.variables, "TMPDIR="+temporary)
			v, r := m.sanitize("--", clients.Build(t, "hazards"), driver.Platform, "all", "fixed")
			if len(v.Findings) != 0 || r.Exit != 0 || v.LaunchesChecked < 20 || v.LaunchesChecked != v.Launches || !strings.Contains(r.Stderr, "done") {
				t.Error(r)
			}
			if left := Got(os.ReadDir(temporary)); len(left) > 0 {
				t.Errorf("cleat has left %v", left)
			}
		})
	}
}

func TestOclgrindFindsTheLine(t *testing.T) {
	m, program := with(t, PoCL, Oclgrind), clients.Build(t, "hazards")
	v, _ := m.sanitize("--", program, PoCL.Platform, "write_before")
	m.finds(v.Findings, "out-of-bounds", "at line 3 of the kernel's source", "out[(int)get_global_id(0) + shift] = 0;")

	o := traced.Of(t, m.variables, "--platform", "oclgrind", "--fail-on", "warning", "--", program, Oclgrind.Platform, "write_after")
	if f := o.Finds(t, "out-of-bounds", "error", clients.Place(t, "hazards.c", "write_after"), "Invalid write of size 4", "line 3"); f.Count != 3 || o.Exit != 1 {
		t.Error(o.Result)
	}
}

func TestSanitizesStatusAndFlags(t *testing.T) {
	m := with(t, PoCL)
	kept := t.TempDir() + "/kept"
	if v, r := m.sanitize("--first=2", "-o", kept, "--", "sh", "-c", clients.Build(t, "scenes")+" Portable plain; exit 7"); r.Exit != 7 || v.Launches != 3 || v.LaunchesChecked != 2 {
		t.Error(r)
	}
	if v, r := m.sanitize(kept); r.Exit != 0 || v.LaunchesChecked != 3 {
		t.Error(r)
	}
	plain, _ := m.record(nil, PoCL, "plain")
	if v, r := m.sanitize(plain); r.Exit != 0 || len(v.Warnings) != 1 {
		t.Error(r)
	}
	m.refuses([]string{"put -- before"}, "sanitize", "sh")
}
