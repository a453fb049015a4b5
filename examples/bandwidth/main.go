// Bandwidth moves 64 MiB to a device and back, from an ordinary slice and from a pinned one, and checks that the data is intact.
package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/examples/internal/demo"
)

const n, rounds = 16 << 20, 3

func main() { demo.Run(run) }

func run(q *cl.Queue) (string, error) {
	buffer, err := cl.NewBuffer[uint32](q.Context(), n)
	pinned, failure := cl.NewPinned[uint32](q.Context(), n)
	if err := errors.Join(err, failure); err != nil {
		return "", err
	}
	var rates [2]float64
	for i, host := range [][]uint32{make([]uint32, n), pinned.Slice()} {
		for j := range host {
			host[j] = uint32(i + 7*j)
		}
		want := slices.Clone(host)
		for range rounds {
			start := time.Now()
			err := buffer.Write(q, host)
			took := time.Since(start)
			clear(host)
			start = time.Now()
			if err := errors.Join(err, buffer.Read(q, host)); err != nil {
				return "", err
			}
			if rates[i] = max(rates[i], 2*4*n/float64(took+time.Since(start))); !slices.Equal(host, want) {
				return "", errors.New("the data came back changed")
			}
		}
	}
	return fmt.Sprintf("%.1f GB/s from ordinary memory and %.1f from pinned", rates[0], rates[1]), nil
}
