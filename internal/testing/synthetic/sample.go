package synthetic

import (
	"testing"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// Hostile is text that would do harm in a page, a terminal or a spreadsheet.
const Hostile = "=1+1\"</script><img src=x onerror=harm()>\x1b[2J\n\u202e\xff"

// Named begins a trace with one device, which has the name in every place that takes one. Its calls come from line 7.
func Named(t testing.TB, name string) *Trace {
	p := Empty(t).At(7)
	note := func(kind record.ChunkKind, numbers Numbers, fields ...record.Field) {
		texts := Texts{}
		for _, field := range fields {
			texts[field] = name
		}
		p.Note(kind, numbers, texts)
	}
	note(record.ProcessNote, Numbers{record.NumberField: PID}, record.HostField, record.CommandField)
	note(record.LoaderNote, nil, record.PathField)
	note(record.PlatformNote, Numbers{record.NumberField: 1}, record.NameField, record.VersionField, record.PathField)
	note(record.DeviceNote, Numbers{record.PlatformField: 1, record.HandleField: 1}, record.NameField, record.VersionField)
	note(record.SiteNote, Numbers{record.HandleField: 7}, record.PathField)
	note(record.PlaceNote, Numbers{record.HandleField: 7, record.LineField: 7}, record.NameField, record.PathField)
	return p
}

// NewQueue makes an in-order queue on the first device.
func (p *Trace) NewQueue() uintptr { return p.Do(api.CreateCommandQueue, p.Context, 1) }

// Sample returns the path of a Named trace. It has 11 calls on two threads, of which one nests, one fails and one is
// in flight, and 4 commands, of which two overlap.
func Sample(t testing.TB, name string) string {
	const µs = time.Microsecond
	p := Named(t, name)
	compute, transfer, kernel := p.NewQueue(), p.NewQueue(), p.Kernel(name)
	p.Now = 100 * µs
	first := p.On(1).Timed(40*µs, 300*µs, api.EnqueueNDRangeKernel, compute, kernel, 1, 0, p.Words(4096))
	second := p.On(1).Timed(90*µs, 100*µs, api.EnqueueNDRangeKernel, compute, kernel, 1, 0, p.Words(64))
	small := p.On(2).Timed(20*µs, 50*µs, api.EnqueueWriteBuffer, transfer, 0, 0, 0, 100_000)
	large := p.On(2).Timed(80*µs, 200*µs, api.EnqueueWriteBuffer, transfer, 0, 0, 0, 1_000_000)
	finish := p.On(1).Enter(api.Finish, compute)
	p.Now += 100 * µs
	p.Call(api.Flush, 50*µs, transfer)
	finish.Return(200*µs, api.CL_SUCCESS, 0)
	second(1)
	first(1)
	small(4)
	large(1)
	p.Enter(api.BuildProgram, p.NewHandle(), 0, 0, p.Text(name)).Return(60*µs, api.CL_BUILD_PROGRAM_FAILURE, 0)
	p.Now = 500 * µs
	p.On(2).Enter(api.WaitForEvents, 1, p.Words(p.NewHandle()))
	return p.Close()
}
