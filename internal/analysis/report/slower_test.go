package report_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/synthetic"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

func TestSlowerIsJudgedByTheSpread(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	// One launch in some is interrupted, and takes up to ten times as long.
	run := func(launches int, typical time.Duration, oneIn int, transfer, building time.Duration) *report.Summary {
		p := synthetic.NewProgram(t, gpu)
		build(p, "source", "", building)
		k := p.Kernel("blur")
		for range launches {
			write(p, 1, mib, transfer)
			took := typical + time.Duration(random.Int64N(int64(typical/20)))
			if random.IntN(oneIn) == 0 {
				took *= time.Duration(2 + random.IntN(9))
			}
			p.Launch(k, 1)
			p.Ran(p.Now, took, 1)
			p.Call(api.Finish, took, p.Queue)
		}
		return summarize(t, p)
	}
	base := run(200, ms, 50, ms, 200*ms)
	for want, other := range map[string]*report.Summary{
		`within the noise: the kernel "blur"`: run(200, ms, 4, ms, 200*ms),
		`slower: the kernel "blur"`:           run(200, ms*13/10, 50, ms, 200*ms),
		"slower: the direction write":         run(200, ms*9/10, 50, 2*ms, 200*ms),
		"within the noise: building":          run(200, ms*9/10, 50, ms, 260*ms),
		"slower: building":                    run(200, ms*9/10, 50, ms, time.Second),
		`slower: the kernel "blur" took`:      run(300, ms, 50, ms/2, 200*ms), // more launches
	} {
		d := report.Compare(base, other)
		if isSlower := Got(d.Judge(10)); isSlower != (want[0] == 's') {
			t.Errorf("want %s:\n%s", want, d)
		}
		Contains(t, d.String(), want)
	}

	untimed := synthetic.NewProgram(t, gpu)
	untimed.Launch(untimed.Kernel("blur"), 1)
	_, err := report.Compare(base, summarize(t, untimed)).Judge(10)
	Fails(t, err, nil, "in B were not timed", "--device-time")
}

func TestKernelsOfOneNameStayApart(t *testing.T) {
	p := synthetic.NewProgram(t, gpu)
	var linked []uintptr
	for i, options := range []string{"-Dsame -DTILE=8", "-Dsame -DTILE=16"} {
		program := p.Do(api.CreateProgramWithSource, p.Context, 1, p.Words(p.Text("source")))
		p.Do(api.BuildProgram, program, 0, 0, p.Text(options))
		p.Launch(p.Do(api.CreateKernel, program, p.Text("gemm")), 64)
		p.Ran(p.Now, time.Duration(i+1)*ms, 1)
		linked = append(linked, p.Do(api.LinkProgram, p.Context, 0, 0, 0, 1, p.Words(program)))
	}
	s := summarize(t, p)
	wantRows(t, s, "Kernels", "gemm|-DTILE=16|64|1|2.00 ms|2.00 ms|2.00 ms", "gemm|-DTILE=8|64|1|1.00 ms|1.00 ms|1.00 ms")
	if len(s.Builds) != 2+len(linked) {
		t.Errorf("%d rows of builds", len(s.Builds))
	}
}
