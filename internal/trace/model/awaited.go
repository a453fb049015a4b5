package model

import "github.com/cleat-cl/cleat/internal/api"

// Awaited is something unfinished that a call waits for: a command, or else a user event that has no status.
type Awaited struct {
	Command   *Command
	Queue     *Queue // of the command
	UserEvent *Object
	// By is the command that waits for it, or nil for the call itself.
	By *Awaited
	// ByOrder is set if only its place in the queue makes it awaited, and no event.
	ByOrder bool
	// Unflushed is set for a command whose event is awaited, though nothing has flushed its queue since it was enqueued.
	Unflushed bool
}

// Awaits returns all that a call waits for, directly or through other commands, nearest first. The call is a wait or
// an enqueue that has not returned, or a query of an event. The result is valid until the next call is read.
func (c *Call) Awaits() []*Awaited {
	s := search{seen: map[*Command]*Awaited{}, searched: map[*Queue]uint64{}, events: map[*Object]bool{}}
	switch {
	case c.Queue == nil:
		for _, u := range c.Uses {
			if u.Kind == api.Event {
				s.addEvent(u.Object, nil)
			}
		}
	case c.Is(api.Enqueues):
		follows, events := c.Queue.Queue.predecessors(c)
		for _, event := range events {
			s.addEvent(event, nil)
		}
		s.addThrough(c.Queue.Queue, follows, nil)
	default:
		s.addThrough(c.Queue.Queue, c.Queue.Queue.enqueuedBefore(c.Start), nil)
	}
	for i := 0; i < len(s.found); i++ {
		if a := s.found[i]; a.Command != nil {
			for _, event := range a.Command.waitsFor {
				s.addEvent(event, a)
			}
		}
	}
	return s.found
}

// search walks the graph of unfinished commands, breadth first.
type search struct {
	found    []*Awaited
	seen     map[*Command]*Awaited
	events   map[*Object]bool
	searched map[*Queue]uint64 // the number up to which a queue's commands have been added
}

func (s *search) addEvent(event *Object, by *Awaited) {
	if s.events[event] || !event.isPending() {
		return
	}
	s.events[event] = true
	q := event.Queue
	if q == nil {
		s.found = append(s.found, &Awaited{UserEvent: event, By: by})
	} else if c := q.find(event.event.number); c != nil {
		a := s.addCommand(Awaited{Command: c, Queue: q, By: by})
		a.Unflushed = a.Unflushed || event.event.number > q.flushed
		s.addThrough(q, event.event.follows, a)
	}
}

func (s *search) addThrough(q *Queue, number uint64, by *Awaited) {
	if number <= s.searched[q] {
		return
	}
	s.searched[q] = number
	for i := range q.pending {
		if c := &q.pending[i]; c.first <= number && c.Count > 0 {
			s.addCommand(Awaited{Command: c, Queue: q, By: by, ByOrder: true})
		}
	}
}

func (s *search) addCommand(a Awaited) *Awaited {
	if s.seen[a.Command] == nil {
		s.seen[a.Command] = new(a)
		s.found = append(s.found, s.seen[a.Command])
	}
	return s.seen[a.Command]
}
