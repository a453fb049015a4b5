package cl

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/loader"
)

// Image is an OpenCL image in a device's memory. On the host its pixels are a slice of T,
// which is the type of one channel, such as uint8, or of a whole pixel.
type Image[T any] struct {
	memory
	format Format
}

// AnyImage is an [Image] of any type. The methods that cleat gen writes take it.
type AnyImage interface {
	Handle() loader.Mem
	Format() Format
	objectArgument
}

// Format is an image's channel order, such as [loader.CL_RGBA], and its channel type, such as [loader.CL_UNORM_INT8].
type Format struct {
	Order loader.ChannelOrder
	Type  loader.ChannelType
}

// The commonest formats. Kernels read them all as floats. Integer channels are scaled to lie between 0 and 1.
var (
	RGBA8     = Format{loader.CL_RGBA, loader.CL_UNORM_INT8}
	RGBA16    = Format{loader.CL_RGBA, loader.CL_UNORM_INT16}
	RGBAFloat = Format{loader.CL_RGBA, loader.CL_FLOAT}
	Gray8     = Format{loader.CL_R, loader.CL_UNORM_INT8}
	GrayFloat = Format{loader.CL_R, loader.CL_FLOAT}
)

func (f Format) String() string {
	return api.Types[api.T_cl_channel_order].NameOf(int64(f.Order)) + " " + api.Types[api.T_cl_channel_type].NameOf(int64(f.Type))
}

// Shape is an image's kind and size.
type Shape struct {
	kind loader.MemObjectType
	size [3]int
}

// Shape1D is a row of pixels. Before OpenCL 1.2 it is a 2D image of height 1. A kernel works with both if it declares the
// image as cleat_image1d_t, and wraps integer coordinates in cleat_coord1d and others in cleat_coord1df.
func Shape1D(width int) Shape { return Shape{loader.CL_MEM_OBJECT_IMAGE1D, [3]int{width, 1, 1}} }

// Shape2D is a rectangle of pixels.
func Shape2D(width, height int) Shape {
	return Shape{loader.CL_MEM_OBJECT_IMAGE2D, [3]int{width, height, 1}}
}

// Shape3D is a box of pixels.
func Shape3D(width, height, depth int) Shape {
	return Shape{loader.CL_MEM_OBJECT_IMAGE3D, [3]int{width, height, depth}}
}

// Layers makes an array of 1D or 2D images, whose last coordinate is the layer. It needs OpenCL 1.2.
func (s Shape) Layers(n int) Shape {
	switch s.kind {
	case loader.CL_MEM_OBJECT_IMAGE1D:
		s.kind, s.size[1] = loader.CL_MEM_OBJECT_IMAGE1D_ARRAY, n
	case loader.CL_MEM_OBJECT_IMAGE2D:
		s.kind, s.size[2] = loader.CL_MEM_OBJECT_IMAGE2D_ARRAY, n
	default:
		s.kind = 0
	}
	return s
}

// imageKinds gives each kind's type in a kernel, and the queries for its sides and their limits.
var imageKinds = map[loader.MemObjectType]struct {
	declared      string
	sides, limits []uint32
}{
	loader.CL_MEM_OBJECT_IMAGE1D:        {"image1d_t", []uint32{loader.CL_IMAGE_WIDTH}, []uint32{loader.CL_DEVICE_IMAGE2D_MAX_WIDTH}},
	loader.CL_MEM_OBJECT_IMAGE1D_BUFFER: {"image1d_buffer_t", []uint32{loader.CL_IMAGE_WIDTH}, nil},
	loader.CL_MEM_OBJECT_IMAGE1D_ARRAY: {"image1d_array_t", []uint32{loader.CL_IMAGE_WIDTH, loader.CL_IMAGE_ARRAY_SIZE},
		[]uint32{loader.CL_DEVICE_IMAGE2D_MAX_WIDTH, loader.CL_DEVICE_IMAGE_MAX_ARRAY_SIZE}},
	loader.CL_MEM_OBJECT_IMAGE2D: {"image2d_t", []uint32{loader.CL_IMAGE_WIDTH, loader.CL_IMAGE_HEIGHT},
		[]uint32{loader.CL_DEVICE_IMAGE2D_MAX_WIDTH, loader.CL_DEVICE_IMAGE2D_MAX_HEIGHT}},
	loader.CL_MEM_OBJECT_IMAGE2D_ARRAY: {"image2d_array_t", []uint32{loader.CL_IMAGE_WIDTH, loader.CL_IMAGE_HEIGHT, loader.CL_IMAGE_ARRAY_SIZE},
		[]uint32{loader.CL_DEVICE_IMAGE2D_MAX_WIDTH, loader.CL_DEVICE_IMAGE2D_MAX_HEIGHT, loader.CL_DEVICE_IMAGE_MAX_ARRAY_SIZE}},
	loader.CL_MEM_OBJECT_IMAGE3D: {"image3d_t", []uint32{loader.CL_IMAGE_WIDTH, loader.CL_IMAGE_HEIGHT, loader.CL_IMAGE_DEPTH},
		[]uint32{loader.CL_DEVICE_IMAGE3D_MAX_WIDTH, loader.CL_DEVICE_IMAGE3D_MAX_HEIGHT, loader.CL_DEVICE_IMAGE3D_MAX_DEPTH}},
}

