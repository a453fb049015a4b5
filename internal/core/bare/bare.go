// Package bare is what freestanding code has in place of Go's runtime: memory, locks, tables and text.
//
// It is freestanding: see package freestanding.
package bare

import (
	"sync/atomic"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
)

// PageSize is the smallest size of a page.
const PageSize = 4096

// New returns zeroed memory that is never freed, or nil.
func New[T any]() *T {
	var value *T
	return api.Pointer[T](Allocate(unsafe.Sizeof(*value)))
}

// Yield is called while waiting for a lock, to let its holder run. A Go program replaces it with runtime.Gosched.
var Yield = nap

// nap sleeps, because a thread of lower priority would not get the processor otherwise.
func nap() { Sleep(20_000) }

// Lock is a spin lock. Hold it briefly, and never while calling a driver.
type Lock struct {
	holder atomic.Uint32 // 0 if it is free, or else one more than the value of forks in the process that took it
}

// forks counts the calls of AfterFork in this process and its ancestors.
var forks atomic.Uint32

// AfterFork frees every Lock that was held when the process was forked, since the threads that held them are gone.
// A Table that was being changed at that moment becomes empty, and the others stay as they were.
// The child must call it before it uses either.
func AfterFork() { forks.Add(1) }

// Lock waits for the lock.
func (l *Lock) Lock() {
	for !l.TryLock() {
		Yield()
	}
}

// TryLock takes the lock if it is free.
func (l *Lock) TryLock() bool {
	mine := forks.Load() + 1
	return l.holder.Swap(mine) != mine
}

// Unlock frees the lock.
func (l *Lock) Unlock() { l.holder.Store(0) }

// Reach returns how many of a range's bytes, from its start, the process may read. With write set, it asks about writing instead.
func Reach(address, size uintptr, write bool) uintptr {
	for at := address; at-address < size; at = at&^(PageSize-1) + PageSize {
		if !accessible(at&^7, write) {
			return at - address
		}
	}
	return size
}

// CopyIn fills a buffer from an address that the program gave, and reports whether all of that memory could be read.
func CopyIn(buffer []byte, address uintptr) bool {
	size := uintptr(len(buffer))
	if size == 0 || copyByKernel(buffer, address) {
		return true
	}
	if Reach(address, size, false) < size {
		return false
	}
	copy(buffer, unsafe.Slice(api.Pointer[byte](address), size))
	return true
}

// CString returns the C string at an address, up to a limit. It shares its memory.
func CString(address, limit uintptr) []byte {
	n := uintptr(0)
	for address != 0 && n < limit && *api.Pointer[byte](address + n) != 0 {
		n++
	}
	return unsafe.Slice(api.Pointer[byte](address), n)
}

// String views bytes as a string.
func String(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// HasPrefix is strings.HasPrefix, whose package needs Go's runtime.
func HasPrefix(text, prefix string) bool {
	return len(text) >= len(prefix) && text[:len(prefix)] == prefix
}
