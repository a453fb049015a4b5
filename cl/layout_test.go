package cl_test

import (
	"errors"
	"testing"

	"github.com/cleat-cl/cleat/cl"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
)

type tight struct {
	Pos, Vel [3]float32
	Mass     float32
}

type padded struct {
	Pos, Vel [4]float32
	Mass     float32
	_        [3]float32
}

func launchOn[T any](r rig, k *cl.Kernel) error {
	return r.q.Launch(k, cl.Grid(1), Got(cl.NewBuffer[T](r.Context, 64)))
}

func TestOnStructsThatDifferAreRefused(t *testing.T) {
	onEachDevice(t, func(t *testing.T, r rig) {
		if age != "" { // there are no declarations before 1.2, and nothing new after it
			return
		}
		program := Got(r.Build(`typedef struct { float3 pos, vel; float mass; } P;
			kernel void move(global P *p) {}
			kernel void weigh(P p) {}
			kernel void shift(global float3 *p) {}`))
		move, weigh := Got(program.Kernel("move")), Got(program.Kernel("weigh"))
		const wrong = loader.CL_INVALID_ARG_VALUE
		Fails(t, launchOn[tight](r, move), wrong, "has 28 bytes", "P has 48", "Vel is at byte 12 in Go, and vel at byte 16")
		Fails(t, r.q.Launch(weigh, cl.Grid(1), tight{}), wrong, "has 28 bytes", "P has 48", "Vel is at byte 12")
		Fails(t, launchOn[struct{ X, Y, Z float32 }](r, Got(program.Kernel("shift"))), wrong, "has 12 bytes", "float3 has 16")
		Fails(t, launchOn[struct {
			Pos, Vel [3]float32
			Mass     float32
			_        [20]byte
		}](r, move), wrong, "has 48 bytes", "Vel is at byte 12")
		Fails(t, launchOn[struct {
			A, B [3]float32
			C    float32
		}](r, move), wrong, "B is at byte 12 in Go, and vel at byte 16")
		Fails(t, launchOn[struct {
			A, B [4]float32
			C    int32
			_    [12]byte
		}](r, move), wrong, "C at byte 32 is of int32 in Go, where the kernel's mass is of float32")
		Fails(t, launchOn[struct {
			Pos, Vel [4]float32
			Mass     float32
		}](r, move), wrong, "has 36 bytes", "padding after it")
	})
}

func TestOnStructsThatFitAreAccepted(t *testing.T) {
	onEachDriver(t, func(t *testing.T, r rig) {
		program := Got(r.Build(`typedef struct { float3 pos, vel; float mass; } P;
			typedef struct { int count; float values[1]; } List;
			kernel void move(global P *p) {}
			kernel void sum(global List *p) {}
			kernel void stream(global float4 *p) {}`))
		move := Got(program.Kernel("move"))
		type vector struct{ X, Y, Z, Padding float32 }
		Check(t, errors.Join(launchOn[padded](r, move), launchOn[[2]padded](r, move), launchOn[struct{ A, B padded }](r, move), launchOn[byte](r, move), launchOn[float32](r, move),
			launchOn[struct {
				Pos, Vel vector
				_        [16]byte // only the device uses it
			}](r, move),
			launchOn[struct {
				Count  uint32
				Values [100]float32
			}](r, Got(program.Kernel("sum"))),
			launchOn[tight](r, Got(program.Kernel("stream")))))
	})
}

func TestOnLayoutThatOnlyTheCompilerKnows(t *testing.T) {
	onEachDriver(t, func(t *testing.T, r rig) {
		if age != "" {
			return
		}
		k := Got(Got(r.Build(`#if SIDE > 1
			typedef long count;
			#else
			typedef char count;
			#endif
			typedef struct __attribute__((packed)) { char tag; count n; short cells[SIDE * SIDE]; } Tile;
			kernel void k(global Tile *p) {}`, cl.Flags("-DSIDE=2"))).Kernel("k"))
		Fails(t, launchOn[struct {
			Tag   int8
			N     int64
			Cells [4]int16
		}](r, k), loader.CL_INVALID_ARG_VALUE, "has 24 bytes", "Tile has 17", "N is at byte 8 in Go, and n at byte 1")
		Check(t, launchOn[struct {
			Tag      int8
			N, Cells [8]byte
		}](r, k))
	})
}
