package cl_test

import (
	"errors"
	"image"
	"image/color"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
)

func TestOnRectangles(t *testing.T) {
	onEachDevice(t, func(t *testing.T, r rig) {
		b := Got(cl.NewBufferFrom(r.Context, make([]int32, 12)))
		if r.lacks(t, b.Write(r.q, []int32{9, 1, 2, 9, 3, 4}, cl.Extent(2, 2), cl.Offset(1, 1), cl.Pitch(4), cl.Other(cl.Offset(1), cl.Pitch(3))), "1.1") {
			return
		}
		holds(t, r, b, 0, 0, 0, 0, 0, 1, 2, 0, 0, 3, 4, 0)
		column := make([]int32, 3)
		if Check(t, b.Read(r.q, column, cl.Extent(1, 3), cl.Offset(2), cl.Pitch(4))); !slices.Equal(column, []int32{0, 2, 4}) {
			t.Error(column)
		}
		Check(t, b.CopyFrom(r.q, upload[int32](t, r, 5, 6, 7), cl.Extent(1, 1, 3), cl.Pitch(2, 4)))
		Check(t, b.Fill(r.q, 8, cl.Extent(1, 3), cl.Offset(3), cl.Pitch(4)))
		holds(t, r, b, 5, 0, 0, 8, 6, 1, 2, 8, 7, 3, 4, 8)
	})
}

func TestOnFillOfAnySize(t *testing.T) {
	onEachDevice(t, func(t *testing.T, r rig) {
		const n = 100_001
		b, want := upload(t, r, make([][3]int32, n)...), slices.Repeat([][3]int32{{1, 2, 3}}, n)
		Check(t, b.Fill(r.q, want[0], cl.Offset(1)))
		want[0] = [3]int32{}
		holds(t, r, b, want...)
	})
}

func TestOnSubBuffers(t *testing.T) {
	onEachDevice(t, func(t *testing.T, r rig) {
		want := counting[int32](1024)
		whole := upload(t, r, want...)
		half, err := whole.Sub(512, 512)
		if r.lacks(t, err, "1.1") {
			return
		}
		Fails(t, failure(whole.Sub(3, 1)), loader.CL_MISALIGNED_SUB_BUFFER_OFFSET, "multiple of")
		Fails(t, failure(half.Sub(256, 257)), loader.CL_INVALID_VALUE)
		Check(t, whole.Close())
		Check(t, Got(half.Sub(256, 2)).Write(r.q, []int32{-1, -2}))
		want[768], want[769] = -1, -2
		holds(t, r, half, want[512:]...)
	})
}

func TestOnStagingAndPinnedMemory(t *testing.T) {
	onEachDevice(t, func(t *testing.T, r rig) {
		const n = 9<<20 + 3 // more than the ring holds
		want, got := counting[uint32](n), make([]uint32, n)
		b := Got(cl.NewBuffer[uint32](r.Context, n+5))
		Check(t, b.Write(r.q, want, cl.Staged(true), cl.Offset(5)))
		if Check(t, b.Read(r.q, got, cl.Staged(false), cl.Offset(5))); !slices.Equal(got, want) {
			t.Error("a staged write differs")
		}
		clear(got)
		if Check(t, b.Read(r.q, got, cl.Staged(true), cl.Offset(5))); !slices.Equal(got, want) {
			t.Error("a staged read differs")
		}
		m := Got(cl.NewImage[uint32](r.Context, cl.RGBA8, cl.Shape2D(1000, 1500)))
		Check(t, m.Write(r.q, want[:m.Len()], cl.Staged(true)))
		if Check(t, m.Read(r.q, got, cl.Staged(true), cl.Offset(0, 1))); !slices.Equal(got[:m.Len()-1000], want[1000:m.Len()]) {
			t.Error("a staged image differs")
		}

		pinned := Got(cl.NewPinned[uint32](r.Context, 100))
		Check(t, b.Read(r.q, pinned.Slice(), cl.Offset(6)))
		done := Got(b.WriteAsync(r.q, pinned.Slice()))
		Check(t, errors.Join(pinned.Close(), done.Wait(t.Context()), b.Read(r.q, got[:100])))
		if !slices.Equal(got[:100], want[1:101]) || pinned.Slice()[99] != want[100] {
			t.Error("a pinned transfer differs")
		}
		for _, length := range []int{1, 1 << 16, 1<<16 + 1} { // around one chunk
			Check(t, errors.Join(b.Write(r.q, want[length:][:length], cl.Staged(true)), b.Read(r.q, got[:length], cl.Staged(true))))
			if !slices.Equal(got[:length], want[length:][:length]) {
				t.Errorf("%d staged elements differ", length)
			}
		}
	})
}

