// Transpose transposes a matrix through local memory, so that both reads and writes are contiguous, and checks every element.
package main

import (
	"errors"
	"fmt"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/examples/internal/demo"
)

const source = `
kernel void transpose(global const float *in, global float *out, int2 size, local float *tile) {
	int side = get_local_size(0), x = get_local_id(0), y = get_local_id(1);
	int left = get_group_id(0) * side, top = get_group_id(1) * side;
	if (left + x < size.x && top + y < size.y)
		tile[y * (side + 1) + x] = in[(top + y) * size.x + left + x];
	barrier(CLK_LOCAL_MEM_FENCE);
	if (top + x < size.y && left + y < size.x)
		out[(left + y) * size.y + top + x] = tile[x * (side + 1) + y];
}`

const width, height, side = 300, 200, 8

func main() { demo.Run(run) }

func run(q *cl.Queue) (string, error) {
	k, err := demo.Kernel(q, source, "transpose")
	if err != nil {
		return "", err
	}
	matrix, turned := make([]float32, width*height), make([]float32, width*height)
	for i := range matrix {
		matrix[i] = float32(i)
	}
	in, err := cl.NewBufferFrom(q.Context(), matrix, cl.ReadOnly())
	out, failure := cl.NewBuffer[float32](q.Context(), len(matrix), cl.WriteOnly())
	if err := errors.Join(err, failure); err != nil {
		return "", err
	}
	grid := cl.Grid(width, height).Local(side, side).RoundUp()
	// The extra column spreads each column of a tile over the banks of local memory, so that work-items do not wait for each other.
	done, err := q.LaunchAsync(k, grid, in, out, [2]int32{width, height}, cl.Local[float32](side*(side+1)))
	if err != nil {
		return "", err
	}
	times, err := done.Profile()
	if err := errors.Join(err, out.Read(q, turned)); err != nil {
		return "", err
	}
	for i, want := range matrix {
		if got := turned[i%width*height+i/width]; got != want {
			return "", fmt.Errorf("element %d became %v", i, got)
		}
	}
	return fmt.Sprintf("%d×%d in %v", width, height, times.Duration()), nil
}