// NewImage makes an image, whose content is undefined.
func NewImage[T any](c *Context, format Format, shape Shape, options ...MemoryOption) (*Image[T], error) {
	if err := base(c).acquire(); err != nil {
		return nil, err
	}
	defer c.release()
	flags, note := flagsOf(options), ""
	if kind := c.imageKind(shape.kind); kind != shape.kind {
		shape.kind, note = kind, ", where a 1D image is a 2D image of height 1"
	}
	if err := c.checkImage(format, shape, flags, note); err != nil {
		return nil, err
	}
	raw := &loader.ImageFormat{ImageChannelOrder: format.Order, ImageChannelDataType: format.Type}
	w, h, d := uintptr(shape.size[0]), uintptr(shape.size[1]), uintptr(shape.size[2])
	description := &loader.ImageDesc{ImageType: shape.kind, ImageWidth: w, ImageHeight: h, ImageDepth: d}
	switch shape.kind {
	case loader.CL_MEM_OBJECT_IMAGE1D_ARRAY:
		description.ImageHeight, description.ImageArraySize = 1, h
	case loader.CL_MEM_OBJECT_IMAGE2D_ARRAY:
		description.ImageDepth, description.ImageArraySize = 1, d
	}
	var handle loader.Mem
	var err error
	switch old := !c.has(api.CreateImage); {
	case old && shape.kind == loader.CL_MEM_OBJECT_IMAGE2D:
		handle, err = loader.CreateImage2D(c.Handle(), flags, raw, w, h, 0, nil)
	case old && shape.kind == loader.CL_MEM_OBJECT_IMAGE3D:
		handle, err = loader.CreateImage3D(c.Handle(), flags, raw, w, h, d, 0, 0, nil)
	default:
		handle, err = loader.CreateImage(c.Handle(), flags, raw, description, nil)
	}
	if err != nil {
		return nil, c.explain(err)
	}
	return ownImage[T](c, handle, format, shape, true)
}

func (c *Context) checkImage(format Format, shape Shape, flags loader.MemFlags, note string) error {
	d := c.devices[0]
	if shape.kind == 0 || min(shape.size[0], shape.size[1], shape.size[2]) <= 0 {
		return fmt.Errorf("cl: an image cannot have the size %v, and only a 1D or 2D one has layers: %w", shape.size, loader.CL_INVALID_IMAGE_SIZE)
	}
	if !d.HasImages() {
		return unsupported(d, "has no images")
	}
	for i, name := range imageKinds[shape.kind].limits {
		if limit, err := queryValue[int](d.query(name).optional()); err == nil && shape.size[i] > limit {
			constant, _ := api.ConstantName(int64(name))
			return fmt.Errorf("cl: a side of %d is more than the %s of %d on %q%s: %w", shape.size[i], constant, limit, d, note, loader.CL_INVALID_IMAGE_SIZE)
		}
	}
	formats, err := c.formats(shape.kind, flags&^loader.CL_MEM_ALLOC_HOST_PTR)
	for _, offered := range formats {
		if offered == format {
			return nil
		}
	}
	if err != nil {
		return nil // leave the verdict to clCreateImage
	}
	return fmt.Errorf("%w: %w", unsupported(d, "has no %s of %s, and ImageFormats lists what it has", imageKinds[shape.kind].declared, format), loader.CL_IMAGE_FORMAT_NOT_SUPPORTED)
}

// ownImage wraps a handle and takes over its reference. If it fails, it releases that.
func ownImage[T any](c *Context, handle loader.Mem, format Format, shape Shape, isNew bool) (*Image[T], error) {
	t := reflect.TypeFor[T]()
	unit, err := queryValue[int](newQuery(api.GetImageInfo, uintptr(handle), loader.CL_IMAGE_ELEMENT_SIZE))
	if plain := checkPlain(t); err == nil && plain != nil {
		err = fmt.Errorf("cl: an image cannot hold %s: %w", t, plain)
	} else if err == nil && (unit == 0 || unit%int(t.Size()) != 0) {
		err = fmt.Errorf("cl: a pixel of %s has %d bytes, which is no whole number of %s", format, unit, t)
	}
	if err != nil {
		return nil, errors.Join(err, loader.ReleaseMemObject(handle))
	}
	m := &Image[T]{memory{unit: unit, size: shape.size, image: shape.kind}, format}
	if isNew {
		m.bytes = uint64(unit * shape.size[0] * shape.size[1] * shape.size[2])
	}
	return own(c, m, api.Mem, uintptr(handle))
}

// ImageFormats lists the formats that images of a shape's kind can have.
func (c *Context) ImageFormats(shape Shape, options ...MemoryOption) ([]Format, error) {
	if err := base(c).acquire(); err != nil {
		return nil, err
	}
	defer c.release()
	return c.formats(c.imageKind(shape.kind), flagsOf(options))
}

