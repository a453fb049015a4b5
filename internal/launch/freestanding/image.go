//go:build linux

// Package freestanding cuts Go code out of a program, and proves that it needs no Go runtime.
//
// Freestanding code is ordinary Go that does not allocate and uses no maps, defer, closures, interfaces
// or goroutines. Its globals are initialised statically. Strings, slices and bounds checks are fine:
// what would panic, traps. It calls assembly only through func values, because a direct call reloads
// the goroutine from thread-local storage. It does not use go:nosplit, whose limit breaks debug builds.
//
// Such code runs on any stack, once the g register points at zeros, so that every stack check passes.
package freestanding

import (
	"bytes"
	"encoding/gob"
	"slices"
)

// PageSize is a multiple of every page size. An image is loaded at such a multiple.
const PageSize = 64 << 10

// Image is position-independent code and its data. Addresses count from the start of the code.
type Image struct {
	// Sources is for whoever stores an image, to tell what it was made from.
	Sources string
	// Functions are in order of address.
	Functions []Symbol
	// Traps are the addresses, between them, of the runtime's functions for what must never happen.
	Traps []uint64
	// Variables are in order of address, from DataAddress. Those that start as zeros come last and have no Bytes.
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
