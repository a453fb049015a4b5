// Matmul multiplies two matrices on every OpenCL device at once, and checks each answer against one computed in Go.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/examples/internal/demo"
)

//go:generate go tool cleat gen -o kernels_gen.go matmul.cl

func main() {
	log.SetFlags(0)
	n := flag.Int("n", 100, "the side of the matrices, up to 4096")
	flag.Parse()
	if *n < 1 || *n > 4096 {
		log.Fatal("-n must be from 1 to 4096")
	}
	devices, err := cl.Devices("")
	if err != nil {
		log.Fatal(err)
	}
	a, b := randomMatrix(*n), randomMatrix(*n)
	want := multiplyInGo(*n, a, b)

	errs := make([]error, len(devices))
	var wg sync.WaitGroup
	for i, device := range devices {
		wg.Go(func() {
			errs[i] = demo.RunOn(device, func(q *cl.Queue) (string, error) {
				start := time.Now()
				got, err := multiply(q, *n, a, b)
				if err != nil {
					return "", err
				}
				return fmt.Sprintf("%d×%[1]d in %v with the build", *n, time.Since(start).Round(time.Millisecond)), compare(got, want)
			})
		})
	}
	wg.Wait()
	if err := errors.Join(errs...); err != nil {
		log.Fatal(err)
	}
}

func multiply(q *cl.Queue, n int, a, b []float32) (product []float32, err error) {
	k, err := BuildKernels(q.Context())
	if err != nil {
		return nil, err
	}
	var buffers [3]*cl.Buffer[float32]
	for i, content := range [3][]float32{a, b, nil} {
		if buffers[i], err = cl.NewBuffer[float32](q.Context(), n*n); err != nil {
			return nil, err
		}
		if err := buffers[i].Write(q, content); err != nil {
			return nil, err
		}
	}
	if err := k.Matmul(q, cl.Grid(n, n).Local(Tile, Tile).RoundUp(), int32(n), buffers[0], buffers[1], buffers[2]); err != nil {
		return nil, err
	}
	product = make([]float32, n*n)
	return product, buffers[2].Read(q, product)
}

func randomMatrix(n int) []float32 {
	m := make([]float32, n*n)
	for i := range m {
		m[i] = rand.Float32()
	}
	return m
}

func multiplyInGo(n int, a, b []float32) []float64 {
	c := make([]float64, n*n)
	for row := range n {
		for k := range n {
			for col := range n {
				c[row*n+col] += float64(a[row*n+k]) * float64(b[k*n+col])
			}
		}
	}
	return c
}

func compare(got []float32, want []float64) error {
	for i := range want {
		if difference := math.Abs(float64(got[i]) - want[i]); difference > 1e-4*want[i] || math.IsNaN(difference) {
			return fmt.Errorf("element %d is %v, and should be %v", i, got[i], want[i])
		}
	}
	return nil
}
