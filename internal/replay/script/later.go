package script

import (
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// Some data is captured during another call than the one that it belongs to: once a transfer has ended, before
// a user event is set, and around the commands that use memory which the host can change without a call.

// takeLaterData takes all such data of the call, and returns the ticks after which the call's own command comes.
func (d *decoder) takeLaterData() (began uint64) {
	began = d.Raw.Start
	for i := range d.data {
		data := &d.data[i]
		if data.Role == record.SharedBefore || data.Role == record.Renewed {
			began = max(began, data.Ticks)
		}
		switch {
		case data.Role == record.SharedBefore || data.Role == record.SharedAfter:
			d.takeShared(data)
		case data.Subject != 0 && (data.Role == record.Renewed || data.Role == record.Consumed || data.Role == record.Output):
			d.takeForTicket(data)
		}
	}
	return began
}

func (d *decoder) takeForTicket(data *tracefile.Data) {
	t := d.process.tickets[data.Subject]
	switch {
	case t == nil: // another thread has captured it, in a call that returned before the enqueue did
		if len(d.process.early) < maxReads {
			d.process.early[data.Subject] = append(d.process.early[data.Subject], data)
		}
	case data.Role == record.Renewed && t.Kind == Write && fits(data, t.To):
		d.addAt(data.Ticks, &Step{Kind: renew, Data: data.Blob, scheduling: scheduling{target: t.Step}})
	case data.Role == record.Consumed:
		delete(d.process.tickets, data.Subject)
	case data.Role == record.Output && t.Kind == Check:
		if t.awaitsData && fits(data, t.From) {
			t.Data, t.Unknown, t.Unsure = data.Blob, false, t.Unsure || data.Late != 0
		}
		d.endRead(t)
		delete(d.process.tickets, data.Subject)
	}
}

// takeEarly follows the call that has got a ticket.
func (d *decoder) takeEarly(ticket uint64) {
	early := d.process.early[ticket]
	delete(d.process.early, ticket)
	for _, data := range early {
		d.takeForTicket(data)
	}
}

func (d *decoder) takeShared(data *tracefile.Data) {
	o := d.Process.AllocationAt(data.Subject)
	if o == nil || o.Handle != data.Subject {
		o = d.Process.Object(data.Subject)
	}
	if o == nil || o.Layout == nil || o.Ended() {
		return
	}
	region, problem := d.region(o.Layout.Region)
	if problem != nil || !fits(data, region) {
		return
	}
	step := &Step{Kind: sharedBefore, To: region, Data: data.Blob, Unsure: data.Late != 0}
	if data.Role == record.SharedAfter {
		step.Kind = sharedAfter
	} else if d.holdsPointer(data) {
		region.holdsPointer = d.Origin()
	}
	d.addAt(data.Ticks, step)
}
