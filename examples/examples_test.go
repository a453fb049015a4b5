package examples_test

import (
	"image"
	"image/color"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/cleat-cl/cleat/internal/analysis/mistakes"
	"github.com/cleat-cl/cleat/internal/analysis/report"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

func TestEachExampleOnEachDevice(t *testing.T) {
	for _, main := range Got(filepath.Glob("*/main.go")) {
		t.Run(filepath.Dir(main), func(t *testing.T) {
			t.Parallel()
			program := Build(t, "examples/"+filepath.Dir(main))
			drivers := Drivers()
			if filepath.Dir(main) == "clblast" { // its kernels are slow to compile, so one driver must do
				Need(t, "CLBlast", Got(filepath.Glob("/usr/lib/*/libclblast.so.1")) != nil)
				drivers = []Driver{PoCL}
			}
			for _, d := range drivers {
				trace := filepath.Join(t.TempDir(), "t")
				out := Must(t, With(exec.Command(program), append(Only(t, Libraries(t)...), "CLEAT_DEVICE="+d.Platform, "CLEAT_TRACE="+trace)...)).Stdout
				Contains(t, out, "ok  ", "("+d.Platform+")")
				source := Got(report.Open(trace))
				for _, f := range Got(mistakes.Diagnose(source)).Findings {
					if f.Severity != "note" {
						t.Errorf("on %s: %s", d.Platform, f)
					}
				}
				Check(t, source.Close())
			}
		})
	}
}

func TestWrappersAreCurrent(t *testing.T) {
	for _, source := range Got(filepath.Glob("*/*.cl")) {
		gen := Cleat(t, nil, "gen", "-o", "-", filepath.Base(source))
		if gen.Dir = filepath.Dir(source); Must(t, gen).Stdout != string(Got(os.ReadFile(gen.Dir+"/kernels_gen.go"))) {
			t.Errorf("%s is stale: run go generate ./examples/...", gen.Dir)
		}
	}
}

func TestConvolutionOfAFileWithAndWithoutADevice(t *testing.T) {
	program, directory := Build(t, "examples/convolution"), t.TempDir()
	dot := image.NewGray(image.Rect(0, 0, 11, 9))
	dot.SetGray(5, 4, color.Gray{255})
	Check(t, png.Encode(Got(os.Create(directory+"/in.png")), dot))
	for selector, want := range map[string]string{"none": "in Go alone", "all": ", on "} {
		out := filepath.Join(directory, selector)
		Contains(t, Must(t, With(exec.Command(program, directory+"/in.png", out), append(Only(t, Libraries(t)...), "CLEAT_DEVICE="+selector)...)).Stdout, want)
		if got := Got(png.Decode(Got(os.Open(out)))).At(5, 4); got != (color.RGBA{19, 19, 19, 255}) {
			t.Errorf("the middle is %v", got)
		}
	}
}
