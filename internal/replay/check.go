package replay

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/replay/device"
	"github.com/cleat-cl/cleat/internal/replay/script"
)

// A program may read back bytes that nothing has written, such as padding, and those hold anything in the capture.
// The calls do not show which bytes a kernel writes. So if a read differs, the capture is replayed again on two instances of the
// device, whose new memory has different fillings. Bytes that still hold each instance's filling were never written.

// otherFilling is far from 0 as an integer, and an ordinary number in each floating-point type.
const otherFilling = 0x3c

// mismatch is a read that differs from the capture.
type mismatch struct {
	step   *script.Step
	writer writer
	*difference
	sum   record.Digest // of all that the replay has read
	cause string        // a sentence, or ""
}

// maxMismatches is how many reads are kept in detail.
const maxMismatches = 1 << 14

func (s *session) checkAgainstCapture() error {
	target, err := s.find(s.Device)
	if err != nil {
		return err
	}
	p, err := s.open(target, s.Change)
	if err != nil {
		return err
	}
	if s.report.Device = describeDevice(p); s.checkBinaries(p, nil) != nil {
		return errReported
	}
	mismatches, last, failure := s.replayAndCheck(p)
	if len(mismatches) > 0 && !p.IsDead() {
		if confirmed, err := s.checkAgain(p, mismatches, last); err == nil {
			mismatches = confirmed
		}
	}
	for _, index := range slices.Sorted(maps.Keys(mismatches)) {
		s.reportMismatch(p, mismatches[index])
	}
	return failure
}

// replayAndCheck returns the reads that differ by the indexes of their steps, and the last such index.
func (s *session) replayAndCheck(p *player) (mismatches map[int]*mismatch, last int, err error) {
	mismatches = map[int]*mismatch{}
	history := writers{}
	err = s.eachStep("replaying", func(index int, step *script.Step) (bool, error) {
		if step.Kind != script.Check {
			if err := p.play(step); err != nil {
				return false, err
			}
			if history.note(p, step); step.Kind == script.Run {
				s.report.Launches++
			}
			return true, nil
		}
		m, err := p.check(step, history, captured{s.script.Store, &step.Data})
		switch {
		case err != nil:
		case step.Unknown || m != nil && step.Unsure:
			s.report.ReadsUnchecked++
		case m != nil:
			if last = index; len(mismatches) < maxMismatches {
				mismatches[index] = m
			}
			fallthrough
		default:
			s.report.Reads++
			s.report.BytesRead += step.Data.Size
		}
		return true, err
	})
	return mismatches, last, err
}

// check returns nil if a read gets what is expected.
func (p *player) check(step *script.Step, history writers, expected content) (*mismatch, error) {
	if err := p.provideFor(step); err != nil || step.Unknown {
		return nil, p.failure(step, err)
	}
	got, w := place{p, step.From.OnDevice()}, history.of(step.From)
	box := step.From.Box
	box.Offset -= w.start
	d, err := p.compare(got, expected, box, w.argument)
	if err != nil || d.Count == 0 {
		return nil, p.failure(step, err)
	}
	sum, err := sumOf(got)
	return &mismatch{step: step, writer: w, difference: d, sum: sum}, p.failure(step, err)
}

func sumOf(c content) (record.Digest, error) {
	digests, err := c.digests()
	var all []byte
	for i := range digests {
		all = append(all, record.Bytes(&digests[i])...)
	}
	return record.DigestOf(all), err
}

// checkAgain returns the reads that differ in bytes which were written. It fails if the other filling leads a kernel astray.
func (s *session) checkAgain(p *player, suspects map[int]*mismatch, last int) (map[int]*mismatch, error) {
	twin, err := s.open(p.target, p.change)
	if err != nil {
		return nil, err
	}
	defer twin.Close()
	twin.filling, twin.isQuiet, p.isQuiet = otherFilling, true, true
	if err := p.freeAll(); err != nil {
		return nil, err
	}
	confirmed, history := map[int]*mismatch{}, writers{}
	err = s.eachStep("looking for unwritten bytes", func(index int, step *script.Step) (bool, error) {
		if err := errors.Join(p.play(step), twin.play(step)); err != nil {
			return false, err
		}
		history.note(p, step)
		first := suspects[index]
		if first == nil && (len(suspects) < maxMismatches || step.Kind != script.Check || step.Unsure) {
			return index < last, nil
		}
		here, there := place{p, step.From.OnDevice()}, place{twin, step.From.OnDevice()}
		m, err := p.check(step, history, &withoutUnwritten{captured{s.script.Store, &step.Data}, here, there})
		sum, sumErr := sumOf(here)
		switch {
		case err != nil || sumErr != nil:
			return false, errors.Join(err, sumErr)
		case first != nil && sum != first.sum && m == nil:
			m, first.cause = first, differsFromItself
		case m == nil:
			return index < last, nil
		case first != nil && sum != first.sum:
			m.cause = differsFromItself
		case m.dependsOn(there):
			m.cause = "It changes with the content of memory that nothing has written."
		}
		confirmed[index] = m
		return index < last && len(confirmed) < maxMismatches, nil
	})
	return confirmed, err
}

