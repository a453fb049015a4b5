package collect

import (
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/include"
)

// serveRequest stores the files that a build includes, if one is waiting for that: see [record.Lane.RequestHeaders].
func (c *Collector) serveRequest() {
	slot := &c.file.Front().Losses.Request
	if c.file.Front().Losses.Kind != record.LossChunk || slot.Load() == 0 {
		return
	}
	request := slot.Load()
	defer slot.CompareAndSwap(request, 0)
	process, texts := c.readRequest(request)
	options := texts[record.RequestedOptions]
	onDisk, noted := include.OnDisk(texts[record.RequestedDirectory], options), map[string]bool{}
	piece := new(record.Piece)
	// A source that is too large for this is too large for a replay, which says so.
	_, _ = include.Flatten(texts[record.RequestedSource], options, func(d include.Directive) (include.File, bool) {
		file, found := onDisk(d)
		if found && !noted[d.Key()] {
			noted[d.Key()] = true
			c.storeHeader(process, request, d, file, piece)
		}
		return file, found
	})
}

// readRequest follows a request's chunks from the last to the first.
func (c *Collector) readRequest(offset uint64) (process uint32, texts [record.RequestedTexts]string) {
	var parts [record.RequestedTexts][]string
	for offset != 0 {
		var chunk record.Chunk
		c.file.ReadAt(record.Bytes(&chunk), offset)
		if chunk.Kind != record.RequestChunk || chunk.Check != chunk.Expected() || chunk.Span >= record.RequestedTexts || chunk.Position >= offset {
			break
		}
		text := c.file.ReadAt(make([]byte, min(chunk.Size, record.PieceBytes)), offset+uint64(record.ChunkSize))
		parts[chunk.Span] = append(parts[chunk.Span], string(text))
		process, offset = chunk.Process, chunk.Position
	}
	for i := range parts {
		slices.Reverse(parts[i])
		texts[i] = strings.Join(parts[i], "")
	}
	return process, texts
}

func (c *Collector) storeHeader(process uint32, request uint64, d include.Directive, file include.File, piece *record.Piece) {
	var digests []byte
	for part := range slices.Chunk([]byte(file.Text), record.PieceBytes) {
		digest := record.DigestOf(part)
		if c.file.Store(piece, copy(piece.Bytes[:], part), digest) != 0 {
			return
		}
		digests = append(digests, record.Bytes(&digest)...)
	}
	var n record.Note
	n.Number(record.NumberField, request)
	n.Number(record.OffsetField, uint64(len(file.Text)))
	n.Text(record.DigestsField, digests)
	n.Text(record.NameField, []byte(d.Key()))
	n.Text(record.PathField, []byte(file.Path))
	c.file.WriteAbout(process, record.HeaderNote, &n)
}
