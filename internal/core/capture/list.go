package capture

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// entry is some host memory that the Capturer has to come back to.
type entry struct {
	next    *entry
	host    api.Box
	subject uint64 // a ticket, or the key of shared memory

	// For a pending command:
	role      record.Role // of the data that is captured once it has ended, or 0 for none
	event     uintptr     // to which the Capturer holds a reference
	platform  *dispatch.Platform
	callbacks uint64 // Capturer.callbacks when it was enqueued

	writable bool // for a mapping
	users    int  // for shared memory: how many pending commands use it
}

// list keeps entries in the order in which they were added.
type list struct {
	first, last *entry
	length      int
}

// newEntry returns a copy of an entry, or nil if there is no memory. The caller holds the lock.
func (cp *Capturer) newEntry(value *entry) *entry {
	if cp.spare == nil {
		batch := bare.New[[256]entry]()
		for i := 0; batch != nil && i < len(batch); i++ {
			cp.recycle(&batch[i])
		}
	}
	e := cp.spare
	if e != nil {
		cp.spare = e.next
		*e = *value
	}
	return e
}

func (cp *Capturer) recycle(e *entry) { e.next, cp.spare = cp.spare, e }

// add appends a copy of an entry to a list. It reports false if there is no memory.
func (cp *Capturer) add(l *list, value *entry) bool {
	cp.lock.Lock()
	e := cp.newEntry(value)
	if e != nil {
		*l.linkAfter(l.last) = e
		l.last = e
		l.length++
	}
	cp.lock.Unlock()
	return e != nil
}

// linkAfter returns the pointer to the entry that follows another. With nil, it is that to the first.
func (l *list) linkAfter(previous *entry) **entry {
	if previous == nil {
		return &l.first
	}
	return &previous.next
}

// removeAfter removes the entry that follows another, and returns a copy. The caller holds the lock.
func (cp *Capturer) removeAfter(l *list, previous *entry) entry {
	link := l.linkAfter(previous)
	e := *link
	removed := *e
	if *link = e.next; l.last == e {
		l.last = previous
	}
	l.length--
	cp.recycle(e)
	return removed
}

// take removes the oldest entry whose memory begins at an address.
func (cp *Capturer) take(l *list, address uintptr) (taken entry, found bool) {
	cp.lock.Lock()
	var previous *entry
	for e := l.first; e != nil; previous, e = e, e.next {
		if e.host.Offset == uint64(address) {
			taken, found = cp.removeAfter(l, previous), true
			break
		}
	}
	cp.lock.Unlock()
	return taken, found
}
