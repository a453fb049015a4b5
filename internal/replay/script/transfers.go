package script

import (
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/replay/device"
	"github.com/cleat-cl/cleat/internal/trace/model"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// transfer is a non-blocking read or write that has not been seen to end.
type transfer struct {
	*Step
	host      api.Box
	callbacks int      // its process's count when it was enqueued
	kept      *Storage // a copy of what a read has got, if a write has needed that
}

// maxReads is how many pending reads of a process are compared with each new transfer. Older ones are not checked.
const maxReads = 1 << 13

func (d *decoder) transfer() *Step {
	from, to := d.Regions()
	switch direction := d.Func.Moves.Direction; {
	case d.Func.Params[d.Func.Moves.Extent].Shape == api.Value && d.NumberAt(d.Func.Moves.Extent) == 0:
		return &Step{Kind: order}
	case from == model.Region{} && to == model.Region{}: // from the host's memory to the host's
		return &Step{Kind: order}
	case direction == api.Fill:
		return d.fill(to)
	case from == model.Region{}:
		return d.write(to, d.find(record.Input))
	case to == model.Region{}:
		return d.read(from)
	}
	source, problem := d.region(from)
	if problem != nil {
		return problem
	}
	destination, problem := d.region(to)
	if problem != nil {
		return problem
	}
	if source.holdsPointer.Func != nil {
		destination.holdsPointer = source.holdsPointer
	}
	return &Step{Kind: Copy, From: source, To: destination, Size: min(source.Size(), destination.Size())}
}

func (d *decoder) fill(to model.Region) *Step {
	destination, problem := d.region(to)
	if problem != nil {
		return problem
	}
	step := &Step{Kind: Fill, To: destination}
	if d.ID != api.EnqueueFillImage {
		pattern, _ := d.Raw.Captured(record.Item(d.Func.Index("pattern")))
		step.Pattern = slices.Clone(pattern)
	} else if color := d.find(record.Input); color != nil {
		step.Pattern, step.Image = color.Inline, d.Process.Object(d.Number("image")).Layout.Image
	}
	if step.Pattern == nil {
		return unreadable()
	}
	return step
}

func unreadable() *Step {
	return obstacle("has host memory that could not be read", "check the pointer and the size: cleat trace --check refuses such a call")
}

func fits(data *tracefile.Data, r Region) bool {
	return data != nil && data.IsWhole() && data.Size == r.Size() && data.Host.Within(1<<63)
}

func (d *decoder) write(to model.Region, input *tracefile.Data) *Step {
	destination, problem := d.region(to)
	if problem != nil {
		return problem
	}
	if !fits(input, destination) {
		return unreadable()
	}
	step := &Step{Kind: Write, To: destination, Data: input.Blob}
	if d.holdsPointer(input) {
		destination.holdsPointer = d.Origin()
	}
	if input.Subject != 0 {
		d.process.tickets[input.Subject] = &transfer{Step: step}
		d.forwardReads(step, input.Host)
		d.takeEarly(input.Subject)
	}
	return step
}

// forwardReads is for a write from host memory that a pending read has yet to fill. Those bytes were captured too early,
// so they are taken from a copy of what the read gets.
func (d *decoder) forwardReads(write *Step, host api.Box) {
	for _, read := range d.process.reads {
		// After a callback, the program may know that the read has ended, and have changed its bytes.
		if !overlap(read.host, host) || read.callbacks != d.process.callbacks || read.kept == nil && !read.awaitsData {
			continue
		}
		size := read.host.Size()
		if read.kept == nil {
			d.lastID++
			read.kept = &Storage{Memory: device.Memory{ID: d.lastID, Size: size}, Made: read.At}
			read.then = append(read.then, &Step{Kind: Copy, At: read.At, From: read.From, To: read.kept.Whole(), Size: size})
		}
		for from, to := uint64(0), uint64(0); from < size && to < host.Size(); {
			source, sourceRun := read.host.Locate(from)
			destination, destinationRun := host.Locate(to)
			switch n := min(sourceRun, destinationRun); {
			case source < destination:
				from += min(sourceRun, destination-source)
			case destination < source:
				to += min(destinationRun, source-destination)
			default:
				write.then = append(write.then, &Step{Kind: Copy, At: d.Origin(), From: read.kept.Whole(), To: write.To, FromPosition: from, ToPosition: to, Size: n})
				from, to = from+n, to+n
			}
		}
	}
}

func overlap(a, b api.Box) bool { return a.Offset < b.End() && b.Offset < a.End() }

// read takes a read or a map.
func (d *decoder) read(from model.Region) *Step {
	source, problem := d.region(from)
	if problem != nil {
		return problem
	}
	if d.Func.Moves.Direction == api.Map {
		address := d.ResultHandle() | d.Number("svm_ptr")
		d.process.mappings[address] = append(d.process.mappings[address], source)
	}
	step, data := &Step{Kind: Check, From: source, Unknown: true}, d.find(record.Awaited)
	if d.Blocks() {
		data = d.find(record.Output)
	}
	if data == nil || data.Size != source.Size() || !data.Host.Within(1<<63) {
		return &Step{Kind: order} // a map for writing
	}
	for _, earlier := range d.process.reads {
		earlier.Unsure = earlier.Unsure || overlap(earlier.host, data.Host)
	}
	if allocation := d.Process.AllocationAt(data.Host.Offset); allocation != nil && d.Func.Moves.Direction == api.Read {
		within := data.Host
		within.Offset -= allocation.Handle
		if to, problem := d.region(model.Region{Root: allocation, Box: within}); problem == nil {
			step.then = []*Step{{Kind: Copy, At: d.Origin(), From: source, To: to, Size: data.Size}}
		}
	}
	if d.Blocks() {
		step.Data, step.Unknown = data.Blob, !data.IsWhole()
		return step
	}
	if len(d.process.reads) == maxReads {
		d.process.reads[0].Unsure = true
		d.endRead(d.process.reads[0])
	}
	read := &transfer{Step: step, host: data.Host, callbacks: d.process.callbacks}
	step.awaitsData, d.process.tickets[data.Subject], d.process.reads = true, read, append(d.process.reads, read)
	d.takeEarly(data.Subject)
	return step
}

func (d *decoder) endRead(read *transfer) {
	read.awaitsData = false
	if i := slices.Index(d.process.reads, read); i == 0 {
		d.process.reads = d.process.reads[1:]
	} else if i > 0 {
		d.process.reads = slices.Delete(d.process.reads, i, i+1)
	}
	if read.kept != nil {
		d.addAt(d.Raw.End, &Step{Kind: Free, To: read.kept.Whole()})
		read.kept = nil
	}
}

// unmap pairs with the oldest mapping at its address, as the capture did.
func (d *decoder) unmap() *Step {
	address := d.Number("mapped_ptr") | d.Number("svm_ptr")
	mappings, input := d.process.mappings[address], d.find(record.Input)
	if len(mappings) == 0 {
		return &Step{Kind: order}
	}
	if d.process.mappings[address] = mappings[1:]; len(mappings) == 1 {
		delete(d.process.mappings, address)
	}
	for _, read := range d.process.reads {
		if read.host.Offset == address && read.From == mappings[0] { // the program has not waited for the map
			d.endRead(read)
			break
		}
	}
	switch {
	case input == nil:
		return &Step{Kind: order}
	case !fits(input, mappings[0]):
		return unreadable()
	case d.holdsPointer(input):
		mappings[0].holdsPointer = d.Origin()
	}
	return &Step{Kind: Write, To: mappings[0], Data: input.Blob}
}
