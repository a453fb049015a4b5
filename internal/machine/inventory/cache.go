package inventory

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// PoCLCache returns the directory in which PoCL keeps the kernels that it has compiled.
func PoCLCache() string {
	cache := "/tmp"
	if home := os.Getenv("HOME"); home != "" {
		cache = filepath.Join(home, ".cache")
	}
	return cmp.Or(os.Getenv("POCL_CACHE_DIR"), filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), cache), "pocl"))
}

// IsPoCL reports whether a library's name is one of PoCL's. Python's wheels add a hash to it.
func IsPoCL(library string) bool { return strings.HasPrefix(filepath.Base(library), "libpocl") }

// withEmptyCache makes PoCL compile and link the test kernel anew, because a cached one would run even where no new one can.
// The empty cache lies within the usual one, so that it shares any fault of that place. Call remove after the probe has ended.
func (j Job) withEmptyCache() (_ Job, remove func()) {
	if j.Depth != RunKernels || !slices.ContainsFunc(j.Drivers, IsPoCL) {
		return j, func() {}
	}
	_ = os.MkdirAll(PoCLCache(), 0o700) // as PoCL would. If it fails, so does the next line.
	empty, err := os.MkdirTemp(PoCLCache(), "cleat-")
	if err != nil {
		return j, func() {}
	}
	j.Variables = append(slices.Clone(j.Variables), "POCL_CACHE_DIR="+empty)
	return j, func() { _ = os.RemoveAll(empty) }
}
