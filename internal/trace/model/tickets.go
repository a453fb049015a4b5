package model

// ticketTable holds enqueues by their tickets. Those count up, so a ring has a place for nearly all, and spares them the hashing of a map.
type ticketTable struct {
	ring   []ticketed // its length is a power of two
	others map[uint64]*Call
	count  int
}

type ticketed struct {
	ticket uint64
	call   *Call
}

func (t *ticketTable) slot(ticket uint64) *ticketed { return &t.ring[ticket&uint64(len(t.ring)-1)] }

func (t *ticketTable) put(ticket uint64, c *Call) {
	if t.count++; t.count > len(t.ring)/2 {
		t.grow()
	}
	slot := t.slot(ticket)
	if slot.call != nil {
		t.others[slot.ticket] = slot.call
	}
	slot.ticket, slot.call = ticket, c
}

func (t *ticketTable) grow() {
	old := t.ring
	if t.ring = make([]ticketed, max(2*len(old), 64)); old == nil {
		t.others = map[uint64]*Call{}
	}
	for _, entry := range old {
		if entry.call != nil {
			*t.slot(entry.ticket) = entry
		}
	}
}

// take removes the enqueue with a ticket and returns it, or nil.
func (t *ticketTable) take(ticket uint64) (c *Call) {
	if t.count == 0 {
		return nil
	}
	if slot := t.slot(ticket); slot.ticket == ticket && slot.call != nil {
		c, slot.call = slot.call, nil
	} else if c = t.others[ticket]; c != nil {
		delete(t.others, ticket)
	} else {
		return nil
	}
	t.count--
	return c
}
