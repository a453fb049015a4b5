package text

import (
	"regexp"
	"sync"
)

// Pattern compiles an expression when it is first needed. It is for the packages that every Go program on cleat links.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