const differsFromItself = "The result differs from itself: two replays on this device disagree, as with a race, or with atomics whose order matters."

// dependsOn reports whether the first number that differs is another one with the other filling.
func (m *mismatch) dependsOn(there place) bool {
	at := device.Region{Memory: there.Memory, Box: api.Range(m.writer.start+m.Offset, m.Field.Size)}
	if m.step.From.Image != nil { // only whole pixels can be read
		at.Offset, at.Width = at.Offset-at.Offset%m.step.From.Image.PixelSize, m.step.From.Image.PixelSize
		at.Box = api.Range(at.Offset, at.Width)
	}
	data, err := there.on.Read(at, 0)
	return err == nil && m.Field.Format(data[m.writer.start+m.Offset-at.Offset:]) != m.Got
}

// withoutUnwritten is captured content in which the bytes that were never written equal those of the replay.
type withoutUnwritten struct {
	captured
	zeroed, filled place
}

func (w *withoutUnwritten) piece(index int) ([]byte, error) {
	expected, err := w.captured.piece(index)
	zeroed, zeroedErr := w.zeroed.piece(index)
	filled, filledErr := w.filled.piece(index)
	if err = errors.Join(err, zeroedErr, filledErr); err != nil || bytes.Equal(zeroed, filled) {
		return expected, err
	}
	for i := range expected {
		if zeroed[i] == 0 && filled[i] == otherFilling {
			expected[i] = 0
		}
	}
	return expected, nil
}

func (s *session) reportMismatch(p *player, m *mismatch) {
	s.report.ReadsDiffering++
	kernel := ""
	if m.writer.step != nil {
		kernel = m.writer.step.Launch.Kernel
	}
	f, isNew := s.findings.At(m.step.At, ResultDiffers, finding.Error, kernel)
	if !isNew {
		return
	}
	f.Headline(m.step.At, "gets other data on %s than it did in the capture", p)
	f.Say("%s", m.describe("here", "in the capture"))
	f.Say("It reads %s.", m.step.From.Storage)
	f.Fix = "look for a write that is not ordered with this read, or for host memory that changed while a transfer was pending"
	if w := m.writer; w.step != nil {
		f.Say("The last launch that could write those bytes is %s, by %s, as %s.", w.step.Launch.Name(), w.step.At, p.name(w.argument))
		captured := s.survey.platform
		if p.Platform == captured {
			captured = s.survey.device
		}
		f.Fix = fmt.Sprintf("find the first launch that differs: cleat replay --device %s --compare %s %s\nif none does, their rounding has added up",
			text.ShellWord(p.Name), text.ShellWord(captured), text.ShellWord(s.script.Path))
		if p.Name == s.survey.device && p.change == nil {
			f.Fix = "look for a race, or for a read of memory that nothing wrote: cleat sanitize " + text.ShellWord(s.script.Path)
		} else if p.Name == s.survey.device {
			f.Fix = "find the first launch that differs: add --compare " + text.ShellWord(p.Name)
		}
	}
	if m.cause != "" {
		f.Say("%s", m.cause)
	}
	if len(s.survey.devices) > 1 {
		f.Say("The program used %d devices, and all their commands are replayed on this one.", len(s.survey.devices))
	}
}

// writer is the launch that could last write some bytes. It tells their type.
type writer struct {
	argument
	start, end uint64 // of its element 0 and of its end, in the storage
}

// writers has the last few writers of each storage, newest first.
type writers map[device.MemoryID][]writer

func (h writers) note(p *player, step *script.Step) {
	switch step.Kind {
	case script.Free:
		delete(h, step.To.ID)
	case script.Run:
		for _, a := range viewsOf(step) {
			if v := a.view(); p.mayWrite(a) || h[v.Memory] == nil {
				h.add(v.Memory, writer{a, v.Offset, v.End()})
			}
		}
	case script.Copy: // element 0 is then taken to be the first that is copied
		if w := h.of(step.From); w.step != nil {
			h.add(step.To.ID, writer{w.argument, step.To.Offset, step.To.End()})
		}
	}
}

func (h writers) add(id device.MemoryID, w writer) {
	const kept = 64
	others := slices.DeleteFunc(h[id], func(other writer) bool { return other.start >= w.start && other.end <= w.end })
	h[id] = slices.Insert(others[:min(len(others), kept)], 0, w)
}

// of returns a zero writer if there is none.
func (h writers) of(r script.Region) writer {
	for _, w := range h[r.ID] {
		if w.start <= r.Offset && r.Offset < w.end {
			return w
		}
	}
	for _, w := range h[r.ID] { // a read of several sub-buffers at once
		if w.start < r.End() && r.Offset < w.end {
			return writer{argument: w.argument}
		}
	}
	return writer{}
}
