// Package lineup orders platforms and matches selectors, so that those opened in separate processes get the numbers and names that a program sees.
package lineup

import (
	"slices"

	"github.com/cleat-cl/cleat/internal/base/environ"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Sort orders platforms by their keys. Under OCL_ICD_PLATFORM_SORT=none it does nothing.
func Sort[P any](platforms []P, key func(P) dispatch.Key) {
	if environ.Get("OCL_ICD_PLATFORM_SORT") != "none" {
		slices.SortStableFunc(platforms, func(a, b P) int { return key(a).Compare(key(b)) })
	}
}

// SystemLoader is the source of a loader that comes after the drivers, for the platforms that they lack.
const SystemLoader = "Windows"
