// Convolution blurs a PNG with a separable filter, and checks the result against the same blur in Go.
// Without a device it uses the Go version alone.
//
//	convolution [IN.png [OUT.png]]
package main

import (
	"errors"
	"fmt"
	"image"
	"image/draw"
	"image/png"
	"log"
	"os"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/examples/internal/demo"
)

// weights add up to 256.
var weights = []int32{1, 8, 28, 56, 70, 56, 28, 8, 1}

const radius = 4

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(paths []string) error {
	picture, err := load(paths)
	if err != nil {
		return err
	}
	blurred := passInGo(passInGo(picture, 1, 0), 0, 1)
	device, err := cl.FindDevice("")
	if errors.Is(err, cl.ErrNoDevice) {
		fmt.Printf("ok  %v pixels, in Go alone (%v)\n", picture.Rect.Size(), err)
	} else if err := errors.Join(err, demo.RunOn(device, func(q *cl.Queue) (string, error) { return blurAndCompare(q, picture, blurred) })); err != nil {
		return err
	}
	if len(paths) < 2 {
		return nil
	}
	out, err := os.Create(paths[1])
	if err != nil {
		return err
	}
	return errors.Join(png.Encode(out, blurred), out.Close())
}

// load reads a PNG. If none is named, it draws a pattern.
func load(paths []string) (*image.RGBA, error) {
	if len(paths) == 0 {
		picture := image.NewRGBA(image.Rect(0, 0, 160, 150))
		for i := range picture.Pix {
			picture.Pix[i] = byte(i/64 ^ i/640*(i%4+1) | i%4/3*255)
		}
		return picture, nil
	}
	file, err := os.Open(paths[0])
	if err != nil {
		return nil, err
	}
	decoded, err := png.Decode(file)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, fmt.Errorf("%s: %w", paths[0], err)
	}
	picture := image.NewRGBA(decoded.Bounds())
	draw.Draw(picture, picture.Rect, decoded, image.Point{}, draw.Src)
	return picture, nil
}

func passInGo(in *image.RGBA, dx, dy int) *image.RGBA {
	out, size := image.NewRGBA(in.Rect), in.Rect.Size()
	for i := range out.Pix {
		x, y, sum := i/4%size.X, i/4/size.X, int32(128)
		for j, weight := range weights {
			from := in.PixOffset(min(max(x+(j-radius)*dx, 0), size.X-1), min(max(y+(j-radius)*dy, 0), size.Y-1))
			sum += weight * int32(in.Pix[from+i%4])
		}
		out.Pix[i] = byte(sum >> 8)
	}
	return out
}
