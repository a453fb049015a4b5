package device

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/loader"
)

// memory is a buffer or an image on the device.
type memory struct {
	Memory
	handle  loader.Mem
	pointer unsafe.Pointer // to the shared virtual memory under a buffer, or nil
	pages   []byte         // the host memory under a watched buffer, or nil
}

type createRequest struct{ Memory Memory }

func (r *createRequest) serve(d *driver, _ *reply) error {
	m, err := d.create(r.Memory)
	if err == nil {
		d.memories[m.ID] = m
	}
	return err
}

func (d *driver) create(description Memory) (m *memory, err error) {
	m = &memory{Memory: description}
	if m.Watched && d.isCPU && !m.Shared {
		m.pages = watchable(m.Size)
	}
	switch {
	case m.Image != nil:
		m.handle, err = d.createImage(m.Image, m.Access, 0)
	case m.Shared && d.hasSVM:
		if m.pointer, err = loader.SVMAlloc(d.context, loader.CL_MEM_READ_WRITE, loader.Size(m.Size), 0); err == nil {
			m.handle, err = loader.CreateBuffer(d.context, loader.CL_MEM_USE_HOST_PTR, loader.Size(m.Size), m.pointer)
		}
	case m.pages != nil:
		m.handle, err = loader.CreateBuffer(d.context, loader.CL_MEM_USE_HOST_PTR, loader.Size(m.Size), pointerTo(m.pages))
	default:
		m.handle, err = loader.CreateBuffer(d.context, loader.CL_MEM_READ_WRITE, loader.Size(m.Size), nil)
	}
	return m, err
}

// createImage makes an image on the memory of another object, unless that is 0.
func (d *driver) createImage(image *api.Image, access uint64, base loader.Mem) (loader.Mem, error) {
	format := &loader.ImageFormat{ImageChannelOrder: loader.ChannelOrder(image.Order), ImageChannelDataType: loader.ChannelType(image.ChannelType)}
	flags := loader.MemFlags(access & (api.CL_MEM_READ_ONLY | api.CL_MEM_WRITE_ONLY))
	width, rows, slices := loader.Size(image.Width), loader.Size(image.Rows), loader.Size(image.Slices)
	desc := &loader.ImageDesc{ImageType: loader.MemObjectType(image.Type), ImageWidth: width, Buffer: base}
	switch image.Type {
	case api.CL_MEM_OBJECT_IMAGE1D_ARRAY:
		desc.ImageArraySize = rows
	case api.CL_MEM_OBJECT_IMAGE2D_ARRAY:
		desc.ImageHeight, desc.ImageArraySize = rows, slices
	case api.CL_MEM_OBJECT_IMAGE2D:
		if desc.ImageHeight = rows; d.isOld {
			return loader.CreateImage2D(d.context, flags, format, width, rows, 0, nil)
		}
	case api.CL_MEM_OBJECT_IMAGE3D:
		if desc.ImageHeight, desc.ImageDepth = rows, slices; d.isOld {
			return loader.CreateImage3D(d.context, flags, format, width, rows, slices, 0, 0, nil)
		}
	}
	handle, err := loader.CreateImage(d.context, flags, format, desc, nil)
	if err != nil {
		return 0, err
	}
	// The size comes from a file, and decides how many bytes the driver will read and write here.
	var pixelSize uint64
	if err = loader.GetImageInfo(handle, loader.CL_IMAGE_ELEMENT_SIZE, 8, unsafe.Pointer(&pixelSize), nil); err == nil && pixelSize != image.PixelSize {
		err = errors.Join(fmt.Errorf("an image's pixels have %d bytes here, and %d in the capture", pixelSize, image.PixelSize), loader.ReleaseMemObject(handle))
	}
	return handle, err
}

type freeRequest struct{ ID MemoryID }

func (r *freeRequest) serve(d *driver, _ *reply) error {
	m, err := d.find(Region{r.ID, api.Range(0, 1)})
	if err != nil {
		return err
	}
	delete(d.memories, r.ID)
	return d.free(m)
}

func (d *driver) free(m *memory) error {
	err := errors.Join(loader.Finish(d.queue), loader.ReleaseMemObject(m.handle))
	if m.pages != nil {
		unmapWatchable(m.pages)
	}
	if m.pointer != nil {
		err = errors.Join(err, loader.SVMFree(d.context, m.pointer))
	}
	return err
}

func (d *driver) find(r Region) (*memory, error) {
	m := d.memories[r.Memory]
	if m == nil || !r.Within(m.Size) {
		return nil, fmt.Errorf("%d bytes at byte %d lie outside their memory", r.Size(), r.Offset)
	}
	return m, nil
}
