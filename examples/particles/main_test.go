package main

import (
	"errors"
	"testing"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/cltest"
	"github.com/cleat-cl/cleat/loader"
)

func TestSimulateSurvivesAFailedLaunch(t *testing.T) {
	d := cltest.NewDevice(t)
	d.Kernel("advance", func(_ cltest.Grid, particles []Particle, dt float32) {
		for i := range particles {
			particles[i].Velocity[1] -= Gravity * dt
		}
	})
	c, err := cl.NewContext(d.Device())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = c.Close() }() // the device reports what this leaves behind
	q, err := c.NewQueue(d.Device())
	k, failure := BuildKernels(c)
	if err := errors.Join(err, failure); err != nil {
		t.Fatal(err)
	}

	particles := make([]Particle, 3)
	d.Fail("clEnqueueNDRangeKernel", 2, loader.CL_MEM_OBJECT_ALLOCATION_FAILURE)
	if err := simulate(t.Context(), k, q, particles, 5); !errors.Is(err, cl.ErrOutOfMemory) || particles[0] != (Particle{}) || c.Allocated() != 0 {
		t.Errorf("got %v and %v, with %d bytes left allocated", err, particles[0], c.Allocated())
	}
	if err := simulate(t.Context(), k, q, particles, 5); err != nil || particles[2].Velocity[1] >= 0 {
		t.Errorf("the second try gives %v and %v", err, particles[2])
	}
}
