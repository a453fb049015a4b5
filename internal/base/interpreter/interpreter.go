// Package interpreter recognises programs such as Python, which load the code that uses OpenCL only as they run.
package interpreter

import (
	"path/filepath"
	"regexp"
)

var names = regexp.MustCompile(`^(python|pypy|perl|ruby|node|java|julia|lua|php|R|Rscript|octave|dotnet|mono|(ba|da|z|k)?sh)[-\d.]*$`)

// Is reports whether a program has the name of a well-known interpreter or shell.
func Is(program string) bool { return names.MatchString(filepath.Base(program)) }
