package bare

import (
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func TestTableAgreesWithAMap(t *testing.T) {
	var table Table
	want, random := map[uintptr]uint64{}, rand.New(rand.NewPCG(1, 2))
	const keys = 5000
	for range 100_000 {
		key := 16 * (1 + uintptr(random.UintN(keys)))
		if random.UintN(2) == 0 {
			want[key] = random.Uint64N(4)
			table.Set(key, want[key])
		} else if table.Change(key, -1, 0); want[key] > 0 {
			want[key]--
		}
	}
	for key := uintptr(16); key <= 16*keys; key += 16 {
		if got := table.Get(key); got != want[key] {
			t.Fatalf("key %d has %d, want %d", key, got, want[key])
		}
	}
}

func TestReadersFindAKeyWhileOthersComeAndGo(t *testing.T) {
	var table Table
	var done atomic.Bool
	var reader sync.WaitGroup
	table.Set(1, 7)
	reader.Go(func() {
		for !done.Load() {
			if got := table.Get(1); got != 7 {
				t.Errorf("got %d", got)
				return
			}
		}
	})
	for key := uintptr(2); key < 50_000; key++ {
		table.Set(key, 1)
		table.Set(max(key/2, 2), 0)
	}
	done.Store(true)
	reader.Wait()
}

func TestForkFreesWhatLostThreadsHeld(t *testing.T) {
	var lock Lock
	var changing, idle Table
	changing.Set(1, 1)
	idle.Set(1, 1)
	changing.lock()
	if lock.Lock(); lock.TryLock() {
		t.Fatal("the lock was taken twice")
	}
	AfterFork()
	if !lock.TryLock() || changing.Get(1) != 0 || idle.Get(1) != 1 {
		t.Error("the lock should be free, and only the table that was being changed should be empty")
	}
}

func TestReachStopsAtUnmappedMemory(t *testing.T) {
	const size = 64 << 10
	address := Allocate(size)
	defer Free(address, size)
	if mapped, null := Reach(address+5, size-5, true), Reach(8, 8, false); mapped != size-5 || null != 0 {
		t.Errorf("it reaches %d bytes of a mapping, and %d near NULL", mapped, null)
	}
}

func TestLineIsBoundedAndSafeForATerminal(t *testing.T) {
	var line Line
	if got := line.Quote([]byte("a\x1b[2J\n")).Add(" ").Number(0).Add(" ").Address(255).String(); got != `"a?[2J?" 0 0xff` {
		t.Errorf("got %s", got)
	}
	if ended := line.Add(strings.Repeat("x", 5000)).Ended(); len(ended) != len(line.bytes) || ended[len(ended)-1] != '\n' {
		t.Errorf("a long line has %d bytes", len(ended))
	}
}
