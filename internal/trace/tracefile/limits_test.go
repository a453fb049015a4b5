package tracefile_test

import (
	"path/filepath"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/trace/collect"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

func newTrace(t *testing.T) (*record.File, string) {
	path := filepath.Join(t.TempDir(), "t")
	file := Got(collect.OpenForWriting(collect.Literal(path), record.Replace))
	t.Cleanup(file.Close)
	return file, path
}

func appendChunk(t *testing.T, file *record.File, chunk record.Chunk, data []byte) {
	if errno := file.Append(&chunk, data); errno != 0 {
		t.Fatal(errno)
	}
}

func TestHugeChunkIsRefused(t *testing.T) {
	file, path := newTrace(t)
	appendChunk(t, file, record.Chunk{Kind: record.ProcessNote}, make([]byte, record.ChunkSize+tracefile.MaxChunkBytes+1))
	_, err := tracefile.Open(path)
	Fails(t, err, nil, "past the limit of 4 MiB")
}

func TestSmallFileThatUnpacksWithoutEndIsRefused(t *testing.T) {
	file, path := newTrace(t)
	words := make([]uint64, record.DrainWords)
	for at := 0; at < len(words); at += record.MaxRecordWords {
		words[at], words[at+record.TimeWord] = uint64(record.NewHead(record.More, api.Flush, 0, 0).WithWords(record.MaxRecordWords)), uint64(at)
	}
	chunk := record.Chunk{Kind: record.BlockChunk}
	Check(t, tracefile.Pack(&chunk, words, record.DrainWords, func(data []byte) error {
		for chunk.Lane = range 10_000 {
			appendChunk(t, file, chunk, data)
		}
		return nil
	}))
	r := Got(tracefile.Open(path))
	_, err := r.Next()
	Fails(t, err, nil, "the limit of 1 GiB")
	Check(t, r.Close())
}
