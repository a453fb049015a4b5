package bench

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/loader"
)

// object is a buffer or an image, whose elements are 32-bit pixels.
type object interface {
	cl.Memory[uint32]
	Write(*cl.Queue, []uint32, ...cl.TransferOption) error
	Read(*cl.Queue, []uint32, ...cl.TransferOption) error
	CopyFrom(*cl.Queue, cl.Memory[uint32], ...cl.TransferOption) error
	Close() error
}

func newObject(c *cl.Context, kind string, n int) (object, error) {
	if kind == "buffer" {
		return cl.NewBuffer[uint32](c, n)
	}
	side := int(math.Sqrt(float64(n)))
	return cl.NewImage[uint32](c, cl.RGBA8, cl.Shape2D(side, side))
}

// rig holds the host memory that all measurements share.
type rig struct {
	q                      *cl.Queue
	want, ordinary, pinned []uint32
	round                  uint32
}

func (r *Result) measureTransfers(q *cl.Queue, sizes []int, progress Progress) error {
	most := slices.Max(sizes) / 4
	pinned, err := cl.NewPinned[uint32](q.Context(), most)
	if err != nil {
		return err
	}
	g := &rig{q: q, want: make([]uint32, most), ordinary: make([]uint32, most), pinned: pinned.Slice()}
	for _, kind := range []string{"buffer", "image"} {
		rows := []Transfer{}
		for _, direction := range []string{"write", "read"} {
			for _, path := range []string{"ordinary", "staged", "pinned", "mapped"} {
				rows = append(rows, Transfer{Object: kind, Direction: direction, Path: path})
			}
		}
		for _, t := range append(rows, Transfer{Object: kind, Direction: "copy", Path: "device"}) {
			line := fmt.Sprintf("%-24s", t.name())
			for _, t.Bytes = range sizes {
				switch err := g.measure(&t); {
				case errors.Is(err, errors.ErrUnsupported), errors.Is(err, loader.CL_INVALID_IMAGE_SIZE):
					line += fmt.Sprintf("%10s", "-")
				case err != nil:
					return fmt.Errorf("%s, of %s: %w", t.name(), text.Bytes(uint64(t.Bytes)), err)
				default:
					r.Transfers, line = append(r.Transfers, t), line+fmt.Sprintf("%10.2f", t.Rate)
				}
			}
			progress(line)
		}
	}
	return nil
}

// measure sets a transfer's Rate. It moves new data each time, so that the leftovers of an earlier transfer cannot pass the check.
func (g *rig) measure(t *Transfer) (err error) {
	n := t.Bytes / 4
	want, host, check := g.want[:n], g.ordinary[:n], g.ordinary[:n]
	if t.Path == "pinned" {
		host = g.pinned[:n]
	}
	g.round++
	for i := range want {
		want[i] = (uint32(i) + g.round) * 2654435761
	}
	m, err := newObject(g.q.Context(), t.Object, n)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, m.Close()) }()

	operation := func() error { return g.move(m, host, t) }
	switch t.Direction {
	case "write":
		copy(host, want)
	case "read":
		err, check = m.Write(g.q, want), host
	default:
		source, failure := newObject(g.q.Context(), t.Object, n)
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, source.Close()) }()
		err, operation = source.Write(g.q, want), func() error { return errors.Join(m.CopyFrom(g.q, source), g.q.Finish()) }
	}
	if err != nil {
		return err
	}
	took, err := median(operation)
	if err == nil && t.Direction != "read" {
		clear(check)
		err = m.Read(g.q, check)
	}
	if err == nil && !slices.Equal(check, want) {
		err = fmt.Errorf("the data came back changed from %q: the driver or the device is at fault", g.q.Device())
	}
	t.Rate = float64(t.Bytes) / float64(max(took, 1))
	return err
}

func (g *rig) move(m object, host []uint32, t *Transfer) error {
	access := cl.Overwriting
	exchange := func(mapped, host []uint32) { copy(mapped, host) }
	if t.Direction == "read" {
		access, exchange = cl.Reading, func(mapped, host []uint32) { copy(host, mapped) }
	}
	switch image, isImage := m.(*cl.Image[uint32]); {
	case t.Path != "mapped" && t.Direction == "read":
		return m.Read(g.q, host, cl.Staged(t.Path == "staged"))
	case t.Path != "mapped": // a write may return before the data has arrived
		return errors.Join(m.Write(g.q, host, cl.Staged(t.Path == "staged")), g.q.Finish())
	case isImage:
		width, height, _ := image.Size()
		return image.Map(g.q, access, func(pixels []uint32, pitch, _ int) error {
			for y := range height {
				exchange(pixels[y*pitch:][:width], host[y*width:][:width])
			}
			return nil
		})
	}
	return m.(*cl.Buffer[uint32]).Map(g.q, access, func(mapped []uint32) error {
		exchange(mapped, host)
		return nil
	})
}
