package replay

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/cleat-cl/cleat/internal/analysis/hazards"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/replay/device"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// To see whether a launch touches some bytes, it runs once as it is, and once with those bytes changed. A byte that it leaves alone
// comes out as it went in, both times. If anything else comes out differently, the launch has read them.

// maxContested is how many of a suspicion's bytes are examined.
const maxContested = 16 << 20

// footprint is what a launch does to some contested bytes.
type footprint struct {
	written []bool
	reads   bool
	// isUnsteady says that the launch differs from itself, so that reads is not known.
	isUnsteady bool
}

// errCannotJudge leaves a suspicion as it is.
var errCannotJudge = errors.New("the launch cannot be examined")

func (z *sanitizer) judge(s *hazards.Suspicion, taken map[model.LaunchName]*isolated) error {
	z.Progress("examining commands that are not ordered", 0, 0)
	contested := api.Range(s.Bytes.Offset, min(s.Bytes.Size(), maxContested))
	examine := func(u *hazards.Use, changed []bool) (footprint, error) {
		return z.examine(taken[launchOf(u)], u, contested, changed)
	}
	isReal, err := judgeUses(&s.Earlier, &s.Later, contested, examine)
	switch {
	case err == nil:
		z.confirmed[s] = isReal
	case !errors.Is(err, errCannotJudge) && !isDeviceError(err):
		return err
	}
	return nil
}

func judgeUses(a, b *hazards.Use, contested api.Box, examine func(*hazards.Use, []bool) (footprint, error)) (bool, error) {
	if a.Kernel != "" && b.Kernel == "" {
		a, b = b, a
	}
	if a.Kernel == "" {
		f, err := examine(b, maskOf(a.Box, contested))
		if b.Writes = slices.Contains(f.written, true); err == nil && !b.Writes && a.Writes && f.isUnsteady {
			err = errCannotJudge
		}
		return b.Writes || a.Writes && f.reads, err
	}
	for _, pair := range [][2]*hazards.Use{{a, b}, {b, a}} {
		writer, other := pair[0], pair[1]
		first, err := examine(writer, maskOf(contested, contested))
		if writer.Writes = slices.Contains(first.written, true); err != nil {
			return false, err
		} else if !writer.Writes {
			continue
		}
		second, err := examine(other, first.written)
		if other.Writes = slices.Contains(second.written, true); other.Writes || second.reads || err != nil {
			return true, err
		}
	}
	return false, nil
}

// maskOf says for each contested byte whether it lies in a box.
func maskOf(box, contested api.Box) []bool {
	mask := make([]bool, contested.Size())
	for position := uint64(0); position < box.Size(); {
		offset, run := box.Locate(position)
		for at := max(offset, contested.Offset); at < min(offset+run, contested.End()); at++ {
			mask[at-contested.Offset] = true
		}
		position += run
	}
	return mask
}

// examine returns what a launch does to those of the contested bytes that are marked as changed.
func (z *sanitizer) examine(one *isolated, u *hazards.Use, contested api.Box, changed []bool) (f footprint, err error) {
	if one == nil || u.Argument >= len(one.step.Launch.Arguments) {
		return f, errCannotJudge
	}
	view := one.step.Launch.Arguments[u.Argument].View
	if view == nil || view.End()-view.Offset != u.End()-u.Offset {
		return f, errCannotJudge
	}
	p, local := z.p, one.step.Launch.Local
	if p.IsDead() {
		err = p.restart()
	}
	if err = errors.Join(err, p.freeAll()); err != nil {
		return f, p.failure(one.step, err)
	}
	where := place{p, device.Region{Memory: view.Memory, Box: api.Range(view.Offset+contested.Offset-u.Offset, contested.Size())}}
	input, normal, outputs, took, err := runNormally(one, where)
	if err != nil {
		return f, p.failure(one.step, err)
	}
	if _, err = one.run(p, local); err != nil {
		return f, err
	}
	_, d, err := firstDifference(p, p, outputs)
	if f.isUnsteady = d != nil; err != nil {
		return f, err
	}

	disturbed := slices.Clone(input)
	f.written = make([]bool, len(input))
	for i := range input {
		if changed[i] {
			disturbed[i] ^= 1
			f.written[i] = normal[i] != input[i]
		}
	}
	result, err := runDisturbed(one, where, disturbed, took)
	if p.IsDead() || isFault(err) { // it has taken them for an index, or for the length of a loop
		p.Close()
		f.reads = true
		return f, nil
	} else if err != nil {
		return f, p.failure(one.step, err)
	}
	for i := range input {
		if changed[i] {
			f.written[i], result[i] = f.written[i] || result[i] != disturbed[i], normal[i]
		}
	}
	if err = writeAll(where, result); err == nil {
		_, d, err = firstDifference(p, p, outputs)
	}
	f.reads = d != nil && !f.isUnsteady
	return f, p.failure(one.step, err)
}

// runNormally returns the bytes in a place before and after a launch, all its outputs, and how long it takes.
func runNormally(one *isolated, where place) (input, output []byte, outputs []output, took time.Duration, err error) {
	began := time.Now()
	if err = one.load(where.on); err == nil {
		input, err = readAll(where)
	}
	if err == nil {
		_, err = where.on.launch(one.step, one.step.Launch.Launch)
	}
	if err == nil {
		output, err = readAll(where)
	}
	if err == nil {
		outputs, err = one.keepOutputs(where.on)
	}
	return input, output, outputs, time.Since(began), err
}

func runDisturbed(one *isolated, where place, input []byte, usual time.Duration) ([]byte, error) {
	p := where.on
	if err := errors.Join(one.load(p), writeAll(where, input)); err != nil {
		return nil, err
	}
	defer func(timeout time.Duration) { p.Timeout = timeout }(p.Timeout)
	p.Timeout = min(p.Timeout, max(10*time.Second, 20*usual))
	if _, err := p.launch(one.step, one.step.Launch.Launch); err != nil {
		return nil, err
	}
	return readAll(where)
}

func readAll(from place) ([]byte, error) {
	var all bytes.Buffer
	for i := 0; uint64(all.Len()) < from.Size(); i++ {
		data, err := from.piece(i)
		if all.Write(data); err != nil {
			return nil, err
		}
	}
	return all.Bytes(), nil
}

func writeAll(to place, data []byte) (err error) {
	for position := 0; position < len(data) && err == nil; position += record.PieceBytes {
		err = to.on.Write(to.Region, uint64(position), data[position:min(position+record.PieceBytes, len(data))])
	}
	return err
}
