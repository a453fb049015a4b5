package testenv

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// root is found before any test can change the working directory.
var root = func() string {
	for directory := Got(os.Getwd()); directory != filepath.Dir(directory); directory = filepath.Dir(directory) {
		if _, err := os.Stat(filepath.Join(directory, "RELEASED")); err == nil {
			return directory
		}
	}
	return ""
}()

// InProject returns the absolute path of a file, given its path from the root of the project.
func InProject(path string) string { return filepath.Join(root, path) }

// keptFor is how long the cache keeps a file that no test has asked for.
const keptFor = time.Hour

// cached returns the path of a file that all test processes share. The inputs must hold everything that decides
// the file's content. If no process has built it from the same inputs, build must write it to the given path.
func cached(t testing.TB, name, inputs string, build func(path string)) string {
	t.Helper()
	cache := InProject("bin/_test")
	if root == "" || os.MkdirAll(cache, 0o755) != nil { // the project is read-only in Go's module cache
		cache = t.TempDir()
	}
	entry := filepath.Join(cache, fmt.Sprintf("%.12x", sha256.Sum256([]byte(name+"\x00"+inputs))))
	path := filepath.Join(entry, name)
	if os.Chtimes(entry, time.Time{}, time.Now()) == nil {
		return path
	}

	for _, other := range Got(filepath.Glob(cache + "/*")) {
		if info, err := os.Stat(other); err == nil && time.Since(info.ModTime()) > keptFor {
			Check(t, os.RemoveAll(other))
		}
	}
	draft := Got(os.MkdirTemp(cache, "draft"))
	Check(t, os.Chmod(draft, 0o755))
	build(filepath.Join(draft, name))
	if os.Rename(draft, entry) != nil { // another process was faster
		Check(t, os.RemoveAll(draft))
	}
	return path
}
