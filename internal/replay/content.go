package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/replay/device"
	"github.com/cleat-cl/cleat/internal/replay/script"
	"github.com/cleat-cl/cleat/internal/trace/element"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// content is bytes that may be too many to hold, and so are handled in the pieces that a capture has. Equal digests spare reading them.
type content interface {
	digests() ([]record.Digest, error)
	piece(index int) ([]byte, error)
}

// place is content on a device.
type place struct {
	on *player
	device.Region
}

func (p place) digests() ([]record.Digest, error) { return p.on.Digests(p.Region) }
func (p place) piece(index int) ([]byte, error)   { return p.on.Read(p.Region, index) }

// take makes the place hold some content of its size.
func (p place) take(from content) error {
	if source, ok := from.(place); ok && source.on == p.on {
		return p.on.Copy(device.Copy{From: source.Region, To: p.Region, Size: p.Size()})
	}
	indexes, err := differingPieces(from, p)
	for _, i := range indexes {
		data, err := from.piece(i)
		if err == nil {
			err = p.on.Write(p.Region, uint64(i)*record.PieceBytes, data)
		}
		if err != nil {
			return err
		}
	}
	return err
}

// clone returns a copy on the same device.
func (p place) clone() (place, error) {
	clone, err := p.on.scratch(p.Size())
	if err == nil {
		err = clone.take(p)
	}
	return clone, err
}

// captured is content in the capture.
type captured struct {
	store *tracefile.Store
	blob  *tracefile.Blob
}

func (c captured) digests() ([]record.Digest, error) { return c.blob.Digests(), nil }
func (c captured) piece(index int) ([]byte, error)   { return c.store.Piece(c.blob, index) }

// spill is a temporary file, for content that has to outlast a driver.
type spill struct {
	file *os.File
	end  int64
}

// spilled is content in a spill.
type spilled struct {
	*io.SectionReader
	sums []record.Digest
}

func (s *spilled) digests() ([]record.Digest, error) { return s.sums, nil }

func (s *spilled) piece(index int) ([]byte, error) {
	offset := int64(index) * record.PieceBytes
	data := make([]byte, min(s.Size()-offset, record.PieceBytes))
	_, err := s.ReadAt(data, offset)
	return data, err
}

func (s *spill) keep(from place) (kept *spilled, err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "cleat-data-"); err != nil {
			return nil, fmt.Errorf("cannot keep the launch's data: %w: set TMPDIR to a directory with room", err)
		}
		_ = os.Remove(s.file.Name()) // where an open file cannot be removed, close does it
	}
	kept = &spilled{SectionReader: io.NewSectionReader(s.file, s.end, int64(from.Size()))}
	for i := 0; uint64(i)*record.PieceBytes < from.Size(); i++ {
		data, err := from.piece(i)
		if err != nil {
			return nil, err
		}
		if _, err := s.file.WriteAt(data, s.end); err != nil {
			return nil, fmt.Errorf("cannot keep the launch's data: %w: set TMPDIR to a directory with room", err)
		}
		s.end, kept.sums = s.end+int64(len(data)), append(kept.sums, record.DigestOf(data))
	}
	return kept, nil
}

func (s *spill) close() {
	if s.file != nil {
		_, _ = s.file.Close(), os.Remove(s.file.Name()) // nothing is kept
	}
}

func differingPieces(a, b content) (indexes []int, err error) {
	first, err := a.digests()
	second, otherErr := b.digests()
	if err = errors.Join(err, otherErr); err != nil {
		return nil, err
	}
	for i := range min(len(first), len(second)) {
		if first[i] != second[i] {
			indexes = append(indexes, i)
		}
	}
	return indexes, nil
}

// argument is one of a launch's arguments that has a view.
type argument struct {
	step  *script.Step
	index int
}

func (a argument) view() *device.View { return a.step.Launch.Arguments[a.index].View }

// viewsOf returns a launch's arguments that have views, without those that repeat one.
func viewsOf(step *script.Step) (all []argument) {
	for i, a := range step.Launch.Arguments {
		if a.View != nil && !slices.ContainsFunc(all, func(b argument) bool { return b.view().Region == a.View.Region }) {
			all = append(all, argument{step, i})
		}
	}
	return all
}