func TestJustLargeOrdinaryTransfersToAGPUAreStaged(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	const n = 80 << 20
	for _, config := range []mock.Config{mock.NVIDIA, mock.ATIStream} {
		r, d := openMock(t, config)
		b, ordinary := Got(cl.NewBuffer[byte](r.Context, n)), make([]byte, n)
		writes := func(src []byte) uint64 {
			before := d.Count(api.EnqueueWriteBuffer)
			Check(t, b.Write(r.q, src))
			return d.Count(api.EnqueueWriteBuffer) - before
		}
		if writes(ordinary) > 1 != r.device.Discrete() || writes(ordinary[:1<<16]) != 1 || writes(Got(cl.NewPinned[byte](r.Context, n)).Slice()[1:]) != 1 {
			t.Errorf("%s took the wrong path", d.Name)
		}
		before := d.Live(api.Mem)
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() { writes(ordinary) })
		}
		if wg.Wait(); d.Live(api.Mem) > before+3 {
			t.Errorf("%d more pinned buffers were made", d.Live(api.Mem)-before)
		}
		d.Do(api.EnqueueReadBuffer, mock.Action(api.CL_OUT_OF_HOST_MEMORY))
		Fails(t, b.Read(r.q, ordinary), loader.CL_OUT_OF_HOST_MEMORY)
	}
}

func TestOnImagesOfEveryShape(t *testing.T) {
	onEachDevice(t, func(t *testing.T, r rig) {
		for i, shape := range []cl.Shape{cl.Shape1D(24), cl.Shape2D(6, 4), cl.Shape3D(4, 3, 2), cl.Shape2D(4, 3).Layers(2), cl.Shape1D(6).Layers(4)} {
			m, err := cl.NewImage[uint32](r.Context, cl.RGBA8, shape)
			if r.lacks(t, err, []string{"1.0", "1.2"}[i/3]) {
				continue
			}
			want := counting[uint32](24)
			Check(t, m.Write(r.q, want))
			w, _, _ := m.Size()
			Check(t, m.Fill(r.q, []uint32{77}, cl.Offset(w-1)))
			for i := w - 1; i < 24; i += w {
				want[i] = 77
			}
			holds(t, r, m, want...)

			b, twin := Got(cl.NewBuffer[uint32](r.Context, 24)), Got(cl.AdoptImage[uint32](r.Context, Got(cl.NewImage[uint8](r.Context, cl.RGBA8, shape)).Handle()))
			if i != 4 || !r.is(NVIDIA) { // it refuses every copy between a buffer and an array of 1D images
				Check(t, errors.Join(b.CopyFrom(r.q, m), m.Fill(r.q, []uint32{0}), twin.CopyFrom(r.q, b), m.CopyFrom(r.q, twin)))
			}
			Check(t, m.Map(r.q, cl.Updating, func(pixels []uint32, _, _ int) error {
				pixels[len(pixels)-1]++
				return nil
			}))
			want[23]++
			holds(t, r, m, want...)
			Fails(t, m.Write(r.q, want[1:]), loader.CL_INVALID_VALUE, "a slice of 23")
			Fails(t, m.Write(r.q, append(want, 0)), loader.CL_INVALID_VALUE, "the image takes 96")
			Fails(t, m.Read(r.q, want, cl.Offset(1), cl.Extent(w)), loader.CL_INVALID_VALUE, "an image of")
		}
		Fails(t, failure(cl.NewImage[uint8](r.Context, cl.RGBA8, cl.Shape1D(1<<28))), loader.CL_INVALID_IMAGE_SIZE, "CL_DEVICE_IMAGE2D_MAX_WIDTH of")
		Fails(t, failure(cl.NewImage[float64](r.Context, cl.RGBA8, cl.Shape1D(8))), nil, "no whole number of float64")
		Fails(t, failure(cl.NewImage[uint8](r.Context, cl.Format{Order: loader.CL_RGBA, Type: loader.CL_UNORM_SHORT_565}, cl.Shape2D(8, 8))), errors.ErrUnsupported)
	})
}

