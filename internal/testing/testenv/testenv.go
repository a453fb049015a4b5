// Package testenv gives tests the drivers, compilers and programs of the machine.
//
// What it builds is kept in bin/_test, so the tests of all packages share one build of each program.
// Every process that it starts has a time limit, and begins with no signal ignored or blocked.
package testenv

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Need skips a test if the machine lacks something. scripts/test installs everything, so there the test fails instead.
func Need(t testing.TB, what string, have bool) {
	t.Helper()
	if !have && os.Getenv("CLEAT_TEST_STRICT") != "" {
		t.Fatalf("this test needs %s", what)
	} else if !have {
		t.Skipf("this test needs %s", what)
	}
}

// Program returns the path of an installed program.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	Need(t, name, err == nil)
	return path
}

// Write makes a file, and returns its path.
func Write(t testing.TB, directory, name, content string) string {
	t.Helper()
	path := filepath.Join(directory, name)
	Check(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Got returns the value, and panics on an error.
func Got[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Contains reports each part that the text lacks.
func Contains[T string | []byte](t testing.TB, text T, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(string(text), part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// Fails checks that err is an error whose text has the parts. If target is not nil, err must also match it.
func Fails(t testing.TB, err, target error, parts ...string) {
	t.Helper()
	if err == nil || target != nil && !errors.Is(err, target) {
		t.Errorf("got the error %v, want %v with %q", err, target, parts)
		return
	}
	Contains(t, err.Error(), parts...)
}

// Seed makes property tests repeatable, unless -rapid.seed chooses other cases.
func Seed(t testing.TB) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		Check(t, errors.Join(seed.Value.Set("1"), flag.Set("rapid.nofailfile", "true")))
	}
}
