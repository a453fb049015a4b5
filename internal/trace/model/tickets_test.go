package model

import (
	"math/rand/v2"
	"testing"
)

// Some tickets are never taken, and two recorders use the same places in the ring.
func TestTicketTableIsAMap(t *testing.T) {
	random, want := rand.New(rand.NewPCG(1, 2)), map[uint64]*Call{}
	var table ticketTable
	for i := range uint64(100_000) {
		ticket := i/2 | i%2<<44
		want[ticket] = new(Call)
		table.put(ticket, want[ticket])
		for range 3 {
			ticket = (i-min(i, random.Uint64N(300)))/2 | random.Uint64N(2)<<44
			if got := table.take(ticket); got != want[ticket] {
				t.Fatalf("ticket %#x gives %p, want %p", ticket, got, want[ticket])
			}
			delete(want, ticket)
		}
	}
	for ticket, call := range want {
		if table.take(ticket) != call {
			t.Fatalf("ticket %#x is lost", ticket)
		}
	}
	if table.count != 0 {
		t.Errorf("an empty table counts %d", table.count)
	}
}
