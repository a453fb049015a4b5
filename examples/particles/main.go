// Particles lets some points fall, through the wrappers of cleat gen. Its test runs on package cltest, with no driver.
package main

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/examples/internal/demo"
)

//go:generate go tool cleat gen -o kernels_gen.go particles.cl

const dt = 0.01

// simulate changes the particles only if all went well.
func simulate(ctx context.Context, k *Kernels, q *cl.Queue, particles []Particle, steps int) (err error) {
	s := q.Context().Scope()
	defer func() { err = errors.Join(err, s.Close()) }()
	onDevice, err := cl.NewBufferFrom(s, particles)
	for step := 0; step < steps && err == nil; step++ {
		err = k.Advance(q, cl.Grid(len(particles)), onDevice, dt)
	}
	if err != nil {
		return err
	}
	return onDevice.ReadContext(ctx, q, particles)
}

func main() { demo.Run(run) }

func run(q *cl.Queue) (string, error) {
	const steps = 100
	k, err := BuildKernels(q.Context())
	if err != nil {
		return "", err
	}
	particles := make([]Particle, 64)
	if err := simulate(context.Background(), k, q, particles, steps); err != nil {
		return "", err
	}
	fallen, want := -float64(particles[63].Position[1]), Gravity*dt*dt*steps*(steps-1)/2
	if !(math.Abs(fallen-want) < 1e-3) {
		return "", fmt.Errorf("a particle fell %v m, and should fall %v m", fallen, want)
	}
	return fmt.Sprintf("%d particles fell %.2f m", len(particles), fallen), nil
}
