//go:build linux

// Package freestanding turns Go functions into an image, which is machine code and data that can run in a process
// without a Go runtime. It links a Go program, keeps what some root functions can reach, and proves that none
// of that needs the runtime.
//
// Code is freestanding if it keeps these rules:
//   - It does not allocate, and uses no maps, defer, closures, interfaces or goroutines.
//   - Its package variables have constant values, since no init function runs.
//   - It calls assembly only through func values. After a direct call, the compiler reloads the current goroutine
//     from thread-local storage, which only the runtime sets up.
//   - It does not use go:nosplit, because the limit on such frames breaks debug builds.
//
// Strings, slices and bounds checks are allowed. Where Go would panic, an image executes a trap instruction.
//
// Such code runs on any stack, provided that the register for the current goroutine (g) points at zeros.
// The check of the stack's limit at the start of each function then always passes.
package freestanding

import (
	"bytes"
	"encoding/gob"
	"slices"
)

// PageSize is a multiple of the page size of every system. An image must be loaded at a multiple of it.
const PageSize = 64 << 10

// Image is position-independent code and its data. Addresses count from the start of the code.
type Image struct {
	// Toolchain is the Go release that compiled the image. Another release makes other bytes from the same sources.
	Toolchain string
	// Sources is a hash of the source files, by which any release can tell that a stored image is stale.
	Sources string
	// Functions are in order of address.
	Functions []Symbol
	// Traps are the addresses of the runtime's functions that panic or grow the stack. The image lacks their code,
	// and whoever loads it must put a trap instruction at each.
	Traps []uint64
	// Variables are in order of address, from DataAddress. Those whose initial value is zero come last and have no Bytes.
	Variables   []Symbol
	DataAddress uint64
	// Pointers lists the words, among the variables, to which the load address must be added.
	Pointers []uint64
}

// Symbol is a function or a variable.
type Symbol struct {
	Name          string
	Address, Size uint64
	Bytes         []byte
}

// End returns the address after the symbol.
func (s *Symbol) End() uint64 { return s.Address + s.Size }

// Find returns the symbol with a name, or nil.
func (m *Image) Find(name string) *Symbol {
	for _, list := range [][]Symbol{m.Functions, m.Variables} {
		if i := slices.IndexFunc(list, func(s Symbol) bool { return s.Name == name }); i >= 0 {
			return &list[i]
		}
	}
	return nil
}

// Encode returns the image in the form that Decode reads.
func (m *Image) Encode() ([]byte, error) {
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(m)
	return out.Bytes(), err
}

// Decode reads an image.
func Decode(data []byte) (*Image, error) {
	m := new(Image)
	return m, gob.NewDecoder(bytes.NewReader(data)).Decode(m)
}
