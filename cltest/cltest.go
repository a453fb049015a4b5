// Package cltest provides an OpenCL device for unit tests. It is written in Go, and needs no driver.
//
//	d := cltest.NewDevice(t)
//	d.Kernel("scale", func(grid cltest.Grid, x []float32, by float32) {
//		for i := range grid.Global[0] {
//			x[i] *= by
//		}
//	})
//	c, err := cl.NewContext(d.Device())
//
// Buffers, images, queues and events follow the specification. Each command runs on a goroutine as soon as its
// order allows, so the race detector finds a missing wait. A build only parses its source, and a launch calls a Go function.
// The device has no shared memory, sub-devices, SPIR-V, or separate compiling and linking.
//
// Each Device is independent, so tests can run in parallel, with up to about 250 devices at a time.
// On macOS a process cannot use both a Device and Apple's OpenCL.
package cltest

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/loader"
)

// Device is a device that belongs to one test. Its methods may be called from any goroutine.
type Device struct {
	t testing.TB
	settings
	platform *platform
	device   *cl.Device

	// mu guards the rest, and all the device's objects.
	mu        sync.Mutex
	objects   map[uintptr]*object // that are alive, by handle
	handles   []*uintptr          // of all that there have been, so that no handle is reused
	allocated uint64
	functions map[string]kernelFunction
	calls     [api.NumFuncs]int
	faults    map[futureCall]api.Status
	holds     map[futureCall]<-chan struct{}
	lost      chan struct{} // closed by Lose
}

// futureCall is the nth call of a function.
type futureCall struct {
	id api.ID
	n  int
}

type settings struct {
	version                       string
	memory, maxAllocation         uint64
	localMemory, maxWorkGroupSize int
}

// Option changes what a device is like.
type Option func(*settings)

// Memory sets the bytes that buffers and images can take together. The default is 1 GiB.
func Memory(bytes uint64) Option { return func(s *settings) { s.memory = bytes } }

// MaxAllocation sets the bytes of the largest buffer. The default is all the memory.
func MaxAllocation(bytes uint64) Option { return func(s *settings) { s.maxAllocation = bytes } }

// LocalMemory sets the bytes of local memory. The default is 32 KiB.
func LocalMemory(bytes int) Option { return func(s *settings) { s.localMemory = bytes } }

// MaxWorkGroupSize sets the most work-items in a group. The default is 256.
func MaxWorkGroupSize(items int) Option { return func(s *settings) { s.maxWorkGroupSize = items } }

// Version sets the version of OpenCL, from "1.0" to "3.0", which is the default. The device lacks the functions of later ones.
func Version(version string) Option { return func(s *settings) { s.version = version } }

// NewDevice makes a device. When the test has ended, and its later Cleanup functions have run, any object that is still alive fails it.
func NewDevice(t testing.TB, options ...Option) *Device {
	t.Helper()
	d := &Device{t: t, settings: settings{version: "3.0", memory: 1 << 30, localMemory: 32 << 10, maxWorkGroupSize: 256}, objects: map[uintptr]*object{},
		functions: map[string]kernelFunction{}, faults: map[futureCall]api.Status{}, holds: map[futureCall]<-chan struct{}{}, lost: make(chan struct{})}
	for _, option := range options {
		option(&d.settings)
	}
	if d.maxAllocation == 0 {
		d.maxAllocation = d.memory
	}
	err := d.takePlatform()
	if err == nil {
		t.Cleanup(func() {
			t.Helper()
			d.end()
		})
		d.device, err = cl.AdoptDevice(loader.DeviceID(d.platform.deviceHandle()))
	}
	if err != nil {
		t.Fatal("cltest: ", err)
	}
	return d
}

// Device returns the device as package cl takes it. cl.FindDevice does not list it.
func (d *Device) Device() *cl.Device { return d.device }

// ahead finds the nth call from now. The caller holds the lock.
func (d *Device) ahead(function string, n int, needs api.Traits) (futureCall, error) {
	id, known := api.Find(function)
	switch {
	case !known || entries[id] == nil:
		return futureCall{}, fmt.Errorf("the device has no function %q: give a name such as clEnqueueReadBuffer", function)
	case api.Funcs[id].Traits&needs != needs:
		return futureCall{}, fmt.Errorf("%s enqueues no command", function)
	case n < 1:
		return futureCall{}, fmt.Errorf("calls count from 1, not %d", n)
	}
	return futureCall{id, d.calls[id] + n}, nil
}

// Fail makes the nth call of a function from now on return a status, and do nothing else. The next call is the first.
func (d *Device) Fail(function string, n int, status loader.Status) {
	d.t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	call, err := d.ahead(function, n, 0)
	if err != nil {
		d.t.Fatal("cltest: Fail: ", err)
	}
	d.faults[call] = status
}

// Hold keeps the command of the nth call of a function from starting, until release is called or the test ends.
// That call succeeds, and if it is a blocking one it waits.
func (d *Device) Hold(function string, n int) (release func()) {
	d.t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	call, err := d.ahead(function, n, api.Enqueues)
	if err != nil {
		d.t.Fatal("cltest: Hold: ", err)
	}
	held, release := context.WithCancel(d.t.Context())
	d.holds[call] = held.Done()
	return release
}

// Lose makes the device fail for good, as a GPU does after a fault. Commands that have not started fail,
// and so does every later call but a query or a release. Their errors match cl.ErrDeviceLost.
func (d *Device) Lose() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.isLost() {
		close(d.lost)
	}
}

func (d *Device) isLost() bool { return isClosed(d.lost) }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// SetFreeMemory changes the device's memory, so that only some more bytes can be allocated, as if another program had taken the rest.
func (d *Device) SetFreeMemory(bytes uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.memory = d.allocated + bytes
}

// Calls returns how often a function has been called, or 0 for a name that OpenCL lacks.
func (d *Device) Calls(function string) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	if id, known := api.Find(function); known {
		return d.calls[id]
	}
	return 0
}
