// Package ldso predicts what the dynamic linker will do.
package ldso

import (
	"bytes"
	"encoding/binary"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Cached returns the path that the linker's cache has for a library of this architecture, or "".
func Cached(name string) string {
	const headerSize, entrySize, magic = 48, 24, "glibc-ld.so.cache1.1"
	native := map[string]uint32{"amd64": 0x0303, "arm64": 0x0a03}[runtime.GOARCH]
	file, _ := os.ReadFile("/etc/ld.so.cache") // without one, the linker knows nothing either
	start := bytes.Index(file, []byte(magic))  // the old format may come first
	if start < 0 || len(file)-start < headerSize {
		return ""
	}
	cache, number := file[start:], binary.LittleEndian.Uint32
	text := func(field []byte) string { return unix.ByteSliceToString(cache[min(int(number(field)), len(cache)):]) }
	entries := cache[headerSize:]
	for n := number(cache[len(magic):]); n > 0 && len(entries) >= entrySize; n, entries = n-1, entries[entrySize:] {
		if number(entries) == native && text(entries[4:]) == name {
			return text(entries[8:])
		}
	}
	return ""
}
