package replay

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
)

func TestDefinednessAgreesWithAnArray(t *testing.T) {
	const size = 5*chunkBytes + 123
	random, mixed := rand.New(rand.NewPCG(1, 2)), 0
	d, want, all := newDefinedness(size, &mixed), bytes.Repeat([]state{unwritten}, size), api.Range(0, size)
	for range 300 {
		box := api.NewBox(1+random.Uint64N(1<<random.IntN(18)), 1+random.Uint64N(4), 1, random.Uint64N(chunkBytes), 0).At(random.Uint64N(size), 0, 0)
		if !box.Within(size) {
			box = all
		}
		s, states := state(random.IntN(3)), []state(nil)
		if random.IntN(2) == 0 {
			states = bytes.Repeat([]state{s, s, defined}, int(box.Size()))[:box.Size()]
		}
		earlier, clone := bytes.Clone(want), d.clone()
		clone.change(box, 0, box.Size(), states, s)
		if !bytes.Equal(d.read(all, 0, size), earlier) {
			t.Fatal("a clone has changed its original")
		}
		var undefined uint64
		for i := range box.Size() {
			offset, _ := box.Locate(i)
			if want[offset] = s; states != nil {
				want[offset] = states[i]
			}
			undefined += uint64(min(want[offset], 1))
		}
		d.adopt(clone)
		if count, _ := d.census(box); !bytes.Equal(d.read(all, 0, size), want) || count != undefined || (d.present(box, 0, box.Size()) == 1<<defined) != (count == 0) {
			t.Fatalf("after %+v, %d bytes are not defined, and it counts %d", box, undefined, count)
		}
	}
	if d.change(all, 0, size, nil, defined); mixed != 0 {
		t.Errorf("%d chunks still have a state for each byte", mixed)
	}
}
