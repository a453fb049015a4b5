// Chase follows pointers through a random table, which stresses a device's memory, and checks in Go where each chain ends.
//
// The kernel masks every index, so if the device fails here, the driver or the card is at fault.
package main

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/examples/internal/demo"
)

const source = `
kernel void chase(global const uint *next, global uint *ends, uint mask, int hops) {
	uint at = get_global_id(0);
	while (hops--)
		at = next[at & mask];
	ends[get_global_id(0)] = at;
}`

const items, doublings = 1 << 20, 10

func main() { demo.Run(run) }

func run(q *cl.Queue) (string, error) {
	k, err := demo.Kernel(q, source, "chase")
	if err != nil {
		return "", err
	}
	next := make([]uint32, items)
	for i, to := range rand.Perm(items) {
		next[i] = uint32(to)
	}
	ends := make([]uint32, items)
	if q.Device().Type() != cl.GPU { // it would take minutes
		ends = ends[:512]
	}
	table, err := cl.NewBufferFrom(q.Context(), next)
	out, failure := cl.NewBuffer[uint32](q.Context(), len(ends))
	if err := errors.Join(err, failure); err != nil {
		return "", err
	}
	if err := q.Launch(k, cl.Grid(len(ends)), table, out, uint32(items-1), int32(1<<doublings)); err != nil {
		return "", err
	}
	if err := out.Read(q, ends); err != nil { // a fault shows here, as cl.ErrDeviceLost
		return "", err
	}
	for range doublings {
		twice := make([]uint32, items)
		for i, to := range next {
			twice[i] = next[to]
		}
		next = twice
	}
	for i, end := range ends {
		if end != next[i] {
			return "", fmt.Errorf("item %d ends at %d, and should end at %d", i, end, next[i])
		}
	}
	return fmt.Sprintf("%d items of %d hops", len(ends), 1<<doublings), nil
}
