// Package lineup orders platforms, so that those opened in separate processes get the numbers that a program sees.
package lineup

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/environ"
)

// Key is what decides a platform's place.
type Key struct {
	Name, Version     string
	HasDevice, HasGPU bool
}

func (k Key) rank() int {
	switch {
	case k.HasGPU:
		return 0
	case k.HasDevice:
		return 1
	}
	return 2
}

// Sort puts platforms with GPUs first and empty ones last, each group by name and then the newest first.
// Under OCL_ICD_PLATFORM_SORT=none it does nothing.
func Sort[P any](platforms []P, key func(P) Key) {
	if environ.Get("OCL_ICD_PLATFORM_SORT") == "none" {
		return
	}
	slices.SortStableFunc(platforms, func(p, q P) int {
		a, b := key(p), key(q)
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)),
			strings.Compare(b.Version, a.Version))
	})
}
