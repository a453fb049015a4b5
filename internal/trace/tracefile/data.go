package tracefile

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// Data is host memory that a capture has recorded during a call.
type Data struct {
	record.Data
	Blob
}

// Captures returns the data of a call, in the order in which it was captured. It outlasts the call.
func (c *Call) Captures() (all []Data) {
	var head []byte
	var digests []byte
	finish := func() {
		if len(all) > 0 {
			d := &all[len(all)-1]
			copy(record.Bytes(&d.Data), head)
			d.Size, d.Pieces = d.Host.Size(), parseDigests(digests)
		}
		head, digests = head[:0], digests[:0]
	}
	for item, data := range c.Items() {
		switch tag := item.Tag(); {
		case tag == record.DataItem:
			finish()
			all, head = append(all, Data{}), append(head, data...)
		case len(all) == 0:
		case tag == record.BytesItem:
			all[len(all)-1].Inline = append(all[len(all)-1].Inline, data...)
		case tag == record.PieceItem:
			digests = append(digests, data...)
		}
	}
	finish()
	return all
}

func parseDigests(data []byte) (digests []record.Digest) {
	for ; len(data) >= 16; data = data[16:] {
		digests = append(digests, record.Digest{Number(data), Number(data[8:])})
	}
	return digests
}

// HeaderBlob returns the content of the file that a HeaderNote describes.
func (n Note) HeaderBlob() Blob {
	return Blob{Size: n.Number(record.OffsetField), Pieces: parseDigests([]byte(n.Text(record.DigestsField)))}
}

// Blob is captured bytes: either themselves, or the digests of their pieces.
type Blob struct {
	Size   uint64
	Inline []byte
	Pieces []record.Digest
}

// IsWhole is false if the program's memory could not all be read, or the capture has stopped.
func (c *Blob) IsWhole() bool {
	if c.Inline != nil {
		return uint64(len(c.Inline)) == c.Size && c.Pieces == nil
	}
	return c.Size <= 1<<62 && uint64(len(c.Pieces)) == (c.Size+record.PieceBytes-1)/record.PieceBytes
}

// Digests returns the digest of each piece, also for content that is inline.
func (c *Blob) Digests() []record.Digest {
	if c.Inline != nil {
		return []record.Digest{record.DigestOf(c.Inline)}
	}
	return c.Pieces
}

// Equal reports whether two contents are the same bytes.
func (c *Blob) Equal(other *Blob) bool {
	return c.Size == other.Size && slices.Equal(c.Digests(), other.Digests())
}

// CaptureEnd returns the ticks at which a capture had to stop, or 0, and a clause that can follow "because".
func (r *Reader) CaptureEnd() (ticks uint64, reason string) { return CaptureEnd(&r.scanner.Front) }

// CaptureEnd is [Reader.CaptureEnd] for a trace that is being written.
func CaptureEnd(front *record.Front) (ticks uint64, reason string) {
	if front.Losses.Kind != record.LossChunk {
		return 0, ""
	}
	_, reason = Explain(record.Cause(front.Losses.CaptureCause.Load()))
	return front.Losses.CaptureEnd.Load(), strings.TrimSuffix(reason, ", or use --max-size")
}

// OldestOpen returns the ticks at which the oldest of some calls began that are still to come from Next, and whether there is one.
// It sees the calls that began before the one which Next has last returned.
func (r *Reader) OldestOpen(counts func(api.ID) bool) (ticks uint64, found bool) {
	consider := func(calls []*Call) {
		for _, c := range calls {
			if c.Known() && counts(c.Func) && (!found || c.Start < ticks) {
				ticks, found = c.Start, true
			}
		}
	}
	for _, l := range r.lanes {
		consider(l.Open())
	}
	consider(r.inFlight)
	return ticks, found
}

// Store finds the pieces of a capture. It takes 24 bytes of memory for each.
type Store struct {
	file   Content
	places []place // by digest
	buffer []byte
}

type place struct {
	digest record.Digest
	offset int64
}

func (p place) compare(digest record.Digest) int {
	return cmp.Or(cmp.Compare(p.digest[0], digest[0]), cmp.Compare(p.digest[1], digest[1]))
}

// Store lists the trace's pieces. It can be used until the Reader is closed.
func (r *Reader) Store() (*Store, error) {
	scanner, err := NewScanner(r.scanner.file)
	if err != nil {
		return nil, err
	}
	s := &Store{file: r.scanner.file}
	for c := range scanner.Chunks {
		if c.Kind == record.PieceChunk {
			s.places = append(s.places, place{c.Digest(), c.payload()})
		}
	}
	slices.SortFunc(s.places, func(a, b place) int { return a.compare(b.digest) })
	return s, scanner.Err
}

// ErrDamagedData is wrapped by the errors of a Store.
var ErrDamagedData = errors.New("the capture is damaged or cut short")

// Piece returns the piece with an index. It lasts until the next call, and the caller may change it.
func (s *Store) Piece(c *Blob, index int) ([]byte, error) {
	if c.Inline != nil {
		s.buffer = append(s.buffer[:0], c.Inline...)
		return s.buffer, nil
	}
	digest, size := c.Pieces[index], int(min(c.Size-uint64(index)*record.PieceBytes, record.PieceBytes))
	i, found := slices.BinarySearchFunc(s.places, digest, place.compare)
	if !found {
		return nil, fmt.Errorf("%w: a piece of its data is missing: get a whole copy, or capture again", ErrDamagedData)
	}
	s.buffer = slices.Grow(s.buffer[:0], size)[:size]
	if _, err := s.file.ReadAt(s.buffer, s.places[i].offset); err != nil || record.DigestOf(s.buffer) != digest {
		return nil, fmt.Errorf("%w: the data at byte %d is not what was captured: get a whole copy, or capture again", ErrDamagedData, s.places[i].offset)
	}
	return s.buffer, nil
}

// Positions yields the index of each piece of some whole content, and the position of its first byte.
func (c *Blob) Positions() iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		for i := 0; i < len(c.Pieces) || i == 0 && c.Inline != nil; i++ {
			if !yield(i, uint64(i)*record.PieceBytes) {
				return
			}
		}
	}
}

// Load returns all of some content, unless it is larger than a limit.
func (s *Store) Load(c *Blob, limit uint64) (all []byte, err error) {
	if !c.IsWhole() {
		return nil, fmt.Errorf("%w: some of its data is missing: capture again", ErrDamagedData)
	}
	if c.Size > limit {
		return nil, fmt.Errorf("it has %d bytes, past the limit of %d MiB", c.Size, limit>>20)
	}
	for i := range c.Positions() {
		piece, err := s.Piece(c, i)
		if err != nil {
			return nil, err
		}
		all = append(all, piece...)
	}
	return all, nil
}
