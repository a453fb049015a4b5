package tracefile_test

import (
	"runtime"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/testing/counting"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// Two threads take turns, and each call's times are its number. One block is damaged.
func TestBlocksThatAreUnpackedAheadComeInOrder(t *testing.T) {
	const lanes, blocks, callWords, damaged = 2, 12, record.EntryWords + 1 + record.ShortWords, 7
	const callsInBlock = record.DrainWords / callWords
	file, path := newTrace(t)
	entry, returned := record.NewHead(record.Entry, api.Flush, 1, 0).WithWords(callWords-record.ShortWords), record.NewHead(record.Return, api.Flush, 0, 0).WithWords(record.ShortWords)
	for i := range uint64(lanes * blocks) {
		var words []uint64
		for call := range uint64(callsInBlock) {
			number := (i/lanes*callsInBlock+call)*lanes + i%lanes + 1
			words = append(words, uint64(entry), number, 0, number, uint64(returned), number)
		}
		chunk := record.Chunk{Kind: record.BlockChunk, Lane: uint32(i % lanes), Position: i / lanes * uint64(len(words))}
		Check(t, tracefile.Pack(&chunk, words, record.DrainWords, func(data []byte) error {
			if i == damaged {
				data[len(data)/2]++
			}
			appendChunk(t, file, chunk, data)
			return nil
		}))
	}

	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, cores := range []int{1, 4} {
		runtime.GOMAXPROCS(cores)
		unfinished := Got(tracefile.Open(path))
		Got(unfinished.Next())
		Check(t, unfinished.Close())

		var count, last uint64
		r := counting.Each(t, path, func(c *tracefile.Call) {
			if c.End <= last || c.Args[0] != c.End {
				t.Fatalf("call %d, with the argument %d, follows call %d", c.End, c.Args[0], last)
			}
			count, last = count+1, c.End
		})
		if warnings := r.Warnings(); count != (lanes*blocks-1)*callsInBlock || len(warnings) != 1 {
			t.Fatalf("%d cores read %d calls: %q", cores, count, warnings)
		}
		Contains(t, r.Warnings()[0], "damaged parts were skipped (1)")
	}
}
