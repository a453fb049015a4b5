package cl

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Cache makes [Context.Build] keep compiled programs in a directory, which processes may share.
// An entry serves one source, set of flags, device and build of the driver. Sources that include files
// are not kept, because those could change. If the directory cannot be used, builds go on without it.
// Nothing is ever removed, and the directory may be emptied at any time.
func Cache(directory string) BuildOption { return BuildOption{cache: directory} }

// cacheEntry is the path of a cached program, or "" if it is not to be cached.
// The file holds a checksum, and then the length and the bytes of each binary.
type cacheEntry string

func (c *Context) cacheEntry(o BuildOption, source string) cacheEntry {
	flags := c.compilerFlags(o)
	if o.cache == "" || strings.Contains(flags, "-include") || includesFiles(source) {
		return ""
	}
	// A distribution may patch a driver without changing the version that it reports.
	library, err := os.Stat(c.platform.Library.String())
	if err != nil {
		return ""
	}
	key := sha256.New()
	facts := []string{source, flags, c.platform.VersionText.String(), fmt.Sprint(library.Size(), library.ModTime().UnixNano())}
	for _, d := range c.devices {
		facts = append(facts, d.name, d.version, d.driverVersion)
	}
	_, _ = fmt.Fprintf(key, "%q", facts)
	return cacheEntry(filepath.Join(o.cache, fmt.Sprintf("%x.clbin", key.Sum(nil))))
}

func includesFiles(source string) bool {
	for _, directive := range strings.Split(source, "#")[1:] {
		if strings.HasPrefix(strings.TrimSpace(directive), "include") {
			return true
		}
	}
	return false
}

// load returns nil if the entry is missing, damaged, or refused by the driver.
func (e cacheEntry) load(c *Context, options []BuildOption) *Program {
	if e == "" {
		return nil
	}
	data, _ := os.ReadFile(string(e))
	if len(data) < sha256.Size {
		return nil
	}
	if sum := sha256.Sum256(data[sha256.Size:]); !bytes.HasPrefix(data, sum[:]) {
		return nil
	}
	var binaries [][]byte
	for data = data[sha256.Size:]; len(data) >= 8; {
		end := 8 + min(binary.LittleEndian.Uint64(data), uint64(len(data)-8))
		binaries, data = append(binaries, data[8:end]), data[end:]
	}
	p, _ := c.BuildBinary(binaries, options...)
	return p
}

// store writes a temporary file and renames it, so that other processes see a whole entry or none.
func (e cacheEntry) store(p *Program) {
	directory := filepath.Dir(string(e))
	if e == "" || os.MkdirAll(directory, 0o700) != nil {
		return
	}
	binaries, err := p.Binaries()
	if err != nil {
		return
	}
	var data []byte
	for _, b := range binaries {
		data = append(binary.LittleEndian.AppendUint64(data, uint64(len(b))), b...)
	}
	file, err := os.CreateTemp(directory, "new-*")
	if err != nil {
		return
	}
	sum := sha256.Sum256(data)
	_, err = file.Write(slices.Concat(sum[:], data))
	if errors.Join(err, file.Close()) != nil || os.Rename(file.Name(), string(e)) != nil {
		_ = os.Remove(file.Name())
	}
}
