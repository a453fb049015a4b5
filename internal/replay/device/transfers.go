package device

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/loader"
)

// direction says whether bytes go to the device.
type direction bool

const toDevice, toHost direction = true, false

const (
	// windowBytes is the most that is transferred for the sake of the short rows within it.
	windowBytes = 1 << 20
	shortRow    = 16 << 10
)

// move transfers the content of a box, from a position on.
func (d *driver) move(way direction, m *memory, box api.Box, position uint64, data []byte) (err error) {
	if position > box.Size() || uint64(len(data)) > box.Size()-position {
		return fmt.Errorf("%d bytes at byte %d do not fit into %d", len(data), position, box.Size())
	}
	for len(data) > 0 && err == nil {
		offset, run := box.Locate(position)
		n := min(run, uint64(len(data)))
		if n >= shortRow || n == uint64(len(data)) {
			err = d.moveRange(way, m, offset, data[:n])
		} else {
			n, err = d.moveRows(way, m, box, position, data)
		}
		data, position = data[n:], position+n
	}
	return err
}

// moveRows is move for as many short rows as fit into the window. It returns how many bytes that is.
func (d *driver) moveRows(way direction, m *memory, box api.Box, position uint64, data []byte) (uint64, error) {
	start, _ := box.Locate(position)
	rows := func(use func(inWindow, inData []byte)) (n, end uint64) {
		for n < uint64(len(data)) {
			offset, run := box.Locate(position + n)
			if run = min(run, uint64(len(data))-n); offset+run-start > windowBytes {
				break
			}
			use(d.window[offset-start:][:run], data[n:][:run])
			n, end = n+run, offset+run
		}
		return n, end
	}
	n, end := rows(func(_, _ []byte) {})
	if err := d.moveRange(toHost, m, start, d.window[:end-start]); err != nil {
		return 0, err
	}
	if way == toHost {
		rows(func(inWindow, inData []byte) { copy(inData, inWindow) })
		return n, nil
	}
	rows(func(inWindow, inData []byte) { copy(inWindow, inData) })
	return n, d.moveRange(toDevice, m, start, d.window[:end-start])
}

func (d *driver) moveRange(way direction, m *memory, offset uint64, data []byte) error {
	if m.Image != nil {
		return d.movePixels(way, m, offset, data)
	}
	enqueue := loader.EnqueueReadBuffer
	if way == toDevice {
		enqueue = loader.EnqueueWriteBuffer
	}
	return enqueue(d.queue, m.handle, loader.CL_TRUE, loader.Size(offset), loader.Size(len(data)), pointerTo(data), 0, nil, nil)
}

func (d *driver) movePixels(way direction, m *memory, offset uint64, data []byte) error {
	image, enqueue := m.Image, loader.EnqueueReadImage
	if way == toDevice {
		enqueue = loader.EnqueueWriteImage
	}
	if offset%image.PixelSize != 0 || uint64(len(data))%image.PixelSize != 0 {
		return fmt.Errorf("images with pixels of %d bytes are not supported", image.PixelSize)
	}
	for len(data) > 0 {
		pixel, left := offset/image.PixelSize, uint64(len(data))/image.PixelSize
		x, row, slice := pixel%image.Width, pixel/image.Width%image.Rows, pixel/image.Width/image.Rows
		width, rows := min(image.Width-x, left), uint64(1)
		if width == image.Width {
			rows = min(left/width, image.Rows-row)
		}
		if err := enqueue(d.queue, m.handle, loader.CL_TRUE, sizes(x, row, slice), sizes(width, rows, 1), 0, 0, pointerTo(data), 0, nil, nil); err != nil {
			return err
		}
		moved := width * rows * image.PixelSize
		data, offset = data[moved:], offset+moved
	}
	return nil
}

type writeRequest struct {
	To       Region
	Position uint64
	Data     []byte
}

func (r *writeRequest) serve(d *driver, _ *reply) error {
	m, err := d.find(r.To)
	if err != nil {
		return err
	}
	return d.move(toDevice, m, r.To.Box, r.Position, r.Data)
}

// readPiece returns bytes that last until the next transfer.
func (d *driver) readPiece(m *memory, box api.Box, position uint64) ([]byte, error) {
	data := d.piece[:min(box.Size()-position, record.PieceBytes)]
	return data, d.move(toHost, m, box, position, data)
}