// name returns words such as "argument 1 (float* out)".
func (p *player) name(a argument) string {
	if parameter := p.parameter(a.step.Launch, a.index); parameter.Name != "" {
		return fmt.Sprintf("argument %d (%s %s)", a.index, parameter.Type, parameter.Name)
	}
	return fmt.Sprintf("argument %d", a.index)
}

// mayWrite is false if every parameter that is given the argument's view is declared not to be written.
func (p *player) mayWrite(a argument) bool {
	for i, other := range a.step.Launch.Arguments {
		if other.View != nil && other.View.Region == a.view().Region && !p.parameter(a.step.Launch, i).ReadOnly {
			return true
		}
	}
	return false
}

// difference is how two contents differ.
type difference struct {
	element.Comparison
	of        uint64 // elements
	isImage   bool
	pitches   api.Box // of an image
	identical bool    // not even a byte differs
}

// compare compares two contents whose bytes lie in a box. That is counted from the start of element 0 of an argument.
// The argument's step is nil if the type of the bytes is not known.
func (p *player) compare(got, want content, box api.Box, a argument) (*difference, error) {
	d := &difference{Comparison: element.Comparison{Type: element.Bytes, Tolerance: p.session.Tolerance}}
	indexes, err := differingPieces(got, want)
	if d.identical = indexes == nil; d.identical || err != nil {
		return d, err
	}
	if a.step != nil {
		if t := cmp.Or(p.typeOf(a.step.Launch, a.index), element.Bytes); t.Fields != nil {
			d.Type = t
		}
		d.isImage, d.pitches = a.view().Image != nil, a.view().Box
	}
	d.of = (box.Size() + d.Type.Size - 1) / d.Type.Size
	for _, i := range indexes {
		first, err := got.piece(i)
		second, otherErr := want.piece(i)
		if err = errors.Join(err, otherErr); err != nil {
			return nil, err
		}
		for at := uint64(0); at < uint64(len(first)); {
			offset, run := box.Locate(uint64(i)*record.PieceBytes + at)
			end := min(at+run, uint64(len(first)))
			d.Add(offset, first[at:end], second[at:end])
			at = end
		}
	}
	return d, nil
}

// compareViews compares two versions of all of an argument.
func (p *player) compareViews(got, want content, a argument) (*difference, error) {
	box := a.view().Box
	box.Offset = 0
	return p.compare(got, want, box, a)
}

// describe returns a line such as "element 5 is 1.5 on A, and 2 on B; 3 of 100 elements differ".
func (d *difference) describe(gotWhere, wantWhere string) string {
	noun, which := "element", fmt.Sprintf("element %d", d.Index())
	switch row := d.Offset / max(d.pitches.RowPitch, 1); {
	case d.isImage && d.pitches.Slices > 1:
		noun, which = "pixel", fmt.Sprintf("pixel (%d, %d, %d)", d.Offset%d.pitches.RowPitch/d.Type.Size, row%d.pitches.Rows, row/d.pitches.Rows)
	case d.isImage:
		noun, which = "pixel", fmt.Sprintf("pixel (%d, %d)", d.Offset%d.pitches.RowPitch/d.Type.Size, row)
	case d.Type == element.Bytes:
		noun, which = "byte", fmt.Sprintf("byte %d", d.Index())
	}
	if d.Field.Name != "" {
		which += " (" + strings.TrimPrefix(d.Field.Name, ", ") + ")"
	}
	verb := "differ"
	if d.Count == 1 {
		verb = "differs"
	}
	line := fmt.Sprintf("%s is %s %s, and %s %s; %d of %s %s", which, d.Got, gotWhere, d.Want, wantWhere, d.Count, text.Count(d.of, noun), verb)
	if d.Field.Kind == element.Float && d.Tolerance != 0 {
		line += fmt.Sprintf(" by more than the tolerance of %g", d.Tolerance.For(d.Field.Scalar))
	}
	return line
}
