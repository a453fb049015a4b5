package staging

import "github.com/cleat-cl/cleat/internal/api"

const (
	maxCommands                     = 3     // that are under way
	shortestCommand, longestCommand = 2, 32 // in chunks
)

// command moves some chunks between the ring and the device.
type command struct {
	event uintptr
	end   uintptr // the number of the chunk after its last
}

// progress counts the chunks that have been sent to the driver, moved by the device, and copied by the crew. Each goes in order.
type progress struct {
	sent, moved, copied uintptr
	begun, ended        uintptr // commands
}

// due returns how many chunks to send now. Each command leaves the bus idle for some microseconds, so commands should be long.
// But nothing overlaps the copying of a write's first command, or of a read's last, so those are short.
func (p *progress) due(t *transfer, reads bool) uintptr {
	left, room := t.chunks-p.sent, min(t.adjoining(p.sent), longestCommand)
	switch {
	case left == 0 || p.begun-p.ended >= maxCommands:
	case reads:
		if count := min(max(left/3, shortestCommand), left, room); p.sent+count <= p.copied+slots {
			return count
		}
	case p.copied-p.sent >= min(shortestCommand+p.sent-p.moved, room):
		return min(p.copied-p.sent, room)
	}
	return 0
}

// run keeps the device and the crew busy, and never sleeps. After a failure it only waits for what is under way.
func (e *Engine) run(s *stager, r *Request, t *transfer) bool {
	reads, isSound := api.Funcs[r.ID].Moves.Direction == api.Read, true
	s.begin(t, reads, e.wanted.Load())
	var p progress
	var whole span
	for p.ended < p.begun || p.copied < s.released || isSound && min(p.moved, p.copied) < t.chunks {
		if isSound && reads {
			s.release(p.moved)
		} else if isSound {
			s.release(min(p.moved+slots, t.chunks))
		}
		for p.copied < s.released && s.isCopied(p.copied) {
			p.copied++
		}
		oldest, next := &s.commands[p.ended%maxCommands], &s.commands[p.begun%maxCommands]
		switch count := p.due(t, reads); {
		case isSound && count > 0:
			if isSound = s.send(r, t, p.sent, count, &next.event); isSound {
				p.sent, p.begun, next.end = p.sent+count, p.begun+1, p.sent+count
			}
		case p.ended < p.begun && r.stateOf(oldest.event) <= api.CL_COMPLETE:
			// Only a wait makes the bytes visible for certain.
			isSound = r.Ask.Do(r.entry(api.WaitForEvents), 1, addressOf(&oldest.event)) == api.CL_SUCCESS && isSound
			e.retire(r, oldest.event, &whole, p.ended == 0, isSound && oldest.end == t.chunks)
			p.moved, p.ended = oldest.end, p.ended+1
		case e.isAwake() || !s.copyPiece(): // copying delays the next command, so the caller only stands in
			pause()
		}
	}
	return isSound
}

// send enqueues some chunks with the program's own function, so that the last event can stand for the whole.
func (s *stager) send(r *Request, t *transfer, chunk, count uintptr, event *uintptr) bool {
	position, steps := t.extentOf(chunk, count)
	at := position / t.unit
	for d := range s.origin {
		s.origin[d], s.region[d], at = t.origin[d]+at%t.region[d], t.region[d], at/t.region[d]
		if d > t.dimension {
			s.region[d] = 1
		}
	}
	s.region[t.dimension] = steps
	f := &api.Funcs[r.ID]
	s.args = api.Args{r.Args[0], r.Args[memoryParam], api.CL_FALSE, addressOf(&s.origin[0])}
	switch {
	case isImage(r.ID):
		s.args[imageRegionParam] = addressOf(&s.region[0])
	case isRectangle(r.ID):
		s.args[hostOriginParam], s.args[regionParam] = addressOf(&s.zeros[0]), addressOf(&s.region[0])
		s.args[bufferRowParam], s.args[bufferSliceParam] = t.rowPitch, t.slicePitch
	default:
		s.args[offsetParam], s.args[sizeParam] = s.origin[0], s.region[0]
	}
	s.args[f.Host], s.args[f.Event] = s.ring+t.placeOf(chunk), addressOf(event)
	if api.Status(r.Ask.Call(r.entry(r.ID), &s.args)) != api.CL_SUCCESS {
		return false
	}
	_ = r.Ask.Do(r.entry(api.Flush), r.Args[0]) // a failure shows in the event
	return true
}

// retire releases a command's event, or gives the last to the program.
func (e *Engine) retire(r *Request, event uintptr, whole *span, isFirst, isLast bool) {
	wanted := r.Args[api.Funcs[r.ID].Event]
	if isFirst && wanted != 0 {
		whole.begin(r, event)
	}
	if isLast && wanted != 0 {
		e.Spans.add(r, event, whole)
		*api.Pointer[uintptr](wanted) = event
	} else {
		_ = r.Ask.Do(r.entry(api.ReleaseEvent), event)
	}
}
