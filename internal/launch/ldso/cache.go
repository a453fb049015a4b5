//go:build linux

// Package ldso predicts which shared libraries the dynamic linker will load for a program, without running anything.
// It knows the linkers of glibc and of musl.
package ldso

import (
	"bytes"
	"encoding/binary"
	"os"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// Cached returns the path that the linker's cache has for a library of this architecture, or "".
func Cached(name string) string {
	native := map[string]uint32{"amd64": 0x0303, "arm64": 0x0a03}[runtime.GOARCH]
	for _, entry := range lookUp(name) {
		if entry.flags == native {
			return entry.path
		}
	}
	return ""
}

type cacheEntry struct {
	flags uint32
	path  string
}

var cacheFile = sync.OnceValue(func() []byte {
	file, _ := os.ReadFile("/etc/ld.so.cache") // a missing cache counts as empty, as it does for the dynamic linker
	return file
})

// lookUp returns the cache's entries for a name, of every architecture.
func lookUp(name string) (found []cacheEntry) {
	const headerSize, entrySize, magic = 48, 24, "glibc-ld.so.cache1.1"
	file := cacheFile()
	start := bytes.Index(file, []byte(magic)) // a table in the old format may come first
	if start < 0 || len(file)-start < headerSize {
		return nil
	}
	cache, number := file[start:], binary.LittleEndian.Uint32
	from := func(field []byte) []byte { return cache[min(int(number(field)), len(cache)):] }
	entries, key := cache[headerSize:], []byte(name+"\x00")
	for n := number(cache[len(magic):]); n > 0 && len(entries) >= entrySize; n, entries = n-1, entries[entrySize:] {
		if bytes.HasPrefix(from(entries[4:]), key) {
			found = append(found, cacheEntry{number(entries), unix.ByteSliceToString(from(entries[8:]))})
		}
	}
	return found
}
