package replay_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/replay"
	"github.com/cleat-cl/cleat/internal/testing/clients"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// machine is the drivers that a test's commands see.
type machine struct {
	*testing.T
	variables []string
}

func with(t *testing.T, drivers ...Driver) machine {
	t.Parallel()
	var paths []string
	for _, d := range drivers {
		paths = append(paths, d.Path(t))
	}
	// Otherwise PoCL compiles each kernel again for each size of work-group.
	return machine{t, append(Only(t, paths...), "POCL_WORK_GROUP_SPECIALIZATION=0")}
}

// tested is the drivers that run the scenes.
func tested() []Driver {
	return slices.DeleteFunc(Drivers(), func(d Driver) bool { return d != PoCL && d != NVIDIA })
}

func (m machine) cleat(args ...string) Result {
	m.Helper()
	return Run(m.T, Cleat(m.T, m.variables, args...))
}

// lacksFeature is the status of a C program whose device cannot do what it needs.
const lacksFeature = 3

// record runs one of the scenes under cleat trace, and returns the trace.
func (m machine) record(flags []string, d Driver, scene ...string) (string, Result) {
	m.Helper()
	path := filepath.Join(m.TempDir(), "run.trace")
	r := m.cleat(slices.Concat([]string{"trace", "--quiet", "-o", path}, flags, []string{"--", clients.Build(m.T, "scenes"), d.Platform}, scene)...)
	if r.Exit == lacksFeature && d != PoCL {
		m.Skip("the device lacks what the scene needs")
	}
	return path, r
}

func (m machine) capture(d Driver, scene ...string) string {
	m.Helper()
	path, r := m.record([]string{"--capture"}, d, scene...)
	if r.Exit != 0 {
		m.Fatal(r)
	}
	return path
}

// replay runs cleat replay, whose status must follow from its findings.
func (m machine) replay(args ...string) (report replay.Report) {
	m.Helper()
	r := m.cleat(append([]string{"replay", "--json"}, args...)...)
	if err := json.Unmarshal([]byte(r.Stdout), &report); err != nil || report.Failed() != (r.Exit == 1) {
		m.Fatal(err, r)
	}
	return report
}

// matches requires that a replay has checked something, and found nothing.
func (m machine) matches(report replay.Report) {
	m.Helper()
	if len(report.Findings) > 0 || report.Reads == 0 || report.Launches == 0 {
		m.Error(&report)
	}
}

// finds requires that the first finding is of a kind.
func (m machine) finds(findings []finding.Finding, kind string, parts ...string) {
	m.Helper()
	if len(findings) == 0 || findings[0].Kind != kind {
		m.Fatalf("want %s, got %s", kind, findings)
	}
	Contains(m.T, findings[0].String(), parts...)
}

func (m machine) refuses(parts []string, args ...string) {
	m.Helper()
	if r := m.cleat(args...); r.Exit != 1 {
		m.Error(r)
	} else {
		Contains(m.T, r.Stderr, parts...)
	}
}
