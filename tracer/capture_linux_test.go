package tracer_test

import (
	"path/filepath"
	"testing"

	"github.com/cleat-cl/cleat/cl"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/tracer"
)

func TestCaptureReplays(t *testing.T) {
	variables := Only(t, PoCL.Path(t))
	if !Alone(t, variables...) {
		return
	}
	directory := t.TempDir()
	path, header := filepath.Join(directory, "run.trace"), Write(t, directory, "factor.h", "#define FACTOR 3")
	Check(t, tracer.Start(path, tracer.Capture()))
	device := Got(cl.FindDevice(""))
	c := Got(cl.NewContext(device))
	q := Got(c.NewQueue(device))
	program := Got(c.Build(`#include "factor.h"
		kernel void scale(global int *p) { p[get_global_id(0)] *= FACTOR; }`, cl.Flags("-I", directory)))
	Write(t, directory, filepath.Base(header), "#error it has changed")
	values := make([]int32, 100_000)
	values[77_777] = 5
	buffer := Got(cl.NewBuffer[int32](c, len(values)))
	written := Got(buffer.WriteAsync(q, values))
	Check(t, q.Launch(Got(program.Kernel("scale")), cl.Grid(len(values)).After(written), buffer))
	Check(t, buffer.Read(q, make([]int32, len(values))))
	Check(t, c.Close())
	Check(t, tracer.Stop())

	Contains(t, Must(t, Cleat(t, variables, "replay", path)).Stdout, "1 launch", "1 read", "all match")
	other := Write(t, directory, "other.cl", "kernel void scale(global int *p) { p[get_global_id(0)] *= 4; }")
	Contains(t, Run(t, Cleat(t, variables, "replay", "--source", other, path)).Stdout, "element 77777 is 20 here, and 15 in the capture", "capture_linux_test.go:")
}