func TestOnOneKernelForBothKindsOf1DImage(t *testing.T) {
	onEachDriver(t, func(t *testing.T, r rig) {
		k := r.kernel(`kernel void look(read_only cleat_image1d_t m, sampler_t s, global float *out) {
			out[0] = read_imagef(m, s, cleat_coord1d(99)).x;
			out[1] = __LINE__;
		}`, "look")
		m, out := Got(cl.NewImage[[4]float32](r.Context, cl.RGBAFloat, cl.Shape1D(2))), upload[float32](t, r, 0, 0)
		Check(t, m.Write(r.q, [][4]float32{{2}, {4}}))
		Check(t, r.q.Launch(k, cl.Grid(1), m, Got(r.NewSampler()), out))
		holds(t, r, out, 4, 3)
		if age == "" {
			Fails(t, r.q.Launch(k, cl.Grid(1), Got(cl.NewImage[uint8](r.Context, cl.RGBA8, cl.Shape2D(2, 2))), Got(r.NewSampler()), out), nil, "image1d_t m", "an image2d_t")
		}
	})
}

func TestDeviceWithoutImages(t *testing.T) {
	r, _ := openMock(t, mock.ATIStream)
	Fails(t, failure(cl.NewImage[uint8](r.Context, cl.RGBA8, cl.Shape1D(8))), errors.ErrUnsupported, "has no images")
}

func TestOnPictures(t *testing.T) {
	whole := image.NewNRGBA(image.Rect(-2, -2, 8, 8))
	copy(whole.Pix, counting[uint8](len(whole.Pix)))
	picture := whole.SubImage(image.Rect(-1, 0, 4, 3))
	onEachDevice(t, func(t *testing.T, r rig) {
		for i, got := range []image.Image{
			Got(Got(cl.NewImageFrom[uint8](r.q, picture)).Picture(r.q)),
			Got(Got(cl.NewImageFrom[uint16](r.q, picture)).Picture(r.q)),
			Got(Got(cl.NewImageFrom[float32](r.q, picture)).Picture(r.q)),
		} {
			want := whole.NRGBAAt(3, 2)
			deep := color.NRGBA64{R: uint16(want.R) * 0x101, G: uint16(want.G) * 0x101, B: uint16(want.B) * 0x101, A: uint16(want.A) * 0x101}
			if got.Bounds() != image.Rect(0, 0, 5, 3) || got.At(4, 2) != want && got.At(4, 2) != deep {
				t.Errorf("picture %d has %v, want %v", i, got.At(4, 2), want)
			}
		}
	})
}

func TestOnSharedMemory(t *testing.T) {
	onEachDriver(t, func(t *testing.T, r rig) {
		links, err := cl.NewShared[uint64](r.Context, 2)
		if r.lacks(t, err, "2.0", Rusticl, Oclgrind) {
			return
		}
		values, err := cl.NewShared[int32](r.Context, 3, cl.FineGrained())
		if r.lacks(t, err, "2.0", NVIDIA) {
			values = Got(cl.NewShared[int32](r.Context, 3))
		}
		Check(t, links.Map(r.q, cl.Overwriting, func(s []uint64) error { s[0], s[1] = values.Address(2), values.Address(1); return nil }))
		k := r.kernel("kernel void k(global ulong *links) { *(global int *)links[get_global_id(0)] = 7 + get_global_id(0); }", "k")
		Check(t, errors.Join(k.Reaches(values.Address(0)), r.q.Launch(k, cl.Grid(2), links), links.Close()))
		Check(t, values.Map(r.q, cl.Reading, func(s []int32) error {
			if !slices.Equal(s, []int32{8, 7}) || r.is(PoCL) && values.Slice()[2] != 7 {
				t.Error(s)
			}
			return nil
		}, cl.Offset(1)))
		Fails(t, r.q.Launch(k, cl.Grid(1), links), cl.ErrClosed)
	})
}
