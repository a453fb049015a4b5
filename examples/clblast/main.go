//go:build linux

// Clblast calls the C library CLBlast on the buffers of package cl, through purego and so without cgo.
package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ebitengine/purego"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/examples/internal/demo"
	"github.com/cleat-cl/cleat/loader"
)

// saxpy is CLBlastSaxpy, which adds alpha times x to y.
var saxpy func(n uintptr, alpha float32, x loader.Mem, xOffset, xStep uintptr, y loader.Mem, yOffset, yStep uintptr, q *loader.CommandQueue, done *loader.Event) int32

func main() { demo.Run(run) }

func run(q *cl.Queue) (string, error) {
	library, err := purego.Dlopen("libclblast.so.1", purego.RTLD_NOW)
	if err != nil {
		return "", fmt.Errorf("%w: install CLBlast", err)
	}
	purego.RegisterLibFunc(&saxpy, library, "CLBlastSaxpy")

	values := []float32{10, 20, 30}
	x, err := cl.NewBufferFrom(q.Context(), []float32{1, 2, 3})
	y, failure := cl.NewBufferFrom(q.Context(), values)
	if err := errors.Join(err, failure); err != nil {
		return "", err
	}
	raw := new(loader.Event)
	if status := saxpy(uintptr(len(values)), 2, x.Handle(), 0, 1, y.Handle(), 0, 1, new(q.Handle()), raw); status != 0 {
		return "", fmt.Errorf("CLBlastSaxpy gives the status %d", status)
	}
	// An adopted event has a reference of its own, so CLBlast's is released at once.
	done, err := q.Context().AdoptEvent(*raw)
	if err := errors.Join(err, loader.ReleaseEvent(*raw), q.Flush()); err != nil {
		return "", err
	}
	if err := errors.Join(done.Wait(context.Background()), y.Read(q, values)); err != nil {
		return "", err
	}
	if !slices.Equal(values, []float32{12, 24, 36}) {
		return "", fmt.Errorf("the sum is %v", values)
	}
	return fmt.Sprint("CLBlast's saxpy gives ", values), nil
}
