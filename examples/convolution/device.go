package main

import (
	"bytes"
	"errors"
	"fmt"
	"image"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/examples/internal/demo"
)

const source = `
kernel void pass(global const uchar4 *in, global uchar4 *out, constant int *weights, int2 size, int2 step, int top) {
	int2 at = (int2)(get_global_id(0), top + get_global_id(1));
	int4 sum = 128;
	for (int i = -RADIUS; i <= RADIUS; i++) {
		int2 from = clamp(at + i * step, (int2)(0), size - 1);
		sum += weights[i + RADIUS] * convert_int4(in[from.y * size.x + from.x]);
	}
	out[at.y * size.x + at.x] = convert_uchar4(sum >> 8);
}`

const bands = 4

// blurAndCompare splits the picture into bands of rows, and uses three queues.
// So one band is written to the device while another is computed and a third is read back.
func blurAndCompare(compute *cl.Queue, picture, want *image.RGBA) (string, error) {
	c, size := compute.Context(), picture.Rect.Size()
	var errs [8]error
	var up, down *cl.Queue
	var k *cl.Kernel
	var host *cl.Pinned[byte]
	var filter *cl.Buffer[int32]
	var stages [3]*cl.Buffer[byte]
	up, errs[0] = c.NewQueue(compute.Device())
	down, errs[1] = c.NewQueue(compute.Device())
	k, errs[2] = demo.Kernel(compute, source, "pass", cl.Flags(fmt.Sprint("-DRADIUS=", radius)))
	host, errs[3] = cl.NewPinned[byte](c, 2*len(picture.Pix)) // only transfers of pinned memory overlap with kernels
	filter, errs[4] = cl.NewBufferFrom(c, weights)
	for i := range stages {
		stages[i], errs[5+i] = cl.NewBuffer[byte](c, len(picture.Pix))
	}
	if err := errors.Join(errs[:]...); err != nil {
		return "", err
	}
	in, out := host.Slice()[:len(picture.Pix)], host.Slice()[len(picture.Pix):]
	copy(in, picture.Pix)

	height, row := max((size.Y+bands-1)/bands, radius), picture.Stride
	pass := func(stage, top int, step [2]int32, after *cl.Event) (*cl.Event, error) {
		grid := cl.Grid(size.X, min(height, size.Y-top)).After(after)
		return compute.LaunchAsync(k, grid, stages[stage], stages[stage+1], filter, [2]int32{int32(size.X), int32(size.Y)}, step, int32(top))
	}
	band := func(pixels []byte, top int) []byte { return pixels[top*row : min(top+height, size.Y)*row] }
	// The vertical pass needs rows of the next band, so it runs one band behind the horizontal pass.
	for top := 0; top < size.Y+height; top += height {
		var event *cl.Event
		var err error
		if top < size.Y {
			if event, err = stages[0].WriteAsync(up, band(in, top), cl.Offset(top*row)); err == nil {
				_, err = pass(0, top, [2]int32{1, 0}, event)
			}
		}
		if behind := top - height; behind >= 0 && err == nil {
			if event, err = pass(1, behind, [2]int32{0, 1}, nil); err == nil {
				_, err = stages[2].ReadAsync(down, band(out, behind), cl.Offset(behind*row), cl.After(event))
			}
		}
		if err != nil {
			return "", err
		}
	}
	if err := down.Finish(); err != nil {
		return "", err
	}
	if !bytes.Equal(out, want.Pix) {
		return "", errors.New("the picture differs from Go's")
	}
	return fmt.Sprintf("%v pixels", size), nil
}
