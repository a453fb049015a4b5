// Devices describes every device, and runs a kernel on each to check the size of its work-groups.
package main

import (
	"errors"
	"fmt"
	"log"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/examples/internal/demo"
	"github.com/cleat-cl/cleat/loader"
)

func main() {
	log.SetFlags(0)
	devices, err := cl.Devices("")
	for _, d := range devices {
		err = errors.Join(err, demo.RunOn(d, describe))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func describe(q *cl.Queue) (string, error) {
	d := q.Device()
	clock, err := cl.Info[uint32](d, loader.CL_DEVICE_MAX_CLOCK_FREQUENCY)
	sides, failure := cl.Info[[]int](d, loader.CL_DEVICE_MAX_WORK_ITEM_SIZES)
	if err := errors.Join(err, failure); err != nil {
		return "", err
	}
	fmt.Printf("%s\n  %s, %d compute units at %d MHz, %d MiB\n  work-groups of %d within %v, %d KiB of local memory\n  images: %t, doubles: %t\n",
		d, d.Type(), d.ComputeUnits(), clock, d.Memory()>>20, d.MaxWorkGroupSize(), sides, d.LocalMemory()>>10, d.HasImages(), d.HasExtension("cl_khr_fp64"))

	k, err := demo.Kernel(q, "kernel void size(global int *n) { if (get_global_id(0) == 0) *n = get_local_size(0); }", "size")
	if err != nil {
		return "", err
	}
	want, err := k.MaxWorkGroupSize(d)
	answer, failure := cl.NewBuffer[int32](q.Context(), 1)
	if err := errors.Join(err, failure); err != nil {
		return "", err
	}
	want = min(want, sides[0])
	got := make([]int32, 1)
	if err := errors.Join(q.Launch(k, cl.Grid(want).Local(want), answer), answer.Read(q, got)); err != nil {
		return "", err
	}
	if int(got[0]) != want {
		return "", fmt.Errorf("a work-group of %d saw itself as %d", want, got[0])
	}
	return fmt.Sprintf("a work-group of %d", want), nil
}
