package cl_test

import (
	"testing"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
)

func TestSelectors(t *testing.T) {
	Check(t, loader.Open(mock.New(t, mock.ATIStream).Path, mock.New(t, mock.NVIDIA).Path))
	const g, c = "GeForce GTX 480;", "Intel Core i7;"
	names := func(selector string) (list string) {
		for _, d := range Got(cl.Devices(selector)) {
			list += d.Name() + ";"
		}
		return list
	}
	for selector, want := range map[string]string{"": g + g + c, " GPU\r\n": g + g, "cpu": c, "nVidia": g + g, "1:0": c, "0:1": g, "core i7": c, "atiocl": c} {
		if got := names(selector); got != want {
			t.Errorf("%q selects %s, want %s", selector, got, want)
		}
	}
	_, err := cl.FindDevice("radeon")
	Fails(t, err, cl.ErrNoDevice, `"radeon"`, `0:1 is the GPU "GeForce GTX 480 (NVIDIA CUDA)"`)
	if t.Setenv("CLEAT_DEVICE", "cpu"); names("") != c || names("gpu") != g+g {
		t.Error("CLEAT_DEVICE should stand in for the empty selector alone")
	}
}

func TestNoneOpensNoDriver(t *testing.T) {
	if IsChild() {
		_, err := cl.FindDevice("gpu")
		Fails(t, err, cl.ErrNoDevice, "CLEAT_DEVICE=none")
		return
	}
	d := mock.New(t, mock.Config{})
	if Alone(t, append(Only(t, d.Path), "CLEAT_DEVICE=none")...); d.Loaded() {
		t.Error("the driver was loaded")
	}
}