type readRequest struct {
	From  Region
	Piece int
}

func (r *readRequest) serve(d *driver, answer *reply) error {
	m, err := d.find(r.From)
	if err == nil {
		answer.Data, err = d.readPiece(m, r.From.Box, uint64(r.Piece)*record.PieceBytes)
	}
	return err
}

type digestRequest struct{ Of Region }

func (r *digestRequest) serve(d *driver, answer *reply) error {
	m, err := d.find(r.Of)
	for position := uint64(0); position < r.Of.Size() && err == nil; position += record.PieceBytes {
		var data []byte
		data, err = d.readPiece(m, r.Of.Box, position)
		answer.Digests = append(answer.Digests, record.DigestOf(data))
	}
	return err
}

type copyRequest struct{ Copy Copy }

func (r *copyRequest) serve(d *driver, _ *reply) error {
	from, err := d.find(r.Copy.From)
	to, otherErr := d.find(r.Copy.To)
	if err = errors.Join(err, otherErr); err != nil {
		return err
	}
	return d.copy(from, to, r.Copy)
}

func (d *driver) copy(from, to *memory, c Copy) error {
	source, sourceRun := c.From.Locate(c.FromPosition)
	destination, destinationRun := c.To.Locate(c.ToPosition)
	if from.Image == nil && to.Image == nil && from != to && min(sourceRun, destinationRun) >= c.Size {
		return loader.EnqueueCopyBuffer(d.queue, from.handle, to.handle, loader.Size(source), loader.Size(destination), loader.Size(c.Size), 0, nil, nil)
	}
	for done := uint64(0); done < c.Size; done += record.PieceBytes {
		data := d.piece[:min(c.Size-done, record.PieceBytes)]
		if err := d.move(toHost, from, c.From.Box, c.FromPosition+done, data); err != nil {
			return err
		}
		if err := d.move(toDevice, to, c.To.Box, c.ToPosition+done, data); err != nil {
			return err
		}
	}
	return nil
}

type fillRequest struct {
	To      Region
	Pattern []byte
	Image   *api.Image
}

func (r *fillRequest) serve(d *driver, _ *reply) error {
	m, err := d.find(r.To)
	pattern := r.Pattern
	if err == nil && r.Image != nil {
		pattern, err = d.pixelOf(r.Pattern, *r.Image)
	}
	if err != nil {
		return err
	}
	size, step := r.To.Size(), uint64(len(pattern))
	if bits.OnesCount64(step) != 1 || step > 128 {
		return fmt.Errorf("a fill has a pattern of %d bytes", step)
	}
	if offset, run := r.To.Locate(0); m.Image == nil && !d.isOld && run == size && (offset|size)%step == 0 {
		for step < 64 && (offset|size)%(2*step) == 0 { // some drivers store a pattern at a time
			pattern, step = bytes.Repeat(pattern, 2), 2*step
		}
		return loader.EnqueueFillBuffer(d.queue, m.handle, pointerTo(pattern), loader.Size(step), loader.Size(offset), loader.Size(size), 0, nil, nil)
	}
	data := bytes.Repeat(pattern, int(min(size, record.PieceBytes)/step+1))
	for position := uint64(0); position < size && err == nil; position += record.PieceBytes {
		err = d.move(toDevice, m, r.To.Box, position, data[:min(size-position, record.PieceBytes)])
	}
	return err
}

// pixelOf has the driver turn a colour into a pixel of an image's format.
func (d *driver) pixelOf(color []byte, image api.Image) ([]byte, error) {
	image.Type, image.Width, image.Rows, image.Slices = api.CL_MEM_OBJECT_IMAGE2D, 1, 1, 1
	m, err := d.create(Memory{Size: image.PixelSize, Image: &image, Access: api.CL_MEM_READ_ONLY})
	if err != nil {
		return nil, err
	}
	pixel, room := make([]byte, image.PixelSize), make([]byte, 16)
	copy(room, color)
	if err = loader.EnqueueFillImage(d.queue, m.handle, pointerTo(room), sizes(0, 0, 0), sizes(1, 1, 1), 0, nil, nil); err == nil {
		err = d.moveRange(toHost, m, 0, pixel)
	}
	return pixel, errors.Join(err, d.free(m))
}