// imageKind returns the kind of image to create. Before OpenCL 1.2 a 2D image stands in for a 1D image.
func (c *Context) imageKind(kind loader.MemObjectType) loader.MemObjectType {
	if kind == loader.CL_MEM_OBJECT_IMAGE1D && c.platform.Version < 120 {
		return loader.CL_MEM_OBJECT_IMAGE2D
	}
	return kind
}

func (c *Context) formats(kind loader.MemObjectType, flags loader.MemFlags) (formats []Format, err error) {
	var count uint32
	if err := loader.GetSupportedImageFormats(c.Handle(), flags, kind, 0, nil, &count); err != nil || count == 0 {
		return nil, err
	}
	raw := make([]loader.ImageFormat, count)
	if err := loader.GetSupportedImageFormats(c.Handle(), flags, kind, count, &raw[0], nil); err != nil {
		return nil, err
	}
	for _, f := range raw {
		formats = append(formats, Format{f.ImageChannelOrder, f.ImageChannelDataType})
	}
	return formats, nil
}

// Handle returns the cl_mem.
func (m *Image[T]) Handle() loader.Mem { return m.mem() }

// Format returns the image's format.
func (m *Image[T]) Format() Format { return m.format }

// Size returns the image's size in pixels. A dimension that it lacks is 1.
func (m *Image[T]) Size() (width, height, depth int) { return m.size[0], m.size[1], m.size[2] }

// Len returns the number of elements of T that the whole image takes.
func (m *Image[T]) Len() int {
	return m.size[0] * m.size[1] * m.size[2] * m.unit / int(reflect.TypeFor[T]().Size())
}

// Close releases the image, once the commands that use it are complete.
func (m *Image[T]) Close() error { return base(m).close() }

// Write fills the image from src, row by row, as [Buffer.Write] does.
func (m *Image[T]) Write(q *Queue, src []T, options ...TransferOption) error {
	return noEvent(move(q, storageOf[T](m), hostSide(src), writing, false, options))
}

// WriteAsync is Write without the wait, as [Buffer.WriteAsync] is.
func (m *Image[T]) WriteAsync(q *Queue, src []T, options ...TransferOption) (*Event, error) {
	return move(q, storageOf[T](m), hostSide(src), writing, true, options)
}

// Read copies the image into dst, row by row, as [Buffer.Read] does.
func (m *Image[T]) Read(q *Queue, dst []T, options ...TransferOption) error {
	return noEvent(move(q, storageOf[T](m), hostSide(dst), reading, false, options))
}

// ReadAsync is Read without the wait, as [Buffer.ReadAsync] is.
func (m *Image[T]) ReadAsync(q *Queue, dst []T, options ...TransferOption) (*Event, error) {
	return move(q, storageOf[T](m), hostSide(dst), reading, true, options)
}

// WriteContext is Write with a wait that can be cancelled, as [Buffer.WriteContext] is.
func (m *Image[T]) WriteContext(ctx context.Context, q *Queue, src []T, options ...TransferOption) error {
	return moveUntilDone(ctx, q, storageOf[T](m), hostSide(src).bytes, writing, options)
}

// ReadContext is Read with a wait that can be cancelled, as [Buffer.ReadContext] is.
func (m *Image[T]) ReadContext(ctx context.Context, q *Queue, dst []T, options ...TransferOption) error {
	return moveUntilDone(ctx, q, storageOf[T](m), hostSide(dst).bytes, reading, options)
}

// CopyFrom queues a copy from a buffer, or from an image of the same format.
func (m *Image[T]) CopyFrom(q *Queue, src Memory[T], options ...TransferOption) error {
	return noEvent(move(q, storageOf[T](m), side{memory: storageOf(src)}, copying, false, options))
}

// CopyFromAsync is CopyFrom with an event.
func (m *Image[T]) CopyFromAsync(q *Queue, src Memory[T], options ...TransferOption) (*Event, error) {
	return move(q, storageOf[T](m), side{memory: storageOf(src)}, copying, true, options)
}

// Fill queues a command that sets every pixel to the given one, which is in the same form as for Write.
func (m *Image[T]) Fill(q *Queue, pixel []T, options ...TransferOption) error {
	return noEvent(m.FillAsync(q, pixel, options...))
}

// FillAsync is Fill with an event.
func (m *Image[T]) FillAsync(q *Queue, pixel []T, options ...TransferOption) (*Event, error) {
	return fill(q, storageOf[T](m), hostSide(pixel).bytes, options)
}

// Map lends the pixels to a function, which must not keep the slice.
// The pitches are the distances between rows and between planes, in elements of T.
func (m *Image[T]) Map(q *Queue, access Access, use func(pixels []T, rowPitch, planePitch int) error, options ...TransferOption) error {
	return borrow(q, storageOf[T](m), access, options, func(data []byte, pitch [2]int) error {
		size := int(reflect.TypeFor[T]().Size())
		return use(elementsIn[T](data), pitch[0]/size, pitch[1]/size)
	})
}
