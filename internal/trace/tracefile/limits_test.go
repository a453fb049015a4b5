package tracefile

import (
	"path/filepath"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

func newTrace(t *testing.T) *Collector {
	c := Got(newCollector(filepath.Join(t.TempDir(), "t"), record.Replace))
	t.Cleanup(c.close)
	return c
}

func TestHugeChunkIsRefused(t *testing.T) {
	c := newTrace(t)
	Check(t, c.append(record.Chunk{Kind: record.ProcessNote}, make([]byte, maxChunkBytes+1)))
	_, err := Open(c.path)
	Fails(t, err, nil, "past the limit of 4 MiB")
}

func TestSmallFileThatUnpacksWithoutEndIsRefused(t *testing.T) {
	c, words := newTrace(t), make([]uint64, record.DrainWords)
	for at := 0; at < len(words); at += record.MaxRecordWords {
		words[at], words[at+record.TimeWord] = uint64(record.NewHead(record.More, api.Flush, 0, 0).WithWords(record.MaxRecordWords)), uint64(at)
	}
	chunk := record.Chunk{Kind: record.BlockChunk}
	Check(t, pack(&chunk, words, record.DrainWords, func(data []byte) error {
		for chunk.Lane = range 10_000 {
			Check(t, c.append(chunk, data[record.ChunkSize:]))
		}
		return nil
	}))
	r := Got(Open(c.path))
	_, err := r.Next()
	Fails(t, err, nil, "the limit of 1 GiB")
	Check(t, r.Close())
}
