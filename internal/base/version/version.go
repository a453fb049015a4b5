// Package version tells which version of cleat a program was built with.
package version

import (
	"cmp"
	"runtime/debug"
	"sync"
)

// Get returns the module's version, or "(devel)".
var Get = sync.OnceValue(func() string {
	found := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == "github.com/cleat-cl/cleat" {
				found = module.Version
			}
		}
	}
	return cmp.Or(found, "(devel)")
})
