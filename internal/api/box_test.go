package api

import (
	"math/rand/v2"
	"testing"
)

func TestBoxLocatesEachByte(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		b := NewBox(1+random.Uint64N(4), 1+random.Uint64N(3), 1+random.Uint64N(3), random.Uint64N(6), random.Uint64N(20)).At(random.Uint64N(9), 0, 0)
		var offsets []uint64
		for i := range b.Size() {
			offsets = append(offsets, b.Offset+i%b.Width+i/b.Width%b.Rows*b.RowPitch+i/b.Width/b.Rows*b.SlicePitch)
		}
		for i, want := range offsets {
			if offset, run := b.Locate(uint64(i)); offset != want || offsets[uint64(i)+run-1] != want+run-1 {
				t.Fatalf("%+v has byte %d at %d, with %d in a row", b, i, offset, run)
			}
		}
		if end := offsets[len(offsets)-1] + 1; b.End() != end || !b.Within(end) || b.Within(end-1) {
			t.Fatalf("%+v ends at %d", b, end)
		}
	}
	for _, b := range []Box{{}, Range(1<<64-1, 2), {0, 1, 1 << 33, 1, 1 << 32, 1}, {0, 1, 1, 1 << 33, 1, 1 << 32}, {0, 8, 2, 1, 0, 16}} {
		if b.Within(1 << 63) {
			t.Errorf("%+v counts as well formed", b)
		}
	}
}
