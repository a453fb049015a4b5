package cl_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/loader"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// newQueue returns a queue on the machine's best device.
func newQueue() (*cl.Context, *cl.Queue) {
	_ = loader.Open() // only needed after other drivers have been chosen
	device := must(cl.FindDevice(""))
	c := must(cl.NewContext(device))
	return c, must(c.NewQueue(device))
}

func Example() {
	c, q := newQueue()
	defer func() { check(c.Close()) }()
	program := must(c.Build(`kernel void scale(float a, global float *x) { x[get_global_id(0)] *= a; }`))

	xs := []float32{1, 2, 3}
	x := must(cl.NewBuffer[float32](c, len(xs)))
	check(x.Write(q, xs))
	check(q.Launch(must(program.Kernel("scale")), cl.Grid(len(xs)), float32(10), x))
	check(x.Read(q, xs))
	fmt.Println(xs)
	// Output: [10 20 30]
}

func ExampleQueue_LaunchAsync() {
	c, upload := newQueue()
	defer func() { check(c.Close()) }()
	compute := must(c.NewQueue(upload.Device()))
	k := must(must(c.Build(`kernel void square(global int *x) { x[get_global_id(0)] *= x[get_global_id(0)]; }`)).Kernel("square"))

	x, squares := must(cl.NewBuffer[int32](c, 3)), make([]int32, 3)
	written := must(x.WriteAsync(upload, []int32{2, 3, 4}))
	squared := must(compute.LaunchAsync(k, cl.Grid(3).After(written), x))
	check(must(x.ReadAsync(upload, squares, cl.After(squared))).Wait(context.Background()))
	fmt.Println(squares)
	// Output: [4 9 16]
}

func ExampleExtent() {
	c, q := newQueue()
	defer func() { check(c.Close()) }()
	matrix := must(cl.NewBufferFrom(c, []int32{
		11, 12, 13,
		21, 22, 23,
		31, 32, 33,
	}))
	corner := make([]int32, 4)
	check(matrix.Read(q, corner, cl.Extent(2, 2), cl.Offset(1, 1), cl.Pitch(3)))
	fmt.Println(corner)
	// Output: [22 23 32 33]
}

func ExampleBuffer_Map() {
	c, q := newQueue()
	defer func() { check(c.Close()) }()
	b := must(cl.NewBuffer[int32](c, 4, cl.HostVisible()))
	check(b.Fill(q, 7))
	check(b.Map(q, cl.Reading, func(elements []int32) error {
		fmt.Println(elements)
		return nil
	}))
	// Output: [7 7 7 7]
}

func ExampleBuildError() {
	c, _ := newQueue()
	defer func() { check(c.Close()) }()
	_, err := c.Build("kernel void broken(")
	failed, ok := errors.AsType[*cl.BuildError](err)
	fmt.Println(ok && failed.Log != "", errors.Is(err, loader.CL_BUILD_PROGRAM_FAILURE))
	// Output: true true
}
