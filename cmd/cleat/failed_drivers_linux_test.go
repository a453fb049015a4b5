package main

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/testing/clients"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// The program has loaded an older copy of a library than the driver needs, as ffmpeg does to Intel's CPU driver.
func TestDriverThatFailsInsideTheProgram(t *testing.T) {
	t.Parallel()
	const soname, message = "-Wl,-soname,libshared.so", "undefined symbol: newer"
	older, newer := Library(t, "libshared.so", "", "-g0", soname), Library(t, "libshared.so", "int newer;", "-g0", soname)
	driver := Library(t, "libdriver.so", "extern int newer; int *used = &newer;",
		"-Wl,--no-as-needed,-rpath,"+filepath.Dir(newer), newer, mock.New(t, mock.Config{Name: "Demanding"}).Path)
	// A loader skips this one too. It must not be started a second time to find out why.
	empty := Library(t, "libempty.so", `int puts(const char *); __attribute__((constructor)) static void start(void) { puts("started"); }`,
		"-Wl,--no-as-needed", mock.New(t, mock.Config{Quirks: mock.NoPlatforms}).Path)
	program := clients.Build(t, "platforms", "-Wl,--no-as-needed,-rpath,"+filepath.Dir(older), older)
	alone, withOthers := Only(t, driver), Only(t, driver, empty, mock.New(t, mock.Config{Name: "Modest"}).Path)

	trace := func(variables []string, args ...string) (Result, map[string]finding.Finding) {
		path := filepath.Join(t.TempDir(), "trace")
		r := Run(t, Cleat(t, variables, slices.Concat([]string{"trace", "-q", "-o", path}, args)...))
		var report struct{ Findings []finding.Finding }
		Check(t, json.Unmarshal([]byte(Must(t, Cleat(t, nil, "report", "--json", path)).Stdout), &report))
		byKind := map[string]finding.Finding{}
		for _, f := range report.Findings {
			byKind[f.Kind] = f
		}
		if len(byKind) != len(report.Findings) {
			t.Errorf("%s: a finding is repeated: %v", args, report.Findings)
		}
		return r, byKind
	}

	bare := Must(t, With(exec.Command(program), withOthers...))
	for _, attach := range []string{"preload", "layer", "icd"} {
		r, findings := trace(withOthers, "--attach", attach, program)
		Contains(t, findings["missing-dependency"].String(), "warning", driver, message, `sees only "Modest"`, "cleat doctor -- "+program)
		Contains(t, findings["no-platform"].String(), "note", empty, "can be loaded")
		if want, _, _ := strings.Cut(bare.Stdout, "errno"); !strings.HasPrefix(r.Stdout, want) {
			t.Errorf("--attach %s changes the output from\n%sto\n%s", attach, bare.Stdout, r.Stdout)
		}
	}

	// Some programs print dlerror when they get no platform, and the loader has left the reason there.
	bare = Run(t, With(exec.Command(program), alone...))
	if r, _ := trace(alone, program); r.Stdout != bare.Stdout {
		t.Errorf("the output changes from\n%sto\n%s", bare.Stdout, r.Stdout)
	}
	for _, args := range [][]string{{program}, {"--attach", "icd", program}, {"--summary-only", program}, {"env", "LD_PRELOAD=" + older, Build(t, "examples/devices")}} {
		_, findings := trace(alone, args...)
		Contains(t, findings["missing-dependency"].String(), "error", driver, message, "-1001")
		if len(findings) != 1 {
			t.Errorf("%s: %v", args, findings)
		}
	}
	_, findings := trace(alone, "--attach", "layer", program) // ocl-icd starts no layer if it has no driver
	Contains(t, findings["nothing-traced"].String(), "every driver", "--attach preload")
	Contains(t, Run(t, Cleat(t, alone, "run", program)).Stderr, driver, message, "cleat doctor -- PROGRAM")

	if r, findings := trace(alone, clients.Build(t, "platforms")); r.Exit != 0 || len(findings) > 0 {
		t.Errorf("without the older library: %s%v", r, findings)
	}
}
