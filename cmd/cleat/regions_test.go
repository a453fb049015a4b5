//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/internal/analysis/report"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/testing/traced"
	"github.com/cleat-cl/cleat/tracer"
)

// traceChild runs the test again, as a program under cleat trace.
func traceChild(t *testing.T, flags ...string) traced.Outcome {
	child := Child(t, Only(t, PoCL.Path(t))...)
	o := traced.Of(t, child.Env, append(append(flags, "--"), child.Args...)...)
	if o.Exit != 0 {
		t.Fatal(o.Result)
	}
	return o
}

func openQueue(t *testing.T) (*cl.Context, *cl.Queue) {
	device := Got(cl.FindDevice(""))
	c := Got(cl.NewContext(device))
	t.Cleanup(func() { Check(t, c.Close()) })
	return c, Got(c.NewQueue(device))
}

func TestRegionsNestAndAreTotalled(t *testing.T) {
	if IsChild() {
		c, q := openQueue(t)
		kernel := Got(Got(c.Build("kernel void blur() {}")).Kernel("blur"))
		for range 3 {
			frame := tracer.Region("frame")
			func() {
				defer tracer.Region("=filter").End()
				Check(t, q.Launch(kernel, cl.Grid(8)))
				Check(t, q.Launch(kernel, cl.Grid(8)))
			}()
			Check(t, q.Launch(kernel, cl.Grid(8)))
			Check(t, q.Finish())
			time.Sleep(time.Millisecond)
			frame.End()
		}
		return
	}
	t.Parallel()
	path := traceChild(t, "--device-time", "--stacks").Path
	totals := func(flags ...string) (text string) {
		var s struct{ Regions []report.Region }
		Check(t, json.Unmarshal([]byte(Must(t, Cleat(t, nil, append(append([]string{"report", "--json"}, flags...), path)...)).Stdout), &s))
		for _, r := range s.Regions {
			text += fmt.Sprint(r.Path, r.Count, r.Launches, r.Device != nil && *r.Device > 0, ";")
		}
		if len(s.Regions) != 2 || s.Regions[0].Host < s.Regions[1].Host+time.Millisecond || *s.Regions[0].Device <= *s.Regions[1].Device {
			t.Errorf("%+v", s.Regions)
		}
		return text
	}
	Contains(t, totals(), "[frame] 3 9 true;[frame =filter] 3 6 true;")
	Contains(t, totals("--from", "blur:4", "--to", "blur:6"), "[frame] 1 3 true;[frame =filter] 1 2 true;")
	export := func(format string) string {
		return Must(t, Cleat(t, nil, "export", "--format", format, "--from", "blur:4", "--to", "blur:6", "-o", "-", path)).Stdout
	}
	if csv := export("csv"); strings.Count(csv, "\nregion,'=filter,") != 1 || strings.Count(csv, "\ncommand,") != 3 {
		t.Error(csv)
	}
	Contains(t, export("chrome"), `"name":"frame","cat":"region"`, `"name":"regions, level 2"`)
	Contains(t, stacksOf(t, path, "EnqueueNDRangeKernel")[0], "TestRegionsNestAndAreTotalled.func1 at regions_test.go", "TestRegionsNestAndAreTotalled at regions_test.go")
}

func TestGoProgramThatCallsCLBlastHasOneTrace(t *testing.T) {
	t.Parallel()
	Need(t, "CLBlast", Got(filepath.Glob("/usr/lib/*/libclblast.so.1")) != nil)
	o := traced.Of(t, Only(t, PoCL.Path(t)), "--device-time", Build(t, "examples/clblast"))
	if len(o.Processes) != 1 || len(o.Kernels) != 1 || o.Kernels[0].Device == nil || strings.Contains(o.Stderr, "(unknown)") || strings.Contains(o.Stderr, "event, from") {
		t.Error(o.Stderr)
	}
	Contains(t, Must(t, Cleat(t, nil, "log", "--launches", o.Path)).Stdout, "n=3, arg_alpha=2, xgm=buffer#1", "ygm=buffer#2", "in queue#1")
}
