package cl

import (
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"math"

	"github.com/cleat-cl/cleat/loader"
)

// NewImageFrom copies a Go picture into a new 2D image, whose alpha is not premultiplied.
// The format is [RGBA8], [RGBA16] or [RGBAFloat], for a T of uint8, uint16 or float32.
func NewImageFrom[T uint8 | uint16 | float32](q *Queue, picture image.Image, options ...MemoryOption) (*Image[T], error) {
	if q == nil || picture == nil {
		return nil, errNil
	}
	var format Format
	var channels []T
	bounds := picture.Bounds()
	switch into := any(&channels).(type) {
	case *[]uint8:
		flat, ok := picture.(*image.NRGBA)
		if !ok || flat.Stride != 4*bounds.Dx() {
			flat = image.NewNRGBA(bounds)
			draw.Draw(flat, bounds, picture, bounds.Min, draw.Src)
		}
		format, *into = RGBA8, flat.Pix[:4*bounds.Dx()*bounds.Dy()]
	case *[]uint16:
		format, *into = RGBA16, deepChannels(picture, func(c uint16) uint16 { return c })
	case *[]float32:
		format, *into = RGBAFloat, deepChannels(picture, func(c uint16) float32 { return float32(c) / math.MaxUint16 })
	}
	m, err := NewImage[T](q.scope, format, Shape2D(bounds.Dx(), bounds.Dy()), options...)
	if err != nil {
		return nil, err
	}
	if err := m.Write(q, channels); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

func deepChannels[T any](picture image.Image, convert func(uint16) T) []T {
	bounds := picture.Bounds()
	channels := make([]T, 0, 4*bounds.Dx()*bounds.Dy())
	for y := bounds.Min.Y; y < bounds.Max.Y; y++ {
		for x := bounds.Min.X; x < bounds.Max.X; x++ {
			pixel := picture.At(x, y)
			c := color.NRGBA64Model.Convert(pixel).(color.NRGBA64)
			if n, ok := pixel.(color.NRGBA); ok { // the conversion would lose the colour of a nearly transparent pixel
				c = color.NRGBA64{R: uint16(n.R) * 0x101, G: uint16(n.G) * 0x101, B: uint16(n.B) * 0x101, A: uint16(n.A) * 0x101}
			}
			channels = append(channels, convert(c.R), convert(c.G), convert(c.B), convert(c.A))
		}
	}
	return channels
}

// Picture reads a 1D or 2D image of one or four channels. Channels of 8 bits give an [image.Gray] or an [image.NRGBA].
// Channels of 16 bits give an [image.Gray16] or an [image.NRGBA64]. So do floats, which are clamped between 0 and 1.
func (m *Image[T]) Picture(q *Queue, after ...*Event) (image.Image, error) {
	if m == nil || m.handle == 0 {
		return nil, errNil
	}
	gray := m.format.Order == loader.CL_R || m.format.Order == loader.CL_LUMINANCE || m.format.Order == loader.CL_INTENSITY
	depth := map[loader.ChannelType]int{loader.CL_UNORM_INT8: 1, loader.CL_UNSIGNED_INT8: 1, loader.CL_UNORM_INT16: 2, loader.CL_UNSIGNED_INT16: 2, loader.CL_FLOAT: 4}[m.format.Type]
	if depth == 0 || !gray && m.format.Order != loader.CL_RGBA || m.size[2] != 1 {
		return nil, fmt.Errorf("cl: an image of %s and the size %v is no picture: use Read: %w", m.format, m.size, errors.ErrUnsupported)
	}
	elements := make([]T, m.Len())
	if err := m.Read(q, elements, After(after...)); err != nil {
		return nil, err
	}
	pixels, bounds := hostSide(elements).bytes, image.Rect(0, 0, m.size[0], m.size[1])
	if depth > 1 {
		pixels = bigEndian16(pixels, depth)
	}
	switch stride := len(pixels) / m.size[1]; {
	case gray && depth == 1:
		return &image.Gray{Pix: pixels, Stride: stride, Rect: bounds}, nil
	case gray:
		return &image.Gray16{Pix: pixels, Stride: stride, Rect: bounds}, nil
	case depth == 1:
		return &image.NRGBA{Pix: pixels, Stride: stride, Rect: bounds}, nil
	default:
		return &image.NRGBA64{Pix: pixels, Stride: stride, Rect: bounds}, nil
	}
}

// bigEndian16 converts channels of depth bytes, in place, to the big-endian 16 bits that package image uses.
func bigEndian16(data []byte, depth int) []byte {
	for i := range len(data) / depth {
		value := binary.NativeEndian.Uint16(data[i*depth:])
		if depth == 4 {
			value = 0
			if f := math.Float32frombits(binary.NativeEndian.Uint32(data[4*i:])); f > 0 { // and not NaN
				value = uint16(min(f, 1)*math.MaxUint16 + 0.5)
			}
		}
		binary.BigEndian.PutUint16(data[2*i:], value)
	}
	return data[:len(data)/depth*2]
}
