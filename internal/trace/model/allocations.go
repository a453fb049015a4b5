package model

import (
	"math/bits"
	"slices"
)

// addressIndex finds the allocation that holds an address. An allocation of up to 2^n bytes is filed
// under the one or two aligned stretches of 2^n bytes that it touches, so no list is long.
type addressIndex struct {
	lists map[stretch][]*Object
	used  uint64 // a bit for each n
}

type stretch struct {
	n     int
	index uint64
}

func stretchesOf(o *Object) []stretch {
	last := max(o.Size, 1) - 1
	n := min(bits.Len64(last), 63)
	return slices.Compact([]stretch{{n, o.Handle >> n}, {n, (o.Handle + last) >> n}})
}

func (x *addressIndex) add(o *Object) {
	const most = 8 // only a damaged trace has so many allocations that overlap
	if x.lists == nil {
		x.lists = map[stretch][]*Object{}
	}
	for _, s := range stretchesOf(o) {
		if x.used |= 1 << s.n; len(x.lists[s]) < most {
			x.lists[s] = append(x.lists[s], o)
		}
	}
}

func (x *addressIndex) remove(o *Object) {
	for _, s := range stretchesOf(o) {
		if rest := slices.DeleteFunc(x.lists[s], func(other *Object) bool { return other == o }); len(rest) > 0 {
			x.lists[s] = rest
		} else {
			delete(x.lists, s)
		}
	}
}

// AllocationAt returns the live shared or unified memory that holds an address, or nil.
func (p *Process) AllocationAt(address uint64) *Object { return p.addresses.at(address) }

func (x *addressIndex) at(address uint64) *Object {
	for used := x.used; used != 0; used &= used - 1 {
		n := bits.TrailingZeros64(used)
		for _, o := range x.lists[stretch{n, address >> n}] {
			if address-o.Handle < o.Size {
				return o
			}
		}
	}
	return nil
}

// HasAllocations reports whether any shared or unified memory is alive.
func (p *Process) HasAllocations() bool { return len(p.allocations) > 0 }
