package report_test

import (
	"encoding/json"
	"math"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/synthetic"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// query is the flags of cleat log.
type query struct {
	report.Filter
	report.Format
	from, to, object string
}

func openWithin(t *testing.T, path, from, to string) (*report.Source, error) {
	s, within := Got(report.Open(path)), report.Range{}
	t.Cleanup(func() { Check(t, s.Close()) })
	for bound, value := range map[*report.Bound]string{&within.From: from, &within.To: to} {
		if value != "" {
			Check(t, bound.Set(value))
		}
	}
	return s, s.Limit(within)
}

func (q query) run(t *testing.T, path string) (string, error) {
	s, err := openWithin(t, path, q.from, q.to)
	if err != nil {
		return "", err
	}
	if q.object != "" {
		Check(t, q.Object.Set(q.object))
	}
	var out strings.Builder
	if err = report.Log(&out, s, q.Filter, q.Format); strings.Contains(out.String(), "\x1b") {
		t.Errorf("an escape in %q", &out)
	}
	return out.String(), err
}

// subjects keeps of each line its function or its launch.
func subjects(log string) string {
	return strings.TrimSpace(regexp.MustCompile(`(?m)^\S+ \S+ (?:device (ran ))?(?:cl)?([\w:]+).*\n`).ReplaceAllString(log, "$1$2 "))
}

func TestLogFilters(t *testing.T) {
	path := synthetic.Sample(t, synthetic.Hostile)
	for want, q := range map[string]query{
		"BuildProgram":                     {Filter: report.Filter{Errors: true}},
		"Flush Finish":                     {Filter: report.Filter{Functions: Got(report.FindFunctions([]string{" FINISH", "clFl*"}))}},
		"EnqueueWriteBuffer WaitForEvents": {Filter: report.Filter{Threads: []int{2}}, from: "135us"},
		"Finish":                           {from: "300 µs", to: "0.000301"},
		"WaitForEvents":                    {from: "1h"},
		"ran EnqueueWriteBuffer":           {Filter: report.Filter{Threads: []int{2}, Commands: true}, from: "300us", to: "301us"},
	} {
		if got := subjects(Got(q.run(t, path))); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	timed := query{Filter: report.Filter{Commands: true}}
	Contains(t, Got(timed.run(t, path)), "0.000140 [100/2] device ran clEnqueueWriteBuffer of 0.000120 <50.0 µs> write 97.7 KiB after 20.0 µs in queue 0x")
	timed.JSON = true
	all := Got(timed.run(t, path))
	Contains(t, all, `"enqueue_ns":120000,"queued_ns":120000,"submitted_ns":125000,"start_ns":140000,"duration_ns":50000,"every":4`)
	if calls, commands := strings.Count(all, `{"function":"cl`), strings.Count(all, `{"command":"cl`); calls != 11 || commands != 4 {
		t.Errorf("%d calls and %d commands", calls, commands)
	}
}

// frames launches blur and then sum, each time on a new buffer that has the handle of the last. Blur's Nth launch takes N ms.
func frames(t *testing.T, count int) string {
	p := synthetic.NewProgram(t, gpu)
	program := p.Do(api.CreateProgramWithSource, p.Context, 1, p.Words(p.Text(`typedef struct { short a; float2 b; } P;
		kernel void blur(global float *image, REAL sigma, P p, local int *tile) {}
		kernel void sum(global float *image) {}`)))
	p.Do(api.BuildProgram, program, 0, 0, p.Text("-DREAL=float"))
	blur, sum, buffer := p.Do(api.CreateKernel, program, p.Text("blur")), p.Do(api.CreateKernel, program, p.Text("sum")), p.NewHandle()
	for i := range count {
		p.Reuse(buffer, api.CreateBuffer, p.Context, 0, 4096)
		p.Do(api.EnqueueWriteBuffer, p.Queue, buffer, 1, 0, 4096, 0x7000_0000_0000)
		p.SetArgument(blur, 0, buffer)
		p.Do(api.SetKernelArg, blur, 1, 4, synthetic.Address(p, float32(3.2)))
		p.Do(api.SetKernelArg, blur, 2, 16, synthetic.Address(p, 0xffff, 0, math.Float32bits(1.5), math.Float32bits(float32(i))))
		p.Do(api.SetKernelArg, blur, 3, 256, 0)
		p.Launch(blur, 64, 32)
		p.Ran(p.Now, ms*time.Duration(i+1), 1)
		p.SetArgument(sum, 0, buffer)
		p.Launch(sum, 1)
		p.Do(api.Finish, p.Queue)
		p.Do(api.ReleaseMemObject, buffer)
	}
	return p.Close()
}

func TestLaunchesHaveNamedAndTypedArguments(t *testing.T) {
	path, q := frames(t, 4), query{Filter: report.Filter{Kernel: model.LaunchName{Kernel: "blur", Number: 3}}, Format: report.Format{Launches: true}}
	Contains(t, Got(q.run(t, path)), "blur:3 64x32 <3.00 ms> (image=buffer#3, sigma=3.2, p={a: -1, b: [1.5, 2]}, tile=local[256 bytes]) in queue#1")
	q.JSON = true
	var line struct {
		Kernel    string
		Launch    int
		Arguments []struct {
			Name  string
			Value json.RawMessage
		}
	}
	Check(t, json.Unmarshal([]byte(Got(q.run(t, path))), &line))
	Contains(t, Got(json.Marshal(line)), `"blur","Launch":3`, `"sigma","Value":3.2}`, `"Value":"buffer#3"`, `"Value":{"a":-1,"b":[1.5,2]}`)
}

func TestLogOfAnObjectAKernelOrSomeLaunches(t *testing.T) {
	path, launches := frames(t, 4), report.Format{Launches: true}
	for want, q := range map[string]query{
		"CreateBuffer EnqueueWriteBuffer SetKernelArg EnqueueNDRangeKernel SetKernelArg EnqueueNDRangeKernel ReleaseMemObject": {object: "Buffer #2"},
		"blur:2 sum:2":            {Format: launches, object: "buffer#2"},
		"sum:1 sum:2 sum:3 sum:4": {Format: launches, Filter: report.Filter{Kernel: model.LaunchName{Kernel: "sum"}}},
		"blur:2 sum:2 blur:3":     {Format: launches, from: "blur:2", to: "blur:3"},
		"blur:4 sum:4":            {Format: launches, from: "blur:4"},
		"sum:2":                   {Format: launches, from: "sum:2", to: "sum:2"},
	} {
		if got := subjects(Got(q.run(t, path))); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for want, q := range map[string]query{
		"has 4 launches of":          {to: "blur:5"},
		"Its kernels are: blur, sum": {from: "Blur:1"},
		"--from is later":            {from: "blur:3", to: "sum:1"},
		"buffer#9":                   {object: "buffer#9"},
	} {
		_, err := q.run(t, path)
		Fails(t, err, nil, want)
	}
}

func TestReportOfSomeLaunches(t *testing.T) {
	s := Got(report.Summarize(Got(openWithin(t, frames(t, 100), "blur:50", "blur:60"))))
	wantRows(t, s, "Kernels", "blur|64x32|11|605 ms|55.0 ms|60.0 ms", "sum|1|10|||")
	if got := s.Transfers[0].Count; got != 10 {
		t.Errorf("%d writes", got)
	}
}
