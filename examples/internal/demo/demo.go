// Package demo holds the steps that all the examples begin with.
package demo

import (
	"errors"
	"fmt"
	"log"

	"github.com/cleat-cl/cleat/cl"
)

// Run calls an example with a queue on the best device, or on the one that CLEAT_DEVICE names, and prints the outcome.
func Run(example func(*cl.Queue) (string, error)) {
	log.SetFlags(0)
	device, err := cl.FindDevice("")
	if err != nil {
		log.Fatal(err)
	}
	if err := RunOn(device, example); err != nil {
		log.Fatal(err)
	}
}

// RunOn is Run on a given device.
func RunOn(device *cl.Device, example func(*cl.Queue) (string, error)) (err error) {
	c, err := cl.NewContext(device)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	q, err := c.NewQueue(device, cl.Profiling())
	if err != nil {
		return err
	}
	verdict, err := example(q)
	if err != nil {
		return fmt.Errorf("%s: %w", device, err)
	}
	fmt.Printf("ok  %s, on %s\n", verdict, device)
	return nil
}

// Kernel builds a source, and returns one of its kernels.
func Kernel(q *cl.Queue, source, name string, options ...cl.BuildOption) (*cl.Kernel, error) {
	program, err := q.Context().Build(source, options...)
	if err != nil {
		return nil, err
	}
	return program.Kernel(name)
}
