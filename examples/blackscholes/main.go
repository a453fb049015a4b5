// Blackscholes prices European options from an array of structs, and checks each price against one computed in Go.
package main

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/examples/internal/demo"
)

//go:generate go tool cleat gen -o kernels_gen.go blackscholes.cl

const n, rate, volatility = 1 << 14, 0.02, 0.3

func main() { demo.Run(run) }

func run(q *cl.Queue) (string, error) {
	k, err := BuildKernels(q.Context())
	if err != nil {
		return "", err
	}
	options, prices := make([]Option, n), make([][2]float32, n)
	for i := range options {
		options[i] = Option{5 + 25*rand.Float32(), 1 + 99*rand.Float32(), 0.25 + 10*rand.Float32()}
	}
	in, err := cl.NewBufferFrom(q.Context(), options)
	out, failure := cl.NewBuffer[[2]float32](q.Context(), n)
	if err := errors.Join(err, failure); err != nil {
		return "", err
	}
	if err := errors.Join(k.Price(q, cl.Grid(n), in, out, rate, volatility), out.Read(q, prices)); err != nil {
		return "", err
	}
	worst := 0.0
	for i, o := range options {
		call, put := priceInGo(float64(o.Spot), float64(o.Strike), float64(o.Years))
		if worst = max(worst, math.Abs(call-float64(prices[i][0])), math.Abs(put-float64(prices[i][1]))); !(worst < 1e-3) {
			return "", fmt.Errorf("%+v costs %v, and should cost %v and %v", o, prices[i], call, put)
		}
	}
	return fmt.Sprintf("%d calls and puts within %.1g", n, worst), nil
}

func priceInGo(spot, strike, years float64) (call, put float64) {
	normal := func(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }
	spread, discounted := volatility*math.Sqrt(years), strike*math.Exp(-rate*years)
	d := (math.Log(spot/strike) + (rate+volatility*volatility/2)*years) / spread
	return spot*normal(d) - discounted*normal(d-spread), discounted*normal(spread-d) - spot*normal(-d)
}
